//! With one window for each cell's value, and three over the masks as strings of bits.

use super::CarriedCells;
use crate::decide::changes::timeline::Timeline;
use crate::sql::pretty::{aliased, all, case, continued, count_where};
use crate::steps::timeline::names::{
    Bit, IS_DELETE, LAST_DELETE, MOMENT, ORIGIN, OWNS_CELLS, SO_FAR, TURN, bits, has_value, mask, mask_in_one_call,
    origin, over, window,
};
use crate::steps::timeline::{TimelineInputs, events};
use crate::stored::change_state::MASK;

/// How many deletes so far have emptied the cells.
const CLEARINGS: &str = "_snowplan_clearings";
/// The cells that the event sets; that its moment does, since any such delete; and that later events do.
const SETS: &str = "_snowplan_sets";
const MOMENT_SETS: &str = "_snowplan_moment_sets";
const LATER_SETS: &str = "_snowplan_later_sets";
/// Written out for each cell, it would be a quarter of what the engine has to parse.
const WINDOW: &str = "so_far";

/// In a struct, so that a NULL which was set is not skipped.
fn carried(place: usize) -> String {
    format!("_snowplan_value_{place}")
}

/// Those of the places whose column this load has.
fn members(timeline: &Timeline) -> String {
    bits(&mask(timeline.places.iter().map(|place| Bit::Fixed(place.member.is_some())).collect()))
}

pub(super) struct ByBits;

impl CarriedCells for ByBits {
    fn settings(&self, inputs: &TimelineInputs, timeline: &Timeline, order: &[String]) -> Vec<String> {
        let (own, so_far) = (bits(MASK), over(timeline, order, SO_FAR));
        let clearings = if timeline.is_soft { "0".into() } else { continued(&count_where(IS_DELETE), &so_far) };
        // With no entry and no late column, a live row sets every cell as it is.
        if !events::reads_entries(inputs, timeline) && !timeline.places.iter().any(|place| place.is_late) {
            return vec![aliased(&own, SETS), aliased(&clearings, CLEARINGS)];
        }
        let filled = |member: Option<usize>| {
            member.map_or(Bit::Fixed(false), |at| Bit::When(has_value(&timeline.members[at], "")))
        };
        let filled = bits(&mask_in_one_call(timeline.places.iter().map(|place| filled(place.member)).collect()));
        let known = continued(&format!("bit_or(CASE WHEN {ORIGIN} <= {} THEN {own} END)", origin::LIVE_ROW), &so_far);
        let of_live = (format!("{ORIGIN} = {}", origin::LIVE_ROW), format!("{own} | ({filled} & ~({known}))"));
        vec![aliased(&case(None, &[of_live], Some(&own)), SETS), aliased(&clearings, CLEARINGS)]
    }

    /// The first two only rise with the turn. They let one sort serve every window.
    fn order(&self) -> Vec<String> {
        [CLEARINGS, MOMENT, TURN].map(String::from).into()
    }

    fn states(&self, timeline: &Timeline) -> Vec<(String, String)> {
        let order = self.order();
        let union =
            |order: &[String], frame: &str| continued(&format!("bit_or({SETS})"), &over(timeline, order, frame));
        let mut named = vec![(union(&order[..2], "RANGE BETWEEN CURRENT ROW AND CURRENT ROW"), MOMENT_SETS.into())];
        if timeline.period.is_none() {
            named.push((union(&order, "ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING"), LATER_SETS.into()));
        }
        for (place, member) in timeline.masked_cells() {
            let mut branches =
                vec![(format!("get_bit({SETS}, {}) = 1", place - 1), format!("{{'set': {}}}", member.name.sql()))];
            if !timeline.is_soft {
                let typed = |default| format!("CAST({default} AS {})", timeline.spec.sql.type_name(&member.data_type));
                let default = member.default.as_ref().map_or("NULL".into(), typed);
                branches.push((IS_DELETE.into(), format!("{{'set': {default}}}")));
            }
            let latest = timeline.spec.sql.skipping_nulls("LAST_VALUE", &case(None, &branches, None));
            named.push((format!("{latest} OVER {WINDOW}"), carried(place)));
        }
        named
    }

    fn window_clause(&self, timeline: &Timeline) -> Option<String> {
        Some(format!("WINDOW {WINDOW} AS {}", window(timeline, &self.order(), SO_FAR)))
    }

    fn outcome(&self, timeline: &Timeline) -> Vec<String> {
        let mut items = Vec::new();
        for (place, member) in timeline.masked_cells() {
            let value = format!("{}['set']", carried(place));
            let unset = |default: &String| {
                case(None, &[(format!("{} IS NULL", carried(place)), default.clone())], Some(&value))
            };
            items.push(aliased(&member.default.as_ref().map_or(value.clone(), unset), &member.name.sql()));
        }
        items.push(aliased(&format!("CAST({MOMENT_SETS} | ~{} AS VARCHAR)", members(timeline)), MASK));
        if timeline.period.is_none() {
            let own = format!("{MOMENT_SETS} & {}", members(timeline));
            let mut conditions = vec![format!("bit_count(COALESCE({own} & ~{LATER_SETS}, {own})) > 0")];
            conditions.extend((!timeline.is_soft).then(|| format!("{TURN} > COALESCE({LAST_DELETE}, 0)")));
            items.push(aliased(&all(&conditions), OWNS_CELLS));
        }
        items
    }
}
