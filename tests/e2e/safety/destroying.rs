//! A load that would destroy stops, and one that may counts what it removes.

use snowplan::{ErrorKind, LoadOptions, PlanOptions};

use super::{KEYED, feed, file, refused};
use crate::support::advice::follow;
use crate::support::loads::{lines, load};
use crate::support::site::{Site, on_both_engines, on_every_site};

on_both_engines!(a_cut_file_does_not_gut_a_table, nor_a_slice, a_columns_values_neither_go_nor_go_stale);
on_every_site!(a_saved_plan_pins_its_files_content);

fn rows(day: u32, count: u32) -> String {
    (0..count).map(|id| format!("{day}{id:02},{day}\n")).collect()
}

async fn a_cut_file_does_not_gut_a_table(site: Site) {
    for toml in ["mode = 'replace'".into(), format!("{KEYED}snapshot = {{}}")] {
        // A share of 19 rows says little.
        for count in [19, 1, 40, 20] {
            feed(&site, &toml, &format!("id,day\n{}", rows(1, count))).await;
        }
        let report = follow(&site, &toml, file(&site, &format!("id,day\n{}", rows(1, 9))), &["would lose: 11"]).await;
        assert_eq!((report.deleted - report.inserted, lines(&site, &["id"]).await.len()), (11, 9));
    }
    feed(&site, "mode = 'replace'", &format!("id,day\n{}", rows(1, 40))).await;
    assert_eq!(feed(&site, "mode = 'replace'\nallow_empty = true", "id,day\n").await.deleted, 40);
}

async fn nor_a_slice(site: Site) {
    let toml = "mode = 'replace'\nreplace_by = ['day']";
    feed(&site, toml, &format!("id,day\n{}{}", rows(1, 20), rows(2, 20))).await;
    let straggler = file(&site, &format!("id,day\n{}{}", rows(1, 1), rows(2, 60)));
    let report = follow(&site, toml, straggler, &["day = \"1\": it has 20, and the batch 1"]).await;
    assert_eq!((report.deleted, report.inserted), (40, 61));
}

async fn a_columns_values_neither_go_nor_go_stale(site: Site) {
    feed(&site, "mode = 'replace'", "id,email,note\n1,a@x,\n").await;
    feed(&site, "mode = 'replace'", "id,email\n1,b@x\n").await;
    follow(&site, "mode = 'replace'", file(&site, "id\n1\n"), &["lacks the column email"]).await;

    let mapped = format!("{KEYED}columns.email.from = 'Mail'");
    feed(&site, &mapped, "id,Mail\n1,c@x\n").await;
    follow(&site, &mapped, file(&site, "id,E Post\n1,d@x\n"), &["lacks email", "E Post"]).await;
    assert_eq!(lines(&site, &["email"]).await, ["d@x"]);
    site.sql("INSERT INTO t (id) VALUES (1)").await;
    refused(&site, KEYED, file(&site, "id,email\n1,e@x\n"), &["several rows for a key"]).await;
}

async fn a_saved_plan_pins_its_files_content(site: Site) {
    feed(&site, KEYED, "id,price\n1,1.00\n").await;
    let (loader, request) =
        (site.shared_loader(), site.request(&format!("table = 't'\n{KEYED}"), file(&site, "id,price\n1,5.00\n")));
    let plan =
        loader.plan(&request, PlanOptions::default().facts(loader.facts(&request).await.unwrap())).await.unwrap();
    file(&site, "id,price\n1,9.00\n");
    let error = loader.apply(&plan, LoadOptions::default()).await.unwrap_err();
    assert!(
        error.kind() == ErrorKind::StalePlan && error.to_string().contains("batch.csv has other content"),
        "{error}"
    );

    // Another load may come between the plan and its turn.
    site.put("other.csv", "id,price\n2,2.00\n");
    load(&site, KEYED, "other.csv").await;
    file(&site, "id,price\n1,5.00\n");
    loader.apply(&plan, LoadOptions::default()).await.unwrap();
    assert_eq!(lines(&site, &["price"]).await, ["2", "5"]);
}
