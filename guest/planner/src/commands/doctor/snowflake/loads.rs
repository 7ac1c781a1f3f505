//! Whole loads of the sample files into temporary tables, which try the very statements that a user's load sends.

use serde_json::{Value, json};
use snowplan_model::protocol::questions::{Answer, Ask, SampleCounts, SampleLoad};

use super::files;
use super::probe_context::{ProbeContext, Symptom, Tried, same};
use crate::ask::questions::{Stop, misanswered};
use crate::sql::names::ObjectName;
use crate::sql::types::ColumnType;
use crate::sql::{Snowflake, Sql};

/// Both hold an update, a new key that differs from it only in case and comes twice, and a row older than the live one.
pub(super) const CSV: (&str, &str) = (
    "rows.csv",
    "id,amount,note,seen\naB,2.50,\"é, \"\"x\"\"\",2024-06-01T12:00:00+02:00\nAb,3,,2024-06-02 00:00:00\n\
     Ab,9,first,2024-06-01 00:00:00\nkept,9,older,2020-01-01 00:00:00\n",
);
pub(super) const JSON: (&str, &str) = (
    "rows.json",
    r#"{"id": "aB", "amount": 2.50, "note": "é, \"x\"", "seen": "2024-06-01T12:00:00+02:00"}
{"id": "Ab", "amount": 3, "note": null, "seen": "2024-06-02 00:00:00"}
{"id": "Ab", "amount": 9, "note": "first", "seen": "2024-06-01 00:00:00"}
{"id": "kept", "amount": 9, "note": "older", "seen": "2020-01-01 00:00:00"}
"#,
);
pub(super) const SHORT_ROW: (&str, &str) =
    ("short.csv", "id,seen,amount,note\na,2024-06-01,1,x\nb,2024-06-01,2,y\nc,2024-06-01,3\nd,2024-06-01,4,z\n");

/// As a double it is 1, which would fit.
pub(super) const LONG_NUMBER: (&str, &str) =
    ("long.json", r#"{"id": "a", "amount": 1.00000000000000000001e0, "note": "x", "seen": "2024-06-01"}"#);

const LIVE_ROWS: &str = "SELECT 'aB', 1, 'old', '2024-01-01'::TIMESTAMP_NTZ\n\
                         UNION ALL SELECT 'kept', 4, 'live', '2024-01-01'::TIMESTAMP_NTZ";
const MERGED: [&str; 3] = [
    "aB|2.50|é, \"x\"|2024-06-01 10:00:00.000000000",
    "Ab|3.00|NULL|2024-06-02 00:00:00.000000000",
    "kept|4.00|live|2024-01-01 00:00:00.000000000",
];

pub(super) fn csv(context: &mut ProbeContext) -> Tried {
    merge(context, "csv", json!({ "stage": files::address(context, CSV.0) }), &[])
}

pub(super) fn json(context: &mut ProbeContext) -> Tried {
    merge(context, "json", json!({ "stage": files::address(context, JSON.0) }), &[])
}

pub(super) fn local(context: &mut ProbeContext) -> Tried {
    let merged = merge(context, "local", json!({ "path": CSV.0 }), &[CSV]);
    context.unless_spared(|spec| spec.source.is_local(), merged)
}

pub(super) fn short_row(context: &mut ProbeContext) -> Tried {
    refuse(context, "short", SHORT_ROW.0)
}

pub(super) fn long_number(context: &mut ProbeContext) -> Tried {
    refuse(context, "long", LONG_NUMBER.0)
}

fn refuse(context: &mut ProbeContext, role: &str, file: &str) -> Tried {
    let (table, purpose) = (table(context, role)?, "try a faulty sample file");
    match load(context, purpose, &table, json!({ "stage": files::address(context, file) }), &[])? {
        Answer::Failed(failure) if failure.is_bad_data => Ok(()),
        Answer::Failed(failure) => Err(Symptom::of_failure(purpose, failure).into()),
        _ => Err(Symptom::new("the file was loaded").into()),
    }
}

fn merge(context: &mut ProbeContext, role: &str, source: Value, local_files: &[(&str, &str)]) -> Tried {
    let (table, purpose) = (table(context, role)?, "merge a sample file");
    let SampleCounts { rows_read, inserted, updated } = match load(context, purpose, &table, source, local_files)? {
        Answer::Loaded(counts) => counts,
        Answer::Failed(failure) => return Err(Symptom::of_failure(purpose, failure).into()),
        _ => return Err(Stop::from(misanswered()).into()),
    };
    let seen = Snowflake.to_text("seen", &Snowflake.parse_type("TIMESTAMP_NTZ"));
    let line = format!("id || '|' || TO_VARCHAR(amount) || '|' || NVL(note, 'NULL') || '|' || {seen}");
    context.expect("read the merged rows", format!("SELECT {line}\nFROM {}\nORDER BY amount", table.sql()), &MERGED)?;
    same(&[&format!("{rows_read} read, {inserted} inserted, {updated} updated")], &["4 read, 1 inserted, 1 updated"])
}

/// Its text has no collation whatever the schema's default is, so that one which a load's own tables inherit shows.
fn table(context: &mut ProbeContext, role: &str) -> Tried<ObjectName> {
    let (table, text) = (context.object(role), format!("{} COLLATE ''", ColumnType::TEXT));
    let definition = format!("(id {text}, amount NUMBER(9,2), note {text}, seen TIMESTAMP_NTZ)\nAS {LIVE_ROWS}");
    context.create("TABLE", &table, &definition)?;
    Ok(table)
}

/// With these settings a load makes and alters nothing that lasts.
fn load(
    context: &mut ProbeContext,
    purpose: &str,
    table: &ObjectName,
    mut source: Value,
    local_files: &[(&str, &str)],
) -> Tried<Answer> {
    source["timezone"] = "UTC".into();
    let request = json!({
        "table": table.sql(),
        "primary_keys": ["id"],
        "replication_keys": ["seen"],
        "create_table": false,
        "schema_evolution": "freeze",
        "track_files": false,
        "source": source,
    });
    let files = local_files.iter().map(|(name, text)| ((*name).into(), (*text).into())).collect();
    Ok(context.delegate(purpose, Ask::LoadSamples(SampleLoad { request: request.to_string(), files }))?)
}
