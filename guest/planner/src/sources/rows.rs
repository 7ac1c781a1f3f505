//! Rows that the host holds. Their values are bound to statements, so they never enter the planner or a plan.

use snowplan_model::plan::{Parameter, Phase, RowRange, Step};
use snowplan_model::protocol::questions::{Answer, Ask, RowBatch};

use super::file_set::{FileSet, StagedCopy};
use super::scan::Scan;
use super::{Files, Found, Listing, Place};
use crate::ask::questions::{Asked, Questions, misanswered};
use crate::spec::Spec;
use crate::sql::RECORD;
use crate::sql::names::ObjectName;
use crate::stored::facts::{Facts, File};

pub(super) struct InlineRows;

impl Files for InlineRows {
    /// Each batch of rows stands as a file called `start..end`.
    fn list(&self, questions: &mut Questions) -> Asked<Listing> {
        let Answer::RowBatches(batches) = questions.look_up("count the rows", Ask::ListRows)? else {
            return Err(misanswered().into());
        };
        let file = |RowBatch { rows, size }| File::new(format!("{}..{}", rows.start, rows.end), size as u64);
        let files = batches.into_iter().map(file).collect();
        Ok(Listing { folder: "rows ".into(), files, found: Found::Rows })
    }

    fn assumed_path(&self) -> &str {
        "rows.json"
    }

    fn assumed_name(&self) -> Option<&str> {
        Some("0..1")
    }

    /// An empty list of rows is not a missing file.
    fn place(&self) -> Option<Place> {
        None
    }

    fn label(&self, _facts: &Facts) -> String {
        "the inline rows".into()
    }
}

/// A scan of `from`, whose one `?` is the batch's rows.
pub(super) fn scan(file_set: &FileSet, from: String) -> Scan {
    let (start, end) = range(file_set);
    let rows = Parameter::Rows(RowRange { start: start as usize, end: end as usize });
    Scan { parameters: vec![rows], ..Scan::new(from, "'rows'", RECORD) }
}

pub(super) fn copy(spec: &Spec, scan: &Scan, staging: &ObjectName, copy: &StagedCopy) -> Step {
    let (start, end) = range(&copy.file_set);
    Step::new(Phase::Stage, format!("Copy rows {} to {end} into staging", start + 1), scan.insert(spec, staging, copy))
}

pub(super) fn range(file_set: &FileSet) -> (u64, u64) {
    if let Some(file) = file_set.files.first()
        && let Some((start, end)) = file.name.split_once("..")
        && let (Ok(start), Ok(end)) = (start.parse::<u32>(), end.parse::<u32>())
    {
        return (start.into(), end.into());
    }
    (0, 0)
}
