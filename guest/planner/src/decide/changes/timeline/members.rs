//! Which columns take part in a timeline, and what each has in the batch and in the table.

use snowplan_model::protocol::Refusal;
use snowplan_model::request::Metadata;

use crate::base::advice;
use crate::decide::batch::Batch;
use crate::decide::columns::{LoadColumn, State};
use crate::decide::fields::presets;
use crate::decide::target::Target;
use crate::spec::changes::SnapshotTime;
use crate::spec::columns::Derived;
use crate::sql::names::Ident;
use crate::sql::pretty::{any, verbatim};
use crate::sql::types::ColumnType;

pub(crate) struct Member {
    pub(crate) name: Ident,
    /// The folded name.
    pub(crate) key: String,
    pub(crate) data_type: ColumnType,
    pub(crate) is_collated: bool,
    pub(crate) role: ColumnRole,
    pub(crate) is_new: bool,
    /// SQL over a typed row of the batch.
    pub(crate) in_batch: String,
    /// SQL over a row of the table, as that is before the load alters it.
    pub(crate) in_table: String,
    /// SQL for what a cell holds that no change has set. None for NULL.
    pub(crate) default: Option<String>,
    /// Over a typed row of the batch: true if it leaves the cell alone. None if no row does.
    pub(crate) is_unchanged: Option<String>,
}

/// Every change sets all but the cells.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ColumnRole {
    /// One whose spelling may differ within a key is written like a rank.
    Key {
        is_normalised: bool,
    },
    Rank,
    Marker,
    Metadata,
    Cell,
    /// A cell in which a difference opens no version.
    Ignored,
}

impl Member {
    pub(crate) fn is_cell(&self) -> bool {
        matches!(self.role, ColumnRole::Cell | ColumnRole::Ignored)
    }

    /// A NULL in the batch, and nothing else, leaves the cell alone.
    pub(crate) fn is_kept_by_null_alone(&self) -> bool {
        self.is_unchanged == Some(format!("{} IS NULL", self.in_batch))
    }
}

pub(crate) fn all(batch: &Batch, target: &Target, uses_masks: bool) -> Result<Vec<Member>, Refusal> {
    let spec = batch.spec;
    let mut others = Vec::new();
    for live in batch.facts.table.live_columns() {
        if let Ok(name) = Ident::new(&live.name)
            && !live.generated
            && !target.columns.iter().any(|column| column.name == name)
        {
            let data_type = spec.sql.parse_type(&live.data_type);
            let column = LoadColumn::unsupplied(name, spec.fold(&live.name), data_type, State::Existing);
            others.push(LoadColumn { collation: live.collation.as_deref(), ..column });
        }
    }
    let mut members = Vec::new();
    for column in target.columns.iter().chain(&others) {
        let is_end = spec.feed.periods.as_ref().is_some_and(|periods| spec.fold(&periods.to) == column.key);
        let role = role(batch, column);
        if !is_end && (!column.slots.is_empty() || takes_part_unsupplied(batch, target, column, role, uses_masks)) {
            members.push(member(batch, target, column, role));
        }
    }
    check_names(batch, &members)?;
    Ok(members)
}

fn role(batch: &Batch, column: &LoadColumn) -> ColumnRole {
    let (spec, name) = (batch.spec, column.name.sql());
    let derived = spec.declared(&column.key).and_then(|declared| declared.derived.as_ref());
    let periods = spec.feed.periods.as_ref();
    if let Some(key) = batch.rule.keys.iter().find(|key| key.name == column.name) {
        ColumnRole::Key { is_normalised: key.is_normalised || column.collation.is_some() }
    } else if is_start(batch, column)
        || batch.snapshot_column().is_some_and(|dated| dated.key == column.key)
        || batch.rule.rank.columns().any(|ranked| ranked == name)
    {
        if column.provenance() == Some(Metadata::ScanTime) { ColumnRole::Metadata } else { ColumnRole::Rank }
    } else if spec.deletes.as_ref().is_some_and(|deletes| spec.fold(&deletes.column) == column.key)
        || batch.rule.delete.as_ref().is_some_and(|delete| delete.columns().any(|read| read == name))
    {
        ColumnRole::Marker
    } else if matches!(derived, Some(Derived::Metadata(_))) {
        ColumnRole::Metadata
    } else if periods.is_some_and(|periods| spec.lists(&periods.ignored, &column.key)) {
        ColumnRole::Ignored
    } else {
        ColumnRole::Cell
    }
}

fn is_start(batch: &Batch, column: &LoadColumn) -> bool {
    batch.spec.feed.periods.as_ref().is_some_and(|periods| batch.spec.fold(&periods.from) == column.key)
}

/// A column with a default that no batch has supplied is the table's own, such as a surrogate key.
fn takes_part_unsupplied(
    batch: &Batch,
    target: &Target,
    column: &LoadColumn,
    role: ColumnRole,
    uses_masks: bool,
) -> bool {
    let spec = batch.spec;
    let is_history = spec.mode.keeps_versions;
    match role {
        ColumnRole::Key { .. } | ColumnRole::Rank => true,
        ColumnRole::Marker => is_history || spec.deletes_softly(),
        ColumnRole::Metadata => is_history,
        ColumnRole::Cell | ColumnRole::Ignored => {
            let is_target = spec.target_columns.as_ref().is_none_or(|names| spec.lists(names, &column.key));
            let was_fed = batch.facts.change_state.as_ref().is_some_and(|header| header.cells.contains(&column.key));
            let has_default = target.live_column(&column.name).is_some_and(|live| live.has_default);
            let may_be_fed =
                !has_default && (is_history || spec.feed.partial.is_some() || spec.feed.absent == Some(false));
            is_target && (uses_masks || is_history) && (was_fed || may_be_fed)
        }
    }
}

fn member(batch: &Batch, target: &Target, column: &LoadColumn, role: ColumnRole) -> Member {
    let (spec, type_name) = (batch.spec, batch.spec.sql.type_name(&column.data_type));
    let default = target.live_column(&column.name).and_then(|live| live.default.as_ref());
    let default = default.map(|default| format!("CAST({} AS {type_name})", verbatim(default)));
    let (mut in_batch, mut in_table) = (column.name.sql(), target.live_value(column));
    if column.slots.is_empty() {
        in_batch = match (&spec.feed.snapshot, batch.first_rank()) {
            (Some(SnapshotTime::Constant(moment)), _) if is_start(batch, column) => {
                moment.sql(spec.sql, &column.data_type)
            }
            (_, Some(rank)) if is_start(batch, column) => {
                // A table that had no history so far has only the rank.
                in_table = format!("COALESCE({in_table}, CAST({} AS {type_name}))", target.live_value(rank));
                format!("CAST({} AS {type_name})", rank.name.sql())
            }
            _ if role == ColumnRole::Marker => {
                format!("CAST({} AS {type_name})", presets::cleared(spec, &column.data_type))
            }
            _ => default.clone().unwrap_or(format!("CAST(NULL AS {type_name})")),
        };
    }
    Member {
        name: column.name.clone(),
        key: column.key.clone(),
        data_type: column.data_type.clone(),
        is_collated: column.collation.is_some(),
        role,
        is_new: column.state == State::New,
        in_batch,
        in_table,
        default,
        is_unchanged: is_unchanged(batch, column),
    }
}

fn is_unchanged(batch: &Batch, column: &LoadColumn) -> Option<String> {
    let partial = batch.spec.partial_rows(&column.key);
    let is_absent_unchanged = partial.is_some_and(|partial| partial.absent);
    if column.slots.is_empty() {
        return (is_absent_unchanged || batch.spec.feed.absent.is_none()).then(|| "TRUE".into());
    }
    let mut reasons = Vec::new();
    if let Some(flag) = &batch.sql_of(column).unchanged {
        reasons.push(format!("COALESCE({flag}, {})", if is_absent_unchanged { "TRUE" } else { "FALSE" }));
    }
    if partial?.null {
        reasons.push(format!("{} IS NULL", column.name.sql()));
    }
    if reasons.is_empty() { None } else { Some(any(&reasons)) }
}

/// A slip in one of these lists would make versions, or clear cells, in silence.
fn check_names(batch: &Batch, members: &[Member]) -> Result<(), Refusal> {
    let (spec, feed) = (batch.spec, &batch.spec.feed);
    let ignored = feed.periods.as_ref().map(|periods| ("history", "ignore", &periods.ignored));
    let partial = feed.partial.as_ref().and_then(|own| Some(("unchanged", "columns", own.columns.as_ref()?)));
    for (section, setting, names) in ignored.into_iter().chain(partial) {
        for (at, name) in names.iter().enumerate() {
            let key = spec.fold(name);
            let is_live = batch.facts.table.live_columns().iter().any(|live| spec.fold(&live.name) == key);
            if is_live || spec.declared(&key).is_some() || members.iter().any(|member| member.key == key) {
                continue;
            }
            let known = members.iter().map(|member| member.name.as_str());
            let advice = match snowplan_model::suggest::nearest(name, known) {
                Some(near) => format!("did you mean {near:?}?"),
                None => format!(
                    "correct the name, or if it comes later {}",
                    advice::set(&["columns", name], "type", "text")
                ),
            };
            let message = format!("{section}.{setting} names {name:?}, which neither the files nor the table have");
            return Err(Refusal::data(message, advice).at(&[section, setting, &at.to_string()]));
        }
    }
    Ok(())
}
