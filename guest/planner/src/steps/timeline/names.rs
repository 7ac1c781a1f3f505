//! The helper columns of a timeline, and the pieces of SQL that its layers share.

use crate::decide::changes::timeline::{ColumnRole, Member, Period, Timeline};
use crate::spec::Spec;
use crate::spec::checks::Test;
use crate::sql::pretty::{any, case, clause, enclosed, joined, list};
use crate::sql::{FILE, RECORD};
use crate::steps::verdicts::{keys, update};
use crate::stored::change_state::MASK;

/// Of a live row: its number among its key's, and its `valid_to`.
pub(crate) const VERSION: &str = "_snowplan_version";
pub(crate) const END: &str = "_snowplan_end";
/// Its `valid_from`, where that may be earlier than its change was made.
pub(crate) const START: &str = "_snowplan_start";
/// Of a live version: it equals the one before it, as it may in a table that was written on other terms. It stays.
pub(crate) const IS_PINNED: &str = "_snowplan_is_pinned";

/// Of an event.
pub(crate) const IS_DELETE: &str = "_snowplan_is_delete";
pub(crate) const ORIGIN: &str = "_snowplan_origin";
/// Its number among its key's events.
pub(crate) const TURN: &str = "_snowplan_turn";
/// The first turn of its rank.
pub(crate) const MOMENT: &str = "_snowplan_moment";

/// Of a moment.
pub(crate) const IS_PRESENT: &str = "_snowplan_is_present";
/// The turns of the batch's last event so far, and of its last delete.
pub(crate) const BATCH_TURN: &str = "_snowplan_batch_turn";
pub(crate) const BATCH_DELETE: &str = "_snowplan_batch_delete";
/// The turn of the last delete so far that was known before.
pub(crate) const KNOWN_DELETE: &str = "_snowplan_known_delete";
/// The turns of the key's very last event, and very last delete.
pub(crate) const LAST_TURN: &str = "_snowplan_last_turn";
pub(crate) const LAST_DELETE: &str = "_snowplan_last_delete";
/// It set a cell that nothing later does.
pub(crate) const OWNS_CELLS: &str = "_snowplan_owns_cells";

/// Of the outcome: `keep` or `forget`, for the change state.
pub(super) const MEMO: &str = "_snowplan_memo";

/// Where an event comes from, in the order that breaks a tie of ranks.
pub(crate) mod origin {
    pub(crate) const REMEMBERED_ROW: u8 = 0;
    pub(crate) const LIVE_ROW: u8 = 1;
    /// A version that no other adjoins.
    pub(crate) const LIVE_END: u8 = 2;
    /// A key that a snapshot lacks.
    pub(crate) const MISSING: u8 = 3;
    pub(crate) const BATCH: u8 = 4;
    pub(crate) const REMEMBERED_DELETE: u8 = 5;
}

/// The column that has a version's `valid_from` as the table holds it.
pub(crate) fn start(period: &Period) -> &str {
    if period.clock().is_some() { START } else { &period.from }
}

pub(crate) fn member_names(timeline: &Timeline, row: &str) -> Vec<String> {
    let prefix = if row.is_empty() { String::new() } else { format!("{row}.") };
    timeline.members.iter().map(|member| format!("{prefix}{}", member.name.sql())).collect()
}

pub(crate) fn same_key(timeline: &Timeline, one: &str, other: &str) -> Vec<String> {
    keys::matching(timeline.spec, &timeline.keys, one, other)
}

pub(crate) fn same_moment(timeline: &Timeline, one: &str, other: &str) -> Vec<String> {
    [same_key(timeline, one, other), timeline.rank.equal(one, other)].concat()
}

pub(crate) const SO_FAR: &str = "ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW";

/// `OVER (…)`, for the rows of one key.
pub(crate) fn over(timeline: &Timeline, order: &[String], frame: &str) -> String {
    format!("OVER {}", window(timeline, order, frame))
}

pub(crate) fn window(timeline: &Timeline, order: &[String], frame: &str) -> String {
    let keys: Vec<String> = timeline.keys.iter().map(|key| key.value.plain()).collect();
    let mut parts = vec![clause("PARTITION BY", &keys)];
    if !order.is_empty() {
        parts.push(clause("ORDER BY", order));
    }
    if !frame.is_empty() {
        parts.push(frame.into());
    }
    enclosed('(', &[parts.join(" ")], ')')
}

/// The file and the record of the batch's last event so far, if a check or the journal may have to name them.
pub(crate) fn place(spec: &Spec) -> &'static [&'static str] {
    let has_conditions = spec.checks.iter().any(|check| matches!(check.test, Test::Condition(_)));
    if has_conditions || spec.journal_days > 0 { &[FILE, RECORD] } else { &[] }
}

/// Whether the live and the incoming row differ in a member that `counts`.
pub(crate) fn differs(timeline: &Timeline, counts: fn(ColumnRole) -> bool) -> String {
    let mut differences = Vec::new();
    for member in timeline.members.iter().filter(|member| counts(member.role)) {
        differences.extend(update::changes(timeline.spec.sql, &member.name, &member.data_type, member.is_collated));
    }
    if differences.is_empty() { "FALSE".into() } else { any(&differences) }
}

/// What makes a live row worth rewriting.
pub(crate) fn is_rewritten(role: ColumnRole) -> bool {
    matches!(role, ColumnRole::Key { is_normalised: true } | ColumnRole::Rank | ColumnRole::Marker | ColumnRole::Cell)
}

/// Whether a cell holds more than a row gets that no change has set it in. `row` ends in a dot, or is empty.
pub(crate) fn has_value(member: &Member, row: &str) -> String {
    match &member.default {
        Some(default) => format!("({row}{} IS DISTINCT FROM {default})", member.name.sql()),
        None => format!("{row}{} IS NOT NULL", member.name.sql()),
    }
}

/// One place of a mask.
pub(crate) enum Bit {
    Fixed(bool),
    When(String),
}

pub(crate) fn mask(bits: Vec<Bit>) -> String {
    joined("||", &mask_parts(bits))
}

/// [`mask`], with no operator to bind and no string to build for each place.
pub(crate) fn mask_in_one_call(bits: Vec<Bit>) -> String {
    format!("concat{}", list(&mask_parts(bits)))
}

fn mask_parts(bits: Vec<Bit>) -> Vec<String> {
    let (mut parts, mut run) = (Vec::new(), String::new());
    for bit in bits {
        match bit {
            Bit::Fixed(is_set) => run.push(if is_set { '1' } else { '0' }),
            Bit::When(condition) => {
                if !run.is_empty() {
                    parts.push(format!("'{}'", std::mem::take(&mut run)));
                }
                parts.push(case(None, &[(condition, "'1'".into())], Some("'0'")));
            }
        }
    }
    if !run.is_empty() || parts.is_empty() {
        parts.push(format!("'{run}'"));
    }
    parts
}

pub(crate) fn bits(mask: &str) -> String {
    format!("CAST({mask} AS BIT)")
}

/// The mask of a row that has no entry: it set everything, but for a column that came later and is still empty.
pub(crate) fn implied_mask(timeline: &Timeline, row: &str) -> String {
    let mut bits = Vec::new();
    for place in &timeline.places {
        bits.push(match place.member {
            Some(at) if place.is_late => Bit::When(has_value(&timeline.members[at], &format!("{row}."))),
            _ => Bit::Fixed(true),
        });
    }
    mask(bits)
}

/// An entry's mask, with a place for each column that came after it. NULL if it has none.
pub(crate) fn stored_mask(timeline: &Timeline, entry: &str) -> String {
    let padding = mask(timeline.places.iter().map(|place| Bit::Fixed(!place.is_late)).collect());
    format!("{entry}.{MASK} || SUBSTR({padding}, LENGTH({entry}.{MASK}) + 1)")
}

pub(crate) fn empty_mask(timeline: &Timeline) -> String {
    mask(timeline.places.iter().map(|_| Bit::Fixed(false)).collect())
}
