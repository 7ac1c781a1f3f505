//! `_snowplan_files`, the record of loaded files: its names and its format, which the survey and the plan share.
//!
//! An entry's `content_id` is `size:checksum` in format 1. Format 2 may go on with `|constants`, a checksum of the
//! request's constants, and then `|rows|digest|first`: how many rows the file has, and digests of them and of the first.

use snowplan_model::protocol::paths::is_url;

use super::facts::{Facts, File, Rebuild, TableFacts};
use super::secrets;
use crate::base::{advice, checksum};
use crate::spec::Spec;
use crate::spec::columns::Preset;
use crate::spec::select::spelled;
use crate::sql::names::ObjectName;
use crate::sql::pretty::any;
use crate::sql::types::ColumnType;

/// Stored in every entry. Users keep this table, so a change to its meaning needs a new version.
pub(crate) const FORMAT_VERSION: u64 = 2;

pub(crate) const COLUMNS: [(&str, ColumnType); 8] = [
    ("table_name", ColumnType::TEXT),
    ("table_id", ColumnType::TEXT),
    ("origin", ColumnType::TEXT),
    ("file_name", ColumnType::TEXT),
    ("content_id", ColumnType::TEXT),
    ("run_id", ColumnType::TEXT),
    ("loaded_at", ColumnType::INSTANT),
    ("format_version", ColumnType::BIGINT),
];

/// An entry's name and content as one text, in SQL.
pub(crate) const ENTRY: &str = "file_name || ' ' || content_id";

/// The `file_name` of an entry which says that the table has rows of files that are not recorded.
pub(crate) const UNRECORDED: &str = "/";

pub(crate) const FORCE: &str = "load with --force, or set `force = true` at the top of the request";
pub(crate) const MARK_LOADED: &str =
    "load once with --mark-loaded, or set `mark_loaded = true` at the top of the request";

/// Begins an id in a table's comment.
const MARK: &str = "snowplan-table-id:";

/// What a copy of a file adds to its name, or has in place of its extension.
pub(crate) const SIGNS_OF_A_COPY: &str = "( ?[(][0-9]+[)]|[ _-]+[cC]opy( ?[0-9]+)?)?\
    ([.](csv|tsv|psv|tab|txt|json|jsonl|ndjson|parquet|pq|parq|avro|orc|gz|gzip|zst|zstd|bz2|br|deflate|bak))*$";

pub(crate) fn table(spec: &Spec, live: &TableFacts) -> ObjectName {
    live.name(spec).named_sibling(&spec.sql.spell("_snowplan_files"))
}

/// The message and the advice for an append that would leave an empty table empty.
pub(crate) fn emptied(spec: &Spec) -> (String, String) {
    let always = advice::set(&[], "track_files", "always");
    let advice = format!("to load them again, {FORCE}; if the table is drained like a queue, {always}");
    (format!("{} is empty, and every file is recorded as loaded into it", spec.table), advice)
}

/// The `table_name` of the live table's entries.
pub(crate) fn owner_name(spec: &Spec) -> String {
    let name = spec.table.name.as_str();
    if spec.abilities().ignores_case { name.to_ascii_lowercase() } else { name.into() }
}

/// The same, as a literal.
pub(crate) fn owner(spec: &Spec) -> String {
    spec.sql.literal(&owner_name(spec))
}

/// The ids in the table's comment, which outlast a rename, a clone and a change of type.
pub(crate) fn marked_ids(live: &TableFacts) -> Vec<&str> {
    let comment = live.comment.as_deref().unwrap_or_default();
    // A run id, or a time of creation.
    let id = regex_lite::Regex::new(&format!("{MARK}([0-9-]{{10}} [0-9:.]{{12}}|[A-Za-z0-9_-]+)"));
    id.iter().flat_map(|id| id.captures_iter(comment)).filter_map(|found| Some(found.get(1)?.as_str())).collect()
}

/// The comment that gives the table an id, if it gets one from this load. DuckDB keeps no time of creation. On Snowflake
/// a clone has another, and only the owner may comment, so there a table is marked if it is born with a memory.
pub(crate) fn marked_comment(spec: &Spec, live: &TableFacts) -> Option<String> {
    let needs_mark = match spec.sql.creation_time(&spec.table) {
        None => marked_ids(live).is_empty(),
        Some(_) => live.columns.is_none() && spec.has_change_state(),
    };
    needs_mark.then(|| with_mark(live.comment.as_deref(), &spec.run_id))
}

/// The comment of a table that is created anew with its rows, which keeps the old one's ids.
pub(crate) fn handing_over(kept: &Rebuild) -> Option<String> {
    kept.ledger_id.as_ref().map(|id| with_mark(kept.comment.as_deref(), id)).or(kept.comment.clone())
}

fn with_mark(comment: Option<&str>, id: &str) -> String {
    format!("{} {MARK}{id}", comment.unwrap_or_default()).trim_start().into()
}

/// SQL for each id that the table has once it is altered. New entries get the first.
fn ids(spec: &Spec, live: &TableFacts) -> Vec<String> {
    if marked_comment(spec, live).is_some() {
        return vec![spec.sql.literal(&spec.run_id)];
    }
    let handed_over = live.rebuild.as_ref().and_then(|kept| kept.ledger_id.as_deref());
    let marked = marked_ids(live).into_iter().chain(handed_over).map(|id| spec.sql.literal(id));
    marked.chain(spec.sql.creation_time(&spec.table)).collect()
}

pub(crate) fn table_id(spec: &Spec, live: &TableFacts) -> String {
    ids(spec, live).swap_remove(0)
}

/// Over an entry under the table's name: it is not of an earlier table.
pub(crate) fn is_own(spec: &Spec, live: &TableFacts) -> String {
    any(&ids(spec, live).iter().map(|id| format!("table_id = {id}")).collect::<Vec<_>>())
}

/// The path in one spelling, however the request wrote it, with no hidden value. Each of a workbook's sheets counts as
/// a file, and so does each array of records.
pub(crate) fn file_name(spec: &Spec, facts: &Facts, file: &File) -> String {
    let records = &spec.source.records;
    let array = if records.is_empty() { String::new() } else { format!("[{}]", spelled(records)) };
    format!("{}{array}", secrets::shown_path(spec, &facts.table, &first_file_name(facts, file)))
}

/// As format 1 has it.
pub(crate) fn first_file_name(facts: &Facts, file: &File) -> String {
    let sheet = file.sheet.as_ref().map_or(String::new(), |sheet| format!("[{sheet}]"));
    format!("{}{sheet}", tidy_path(&format!("{}{}", facts.folder, file.name), facts))
}

pub(crate) fn tidy_path(path: &str, facts: &Facts) -> String {
    if is_url(path) {
        return path.into();
    }
    let parts: Vec<&str> = path.split('/').filter(|part| !["", "."].contains(part)).collect();
    format!("{}{}", if facts.folder.starts_with('/') { "/" } else { "" }, parts.join("/"))
}

/// The start of a file's `content_id`.
pub(crate) fn bytes_id(file: &File) -> String {
    format!("{}:{}", file.size, file.version.as_deref().unwrap_or_default())
}

/// Its second part. The same file gives other rows with other constants.
pub(crate) fn constants_id(spec: &Spec) -> String {
    let mut constants = Vec::new();
    for column in &spec.columns {
        if let Some(Preset::Constant { text, .. }) = &column.preset {
            constants.push((spec.fold(&column.name), text));
        }
    }
    constants.sort();
    checksum::of(&serde_json::to_string(&constants).unwrap_or_default())
}
