//! Stands in for a survey when nothing can be looked at.

use snowplan_model::plan::Note;
use snowplan_model::protocol::Refusal;
use snowplan_model::request::{Format, FormatOption};

use super::{files, layout};
use crate::base::{file_names, words};
use crate::sources;
use crate::spec::Spec;
use crate::spec::columns::Declared;
use crate::spec::source::Selection;
use crate::stored::facts::{Facts, Field, File, Layout};
use crate::values::classify::{Profile, ValueKind};

pub(super) const NO_TABLE: &str = "the table does not exist yet";

pub(super) fn facts(spec: &Spec) -> Result<Facts, Refusal> {
    let mut facts = Facts::new(spec.sql.dialect());
    facts.note(Note::assumption(NO_TABLE));

    let source = sources::files(spec, &facts);
    let path = source.assumed_path();
    let (folder, last) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    let names_a_file = files::format_of(last).is_some();
    facts.folder = if names_a_file || last.is_empty() { folder.into() } else { format!("{path}/") };
    let hint = match &spec.source.selection {
        Selection::Files(names) => names.first().map_or("", String::as_str),
        Selection::Pattern(pattern) => pattern,
        Selection::All => last,
    };
    let format = spec.source.format.or(files::format_of(&hint.replace("[.]", "."))).unwrap_or_else(|| {
        facts.note(Note::assumption("the files are CSV"));
        Format::Csv
    });
    let mut names = match (&spec.source.selection, source.assumed_name()) {
        (_, Some(name)) => vec![name.into()],
        (Selection::Files(names), _) => names.clone(),
        _ if names_a_file && !last.contains(['*', '?']) => vec![last.into()],
        _ => {
            facts.note(Note::assumption(format!("there is one file, called example.{format}")));
            vec![format!("example.{format}")]
        }
    };
    names.sort_by_cached_key(|name| (file_names::sort_key(name), name.clone()));
    facts.files = names.into_iter().map(|name| File { layout: Some(0), ..File::new(name, 0) }).collect();

    let mut fields: Vec<Field> = Vec::new();
    let mut untyped = Vec::new();
    let declared = spec.columns.iter().map(|column| &column.name);
    let named = spec.keys.iter().chain(&spec.rank).chain(spec.target_columns.iter().flatten());
    let marker = spec.deletes.iter().map(|deletes| &deletes.column);
    for name in declared
        .chain(named)
        .chain(marker)
        .chain(&spec.stable_columns)
        .chain(spec.placing_columns().map(|(_, name)| name))
    {
        let key = spec.fold(name);
        let column = spec.columns.iter().find(|column| spec.fold(&column.name) == key);
        let text = Profile { kinds: [ValueKind::Text].into(), ..Profile::default() };
        if facts.profiles.insert(key, text).is_some() {
            continue;
        }
        if column.is_none_or(|column| column.data_type.is_none()) {
            untyped.push(name);
        }
        if column.is_none_or(Declared::takes_a_field) && !spec.lists(&spec.own_columns(), &spec.fold(name)) {
            let mut field = Field::named(column.and_then(|column| column.from.as_ref()).unwrap_or(name));
            if fields.iter().any(|known| spec.fold(&known.name) == spec.fold(&field.name)) {
                continue;
            }
            if !format.is_text() {
                let declared = column.and_then(|column| column.data_type.clone());
                let sql = spec.for_reading().sql;
                field.data_type = declared.map(|declared| sql.type_name(&sql.adopt(declared)));
            }
            fields.push(field);
        }
    }
    if facts.profiles.is_empty() {
        facts.note(Note::assumption("the files have one text column, called example"));
        fields.push(Field::named("example"));
    } else {
        facts.note(Note::assumption("the files hold exactly the columns that the request names"));
    }
    if fields.iter().any(|field| field.data_type.is_some()) {
        facts.note(Note::assumption("the files store each column in its declared type"));
    }
    if !untyped.is_empty() {
        facts.note(Note::assumption(format!("columns with no declared type hold text: {}", words::some(untyped))));
    }
    if let Some(name) = &spec.source.named_format {
        facts.note(Note::assumption(format!("the file format {name} has snowplan's default options")));
    }

    let mut layout = Layout::new(format, layout::defaults(format).with(&spec.source.options), fields);
    if format == Format::Csv {
        let skipped = spec.source.skip_lines.unwrap_or(0).saturating_add(spec.source.has_header().into());
        layout.options.set("SKIP_HEADER", FormatOption::Number(skipped));
        layout.skip_records = skipped as usize;
        layout.width = layout
            .fields
            .len()
            .max(super::layout::positions::widest_select(spec))
            .min(crate::base::limits::MAX_COLUMNS);
    }
    if format == Format::Json {
        layout.records.clone_from(&spec.source.records);
    }
    facts.layouts.push(layout);
    super::shape::events::assume(spec, &mut facts);
    Ok(facts)
}
