//! The request's `[columns]` and tags, validated.

pub(crate) mod naming;
pub(crate) mod unit;

use std::collections::{BTreeMap, BTreeSet};

use regex_lite::Regex;
use snowplan_model::protocol::Refusal;
use snowplan_model::request::{Column, Metadata, Request, Scalar};

use super::Spec;
use super::select::Select;
use crate::base::advice;
use crate::sql::names::ObjectName;
use crate::sql::types::ColumnType;
use crate::values::unit::Unit;

pub(crate) type Tags = BTreeMap<ObjectName, String>;

const MAX_TAG_CHARS: usize = 256;

pub(crate) struct Declared {
    pub(crate) name: String,
    pub(crate) data_type: Option<ColumnType>,
    pub(crate) unit: Option<Unit>,
    pub(crate) tags: Tags,
    /// The name that its field has in the files.
    pub(crate) from: Option<String>,
    /// Its former name.
    pub(crate) was: Option<String>,
    /// Set if it holds a child's arrays: the keys that lead to them, or none if they are no member of an object.
    pub(crate) items_at: Option<Vec<String>>,
    /// Where the values come from, unless from a field.
    pub(crate) derived: Option<Derived>,
    pub(crate) preset: Option<Preset>,
}

impl Declared {
    /// Whether a field of the files fills it, by name or by position.
    pub(crate) fn takes_a_field(&self) -> bool {
        self.derived.is_none() && self.preset.is_none()
    }
}

pub(crate) enum Derived {
    Select(Select),
    Expression(String),
    Metadata(Metadata),
}

/// A value that the planner knows without reading a record.
pub(crate) enum Preset {
    Constant {
        text: String,
        data_type: ColumnType,
    },
    /// Its first group, in the file's path.
    FromPath(Regex),
}

pub(super) fn all(request: &Request) -> Result<Vec<Declared>, Refusal> {
    let mut declared = Vec::new();
    for (name, column) in &request.columns {
        let mut data_type = data_type(name, column).map_err(|refusal| refusal.at(&["columns", name, "type"]))?;
        let derived = derived(name, column).map_err(|refusal| refusal.at(&["columns", name]))?;
        if let Some(Derived::Select(select)) = &derived {
            data_type = data_type.or(select.cast.clone());
        }
        let tags = tags(request, &column.tags, &["columns", name, "tags"])?;
        let (unit, from) = (unit::of(name, column, data_type.as_ref())?, column.from.clone());
        let preset = preset(name, column).map_err(|refusal| refusal.at(&["columns", name]))?;
        declared.push(Declared {
            name: name.clone(),
            data_type,
            unit,
            tags,
            from,
            was: column.was.clone(),
            items_at: None,
            derived,
            preset,
        });
    }
    Ok(declared)
}

fn data_type(name: &str, column: &Column) -> Result<Option<ColumnType>, Refusal> {
    let Some(text) = &column.data_type else { return Ok(None) };
    match ColumnType::parse(text) {
        Some(data_type) => Ok(Some(data_type)),
        None => Err(Refusal::request(
            format!("column {name} has the unknown type {text:?}"),
            "use a Snowflake type: text, varchar(n), integer, number(p,s), float, boolean, date, time, \
             timestamp_ntz, timestamp_tz, binary, variant, object or array",
        )),
    }
}

fn derived(name: &str, column: &Column) -> Result<Option<Derived>, Refusal> {
    let origins = [
        ("from", column.from.is_some()),
        ("select", column.select.is_some()),
        ("from_path", column.from_path.is_some()),
        ("value", column.value.is_some()),
        ("expression", column.expression.is_some()),
        ("metadata", column.metadata.is_some()),
    ];
    let given: Vec<&str> = origins.iter().filter(|(_, is_given)| *is_given).map(|(key, _)| *key).collect();
    if let [first, second, ..] = given[..] {
        let message = format!("column {name} has more than one source: {first} and {second}");
        return Err(Refusal::request(message, "keep one of them").at(&[first]));
    }
    if let Some([text, fallbacks @ ..]) = column.select.as_ref().map(|paths| paths.as_slice()) {
        return match Select::first_of(text, fallbacks) {
            Ok(select) => Ok(Some(Derived::Select(select))),
            Err(cause) => Err(not_a_path(name, text, &cause).at(&["select"])),
        };
    }
    if let Some(sql) = &column.expression {
        return Ok(Some(Derived::Expression(super::own_sql(sql, "expression")?)));
    }
    Ok(column.metadata.map(Derived::Metadata))
}

fn not_a_path(name: &str, text: &str, cause: &str) -> Refusal {
    let mut advice = "write a path such as $1:contact:email::text, or use expression for SQL".to_owned();
    if !text.contains(['$', '(']) {
        advice = format!("if it is a field's name, {}; or {advice}", use_from(name, text));
    }
    Refusal::request(format!("the select of column {name} is not a path: {cause}"), advice)
}

/// The advice for a `select` that names a field.
pub(crate) fn use_from(column: &str, field: &str) -> String {
    format!("remove select, and {}", advice::set(&["columns", column], "from", field))
}

pub(super) fn type_of(constant: &Scalar) -> ColumnType {
    match constant {
        Scalar::Boolean(_) => ColumnType::Boolean,
        Scalar::Integer(_) => ColumnType::BIGINT,
        Scalar::Text(_) => ColumnType::TEXT,
    }
}

fn preset(name: &str, column: &Column) -> Result<Option<Preset>, Refusal> {
    if let Some(value) = &column.value {
        return Ok(Some(Preset::Constant { text: value.to_string(), data_type: type_of(value) }));
    }
    let Some(pattern) = &column.from_path else { return Ok(None) };
    let cause = match Regex::new(pattern) {
        Ok(regex) if regex.captures_len() > 1 => return Ok(Some(Preset::FromPath(regex))),
        Ok(_) => "has no group".into(),
        Err(error) => format!("is not a regular expression: {error}"),
    };
    let advice = r"put brackets around the part that is the value, as in 'stock_(\d+)'";
    Err(Refusal::request(format!("the from_path of column {name} {cause}"), advice).at(&["from_path"]))
}

impl Spec {
    /// Refuses settings that a source of this kind would pass over.
    pub(super) fn check_shaping(&self) -> Result<(), Refusal> {
        if self.source.flatten > 0 && (!self.source.matches_names() || self.reads_events()) {
            let message = "flatten needs fields that are matched by name, and no Debezium events";
            return Err(
                Refusal::request(message, "remove it, and give each member a select").at(&["source", "flatten"])
            );
        }
        let mut former = BTreeSet::new();
        for (column, was) in self.columns.iter().filter_map(|column| Some((column, column.was.as_ref()?))) {
            self.check_name("was", was, &mut former)
                .map_err(|refusal| refusal.at(&["columns", &column.name, "was"]))?;
        }
        for column in &self.columns {
            if self.source.is_inline() && matches!(column.preset, Some(Preset::FromPath(_))) {
                let refusal = Refusal::request("inline rows have no path", "use value");
                return Err(refusal.at(&["columns", &column.name, "from_path"]));
            }
            if column.from.is_some() && !self.source.has_header() && !self.reads_events() {
                let message = format!("column {} has a from, and fields are not matched by name", column.name);
                let refusal = Refusal::request(message, "use select, with a position such as $2");
                return Err(refusal.at(&["columns", &column.name, "from"]));
            }
        }
        Ok(())
    }

    /// The columns whose `from` names this field, or that had its name, unless another has it now.
    pub(crate) fn takers(&self, field: &str) -> Vec<&Declared> {
        let is_taker = |column: &&Declared| match (&column.from, &column.was) {
            (Some(from), _) => self.fold_written(from) == self.fold_written(field),
            (None, Some(was)) => {
                column.takes_a_field() && self.fold(was) == self.fold(field) && self.declared(&self.fold(was)).is_none()
            }
            (None, None) => false,
        };
        self.columns.iter().filter(is_taker).collect()
    }

    /// The folded name of the first column that this field fills.
    pub(crate) fn key_of_field(&self, field: &str) -> String {
        self.fold(self.takers(field).first().map_or(field, |column| &column.name))
    }

    pub(crate) fn renames_fields(&self) -> bool {
        self.columns.iter().any(|column| column.from.is_some() || column.was.is_some())
    }
}

/// Gives every tag its three-part name, so that tags compare by what they are. `key` is where they are declared.
pub(super) fn tags(request: &Request, declared: &BTreeMap<String, String>, key: &[&str]) -> Result<Tags, Refusal> {
    let home = tag_schema(request).map_err(|refusal| refusal.at(&["tag_schema"]))?;
    let mut tags = Tags::new();
    for (name, value) in declared {
        add_tag(&mut tags, &home, name, value).map_err(|refusal| refusal.at(&[name]).at(key))?;
    }
    Ok(tags)
}

fn tag_schema(request: &Request) -> Result<ObjectName, Refusal> {
    let home = request.tag_schema.as_deref().unwrap_or("governance.public");
    let home = ObjectName::parse("tag_schema", home, str::to_uppercase)?;
    if home.schema().is_none() || home.database().is_some() {
        return Err(Refusal::request("tag_schema does not have two parts", "write database.schema"));
    }
    Ok(home)
}

/// `home` is a schema, so its parts are one place further in than a table's.
fn add_tag(tags: &mut Tags, home: &ObjectName, name: &str, value: &str) -> Result<(), Refusal> {
    let tag = ObjectName::parse("tag", name, str::to_uppercase)?;
    let (database, schema) = (tag.database().or(home.schema()), tag.schema().or(Some(&home.name)));
    let full = ObjectName::new(database.cloned(), schema.cloned(), tag.name.clone());
    if value.chars().count() > MAX_TAG_CHARS {
        return Err(Refusal::request(
            format!("the value of tag {name} is too long"),
            format!("keep it to {MAX_TAG_CHARS} characters"),
        ));
    }
    if tags.insert(full, value.into()).is_some() {
        return Err(Refusal::request(format!("tag {name} is given twice"), "keep one spelling of it"));
    }
    Ok(())
}
