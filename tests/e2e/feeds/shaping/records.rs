//! JSON whose rows are an array inside an envelope.

use super::refused;
use crate::support::advice::follow;
use crate::support::loads::{lines, lines_of, load};
use crate::support::site::{Site, on_every_site};

const DATA: &str = "source.records = '$1:data'\n";

async fn rows_keep_the_order_of_their_arrays(site: Site) {
    let items: Vec<String> = (1..=12).map(|n| format!(r#"{{"id":1,"c":{{"v":{n}}}}}"#)).collect();
    site.put("in/p=1/a.json", format!("{{\"page\": 1,\n \"r\": {{\"data\": [\n{}\n]}}}}", items.join(",\n")));
    site.put(
        "in/p=2/b.jsonl",
        r#"{"r":{"data":[{"id":2,"c":{"v":1}},{"id":3,"c":{"v":2},"n":0.12345678901234567891}]}}
           {"r":{"data":[]}}
           {"data":1,"r":{"d\u0061ta":[{"id":2,"c":{"v":3}}]}}"#,
    );
    site.put("in/p=3/c.json", r#"[{"r":{"data":[]}}]"#);
    let request = "primary_keys = ['id']\nsource = { records = '$1:r:data', partitions = 'hive' }
        [columns]\nv.select = '$1:c:v'\nplace.metadata = 'row_number'\nsum.metadata = 'content_key'";
    load(&site, request, "in/").await;
    assert_eq!(
        lines(&site, &["id", "v", "place", "p", "n"]).await,
        ["1|12|12|1|NULL", "2|3|3|2|NULL", "3|2|2|2|0.12345678901234567891"]
    );
    assert!(!lines(&site, &["sum"]).await.contains(&"NULL".to_owned()));
}

async fn a_value_without_the_array_is_refused(site: Site) {
    for (name, lacking) in
        [("a", r#"{"error":"rate limit"}"#), ("b", r#"{"data":null}"#), ("c", r#"{"data":{"id":2}}"#)]
    {
        let path = format!("{name}.jsonl");
        site.put(&path, format!("{{\"data\":[{{\"id\":1}}]}}\n{lacking}\n"));
        refused(&site, DATA, &path, &[&path, " 2: there is no array at $1:data"]).await;
    }
    site.put("d.json", r#"{"data":[1]}"#);
    refused(&site, DATA, "d.json", &["not JSON objects"]).await;
    site.put("e.csv", "id\n1\n");
    refused(&site, DATA, "e.csv", &["source.records is for JSON"]).await;
}

async fn a_reject_is_placed_in_its_array(site: Site) {
    site.put("a.json", r#"{"data":[{"id":1},{"id":"x"},{"id":3}]}"#);
    load(&site, &format!("max_rejects = 1\ncolumns.id.type = 'integer'\n{DATA}"), "a.json").await;
    assert_eq!(lines(&site, &["id"]).await, ["1", "3"]);
    assert_eq!(lines_of(&site, "t_rejects", &["row_number", "raw_value"]).await, ["2|x"]);
}

async fn an_envelope_is_asked_about(site: Site) {
    site.put("a.json", r#"{"page":1,"tags":["a"],"the data":[{"id":1,"item":"nut"},{"id":2,"item":"bolt"}]}"#);
    site.put("b.jsonl", "{\"page\":1,\"the data\":[{\"id\":1}]}\n{\"page\":2,\"the data\":[{\"id\":2}]}");
    assert_eq!(load(&site, "", "b.jsonl").await.inserted, 2);
    site.sql("DROP TABLE t").await;
    follow(&site, "", "a.json", &["may be one row"]).await;
    assert_eq!(lines(&site, &["id", "item"]).await, ["1|nut", "2|bolt"]);
}

on_every_site!(
    rows_keep_the_order_of_their_arrays,
    a_value_without_the_array_is_refused,
    a_reject_is_placed_in_its_array,
    an_envelope_is_asked_about,
);
