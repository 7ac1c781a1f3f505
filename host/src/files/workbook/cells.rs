//! Writes a cell as one JSON value.

use calamine::{DataRef, ExcelDateTime};
use serde_json::Value;
use snowplan_model::protocol::cell_errors::{NO_DATE, TOO_PRECISE, UNCALCULATED, error_cell};

const MILLIS_PER_DAY: f64 = 86_400_000.0;

/// None if the cell holds nothing.
pub(super) fn field(value: &DataRef, is_formula: bool) -> Option<String> {
    Some(match value {
        DataRef::Empty if is_formula => error_cell(UNCALCULATED),
        DataRef::Empty => return None,
        DataRef::SharedString(text) => return string(text),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => return string(text),
        DataRef::Bool(flag) => flag.to_string(),
        DataRef::Int(whole) => whole.to_string(),
        DataRef::Float(value) => number(*value),
        DataRef::DateTime(serial) => moment(serial).map_or_else(|| error_cell(NO_DATE), |text| format!("\"{text}\"")),
        DataRef::Error(error) => error_cell(&error.to_string()),
    })
}

/// A field as the sheet shows it, on one line.
pub(super) fn shown(field: &str) -> String {
    match serde_json::from_str(field) {
        Ok(Value::String(text)) => text.replace("\r\n", " ").replace(['\r', '\n', '\t'], " "),
        Ok(Value::Object(error)) => error.values().filter_map(Value::as_str).collect(),
        _ => field.into(),
    }
}

fn string(text: &str) -> Option<String> {
    if text.is_empty() { None } else { Some(Value::from(text).to_string()) }
}

/// A spreadsheet shows 15 digits, and what a double holds beyond them is the noise of its arithmetic.
fn number(value: f64) -> String {
    let shown: f64 = format!("{value:.14e}").parse().unwrap_or(f64::NAN);
    match shown.abs() {
        _ if !shown.is_finite() => error_cell("#NUM!"),
        0.0 => "0".into(),
        1e15..1e20 if shown != value => error_cell(TOO_PRECISE),
        // A longer one has lost its last digits if it was an id, and with an exponent it fits no key or integer.
        1e-9..1e15 => shown.to_string(),
        ..1.0 => format!("{shown:e}"),
        _ => format!("{shown:e}").replace('e', "e+"),
    }
}

/// In ISO 8601, to the millisecond, which is as fine as a spreadsheet goes.
fn moment(serial: &ExcelDateTime) -> Option<String> {
    let days = serial.as_f64();
    if !days.is_finite() || days.abs() > 3e6 {
        return None;
    }
    let millis = (days * MILLIS_PER_DAY).round();
    if serial.is_duration() || (0.0..MILLIS_PER_DAY).contains(&millis) {
        let (sign, millis) = (if millis < 0.0 { "-" } else { "" }, millis.abs() as u64);
        let clock = format!("{sign}{:02}:{:02}:{:02}", millis / 3_600_000, millis / 60_000 % 60, millis / 1000 % 60);
        return Some(if millis.is_multiple_of(1000) { clock } else { format!("{clock}.{:03}", millis % 1000) });
    }
    let text = serial.as_datetime()?.to_string();
    // The 1900 system counts a 29 February that never was. A year past 9999 is written with a sign.
    if days < 0.0 || matches!(serial.to_ymd_hms_milli(), (1900, 2, 29, ..)) || text.starts_with('+') {
        return None;
    }
    Some(text.strip_suffix(" 00:00:00").unwrap_or(&text).into())
}
