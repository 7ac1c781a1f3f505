//! `facts`, `plan` and `apply`, of a pipeline.

use serde_json::Value;
use snowplan::{Facts, Pipeline, PipelinePlan, PlanOptions};

use super::{FIRST, SECOND, SHOP, day, exits, shop, stock, text, together, write};
use crate::support::site::{Site, builder, on_every_site, program, repository};

fn offline(site: &Site, args: &[&str], status: i32) -> (String, String) {
    exits(program(site.folder()).args(args), status)
}

fn save(site: &Site, ds: &str) -> String {
    write(site, "facts.json", &exits(&mut site.program(&["facts", "p.toml", "--var", ds]), 0).0);
    let (plan, _) = offline(site, &["plan", "p.toml", "--var", ds, "--facts", "facts.json", "--format", "json"], 0);
    write(site, "plan.json", &plan);
    plan
}

async fn a_saved_plan_runs_unless_any_of_it_has_changed(site: Site) {
    stock(&site);
    // The first load creates the record of files, which the second's plan did not find.
    write(
        &site,
        "p.toml",
        &text(
            &site,
            &format!("{SHOP}[[loads]]\ntable = 'inline'\ntrack_files = false\nsource.rows = [{{ id = '${{ds}}' }}]"),
        ),
    );
    save(&site, "ds=1");
    let (results, messages) = exits(&mut site.program(&["apply", "plan.json"]), 0);
    assert_eq!((results.lines().count(), messages.as_str()), (3, ""));
    assert_eq!(shop(&site).await, FIRST);

    write(&site, "p.toml", &text(&site, &together(SHOP)));
    let plan = save(&site, "ds=2");
    let (script, _) = offline(&site, &["plan", "plan.json", "--format", "sql"], 0);
    assert_eq!([script.matches("\nBEGIN;").count(), script.matches("\nCOMMIT;").count()], [1, 1], "{script}");
    let (summary, _) =
        offline(&site, &["plan", "p.toml", "--var", "ds=2", "--facts", "facts.json", "--only", "lines"], 0);
    assert!(
        summary.to_lowercase().starts_with("merge 1 file into lines") && !summary.to_lowercase().contains("orders"),
        "{summary}"
    );

    let mut edited: Value = serde_json::from_str(&plan).unwrap();
    edited["together"]["steps"].as_array_mut().unwrap().pop();
    write(&site, "edited.json", &edited.to_string());
    assert!(offline(&site, &["plan", "edited.json"], 0).1.contains("not those of its loads"));
    assert!(exits(&mut site.program(&["apply", "edited.json"]), 1).1.contains("not those of its loads"));

    exits(&mut site.program(&["apply", "plan.json", "--dry-run"]), 0);
    exits(&mut site.program(&["apply", "plan.json", "--deny", "alters-table"]), 1);
    site.sql("ALTER TABLE lines ADD COLUMN note VARCHAR").await;
    let (_, messages) = exits(&mut site.program(&["apply", "plan.json"]), 1);
    assert!(messages.contains("lines: the plan cannot be applied: the table has changed"), "{messages}");
    assert_eq!(shop(&site).await, FIRST);
    save(&site, "ds=2");

    exits(&mut site.program(&["apply", "plan.json"]), 0);
    assert_eq!(shop(&site).await, SECOND);
}

on_every_site!(a_saved_plan_runs_unless_any_of_it_has_changed);

#[tokio::test]
async fn the_first_format_of_plans_and_facts_is_still_read() {
    let (folder, loader) = (repository().join("tests/stored/pipeline-v1"), builder().build());
    let saved = PipelinePlan::read(folder.join("plan.json"), Some(&folder.join("pipeline.toml"))).unwrap();
    assert_eq!(saved.warnings(), [""; 0]);
    let reviewed = loader.review_pipeline(&saved, PlanOptions::default()).await.unwrap();
    let pipeline = Pipeline::read(folder.join("pipeline.toml"), &day("2")).unwrap();
    let options = PlanOptions::default().facts(Facts::read(folder.join("facts.json")).unwrap());
    let planned = loader.plan_pipeline(&pipeline, options).await.unwrap();
    assert!(planned.to_sql().contains("Publish 2 loads together") && planned.to_sql() == reviewed.to_sql());
}
