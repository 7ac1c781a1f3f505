//! Remembers hard deletes of whole rows, around a plain merge.

use snowplan_model::plan::{Phase, Step};

use crate::decide::columns::names;
use crate::sql::pretty::{all, clause, indent, list, subquery};
use crate::steps::batch::winners::{self, Which};
use crate::steps::part::Part;
use crate::steps::verdicts::keys;
use crate::steps::verdicts::upsert::{DELETED, Upsert};
use crate::steps::{INCOMING, LIVE};
use crate::stored::change_state::{DELETE_ENTRY, KIND};

/// After the rows are written, a delete whose key is still there was older than its row, and says nothing.
pub(super) fn remember(upsert: &Upsert, part: &mut Part) {
    let Upsert { batch, target, tombstones } = *upsert;
    let Some(state) = tombstones.filter(|_| batch.rule.delete.is_some()) else { return };
    let mut columns = batch.decisive(&[]);
    columns.retain(|column| state.holds(&column.name));
    let names = names(&columns);
    let is_live = format!("SELECT 1\nFROM {} AS {LIVE}\nWHERE {}", target.name.sql(), all(&keys::same_key(batch)));
    let deletes = format!(
        "SELECT *\nFROM {} AS {INCOMING}\nWHERE NOT EXISTS {}",
        winners::decisive(batch, Which::Deletes),
        subquery(&is_live)
    );
    let is_known = batch.rule.rank.at_least(DELETED, INCOMING).unwrap_or("TRUE".into());
    let values: Vec<String> = names.iter().map(|name| format!("{INCOMING}.{name}")).collect();
    let assignments: Vec<String> = names.iter().zip(&values).map(|(name, value)| format!("{name} = {value}")).collect();
    let sql = format!(
        "MERGE INTO {} AS {DELETED}\nUSING {} AS {INCOMING}\nON {}\nWHEN MATCHED AND NOT COALESCE({is_known}, FALSE) THEN\n{}\n\
         WHEN NOT MATCHED THEN\n  INSERT {}\n  VALUES {}",
        state.table.sql(),
        subquery(&deletes),
        all(&upsert.same_tombstone()),
        indent(&clause("UPDATE SET", &assignments)),
        list(&[vec![KIND.to_owned()], names].concat()),
        list(&[vec![DELETE_ENTRY.to_owned()], values].concat()),
    );
    part.push(Step::new(Phase::Publish, "Remember the deletes", batch.statement(sql).advising(state.advice())));
}
