//! `replace_by` and `replace_where`.

use super::{RANKED, counts, example, feed};
use crate::support::advice::follow;
use crate::support::loads::{lines, load, try_load};
use crate::support::site::{Site, on_both_engines};

const BY_DAY: &str = "mode = 'replace'\nreplace_by = ['dt']\n";

async fn only_the_batchs_slices_are_replaced(site: Site) {
    feed(&site, BY_DAY, "dt,a\n1,old\n1,old\n2,old\n,old\n").await;
    assert_eq!(counts(&feed(&site, BY_DAY, "dt,a\n1,new\n,new\n").await), [2, 0, 3, 0]);
    feed(&site, &format!("{BY_DAY}allow_empty = true"), "dt,a\n").await;
    assert_eq!(lines(&site, &["dt", "a"]).await, ["1|new", "2|old", "NULL|new"]);
}

async fn bounds_clear_their_slice_and_refuse_a_row_outside(site: Site) {
    feed(&site, "", "dt,a\n2025-12-31,old\n2026-01-01,old\n2026-01-31,old\n2026-02-01,old\n").await;
    let january = "mode = 'replace'\nreplace_where.dt = { from = 2026-01-01, before = '2026-02-01' }\n";
    for (rows, more, cause) in [
        ("dt,a\n2026-01-02,new\n2026-02-01,new\n,new\n", "", "outside replace_where"),
        ("dt,a\n2026-01-02,new\n", "checks = [{ max_shrink = 0.4 }]", "would lose: 1"),
    ] {
        site.put("bad.csv", rows);
        let error = try_load(&site, &format!("{january}{more}"), "bad.csv").await.unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
    feed(&site, january, "dt,a\n2026-01-02,new\n").await;
    assert_eq!(lines(&site, &["dt"]).await, ["2025-12-31", "2026-01-02", "2026-02-01"]);
    site.put("empty.csv", "dt,a\n");
    follow(&site, "mode = 'replace'\nreplace_where.dt = '2026-01-02'", "empty.csv", &["no rows"]).await;
    assert_eq!(lines(&site, &["dt"]).await, ["2025-12-31", "2026-02-01"]);
    let error = try_load(&site, "mode = 'replace'\nreplace_where.dt = 'today'", "batch.csv").await.unwrap_err();
    assert!(error.message().contains("\"today\" is no value of"), "{error}");
}

async fn a_key_leaves_its_old_slice_unless_it_is_newer_there(site: Site) {
    let request = format!("{BY_DAY}{RANKED}");
    feed(&site, &request, "id,v,dt\n1,5,1\n2,5,1\n3,5,2\n4,5,2\n").await;
    assert_eq!(counts(&feed(&site, &request, "id,v,dt\n1,6,2\n2,4,2\n3,5,2\n").await), [2, 0, 3, 1]);
    assert_eq!(lines(&site, &["id", "v", "dt"]).await, ["1|6|2", "2|5|1", "3|5|2"]);
}

async fn a_changed_file_loads_its_whole_slice_and_no_other(site: Site) {
    let request = example(&site, "partition");
    let read = async || load(&site, &request, "lake/").await.rows_read;
    assert_eq!([read().await, read().await], [3, 0]);
    site.put("lake/dt=2026-01-02/part-1.csv", "shop,amount\nsouth,31\n");
    assert_eq!([read().await, read().await], [2, 0]);
    assert_eq!(lines(&site, &["dt", "amount"]).await, ["2026-01-01|10", "2026-01-02|20", "2026-01-02|31"]);
    site.remove_file("lake/dt=2026-01-02/part-0.csv");
    assert_eq!([read().await, read().await], [1, 0]);
    site.put("lake/dt=2026-01-02/part-0.csv", "shop,amount\nnorth,20\n");
    assert_eq!(read().await, 2);
}

async fn where_only_rows_name_their_slice_all_files_load_again(site: Site) {
    let request = format!("{BY_DAY}track_files = true");
    site.put("in/a.csv", "dt,a\n1,a\n");
    load(&site, &request, "in/").await;
    site.put("in/b.csv", "dt,a\n1,b\n");
    load(&site, &request, "in/").await;
    assert_eq!(load(&site, &request, "in/").await.rows_read, 0);
    assert_eq!(lines(&site, &["a"]).await, ["a", "b"]);
}

on_both_engines!(
    only_the_batchs_slices_are_replaced,
    bounds_clear_their_slice_and_refuse_a_row_outside,
    a_key_leaves_its_old_slice_unless_it_is_newer_there,
    a_changed_file_loads_its_whole_slice_and_no_other,
    where_only_rows_name_their_slice_all_files_load_again,
);
