//! An append knows a file by its rows, and loads each once. `model::life` has more orders of events.

use super::refused;
use crate::support::advice::follow;
use crate::support::loads::{lines, lines_of, load};
use crate::support::site::{Site, on_both_engines, on_every_site, parquet};

on_every_site!(
    a_file_that_grows_moves_or_is_saved_again_loads_only_its_new_rows,
    a_file_that_is_corrected_or_has_a_twin_is_refused
);
on_both_engines!(
    a_table_that_another_loader_filled_is_compared,
    an_emptied_table_and_other_constants_are_asked_about,
    a_replaces_files_are_known,
    each_array_of_a_file_is_tracked_by_itself,
    a_wider_type_keeps_the_files_known,
);

async fn ids(site: &Site, toml: &str) -> String {
    load(site, toml, "in/").await;
    lines(site, &["id"]).await.join(" ")
}

async fn a_file_that_grows_moves_or_is_saved_again_loads_only_its_new_rows(site: Site) {
    site.put("in/a.csv", "id,x\n1,a\n1,a\n");
    assert_eq!(ids(&site, "").await, "1 1");
    site.put("in/a.csv", "id,x\n1,a\n1,a\n1,a\n2,b\n");
    assert_eq!(ids(&site, "").await, "1 1 1 2");
    site.remove_file("in/a.csv");
    site.put("in/done/b.csv", "x;id\r\na;1\r\na;1\r\na;1\r\nb;2\r\n");
    assert_eq!(ids(&site, "").await, "1 1 1 2");
    site.put(
        "in/done/b (1).parquet",
        parquet("SELECT * FROM (VALUES (1, 'a'), (1, 'a'), (1, 'a'), (2, 'b')) AS v (id, x)").await,
    );
    assert_eq!(ids(&site, "").await, "1 1 1 2");
}

async fn a_file_that_is_corrected_or_has_a_twin_is_refused(site: Site) {
    site.put("in/a.csv", "id,n\n3,1\n4,40");
    assert_eq!(ids(&site, "").await, "3 4");
    for other in ["id,n\n3,1\n4,400\n", "id,n\n3,1\n", "id,n\n3,1\n4,41\n5,1\n"] {
        site.put("in/a.csv", other);
        refused(&site, "", "in/", &["in/a.csv", "differ further on"]).await;
    }
    site.put("in/a.csv", "id,n\n3,1\n4,40");
    site.put("in/b.csv", "id,n\n3,1\n4,40");
    follow(&site, "", "in/b.csv", &["in/b.csv", "in/a.csv", "--force"]).await;
    assert_eq!(ids(&site, "").await, "3 3 4 4");
}

async fn a_table_that_another_loader_filled_is_compared(site: Site) {
    site.sql("CREATE TABLE t AS SELECT 1::BIGINT AS id UNION ALL SELECT 2").await;
    for id in 1..=3 {
        site.put(&format!("in/{id}.csv"), format!("id\n{id}\n"));
    }
    assert!(!refused(&site, "", "in/", &["in/1.csv", "in/2.csv", "--mark-loaded"]).await.contains("3.csv"));
    assert_eq!(load(&site, "", "in/3.csv").await.inserted, 1);
    // Until the files account for every row, the others are still looked for.
    for marked in ["in/1.csv", "in/2.csv"] {
        assert_eq!(follow(&site, "", marked, &["--mark-loaded"]).await.inserted, 0);
    }
    assert_eq!(ids(&site, "").await, "1 2 3");
    assert_eq!(lines_of(&site, "_snowplan_files", &["file_name"]).await, ["in/1.csv", "in/2.csv", "in/3.csv"]);
}

async fn an_emptied_table_and_other_constants_are_asked_about(site: Site) {
    site.put("in/a.csv", "id\n1\n");
    let day = |day: u8| format!("columns.day.value = {day}");
    load(&site, &day(1), "in/").await;
    follow(&site, &day(2), "in/", &["other values for the request's constants"]).await;
    assert_eq!(ids(&site, &day(2)).await, "1 1");
    site.sql("DELETE FROM t").await;
    assert_eq!(ids(&site, &format!("{}\ntrack_files = 'always'", day(3))).await, "");
    follow(&site, &day(2), "in/", &["is empty", "--force"]).await;
    assert_eq!(lines(&site, &["id"]).await, ["1"]);
}

async fn a_replaces_files_are_known(site: Site) {
    site.put("in/a.csv", "id\n1\n");
    assert_eq!(ids(&site, "mode = 'replace'").await, "1");
    site.put("in/a.csv", "id\n1\n2\n");
    assert_eq!(ids(&site, "").await, "1 2");
}

async fn each_array_of_a_file_is_tracked_by_itself(site: Site) {
    site.put("in/a.json", r#"{"online": [{"id": 1}], "retail": [{"id": 2}]}"#);
    for (array, expected) in [("online", "1"), ("retail", "1 2"), ("online", "1 2")] {
        assert_eq!(ids(&site, &format!("source.records = '$1:{array}'")).await, expected);
    }
}

async fn a_wider_type_keeps_the_files_known(site: Site) {
    let mut rows = "id,n,seen\n".to_owned();
    for (row, expected) in [("1,10,2026-01-01\n", "1"), ("2,2.5,2026-01-01 10:00:00\n", "1 2")] {
        rows.push_str(row);
        site.put("in/a.csv", &rows);
        assert_eq!(ids(&site, "schema_evolution = 'widen'").await, expected);
    }
    // As text these values are spelled as before, and 2.50 is not.
    let as_text = "schema_evolution = 'widen'\ncolumns.n.type = 'text'";
    site.put("in/a.csv", format!("{}3,x,2026-01-02\n", rows.replace("2.5", "2.50")));
    refused(&site, as_text, "in/", &["in/a.csv", "--mark-loaded"]).await;
    site.put("in/a.csv", format!("{rows}3,x,2026-01-02\n"));
    assert_eq!(ids(&site, as_text).await, "1 2 3");
}
