//! Whatever holds, copies or shows a protected value protects it as the table does.

use std::io::Read;

use super::{DELETING, KEYED, RANKED, feed, file, refused};
use crate::support::advice::follow;
use crate::support::loads::{account, lines, lines_of, load, snowflake};
use crate::support::site::Site;
use crate::support::tap::{When, tapped};

/// It binds one role.
const MASK: &str =
    "CREATE MASKING POLICY hide AS (v VARCHAR) RETURNS VARCHAR -> IFF(CURRENT_ROLE() = 'BOUND', '***', v)";

/// With the tag `pii`, and the line that says where it is.
fn governed() -> (Site, String) {
    let site = snowflake();
    account(&site).sql("CREATE TAG pii");
    account(&site).sql(MASK);
    let home = format!("tag_schema = '{}.public'\n", site.database());
    (site, home)
}

fn tagged(site: &Site, table: &str) -> Vec<String> {
    let sql = format!(
        "SELECT column_name FROM TABLE(information_schema.tag_references_all_columns('{table}', 'table')) ORDER BY 1"
    );
    account(site).sql(&sql).rows.into_iter().flatten().flatten().collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_column_that_holds_a_tagged_value_gets_its_tags() {
    let (site, home) = governed();
    let selected = format!("{home}{KEYED}columns.email = {{ select = '$1:contact:email', tags.pii = 'a' }}");
    feed(&site, &selected, r#"{"id":1,"contact":{"email":"a@x"},"address":{"city":"Oslo"}}"#).await;
    assert_eq!(tagged(&site, "t"), ["CONTACT", "EMAIL"]);

    site.sql("DROP TABLE t").await;
    feed(&site, &format!("{home}{RANKED}mode = 'history'\ncolumns.v.tags.pii = 'a'"), "id,v,a\n1,1,x\n").await;
    assert_eq!(tagged(&site, "t"), ["V", "VALID_FROM", "VALID_TO"]);
    assert_eq!(tagged(&site, "_snowplan_memory_t"), ["V", "VALID_FROM"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_new_column_beside_a_tagged_one_that_is_lacking_is_asked_about() {
    let (site, home) = governed();
    let toml = format!("{home}{KEYED}columns.email.tags.pii = 'a'");
    follow(&site, &toml, file(&site, "id,mail\n1,a@x\n"), &["lacks email, which is tagged", "mail"]).await;
    assert_eq!((lines(&site, &["email"]).await, tagged(&site, "t")), (vec!["a@x".into()], vec!["EMAIL".into()]));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_masked_or_inherited_value_is_in_no_message_and_no_reject() {
    for protection in [
        "ALTER TABLE t MODIFY COLUMN born SET MASKING POLICY other",
        "ALTER TABLE t SET TAG pii = 'a'",
        "ALTER SCHEMA public SET TAG pii = 'a'",
    ] {
        let (site, _) = governed();
        site.sql("CREATE TABLE t (id INT, born DATE)").await;
        site.sql(protection).await;
        let rows = file(&site, "id,born\n1,2026-01-01\n2,secret\n");
        assert!(!refused(&site, KEYED, rows, &["a hidden value"]).await.contains("secret"));
        refused(&site, &format!("{KEYED}show_values = true"), rows, &["secret"]).await;
        load(&site, &format!("{KEYED}max_rejects = 1"), rows).await;
        assert_eq!(lines_of(&site, "t_rejects", &["raw_value"]).await, ["NULL"]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_masked_key_is_masked_in_the_memory() {
    let (site, _) = governed();
    site.sql("CREATE TABLE t (id VARCHAR WITH MASKING POLICY hide, v INT, op VARCHAR)").await;
    feed(&site, DELETING, "id,v,op\na@x,1,d\n").await;
    let mut session = site.session().await;
    session.execute("USE ROLE bound", &[]).await.unwrap();
    assert_eq!(session.execute("SELECT id FROM _snowplan_memory_t", &[]).await.unwrap().rows, [[Some("***".into())]]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_tagged_piece_of_a_path_is_in_no_message_and_no_record() {
    let (site, home) = governed();
    let toml = format!(
        "{home}record_runs = true\nsource.partitions = 'hive'\ncolumns.patient.tags.pii = 'a'\ncolumns.n.type = 'int'"
    );
    site.put("in/patient=secret/a.csv", "n\n1\noops\n");
    assert!(!refused(&site, &toml, "in/", &["a.csv"]).await.contains("secret"));
    for inserted in [1, 0] {
        let report = load(&site, &format!("{toml}\nmax_rejects = 1"), "in/").await;
        assert!(report.inserted == inserted && !format!("{report:?}").contains("secret"), "{report:?}");
    }
    for table in ["_snowplan_files", "_snowplan_runs", "t_rejects"] {
        let rows = site.sql(&format!("SELECT * FROM {table}")).await.rows;
        assert!(!rows.is_empty() && !format!("{rows:?}").contains("secret"), "{rows:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_role_that_is_masked_or_filtered_changes_no_row() {
    let filter = "CREATE ROW ACCESS POLICY few AS (n NUMBER) RETURNS BOOLEAN -> CURRENT_ROLE() <> 'BOUND' OR n > 0";
    let by_tag = "ALTER TAG pii SET MASKING POLICY hide";
    for statements in [
        &["ALTER TABLE t MODIFY COLUMN id SET MASKING POLICY hide"][..],
        &["ALTER TABLE t MODIFY COLUMN note SET MASKING POLICY hide"],
        &[by_tag, "ALTER TABLE t MODIFY COLUMN note SET TAG pii = 'a'"],
        &[by_tag, "ALTER SCHEMA public SET TAG pii = 'a'"],
        // It hides only an old row.
        &[filter, "ALTER TABLE t ADD ROW ACCESS POLICY few ON (n)"],
    ] {
        let (site, _) = governed();
        site.sql("CREATE TABLE t (id VARCHAR, n INT, note VARCHAR) AS SELECT 'a', 0, 'kept'").await;
        for sql in statements {
            site.sql(sql).await;
        }
        for (toml, rows) in [("", "id,n\na,1\n"), ("schema_evolution = 'widen'", "id,n\na,1.5\n")] {
            refused(&site, &format!("{KEYED}role = 'bound'\n{toml}"), file(&site, rows), &["polic"]).await;
        }
        load(&site, &format!("{KEYED}role = 'exempt'"), file(&site, "id,n\na,1\n")).await;
        assert_eq!(lines(&site, &["id", "n", "note"]).await, ["a|1|kept"], "{statements:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_mask_that_the_loads_own_tag_brings_is_noticed() {
    let (site, home) = governed();
    site.sql("ALTER TAG pii SET MASKING POLICY hide").await;
    site.sql("CREATE TABLE t (id VARCHAR) AS SELECT 'a'").await;
    let toml = format!("{home}{KEYED}role = 'bound'\ncolumns.id.tags.pii = 'a'");
    refused(&site, &toml, file(&site, "id\na\n"), &["hides values or rows"]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn only_what_is_loaded_is_uploaded() {
    let site = snowflake().uploading();
    let json = r#"{"id":1,"name":"Ann","card":"secret","more":{"pin":"secret"}}"#;
    for (more, rows) in [
        ("columns.loud.expression = 'REVERSE($2)'", "id,name,card\n1,Ann,secret\n"),
        ("columns.loud.expression = 'REVERSE($1:name::VARCHAR)'\ncolumns.pin.select = '$1:more:pin'", json),
    ] {
        let (folder, seen) =
            (account(&site).root().join("temporary"), std::sync::Arc::new(std::sync::Mutex::new(String::new())));
        let record = std::sync::Arc::clone(&seen);
        let loader = tapped(&site, move |when, sql| {
            let pattern = format!("{}/**/*.gz", folder.display());
            for path in
                glob::glob(&pattern).unwrap().flatten().filter(|_| when == When::After && sql.starts_with("PUT"))
            {
                // Other tests have files there too, which come and go.
                let (bytes, mut text) = (std::fs::read(path).unwrap_or_default(), String::new());
                if flate2::read::GzDecoder::new(&bytes[..]).read_to_string(&mut text).is_ok()
                    && text.contains("only-loaded")
                {
                    record.lock().unwrap().push_str(&text);
                }
            }
            async { Ok(()) }
        });
        let name = format!("only-loaded-{}", file(&site, rows));
        site.put(&name, rows);
        loader
            .load(&site.request(
                &format!("table = 't'\n{KEYED}target_columns = ['loud']\ncolumns.loud.type = 'text'\n{more}"),
                &name,
            ))
            .await
            .unwrap();
        let uploaded = seen.lock().unwrap().clone();
        assert!(uploaded.contains("Ann") && !uploaded.contains("secret"), "{uploaded}");
        assert_eq!(lines(&site, &["id", "loud"]).await, ["1|nnA"]);
    }
}
