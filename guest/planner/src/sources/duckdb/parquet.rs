//! A Parquet file's fields, and how to read those that DuckDB would change unasked.

use std::collections::BTreeMap;

use snowplan_model::protocol::Refusal;

use crate::ask::questions::ReplyRow;
use crate::sql::pretty::{aliased, clause, list, subquery};
use crate::sql::types::MAX_DIGITS;
use crate::stored::facts::{Field, Layout, Storage};

pub(super) const SCHEMA_COLUMNS: &str = " name, num_children, duckdb_type, type, precision";
/// Reads an INT96 as a date and a time, which between them hold every year and every nanosecond.
const IN_PARTS: &str = "int96_as = 'struct'";

/// A Parquet schema lists its tree depth first, from the root.
pub(super) fn top_level_fields(nodes: &[ReplyRow]) -> Vec<Field> {
    let mut fields = Vec::new();
    let mut descendants: u64 = 0;
    for node in nodes.iter().skip(1) {
        let is_nested = descendants > 0;
        if !is_nested {
            let data_type = node.get("duckdb_type").map(String::from);
            fields.push(Field { data_type, ..Field::named(node.text("name")) });
        }
        descendants = descendants.saturating_sub(1).saturating_add(node.number("num_children"));
        let Some(field) = fields.last_mut() else { continue };
        if node.number("precision") > MAX_DIGITS.into() {
            field.storage = Some(Storage::WideDecimal);
        } else if node.text("type") == "INT96" {
            field.storage.get_or_insert(Storage::Int96 { is_nested, has_nanos: false });
        }
    }
    fields
}

/// The files that have an INT96, in groups that one query can read.
pub(super) fn with_int96(files: &[Vec<Field>]) -> Vec<Vec<usize>> {
    let mut groups: BTreeMap<Vec<_>, Vec<usize>> = BTreeMap::new();
    for (at, fields) in files.iter().enumerate() {
        if fields.iter().any(|field| matches!(field.storage, Some(Storage::Int96 { .. }))) {
            let schema = fields.iter().map(|field| (&field.name, &field.data_type, field.storage));
            groups.entry(schema.collect()).or_default().push(at);
        }
    }
    groups.into_values().collect()
}

/// What to count in each INT96 field.
#[derive(Clone, Copy)]
pub(super) enum Int96Trait {
    /// Years outside 1 to 9999. DuckDB misreads some of those, and fails for good if it reads them in parts.
    FarYears,
    Nanos,
}

impl Int96Trait {
    pub(super) fn options(self) -> Vec<String> {
        match self {
            Self::FarYears => Vec::new(),
            Self::Nanos => vec![IN_PARTS.into()],
        }
    }

    /// A query over `records`, which are read with [`Int96Trait::options`].
    pub(super) fn count(self, fields: &[Field], records: &str) -> String {
        let (mut names, mut counts) = (Vec::new(), Vec::new());
        for (at, field) in fields.iter().enumerate() {
            let name = format!("field_{at}");
            if let Some(Storage::Int96 { is_nested, .. }) = field.storage {
                counts.push(format!("count_if({}) AS found_{at}", self.test(&name, is_nested)));
            }
            names.push(name);
        }
        format!("{}\nFROM {records} AS records {}", clause("SELECT", &counts), list(&names))
    }

    fn test(self, value: &str, is_nested: bool) -> String {
        match (self, is_nested) {
            (Self::FarYears, false) => format!("year({value}) NOT BETWEEN 1 AND 9999"),
            (Self::FarYears, true) => {
                format!(r#"regexp_matches(to_json({value}), '"(\d{{5,}}-\d\d-\d\d|[-0-9]+ [(]BC[)]) \d\d:')"#)
            }
            (Self::Nanos, false) => format!("length(CAST({value}.time AS VARCHAR)) > length('00:00:00.000000')"),
            (Self::Nanos, true) => format!(r#"regexp_matches(to_json({value}), '"time":"[0-9:]{{8}}[.]\d{{7}}')"#),
        }
    }
}

pub(super) fn refuse_far_years(files: &str, fields: &[Field], counts: ReplyRow) -> Result<(), Refusal> {
    for (at, field) in fields.iter().enumerate() {
        if counts.number(&format!("found_{at}")) > 0 {
            return Err(Refusal::data(
                format!(
                    "{files}: {} has an INT96 timestamp outside the years 1 to 9999, which DuckDB may misread",
                    field.name
                ),
                "correct it, or write the file again with timestamps of 64 bits",
            ));
        }
    }
    Ok(())
}

pub(super) fn note_nanos(fields: &mut [Field], counts: ReplyRow) {
    for (at, field) in fields.iter_mut().enumerate() {
        if let Some(Storage::Int96 { is_nested, has_nanos }) = &mut field.storage {
            *has_nanos = counts.number(&format!("found_{at}")) > 0;
            // No one type has both every year and nanoseconds, so its values decide, as in a text file.
            if *has_nanos && !*is_nested {
                field.data_type = None;
            }
        }
    }
}

pub(super) fn options(layout: &Layout) -> Vec<String> {
    if has_nanos(layout) { vec![IN_PARTS.into()] } else { Vec::new() }
}

/// `records`, with each INT96 that the [`options`] take apart made whole again.
pub(super) fn rejoined(layout: &Layout, names: &[String], records: String) -> String {
    let mut moments = Vec::new();
    for (field, name) in layout.fields.iter().zip(names) {
        if let Some(Storage::Int96 { is_nested: false, has_nanos }) = field.storage {
            let text = format!("{name}['date'] || ' ' || {name}['time']");
            moments.push(aliased(&if has_nanos { text } else { format!("CAST({text} AS TIMESTAMP)") }, name));
        }
    }
    if moments.is_empty() || !has_nanos(layout) {
        return records;
    }
    subquery(&format!("SELECT * REPLACE {}\nFROM {records}", list(&moments)))
}

fn has_nanos(layout: &Layout) -> bool {
    layout.fields.iter().any(|field| matches!(field.storage, Some(Storage::Int96 { has_nanos: true, .. })))
}
