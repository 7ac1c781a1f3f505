//! The fields of DMS's CSV files, which have a header only if the endpoint asks for one.

use snowplan_model::protocol::Refusal;

use super::positions::columns_in_order;
use crate::base::words;
use crate::spec::Spec;
use crate::spec::tools::dms::{FULL_LOAD, OP};
use crate::stored::facts::{Facts, Field, Layout};

/// Whether the file's first line starts with `Op`, or names every key. A row may spell a key by chance, as `ID` does, so
/// where other columns are known the line must name one of those too.
pub(crate) fn has_header(spec: &Spec, facts: &Facts, text: &str) -> bool {
    let line = text.lines().nth(spec.source.skip_lines.unwrap_or(0) as usize).unwrap_or_default();
    let mut names = Vec::new();
    for part in line.split(spec.source.options.text("FIELD_DELIMITER").unwrap_or(",")) {
        names.extend(part.split([';', '|', '\t']).map(|name| spec.key_of_field(name.trim_matches(['"', '\u{feff}']))));
    }
    match names.first().map(String::as_str) {
        Some("I" | "U" | "D") => false,
        Some(first) if spec.is_dms_op(first) => true,
        _ => {
            let is_named = |name: &String| names.contains(&spec.fold(name));
            let mut others = positional(spec, facts);
            others.retain(|name| !spec.lists(&spec.keys, &spec.fold(name)));
            spec.keys.iter().all(is_named) && (others.is_empty() || others.into_iter().any(is_named))
        }
    }
}

fn positional<'a>(spec: &'a Spec, facts: &'a Facts) -> Vec<&'a String> {
    let mut names = columns_in_order(spec, facts);
    names.retain(|name| !spec.is_dms_op(name) && !spec.is_period(&spec.fold(name)));
    names
}

/// A source's own column of that name would be taken for the marker, and its `D` for a delete.
pub(crate) fn check_op(spec: &Spec, path: &str, layout: &Layout) -> Result<(), Refusal> {
    let mut fields = layout.fields.iter().enumerate();
    match fields.find(|(at, field)| spec.is_dms_op(&field.name) && (*at > 0 || field.name != OP)) {
        None => Ok(()),
        Some((_, field)) => Err(Refusal::data(
            format!("{path} has a column {:?}, which cannot be told from the Op that DMS writes first", field.name),
            "rename that column with a transformation rule of the DMS task",
        )),
    }
}

/// The fields of a file with no header, from its `first` record and the `text` that it starts with.
pub(crate) fn in_order(
    spec: &Spec,
    facts: &Facts,
    path: &str,
    first: &[String],
    text: &str,
) -> Result<Vec<Field>, Refusal> {
    if path.contains("CDC_TXN") {
        let message = format!("{path} holds the transactions of several tables, which are not supported");
        return Err(Refusal::data(
            message,
            "turn PreserveTransactions off on the endpoint, so that each table has its own files",
        ));
    }
    let mut names: Vec<&str> = positional(spec, facts).into_iter().map(String::as_str).collect();
    let is_full_load = path.rsplit('/').next().is_some_and(|name| name.contains(FULL_LOAD));
    // The width alone does not tell: the table may have gained a column since the full load.
    let is_inserted = |line: &str| {
        line.trim_start_matches(['\u{feff}', '"'])
            .strip_prefix('I')
            .is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
    };
    let is_marked = first.len() > names.len() || text.lines().nth(1).map_or(spec.target_columns.is_none(), is_inserted);
    let has_op = !is_full_load || (is_marked && first.first().is_some_and(|op| op == "I"));
    if has_op {
        names.insert(0, OP);
    }
    if names.len() != first.len() {
        let fields = words::count(first.len().saturating_sub(has_op.into()), "field");
        let columns = words::count(names.len() - usize::from(has_op), "column");
        return Err(Refusal::data(
            format!("{path} has no header and {fields} besides any Op, and there are {columns} to fill by position"),
            "list one column for each of those fields, in order, in target_columns; or set AddColumnName on the endpoint",
        ));
    }
    Ok(names.into_iter().map(|name| Field { column: Some(name.into()), ..Field::named("") }).collect())
}
