//! The outcome of a merge: each key's last moment is its row.

use super::names::{
    BATCH_DELETE, BATCH_TURN, IS_DELETE, IS_PRESENT, LAST_DELETE, LAST_TURN, MOMENT, ORIGIN, OWNS_CELLS, TURN, VERSION,
    differs, implied_mask, is_rewritten, origin, same_key,
};
use super::write::{self, WAS_DELETE};
use super::{TimelineInputs, events};
use crate::decide::changes::timeline::{ColumnRole, Timeline};
use crate::sql::layers::Layers;
use crate::sql::pretty::{aliased, all, any, case};
use crate::steps::verdicts::{ACTION, Verdict};
use crate::steps::{INCOMING, LIVE};
use crate::stored::change_state::MASK;

const DIFFERS: &str = "_snowplan_differs";

pub(crate) fn outcome(inputs: &TimelineInputs, timeline: &Timeline, mut query: Layers) -> String {
    let is_earlier = format!("{TURN} < {LAST_TURN}");
    let action = [
        (is_earlier.clone(), "NULL".into()),
        (format!("{LIVE}.{VERSION} IS NULL"), format!("CASE WHEN {IS_PRESENT} THEN 'insert' END")),
        (format!("NOT {IS_PRESENT}"), "'delete'".into()),
        (differs(timeline, is_rewritten), "'update'".into()),
    ];
    let joined = format!("LEFT JOIN versions AS {LIVE} ON {}", all(&same_key(timeline, LIVE, INCOMING)));
    let mut items = vec![aliased(&case(None, &action, None), ACTION)];
    let mut updated = Verdict::Updated.sql();
    if inputs.batch.snapshot_column().is_some() {
        // The row keeps up with its snapshot's date, which alone is no change.
        items.push(aliased(&differs(timeline, |role| role != ColumnRole::Rank && is_rewritten(role)), DIFFERS));
        updated = case(None, &[(DIFFERS.into(), updated)], Some(&Verdict::Unchanged.sql()));
    }
    write::judge(inputs, timeline, &mut query, "moments", items, &joined);

    let is_batch_delete = format!("{BATCH_DELETE} IS NOT DISTINCT FROM {BATCH_TURN}");
    let verdicts = [
        (is_earlier, "NULL".into()),
        (format!("{ACTION} = 'insert'"), Verdict::Inserted.sql()),
        (format!("{ACTION} = 'delete' OR ({ACTION} = 'update' AND {BATCH_DELETE} = {TURN})"), Verdict::Deleted.sql()),
        (format!("{ACTION} = 'update'"), updated),
        (format!("{ORIGIN} = {} AND NOT ({is_batch_delete})", origin::REMEMBERED_DELETE), Verdict::DeletedBefore.sql()),
        (format!("{BATCH_TURN} < {MOMENT}"), Verdict::Older.sql()),
    ];
    let verdict = case(None, &verdicts, Some(&Verdict::Unchanged.sql()));
    write::outcome(inputs, timeline, query, &is_remembered(inputs, timeline), &verdict)
}

/// A change is remembered while it still decides something that the live row does not show.
fn is_remembered(inputs: &TimelineInputs, timeline: &Timeline) -> String {
    let (is_last, has_masks) =
        (format!("{TURN} = {LAST_TURN}"), timeline.remembers_masks && !timeline.places.is_empty());
    let mut reasons = Vec::new();
    if timeline.spec.feed.remembers_deletes {
        reasons.push("TRUE".to_owned());
    } else if events::reads_entries(inputs, timeline) {
        reasons.push(WAS_DELETE.into());
    }
    if timeline.is_soft {
        // The marked row has the delete's rank, and an older change's values.
        reasons.push(IS_PRESENT.into());
    }
    let is_kept = if reasons.is_empty() { "FALSE".into() } else { any(&reasons) };
    // Under a newer partial row, a hard delete still holds older values back: of columns that are yet to come, too.
    let is_partial = timeline.spec.feed.remembers_cells();
    let matters = if is_partial && !timeline.is_soft { format!("{TURN} = {LAST_DELETE}") } else { is_last.clone() };
    let mut branches = vec![(IS_DELETE.to_owned(), all(&[is_kept, matters]))];
    if !has_masks {
        return case(None, &branches, Some("FALSE"));
    }
    branches.push((is_last, format!("{MASK} <> {}", implied_mask(timeline, "judged"))));
    case(None, &branches, Some(OWNS_CELLS))
}
