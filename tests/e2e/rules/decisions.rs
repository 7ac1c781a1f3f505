//! What a decision can say means the same on both engines.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use snowplan::{Dialect, ErrorKind, PlanOptions};

use super::fixture::{running, saying};
use super::{REQUEST, counts, done, install, load};
use crate::support::grammar::assert_parses;
use crate::support::loads::lines_of;
use crate::support::site::{Site, on_both_engines, repository};

on_both_engines!(
    every_function_gives_what_the_table_says,
    rows_are_dropped_before_they_are_ranked,
    a_delete_must_outrank_the_live_row,
    normalised_keys_match_in_the_batch_and_in_the_table,
    a_key_that_normalises_to_null_is_refused,
    constants_do_not_rank,
    constants_take_the_type_of_their_column,
    a_new_column_ranks_the_live_rows_as_null,
    a_replace_that_keeps_no_row_is_refused,
    sql_in_a_literal_or_a_name_is_only_text,
    the_plan_holds_the_digest_and_a_pin_refuses_any_other,
    no_call_sees_what_an_earlier_one_left,
);

fn cases() -> Value {
    serde_json::from_str(include_str!("../../plugins/functions.json")).unwrap()
}

/// Each case has its own copy of the rows, which are kept only where it gives what it should. A second copy of one
/// row expects something else, and must be dropped.
async fn every_function_gives_what_the_table_says(site: Site) {
    let table = cases();
    let (mut rows, mut conditions, mut expected) = (String::new(), vec![json!("or")], Vec::new());
    for (n, case) in table["cases"].as_array().unwrap().iter().enumerate() {
        let (value, results) = (&case[0], case[1].as_array().unwrap());
        let column = match results.iter().find(|result| !result.is_null()).unwrap() {
            Value::String(_) => "want_text",
            Value::Number(_) => "want_integer",
            _ => "want_boolean",
        };
        let want = format!("${column}");
        let agrees = json!(["if", ["is-null", want], ["is-null", value], ["equals", value, want]]);
        conditions.push(json!(["and", ["equals", "$nth", n], agrees]));
        let mut add = |at: usize, id: &str, result: &Value| {
            let mut row = table["rows"][at].clone();
            (row["id"], row["nth"], row[column]) = (id.into(), n.into(), result.clone());
            rows += &format!("{row}\n");
        };
        for (at, result) in results.iter().enumerate() {
            expected.push(format!("{value} on row {at}"));
            add(at, expected.last().unwrap(), result);
        }
        add(results.iter().position(|result| !result.is_null()).unwrap(), &format!("wrong {value}"), &Value::Null);
    }
    install(&site, saying(json!({ "keep": conditions })));
    site.put("rows.jsonl", rows);
    let types = "columns = { a.type = 'text', b.type = 'text', d.type = 'date', want_text.type = 'text' }";
    done(site.loader().load(&site.request(&format!("{REQUEST}{types}"), "rows.jsonl")).await);
    let kept = lines_of(&site, "t", &["id"]).await;
    let lost: Vec<&String> = expected.iter().filter(|id| !kept.contains(id)).collect();
    assert!(lost.is_empty(), "{lost:#?}");
    assert_eq!(kept.len(), expected.len());
}

#[tokio::test]
async fn sqlfluff_parses_every_function() {
    let (site, table) = (Site::new(Dialect::DuckDb), cases());
    site.put("rows.json", table["rows"].to_string());
    let mut request = site.request(&format!("{REQUEST}columns.d.type = 'date'"), "rows.json");
    request.primary_keys = vec!["n".into()];
    let mut statements = Vec::new();
    for cases in table["cases"].as_array().unwrap().chunks(32) {
        install(&site, saying(json!({ "rank": cases.iter().map(|case| &case[0]).collect::<Vec<_>>() })));
        let checked =
            done(site.loader().check_rule(&request, PlanOptions::default().dialect(Dialect::Snowflake)).await);
        statements.extend(checked.sql().iter().map(|part| part.replace("rank by", "SELECT 1 FROM t ORDER BY")));
    }
    assert!(statements.len() > 30);
    assert_parses(&statements);
}

#[test]
fn every_function_has_a_case_and_is_in_the_manual() {
    let read = |path| std::fs::read_to_string(repository().join(path)).unwrap();
    let (source, manual, table) =
        (read("guest/planner/src/decide/expression/functions.rs"), read("docs/guides/rules.md"), cases());
    let names: Vec<&str> = source.lines().filter_map(|line| line.strip_prefix("    (\"")?.split('"').next()).collect();
    assert!(names.len() > 20);
    for name in names {
        assert!(table["cases"].as_array().unwrap().iter().any(|case| case[0][0] == name), "{name} has no case");
        assert!(manual.contains(&format!("`{name}`")), "the manual lacks {name}");
    }
}

async fn rows_are_dropped_before_they_are_ranked(site: Site) {
    install(&site, saying(json!({ "rank": ["$v"], "keep": "$ok" })));
    let report = done(load(&site, "", "id,v,ok\n1,1,true\n1,2,false\n2,1,\n,3,false\n3,1,true\n3,2,true\n").await);
    assert_eq!(lines_of(&site, "t", &["id", "v"]).await, ["1|1", "3|2"]);
    assert_eq!(counts(&report), [2, 0, 0, 1, 3]);
}

async fn a_delete_must_outrank_the_live_row(site: Site) {
    install(&site, saying(json!({ "rank": ["$v"], "delete": ["equals", "$op", "d"] })));
    done(load(&site, "", "id,v,op\n1,5,c\n2,5,c\n3,5,c\n4,5,c\n").await);
    let report = done(load(&site, "", "id,v,op\n1,6,d\n2,4,d\n3,6,d\n3,7,u\n4,6,\n5,1,d\n").await);
    assert_eq!(lines_of(&site, "t", &["id", "v"]).await, ["2|5", "3|7", "4|6"]);
    assert_eq!(counts(&report), [0, 2, 1, 1, 2]);
}

async fn normalised_keys_match_in_the_batch_and_in_the_table(site: Site) {
    install(&site, saying(json!({ "rank": ["$v"], "keys": { "id": ["lower", "$id"] } })));
    assert_eq!(counts(&done(load(&site, "", "id,v\nAda,2\nada,1\nBob,2\n").await)), [2, 0, 0, 1, 0]);
    assert_eq!(counts(&done(load(&site, "", "id,v\naDA,3\nbob,1\n").await)), [0, 1, 0, 0, 1]);
    assert_eq!(counts(&done(load(&site, "mode = 'insert-new'", "id,v\nBOB,9\ncy,1\n").await)), [1, 0, 0, 0, 1]);
    assert_eq!(lines_of(&site, "t", &["id", "v"]).await, ["Bob|2", "aDA|3", "cy|1"]);
    done(load(&site, "mode = 'replace'", "id,v\nDi,2\ndi,1\n").await);
    assert_eq!(lines_of(&site, "t", &["id", "v"]).await, ["Di|2"]);
}

async fn a_key_that_normalises_to_null_is_refused(site: Site) {
    install(&site, saying(json!({ "keys": { "id": ["to-integer", "$id"] } })));
    let error = load(&site, "", "id,v\n007,1\nseven,2\n").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::DataRefused, "{error}");
    assert!(error.to_string().contains("NULL"), "{error}");
}

async fn constants_do_not_rank(site: Site) {
    install(&site, saying(json!({ "rank": [2, ["add", 2], ["lower", "x"]] })));
    done(load(&site, "", "id,v\n1,9\n1,1\n").await);
    assert_eq!(lines_of(&site, "t", &["v"]).await, ["1"]);
}

async fn constants_take_the_type_of_their_column(site: Site) {
    let limits = [("$at", "2025-03-01 12:00:00"), ("$wall", "2025-03-02"), ("$clock", "09:30:00"), ("$x", "-0.5")];
    let mut keep = vec![json!("and")];
    keep.extend(limits.map(|(column, limit)| json!(["less-than", column, limit])));
    install(&site, saying(json!({ "keep": keep })));
    let rows = "id,at,wall,clock,x
1,2025-03-01T13:00:00+02:00,2025-03-01 23:59:59,09:29:59,-0.75
2,2025-03-01T11:00:00-02:00,2025-03-01 23:59:59,09:29:59,-0.75
3,2025-03-01T13:00:00+02:00,2025-03-02 00:00:00,09:29:59,-0.75
4,2025-03-01T13:00:00+02:00,2025-03-01 23:59:59,09:30:00,-0.75
5,2025-03-01T13:00:00+02:00,2025-03-01 23:59:59,09:29:59,-0.5
";
    let types =
        "columns = { at.type = 'timestamp_tz', wall.type = 'timestamp_ntz', clock.type = 'time', x.type = 'float' }";
    done(load(&site, types, rows).await);
    assert_eq!(lines_of(&site, "t", &["id"]).await, ["1"]);
}

async fn a_new_column_ranks_the_live_rows_as_null(site: Site) {
    site.sql("CREATE TABLE t AS SELECT 1::BIGINT AS id, 5::BIGINT AS v UNION ALL SELECT 2, 5").await;
    install(&site, saying(json!({ "rank": [["length", "$note"], "$v"] })));
    done(load(&site, "", "id,v,note\n1,1,new\n2,1,\n").await);
    assert_eq!(lines_of(&site, "t", &["id", "v"]).await, ["1|1", "2|5"]);
}

async fn a_replace_that_keeps_no_row_is_refused(site: Site) {
    install(&site, saying(json!({ "keep": ["less-than", "$v", 5] })));
    done(load(&site, "", "id,v\n1,1\n").await);
    let error = load(&site, "mode = 'replace'", "id,v\n2,9\n").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::DataRefused, "{error}");
    assert_eq!(lines_of(&site, "t", &["id"]).await, ["1"]);
}

#[tokio::test]
async fn functions_ignore_a_collation() {
    let site = Site::new(Dialect::Snowflake);
    site.sql("CREATE TABLE t (id BIGINT, code VARCHAR COLLATE 'en-ci')").await;
    install(&site, saying(json!({ "rank": [["to-integer", "$code"]], "keep": ["equals", "$code", "a"] })));
    done(load(&site, "", "id,code\n1,a\n2,A\n").await);
    assert_eq!(lines_of(&site, "t", &["id"]).await, ["1"]);
}

async fn sql_in_a_literal_or_a_name_is_only_text(site: Site) {
    site.sql("CREATE TABLE other AS SELECT 1 AS n").await;
    let name = "v\"); drop table other; --";
    let texts = ["'); DROP TABLE other; --", "\\'); DROP TABLE other; --", "x' OR '1'='1", "*/ $$ ? \n; --", "a\\"];
    let column = format!("${name}");
    let mut listed = vec![json!("in"), json!(column), json!("\0\"id\"\0")];
    listed.extend(texts.map(Value::from));
    install(&site, saying(json!({ "rank": [["concat", column, texts[1]]], "keep": listed })));
    let row = |(id, text)| format!("{}\n", json!({ "id": id, name: text }));
    site.put("rows.jsonl", texts.iter().chain(&["plain"]).enumerate().map(row).collect::<String>());
    for _first_into_a_new_table in 0..2 {
        done(site.loader().load(&site.request(REQUEST, "rows.jsonl")).await);
    }
    assert_eq!(lines_of(&site, "t", &["id"]).await, ["0", "1", "2", "3", "4"]);
    assert_eq!(lines_of(&site, "other", &["n"]).await, ["1"]);
}

async fn the_plan_holds_the_digest_and_a_pin_refuses_any_other(site: Site) {
    let digest = |plugin: &[u8]| Sha256::digest(plugin).iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let (pinned, other) = (saying(json!({ "rank": ["$v"] })), saying(json!({ "delete": true })));
    let (loader, request) = (site.loader(), format!("{REQUEST}qualify.sha256 = '{}'", digest(&pinned)));
    let request = site.request(&request, "a.csv");
    site.put("a.csv", "id,v\n1,1\n");
    install(&site, &pinned);
    let facts = done(loader.facts(&request).await);
    done(loader.load(&request).await);

    // The loader has compiled the first file, and must notice that this is another.
    install(&site, &other);
    let error = loader.load(&request).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::PluginFault);
    assert!(error.message().contains(&digest(&other)), "{error}");
    assert_eq!(lines_of(&site, "t", &["id"]).await, ["1"]);

    // Saved facts hold the decision, so they need no plugin.
    std::fs::remove_file(site.folder().join("rule.wasm")).unwrap();
    let plan = done(loader.plan(&request, PlanOptions::default().facts(facts)).await);
    assert!(plan.to_json().contains(&digest(&pinned)));
    let error = loader.load(&request).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::BadRequest);
    assert!(error.message().starts_with("cannot read the rule rule.wasm"), "{error}");
}

async fn no_call_sees_what_an_earlier_one_left(site: Site) {
    // Zeroed memory is the empty decision.
    let once = "(if (global.get $called) (then unreachable)) (global.set $called (i32.const 1)) (i32.const 0)";
    install(&site, running(once, "(global $called (mut i32) (i32.const 0))"));
    site.put("a.csv", "id\n1\n");
    let (loader, request) = (site.loader(), site.request(REQUEST, "a.csv"));
    assert_eq!(done(loader.load(&request).await).inserted, 1);
    assert_eq!(done(loader.load(&request).await).skipped, 1);
}
