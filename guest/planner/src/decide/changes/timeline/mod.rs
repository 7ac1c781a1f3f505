//! Decides a load in which every change of a key counts: history, remembered deletes and partial rows. For the batch's
//! keys, it lines up the live rows, what is remembered and the batch by rank, and writes what then differs.

mod members;

use snowplan_model::protocol::Refusal;

pub(crate) use self::members::{ColumnRole, Member};
use crate::decide::batch::Batch;
use crate::decide::rule::MatchKey;
use crate::decide::rule::rank::{Rank, RankTerm};
use crate::decide::target::Target;
use crate::spec::Spec;

pub(crate) struct Timeline<'a> {
    pub(crate) spec: &'a Spec,
    /// The columns that it reads and writes. The table's others are left alone.
    pub(crate) members: Vec<Member>,
    pub(crate) keys: Vec<MatchKey>,
    /// In history it starts with the version's start.
    pub(crate) rank: Rank,
    pub(crate) period: Option<Period>,
    pub(crate) is_soft: bool,
    /// The memory keeps the masks. Otherwise a live row counts as having set every cell.
    pub(crate) remembers_masks: bool,
    /// What a mask has a place for. Empty if every change sets every cell.
    pub(crate) places: Vec<MaskPlace>,
    /// The header's lists after this load.
    pub(crate) cells: Vec<String>,
    pub(crate) late: Vec<String>,
}

/// Quoted names, and how to read them from the table.
pub(crate) struct Period {
    pub(crate) from: String,
    pub(crate) to: String,
    pub(crate) live_from: String,
    /// NULL for a version that has not ended.
    pub(crate) live_to: String,
    /// SQL for what the table has there instead, if it has something.
    pub(crate) open_end: Option<String>,
    /// The replication key that `from` is a copy of, if it is one.
    pub(crate) copied: Option<String>,
    /// Where `from` stands in the rank. If it is not first, a later change may have an earlier one.
    pub(crate) place: usize,
}

impl Period {
    /// The rank that says when a change was made, if a later change may have an earlier one. The table then holds in
    /// `from` the earliest of that and of all that follow, so that no period runs backwards.
    pub(crate) fn clock(&self) -> Option<&String> {
        self.copied.as_ref().filter(|_| self.place > 0)
    }
}

pub(crate) struct MaskPlace {
    /// An index into the members. None if this load leaves the column alone.
    pub(crate) member: Option<usize>,
    pub(crate) is_late: bool,
}

impl<'a> Timeline<'a> {
    pub(crate) fn decide(batch: &Batch<'a>, target: &Target) -> Result<Option<Self>, Refusal> {
        let spec = batch.spec;
        let has_moment = !batch.facts.is_empty() || spec.mode.keeps_versions;
        if !(spec.feed.takes_any_order() || spec.feed.partial.is_some()) || !has_moment {
            return Ok(None);
        }
        let is_soft = spec.deletes_softly();
        let uses_masks = (is_soft && !spec.mode.keeps_versions) || spec.feed.partial.is_some();
        let members = members::all(batch, target, uses_masks)?;
        let mut timeline = Self {
            keys: batch.rule.keys.clone(),
            rank: batch.rule.rank.clone(),
            period: None,
            is_soft,
            remembers_masks: spec.feed.remembers_cells() || (is_soft && spec.feed.remembers_deletes),
            spec,
            places: Vec::new(),
            cells: Vec::new(),
            late: Vec::new(),
            members,
        };
        timeline.period = timeline.find_period(batch, target)?;
        timeline.list_cells(batch, uses_masks);
        Ok(Some(timeline))
    }

    fn find_period(&mut self, batch: &Batch, target: &Target) -> Result<Option<Period>, Refusal> {
        let Some(periods) = &batch.spec.feed.periods else { return Ok(None) };
        let find = |name: &str| target.columns.iter().find(|column| column.key == batch.spec.fold(name));
        let (Some(from), Some(to)) = (find(&periods.from), find(&periods.to)) else { return Ok(None) };
        if let Some(end) = periods.open_end.as_ref().filter(|end| !end.fits(&to.data_type)) {
            let message = format!("{} is no value of {}, which has the type {}", end.text, periods.to, to.data_type);
            return Err(Refusal::data(message, "write it as that column holds it").at(&["history", "open_end"]));
        }
        let open_end = periods.open_end.as_ref().map(|end| end.sql(batch.spec.sql, &to.data_type));
        let live_to = open_end.iter().fold(target.live_value(to), |stored, end| format!("NULLIF({stored}, {end})"));
        let copied = batch.first_rank().filter(|rank| rank.key != from.key).map(|rank| rank.name.sql());
        let start = RankTerm { value: from.expr(), highest_wins: true };
        let place = batch.spec.rank.iter().position(|name| Some(name) == periods.start.as_ref()).unwrap_or(0);
        self.rank.0.splice(place..self.rank.0.len().min(place + 1), [start]);
        let (mut live_from, name) = (target.live_value(from), from.name.sql());
        if let Some(clock) = batch.first_rank().filter(|_| copied.is_some() && place > 0)
            && let Some(member) = self.members.iter_mut().find(|member| member.key == from.key)
        {
            let made = format!("CAST({} AS {})", target.live_value(clock), batch.spec.sql.type_name(&from.data_type));
            let in_table = format!("COALESCE({made}, {live_from})");
            live_from = std::mem::replace(&mut member.in_table, in_table);
        }
        Ok(Some(Period { from: name, to: to.name.sql(), live_from, live_to, open_end, copied, place }))
    }

    /// Rows that were written before a column came left it unchanged, unless in history that counts as NULL.
    fn list_cells(&mut self, batch: &Batch, uses_masks: bool) {
        let (spec, before) = (batch.spec, batch.facts.change_state.as_ref().filter(|header| header.terms.is_some()));
        let lacking_is_null = spec.mode.keeps_versions && spec.feed.partial.as_ref().is_none_or(|own| !own.absent);
        if let Some(header) = before {
            self.cells.clone_from(&header.cells);
            self.late.extend(header.late.iter().cloned());
        }
        for member in self.members.iter().filter(|member| member.is_cell()) {
            if self.cells.contains(&member.key) {
                continue;
            }
            self.cells.push(member.key.clone());
            let has_older_rows = before.is_some() || (member.is_new && batch.facts.table.columns.is_some());
            if has_older_rows && !lacking_is_null {
                self.late.push(member.key.clone());
            }
        }
        if !uses_masks {
            return;
        }
        for key in &self.cells {
            let member = self.members.iter().position(|member| member.is_cell() && member.key == *key);
            self.places.push(MaskPlace { member, is_late: self.remembers_masks && self.late.contains(key) });
        }
    }

    /// Each cell that a change may leave alone, with its place in a mask, from 1.
    pub(crate) fn masked_cells(&self) -> Vec<(usize, &Member)> {
        let mut cells = Vec::new();
        for (place, number) in self.places.iter().zip(1..) {
            if let Some(at) = place.member {
                cells.push((number, &self.members[at]));
            }
        }
        cells
    }

    /// Whether some changes are remembered one by one. Snapshots imply theirs, unless they are partial.
    pub(crate) fn has_entries(&self) -> bool {
        let is_implied = self.period.is_some() && self.spec.feed.snapshot.is_some() && self.places.is_empty();
        self.spec.feed.takes_any_order() && !self.rank.is_empty() && !is_implied
    }
}
