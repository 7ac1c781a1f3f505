//! A borrowed session is left as it was found, however and wherever its load ends.

use std::collections::BTreeSet;
use std::future::ready;
use std::sync::{Arc, Mutex};

use regex_lite::Regex;
use snowplan::request::Source;
use snowplan::{
    CancelToken, Dialect, Error, ErrorKind, LoadOptions, Loader, Report, Request, Session, SessionError,
    SessionErrorKind,
};

use crate::support::site::{Site, on_both_engines};
use crate::support::tap::Tap;

const EVERYTHING: &str = "table = 't'\nprimary_keys = ['id']\nreplication_keys = ['v']
    max_rejects = 1\ntrack_files = true\nforce = true
    deletes = { column = 'op', values = ['d'] }
    checks = [{ name = 'positive', condition = 'v > 0' }, { min_rows = 1 }]";

#[derive(Clone, Copy, Debug)]
enum Fault {
    None,
    /// The engine refuses the statement with this index.
    Fail(usize),
    /// The load is cancelled as the statement with this index is sent.
    Cancel(usize),
    /// The session ends up with everything that the load should have removed.
    NoCleanUp,
}

fn cleans_up(sql: &str) -> bool {
    ["DROP ", "UNSET ", "RESET ", "ROLLBACK"].iter().any(|verb| sql.starts_with(verb))
}

/// A service's session, with a temporary table and a variable of its own.
struct Lender {
    site: Site,
    loader: Loader,
    session: Option<Box<dyn Session>>,
    /// What the last load sent.
    sent: Vec<String>,
}

impl Lender {
    async fn new(site: Site) -> Self {
        site.put("a.csv", "id,v,op\n1,2,d\n2,2,u\n3,1,u\n3,2,u\n4,x,u\n");
        site.sql("CREATE TABLE probe (n BIGINT)").await;
        let session = Some(site.session().await);
        let mut lender = Self { loader: site.loader(), site, session, sent: Vec::new() };
        let set = if lender.site.account().is_some() { "SET own = 7" } else { "SET VARIABLE own = 7" };
        for sql in ["CREATE TEMPORARY TABLE own (n BIGINT)", set] {
            lender.ask(sql).await.unwrap();
        }
        lender
    }

    /// On Snowflake it reads through a temporary stage.
    fn request(&self, toml: &str) -> Request {
        let mut request = self.site.request(toml, "a.csv");
        if let Some(account) = self.site.account() {
            let (name, root) = (account.database(), account.root());
            std::fs::create_dir_all(root.join("s3").join(name)).unwrap();
            let staged = root.join(format!("internal/{name}/PUBLIC/LANDING/a.csv"));
            std::fs::copy(staged, root.join(format!("s3/{name}/a.csv"))).unwrap();
            account.sql(&format!("CREATE STORAGE INTEGRATION {name} STORAGE_ALLOWED_LOCATIONS = ('s3://{name}/')"));
            request.source = Source::url(format!("s3://{name}/"), name);
        }
        request
    }

    async fn ask(&mut self, sql: &str) -> Result<Vec<String>, SessionError> {
        let found = self.session.as_mut().unwrap().execute(sql, &[]).await?;
        Ok(found.rows.into_iter().map(|row| row.into_iter().flatten().collect::<Vec<_>>().join(" ")).collect())
    }

    /// Every load starts from the same tables, and so sends the same statements.
    async fn load(&mut self, request: &Request, fault: Fault) -> Result<Report, Error> {
        let table = "CREATE OR REPLACE TABLE t AS SELECT 1::BIGINT AS id, 1::BIGINT AS v UNION ALL SELECT 2, 1";
        self.site.sql(table).await;
        for side_table in ["t_rejects", "_snowplan_files", "_snowplan_memory_t", "_snowplan_turn_t"] {
            self.site.sql(&format!("DROP TABLE IF EXISTS {side_table}")).await;
        }
        let (sent, token) = (Arc::new(Mutex::new(Vec::new())), CancelToken::default());
        let (record, options) = (Arc::clone(&sent), LoadOptions::default().cancel_with(&token));
        let mut tap = Tap::before(self.session.take().unwrap(), move |sql: String| {
            let mut sent = record.lock().unwrap();
            let fails = match fault {
                Fault::Fail(at) => at == sent.len(),
                Fault::NoCleanUp => cleans_up(&sql) || sql == "COMMIT",
                Fault::Cancel(at) if at == sent.len() => {
                    token.cancel();
                    false
                }
                Fault::Cancel(_) | Fault::None => false,
            };
            sent.push(sql);
            ready(if fails { Err(SessionError::new(SessionErrorKind::Rejected, "injected")) } else { Ok(()) })
        });
        let outcome = self.loader.load_on(&mut tap, request, options).await;
        (self.session, self.sent) = (Some(tap.0), sent.lock().unwrap().clone());
        outcome
    }

    /// The kinds of thing in which the session differs from the one that was lent.
    async fn changes(&mut self) -> BTreeSet<&'static str> {
        let mut changes =
            if self.site.account().is_some() { self.on_snowflake().await } else { self.on_duckdb().await };
        if changes.contains("schema") {
            return changes;
        }
        assert_eq!(self.ask("SELECT COUNT(*) FROM own").await.unwrap(), ["0"]);
        // Another connection sees a write at once, unless a transaction is open.
        self.ask("INSERT INTO probe VALUES (1)").await.unwrap();
        changes.extend(self.site.sql("SELECT n FROM probe").await.rows.is_empty().then_some("transaction"));
        self.ask("DELETE FROM probe").await.unwrap();
        changes
    }

    async fn on_duckdb(&mut self) -> BTreeSet<&'static str> {
        let mut changes = BTreeSet::new();
        for (kind, sql, before) in [
            ("table", "SELECT table_name FROM duckdb_tables() WHERE temporary", "own"),
            ("variable", "SELECT name, value FROM duckdb_variables()", "own 7"),
            ("schema", "SELECT current_schema()", "main"),
        ] {
            changes.extend((self.ask(sql).await.unwrap() != [before]).then_some(kind));
        }
        changes
    }

    /// The stand-in lists only tables, so the rest is looked up by the names that the load used.
    async fn on_snowflake(&mut self) -> BTreeSet<&'static str> {
        let mut changes = BTreeSet::new();
        let tables = self.ask("SHOW TABLES IN DATABASE").await.unwrap();
        changes.extend((tables.iter().filter(|row| row.contains(" TEMPORARY")).count() != 1).then_some("table"));
        changes.extend((self.ask("SELECT CURRENT_SCHEMA()").await.unwrap() != ["PUBLIC"]).then_some("schema"));
        assert_eq!(self.ask("SELECT $own").await.unwrap(), ["7"]);
        let creating = self.sent.iter().filter(|sql| sql.starts_with("CREATE ") || sql.starts_with("SET "));
        let creating = creating.cloned().collect::<Vec<_>>().join("\n");
        for (kind, pattern, probe) in [
            ("stage", r"TEMPORARY STAGE (\S+)", "DESC STAGE "),
            ("format", r"TEMPORARY FILE FORMAT (\S+)", "DESC FILE FORMAT "),
            ("variable", r"\b(snowplan_\w+)", "SELECT $"),
        ] {
            let pattern = Regex::new(pattern).unwrap();
            let names: BTreeSet<String> = pattern.captures_iter(&creating).map(|found| found[1].into()).collect();
            for name in names {
                changes.extend(self.ask(&format!("{probe}{name}")).await.is_ok().then_some(kind));
            }
        }
        changes
    }

    #[track_caller]
    fn assert_none(&self, changes: &BTreeSet<&str>, when: impl std::fmt::Debug) {
        let starts: Vec<_> = self.sent.iter().map(|sql| sql.lines().next().unwrap()).collect();
        assert!(changes.is_empty(), "{changes:?} after {when:?}: {starts:#?}");
    }
}

async fn nothing_stays_after_a_load_in_any_mode(site: Site) {
    let mut lender = Lender::new(site).await;
    let everything = lender.request(EVERYTHING);
    let report = lender.load(&everything, Fault::None).await.unwrap();
    assert_eq!((report.inserted, report.updated, report.deleted, report.rejected), (1, 1, 1, 1));
    assert!(!report.warnings.concat().contains("clean-up"), "{report:?}");
    let changes = lender.changes().await;
    lender.assert_none(&changes, "everything");
    for toml in [
        "table = 't'\nmax_rejects = 1\nprimary_keys = ['id']",
        "table = 't'\nmax_rejects = 1\nprimary_keys = ['id']\nmode = 'insert-new'",
        "table = 't'\nmax_rejects = 1\nprimary_keys = ['id']\ndeletes = { column = 'op', values = ['d'], mode = 'soft' }",
        "table = 't'\nmax_rejects = 1\nmode = 'append'",
        "table = 't'\nmax_rejects = 1\nmode = 'replace'",
        "table = 't'\nmode = 'replace'\nrecreate = true",
        "table = 't'\nprimary_keys = ['id']\nsource.rows = [{ id = 5, v = 1 }]",
        "table = 'elsewhere.t'\nprimary_keys = ['id']",
    ] {
        let report = lender.load(&lender.site.request(toml, "a.csv"), Fault::None).await.unwrap();
        assert!(!report.warnings.concat().contains("clean-up"), "{toml}: {report:?}");
        let changes = lender.changes().await;
        lender.assert_none(&changes, toml);
    }
}

async fn nothing_stays_after_data_is_refused(site: Site) {
    let mut lender = Lender::new(site).await;
    for (good, bad) in [("max_rejects = 1", ""), ("v > 0", "v > 9"), ("['id']", "['absent']")] {
        let request = lender.site.request(&EVERYTHING.replace(good, bad), "a.csv");
        assert_eq!(lender.load(&request, Fault::None).await.unwrap_err().kind(), ErrorKind::DataRefused, "{bad}");
        let changes = lender.changes().await;
        lender.assert_none(&changes, bad);
    }
}

/// `fault` gives the one to set off at a statement, if any.
async fn nothing_stays_at_any_statement(site: Site, fault: fn(usize, &str) -> Option<Fault>) {
    let mut lender = Lender::new(site).await;
    let request = lender.request(EVERYTHING);
    lender.load(&request, Fault::None).await.unwrap();
    let commit = lender.sent.iter().position(|sql| sql == "COMMIT").unwrap();
    let faults: Vec<Fault> = (0..=commit).filter_map(|at| fault(at, &lender.sent[at])).collect();
    for fault in faults {
        lender.load(&request, fault).await.unwrap_err();
        let changes = lender.changes().await;
        lender.assert_none(&changes, fault);
    }
}

async fn nothing_stays_after_a_failure_at_any_statement(site: Site) {
    // The clean-up after a sampled plan may fail and the load go on.
    nothing_stays_at_any_statement(site, |at, sql| (!cleans_up(sql)).then_some(Fault::Fail(at))).await;
}

async fn nothing_stays_after_a_cancellation_at_any_statement(site: Site) {
    nothing_stays_at_any_statement(site, |at, sql| (sql != "COMMIT").then_some(Fault::Cancel(at))).await;
}

/// Shows that the tests above can fail, and that their load makes one of everything.
async fn without_its_clean_up_a_load_leaves_everything(site: Site) {
    let mut lender = Lender::new(site).await;
    let mut request = lender.request(EVERYTHING);
    // This is surveyed thoroughly at once, so that nothing is cleaned up on the way.
    request.source.decimal_separator = Some(".".into());
    lender.load(&request, Fault::NoCleanUp).await.unwrap_err();
    let mut expected = BTreeSet::from(["table", "transaction"]);
    expected.extend(if lender.site.account().is_some() { &["format", "stage"][..] } else { &["variable"] });
    assert_eq!(lender.changes().await, expected);
}

on_both_engines!(
    nothing_stays_after_a_load_in_any_mode,
    nothing_stays_after_data_is_refused,
    nothing_stays_after_a_failure_at_any_statement,
    nothing_stays_after_a_cancellation_at_any_statement,
    without_its_clean_up_a_load_leaves_everything,
);

/// Snowflake makes a new schema the current one.
#[tokio::test(flavor = "multi_thread")]
async fn a_load_that_stops_just_after_creating_a_schema_returns_to_the_old_one() {
    let mut lender = Lender::new(Site::new(Dialect::Snowflake)).await;
    lender.load(&lender.site.request("table = 'one.t'", "a.csv"), Fault::None).await.unwrap();
    let fault = Fault::Fail(lender.sent.iter().position(|sql| sql.starts_with("CREATE SCHEMA")).unwrap() + 1);
    lender.load(&lender.site.request("table = 'two.t'", "a.csv"), fault).await.unwrap_err();
    let changes = lender.changes().await;
    lender.assert_none(&changes, fault);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_request_cannot_change_the_role_or_warehouse_of_a_borrowed_session() {
    let mut lender = Lender::new(Site::new(Dialect::Snowflake)).await;
    for key in ["role", "warehouse"] {
        let request = lender.site.request(&format!("table = 't'\n{key} = 'other'"), "a.csv");
        assert_eq!(lender.load(&request, Fault::None).await.unwrap_err().kind(), ErrorKind::BadRequest);
        assert_eq!(lender.sent, [""; 0]);
    }
}
