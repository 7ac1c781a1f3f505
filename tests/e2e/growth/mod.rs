//! A load's cost follows the size of its input, as far as that can be counted.

mod json_lines;
mod limits;
mod many_files;
mod spellings;

use std::sync::{Arc, Mutex};

use snowplan::{Error, Report};

use crate::support::site::Site;
use crate::support::tap::{When, tapped};

/// Loads the folder `in/` into the table `t`, and gives every statement that was sent.
async fn watched(site: &Site, toml: &str) -> (Result<Report, Error>, Vec<String>) {
    let sent = Arc::new(Mutex::new(Vec::new()));
    let record = Arc::clone(&sent);
    let loader = tapped(site, move |when, sql| {
        record.lock().unwrap().extend((when == When::Before).then_some(sql));
        async { Ok(()) }
    });
    let outcome = loader.load(&site.request(&format!("table = 't'\n{toml}"), "in/")).await;
    (outcome, sent.lock().unwrap().clone())
}

fn reads_of_csv(statements: &[String]) -> usize {
    statements.iter().filter(|sql| sql.contains("read_csv")).count()
}

/// One item for each number below `count`.
fn row(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(",")
}
