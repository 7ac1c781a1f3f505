//! `source.changes`: the files of a replication tool, read by settings that the request need not write.

pub(crate) mod debezium;
pub(crate) mod dms;
pub(crate) mod events;

use snowplan_model::protocol::Refusal;
use snowplan_model::request::{Changes, Request, Scalar, Truncates};

use super::choices::unknown;
use super::mode::ModeRules;
use crate::base::advice::set;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tool {
    Debezium(OnTruncate),
    Dms,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnTruncate {
    Refuse,
    Apply,
    Skip,
}

impl Tool {
    pub(super) fn of(request: &Request) -> Result<Option<Self>, Refusal> {
        let on_truncate = match request.source.truncates {
            None => OnTruncate::Refuse,
            Some(Truncates::Apply) => OnTruncate::Apply,
            Some(Truncates::Skip) => OnTruncate::Skip,
            Some(other) => return Err(unknown(other)),
        };
        match request.source.changes {
            Some(Changes::Debezium) => Ok(Some(Self::Debezium(on_truncate))),
            _ if on_truncate != OnTruncate::Refuse => {
                let refusal = Refusal::request("only Debezium's events hold truncates", "remove truncates");
                Err(refusal.at(&["source", "truncates"]))
            }
            Some(Changes::Dms) => Ok(Some(Self::Dms)),
            Some(other) => Err(unknown(other)),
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
    request.unchanged.get_or_insert_default().absent = true;
    match tool {
        Tool::Debezium(_) => debezium::expand(request),
        Tool::Dms => dms::expand(request),
    }
}

fn remember_deletes(request: &mut Request, column: &str, value: &str) {
    let deletes = request.deletes.get_or_insert_default();
    deletes.remember = true;
    if deletes.column.is_empty() {
        deletes.column = column.into();
        if deletes.values.is_empty() {
            deletes.values.push(Scalar::from(value));
        }
    }
}
