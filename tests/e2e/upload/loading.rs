//! What a load of local files sends to Snowflake, and what it leaves there.

use std::io::Write;
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use snowplan::{CancelToken, Dialect, ErrorKind, Event, LoadOptions, Plan, PlanOptions};

use crate::inspection::terminal::on_terminal;
use crate::support::loads::{lines, load, sent, snowflake};
use crate::support::scene::{OLD, Scene};
use crate::support::tap::{When, tapped};

async fn scene() -> Scene {
    Scene::new(snowflake().uploading(), "merge", OLD).await
}

fn starting_with(statements: &[String], start: &str) -> usize {
    statements.iter().filter(|sql| sql.starts_with(start)).count()
}

#[tokio::test(flavor = "multi_thread")]
async fn the_survey_reads_no_file_on_the_warehouse_and_the_stage_is_private() {
    let rehearsal = scene().await.rehearse().await;
    let (survey, steps) = rehearsal.statements.split_at(rehearsal.first_step());
    assert!(!survey.iter().any(|sql| sql.contains('@') || sql.contains("batch/")), "{survey:#?}");
    assert_eq!(["CREATE TEMPORARY STAGE", "PUT", "COPY"].map(|start| starting_with(steps, start)), [1, 1, 1]);
    assert!(!steps.iter().any(|sql| sql.contains("ENCRYPTION") || sql.contains("b@x")), "{steps:#?}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_loaded_file_is_not_sent_again_and_a_namesake_elsewhere_keeps_its_entry() {
    let site = snowflake().uploading();
    let toml = "mode = 'append'\ntrack_files = true";
    site.put("a.csv", "id\n1\n");
    site.put("other/a.csv", "id\n2\n");
    load(&site, toml, "a.csv").await;
    let mut namesake = site.request(&format!("table = 't'\n{toml}"), "a.csv");
    namesake.folder.push("other");
    site.loader().load(&namesake).await.unwrap();
    for path in ["a.csv", "other/a.csv"] {
        assert_eq!(load(&site, toml, path).await.rows_read, 0);
    }
    assert_eq!(starting_with(&sent(&site), "PUT"), 2);
    assert_eq!(lines(&site, &["id"]).await, ["1", "2"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_file_that_changes_after_the_survey_is_not_sent() {
    let scene = scene().await;
    let file = scene.site.folder().join("batch/b.csv");
    let loader = tapped(&scene.site, move |when, sql| {
        if when == When::After && sql.starts_with("CREATE TEMPORARY STAGE") {
            std::fs::write(&file, "v,id,email\n7,8,f@x\n").unwrap();
        }
        async { Ok(()) }
    });
    let error = loader.load(&scene.request).await.unwrap_err();
    assert!(
        error.kind() == ErrorKind::DataRefused && error.message().contains("batch/b.csv is not the one"),
        "{error}"
    );
    assert_eq!(starting_with(&sent(&scene.site), "PUT"), 0);
    assert_eq!(scene.rows().await, OLD);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_plan_shows_the_upload_and_applies() {
    let scene = scene().await;
    let loader = scene.site.loader();
    let offline = loader.plan(&scene.request, PlanOptions::default().dialect(Dialect::Snowflake)).await.unwrap();
    assert!(offline.steps().any(|step| step.sql().starts_with("PUT ")));
    let folder = scene.site.folder().to_str().unwrap();
    assert!(offline.to_string().contains("Upload 2 files") && !offline.to_json().contains(folder), "{offline}");

    let facts = loader.facts(&scene.request).await.unwrap();
    let saved = loader.plan(&scene.request, PlanOptions::default().facts(facts)).await.unwrap().to_json();
    loader.apply(&Plan::from_json(&saved).unwrap().with_folder(folder), LoadOptions::default()).await.unwrap();
    assert_eq!(scene.rows().await, scene.new);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_borrowed_session_keeps_no_stage_after_a_load_or_a_cancelled_upload() {
    let scene = scene().await;
    let mut session = scene.site.session().await;
    for cancels in [true, false] {
        let (token, progress) = (CancelToken::default(), Arc::new(Mutex::new(Vec::new())));
        let seen = Arc::clone(&progress);
        let options = LoadOptions::default().cancel_with(&token).on_event(move |event| {
            if let Event::Uploading { sent, total, .. } = event {
                seen.lock().unwrap().push((sent, total));
                if cancels {
                    token.cancel();
                }
            }
        });
        let outcome = scene.site.loader().load_on(session.as_mut(), &scene.request, options).await;
        assert_eq!(outcome.err().map(|error| error.kind()), cancels.then_some(ErrorKind::Cancelled));
        assert_eq!(scene.rows().await, if cancels { OLD } else { scene.new });

        let created = sent(&scene.site).into_iter().rfind(|sql| sql.starts_with("CREATE TEMPORARY STAGE")).unwrap();
        let stage = created.split_whitespace().nth(3).unwrap();
        let error = session.execute(&format!("LIST @{stage}"), &[]).await.unwrap_err();
        assert!(error.message.contains("does not exist"), "{error}");
        let progress = progress.lock().unwrap();
        let total = progress[0].1;
        assert!(total > 0 && progress[0].0 == 0 && progress.is_sorted(), "{progress:?}");
        assert!(cancels || progress.last() == Some(&(total, total)), "{progress:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_program_uploads_standard_input_and_shows_a_terminal_the_bytes() {
    let site = snowflake().uploading();
    site.put("r.toml", "table = 't'\nsource.stage = '@landing/a.csv'");
    site.put("a.csv", "id\n1\n");
    let output = on_terminal(&site.program(&["load", "r.toml", "--source", "a.csv"])).output().unwrap();
    let shown = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && shown.contains("[############] 71 B/71 B [3/14] Upload 1 file"), "{shown}");

    let mut piped = site.program(&["load", "r.toml", "--source", "-"]);
    let mut child = piped.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"id\n2\n").unwrap();
    assert!(child.wait().unwrap().success());
    assert_eq!(lines(&site, &["id"]).await, ["1", "2"]);
}
