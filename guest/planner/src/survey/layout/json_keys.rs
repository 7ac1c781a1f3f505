//! Which keys each JSON file has, in any of its objects.

use std::collections::BTreeSet;

use snowplan_model::protocol::Refusal;
use snowplan_model::protocol::text::Flaw;

use super::flaws;
use crate::ask::questions::{Asked, Questions, ReplyRow, query};
use crate::sources::BatchSource;
use crate::sources::file_set::FileSet;
use crate::spec::Spec;
use crate::stored::facts::{Field, Layout};

/// One layout for each file, or none for a file with no records.
pub(crate) fn json_layouts(
    spec: &Spec,
    source: &BatchSource,
    questions: &mut Questions,
    file_set: &FileSet,
) -> Asked<Vec<Option<Layout>>> {
    let parts: Vec<FileSet> = source.reader.split(file_set.clone());
    let mut asked = Vec::new();
    for part in &parts {
        refuse_missing_records(source, questions, part)?;
    }
    for (number, part) in parts.iter().enumerate() {
        let scan = source.reader.scan(questions, part);
        let statement = scan.statement(spec, source.reader.json_keys(&scan));
        asked.push(query(format!("keys-{number}"), "find the keys in the files", statement));
    }
    let replies = questions.ask_all(asked)?;

    let mut layouts = Vec::new();
    for (part, reply) in parts.iter().zip(&replies) {
        for (file, keys) in part.files.iter().zip(part.by_file(reply.rows().map(|row| (row.text("path"), row)))) {
            layouts.push(layout(spec, part.layout, &part.path(file), &keys)?);
        }
    }
    Ok(layouts)
}

fn refuse_missing_records(source: &BatchSource, questions: &mut Questions, file_set: &FileSet) -> Asked<()> {
    let (Some(first), Some(statement)) = (file_set.files.first(), source.reader.lacking_records(questions, file_set))
    else {
        return Ok(());
    };
    let reply =
        questions.ask(query(format!("records-{}", first.name), "look for the records in the files", statement))?;
    let Some(row) = reply.rows().next() else { return Ok(()) };
    let place = format!("{}, value {}", row.text("path"), row.text("record"));
    Err(flaws::refusal(&place, Flaw::NoRecords, file_set.layout).into())
}

fn layout(spec: &Spec, template: &Layout, path: &str, keys: &[ReplyRow]) -> Result<Option<Layout>, Refusal> {
    let any = |column: &str| keys.iter().any(|row| row.number(column) > 0);
    if any("not_objects") && spec.source.matches_names() {
        return Err(not_objects(path));
    }
    if any("repeated_keys") {
        return Err(Refusal::data(format!("an object in {path} has the same key twice"), "keep one of the two values"));
    }
    let fields = keys.iter().filter_map(|row| row.get("field")).map(Field::named).collect();
    let mut arrays = BTreeSet::new();
    if keys.iter().all(|row| row.number("last_record") == 1) {
        arrays.extend(keys.iter().filter(|row| row.number("arrays") > 0).map(|row| row.text("field").to_owned()));
    }
    Ok((!keys.is_empty()).then(|| Layout { fields, arrays, long_numbers: any("long_numbers"), ..template.clone() }))
}

pub(crate) fn not_objects(place: &str) -> Refusal {
    Refusal::data(
        format!("{place} holds records that are not JSON objects"),
        "each record must map column names to values; to load whole records, use match_by = \"none\" and select = \"$1\"",
    )
}
