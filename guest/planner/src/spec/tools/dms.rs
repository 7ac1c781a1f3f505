//! The settings for what AWS DMS writes to S3.

use snowplan_model::protocol::Refusal;
use snowplan_model::request::{Column, Metadata, Request};

use crate::spec::Spec;
use crate::spec::tools::Tool;

pub(crate) const OP: &str = "Op";
/// In the name of a full load's file, after the number of any segment.
pub(crate) const FULL_LOAD: &str = "LOAD0";
/// What an endpoint writes for NULL in CSV, and puts before the name of a before image, unless it is told otherwise.
pub(crate) const NULL_WORD: &str = "NULL";
pub(crate) const BEFORE: &str = "BI_";
const FILE: &str = "_dms_file";
const RECORD: &str = "_dms_record";

/// A full load's counter starts with 0, and so sorts below the year that a change file's name starts with.
const FILE_NAME: &str = r"(?:^|/)(?:(?:SEGMENT[0-9]+_)?LOAD)?(0[0-9A-F]*|[12][0-9]{3}[^/.]*)(?:[.][^/]*)?$";

pub(super) fn expand(request: &mut Request) -> Result<(), Refusal> {
    if request.source.rows.is_some() {
        let refusal = Refusal::request("DMS's changes rank by their files' names", "give the files as path or stage");
        return Err(refusal.at(&["source", "rows"]));
    }
    super::remember_deletes(request, OP, "D");
    if request.qualify.is_none() {
        for name in [FILE, RECORD] {
            if !request.replication_keys.iter().any(|own| own.eq_ignore_ascii_case(name)) {
                request.replication_keys.push(name.into());
            }
        }
    }
    declared(request, OP).data_type.get_or_insert("text".into());
    let file = declared(request, FILE);
    file.data_type.get_or_insert("text".into());
    file.from_path.get_or_insert(FILE_NAME.into());
    declared(request, RECORD).metadata.get_or_insert(Metadata::RowNumber);
    Ok(())
}

fn declared<'r>(request: &'r mut Request, name: &str) -> &'r mut Column {
    let written = request.columns.keys().find(|own| own.eq_ignore_ascii_case(name)).cloned();
    request.columns.entry(written.unwrap_or(name.into())).or_default()
}

impl Spec {
    pub(crate) fn reads_dms(&self) -> bool {
        self.tool == Some(Tool::Dms)
    }

    /// Whether this is the column that a full load's files may lack.
    pub(crate) fn is_dms_op(&self, name: &str) -> bool {
        self.reads_dms() && self.fold(name) == self.fold(OP)
    }
}
