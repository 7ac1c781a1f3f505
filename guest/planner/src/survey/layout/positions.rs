//! Holds a file's fields to the request's positions: those of a `select`, and those of columns that are filled in order.

use snowplan_model::protocol::Refusal;
use snowplan_model::request::Format;

use crate::base::limits::MAX_COLUMNS;
use crate::base::{advice, words};
use crate::sources::paths;
use crate::spec::Spec;
use crate::spec::columns::Derived;
use crate::stored::facts::{Facts, File, Layout};

/// The last CSV field that a `select` reads.
pub(crate) fn widest_select(spec: &Spec) -> usize {
    let field = |derived: &Derived| match derived {
        Derived::Select(select) => select.alternatives().map(|own| own.field).max().unwrap_or(0),
        _ => 0,
    };
    spec.columns.iter().filter_map(|column| column.derived.as_ref()).map(field).max().unwrap_or(0)
}

pub(crate) fn match_fields(spec: &Spec, facts: &Facts, file: &File, layout: &mut Layout) -> Result<(), Refusal> {
    let path = format!("{}{}", facts.folder, file.name);
    if layout.fields.len() > MAX_COLUMNS {
        let message = format!("{path} has more than {MAX_COLUMNS} columns");
        return Err(Refusal::data(message, "check its format, or split it into several tables"));
    }
    if layout.format != Format::Json && !spec.source.records.is_empty() {
        let message = format!("source.records is for JSON, and {path} is {}", layout.format);
        return Err(Refusal::data(message, "remove records, or set source.format").at(&["source", "records"]));
    }

    super::dms::check_op(spec, &path, layout)?;

    let available = if layout.format == Format::Csv { layout.width } else { 1 };
    if widest_select(spec) > available {
        return Err(Refusal::data(
            format!(
                "a select reads ${}, but the records of {path} have {}",
                widest_select(spec),
                words::count(available, "field")
            ),
            "CSV fields are $1, $2 and so on; in other formats the whole record is $1",
        ));
    }
    // The fields of DMS have their columns already.
    if !spec.source.fills_in_order(layout.format) || (spec.reads_dms() && layout.format == Format::Csv) {
        return Ok(());
    }
    if layout.format == Format::Json {
        return Err(Refusal::request("the keys of a JSON object have no position", "match by name, or use select")
            .at(&["source", "match_by"]));
    }
    let mut names = columns_in_order(spec, facts);
    if names.len() > layout.fields.len() {
        let folders = paths::partitions(&path);
        names.retain(|name| !folders.iter().any(|(own, _)| spec.fold(own) == spec.fold(name)));
    }
    if names.len() != layout.fields.len() {
        let advice = if names.is_empty() {
            numbered_columns(&path, layout.fields.len())
        } else {
            "list one column for each field, in order, in target_columns".into()
        };
        return Err(Refusal::data(
            format!(
                "{path} has {}, and there are {} to fill by position",
                words::count(layout.fields.len(), "field"),
                words::count(names.len(), "column")
            ),
            advice,
        ));
    }
    layout.fields.iter_mut().zip(names).for_each(|(field, name)| field.column = Some(name.clone()));
    Ok(())
}

/// Those that fields fill, where they have no names.
pub(crate) fn columns_in_order<'a>(spec: &'a Spec, facts: &'a Facts) -> Vec<&'a String> {
    let declared = || spec.columns.iter().map(|column| &column.name).collect();
    let mut names: Vec<&String> = match (&spec.target_columns, &facts.table.columns) {
        (Some(targets), _) => targets.iter().collect(),
        (None, Some(live)) if !spec.recreate => live.iter().map(|column| &column.name).collect(),
        _ => declared(),
    };
    names.retain(|name| !spec.columns.iter().any(|c| !c.takes_a_field() && spec.fold(&c.name) == spec.fold(name)));
    names
}

/// The setting that names so many fields.
pub(crate) fn numbered_columns(path: &str, fields: usize) -> String {
    format!("{}, or better names", advice::set(&[], "target_columns", numbers_as_names(path, fields)))
}

/// The file's folders come last, since a list without them would leave their columns out.
pub(crate) fn numbers_as_names(path: &str, fields: usize) -> Vec<String> {
    let folders = paths::partitions(path).into_iter().map(|(name, _)| name);
    (1..=fields).map(|number| format!("column_{number}")).chain(folders).collect()
}
