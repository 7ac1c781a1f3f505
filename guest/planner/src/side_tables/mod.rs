//! The tables of snowplan's own beside the live one. They change in the transaction that publishes its rows.

pub(crate) mod change_state;
pub(crate) mod column_names;
pub(crate) mod erased;
pub(crate) mod journal;
pub(crate) mod ledger;
pub(crate) mod rejects;
pub(crate) mod runs;

use snowplan_model::plan::Step;

use crate::ask::scratch::Scratch;
use crate::decide::target::Target;
use crate::sql::names::ObjectName;
use crate::sql::new_table::{Creation, NewTable};
use crate::sql::pretty::clause;
use crate::steps::alter::copies::{self, Replaced};
use crate::steps::alter::evolve;
use crate::steps::part::Part;

/// Creates a table that is the live one's own, with these `rows` or none. It takes the place of one that exists, which
/// `replaced` then names. `step` has no SQL yet.
fn create_anew(
    target: &Target,
    scratch: Scratch,
    replaced: Option<Replaced>,
    mut table: NewTable,
    rows: Option<String>,
    mut step: Step,
    part: &mut Part,
) {
    let sql = target.spec.sql;
    if rows.is_some() && !sql.abilities().defines_while_selecting {
        table.columns.clear();
    }
    if let Some(replaced) = replaced.filter(|_| sql.abilities().defines_while_selecting) {
        let nothing = || format!("{}\nLIMIT 0", clause("SELECT", &vec!["NULL".to_owned(); table.columns.len()]));
        let rows = rows.unwrap_or_else(nothing);
        table.governance.insert(0, "COPY GRANTS".into());
        copies::replace(target, scratch, replaced, table, &rows, step, part);
    } else {
        // Another load may have created it since, and filled it.
        table.creation = if sql.abilities().ddl_commits { Creation::Plain } else { Creation::Replacing };
        step.statement.sql = rows.map_or_else(|| table.empty(sql), |rows| table.filled(sql, &rows));
        part.push(step);
    }
}

fn create(target: &Target, part: &mut Part, what: &str, table: &ObjectName, columns: &[String], tags: Option<String>) {
    let mut new = NewTable::new(Creation::IfAbsent, table, columns.to_vec());
    new.governance.extend(tags);
    let sql = new.empty(target.spec.sql);
    let advice = "the role must be able to create tables in the schema";
    part.push_shared(evolve::ddl(target, format!("Create {what}, unless it exists"), sql, advice));
}
