//! What keeps a plan's SQL short enough to review.
#![allow(clippy::unwrap_used, clippy::panic)]

use serde_json::{Value, json};
use snowplan_model::Dialect;
use snowplan_model::plan::Plan;
use snowplan_model::protocol::{Context, SurveyMode, SurveyedLoad};

const TYPES: [&str; 10] = [
    "text",
    "integer",
    "number(12,2)",
    "float",
    "boolean",
    "date",
    "timestamp_ntz",
    "timestamp_tz",
    "varchar(50)",
    "variant",
];

/// Forty declared columns of mixed types, and whatever `more` adds.
fn request(source: Value, more: Value) -> Value {
    let mut request = json!({
        "table": "analytics.orders",
        "primary_keys": ["field_1"],
        "replication_keys": ["field_7"],
        "source": source,
    });
    for number in 0..40 {
        request["columns"][format!("field_{number}")] = json!({ "type": TYPES[number % 10] });
    }
    for (key, value) in more.as_object().unwrap() {
        request[key] = value.clone();
    }
    request
}

fn plan(request: &Value, dialect: Dialect) -> Plan {
    let (context, request) = (Context::new(dialect, "0".repeat(32)), request.to_string());
    let facts = snowplan_planner::survey(&context, &request, SurveyMode::Nothing, None).unwrap();
    snowplan_planner::compile(&context, &[SurveyedLoad { request, facts }]).unwrap()
}

fn staged(format: &str) -> Value {
    json!({ "stage": "@raw.landing/orders/", "format": format })
}

#[test]
fn forty_columns_make_short_sql_in_short_lines() {
    // By default JSON is also checked for keys that a record leaves out, and CSV for a row of totals.
    let no_footer = json!({ "source": { "stage": "@raw.landing/orders/", "format": "csv", "skip_footer": 0 } });
    let (plain, absent_is_null) = (json!({}), json!({ "unchanged": { "absent": false } }));
    for (format, more, most) in [
        ("csv", &no_footer, 32_000),
        ("csv", &plain, 34_000),
        ("parquet", &plain, 32_000),
        ("json", &absent_is_null, 32_000),
        ("json", &plain, 48_000),
    ] {
        let plan = plan(&request(staged(format), more.clone()), Dialect::Snowflake);
        let sql: Vec<&str> = plan.steps.iter().map(|step| step.statement.sql.as_str()).collect();
        let sql = sql.join("\n");
        assert!(sql.len() <= most, "{format}: {} bytes", sql.len());
        for line in sql.lines() {
            assert!(line.len() <= 162, "{format}: {line}");
        }
    }
}

#[test]
fn a_statement_writes_each_text_value_and_proof_once() {
    let more = json!({ "max_rejects": 5, "checks": [{ "min_rows": 1 }], "deletes": { "column": "field_4" } });
    for (dialect, source, pieces) in [
        (Dialect::Snowflake, staged("json"), ["c3_raw::VARCHAR", "AS \"FIELD_2\"", "AS c3_misfit"]),
        (Dialect::DuckDb, json!({ "path": "orders.csv" }), ["TRIM(c3_raw)", "TRY_CAST(c3_text", "AS c3_misfit"]),
    ] {
        let plan = plan(&request(source, more.clone()), dialect);
        for piece in pieces {
            let most = plan.steps.iter().map(|step| step.statement.sql.matches(piece).count()).max();
            assert_eq!(most, Some(1), "{dialect}: {piece}");
        }
    }
}

#[test]
fn the_requests_sql_is_sent_byte_for_byte() {
    let (expression, condition) = ("$$it's\n  two\r\n\tlines$$ -- \"", "note <> $$a\nb'$$\n  OR TRUE");
    let more = json!({
        "columns": { "id": {}, "note": { "expression": expression }, "a\nb": {} },
        "primary_keys": ["id"],
        "replication_keys": [],
        "checks": [{ "condition": condition }],
    });
    for (dialect, source) in [(Dialect::Snowflake, staged("csv")), (Dialect::DuckDb, json!({ "path": "orders.csv" }))] {
        let mut sent = String::new();
        for step in plan(&request(source, more.clone()), dialect).steps {
            sent += &step.statement.sql;
            sent.extend(step.expectations.into_iter().filter_map(|own| Some(own.explanation?.sql)));
        }
        assert_eq!((sent.matches(expression).count(), sent.matches(condition).count()), (1, 2), "{sent}");
        let lower = sent.to_lowercase();
        assert!(!sent.contains('\0') && lower.contains("\"a\nb\"") && !lower.contains("\"a\n "), "{sent}");
    }
}
