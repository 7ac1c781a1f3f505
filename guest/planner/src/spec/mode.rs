//! What each mode needs of the rest of the planner, as plain data.

use snowplan_model::request::{Mode, Request};

#[derive(Clone, Copy)]
pub(crate) struct ModeRules {
    /// Only the choice of a strategy and the plan's words go by this. All else asks the rules below.
    pub(crate) kind: Mode,
    /// The request names neither a mode nor a key.
    pub(crate) appends_by_default: bool,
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

/// A child's items are added as an append's rows are, and other steps remove those that go.
pub(super) fn append_to(request: &mut Request) {
    request.mode = Some(Mode::Append);
}

impl ModeRules {
    pub(crate) fn of(request: &Request) -> Self {
        let default = if request.primary_keys.is_empty() { Mode::Append } else { Mode::Merge };
        let kind = request.mode.unwrap_or(default);
        let replaces = kind == Mode::Replace;
        Self {
            kind,
            appends_by_default: request.mode.is_none() && kind == Mode::Append,
            keys: match kind {
                Mode::Append => KeyUse::Ignored,
                Mode::Replace => KeyUse::Optional,
                Mode::InsertNew | Mode::Merge | Mode::History => KeyUse::Required,
            },
            tracks_by_default: kind == Mode::Append,
            removes_absent_rows: replaces,
            resets_ledger: replaces,
            replaces_table: replaces,
            applies_changes: matches!(kind, Mode::Merge | Mode::History),
            keeps_versions: kind == Mode::History,
        }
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
