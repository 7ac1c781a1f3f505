//! A query over the records of a batch.

use snowplan_model::plan::{Parameter, Statement};

use super::file_set::StagedCopy;
use crate::spec::Spec;
use crate::sql::names::ObjectName;
use crate::sql::pretty::{aliased, any, clause, filter, list, subquery};
use crate::sql::{FILE, RECORD};

pub(crate) struct Scan {
    pub(super) from: String,
    /// Gives `from` whatever more the rest of a query needs of it.
    pub(super) completed: fn(&str, &str) -> String,
    pub(super) filter: Vec<String>,
    pub(super) parameters: Vec<Parameter>,
    pub(crate) file: String,
    pub(crate) record: String,
    /// True for a record with too few or too many fields, where the engine would not object.
    pub(crate) ragged: Option<String>,
    /// True for a record whose lines are each a whole row, where that casts doubt on its quotes.
    pub(crate) swallows_rows: Option<String>,
}

impl Scan {
    pub(super) fn new(from: String, file: impl Into<String>, record: impl Into<String>) -> Self {
        Self {
            from,
            completed: |from, _| from.into(),
            filter: Vec::new(),
            parameters: Vec::new(),
            file: file.into(),
            record: record.into(),
            ragged: None,
            swallows_rows: None,
        }
    }

    /// Some `records` of it, each of one field. The engine can then stop reading.
    pub(super) fn limited(self, records: usize) -> Self {
        let items = ["$1 AS record".into(), aliased(&self.file, FILE), aliased(&self.record, RECORD)];
        Self::new(subquery(&format!("{}\nLIMIT {records}", self.select(&items, None))), FILE, RECORD)
    }

    /// True for a record that has either flaw.
    pub(crate) fn flawed(&self) -> String {
        let flaws: Vec<String> = self.ragged.iter().chain(&self.swallows_rows).cloned().collect();
        if flaws.is_empty() { "FALSE".into() } else { any(&flaws) }
    }

    pub(crate) fn select(&self, items: &[String], condition: Option<String>) -> String {
        let conditions: Vec<String> = self.filter.iter().cloned().chain(condition).collect();
        let (select, filter) = (clause("SELECT", items), filter(&conditions));
        format!("{select}\nFROM {}{filter}", (self.completed)(&self.from, &format!("{select}{filter}")))
    }

    /// Wraps SQL that holds one [`Scan::select`].
    pub(crate) fn statement(&self, spec: &Spec, sql: String) -> Statement {
        Statement { parameters: self.parameters.clone(), ..reading(spec, sql) }
    }

    /// Fills staging from this scan.
    pub(super) fn insert(&self, spec: &Spec, staging: &ObjectName, copy: &StagedCopy) -> Statement {
        let (mut columns, mut values) = (vec![FILE.to_owned()], vec![self.file.clone()]);
        if !spec.abilities().has_row_ids {
            columns.push(RECORD.into());
            values.push(self.record.clone());
        }
        columns.extend_from_slice(&copy.columns);
        values.extend_from_slice(&copy.values);
        let sql = format!("INSERT INTO {} {}\n{}", staging.sql(), list(&columns), self.select(&values, None));
        self.statement(spec, sql)
    }
}

/// A statement that reads the files, and so may fail on their content.
pub(super) fn reading(spec: &Spec, sql: String) -> Statement {
    let advice = if spec.reads_derived_columns() {
        "check the request's expressions; if they are right, mend the file or say how it is written in [source]"
    } else {
        spec.abilities().reading_advice
    };
    Statement::from(sql).advising(advice)
}

pub(super) fn reading_schemas(spec: &Spec, sql: String) -> Statement {
    reading(spec, sql)
        .advising("check that the file is complete and is in this format; source.format overrides its extension")
}
