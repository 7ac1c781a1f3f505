//! `_snowplan_files`, the record of loaded files: its names and its format, which the survey and the plan share.

use super::facts::{Facts, File, Rebuild};
use crate::spec::Spec;
use crate::sql::names::ObjectName;
use crate::sql::pretty::subquery;

/// Stored in every entry. Users keep this table, so a change to its meaning needs a new version.
pub(crate) const FORMAT_VERSION: u64 = 1;

/// An entry's name and content as one text, in SQL.
pub(crate) const ENTRY: &str = "file_name || ' ' || content_id";

/// Begins an identity in a table's comment.
const MARK: &str = "snowplan-table-id:";

/// An entry of the live table, and one of the table that it was rebuilt from.
pub(crate) const OWN: u64 = 1;
pub(crate) const INHERITED: u64 = 2;

pub(crate) fn table(spec: &Spec, facts: &Facts) -> ObjectName {
    facts.table.name(spec).named_sibling(&spec.sql.spell("_snowplan_files"))
}

/// The `table_name` of the live table's entries, as a literal.
pub(crate) fn owner(spec: &Spec) -> String {
    let name = spec.table.name.as_str();
    spec.sql.literal(&if spec.abilities().ignores_case { name.to_ascii_lowercase() } else { name.into() })
}

/// SQL for what tells the table from an earlier one of its name. DuckDB keeps no time of creation, so there the first
/// tracked load leaves its run id in the table's comment.
pub(crate) fn table_id(spec: &Spec, facts: &Facts) -> String {
    match spec.sql.catalog_entry(&spec.table) {
        Some(entry) => subquery(&format!("SELECT {}\n{}", entry.created, entry.from)),
        None => spec.sql.literal(marked_id(facts).unwrap_or(&spec.run_id)),
    }
}

/// `FROM … WHERE …`, for the entries under the live table's name, with what [`standing`] reads.
pub(crate) fn entries(spec: &Spec, facts: &Facts) -> String {
    let mut tables = table(spec, facts).sql();
    if let Some(entry) = spec.sql.catalog_entry(&spec.table) {
        let own = format!("SELECT {} AS own_id, {} AS own_comment\n{}", entry.created, entry.comment, entry.from);
        tables.push_str(&format!(", {}", subquery(&own)));
    }
    format!("FROM {tables}\nWHERE table_name = {}", owner(spec))
}

/// SQL for whose an entry is: 0 for an earlier table's, [`OWN`] or [`INHERITED`].
pub(crate) fn standing(spec: &Spec, facts: &Facts) -> String {
    if spec.sql.catalog_entry(&spec.table).is_none() {
        return format!("CASE WHEN table_id = {} THEN {OWN} ELSE 0 END", table_id(spec, facts));
    }
    format!(
        "CASE WHEN table_id = own_id THEN {OWN} WHEN CONTAINS(own_comment, '{MARK}' || table_id) THEN {INHERITED} ELSE 0 END"
    )
}

/// The comment of a table that is created anew. It names the old one's entries, which so count from that very
/// statement on, until a load has given them the new id.
pub(crate) fn handing_over(kept: &Rebuild) -> Option<String> {
    let Some(id) = &kept.ledger_id else { return kept.comment.clone() };
    let comment = kept.comment.as_deref().unwrap_or_default();
    let own = comment.split_once(MARK).map_or(comment, |(own, _)| own);
    Some(format!("{} {MARK}{id}", own.trim_end()).trim_start().into())
}

pub(crate) fn marked_id(facts: &Facts) -> Option<&str> {
    let (_, rest) = facts.table.comment.as_deref()?.rsplit_once(MARK)?;
    rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_').next()
}

/// The comment that a DuckDB table must get, if it has no identity yet.
pub(crate) fn marked_comment(spec: &Spec, facts: &Facts) -> Option<String> {
    if spec.sql.catalog_entry(&spec.table).is_some() || marked_id(facts).is_some() {
        return None;
    }
    let before = facts.table.comment.as_ref().map_or(String::new(), |comment| format!("{comment} "));
    Some(format!("{before}{MARK}{}", spec.run_id))
}

/// The path in one spelling, however the request wrote it. Each of a workbook's sheets counts as a file.
pub(crate) fn file_name(facts: &Facts, file: &File) -> String {
    let path = format!("{}{}", facts.folder, file.name);
    let parts: Vec<&str> = path.split('/').filter(|part| !["", "."].contains(part)).collect();
    let sheet = file.sheet.as_ref().map_or(String::new(), |sheet| format!("[{sheet}]"));
    format!("{}{}{sheet}", if facts.folder.starts_with('/') { "/" } else { "" }, parts.join("/"))
}

pub(crate) fn content_id(file: &File) -> String {
    format!("{}:{}", file.size, file.version.as_deref().unwrap_or_default())
}
