//! Asks `_snowplan_files` about the batch's files, and has it sum up the table's other entries.

use std::collections::BTreeSet;

use regex_lite::Regex;
use snowplan_model::plan::Statement;

use super::file_groups;
use crate::ask::questions::{Asked, Questions, Reply, ReplyRow, query};
use crate::sources::BatchSource;
use crate::spec::Spec;
use crate::spec::tools::dms::FULL_LOAD;
use crate::sql::pretty::{all, any, clause, list, subquery};
use crate::stored::change_state::HEADER_ENTRY;
use crate::stored::facts::{Facts, File};
use crate::stored::ledger::{self, SIGNS_OF_A_COPY, UNRECORDED, bytes_id, file_name, first_file_name};

/// With names of the usual length, a statement then stays well below the 1 MB that Snowflake advises.
const FILES_PER_QUESTION: usize = 2500;

/// An entry of a file that has a bearing on the batch.
pub(crate) struct Entry<'r> {
    pub(crate) name: &'r str,
    pub(crate) origin: &'r str,
    pub(crate) is_of_this_origin: bool,
    /// It has the table's name, and its id.
    pub(crate) is_own: bool,
    pub(crate) has_table_name: bool,
    content: &'r str,
}

impl<'r> Entry<'r> {
    /// None for a row that only sums up other entries.
    pub(crate) fn of(row: ReplyRow<'r>, ids: &[&str]) -> Option<Self> {
        Some(Self {
            name: row.get("file_name")?,
            origin: row.text("origin"),
            is_of_this_origin: row.number("is_ours") == 1,
            is_own: is_own(row, ids),
            has_table_name: row.number("is_named") == 1,
            content: row.text("content_id"),
        })
    }

    pub(crate) fn bytes(&self) -> &'r str {
        self.content.split('|').next().unwrap_or_default()
    }

    /// None in format 1.
    pub(crate) fn constants(&self) -> Option<&'r str> {
        self.content.split('|').nth(1)
    }

    /// None if it has no digests.
    pub(crate) fn rows(&self) -> Option<&'r str> {
        self.content.split('|').nth(2)
    }

    /// As [`ledger::ENTRY`] gives it.
    pub(crate) fn whole(&self) -> String {
        format!("{} {}", self.name, self.content)
    }
}

pub(crate) fn is_own(row: ReplyRow, ids: &[&str]) -> bool {
    row.number("is_named") == 1 && ids.contains(&row.text("table_id"))
}

/// Gives the entries, under the table's name or one of its `ids`, that have a bearing on the files. The others come as
/// rows with no `file_name`, one for each table id and format.
pub(crate) fn ask(
    spec: &Spec,
    source: &BatchSource,
    questions: &mut Questions,
    facts: &Facts,
    ids: &[&str],
) -> Asked<Vec<Reply>> {
    source.reader.open(questions, facts);
    let origin = source.reader.origin(facts);
    let advice = format!("{} must be snowplan's own table; rename any other", ledger::table(spec, &facts.table));
    // A replace keeps no entry, and so need only know whether there are any.
    let files = if spec.mode.resets_ledger { &[] } else { &facts.files[..] };
    let mut parts: Vec<&[File]> = files.chunks(FILES_PER_QUESTION).collect();
    parts.resize(parts.len().max(1), &[]);
    let mut asked = Vec::new();
    for (number, files) in parts.into_iter().enumerate() {
        let sql = select(spec, facts, &origin.sql, &concerns(spec, facts, files), ids);
        let statement = Statement { sql, ..origin.clone() }.advising(&advice);
        let id = if number == 0 { "ledger".into() } else { format!("ledger-{number}") };
        asked.push(query(id, "see which files are loaded", statement));
    }
    questions.ask_all(asked)
}

fn select(spec: &Spec, facts: &Facts, origin: &str, concerns: &str, ids: &[&str]) -> String {
    let is_named = format!("table_name = {}", ledger::owner(spec));
    let inner = [
        "format_version, table_id, origin, file_name, content_id".into(),
        format!("CASE WHEN {is_named} THEN 1 ELSE 0 END AS is_named"),
        format!("{concerns} AS is_wanted"),
    ];
    let mut items = vec!["format_version, table_id, is_named".to_owned()];
    for name in ["origin", "file_name", "content_id"] {
        items.push(format!("CASE WHEN is_wanted THEN entries.{name} END AS {name}"));
    }
    items.push(format!("CASE WHEN is_wanted AND entries.origin = {origin} THEN 1 ELSE 0 END AS is_ours"));
    let of_table: Vec<String> =
        [is_named].into_iter().chain(ids.iter().map(|id| format!("table_id = {}", spec.sql.literal(id)))).collect();
    let from = format!(
        "FROM {}\nWHERE file_name <> {HEADER_ENTRY} AND {}",
        ledger::table(spec, &facts.table).sql(),
        any(&of_table)
    );
    let entries = subquery(&format!("{}\n{from}", clause("SELECT", &inner)));
    format!("{}\nFROM {entries} AS entries", clause("SELECT DISTINCT", &items))
}

/// Gives a name without the signs of a copy.
pub(crate) fn stemmer() -> impl Fn(&str) -> String {
    let signs = Regex::new(SIGNS_OF_A_COPY).ok();
    move |name| signs.as_ref().map_or(name.into(), |signs| signs.replace(name, "").into())
}

/// True for every entry that has a bearing on these files.
fn concerns(spec: &Spec, facts: &Facts, files: &[File]) -> String {
    let mut tests = vec![format!("file_name = {}", spec.sql.literal(UNRECORDED))];
    if files.is_empty() {
        return any(&tests);
    }
    let is_among = |value: &str, values: BTreeSet<String>| {
        format!("{value} IN {}", list(&values.iter().map(|value| spec.sql.literal(value)).collect::<Vec<_>>()))
    };
    let names: BTreeSet<String> =
        files.iter().flat_map(|file| [file_name(spec, facts, file), first_file_name(facts, file)]).collect();
    let stem = stemmer();
    tests.push(is_among(
        &spec.sql.replace_all("file_name", SIGNS_OF_A_COPY, ""),
        names.iter().map(|name| stem(name)).collect(),
    ));
    tests.push(is_among("SPLIT_PART(content_id, '|', 1)", files.iter().map(bytes_id).collect()));
    if spec.reads_dms() {
        tests.push(format!("CONTAINS(file_name, '{FULL_LOAD}')"));
    }
    // What a path says of its slice is a piece of that path.
    let groups: BTreeSet<_> = names.iter().filter_map(|name| file_groups::of(spec, name)).collect();
    for whole in groups.iter().filter(|whole| file_groups::is_named(spec, whole)) {
        let holds = |value: &String| format!("CONTAINS(file_name, {})", spec.sql.literal(value));
        tests.push(all(&whole.iter().flatten().map(holds).collect::<Vec<_>>()));
    }
    any(&tests)
}
