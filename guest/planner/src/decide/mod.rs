//! Stage two: everything that a load will do, decided from the request and the facts. It writes SQL for single values,
//! and no statement.

pub(crate) mod batch;
pub(crate) mod changes;
pub(crate) mod children;
pub(crate) mod columns;
pub(crate) mod differences;
pub(crate) mod expression;
pub(crate) mod fields;
pub(crate) mod guards;
pub(crate) mod live_table;
pub(crate) mod row_shape;
pub(crate) mod rule;
pub(crate) mod strategy;
pub(crate) mod target;

use std::rc::Rc;

use snowplan_model::plan::{Note, NoteKind};
use snowplan_model::protocol::Refusal;

use self::batch::Batch;
use self::changes::change_state::ChangeState;
use self::changes::slice;
use self::changes::timeline::Timeline;
use self::children::Lineage;
use self::columns::LoadColumn;
use self::columns::State;
use self::columns::holders::Holders;
use self::fields::incoming;
use self::guards::{log_columns, preconditions, shape, unread};
use self::rule::Rule;
use self::strategy::Strategy;
use self::target::{TableAction, Target};
use crate::sources;
use crate::spec::Spec;
use crate::spec::children::{ChildSpec, of_child};
use crate::stored::facts::Facts;

/// A step takes only the parts that it needs.
pub(crate) struct Load<'a> {
    pub(crate) batch: Batch<'a>,
    pub(crate) target: Target<'a>,
    pub(crate) strategy: Strategy<'a>,
    pub(crate) change_state: Option<ChangeState>,
    pub(crate) children: Vec<(Lineage, Load<'a>)>,
    pub(crate) notes: Vec<Note>,
}

impl<'a> Load<'a> {
    pub(crate) fn decide(spec: &'a Spec, facts: &'a Facts) -> Result<Self, Refusal> {
        Self::of_table(spec, facts, Vec::new(), false)
    }

    /// `links` are a child's own columns. `starts_anew` says that all of its rows are derived.
    fn of_table(
        spec: &'a Spec,
        facts: &'a Facts,
        links: Vec<LoadColumn<'a>>,
        starts_anew: bool,
    ) -> Result<Self, Refusal> {
        preconditions::check(spec, facts)?;
        let source = sources::of(spec, facts)?;
        let mut notes: Vec<Note> =
            facts.notes.iter().cloned().chain(source.reader.notes()).chain(skipped(spec)).collect();
        let incoming = incoming::resolve(spec, facts, source.reader.as_ref())?;
        shape::check(spec, facts, &incoming)?;
        unread::warn(spec, facts, &incoming, &mut notes);
        let mut columns = columns::decide(spec, facts, incoming, &mut notes)?;
        columns.splice(..0, links);
        log_columns::warn(spec, facts, &columns, &mut notes);

        let action = TableAction::decide(spec, facts, &columns);
        let mut rule = Rule::decide(spec, facts, &columns, &mut notes)?;
        rule.is_erased = rule::erased::condition(spec, facts, &columns, &rule.keys);
        let slice = slice::decide(spec, facts, &columns)?;
        let holders = Holders::find(spec, facts, &columns);
        let hidden = holders.hidden(spec, &facts.table, &columns);
        let transient = columns.extract_if(.., |column| column.state == State::Transient).collect();
        let target = Target::decide(spec, facts, action, columns, &holders)?;
        guards::journal::check(&target, facts)?;
        let mut batch = Batch::new(spec, facts, source, Rc::clone(&target.columns), transient, rule);
        batch.hidden = hidden;
        if action == TableAction::StaysAbsent {
            notes.push(Note::detail("there are no rows to infer types from, so the table is not created"));
        }

        let (mut timeline, mut change_state) = (None, None);
        if strategy::publishes(&batch, &target) {
            timeline = Timeline::decide(&batch, &target)?;
            change_state = ChangeState::decide(&batch, &target, timeline.as_ref())?;
            batch.dates = change_state.as_ref().and_then(ChangeState::snapshot_dates);
        }
        let strategy = Strategy::choose(&batch, &target, slice, timeline);
        let mut children = Vec::new();
        let has_table = (action != TableAction::StaysAbsent || facts.table.columns.is_some()) && !spec.marks_loaded;
        for (at, (child, found)) in spec.children.iter().zip(&facts.children).enumerate().filter(|_| has_table) {
            let decided = Self::of_child(child, found, &target, starts_anew || !target.is_kept());
            children.extend(decided.map_err(|refusal| of_child(refusal, at))?);
        }
        for (_, child) in &children {
            let own = child.notes.iter().filter(|note| ![NoteKind::Assumption, NoteKind::Skipped].contains(&note.kind));
            notes.extend(own.map(|note| Note { text: format!("{}: {}", child.target.name, note.text), ..*note }));
        }
        Ok(Self { batch, target, strategy, change_state, children, notes })
    }

    /// Itself, and then those of all its descendants.
    pub(crate) fn family(&self) -> Vec<&Self> {
        [self].into_iter().chain(self.children.iter().flat_map(|(_, child)| child.family())).collect()
    }

    fn of_child(
        child: &'a ChildSpec,
        facts: &'a Facts,
        parent: &Target<'a>,
        is_parent_new: bool,
    ) -> Result<Option<(Lineage, Self)>, Refusal> {
        let Some(lineage) = Lineage::decide(child, facts, parent, is_parent_new)? else { return Ok(None) };
        let mut load =
            Self::of_table(&child.spec, facts, lineage.columns(&child.spec, facts, parent)?, lineage.starts_anew)?;
        children::protection::check(parent, &lineage, &mut load.target)?;
        Ok(Some((lineage, load)))
    }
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
