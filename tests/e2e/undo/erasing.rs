//! An erased key is in none of snowplan's tables, and nothing brings it back.

use snowplan::Command;

use super::{BATCH, DELETING, KEYED, actions, cells, command, feed, key, refused, run_advised, undo, verify};
use crate::support::loads::{lines, load, sent};
use crate::support::site::{Site, on_both_engines};

const ANN: &str = "ann@example.com";

async fn assert_nowhere(site: &Site) {
    for table in site.tables().await {
        let rows = cells(site, &table).await;
        assert!(!rows.concat().contains("ann"), "{table}: {rows:?}");
    }
}

async fn erases(site: Site, toml: &str) {
    let rows = |v: u8, op: &str| format!("id,v,op,a\n{ANN},{v},{op},anna{v}\nbob,{v},u,b{v}\n");
    for (v, op) in [(1, "u"), (2, "d"), (3, "u")] {
        feed(&site, &toml.replace("DAY", &format!("2026-01-0{v}")), &rows(v, op)).await;
    }
    let toml = &toml.replace("DAY", "2026-01-04");
    let erased = command(&site, toml, Command::Erase(key("id", ANN))).await;
    assert!(erased.counts["deleted"] > 0 && erased.counts["unjournaled"] > 0, "{erased}");
    assert_nowhere(&site).await;
    assert!(site.account().is_none() || sent(&site).iter().all(|sql| !sql.contains(ANN)));
    assert!(command(&site, toml, Command::Why(key("id", ANN))).await.to_string().contains("the key is erased"));

    let report = feed(&site, toml, &rows(4, "u")).await;
    assert!(
        report.notes.contains(&"skipped rows of erased keys: 1".into()) && report.warnings.is_empty(),
        "{report:?}"
    );
    assert!(command(&site, toml, Command::Verify { allow_extra: true }).await.counts["missing"] == 0);
    for _ in 0..2 {
        command(&site, toml, undo("last")).await;
        assert_nowhere(&site).await;
    }
    assert!(lines(&site, &["a"]).await.contains(&"b2".into()));
}

async fn from_a_merge(site: Site) {
    erases(site, DELETING).await;
}

async fn from_history(site: Site) {
    erases(site, &format!("{DELETING}mode = 'history'")).await;
}

async fn from_snapshots(site: Site) {
    erases(site, &format!("{KEYED}mode = 'history'\nsnapshot.as_of = 'DAY'")).await;
}

async fn from_a_table_with_no_key(site: Site) {
    erases(site, "journal_days = 30").await;
}

async fn it_needs_no_journal_and_outlasts_a_new_type_a_rename_and_a_reload(site: Site) {
    let toml = "primary_keys = ['tenant', 'id']\nschema_evolution = 'widen'";
    feed(&site, toml, "tenant,id\n1,7\n1,8\n2,7\n3,1\n3,2\n").await;
    command(&site, toml, Command::Erase([key("tenant", "1"), key("id", "7")].concat())).await;
    command(&site, toml, Command::Erase(key("tenant", "3"))).await;
    assert!(command(&site, toml, verify()).await.is_empty());
    let toml = &format!("{toml}\ncolumns.id.type = 'text'");
    let kept = ["1|8", "1|x", "2|7"];
    feed(&site, toml, "tenant,id\n1,7\n1,8\n2,7\n1,x\n3,9\n").await;
    assert_eq!(lines(&site, &["tenant", "id"]).await, kept);
    site.sql("DROP TABLE t").await;
    load(&site, toml, BATCH).await;
    assert_eq!(lines(&site, &["tenant", "id"]).await, kept);

    site.sql("ALTER TABLE t RENAME TO u").await;
    let report = site.loader().load(&site.request(&format!("table = 'u'\n{toml}"), BATCH)).await.unwrap();
    assert_eq!(report.inserted, 0, "{report:?}");
}

async fn the_journal_of_a_former_name_must_go_first(site: Site) {
    site.put(BATCH, format!("id\n{ANN}\nbob\n"));
    site.loader().load(&site.request(&format!("table = 'old'\n{KEYED}"), BATCH)).await.unwrap();
    site.sql("ALTER TABLE old RENAME TO t").await;
    run_advised(&site, &refused(&site, KEYED, Command::Erase(key("id", ANN)), &["_snowplan_journal_old"]).await).await;
    command(&site, KEYED, Command::Erase(key("id", ANN))).await;
    assert_nowhere(&site).await;
    assert_eq!(actions(&command(&site, KEYED, Command::Why(key("id", "bob"))).await), ["is-live \"bob\""]);
}

on_both_engines!(
    from_a_merge,
    from_history,
    from_snapshots,
    from_a_table_with_no_key,
    it_needs_no_journal_and_outlasts_a_new_type_a_rename_and_a_reload,
    the_journal_of_a_former_name_must_go_first,
);
