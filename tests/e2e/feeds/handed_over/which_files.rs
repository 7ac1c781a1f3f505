//! A load reads each file that it names, once, as it was surveyed.

use snowplan::Dialect;

use crate::support::loads::{lines, load};
use crate::support::site::{Site, on_both_engines, parquet};
use crate::support::table::Table;
use crate::support::tap::tapped;

on_both_engines!(a_file_is_told_from_one_whose_path_ends_alike);

async fn a_file_is_told_from_one_whose_path_ends_alike(site: Site) {
    site.put("d/x.parquet", parquet("SELECT 1 AS id, 'a' AS v").await);
    site.put("d/d/x.parquet", parquet("SELECT 'b' AS v, 2 AS id").await);
    site.put("d/landing/d/x.parquet", parquet("SELECT 3 AS id").await);
    load(&site, "", "d/").await;
    assert_eq!(lines(&site, &["id", "v"]).await, ["1|a", "2|b", "3|NULL"]);
}

#[tokio::test]
async fn a_subfolder_may_have_the_name_of_the_requests_folder() {
    let site = Site::new(Dialect::DuckDb);
    site.put("d/x.parquet", parquet("SELECT 1 AS id, 'a' AS v").await);
    site.put("d/d/x.parquet", parquet("SELECT 'b' AS v, 2 AS id").await);
    let mut request = site.request("table = 't'", ".");
    request.folder.push("d");
    request.source.path = Some("**/*.parquet".into());
    site.shared_loader().load(&request).await.unwrap();
    assert_eq!(lines(&site, &["id", "v"]).await, ["1|a", "2|b"]);
}

#[tokio::test]
async fn a_backslash_is_part_of_a_name() {
    let site = Site::new(Dialect::DuckDb);
    site.put(r"in/a\[1].csv", "id\n1\n");
    site.put("in/a/[1].csv", "id\n2\n");
    site.put(r"in/a\[1].parquet", parquet("SELECT 3 AS id").await);
    site.put("in/a/[1].parquet", parquet("SELECT 4 AS id").await);
    load(&site, "", "in").await;
    assert_eq!(lines(&site, &["id"]).await, ["1", "2", "3", "4"]);
}

#[tokio::test]
async fn a_tracked_file_loads_once_however_its_path_is_spelled() {
    let site = Site::new(Dialect::DuckDb);
    site.put("job [1]/keep", "");
    let absolute = |name: &str| site.folder().join(name).to_str().unwrap().to_owned();
    for (id, name) in ["in/a.csv", "in/b.csv", "other/a.csv"].into_iter().enumerate() {
        site.put(name, format!("id\n{id}\n"));
    }
    for (path, inserted) in [
        ("../in/a.csv".into(), 1),
        (absolute("in/a.csv"), 0),
        (absolute("in/b.csv"), 1),
        ("../in".into(), 0),
        (absolute("other/a.csv"), 1),
    ] {
        let mut request = site.request("table = 't'\ntrack_files = true", &path);
        request.folder.push("job [1]");
        assert_eq!(site.shared_loader().load(&request).await.unwrap().inserted, inserted, "{path}");
    }
}

/// Its column is staged as an integer, to which 1.5 would be rounded.
#[tokio::test]
async fn a_file_that_is_rewritten_after_the_survey_is_refused_though_it_keeps_its_size_and_time() {
    for (content, is_loaded) in [("n\n1.5\n", false), ("n\n100\n", true)] {
        let site = Site::new(Dialect::DuckDb);
        site.put("a.csv", "n\n100\n");
        let path = site.folder().join("a.csv");
        let modified = path.metadata().unwrap().modified().unwrap();
        let loader = tapped(&site, move |_, sql| {
            if sql.starts_with("CREATE TEMPORARY TABLE") && sql.contains("\"n\" BIGINT") {
                std::fs::write(&path, content).unwrap();
                std::fs::File::open(&path).unwrap().set_modified(modified).unwrap();
            }
            async { Ok(()) }
        });
        match loader.load(&site.request("table = 't'", "a.csv")).await {
            Ok(_) => assert!(is_loaded),
            Err(error) => assert!(!is_loaded && error.message().contains("changed during the load: a.csv"), "{error}"),
        }
    }
}

#[tokio::test]
async fn a_file_that_is_replaced_after_the_survey_is_refused() {
    let site = Site::new(Dialect::DuckDb);
    site.put("a.csv", "a,b\n1,2\n");
    site.put("next", "b,a\n2,1\n");
    let folder = site.folder().to_owned();
    let loader = tapped(&site, move |_, sql| {
        if sql.starts_with("CREATE TEMPORARY TABLE") && folder.join("next").exists() {
            std::fs::rename(folder.join("next"), folder.join("a.csv")).unwrap();
        }
        async { Ok(()) }
    });
    let error = loader.load(&site.request("table = 't'", "a.csv")).await.unwrap_err();
    assert!(error.message().contains("the files changed during the load: a.csv"), "{error}");
    assert_eq!(Table::read(&site, "t").await, None);
}

#[test]
fn a_request_after_the_snowflake_flag_is_not_taken_for_a_connection() {
    let output = Site::new(Dialect::DuckDb).program(&["load", "--snowflake", "r.toml"]).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8(output.stderr).unwrap().contains("r.toml --snowflake"));
}

#[test]
fn no_output_passes_on_a_headers_terminal_escapes() {
    let site = Site::new(Dialect::DuckDb);
    site.put("a.csv", "id,x\u{1b}[2J\u{9b}31m\u{7}y\n1,\n");
    site.put("r.toml", "table = 't'\nsource.path = 'a.csv'");
    let plans = ["text", "summary", "sql", "json"].map(|format| format!("plan r.toml --format {format}"));
    let others = ["facts r.toml", "init a.csv -o -", "load r.toml --json -v", "load r.toml --force"];
    for command in plans.iter().map(String::as_str).chain(others) {
        let output = site.program(&command.split(' ').collect::<Vec<_>>()).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.success() && !text.contains(['\u{1b}', '\u{9b}', '\u{7}']), "{command}: {text:?}");
    }
}
