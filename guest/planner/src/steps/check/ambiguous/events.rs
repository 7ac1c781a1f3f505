//! Refuses Debezium's events where they show that applying them would not give the source's table.

use snowplan_model::plan::{Expectation, Phase, Step};

use crate::base::advice;
use crate::decide::batch::Batch;
use crate::decide::changes::timeline::Timeline;
use crate::decide::columns::{LoadColumn, State, names};
use crate::decide::target::Target;
use crate::spec::tools::debezium::{BINLOG, LSN, OP, SOURCE_TIME, STREAMED, UNAVAILABLE, WAL_POSITION};
use crate::sql::layers::Layers;
use crate::sql::pretty::{aliased, all, any, clause, subquery};
use crate::sql::{FILE, RECORD};
use crate::steps::batch::staged_rows::{self, Position};
use crate::steps::check::examples;
use crate::steps::part::Part;
use crate::steps::verdicts::keys;
use crate::steps::{INCOMING, LIVE};

/// What is wrong with the events that a query gives.
struct Finding {
    label: &'static str,
    what: &'static str,
    advice: String,
    rows: String,
}

struct Log<'l> {
    batch: &'l Batch<'l>,
    op: String,
    keys: Vec<String>,
}

pub(crate) fn check(batch: &Batch, target: &Target, timeline: Option<&Timeline>, part: &mut Part) {
    let Some(op) = implied(batch, OP).filter(|_| !batch.rule.keys.is_empty()) else { return };
    let log = Log { batch, op: op.name.sql(), keys: batch.rule.keys.iter().map(|key| key.value.plain()).collect() };
    let found = [log.lost_values(), log.compressed(), log.shifted_keys(target, timeline)];
    for Finding { label, what, advice, rows } in found.into_iter().flatten() {
        let from = format!("FROM {} AS found", subquery(&rows));
        let explanation = Some(examples::of_rows(batch, &batch.spec.sql.literal(what), None, &from));
        let none = Expectation::equals(label, 0, "events that do not give the source's rows: {actual}", advice);
        let step = Step::new(
            Phase::Check,
            format!("Check the events for {}", label.replace('_', " ")),
            format!("SELECT COUNT(*) AS {label}\n{from}"),
        );
        part.push_extra_check(step.expecting(Expectation { explanation, ..none }));
    }
}

fn implied<'l>(batch: &'l Batch, name: &str) -> Option<&'l LoadColumn<'l>> {
    batch
        .staged()
        .find(|column| column.key == batch.spec.fold(name) && column.declared.is_some_and(|own| own.is_of_events()))
}

impl Log<'_> {
    fn rank(&self, name: &str) -> Option<String> {
        Some(implied(self.batch, name).filter(|_| self.batch.spec.ranks_by_position(name))?.name.sql())
    }

    fn rows(&self) -> Layers {
        staged_rows::accepted(self.batch, Position::Record, &implied(self.batch, OP).into_iter().collect::<Vec<_>>())
    }

    fn those(&self, mut query: Layers, condition: String) -> String {
        query.keep(condition);
        query.select(&[FILE.into(), RECORD.into()], "")
    }

    /// A change of key is a delete and a create, and the create lacks any large value that was left alone.
    fn lost_values(&self) -> Option<Finding> {
        let mut words = self.batch.spec.source.null_values.clone();
        let flags: Vec<String> =
            self.batch.staged().filter_map(|column| self.batch.sql_of(column).unchanged.clone()).collect();
        if flags.is_empty() || self.rank(LSN).is_none() || words.iter().any(|word| word == UNAVAILABLE[0]) {
            return None;
        }
        words.push(UNAVAILABLE[0].into());
        Some(Finding {
            label: "lost_values",
            what: "a row that changed its key lacks a large value",
            advice: format!(
                "to load it as NULL {}, and then have Debezium take an incremental snapshot; REPLICA IDENTITY FULL on the source prevents this",
                advice::set(&["source"], "null_values", words)
            ),
            rows: self.those(self.rows(), all(&[format!("{} = 'c'", self.op), any(&flags)])),
        })
    }

    /// A compressed transaction has one position, and its rows count from 0 in each statement. That shows where two keys
    /// share a row, and it matters where a key has two events; or where a key's delete follows its row in one place.
    fn compressed(&self) -> Option<Finding> {
        let [file, pos, row] = BINLOG.map(|name| self.rank(name));
        let (position, row, op) = (format!("{}, {}", file?, pos?), row?, &self.op);
        let (keys, arrival) = (self.keys.join(", "), staged_rows::arrival(self.batch).join(", "));
        let mut query = self.rows();
        query.keep(format!("{} = 1", self.rank(STREAMED)?));
        let is_delete = format!("({op} = 'd')");
        query.add("placed", &[
            format!("DENSE_RANK() OVER (PARTITION BY {position}, {row}, {is_delete} ORDER BY {keys}) AS _snowplan_sharers"),
            format!("DENSE_RANK() OVER (PARTITION BY {position}, {keys} ORDER BY {row}) AS _snowplan_places"),
            format!("FIRST_VALUE({op}) OVER (PARTITION BY {position}, {row}, {keys}\n  ORDER BY {arrival}) AS _snowplan_first_op"),
        ]);
        query.add("grouped", &[format!("MAX(CASE WHEN NOT {is_delete} THEN _snowplan_sharers END) OVER (PARTITION BY {position}) AS _snowplan_most")]);
        let is_unordered = any(&[
            "(_snowplan_most > 1 AND _snowplan_places > 1)".into(),
            format!("({is_delete} AND _snowplan_first_op <> 'd')"),
        ]);
        Some(Finding {
            label: "compressed_transactions",
            what: "its place in the binlog does not order it among its key's events, as under binlog_transaction_compression",
            advice: format!(
                "if the files have each transaction whole and in order, {}; otherwise turn that compression off, and take a new snapshot",
                advice::set(&["columns", BINLOG[2]], "metadata", "row_number")
            ),
            rows: self.those(query, is_unordered),
        })
    }

    /// Under a deferrable key, `SET id = id + 1` moves a row onto 2 before it moves the old 2 away. That delete would
    /// take the new row.
    fn shifted_keys(&self, target: &Target, timeline: Option<&Timeline>) -> Option<Finding> {
        let (position, lsn, time, op) = (self.rank(WAL_POSITION)?, self.rank(LSN)?, self.rank(SOURCE_TIME)?, &self.op);
        let mut query = self.rows();
        query.add("paired", &[format!("MIN({op}) OVER (PARTITION BY {lsn}) = 'c' AND MAX({op}) OVER (PARTITION BY {lsn}) = 'd' AS _snowplan_moves")]);
        let order = [self.batch.rule.rank.chronological(), vec![format!("{op} DESC")]].concat();
        let window = format!(
            "OVER {}",
            subquery(&format!("{}\n{}", clause("PARTITION BY", &self.keys), clause("ORDER BY", &order)))
        );
        query.add(
            "followed",
            &[
                aliased(&format!("LAG({op}) {window}"), "_snowplan_op_before"),
                aliased(
                    &format!("LEAD(CASE WHEN {op} = 'd' AND _snowplan_moves THEN {time} END) {window}"),
                    "_snowplan_moved_on",
                ),
                aliased(&format!("LAG({lsn}) {window}"), "_snowplan_lsn_before"),
            ],
        );
        query.keep(format!("{op} = 'c' AND _snowplan_moves AND _snowplan_moved_on = {time}"));
        let read = self.batch.decisive(&[]);
        let items =
            [names(&read), [FILE, RECORD, "_snowplan_op_before", "_snowplan_lsn_before"].map(String::from).into()]
                .concat();
        let mut from = format!("FROM {} AS {INCOMING}", subquery(&query.select(&items, "")));
        let mut was_taken = vec![format!("(_snowplan_op_before <> 'd' AND _snowplan_lsn_before <> {INCOMING}.{lsn})")];
        if target.is_kept() && read.iter().all(|column| matches!(column.state, State::Existing | State::Transient)) {
            let open =
                timeline.and_then(|own| own.period.as_ref()).map(|period| format!(" WHERE {} IS NULL", period.live_to));
            let mut is_older = keys::same_key(self.batch);
            is_older.push(format!("{LIVE}.{position} <= {INCOMING}.{position} AND {LIVE}.{lsn} < {INCOMING}.{lsn}"));
            if self.batch.spec.deletes_softly() {
                is_older.extend(self.batch.rule.delete.as_ref().map(|delete| format!("NOT {}", delete.of(LIVE))));
            }
            from.push_str(&format!(
                "\nLEFT JOIN (SELECT * FROM {}{}) AS {LIVE} ON {}",
                target.name.sql(),
                open.unwrap_or_default(),
                all(&is_older)
            ));
            was_taken.push(format!("(_snowplan_op_before IS NULL AND {LIVE}.{lsn} IS NOT NULL)"));
        }
        Some(Finding {
            label: "shifted_keys",
            what: "a row moves onto a key before that key's row has moved away, as under a deferrable key",
            advice: "list in primary_keys columns that no two rows ever share; or leave these events out, and have Debezium take a new snapshot".into(),
            rows: format!("SELECT {FILE}, {RECORD}\n{from}\nWHERE {}", any(&was_taken)),
        })
    }
}
