//! Snowflake cannot alter a column's scale or family, so the table is created anew. This finds all that it must keep,
//! and refuses if it has something that cannot be kept.

use snowplan_model::protocol::Refusal;

use crate::ask::questions::{Asked, Questions, Reply, ReplyRow, probe, query};
use crate::base::words;
use crate::spec::Spec;
use crate::sql::{Snowflake, Sql};
use crate::stored::facts::{ColumnTraits, Facts, Rebuild};
use crate::stored::ledger;
use crate::survey::table::catalog::definition;
use crate::survey::table::catalog::snowflake::{show_table, tags};

pub(crate) fn prepare_rebuild(spec: &Spec, questions: &mut Questions, facts: &mut Facts) -> Asked<()> {
    let table = spec.table.sql();
    let described = questions.ask(query("traits", "read the columns' defaults", format!("DESC TABLE {table}")))?;
    let sql = format!("SELECT GET_DDL('TABLE', {}) AS ddl", Snowflake.literal(&table));
    let ddl = questions.ask(query("ddl", "read the table's policies", sql))?;
    let ddl = ddl.rows().next().map_or("", |row| row.text("ddl"));
    let shown = show_table(spec, questions)?;
    let shown = shown.rows().find(|row| row.text("name") == spec.table.name.as_str());
    let tags = tags(spec, questions)?;
    let entries = questions.ask(probe(spec.sql, "entries", "see which files are loaded", entry_ids(spec, facts)))?;

    let protection = definition::protection(ddl);
    let mut lost = lost_traits(&described, shown);
    if !protection.policies.is_empty() {
        lost.push(format!("its policies ({})", words::some(&protection.policies)));
    }
    if protection.tags > tags.len() {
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
        ledger_id: entries.rows().next().and_then(|row| filled(row, "table_id")),
        ..Rebuild::default()
    };
    for row in described.rows() {
        let (is_required, default, comment) =
            (row.text("null?") == "N", filled(row, "default"), filled(row, "comment"));
        kept.columns.insert(row.text("name").into(), ColumnTraits { is_required, default, comment });
        if row.text("primary key") == "Y" {
            kept.primary_key.push(row.text("name").into());
        }
    }
    facts.table.enable_schema_evolution = Some(matches!(shown.text("enable_schema_evolution"), "Y" | "true"));
    (facts.table.tags, facts.table.rebuild) = (tags, Some(kept));
    Ok(())
}

/// The id by which the record of loaded files knows the table, if it has entries for it.
fn entry_ids(spec: &Spec, facts: &Facts) -> String {
    format!(
        "SELECT MAX(table_id) AS table_id\n{} AND {} > 0",
        ledger::entries(spec, facts),
        ledger::standing(spec, facts)
    )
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
    let is_special =
        ["is_external", "is_event", "is_hybrid", "is_iceberg", "is_dynamic"].iter().any(|flag| shown.text(flag) == "Y");
    if is_special || !["TABLE", "TRANSIENT"].contains(&shown.text("kind")) {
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
