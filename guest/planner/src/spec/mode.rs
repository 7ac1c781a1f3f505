//! What each mode needs of the rest of the planner, as plain data.

use snowplan_model::protocol::Refusal;
use snowplan_model::request::{Mode, Request};

use super::choices::unknown;

/// Only the choice of a strategy and the plan's words go by this. All else asks the [`ModeRules`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum LoadMode {
    Append,
    InsertNew,
    Merge,
    Replace,
    History,
}

#[derive(Clone, Copy)]
pub(crate) struct ModeRules {
    pub(crate) kind: LoadMode,
    /// As a request writes it.
    pub(crate) name: &'static str,
    pub(crate) keys: KeyUse,
    /// A second load of a file would add its rows again.
    pub(crate) tracks_by_default: bool,
    /// Live rows go because the batch lacks them, so an empty batch must be asked for, and `max_shrink` applies.
    pub(crate) removes_absent_rows: bool,
    /// Afterwards the table holds no row of an earlier file.
    pub(crate) resets_ledger: bool,
    /// Nothing of the live rows is kept, so `recreate` may change the types.
    pub(crate) replaces_table: bool,
    /// A row changes the live one of its key, so it may be partial, follow a remembered delete or be of a snapshot.
    pub(crate) applies_changes: bool,
    /// A key has a row for each period.
    pub(crate) keeps_versions: bool,
}

impl ModeRules {
    pub(crate) fn of(request: &Request) -> Result<Self, Refusal> {
        let default = if request.primary_keys.is_empty() { Mode::Append } else { Mode::Merge };
        let mode = request.mode.unwrap_or(default);
        let kind = match mode {
            Mode::Append => LoadMode::Append,
            Mode::InsertNew => LoadMode::InsertNew,
            Mode::Merge => LoadMode::Merge,
            Mode::Replace => LoadMode::Replace,
            Mode::History => LoadMode::History,
            other => return Err(unknown(other).at(&["mode"])),
        };
        let replaces = kind == LoadMode::Replace;
        Ok(Self {
            kind,
            name: mode.name(),
            keys: match kind {
                LoadMode::Append => KeyUse::Ignored,
                LoadMode::Replace => KeyUse::Optional,
                LoadMode::InsertNew | LoadMode::Merge | LoadMode::History => KeyUse::Required,
            },
            tracks_by_default: kind == LoadMode::Append,
            removes_absent_rows: replaces,
            resets_ledger: replaces,
            replaces_table: replaces,
            applies_changes: matches!(kind, LoadMode::Merge | LoadMode::History),
            keeps_versions: kind == LoadMode::History,
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum KeyUse {
    Ignored,
    /// With keys, the batch is deduplicated.
    Optional,
    /// The batch is deduplicated, and matched with the live rows.
    Required,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_mode_of_the_model_has_its_own_rules() {
        let mut kinds = Vec::new();
        for mode in Mode::ALL {
            let mut request = Request::default();
            request.mode = Some(*mode);
            let rules = ModeRules::of(&request).unwrap();
            assert!(rules.name == mode.name() && !kinds.contains(&rules.kind));
            kinds.push(rules.kind);
        }
    }
}
