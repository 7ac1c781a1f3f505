//! The queries that show a few faulty rows, once a check has failed.

use std::collections::BTreeMap;

use snowplan_model::plan::Explanation;

use super::remedies;
use crate::base::limits::EXAMPLES;
use crate::decide::batch::Batch;
use crate::sql::pretty::{aliased, case, clause, joined, list};
use crate::sql::{FILE, RECORD};
use crate::steps::batch::faults::{Fault, Faulty, shown_file, unless_hidden};

/// The text `value` of a column, as a message shows it.
pub(super) fn shown(batch: &Batch, column: &str, value: &str) -> String {
    unless_hidden(batch, column, format!("COALESCE('\"' || LEFT({value}, 80) || '\"', 'NULL')"), "'a hidden value'")
}

/// The first rows that have one of the `faults`, with the place, the value and the remedy.
pub(super) fn of_faults(batch: &Batch, faults: &[Fault]) -> Explanation {
    let faulty = Faulty::new(batch, faults);
    let what = faulty.sentence(&shown(batch, Faulty::COLUMN, Faulty::VALUE));
    of_rows(batch, &what, Some(remedies::advice(batch, faults)), &remedies::rows(batch, faults, &faulty))
}

/// The first few rows of `from`, each as its place and the text `what`. A place is a line where the host can read the
/// file, and otherwise a record.
pub(super) fn of_rows(batch: &Batch, what: &str, advice: Option<String>, from: &str) -> Explanation {
    let mut items = vec![
        aliased(&shown_file(batch, FILE), "\"file\""),
        format!("{RECORD} AS \"record\""),
        aliased(what, "\"what\""),
    ];
    if let Some(advice) = advice {
        items.push(aliased(&advice, "\"advice\""));
    }
    if let Some(reading) = reading(batch) {
        items.push(aliased(&reading, "\"reading\""));
    }
    Explanation {
        sql: format!("{}\n{from}\nORDER BY 1, 2\nLIMIT {EXAMPLES}", clause("SELECT", &items)),
        template: if batch.spec.parent.is_some() { "{file}, item {record}: {what}" } else { "{file}, {place}: {what}" }
            .into(),
    }
}

/// The key of the row `of`, as in `id = "7"`. None if there is no key.
pub(super) fn key(batch: &Batch, of: &str) -> Option<String> {
    let (sql, mut pairs) = (batch.spec.sql, Vec::new());
    for key in &batch.rule.keys {
        let column = batch.staged().find(|column| column.name == key.name)?;
        let name = column.name.as_str();
        let label = sql.literal(&format!("{}{name} = ", if pairs.is_empty() { "" } else { ", " }));
        let value = sql.to_text(&format!("{of}.{}", column.name.sql()), &column.data_type);
        pairs.push(format!("{label} || {}", shown(batch, &sql.literal(name), &value)));
    }
    (!pairs.is_empty()).then(|| joined("||", &pairs))
}

/// A line for each of the first few rows of `from`.
pub(super) fn lines(what: &str, from: &str) -> Explanation {
    Explanation {
        sql: format!("SELECT {}\n{from}\nORDER BY 1\nLIMIT {EXAMPLES}", aliased(what, "\"what\"")),
        template: "{what}".into(),
    }
}

/// How the host must read a row's file to find its line. None if it can read none of them.
fn reading(batch: &Batch) -> Option<String> {
    let (sql, reader) = (batch.spec.sql, &batch.source.reader);
    let mut files: BTreeMap<Option<String>, Vec<String>> = BTreeMap::new();
    for file_set in reader.file_sets(batch.facts) {
        let paths = file_set.files.iter().map(|file| sql.literal(&file_set.path(file)));
        files.entry(reader.text_format(file_set.layout).map(|format| format.to_json())).or_default().extend(paths);
    }
    if files.len() < 2 {
        return Some(sql.literal(&files.into_keys().next()??));
    }
    let mut branches = Vec::new();
    for (reading, paths) in files {
        if let Some(reading) = reading {
            branches.push((format!("{FILE} IN {}", list(&paths)), sql.literal(&reading)));
        }
    }
    Some(case(None, &branches, None))
}
