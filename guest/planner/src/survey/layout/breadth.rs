//! Refuses a batch that would make far more cells than it has values, as JSON does whose keys are really data.

use std::collections::BTreeSet;

use snowplan_model::protocol::Refusal;
use snowplan_model::request::MatchBy;

use crate::base::limits::{MAX_COLUMNS, MAX_SPARSE_COLUMNS, SPARSENESS};
use crate::spec::Spec;
use crate::stored::facts::{Facts, Layout};

const ADVICE: &str = "list the wanted columns in target_columns; or, to load whole records, use match_by = \"none\" and a \
                      column with select = \"$1\"";

/// The names that the files would add to the table's.
pub(crate) struct NewColumns<'a> {
    spec: &'a Spec,
    /// With the table's own. None if the files add none that the request does not name.
    names: Option<BTreeSet<String>>,
    live: usize,
}

impl<'a> NewColumns<'a> {
    pub(crate) fn so_far(spec: &'a Spec, facts: &Facts) -> Self {
        let may_add = facts.table.columns.is_none() || spec.evolution.alters_table();
        let takes_all = may_add && spec.target_columns.is_none() && spec.source.match_by != MatchBy::None;
        let live: BTreeSet<String> = facts.table.live_columns().iter().map(|column| spec.fold(&column.name)).collect();
        let mut added = Self { spec, live: live.len(), names: takes_all.then_some(live) };
        facts.layouts.iter().for_each(|layout| added.add(layout));
        added
    }

    /// Refuses at the first file that takes the table past the limit.
    pub(crate) fn admit(&mut self, path: &str, layout: &Layout) -> Result<(), Refusal> {
        self.add(layout);
        if self.count() == 0 || self.live + self.count() <= MAX_COLUMNS {
            return Ok(());
        }
        Err(Refusal::data(format!("with {path}, the table would have more than {MAX_COLUMNS} columns"), ADVICE))
    }

    fn add(&mut self, layout: &Layout) {
        if let Some(names) = &mut self.names {
            names
                .extend(layout.fields.iter().map(|field| self.spec.fold(field.column.as_ref().unwrap_or(&field.name))));
        }
    }

    fn count(&self) -> usize {
        self.names.as_ref().map_or(0, |names| names.len() - self.live)
    }
}

/// Once every file has its layout. It also notes the layouts whose records all have every key.
pub(crate) fn survey(spec: &Spec, facts: &mut Facts) -> Result<(), Refusal> {
    let mut is_dense = vec![spec.tells_absent_from_null(); facts.layouts.len()];
    for file in &facts.files {
        if let Some(at) = file.layout {
            let cells = file.rows.map(|rows| rows.saturating_mul(facts.layouts[at].fields.len() as u64));
            is_dense[at] &= cells.is_some() && cells == file.members;
        }
    }
    facts.layouts.iter_mut().zip(is_dense).for_each(|(layout, is_dense)| layout.is_dense |= is_dense);
    let counts: Vec<_> = facts.files.iter_mut().filter_map(|file| file.members.take().zip(file.rows)).collect();
    if counts.len() < facts.files.iter().filter(|file| file.layout.is_some()).count() {
        return Ok(());
    }
    let (members, rows) = counts.iter().fold((0, 0), |sum, own| (sum.0 + own.0, sum.1 + own.1));
    let columns = NewColumns::so_far(spec, facts).count();
    if columns <= MAX_SPARSE_COLUMNS || members.saturating_mul(SPARSENESS) >= rows.saturating_mul(columns as u64) {
        return Ok(());
    }
    let message = format!(
        "the files' keys would make {columns} new columns, and a record has only about {} of them; above \
         {MAX_SPARSE_COLUMNS} columns, it needs one in {SPARSENESS}",
        members.div_ceil(rows.max(1)),
    );
    Err(Refusal::data(message, ADVICE))
}
