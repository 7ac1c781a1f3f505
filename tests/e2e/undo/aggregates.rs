//! Control totals.

use super::{BATCH, feed};
use crate::support::loads::{lines, try_load};
use crate::support::site::{Site, on_every_site};

fn checked(settings: &str, total: &str) -> String {
    format!(
        "{settings}\nvariables.total = '{total}'\nchecks = [{{ aggregate = 'sum(amount) = CAST(${{total}} AS DECIMAL(38,2))' }}]"
    )
}

async fn a_total_is_of_all_rows_before_deduplication(site: Site) {
    for settings in [
        "primary_keys = ['id']",
        "primary_keys = ['id']\nreplication_keys = ['v']\nmode = 'history'",
        "mode = 'replace'",
    ] {
        site.put(BATCH, "id,v,amount\n1,1,1.25\n1,2,2.50\n");
        let error = try_load(&site, &checked(settings, "2.50"), BATCH).await.unwrap_err().to_string();
        assert!(error.contains("failed") && error.contains("sum(amount) is 3.75"), "{error}");
        assert!(!site.tables().await.contains(&"t".into()));
        assert_eq!(try_load(&site, &checked(settings, "3.75"), BATCH).await.unwrap().rows_read, 2);
        site.sql("DROP TABLE t").await;
    }
}

async fn rejects_do_not_count_and_no_rows_are_no_total(site: Site) {
    let settings = "primary_keys = ['id']\nmax_rejects = 1\ncolumns.amount.type = 'number(9,2)'";
    feed(&site, &checked(settings, "1"), "id,amount\n1,1\n,5\n").await;
    site.put(BATCH, "id,amount\n");
    assert!(try_load(&site, &checked(settings, "1"), BATCH).await.unwrap_err().message().contains("failed"));
    site.put(BATCH, "id,amount\n2,1\n");
    let error = try_load(&site, "checks = [{ aggregate = 'amount > 0' }]", BATCH).await.unwrap_err();
    assert!(error.advice().unwrap().contains("inside a function"), "{error}");
    assert_eq!(lines(&site, &["id"]).await, ["1"]);
}

on_every_site!(a_total_is_of_all_rows_before_deduplication, rejects_do_not_count_and_no_rows_are_no_total);
