//! Reads a batch of inline rows, which is bound as one JSON array.

use snowplan_model::plan::Step;
use snowplan_model::request::Metadata;

use super::records;
use crate::ask::questions::Questions;
use crate::sources::file_set::{FileSet, StagedCopy};
use crate::sources::scan::Scan;
use crate::sources::{Feed, RawValue, Reader, events, rows};
use crate::spec::Spec;
use crate::spec::columns::Derived;
use crate::sql::RECORD;
use crate::sql::names::ObjectName;
use crate::sql::pretty::subquery;
use crate::stored::facts::Layout;

pub(crate) struct FlattenedRows<'a> {
    pub(crate) spec: &'a Spec,
}

impl Reader for FlattenedRows<'_> {
    fn json_keys(&self, scan: &Scan) -> String {
        records::json_keys(scan)
    }

    fn lines(&self, _questions: &mut Questions, file_set: &FileSet) -> Option<Scan> {
        Some(rows::scan(file_set, "(SELECT ? AS written)".into()))
    }

    fn split<'a>(&self, file_set: FileSet<'a>) -> Vec<FileSet<'a>> {
        file_set.chunks(1)
    }

    fn scan(&self, _questions: &mut Questions, file_set: &FileSet) -> Scan {
        read(file_set)
    }

    fn values(&self, layout: &Layout, feeds: &[Feed]) -> Vec<RawValue> {
        let mut values = Vec::new();
        for feed in feeds {
            let mut value = records::value(self.spec, layout, self.spec.sql, *feed);
            if let Feed::Derived(Derived::Metadata(Metadata::ScanTime)) = feed {
                value.sql = "CURRENT_TIMESTAMP()".into();
            }
            values.push(value);
        }
        values
    }

    fn blank(&self, layout: &Layout) -> Option<String> {
        events::no_row(self.spec, self, layout)
    }

    fn copy(&self, staging: &ObjectName, copy: &StagedCopy) -> Step {
        rows::copy(self.spec, &read(&copy.file_set), staging, copy)
    }
}

/// The record comes first, so that it is $1 as in a staged file.
fn read(file_set: &FileSet) -> Scan {
    let first = rows::range(file_set).0 + 1;
    let records = format!("SELECT value, index + {first} AS {RECORD}\nFROM TABLE(FLATTEN(INPUT => PARSE_JSON(?)))");
    rows::scan(file_set, subquery(&records))
}
