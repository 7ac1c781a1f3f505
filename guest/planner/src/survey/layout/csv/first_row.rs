//! Whether the record that would be the header holds names.

use std::borrow::Cow;
use std::collections::BTreeSet;

use snowplan_model::protocol::text::NULL_WORDS;

use super::records::HeadRecord;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FirstRow {
    Names,
    /// It has numbers or dates, which may be labels: `country,2019,2020`.
    Doubtful,
    /// It has values like those below them, which are no series of labels.
    Data,
}

/// What a field looks like, if not like a name.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ValueLook {
    Number,
    Date,
    /// An e-mail address, a URL or a UUID.
    Address,
    /// Digits and signs, such as `18-25`.
    Other,
}

impl FirstRow {
    pub(crate) fn judge(first: &HeadRecord, rows: &[&HeadRecord], expected: &BTreeSet<String>) -> Self {
        // The places of the values that their columns repeat in kind.
        let (mut has_value, mut repeated) = (false, Vec::new());
        for (at, field) in first.fields.iter().enumerate() {
            let Some(kind) = look_of(field) else { continue };
            if expected.contains(&field.trim().to_uppercase()) {
                continue;
            }
            has_value = true;
            let below = rows.iter().filter_map(|row| row.fields.get(at)).filter(|field| !field.trim().is_empty());
            let alike = below.clone().filter(|field| look_of(field) == Some(kind)).count();
            if kind != ValueLook::Other && (alike * 2 > below.count() || rows.is_empty()) {
                repeated.push(at);
            }
        }
        if !has_value {
            Self::Names
        } else if repeated.is_empty()
            || first.known_names(expected) > 0
            || are_labels(&first.fields, &repeated, rows.is_empty())
        {
            Self::Doubtful
        } else {
            Self::Data
        }
    }
}

/// Where the first row ends, if it has no value in any column that is all values below it. One word may be chance, so it
/// takes two such columns, or a word in brackets.
pub(crate) fn units_end(rows: &[&HeadRecord]) -> Option<usize> {
    let (first, below) = rows.split_first().filter(|(_, below)| below.len() > 1)?;
    let (mut columns, mut has_unit, mut has_brackets) = (0, false, false);
    for (at, field) in first.fields.iter().map(|field| field.trim()).enumerate() {
        let is_value = |row: &&HeadRecord| row.fields.get(at).and_then(|own| look_of(own)).is_some();
        if !below.iter().all(is_value) {
            continue;
        }
        columns += 1;
        if NULL_WORDS.contains(&field) {
            continue;
        }
        if field.starts_with(|c: char| c.is_ascii_digit()) || look_of(field).is_some() {
            return None;
        }
        if field.contains(|c: char| c.is_alphabetic() || "%°$€£".contains(c)) && field.parse::<f64>().is_err() {
            has_unit = true;
            has_brackets |= field.starts_with(['[', '(']);
        }
    }
    (has_unit && (columns > 1 || has_brackets) && !first.fields.iter().any(|field| look_of(field).is_some()))
        .then_some(first.lines.end)
}

fn look_of(field: &str) -> Option<ValueLook> {
    // Most names get no further.
    let is_name = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_';
    if field.starts_with(|c: char| c.is_ascii_alphabetic()) && field.len() != 36 && field.bytes().all(is_name) {
        return None;
    }
    let field = field.trim();
    let is_mail = field.split_once('@').is_some_and(|(user, host)| !user.is_empty() && host.contains('.'));
    let is_uuid = field.len() == 36 && field.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    if !field.contains(' ') && (is_mail || is_uuid || field.starts_with("http://") || field.starts_with("https://")) {
        return Some(ValueLook::Address);
    }
    let bare = field.trim_start_matches(['-', '+', '$', '€', '£']);
    let is_made_of = |signs: &str| bare.chars().all(|c| c.is_ascii_digit() || signs.contains(c));
    if !bare.contains(|c: char| c.is_ascii_digit()) {
        None
    } else if bare.matches(['-', '/', '.', ':']).count() > 1 && is_made_of("-/.:+ TZ") {
        Some(ValueLook::Date)
    } else if is_made_of(".,") {
        Some(ValueLook::Number)
    } else if bare.contains(char::is_alphabetic) {
        None
    } else {
        Some(ValueLook::Other)
    }
}

/// Whether the fields at these places are years, the numbers that data frames give their columns, or a scale that
/// follows a name.
fn are_labels(fields: &[Cow<str>], places: &[usize], is_alone: bool) -> bool {
    let follows_name = places.first().is_some_and(|first| look_of(&fields[0]).is_none() && *first > 0);
    let mut numbers = Vec::new();
    for at in places {
        match fields[*at].trim().replace(',', ".").parse::<f64>() {
            Ok(number) => numbers.push(number),
            // With no row below, dates cannot be told from labels.
            Err(_) => return is_alone && follows_name && look_of(&fields[*at]) == Some(ValueLook::Date),
        }
    }
    let steps: Vec<f64> = numbers.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let is_ordered = steps.iter().all(|step| *step > 0.0) || steps.iter().all(|step| *step < 0.0);
    if is_ordered && numbers.iter().all(|number| number.fract() == 0.0 && (1800.0..=2100.0).contains(number)) {
        return true;
    }
    let mut counted = fields.iter().skip_while(|field| field.trim() != "0").enumerate().peekable();
    if counted.peek().is_some()
        && counted.clone().count() >= places.len()
        && counted.all(|(n, field)| field.trim() == n.to_string())
    {
        return true;
    }
    let is_regular = match steps[..] {
        [] => false,
        [step] => step == 1.0,
        [step, ..] => steps.len() > 3 || steps.iter().all(|other| (other - step).abs() < 1e-9),
    };
    follows_name && is_ordered && is_regular
}
