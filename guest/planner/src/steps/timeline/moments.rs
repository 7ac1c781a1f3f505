//! Applies each key's events in order, and gives the layer `moments`: the state after the last event of each rank.

use super::TimelineInputs;
use super::names::{
    BATCH_DELETE, BATCH_TURN, Bit, IS_DELETE, IS_PINNED, IS_PRESENT, KNOWN_DELETE, LAST_DELETE, LAST_TURN, MOMENT,
    ORIGIN, OWNS_CELLS, TURN, has_value, mask, origin, over, place,
};
use crate::decide::changes::timeline::Timeline;
use crate::spec::tools::debezium::{BINLOG, LSN};
use crate::sql::layers::Layers;
use crate::sql::pretty::{aliased, all, any, case, continued, count_where};
use crate::steps::batch::staged_rows;
use crate::stored::change_state::MASK;

const SO_FAR: &str = "ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW";
/// What is worked out for each cell takes the last value of a frame, which costs far less than an aggregate over it.
const ALL: &str = "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING";
/// The turn of the last delete so far that emptied the cells, or 0.
const CLEARED: &str = "_snowplan_cleared";

/// Whether the event sets the cell at this place.
fn sets(place: usize) -> String {
    format!("_snowplan_sets_{place}")
}

/// The turn that last set it so far: negative if that was to NULL.
fn setter(place: usize) -> String {
    format!("_snowplan_setter_{place}")
}

/// The turn that sets it last of all.
fn owner(place: usize) -> String {
    format!("_snowplan_owner_{place}")
}

fn carried(place: usize) -> String {
    format!("_snowplan_value_{place}")
}

pub(crate) fn add(inputs: &TimelineInputs, timeline: &Timeline, query: &mut Layers) {
    query.add("ordered", &ordered(inputs, timeline));
    let (mut kept, states) = states(timeline);
    let is_last = format!("QUALIFY LEAD({MOMENT}) {} IS DISTINCT FROM {MOMENT}", over(timeline, &[TURN.into()], ""));
    let has_masks = !timeline.places.is_empty();
    query.reduce(if has_masks { "carried" } else { "moments" }, &states, &is_last);
    if has_masks {
        kept.extend(cells(timeline));
        query.reduce("moments", &kept, "");
    }
}

fn ordered(inputs: &TimelineInputs, timeline: &Timeline) -> Vec<String> {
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
    for (place, member) in timeline.masked_cells() {
        let is_set = format!("SUBSTR({MASK}, {place}, 1) = '1'");
        let known = format!("CASE WHEN {ORIGIN} <= {} AND {is_set} THEN 1 END", origin::LIVE_ROW);
        // A live value that no remembered change accounts for is the live row's own, so pruning never loses one.
        let is_orphan = [
            format!("{ORIGIN} = {}", origin::LIVE_ROW),
            has_value(member, ""),
            continued(
                &timeline.spec.sql.skipping_nulls("LAST_VALUE", &known),
                &format!("{} IS NULL", over(timeline, &order, SO_FAR)),
            ),
        ];
        items.push(aliased(&any(&[is_set, all(&is_orphan)]), &sets(place)));
    }
    items
}

/// The names that the next layer passes on, and this one's items.
fn states(timeline: &Timeline) -> (Vec<String>, Vec<String>) {
    let (sql, order) = (timeline.spec.sql, [TURN.to_owned()]);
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
    if !timeline.places.is_empty() {
        let cleared = if timeline.is_soft { "0".into() } else { format!("COALESCE({}, 0)", last(IS_DELETE, &so_far)) };
        named.push((cleared, CLEARED.into()));
    }
    for (place, member) in masked {
        let (name, sets) = (member.name.sql(), sets(place));
        let signed = [(format!("{sets} AND {name} IS NULL"), format!("-{TURN}")), (sets.clone(), TURN.into())];
        named.push((latest(&case(None, &signed, None)), setter(place)));
        named.push((latest(&format!("CASE WHEN {sets} THEN {name} END")), carried(place)));
        if timeline.period.is_none() {
            let turn = sql.skipping_nulls("LAST_VALUE", &format!("CASE WHEN {sets} THEN {TURN} END"));
            named.push((continued(&turn, &over(timeline, &order, ALL)), owner(place)));
        }
    }
    (kept, named.iter().map(|(value, name)| aliased(value, name)).collect())
}

fn cells(timeline: &Timeline) -> Vec<String> {
    let (mut items, mut bits, mut owns) = (Vec::new(), Vec::new(), Vec::new());
    for (held, place) in timeline.places.iter().zip(1..) {
        let Some(member) = held.member.map(|at| &timeline.members[at]) else {
            bits.push(Bit::Fixed(true));
            continue;
        };
        let setter = setter(place);
        let mut branches = vec![(format!("{setter} > {CLEARED}"), carried(place))];
        if let Some(default) = &member.default {
            branches.push((format!("COALESCE(ABS({setter}), 0) <= {CLEARED}"), default.clone()));
        }
        items.push(aliased(&case(None, &branches, None), &member.name.sql()));
        bits.push(Bit::When(format!("ABS({setter}) >= {MOMENT} AND ABS({setter}) > {CLEARED}")));
        owns.push(format!("{} BETWEEN {MOMENT} AND {TURN}", owner(place)));
    }
    items.push(aliased(&mask(bits), MASK));
    if timeline.period.is_none() {
        let mut conditions = vec![if owns.is_empty() { "FALSE".into() } else { any(&owns) }];
        if !timeline.is_soft {
            conditions.push(format!("{TURN} > COALESCE({LAST_DELETE}, 0)"));
        }
        items.push(aliased(&format!("COALESCE({}, FALSE)", all(&conditions)), OWNS_CELLS));
    }
    items
}
