//! Which row holds the names, if any does.

use super::{assert_rows, refusal, start};
use crate::support::advice::follow;
use crate::support::loads::load;
use crate::support::site::{Site, on_both_engines};
use crate::support::table::Table;

on_both_engines!(
    a_first_row_of_data_is_refused,
    a_file_with_no_header_fills_the_columns_in_order,
    a_file_with_no_header_among_others_shows_no_value,
    numbers_may_be_names,
    a_title_is_told_from_the_header,
    a_name_may_be_odd,
);

async fn a_first_row_of_data_is_refused(site: Site) {
    let _session = site.session().await;
    start(&site, "a.csv", "1,nut,2025-03-04\n2,bolt,2025-03-05\n").await;
    follow(&site, "", "a.csv", &["a.csv has no header"]).await;
    assert_rows(&site, &["column_1", "column_2", "column_3"], &["1|nut|2025-03-04", "2|bolt|2025-03-05"]).await;

    start(&site, "b.csv", "0,0,5\n1,2,6\n").await;
    follow(&site, "target_columns = ['x', 'y', 'z']", "b.csv", &["b.csv has no header"]).await;
    assert_rows(&site, &["x", "y", "z"], &["0|0|5", "1|2|6"]).await;

    start(&site, "c.csv", "a,b\n").await;
    follow(&site, "source.header = false\nallow_empty = true", "c.csv", &["0 columns to fill"]).await;
    assert_rows(&site, &["column_1", "column_2"], &["a|b"]).await;
}

async fn a_file_with_no_header_fills_the_columns_in_order(site: Site) {
    let _session = site.session().await;
    site.put("a.csv", "1,nut,\n");
    let declared = "table = 't'\n[columns.id]\ntype = 'int'\n[columns.item]\ntype = 'text'\n[source]\nheader = false";
    site.shared_loader().load(&site.request(declared, "a.csv")).await.unwrap();
    site.put("b.csv", "2,bolt\n");
    follow(&site, "", "b.csv", &["has no header"]).await;
    site.put("c.csv", "item,id\npin,3\n");
    follow(&site, "source.header = false", "c.csv", &["holds the names"]).await;
    site.put("d.csv", "x,x\n4,rod\n");
    load(&site, "source = { header = true, match_by = 'position' }", "d.csv").await;
    assert_rows(&site, &["id", "item"], &["1|nut", "2|bolt", "3|pin", "4|rod"]).await;
}

async fn a_file_with_no_header_among_others_shows_no_value(site: Site) {
    for (folder, rows) in [("typed", "2,secret@example.com\n3,b@example.com\n"), ("words", "ann,secret\nbob,other\n")] {
        site.put(&format!("{folder}/a.csv"), rows);
        site.put(&format!("{folder}/b.csv"), "id,email\n1,a@example.com\n");
        let text = refusal(&site, "columns.email.type = 'text'", &format!("{folder}/")).await;
        assert!(text.contains("a.csv has no header") && text.contains("load it apart"), "{text}");
        assert!(!text.contains("secret"), "{text}");
    }
    assert_eq!(site.tables().await, [""; 0]);
}

async fn numbers_may_be_names(site: Site) {
    let _session = site.session().await;
    start(&site, "a.csv", "country,2019,2020\nfr,5,7\n").await;
    assert_eq!(load(&site, "", "a.csv").await.warnings, [""; 0]);
    assert_rows(&site, &["country", "2019", "2020"], &["fr|5|7"]).await;
    assert_eq!(load(&site, "track_files = false", "a.csv").await.warnings, [""; 0]);

    start(&site, "b.csv", "7,3\n1,2\n").await;
    assert_eq!(load(&site, "source.header = true", "b.csv").await.warnings, [""; 0]);
    assert_rows(&site, &["7", "3"], &["1|2"]).await;
}

async fn a_title_is_told_from_the_header(site: Site) {
    let _session = site.session().await;
    start(&site, "a.csv", "id,tags\n1,red|big|new\n2,blue|small|old\n3,a,b|c|d\n4,red|small|old\n").await;
    follow(&site, "", "a.csv", &["number of fields, 2"]).await;
    assert_rows(&site, &["id", "tags"], &["1|red|big|new", "2|blue|small|old", "4|red|small|old"]).await;

    start(&site, "b.csv", ",,,\n,Stock report,,\nid,item,qty,\n1,nut,5,\n2,bolt,6,\n").await;
    load(&site, "", "b.csv").await;
    assert_rows(&site, &["id", "item", "qty"], &["1|nut|5", "2|bolt|6"]).await;
    assert_eq!(Table::read(&site, "t").await.unwrap().columns.len(), 3);

    start(&site, "c.csv", "\"Stock\nid,item\n1,nut\n").await;
    follow(&site, "", "c.csv", &["not closed"]).await;
    assert_rows(&site, &["id", "item"], &["1|nut"]).await;
}

async fn a_name_may_be_odd(site: Site) {
    let _session = site.session().await;
    start(&site, "a.csv", "id,\"a\rb\"\n1,x\n2,y\n").await;
    load(&site, "", "a.csv").await;
    assert_rows(&site, &["id"], &["1", "2"]).await;

    start(&site, "b.csv", "id,\"Price\" (EUR)\n1,5\n").await;
    load(&site, "", "b.csv").await;
    assert_rows(&site, &["id", "price (eur)"], &["1|5"]).await;

    start(&site, "c.csv", "id,name,name\n1,nut,M4\n").await;
    assert!(refusal(&site, "", "c.csv").await.contains("collide"));
    load(&site, "target_columns = ['id']", "c.csv").await;
    assert_rows(&site, &["id"], &["1"]).await;
}
