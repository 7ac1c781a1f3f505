//! The verdict on a winner that meets the live row of its key, and any delete that is remembered of it.
//!
//! The rules stand once, as [`Branch`]es. A `MERGE` has a `WHEN` for each, and the relation of verdicts a `CASE`. With
//! the rank `v`, and the key 6 remembered as deleted at 4:
//!
//! | Key | Live row | Winner      | Verdict          |
//! |-----|----------|-------------|------------------|
//! | 1   |          | v=1, a      | `inserted`       |
//! | 2   | v=1, a   | v=2, a      | `updated`        |
//! | 3   | v=2, a   | v=2, a      | `unchanged`      |
//! | 4   | v=2, a   | v=1, b      | `older`          |
//! | 5   | v=1, a   | v=1, delete | `deleted`        |
//! | 6   |          | v=3, a      | `deleted_before` |
//! | 7   |          | v=1, delete | `unchanged`      |

use super::live::{self, IS_LIVE};
use super::update::Update;
use super::{VERDICT, Verdict, bounds, change_state, keys};
use crate::decide::batch::Batch;
use crate::decide::changes::change_state::ChangeState;
use crate::decide::target::Target;
use crate::sql::pretty::{aliased, all, any, case, clause, subquery};
use crate::steps::batch::winners::{self, Which};
use crate::steps::{INCOMING, LIVE};
use crate::stored::change_state::{DELETE_ENTRY, KIND};

/// What a statement calls a remembered delete.
pub(crate) const DELETED: &str = "deleted";

pub(crate) struct Upsert<'l> {
    pub(crate) batch: &'l Batch<'l>,
    pub(crate) target: &'l Target<'l>,
    /// Hard deletes of whole rows are remembered here. Only a key's highest change then counts, so these only keep a
    /// key that was deleted since from being inserted.
    pub(crate) tombstones: Option<&'l ChangeState>,
}

/// One way in which a winner changes the table.
pub(crate) enum Branch<'l> {
    Delete,
    /// A soft delete.
    Flag(Update<'l>),
    Update(Update<'l>),
    Insert,
}

/// In which columns a difference is looked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Compared {
    AllColumns,
    /// Those that the rule reads, which is quick. A live row that is `unchanged` may then differ in another.
    RuleColumns,
}

impl Branch<'_> {
    pub(crate) fn verdict(&self) -> Verdict {
        match self {
            Self::Delete | Self::Flag(_) => Verdict::Deleted,
            Self::Update(_) => Verdict::Updated,
            Self::Insert => Verdict::Inserted,
        }
    }

    /// The winners that it is for.
    pub(crate) fn takes(&self) -> Which {
        if self.verdict() == Verdict::Deleted { Which::Deletes } else { Which::Rows }
    }
}

impl<'l> Upsert<'l> {
    pub(crate) fn new(batch: &'l Batch, target: &'l Target, state: Option<&'l ChangeState>) -> Self {
        Self { batch, target, tombstones: state.filter(|_| batch.spec.feed.remembers_deletes && batch.has_winners()) }
    }

    /// Those that some winner can take, in the order that they are published.
    pub(crate) fn branches(&self, compared: Compared) -> Vec<Branch<'l>> {
        let (batch, mut branches) = (self.batch, Vec::new());
        if batch.spec.mode.applies_changes {
            if batch.rule.deletes_hard() {
                branches.push(Branch::Delete);
            } else if batch.rule.delete.is_some() {
                branches.push(Branch::Flag(Update::of_soft_delete(batch)));
            }
            let update = Update::of_row(batch);
            branches.push(Branch::Update(if compared == Compared::AllColumns { update } else { update.split().0 }));
        }
        branches.retain(
            |branch| !matches!(branch, Branch::Flag(own) | Branch::Update(own) if own.differences().is_empty()),
        );
        branches.push(Branch::Insert);
        branches
    }

    /// When one of the winners `among` takes the branch, given that it has a live row, or for an insert has none.
    pub(crate) fn conditions(&self, branch: &Branch, among: Which, guard: Option<String>) -> Vec<String> {
        let mut conditions = Vec::new();
        if let (Some(delete), Which::All) = (&self.batch.rule.delete, among) {
            conditions.extend(branch.takes().condition(&delete.of(INCOMING)));
        }
        match branch {
            Branch::Insert => {}
            Branch::Delete => conditions.extend(guard),
            Branch::Flag(update) | Branch::Update(update) => {
                conditions.extend(guard);
                conditions.push(any(&update.differences()));
            }
        }
        conditions
    }

    /// The verdicts, before anything is altered. With all columns it binds the [`bounds`], as the `MERGE` does, and so
    /// finds the same live rows.
    pub(crate) fn foreseen(&self, compared: Compared) -> String {
        let (batch, target) = (self.batch, self.target);
        let state = self.tombstones.and_then(|state| change_state::rows(batch.spec.sql, state));
        let mut matches = keys::same_key(batch);
        let (winners, live) = if compared == Compared::AllColumns {
            matches.extend(bounds::conditions(batch, target));
            let winners = winners::select(batch, &batch.staged().collect::<Vec<_>>(), Which::All);
            (subquery(&winners), live::rows(target, |_| true))
        } else {
            let (read, flag) = (batch.rule.columns(), batch.rule.flag.as_ref().map(|flag| flag.sql()));
            let clears = batch.spec.feed.absent == Some(false);
            let live = live::rows(target, |name| clears || read.contains(name) || flag.as_deref() == Some(name));
            (winners::decisive(batch, Which::All), live)
        };
        let verdict = aliased(&self.verdict(compared, IS_LIVE, state.is_some()), VERDICT);
        self.joined(&[verdict], &winners, &live, &matches, state.as_deref().map(subquery))
    }

    /// The verdicts by the rule's columns, each with these `items`, of the listed winners and the table as it stands.
    pub(crate) fn listed(&self, mut items: Vec<String>) -> String {
        let state = self.held_tombstones();
        let verdict = self.verdict(Compared::RuleColumns, &format!("{LIVE}.rowid"), state.is_some());
        items.push(aliased(&verdict, VERDICT));
        let (winners, live) = (self.batch.scratch.winners().sql(), self.target.name.sql());
        self.joined(&items, &winners, &live, &keys::same_key(self.batch), state)
    }

    /// The relation `winners`, without those that were deleted since.
    pub(crate) fn unless_deleted(&self, winners: String) -> String {
        let Some(state) = self.held_tombstones() else { return winners };
        let join = self.outranking(&state);
        subquery(&format!("SELECT {INCOMING}.*\nFROM {winners} AS {INCOMING}\n{join}\nWHERE {DELETED}.{KIND} IS NULL"))
    }

    /// The conditions under which a remembered delete is of the incoming row's key.
    pub(crate) fn same_tombstone(&self) -> Vec<String> {
        let mut conditions = keys::matching(self.batch.spec, &self.batch.rule.keys, DELETED, INCOMING);
        conditions.push(format!("{DELETED}.{KIND} = {DELETE_ENTRY}"));
        conditions
    }

    /// `live_mark` is NULL if the key has no live row.
    fn verdict(&self, compared: Compared, live_mark: &str, has_tombstones: bool) -> String {
        let rule = &self.batch.rule;
        let mut cases = Vec::new();
        if let Some(guard) = keys::guard(self.batch) {
            cases.push((
                all(&[format!("{live_mark} IS NOT NULL"), format!("NOT COALESCE({guard}, FALSE)")]),
                Verdict::Older,
            ));
        }
        if has_tombstones {
            let is_outranked = format!("{DELETED}.{KIND} IS NOT NULL");
            if let Some(delete) = &rule.delete {
                let is_delete = vec![is_outranked.clone(), delete.of(INCOMING)];
                cases
                    .push((all(&[is_delete.clone(), rule.rank.equal(DELETED, INCOMING)].concat()), Verdict::Unchanged));
                cases.push((all(&is_delete), Verdict::Older));
            }
            cases.push((is_outranked, Verdict::DeletedBefore));
        }
        for branch in self.branches(compared) {
            let is = if let Branch::Insert = branch { "IS NULL" } else { "IS NOT NULL" };
            let conditions = [vec![format!("{live_mark} {is}")], self.conditions(&branch, Which::All, None)].concat();
            cases.push((all(&conditions), branch.verdict()));
        }
        let cases: Vec<_> = cases.into_iter().map(|(condition, verdict)| (condition, verdict.sql())).collect();
        case(None, &cases, Some(&Verdict::Unchanged.sql()))
    }

    fn joined(&self, items: &[String], winners: &str, live: &str, matches: &[String], state: Option<String>) -> String {
        let deletes = state.map_or(String::new(), |state| format!("\n{}", self.outranking(&state)));
        let select = clause("SELECT", items);
        format!("{select}\nFROM {winners} AS {INCOMING}\nLEFT JOIN {live} AS {LIVE} ON {}{deletes}", all(matches))
    }

    fn held_tombstones(&self) -> Option<String> {
        let state = self.tombstones.filter(|state| state.held.is_some())?;
        // A diff does not migrate the memory.
        if self.batch.spec.dry_run {
            change_state::rows(self.batch.spec.sql, state).as_deref().map(subquery)
        } else {
            Some(state.table.sql())
        }
    }

    /// Joins the delete that is remembered of the incoming row's key, if that ranks at least as high.
    fn outranking(&self, state: &str) -> String {
        let mut conditions = self.same_tombstone();
        conditions.extend(self.batch.rule.rank.at_least(DELETED, INCOMING));
        format!("LEFT JOIN {state} AS {DELETED} ON {}", all(&conditions))
    }
}
