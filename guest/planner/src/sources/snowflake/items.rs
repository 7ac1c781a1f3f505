//! Reads the items of JSON arrays as records.

use snowplan_model::plan::{Phase, Step};

use super::records;
use crate::ask::questions::Questions;
use crate::ask::scratch::Scratch;
use crate::sources::file_set::{FileSet, StagedCopy};
use crate::sources::items::VALUE;
use crate::sources::scan::Scan;
use crate::sources::{Feed, RawValue, Reader};
use crate::spec::Spec;
use crate::sql::names::ObjectName;
use crate::sql::pretty::{aliased, case, clause, list, subquery};
use crate::sql::{FILE, ITEMS, RECORD};
use crate::stored::facts::Layout;

pub(crate) struct FlattenedItems<'a> {
    pub(crate) spec: &'a Spec,
    pub(crate) scratch: Scratch<'a>,
}

impl Reader for FlattenedItems<'_> {
    fn json_keys(&self, scan: &Scan) -> String {
        records::json_keys(scan)
    }

    fn split<'a>(&self, file_set: FileSet<'a>) -> Vec<FileSet<'a>> {
        vec![file_set]
    }

    fn scan(&self, _questions: &mut Questions, _file_set: &FileSet) -> Scan {
        self.read()
    }

    fn values(&self, layout: &Layout, feeds: &[Feed]) -> Vec<RawValue> {
        feeds.iter().map(|feed| records::value(self.spec, layout, self.spec.sql, *feed)).collect()
    }

    fn copy(&self, staging: &ObjectName, copy: &StagedCopy) -> Step {
        Step::new(Phase::Stage, "Copy the items into staging", self.read().insert(self.spec, staging, copy))
    }
}

impl FlattenedItems<'_> {
    fn read(&self) -> Scan {
        let wrapped = format!("TO_VARIANT(OBJECT_CONSTRUCT('{VALUE}', STRIP_NULL_VALUE(items.value)))");
        let record = case(None, &[("IS_OBJECT(items.value)".into(), "items.value".into())], Some(&wrapped));
        flattened(&record, &format!("arrays.{FILE}"), &self.scratch.arrays().sql())
    }
}

/// The record comes first, so that it is $1 as in a staged file.
fn flattened(record: &str, file: &str, arrays: &str) -> Scan {
    let items = [aliased(record, "item"), aliased(file, FILE), format!("items.index + 1 AS {RECORD}")];
    let from = format!("FROM {arrays} AS arrays, LATERAL FLATTEN(INPUT => arrays.{ITEMS}) AS items");
    Scan::new(subquery(&format!("{}\n{from}", clause("SELECT", &items))), FILE, RECORD)
}

/// The keys of each of a scan's JSON `values` that is not null, as if it were a file whose path is its number from 0.
pub(crate) fn keys_of(scan: &Scan, values: &[String]) -> String {
    let arrays = scan.select(&[aliased(&format!("ARRAY_CONSTRUCT{}", list(values)), ITEMS)], None);
    let mut objects = flattened("items.value", "items.index", &subquery(&arrays));
    objects.filter.push("NOT IS_NULL_VALUE(item)".into());
    records::json_keys(&objects)
}
