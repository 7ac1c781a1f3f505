//! The live rows whose key a merged snapshot lacks. In history they are events of the timeline.

use super::{Verdict, keys, live};
use crate::decide::batch::Batch;
use crate::decide::target::Target;
use crate::sql::pretty::{all, subquery};
use crate::steps::batch::snapshots;
use crate::steps::{INCOMING, LIVE};
use crate::stored::change_state::AS_OF;

/// Over a live row. None if no row can be missing.
pub(crate) fn condition(batch: &Batch, target: &Target) -> Option<String> {
    if batch.spec.feed.snapshot.is_none() || batch.spec.mode.keeps_versions || !target.is_kept() {
        return None;
    }
    let mut listed = snapshots::listed(batch);
    if let Some(newest) = snapshots::newest(batch) {
        listed = format!("SELECT *\nFROM {} AS listed\nWHERE {AS_OF} = {newest}", subquery(&listed));
    }
    let listed = format!("SELECT 1\nFROM {} AS {INCOMING}\nWHERE {}", subquery(&listed), all(&keys::same_key(batch)));
    let mut conditions = vec![format!("NOT EXISTS {}", subquery(&listed))];
    conditions.extend(snapshots::is_current(batch));
    conditions.extend(batch.rule.marking.iter().map(|marking| format!("NOT {}", marking.is_marked.of(LIVE))));
    Some(all(&conditions))
}

pub(super) fn verdicts(batch: &Batch, target: &Target) -> Option<String> {
    let is_missing = condition(batch, target)?;
    Some(super::all(Verdict::Missing, &format!("{} AS {LIVE}\nWHERE {is_missing}", live::rows(target, |_| true))))
}
