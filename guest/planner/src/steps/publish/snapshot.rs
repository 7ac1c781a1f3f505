//! What a batch that is all of its source says about the keys that it lacks, and about when it was taken.

use snowplan_model::plan::{Count, Hazard, Phase, Step};

use super::merge;
use crate::decide::columns::LoadColumn;
use crate::decide::rule::marker;
use crate::decide::{Load, TableAction};
use crate::spec::changes::SnapshotTime;
use crate::sql::Write;
use crate::sql::names::Ident;
use crate::sql::pretty::{aliased, all, subquery};
use crate::steps::batch::staged_rows::{self, Position};
use crate::steps::check::forecast::{self, Forecast};
use crate::steps::part::Part;
use crate::steps::verdicts::change_state;
use crate::steps::{INCOMING, LIVE, touching_values, writing};
use crate::stored::change_state::{AS_OF, KIND, SNAPSHOT_ENTRY};

/// SQL over a typed row, for the moment of its snapshot. None if they have none.
fn moment(load: &Load) -> Option<String> {
    let (sql, data_type) = (load.spec.sql, load.memory.as_ref()?.as_of.as_ref()?);
    match load.spec.feed.snapshot.as_ref()? {
        SnapshotTime::Unstated => None,
        SnapshotTime::Constant(moment) => Some(moment.sql(sql, data_type)),
        SnapshotTime::Column(_) => {
            Some(format!("CAST({} AS {})", load.snapshot_column()?.name.sql(), sql.type_name(data_type)))
        }
    }
}

/// The moments of the batch's snapshots. An empty one has its own, if the request states it.
pub(crate) fn moments(load: &Load) -> String {
    let moment = aliased(&moment(load).unwrap_or("NULL".into()), AS_OF);
    match load.snapshot_column() {
        Some(column) => {
            format!("SELECT DISTINCT {AS_OF}\nFROM {} AS dated", subquery(&typed(load, &[moment], &[column])))
        }
        None => format!("SELECT {moment}"),
    }
}

/// The key and the moment of every row. One that is rejected is listed too, so its key is not missing.
pub(crate) fn listed(load: &Load) -> String {
    let mut items = Vec::new();
    for key in &load.rule.keys {
        // An empty batch stages no column.
        let data_type = load.unstaged_type(&key.name).map(|own| load.spec.sql.type_name(&own));
        items.push(data_type.map_or(key.name.sql(), |own| format!("CAST(NULL AS {own}) AS {}", key.name.sql())));
    }
    items.extend(moment(load).map(|moment| aliased(&moment, AS_OF)));
    typed(load, &items, &load.decisive(&[]))
}

fn typed(load: &Load, items: &[String], columns: &[&LoadColumn]) -> String {
    let mut query = staged_rows::raw(load, Position::Unneeded);
    staged_rows::add_values(load, &mut query, columns);
    query.select(items, "")
}

/// A merge takes only the newest snapshot of all. None if that cannot be any other than the batch's one.
fn newest(load: &Load) -> Option<String> {
    if load.spec.mode.keeps_versions {
        return None;
    }
    moment(load)?;
    let known = match change_state::snapshots(load) {
        Some(loaded) => format!("SELECT {AS_OF} FROM {} AS batch\nUNION ALL\n{loaded}", subquery(&moments(load))),
        None if load.snapshot_column().is_some() => moments(load),
        None => return None,
    };
    Some(subquery(&format!("SELECT MAX({AS_OF})\nFROM {} AS known", subquery(&known))))
}

/// Over a typed row.
pub(crate) fn is_newest(load: &Load) -> Option<String> {
    Some(format!("COALESCE({} = {}, FALSE)", moment(load)?, newest(load)?))
}

/// Whether the batch holds the newest snapshot. None if it must.
pub(crate) fn is_current(load: &Load) -> Option<String> {
    let loaded = subquery(&change_state::snapshots(load)?);
    newest(load)?;
    let own = subquery(&format!("SELECT MAX({AS_OF})\nFROM {} AS batch", subquery(&moments(load))));
    Some(format!("COALESCE({own} >= {}, TRUE)", subquery(&format!("SELECT MAX({AS_OF})\nFROM {loaded} AS loaded"))))
}

/// A `WHERE` clause that leaves the live rows which are neither closed nor flagged, if some may be.
pub(crate) fn only_present(load: &Load) -> String {
    let end = load.timeline.as_ref().and_then(|timeline| timeline.period.as_ref());
    let is_live = |name: &Ident| load.facts.table.live_columns().iter().any(|live| live.name == name.as_str());
    match (end, &load.rule.marking) {
        (Some(period), _) => format!(" WHERE {} IS NULL", period.live_to),
        (None, Some(marking)) if is_live(&marking.column) => format!(" WHERE NOT {}", marking.is_marked.plain()),
        (None, _) => String::new(),
    }
}

/// Over a live row: a merge removes or flags it, as the snapshot lacks its key. None if no row can be missing.
fn is_missing(load: &Load) -> Option<String> {
    if load.spec.feed.snapshot.is_none() || load.fate != TableAction::Kept {
        return None;
    }
    let mut keys = listed(load);
    if let Some(newest) = newest(load) {
        keys = format!("SELECT *\nFROM {} AS listed\nWHERE {AS_OF} = {newest}", subquery(&keys));
    }
    let listed = format!("SELECT 1\nFROM {} AS {INCOMING}\nWHERE {}", subquery(&keys), all(&merge::same_key(load)));
    let mut conditions = vec![format!("NOT EXISTS {}", subquery(&listed))];
    conditions.extend(is_current(load));
    conditions.extend(load.rule.marking.iter().map(|marking| format!("NOT {}", marking.is_marked.of(LIVE))));
    Some(all(&conditions))
}

/// Of [`drop_missing`].
pub(crate) fn forecast_missing(load: &Load, forecast: &mut Forecast) {
    let Some(is_missing) = is_missing(load) else { return };
    let from = format!("FROM {} AS {LIVE}\nWHERE {is_missing}", forecast::live_rows(load));
    forecast.changes("would_drop", &from, Some(Count::Deleted));
}

/// In a merge. It comes before the rows are written, so that the table is read at its old size.
pub(crate) fn drop_missing(load: &Load, part: &mut Part) {
    let Some(is_missing) = is_missing(load) else { return };
    let (table, sql) = (load.table.sql(), load.spec.sql);
    let (step, write) = match &load.rule.marking {
        Some(marker::Marking { column, value, .. }) => {
            let update = format!("UPDATE {table} AS {LIVE}\nSET {} = {value}\nWHERE {is_missing}", column.sql());
            (writing(load, "Flag the rows that the snapshot lacks", update), Write::Update)
        }
        None => {
            let delete = format!("DELETE FROM {table} AS {LIVE}\nWHERE {is_missing}");
            (writing(load, "Remove the rows that the snapshot lacks", delete), Write::Delete)
        }
    };
    part.push(step.hazard(Hazard::DeletesMissingRows).adds(sql.count_column(write), Count::Deleted));
}

/// Last, since the steps before it ask which snapshots were loaded before.
pub(crate) fn record(load: &Load, part: &mut Part) {
    let (Some(memory), Some(_)) = (&load.memory, moment(load)) else { return };
    let table = memory.table.sql();
    // A merge needs only the newest.
    let known = if load.spec.mode.keeps_versions { "=" } else { ">=" };
    let sql = format!(
        "INSERT INTO {table} ({KIND}, {AS_OF})\nSELECT {SNAPSHOT_ENTRY}, batch.{AS_OF}\nFROM {} AS batch\n\
         LEFT JOIN {table} AS loaded ON loaded.{AS_OF} {known} batch.{AS_OF}\nWHERE loaded.{AS_OF} IS NULL",
        subquery(&moments(load)),
    );
    let statement =
        touching_values(load, sql).advising(format!("the role must be able to read and write {}", memory.table));
    part.push(Step::new(Phase::Publish, "Remember when the snapshot was taken", statement));
}
