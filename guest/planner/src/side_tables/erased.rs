//! Writes to the record of erased keys. It is only ever inserted into, and so takes no lock that a schema's loads share.

use snowplan_model::plan::{Phase, Step};

use crate::decide::target::{TableAction, Target};
use crate::sql::pretty::{clause, list};
use crate::steps::alter::evolve;
use crate::steps::part::Part;
use crate::stored::erased::{self, COLUMNS, Erasure, FORMAT_VERSION};
use crate::stored::facts::Facts;
use crate::stored::ledger;

/// `digest` is SQL over the one row of the table `key`.
pub(crate) fn remember(target: &Target, erasure: &Erasure, digest: String, key: &str, part: &mut Part) {
    let definitions = COLUMNS.map(|(name, data_type)| format!("{name} {}", target.spec.sql.type_name(&data_type)));
    let table = erased::table(target.spec, &target.name);
    super::create(target, part, "the record of erased keys", &table, &definitions, evolve::with_tags(target, None));
    add(target, "Remember a digest of the key", erasure, digest, &format!("\nFROM {key}"), part);
}

/// A row with no digest gives earlier erasures the table's new name or id, so that they outlast the next change too.
pub(crate) fn inherit(target: &Target, facts: &Facts, part: &mut Part) {
    let can_write = [TableAction::Kept, TableAction::Created].contains(&target.action);
    for erasure in facts.erased.iter().filter(|own| own.is_inherited && can_write) {
        add(target, "Note that the keys which were erased are of this table", erasure, "NULL".into(), "", part);
    }
}

fn add(target: &Target, purpose: &str, erasure: &Erasure, digest: String, from: &str, part: &mut Part) {
    let (spec, table) = (target.spec, erased::table(target.spec, &target.name));
    super::ledger::mark(target, part);
    let values = [
        ledger::owner(spec),
        ledger::table_id(spec, target.live),
        spec.sql.literal(&serde_json::to_string(&erasure.columns).unwrap_or_default()),
        spec.sql.literal(&erasure.salt),
        digest,
        spec.sql.literal(&spec.run_id),
        "CURRENT_TIMESTAMP".into(),
        FORMAT_VERSION.to_string(),
    ];
    let names = list(&COLUMNS.map(|(name, _)| name.to_owned()));
    let insert = target.statement(format!("INSERT INTO {} {names}\n{}{from}", table.sql(), clause("SELECT", &values)));
    part.push(Step::new(
        Phase::Publish,
        purpose,
        insert.advising(format!("the role must be able to insert into {table}")),
    ));
}
