//! Combinations that have no meaning, hazards, and saved plans.

use snowplan::{Dialect, Hazard, LoadOptions, Plan, PlanOptions};

use super::{RANKED, REMEMBERED, feed};
use crate::support::advice::follow;
use crate::support::site::{Site, on_both_engines};

const ROWS: &str = "id,v,op,a\n1,1,u,x\n";

#[tokio::test(flavor = "multi_thread")]
async fn a_combination_with_no_meaning_says_why_and_what_to_set() {
    let site = Site::new(Dialect::DuckDb);
    site.put("a.csv", ROWS);
    let (keyed, history) = ("primary_keys = ['id']\n", format!("mode = 'history'\n{RANKED}"));
    for (request, cause) in [
        (format!("{RANKED}history.ignore = ['a']"), "[history] means nothing"),
        (format!("{RANKED}mode = 'insert-new'\nunchanged.null = true"), "keeps cells of a live row"),
        (format!("{RANKED}mode = 'replace'\nsnapshot = {{}}"), "compares the batch's keys"),
        (format!("{REMEMBERED}mode = 'replace'"), "sets later changes"),
        (format!("{REMEMBERED}snapshot = {{}}"), "says which keys exist"),
        (format!("{REMEMBERED}stable_columns = ['a']"), "stable_columns need every row"),
        (format!("{keyed}deletes = {{ column = 'op', values = ['d'], remember = true }}"), "needs a rank"),
        (format!("{keyed}unchanged = {{}}"), "does not say which cells"),
        (format!("{history}deletes = {{ column = 'op', values = ['d'], mode = 'soft' }}"), "nothing to mark"),
        (format!("{history}snapshot.as_of = 1"), "as_of is the rank"),
        (format!("{keyed}replace_by = ['a']"), "which rows a replace removes"),
        ("mode = 'replace'\nreplace_by = ['a']\nrecreate = true".into(), "keeps rows of the old"),
    ] {
        site.sql("DROP TABLE IF EXISTS t").await;
        follow(&site, &request, "a.csv", &[cause]).await;
    }
}

async fn each_has_its_hazard_and_its_saved_plan_applies(site: Site) {
    for (toml, hazard) in [
        (format!("{REMEMBERED}unchanged.absent = true"), Hazard::DeletesRows),
        (format!("mode = 'history'\n{RANKED}"), Hazard::RewritesHistory),
        ("primary_keys = ['id']\nsnapshot.as_of = 7".into(), Hazard::DeletesMissingRows),
        ("mode = 'replace'\nreplace_by = ['id']".into(), Hazard::ReplacesSlice),
    ] {
        site.sql("DROP TABLE IF EXISTS t").await;
        let (loader, request) = (site.shared_loader(), site.request(&format!("table = 't'\n{toml}"), "batch.csv"));
        site.put("batch.csv", ROWS);
        loader.plan(&request, PlanOptions::default()).await.unwrap();
        feed(&site, &toml, ROWS).await;
        site.put("batch.csv", "id,v,op,a\n2,2,u,y\n");
        let plan =
            loader.plan(&request, PlanOptions::default().facts(loader.facts(&request).await.unwrap())).await.unwrap();
        assert!(plan.steps().any(|step| step.hazards() == [hazard]), "{toml}");
        let file = site.folder().join("plan.json");
        std::fs::write(
            site.folder().join("load.toml"),
            site.request_text(&format!("table = 't'\n{toml}"), "batch.csv"),
        )
        .unwrap();
        std::fs::write(&file, plan.to_json()).unwrap();
        let saved = Plan::read(file, Some(&site.folder().join("load.toml"))).unwrap();
        assert_eq!(loader.apply(&saved, LoadOptions::default()).await.unwrap().inserted, 1, "{toml}");
    }
}

on_both_engines!(each_has_its_hazard_and_its_saved_plan_applies);
