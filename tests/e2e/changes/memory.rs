//! What is remembered of deletes, and when it stops counting.

use serde_json::json;

use super::{MEMORY, RANKED, REMEMBERED, counts, feed, install_rule, reasons};
use crate::support::loads::{account, lines, lines_of, load, snowflake, try_load};
use crate::support::site::{Site, on_both_engines};
use crate::support::table::Table;

async fn a_skipped_row_says_why(site: Site) {
    feed(&site, REMEMBERED, "id,v,op,a\n1,5,u,x\n2,5,u,x\n3,5,d,\n").await;
    let report = feed(&site, REMEMBERED, "id,v,op,a\n1,4,u,y\n2,5,u,x\n3,5,u,z\n4,1,u,w\n").await;
    assert_eq!((counts(&report), reasons(&report)), ([1, 0, 0, 3], [1, 1, 1]));
    assert_eq!(lines(&site, &["id", "a"]).await, ["1|x", "2|x", "4|w"]);
    let memory = Table::read(&site, MEMORY).await.unwrap();
    assert_eq!(memory.lines(&["_snowplan_kind", "id", "v"]), ["delete|3|5"]);
    assert!(memory.columns.iter().all(|(name, _)| name != "a"));

    assert_eq!(reasons(&feed(&site, REMEMBERED, "id,v,op,a\n1,4,d,\n3,4,d,\n").await), [2, 0, 0]);
    assert_eq!(lines_of(&site, MEMORY, &["id", "v"]).await, ["3|5"], "deletes that come too late say nothing");
}

async fn it_lapses_with_the_tables_rows(site: Site) {
    let delete = "id,v,op\n1,5,d\n2,1,u\n";
    let endings = [None, Some("DROP TABLE t".to_owned()), Some(format!("DROP TABLE {MEMORY}"))];
    for ending in endings {
        feed(&site, REMEMBERED, delete).await;
        assert_eq!(counts(&feed(&site, REMEMBERED, "id,v,op\n1,4,u\n").await), [0, 0, 0, 1]);
        match &ending {
            Some(sql) => drop(site.sql(sql).await),
            None => drop(feed(&site, "mode = 'replace'", "id,v,op\n2,1,u\n").await),
        }
        let report = feed(&site, REMEMBERED, "id,v,op\n1,4,u\n").await;
        assert_eq!(counts(&report), [1, 0, 0, 0], "{ending:?}");
        assert_eq!(report.warnings, [""; 0]);
    }
}

async fn it_follows_a_widened_rank_and_tracked_files(site: Site) {
    let request = format!("{REMEMBERED}schema_evolution = 'widen'\ntrack_files = true\nmax_rejects = 1");
    site.put("in/1.csv", "id,v,op\n1,2026-01-02,d\n2,2026-01-01,u\n,2026-01-01,u\n");
    assert_eq!(load(&site, &request, "in/").await.rejected, 1);
    site.put("in/2.csv", "id,v,op\n3,2026-01-02 10:00:00,d\n");
    load(&site, &request, "in/").await;
    site.put("in/3.csv", "id,v,op\n1,2026-01-01 23:00:00,u\n3,2026-01-02 09:00:00,u\n");
    let report = load(&site, &request, "in/").await;
    assert_eq!((report.rows_read, reasons(&report)), (2, [0, 0, 2]));
    assert_eq!(load(&site, &request, "in/").await.rows_read, 0);
}

async fn other_terms_are_refused_with_a_way_out(site: Site) {
    feed(&site, REMEMBERED, "id,v,w,op\n1,5,1,d\n2,1,1,u\n").await;
    let other = REMEMBERED.replace("['v']", "['w']");
    let error = try_load(&site, &other, "batch.csv").await.unwrap_err();
    assert!(error.message().to_lowercase().contains("is for the rank v"), "{error}");
    site.sql(error.advice().unwrap().split_once("run ").unwrap().1).await;
    load(&site, &other, "batch.csv").await;
}

async fn a_table_that_had_no_memory_can_start(site: Site) {
    feed(&site, RANKED, "id,v,a\n1,5,x\n").await;
    let report = feed(&site, &format!("{REMEMBERED}unchanged.absent = true"), "id,v,op,a,b\n1,4,u,y,z\n").await;
    assert_eq!((counts(&report), lines(&site, &["v", "a", "b"]).await), ([0, 1, 0, 0], vec!["5|x|z".into()]));
}

async fn a_rules_deletes_and_ranks_are_remembered(site: Site) {
    install_rule(&site, json!([["length", "$file"], "$file", "$pos", ["not", ["equals", "$op", "r"]]]));
    let request = "primary_keys = ['id']\ndeletes.remember = true\nqualify.plugin = 'rule.wasm'";
    feed(&site, request, "id,file,pos,op\n1,b.10,1,d\n2,b.9,7,c\n").await;
    let report = feed(&site, request, "id,file,pos,op\n1,b.9,900,c\n2,b.9,7,r\n9,b.9,8,t\n").await;
    assert_eq!((counts(&report), reasons(&report)), ([0, 0, 0, 3], [1, 0, 1]));
    feed(&site, request, "id,file,pos,op\n1,b.10,2,c\n").await;
    assert_eq!(lines(&site, &["id", "pos"]).await, ["1|2", "2|7"]);
}

async fn null_keys_are_remembered_and_null_ranks_are_lowest(site: Site) {
    let request = format!("{REMEMBERED}null_keys = 'match'");
    feed(&site, &request, "id,v,op\n,5,d\n1,0,d\n").await;
    assert_eq!(reasons(&feed(&site, &request, "id,v,op\n,4,u\n1,,u\n").await), [0, 0, 2]);
    assert_eq!(counts(&feed(&site, &request, "id,v,op\n,6,u\n1,1,u\n").await), [2, 0, 0, 0]);
}

on_both_engines!(
    a_skipped_row_says_why,
    it_lapses_with_the_tables_rows,
    it_follows_a_widened_rank_and_tracked_files,
    other_terms_are_refused_with_a_way_out,
    a_table_that_had_no_memory_can_start,
    a_rules_deletes_and_ranks_are_remembered,
    null_keys_are_remembered_and_null_ranks_are_lowest,
);

#[tokio::test(flavor = "multi_thread")]
async fn it_has_the_tags_of_its_columns_whoever_set_them() {
    let site = snowflake();
    site.sql("CREATE TAG pii").await;
    let request =
        format!("{REMEMBERED}tag_schema = '{}.public'\ncolumns.id.tags.pii = 'key'", account(&site).database());
    let tags = async || {
        let from = format!("TABLE(information_schema.tag_references_all_columns('{MEMORY}', 'table'))");
        site.sql(&format!("SELECT column_name || '=' || tag_value FROM {from} ORDER BY 1")).await.rows.concat()
    };
    feed(&site, &request, "id,v,op\n1,5,d\n").await;
    assert_eq!(tags().await, [Some("ID=key".into())]);
    site.sql("ALTER TABLE t MODIFY COLUMN v SET TAG pii = 'rank'").await;
    assert_eq!(reasons(&feed(&site, REMEMBERED, "id,v,op\n1,4,u\n").await), [0, 0, 1]);
    assert_eq!(tags().await, [Some("ID=key".into()), Some("V=rank".into())]);
}
