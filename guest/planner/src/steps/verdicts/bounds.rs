//! Bounds the live table by the batch's range of values, so that the engine can leave most of it unread. It prunes on
//! constants only, so the check gives the range, and the host binds it.

use snowplan_model::plan::{Hazard, Parameter, Phase, Step};
use snowplan_model::request::NullKeys;

use crate::decide::batch::Batch;
use crate::decide::columns::{LoadColumn, State};
use crate::decide::target::Target;
use crate::sql::pretty::{aliased, all, any, case, coalesce, continued};
use crate::sql::types::ColumnType;
use crate::steps::LIVE;
use crate::steps::batch::staged_rows::{self, Position};
use crate::steps::part::Part;

/// Longer text is not worth carrying: the engine keeps only the start of a lowest or highest value.
const MAX_CHARS: usize = 60;

struct Bound<'l> {
    column: &'l LoadColumn<'l>,
    is_key: bool,
    /// The columns of the check that give the lowest and the highest value.
    ends: [String; 2],
}

fn bounds<'l>(batch: &'l Batch, target: &Target) -> Vec<Bound<'l>> {
    let mut bounds = Vec::new();
    if !batch.spec.abilities().prunes_by_range || !target.is_kept() {
        return bounds;
    }
    for column in batch.supplied() {
        let key = batch.rule.keys.iter().find(|key| key.name == column.name);
        // Keys that are normalised or collated can match outside the range of their stored values.
        let is_fixed = match key {
            Some(key) => !key.is_normalised,
            None => batch.spec.lists(&batch.spec.stable_columns, &column.key),
        };
        let is_ordered = column.data_type.digits().is_some()
            || matches!(column.data_type, ColumnType::Text { .. } | ColumnType::Date | ColumnType::Timestamp { .. });
        if is_fixed && is_ordered && column.collation.is_none() && column.state != State::New {
            let ends = ["low", "high"].map(|end| format!("{end}_{}", bounds.len() + 1));
            bounds.push(Bound { column, is_key: key.is_some(), ends });
        }
    }
    bounds
}

/// A column's bounds are empty if the batch has a NULL in it that can match, or long text, or no row. Rejected rows
/// count too, which can only widen the range, and spares proving them again.
pub(crate) fn note(batch: &Batch, target: &Target, part: &mut Part) {
    let (mut columns, mut ends) = (Vec::new(), Vec::new());
    for bound in bounds(batch, target) {
        let (name, data_type) = (bound.column.name.sql(), &bound.column.data_type);
        let may_be_null = !bound.is_key || batch.spec.null_keys == NullKeys::Match;
        let mut is_usable = vec![if may_be_null { format!("COUNT({name}) = COUNT(*)") } else { "COUNT(*) > 0".into() }];
        if let ColumnType::Text { .. } = data_type {
            is_usable.push(format!("MAX(LENGTH({name})) <= {MAX_CHARS}"));
        }
        for (end, label) in ["MIN", "MAX"].into_iter().zip(&bound.ends) {
            // As text, which keeps every digit of any type.
            let text = batch.spec.sql.to_text(&format!("{end}({name})"), data_type);
            ends.push(aliased(&coalesce(&[case(None, &[(all(&is_usable), text)], None), "''".into()]), label));
        }
        columns.push(bound.column);
    }
    if columns.is_empty() {
        return;
    }
    let mut rows = staged_rows::raw_of(batch, Position::Unneeded, &columns);
    staged_rows::add_values(batch, &mut rows, &columns);
    let range = rows.select(&ends, "");
    part.push_extra_check(Step::new(Phase::Check, "Note its range of keys", range));
}

pub(crate) fn conditions(batch: &Batch, target: &Target) -> Vec<String> {
    let mut conditions = Vec::new();
    for Bound { column, .. } in bounds(batch, target) {
        let end = match &column.data_type {
            ColumnType::Text { .. } => "?".into(),
            data_type => format!("CAST(NULLIF(?, '') AS {data_type})"),
        };
        let is_within = continued(&format!("{LIVE}.{} BETWEEN {end}", column.name.sql()), &format!("AND {end}"));
        conditions.push(any(&["NULLIF(?, '') IS NULL".into(), is_within]));
    }
    conditions
}

/// One for each `?` of the [`conditions`].
pub(crate) fn parameters(batch: &Batch, target: &Target) -> Vec<Parameter> {
    let mut parameters = Vec::new();
    for Bound { ends: [low, high], .. } in bounds(batch, target) {
        for end in [low.clone(), low, high] {
            parameters.push(Parameter::Checked(end));
        }
    }
    parameters
}

pub(crate) fn hazards(batch: &Batch, target: &Target) -> Vec<Hazard> {
    if bounds(batch, target).iter().all(|bound| bound.is_key) { Vec::new() } else { vec![Hazard::TrustsStableColumns] }
}
