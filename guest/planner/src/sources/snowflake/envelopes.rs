//! Staged JSON whose rows are an array inside each value. A `COPY` cannot flatten, so it copies the values whole, and
//! an `INSERT` takes them apart.

use snowplan_model::plan::{Phase, Step};
use snowplan_model::request::Metadata;

use super::records::{self, follow};
use crate::sources::file_set::FileSet;
use crate::sources::scan::Scan;
use crate::sources::{Feed, RawValue};
use crate::spec::Spec;
use crate::spec::columns::Derived;
use crate::sql::names::ObjectName;
use crate::sql::new_table::{Creation, NewTable};
use crate::sql::pretty::{aliased, clause, subquery};
use crate::sql::{FILE, RECORD, Snowflake, Sql};
use crate::stored::facts::Layout;

const ARRAY: &str = "_snowplan_array";
/// Tells the copies apart, by the first file of each.
const BATCH: &str = "_snowplan_batch";

/// The column in which a fact about the file reaches each of its rows.
pub(super) fn carrier(provenance: Metadata) -> Option<&'static str> {
    match provenance {
        Metadata::ModifiedTime => Some("_snowplan_modified"),
        Metadata::ContentKey => Some("_snowplan_checksum"),
        Metadata::ScanTime => Some("_snowplan_scanned"),
        Metadata::FileName | Metadata::RowNumber | Metadata::RunId => None,
    }
}

fn carried(spec: &Spec, layout: &Layout) -> Vec<(&'static str, RawValue)> {
    let mut found = Vec::new();
    for provenance in [Metadata::ModifiedTime, Metadata::ContentKey, Metadata::ScanTime] {
        if let Some(name) = carrier(provenance).filter(|_| spec.wants(provenance)) {
            found.push((name, records::value(spec, layout, &Snowflake, Feed::Derived(&Derived::Metadata(provenance)))));
        }
    }
    found
}

fn array(layout: &Layout) -> String {
    follow("$1".into(), &layout.records)
}

/// The first value of `values`, a scan of the files, that has no such array.
pub(super) fn lacking(values: &Scan, layout: &Layout) -> String {
    let items = [aliased(&values.file, "path"), aliased(&values.record, "record")];
    let lacks = format!("NOT NVL(IS_ARRAY({}), FALSE)", array(layout));
    format!("{}\nORDER BY 1, 2\nLIMIT 1", values.select(&items, Some(lacks)))
}

/// The rows of `values`, a scan of the files.
pub(super) fn scan(spec: &Spec, values: &Scan, layout: &Layout) -> Scan {
    let mut items = vec![aliased(&values.file, FILE), aliased(&values.record, RECORD), aliased(&array(layout), ARRAY)];
    items.extend(carried(spec, layout).iter().map(|(name, value)| aliased(&value.sql, name)));
    flattened(spec, layout, &values.select(&items, None))
}

/// The rows of a batch that has been copied to `table`.
pub(super) fn copied(spec: &Spec, table: &ObjectName, file_set: &FileSet) -> Scan {
    flattened(spec, file_set.layout, &format!("SELECT * FROM {} WHERE {BATCH} = {}", table.sql(), label(file_set)))
}

/// The row comes first, so that it is $1 as in any other file.
fn flattened(spec: &Spec, layout: &Layout, envelopes: &str) -> Scan {
    let number = format!("ROW_NUMBER() OVER (PARTITION BY envelopes.{FILE} ORDER BY envelopes.{RECORD}, items.index)");
    let mut items = vec!["items.value".into(), format!("envelopes.{FILE}"), aliased(&number, RECORD)];
    items.extend(carried(spec, layout).iter().map(|(name, _)| format!("envelopes.{name}")));
    let rows = format!(
        "{}\nFROM {} AS envelopes, LATERAL FLATTEN(INPUT => envelopes.{ARRAY}) AS items",
        clause("SELECT", &items),
        subquery(envelopes)
    );
    Scan::new(subquery(&rows), FILE, RECORD)
}

/// The steps that create and drop `table`.
pub(super) fn create(spec: &Spec, table: &ObjectName, layout: &Layout) -> [Step; 2] {
    let mut columns = vec![
        format!("{FILE} VARCHAR"),
        format!("{RECORD} NUMBER(38,0)"),
        format!("{BATCH} VARCHAR"),
        format!("{ARRAY} VARIANT"),
    ];
    columns
        .extend(carried(spec, layout).iter().map(|(name, value)| format!("{name} {}", value.raw.type_name(spec.sql))));
    let create = NewTable::new(Creation::Temporary, table, columns).empty(spec.sql);
    [
        Step::new(Phase::Prepare, "Create a temporary table for the arrays of rows", create),
        Step::new(Phase::CleanUp, "Drop the arrays of rows", format!("DROP TABLE IF EXISTS {}", table.sql())),
    ]
}

/// The columns of that table which a batch fills, and their values.
pub(super) fn filling(spec: &Spec, file_set: &FileSet) -> (Vec<String>, Vec<String>) {
    let mut pairs = vec![(BATCH.to_owned(), label(file_set)), (ARRAY.to_owned(), array(file_set.layout))];
    pairs.extend(carried(spec, file_set.layout).into_iter().map(|(name, value)| (name.to_owned(), value.sql)));
    pairs.into_iter().unzip()
}

fn label(file_set: &FileSet) -> String {
    Snowflake.literal(file_set.files.first().map_or("", |file| &file.name))
}
