//! `kill -9` of the program at each step.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Instant;

use serde_json::json;
use snowplan::Dialect;

use crate::support::scene::{OLD, Scene};
use crate::support::site::Site;
use crate::support::tap::until;

#[tokio::test(flavor = "multi_thread")]
async fn a_kill_before_or_after_any_step_leaves_the_old_rows_or_the_new_on_snowflake() {
    let scene = Scene::new(Site::new(Dialect::Snowflake), "merge", OLD).await;
    let (rehearsal, account, loader) = (scene.rehearse().await, scene.site.account().unwrap(), scene.site.loader());
    let publishing = rehearsal.plan.steps().position(|step| step.publishes()).unwrap();
    let logged = || account.log()["statements"].as_array().unwrap().len();
    for at in 0..rehearsal.plan.steps().len() {
        for when in ["before", "after"] {
            let (nth, earlier) = (rehearsal.first_step() + at, logged());
            account.faults(json!([{ "action": "hold", "nth": nth, "when": when }]));
            let mut program = scene.site.program(&["load", "load.toml"]).spawn().unwrap();
            until(|| account.held() == 1).await;
            program.kill().unwrap();
            program.wait().unwrap();
            let is_published = at > publishing || (at == publishing && when == "after");
            assert_eq!(scene.rows().await, if is_published { scene.new } else { OLD }, "{when} step {at}");

            // A statement that was on its way still runs, beside the next load.
            account.release();
            until(|| logged() > earlier + nth).await;
            account.idle();
            loader.load(&scene.request).await.unwrap();
            assert_eq!(scene.rows().await, scene.new, "{when} step {at}");
            scene.reset().await;
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_kill_inside_any_step_leaves_the_old_rows_or_the_new_on_duckdb() {
    let site = Site::new(Dialect::DuckDb);
    let toml = "table = 't'\nprimary_keys = ['id']\nreplication_keys = ['v']";
    let batch: String = (0..60_000).map(|n| format!("{},{}\n", n / 2, 2 + n % 2)).collect();
    site.put("big.csv", format!("id,v\n{batch}"));
    site.put("load.toml", site.request_text(toml, "big.csv"));
    let reset = || site.sql("CREATE OR REPLACE TABLE t AS SELECT range AS id, 1 AS v FROM range(-10000, 10000)");
    let totals = async || site.sql("SELECT concat_ws('|', COUNT(*), SUM(v)) FROM t").await.rows[0][0].clone().unwrap();
    let (old, new) = ("20000|20000", "40000|100000");
    let start = || {
        let mut program = site.program(&["load", "load.toml", "--verbose"]);
        let mut program = program.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(program.stderr.take().unwrap()).lines();
        (program, lines.map(Result::unwrap).filter(|line| line.starts_with('[')))
    };

    reset().await;
    let (mut program, steps) = start();
    let mut times: Vec<Instant> = steps.map(|_| Instant::now()).collect();
    times.push(Instant::now());
    assert!(program.wait().unwrap().success() && times.len() > 5);
    for (at, span) in times.windows(2).enumerate() {
        reset().await;
        let (mut program, mut steps) = start();
        let step = steps.nth(at).unwrap();
        std::thread::sleep((span[1] - span[0]) / 2);
        program.kill().unwrap();
        program.wait().unwrap();
        let found = totals().await;
        assert!(found == old || found == new, "{step}: {found}");
        assert_eq!(site.tables().await, ["t"], "{step}");
        site.loader().load(&site.request(toml, "big.csv")).await.unwrap();
        assert_eq!(totals().await, new, "{step}");
    }
}
