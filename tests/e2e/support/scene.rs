//! The table and batch that the tests of failure share.

use std::sync::{Arc, Mutex};

use serde_json::json;
use snowplan::{Event, LoadOptions, Plan, Report, Request};

use super::site::Site;
use super::tap::{When, tapped};

pub(crate) const OLD: &[&str] = &["1|1", "2|1"];
const MEMORY: &str = "_snowplan_memory_t";
const SIDE_TABLES: [&str; 2] = ["_snowplan_files", MEMORY];

/// A table `t`, and a batch of two files that repeats a key and brings a new, tagged column. The request is in
/// `load.toml` too.
pub(crate) struct Scene {
    pub(crate) site: Site,
    pub(crate) request: Request,
    pub(crate) old: &'static [&'static str],
    pub(crate) new: &'static [&'static str],
}

/// A load that met no fault.
pub(crate) struct Rehearsal {
    pub(crate) report: Report,
    pub(crate) plan: Plan,
    /// The survey's statements, then the plan's.
    pub(crate) statements: Vec<String>,
    /// How many had been sent as each step began.
    starts: Vec<usize>,
}

impl Rehearsal {
    /// The index among all statements of the plan's first.
    pub(crate) fn first_step(&self) -> usize {
        self.starts[0]
    }

    /// The indexes of a step's statements. One with an `only_if` may have two.
    pub(crate) fn sent_by(&self, step: usize) -> std::ops::Range<usize> {
        self.starts[step]..self.starts.get(step + 1).copied().unwrap_or(self.statements.len())
    }
}

impl Scene {
    /// `kind` is a mode, or another kind of load that is listed here. With no `old` rows there is no table.
    pub(crate) async fn new(site: Site, kind: &str, old: &'static [&'static str]) -> Self {
        const EVERY_ROW: &[&str] = &["1|1", "2|1", "2|2", "3|1", "3|2", "4|1"];
        const MERGED: &[&str] = &["1|1", "2|2", "3|2", "4|1"];
        const REPLACED: &[&str] = &["2|2", "3|2", "4|1"];
        let (settings, new): (&str, &[&str]) = match kind {
            "append" => ("mode = 'append'", EVERY_ROW),
            "merge" => ("mode = 'merge'", if old == OLD { MERGED } else { REPLACED }),
            "replace" => ("mode = 'replace'", REPLACED),
            "history" => ("mode = 'history'", EVERY_ROW),
            "remembered deletes" => (
                "deletes = { column = 'email', values = ['b@x'], remember = true }",
                &["1|1", "3|2", "4|1", "1 remembered"],
            ),
            "partial rows" => ("unchanged.values = ['d@x']", &["1|1", "2|2", "3|2", "4|1", "2 remembered"]),
            "snapshot" => ("snapshot.as_of = 2026-01-02", &["2|2", "3|2", "4|1", "1 remembered"]),
            "slice" => ("mode = 'replace'\nreplace_by = ['id']", MERGED),
            "debezium" => ("source.changes = 'debezium'", &["2|2", "3|2", "4|1", "1 remembered"]),
            _ => panic!("no scene is called {kind}"),
        };
        if kind == "debezium" {
            let event = |op: &str, lsn: u8, id: u8, v: u8| {
                let row = json!({ "id": id, "v": v, "email": "b@x" });
                let (before, after) = if op == "d" { (row, json!(null)) } else { (json!(null), row) };
                format!("{}\n", json!({ "op": op, "before": before, "after": after, "source": { "lsn": lsn } }))
            };
            site.put("batch/a.jsonl", [event("d", 1, 1, 1), event("u", 2, 2, 2), event("c", 3, 3, 1)].concat());
            site.put("batch/b.jsonl", [event("u", 4, 3, 2), event("c", 5, 4, 1)].concat());
        } else {
            // A key in two files of a snapshot would make them two snapshots.
            let (first, last) = if kind == "snapshot" { ("", "3,1,c@x\n") } else { ("3,1,c@x\n", "") };
            site.put("batch/a.csv", format!("id,v,email\n2,2,b@x\n{first}"));
            site.put("batch/b.csv", format!("id,v,email\n{last}3,2,d@x\n4,1,e@x\n"));
        }
        if let Some(account) = site.account() {
            account.sql("CREATE TAG IF NOT EXISTS pii");
        }
        let keys = match kind {
            "append" => "",
            "debezium" | "snapshot" => "primary_keys = ['id']",
            _ => "primary_keys = ['id']\nreplication_keys = ['v']",
        };
        let database = site.database();
        let tags = format!("tag_schema = '{database}.public'\ncolumns.email.tags.pii = 'email'");
        let toml = format!("table = 't'\n{settings}\n{keys}\n{tags}");
        std::fs::write(site.folder().join("load.toml"), site.request_text(&toml, "batch/")).unwrap();
        let scene = Self { request: site.request(&toml, "batch/"), site, old, new };
        scene.reset().await;
        scene
    }

    pub(crate) async fn reset(&self) {
        let create = "CREATE OR REPLACE TABLE t AS SELECT 1::BIGINT AS id, 1::BIGINT AS v UNION ALL SELECT 2, 1";
        for table in self.site.tables().await {
            if SIDE_TABLES.contains(&table.as_str()) {
                self.site.sql(&format!("DROP TABLE {table}")).await;
            }
        }
        if let Some(account) = self.site.account() {
            account.sql("DROP TABLE IF EXISTS _snowplan_turn_t");
        }
        self.site.sql(if self.old.is_empty() { "DROP TABLE IF EXISTS t" } else { create }).await;
    }

    /// What another connection finds in `t`, and how many rows its memory has. It must find no staging table, and no
    /// untagged e-mail column.
    pub(crate) async fn rows(&self) -> Vec<String> {
        let mut tables = self.site.tables().await;
        let mut remembered = None;
        if tables.iter().any(|table| table == MEMORY) {
            let count = self.site.sql(&format!("SELECT * FROM {MEMORY}")).await.rows.len();
            remembered = (count > 0).then(|| format!("{count} remembered"));
        }
        tables.retain(|table| !SIDE_TABLES.contains(&table.as_str()));
        if tables.is_empty() {
            return Vec::new();
        }
        assert_eq!(tables, ["t"]);
        let found = self.site.sql("SELECT * FROM t ORDER BY id, v").await;
        if self.site.account().is_some() && found.columns.iter().any(|column| column == "EMAIL") {
            let tags =
                "SELECT column_name, tag_value FROM TABLE(information_schema.tag_references_all_columns('t', 'table'))";
            assert_eq!(self.site.sql(tags).await.rows, [[Some("EMAIL".into()), Some("email".into())]]);
        }
        let at = |name| found.columns.iter().position(|column| column.eq_ignore_ascii_case(name)).unwrap();
        let line = |row: &Vec<Option<String>>| ["id", "v"].map(|name| row[at(name)].as_deref().unwrap()).join("|");
        found.rows.iter().map(line).chain(remembered).collect()
    }

    /// Loads, and puts the table back.
    pub(crate) async fn rehearse(&self) -> Rehearsal {
        let (sent, planned) = (Arc::new(Mutex::new(Vec::new())), Arc::new(Mutex::new(None)));
        let (record, keep) = (Arc::clone(&sent), Arc::clone(&planned));
        let loader = tapped(&self.site, move |when, sql| {
            record.lock().unwrap().extend((when == When::Before).then_some(sql));
            async { Ok(()) }
        });
        let so_far = Arc::clone(&sent);
        let options = LoadOptions::default().on_event(move |event| match (event, &mut *keep.lock().unwrap()) {
            (Event::Planned { plan, .. }, kept) => *kept = Some((plan, Vec::new())),
            (Event::StepStarted { .. }, Some((_, starts))) => starts.push(so_far.lock().unwrap().len()),
            _ => {}
        });
        let report = loader.load_with(&self.request, options).await.unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(self.rows().await, self.new);
        self.reset().await;
        let ((plan, starts), statements) = (planned.lock().unwrap().take().unwrap(), sent.lock().unwrap().clone());
        Rehearsal { report, plan, statements, starts }
    }
}

/// For each kind of load, defines `NAME::KIND::duckdb` and `NAME::KIND::snowflake`, which run the async function `NAME`
/// on its scene.
macro_rules! in_scenes {
    ($name:ident: $($kind:ident),+) => {
        mod $name {$(
            async fn $kind(site: $crate::support::site::Site) {
                use $crate::support::scene::{OLD, Scene};
                super::$name(Scene::new(site, &stringify!($kind).replace('_', " "), OLD).await).await;
            }
            $crate::support::site::on_both_engines!($kind);
        )+}
    };
}
pub(crate) use in_scenes;
