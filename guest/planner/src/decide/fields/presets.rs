//! The columns whose values the planner knows: constants, and what the files' paths say.

use std::collections::BTreeSet;

use snowplan_model::protocol::Refusal;

use crate::base::advice;
use crate::decide::expression::Family;
use crate::sources::paths::{self, PathValues};
use crate::spec::Spec;
use crate::spec::columns::Preset;
use crate::spec::tools::dms;
use crate::sql::FALSE_WORDS;
use crate::sql::types::ColumnType;
use crate::stored::facts::{Facts, File};
use crate::values::convert::Raw;

pub(crate) struct PresetColumn {
    pub(crate) name: String,
    /// The name in the folders. Empty for any other column.
    pub(crate) folder: String,
    pub(crate) raw: Raw,
    pub(crate) fill: Fill,
    /// It fills the column only for files that lack the field.
    pub(crate) yields: bool,
    /// Some paths lack it.
    pub(crate) partial: bool,
}

#[derive(Clone)]
pub(crate) enum Fill {
    Constant(String),
    ByFile(PathValues),
}

impl PresetColumn {
    fn new(name: &str, raw: Raw, fill: Fill) -> Self {
        Self { name: name.into(), folder: String::new(), raw, fill, yields: false, partial: false }
    }
}

pub(crate) fn all(spec: &Spec, facts: &Facts) -> Result<Vec<PresetColumn>, Refusal> {
    let mut columns = partitions(spec, facts)?;
    for column in &spec.columns {
        let (raw, fill) = match &column.preset {
            None => continue,
            Some(Preset::Constant { text, data_type: ColumnType::Text { .. } }) => {
                (Raw::String, Fill::Constant(spec.sql.literal(text)))
            }
            Some(Preset::Constant { text, data_type }) => {
                let data_type = spec.sql.adopt(data_type.clone());
                let value = format!("CAST({text} AS {})", spec.sql.type_name(&data_type));
                (Raw::Native(data_type), Fill::Constant(value))
            }
            Some(Preset::FromPath(regex)) => (Raw::Text, Fill::ByFile(captured(spec, facts, &column.name, regex)?)),
        };
        columns.push(PresetColumn::new(&column.name, raw, fill));
    }
    columns.extend(cleared_marker(spec, facts));
    if spec.reads_dms() {
        let nothing = Fill::Constant("CAST(NULL AS VARCHAR)".into());
        columns.push(PresetColumn { yields: true, ..PresetColumn::new(dms::OP, Raw::Text, nothing) });
    }
    Ok(columns)
}

/// A row that a snapshot has is not deleted, whether or not its file says so.
fn cleared_marker(spec: &Spec, facts: &Facts) -> Option<PresetColumn> {
    let deletes = spec.snapshot_marker()?;
    let key = spec.fold(&deletes.column);
    let declared = spec.declared(&key);
    if declared.is_some_and(|declared| declared.preset.is_some()) {
        return None;
    }
    let live = facts.table.live_columns().iter().find(|live| spec.fold(&live.name) == key);
    let known =
        live.map(|live| spec.sql.parse_type(&live.data_type)).or(declared.and_then(|own| own.data_type.clone()));
    let by_values = deletes.values.first().map_or(ColumnType::Boolean, |first| first.data_type.clone());
    let data_type = spec.sql.adopt(known.unwrap_or(by_values));
    let value = format!("CAST({} AS {})", cleared(spec, &data_type), spec.sql.type_name(&data_type));
    Some(PresetColumn {
        yields: true,
        ..PresetColumn::new(&deletes.column, Raw::Native(data_type), Fill::Constant(value))
    })
}

/// SQL for the marker of a row that is no delete.
pub(crate) fn cleared(spec: &Spec, data_type: &ColumnType) -> &'static str {
    let values = spec.deletes.as_ref().map_or(&[][..], |deletes| &deletes.values);
    match Family::of(data_type) {
        Family::Boolean if values.iter().any(|value| FALSE_WORDS.contains(&value.text.to_lowercase().as_str())) => {
            "TRUE"
        }
        Family::Boolean => "FALSE",
        Family::Integer if values.is_empty() => "0",
        _ => "NULL",
    }
}

/// Leaves out empty files, and the one that an offline plan only assumes.
fn files_with_rows(facts: &Facts) -> impl Iterator<Item = &File> {
    facts.files.iter().filter(|file| file.layout.is_some() && file.size > 0)
}

fn add(spec: &Spec, values: &mut PathValues, file: &File, value: &str) {
    if !value.is_empty() && !spec.source.null_values.iter().any(|word| word == value.trim()) {
        values.0.insert(file.name.clone(), value.into());
    }
}

fn captured(spec: &Spec, facts: &Facts, column: &str, regex: &regex_lite::Regex) -> Result<PathValues, Refusal> {
    let mut values = PathValues::default();
    for file in files_with_rows(facts) {
        let path = facts.path(file);
        let Some(groups) = regex.captures(&path) else {
            let message = format!("the from_path of column {column} does not match {path}");
            let refusal = Refusal::data(message, "correct it, or leave that file out with source.pattern");
            return Err(refusal.at(&["columns", column, "from_path"]));
        };
        add(spec, &mut values, file, groups.get(1).map_or("", |group| group.as_str()));
    }
    Ok(values)
}

/// The names in the files' `name=value` folders, outermost first.
fn folder_names(spec: &Spec, facts: &Facts) -> Vec<String> {
    let (mut names, mut keys) = (Vec::new(), BTreeSet::new());
    for file in files_with_rows(facts) {
        for (name, _) in paths::partitions(&facts.path(file)) {
            if keys.insert(spec.fold(&name)) {
                names.push(name);
            }
        }
    }
    names
}

fn partitions(spec: &Spec, facts: &Facts) -> Result<Vec<PresetColumn>, Refusal> {
    if spec.source.ignores_folders {
        return Ok(Vec::new());
    }
    let folders = folder_names(spec, facts);
    let mut below = BTreeSet::new();
    for file in files_with_rows(facts).filter(|_| spec.source.reads_folders && spec.source.matches_names()) {
        let path = facts.path(file);
        let own = paths::partitions(spec.source.below_folder(&path, &file.name));
        below.extend(own.into_iter().map(|(name, _)| spec.fold(&name)));
    }
    if let Some(file) = files_with_rows(facts).next().filter(|_| spec.source.partitioned && folders.is_empty()) {
        let message = format!("source.partitions is set, and {} is in no name=value folder", facts.path(file));
        return Err(Refusal::data(message, "check the path, or remove partitions").at(&["source", "partitions"]));
    }
    let mut columns = Vec::new();
    for folder in &folders {
        let mut names: Vec<&String> = spec.takers(folder).into_iter().map(|column| &column.name).collect();
        let own = spec.columns.iter().find(|column| spec.fold(&column.name) == spec.fold(folder));
        let is_free = own.is_none_or(|own| own.takes_a_field() && own.from.is_none());
        if names.is_empty()
            && is_free
            && (spec.source.partitioned || below.contains(&spec.fold(folder)) || is_known(spec, facts, folder))
        {
            names.push(folder);
        }
        if !names.is_empty() && !spec.source.partitioned {
            refuse_partial_field(spec, facts, folder)?;
        }
        for name in names {
            let (values, partial) = folder_values(spec, facts, folder)?;
            let column = PresetColumn::new(name, Raw::Text, Fill::ByFile(values));
            let yields = !spec.source.partitioned;
            columns.push(PresetColumn { folder: folder.clone(), yields, partial, ..column });
        }
    }
    Ok(columns)
}

/// Files that share a layout are read alike, so those that lack the field could not be told from the others.
fn refuse_partial_field(spec: &Spec, facts: &Facts, folder: &str) -> Result<(), Refusal> {
    for layout in &facts.layouts {
        if layout.position(spec, folder).is_some_and(|at| layout.fields[at].partial) {
            return Err(Refusal::data(
                format!("only some files have the field {folder:?}, which their folders give too"),
                format!("to take it from the folders, {}", advice::set(&["source"], "partitions", "hive")),
            ));
        }
    }
    Ok(())
}

/// Whether the table has a column of this name, or the request names it.
pub(crate) fn is_known(spec: &Spec, facts: &Facts, name: &str) -> bool {
    let key = spec.fold(name);
    let lists = [&spec.keys[..], &spec.rank, spec.target_columns.as_deref().unwrap_or_default()];
    lists.iter().any(|names| spec.lists(names, &key))
        || spec.placing_columns().any(|(_, name)| spec.fold(name) == key)
        || spec.columns.iter().any(|column| spec.fold(&column.name) == spec.key_of_field(name))
        || facts.table.live_columns().iter().any(|live| !live.generated && spec.fold(&live.name) == key)
}

/// Also says whether some path has no such folder.
fn folder_values(spec: &Spec, facts: &Facts, folder: &str) -> Result<(PathValues, bool), Refusal> {
    let (key, mut values, mut partial) = (spec.fold(folder), PathValues::default(), false);
    for file in files_with_rows(facts) {
        let path = facts.path(file);
        let refuse = |cause: String| {
            Refusal::data(format!("{path} {cause}"), "move the file, or leave it out with source.pattern")
        };
        let mut own = paths::partitions(&path);
        own.retain(|(name, _)| spec.fold(name) == key);
        let Some((_, written)) = own.first() else {
            if spec.source.partitioned {
                return Err(refuse(format!("is in no {folder}= folder, as other files are")));
            }
            partial = true;
            continue;
        };
        if own.iter().any(|(_, other)| other != written) {
            return Err(refuse(format!("is in two {folder}= folders that differ")));
        }
        let value = paths::decode(written).map_err(|_| refuse(format!("has a {folder}= folder that is not UTF-8")))?;
        add(spec, &mut values, file, &value.unwrap_or_default());
    }
    Ok((values, partial))
}
