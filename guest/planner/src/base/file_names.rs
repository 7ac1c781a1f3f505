//! What the names of files say of their order and their kind.

use std::collections::BTreeMap;

use regex_lite::{Captures, Regex};

/// A number in a name is padded to this many digits.
pub(crate) const DIGITS: usize = 20;

/// A year and a month, and perhaps a day and a time, in that order. Each part may be a `name=value` folder.
const ISO_DATE: &str =
    r"(^|[^0-9])(19|20)[0-9]{2}([-_./]|/[a-z]+=)?(0[1-9]|1[0-2])(([-_./T :]|/[a-z]+=)?[0-9]{2})*[0-9]*";

/// Sorts `part-9` before `part-10`.
pub(crate) fn sort_key(name: &str) -> String {
    let mut key = String::new();
    for run in name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        let run = String::from_utf8_lossy(run);
        let is_number = run.starts_with(|c: char| c.is_ascii_digit());
        key.push_str(&if is_number { format!("{:0>DIGITS$}", run.trim_start_matches('0')) } else { run.into() });
    }
    key
}

/// Gives the names the same number where they differ only in an ISO date and one counter, and so say which is later.
pub(crate) fn series(names: &[String]) -> Vec<usize> {
    let (Ok(date), Ok(number)) = (Regex::new(ISO_DATE), Regex::new("[0-9]+")) else {
        return (0..names.len()).collect();
    };
    let mut shapes: BTreeMap<String, Vec<(usize, Vec<String>)>> = BTreeMap::new();
    for (at, name) in names.iter().enumerate() {
        let (undated, mut numbers) = (date.replace_all(name, "$1\0"), Vec::new());
        let shape = number.replace_all(&undated, |found: &Captures| {
            numbers.push(found[0].to_owned());
            "0"
        });
        shapes.entry(shape.into()).or_default().push((at, numbers));
    }
    let mut series: Vec<usize> = (0..names.len()).collect();
    for members in shapes.values() {
        let (first, numbers) = &members[0];
        let varying: Vec<usize> =
            (0..numbers.len()).filter(|at| members.iter().any(|(_, own)| own[*at] != numbers[*at])).collect();
        let ends_in_a_year = |own: &str| own.len() == 8 && ["19", "20"].contains(&&own[4..6]) && &own[..4] != "0000";
        if varying.len() < 2 && !varying.iter().any(|at| members.iter().all(|(_, own)| ends_in_a_year(&own[*at]))) {
            members.iter().for_each(|(at, _)| series[*at] = *first);
        }
    }
    series
}

/// A `source.pattern` that takes these files by how their names end, and none of the `others`.
pub(crate) fn pattern(files: &[&str], others: &[&str]) -> Option<String> {
    let mut endings: Vec<&str> = files.iter().map(|name| Some(&name[name.rfind('.')?..])).collect::<Option<_>>()?;
    endings.sort_unstable();
    endings.dedup();
    let is_plain = |ending: &&str| {
        ending[1..].chars().all(|c| c.is_ascii_alphanumeric()) && !others.iter().any(|name| name.ends_with(ending))
    };
    let extensions: Vec<&str> = endings.iter().map(|ending| &ending[1..]).collect();
    match extensions[..] {
        _ if extensions.is_empty() || !endings.iter().all(is_plain) => None,
        [only] => Some(format!(".*[.]{only}")),
        _ => Some(format!(".*[.]({})", extensions.join("|"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_a_series_if_only_a_date_and_a_counter_differ() {
        let is_series = |names: [&str; 2]| series(&names.map(String::from)) == [0, 0];
        assert!(is_series(["part-9.csv", "part-10.csv"]));
        assert!(is_series(["v2/orders_2025-12-31.csv", "v2/orders_2026-01-01.csv"]));
        assert!(is_series(["20251231-235959123_7.csv", "20260101-000000456_1.csv"]));
        assert!(is_series(["year=2025/month=12/day=31/7.csv", "year=2026/month=01/day=01/1.csv"]));
        assert!(!is_series(["orders.csv", "orders (1).csv"]));
        assert!(!is_series(["fix.csv", "orders.csv"]));
        assert!(!is_series(["orders_31-01-2026.csv", "orders_01-02-2026.csv"]));
        assert!(!is_series(["orders_31012026.csv", "orders_01022026.csv"]));
    }

    #[test]
    fn digits_compare_as_numbers() {
        let mut names = ["é10", "é9", "é009x", "a"];
        names.sort_by_key(|name| sort_key(name));
        assert_eq!(names, ["a", "é9", "é009x", "é10"]);
    }
}
