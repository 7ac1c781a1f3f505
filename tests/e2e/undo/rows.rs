//! The rows that `diff`, `verify` and `why` give: their values, their text and their Arrow types.

use serde_json::json;
use snowplan::arrow_array::cast::AsArray;
use snowplan::arrow_array::types::Int64Type;
use snowplan::{Command, Dialect, LoadOptions};

use super::{BATCH, DELETING, KEYED, actions, cells, command, feed, json, key, refused, try_command, undo, verify};
use crate::support::loads::load;
use crate::support::site::{Site, on_both_engines, on_every_site, repository};

async fn values_are_exact_and_spelled_alike_on_both_engines(site: Site) {
    let toml = format!(
        "{KEYED}[columns]\nn.type = 'number(38,2)'\nf.type = 'float'\nseen.type = 'timestamp_ntz(9)'\nfar.type = 'timestamp_ntz(6)'\n\
         zoned.type = 'timestamp_ltz'\nclock.type = 'time'\ndoc.type = 'variant'\nraw.type = 'binary'\nday.type = 'date'"
    );
    let header = "id,n,f,seen,far,zoned,clock,doc,raw,day,ok,note\n";
    let row = "1,123456789012345678901234567890.10,1.5e300,2026-01-02 03:04:05.123456789,9999-12-31 00:00:00,\
               2026-01-02T03:04:05+01:00,03:04:05.5,\"{\"\"a\"\":[1]}\",5A00,2026-01-02,true,\"a\n\"\"b\"\n";
    feed(&site, &toml, &format!("{header}{row}")).await;
    let diff = command(&site, &toml, Command::DiffRun("last".into())).await;
    let after = r#"{"id":1,"n":123456789012345678901234567890.10,"f":1.5e+300,"seen":"2026-01-02T03:04:05.123456789","far":"9999-12-31T00:00:00","zoned":"2026-01-02T02:04:05Z","clock":"03:04:05.5","doc":{"a":[1]},"raw":"5A00","day":"2026-01-02","ok":true,"note":"a\n\"b"}"#;
    let line = format!(r#"{{"table":"t","action":"inserted","key":{{"id":1}},"before":null,"after":{after}}}"#);
    assert_eq!(diff.json_lines().next().unwrap().unwrap().to_lowercase(), line.to_lowercase());

    let batch = diff.to_arrow().unwrap().next().unwrap().unwrap();
    let types: Vec<String> =
        batch["after"].as_struct().columns().iter().map(|own| own.data_type().to_string()).collect();
    let times = r#"Timestamp(ns) Timestamp(µs) Timestamp(µs, "+00:00") Time64(µs)"#;
    assert_eq!(types.join(" "), format!("Int64 Decimal128(38, 2) Float64 {times} Utf8 Binary Date32 Boolean Utf8"));
    assert_eq!((batch["before"].null_count(), batch["key"].as_struct().num_columns()), (1, 1));

    let before = cells(&site, "t").await;
    assert!(command(&site, &toml, verify()).await.is_empty());
    feed(&site, &toml, &format!("{header}1,,,,,,,,,,,\n")).await;
    command(&site, &toml, undo("last")).await;
    assert_eq!(cells(&site, "t").await, before);
}

async fn the_text_has_counts_columns_and_old_and_new_values(site: Site) {
    feed(&site, DELETING, "id,v,op,price,note\n1,1,u,9,日本\n2,1,u,3,\n").await;
    site.put(BATCH, "id,v,op,price,note\n1,2,u,900,日本\n2,2,d,,\n10,2,u,5,\" x\"\n");
    let text = "\
t (if loaded): 1 inserted, 1 updated, 1 deleted
columns that change: v (1), price (1)

action    id  v       op  price     note
updated   1   1 -> 2  u   9 -> 900  日本
deleted   2   1       u   3         null
inserted  10  2       u   5         \" x\"";
    assert_eq!(command(&site, DELETING, Command::Diff).await.to_string().to_lowercase(), text);
}

async fn a_diff_shows_what_a_check_would_refuse(site: Site) {
    feed(&site, KEYED, "id,a\n1,a\n2,a\n").await;
    site.put(BATCH, "id,a\n1,b\n2,b\n");
    let diff =
        command(&site, &format!("{KEYED}checks = [{{ max_changed = 0.5 }}, {{ min_rows = 3 }}]"), Command::Diff).await;
    assert_eq!((diff.counts["updated"], &diff.warning_codes[..]), (2, &["check-fails"; 2][..]));
}

async fn what_the_table_fills_in_is_restored_and_not_compared(site: Site) {
    if site.dialect() == Dialect::DuckDb {
        site.sql("CREATE SEQUENCE s").await;
        site.sql("CREATE TABLE t (n BIGINT DEFAULT nextval('s'), id BIGINT, twice AS (id * 2))").await;
    } else {
        site.sql("CREATE TABLE t (n TIMESTAMP_LTZ DEFAULT CURRENT_TIMESTAMP(), id INT)").await;
    }
    let toml = "journal_days = 30\ntrack_files = false\ncolumns.run.metadata = 'run_id'\ncolumns.seen.metadata = 'scan_time'\n";
    feed(&site, toml, "id\n1\n1\n").await;
    assert!(command(&site, toml, verify()).await.is_empty());
    let before = cells(&site, "t").await;
    for toml in [toml.to_owned(), format!("{toml}mode = 'replace'")] {
        site.put(BATCH, "id\n1\n2\n");
        let foreseen = json(&command(&site, &toml, Command::Diff).await);
        load(&site, &toml, BATCH).await;
        assert_eq!(json(&command(&site, &toml, Command::DiffRun("last".into())).await), foreseen);
        command(&site, &toml, undo("last")).await;
        assert_eq!(cells(&site, "t").await, before);
    }
}

async fn verify_names_what_is_missing_different_and_extra(site: Site) {
    let plain = "primary_keys = ['id']\ntrack_files = true";
    site.put(BATCH, "id,a\n1,a\n2,b\n3,c\n");
    assert_eq!(command(&site, plain, verify()).await.counts["missing"], 3);
    load(&site, plain, BATCH).await;
    for sql in
        ["DELETE FROM t WHERE id = 1", "UPDATE t SET a = 'B' WHERE id = 2", "INSERT INTO t VALUES (3, 'c'), (4, 'd')"]
    {
        site.sql(sql).await;
    }
    let found = command(&site, plain, verify()).await;
    assert_eq!(actions(&found), ["missing 1", "different 2", "extra 3", "extra 4"]);
    assert_eq!([&json(&found)[1]["before"]["a"], &json(&found)[1]["after"]["a"]], ["B", "b"]);
    assert_eq!(
        actions(&command(&site, plain, Command::Verify { allow_extra: true }).await),
        ["missing 1", "different 2"]
    );
}

async fn verify_counts_a_copy_of_a_file_once(site: Site) {
    site.put("in/a.csv", "id\n1\n2\n");
    load(&site, "", "in/").await;
    site.put("in/a (1).csv", "id\n1\n2\n");
    load(&site, "", "in/").await;
    assert!(try_command(&site, "", "in/", verify()).await.unwrap().is_empty());
}

async fn why_gives_each_change_with_its_run_file_and_line(site: Site) {
    site.put("1/a.csv", "id,v,op,a\n2,1,u,x\n");
    site.put("1/b.csv", "id,v,op,a\n7,1,u,old\n3,1,u,x\n7,2,u,a\n");
    site.put("2/c.csv", "id,v,op,a\n3,2,u,\"two\nlines\"\n7,3,u,b\n");
    site.put("3/d.jsonl", "{\"id\":7,\"v\":4,\"op\":\"d\",\"a\":null}\n{\"id\":8,\"v\":4,\"op\":\"d\",\"a\":null}\n");
    let mut ids = Vec::new();
    for path in ["1/", "2/", "3/"] {
        ids.push(load(&site, DELETING, path).await.run_id);
    }
    let why = |id| command(&site, DELETING, Command::Why(key("ID", id)));
    let story = why("7").await;
    let told = |row: &serde_json::Value| json!([row["action"], row["run_id"], row["file"], row["record"], row["line"]]);
    let line = |line| (!site.is_staged()).then_some(line);
    let expected = [
        json!(["inserted", ids[0], "1/b.csv", 3, line(4)]),
        json!(["updated", ids[1], "2/c.csv", 2, null]),
        json!(["deleted", ids[2], "3/d.jsonl", 1, line(1)]),
        json!(["is-deleted", null, null, null, null]),
    ];
    assert_eq!(json(&story).iter().map(told).collect::<Vec<_>>(), expected);
    assert!(
        story.to_string().contains("the key is deleted; 3 changes") && story.to_string().contains("a -> b"),
        "{story}"
    );
    assert_eq!(actions(&why("8").await), ["is-deleted 8"]);
    assert!(why("9").await.to_string().ends_with("nothing is known of it; 0 changes in the journal"));
    command(&site, DELETING, undo("last")).await;
    let story = json(&why("7").await);
    assert_eq!([&story[3]["run_kind"], &story[3]["action"], &story[4]["action"]], ["undo", "inserted", "is-live"]);
}

async fn a_key_must_be_one_of_the_table(site: Site) {
    feed(&site, KEYED, "id,a\n8,a\n").await;
    for command in [Command::Why, Command::Erase] {
        refused(&site, KEYED, command(key("a", "a")), &["not a column of the key", "id=VALUE"]).await;
        for value in ["7.5", "", "8 OR TRUE"] {
            refused(&site, KEYED, command(key("id", value)), &["the value for id is no"]).await;
        }
    }
}

async fn a_rule_says_which_keys_are_one(site: Site) {
    let plugin = repository().join("examples/rules/most-complete/most_complete.wasm");
    let toml = format!("{KEYED}qualify = {{ plugin = {plugin:?}, options = {{ ignore_case = 'id' }} }}");
    feed(&site, &toml, "id,a\nann,\nbob,x\n").await;
    feed(&site, &toml, "id,a\nANN,x\n").await;
    assert_eq!(actions(&command(&site, &toml, undo("last")).await), [r#"updated "ann""#]);
    command(&site, &toml, Command::Erase(key("id", "Ann"))).await;
    feed(&site, &toml, "id,a\naNN,x\n").await;
    assert_eq!(cells(&site, "t").await, ["a=x id=bob"]);
}

on_both_engines!(
    values_are_exact_and_spelled_alike_on_both_engines,
    the_text_has_counts_columns_and_old_and_new_values,
    a_diff_shows_what_a_check_would_refuse,
    what_the_table_fills_in_is_restored_and_not_compared,
    verify_counts_a_copy_of_a_file_once,
    a_key_must_be_one_of_the_table,
    a_rule_says_which_keys_are_one,
);
on_every_site!(verify_names_what_is_missing_different_and_extra, why_gives_each_change_with_its_run_file_and_line);

#[tokio::test(flavor = "multi_thread")]
async fn many_rows_come_in_pages_and_a_limit_leaves_the_counts_whole() {
    let site = Site::new(Dialect::DuckDb);
    site.put(BATCH, format!("id\n{}", (0..45_000).map(|id| format!("{id}\n")).collect::<String>()));
    let batches: Vec<_> = command(&site, KEYED, Command::Diff).await.to_arrow().unwrap().map(Result::unwrap).collect();
    let ids = batches
        .iter()
        .flat_map(|batch| batch["key"].as_struct().column(0).as_primitive::<Int64Type>().values().to_vec());
    assert!(batches.len() > 1 && ids.eq(0..45_000));
    let pipeline = site.request(&format!("table = 't'\n{KEYED}"), BATCH).into();
    let few =
        site.loader().command(&pipeline, &Command::Diff, LoadOptions::default().limit(2)).await.unwrap().remove(0);
    assert!(few.json_lines().count() == 2 && few.to_string().ends_with("… and 44998 more"), "{few}");
}
