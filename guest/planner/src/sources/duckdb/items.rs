//! Reads the items of JSON arrays as records.

use snowplan_model::plan::{Phase, Step};
use snowplan_model::request::Format;

use super::records::{self, PATH};
use crate::ask::questions::Questions;
use crate::ask::scratch::Scratch;
use crate::sources::file_set::{FileSet, StagedCopy};
use crate::sources::items::VALUE;
use crate::sources::scan::Scan;
use crate::sources::{Feed, RawValue, Reader};
use crate::spec::Spec;
use crate::spec::options::Options;
use crate::sql::duckdb::numbers::{guard_numbers, json_text};
use crate::sql::names::ObjectName;
use crate::sql::pretty::{aliased, case, enclosed, subquery};
use crate::sql::types::Shape;
use crate::sql::{DuckDb, FILE, ITEMS, Sql};
use crate::stored::facts::Layout;

pub(crate) struct UnnestedItems<'a> {
    pub(crate) spec: &'a Spec,
    pub(crate) scratch: Scratch<'a>,
}

impl Reader for UnnestedItems<'_> {
    fn json_keys(&self, scan: &Scan) -> String {
        records::json_keys(scan)
    }

    fn split<'a>(&self, file_set: FileSet<'a>) -> Vec<FileSet<'a>> {
        vec![file_set]
    }

    fn scan(&self, _questions: &mut Questions, file_set: &FileSet) -> Scan {
        self.read(file_set.layout)
    }

    fn values(&self, layout: &Layout, feeds: &[Feed]) -> Vec<RawValue> {
        records::values(self.spec, layout, feeds)
    }

    fn copy(&self, staging: &ObjectName, copy: &StagedCopy) -> Step {
        Step::new(
            Phase::Stage,
            "Copy the items into staging",
            self.read(copy.file_set.layout).insert(self.spec, staging, copy),
        )
    }
}

impl UnnestedItems<'_> {
    fn read(&self, layout: &Layout) -> Scan {
        let each = format!("unnest(json_extract({}, '$[*]'))", guard_numbers(ITEMS));
        let guarded = format!("SELECT {FILE}, {each} AS guarded\nFROM {}", self.scratch.arrays().sql());
        let items = format!("SELECT {FILE}, {} AS item\nFROM {}", json_text("guarded", true), subquery(&guarded));
        let branches = [
            (DuckDb.json_is("item", Shape::Object), "item".into()),
            ("COALESCE(item, 'null') = 'null'".into(), "'{}'".into()),
        ];
        let record = case(None, &branches, Some(&format!("'{{\"{VALUE}\":' || item || '}}'")));
        let objects = format!("SELECT {FILE} AS {PATH}, {}\nFROM {}", aliased(&record, "json"), subquery(&items));
        records::scan(records::json_fields(layout, &subquery(&objects)), PATH)
    }
}

/// The keys of each of a scan's JSON `values` that is not null, as if it were a file whose path is its number from 0.
pub(crate) fn keys_of(scan: &Scan, values: &[String]) -> String {
    let items = [
        format!("unnest(range({})) AS {PATH}", values.len()),
        format!("unnest({}) AS json", enclosed('[', values, ']')),
    ];
    let objects = subquery(&format!("SELECT *\nFROM {}\nWHERE json <> 'null'", subquery(&scan.select(&items, None))));
    let layout = Layout::new(Format::Json, Options::default(), Vec::new());
    records::json_keys(&records::scan(records::json_fields(&layout, &objects), PATH))
}
