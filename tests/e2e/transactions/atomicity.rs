//! Readers see all of a load or none of it.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};

use snowplan::{Event, LoadOptions};

use crate::support::scene::{OLD, Scene, in_scenes};
use crate::support::site::{Site, on_both_engines};
use crate::support::tap::{When, tapped};

async fn appears_at_one_step(scene: Scene) {
    let scene = Arc::new(scene);
    let (seen, publishing) = (Arc::new(Mutex::new(Vec::new())), Arc::new(AtomicUsize::new(0)));
    let (reader, record) = (Arc::clone(&scene), Arc::clone(&seen));
    let loader = tapped(&scene.site, move |when, _| {
        let (reader, record) = (Arc::clone(&reader), Arc::clone(&record));
        async move {
            if when == When::After {
                let rows = reader.rows().await;
                record.lock().unwrap().push(rows);
            }
            Ok(())
        }
    });
    let (so_far, note, publishing_step) = (Arc::clone(&seen), Arc::clone(&publishing), AtomicUsize::new(0));
    let options = LoadOptions::default().on_event(move |event| match event {
        Event::Planned { plan, .. } => {
            publishing_step.store(plan.steps().position(|step| step.publishes()).unwrap() + 1, SeqCst);
        }
        Event::StepStarted { number, .. } if number == publishing_step.load(SeqCst) => {
            note.store(so_far.lock().unwrap().len(), SeqCst);
        }
        _ => {}
    });
    loader.load_with(&scene.request, options).await.unwrap();
    let seen = seen.lock().unwrap();
    let (before, after) = seen.split_at(publishing.load(SeqCst));
    assert!(!before.is_empty() && before.iter().all(|rows| rows == scene.old), "{seen:?}");
    assert!(!after.is_empty() && after.iter().all(|rows| rows == scene.new), "{seen:?}");
}

in_scenes!(appears_at_one_step: merge, replace, append, history, remembered_deletes, partial_rows, snapshot, slice, debezium);

async fn a_first_merge_appears_at_one_step(site: Site) {
    appears_at_one_step(Scene::new(site, "merge", &[]).await).await;
}

async fn a_first_replace_appears_at_one_step(site: Site) {
    appears_at_one_step(Scene::new(site, "replace", &[]).await).await;
}

async fn a_copy_that_fails_runs_no_merge(site: Site) {
    let scene = Arc::new(Scene::new(site, "merge", OLD).await);
    let sent = Arc::new(Mutex::new(Vec::new()));
    let (record, writer) = (Arc::clone(&sent), Arc::clone(&scene));
    let loader = tapped(&scene.site, move |_, sql| {
        // After the survey, so that it is the copy that meets the damage.
        if sql.starts_with("CREATE TEMPORARY TABLE") {
            writer.site.put("batch/b.csv", "id,v,email\n3,2,d@x\n4,1,\"e@x\n");
        }
        // And likewise after the thorough survey that follows.
        if sql.starts_with("DROP TABLE") {
            writer.site.put("batch/b.csv", "id,v,email\n3,2,d@x\n4,1,e@x\n");
        }
        record.lock().unwrap().push(sql);
        async { Ok(()) }
    });
    let error = loader.load(&scene.request).await.unwrap_err();
    assert!(error.step().unwrap().contains("Copy") && !error.to_string().contains("@x"), "{error}");
    assert!(
        !sent.lock().unwrap().iter().any(|sql| ["MERGE", "BEGIN", "ALTER"].iter().any(|verb| sql.starts_with(verb)))
    );
    assert_eq!(scene.rows().await, OLD);
}

on_both_engines!(
    a_first_merge_appears_at_one_step,
    a_first_replace_appears_at_one_step,
    a_copy_that_fails_runs_no_merge,
);
