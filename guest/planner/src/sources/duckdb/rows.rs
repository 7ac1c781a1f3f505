//! Reads a batch of inline rows, which is bound as one JSON array.

use snowplan_model::plan::Step;

use super::records::{self, PATH};
use crate::ask::questions::Questions;
use crate::sources::file_set::{FileSet, StagedCopy};
use crate::sources::scan::Scan;
use crate::sources::{Feed, RawValue, Reader, events, rows};
use crate::spec::Spec;
use crate::sql::names::ObjectName;
use crate::stored::facts::Layout;

pub(crate) struct UnnestedRows<'a> {
    pub(crate) spec: &'a Spec,
}

impl Reader for UnnestedRows<'_> {
    fn json_keys(&self, scan: &Scan) -> String {
        records::json_keys(scan)
    }

    fn split<'a>(&self, file_set: FileSet<'a>) -> Vec<FileSet<'a>> {
        file_set.chunks(1)
    }

    fn scan(&self, _questions: &mut Questions, file_set: &FileSet) -> Scan {
        read(file_set)
    }

    fn values(&self, layout: &Layout, feeds: &[Feed]) -> Vec<RawValue> {
        records::values(self.spec, layout, feeds)
    }

    fn blank(&self, layout: &Layout) -> Option<String> {
        events::no_row(self.spec, self, layout)
    }

    fn copy(&self, staging: &ObjectName, copy: &StagedCopy) -> Step {
        rows::copy(self.spec, &read(&copy.file_set), staging, copy)
    }
}

/// The host puts each row on a line. Splitting there, not parsing the array, keeps long numbers exact.
fn read(file_set: &FileSet) -> Scan {
    let lines = "unnest(string_split(trim(?, '[]'), ',' || chr(10)))";
    let from = records::json_fields(file_set.layout, &format!("(SELECT NULL AS {PATH}, {lines} AS json)"));
    Scan { completed: super::json_paths::defined, ..rows::scan(file_set, from) }
}
