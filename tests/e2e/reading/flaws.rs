//! Files that cannot be loaded, and where the message says to look.

use snowplan::Dialect;

use super::{assert_says, load};
use crate::support::site::{Site, on_both_engines};

async fn no_flaw_is_passed_over(site: Site) {
    let _session = site.session().await;
    let late_mix = [&b"a,b\n"[..], &b"1,x\n".repeat(70), "1,é\n".as_bytes(), b"2,\xe9\n"].concat();
    for (name, content, phrase) in [
        ("extra.csv", &b"a,b\n1,x\n2,y,\n"[..], "number of fields, 2"),
        ("far.csv", b"a,b\n1,x\n,,,,,,,,,,,,,,9\n", "number of fields, 2"),
        ("short.csv", b"a,b\n1,x\n2", "number of fields, 2"),
        ("joined.csv", b"a,b\n1,\"x\" \"y\"\n", "joined.csv"),
        ("open.csv", b"a,b\n1,\"x\n2,y\n", "open.csv"),
        ("header.csv", b"\"a,b\n1,x\n", "not closed"),
        ("either.csv", b"a, net;b\nx;1,5\n", "`delimiter = "),
        ("mix.csv", &late_mix, "encoding"),
        ("twice.jsonl", b"{\"a\":1,\"a\":2}", "twice.jsonl"),
    ] {
        assert_says(&load(&site, "t", "", &[(name, content)]).await.unwrap_err(), &[name, phrase]);
    }
    assert_eq!(site.tables().await, [""; 0]);
}

on_both_engines!(no_flaw_is_passed_over);

#[tokio::test(flavor = "multi_thread")]
async fn what_snowflake_cannot_read_is_refused() {
    let site = Site::new(Dialect::Snowflake);
    for (more, name, content, phrase) in [
        ("", "a.csv", &b"a,b\r1,x\n2,y\n3,z\n"[..], "one kind of line break"),
        ("", "a.jsonl", b"{\"a\":\"\xe9\"}", "only as UTF-8"),
        ("", "a.jsonl", b"{\0}\0", "only as UTF-8"),
        ("source.encoding = 'latin1'", "a.jsonl", b"{\"a\":\"\xc3\xa9\"}", "only as UTF-8"),
    ] {
        assert_says(&load(&site, "t", more, &[(name, content)]).await.unwrap_err(), &[phrase]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_value_is_found_by_its_line() {
    let files = [
        ("a.csv", &b"Title\r\n\r\nn;s\r\n1;\"two\r\nlines\"\r\n\r\n;\r\n  \r\nx;\r\n"[..]),
        ("b.csv", b"n\n1\n\n\ny\n"),
        ("c.json", b"[\n {\"n\": 1,\n  \"s\": \"\"},\n\n {\"n\": \"z\"}\n]"),
    ];
    let refusal = load(&Site::new(Dialect::DuckDb), "t", "columns.n.type = 'int'", &files).await.unwrap_err();
    assert_says(&refusal, &["a.csv, line 9: \"x\" does not fit n", "b.csv, line 5: \"y\"", "c.json, line 5: \"z\""]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refusal_names_the_limit() {
    let site = Site::new(Dialect::DuckDb);
    let keys: Vec<String> = (0..10_001).map(|n| format!("\"k{n}\":1")).collect();
    for (name, content, phrase) in [
        ("deep.json", format!("{{\"a\":{}", "[".repeat(100_000)), "256 levels"),
        ("wide.json", format!("{{{}}}", keys.join(",")), "more than 10000 columns"),
        ("wide.csv", keys.join(",").replace('"', ""), "more than 10000 columns"),
    ] {
        assert_says(&load(&site, "t", "", &[(name, content.as_bytes())]).await.unwrap_err(), &[name, phrase]);
    }
}
