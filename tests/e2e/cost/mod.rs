//! What a merge costs on Snowflake, as far as it can be counted.

mod counts;
mod sampling;

use snowplan::{Hazard, PlanOptions};

use crate::support::loads::{account, lines, load, sent, snowflake};
use crate::support::site::{Site, parquet};

pub(crate) const KEYED: &str = "primary_keys = ['id']\nreplication_keys = ['v']\n";

/// Loads twice, and gives the statements of the second load, which meets one row that is unchanged.
async fn steady_state(site: &Site, source: &str, put: impl Fn(Vec<u8>)) -> Vec<String> {
    let request = snowplan::request::parse(&format!("table = 't'\n{KEYED}{source}")).unwrap();
    let rows = |rows: &str| format!("SELECT * FROM (VALUES {rows}) AS batch (id, v, email, day)");
    put(parquet(&rows("(1, 1, 'a', DATE '2025-01-01'), (2, 1, 'b', NULL)")).await);
    site.loader().load(&request).await.unwrap();
    put(parquet(&rows("(1, 1, 'a', DATE '2025-01-01'), (2, 2, 'c', NULL), (3, 1, 'd', NULL)")).await);
    let logins = || account(site).log()["logins"].as_array().unwrap().len();
    let (statements_before, logins_before) = (sent(site).len(), logins());
    let report = site.loader().load(&request).await.unwrap();
    assert_eq!((report.inserted, report.updated, report.skipped, logins() - logins_before), (1, 1, 1, 1));

    let statements = sent(site).split_off(statements_before);
    let count = |test: fn(&str) -> bool| statements.iter().filter(|sql| test(sql)).count();
    assert_eq!(count(|sql| ["DROP", "EXECUTE", "DECLARE"].iter().any(|verb| sql.starts_with(verb))), 0);
    assert_eq!(count(|sql| sql.starts_with("INSERT") && !sql.lines().next().unwrap().contains("_POLICIES")), 0);
    assert_eq!(count(|sql| sql.starts_with("COPY") || (sql.starts_with("CREATE") && sql.contains("SELECT"))), 1);
    // The check reads its keys, and the merge its rows.
    assert_eq!(count(|sql| sql.contains("FROM \"T\"") || sql.contains("INTO \"T\"") || sql.contains("JOIN \"T\"")), 2);
    statements
}

fn put_in_bucket(site: &Site) -> impl Fn(Vec<u8>) {
    let folder = account(site).root().join("s3").join(account(site).database()).join("in");
    std::fs::create_dir_all(&folder).unwrap();
    move |content| std::fs::write(folder.join("a.parquet"), content).unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_merge_from_a_named_stage_takes_at_most_eleven_statements() {
    let site = snowflake();
    site.sql("CREATE TABLE t (id NUMBER(9,0), v NUMBER(9,0), email VARCHAR(40))").await;
    let statements = steady_state(&site, "source.stage = '@landing/in/'", |file| site.put("in/a.parquet", file)).await;
    assert!(statements.len() <= 11, "{statements:#?}");

    let site = snowflake();
    site.sql(&format!("CREATE STAGE outside URL = 's3://{}/in/'", account(&site).database())).await;
    let statements = steady_state(&site, "source.stage = '@outside'", put_in_bucket(&site)).await;
    assert!(statements.len() <= 11, "{statements:#?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_merge_with_a_storage_integration_and_tags_takes_at_most_sixteen() {
    let site = snowflake();
    let database = account(&site).database();
    site.sql("CREATE TAG pii").await;
    site.sql(&format!("CREATE STORAGE INTEGRATION {database} TYPE = EXTERNAL_STAGE ENABLED = TRUE STORAGE_ALLOWED_LOCATIONS = ('s3://{database}/')")).await;
    let source = format!(
        "tag_schema = '{database}.public'\ntags.pii = 'a'\ncolumns.email.tags.pii = 'b'\n\
         source = {{ url = 's3://{database}/in/', storage_integration = '{database}' }}"
    );
    let statements = steady_state(&site, &source, put_in_bucket(&site)).await;
    assert!(statements.len() <= 16, "{statements:#?}");
}

fn last_merge(site: &Site) -> String {
    sent(site).into_iter().rfind(|sql| sql.starts_with("MERGE")).unwrap()
}

/// Merges `rows`, and gives the counts of inserts and updates.
pub(crate) async fn merge(site: &Site, toml: &str, rows: &str) -> (u64, u64) {
    site.put("a.csv", rows);
    let report = load(site, toml, "a.csv").await;
    (report.inserted, report.updated)
}

#[tokio::test(flavor = "multi_thread")]
async fn bounds_hold_for_every_type_of_key_and_give_way_to_nulls_and_long_text() {
    let site = snowflake();
    let long = "é".repeat(9000);
    for (data_type, low, high) in [
        ("NUMBER(38,9)", "-0.000000001", "12345678901234567890.5"),
        ("VARCHAR", "B", "a"),
        ("VARCHAR", "a", long.as_str()),
        ("DATE", "1999-12-31", "2025-01-01"),
        ("TIMESTAMP_NTZ", "2025-01-01 00:00:00.000000001", "2025-01-01 00:00:00.999999999"),
        ("TIMESTAMP_TZ", "2025-01-01 09:00:00+09:00", "2025-01-01 01:00:00.000000001Z"),
        ("INTEGER", "", "5"),
    ] {
        site.sql(&format!("CREATE OR REPLACE TABLE t (id {data_type}, v INTEGER)")).await;
        let toml = format!("{KEYED}null_keys = 'match'");
        assert_eq!(merge(&site, &toml, &format!("id,v\n{low},1\n{high},1\n")).await, (2, 0));
        assert_eq!(merge(&site, &toml, &format!("id,v\n{low},2\n{high},2\n")).await, (0, 2), "{data_type}");
        assert!(last_merge(&site).contains("live.\"ID\" BETWEEN"), "{data_type}");
    }
    assert_eq!(merge(&site, KEYED, "id,v\n").await, (0, 0));
    assert_eq!(merge(&site, &format!("{KEYED}max_rejects = 1"), "id,v\noops,9\n").await, (0, 0));
    assert_eq!(lines(&site, &["id", "v"]).await, ["5|2", "NULL|2"]);

    site.sql("CREATE OR REPLACE TABLE t (id VARCHAR COLLATE 'en-ci', v INTEGER)").await;
    merge(&site, KEYED, "id,v\na,1\n").await;
    assert_eq!(merge(&site, KEYED, "id,v\nA,2\n").await, (0, 1));
    assert!(!last_merge(&site).contains("BETWEEN"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stable_column_bounds_the_table_and_is_a_hazard() {
    let (site, toml) = (snowflake(), format!("{KEYED}stable_columns = ['day']"));
    merge(&site, &toml, "id,v,day\n1,1,2025-01-01\n2,1,2025-02-01\n").await;
    assert_eq!(merge(&site, &toml, "id,v,day\n2,2,2025-02-01\n").await, (0, 1));
    // This is the hazard, and it shows that the bound is in force.
    assert_eq!(merge(&site, &toml, "id,v,day\n1,2,2025-03-01\n").await, (1, 0));

    let (loader, request) = (site.loader(), site.request(&format!("table = 't'\n{toml}"), "a.csv"));
    let plan =
        loader.plan(&request, PlanOptions::default().facts(loader.facts(&request).await.unwrap())).await.unwrap();
    assert_eq!(
        plan.steps().find(|step| step.sql().starts_with("MERGE")).unwrap().hazards(),
        [Hazard::TrustsStableColumns]
    );
}
