//! What an update writes, and what counts as a change. Every statement that rewrites a live row asks here.

use snowplan_model::request::Metadata;

use crate::decide::batch::Batch;
use crate::decide::columns::LoadColumn;
use crate::sql::Sql;
use crate::sql::names::{Ident, quote};
use crate::sql::pretty::{all, continued};
use crate::sql::types::{ColumnType, Zone};
use crate::steps::{INCOMING, LIVE};

pub(crate) struct Update<'l> {
    batch: &'l Batch<'l>,
    /// Each takes the incoming value.
    pub(crate) columns: Vec<&'l LoadColumn<'l>>,
    /// Quoted: those that the batch lacks, where that means NULL.
    cleared: Vec<String>,
    revival: Option<Revival>,
}

/// A row that comes back is no longer deleted, even in a batch that lacks the flag.
struct Revival {
    /// Quoted.
    flag: String,
    is_flagged: String,
    cleared: String,
}

impl<'l> Update<'l> {
    /// Sets every column that the batch supplies. Keys that match are equal, unless they were normalised.
    pub(crate) fn of_row(batch: &'l Batch) -> Self {
        let mut columns = Vec::new();
        for column in batch.supplied() {
            if !batch.rule.keys.iter().any(|key| key.name == column.name && !key.is_normalised) {
                columns.push(column);
            }
        }
        let lacked = if batch.spec.feed.absent == Some(false) { batch.lacked() } else { Vec::new() };
        Self { batch, columns, cleared: lacked.iter().map(|live| quote(&live.name)).collect(), revival: revival(batch) }
    }

    /// Sets the flag and the rank, and leaves the values.
    pub(crate) fn of_soft_delete(batch: &'l Batch) -> Self {
        let mut update = Self::of_row(batch);
        update.columns.retain(|column| {
            Some(&column.name) == batch.rule.flag.as_ref() || column.provenance().is_some() || ranks(batch, column)
        });
        update.cleared.clear();
        update
    }

    /// The share that needs only the columns that the rule reads, and the rest.
    pub(crate) fn split(self) -> (Self, Self) {
        let (batch, decisive) = (self.batch, self.batch.rule.columns());
        let (first, rest) = self.columns.iter().partition(|column| decisive.contains(column.name.sql().as_str()));
        (Self { columns: first, ..self }, Self { batch, columns: rest, cleared: Vec::new(), revival: None })
    }

    pub(crate) fn assignments(&self) -> Vec<String> {
        let mut assignments = Vec::new();
        for column in &self.columns {
            assignments.push(format!("{0} = {INCOMING}.{0}", column.name.sql()));
        }
        assignments.extend(self.cleared.iter().map(|name| format!("{name} = NULL")));
        if let Some(Revival { flag, cleared, .. }) = &self.revival {
            assignments.push(format!("{flag} = {cleared}"));
        }
        assignments
    }

    /// A select item for what the update leaves in a column that the batch does not supply.
    pub(crate) fn kept(&self, name: &str) -> String {
        match &self.revival {
            Some(Revival { flag, cleared, .. }) if flag == name => format!("{cleared} AS {name}"),
            _ if self.cleared.iter().any(|own| own == name) => {
                format!("CASE WHEN FALSE THEN {LIVE}.{name} END AS {name}")
            }
            _ => format!("{LIVE}.{name}"),
        }
    }

    /// The conditions, of which any one makes the update a change.
    pub(crate) fn differences(&self) -> Vec<String> {
        let mut differences = Vec::new();
        for column in &self.columns {
            let counts = match column.provenance() {
                Some(Metadata::ScanTime) => false,
                // The live row must keep up with its rank, or an older row could take its place later.
                Some(
                    Metadata::FileName
                    | Metadata::RowNumber
                    | Metadata::ModifiedTime
                    | Metadata::ContentKey
                    | Metadata::RunId,
                ) => ranks(self.batch, column),
                None => self.batch.snapshot_column().is_none_or(|date| date.key != column.key),
            };
            if counts {
                differences.extend(changes(
                    self.batch.spec.sql,
                    &column.name,
                    &column.data_type,
                    column.collation.is_some(),
                ));
            }
        }
        differences.extend(self.cleared.iter().map(|name| format!("{LIVE}.{name} IS NOT NULL")));
        if let Some(revival) = &self.revival {
            differences.push(revival.is_flagged.clone());
        }
        differences
    }
}

fn ranks(batch: &Batch, column: &LoadColumn) -> bool {
    batch.rule.rank.columns().any(|name| name == column.name.sql())
}

/// Some values that are not the same compare as equal: 0.0 and -0.0, 30 days and 1 month, one instant at two offsets,
/// two cases of a word under a collation. JSON is the same whatever the order of its keys.
pub(crate) fn changes(sql: &dyn Sql, name: &Ident, data_type: &ColumnType, is_collated: bool) -> Vec<String> {
    let values = [LIVE, INCOMING].map(|row| format!("{row}.{}", name.sql()));
    let texts = values.clone().map(|value| sql.to_text(&value, data_type));
    match data_type {
        _ if is_collated => vec![distinct(&values.map(|value| sql.collate(&value, None)))],
        ColumnType::Float { .. } => {
            let is_zero = format!("({} IS NOT DISTINCT FROM 0)", values[0]);
            vec![distinct(&values), all(&[is_zero, distinct(&texts)])]
        }
        ColumnType::Json(_) => vec![sql.json_differs(&values).unwrap_or_else(|| distinct(&values))],
        ColumnType::Other(_) if sql.abilities().compares_any_type => vec![distinct(&values), distinct(&texts)],
        ColumnType::Other(_) | ColumnType::Timestamp { zone: Zone::Offset, .. } => vec![distinct(&texts)],
        _ => vec![distinct(&values)],
    }
}

fn distinct([live, incoming]: &[String; 2]) -> String {
    continued(&format!("({live}"), &format!("IS DISTINCT FROM {incoming})"))
}

fn revival(batch: &Batch) -> Option<Revival> {
    let (flag, is_flagged) = (batch.rule.flag.as_ref()?.sql(), batch.rule.live_flag.as_ref()?.of(LIVE));
    let live = batch.facts.table.live_columns().iter().find(|live| quote(&live.name) == flag)?;
    let goes_by_type = batch.spec.deletes.as_ref().is_some_and(|deletes| deletes.values.is_empty());
    let opposite = match batch.spec.sql.parse_type(&live.data_type) {
        ColumnType::Boolean => format!(" ELSE NOT {LIVE}.{flag}"),
        number if goes_by_type && number.digits().is_some() => " ELSE 0".into(),
        _ => String::new(),
    };
    let cleared = format!("CASE WHEN NOT {is_flagged} THEN {LIVE}.{flag}{opposite} END");
    Some(Revival { flag, is_flagged, cleared })
}
