//! What an undo refuses, and the journal's life.

use snowplan::{Command, ErrorKind, Hazard, LoadOptions};

use super::{BATCH, DELETING, KEYED, actions, cells, command, feed, key, refused, run_advised, state, undo};
use crate::support::advice::follow;
use crate::support::loads::{lines, load, try_load};
use crate::support::site::{Site, on_both_engines};
use crate::support::tap::{When, tapped};

async fn runs_are_undone_from_the_last(site: Site) {
    let mut ids = Vec::new();
    for rows in ["1,a\n", "1,b\n2,b\n", "1,c\n"] {
        ids.push(feed(&site, KEYED, &format!("id,a\n{rows}")).await.run_id);
    }
    refused(&site, KEYED, undo(&ids[1]), &["not the last", &ids[2], "--and-later"]).await;
    refused(&site, KEYED, undo("zz"), &["no run that starts with"]).await;
    let undone = command(&site, KEYED, Command::Undo { run: ids[1][..10].into(), and_later: true }).await;
    assert_eq!((actions(&undone), &undone.of_runs[..]), (vec!["updated 1".into(), "deleted 2".into()], &ids[1..]));
    assert_eq!(lines(&site, &["id", "a"]).await, ["1|a"]);
    let run = site.loader().runs(Some("t"), Some(1)).await.unwrap().remove(0);
    assert_eq!(
        (Some(&run.run_id), &*run.mode, run.updated, run.deleted),
        (undone.run_id.as_ref(), "undo", Some(1), Some(1))
    );
    refused(&site, KEYED, undo(&ids[2]), &["has been undone"]).await;
    refused(&site, KEYED, undo(&run.run_id), &["is an undo"]).await;
    assert_eq!(actions(&command(&site, KEYED, Command::DiffRun(ids[2].clone())).await), ["updated 1"]);
    command(&site, KEYED, undo("last")).await;
    refused(&site, KEYED, undo("last"), &["no run left"]).await;
}

async fn a_row_that_someone_else_has_changed_is_named(site: Site) {
    feed(&site, DELETING, "id,v,op,a\n1,1,u,a\n2,1,u,a\n3,1,u,a\n9,1,u,a\n").await;
    let first = feed(&site, DELETING, "id,v,op,a\n1,2,u,b\n2,2,d,\n4,2,u,b\n").await.run_id;
    for (change, id, mend) in [
        ("UPDATE t SET a = 'B' WHERE id = 1", 1, "UPDATE t SET a = 'b' WHERE id = 1"),
        ("INSERT INTO t (id) VALUES (2)", 2, "DELETE FROM t WHERE id = 2"),
        ("UPDATE t SET id = 5 WHERE id = 4", 4, "UPDATE t SET id = 4 WHERE id = 5"),
    ] {
        site.sql(change).await;
        let error = refused(&site, DELETING, undo("last"), &["someone else has changed since: 1"]).await;
        assert_eq!(error.details().concat().to_lowercase(), format!("id = {id}"));
        site.sql(mend).await;
    }
    // A later run has overwritten this change, which an undo of both would lose.
    site.sql("UPDATE t SET a = 'mine' WHERE id IN (1, 9)").await;
    feed(&site, DELETING, "id,v,op,a\n1,3,u,c\n").await;
    refused(&site, DELETING, Command::Undo { run: first, and_later: true }, &["id = 1"]).await;
    command(&site, DELETING, undo("last")).await;
    site.sql("UPDATE t SET a = 'b' WHERE id = 1").await;
    command(&site, DELETING, undo("last")).await;
    assert_eq!(lines(&site, &["id", "a"]).await, ["1|a", "2|a", "3|a", "9|mine"]);
}

async fn equal_rows_of_other_runs_stay(site: Site) {
    let toml = "journal_days = 30\ntrack_files = false";
    feed(&site, toml, "id,a\n1,x\n1,x\n").await;
    feed(&site, toml, "id,a\n1,x\n2,\n").await;
    site.sql("UPDATE t SET a = 'y' WHERE id = 2").await;
    refused(&site, toml, undo("last"), &["id = 2, a = NULL"]).await;
    site.sql("UPDATE t SET a = NULL WHERE id = 2").await;
    command(&site, toml, undo("last")).await;
    assert_eq!(lines(&site, &["id", "a"]).await, ["1|x", "1|x"]);
}

async fn a_load_without_a_journal_leaves_a_gap(site: Site) {
    let plain = "primary_keys = ['id']";
    feed(&site, plain, "id,a\n1,a\n").await;
    refused(&site, plain, undo("last"), &["no journal", "journal_days = 30"]).await;
    assert_eq!(site.tables().await, ["t"]);
    let before = feed(&site, KEYED, "id,a\n1,b\n").await.run_id;
    for _ in 0..2 {
        feed(&site, plain, "id,a\n2,c\n").await;
    }
    refused(&site, KEYED, undo("last"), &["has a gap"]).await;
    feed(&site, KEYED, "id,a\n2,d\n").await;
    refused(&site, KEYED, Command::Undo { run: before, and_later: true }, &["has a gap"]).await;
    command(&site, KEYED, undo("last")).await;
    assert_eq!(lines(&site, &["id", "a"]).await, ["1|b", "2|c"]);
}

async fn old_runs_lapse_and_are_pruned(site: Site) {
    let age = || site.sql("UPDATE _snowplan_undo_t SET _snowplan_loaded_at = '2001-01-01 00:00:00Z'");
    let old = feed(&site, KEYED, "id,a\n1,old\n").await.run_id;
    age().await;
    refused(&site, KEYED, undo("last"), &["has lapsed"]).await;
    feed(&site, KEYED, "id,a\n2,new\n").await;
    refused(&site, KEYED, undo(&old), &["has lapsed"]).await;
    assert_eq!(cells(&site, "_snowplan_journal_t").await.len(), 1);
    // By the days that it was written with.
    age().await;
    feed(&site, "primary_keys = ['id']", "id,a\n3,c\n").await;
    assert_eq!(cells(&site, "_snowplan_journal_t").await, [""; 0]);
}

async fn the_journal_of_an_earlier_table_ends(site: Site) {
    feed(&site, KEYED, "id,a\n1,a\n").await;
    site.sql("DROP TABLE t").await;
    feed(&site, KEYED, "id,b\nx,2\n").await;
    assert_eq!(actions(&command(&site, KEYED, undo("last")).await), ["deleted \"x\""]);
    refused(&site, KEYED, undo("last"), &["no run left"]).await;
    follow(&site, &format!("{KEYED}mode = 'replace'\nrecreate = true"), BATCH, &["journal"]).await;
    assert!(site.tables().await.iter().all(|table| !table.contains("journal") && !table.contains("undo")));
}

async fn new_columns_and_wider_types_stay(site: Site) {
    let toml = format!("{DELETING}schema_evolution = 'widen'\ntrack_files = true");
    let first = feed(&site, &toml, "id,v,op,n\n1,1,u,1.5\n2,1,d,\n").await.run_id;
    feed(&site, &toml, "id,v,op,n\n1,2,u,2.5\n").await;
    feed(&site, &format!("{toml}\ncolumns.n.type = 'text'"), "id,v,op,n,more\n1,3.5,u,high,x\n3,3.5,d,,\n").await;
    command(&site, &toml, undo("last")).await;
    assert_eq!(cells(&site, "t").await, ["id=1 n=2.5 op=u v=2"]);
    command(&site, &toml, undo("last")).await;
    assert_eq!(lines(&site, &["n", "more"]).await, ["1.5|NULL"]);
    feed(&site, &toml, "id,v,op,n\n2,0,u,late\n3,0,u,new\n").await;
    assert_eq!(lines(&site, &["id"]).await, ["1", "3"]);
    command(&site, &toml, Command::Undo { run: first, and_later: true }).await;
    assert_eq!(state(&site).await, [[""; 0]; 3]);
}

async fn a_type_that_would_change_an_old_value_is_refused(site: Site) {
    feed(&site, KEYED, "id,n\n1,many\n").await;
    feed(&site, KEYED, "id,n\n1,5\n").await;
    let narrow = format!("{KEYED}schema_evolution = 'widen'\ncolumns.n.type = 'integer'");
    let error = try_load(&site, &narrow, BATCH).await.unwrap_err();
    assert!(error.message().contains("earlier values in the journal"), "{error}");
    run_advised(&site, &error).await;
    load(&site, &narrow, BATCH).await;
}

async fn a_renamed_column_is_not_restored_as_empty(site: Site) {
    feed(&site, DELETING, "id,v,op,a\n1,1,u,a\n").await;
    let deleting = feed(&site, DELETING, "id,v,op,a\n1,2,d,\n").await.run_id;
    site.sql("ALTER TABLE t RENAME COLUMN a TO b").await;
    refused(&site, DELETING, undo("last"), &["renamed"]).await;
    feed(&site, DELETING, "id,v,op,b\n2,1,u,b\n").await;
    refused(&site, DELETING, Command::Undo { run: deleting, and_later: true }, &["has a gap"]).await;
}

async fn a_memory_that_a_replace_ended_comes_back(site: Site) {
    feed(&site, DELETING, "id,v,op,w\n1,5,d,1\n2,1,u,1\n").await;
    let before = state(&site).await;
    let replace = feed(&site, &format!("{KEYED}mode = 'replace'"), "id,v,op,w\n3,1,u,1\n").await.run_id;
    feed(&site, &DELETING.replace("['v']", "['w']"), "id,v,op,w\n3,1,d,2\n").await;
    command(&site, KEYED, Command::Undo { run: replace, and_later: true }).await;
    assert_eq!(state(&site).await, before);
    assert_eq!(feed(&site, DELETING, "id,v,op,w\n1,4,u,1\n").await.skipped_deleted_before, Some(1));
}

async fn commands_can_be_read_tried_and_denied(site: Site) {
    feed(&site, KEYED, "id,a\n1,a\n").await;
    let (loader, before, tables) = (site.loader(), state(&site).await, site.tables().await);
    let pipeline = site.request(&format!("table = 't'\n{KEYED}"), BATCH).into();
    for (command, hazard) in [(undo("last"), Hazard::UndoesRun), (Command::Erase(key("id", "0001")), Hazard::ErasesKey)]
    {
        let plans = loader.plan_command(None, &pipeline, &command, LoadOptions::default()).await.unwrap();
        assert!(plans[0].steps().any(|step| step.hazards().contains(&hazard)) && !plans[0].to_sql().contains("0001'"));
        let denied = loader.command(&pipeline, &command, LoadOptions::default().deny([hazard])).await;
        assert_eq!(denied.unwrap_err().kind(), ErrorKind::Denied);
    }
    for command in [undo("last"), Command::Erase(key("id", "1"))] {
        let tried = loader.command(&pipeline, &command, LoadOptions::default().dry_run(true)).await.unwrap().remove(0);
        assert!(tried.dry_run && tried.run_id.is_none() && tried.counts["deleted"] == 1, "{tried}");
    }
    assert_eq!((state(&site).await, site.tables().await), (before, tables.clone()));
    let mut session = site.session().await;
    for command in [Command::Diff, super::verify(), Command::Why(key("id", "1")), undo("last")] {
        loader.command_on(session.as_mut(), &pipeline, &command, LoadOptions::default()).await.unwrap();
        assert_eq!(crate::support::site::tables_seen_by(session.as_mut()).await, tables);
    }
}

on_both_engines!(
    runs_are_undone_from_the_last,
    a_row_that_someone_else_has_changed_is_named,
    equal_rows_of_other_runs_stay,
    a_load_without_a_journal_leaves_a_gap,
    old_runs_lapse_and_are_pruned,
    the_journal_of_an_earlier_table_ends,
    new_columns_and_wider_types_stay,
    a_type_that_would_change_an_old_value_is_refused,
    a_renamed_column_is_not_restored_as_empty,
    a_memory_that_a_replace_ended_comes_back,
    commands_can_be_read_tried_and_denied,
);

#[tokio::test(flavor = "multi_thread")]
async fn an_undo_that_a_load_overtakes_takes_back_no_other_run() {
    let site = crate::support::loads::snowflake();
    feed(&site, KEYED, "id,a\n1,a\n").await;
    site.put(BATCH, "id,a\n2,b\n");
    let (other, request) = (site.loader(), site.request(&format!("table = 't'\n{KEYED}"), BATCH));
    let pipeline = request.clone().into();
    let loader = tapped(&site, move |when, sql| {
        let (other, request) = (other.clone(), request.clone());
        async move {
            if when == When::Before && sql == "BEGIN" {
                other.load(&request).await.unwrap();
            }
            Ok(())
        }
    });
    let error = loader.command(&pipeline, &undo("last"), LoadOptions::default()).await.unwrap_err();
    assert!(error.kind() == ErrorKind::Unavailable && error.to_string().contains("nothing was undone"), "{error}");
    assert_eq!(lines(&site, &["id"]).await, ["1", "2"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_row_that_a_foreign_key_refers_to_is_restored_in_place() {
    let site = Site::new(snowplan::Dialect::DuckDb);
    site.sql("CREATE TABLE t (id BIGINT PRIMARY KEY, a VARCHAR)").await;
    site.sql("CREATE TABLE child (id BIGINT REFERENCES t (id))").await;
    feed(&site, KEYED, "id,a\n1,a\n").await;
    site.sql("INSERT INTO child VALUES (1)").await;
    feed(&site, KEYED, "id,a\n1,b\n2,b\n").await;
    command(&site, KEYED, undo("last")).await;
    assert_eq!(lines(&site, &["id", "a"]).await, ["1|a"]);
}
