//! Files of several loads, their variables, and publishing them together.

mod faults;
mod plans;
mod reading;
mod recorded;
mod together;
mod values;

use snowplan::{Error, LoadOptions, Pipeline, PipelineOptions, Report};

use crate::support::loads::lines_of;
use crate::support::site::{Site, exits};

/// Two tables whose keys lie far apart, so that one's range of keys would hide all of the other's rows.
const SHOP: &str = "
[variables]
ds = '1'

[defaults]
primary_keys = ['id']
track_files = true

[[loads]]
table = 'orders'
FROM in/${ds}/orders.csv

[[loads]]
table = 'lines'
FROM in/${ds}/lines.csv
";

const FIRST: [&[&str]; 2] = [&["1|1", "2|1"], &["901|1", "902|1"]];
const SECOND: [&[&str]; 2] = [&["1|1", "2|2", "3|2"], &["901|2", "902|1", "903|2", "904|2"]];

/// A line `FROM path` becomes the source that the site reads.
fn text(site: &Site, toml: &str) -> String {
    let start = if site.is_staged() { "source.stage = '@landing/" } else { "source.path = '" };
    let line = |line: &str| line.strip_prefix("FROM ").map_or(line.into(), |path| format!("{start}{path}'"));
    toml.lines().map(line).collect::<Vec<_>>().join("\n")
}

fn day(ds: &str) -> PipelineOptions {
    PipelineOptions::default().variable("ds", ds)
}

fn pipeline(site: &Site, toml: &str, options: &PipelineOptions) -> Pipeline {
    Pipeline::parse(&text(site, toml), options).unwrap_or_else(|error| panic!("{error}")).with_folder(site.folder())
}

fn together(toml: &str) -> String {
    format!("together = true\n{toml}")
}

/// Day 2 updates both tables and adds a column, and on day 3 a line has no key.
fn stock(site: &Site) {
    site.put("in/1/orders.csv", "id,v\n1,1\n2,1\n");
    site.put("in/1/lines.csv", "id,v\n901,1\n902,1\n");
    site.put("in/2/orders.csv", "id,v\n2,2\n3,2\n");
    site.put("in/2/lines.csv", "id,v,note\n901,2,a\n903,2,b\n904,2,c\n");
    site.put("in/3/orders.csv", "id,v,extra\n4,3,a\n");
    site.put("in/3/lines.csv", "id,v\n905,3\n,3\n");
}

async fn run(site: &Site, toml: &str, ds: &str) -> Vec<Result<Report, Error>> {
    site.shared_loader().load_pipeline(&pipeline(site, toml, &day(ds)), LoadOptions::default()).await
}

#[track_caller]
fn reports(outcomes: Vec<Result<Report, Error>>) -> Vec<Report> {
    outcomes.into_iter().map(|outcome| outcome.unwrap_or_else(|error| panic!("{error}"))).collect()
}

fn counts(reports: &[Report]) -> Vec<[u64; 3]> {
    reports.iter().map(|report| [report.rows_read, report.inserted, report.updated]).collect()
}

async fn shop(site: &Site) -> [Vec<String>; 2] {
    [lines_of(site, "orders", &["id", "v"]).await, lines_of(site, "lines", &["id", "v"]).await]
}

fn write(site: &Site, name: &str, content: &str) {
    std::fs::write(site.folder().join(name), content).unwrap();
}
