//! The outcome in history: a moment opens a version if a compared value differs from the moment before.

use super::names::{
    BATCH_DELETE, BATCH_TURN, END, IS_DELETE, IS_PINNED, IS_PRESENT, KNOWN_DELETE, MOMENT, ORIGIN, START, TURN,
    VERSION, differs, implied_mask, is_rewritten, origin, over, same_key, same_moment, start,
};
use super::{TimelineInputs, write};
use crate::decide::changes::timeline::{ColumnRole, Period, Timeline};
use crate::sql::layers::Layers;
use crate::sql::pretty::{aliased, all, any, case, clause, continued};
use crate::steps::verdicts::{ACTION, Verdict};
use crate::steps::{INCOMING, LIVE};
use crate::stored::change_state::MASK;

const FOLLOWS_ROW: &str = "_snowplan_follows_row";
const OPENS: &str = "_snowplan_opens";
const IS_STORED: &str = "_snowplan_is_stored";
const DIFFERS: &str = "_snowplan_differs";
const MOVES_END: &str = "_snowplan_moves_end";

pub(crate) fn outcome(inputs: &TimelineInputs, timeline: &Timeline, period: &Period, mut query: Layers) -> String {
    query.then("compared", &compared(timeline));
    let boundary = |start: &str| format!("CASE WHEN {OPENS} OR NOT {IS_PRESENT} THEN {start} END");
    let mut moves = format!("({LIVE}.{END} IS DISTINCT FROM {INCOMING}.{END})");
    if period.clock().is_some() {
        let from_last = over(timeline, &[format!("{TURN} DESC")], "ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW");
        query.add("started", &[aliased(&continued(&format!("MIN({})", boundary(&period.from)), &from_last), START)]);
        moves = any(&[moves, format!("({LIVE}.{START} IS DISTINCT FROM {INCOMING}.{START})")]);
    }
    let end = timeline.spec.sql.skipping_nulls("LEAD", &boundary(start(period)));
    query.add("periods", &[aliased(&continued(&end, &over(timeline, &[TURN.into()], "")), END)]);

    let items = vec![
        format!("{LIVE}.{VERSION} IS NOT NULL AS {IS_STORED}"),
        aliased(&differs(timeline, is_rewritten), DIFFERS),
        format!("{moves} AS {MOVES_END}"),
    ];
    let joined = format!("LEFT JOIN versions AS {LIVE} ON {}", all(&same_moment(timeline, LIVE, INCOMING)));
    write::judge(inputs, timeline, &mut query, "periods", items, &joined);
    let action = [
        (format!("NOT {IS_STORED}"), format!("CASE WHEN {OPENS} THEN 'insert' END")),
        (format!("NOT {OPENS}"), "'delete'".into()),
        (format!("{DIFFERS} OR {MOVES_END}"), "'update'".into()),
    ];
    query.add("acted", &[aliased(&case(None, &action, None), ACTION)]);
    write::outcome(inputs, timeline, query, &is_remembered(timeline), &verdict())
}

fn compared(timeline: &Timeline) -> String {
    let follows_row = format!("COALESCE({LIVE}.{IS_PRESENT}, FALSE)");
    let reasons = [
        format!("NOT {follows_row}"),
        format!("{INCOMING}.{IS_PINNED}"),
        differs(timeline, |role| role == ColumnRole::Cell),
    ];
    let items = [
        format!("{INCOMING}.*"),
        aliased(&follows_row, FOLLOWS_ROW),
        aliased(&all(&[format!("{INCOMING}.{IS_PRESENT}"), any(&reasons)]), OPENS),
    ];
    let mut precedes = same_key(timeline, LIVE, INCOMING);
    precedes.push(format!("{LIVE}.{TURN} = {INCOMING}.{MOMENT} - 1"));
    format!(
        "{}\nFROM moments AS {INCOMING}\nLEFT JOIN moments AS {LIVE} ON {}",
        clause("SELECT", &items),
        all(&precedes)
    )
}

/// A change that opens a version is in the table, and needs an entry only to say which cells it set.
fn is_remembered(timeline: &Timeline) -> String {
    let mut reasons = Vec::new();
    if !timeline.places.is_empty() {
        reasons.push(format!("{MASK} <> {}", implied_mask(timeline, "acted")));
    }
    let mut of_delete = "FALSE".to_owned();
    if timeline.spec.feed.snapshot.is_none() {
        reasons.push(format!("NOT {OPENS}"));
        of_delete = format!("{ORIGIN} <> {}", origin::LIVE_END);
    }
    let of_row = if reasons.is_empty() { "FALSE".into() } else { any(&reasons) };
    case(None, &[(IS_DELETE.into(), of_delete)], Some(&of_row))
}

fn verdict() -> String {
    let was_open = format!("({IS_STORED} OR ({FOLLOWS_ROW} AND COALESCE({KNOWN_DELETE}, 0) < {MOMENT}))");
    let is_batch_delete = format!("{BATCH_DELETE} = {BATCH_TURN}");
    let missing = format!("CASE WHEN {was_open} THEN {} END", Verdict::Missing.sql());
    let verdicts = [
        (format!("COALESCE({BATCH_TURN}, 0) < {MOMENT}"), "NULL".into()),
        (format!("{ORIGIN} = {}", origin::MISSING), missing),
        (format!("{is_batch_delete} AND {was_open}"), Verdict::Deleted.sql()),
        (is_batch_delete, Verdict::Unchanged.sql()),
        (IS_DELETE.into(), Verdict::DeletedBefore.sql()),
        (format!("{ACTION} = 'insert' AND NOT {FOLLOWS_ROW}"), Verdict::Inserted.sql()),
        (format!("{ACTION} IN ('insert', 'delete') OR ({IS_STORED} AND {DIFFERS})"), Verdict::Updated.sql()),
        // A corrected snapshot has the key after all, so its gap closes.
        (format!("{KNOWN_DELETE} >= {MOMENT}"), Verdict::Updated.sql()),
    ];
    case(None, &verdicts, Some(&Verdict::Unchanged.sql()))
}
