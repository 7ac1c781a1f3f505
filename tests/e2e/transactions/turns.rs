//! On Snowflake, one load is held before each of its statements in turn while another runs. They must end as they do when
//! one runs after the other.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use snowplan::{Error, Loader, Report, Request};
use tokio::sync::{mpsc, oneshot};

use crate::support::loads::{account, lines, load, snowflake};
use crate::support::site::{Site, builder};
use crate::support::table::Table;
use crate::support::tap::Tap;

const RANKED: &str = "primary_keys = ['id']\nreplication_keys = ['v']\n";
const WIDEN: &str = "schema_evolution = 'widen'\n";
const TAKING_TURN: &str = "UPDATE \"RAW\".\"_SNOWPLAN_TURN_";
const OLD: &str = "id,v,a\n1,1,1\n2,1,1\n";

/// Runs `request`, and `meanwhile` before its statement number `at`. That is told whether the load then holds a lock.
/// None if the load has fewer statements.
async fn held(
    site: &Site,
    request: &Request,
    at: usize,
    meanwhile: impl AsyncFnOnce(bool),
) -> Option<Result<Report, Error>> {
    let (sent, is_locking) = (AtomicUsize::new(0), AtomicBool::new(false));
    let (tell, mut told) = mpsc::unbounded_channel();
    let engine = Tap::before(site.engine(), move |sql| {
        let (release, released) = oneshot::channel::<()>();
        if sent.fetch_add(1, SeqCst) == at {
            tell.send((release, is_locking.load(SeqCst))).unwrap();
        }
        // Its first write in a transaction takes the turn.
        is_locking.store(sql != "COMMIT" && (is_locking.load(SeqCst) || is_turn_in_transaction(&sql)), SeqCst);
        async { released.await.or(Ok(())) }
    });
    let loader = apart(engine);
    let mut load = Box::pin(loader.load(request));
    let (release, is_locking) = tokio::select! {
        outcome = &mut load => return outcome.map(|_| None).unwrap(),
        hold = told.recv() => hold.unwrap(),
    };
    meanwhile(is_locking).await;
    drop(release);
    Some(load.await)
}

fn is_turn_in_transaction(sql: &str) -> bool {
    sql.starts_with(TAKING_TURN) && !sql.contains("replaced_table")
}

/// It shares no lock with other loaders, as if it were another process.
fn apart(engine: impl snowplan::Engine) -> Loader {
    builder().engine(engine).build()
}

async fn reset(site: &Site, toml: &str, old: Option<&str>) {
    site.sql("CREATE OR REPLACE SCHEMA raw").await;
    if old.is_some() {
        site.shared_loader().load(&request(site, toml, "old.csv")).await.unwrap();
    }
}

fn request(site: &Site, toml: &str, path: &str) -> Request {
    site.request(&format!("table = 'raw.t'\n{toml}"), path)
}

/// The table, and how many entries its memory has. No copy may be left.
async fn outcome(site: &Site) -> (Table, usize) {
    let tables = site.sql("SHOW TABLES IN SCHEMA raw").await.rows;
    assert!(!format!("{tables:?}").contains("_COPY_"), "{tables:?}");
    let remembered = site.try_sql("SELECT * FROM raw._snowplan_memory_t").await.map_or(0, |found| found.rows.len());
    (Table::read(site, "raw.t").await.unwrap(), remembered)
}

async fn race(toml: &str, old: Option<&str>, rows: [&str; 2]) {
    let site = snowflake();
    site.put("old.csv", old.unwrap_or_default());
    let names = if rows[0] == rows[1] { ["a.csv"; 2] } else { ["a.csv", "b.csv"] };
    names.iter().zip(rows).for_each(|(name, rows)| site.put(name, rows));
    let [one, other] = names.map(|name| request(&site, toml, name));
    let mut serial = Vec::new();
    for order in [[&one, &other], [&other, &one]] {
        reset(&site, toml, old).await;
        for request in order {
            site.shared_loader().load(request).await.unwrap();
        }
        serial.push(outcome(&site).await);
    }
    let (tell, mut told) = mpsc::unbounded_channel();
    let rival = apart(Tap::before(site.engine(), move |sql| {
        // These wait for the lock.
        if sql.starts_with("UPDATE") || sql.starts_with("ALTER TABLE") {
            tell.send(()).unwrap();
        }
        std::future::ready(Ok(()))
    }));
    for at in 0.. {
        reset(&site, toml, old).await;
        while told.try_recv().is_ok() {}
        let mut second = None;
        let meanwhile = async |is_locked: bool| {
            let (rival, other, (end, ended)) = (rival.clone(), other.clone(), oneshot::channel::<()>());
            second = Some(tokio::spawn(async move { (rival.load(&other).await, drop(end)).0 }));
            tokio::select! {
                _ = ended => {}
                _ = told.recv(), if is_locked => {}
            }
        };
        let Some(first) = held(&site, &one, at, meanwhile).await else { return assert!(at > 10) };
        for ended in [first, second.unwrap().await.unwrap()] {
            ended.unwrap_or_else(|error| panic!("held at {at}: {error}"));
        }
        let found = outcome(&site).await;
        assert!(serial.contains(&found), "held at {at}: {found:?} is none of {serial:?}");
    }
}

macro_rules! races {
    ($($name:ident: $toml:expr, $old:expr, $rows:expr;)+) => {$(
        #[tokio::test(flavor = "multi_thread")]
        async fn $name() {
            race(&$toml, $old, $rows).await;
        }
    )+};
}

const CHANGES: [&str; 2] = ["id,v,a\n1,2,2\n3,2,2\n", "id,v,a\n1,3,3\n3,1,3\n"];

races! {
    first_appends_of_one_file: "", None, [OLD; 2];
    first_histories: format!("{RANKED}mode = 'history'"), None, CHANGES;
    merges: RANKED, Some(OLD), CHANGES;
    inserts_of_new_keys: format!("{RANKED}mode = 'insert-new'"), Some(OLD), CHANGES;
    histories: format!("{RANKED}mode = 'history'"), Some(OLD), CHANGES;
    a_delete_and_a_late_row: format!("{RANKED}deletes = {{ column = 'a', values = [9] }}"), Some(OLD), ["id,v,a\n3,1,1\n", "id,v,a\n3,2,9\n"];
    partial_rows: format!("{RANKED}unchanged.null = true"), Some(OLD), ["id,v,a\n1,2,2\n", "id,v,a\n1,3,\n"];
    snapshots: "primary_keys = ['id']\nsnapshot.as_of.column = 'v'", Some(OLD), ["id,v,a\n3,2,2\n", "id,v,a\n1,3,3\n"];
    a_new_slice: "mode = 'replace'\nreplace_by = ['v']", Some(OLD), ["id,v,a\n3,2,2\n", "id,v,a\n4,2,3\n"];
    replaces: "mode = 'replace'", Some(OLD), CHANGES;
    recreations: "mode = 'replace'\nrecreate = true", Some(OLD), CHANGES;
    a_widening_held_beside_a_new_column: WIDEN, Some(OLD), ["id,v,a\n3,1,1.5\n", "id,v,a,b\n4,1,1,kept\n"];
    a_merge_held_beside_a_widening: format!("{RANKED}{WIDEN}"), Some(OLD), ["id,v,a\n3,1,1\n", "id,v,a\n3,2,1.5\n"];
}

/// The other program's row is in the table, or the load fails and names the table that has it.
#[tokio::test(flavor = "multi_thread")]
async fn a_widening_never_silently_loses_another_programs_row() {
    let (site, toml, mut warned) = (snowflake(), format!("{RANKED}{WIDEN}"), 0);
    site.put("old.csv", OLD);
    site.put("a.csv", "id,v,a\n3,1,1.5\n");
    for (at, commits_late) in (0..).flat_map(|at| [(at, false), (at, true)]) {
        reset(&site, &toml, Some(OLD)).await;
        let (mut writer, mut commit) = (site.session().await, None);
        let meanwhile = async |_| {
            for sql in ["BEGIN", "INSERT INTO raw.t (id, v, a) VALUES (7, 7, 7)"] {
                writer.execute(sql, &[]).await.unwrap();
            }
            let pause = std::time::Duration::from_millis(if commits_late { 150 } else { 0 });
            let task = tokio::spawn(async move {
                tokio::time::sleep(pause).await;
                writer.execute("COMMIT", &[]).await.unwrap();
            });
            if commits_late { commit = Some(task) } else { task.await.unwrap() }
        };
        let Some(ended) = held(&site, &request(&site, &toml, "a.csv"), at, meanwhile).await else { break };
        if let Some(commit) = commit {
            commit.await.unwrap();
        }
        let holder = ended.as_ref().err().map_or("raw.t", |error| {
            error.message().rsplit_once("are only in ").unwrap_or_else(|| panic!("{error}")).1
        });
        assert_eq!(site.sql(&format!("SELECT v FROM {holder} WHERE id = 7")).await.rows.len(), 1, "at {at}: {ended:?}");
        warned += usize::from(ended.is_err());
    }
    // Only between its last look at the old table and the swap.
    assert!((1..=4).contains(&warned), "{warned}");
}

#[tokio::test(flavor = "multi_thread")]
async fn turns_can_be_given_up() {
    let site = snowflake();
    site.put("a.csv", OLD);
    load(&site, &format!("{RANKED}take_turns = false"), "a.csv").await;
    assert_eq!((account(&site).sql("SHOW TABLES").rows.len(), lines(&site, &["id"]).await.len()), (1, 2));
}
