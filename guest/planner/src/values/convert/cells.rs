//! A workbook's cells, which are staged as JSON so that each keeps its type. An error cell is an object.

use snowplan_model::protocol::cell_errors::{NO_DATE, TOO_PRECISE, UNCALCULATED, error_cell};

use super::Raw;
use crate::sql::Sql;
use crate::sql::pretty::{case, list};
use crate::sql::types::Shape;

pub(crate) const RAW: Raw = Raw::Json { typed: false };

pub(crate) const USUAL_ERRORS: [&str; 7] = ["#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"];

/// For the errors that the host gives to cells in which a spreadsheet shows none.
pub(crate) const REMEDIES: [(&str, &str); 3] = [
    (UNCALCULATED, "the formula was saved without its result: open the workbook in a spreadsheet program, and save it"),
    (NO_DATE, "the cell is formatted as a date, and its number is no day of the calendar: correct it, or its format"),
    (TOO_PRECISE, "the number has more than the 15 digits that a sheet keeps: have it written as text"),
];

pub(crate) fn is_error(sql: &dyn Sql, raw: &Raw, cell: &str) -> String {
    if *raw == Raw::JsonText { format!("STARTSWITH({cell}, '{{')") } else { sql.json_is(cell, Shape::Object) }
}

/// NULL for an error, which says nothing of its column's type.
pub(crate) fn unless_error(sql: &dyn Sql, cell: &str) -> String {
    case(None, &[(is_error(sql, &RAW, cell), "NULL".into())], Some(cell))
}

/// `field` is a cell's JSON as text. NULL if it is an error that is one of the `words`.
pub(crate) fn unless_listed_error(sql: &dyn Sql, field: &str, words: &[String]) -> String {
    let errors = words.iter().filter(|word| word.starts_with('#'));
    let errors: Vec<String> = errors.map(|word| sql.literal(&error_cell(word))).collect();
    if errors.is_empty() {
        return field.into();
    }
    case(None, &[(format!("{field} IN {}", list(&errors)), "NULL".into())], Some(field))
}
