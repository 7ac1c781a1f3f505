//! Carries the cells that a change leaves alone forward, and finds which change each value is from.

mod by_bits;
mod by_turns;

use super::TimelineInputs;
use crate::decide::changes::timeline::Timeline;

/// The items that it adds to each of three layers.
pub(super) trait CarriedCells {
    /// Beside the turns of the events, whose `order` this is: which cells each sets. A live value that no remembered change
    /// accounts for is the live row's own, so pruning never loses one.
    fn settings(&self, inputs: &TimelineInputs, timeline: &Timeline, order: &[String]) -> Vec<String>;

    /// That of the turns, for all windows of the next layer.
    fn order(&self) -> Vec<String>;

    /// Those windows, with their names.
    fn states(&self, timeline: &Timeline) -> Vec<(String, String)>;

    /// The `WINDOW` clause that they rely on.
    fn window_clause(&self, _timeline: &Timeline) -> Option<String> {
        None
    }

    /// Of a moment: its cells, its mask and, in a merge, whether it owns any.
    fn outcome(&self, timeline: &Timeline) -> Vec<String>;
}

/// None if every change sets every cell.
pub(super) fn of(timeline: &Timeline) -> Option<&'static dyn CarriedCells> {
    let own: &dyn CarriedCells =
        if timeline.spec.abilities().has_bit_strings { &by_bits::ByBits } else { &by_turns::ByTurns };
    (!timeline.places.is_empty()).then_some(own)
}
