//! Keeps the digits that DuckDB's parsers would change.

use crate::sql::pretty::{case, continued};
use crate::sql::{DuckDb, Sql};

const NUMBER_MARK: &str = "_snowplan_number_";
/// The variable of a list comprehension. A column of the same name would hide it.
const ITEM: &str = "_snowplan_n";
/// Takes whole strings too, so that digits inside one are passed over.
const STRING: &str = r#""(?:[^"\\]|\\.)*""#;

/// DuckDB's parser reads every fraction as a double. This wraps each in a marked string, which it leaves alone.
///
/// The first pass takes all up to the next fraction, or to the end, and adds a line break, which no valid string has. The
/// second wraps what then ends a line. So `["1.5", 2.50]` becomes `["1.5", 2.50⏎]⏎`, and only `2.50` is wrapped. One pass
/// would need groups in the long pattern, and take four times as long.
pub(crate) fn guard_numbers(json: &str) -> String {
    const FRACTION: &str = "-?[0-9]+[.eE][-+0-9.eE]*|-0";
    let broken = format!(r#"regexp_replace({json}, '(?:{STRING}|[^"])*?(?:{FRACTION}|$)', '\0' || chr(10), 'g')"#);
    format!(r#"regexp_replace({broken}, '({FRACTION})\n', '"{NUMBER_MARK}\1"', 'g')"#)
}

/// `guarded`, or `json` itself if parsing and printing it changes nothing but spaces. That is far quicker to find out.
pub(crate) fn unless_needless(json: &str, guarded: String) -> String {
    let is_kept = format!("replace(CAST(json({json}) AS VARCHAR), ' ', '') = replace({json}, ' ', '')");
    case(None, &[(is_kept, json.into())], Some(&guarded))
}

/// An extracted value as JSON text, with any guarded numbers unwrapped.
pub(crate) fn json_text(value: &str, guarded: bool) -> String {
    let text = format!("CAST({value} AS VARCHAR)");
    if guarded { format!(r#"regexp_replace({text}, '"{NUMBER_MARK}([-+0-9.eE]+)"', '\1', 'g')"#) } else { text }
}

/// [`json_text`], for a value that is quick to name again and mostly has no such number.
pub(crate) fn seldom_guarded(value: &str) -> String {
    let is_marked = format!("contains({value}, '{NUMBER_MARK}')");
    case(None, &[(is_marked, json_text(value, true))], Some(&json_text(value, false)))
}

/// True if parsing the JSON text would change the digits of some number in it.
pub(crate) fn parsing_rounds(json: &str) -> String {
    let digits = |number: &str| format!("trim(regexp_replace({number}, '[eE].*|[-.]', '', 'g'), '0')");
    let numbers = format!("regexp_extract_all({json}, '{STRING}|(-?[0-9][-+0-9.eE]*)', 1)");
    let read_back = digits(&format!("CAST(CAST(TRY_CAST({ITEM} AS JSON) AS VARIANT) AS VARCHAR)"));
    let changes = continued(&format!("{} <> {read_back}", digits(ITEM)), &format!("FOR {ITEM} IN {numbers}"));
    format!("list_contains([{changes} IF {ITEM} <> ''], TRUE)")
}

/// Casts `text` to an exact type. The cast rounds a number before it applies the exponent, so the point is moved first.
pub(super) fn parse_exact(text: &str, type_name: &str) -> String {
    let parts = format!(r"regexp_extract({text}, '([-+]?)(\d*)\.?(\d*).(.*)', ['sign', 'whole', 'part', 'power'])");
    let digits = format!("{ITEM}.whole || {ITEM}.part");
    let point = format!("CAST(length({ITEM}.whole) + CAST({ITEM}.power AS INTEGER) AS INTEGER)");
    let before = format!("{ITEM}.sign || '0' || rpad({digits}, greatest({point}, 0), '0')");
    let after = format!("repeat('0', -({point}))");
    let rest = format!("substr({digits}, greatest({point}, 0) + 1)");
    let plain = format!("{before}\n  || '.' || {after}\n  || {rest}");
    let shifted = format!("TRY_CAST([{plain}\n  FOR {ITEM} IN [{parts}]][1] AS {type_name})");
    let is_scientific = DuckDb.matches(text, r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d{1,4}");
    case(None, &[(is_scientific, shifted)], Some(&format!("TRY_CAST({text} AS {type_name})")))
}
