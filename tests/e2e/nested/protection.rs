//! A value is as hidden in a child as in its parent, and the other way round.

use serde_json::json;

use super::{LINES, feed};
use crate::safety::{KEYED, file, refused};
use crate::support::advice::follow;
use crate::undo::protection::{governed, seen_by_a_bound_role};

const RECORD: &str = r#"{"id":"secret1","items":[{"email":"secret2","n":1}]}"#;

#[tokio::test(flavor = "multi_thread")]
async fn tags_that_are_declared_or_set_by_hand_reach_the_other_side() {
    let tagged = "SELECT LOWER(column_name) FROM TABLE(information_schema.tag_references_all_columns('TABLE', 'table')) ORDER BY 1";
    for (top, child, by_hand, expected) in [
        ("columns.id.tags.pii = 'a'", "", "", ["id", "t_id"]),
        ("columns.items.tags.pii = 'a'", "", "", ["items", "email n"]),
        ("", "columns.email.tags.pii = 'a'", "", ["items", "email"]),
        ("", "", "id", ["id", "t_id"]),
        ("", "", "items", ["items", "email n"]),
    ] {
        let site = governed().await;
        if !by_hand.is_empty() {
            site.sql("ALTER TABLE t ADD COLUMN items VARIANT").await;
            site.sql(&format!("ALTER TABLE t MODIFY COLUMN {by_hand} SET TAG pii = 'a'")).await;
        }
        let toml = format!("{KEYED}tag_schema = '{}.public'\n{top}\n{LINES}{child}", site.database());
        crate::safety::feed(&site, &toml, RECORD).await;
        for (table, expected) in ["t", "lines"].into_iter().zip(expected) {
            let found = site.sql(&tagged.replace("'TABLE'", &format!("'{table}'"))).await.rows.concat();
            assert_eq!(found.into_iter().flatten().collect::<Vec<_>>().join(" "), expected, "{toml} {by_hand}");
        }
        let misfit = RECORD.replace("1}", "\"secret3\"}");
        let error = refused(&site, &toml, file(&site, &misfit), &["does not fit"]).await;
        assert_eq!(error.contains("secret3"), !expected[1].ends_with('n'), "{error}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_keys_mask_is_copied_and_a_policy_that_cannot_be_refuses_the_child() {
    let (site, toml) = (governed().await, &format!("{KEYED}{LINES}"));
    site.sql("ALTER TABLE t MODIFY COLUMN id SET MASKING POLICY hide").await;
    feed(&site, toml, json!([{ "id": "secret1", "items": [1] }])).await;
    assert!(!seen_by_a_bound_role(&site, "lines").await.contains("secret"));

    site.sql("ALTER TABLE t ADD ROW ACCESS POLICY few ON (n)").await;
    follow(&site, toml, "batch.jsonl", &["lines would hold the values of"]).await;
}
