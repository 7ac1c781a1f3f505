//! A load that goes by a sample ends just as the plan of a thorough survey does.

use snowplan::{Error, LoadOptions, PlanOptions, Report};

use super::KEYED;
use super::counts::cost;
use crate::support::loads::{account, lines, load, snowflake, try_load};
use crate::support::site::Site;
use crate::support::table::Table;

const TABLE: &str = "CREATE OR REPLACE TABLE t (id INTEGER, v NUMBER(3,0), name VARCHAR(4), price NUMBER(9,3))";
const CSV: &str = "id,v,name,price\n1,1,a,2\n";
const JSON: &str = r#"{"id":1,"v":1,"name":"a"}"#;

async fn ending(site: &Site, outcome: Result<Report, Error>) -> String {
    let said = match outcome {
        Ok(report) => format!("{:?}", (report.rows_read, report.inserted, report.rejected, report.warnings)),
        Err(error) => format!("{:?}", (error.kind(), error.message(), error.details(), error.advice())),
    };
    format!("{said}\n{:?}", Table::read(site, "t").await)
}

/// Loads a plain file and then an odd one in both ways. Gives whether the sample held.
async fn compare(toml: &str, first: &str, second: &[u8]) -> bool {
    let (site, format) = (snowflake(), if first.starts_with('{') { "json" } else { "csv" });
    site.put(&format!("in/a.{format}"), first);
    site.put(&format!("in/b.{format}"), second);
    let (loader, request) = (site.shared_loader(), site.request(&format!("table = 't'\n{KEYED}{toml}"), "in/"));
    site.sql(TABLE).await;
    let (outcome, cost) = cost(&site, loader.load(&request)).await;
    let sampled = ending(&site, outcome).await;
    site.sql(TABLE).await;
    site.sql("DROP TABLE IF EXISTS t_rejects").await;
    let thorough = async {
        let plan = loader.plan(&request, PlanOptions::default().facts(loader.facts(&request).await?)).await?;
        loader.apply(&plan, LoadOptions::default()).await
    };
    assert_eq!(sampled, ending(&site, thorough.await).await, "{}", String::from_utf8_lossy(second));
    cost.full_reads == 1
}

#[tokio::test(flavor = "multi_thread")]
async fn quotes_empty_fields_and_blank_rows_are_plain() {
    let rows = "\u{feff}\"id\",v,name,price\r\n2,1,\"\",\r\n\r\n,,\n \n3,1,,\"1.500\"\n4,1,\"\"\"\",\n5,1,\",\"\",\",1\n6,1, é ,1";
    assert!(compare("columns.n.metadata = 'row_number'", CSV, rows.as_bytes()).await);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_later_file_that_is_laid_out_otherwise_is_surveyed() {
    for second in [
        &b"v,id,name,price\n1,2,b,3\n"[..],
        b"id,v,name,price,more\n2,1,b,3,x\n",
        b"id,v,name,price\n2,1,b\n",
        b"id,v,name,price\n2,1,b,3\n3,1,b,3\n4,1,b,3,\n",
        b"id,v,name,price\n2,1,\"b\nc\",3\n",
        b"id,v,name,price\n2,1,caf\xe9,3\n",
        b"2,1,b,3\n",
    ] {
        assert!(!compare("", CSV, second).await);
    }
    for second in [r#"{"id":2,"v":1,"name":"b","more":1}"#, r#"{"id":2,"v":1}"#, "7"] {
        assert!(!compare("", JSON, second.as_bytes()).await);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn values_that_need_a_wider_column_or_another_spelling_are_surveyed() {
    for row in ["2,1000,longer,3", "2,1,b,\"1,234.5\"", "2,1,b,3\n12.000,1,b,3"] {
        assert!(!compare("", CSV, format!("id,v,name,price\n{row}\n").as_bytes()).await);
    }
    assert!(!compare("max_rejects = 1", CSV, b"id,v,name,price\n2,1,longer,3\n3,x,b,3\n").await);
    assert!(!compare("", &CSV.replace(',', ";"), b"id;v;name;price\n2;1;b;1.234\n").await);
    assert!(!compare("", JSON, br#"{"id":2,"v":1,"name":1.10}"#).await);
    assert!(!compare("checks = [{ name = 'a', condition = 'id < 2' }]", CSV, b"id,v,name,price\n2,1,b,3\n").await);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_floating_point_key_that_the_parser_has_rounded_is_refused() {
    let site = snowflake();
    site.sql("CREATE TABLE t (id FLOAT, v INTEGER)").await;
    site.put("a.json", r#"{"id":1.00000000000000000001e0,"v":1}"#);
    let refusal = try_load(&site, KEYED, "a.json").await.unwrap_err();
    assert!(refusal.message().contains("lose some of their digits"), "{refusal}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sample_that_fails_keeps_its_session_and_leaves_a_borrowed_one_clean() {
    let site = snowflake();
    site.sql(TABLE).await;
    site.put("in/a.csv", CSV);
    site.put("in/b.csv", "v,id,name,price\n1,2,b,3\n");
    let mut session = site.session().await;
    let request = site.request(&format!("table = 't'\n{KEYED}"), "in/");
    let report = site.shared_loader().load_on(session.as_mut(), &request, LoadOptions::default()).await.unwrap();
    assert_eq!(report.inserted, 2);
    let shown = session.execute("SHOW TABLES", &[]).await.unwrap().rows;
    assert_eq!(shown.iter().map(|row| row[1].as_deref().unwrap()).collect::<Vec<_>>(), ["T", "_SNOWPLAN_TURN_T"]);

    let logins = || account(&site).log()["logins"].as_array().unwrap().len();
    let before = logins();
    assert_eq!((load(&site, KEYED, "in/").await.skipped, logins() - before), (2, 1));
}

#[tokio::test(flavor = "multi_thread")]
async fn plain_files_load_and_a_short_row_is_refused_whatever_an_absent_field_reads_as() {
    for is_empty in [false, true] {
        let site = snowflake();
        if is_empty {
            std::fs::write(account(&site).root().join(format!("{}.absent-is-empty", account(&site).database())), "")
                .unwrap();
        }
        for id in 1..=2 {
            site.put("a.csv", format!("id,v,name\n{id},1,\n{id}0,1,b\n"));
            load(&site, KEYED, "a.csv").await;
        }
        site.put("a.csv", "id,v,name\n3,1,c\n4,1\n");
        let refusal = try_load(&site, KEYED, "a.csv").await.unwrap_err();
        assert!(refusal.message().contains("number of fields"), "{refusal}");
        assert_eq!(lines(&site, &["id"]).await, ["1", "10", "2", "20"]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_pattern_is_matched_against_the_path_in_the_stage() {
    let site = snowflake();
    site.put("orders/a.csv", CSV);
    site.put("orders/a.csv.old", "id,v\n2,1\n");
    let request = format!("table = 't'\n{KEYED}source = {{ stage = '@landing', pattern = 'orders/.*[.]csv' }}");
    assert_eq!(site.shared_loader().load(&snowplan::request::parse(&request).unwrap()).await.unwrap().inserted, 1);
}
