//! Asks `_snowplan_files` about the batch's files, and has it sum up the table's other entries.

use std::collections::BTreeSet;

use snowplan_model::plan::Statement;

use super::file_groups;
use crate::ask::questions::{Asked, Questions, Reply, probe};
use crate::sources::BatchSource;
use crate::spec::Spec;
use crate::sql::pretty::{all, any, clause, list, subquery};
use crate::stored::facts::{Facts, File};
use crate::stored::ledger::{self, content_id, file_name};

/// With names of the usual length, a statement then stays well below the 1 MB that Snowflake advises.
const FILES_PER_QUESTION: usize = 2500;

/// Gives the entries that have a file's name, that may be of its slice, or, `by_content`, that have its content. The
/// others come as rows with no `file_name`, one for each table id and format.
pub(crate) fn ask(
    spec: &Spec,
    source: &BatchSource,
    questions: &mut Questions,
    facts: &Facts,
    by_content: bool,
) -> Asked<Vec<Reply>> {
    source.reader.open(questions, facts);
    let origin = source.reader.origin(facts);
    let advice = format!("{} must be snowplan's own table; rename any other", ledger::table(spec, facts));
    // A replace keeps no entry, and so need only know whether there are any.
    let files = if spec.mode.resets_ledger { &[] } else { &facts.files[..] };
    let mut parts: Vec<&[File]> = files.chunks(FILES_PER_QUESTION).collect();
    parts.resize(parts.len().max(1), &[]);
    let mut asked = Vec::new();
    for (number, files) in parts.into_iter().enumerate() {
        let sql = query(spec, facts, &origin.sql, &concerns(spec, facts, files, by_content));
        let statement = Statement { sql, ..origin.clone() }.advising(&advice);
        let id = if number == 0 { "ledger".into() } else { format!("ledger-{number}") };
        asked.push(probe(spec.sql, &id, "see which files are loaded", statement));
    }
    questions.ask_all(asked)
}

fn query(spec: &Spec, facts: &Facts, origin: &str, concerns: &str) -> String {
    let inner = [
        "format_version, table_id, origin, file_name, content_id".into(),
        format!("{} AS standing", ledger::standing(spec, facts)),
        format!("{concerns} AS is_wanted"),
    ];
    let mut items = vec!["format_version, table_id, standing".to_owned()];
    for name in ["origin", "file_name", "content_id"] {
        items.push(format!("CASE WHEN is_wanted THEN entries.{name} END AS {name}"));
    }
    items.push(format!("CASE WHEN is_wanted AND entries.origin = {origin} THEN 1 ELSE 0 END AS is_ours"));
    let entries = subquery(&format!("{}\n{}", clause("SELECT", &inner), ledger::entries(spec, facts)));
    format!("{}\nFROM {entries} AS entries", clause("SELECT DISTINCT", &items))
}

/// True for every entry that has a bearing on these files.
fn concerns(spec: &Spec, facts: &Facts, files: &[File], by_content: bool) -> String {
    if files.is_empty() {
        return "FALSE".into();
    }
    let is_among = |column: &str, values: &BTreeSet<String>| {
        format!("{column} IN {}", list(&values.iter().map(|value| spec.sql.literal(value)).collect::<Vec<_>>()))
    };
    let names = files.iter().map(|file| file_name(facts, file)).collect();
    let mut tests = vec![is_among("file_name", &names)];
    if by_content {
        tests.push(is_among("content_id", &files.iter().map(content_id).collect()));
    }
    // What a path says of its slice is a piece of that path.
    let groups: BTreeSet<_> = names.iter().filter_map(|name| file_groups::of(spec, name)).collect();
    for whole in groups.iter().filter(|whole| file_groups::is_named(spec, whole)) {
        let holds = |value: &String| format!("CONTAINS(file_name, {})", spec.sql.literal(value));
        tests.push(all(&whole.iter().flatten().map(holds).collect::<Vec<_>>()));
    }
    any(&tests)
}
