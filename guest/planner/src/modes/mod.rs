//! What a load does to the live rows. A mode is one file here; the rest of the planner goes by its [`ModeRules`].

mod append;
mod history;
mod insert_new;
mod merge;
mod replace;

use snowplan_model::protocol::Refusal;
use snowplan_model::request::{Mode, Request};

use crate::decide::Load;
use crate::spec::choices::unknown;
use crate::spec::mode::ModeRules;
use crate::sql::names::ObjectName;
use crate::steps::check::forecast::Forecast;
use crate::steps::part::Part;

pub(crate) trait LoadMode {
    fn rules(&self) -> ModeRules;

    /// What the load does, given what the batch is called.
    fn summary(&self, batch: &str, table: &ObjectName) -> String;

    /// What becomes of the live rows, as a phrase.
    fn effect(&self, load: &Load) -> String;

    /// What becomes of the winners and the live rows, in sentences.
    fn account(&self, load: &Load) -> Vec<String>;

    /// Adds the steps that change the live rows, which the caller makes atomic. An empty batch only gets here if the
    /// mode removes absent rows.
    fn publish(&self, load: &Load, part: &mut Part);

    /// Says how to count, before anything is altered, what the steps of [`LoadMode::publish`] would count and change.
    fn forecast(&self, load: &Load, forecast: &mut Forecast);
}

pub(crate) fn of(request: &Request) -> Result<&'static dyn LoadMode, Refusal> {
    let default = if request.primary_keys.is_empty() { Mode::Append } else { Mode::Merge };
    match request.mode.unwrap_or(default) {
        Mode::Append => Ok(&append::Append),
        Mode::History => Ok(&history::KeepHistory),
        Mode::InsertNew => Ok(&insert_new::InsertNew),
        Mode::Merge => Ok(&merge::Merge),
        Mode::Replace => Ok(&replace::Replace),
        other => Err(unknown(other).at(&["mode"])),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_mode_of_the_model_has_its_own_rules() {
        for mode in Mode::ALL {
            let mut request = Request::default();
            request.mode = Some(*mode);
            assert_eq!(of(&request).unwrap().rules().name, mode.name());
        }
    }
}
