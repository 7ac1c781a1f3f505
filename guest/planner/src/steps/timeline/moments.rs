//! Applies each key's events in order, and gives the layer `moments`: the state after the last event of each rank.

use super::TimelineInputs;
use super::cells::{self, CarriedCells};
use super::names::{
    BATCH_DELETE, BATCH_TURN, IS_DELETE, IS_PINNED, IS_PRESENT, KNOWN_DELETE, LAST_DELETE, LAST_TURN, MOMENT, ORIGIN,
    SO_FAR, TURN, origin, over, place,
};
use crate::decide::changes::timeline::Timeline;
use crate::spec::tools::debezium::{BINLOG, LSN};
use crate::sql::layers::Layers;
use crate::sql::pretty::{aliased, continued, count_where};
use crate::steps::batch::staged_rows;

pub(crate) fn add(inputs: &TimelineInputs, timeline: &Timeline, query: &mut Layers) {
    let cells = cells::of(timeline);
    query.add("ordered", &ordered(inputs, timeline, cells));
    let (mut kept, states) = states(timeline, cells);
    let is_last = format!("QUALIFY LEAD({MOMENT}) {} IS DISTINCT FROM {MOMENT}", over(timeline, &order(cells), ""));
    let tail: Vec<String> = cells.and_then(|own| own.window_clause(timeline)).into_iter().chain([is_last]).collect();
    query.reduce(if cells.is_some() { "carried" } else { "moments" }, &states, &tail.join("\n"));
    if let Some(cells) = cells {
        kept.extend(cells.outcome(timeline));
        query.reduce("moments", &kept, "");
    }
}

fn order(cells: Option<&dyn CarriedCells>) -> Vec<String> {
    cells.map_or(vec![TURN.into()], CarriedCells::order)
}

fn ordered(inputs: &TimelineInputs, timeline: &Timeline, cells: Option<&dyn CarriedCells>) -> Vec<String> {
    let ranks = timeline.rank.chronological();
    let mut order = ranks.clone();
    // A change to a part of the source's key is a delete and then a create, at one place in the log.
    if [LSN, BINLOG[2]].iter().any(|name| timeline.spec.ranks_by_position(name)) {
        order.push(format!("{IS_DELETE} DESC"));
    }
    order.push(ORIGIN.into());
    order.extend(staged_rows::arrival(inputs.batch).iter().map(|name| (*name).to_owned()));
    let window = over(timeline, &order, "");
    let moment = if ranks.is_empty() { "1".into() } else { format!("RANK() {}", over(timeline, &ranks, "")) };
    let mut items = vec![aliased(&format!("ROW_NUMBER() {window}"), TURN), aliased(&moment, MOMENT)];
    items.extend(cells.iter().flat_map(|own| own.settings(inputs, timeline, &order)));
    items
}

/// The names that the next layer passes on, and this one's items.
fn states(timeline: &Timeline, cells: Option<&dyn CarriedCells>) -> (Vec<String>, Vec<String>) {
    let (sql, order) = (timeline.spec.sql, order(cells));
    let (so_far, whole) = (over(timeline, &order, SO_FAR), over(timeline, &[], ""));
    let last =
        |condition: &str, window: &str| continued(&format!("MAX(CASE WHEN {condition} THEN {TURN} END)"), window);
    let latest = |value: &str| continued(&sql.skipping_nulls("LAST_VALUE", value), &so_far);
    let is_new = format!("{ORIGIN} IN ({}, {})", origin::MISSING, origin::BATCH);

    let mut named: Vec<(String, String)> = Vec::new();
    let masked = timeline.masked_cells();
    for member in timeline.members.iter().filter(|member| !masked.iter().any(|(_, own)| own.key == member.key)) {
        named.push((member.name.sql(), member.name.sql()));
    }
    named.extend([TURN, MOMENT, ORIGIN, IS_DELETE].map(|name| (name.into(), name.into())));
    let is_present = match timeline.is_soft {
        true => continued(&count_where(&format!("NOT {IS_DELETE}")), &format!("{so_far} > 0")),
        false => format!("NOT {IS_DELETE}"),
    };
    named.push((is_present, IS_PRESENT.into()));
    named.push((last(&is_new, &so_far), BATCH_TURN.into()));
    named.push((last(&format!("{is_new} AND {IS_DELETE}"), &so_far), BATCH_DELETE.into()));
    if timeline.period.is_some() {
        named.push((last(&format!("NOT ({is_new}) AND {IS_DELETE}"), &so_far), KNOWN_DELETE.into()));
        named.push((format!("COALESCE({} >= {MOMENT}, FALSE)", last(IS_PINNED, &so_far)), IS_PINNED.into()));
    } else {
        named.push((format!("MAX({TURN}) {whole}"), LAST_TURN.into()));
        named.push((last(IS_DELETE, &whole), LAST_DELETE.into()));
    }
    named.extend(place(timeline.spec).iter().map(|name| (latest(name), (*name).to_owned())));

    let kept = named.iter().map(|(_, name)| name.clone()).collect();
    named.extend(cells.iter().flat_map(|own| own.states(timeline)));
    (kept, named.iter().map(|(value, name)| aliased(value, name)).collect())
}
