//! Snowflake cannot alter a column's scale or family, so the table is created anew. This finds all that it must keep,
//! and refuses if it has something that cannot be kept.

use snowplan_model::protocol::Refusal;

use crate::ask::questions::{Asked, Questions, Reply, ReplyRow, query};
use crate::base::words;
use crate::spec::Spec;
use crate::sql::{Snowflake, Sql};
use crate::stored::facts::{ColumnTraits, Facts, Rebuild};
use crate::stored::ledger;
use crate::survey::table::catalog::snowflake::show_table;
use crate::survey::table::catalog::{Catalogued, definition};

pub(crate) fn prepare_rebuild(
    spec: &Spec,
    questions: &mut Questions,
    facts: &mut Facts,
    found: &Catalogued,
) -> Asked<()> {
    let table = spec.table.sql();
    let described = questions.ask(query("traits", "read the columns' defaults", format!("DESC TABLE {table}")))?;
    let sql = format!("SELECT GET_DDL('TABLE', {}) AS ddl", Snowflake.literal(&table));
    let ddl = questions.ask(query("ddl", "read the table's policies", sql))?;
    let ddl = ddl.rows().next().map_or("", |row| row.text("ddl"));
    let shown = show_table(spec, questions)?;
    let shown = shown.rows().find(|row| row.text("name") == spec.table.name.as_str());
    let mut ledger_id = None;
    if let Some(created) = found.created.as_deref().filter(|_| found.has_ledger) {
        let (ledger, id) = (ledger::table(spec, &facts.table).sql(), Snowflake.literal(created));
        let sql = format!("SELECT table_id\nFROM {ledger}\nWHERE table_id = {id}\nLIMIT 1");
        let entries = questions.ask(query("entries", "see which files are loaded", sql))?;
        ledger_id = entries.rows().next().map(|_| created.to_owned());
    }

    let protection = definition::of_table(ddl);
    let mut lost = lost_traits(&described, shown);
    if !protection.policies.is_empty() {
        lost.push(format!("its policies ({})", words::some(&protection.policies)));
    }
    if protection.has_unseen_tags || protection.columns.iter().any(|column| column.has_unseen_tags) {
        lost.push("tags that this role may not see".into());
    }
    if protection.has_other_constraints {
        lost.push("its unique, foreign or check constraints".into());
    }
    let (Some(shown), []) = (shown, &lost[..]) else {
        let message =
            format!("changing a column's type creates {} anew, which would lose {}", spec.table, lost.join(", "));
        let advice = "change the type by hand: add a column, copy the values, drop the old one and rename the new";
        return Err(Refusal::data(message, advice).at(&["schema_evolution"]).into());
    };

    let mut kept = Rebuild {
        is_transient: shown.text("kind") == "TRANSIENT",
        cluster_by: filled(shown, "cluster_by").map(|keys| keys.trim_start_matches("LINEAR").into()),
        retention_days: shown.text("retention_time").parse().ok(),
        comment: filled(shown, "comment"),
        ledger_id,
        primary_key: facts.table.primary_key.clone(),
        ..Rebuild::default()
    };
    for row in described.rows() {
        let (is_required, default, comment) =
            (row.text("null?") == "N", filled(row, "default"), filled(row, "comment"));
        let names = facts.table.column_names();
        let name = names.into_iter().find(|name| facts.table.held_name(name) == row.text("name"));
        kept.columns.insert(name.unwrap_or_default().into(), ColumnTraits { is_required, default, comment });
    }
    facts.table.enable_schema_evolution = Some(matches!(shown.text("enable_schema_evolution"), "Y" | "true"));
    facts.table.rebuild = Some(kept);
    Ok(())
}

fn lost_traits(described: &Reply, shown: Option<ReplyRow>) -> Vec<String> {
    let mut lost = Vec::new();
    for row in described.rows() {
        if row.text("kind") != "COLUMN" {
            lost.push(format!("the expression of {}", row.text("name")));
        } else if row.text("default").starts_with("IDENTITY") {
            lost.push(format!("the next number of {}", row.text("name")));
        }
    }
    let Some(shown) = shown else { return vec!["options that this role may not see".into()] };
    for (column, what) in
        [("change_tracking", "its streams' changes"), ("search_optimization", "its search optimization")]
    {
        if shown.text(column) == "ON" {
            lost.push(what.into());
        }
    }
    if !["TABLE", "TRANSIENT"].contains(&shown.text("kind")) {
        lost.push("the kind of table that it is".into());
    }
    lost
}

fn filled(row: ReplyRow, column: &str) -> Option<String> {
    match row.text(column) {
        "" => None,
        text => Some(text.into()),
    }
}
