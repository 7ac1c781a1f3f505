//! The journal and the commands show nothing that the table hides.

use snowplan::Command;

use super::{BATCH, KEYED, cells, command, feed, key, refused, undo, verify};
use crate::support::advice::follow;
use crate::support::loads::snowflake;
use crate::support::site::{Site, on_both_engines};

pub(crate) async fn governed() -> Site {
    let site = snowflake();
    for sql in [
        "CREATE TAG pii",
        "CREATE MASKING POLICY hide AS (v VARCHAR) RETURNS VARCHAR -> IFF(CURRENT_ROLE() = 'BOUND', '***', v)",
        "CREATE ROW ACCESS POLICY few AS (n NUMBER) RETURNS BOOLEAN -> CURRENT_ROLE() <> 'BOUND' OR n > 9",
        "ALTER TAG pii SET MASKING POLICY hide",
        "CREATE TABLE t (id VARCHAR, n INT, op VARCHAR)",
    ] {
        site.sql(sql).await;
    }
    site
}

pub(crate) async fn seen_by_a_bound_role(site: &Site, table: &str) -> String {
    let mut session = site.session().await;
    session.execute("USE ROLE bound", &[]).await.unwrap();
    format!("{:?}", session.execute(&format!("SELECT * FROM {table}"), &[]).await.unwrap().rows)
}

#[tokio::test(flavor = "multi_thread")]
async fn the_journal_gets_the_tags_and_policies_of_its_table() {
    let toml = format!("{KEYED}replication_keys = ['n']\ndeletes = {{ column = 'op', values = ['d'] }}\n");
    for (protection, is_on_rows) in [
        ("ALTER TABLE t MODIFY COLUMN id SET MASKING POLICY hide", false),
        ("ALTER TABLE t MODIFY COLUMN id SET TAG pii = 'a'", false),
        ("ALTER TABLE t SET TAG pii = 'a'", false),
        ("ALTER TABLE t ADD ROW ACCESS POLICY few ON (n)", true),
    ] {
        let site = governed().await;
        feed(&site, &toml, "id,n,op\nsecret1,1,u\nsecret2,1,d\n").await;
        assert!(seen_by_a_bound_role(&site, "_snowplan_journal_t").await.contains("secret"));
        site.sql(protection).await;
        // Also a load that is not journaled.
        feed(&site, &toml.replace("30", if is_on_rows { "30" } else { "0" }), "id,n,op\nsecret3,1,u\n").await;
        for table in ["_snowplan_journal_t", "_snowplan_undo_t"].into_iter().take(if is_on_rows { 1 } else { 2 }) {
            assert!(!seen_by_a_bound_role(&site, table).await.contains("secret"), "{protection}: {table}");
            assert!(cells(&site, table).await.concat().contains("secret"));
        }
        // It would restore the masks, or find no row to erase.
        for command in [undo("last"), Command::Erase(key("id", "secret1"))].into_iter().skip(usize::from(!is_on_rows)) {
            refused(&site, &format!("{toml}role = 'bound'"), command, &["hides values or rows"]).await;
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_policy_that_cannot_be_copied_refuses_the_journal() {
    let site = governed().await;
    site.sql("ALTER TABLE t MODIFY COLUMN op SET MASKING POLICY hidden_mask").await;
    site.put(BATCH, "id,n,op\na,1,u\n");
    follow(&site, KEYED, BATCH, &["cannot be given the masking policy or tags of op"]).await;
    assert_eq!(site.tables().await, ["t", "_snowplan_runs"]);
}

async fn hidden_values_are_in_no_row_and_no_message(site: Site) {
    if site.account().is_some() {
        site.sql("CREATE TAG pii").await;
    }
    let tagged = "columns.id.tags.pii = 'a'\ncolumns.email = { select = '$2', tags.pii = 'a' }";
    let toml = format!("{KEYED}tag_schema = '{}.public'\n{tagged}\n", site.database());
    feed(&site, &toml, "id,contact,n\nsecret1,secret2,1\n").await;
    feed(&site, &toml, "id,contact,n\nsecret1,secret3,2\n").await;
    site.put(BATCH, "id,contact,n\nsecret1,secret4,3\n");
    for own in [Command::Diff, Command::DiffRun("last".into()), verify(), Command::Why(key("id", "secret1"))] {
        let diff = command(&site, &toml, own.clone()).await;
        let shown = format!("{diff}{diff:?}{:?}", super::json(&diff));
        assert!(!shown.contains("secret") && shown.contains("<hidden> -> <hidden>"), "{own:?}: {shown}");
    }
    assert!(
        command(&site, &format!("{toml}show_values = true"), Command::Diff)
            .await
            .to_string()
            .contains("secret3 -> secret4")
    );
    site.sql("UPDATE t SET n = 9").await;
    assert!(!refused(&site, &toml, undo("last"), &["<hidden>"]).await.to_string().contains("secret"));
}

on_both_engines!(hidden_values_are_in_no_row_and_no_message);
