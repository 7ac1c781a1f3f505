//! A row as JSON. It is put together as text, since a parsed number could lose digits.

use serde::de::IgnoredAny;
use serde_json::Value;
use snowplan_model::plan::{ListedColumn, ListedType};

use super::Diff;
use super::listed::{ListedRow, ORIGINS};

pub(super) fn line(diff: &Diff, row: &ListedRow) -> String {
    let columns = &diff.listed.listing().columns;
    let side = |cells: &[Option<String>], is_wanted: fn(&ListedColumn) -> bool| {
        let wanted = columns.iter().zip(cells).filter(|(column, _)| is_wanted(column));
        object(wanted.map(|(column, cell)| (column.name.as_str(), value(cell.as_deref(), column.data_type))))
    };
    let whole =
        |cells: &Option<Vec<Option<String>>>| cells.as_ref().map_or("null".into(), |cells| side(cells, |_| true));
    let mut members = vec![
        ("table", value(Some(&diff.table), ListedType::Text)),
        ("action", value(Some(&row.action), ListedType::Text)),
        ("key", side(row.either(), |column| column.is_key)),
        ("before", whole(&row.before)),
        ("after", whole(&row.after)),
    ];
    for (name, cell) in ORIGINS.into_iter().zip(&row.origin).filter(|_| diff.is_story()) {
        members.push((name, value(cell.as_deref(), super::arrow::origin_type(name))));
    }
    object(members.into_iter())
}

fn object<'n>(members: impl Iterator<Item = (&'n str, String)>) -> String {
    let members: Vec<String> = members.map(|(name, value)| format!("{}:{value}", Value::from(name))).collect();
    format!("{{{}}}", members.join(","))
}

/// What JSON has no word for, such as NaN, is a string.
fn value(cell: Option<&str>, data_type: ListedType) -> String {
    let is_bare =
        matches!(data_type, ListedType::Boolean | ListedType::Number(_) | ListedType::Float | ListedType::Json);
    match cell {
        Some(text) if is_bare && serde_json::from_str::<IgnoredAny>(text).is_ok() => text.replace(['\r', '\n'], " "),
        text => Value::from(text).to_string(),
    }
}
