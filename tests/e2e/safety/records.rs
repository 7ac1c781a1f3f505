//! Records that are no rows.

use snowplan::Report;

use super::{KEYED, cured, feed, file, quietly, refused, taken};
use crate::support::advice::follow;
use crate::support::loads::load;
use crate::support::site::{Site, on_both_engines, on_every_site};

on_every_site!(a_row_of_totals_is_refused, a_repeated_header_or_a_rule_is_skipped, an_envelope_is_refused);
on_both_engines!(
    a_last_row_that_only_may_be_a_total_loads,
    a_row_of_only_nulls_is_counted,
    what_may_be_a_title_or_units_is_refused,
    a_file_that_ends_before_its_footer_is_refused,
    a_record_with_none_of_the_columns_is_refused,
    no_code_page_is_guessed,
);

async fn a_row_of_totals_is_refused(site: Site) {
    for last in ["3,Total,30", ",,30"] {
        let rows = format!("id,item,n\n1,nut,10\n2,bolt,20\n{last}\n");
        assert_eq!(cured(&site, "", &rows, "skip_footer", "id n").await, "1|10 2|20");
    }
}

async fn a_last_row_that_only_may_be_a_total_loads(site: Site) {
    assert_eq!(quietly(&site, "", "item,n\nnut,10\nbolt,20\npin,30\n", "n").await, "10 20 30");
    assert_eq!(quietly(&site, "", "item,n\nnut,10\nbolt,20\nTotal,31\n", "n").await, "10 20 31");
    assert_eq!(quietly(&site, "source.skip_footer = 0", "item,n\nnut,10\nbolt,20\nTotal,30\n", "n").await, "10 20 30");
    let unlabelled = format!("item,n\n{}Yhteensä,150\n", "nut,30\n".repeat(5));
    assert_eq!(cured(&site, "", &unlabelled, "skip_footer", "n").await, "30 30 30 30 30");
}

async fn a_repeated_header_or_a_rule_is_skipped(site: Site) {
    for rows in ["id,n\n1,5.0\nid,n\n2,6\n", "id,n\n--,-----\n1,5.0\n2,6\n"] {
        assert_eq!(quietly(&site, KEYED, rows, "id n").await, "1|5 2|6");
    }
    // In a table of text nothing else would give them away.
    for rows in ["id,n\n1,5\nid,n\n2,6\n", "id,n\n--,-----\n1,5\n2,6\n", "id,n\n1,5\n\u{feff}id,n\n2,6\n"] {
        site.sql("CREATE TABLE t (id TEXT, n TEXT)").await;
        assert_eq!(quietly(&site, KEYED, rows, "id n").await, "1|5 2|6");
    }
}

async fn a_row_of_only_nulls_is_counted(site: Site) {
    // The second load of a staged file starts from a sample.
    for (toml, footer) in [("", ""), ("", ""), ("source.skip_footer = 1", "END\n")] {
        let counted =
            |report: Report| report.notes.into_iter().filter(|note| note.contains("no value,")).collect::<String>();
        let toml = format!("{KEYED}{toml}");
        assert_eq!(counted(feed(&site, &toml, &format!("id,n\n1,5\n\n2,6\n{footer}")).await), "");
        let note = counted(feed(&site, &toml, &format!("id,n\n1,5\n,\n,\n2,6\n{footer}")).await);
        assert!(note.contains("again: 2"), "{note}");
    }
}

async fn what_may_be_a_title_or_units_is_refused(site: Site) {
    let units = "time;flow\n;[l/s]\n06:00:00;4.50\n07:00:00;4.75\n";
    assert_eq!(cured(&site, "", units, "line 2", "time flow").await, "06:00:00|4.5 07:00:00|4.75");
    assert_eq!(cured(&site, "", "item,n,price\n,-,$\nnut,5,1.50\npin,6,2.25\n", "line 2", "n").await, "5 6");
    assert_eq!(cured(&site, "", "path\na;b\nc;d\ne;f\n", "title", "a b").await, "c|d e|f");
}

async fn a_file_that_ends_before_its_footer_is_refused(site: Site) {
    site.put("in/1.csv", "id,n\n1,5\n2,6\nEND,2\n");
    site.put("in/2.csv", "id,n\n3,7\n4,8\n");
    refused(&site, "source.skip_footer = 1", "in/", &["2.csv ends in a row"]).await;
    load(&site, "source.skip_footer = 1", "in/1.csv").await;
    refused(&site, "source.skip_footer = 1", "in/", &["2.csv ends in a row", "loaded before"]).await;
    site.put("in/2.csv", "id,n\n3,7\n4,8\nEND,2\n");
    assert_eq!(load(&site, "source.skip_footer = 1", "in/").await.inserted, 2);
}

async fn an_envelope_is_refused(site: Site) {
    for object in [r#"{"ok":true,"data":[{"id":1},{"id":2}]}"#, r#"{"ok":true,"result":{"items":[{"id":1},{"id":2}]}}"#]
    {
        site.put("a.json", object);
        follow(&site, "", "a.json", &["records"]).await;
        assert_eq!(taken(&site, "id").await, "1 2");
    }
    site.put("a.json", r#"{"id":{"0":1,"1":2},"a":{"0":"x","1":"y"}}"#);
    refused(&site, "", "a.json", &["orient"]).await;
    site.put("a.json", r#"{"id":7,"lines":[{"n":1},{"n":2}]}"#);
    assert_eq!(load(&site, KEYED, "a.json").await.inserted, 1);
}

async fn a_record_with_none_of_the_columns_is_refused(site: Site) {
    feed(&site, "", r#"{"id":1,"a":"x"}"#).await;
    let rows = "{\"id\":2,\"a\":\"y\"}\n{\"error\":\"rate limit\"}\n";
    refused(&site, "", file(&site, rows), &["rate limit", "none of the table's columns"]).await;
    assert_eq!(quietly(&site, "", "{\"id\":2}\n{\"id\":3,\"b\":\"new\"}\n", "id b").await, "1|NULL 2|NULL 3|new");
}

async fn no_code_page_is_guessed(site: Site) {
    site.put("west.csv", b"id,name\n1,Ana\n2,M\xfcller\n");
    follow(&site, "", "west.csv", &["west.csv, line 3", "WINDOWS1252"]).await;
    assert_eq!(taken(&site, "name").await, "Ana Müller");
    site.put("czech.csv", b"id,name\n1,Dvo\xf8\xe1k\n");
    refused(&site, "", "czech.csv", &["line 2", "not valid UTF8"]).await;
    load(&site, "source.encoding = 'WINDOWS1250'", "czech.csv").await;
    assert_eq!(taken(&site, "name").await, "Dvořák");
}
