//! Separators, quotes and encodings, and files that are not what their names say.

use encoding_rs::{SHIFT_JIS, WINDOWS_1252};
use snowplan::Dialect;

use super::{assert_rows, refusal, start};
use crate::support::advice::follow;
use crate::support::loads::load;
use crate::support::site::{Site, on_both_engines, parquet};

on_both_engines!(
    the_separator_is_settled,
    a_quote_swallows_no_rows,
    stray_quotes_have_a_setting,
    the_encoding_is_settled
);

async fn the_separator_is_settled(site: Site) {
    let _session = site.session().await;
    let content = "id\tname, full\n1\tBerg, Anna\n";
    start(&site, "a.tsv", content).await;
    load(&site, "", "a.tsv").await;
    assert_rows(&site, &["id", "name, full"], &["1|Berg, Anna"]).await;

    start(&site, "b.csv", "a,b;c\nx,y;z\n").await;
    follow(&site, "", "b.csv", &["splits evenly"]).await;
    assert_rows(&site, &["a", "b;c"], &["x|y;z"]).await;

    start(&site, "c.csv", "a,b\nx,y\n").await;
    follow(&site, "source.file_format.record_delimiter = '~'", "c.csv", &["no record"]).await;
    assert_rows(&site, &["a", "b"], &["x|y"]).await;
}

async fn a_quote_swallows_no_rows(site: Site) {
    let _session = site.session().await;
    let sound = "0\tx\t2000\n".repeat(70);
    start(&site, "a.tsv", format!("id\ttitle\tyear\n{sound}1\t\"Open\t2001\n2\tPlain\t2002\n3\t12\"\t2003\n")).await;
    follow(&site, "primary_keys = ['id']", "a.tsv", &["a.tsv", "looks like a row"]).await;
    assert_rows(&site, &["id", "title"], &["0|x", "1|\"Open", "2|Plain", "3|12\""]).await;

    start(&site, "b.tsv", "id\ttitle\n1\t\"two\nlines\"\n2\t\"a\tb\"\n").await;
    load(&site, "", "b.tsv").await;
    assert_rows(&site, &["id", "title"], &["1|two\nlines", "2|a\tb"]).await;
}

async fn stray_quotes_have_a_setting(site: Site) {
    let _session = site.session().await;
    for (name, written, value) in
        [("a.csv", r#""5\" disk""#, "5\" disk"), ("b.csv", "\"A\" side", "\"A\" side"), ("c.csv", "\"A", "\"A")]
    {
        start(&site, name, format!("id,v\n1,{written}\n")).await;
        follow(&site, "", name, &[name, "line 2"]).await;
        assert_rows(&site, &["v"], &[value]).await;
    }
    start(&site, "d.csv", "id,\"size 5\\\" disk\"\n1,x\n").await;
    follow(&site, "", "d.csv", &["first record"]).await;
    assert_rows(&site, &["size 5\" disk"], &["x"]).await;
}

async fn the_encoding_is_settled(site: Site) {
    let _session = site.session().await;
    let names = ["Agnès", "Bjørn", "Hélène", "João", "Núñez", "Søren"];
    start(&site, "a.csv", WINDOWS_1252.encode(&format!("name\n{}\n", names.join("\n"))).0).await;
    follow(&site, "", "a.csv", &["line 2", "not valid UTF8"]).await;
    assert_rows(&site, &["name"], &names).await;

    start(&site, "b.csv", SHIFT_JIS.encode("id,city\n1,東京\n").0).await;
    load(&site, "source.encoding = 'SHIFTJIS'", "b.csv").await;
    assert_rows(&site, &["city"], &["東京"]).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_local_file_is_refused_for_its_own_cause() {
    let site = Site::new(Dialect::DuckDb);
    for (name, content, phrase) in [
        ("a.csv.bz2", &b"BZh91AY&SY\xbd\xc7\xc3\x02\0\0"[..], "compressed with bzip2"),
        ("a.jsonl.bz2", b"BZh91AY&SY\xbd\xc7\xc3\x02\0\0", "compressed with bzip2"),
        ("b.csv", b"\xfd7zXZ\0\0\x04", "compressed with xz"),
        (
            "c.jsonl",
            b"{\"t\":\"ok\"}\n{\"t\":\"cut \\ud83d\"}\n",
            "c.jsonl, line 2: a string has a \\u escape for half",
        ),
    ] {
        site.put(name, content);
        let text = refusal(&site, "", name).await;
        assert!(text.contains(phrase), "{text}");
    }
    site.put("d.csv", parquet("SELECT 1 AS id").await);
    follow(&site, "", "d.csv", &["it is Parquet"]).await;

    start(&site, "e.csv", "v~a\nb~").await;
    let unquoted = "source.file_format = { record_delimiter = '~', field_optionally_enclosed_by = 'none' }";
    follow(&site, unquoted, "e.csv", &["line break"]).await;
    assert_rows(&site, &["v"], &["a\nb"]).await;
}

#[test]
fn a_copy_that_cannot_be_written_is_not_blamed_on_the_file() {
    let site = Site::new(Dialect::DuckDb);
    site.put("a.csv", b"name\nZo\xeb\n");
    site.put("load.toml", site.request_text("table = 't'\nsource.encoding = 'WINDOWS1252'", "a.csv"));
    let output = site.program(&["load", "load.toml"]).env("TMPDIR", site.folder().join("absent")).output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(said.contains("cannot write a temporary copy of a.csv") && said.contains("TMPDIR"), "{said}");
}
