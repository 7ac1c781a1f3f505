//! Stage two: everything that a load will do, decided from the request and the facts, with no SQL text yet.

pub(crate) mod changes;
pub(crate) mod columns;
pub(crate) mod differences;
pub(crate) mod expression;
pub(crate) mod fields;
pub(crate) mod guards;
pub(crate) mod rule;

use std::collections::{BTreeMap, BTreeSet};

use snowplan_model::plan::Note;
use snowplan_model::protocol::Refusal;

use self::changes::change_state::ChangeState;
use self::changes::slice::{self, Slice};
use self::changes::timeline::Timeline;
use self::columns::conversions::{self, ColumnSql};
use self::columns::tags::{self, TagChanges};
use self::columns::{LoadColumn, State, periods};
use self::fields::incoming;
use self::guards::{shape, unread};
use self::rule::Rule;
use crate::ask::scratch::Scratch;
use crate::base::{advice, words};
use crate::sources::{self, BatchSource};
use crate::spec::{Spec, Tracking};
use crate::sql::names::{Ident, ObjectName};
use crate::sql::types::ColumnType;
use crate::stored::facts::{Facts, LiveColumn, Rebuild};
use crate::values::retype::{Retype, only_grows};

pub(crate) struct Load<'a> {
    pub(crate) spec: &'a Spec,
    pub(crate) facts: &'a Facts,
    pub(crate) source: BatchSource<'a>,
    pub(crate) table: ObjectName,
    pub(crate) scratch: Scratch<'a>,
    pub(crate) fate: TableAction,
    pub(crate) columns: Vec<LoadColumn<'a>>,
    /// Staged for the rule's sake, and not written.
    pub(crate) transient: Vec<LoadColumn<'a>>,
    conversions: BTreeMap<String, ColumnSql>,
    pub(crate) rule: Rule,
    pub(crate) slice: Option<Slice>,
    pub(crate) timeline: Option<Timeline>,
    pub(crate) memory: Option<ChangeState>,
    pub(crate) tags: TagChanges,
    pub(crate) notes: Vec<Note>,
}

/// What becomes of the table object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TableAction {
    Kept,
    Created,
    Recreated,
    /// There are no rows to infer its types from, and a guess would stick.
    StaysAbsent,
}

impl<'a> Load<'a> {
    pub(crate) fn decide(spec: &'a Spec, facts: &'a Facts) -> Result<Self, Refusal> {
        check_facts(spec, facts)?;
        let source = sources::of(spec, facts)?;
        let mut notes: Vec<Note> =
            facts.notes.iter().cloned().chain(source.reader.notes()).chain(skipped(spec)).collect();
        let incoming = incoming::resolve(spec, facts, source.reader.as_ref())?;
        shape::check(spec, facts, &incoming)?;
        unread::warn(spec, facts, &incoming, &mut notes);
        let mut columns = columns::decide(spec, facts, incoming, &mut notes)?;

        let find = |name: &String| columns.iter().find(|column| column.key == spec.fold(name));
        let fate = match &facts.table.columns {
            Some(_) if spec.recreate && !facts.is_empty() => TableAction::Recreated,
            Some(_) => TableAction::Kept,
            None if !facts.is_empty() => TableAction::Created,
            None if columns.iter().all(|column| spec.is_period(&column.key))
                || !spec.keys.iter().chain(&spec.rank).all(|name| find(name).is_some()) =>
            {
                TableAction::StaysAbsent
            }
            None => TableAction::Created,
        };
        let rule = Rule::decide(spec, facts, &columns, &mut notes)?;
        let slice = slice::decide(spec, facts, &columns)?;
        let transient = columns.extract_if(.., |column| column.state == State::Transient).collect();
        match fate {
            TableAction::Recreated => columns.extend(kept_columns(spec, facts, &columns)?),
            TableAction::StaysAbsent => {
                notes.push(Note::warning("there are no rows to infer types from, so the table is not created"));
                columns.clear();
            }
            _ => {}
        }
        let table = facts.table.name(spec);
        let scratch = Scratch::new(spec, facts);
        let tags = tags::decide(spec, facts, &columns);
        let conversions = BTreeMap::new();
        let mut load = Self {
            spec,
            facts,
            source,
            table,
            scratch,
            fate,
            columns,
            transient,
            conversions,
            rule,
            slice,
            timeline: None,
            memory: None,
            tags,
            notes,
        };
        if load.retypes() && !spec.abilities().retypes_columns && facts.table.rebuild.is_none() {
            return Err(Refusal::request(
                "the facts do not say what the table must keep when a type changes",
                "save them again",
            ));
        }
        load.notes.extend(differences::warning(&load));
        load.conversions = conversions::all(spec, &load.staged().collect::<Vec<_>>());
        load.conversions = conversions::all(spec, &load.staged().collect::<Vec<_>>());
        let timeline = Timeline::decide(&load)?;
        load.memory = ChangeState::decide(&load, timeline.as_ref())?;
        load.timeline = timeline.filter(Timeline::needs_every_change);
        Ok(load)
    }

    pub(crate) fn live_column(&self, column: &LoadColumn) -> Option<&'a LiveColumn> {
        self.facts.table.live_columns().iter().find(|live| live.name == column.name.as_str())
    }

    /// SQL over a row of the table as it is now, for what the column will hold once the load has altered it.
    pub(crate) fn live_value(&self, column: &LoadColumn) -> String {
        let (sql, to) = (self.spec.sql, &column.data_type);
        match &column.state {
            State::Existing => column.name.sql(),
            State::Widened { from } => Retype { sql, column: column.name.sql(), from, to }.value(),
            State::New | State::Transient => format!("CAST(NULL AS {})", sql.type_name(to)),
        }
    }

    /// The type of a column of the table that staging does not hold.
    pub(crate) fn unstaged_type(&self, name: &Ident) -> Option<ColumnType> {
        if self.staged().any(|column| column.name == *name) {
            return None;
        }
        Some(columns::known_column(self.spec, self.facts, &self.columns, name.as_str())?.1)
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

    /// What the table must keep, if it is created anew for a column's type.
    pub(crate) fn rebuild(&self) -> Option<&'a Rebuild> {
        if self.retypes() { self.facts.table.rebuild.as_ref() } else { None }
    }

    fn retypes(&self) -> bool {
        self.columns
            .iter()
            .any(|column| matches!(&column.state, State::Widened { from } if !only_grows(from, &column.data_type)))
    }

    pub(crate) fn rejects(&self) -> ObjectName {
        self.table.sibling(self.table.name.suffixed(&self.spec.sql.spell("_rejects")))
    }

    /// Whether the mode has anything to do.
    pub(crate) fn publishes(&self) -> bool {
        let needs_rows = self.spec.feed.snapshot_column().is_some() || self.spec.slices_by_values();
        let empties = self.spec.mode.removes_absent_rows && !self.has_nothing_new() && !needs_rows;
        self.fate != TableAction::StaysAbsent && (!self.facts.is_empty() || empties)
    }

    pub(crate) fn refuses_empty(&self) -> bool {
        self.spec.refuses_empty() && !self.has_nothing_new()
    }

    /// Whether every file that was found has been loaded before.
    pub(crate) fn has_nothing_new(&self) -> bool {
        self.facts.has_nothing_new()
    }

    /// Anyone may have tagged a column of a table that exists.
    pub(crate) fn may_hold_tagged_values(&self) -> bool {
        self.spec.declares_tags() || (self.spec.abilities().has_tags && self.facts.table.columns.is_some())
    }

    /// Whether the table is born in the publishing transaction, and so has no row to match.
    pub(crate) fn starts_empty(&self) -> bool {
        self.fate == TableAction::Created && !self.spec.abilities().ddl_commits
    }
}

fn check_facts(spec: &Spec, facts: &Facts) -> Result<(), Refusal> {
    if facts.dialect != spec.sql.dialect() && facts.table.columns.is_some() {
        return Err(Refusal::request(
            format!("the facts describe a table on {}, and the plan is for {}", facts.dialect, spec.sql.dialect()),
            format!("use --dialect {}", facts.dialect),
        ));
    }
    let named = spec.table.to_string();
    if let Some(other) = facts.table.surveyed.as_ref().filter(|own| own.to_uppercase() != named.to_uppercase()) {
        return Err(Refusal::request(format!("the facts describe {other}, and not {named}"), "save them again"));
    }
    if spec.tracking != Tracking::Skip && facts.ledger.as_ref().is_some_and(|ledger| ledger.skipped > 0) {
        let message = "the facts leave out files that were loaded before, and this request would load them";
        return Err(Refusal::request(message, "save them again, with --force if you plan with it"));
    }
    if let Some(column) = facts.table.live_columns().iter().find(|column| column.generated && spec.recreate) {
        let message =
            format!("creating {named} anew would drop the expression of the generated column {}", column.name);
        return Err(Refusal::data(message, format!("drop that column first, or {}", only_rows())).at(&["recreate"]));
    }
    if spec.refuses_empty() && facts.is_empty() && !facts.has_nothing_new() {
        return Err(Refusal::data(empty_batch(spec), EMPTY_REPLACE_ADVICE));
    }
    if spec.recreate && !facts.table.policies.is_empty() {
        return Err(Refusal::data(
            format!("creating {} anew would drop its policies: {}", spec.table, words::some(&facts.table.policies)),
            format!("attach the policies through tags, or {}", only_rows()),
        )
        .at(&["recreate"]));
    }
    Ok(())
}

/// The remedy for whatever stands in the way of `recreate`.
pub(crate) fn only_rows() -> String {
    format!("to replace only the rows {}", advice::set(&[], "recreate", false))
}

pub(crate) fn empty_batch(spec: &Spec) -> &'static str {
    match (&spec.slice, &spec.feed.snapshot) {
        (Some(_), _) => "the batch has no rows, and a replace would empty the slice",
        (None, Some(_)) => "the batch has no rows, and as a snapshot it would delete every key",
        (None, None) => "the batch has no rows, and a replace would empty the table",
    }
}

pub(crate) const EMPTY_REPLACE_ADVICE: &str =
    "check the source, or if that is intended set `allow_empty = true` at the top of the request";

/// Nothing is ever dropped: a table that is created anew keeps the columns that the batch lacks.
fn kept_columns<'a>(spec: &'a Spec, facts: &'a Facts, supplied: &[LoadColumn]) -> Result<Vec<LoadColumn<'a>>, Refusal> {
    let mut kept = Vec::new();
    for live in facts
        .table
        .columns
        .iter()
        .flatten()
        .filter(|live| !supplied.iter().any(|column| column.name.as_str() == live.name))
    {
        let key = spec.fold(&live.name);
        let declared = spec.columns.iter().find(|column| spec.fold(&column.name) == key);
        let declared_type = declared.and_then(|column| column.data_type.clone());
        kept.push(LoadColumn {
            name: Ident::new(&live.name).map_err(|cause| Refusal::data(cause, "rename that column of the table"))?,
            key,
            field: String::new(),
            collation: live.collation.as_deref().filter(|_| declared_type.is_none()),
            data_type: declared_type.map_or_else(|| spec.sql.parse_type(&live.data_type), |own| spec.sql.adopt(own)),
            state: State::New,
            declared,

            slots: Vec::new(),
            unchanged: BTreeMap::new(),
        });
    }
    Ok(kept)
}

fn skipped(spec: &Spec) -> Vec<Note> {
    let abilities = spec.abilities();
    let settings = [
        ("tags", spec.declares_tags(), abilities.has_tags),
        ("stable_columns", !spec.stable_columns.is_empty(), abilities.prunes_by_range),
        ("role", spec.role.is_some(), abilities.has_roles),
        ("warehouse", spec.warehouse.is_some(), abilities.has_roles),
        ("enable_schema_evolution", spec.enable_schema_evolution.is_some(), abilities.has_evolution_option),
    ];
    let mut notes = Vec::new();
    for (name, is_given, is_supported) in settings {
        if is_given && !is_supported {
            notes.push(Note::skipped(format!("{name}: only Snowflake has this")));
        }
    }
    notes
}
