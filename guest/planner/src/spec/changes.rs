//! The request's `[unchanged]`, `[history]` and `[snapshot]`, validated.

use snowplan_model::protocol::Refusal;
use snowplan_model::request::{AsOf, DeleteMode, Request, Unchanged};

use super::Spec;
use super::deletes::DeleteMarker;
use super::mode::ModeRules;
use super::moment::Moment;
use crate::base::advice::{set, set_written};

/// What the request says of the feed, beyond its keys and ranks. The table's memory and the files may add to it.
pub(crate) struct FeedSpec {
    pub(crate) remembers_deletes: bool,
    /// The request gives that up in so many words.
    pub(crate) forgets_deletes: bool,
    /// `unchanged.absent`.
    pub(crate) absent: Option<bool>,
    pub(crate) partial: Option<PartialRows>,
    pub(crate) periods: Option<PeriodSpec>,
    pub(crate) snapshot: Option<SnapshotTime>,
}

pub(crate) struct PartialRows {
    /// A cell that a record or its file lacks is unchanged.
    pub(crate) absent: bool,
    pub(crate) null: bool,
    pub(crate) values: Vec<String>,
    pub(crate) columns: Option<Vec<String>>,
    /// The memory keeps which cells each change set. Otherwise rows are partial only within this batch.
    pub(crate) is_remembered: bool,
}

/// What a request that says nothing means: a column that a file lacks is unchanged.
pub(crate) const LACKED_COLUMNS: PartialRows =
    PartialRows { absent: true, null: false, values: Vec::new(), columns: None, is_remembered: false };
static BY_DEFAULT: PartialRows = LACKED_COLUMNS;

pub(crate) struct PeriodSpec {
    pub(crate) from: String,
    pub(crate) to: String,
    pub(crate) ignored: Vec<String>,
    /// What stands in `to` for a version that has not ended, if not NULL.
    pub(crate) open_end: Option<Moment>,
    /// The rank that dates a version, if not the first.
    pub(crate) start: Option<String>,
}

pub(crate) enum SnapshotTime {
    /// The last to be loaded is the newest.
    Unstated,
    Constant(Moment),
    Column(String),
}

impl FeedSpec {
    pub(super) fn new(request: &Request, mode: ModeRules) -> Result<Self, Refusal> {
        check_mode(request, mode)?;
        let snapshot = match request.snapshot.as_ref().map(|snapshot| &snapshot.as_of) {
            None => None,
            Some(None) => Some(SnapshotTime::Unstated),
            Some(Some(AsOf::Column { column })) => Some(SnapshotTime::Column(column.clone())),
            Some(Some(AsOf::Moment(given))) => Some(SnapshotTime::Constant(
                Moment::parse(given).map_err(|refusal| refusal.at(&["snapshot", "as_of"]))?,
            )),
        };
        let mut periods = None;
        if mode.keeps_versions {
            check_history(request, snapshot.as_ref())?;
            let given = request.history.clone().unwrap_or_default();
            let open_end = given.open_end.as_ref().map(Moment::parse).transpose();
            periods = Some(PeriodSpec {
                from: given.from.unwrap_or("valid_from".into()),
                to: given.to.unwrap_or("valid_to".into()),
                ignored: given.ignore,
                open_end: open_end.map_err(|refusal| refusal.at(&["history", "open_end"]))?,
                start: None,
            });
        }
        let remember = request.deletes.as_ref().and_then(|deletes| deletes.remember);
        if remember == Some(true) && !mode.keeps_versions {
            check_remembering(request)?;
        }
        let can_remember = mode.applies_changes && is_ranked(request) && request.snapshot.is_none();
        Ok(Self {
            remembers_deletes: remember.unwrap_or(can_remember && request.deletes.is_some()) || mode.keeps_versions,
            forgets_deletes: remember == Some(false),
            absent: request.unchanged.as_ref().and_then(|given| given.absent),
            partial: request.unchanged.as_ref().map(partial_rows).transpose()?.flatten(),
            periods,
            snapshot,
        })
    }

    /// Whether changes may come in any order, so that the table alone does not say what the next one means.
    pub(crate) fn takes_any_order(&self) -> bool {
        self.remembers_deletes || self.remembers_cells()
    }

    pub(crate) fn remembers_cells(&self) -> bool {
        self.partial.as_ref().is_some_and(|partial| partial.is_remembered)
    }

    /// The column that says which snapshot a row belongs to.
    pub(crate) fn snapshot_column(&self) -> Option<&String> {
        if let Some(SnapshotTime::Column(name)) = &self.snapshot { Some(name) } else { None }
    }

    pub(crate) fn has_dated_snapshots(&self) -> bool {
        matches!(self.snapshot, Some(SnapshotTime::Constant(_) | SnapshotTime::Column(_)))
    }
}

fn check_mode(request: &Request, mode: ModeRules) -> Result<(), Refusal> {
    if request.history.is_some() && !mode.keeps_versions {
        let message = format!("[history] means nothing to mode = \"{}\"", mode.kind.name());
        return Err(Refusal::request(message, set(&[], "mode", "history")).at(&["history"]));
    }
    let remembers = request.deletes.as_ref().is_some_and(|deletes| deletes.remember == Some(true));
    let given = [
        (request.unchanged.is_some(), "unchanged", "[unchanged] keeps cells of a live row that is updated"),
        (request.snapshot.is_some(), "snapshot", "[snapshot] compares the batch's keys with the live ones"),
        (remembers, "deletes", "deletes.remember sets later changes against the deletes"),
    ];
    for (is_given, key, meaning) in given {
        if is_given && !mode.applies_changes {
            let message = format!("{meaning}, which mode = \"{}\" never does", mode.kind.name());
            let advice = match request.primary_keys.is_empty() {
                true => "list the columns that identify a row in primary_keys, and use merge or history".into(),
                false => set(&[], "mode", "merge"),
            };
            return Err(Refusal::request(message, advice).at(&[key]));
        }
    }
    let is_partial = request.unchanged.as_ref().is_some_and(names_cells);
    if !request.stable_columns.is_empty() && (remembers || is_partial || mode.keeps_versions) {
        let message = "stable_columns need every row to have them, and a delete or a partial row may not";
        return Err(Refusal::request(message, set_written(&[], "stable_columns", "[]")).at(&["stable_columns"]));
    }
    Ok(())
}

fn is_ranked(request: &Request) -> bool {
    !request.replication_keys.is_empty() || request.qualify.is_some()
}

fn check_history(request: &Request, snapshot: Option<&SnapshotTime>) -> Result<(), Refusal> {
    if let Some(deletes) = &request.deletes
        && deletes.mode == DeleteMode::Soft
    {
        let message = "in history a delete closes the version and its values stay, so there is nothing to mark";
        return Err(Refusal::request(message, set(&["deletes"], "mode", "hard")).at(&["deletes", "mode"]));
    }
    match snapshot {
        None if !is_ranked(request) => Err(Refusal::request(
            "history needs to know when each change happened",
            "list the column that says so in replication_keys, or for a daily extract give [snapshot] an as_of",
        )
        .at(&["mode"])),
        Some(SnapshotTime::Unstated) => Err(Refusal::request(
            "history needs to know when the snapshot was taken",
            "under [snapshot], write as_of = \"2026-01-02\", or as_of = { column = \"day\" }",
        )
        .at(&["snapshot"])),
        Some(_) if request.qualify.is_some() => {
            let message = "in history a snapshot's as_of is the rank, so a rule cannot give another";
            Err(Refusal::request(message, "remove [qualify]").at(&["qualify"]))
        }
        Some(_) if !request.replication_keys.is_empty() => Err(Refusal::request(
            "in history a snapshot's as_of is the rank, so replication_keys cannot give another",
            set_written(&[], "replication_keys", "[]"),
        )
        .at(&["replication_keys"])),
        None | Some(_) => Ok(()),
    }
}

fn check_remembering(request: &Request) -> Result<(), Refusal> {
    let forget = set(&["deletes"], "remember", false);
    let refusal = if request.snapshot.is_some() {
        Refusal::request("a snapshot says which keys exist, so no earlier delete may overrule it", forget)
    } else if !is_ranked(request) {
        Refusal::request(
            "a remembered delete needs a rank, to tell the rows that came before it from those that came after",
            format!("list the column that orders the changes in replication_keys; to let the last load win {forget}"),
        )
    } else {
        return Ok(());
    };
    Err(refusal.at(&["deletes", "remember"]))
}

fn names_cells(given: &Unchanged) -> bool {
    given.absent == Some(true) || given.null || !given.values.is_empty()
}

/// None if it only says that what is absent is NULL.
fn partial_rows(given: &Unchanged) -> Result<Option<PartialRows>, Refusal> {
    if !names_cells(given) && given.absent.is_none() {
        let advice = format!("for keys and columns that are left out {}", set(&["unchanged"], "absent", true));
        return Err(Refusal::request("[unchanged] does not say which cells are", advice).at(&["unchanged"]));
    }
    Ok(names_cells(given).then(|| PartialRows {
        // What is left out reads as NULL.
        absent: given.absent != Some(false) || given.null,
        null: given.null,
        values: given.values.iter().map(|word| word.trim().into()).collect(),
        columns: given.columns.clone(),
        is_remembered: true,
    }))
}

impl Spec {
    /// Whether the table has a memory. Without a rank, the order of the loads says all.
    pub(crate) fn has_change_state(&self) -> bool {
        let is_ranked = !self.rank.is_empty() || self.plugin.is_some();
        (self.feed.takes_any_order() && is_ranked) || self.feed.has_dated_snapshots()
    }

    /// Whether each change of a key counts. Otherwise its highest says all, and a plain merge can write that. A soft
    /// delete sets no cell, so an older change that comes late still gives the row its values.
    pub(crate) fn needs_every_change(&self) -> bool {
        self.mode.keeps_versions
            || self.feed.partial.is_some()
            || (self.feed.remembers_deletes && self.deletes_softly() && self.mode.applies_changes)
    }

    /// Whether a cell that is absent may mean something else than NULL does.
    pub(crate) fn tells_absent_from_null(&self) -> bool {
        let is_null_unchanged = self.feed.partial.as_ref().is_some_and(|partial| partial.null);
        self.mode.applies_changes && self.feed.absent != Some(false) && !is_null_unchanged
    }

    pub(crate) fn deletes_softly(&self) -> bool {
        self.deletes.as_ref().is_some_and(|deletes| deletes.deletion == DeleteMode::Soft)
    }

    /// The soft marker of a snapshot, which its files need not have.
    pub(crate) fn snapshot_marker(&self) -> Option<&DeleteMarker> {
        self.deletes.as_ref().filter(|_| self.feed.snapshot.is_some() && self.deletes_softly())
    }

    /// What makes a cell of this column unchanged, if anything can.
    pub(crate) fn partial_rows(&self, key: &str) -> Option<&PartialRows> {
        let by_default = self.tells_absent_from_null().then_some(&BY_DEFAULT);
        let partial = self.feed.partial.as_ref().or(by_default)?;
        let marker = self.deletes.as_ref().map(|deletes| &deletes.column);
        let mut decisive = self.keys.iter().chain(&self.rank).chain(marker).chain(self.feed.snapshot_column());
        let is_listed = partial.columns.as_ref().is_none_or(|names| self.lists(names, key));
        // The list of columns does not take the default away from the others.
        let partial = if is_listed { partial } else { by_default.filter(|_| self.feed.absent.is_none())? };
        if decisive.any(|name| self.fold(name) == key) { None } else { Some(partial) }
    }

    /// Whether history writes this column, so that no file need have it.
    pub(crate) fn is_period(&self, key: &str) -> bool {
        self.feed.periods.iter().flat_map(|periods| [&periods.from, &periods.to]).any(|name| self.fold(name) == key)
    }

    pub(super) fn check_feed_names(&self) -> Result<(), Refusal> {
        for name in self.feed.partial.iter().flat_map(|partial| partial.columns.iter().flatten()) {
            if self.partial_rows(&self.fold(name)).is_none() {
                let message = format!("every change must say its {name}, so it cannot be unchanged");
                return Err(Refusal::request(message, "take it off the list").at(&["unchanged", "columns"]));
            }
        }
        let Some(periods) = &self.feed.periods else { return Ok(()) };
        let (from, to) = (self.fold(&periods.from), self.fold(&periods.to));
        let later_ranks = self.rank.get(1..).unwrap_or_default();
        let is_taken = |key: &str| self.lists(&self.keys, key) || self.lists(later_ranks, key);
        if from == to || is_taken(&from) || is_taken(&to) || self.lists(&self.rank, &to) {
            let message = format!("{} and {} hold a version's period, and nothing else", periods.from, periods.to);
            return Err(Refusal::request(message, "name two other columns as from and to").at(&["history"]));
        }
        Ok(())
    }
}
