//! What `snowplan init` writes for files that need settings.

use snowplan::{Dialect, request};

use crate::support::loads::{lines, lines_of};
use crate::support::site::{Site, parquet};

async fn draft(site: &Site, path: &str) -> String {
    site.shared_loader().draft("t", site.folder(), path).await.unwrap()
}

/// Loads by the draft, and gives the warnings.
async fn load(site: &Site, text: &str) -> Vec<String> {
    let mut request = request::parse(text).unwrap_or_else(|error| panic!("{error}\nin {text}"));
    request.folder = site.folder().into();
    site.shared_loader().load(&request).await.unwrap_or_else(|error| panic!("{error}\nin {text}")).warnings
}

#[tokio::test]
async fn what_the_files_settle_is_written_and_loads_with_no_warning() {
    let typed = parquet("SELECT 1 AS a").await;
    let cases: [(&str, &[u8], &[&str], &str); 7] = [
        ("in/a.csv", b"id,v\n1,$5.50\n", &["v"], "5.5"),
        ("in/dt=2026-01-02/a.json", br#"{"page":1,"data":[{"id":7}]}"#, &["id", "dt"], "7|2026-01-02"),
        ("in/a.csv", "name;price\nCafé crème;1.234,50\n".as_bytes(), &["name", "price"], "Café crème|1234.5"),
        ("in/a.csv", b"id,day\n1,25.03.2026\n", &["day"], "2026-03-25"),
        ("in/a.csv", b"Stock report\n\nid,item,qty\n1,nut,5\n", &["item", "qty"], "nut|5"),
        ("in/d=4/a.csv", b"1,2026-01-02,2.5\n", &["column_1", "column_3", "d"], "1|2.5|4"),
        ("in/a.csv", &typed, &["a"], "1"),
    ];
    for (path, content, columns, expected) in cases {
        let site = Site::new(Dialect::DuckDb);
        site.put(path, content);
        let text = draft(&site, if path.contains('=') { "in" } else { path }).await;
        assert_eq!(load(&site, &text).await, [""; 0], "{text}");
        assert_eq!(lines(&site, columns).await, [expected], "{text}");
    }
}

#[tokio::test]
async fn what_they_leave_open_is_a_choice_that_works() {
    let cases: [(&str, &[u8], &str, &[&str]); 6] = [
        ("a.csv", b"id,v\n1,02/03/2026\n", "date_format = \"%d/%m/%Y\"", &["2026-03-02"]),
        ("a.csv", b"id,v\n1,5\n2,NA\n", "null_values", &["5", "NULL"]),
        ("a.csv", b"a|b;v\nc|d;e\n", "delimiter = \";\"", &["e"]),
        ("a.csv", b"id,v\n1,Caf\xe9\n", "encoding = \"WINDOWS1252\"", &["Café"]),
        ("a.csv", b"id,v,w\n1,2,3\n4,5,6\nTotal: 2\n", "skip_footer = 1", &["2", "5"]),
        ("a.json", br#"{"data":[{"v":1}],"links":[{"v":2}]}"#, "records = \"$1:data\"", &["1"]),
    ];
    for (path, content, choice, expected) in cases {
        let site = Site::new(Dialect::DuckDb);
        site.put(path, content);
        let (text, commented) = (draft(&site, path).await, format!("\n# {choice}"));
        assert!(text.contains(&commented), "no {choice} in {text}");
        load(&site, &text.replace(&commented, &format!("\n{choice}"))).await;
        assert_eq!(lines(&site, &["v"]).await, expected, "{text}");
    }
}

#[tokio::test]
async fn a_drafted_request_follows_its_feed() {
    let site = Site::new(Dialect::DuckDb);
    site.put("in/1.csv", "zip,qty,note\n007,4,\n");
    let text = draft(&site, "in").await;
    load(&site, &text).await;
    site.put("in/2.csv", "zip,qty,note\n123,2.5,a\n");
    load(&site, &text).await;
    assert_eq!(lines(&site, &["zip", "qty", "note"]).await, ["007|4|NULL", "123|2.5|a"]);
}

#[tokio::test]
async fn nested_records_and_names_that_need_quotes_get_their_settings() {
    let site = Site::new(Dialect::DuckDb);
    site.put("a.jsonl", r#"{"id":1,"shipTo":{"Post Code":"A1"},"items":[{"box":{"kg":2},"marks":["m"]}]}"#);
    let text = draft(&site, "a.jsonl").await;
    assert_eq!(load(&site, &text).await, [""; 0], "{text}");
    assert_eq!(lines(&site, &["ship_to_post_code"]).await, ["A1"], "{text}");
    assert_eq!(lines_of(&site, "t_items", &["t_id", "box_kg"]).await, ["1|2"], "{text}");
    assert_eq!(lines_of(&site, "t_items_marks", &["value"]).await, ["m"], "{text}");
}
