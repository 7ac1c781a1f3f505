//! What a survey found: names, types and sizes, never a cell value. Users save this, so it is a stored format.

mod ledger;
mod table;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use snowplan_model::Dialect;
use snowplan_model::plan::Note;
use snowplan_model::protocol::Refusal;
use snowplan_model::protocol::text::{FieldStats, RowRules};
use snowplan_model::request::Format;
use snowplan_model::rule::{Decision, Input};

pub(crate) use self::ledger::{Doubt, Ledger};
pub(crate) use self::table::{ColumnTraits, LiveColumn, LiveTag, Rebuild, Renaming, TableFacts};
use super::change_state::{Header, Remembered};
use super::turn::Turn;
use crate::spec::Spec;
use crate::spec::options::Options;
use crate::spec::select::Segment;
use crate::spec::tools::events::EventShape;
use crate::stored::erased::Erasure;
use crate::stored::journal::HeldJournal;
use crate::values::classify::Profile;
use crate::values::forms::Hindrance;
use crate::values::notation::Notation;

pub(crate) const FORMAT_VERSION: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Facts {
    pub(crate) format_version: u32,
    /// The engine that spelled the types below.
    pub(crate) dialect: Dialect,
    pub(crate) table: TableFacts,
    /// What the file names are relative to: empty, or ending in `/`.
    pub(crate) folder: String,
    /// In order of name, with digits compared as numbers.
    pub(crate) files: Vec<File>,
    pub(crate) layouts: Vec<Layout>,
    /// The layouts, and that the values fit, are assumed from a sample, and the plan must verify them.
    #[serde(rename = "hopeful", default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) sampled: bool,
    /// Known if the survey had to read every file.
    pub(crate) rows: Option<u64>,
    /// The values seen in each column whose type must be inferred.
    pub(crate) profiles: BTreeMap<String, Profile>,
    /// The characters, or digits before the point, that each outgrown column needs.
    pub(crate) outgrown: BTreeMap<String, u32>,
    /// What each live column lacks after the point, if it may be widened.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) finer: BTreeMap<String, Fineness>,
    /// What keeps a column whose type is inferred from being a number or a date.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) hindrances: BTreeMap<String, Hindrance>,
    /// The columns that may be text and are given JSON numbers, if the engine respells those.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) json_numbers: BTreeMap<String, JsonNumbers>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) ledger: Option<Ledger>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) rule: Option<RuleFacts>,
    /// None if the table has no memory that still counts.
    #[serde(rename = "memory", default, skip_serializing_if = "Option::is_none")]
    pub(crate) change_state: Option<Header>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) remembered: Remembered,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) journal: HeldJournal,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) erased: Vec<Erasure>,
    /// None if the table has no table of turns yet, or needs none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) turn: Option<Turn>,
    /// Of a named stage, if the catalog gave it. Only the listing needs that, and the survey then drops it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) stage_url: Option<String>,
    /// A file that was loaded before, and shows what a footer looks like. Only the survey needs that, and drops it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) earlier_file: Option<File>,
    /// The columns, by folded name, whose `select` matches no record.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) unmatched: BTreeSet<String>,
    /// Known if the files are Debezium's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) events: Option<EventShape>,
    /// One for each of the request's `[[children]]`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) children: Vec<Facts>,
    /// Of a child: it is derived from all of its parent's rows, and not only from those that change.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) reads_live_rows: bool,
    /// Of a child: the type that local files store each column in, as the embedded engine spells it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) stored_types: BTreeMap<String, String>,
    pub(crate) notes: Vec<Note>,
}

impl Facts {
    pub(crate) fn new(dialect: Dialect) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            dialect,
            table: TableFacts::default(),
            folder: String::new(),
            files: Vec::new(),
            layouts: Vec::new(),
            sampled: false,
            rows: None,
            profiles: BTreeMap::new(),
            outgrown: BTreeMap::new(),
            finer: BTreeMap::new(),
            hindrances: BTreeMap::new(),
            json_numbers: BTreeMap::new(),
            ledger: None,
            rule: None,
            change_state: None,
            remembered: Remembered::default(),
            journal: HeldJournal::default(),
            erased: Vec::new(),
            turn: None,
            stage_url: None,
            earlier_file: None,
            unmatched: BTreeSet::new(),
            events: None,
            children: Vec::new(),
            reads_live_rows: false,
            stored_types: BTreeMap::new(),
            notes: Vec::new(),
        }
    }

    pub(crate) fn parse(json: &str) -> Result<Self, Refusal> {
        #[derive(Deserialize)]
        struct Versioned {
            format_version: u32,
        }
        let damaged = |cause: String| Refusal::request(format!("the facts are damaged: {cause}"), "save them again");
        let Versioned { format_version } = serde_json::from_str(json).map_err(|error| damaged(error.to_string()))?;
        if format_version != FORMAT_VERSION {
            return Err(Refusal::request(
                format!("the facts have format version {format_version}, and this snowplan reads {FORMAT_VERSION}"),
                "upgrade snowplan, or save the facts again",
            ));
        }
        let facts: Self = serde_json::from_str(json).map_err(|error| damaged(error.to_string()))?;
        facts.check().map_err(damaged)?;
        Ok(facts)
    }

    fn check(&self) -> Result<(), String> {
        if let Some(file) = self.files.iter().find(|file| file.layout.is_some_and(|n| n >= self.layouts.len())) {
            return Err(format!("{} has no such layout", file.name));
        }
        if self
            .layouts
            .iter()
            .any(|layout| layout.width.saturating_add(layout.row_rules.spare_fields) > crate::base::limits::MAX_COLUMNS)
        {
            return Err("a layout is too wide".into());
        }
        self.children.iter().try_for_each(Self::check)
    }

    /// Whether the batch is known to hold no rows.
    pub(crate) fn is_empty(&self) -> bool {
        self.rows == Some(0) || self.layouts.is_empty()
    }

    pub(crate) fn applies_truncates(&self) -> bool {
        self.events.as_ref().is_some_and(|shape| shape.has_truncates)
    }

    /// Whether every file that was found has been loaded before.
    pub(crate) fn has_nothing_new(&self) -> bool {
        self.is_empty() && self.ledger.as_ref().is_some_and(|ledger| ledger.skipped > 0)
    }

    pub(crate) fn path(&self, file: &File) -> String {
        format!("{}{}", self.folder, file.name.trim_start_matches('/'))
    }

    pub(crate) fn note(&mut self, note: Note) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Fineness {
    /// The digits after the point that some value has, of a number or of a second.
    pub(crate) scale: u32,
    pub(crate) has_offset: bool,
}

/// What a plugin was asked, and what it decided.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct RuleFacts {
    pub(crate) plugin: String,
    pub(crate) sha256: String,
    pub(crate) input: Input,
    pub(crate) decision: Decision,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct File {
    pub(crate) name: String,
    pub(crate) size: u64,
    /// Of a tracked workbook that has several: the one that is loaded, in lower case.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) sheet: Option<String>,
    /// Changes when the content does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) version: Option<String>,
    /// Microseconds since 1970, if a column asks for it and the engine cannot tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) modified: Option<String>,
    /// Known if the host has read the file whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) rows: Option<u64>,
    /// JSON: how many keys its records have between them. Only the survey needs that, and drops it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) members: Option<u64>,
    /// For the journal: the line of its first record, if each later one starts on the next line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) first_line: Option<u64>,
    /// JSON: it is large enough to be read in pieces, and each of its lines is one short record and nothing else.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) short_lines: bool,
    /// Why an append may have loaded it before, though no digest can tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) doubt: Option<Doubt>,
    /// None if the file holds nothing.
    pub(crate) layout: Option<usize>,
}

impl File {
    pub(crate) fn new(name: impl Into<String>, size: u64) -> Self {
        Self {
            name: name.into(),
            size,
            sheet: None,
            version: None,
            modified: None,
            rows: None,
            members: None,
            first_line: None,
            short_lines: false,
            doubt: None,
            layout: None,
        }
    }
}

/// How to read a file. Files that are read alike share one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub(crate) format: Format,
    pub(crate) options: Options,
    pub(crate) fields: Vec<Field>,
    /// CSV: the file is a workbook, and the host writes this sheet of it as text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) sheet: Option<String>,
    /// CSV: the fields in a record, named or not.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) width: usize,
    /// CSV: the records before the data. `SKIP_HEADER` counts the same in lines.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) skip_records: usize,
    #[serde(default, skip_serializing_if = "RowRules::is_plain")]
    pub(crate) row_rules: RowRules,
    /// CSV that the engine reads as it is: the numbers of the footer's first and last record.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) footer: Option<(u64, u64)>,
    /// Likewise, those of the ragged records.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) ragged: Vec<u64>,
    /// JSON: some number would not survive a trip through a double.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) long_numbers: bool,
    /// DuckDB cannot read the file as it is, so the host makes a clean copy.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) needs_copy: bool,
    /// CSV: it is known that no row is only separators or spaces.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) gapless: bool,
    /// JSON: every record is known to be an object.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) objects_only: bool,
    /// JSON: every record is known to have every key.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_dense: bool,
    /// JSON: the way from each value to the array that holds the records.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) records: Vec<Segment>,
    /// JSON: the keys that hold arrays or objects, in a file of only one record.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) arrays: BTreeSet<String>,
    /// The columns whose numbers or dates are not written as programs write them.
    #[serde(rename = "styles", default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) notations: BTreeMap<String, Notation>,
}

impl Layout {
    /// Where the field of this name is.
    pub(crate) fn position(&self, spec: &Spec, name: &str) -> Option<usize> {
        let key = spec.fold(name);
        self.fields.iter().position(|field| spec.fold(field.column.as_ref().unwrap_or(&field.name)) == key)
    }

    /// The names that a repeat of the header has. None if it could not be told from a row.
    pub(crate) fn header(&self) -> Option<Vec<&str>> {
        let names: Vec<&str> = self.fields.iter().map(|field| field.name.as_str()).collect();
        (names.len() == self.width && names.iter().filter(|name| !name.trim().is_empty()).count() > 1).then_some(names)
    }

    /// Whether staging must tell a key that a record lacks from one that is null.
    pub(crate) fn tells_absent_keys(&self, spec: &Spec) -> bool {
        self.format == Format::Json && spec.tells_absent_from_null() && (!self.is_dense || spec.reads_derived_columns())
    }

    /// The fields that an expression mentions, since it is never parsed. None if it takes the whole record.
    pub(crate) fn fields_read_by(&self, sql: &str) -> Option<Vec<usize>> {
        let (sql, is_csv) = (sql.to_lowercase(), self.format == Format::Csv);
        let mentions = |at: &usize| match self.fields.get(*at) {
            Some(field) if !is_csv => sql.contains(&field.name.to_lowercase()),
            _ => sql.split(&format!("${}", at + 1)).skip(1).any(|rest| !rest.starts_with(|c: char| c.is_ascii_digit())),
        };
        let is_whole = sql.split("$1").skip(1).any(|rest| !rest.starts_with([':', '[']) || rest.starts_with("::"));
        (is_csv || !is_whole).then(|| (0..self.fields.len().max(self.width)).filter(mentions).collect())
    }

    pub(crate) fn has(&self, spec: &Spec, name: &str) -> bool {
        self.position(spec, name).is_some()
    }

    pub(crate) fn new(format: Format, options: Options, fields: Vec<Field>) -> Self {
        Self {
            format,
            options,
            fields,
            sheet: None,
            width: 0,
            skip_records: 0,
            row_rules: RowRules::default(),
            footer: None,
            ragged: Vec::new(),
            long_numbers: false,
            needs_copy: false,
            gapless: false,
            objects_only: false,
            is_dense: false,
            records: Vec::new(),
            arrays: BTreeSet::new(),
            notations: BTreeMap::new(),
        }
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Field {
    /// As the file spells it; empty under a blank header.
    pub(crate) name: String,
    /// Of a member of an object: the keys that lead to it from the record. Its name joins them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) path: Vec<String>,
    /// Its members are loaded in its place.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_flattened: bool,
    /// Some of its values are objects. Known within the levels that are flattened.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_objects: bool,
    /// The column that it fills, if matched by position.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) column: Option<String>,
    /// In a format that stores types, or `DOUBLE` for JSON numbers that are bound for such a column.
    #[serde(rename = "type", default, skip_serializing_if = "Option::is_none")]
    pub(crate) data_type: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) storage: Option<Storage>,
    /// Only some files of the layout have it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) partial: bool,
    /// What its values look like, if the host has read them all.
    #[serde(rename = "tally", default, skip_serializing_if = "Option::is_none")]
    pub(crate) stats: Option<FieldStats>,
}

/// How a Parquet field, or something in it, is stored, where the type that the engine reads does not hold all of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Storage {
    /// Of more digits than any exact type has.
    WideDecimal,
    /// A duration or a period, as a number whose unit the engine does not read.
    Count,
    Int96 {
        is_nested: bool,
        has_nanos: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum JsonNumbers {
    Whole,
    Fractions,
    /// Some end in a zero after the point.
    Padded,
    /// Some are read as doubles, and their text has not been looked at.
    Doubles,
    /// None of those is written with more digits than a double keeps.
    ShortDoubles,
    LongDoubles,
}

impl Field {
    pub(crate) fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub(crate) fn is_member(&self) -> bool {
        !self.path.is_empty()
    }

    /// The keys that lead to it from a record.
    pub(crate) fn keys(&self) -> &[String] {
        if self.is_member() { &self.path } else { std::slice::from_ref(&self.name) }
    }

    pub(crate) fn segments(&self) -> Vec<Segment> {
        self.keys().iter().cloned().map(Segment::Key).collect()
    }
}

#[cfg(test)]
mod tests;
