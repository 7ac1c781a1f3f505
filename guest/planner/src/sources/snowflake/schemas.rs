//! Asks Snowflake how files are built: by a named file format, or by the schema that they store.

use std::collections::{BTreeMap, BTreeSet};

use snowplan_model::plan::Statement;
use snowplan_model::protocol::Refusal;
use snowplan_model::request::Format;

use crate::ask::questions::{Asked, Questions, Reply, ReplyRow, query};
use crate::base::words;
use crate::sources::file_set::FileSet;
use crate::sources::scan::reading_schemas;
use crate::sources::stage::StageAccess;
use crate::spec::Spec;
use crate::spec::options::{Options, parse_format};
use crate::sql::names::ObjectName;
use crate::sql::pretty::list;
use crate::stored::facts::Field;

/// Left at their defaults these misread files, and nobody means that: times come as plain numbers.
const BAD_DEFAULTS: [&str; 5] =
    ["USE_LOGICAL_TYPE", "USE_VECTORIZED_SCANNER", "BINARY_AS_TEXT", "STRIP_OUTER_ARRAY", "SKIP_BLANK_LINES"];

pub(super) fn named_format(questions: &mut Questions, name: &ObjectName) -> Asked<(Format, Options)> {
    let statement = Statement::from(format!("DESC FILE FORMAT {}", name.sql()))
        .advising("check the file format's name, and that the role has USAGE on it");
    let reply = questions.ask(query("format", "read the file format", statement))?;
    let (mut format, mut options) = (Format::Csv, Options::default());
    for row in reply.rows() {
        let (property, value) = (row.text("property"), row.text("property_value"));
        if property == "TYPE" {
            format = parse_format(value).map_err(|refusal| refusal.at(&["source", "file_format"]))?;
        } else if !BAD_DEFAULTS.contains(&property) || value != row.text("property_default") {
            options.set_described(property, value);
        }
    }
    options.date_formats().map_err(|cause| Refusal::data(format!("in {name}, {cause}"), "use source.date_format"))?;
    Ok((format, options))
}

/// The fields of each file.
pub(super) fn infer(stage: &StageAccess, questions: &mut Questions, file_set: &FileSet) -> Asked<Vec<Vec<Field>>> {
    let arguments = [
        format!("LOCATION => {}", stage.address(&stage.folder(file_set.facts))),
        format!(
            "FILE_FORMAT => {}",
            stage.temporary_format(questions, file_set.layout.format, &file_set.layout.options)
        ),
        format!("FILES => {}", stage.file_list(file_set)),
    ];
    let sql =
        format!("SELECT column_name, type, filenames\nFROM TABLE(INFER_SCHEMA{})\nORDER BY order_id", list(&arguments));
    let reply = questions.ask(query("schemas", "read the files' columns", reading_schemas(stage.spec, sql)))?;
    if reply.rows().next().is_none() {
        let files = words::some(file_set.files.iter().map(|file| &file.name));
        return Err(Refusal::data(format!("Snowflake found no columns in {files}"), "check source.format").into());
    }
    Ok(share_out(stage.spec, file_set, &reply)?)
}

fn share_out(spec: &Spec, file_set: &FileSet, reply: &Reply) -> Result<Vec<Vec<Field>>, Refusal> {
    let mentions = reply.rows().flat_map(|row| row.text("filenames").split(',').map(move |name| (name.trim(), row)));
    let by_file = file_set.by_file(mentions);
    let mut presence: BTreeMap<&str, usize> = BTreeMap::new();
    for row in by_file.iter().flatten() {
        *presence.entry(row.text("column_name")).or_default() += 1;
    }
    // Files may spell a column differently, and each then gets the fields that list it.
    let folded: BTreeSet<String> = presence.keys().map(|name| spec.fold(name)).collect();
    let is_understood = presence.len() == reply.rows().count() && !by_file.iter().any(Vec::is_empty);
    let lists: BTreeSet<&str> = reply.rows().map(|row| row.text("filenames")).collect();
    let tells_absent = spec.tells_absent_from_null() && file_set.files.len() > 1 && lists.len() > 1;
    if (tells_absent || folded.len() < presence.len()) && is_understood {
        return Ok(by_file.iter().map(|rows| rows.iter().map(field).collect()).collect());
    }
    if tells_absent {
        let message = "Snowflake does not say which of the files lack which columns, whose values must stay";
        return Err(Refusal::data(message, "load the files one at a time, or take the commas out of their names"));
    }
    // Otherwise every file is read for every field, which loses nothing.
    let mut fields = Vec::new();
    for row in reply.rows() {
        let partial = presence.get(row.text("column_name")).is_some_and(|files| *files < file_set.files.len());
        fields.push(Field { partial, ..field(&row) });
    }
    Ok(vec![fields; file_set.files.len()])
}

fn field(row: &ReplyRow) -> Field {
    Field { data_type: Some(row.text("type").into()), ..Field::named(row.text("column_name")) }
}
