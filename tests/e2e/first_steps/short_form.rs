//! Data on the command line, with no request.

use snowplan::Dialect;

use super::{place, typed};
use crate::sources::server::FileServer;
use crate::support::loads::{lines, lines_of};
use crate::support::site::{Site, on_every_site};

on_every_site!(flags_stand_for_a_request, advice_is_a_flag_that_works);

async fn flags_stand_for_a_request(site: Site) {
    site.put("a.csv", "shop,id,v,note\n1,1,2,new\n1,1,1,old\n2,1,1,other\n");
    let file = place(&site, "a.csv");
    typed(&site, &format!("load {file} --table t --key shop --key id --rank v"), 0);
    assert_eq!(lines(&site, &["shop", "note"]).await, ["1|new", "2|other"]);
    typed(&site, &format!("load {file} --table t --mode replace"), 0);
    assert_eq!(lines(&site, &["shop", "note"]).await, ["1|new", "1|old", "2|other"]);
}

async fn advice_is_a_flag_that_works(site: Site) {
    site.put("a.csv", "id,day\n1,03/04/2025\n");
    let line = format!("load {} --table t", place(&site, "a.csv"));
    let (_, said) = typed(&site, &line, 1);
    let flag = said.split('`').find(|own| own.starts_with("--set") && own.contains("%d/%m")).expect(&said);
    assert!(!said.contains("[source]"), "{said}");
    typed(&site, &format!("{line} {flag}"), 0);
    assert_eq!(lines(&site, &["day"]).await, ["2025-04-03"]);
}

#[tokio::test]
async fn data_in_a_requests_place_gets_the_command_that_works() {
    let site = Site::new(Dialect::DuckDb);
    let files = [("Web Orders.csv", "id\n1\n"), ("pages.json", "[{\"id\": 1}]"), ("events/1.jsonl", "{\"id\": 1}\n")];
    files.iter().for_each(|(path, content)| site.put(path, content));
    for (given, table) in [("'Web Orders.csv'", "web_orders"), ("pages.json", "pages"), ("events", "events")] {
        let (_, said) = typed(&site, &format!("load {given}"), 2);
        typed(&site, said.split('`').find_map(|own| own.strip_prefix("snowplan ")).expect(&said), 0);
        assert_eq!(lines_of(&site, table, &["id"]).await, ["1"]);
    }
    assert!(typed(&site, "load pages.json --key id", 2).1.contains("add --table pages"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_url_and_the_files_of_a_glob_load_too() {
    let (site, server) = (Site::new(Dialect::DuckDb), FileServer::start().await);
    server.put("/a.csv", "id\n1\n");
    for (path, rows) in [("in/a.csv", "id\n2\n"), ("in/b.csv", "id\n3\n"), ("in/other.csv", "id\n4\n")] {
        site.put(path, rows);
    }
    typed(&site, &format!("load {}/a.csv --table t --key id", server.origin), 0);
    typed(&site, "load in/?.csv --table t --key id", 0);
    assert_eq!(lines(&site, &["id"]).await, ["1", "2", "3"]);
}
