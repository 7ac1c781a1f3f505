//! The live table, as it is and as the load leaves it.

use std::collections::BTreeMap;
use std::rc::Rc;

use snowplan_model::plan::Statement;
use snowplan_model::protocol::Refusal;

use super::columns::holders::Holders;
use super::columns::tags::{self, TagChanges};
use super::columns::{LoadColumn, State};
use crate::spec::Spec;
use crate::sql::names::{Ident, ObjectName};
use crate::stored::facts::{Facts, LiveColumn, Rebuild, TableFacts};
use crate::stored::turn::Turn;
use crate::values::retype::{Retype, only_grows};

pub(crate) struct Target<'a> {
    pub(crate) spec: &'a Spec,
    pub(crate) live: &'a TableFacts,
    pub(crate) name: ObjectName,
    pub(crate) action: TableAction,
    /// Those that the load writes or creates.
    pub(crate) columns: Rc<[LoadColumn<'a>]>,
    pub(crate) tags: TagChanges,
    /// The masking policy that each column must have, if the role can name it.
    pub(crate) policies: BTreeMap<Ident, String>,
    pub(crate) turn: Option<&'a Turn>,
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

impl TableAction {
    pub(super) fn decide(spec: &Spec, facts: &Facts, columns: &[LoadColumn]) -> Self {
        let is_known = |name: &String| columns.iter().any(|column| column.key == spec.fold(name));
        match facts.table.columns.as_ref().filter(|_| !spec.starts_over) {
            Some(_) if spec.recreate && !facts.is_empty() => Self::Recreated,
            Some(_) => Self::Kept,
            None if !facts.is_empty() => Self::Created,
            None if columns.iter().all(|column| spec.is_period(&column.key)) => Self::StaysAbsent,
            None if !spec.keys.iter().chain(&spec.rank).all(is_known) => Self::StaysAbsent,
            None => Self::Created,
        }
    }
}

impl<'a> Target<'a> {
    pub(super) fn decide(
        spec: &'a Spec,
        facts: &'a Facts,
        action: TableAction,
        mut columns: Vec<LoadColumn<'a>>,
        holders: &Holders,
    ) -> Result<Self, Refusal> {
        match action {
            TableAction::Recreated => columns.extend(kept_columns(spec, facts, &columns)?),
            TableAction::StaysAbsent => columns.clear(),
            TableAction::Kept | TableAction::Created => {}
        }
        let (live, tags) = (&facts.table, tags::decide(spec, facts, &columns, holders));
        let (policies, turn) = (holders.policies(spec, live, &columns)?, facts.turn.as_ref());
        let target = Self { spec, live, name: live.name(spec), action, columns: columns.into(), tags, policies, turn };
        if target.retypes() && !spec.abilities().retypes_columns && live.rebuild.is_none() {
            let message = "the facts do not say what the table must keep when a type changes";
            return Err(Refusal::request(message, "save them again"));
        }
        Ok(target)
    }

    /// The same table under another name, with no protection and no turn.
    pub(crate) fn standing_in(&self, name: ObjectName) -> Self {
        let (columns, tags, policies) = (Rc::clone(&self.columns), TagChanges::new(), BTreeMap::new());
        Self { name, columns, tags, policies, turn: None, ..*self }
    }

    /// Whether it has live rows that the load may meet.
    pub(crate) fn is_kept(&self) -> bool {
        self.action == TableAction::Kept
    }

    /// No other session can see a temporary table.
    pub(crate) fn takes_turns(&self) -> bool {
        self.spec.takes_turns && !self.live.is_temporary
    }

    pub(crate) fn live_column(&self, name: &Ident) -> Option<&'a LiveColumn> {
        self.live.live_columns().iter().find(|live| live.name == name.as_str())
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

    /// What the table must keep, if it is created anew for a column's type.
    pub(crate) fn rebuild(&self) -> Option<&'a Rebuild> {
        if self.retypes() { self.live.rebuild.as_ref() } else { None }
    }

    fn retypes(&self) -> bool {
        self.columns
            .iter()
            .any(|column| matches!(&column.state, State::Widened { from } if !only_grows(from, &column.data_type)))
    }

    pub(crate) fn rejects(&self) -> ObjectName {
        self.name.sibling(self.name.name.suffixed(&self.spec.sql.spell("_rejects")))
    }

    /// A statement whose error may quote one of its values.
    pub(crate) fn statement(&self, sql: String) -> Statement {
        Statement { confidential: self.live.hides_values(self.spec), ..sql.into() }
    }
}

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
            is_partial: false,
            unchanged: BTreeMap::new(),
        });
    }
    Ok(kept)
}
