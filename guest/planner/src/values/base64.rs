//! A decimal as Kafka Connect writes it: its digits as one big-endian integer in two's complement, in base64.

use super::derivation::Derivation;
use crate::sql::Sql;
use crate::sql::pretty::{case, continued};

const ALPHABET: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
/// Stands before a number that is not encoded, since digits are base64 too.
pub(super) const DECODED: char = '#';
/// 1 to 16 bytes.
const WELL_FORMED: &str =
    "([A-Za-z0-9+/]{4}){0,5}[A-Za-z0-9+/]{2}==|([A-Za-z0-9+/]{4}){0,4}[A-Za-z0-9+/]{3}[A-Za-z0-9+/=]";
/// Three groups of this many signs hold all but the last, and each group fits 64 bits.
const GROUP: usize = 7;
const GROUP_BASE: u128 = 1 << (6 * GROUP);

/// Names the number that is `written`. Any other text, and a number of over 38 digits, gives text that is no number.
pub(super) fn as_decimal(sql: &dyn Sql, steps: &mut Derivation, written: &str, scale: Option<u8>) -> String {
    let member = |pattern: &str| format!("SPLIT_PART(TRANSLATE({}, '\" ', ''), ':', 2)", sql.extract(written, pattern));
    let (text, scale) = match scale {
        Some(scale) => (written.to_owned(), scale.to_string()),
        None => (
            steps.respelled(&member(r#""value": ?"[^"]*"#)),
            steps.respelled(&format!("TRY_CAST({} AS INT)", member(r#""scale": ?[0-9]{1,3}"#))),
        ),
    };
    let text = &text;
    let is_negative = format!("POSITION(LEFT({text}, 1) IN '{ALPHABET}') > 32");
    let bare = format!("RTRIM({text}, '=')");
    // With every bit flipped, a negative number is its magnitude less one.
    let flipped = format!("TRANSLATE({bare}, '{ALPHABET}', '{}')", ALPHABET.chars().rev().collect::<String>());
    let signs = case(None, &[(is_negative.clone(), flipped)], Some(&bare));
    let padded = format!("LPAD({signs}, {}, 'A')", 3 * GROUP + 1);
    let signs = steps.respelled(&case(None, &[(sql.matches(text, WELL_FORMED), padded)], None));

    let digit = |at: usize| format!("CAST(POSITION(SUBSTR({signs}, {}, 1) IN '{ALPHABET}') - 1 AS BIGINT)", at + 1);
    let group = |number: usize| {
        let terms =
            (0..GROUP).map(|at| format!("{} * {}", digit(number * GROUP + at), 1_u64 << (6 * (GROUP - 1 - at))));
        terms.reduce(|sum, term| continued(&sum, &format!("+ {term}"))).unwrap_or_default()
    };
    // Each `=` takes two bits from the last sign.
    let last_base = format!("CASE LENGTH({text}) - LENGTH({bare}) WHEN 0 THEN 64 WHEN 1 THEN 16 ELSE 4 END");
    let last_base = steps.respelled(&last_base);
    let high = steps.respelled(&group(0));
    let most = 10_u128.pow(38) / (GROUP_BASE * GROUP_BASE);
    let mut number = steps.respelled(&format!("CASE WHEN {high} * {last_base} <= {most} THEN {high} END"));
    let wide = |value: &str| format!("CAST({value} AS DECIMAL(38,0))");
    for next in [1, 2] {
        number =
            steps.respelled(&continued(&format!("{} * {GROUP_BASE}", wide(&number)), &format!("+ {}", group(next))));
    }
    let limits = [64, 16, 4].map(|base| (base.to_string(), (10_u128.pow(38) / base).to_string()));
    let number =
        steps.respelled(&format!("CASE WHEN {number} < {} THEN {number} END", case(Some(&last_base), &limits, None)));
    let last = wide(&format!("FLOOR({} * {last_base} / 64)", digit(3 * GROUP)));
    let carry = format!("+ CASE WHEN {is_negative} THEN 1 ELSE 0 END");
    let magnitude = continued(&format!("{number} * {last_base} + {last}"), &carry);
    let digits = steps.respelled(&format!("CAST({} AS VARCHAR)", wide(&magnitude)));
    let short = format!("LPAD({digits}, {scale} + 1, '0')");
    let digits = steps.respelled(&case(None, &[(format!("LENGTH({digits}) <= {scale}"), short)], Some(&digits)));
    let whole = format!("CASE WHEN {is_negative} THEN '-' ELSE '' END || LEFT({digits}, LENGTH({digits}) - {scale})");
    let plain = format!("RTRIM({}, '.')", continued(&whole, &format!("|| '.' || RIGHT({digits}, {scale})")));
    let decoded = (format!("LEFT({written}, 1) = '{DECODED}'"), format!("SUBSTR({written}, 2)"));
    let unread = (format!("{digits} IS NULL OR {scale} IS NULL"), format!("'?' || {written}"));
    steps.respelled(&case(None, &[decoded, unread], Some(&plain)))
}
