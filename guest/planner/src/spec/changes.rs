//! The request's `[unchanged]`, `[history]` and `[snapshot]`, validated.

use snowplan_model::protocol::Refusal;
use snowplan_model::request::{AsOf, DeleteMode, Request, Unchanged};

use super::Spec;
use super::deletes::DeleteMarker;
use super::mode::ModeRules;
use super::moment::Moment;
use crate::base::advice::{set, set_written};
use crate::sql::names::Ident;

/// The table's own name follows it.
pub(crate) const MEMORY_PREFIX: &str = "_snowplan_memory_";

/// What the request says of the feed, beyond its keys and ranks.
pub(crate) struct FeedSpec {
    pub(crate) remembers_deletes: bool,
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
}

pub(crate) struct PeriodSpec {
    pub(crate) from: String,
    pub(crate) to: String,
    pub(crate) ignored: Vec<String>,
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
            periods = Some(PeriodSpec {
                from: given.from.unwrap_or("valid_from".into()),
                to: given.to.unwrap_or("valid_to".into()),
                ignored: given.ignore,
                start: None,
            });
        }
        let remembers = request.deletes.as_ref().is_some_and(|deletes| deletes.remember);
        if remembers && !mode.keeps_versions {
            check_remembering(request)?;
        }
        let partial = request.unchanged.as_ref().map(partial_rows).transpose()?;
        Ok(Self { remembers_deletes: remembers || mode.keeps_versions, partial, periods, snapshot })
    }

    /// Whether changes may come in any order, so that the table alone does not say what the next one means.
    pub(crate) fn takes_any_order(&self) -> bool {
        self.remembers_deletes || self.partial.is_some()
    }

    /// The column that says which snapshot a row belongs to.
    pub(crate) fn snapshot_column(&self) -> Option<&String> {
        if let Some(SnapshotTime::Column(name)) = &self.snapshot { Some(name) } else { None }
    }

    pub(crate) fn tells_absent_from_null(&self) -> bool {
        self.partial.as_ref().is_some_and(|partial| partial.absent && !partial.null)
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
    let remembers = request.deletes.as_ref().is_some_and(|deletes| deletes.remember);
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
    if !request.stable_columns.is_empty() && (remembers || request.unchanged.is_some() || mode.keeps_versions) {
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

fn partial_rows(given: &Unchanged) -> Result<PartialRows, Refusal> {
    if !given.absent && !given.null && given.values.is_empty() {
        let advice = format!("for keys and columns that are left out {}", set(&["unchanged"], "absent", true));
        return Err(Refusal::request("[unchanged] does not say which cells are", advice).at(&["unchanged"]));
    }
    Ok(PartialRows {
        // What is left out reads as NULL.
        absent: given.absent || given.null,
        null: given.null,
        values: given.values.clone(),
        columns: given.columns.clone(),
    })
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
            || (self.feed.remembers_deletes && self.deletes_softly())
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
        let partial = self.feed.partial.as_ref()?;
        let marker = self.deletes.as_ref().map(|deletes| &deletes.column);
        let mut decisive = self.keys.iter().chain(&self.rank).chain(marker).chain(self.feed.snapshot_column());
        let is_listed = partial.columns.as_ref().is_none_or(|names| self.lists(names, key));
        if is_listed && !decisive.any(|name| self.fold(name) == key) { Some(partial) } else { None }
    }

    /// Whether history writes this column, so that no file need have it.
    pub(crate) fn is_period(&self, key: &str) -> bool {
        self.feed.periods.iter().flat_map(|periods| [&periods.from, &periods.to]).any(|name| self.fold(name) == key)
    }

    pub(super) fn check_feed_names(&self) -> Result<(), Refusal> {
        if self.has_change_state() && Ident::new(format!("{MEMORY_PREFIX}{}", self.table.name.as_str())).is_err() {
            let message = format!("the table's name is too long to follow {MEMORY_PREFIX}");
            return Err(Refusal::request(message, "give it a shorter one").at(&["table"]));
        }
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
