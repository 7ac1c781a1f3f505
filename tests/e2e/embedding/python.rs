//! The planner component gives another host, in another language, the same plan.

use std::process::{Command, Output};

use snowplan::{Dialect, Plan, PlanOptions};

use crate::support::scene::{OLD, Scene};
use crate::support::site::{Site, builder, on_both_engines, repository};
use crate::support::standin::python;

fn example(site: &Site, arguments: &[&str]) -> Output {
    let files = ["examples/python/plan.py", "host/planner.wasm"].map(|file| repository().join(file));
    Command::new(python()).args(files).args(arguments).current_dir(site.folder()).output().unwrap()
}

/// The host saves more beside a plan than the planner gives, so only the plan's own keys are taken.
fn assert_same(output: Output, plan: &Plan) {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let own: snowplan_model::plan::Plan = serde_json::from_str(&plan.to_json()).unwrap();
    assert_eq!(String::from_utf8(output.stdout).unwrap(), serde_json::to_string_pretty(&own).unwrap() + "\n");
}

async fn saved_facts_give_the_same_bytes(site: Site) {
    let scene = Scene::new(site, "merge", OLD).await;
    let (site, loader) = (&scene.site, scene.site.loader());
    site.put("batch/größe.csv", "id,v,email,名前\n9,1,e@x,x\n");
    let facts = loader.facts(&scene.request).await.unwrap();
    std::fs::write(site.folder().join("facts.json"), facts.as_json()).unwrap();
    let plan = loader.plan(&scene.request, PlanOptions::default().facts(facts).run_id("r1")).await.unwrap();
    let arguments = ["load.toml", "--facts", "facts.json", "--run-id", "r1", "--dialect", site.dialect().name()];
    assert_same(example(site, &arguments), &plan);
}

on_both_engines!(saved_facts_give_the_same_bytes);

#[tokio::test]
async fn with_no_facts_it_assumes_and_refuses_as_the_host_does() {
    let (site, loader) = (Site::new(Dialect::DuckDb), builder().build());
    let good = "table = 'a.t'\nprimary_keys = ['id']\ncolumns.id.type = 'int'\nsource.stage = '@landing/orders/'";
    let bad = good.replace("'int'", "'no such type'");
    site.put("good.toml", good);
    site.put("bad.toml", &bad);
    let plan = async |toml| loader.plan(&snowplan::request::parse(toml).unwrap(), PlanOptions::default()).await;
    assert_same(example(&site, &["good.toml"]), &plan(good).await.unwrap());

    let (output, error) = (example(&site, &["bad.toml"]), plan(&bad).await.unwrap_err());
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains(error.message()), "{output:?}");
}
