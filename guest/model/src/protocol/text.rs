//! How the host is told to read a local CSV or JSON file, and what it reports of the whole of it.

use encoding_rs::Encoding;
pub use enumset::EnumSet;
use enumset::EnumSetType;
use serde::{Deserialize, Serialize};

use crate::csv::{CsvSyntax, Padding};

/// As much as a Snowflake value holds.
pub const MAX_RECORD_BYTES: usize = 16 * 1024 * 1024;
/// See [`FileReport::short_lines`].
pub const SHORT_LINE_BYTES: usize = 512 * 1024;
pub const MAX_NESTING: usize = 256;
pub const MAX_FIELDS: usize = 10_000;
/// In a joined copy of JSON files, the key that holds the number of a record's file.
pub const FILE_NUMBER_KEY: &str = "_snowplan_path";
/// The years that a 64-bit count of nanoseconds from 1970 covers in every time zone.
pub const NANOSECOND_YEARS: std::ops::RangeInclusive<u32> = 1678..=2261;

/// Takes Snowflake's names, which have no hyphens, as well as the usual ones.
pub fn encoding(name: &str) -> Option<&'static Encoding> {
    let bare = name.to_lowercase().replace(['-', '_'], "");
    let stems = ["iso8859", "windows", "utf", "shift", "euc", "koi8", "iso2022"];
    let hyphenated = stems.iter().find_map(|stem| Some(format!("{stem}-{}", bare.strip_prefix(stem)?)));
    [Some(name.to_owned()), hyphenated]
        .iter()
        .flatten()
        .find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()))
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TextFormat {
    pub encoding: String,
    /// None for JSON.
    pub csv: Option<Delimited>,
    /// The file is a workbook, and the text is this sheet of it: a line for each row, and a JSON value for each cell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sheet: Option<String>,
    /// JSON: the way from each value to the array that holds the records. Empty if the values are the records.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub records: Vec<Segment>,
}

impl TextFormat {
    /// As a saved plan and an explanation's `reading` hold it.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    pub fn from_json(json: &str) -> Option<Self> {
        serde_json::from_str(json).ok()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextFile {
    pub path: String,
    pub format: TextFormat,
}

/// Files that are read alike.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextFiles {
    pub paths: Vec<String>,
    pub format: TextFormat,
}

/// One step of a path into a JSON value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Segment {
    Key(String),
    Index(u32),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Delimited {
    pub separator: String,
    /// What ends a line, in place of LF, CRLF and CR.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line_break: Option<String>,
    pub quote: Option<char>,
    pub escape: Option<char>,
    /// Spaces around a value, outside any quotes, are not part of it.
    pub trim: bool,
    /// What comes before the data, counted both ways.
    pub skip_lines: usize,
    pub skip_records: usize,
    pub width: usize,
    /// A row that repeats these names is no row. Empty if there are none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub header: Vec<String>,
    #[serde(default, skip_serializing_if = "RowRules::is_plain")]
    pub rules: RowRules,
}

/// What becomes of the CSV rows that are not simply one value for each field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct RowRules {
    /// A row may have just so many more fields, if they are empty.
    pub spare_fields: usize,
    /// So many rows at the end are not data. Empty ones do not count.
    pub skip_footer: u32,
    /// A clean copy has one more field. A ragged row fills that one, and no other.
    pub marks_ragged: bool,
    /// The format may well have no quotes, so a record whose lines are each a whole row is a flaw.
    pub doubts_quotes: bool,
}

impl RowRules {
    pub fn is_plain(&self) -> bool {
        *self == Self::default()
    }
}

/// The rows of a file that have too few or too many fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RaggedRows {
    pub count: u64,
    /// Of the first.
    pub line: u64,
    pub fields: usize,
    /// No sound row follows any of them.
    pub are_last: bool,
}

impl Delimited {
    pub fn syntax(&self) -> CsvSyntax<'_> {
        CsvSyntax {
            separator: &self.separator,
            line_break: self.line_break.as_deref(),
            quote: self.quote,
            escape: self.escape,
            padding: if self.trim { Padding::Dropped } else { Padding::Kept },
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileReport {
    /// Empty rows aside.
    pub rows: u64,
    /// CSV: the engine will give so many rows that hold nothing.
    pub blank_rows: u64,
    /// The engine would stumble on the file as it is, or misread it.
    pub irregular: bool,
    /// JSON: the keys of the records, as they first appear.
    pub keys: Vec<String>,
    /// JSON: how many keys the records have between them.
    #[serde(default)]
    pub members: u64,
    /// The line of the first record, if each later one starts on the next line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_line: Option<u64>,
    /// JSON: from `first_line` on, each line is just one record of at most [`SHORT_LINE_BYTES`], and all breaks are alike.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub short_lines: bool,
    /// One for each CSV field or JSON key.
    pub field_stats: Vec<FieldStats>,
    /// JSON: the line of the first record that is not an object.
    pub not_object: Option<u64>,
    /// CSV: these count among the rows, and not in the stats.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ragged: Option<RaggedRows>,
    /// JSON: if there is only one record, its keys that hold arrays or objects.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub arrays: Vec<String>,
    /// The first, with its line. Nothing else is complete if there is one.
    pub flaw: Option<(Flaw, u64)>,
}

impl FileReport {
    /// Of two CSV files in one format: takes over the stats of `next`, if that differs only in its values.
    pub fn absorb_if_alike(&mut self, next: &mut Self) -> bool {
        let shape = |own: &Self| (own.flaw, own.irregular, own.blank_rows == 0, own.ragged.is_some());
        let is_alike = shape(self) == shape(next);
        if is_alike {
            let stats = std::mem::take(&mut next.field_stats);
            self.field_stats.iter_mut().zip(&stats).for_each(|(ours, theirs)| ours.absorb(theirs));
        }
        is_alike
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Flaw {
    /// Has the number of fields found.
    Ragged(usize),
    OpenQuote,
    TextAfterQuote,
    /// See [`RowRules::doubts_quotes`].
    SwallowedRows,
    /// A value holds LF or CR, in a format that has another line break and no quote.
    UnquotableBreak,
    Encoding,
    NotJson,
    /// A JSON string has half of an escaped surrogate pair.
    LoneSurrogate,
    RepeatedKey,
    /// A value has no array where the records should be.
    NoRecords,
    TooLong,
    TooDeep,
    TooWide,
}

/// What the values of one field look like.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FieldStats {
    #[serde(rename = "looks")]
    pub kinds: EnumSet<PlainKind>,
    /// The most digits before the point.
    pub digits: u32,
    /// The most digits after the point, of a number or a time, trailing zeros aside.
    pub scale: u32,
    /// JSON: some number would not come back from a double as it is written.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub long_numbers: bool,
    /// Some date is outside [`NANOSECOND_YEARS`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub far_years: bool,
    /// CSV: some value is [`NULL_MARK`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_null_mark: bool,
    /// CSV: some value is empty, and in quotes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_empty_quotes: bool,
    /// CSV: what its [`PlainKind::Other`] values are, if the host knows every one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub others: Option<OtherStats>,
}

/// Values in the commonest spellings that are not plain.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OtherStats {
    #[serde(rename = "looks")]
    pub kinds: EnumSet<OtherKind>,
    /// The most digits before a decimal comma.
    pub digits: u32,
    /// The most digits after it, trailing zeros aside.
    pub scale: u32,
}

#[derive(Debug, EnumSetType, Serialize, Deserialize)]
#[enumset(serialize_repr = "list")]
#[serde(rename_all = "kebab-case")]
pub enum OtherKind {
    /// One of [`NULL_WORDS`] that is no floating-point number.
    NullWord,
    /// `-1,5` or `1.234,5`.
    Comma,
    /// `1,234`.
    CommaOrThousands,
    /// These four are dates of the calendar that end with a year of four digits.
    DayFirst,
    MonthFirst,
    SameEitherWay,
    EitherFirst,
    /// Each date comes with one of these three, for the mark between its parts,
    Slashes,
    Points,
    Hyphens,
    /// and with one of these, for the last part that it has.
    ToDays,
    ToMinutes,
    ToSeconds,
}

impl FieldStats {
    pub fn has_unknown_values(&self) -> bool {
        self.others.is_none() && self.kinds.contains(PlainKind::Other)
    }

    pub fn has_other(&self, kind: OtherKind) -> bool {
        self.others.as_ref().is_some_and(|others| others.kinds.contains(kind))
    }

    pub fn absorb(&mut self, other: &Self) {
        if self.has_unknown_values() || other.has_unknown_values() {
            self.others = None;
        } else if let Some(theirs) = &other.others {
            let ours = self.others.get_or_insert_default();
            ours.kinds |= theirs.kinds;
            (ours.digits, ours.scale) = (ours.digits.max(theirs.digits), ours.scale.max(theirs.scale));
        }
        self.kinds |= other.kinds;
        self.digits = self.digits.max(other.digits);
        self.scale = self.scale.max(other.scale);
        self.long_numbers |= other.long_numbers;
        self.far_years |= other.far_years;
        self.has_null_mark |= other.has_null_mark;
        self.has_empty_quotes |= other.has_empty_quotes;
    }
}

/// The first nine are values as programs print them: valid, in ISO 8601, with no space, plus sign or leading zero. A
/// JSON string is never a number or a boolean, and any other JSON number counts as both `Float` and `Other`.
#[derive(Debug, EnumSetType, Serialize, Deserialize)]
#[enumset(serialize_repr = "list")]
#[serde(rename_all = "kebab-case")]
pub enum PlainKind {
    Boolean,
    Integer,
    Decimal,
    /// A decimal such as `1.234`, which is also how some write a thousand.
    Thousandths,
    Float,
    Date,
    Timestamp,
    Instant,
    Time,
    Nested,
    /// Starts with a word that starts no number, date or boolean in any spelling, or is a code such as `007`.
    Word,
    Other,
}

/// What people and programs write for NULL. None is read so unless the request lists it.
pub const NULL_WORDS: [&str; 15] = [
    "NULL",
    "null",
    "Null",
    "NA",
    "N/A",
    "n/a",
    "#N/A",
    NULL_MARK,
    "None",
    "nan",
    "NaN",
    "NaT",
    "-",
    "0000-00-00",
    "0000-00-00 00:00:00",
];
/// The NULL of databases' dumps, which no one writes as text.
pub const NULL_MARK: &str = "\\N";
