//! The rows that come in: where they are staged, how they are typed, and which of them win.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use snowplan_model::plan::Statement;

use super::columns::conversions::{self, ColumnSql};
use super::columns::{LoadColumn, known_column, periods};
use super::rule::Rule;
use crate::ask::scratch::Scratch;
use crate::sources::BatchSource;
use crate::spec::{Spec, Tracking};
use crate::sql::names::{Ident, ObjectName};
use crate::sql::types::ColumnType;
use crate::stored::facts::{Facts, LiveColumn};

pub(crate) struct Batch<'a> {
    pub(crate) spec: &'a Spec,
    pub(crate) facts: &'a Facts,
    pub(crate) source: BatchSource<'a>,
    pub(crate) scratch: Scratch<'a>,
    columns: Rc<[LoadColumn<'a>]>,
    /// Staged for the rule's sake, and not written.
    pub(crate) transient: Vec<LoadColumn<'a>>,
    conversions: BTreeMap<String, ColumnSql>,
    pub(crate) rule: Rule,
    pub(crate) dates: Option<SnapshotDates>,
    /// The folded names of the columns whose values no message and no reject shows.
    pub(crate) hidden: BTreeSet<String>,
}

/// How the table's snapshots are dated.
pub(crate) struct SnapshotDates {
    pub(crate) data_type: ColumnType,
    /// The table that has the dates of those that were loaded before, if any were.
    pub(crate) loaded: Option<ObjectName>,
}

impl<'a> Batch<'a> {
    pub(super) fn new(
        spec: &'a Spec,
        facts: &'a Facts,
        source: BatchSource<'a>,
        columns: Rc<[LoadColumn<'a>]>,
        transient: Vec<LoadColumn<'a>>,
        rule: Rule,
    ) -> Self {
        let staged: Vec<_> = columns.iter().filter(|column| !column.slots.is_empty()).chain(&transient).collect();
        let (conversions, scratch) = (conversions::all(spec, &staged), Scratch::new(spec, facts));
        Self {
            spec,
            facts,
            source,
            scratch,
            columns,
            transient,
            conversions,
            rule,
            dates: None,
            hidden: BTreeSet::new(),
        }
    }

    /// The type of a column of the table that staging does not hold.
    pub(crate) fn unstaged_type(&self, name: &Ident) -> Option<ColumnType> {
        if self.staged().any(|column| column.name == *name) {
            return None;
        }
        Some(known_column(self.spec, self.facts, &self.columns, name.as_str())?.1)
    }

    /// The column that a version's start is taken from.
    pub(crate) fn first_rank(&self) -> Option<&LoadColumn<'a>> {
        let key = periods::first_rank(self.spec, self.facts).ok()??;
        self.supplied().find(|column| column.key == key)
    }

    /// The column that says which snapshot a row is of.
    pub(crate) fn snapshot_column(&self) -> Option<&LoadColumn<'a>> {
        let key = self.spec.fold(self.spec.feed.snapshot_column()?);
        self.supplied().find(|column| column.key == key)
    }

    /// The columns that the batch writes.
    pub(crate) fn supplied(&self) -> impl Iterator<Item = &LoadColumn<'a>> {
        self.columns.iter().filter(|column| !column.slots.is_empty())
    }

    /// The columns that staging holds.
    pub(crate) fn staged(&self) -> impl Iterator<Item = &LoadColumn<'a>> {
        self.supplied().chain(&self.transient)
    }

    /// How a staged column is staged, typed and proved.
    pub(crate) fn sql_of(&self, column: &LoadColumn) -> &ColumnSql {
        self.conversions.get(&column.key).unwrap_or(&conversions::UNSTAGED)
    }

    /// The columns that the rule reads, and any that are `wanted` too.
    pub(crate) fn decisive(&self, wanted: &[&LoadColumn]) -> Vec<&LoadColumn<'a>> {
        let read = self.rule.columns();
        let wanted: BTreeSet<&str> = wanted.iter().map(|column| column.key.as_str()).collect();
        self.staged()
            .filter(|column| wanted.contains(column.key.as_str()) || read.contains(column.name.sql().as_str()))
            .collect()
    }

    /// Whether one row is chosen for each key.
    pub(crate) fn has_winners(&self) -> bool {
        !self.rule.keys.is_empty() && !self.facts.is_empty() && !self.spec.needs_every_change()
    }

    /// Whether the record of files gets digests of their rows, by which an append knows them.
    pub(crate) fn has_digests(&self) -> bool {
        let mode = self.spec.mode;
        let is_of_use = mode.tracks_by_default || (mode.replaces_table && !self.spec.dry_run) || self.spec.marks_loaded;
        self.spec.tracking != Tracking::Off && is_of_use && !self.facts.is_empty()
    }

    /// Whether some of its rows may have been loaded before, and are then left out.
    pub(crate) fn may_repeat(&self) -> bool {
        let (spec, facts) = (self.spec, self.facts);
        let has_others = facts.files.len() > 1 || facts.table.columns.is_some();
        self.has_digests()
            && (spec.marks_loaded || (spec.mode.tracks_by_default && spec.tracking == Tracking::Skip && has_others))
    }

    /// The live columns that it should fill, and lacks altogether. One that has a default is the table's own.
    pub(crate) fn lacked(&self) -> Vec<&'a LiveColumn> {
        let supplied: BTreeSet<&str> = self.supplied().map(|column| column.key.as_str()).collect();
        lacked_columns(self.spec, self.facts, &supplied)
    }

    pub(crate) fn refuses_empty(&self) -> bool {
        self.spec.refuses_empty() && !self.facts.has_nothing_new()
    }

    /// A statement whose error may quote one of its values.
    pub(crate) fn statement(&self, sql: String) -> Statement {
        Statement { confidential: self.facts.table.hides_values(self.spec), ..sql.into() }
    }
}

/// The live columns that a batch should fill, and that are not among the folded names `supplied`.
pub(super) fn lacked_columns<'f>(spec: &Spec, facts: &'f Facts, supplied: &BTreeSet<&str>) -> Vec<&'f LiveColumn> {
    let is_lacked = |live: &&LiveColumn| {
        let key = spec.fold(&live.name);
        let is_marker = spec.deletes.iter().any(|deletes| spec.fold(&deletes.column) == key);
        let is_wanted = spec.target_columns.as_ref().is_none_or(|names| spec.lists(names, &key));
        is_wanted
            && !(supplied.contains(key.as_str())
                || live.has_default
                || live.generated
                || is_marker
                || spec.works_out(&key))
    };
    facts.table.live_columns().iter().filter(|_| !facts.is_empty()).filter(is_lacked).collect()
}
