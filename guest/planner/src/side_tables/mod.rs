//! The tables of snowplan's own beside the live one. They change in the transaction that publishes its rows.

pub(crate) mod change_state;
pub(crate) mod ledger;
pub(crate) mod rejects;
pub(crate) mod runs;

use crate::decide::target::Target;
use crate::sql::names::ObjectName;
use crate::sql::new_table::{Creation, NewTable};
use crate::steps::alter::evolve;
use crate::steps::part::Part;

fn create(target: &Target, part: &mut Part, what: &str, table: &ObjectName, columns: &[String], tags: Option<String>) {
    let mut new = NewTable::new(Creation::IfAbsent, table, columns.to_vec());
    new.governance.extend(tags);
    let sql = new.empty(target.spec.sql);
    let advice = "the role must be able to create tables in the schema";
    part.push_shared(evolve::ddl(target, format!("Create {what}, unless it exists"), sql, advice));
}
