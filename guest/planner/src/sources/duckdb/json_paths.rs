//! Parses each JSON record once, however many paths a query reads in it.
//!
//! A value is written as a column whose name spells its path, as in `"_snowplan_at/after/id"`. A query over the records then
//! defines just those that it names.

use std::collections::BTreeSet;

use snowplan_model::protocol::text::Segment;

use crate::sql::duckdb::numbers::{guard_numbers, json_text, seldom_guarded, unless_needless};
use crate::sql::pretty::{aliased, enclosed, stacked, subquery};
use crate::sql::{DuckDb, Sql};

/// A whole record.
pub(super) const JSON: &str = "_snowplan_json";

/// What a name starts with, by whether the value's numbers keep their digits.
const STARTS: [(bool, &str); 2] = [(false, "\"_snowplan_at"), (true, "\"_snowplan_exactly_at")];

pub(super) fn pointer(path: &[Segment]) -> String {
    let step = |segment: &Segment| match segment {
        Segment::Key(key) => format!("/{}", key.replace('~', "~0").replace('/', "~1")),
        Segment::Index(index) => format!("/{index}"),
    };
    path.iter().map(step).collect()
}

/// The JSON text at a path that is not empty. Names ignore case, so capitals are spelled in hexadecimal, as odd characters are.
pub(super) fn column(path: &[Segment], is_exact: bool) -> String {
    let spelled = |byte: u8| match byte {
        b'a'..=b'z' | b'0'..=b'9' | b'_' | b'/' => char::from(byte).to_string(),
        _ => format!("%{byte:02x}"),
    };
    format!("{}{}\"", STARTS[usize::from(is_exact)].1, pointer(path).bytes().map(spelled).collect::<String>())
}

/// The relation `records`, with the columns that `sql` names.
pub(super) fn defined(records: &str, sql: &str) -> String {
    let (mut parsed, mut columns) = (Vec::new(), Vec::new());
    for (is_exact, start) in STARTS {
        let named: BTreeSet<&str> = sql.split(start).skip(1).filter_map(|rest| Some(rest.split_once('"')?.0)).collect();
        let named: Vec<(&str, String)> = named.into_iter().filter_map(|name| Some((name, unspelled(name)?))).collect();
        // A constant may look like such a name.
        if named.is_empty() || !records.contains(JSON) {
            continue;
        }
        let (list, pointers) =
            (format!("_snowplan_found_{}", parsed.len() + 1), named.iter().map(|(_, own)| own.as_str()));
        let document = if is_exact { unless_needless(JSON, guarded(pointers.clone())) } else { JSON.into() };
        let pointers: Vec<String> = pointers.map(|own| DuckDb.literal(own)).collect();
        parsed.push(aliased(&format!("json_extract({document}, {})", enclosed('[', &pointers, ']')), &list));
        for ((name, _), at) in named.iter().zip(1..) {
            let value = format!("{list}[{at}]");
            columns.push(aliased(
                &if is_exact { seldom_guarded(&value) } else { json_text(&value, false) },
                &format!("{start}{name}\""),
            ));
        }
    }
    [parsed, columns]
        .iter()
        .filter(|items| !items.is_empty())
        .fold(records.into(), |from, items| subquery(&format!("{}\nFROM {from}", stacked("SELECT *,", items))))
}

/// None if it is not a name that [`column`] gives.
fn unspelled(name: &str) -> Option<String> {
    let mut pieces = name.split('%');
    let mut bytes = pieces.next().filter(|first| first.starts_with('/'))?.as_bytes().to_vec();
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(digits, 16).ok()?);
        bytes.extend(rest.bytes());
    }
    String::from_utf8(bytes)
        .ok()
        .filter(|_| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_/%".contains(&byte)))
}

/// Guarding costs many times as much as parsing. If all paths start with one key, it begins where that is first written,
/// which spares the schema before a change event's payload.
fn guarded<'p>(pointers: impl Iterator<Item = &'p str>) -> String {
    let firsts: BTreeSet<&str> = pointers.filter_map(|pointer| pointer.split('/').nth(1)).collect();
    let Some(key) = firsts
        .first()
        .filter(|key| firsts.len() == 1 && key.bytes().all(|byte| byte.is_ascii_alphabetic()) && !key.is_empty())
    else {
        return guard_numbers(JSON);
    };
    // After a backslash the quote is inside a string.
    let start =
        format!("CASE WHEN contains({JSON}, '\\\"{key}\"') THEN 1 ELSE greatest(strpos({JSON}, '\"{key}\"'), 1) END");
    format!("left({JSON}, {start} - 1)\n  || {}", guard_numbers(&format!("substr({JSON}, {start})")))
}
