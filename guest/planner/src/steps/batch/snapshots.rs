//! When the batch's snapshots were taken, which keys they list, and which is the newest.

use super::staged_rows::{self, Position};
use crate::decide::batch::Batch;
use crate::decide::columns::LoadColumn;
use crate::spec::changes::SnapshotTime;
use crate::sql::layers::Layers;
use crate::sql::pretty::{aliased, subquery};
use crate::stored::change_state::{AS_OF, KIND, SNAPSHOT_ENTRY};

/// SQL over a typed row, for the moment of its snapshot. None if they have none.
pub(crate) fn moment(batch: &Batch) -> Option<String> {
    let (sql, data_type) = (batch.spec.sql, &batch.dates.as_ref()?.data_type);
    match batch.spec.feed.snapshot.as_ref()? {
        SnapshotTime::Unstated => None,
        SnapshotTime::Constant(moment) => Some(moment.sql(sql, data_type)),
        SnapshotTime::Column(_) => {
            Some(format!("CAST({} AS {})", batch.snapshot_column()?.name.sql(), sql.type_name(data_type)))
        }
    }
}

/// The moments of the batch's snapshots. An empty one has its own, if the request states it.
pub(crate) fn moments(batch: &Batch) -> String {
    let moment = aliased(&moment(batch).unwrap_or("NULL".into()), AS_OF);
    match batch.snapshot_column() {
        Some(column) => {
            format!(
                "SELECT DISTINCT {AS_OF}\nFROM {} AS dated",
                subquery(&typed(batch, &[column]).select(&[moment], ""))
            )
        }
        None => format!("SELECT {moment}"),
    }
}

/// The key and the moment of every row. One that is rejected is listed too, so its key is not missing.
pub(crate) fn listed(batch: &Batch) -> String {
    let mut items = Vec::new();
    for key in &batch.rule.keys {
        // An empty batch stages no column.
        let data_type = batch.unstaged_type(&key.name).map(|own| batch.spec.sql.type_name(&own));
        items.push(data_type.map_or(key.name.sql(), |own| format!("CAST(NULL AS {own}) AS {}", key.name.sql())));
    }
    items.extend(moment(batch).map(|moment| aliased(&moment, AS_OF)));
    let mut query = typed(batch, &batch.decisive(&[]));
    staged_rows::leave_out_erased(batch, &mut query);
    query.select(&items, "")
}

fn typed(batch: &Batch, columns: &[&LoadColumn]) -> Layers {
    let mut query = staged_rows::raw(batch, Position::Unneeded);
    staged_rows::add_values(batch, &mut query, columns);
    query
}

/// A merge takes only the newest snapshot of all. None if that cannot be any other than the batch's one.
pub(crate) fn newest(batch: &Batch) -> Option<String> {
    if batch.spec.mode.keeps_versions {
        return None;
    }
    moment(batch)?;
    let known = match loaded(batch) {
        Some(loaded) => format!("SELECT {AS_OF} FROM {} AS batch\nUNION ALL\n{loaded}", subquery(&moments(batch))),
        None if batch.snapshot_column().is_some() => moments(batch),
        None => return None,
    };
    Some(subquery(&format!("SELECT MAX({AS_OF})\nFROM {} AS known", subquery(&known))))
}

/// Over a typed row.
pub(crate) fn is_newest(batch: &Batch) -> Option<String> {
    Some(format!("COALESCE({} = {}, FALSE)", moment(batch)?, newest(batch)?))
}

/// Whether the batch holds the newest snapshot. None if it must.
pub(crate) fn is_current(batch: &Batch) -> Option<String> {
    let loaded = subquery(&loaded(batch)?);
    newest(batch)?;
    let own = subquery(&format!("SELECT MAX({AS_OF})\nFROM {} AS batch", subquery(&moments(batch))));
    Some(format!("COALESCE({own} >= {}, TRUE)", subquery(&format!("SELECT MAX({AS_OF})\nFROM {loaded} AS loaded"))))
}

/// The moments of the snapshots that were loaded before. None if there were none.
pub(crate) fn loaded(batch: &Batch) -> Option<String> {
    let dates = batch.dates.as_ref()?;
    let (table, type_name) = (dates.loaded.as_ref()?.sql(), batch.spec.sql.type_name(&dates.data_type));
    Some(format!("SELECT CAST({AS_OF} AS {type_name}) AS {AS_OF}\nFROM {table}\nWHERE {KIND} = {SNAPSHOT_ENTRY}"))
}
