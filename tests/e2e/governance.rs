//! Roles, table options, grants, tags and policies.

use serde_json::json;
use snowplan::{Dialect, ErrorKind};

use crate::support::loads::{account, lines, load, sent, snowflake, try_load};
use crate::support::site::{Site, on_both_engines};
use crate::support::table::Table;

on_both_engines!(create_table_false_needs_the_table, recreate_takes_new_types_and_keeps_other_columns);

/// A site with the tags `pii`, `owner` and `theirs`, a file `a.csv`, and the line that says where the tags are.
fn governed() -> (Site, String) {
    let site = snowflake();
    for tag in ["pii", "owner", "theirs"] {
        account(&site).sql(&format!("CREATE TAG {tag}"));
    }
    site.put("a.csv", "id,email\n1,secret\n");
    let home = format!("tag_schema = '{}.public'\n", account(&site).database());
    (site, home)
}

/// The tags set on `t` and its columns.
fn tags(site: &Site) -> Vec<String> {
    let read = |function: &str, level: &str| {
        let from = format!("TABLE(information_schema.{function}('t', 'table')) WHERE level = '{level}'");
        account(site).sql(&format!("SELECT column_name, tag_name, tag_value FROM {from}")).rows
    };
    let rows = [read("tag_references", "TABLE"), read("tag_references_all_columns", "COLUMN")].concat();
    let mut tags: Vec<String> =
        rows.into_iter().map(|row| row.into_iter().flatten().collect::<Vec<_>>().join(" ")).collect();
    tags.sort();
    tags
}

/// Loads `a.csv`, and gives the `ALTER TABLE` actions that it took, with short tag names.
async fn alterations(site: &Site, toml: &str) -> Vec<String> {
    let before = sent(site).len();
    load(site, toml, "a.csv").await;
    let home = format!("\"{}\".\"PUBLIC\".", account(site).database());
    let action = |sql: &String| Some(sql.strip_prefix("ALTER TABLE \"T\" ")?.replace(&home, "").replace('"', ""));
    sent(site)[before..].iter().filter_map(action).filter(|action| !action.starts_with("SWAP WITH")).collect()
}

async fn shown(site: &Site, sql: &str, column: &str) -> Vec<String> {
    let rows = site.sql(sql).await;
    let at = rows.columns.iter().position(|name| name == column).unwrap();
    rows.rows.into_iter().filter_map(|mut row| row.swap_remove(at)).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn the_role_and_warehouse_hold_for_the_whole_load() {
    let (site, _) = governed();
    let report = load(&site, "role = 'loader'\nwarehouse = 'big'\nprimary_keys = ['id']", "a.csv").await;
    let log = account(&site).log();
    let [login] = &log["logins"].as_array().unwrap()[..] else { panic!("{log}") };
    let lower = |key: &str| login[key].as_str().unwrap().to_lowercase();
    assert_eq!([lower("role"), lower("warehouse")], ["loader", "big"]);
    assert!(login["parameters"]["QUERY_TAG"].as_str().unwrap().contains(&report.run_id), "{login}");
    assert_eq!(shown(&site, "SHOW TABLES LIKE 't'", "owner").await, ["LOADER"]);
    assert_eq!(log["open_sessions"], 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_schema_evolution_option_is_set_only_when_it_differs() {
    let (site, _) = governed();
    assert!(alterations(&site, "enable_schema_evolution = true\ncolumns.id.type = 'integer'").await.is_empty());
    for toml in ["enable_schema_evolution = true", "", "mode = 'replace'\nrecreate = true"] {
        assert!(alterations(&site, toml).await.is_empty());
        assert_eq!(shown(&site, "SHOW TABLES LIKE 't'", "enable_schema_evolution").await, ["Y"]);
    }
    assert_eq!(
        alterations(&site, "enable_schema_evolution = false\nforce = true").await,
        ["SET ENABLE_SCHEMA_EVOLUTION = FALSE"]
    );
}

async fn create_table_false_needs_the_table(site: Site) {
    site.put("a.csv", "id\n1\n");
    let error = try_load(&site, "create_table = false", "a.csv").await.unwrap_err();
    assert!(error.message().contains("create_table") && site.tables().await.is_empty(), "{error}");
    site.sql("CREATE TABLE t (id INTEGER)").await;
    assert_eq!(load(&site, "create_table = false", "a.csv").await.inserted, 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_table_that_the_role_cannot_see_is_never_replaced() {
    let (site, _) = governed();
    site.sql("CREATE TABLE t AS SELECT 7 AS id").await;
    let message = "Table 'T' does not exist or not authorized.";
    account(&site).faults(
        json!([{ "sql": "^DESC TABLE|INFORMATION_SCHEMA", "action": "error", "code": "002003", "message": message, "times": -1 }]),
    );
    for toml in ["primary_keys = ['id']", "mode = 'replace'\nrecreate = true"] {
        let error = try_load(&site, toml, "a.csv").await.unwrap_err();
        assert!(error.to_string().contains("to see the table"), "{error}");
    }
    assert_eq!(lines(&site, &["id"]).await, ["7"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn replace_keeps_grants_tags_and_policies_and_recreate_refuses_to_drop_a_policy() {
    let (site, _) = governed();
    site.sql("CREATE TABLE t (id INTEGER, email TEXT WITH TAG (pii = 'email')) WITH TAG (owner = 'a')").await;
    site.sql("GRANT SELECT ON TABLE t TO ROLE analyst").await;
    let policies = "SELECT policy_name FROM TABLE(information_schema.policy_references(\
                    ref_entity_name => 't', ref_entity_domain => 'table'))";
    for (attach, detach) in [
        ("ADD ROW ACCESS POLICY guard ON (id)", "DROP ROW ACCESS POLICY guard"),
        ("MODIFY COLUMN email SET MASKING POLICY guard", "MODIFY COLUMN email UNSET MASKING POLICY"),
    ] {
        site.sql(&format!("ALTER TABLE t {attach}")).await;
        let error = try_load(&site, "mode = 'replace'\nrecreate = true", "a.csv").await.unwrap_err();
        assert!(error.kind() == ErrorKind::DataRefused && error.message().contains("GUARD"), "{error}");
        load(&site, "mode = 'replace'\nprimary_keys = ['id']", "a.csv").await;
        assert_eq!(shown(&site, policies, "POLICY_NAME").await, ["GUARD"]);
        site.sql(&format!("ALTER TABLE t {detach}")).await;
    }
    assert_eq!(tags(&site), ["EMAIL PII email", "OWNER a"]);
    assert!(shown(&site, "SHOW GRANTS ON TABLE t", "grantee_name").await.contains(&"ANALYST".into()));
}

#[tokio::test(flavor = "multi_thread")]
async fn recreate_refuses_to_drop_what_the_role_cannot_see() {
    let (site, _) = governed();
    site.sql("CREATE TAG hidden").await;
    for (clause, cause) in [("ROW ACCESS POLICY hidden ON (id)", "its policies"), ("TAG (hidden = 'x')", "drop tags")] {
        site.sql(&format!("CREATE OR REPLACE TABLE t (id INTEGER) WITH {clause}")).await;
        let error = try_load(&site, "mode = 'replace'\nrecreate = true", "a.csv").await.unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
}

async fn recreate_takes_new_types_and_keeps_other_columns(site: Site) {
    site.sql("CREATE TABLE t AS SELECT 7 AS id, 'x' AS other").await;
    site.put("a.csv", "id\nA-1\n");
    assert_eq!(try_load(&site, "mode = 'replace'", "a.csv").await.unwrap_err().kind(), ErrorKind::DataRefused);
    assert_eq!(load(&site, "mode = 'replace'\nrecreate = true\nrequire_columns = false", "a.csv").await.inserted, 1);
    assert_eq!(lines(&site, &["id", "other"]).await, ["A-1|NULL"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn recreate_keeps_grants_and_restates_tags() {
    let (site, home) = governed();
    site.sql("CREATE TABLE t (id TEXT, email DATE WITH TAG (theirs = 'x'), old TEXT WITH TAG (pii = 'y'))").await;
    site.sql("ALTER TABLE t SET TAG owner = 'a'").await;
    site.sql("GRANT SELECT ON TABLE t TO ROLE analyst").await;
    let toml = format!("{home}mode = 'replace'\nrecreate = true\ncolumns.email.tags.pii = 'email'\ntags.owner = 'b'");
    load(&site, &format!("sync_tags = false\n{toml}"), "a.csv").await;
    assert_eq!(tags(&site), ["EMAIL THEIRS x", "OLD PII y", "OWNER a"]);
    assert!(alterations(&site, &toml).await.is_empty());
    assert_eq!(tags(&site), ["EMAIL PII email", "EMAIL THEIRS x", "OLD PII y", "OWNER b"]);
    assert!(shown(&site, "SHOW GRANTS ON TABLE t", "grantee_name").await.contains(&"ANALYST".into()));
    assert_eq!(Table::read(&site, "t").await.unwrap().columns[1], ("id".into(), "integer"));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_program_finds_short_tag_names_through_the_environment() {
    let (site, _) = governed();
    site.sql("CREATE SCHEMA rules").await;
    site.sql("CREATE TAG rules.level").await;
    let toml = site.request_text("table = 't'\ntags = { level = 'gold', 'public.owner' = 'a' }", "a.csv");
    std::fs::write(site.folder().join("load.toml"), toml).unwrap();
    let mut program = site.program(&["load", "load.toml"]);
    program.env("GOVERNANCE_DATABASE", account(&site).database()).env("GOVERNANCE_SCHEMA", "rules");
    let output = program.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(tags(&site), ["LEVEL gold", "OWNER a"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn only_differences_are_sent_and_a_changed_value_is_never_unset() {
    let (site, home) = governed();
    let toml = |value: &str| {
        format!(
            "{home}exact_tags = true\ntags.owner = '{value}'\ncolumns.email.tags = {{ pii = '{value}', owner = 'x' }}"
        )
    };
    assert!(alterations(&site, &toml("a")).await.is_empty());
    assert!(alterations(&site, &toml("a")).await.is_empty());
    assert_eq!(alterations(&site, &toml("A")).await, ["SET TAG OWNER = 'A'", "MODIFY COLUMN EMAIL SET TAG PII = 'A'"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn other_tags_stay_unless_the_sync_is_exact_and_inherited_ones_always() {
    let (site, home) = governed();
    for sql in [
        "CREATE SCHEMA elsewhere",
        "CREATE TAG elsewhere.pii",
        "ALTER SCHEMA public SET TAG owner = 'inherited'",
        "CREATE TABLE t (id INTEGER, email TEXT WITH TAG (elsewhere.pii = 'email')) WITH TAG (theirs = 'x')",
    ] {
        site.sql(sql).await;
    }
    let toml = format!("{home}columns.email.tags.pii = 'email'");
    assert_eq!(alterations(&site, &toml).await, ["MODIFY COLUMN EMAIL SET TAG PII = 'email'"]);
    let unset = format!("MODIFY COLUMN EMAIL UNSET TAG {}.ELSEWHERE.PII", account(&site).database());
    assert_eq!(alterations(&site, &format!("exact_tags = true\n{toml}")).await, ["UNSET TAG THEIRS", &unset]);
    assert_eq!(tags(&site), ["EMAIL PII email"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn sync_tags_false_holds_on_every_path() {
    let (site, home) = governed();
    let toml =
        format!("{home}sync_tags = false\nprimary_keys = ['id']\ntags.owner = 'a'\ncolumns.email.tags.pii = 'b'");
    for (n, mode) in ["merge", "merge", "insert-new", "append", "replace"].into_iter().enumerate() {
        site.put("a.csv", format!("id,email,new{n}\n{n},a,b\n"));
        load(
            &site,
            &format!("mode = '{mode}'\nrequire_columns = false\n{toml}\ncolumns.new{n}.tags.pii = 'c'"),
            "a.csv",
        )
        .await;
        assert!(tags(&site).is_empty(), "{mode}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn tags_are_in_force_before_any_row_arrives() {
    let (site, home) = governed();
    site.sql("CREATE TABLE t (id INTEGER)").await;
    let toml = format!("{home}primary_keys = ['id']\ncolumns.id.tags.owner = 'a'\ncolumns.email.tags.pii = 'b'");
    let error = try_load(&site, &format!("{toml}\ntags.undefined = 'c'"), "a.csv").await.unwrap_err();
    assert!(error.to_string().contains("UNDEFINED") && lines(&site, &["id"]).await.is_empty(), "{error}");

    for _first_and_later_load in 0..2 {
        account(&site).faults(json!([{ "sql": "MERGE INTO", "action": "error", "code": "003001", "message": "no" }]));
        try_load(&site, &toml, "a.csv").await.unwrap_err();
        assert_eq!(tags(&site), ["EMAIL PII b", "ID OWNER a"]);
        site.sql("DROP TABLE t").await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_misfit_never_shows_a_tagged_value() {
    let (site, home) = governed();
    let rehearsal = Site::new(Dialect::DuckDb);
    rehearsal.put("a.csv", "id,email\n1,secret\n");
    let refusal = async |site: &Site, toml: &str| try_load(site, toml, "a.csv").await.unwrap_err().to_string();
    let hides =
        |message: String| assert!(message.contains("a hidden value") && !message.contains("secret"), "{message}");
    let declared = format!("{home}columns.email = {{ type = 'date', tags.pii = 'email' }}");
    hides(refusal(&site, &declared).await);
    hides(refusal(&rehearsal, &declared).await);

    site.sql("CREATE TABLE t (id INTEGER, email DATE)").await;
    assert!(refusal(&site, "").await.contains("secret"));
    site.sql("ALTER TABLE t MODIFY COLUMN email SET TAG theirs = 'x'").await;
    hides(refusal(&site, "").await);
}

#[tokio::test(flavor = "multi_thread")]
async fn keys_compare_by_the_collation_of_their_column() {
    let site = snowflake();
    site.sql("CREATE TABLE t (id VARCHAR(2) COLLATE 'en-ci', v INTEGER)").await;
    site.sql("INSERT INTO t VALUES ('a', 0)").await;
    site.put("a.csv", "id,v\nA,1\na,2\nb,3\nB,4\n");
    let report = load(&site, "primary_keys = ['id']", "a.csv").await;
    assert_eq!((report.inserted, report.updated, report.duplicates), (1, 1, 2));
    assert_eq!(lines(&site, &["id", "v"]).await, ["B|4", "a|2"]);
}
