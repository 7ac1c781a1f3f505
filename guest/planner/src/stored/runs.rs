//! `_snowplan_runs`, the record of runs: its name and its format, which plans and the run log share.

use std::collections::BTreeMap;

use serde::Serialize;

use super::facts::{Facts, TableFacts};
use super::{ledger, secrets};
use crate::base::limits::RECORDED_FILES;
use crate::spec::Spec;
use crate::sql::names::ObjectName;
use crate::sql::new_table::{Creation, NewTable};
use crate::sql::pretty::{list, stacked};
use crate::sql::types::ColumnType;

pub(crate) const NAME: &str = "_snowplan_runs";

/// Stored in every row. Users keep this table, so a change to its meaning needs a new version.
pub(crate) const FORMAT_VERSION: u64 = 1;

pub(crate) const ELAPSED_MS: &str = "elapsed_ms";
pub(crate) const LOADED: &str = "loaded";
pub(crate) const FAILED: &str = "failed";

pub(crate) const ADVICE: &str = "the role must be able to create tables in the schema and to insert into \
                                 _snowplan_runs, which must be snowplan's own table; or set record_runs = false";

#[derive(Clone, Copy)]
pub(crate) enum Stored {
    Text,
    Number,
    Instant,
    /// As text, which both engines give back as it was written.
    Json,
}

pub(crate) const COLUMNS: [(&str, Stored); 24] = [
    ("run_id", Stored::Text),
    ("table_name", Stored::Text),
    ("full_name", Stored::Text),
    ("mode", Stored::Text),
    ("outcome", Stored::Text),
    ("recorded_at", Stored::Instant),
    (ELAPSED_MS, Stored::Number),
    ("rows_read", Stored::Number),
    ("inserted", Stored::Number),
    ("updated", Stored::Number),
    ("deleted", Stored::Number),
    ("duplicates", Stored::Number),
    ("skipped", Stored::Number),
    ("rejected", Stored::Number),
    ("source", Stored::Text),
    ("file_count", Stored::Number),
    ("files", Stored::Json),
    ("added_columns", Stored::Json),
    ("widened_columns", Stored::Json),
    ("variables", Stored::Json),
    ("error_kind", Stored::Text),
    ("error_code", Stored::Text),
    ("query_id", Stored::Text),
    ("format_version", Stored::Number),
];

/// The first failure adds these two, so that no load needs a record that has them.
pub(crate) const CAUSE: [&str; 2] = ["error_table", "error_reason"];

/// The record that lists the loads into `live`.
pub(crate) fn table(spec: &Spec, live: &ObjectName) -> ObjectName {
    live.named_sibling(&spec.sql.spell(NAME))
}

/// No survey looks for it, so a saved plan stays true when another table's load has created it.
pub(crate) fn creation(spec: &Spec, live: &ObjectName) -> String {
    let definition = |(name, stored): (&str, Stored)| {
        let data_type = match stored {
            Stored::Text | Stored::Json => ColumnType::TEXT,
            Stored::Number => ColumnType::BIGINT,
            Stored::Instant => ColumnType::INSTANT,
        };
        format!("{name} {}", spec.sql.type_name(&data_type))
    };
    NewTable::new(Creation::IfAbsent, &table(spec, live), COLUMNS.map(definition).into()).empty(spec.sql)
}

/// One row of the record, as SQL for each column that is not NULL.
pub(crate) struct RunEntry<'a> {
    spec: &'a Spec,
    table: ObjectName,
    source: Option<String>,
    values: BTreeMap<&'static str, String>,
}

impl<'a> RunEntry<'a> {
    pub(crate) fn new(spec: &'a Spec, live: &ObjectName, outcome: &str, source: Option<&str>) -> Self {
        let mut entry =
            Self { spec, table: table(spec, live), source: source.map(String::from), values: BTreeMap::new() };
        entry.set_text("run_id", Some(&spec.run_id));
        entry.set("table_name", ledger::owner(spec));
        entry.set_text("full_name", Some(&live.to_string()));
        entry.set_text("mode", Some(spec.mode.kind.name()));
        entry.set_text("outcome", Some(outcome));
        entry.set("recorded_at", "CURRENT_TIMESTAMP".into());
        entry.set_source(&TableFacts::default());
        for name in ["files", "added_columns", "widened_columns"] {
            entry.set_text(name, Some("[]"));
        }
        entry.set_json("variables", &spec.variables);
        entry.set("format_version", FORMAT_VERSION.to_string());
        entry
    }

    pub(crate) fn set(&mut self, name: &'static str, sql: String) {
        self.values.insert(name, sql);
    }

    pub(crate) fn set_text(&mut self, name: &'static str, text: Option<&str>) {
        self.values.extend(text.map(|text| (name, self.spec.sql.literal(text))));
    }

    pub(crate) fn set_json(&mut self, name: &'static str, value: &impl Serialize) {
        self.set_text(name, serde_json::to_string(value).ok().as_deref());
    }

    pub(crate) fn set_files(&mut self, facts: &Facts) {
        let files = if self.spec.source.is_inline() { &[] } else { &facts.files[..] };
        let shown = |file| secrets::shown_path(self.spec, &facts.table, &ledger::first_file_name(facts, file));
        let paths: Vec<String> = files.iter().take(RECORDED_FILES).map(shown).collect();
        self.set_source(&facts.table);
        self.set("file_count", files.len().to_string());
        self.set_json("files", &paths);
    }

    fn set_source(&mut self, live: &TableFacts) {
        let shown = self.source.as_ref().map(|place| secrets::shown_path(self.spec, live, place));
        self.set_text("source", shown.as_deref());
    }

    /// Its values stand in the order of [`COLUMNS`].
    pub(crate) fn insertion(&self) -> String {
        let given = COLUMNS
            .iter()
            .map(|(name, _)| name)
            .chain(&CAUSE)
            .filter_map(|name| Some(((*name).to_owned(), self.values.get(name)?.clone())));
        let (names, values): (Vec<_>, Vec<_>) = given.unzip();
        format!("INSERT INTO {} {}\n{}", self.table.sql(), list(&names), stacked("SELECT", &values))
    }
}
