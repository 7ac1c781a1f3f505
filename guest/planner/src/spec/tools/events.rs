//! What a survey finds in Debezium's events: names and types, never a value. It is part of the facts.

use serde::{Deserialize, Serialize};

use crate::spec::select::{Formula, Segment, Select};

pub(crate) const FLAT: &str = "__";

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct EventShape {
    /// The keys that lead from a record to its event.
    pub(crate) wrapper: Vec<String>,
    /// None if there is no event to tell by, or the request has ranks of its own.
    pub(crate) connector: Option<Connector>,
    pub(crate) fields: Vec<EventField>,
    pub(crate) has_truncates: bool,
    /// A transform has made each event its row, with the rest in fields that start with [`FLAT`].
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_flat: bool,
    /// Postgres: some change does not say which commit it follows.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_first_transaction: bool,
    /// Likewise, some row of a snapshot.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_first_snapshot: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Connector {
    Postgres,
    MySql,
    SqlServer,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct EventField {
    pub(crate) name: String,
    /// As the embedded schema says, if there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) form: Option<FieldForm>,
    /// For a decimal whose scale differs between events: the ways from a schema to the field's entry.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) entries: Vec<Vec<Segment>>,
}

impl EventField {
    pub(crate) fn bare(name: String) -> Self {
        Self { name, form: None, entries: Vec::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum FieldForm {
    /// Written as a value of the type with this name is.
    Plain(String),
    Days,
    /// Counted from 1970, in a unit that has this many digits after the point of a second.
    Timestamp(u8),
    /// Likewise, from midnight.
    Time(u8),
    Decimal {
        scale: u8,
        is_base64: bool,
    },
    /// An object with its own scale.
    ScaledDecimal,
    IsoDate,
    IsoTime,
    IsoTimestamp,
    Json,
    /// Of this logical type, which no column type stands for.
    Opaque(String),
}

impl EventShape {
    /// A path into the event, given as that of one that is not flattened.
    pub(crate) fn path(&self, keys: &[&str]) -> Select {
        let within = |keys: &[&str]| {
            let keys = self.wrapper.iter().map(String::as_str).chain(keys.iter().copied());
            Select::of_path(keys.map(|key| Segment::Key(key.into())).collect())
        };
        let added = |key: &str| within(&[&format!("{FLAT}{key}")]);
        match keys {
            _ if !self.is_flat => within(keys),
            ["op"] => added("op").through(Formula::OrDeleted(Box::new(added("deleted")))),
            ["source", key] => Select { fallbacks: vec![added(key)], ..added(&format!("source_{key}")) },
            _ => within(keys.get(1..).unwrap_or_default()),
        }
    }

    /// A path into the schema beside the event. None if it has no place for one.
    pub(crate) fn in_schema(&self, path: &[Segment]) -> Option<Select> {
        let (_, outer) = self.wrapper.split_last().filter(|(last, _)| *last == "payload")?;
        let keys = outer.iter().map(String::as_str).chain(["schema"]).map(|key| Segment::Key(key.into()));
        Some(Select::of_path(keys.chain(path.iter().cloned()).collect()))
    }
}
