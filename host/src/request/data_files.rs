//! Tells a data file that was given where a request belongs, and names its table.

use std::collections::BTreeMap;
use std::path::Path;

use serde::de::IgnoredAny;
use snowplan_model::protocol::paths::is_url;

use crate::error::Error;

const EXTENSIONS: [&str; 16] = [
    "csv", "tsv", "psv", "tab", "jsonl", "ndjson", "parquet", "pq", "parq", "avro", "orc", "xlsx", "xlsm", "zip", "gz",
    "zst",
];
/// Every request, pipeline and saved plan has one of these.
const OWN_KEYS: [&str; 6] = ["table", "source", "loads", "defaults", "variables", "format_version"];

/// A name for the table of the files at a path, URL or stage: the file's, or its folder's where that is only a date or a
/// wildcard.
pub fn table_for(source: &str) -> String {
    let path = if is_url(source) { source.split('?').next().unwrap_or(source) } else { source };
    let parts = path.split(['/', std::path::MAIN_SEPARATOR]).filter(|part| !part.is_empty());
    let stems = parts.rev().take(2).filter_map(|part| match part.strip_prefix('@') {
        Some(stage) => stage.rsplit('.').next(),
        None => part.split('.').next(),
    });
    let simplified = |stem: &str| {
        let words = stem.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        words.collect::<Vec<_>>().join("_").to_lowercase()
    };
    stems.map(simplified).find(|name| name.starts_with(char::is_alphabetic)).unwrap_or_else(|| "data".into())
}

pub(super) fn is_named_as_data(path: &Path) -> bool {
    let name = path.to_string_lossy();
    let has_extension =
        path.extension().is_some_and(|own| EXTENSIONS.iter().any(|known| own.eq_ignore_ascii_case(known)));
    has_extension || path.is_dir() || is_url(&name) || (name.starts_with('@') && !path.exists())
}

/// JSON is the one format of both.
pub(super) fn holds_records(path: &Path, text: Option<&str>) -> bool {
    let is_record = |text: &str| {
        let first = serde_json::Deserializer::from_str(text).into_iter::<BTreeMap<String, IgnoredAny>>().next();
        let is_foreign = |keys: BTreeMap<_, _>| !keys.is_empty() && OWN_KEYS.iter().all(|key| !keys.contains_key(*key));
        text.trim_start().starts_with('[') || first.is_some_and(|keys| keys.is_ok_and(is_foreign))
    };
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case("json")) && text.is_some_and(is_record)
}

pub(super) fn refusal(path: &Path) -> Error {
    let typed = path.to_string_lossy();
    // A query may hold a signature.
    let (name, query) =
        typed.split_once('?').filter(|_| is_url(&typed)).map_or((&*typed, ""), |(name, _)| (name, "?…"));
    let is_plain = query.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "/._-@:=".contains(c));
    let word = if is_plain { name.into() } else { format!("'{}{query}'", name.replace('\'', r"'\''")) };
    Error::bad_request(
        format!("{name} is data, and a request belongs here"),
        format!(
            "name its table, as in `snowplan load {word} --table {}`, and add --key COLUMN to keep one row for each key; \
             or write a request with `snowplan init {word}`",
            table_for(name)
        ),
    )
}
