//! Batches that are all of their source.

use snowplan::Report;

use super::{MEMORY, counts, example, feed};
use crate::support::advice::follow;
use crate::support::loads::{lines, lines_of, load, try_load};
use crate::support::site::{Site, on_both_engines};

fn on(day: u8, more: &str) -> String {
    format!("primary_keys = ['id']\nsnapshot.as_of = 2026-01-0{day}\n{more}")
}

async fn history(site: &Site, day: u8, rows: &str) -> Report {
    feed(site, &on(day, "mode = 'history'\nallow_empty = true"), rows).await
}

async fn versions(site: &Site) -> Vec<String> {
    lines(site, &["id", "valid_from", "valid_to", "a"]).await.iter().map(|line| line.replace("2026-01-0", "")).collect()
}

async fn a_merge_removes_what_the_newest_snapshot_lacks(site: Site) {
    feed(&site, &on(1, ""), "id,a\n1,A\n2,A\n").await;
    assert_eq!(counts(&feed(&site, &on(3, ""), "id,a\n1,B\n3,B\n").await), [1, 1, 1, 0]);
    let late = feed(&site, &on(2, "checks = [{ max_shrink = 0.1 }, { min_rows = 1 }]"), "id,a\n2,C\n").await;
    assert_eq!((counts(&late), late.skipped_older), ([0, 0, 0, 1], Some(1)));
    assert!(late.warnings.concat().contains("a newer snapshot has been loaded"), "{late:?}");
    assert_eq!(lines(&site, &["id", "a"]).await, ["1|B", "3|B"]);
    assert_eq!(counts(&feed(&site, &on(3, ""), "id,a\n1,B\n").await), [0, 0, 1, 1]);
    assert_eq!(lines_of(&site, MEMORY, &["_snowplan_as_of"]).await, ["2026-01-01", "2026-01-03"]);
}

async fn of_several_in_one_merge_the_newest_counts(site: Site) {
    let request = "primary_keys = ['id']\nsnapshot.as_of.column = 'day'";
    feed(&site, request, "id,day\n1,1\n2,1\n").await;
    assert_eq!(counts(&feed(&site, request, "id,day\n1,3\n2,2\n3,2\n").await), [0, 0, 1, 3]);
    assert_eq!(lines(&site, &["id", "day"]).await, ["1|3"]);
}

async fn keys_come_and_go_among_many_snapshots_of_one_batch(site: Site) {
    let request = "mode = 'history'\nprimary_keys = ['id']\nsnapshot.as_of.column = 'day'";
    let days = |days: &[(u8, &str)]| -> String {
        let rows = days.iter().flat_map(|(day, keys)| keys.chars().map(move |id| format!("{id},{day},x\n")));
        format!("id,day,a\n{}", rows.collect::<String>())
    };
    let periods = async || lines(&site, &["id", "valid_from", "valid_to"]).await.join(" ");
    feed(&site, request, &days(&[(1, "ab"), (3, "b"), (4, "c"), (6, "ac"), (7, "d")])).await;
    assert_eq!(periods().await, "a|1|3 a|6|7 b|1|4 c|4|7 d|7|NULL");
    // Two come late, and one corrects the day on which `a` came back.
    feed(&site, request, &days(&[(2, "d"), (5, "b"), (6, "c"), (8, "a")])).await;
    assert_eq!(periods().await, "a|1|2 a|8|NULL b|1|2 b|3|4 b|5|6 c|4|5 c|6|7 d|2|3 d|7|8");
}

async fn soft_deletes_need_no_column_in_the_files(site: Site) {
    let request =
        "primary_keys = ['id']\nsnapshot = {}\ndeletes = { column = 'gone', mode = 'soft' }\nallow_empty = true";
    feed(&site, request, "id,a\n1,A\n2,A\n").await;
    for expected in [[0, 0, 1, 1], [0, 0, 0, 1]] {
        assert_eq!(counts(&feed(&site, request, "id,a\n1,A\n").await), expected);
    }
    assert_eq!(lines(&site, &["id", "a", "gone"]).await, ["1|A|false", "2|A|true"]);
    feed(&site, request, "id,a\n2,A\n").await;
    assert_eq!(lines(&site, &["id", "gone"]).await, ["1|true", "2|false"]);
    assert_eq!(feed(&site, request, "id,a\n").await.deleted, 1);
}

async fn partial_rows_keep_their_cells_in_a_merge(site: Site) {
    feed(&site, &on(1, "unchanged.null = true"), "id,a,b\n1,A,A\n2,A,A\n").await;
    feed(&site, &on(2, "unchanged.null = true"), "id,a,b\n1,,B\n").await;
    assert_eq!(counts(&feed(&site, &on(1, "unchanged.null = true"), "id,a,b\n1,C,C\n").await), [0, 0, 0, 1]);
    assert_eq!(lines(&site, &["id", "a", "b"]).await, ["1|A|B"]);
}

async fn nothing_is_missing_by_accident(site: Site) {
    for mode in ["merge", "history"] {
        site.sql("DROP TABLE IF EXISTS t").await;
        let request = |day, more: &str| on(day, &format!("mode = '{mode}'\nmax_rejects = 5\n{more}"));
        feed(&site, &request(1, ""), "id,n\n1,1\n2,1\n3,1\n").await;
        let report = feed(&site, &request(2, ""), "id,n\n1,1\n2,oops\n").await;
        assert_eq!((report.deleted, report.rejected), (1, 1), "{mode}");
        for (rows, more, cause) in [
            ("id,n\n1,1\n,1\n", "", "no key can be called missing"),
            ("id,n\n1,1\ntwo,1\n", "", "no key can be called missing"),
            ("id,n\n1,1\n", "checks = [{ max_shrink = 0.4 }]", "would lose: 1"),
        ] {
            site.put("bad.csv", rows);
            let error = try_load(&site, &request(3, more), "bad.csv").await.unwrap_err();
            assert!(error.message().contains(cause), "{mode}: {error}");
        }
        site.put("empty.csv", "id,n\n");
        assert_eq!(follow(&site, &request(3, ""), "empty.csv", &["no rows"]).await.deleted, 2, "{mode}");
    }
}

async fn a_late_one_is_spliced_in_and_a_repeated_one_corrects(site: Site) {
    history(&site, 1, "id,a\n1,A\n2,A\n").await;
    assert_eq!(counts(&history(&site, 4, "id,a\n1,A\n2,A\n").await), [0, 0, 0, 2]);
    assert_eq!(counts(&history(&site, 2, "id,a\n1,B\n3,B\n").await), [1, 1, 1, 0]);
    let spliced = ["1|1|2|A", "1|2|4|B", "1|4|NULL|A", "2|1|2|A", "2|4|NULL|A", "3|2|4|B"];
    assert_eq!(versions(&site).await, spliced);
    assert_eq!(counts(&history(&site, 2, "id,a\n1,A\n2,A\n").await), [0, 2, 1, 0]);
    assert_eq!(versions(&site).await, ["1|1|NULL|A", "2|1|NULL|A"]);
    assert_eq!(history(&site, 3, "id,a\n").await.deleted, 2);
    assert_eq!(versions(&site).await, ["1|1|3|A", "1|4|NULL|A", "2|1|3|A", "2|4|NULL|A"]);
    assert_eq!(lines_of(&site, MEMORY, &["_snowplan_kind"]).await, ["snapshot"; 4]);

    site.put("noon.csv", "id,a\n1,A\n");
    let noon = "mode = 'history'\nprimary_keys = ['id']\nsnapshot.as_of = 2026-01-05T12:00:00";
    follow(&site, noon, "noon.csv", &["moments need"]).await;
    assert!(lines(&site, &["id", "valid_to"]).await.contains(&"2|2026-01-05 12:00:00".into()));
}

async fn the_example_loads_each_day_whole(site: Site) {
    let request = example(&site, "snapshot");
    assert_eq!(counts(&load(&site, &request, "data/").await), [3, 1, 1, 1]);
    let expected = ["A|2026-01-01|2026-01-03", "A|2026-01-03|NULL", "B|2026-01-01|2026-01-02", "B|2026-01-03|NULL"];
    assert_eq!(lines(&site, &["sku", "valid_from", "valid_to"]).await, expected);
    assert_eq!(counts(&load(&site, &request, "data/").await), [0; 4]);
    site.put("data/stock_2026-01-02_more.csv", "sku,qty\nB,1\n");
    assert_eq!(load(&site, &request, "data/").await.rows_read, 2);
    assert_eq!(lines(&site, &["sku", "valid_from", "valid_to"]).await, [expected[0], expected[1], "B|2026-01-01|NULL"]);
}

on_both_engines!(
    a_merge_removes_what_the_newest_snapshot_lacks,
    of_several_in_one_merge_the_newest_counts,
    keys_come_and_go_among_many_snapshots_of_one_batch,
    soft_deletes_need_no_column_in_the_files,
    partial_rows_keep_their_cells_in_a_merge,
    nothing_is_missing_by_accident,
    a_late_one_is_spliced_in_and_a_repeated_one_corrects,
    the_example_loads_each_day_whole,
);

async fn a_tracked_file_is_loaded_again_for_another_day(site: Site) {
    site.put("same.csv", "id,a\n1,x\n");
    site.put("late.csv", "id,a\n1,y\n");
    for (day, file) in [(1, "same.csv"), (3, "same.csv"), (2, "late.csv")] {
        let request =
            format!("mode = 'history'\nprimary_keys = ['id']\ntrack_files = true\nsnapshot.as_of = '2026-01-0{day}'");
        load(&site, &request, file).await;
    }
    assert_eq!(lines(&site, &["a", "valid_to"]).await, ["x|2026-01-02", "x|NULL", "y|2026-01-03"]);
}

async fn a_row_that_no_reject_could_place_gets_other_advice(site: Site) {
    site.put("a.csv", "id,a\n1,1\n,2\n");
    site.put("b.csv", "id,a\n1,1\nx,2\n");
    let request =
        "primary_keys = ['id']\nmax_rejects = 1\nsnapshot = {}\ncolumns.id.type = 'integer'\ncolumns.a.type = 'date'";
    for file in ["a.csv", "b.csv"] {
        let error = try_load(&site, request, file).await.unwrap_err();
        assert!(!error.advice().unwrap().contains("max_rejects"), "{error}");
    }
}

on_both_engines!(a_tracked_file_is_loaded_again_for_another_day, a_row_that_no_reject_could_place_gets_other_advice);
