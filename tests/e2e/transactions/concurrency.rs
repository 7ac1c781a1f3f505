//! Two loads into one table at once.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use snowplan::Dialect;

use crate::support::scene::{OLD, Scene};
use crate::support::site::{Site, on_both_engines};
use crate::support::tap::{tapped, until};

const OTHER: &str = "table = 't'\nprimary_keys = ['id']\nreplication_keys = ['v']";

/// Both batches bring the new key 4.
async fn scene(site: Site, old: &'static [&'static str]) -> Scene {
    site.put("other.csv", "id,v\n4,5\n5,1\n");
    std::fs::write(site.folder().join("other.toml"), site.request_text(OTHER, "other.csv")).unwrap();
    Scene::new(site, "merge", old).await
}

async fn race(scene: &Scene) {
    let staging = Arc::new(Mutex::new(BTreeSet::new()));
    // On DuckDB the second load must not get this far, so the first only leaves it time to try.
    let patience = Duration::from_millis(if scene.site.account().is_some() { 60_000 } else { 300 });
    let loader = || {
        let staging = Arc::clone(&staging);
        tapped(&scene.site, move |_, sql| {
            let staging = Arc::clone(&staging);
            async move {
                if let Some(rest) = sql.strip_prefix("CREATE TEMPORARY TABLE ").filter(|rest| !rest.contains(" AS\n")) {
                    staging.lock().unwrap().insert(rest.split_whitespace().next().unwrap().to_lowercase());
                    let _ = tokio::time::timeout(patience, until(|| staging.lock().unwrap().len() > 1)).await;
                }
                Ok(())
            }
        })
    };
    let (one, two, other) = (loader(), loader(), scene.site.request(OTHER, "other.csv"));
    let (first, second) = tokio::join!(one.load(&scene.request), two.load(&other));
    let (first, second) = (first.unwrap(), second.unwrap());
    assert_ne!(first.run_id, second.run_id);
    for report in [&first, &second] {
        assert!(staging.lock().unwrap().iter().any(|name| name.contains(&format!("t_temp_{}", report.run_id))));
    }
    let rows = scene.rows().await;
    assert_eq!((first.inserted + second.inserted) as usize, rows.len() - scene.old.len());
}

async fn two_loaders_lose_no_rows(site: Site) {
    let scene = scene(site, OLD).await;
    race(&scene).await;
    assert_eq!(scene.rows().await, ["1|1", "2|2", "3|2", "4|5", "5|1"]);
}

async fn two_first_loads_lose_no_rows(site: Site) {
    let scene = scene(site, &[]).await;
    race(&scene).await;
    assert_eq!(scene.rows().await, ["2|2", "3|2", "4|5", "5|1"]);
}

async fn of_two_processes_each_loads_or_fails_cleanly(site: Site) {
    let scene = scene(site, &[]).await;
    let load = |request| scene.site.program(&["load", request]);
    let start = |request| (request, load(request).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap());
    let ended = ["load.toml", "other.toml"].map(start).map(|(request, run)| (request, run.wait_with_output().unwrap()));
    assert!(ended.iter().any(|(_, output)| output.status.success()), "{ended:?}");
    for (request, output) in ended.iter().filter(|(_, output)| !output.status.success()) {
        assert_eq!((scene.site.dialect(), output.status.code()), (Dialect::DuckDb, Some(1)), "{output:?}");
        assert!(String::from_utf8_lossy(&output.stderr).contains("locked by another process"), "{output:?}");
        assert!(load(request).output().unwrap().status.success());
    }
    assert_eq!(scene.rows().await, ["2|2", "3|2", "4|5", "5|1"]);
}

on_both_engines!(two_loaders_lose_no_rows, two_first_loads_lose_no_rows, of_two_processes_each_loads_or_fails_cleanly);
