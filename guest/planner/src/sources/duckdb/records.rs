//! Reads values out of records on DuckDB. A scan has one column for each field, under the field's own name.

use snowplan_model::protocol::text::PlainKind;
use snowplan_model::request::{Format, Metadata};

use super::json_paths::{self, JSON};
use crate::base::limits::MAX_COLUMNS;
use crate::sources::member;
use crate::sources::scan::Scan;
use crate::sources::{Feed, RawValue, first_present, null_if};
use crate::spec::Spec;
use crate::spec::columns::Derived;
use crate::spec::select::{Segment, Select};
use crate::sql::duckdb::numbers::{guard_numbers, json_text, unless_needless};
use crate::sql::names::{Aliases, RESERVED_PREFIX, quote};
use crate::sql::pretty::{clause, enclosed, list, subquery, verbatim};
use crate::sql::types::{ColumnType, Shape};
use crate::sql::{DuckDb, Sql};
use crate::stored::facts::{Field, Layout, Storage};
use crate::values::convert::{Raw, cells};

/// The file's path as DuckDB reports it.
pub(super) const PATH: &str = snowplan_model::protocol::text::FILE_NUMBER_KEY;
/// The file's last change and checksum, in a scan that joins them.
pub(super) const MODIFIED: &str = "_snowplan_modified";
pub(super) const CHECKSUM: &str = "_snowplan_checksum";

const JSON_VALUE: Raw = Raw::Json { typed: false };

pub(super) fn field_names(layout: &Layout) -> Vec<String> {
    let mut aliases = Aliases::new();
    let name = |at: usize| match layout.fields.get(at).map(|field| field.column.as_ref().unwrap_or(&field.name)) {
        Some(name) if !name.trim().is_empty() && !name.contains('\0') => aliases.claim(name),
        _ => aliases.claim(&format!("column_{}", at + 1)),
    };
    (0..layout.fields.len().max(layout.width)).map(name).collect()
}

pub(super) fn values(spec: &Spec, layout: &Layout, feeds: &[Feed]) -> Vec<RawValue> {
    let names = field_names(layout);
    let is_direct = reads_keys_directly(spec, layout, &names);
    let value = |feed: &Feed| match *feed {
        Feed::Field(at) if is_direct => RawValue { sql: names[at].clone(), raw: key_form(&layout.fields[at]) },
        feed => value(spec, layout, &names, feed),
    };
    feeds.iter().map(value).collect()
}

fn value(spec: &Spec, layout: &Layout, names: &[String], feed: Feed) -> RawValue {
    let native = |sql: &str, data_type| RawValue { sql: sql.into(), raw: Raw::Native(DuckDb.adopt(data_type)) };
    match feed {
        Feed::Field(at) => field(spec, layout, names, at),
        Feed::Derived(Derived::Select(select)) => {
            first_present::of(spec, select, |own| selected(spec, layout, names, own))
        }
        Feed::Derived(Derived::Expression(sql)) => RawValue { sql: DuckDb.to_json(&verbatim(sql)), raw: JSON_VALUE },
        Feed::Derived(Derived::Metadata(Metadata::ModifiedTime)) => native(MODIFIED, ColumnType::INSTANT),
        Feed::Derived(Derived::Metadata(Metadata::ContentKey)) => native(CHECKSUM, ColumnType::TEXT),
        Feed::Derived(Derived::Metadata(Metadata::ScanTime)) => native("now()", ColumnType::INSTANT),
        Feed::Derived(Derived::Metadata(Metadata::RunId)) => native(&DuckDb.literal(&spec.run_id), ColumnType::TEXT),
        // Staging has these in columns of its own.
        Feed::Derived(Derived::Metadata(Metadata::FileName | Metadata::RowNumber)) => native("NULL", ColumnType::TEXT),
    }
}

fn field(spec: &Spec, layout: &Layout, names: &[String], at: usize) -> RawValue {
    let mut name = names.get(at).map_or("NULL".into(), String::clone);
    if let Some(own) = layout.fields.get(at).filter(|own| own.is_member()) {
        let within = |path: &[Segment]| selected(spec, layout, names, &Select::of_path(path.into()));
        match (layout.format, &own.data_type, top_level(layout, &own.path[0])) {
            (Format::Json, ..) => name = member(spec, layout, own, name, |path| within(path).sql),
            (_, Some(_), Some(top)) => {
                name = own.path[1..]
                    .iter()
                    .fold(names[top].clone(), |value, key| format!("{value}[{}]", DuckDb.literal(key)));
            }
            (_, None, _) | (.., None) => return within(&own.segments()),
        }
    }
    let name = name.as_str();
    let stored = layout.fields.get(at).and_then(|field| field.data_type.as_deref());
    let text = || format!("CAST({name} AS VARCHAR)");
    let (sql, raw) = match (layout.format, stored.map(|stored| DuckDb.parse_type(stored))) {
        (Format::Json, _) => (name.into(), JSON_VALUE),
        (Format::Csv, _) if layout.sheet.is_some() => {
            let markers = layout.options.list("NULL_IF");
            let cell = cells::unless_listed_error(&DuckDb, name, &[markers, &spec.source.null_values[..]].concat());
            (cells::RAW.unless_null_word(&DuckDb, cell, markers), cells::RAW)
        }
        // A clean copy is trimmed already, and only outside quotes.
        (Format::Csv, _) if layout.options.flag("TRIM_SPACE") == Some(true) && !layout.needs_copy => {
            (null_if(spec, layout, format!("trim({name})")), Raw::Text)
        }
        (Format::Csv, _) => (null_if(spec, layout, name.into()), Raw::Text),
        _ if layout.fields.get(at).is_some_and(is_rounded) => (text(), Raw::Rounded),
        (_, None) => (text(), Raw::Text),
        (_, Some(ColumnType::Other(other))) if other == "\"NULL\"" => (text(), Raw::Text),
        (_, Some(ColumnType::Json(Shape::Any))) => (format!("trim({}, ' \t\r\n')", text()), JSON_VALUE),
        // `to_json` would put the decimals in a VARIANT through a double.
        (_, Some(ColumnType::Other(other))) if has_variant(&other) => {
            (format!("CAST(CAST(CAST({name} AS VARIANT) AS JSON) AS VARCHAR)"), JSON_VALUE)
        }
        (_, Some(ColumnType::Other(other))) if is_nested(&other) => (DuckDb.to_json(name), JSON_VALUE),
        (_, Some(ColumnType::Other(_))) => (text(), Raw::Native(ColumnType::TEXT)),
        (_, Some(data_type)) => (name.into(), Raw::Native(data_type)),
    };
    RawValue { sql, raw }
}

fn top_level(layout: &Layout, name: &str) -> Option<usize> {
    layout.fields.iter().position(|field| !field.is_member() && field.name == name)
}

fn is_rounded(field: &Field) -> bool {
    field.storage == Some(Storage::WideDecimal)
}

/// Every other piece is a quoted name.
fn has_variant(type_name: &str) -> bool {
    let mut words = type_name.split('"').step_by(2).flat_map(|piece| piece.split([' ', ',', '[', ')']));
    words.any(|word| word == "VARIANT")
}

/// A typed field as JSON text.
fn document(spec: &Spec, layout: &Layout, names: &[String], at: usize) -> String {
    let value = field(spec, layout, names, at);
    if value.raw == JSON_VALUE { value.sql } else { DuckDb.to_json(&names[at]) }
}

/// The whole of a typed record.
fn whole_record(spec: &Spec, layout: &Layout, names: &[String]) -> RawValue {
    let mut pairs = Vec::new();
    for (at, own) in layout.fields.iter().enumerate().filter(|(_, own)| !own.is_member()) {
        let value = guard_numbers(&document(spec, layout, names, at));
        pairs.push(format!("{}, CAST({value} AS JSON)", DuckDb.literal(&own.name)));
    }
    let raw = if layout.fields.iter().any(is_rounded) { Raw::Rounded } else { JSON_VALUE };
    RawValue { sql: json_text(&format!("json_object{}", list(&pairs)), true), raw }
}

fn is_nested(type_name: &str) -> bool {
    type_name.ends_with(']') || ["STRUCT", "MAP", "UNION", "VARIANT"].iter().any(|kind| type_name.starts_with(kind))
}

fn selected(spec: &Spec, layout: &Layout, names: &[String], select: &Select) -> RawValue {
    let (document, path) = match (layout.format, &select.path[..]) {
        (Format::Csv, []) => return field(spec, layout, names, select.field - 1),
        (Format::Csv, path) => (format!("NULLIF({}, '')", field(spec, layout, names, select.field - 1).sql), path),
        (Format::Json, []) => (JSON.into(), &[][..]),
        (Format::Json, path) => {
            return RawValue { sql: json_paths::column(path, layout.long_numbers), raw: JSON_VALUE };
        }
        (_, []) => return whole_record(spec, layout, names),
        (_, [first, path @ ..]) => match layout.fields.iter().position(|field| field.segments() == [first.clone()]) {
            Some(at) if path.is_empty() => return field(spec, layout, names, at),
            Some(at) if is_rounded(&layout.fields[at]) => {
                let sql = format!("json_extract_string({}, {})", document(spec, layout, names, at), pointer(path));
                return RawValue { sql, raw: Raw::Rounded };
            }
            Some(at) => (document(spec, layout, names, at), path),
            None => return RawValue { sql: "NULL".into(), raw: JSON_VALUE },
        },
    };
    let exact = layout.format != Format::Json || layout.long_numbers;
    let document = if exact { guard_numbers(&document) } else { document };
    let found = format!("json_extract({document}, {})", pointer(path));
    RawValue { sql: json_text(&found, exact), raw: JSON_VALUE }
}

fn pointer(path: &[Segment]) -> String {
    DuckDb.literal(&if path.is_empty() { "$".into() } else { json_paths::pointer(path) })
}

/// Whether DuckDB can make columns of the keys by itself, which is quicker than keeping each record and taking it apart.
pub(super) fn reads_keys_directly(spec: &Spec, layout: &Layout, names: &[String]) -> bool {
    let is_usable = |(field, name): (&Field, &String)| {
        !field.is_member() && quote(&field.name) == *name && !field.name.to_lowercase().starts_with(RESERVED_PREFIX)
    };
    // Read directly, a key that is absent and one that is null are the same.
    let tells_absent = layout.tells_absent_keys(spec) || spec.reads_events();
    layout.objects_only
        && !(tells_absent || layout.long_numbers || names.is_empty() || spec.reads_derived_columns())
        && layout.fields.iter().zip(names).all(is_usable)
}

/// How a key is read directly: in the simplest form that loses nothing of what the host saw in it.
pub(super) fn key_form(field: &Field) -> Raw {
    use PlainKind::{Boolean, Date, Instant, Other, Time, Timestamp, Word};
    let within = |kinds: &[PlainKind]| {
        field.stats.as_ref().is_some_and(|stats| stats.kinds.iter().all(|kind| kinds.contains(&kind)))
    };
    match field.data_type.as_deref() {
        Some(number) => Raw::Native(DuckDb.parse_type(number)),
        _ if within(&[Date, Timestamp, Instant, Time, Word, Other]) => Raw::String,
        _ if within(&[Boolean]) => Raw::Native(ColumnType::Boolean),
        _ => JSON_VALUE,
    }
}

/// Of a relation of records.
pub(super) fn scan(from: String, file: &str) -> Scan {
    Scan { completed: json_paths::defined, ..Scan::new(from, file, "NULL") }
}

/// A relation with the layout's fields, from one with a `json` column and a path.
pub(super) fn json_fields(layout: &Layout, objects: &str) -> String {
    let mut parsed = vec![PATH.to_owned(), format!("json AS {JSON}")];
    let mut fields = vec![PATH.to_owned(), JSON.to_owned()];
    if !layout.fields.is_empty() {
        let pointers: Vec<String> = layout.fields.iter().map(|field| pointer(&field.segments())).collect();
        let document = if layout.long_numbers { unless_needless("json", guard_numbers("json")) } else { "json".into() };
        parsed.push(format!("json_extract({document}, {}) AS fields", enclosed('[', &pointers, ']')));
        fields.extend(field_names(layout).iter().enumerate().map(|(at, name)| {
            format!("{} AS {name}", json_text(&format!("parsed.fields[{}]", at + 1), layout.long_numbers))
        }));
    }
    let parsed = subquery(&format!("{}\nFROM {objects}", clause("SELECT", &parsed)));
    subquery(&format!("{}\nFROM {parsed} AS parsed", clause("SELECT", &fields)))
}

/// A row for each file and key, in the order that the keys come.
pub(super) fn json_keys(scan: &Scan) -> String {
    // Over 15 digits, or a spelling that would come back in another form.
    let long_number = r"'[:,\[]\s*-?([0-9.]{16}|0[.]0000|[0-9.]+[eE]|[0-9]+[.][0-9]+0\b)'";
    let items = [
        format!("{} AS path", scan.file),
        format!("json_keys({JSON}) AS keys"),
        format!("count_if(NOT starts_with({JSON}, '{{')) AS not_objects"),
        format!("count_if(regexp_matches({JSON}, {long_number})) AS long_numbers"),
    ];
    format!(
        "SELECT\n  path,\n  field,\n  max(not_objects) AS not_objects,\n  max(long_numbers) AS long_numbers,\n  \
         max(len(keys) - list_unique(keys)) AS repeated_keys\n\
         FROM {}\nLEFT JOIN unnest(keys) WITH ORDINALITY AS listed (field, place) ON TRUE\nGROUP BY path, field\n\
         QUALIFY row_number() OVER (PARTITION BY path) <= {}\nORDER BY path, max(place), field",
        subquery(&format!("{}\nGROUP BY 1, 2", scan.select(&items, None))),
        MAX_COLUMNS + 2,
    )
}
