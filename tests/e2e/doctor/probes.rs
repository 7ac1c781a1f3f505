//! Every probe holds on the stand-in, and fails on an account that differs in its respect.

use std::sync::Arc;

use snowplan::{Checkup, Dialect, LoadOptions};

use super::{Outcome, Quirky, check, checks, checkup_with, refusal};
use crate::support::site::{Site, repository};

const NEVER_TRIED: [&str; 6] =
    ["recreate-with-tags", "turns", "parquet-types", "pruning", "overwrite-keeps-tags", "policies"];

fn assert_all_hold(checkup: &Checkup) {
    for check in checks(checkup) {
        let expected = if NEVER_TRIED.iter().any(|id| check["id"] == *id) { "not-checked" } else { "holds" };
        assert_eq!(check["outcome"], expected, "{checkup}");
        assert_eq!(check["details"].as_array().unwrap().is_empty(), expected == "holds");
    }
    assert!(checkup.passed());
}

/// `./dev test --live` runs this one on an account.
#[tokio::test(flavor = "multi_thread")]
async fn all_hold() {
    let is_live = std::env::var_os("SNOWPLAN_TEST_LIVE").is_some();
    let site = if is_live { Site::live().await } else { Site::new(Dialect::Snowflake) };
    let checkup = site.loader().doctor(Some(&site.request("table = 't'", "")), LoadOptions::default()).await;
    site.remove().await;
    assert_all_hold(&checkup.unwrap());
}

#[tokio::test(flavor = "multi_thread")]
async fn the_docs_list_the_same_assumptions_and_every_probe_has_a_test() {
    let site = Site::new(Dialect::Snowflake);
    let checkup =
        checkup_with(
            &site,
            None,
            str::to_owned,
            |sql, outcome| if sql.starts_with("SELECT") { refusal("000001") } else { outcome },
        )
        .await;
    let mut table = "| Check | Assumption | If it is wrong |\n|---|---|---|\n".to_owned();
    for check in checks(&checkup) {
        let [id, claim, consequence] = ["id", "claim", "consequence"].map(|field| check[field].as_str().unwrap());
        let remark = if NEVER_TRIED.contains(&id) { " (not checked)" } else { "" };
        table.push_str(&format!("| `{id}`{remark} | {claim} | {consequence} |\n"));
        let is_tested_elsewhere = ["login", "privileges"].contains(&id);
        assert!(is_tested_elsewhere || NEVER_TRIED.contains(&id) || FAILING.contains(&&*id.replace('-', "_")), "{id}");
    }
    let docs = std::fs::read_to_string(repository().join("tests/standin/assumptions.md")).unwrap();
    let listed: Vec<&str> = docs
        .lines()
        .skip_while(|line| !line.starts_with("| Check | Assumption"))
        .take_while(|line| line.starts_with('|'))
        .collect();
    assert!(listed == table.lines().collect::<Vec<_>>(), "tests/standin/assumptions.md should have:\n{table}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_lent_session_is_left_as_it_was_and_nothing_lasting_is_made() {
    let site = Site::new(Dialect::Snowflake);
    let mut session = site.session().await;
    let request = site.request("table = 'fresh.t'", "");
    assert_all_hold(&site.loader().doctor_on(session.as_mut(), Some(&request), LoadOptions::default()).await.unwrap());
    assert!(session.execute("SHOW TABLES IN DATABASE", &[]).await.unwrap().rows.is_empty());

    let (mut made, log) = (Vec::new(), site.account().unwrap().log());
    for statement in log["statements"].as_array().unwrap() {
        let sql = statement["sql"].as_str().unwrap();
        let name = sql.split_whitespace().find(|word| word.contains("_TEMP_"));
        if sql.starts_with("CREATE") {
            assert!(sql.lines().next().unwrap().contains(" TEMPORARY "), "{sql}");
            made.push(name.unwrap());
        } else if sql.starts_with("DROP") {
            made.retain(|own| Some(*own) != name);
        }
        assert!(!sql.starts_with("ALTER TABLE") || sql.matches("_TEMP_").count() == 2, "{sql}");
    }
    assert_eq!(made, [""; 0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn values_that_are_only_refused_are_a_warning_and_so_is_an_upload_that_the_request_does_not_need() {
    let site = Site::new(Dialect::Snowflake);
    let quirk = |sql: &str, outcome| match sql.starts_with("PUT") {
        true => refusal("091003"),
        false => changed(outcome, "0.000090000", Some("refused")),
    };
    let checkup = checkup_with(&site, Some(&site.request("table = 't'", "")), str::to_owned, quirk).await;
    for (id, outcome) in [("json-numbers", "warning"), ("upload", "warning"), ("csv-merge", "not-checked")] {
        assert_eq!(check(&checkup, id)["outcome"], outcome, "{checkup}");
    }
    assert!(checkup.passed());
    assert!(checkup.to_string().contains("ALICE") && !checkup.to_json().contains("ALICE"));
    assert_eq!(check(&checkup, "upload")["code"], "091003");
}

fn changed(mut outcome: Outcome, from: &str, to: Option<&str>) -> Outcome {
    for cell in outcome.iter_mut().flat_map(|result| &mut result.rows).flatten() {
        if cell.as_deref() == Some(from) {
            *cell = to.map(String::from);
        }
    }
    outcome
}

/// How an account differs.
enum Difference {
    /// It refuses the statements that start so.
    Refuses(&'static str),
    /// It gives the second cell for the first.
    Gives(&'static str, Option<&'static str>),
    /// It runs a statement as if it were another.
    Runs(fn(&str) -> String),
    /// It reads a file as if it held the second text for the first.
    Stores(&'static str, &'static str),
}

async fn assert_fails(id: &str, outcome: &str, difference: Difference) {
    let site = Site::new(Dialect::Snowflake);
    let edit = if let Difference::Runs(edit) = difference { edit } else { str::to_owned };
    let misreading = if let Difference::Stores(from, to) = difference { Some((from, to)) } else { None };
    // The merges take most of a checkup's time, so they are cut short where they are not the point.
    let skips_loads = !id.ends_with("merge") && !["short-row", "long-number"].contains(&id);
    let quirk = move |sql: &str, result| match difference {
        Difference::Refuses(start) if sql.starts_with(start) => refusal("003001"),
        _ if skips_loads && sql.starts_with("CREATE TEMPORARY TABLE") && sql.contains("amount") => refusal("003001"),
        Difference::Gives(from, to) => changed(result, from, to),
        _ => result,
    };
    let mut session = Quirky { inner: site.session().await, edit, quirk: Arc::new(quirk), misreading };
    let checkup = site.loader().doctor_on(&mut session, None, LoadOptions::default()).await.unwrap();
    assert_eq!(check(&checkup, id)["outcome"], outcome, "{checkup}");
    assert!(!checkup.passed());
}

macro_rules! failing {
    ($($name:ident: $outcome:literal if $difference:expr,)+) => {
        const FAILING: &[&str] = &[$(stringify!($name)),+];
        mod fails {
            use super::Difference::{Gives, Refuses, Runs, Stores};
            $(
                #[tokio::test(flavor = "multi_thread")]
                async fn $name() {
                    super::assert_fails(&stringify!($name).replace('_', "-"), $outcome, $difference).await;
                }
            )+
        }
    };
}

failing! {
    session: "fails" if Gives("PUBLIC", None),
    warehouse: "fails" if Gives("LOAD", None),
    temporary_table: "fails" if Refuses("CREATE TEMPORARY TABLE"),
    rollback: "unsafe" if Runs(|sql| sql.replace("ROLLBACK", "COMMIT")),
    definition: "unsafe" if Gives("NUMBER(9,2)", Some("NUMBER(38,0)")),
    listed_tables: "unsafe" if Runs(|sql| sql.replace("|| row_count ||", "|| 0 ||")),
    standard_tables: "unsafe" if Runs(|sql| if sql.contains("WRITE_FORMAT") { "SELECT 'ICEBERG' AS \"value\"".into() } else { sql.into() }),
    digests: "unsafe" if Runs(|sql| sql.replace("HASH_AGG(*)", "COUNT(*) - COUNT(*)")),
    journal: "unsafe" if Runs(|sql| sql.replace("LENGTH(comment)", "LENGTH(LEFT(comment, 1024))")),
    copies: "fails" if Refuses("ALTER TABLE"),
    large_values: "warning" if Gives("16777217", Some("16777216")),
    temporary_format: "fails" if Refuses("CREATE TEMPORARY FILE FORMAT"),
    described_format: "unsafe" if Gives(r"[\\N, none]", Some(r"[\\N,none]")),
    temporary_stage: "fails" if Refuses("CREATE TEMPORARY STAGE"),
    upload: "fails" if Refuses("PUT"),
    file_names: "unsafe" if Gives("samples/fields.csv", Some("stages/1f/samples/fields.csv")),
    row_numbers: "unsafe" if Runs(|sql| sql.replace("|| METADATA$FILE_ROW_NUMBER", "|| (METADATA$FILE_ROW_NUMBER + 1)")),
    absent_fields: "unsafe" if Gives("3:absent", Some("3:")),
    text_numbers: "unsafe" if Runs(|sql| sql.replace("CAST('.' AS", "CAST('0' AS")),
    json_numbers: "unsafe" if Runs(|sql| sql.replace("'9007199254740993'", "'9007199254740992'")),
    doubles: "unsafe" if Gives("123456789.100000000", Some("123456789.099999994")),
    timestamps: "unsafe" if Runs(|sql| sql.replace("22:54:29Z", "22:54:29-07:00")),
    csv_merge: "unsafe" if Runs(|sql| sql.replace("id VARCHAR COLLATE ''", "id VARCHAR COLLATE 'en-ci'")),
    json_merge: "unsafe" if Stores("2.50", "2"),
    long_number: "unsafe" if Stores("1.00000000000000000001e0", "1"),
    local_merge: "unsafe" if Runs(|sql| if sql.contains("DOCTOR_LOCAL") { sql.replace("'2024-01-01'", "'2025-01-01'") } else { sql.into() }),
    short_row: "unsafe" if Stores("c,2024-06-01,3\n", "c,2024-06-01,3,\n"),
}
