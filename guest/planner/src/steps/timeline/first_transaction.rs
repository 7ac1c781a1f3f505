//! Ranks the first transaction after a Postgres snapshot above that snapshot.
//!
//! A transaction may write before the snapshot is taken, and commit after it. Later ones name the commit before them,
//! which lies past the snapshot, but the first has none to name. Whichever of the two comes later takes the other's
//! position, and at one position a change beats a snapshot:
//!
//! | Event                 | `lsn` | `sequence`       | Its position | If the snapshot is loaded last |
//! |-----------------------|-------|------------------|--------------|--------------------------------|
//! | The snapshot          | 500   | `[null, "500"]`  | 500          | 410                            |
//! | The first transaction | 410   | `[null, "410"]`  | 500          | 410                            |
//! | The second            | 450   | `["600", "450"]` | 600          | 600                            |

use snowplan_model::plan::{Phase, Step};

use super::TimelineInputs;
use crate::decide::columns::{LoadColumn, State};
use crate::spec::select::UNPLACED;
use crate::spec::tools::debezium::{SOURCE_TIME, STREAMED, WAL_POSITION};
use crate::sql::pretty::subquery;
use crate::steps::batch::staged_rows::{self, Position};
use crate::steps::part::Part;
use crate::steps::verdicts::change_state;

/// The connector dates a snapshot a little after it is taken. One that is later than this is another snapshot.
const LEEWAY: &str = "INTERVAL '2 seconds'";

pub(crate) fn place(&TimelineInputs { batch, target, state }: &TimelineInputs, part: &mut Part) {
    let find =
        |name| batch.supplied().find(|own| own.key == batch.spec.fold(name) && batch.spec.ranks_by_position(name));
    let [Some(position), Some(streamed), Some(time)] = [WAL_POSITION, STREAMED, SOURCE_TIME].map(find) else { return };
    let Some(shape) = &batch.facts.events else { return };
    let ([mark], [staged_kind]) = (&batch.sql_of(position).staged[..], &batch.sql_of(streamed).staged[..]) else {
        return;
    };
    let columns = [position, streamed, time];
    let is_stored = target.is_kept() && columns.iter().all(|column: &&LoadColumn| column.state == State::Existing);
    let [position, streamed, time] = columns.map(|column| column.name.sql());
    let items = format!("{position} AS place, {time} AS made");
    let staged = |kind: u8, condition: &str| {
        let mut query = staged_rows::numbered(batch, Position::Unneeded, &columns);
        staged_rows::add_values(batch, &mut query, &columns);
        query.keep(format!("{streamed} = {kind}{condition}"));
        subquery(&query.select(&[items.clone(), format!("{mark} AS mark")], ""))
    };
    let marked =
        |kind| format!("SELECT DISTINCT * FROM {} AS marked", staged(kind, &format!(" AND {mark} LIKE '{UNPLACED}%'")));
    let stored = |kind: u8, rows: &str| format!("SELECT {items} FROM {rows} AS stored WHERE {streamed} = {kind}");
    let mut update = |purpose: &str, kind: u8, found: &str, changes: &str, snapshots: &str| {
        let snapshots = format!(
            "SELECT place, MIN(made) AS made{}\nFROM {} AS snapshot_rows\nGROUP BY place",
            if kind == 0 { ", MIN(mark) AS mark" } else { "" },
            subquery(snapshots)
        );
        let found = format!(
            "SELECT mark, {found} AS place\nFROM {} AS changes\nJOIN {} AS snapshots\n  \
             ON snapshots.place > changes.place AND snapshots.made <= changes.made + {LEEWAY}\nGROUP BY mark",
            subquery(changes),
            subquery(&snapshots)
        );
        let sql = format!(
            "UPDATE {}\nSET {mark} = CAST(found.place AS VARCHAR)\nFROM {} AS found\nWHERE {mark} = found.mark AND {staged_kind} = '{kind}'",
            batch.scratch.staging().sql(),
            subquery(&found)
        );
        part.push(Step::new(Phase::Stage, purpose, batch.statement(sql)));
    };
    if shape.has_first_snapshot && is_stored {
        let remembered = state.filter(|state| columns.iter().all(|own| state.holds(&own.name)));
        let remembered =
            remembered.and_then(|state| change_state::rows(batch.spec.sql, state)).map(|rows| subquery(&rows));
        let changes: Vec<String> =
            [target.name.sql()].into_iter().chain(remembered).map(|rows| stored(1, &rows)).collect();
        update(
            "Place the snapshot before the first transaction",
            0,
            "MIN(changes.place)",
            &changes.join("\nUNION ALL\n"),
            &marked(0),
        );
    }
    if shape.has_first_transaction {
        let mut snapshots = vec![format!("SELECT place, made FROM {} AS own", staged(0, ""))];
        snapshots.extend(is_stored.then(|| stored(0, &target.name.sql())));
        update(
            "Place the first transaction after the snapshot",
            1,
            "MAX(snapshots.place)",
            &marked(1),
            &snapshots.join("\nUNION ALL\n"),
        );
    }
}
