//! `source.changes`: the files of a replication tool, read by settings that the request need not write.

pub(crate) mod debezium;
pub(crate) mod dms;
pub(crate) mod events;

use snowplan_model::protocol::Refusal;
use snowplan_model::request::{Changes, Request, Scalar, Truncates};

use super::mode::ModeRules;
use crate::base::advice::set;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tool {
    /// A truncate is refused unless the request says what to do with it.
    Debezium(Option<Truncates>),
    Dms,
}

impl Tool {
    pub(super) fn of(request: &Request) -> Result<Option<Self>, Refusal> {
        match request.source.changes {
            Some(Changes::Debezium) => Ok(Some(Self::Debezium(request.source.truncates))),
            _ if request.source.truncates.is_some() => {
                let refusal = Refusal::request("only Debezium's events hold truncates", "remove truncates");
                Err(refusal.at(&["source", "truncates"]))
            }
            Some(Changes::Dms) => Ok(Some(Self::Dms)),
            None => Ok(None),
        }
    }
}

/// Adds the settings that are known before any file is read. The request's own stay.
pub(crate) fn expand(request: &mut Request, mode: ModeRules) -> Result<(), Refusal> {
    let Some(tool) = Tool::of(request)? else { return Ok(()) };
    let refuse = |message: &str, advice: String| Err(Refusal::request(message, advice).at(&["source", "changes"]));
    if request.primary_keys.is_empty() {
        return refuse("changes apply to the rows of a key", "list the source table's key in primary_keys".into());
    }
    if !mode.applies_changes {
        return refuse("only a merge and history apply changes", set(&[], "mode", "merge"));
    }
    if request.snapshot.is_some() {
        return refuse("a log of changes is not all of its source", "remove [snapshot]".into());
    }
    // So a column that the source gains or loses means the same however the files are split into loads.
    request.unchanged.get_or_insert_default().absent.get_or_insert(true);
    match tool {
        Tool::Debezium(_) => debezium::expand(request),
        Tool::Dms => dms::expand(request),
    }
}

fn remember_deletes(request: &mut Request, column: &str, value: &str) {
    let deletes = request.deletes.get_or_insert_default();
    deletes.remember.get_or_insert(true);
    if deletes.column.is_empty() {
        deletes.column = column.into();
        if deletes.values.is_empty() {
            deletes.values.push(Scalar::from(value));
        }
    }
}
