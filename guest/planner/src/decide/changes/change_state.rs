//! What the table's change state must look like after the load.

use snowplan_model::protocol::Refusal;

use super::timeline::{ColumnRole, Timeline};
use crate::base::{advice, words};
use crate::decide::batch::{Batch, SnapshotDates};
use crate::decide::row_shape::TypedColumn;
use crate::decide::target::Target;
use crate::spec::changes::SnapshotTime;
use crate::sql::names::{Ident, ObjectName};
use crate::sql::types::ColumnType;
use crate::stored::change_state::{self, FORMAT_VERSION, Header, Terms};
use crate::stored::facts::LiveColumn;

pub(crate) struct ChangeState {
    pub(crate) table: ObjectName,
    /// Without its `definition`, which follows from the SQL.
    pub(crate) header: Header,
    /// As the survey found it. None if nothing is remembered yet.
    pub(crate) held: Option<Header>,
    /// Where that is, which for a table that was renamed is not `table`.
    pub(crate) held_in: ObjectName,
    /// The table's columns that it has too.
    pub(crate) columns: Vec<TypedColumn>,
    pub(crate) as_of: Option<ColumnType>,
}

impl ChangeState {
    pub(crate) fn decide(batch: &Batch, target: &Target, timeline: Option<&Timeline>) -> Result<Option<Self>, Refusal> {
        if !batch.spec.has_change_state() {
            return Ok(None);
        }
        let table = change_state::table(batch.spec, &target.name);
        let mut header =
            Header { format_version: FORMAT_VERSION, ..batch.facts.change_state.clone().unwrap_or_default() };
        if let Some(timeline) =
            timeline.filter(|timeline| !timeline.rank.is_empty() && batch.spec.feed.takes_any_order())
        {
            let terms = terms(batch, timeline);
            check_terms(batch, &table, &terms)?;
            header.terms = Some(terms);
            header.has_truncates |= batch.facts.applies_truncates();
            header.has_rejects |=
                header.terms.as_ref().is_some_and(|terms| terms.snapshots) && batch.spec.max_rejects > 0;
            header.cells.clone_from(&timeline.cells);
            header.late = timeline.late.iter().cloned().collect();
            for member in &timeline.members {
                // A change that has no row of its own yet must be able to get one.
                let is_needed = match member.role {
                    ColumnRole::Key { .. } | ColumnRole::Rank => true,
                    ColumnRole::Marker | ColumnRole::Metadata => timeline.is_soft || timeline.period.is_some(),
                    ColumnRole::Cell | ColumnRole::Ignored => false,
                };
                let ranks = timeline.rank.columns().any(|name| name == member.name.sql());
                if (is_needed || ranks) && !header.columns.iter().any(|name| name == member.name.as_str()) {
                    header.columns.push(member.name.as_str().into());
                }
            }
        }
        let columns: Vec<TypedColumn> = header.columns.iter().filter_map(|name| column(target, name)).collect();
        header.columns = columns.iter().map(|column| column.name.as_str().into()).collect();
        let as_of = as_of(batch, target, timeline, &table)?;
        header.as_of = as_of.as_ref().map(ToString::to_string);
        columns.iter().try_for_each(|column| check_protection(target, &column.name))?;
        let former = batch.facts.remembered.former_name.as_ref().and_then(|name| Ident::new(name).ok());
        let held_in = former.map_or(table.clone(), |name| change_state::table(batch.spec, &target.name.sibling(name)));
        Ok(Some(Self { table, header, held: batch.facts.change_state.clone(), held_in, columns, as_of }))
    }

    pub(crate) fn snapshot_dates(&self) -> Option<SnapshotDates> {
        let has_loaded = self.held.as_ref().is_some_and(|held| held.as_of.is_some());
        Some(SnapshotDates { data_type: self.as_of.clone()?, loaded: has_loaded.then(|| self.held_in.clone()) })
    }

    /// For a statement that writes to it.
    pub(crate) fn advice(&self) -> String {
        format!("the role must be able to read and write {}", self.table)
    }

    pub(crate) fn holds(&self, name: &Ident) -> bool {
        self.columns.iter().any(|column| column.name == *name)
    }
}

fn terms(batch: &Batch, timeline: &Timeline) -> Terms {
    let spec = batch.spec;
    let snapshots = spec.mode.keeps_versions && spec.feed.snapshot.is_some();
    let ranks = if snapshots { &[] } else { &spec.rank[..] };
    let start = spec.feed.periods.as_ref().map(|periods| &periods.from);
    Terms {
        mode: Terms::mode(spec.mode.keeps_versions).into(),
        keys: spec.keys.iter().map(|name| spec.fold(name)).collect(),
        ranks: start.into_iter().chain(ranks).map(|name| spec.fold(name)).collect(),
        soft_deletes: timeline.is_soft,
        snapshots,
    }
}

fn check_terms(batch: &Batch, table: &ObjectName, wanted: &Terms) -> Result<(), Refusal> {
    let Some(held) = batch.facts.change_state.as_ref().and_then(|header| header.terms.as_ref()) else { return Ok(()) };
    if !held.keeps_versions() && !batch.facts.remembered.has_keys {
        return Ok(());
    }
    let (key, earlier) = if held.mode != wanted.mode {
        ("mode", format!("mode = \"{}\"", held.mode))
    } else if held.keys != wanted.keys {
        ("primary_keys", format!("the keys {}", words::some(&held.keys)))
    } else if held.snapshots != wanted.snapshots {
        ("snapshot", if held.snapshots { "snapshots" } else { "single changes" }.into())
    } else if held.ranks != wanted.ranks {
        ("replication_keys", format!("the rank {}", words::some(&held.ranks)))
    } else if held.soft_deletes != wanted.soft_deletes {
        ("deletes", if held.soft_deletes { "soft deletes" } else { "hard deletes" }.into())
    } else {
        return Ok(());
    };
    Err(Refusal::data(
        format!("what is remembered of {} is for {earlier}, and this request differs", batch.spec.table),
        format!("restore that setting; to start again from the live rows, run DROP TABLE {}", table.sql()),
    )
    .at(&[key]))
}

/// The memory holds a column's values only if it can be given that column's protection.
fn check_protection(target: &Target, name: &Ident) -> Result<(), Refusal> {
    let is_bare =
        |live: &LiveColumn| live.has_unseen_tags || (live.policy.is_some() && !target.policies.contains_key(name));
    if target.spec.shows_values || !target.live_column(name).is_some_and(is_bare) {
        return Ok(());
    }
    let message = format!(
        "the table's memory would hold the values of {}, whose masking policy or tags it cannot be given",
        name.as_str()
    );
    let shown = advice::set(&[], "show_values", true);
    Err(Refusal::data(
        message,
        format!("load with a role that may apply them; to store those values unprotected {shown}"),
    ))
}

/// None if the table no longer has it.
fn column(target: &Target, name: &str) -> Option<TypedColumn> {
    let (data_type, collation) = match target.columns.iter().find(|column| column.name.as_str() == name) {
        Some(column) => (column.data_type.clone(), column.collation.map(String::from)),
        None => {
            let live = target.live.live_columns().iter().find(|live| live.name == name)?;
            (target.spec.sql.parse_type(&live.data_type), live.collation.clone())
        }
    };
    Some(TypedColumn { name: Ident::new(name).ok()?, data_type, collation })
}

/// A type that holds the earlier snapshots' moments and this one's.
fn as_of(
    batch: &Batch,
    target: &Target,
    timeline: Option<&Timeline>,
    table: &ObjectName,
) -> Result<Option<ColumnType>, Refusal> {
    let spec = batch.spec;
    let held = batch.facts.change_state.as_ref().and_then(|header| ColumnType::parse(header.as_of.as_deref()?));
    let held = held.map(|held| spec.sql.adopt(held));
    let start = timeline.and_then(|own| own.period.as_ref());
    let start = start.and_then(|period| target.columns.iter().find(|column| column.name.sql() == period.from));
    let (wanted, fits) = match (&spec.feed.snapshot, start, batch.snapshot_column()) {
        (None | Some(SnapshotTime::Unstated), ..) | (Some(SnapshotTime::Column(_)), _, None) => return Ok(held),
        (_, Some(start), _) => return Ok(Some(start.data_type.clone())),
        (Some(SnapshotTime::Constant(moment)), ..) => {
            (spec.sql.adopt(moment.usual_type()), held.as_ref().is_some_and(|held| moment.fits(held)))
        }
        (_, _, Some(column)) => {
            (column.data_type.clone(), held.as_ref().is_some_and(|held| column.data_type.never_rounds_in(held)))
        }
    };
    match held {
        Some(held) if fits => Ok(Some(held)),
        Some(held) if !held.never_rounds_in(&wanted) => Err(Refusal::data(
            format!("the snapshots of {} have been dated by a {held}, and this one by a {wanted}", spec.table),
            format!("date it like the others; to forget which was the newest, run DROP TABLE {}", table.sql()),
        )
        .at(&["snapshot", "as_of"])),
        _ => Ok(Some(wanted)),
    }
}
