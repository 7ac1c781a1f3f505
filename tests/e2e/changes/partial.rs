//! Rows that leave cells unchanged.

use super::{MEMORY, RANKED, REMEMBERED, counts, feed};
use crate::support::loads::{lines, load, try_load};
use crate::support::site::{Site, on_both_engines, parquet};

async fn without_a_rank_the_order_of_arrival_counts(site: Site) {
    let request = "primary_keys = ['id']\nunchanged.absent = true";
    feed(&site, request, "id,a,b,c\n1,x,x,x\n").await;
    let report = feed(&site, request, "{\"id\":1,\"a\":\"y\"}\n{\"id\":1,\"b\":null}\n{\"id\":2,\"a\":\"z\"}").await;
    assert_eq!((counts(&report), report.duplicates), ([1, 1, 0, 0], 1));
    assert_eq!(lines(&site, &["id", "a", "b", "c"]).await, ["1|y|NULL|x", "2|z|NULL|NULL"]);
    assert_eq!(site.tables().await, ["t"]);
}

async fn a_placeholder_has_no_say_in_the_type_and_only_in_listed_columns(site: Site) {
    let request = format!("{RANKED}unchanged = {{ values = [' ? '], columns = ['n'] }}");
    feed(&site, &request, "id,v,n,word\n1,1,7,a\n1,2,?,?\n").await;
    assert_eq!(site.sql("SELECT n + 1, word FROM t").await.rows, [[Some("8".into()), Some("?".into())]]);
    let error = try_load(&site, &request.replace("['n']", "['wrod']"), "batch.csv").await.unwrap_err();
    assert!(error.to_string().to_lowercase().contains("did you mean \"word\""), "{error}");
}

async fn a_typed_file_lacks_whole_columns_and_a_path_may_be_absent(site: Site) {
    let request = format!("{RANKED}unchanged.absent = true");
    site.put("in/1.parquet", parquet("SELECT 1 AS id, 1 AS v, 'x' AS a, 'x' AS b").await);
    site.put("in/2.parquet", parquet("SELECT 1 AS id, 2 AS v, NULL::VARCHAR AS a").await);
    assert_eq!(load(&site, &request, "in/").await.warnings, [""; 0]);
    assert_eq!(lines(&site, &["v", "a", "b"]).await, ["2|NULL|x"]);

    let request =
        format!("{request}\ntarget_columns = ['a', 'b']\ncolumns = {{ a.select = '$1:d:a', b.select = '$1:d:b' }}");
    feed(&site, &request, "{\"id\":1,\"v\":3,\"d\":{\"a\":\"y\"}}\n{\"id\":1,\"v\":4,\"d\":{\"b\":null}}").await;
    assert_eq!(lines(&site, &["v", "a", "b"]).await, ["4|y|NULL"]);
}

async fn checks_see_the_row_as_it_will_be_written(site: Site) {
    let request =
        format!("{RANKED}unchanged.absent = true\nchecks = [{{ condition = 'a IS NOT NULL' }}, {{ min_rows = 1 }}]");
    feed(&site, &request, "id,v,a,b\n1,1,x,x\n").await;
    feed(&site, &request, "id,v,b\n1,2,y\n").await;
    site.put("bad.csv", "id,v,b\n1,3,z\n2,1,z\n");
    let error = try_load(&site, &request, "bad.csv").await.unwrap_err().to_string();
    assert!(error.contains("rows that break it: 1") && error.to_lowercase().contains("id = \"2\""), "{error}");
    assert_eq!(lines(&site, &["v", "a", "b"]).await, ["2|x|y"]);
}

async fn changes_of_one_rank_add_up(site: Site) {
    let request = format!("{RANKED}unchanged.absent = true");
    for rows in ["id,v,a\n1,2,x\n", "id,v,b\n1,2,y\n", "id,v,a,b,c\n1,1,old,old,old\n"] {
        feed(&site, &request, rows).await;
    }
    assert_eq!(lines(&site, &["v", "a", "b", "c"]).await, ["2|x|y|old"]);
}

async fn pruning_the_memory_loses_no_value(site: Site) {
    let request = format!("{REMEMBERED}unchanged.absent = true");
    feed(&site, &request, "{\"id\":1,\"v\":1,\"op\":\"c\",\"a\":\"x\",\"b\":\"x\"}\n{\"id\":1,\"v\":5,\"b\":\"y\"}")
        .await;
    site.sql(&format!("DELETE FROM {MEMORY} WHERE v < 3")).await;
    feed(&site, &request, "id,v,b\n1,6,z\n").await;
    assert_eq!(lines(&site, &["v", "a", "b"]).await, ["6|x|z"]);
}

async fn the_tables_own_columns_are_left_alone(site: Site) {
    site.sql("CREATE TABLE t (id BIGINT, born TIMESTAMP DEFAULT CURRENT_TIMESTAMP)").await;
    let request = format!("{RANKED}unchanged.absent = true");
    feed(&site, &request, "id,v,a\n1,1,x\n").await;
    let born = lines(&site, &["born"]).await;
    feed(&site, &request, "id,v,a\n1,2,y\n").await;
    assert!(born != ["NULL"] && lines(&site, &["born"]).await == born);
    assert_eq!(site.sql(&format!("SELECT COUNT(*) FROM {MEMORY}")).await.rows, [[Some("0".into())]]);
}

on_both_engines!(
    without_a_rank_the_order_of_arrival_counts,
    a_placeholder_has_no_say_in_the_type_and_only_in_listed_columns,
    a_typed_file_lacks_whole_columns_and_a_path_may_be_absent,
    checks_see_the_row_as_it_will_be_written,
    changes_of_one_rank_add_up,
    pruning_the_memory_loses_no_value,
    the_tables_own_columns_are_left_alone,
);
