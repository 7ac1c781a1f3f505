//! What a person reads while and after a load runs.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use snowplan::{Dialect, Event, LoadOptions, Progress, Rows, Session, SessionError};
use tokio::sync::Notify;

use super::typed;
use crate::support::site::Site;

fn pipeline(site: &Site, start: &str, paths: [&str; 3]) {
    site.put("a.csv", "id\n1\n");
    let load = |(table, path)| format!("[[loads]]\ntable = '{table}'\nsource.path = '{path}'\n");
    site.put("p.toml", format!("{start}\n{}", ["x", "y", "z"].into_iter().zip(paths).map(load).collect::<String>()));
}

#[test]
fn one_fault_in_a_pipeline_is_one_error() {
    let site = Site::new(Dialect::DuckDb);
    let errors = |line: &str, status| {
        let (_, said) = typed(&site, line, status);
        (said.matches("error: ").count(), said.lines().last().unwrap().to_owned())
    };
    pipeline(&site, "together = true", ["a.csv", "absent.csv", "a.csv"]);
    assert_eq!(errors("load p.toml", 1), (1, "note: not published either: x, z".into()));
    // A program still hears of each load.
    assert_eq!(typed(&site, "load p.toml --json", 1).0.matches("\"status\":\"failed\"").count(), 3);

    pipeline(&site, "", ["a.csv"; 3]);
    assert_eq!(errors("load p.toml --duckdb absent/a.duckdb", 1), (1, "note: the same fault stopped y, z".into()));
    pipeline(&site, "", ["one.csv", "a.csv", "two.csv"]);
    assert_eq!(errors("load p.toml", 1).0, 2);
}

#[test]
fn a_pipelines_summary_leads_with_what_changes() {
    let site = Site::new(Dialect::DuckDb);
    pipeline(&site, "", ["a.csv"; 3]);
    let (summary, _) = typed(&site, "plan p.toml --format summary", 0);
    let lead = summary.split("\n## ").next().unwrap();
    assert!(lead.starts_with("## What changes") && lead.matches("| new table |").count() == 3, "{summary}");
}

#[test]
fn earlier_changes_of_a_key_are_superseded_and_no_duplicates() {
    let site = Site::new(Dialect::DuckDb);
    site.put("a.csv", "id,v,op\n1,1,c\n1,2,u\n");
    let (plain, log) =
        ("load a.csv --table t --key id --rank v", "--set deletes.column=op --set 'deletes.values=[\"d\"]'");
    assert!(typed(&site, &format!("{plain} --dry-run"), 0).0.contains(" 1 duplicates"));
    assert!(typed(&site, &format!("{plain} {log} --dry-run"), 0).0.contains(" 1 superseded"));
    assert!(typed(&site, &format!("{plain} {log} --json"), 0).0.contains("\"duplicates\":1"));
}

/// Holds the statement that writes the rows, a quarter done, until someone has heard of that.
struct SlowSession(Box<dyn Session>, Arc<Notify>);

#[snowplan::async_trait]
impl Session for SlowSession {
    fn dialect(&self) -> Dialect {
        Dialect::DuckDb
    }

    async fn execute(&mut self, sql: &str, parameters: &[String]) -> Result<Rows, SessionError> {
        if sql.starts_with("INSERT INTO \"t\"") {
            self.1.notified().await;
        }
        self.0.execute(sql, parameters).await
    }

    fn progress(&self) -> Option<Progress> {
        Some(Box::new(|| Some((2, 8))))
    }
}

#[tokio::test]
async fn a_long_statement_says_how_much_of_the_batch_is_done() {
    let site = Site::new(Dialect::DuckDb);
    site.put("a.csv", "id\n1\n2\n3\n");
    let (heard, last) = (Arc::new(Notify::new()), Arc::new(Mutex::new(None)));
    let mut session = SlowSession(site.session().await, Arc::clone(&heard));
    let own = Arc::clone(&last);
    let options = LoadOptions::default().timeout(Duration::from_secs(120)).on_event(move |event| {
        if let Event::Working { percent, rows: Some(rows), .. } = event {
            *own.lock().unwrap() = Some((percent, rows));
            heard.notify_one();
        }
    });
    site.loader().load_on(&mut session, &site.request("table = 't'", "a.csv"), options).await.unwrap();
    assert_eq!(*last.lock().unwrap(), Some((25, 3)));
}
