//! With up to four windows for each cell, which any engine has.

use super::CarriedCells;
use crate::decide::changes::timeline::Timeline;
use crate::sql::pretty::{aliased, all, any, case, continued};
use crate::steps::timeline::TimelineInputs;
use crate::steps::timeline::names::{
    Bit, IS_DELETE, LAST_DELETE, MOMENT, ORIGIN, OWNS_CELLS, SO_FAR, TURN, has_value, mask, origin, over,
};
use crate::stored::change_state::MASK;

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

pub(super) struct ByTurns;

impl CarriedCells for ByTurns {
    fn settings(&self, _inputs: &TimelineInputs, timeline: &Timeline, order: &[String]) -> Vec<String> {
        let mut items = Vec::new();
        for (place, member) in timeline.masked_cells() {
            let is_set = format!("SUBSTR({MASK}, {place}, 1) = '1'");
            let known = format!("CASE WHEN {ORIGIN} <= {} AND {is_set} THEN 1 END", origin::LIVE_ROW);
            let is_orphan = [
                format!("{ORIGIN} = {}", origin::LIVE_ROW),
                has_value(member, ""),
                continued(
                    &timeline.spec.sql.skipping_nulls("LAST_VALUE", &known),
                    &format!("{} IS NULL", over(timeline, order, SO_FAR)),
                ),
            ];
            items.push(aliased(&any(&[is_set, all(&is_orphan)]), &sets(place)));
        }
        items
    }

    fn order(&self) -> Vec<String> {
        vec![TURN.into()]
    }

    fn states(&self, timeline: &Timeline) -> Vec<(String, String)> {
        let (sql, order, mut named) = (timeline.spec.sql, self.order(), Vec::new());
        let so_far = over(timeline, &order, SO_FAR);
        let latest = |value: &str| continued(&sql.skipping_nulls("LAST_VALUE", value), &so_far);
        let last_delete = continued(&format!("MAX(CASE WHEN {IS_DELETE} THEN {TURN} END)"), &so_far);
        let cleared = if timeline.is_soft { "0".into() } else { format!("COALESCE({}, 0)", last_delete) };
        named.push((cleared, CLEARED.into()));
        for (place, member) in timeline.masked_cells() {
            let (name, sets) = (member.name.sql(), sets(place));
            let signed = [(format!("{sets} AND {name} IS NULL"), format!("-{TURN}")), (sets.clone(), TURN.into())];
            named.push((latest(&case(None, &signed, None)), setter(place)));
            named.push((latest(&format!("CASE WHEN {sets} THEN {name} END")), carried(place)));
            if timeline.period.is_none() {
                let turn = sql.skipping_nulls("LAST_VALUE", &format!("CASE WHEN {sets} THEN {TURN} END"));
                named.push((continued(&turn, &over(timeline, &order, ALL)), owner(place)));
            }
        }
        named
    }

    fn outcome(&self, timeline: &Timeline) -> Vec<String> {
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
}
