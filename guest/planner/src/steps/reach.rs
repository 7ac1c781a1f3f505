//! The live rows that a load may change, by a test that holds of them both before and after it. The journal records the
//! difference between the two, and a diff publishes into a copy of them.

use snowplan_model::plan::{Phase, Step};

use super::verdicts::slice;
use crate::decide::batch::Batch;
use crate::decide::row_shape::RowShape;
use crate::decide::strategy::Strategy;
use crate::decide::target::Target;
use crate::sql::names::ObjectName;
use crate::sql::new_table::{Creation, NewTable};
use crate::sql::pretty::{aliased, clause, exists, filter, subquery};
use crate::sql::{FILE, RECORD};
use crate::steps::batch::winners::{self, Which};
use crate::steps::part::Part;
use crate::steps::{INCOMING, LIVE, timeline};
use crate::stored::change_state::Terms;

/// The batch's rows that may change the table, one for each identity.
pub(crate) struct Arrivals<'a> {
    pub(crate) table: ObjectName,
    /// By which a live row is one of them.
    pub(crate) shape: RowShape<'a>,
}

impl<'a> Arrivals<'a> {
    /// Lists them. With a journal each has its file and its record. None if there are none.
    pub(crate) fn list(
        batch: &Batch,
        target: &Target,
        strategy: &Strategy,
        shape: &RowShape<'a>,
        part: &mut Part,
    ) -> Option<Self> {
        let supplies = |name: &_| batch.supplied().any(|own| own.name == *name);
        let shape = shape.only(|column| shape.keys.is_empty() && supplies(&column.name));
        let places: Vec<String> =
            if batch.spec.journal_days > 0 { vec![FILE.into(), RECORD.into()] } else { Vec::new() };
        let items = clause("SELECT", &[shape.names(), places.clone()].concat());
        let mut rows = match strategy.timeline() {
            Some(lineup) => format!("{items}\nFROM {} AS outcome", subquery(&timeline::arrivals(batch, lineup))),
            None if batch.facts.is_empty() => return None,
            None => {
                let columns: Vec<_> = batch.supplied().filter(|own| shape.find(own.name.as_str()).is_some()).collect();
                let select = if places.is_empty() { winners::select } else { winners::placed };
                format!("{items}\nFROM {} AS winners", subquery(&select(batch, &columns, Which::All)))
            }
        };
        // Every current version is given the open end.
        if let Some(period) = strategy
            .timeline()
            .and_then(|own| own.period.as_ref())
            .filter(|own| own.open_end.is_some() && target.is_kept())
        {
            let held = crate::decide::row_shape::live_columns(batch.spec, target.live);
            let nulls = places.iter().map(|name| aliased("NULL", name));
            let select = clause("SELECT", &shape.read(&held).into_iter().chain(nulls).collect::<Vec<_>>());
            if held.iter().any(|(name, _)| crate::sql::names::quote(name) == period.to) {
                rows.push_str(&format!(
                    "\nUNION ALL\n{select}\nFROM {}\nWHERE {} IS NULL",
                    target.name.sql(),
                    period.to
                ));
            }
        }
        if !batch.has_winners() {
            let order = clause("ORDER BY", &if places.is_empty() { shape.identity("") } else { places });
            let window = subquery(&format!("{}\n{order}", clause("PARTITION BY", &shape.identity(""))));
            rows = format!("SELECT *\nFROM {} AS arrivals\nQUALIFY ROW_NUMBER() OVER {window} = 1", subquery(&rows));
        }
        let table = batch.scratch.work_table("arrivals");
        let sql = NewTable::new(Creation::Temporary, &table, Vec::new()).filled(batch.spec.sql, &rows);
        // The journal and the children share it.
        if part.steps.iter().all(|(step, _)| step.statement.sql != sql) {
            part.push(Step::new(Phase::Check, "List the rows that may change the table", batch.statement(sql)));
            part.drop_later("that list", &table);
        }
        Some(Self { table, shape })
    }

    /// Over a live row: it is of one's key, in any version.
    pub(crate) fn reach(&self) -> String {
        let keys = RowShape { start: None, ..self.shape.clone() };
        exists(&format!("{} AS {INCOMING}", self.table.sql()), &keys.same(LIVE, INCOMING))
    }
}

/// Whether any live row may change, whatever its key.
pub(crate) fn is_everything(batch: &Batch, strategy: &Strategy) -> bool {
    let starts_history = batch.spec.mode.keeps_versions
        && !batch.facts.change_state.iter().flat_map(|held| &held.terms).any(Terms::keeps_versions);
    match strategy {
        Strategy::ReplaceRows | Strategy::Recreate => true,
        Strategy::Timeline(_) if batch.spec.mode.keeps_versions => starts_history,
        _ => batch.spec.feed.snapshot.is_some(),
    }
}

/// A query for `items` of those rows of the relation `from`.
pub(crate) fn rows(
    batch: &Batch,
    strategy: &Strategy,
    arrivals: Option<&Arrivals>,
    items: &[String],
    from: &str,
) -> String {
    let select =
        |conditions: &[String]| format!("{}\nFROM {from} AS {LIVE}{}", clause("SELECT", items), filter(conditions));
    if is_everything(batch, strategy) {
        return select(&[]);
    }
    let Some(own) = strategy.slice() else { return select(&[arrivals.map_or("FALSE".into(), Arrivals::reach)]) };
    let mut inside = match slice::within(batch, own) {
        (Some(values), conditions) => vec![exists(&format!("{values} AS {INCOMING}"), &conditions)],
        (None, conditions) => conditions,
    };
    // A key may come from another slice. Snowflake cannot always plan two subqueries under an OR.
    let Some(moves) = arrivals.filter(|_| batch.has_winners()).map(Arrivals::reach) else { return select(&inside) };
    inside.push(format!("NOT {moves}"));
    format!("{}\nUNION ALL\n{}", select(&[moves]), select(&inside))
}
