//! Where rows come from. A source is two halves that combine freely: [`Files`] finds and samples them, and a [`Reader`]
//! has an engine read them.

mod duckdb;
pub(crate) mod events;
pub(crate) mod file_set;
mod first_present;
pub(crate) mod items;
mod local;
pub(crate) mod paths;
mod rows;
pub(crate) mod scan;
mod snowflake;
mod stage;

use std::collections::BTreeSet;

use snowplan_model::Dialect;
use snowplan_model::plan::{FileCopies, Note, Statement, Step};
use snowplan_model::protocol::Refusal;
use snowplan_model::protocol::questions::FileHead;
use snowplan_model::protocol::text::{FileReport, TextFormat};
use snowplan_model::request::Format;

use self::file_set::{FileSet, StagedCopy};
use self::scan::Scan;
use self::stage::StageAccess;
use crate::ask::questions::{Asked, Questions};
use crate::ask::scratch::Scratch;
use crate::base::words;
use crate::spec::Spec;
use crate::spec::columns::Derived;
use crate::spec::options::Options;
use crate::spec::select::Segment;
use crate::spec::source::Origin;
use crate::sql::names::ObjectName;
use crate::sql::types::Shape;
use crate::sql::{self};
use crate::stored::facts::{Facts, Field, File, Layout};
use crate::values::convert::Raw;

pub(crate) struct BatchSource<'a> {
    pub(crate) files: Box<dyn Files + 'a>,
    pub(crate) reader: Box<dyn Reader + 'a>,
}

/// Handing over each small file's stats takes longer than reading it.
#[derive(Clone, Copy)]
pub(crate) enum StatsOf {
    EachFile,
    /// Neighbours that will share a layout: the first has the sum, and the others none.
    AlikeFiles,
}

/// Where the files are.
pub(crate) trait Files {
    fn list(&self, questions: &mut Questions) -> Asked<Listing>;

    /// Whether this folder, which is spelled as a listing's, has a file whose name holds `part`.
    fn holds(&self, _questions: &mut Questions, _listing: &Listing, _folder: &str, _part: &str) -> Asked<bool> {
        Ok(false)
    }

    /// The path and size of each file in these zip archives. None if they cannot be opened where they are.
    fn members(&self, _questions: &mut Questions, _archives: Vec<String>) -> Asked<Option<Vec<(String, u64)>>> {
        Ok(None)
    }

    /// Adds what the listing did not say about the files' content, if the request needs it.
    fn identify(&self, _questions: &mut Questions, _folder: &str, _files: &mut [File]) -> Asked<()> {
        Ok(())
    }

    /// Where each file is, as a text that two spellings of its path share. None if it is not there, or out of reach.
    fn locate(&self, _questions: &mut Questions, _facts: &Facts, files: &[RecordedFile]) -> Asked<Vec<Option<String>>> {
        Ok(vec![None; files.len()])
    }

    /// The start of each text file, or nothing if there is no use for it in this format.
    fn heads(&self, _questions: &mut Questions, _batch: &FileSet) -> Asked<Vec<Head>> {
        Ok(Vec::new())
    }

    /// What the host finds by reading each text file whole, up to the first with a flaw. None if it cannot reach them.
    fn reports(
        &self,
        _questions: &mut Questions,
        _files: &[(String, &Layout)],
        _stats: StatsOf,
    ) -> Asked<Option<Vec<FileReport>>> {
        Ok(None)
    }

    /// Has the host see to it that the files which are staged are the ones that were listed, if it can.
    fn watch(&self, _questions: &mut Questions, _facts: &Facts) -> Asked<()> {
        Ok(())
    }

    /// Whether the host can give the engine a clean copy of a text file that it would misread.
    fn can_be_mended(&self) -> bool {
        false
    }

    /// The path that an offline plan goes by, when it cannot list the files.
    fn assumed_path(&self) -> &str;

    /// The one file that such a plan assumes, if that does not follow from the path.
    fn assumed_name(&self) -> Option<&str> {
        None
    }

    /// Where files were looked for, for a message that none was found. None if that is no fault.
    fn place(&self) -> Option<Place>;

    /// What the batch is, as in "2 files".
    fn label(&self, facts: &Facts) -> String {
        words::count(facts.files.len(), "file")
    }
}

/// How an engine reads them.
pub(crate) trait Reader {
    /// Has whatever the reader's SQL needs made before the next question.
    fn open(&self, _questions: &mut Questions, _facts: &Facts) {}

    /// SQL for the place that the files' names start from.
    fn origin(&self, _facts: &Facts) -> Statement {
        String::from("''").into()
    }

    /// The type and options of the file format that the request names.
    fn named_format(&self, _questions: &mut Questions) -> Asked<Option<(Format, Options)>> {
        Ok(None)
    }

    /// How the host must read a file of this layout to find a staged record's line, if it can.
    fn text_format(&self, _layout: &Layout) -> Option<TextFormat> {
        None
    }

    /// The batch's text, unparsed, as `$1`. Only an engine that forgets how JSON numbers are written needs it.
    fn lines(&self, _questions: &mut Questions, _batch: &FileSet) -> Option<Scan> {
        None
    }

    /// The fields of each file, in a format that stores types.
    fn typed_fields(&self, _questions: &mut Questions, _batch: &FileSet) -> Asked<Vec<Vec<Field>>> {
        Ok(Vec::new())
    }

    /// A query that gives a row for each JSON file and key.
    fn json_keys(&self, scan: &Scan) -> String;

    /// A query that gives the `path` and `record` of a JSON value with no array of rows, unless the host has looked.
    fn lacking_records(&self, _questions: &mut Questions, _batch: &FileSet) -> Option<Statement> {
        None
    }

    /// Splits files of one layout into those that one statement can read.
    fn split<'a>(&self, file_set: FileSet<'a>) -> Vec<FileSet<'a>>;

    /// The path of a record's file, in a scan and while staging alike.
    fn file(&self, _batch: &FileSet) -> String {
        "NULL".into()
    }

    /// Every file that holds records, in batches that keep the files' order.
    fn file_sets<'a>(&self, facts: &'a Facts) -> Vec<FileSet<'a>> {
        FileSet::in_order(facts).into_iter().flat_map(|file_set| self.split(file_set)).collect()
    }

    /// The records of a batch, for the survey to query.
    fn scan(&self, questions: &mut Questions, file_set: &FileSet) -> Scan;

    /// Whether the survey must look for faults that staging would let through.
    fn must_scan(&self, _layout: &Layout) -> bool {
        false
    }

    /// Reads values from a record, in a scan and while staging alike.
    fn values(&self, layout: &Layout, feeds: &[Feed]) -> Vec<RawValue>;

    /// Whether a record is no row: nothing but separators, part of the header or the footer, or an event that is none.
    fn blank(&self, _layout: &Layout) -> Option<String> {
        None
    }

    /// How many staged records are headers and footers, if only staging can tell how many others are no rows.
    fn framing_records(&self, _facts: &Facts) -> Option<u64> {
        None
    }

    /// Whether a record is one that the survey found ragged. None if it found none.
    fn ragged(&self, _layout: &Layout) -> Option<String> {
        None
    }

    /// Whether a load can verify that every file has this layout, which a sample has shown.
    fn can_verify(&self, _layout: &Layout) -> bool {
        false
    }

    /// A query on staging whose `doubts` are 0 if they all have.
    fn doubts(&self, _facts: &Facts, _staging: &ObjectName) -> Option<String> {
        None
    }

    /// None if a copy itself says of each record what its number is, and whether it is blank or ragged.
    fn unpacking(&self, _facts: &Facts) -> Option<Unpacking> {
        None
    }

    /// The steps that must come before any copy, and those that undo them.
    fn prepare(&self, _facts: &Facts, _loaded: &LoadedFeeds) -> Vec<Step> {
        Vec::new()
    }

    fn copy(&self, staging: &ObjectName, copy: &StagedCopy) -> Step;

    /// Proves, after the last copy, that the files were the ones surveyed.
    fn confirm(&self, _file_sets: &[FileSet]) -> Option<Step> {
        None
    }

    /// What the reader of a plan should know.
    fn notes(&self) -> Vec<Note> {
        Vec::new()
    }
}

/// Has the embedded engine write what it reads, for another engine to load.
pub(crate) trait Copier {
    fn reader(&self) -> &dyn Reader;

    /// A JSON `record`, less these keys.
    fn without_keys(&self, record: &str, keys: &[&str]) -> String;

    /// How to copy each file for an upload: a gzipped CSV file with a header, in which a
    /// record has the text of the `values`, then the file's path, then its own number.
    fn copying(&self, file_set: &FileSet, values: &[RawValue]) -> Vec<FileCopies>;
}

pub(crate) fn of<'a>(spec: &'a Spec, facts: &Facts) -> Result<BatchSource<'a>, Refusal> {
    Ok(BatchSource { files: files(spec, facts), reader: reader(spec, facts)? })
}

pub(crate) fn files<'a>(spec: &'a Spec, facts: &Facts) -> Box<dyn Files + 'a> {
    match &spec.source.origin {
        Origin::Local(path) => Box::new(local::LocalFiles { spec, path }),
        Origin::Stage(location) => Box::new(StageAccess::new(spec, facts, location)),
        Origin::Rows => Box::new(rows::InlineRows),
        Origin::Items(_) => Box::new(items::ArrayItems),
    }
}

fn reader<'a>(spec: &'a Spec, facts: &Facts) -> Result<Box<dyn Reader + 'a>, Refusal> {
    let surveyed_on = sql::of(facts.dialect);
    Ok(match (spec.sql.dialect(), &spec.source.origin) {
        (Dialect::Snowflake, Origin::Stage(location)) => {
            Box::new(snowflake::StageReader { stage: StageAccess::new(spec, facts, location), surveyed_on })
        }
        (Dialect::Snowflake, Origin::Local(_)) => {
            let scratch = Scratch::new(spec, facts);
            let copier = Box::new(duckdb::FileReader { spec: spec.for_reading(), scratch });
            Box::new(snowflake::UploadReader { spec, scratch, copier })
        }
        (Dialect::Snowflake, Origin::Rows) => Box::new(snowflake::FlattenedRows { spec }),
        (Dialect::DuckDb, Origin::Local(_)) => {
            Box::new(duckdb::FileReader { spec, scratch: Scratch::new(spec, facts) })
        }
        (Dialect::DuckDb, Origin::Rows) => Box::new(duckdb::UnnestedRows { spec }),
        (Dialect::Snowflake, Origin::Items(_)) => {
            Box::new(snowflake::FlattenedItems { spec, scratch: Scratch::new(spec, facts) })
        }
        (Dialect::DuckDb, Origin::Items(_)) => {
            Box::new(duckdb::UnnestedItems { spec, scratch: Scratch::new(spec, facts) })
        }
        (Dialect::DuckDb, Origin::Stage(location)) => {
            let advice = "add --snowflake to load it, or rehearse the load on local files with --source PATH";
            return Err(Refusal::request(format!("DuckDB cannot read {location}"), advice).at(&location.key()));
        }
    })
}

/// A query that gives a row for each key of each of a scan's JSON `values`, whose number from 0 is the `path`. It counts
/// the values that are neither objects nor null as `not_objects`.
pub(crate) fn keys_of(spec: &Spec, scan: &Scan, values: &[String]) -> String {
    match spec.sql.dialect() {
        Dialect::Snowflake => snowflake::keys_of(scan, values),
        Dialect::DuckDb => duckdb::keys_of(scan, values),
    }
}

/// Refuses a source that the engine cannot read.
pub(crate) fn check_reachable(spec: &Spec) -> Result<(), Refusal> {
    reader(spec, &Facts::new(spec.sql.dialect())).map(drop)
}

/// What a copy leaves for the queries on staging to work out.
pub(crate) struct Unpacking {
    /// The first columns of staging, which the reader fills by itself.
    pub(crate) definitions: Vec<String>,
    /// The name and the whole select list of each layer.
    pub(crate) layers: Vec<(&'static str, Vec<String>)>,
    /// After them the fields are $1, $2 and so on, and no copy has read any.
    pub(crate) holds_records: bool,
}

pub(crate) struct RecordedFile {
    pub(crate) path: String,
    /// What the path starts from, if not from where the batch's do.
    pub(crate) origin: Option<String>,
}

pub(crate) struct Listing {
    pub(crate) folder: String,
    pub(crate) files: Vec<File>,
    pub(crate) found: Found,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Found {
    /// Asked for by name.
    Named,
    /// By a glob or a pattern.
    Matched,
    /// Whatever a folder holds.
    Folder,
    /// Batches of inline rows, in order.
    Rows,
}

pub(crate) struct Place {
    /// As the request names it.
    pub(crate) name: String,
    /// The usual reason why nothing is found there.
    pub(crate) hint: &'static str,
}

pub(crate) struct Head {
    /// One character for each byte, unless it is decoded.
    pub(crate) text: String,
    /// Of a sheet, or in an encoding that only the engine knows.
    pub(crate) is_decoded: bool,
    /// Whether this is the whole file.
    pub(crate) complete: bool,
}

impl Head {
    pub(crate) fn new(FileHead { text, complete }: FileHead, is_decoded: bool) -> Self {
        Self { text, is_decoded, complete }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Feed<'a> {
    /// An index into the layout's fields.
    Field(usize),
    Derived(&'a Derived),
}

/// What the batch takes from its files.
#[derive(Default)]
pub(crate) struct LoadedFeeds<'a> {
    /// Pairs of a layout and one of its fields.
    pub(crate) fields: BTreeSet<(usize, usize)>,
    pub(crate) derived: Vec<&'a Derived>,
}

pub(crate) struct RawValue {
    pub(crate) sql: String,
    pub(crate) raw: Raw,
}

/// A member's `value`, which is null, and not absent, where something on the way to it is there and is no object.
fn member(
    spec: &Spec,
    layout: &Layout,
    field: &Field,
    value: String,
    json_at: impl Fn(&[Segment]) -> String,
) -> String {
    if !field.is_member() || !layout.tells_absent_keys(spec) {
        return value;
    }
    let (path, null) = (field.segments(), spec.sql.json_null());
    let is_other = |end| (format!("NOT {}", spec.sql.json_is(&json_at(&path[..end]), Shape::Object)), null.to_owned());
    let branches: Vec<_> =
        [(format!("{value} IS NOT NULL"), value)].into_iter().chain((1..path.len()).map(is_other)).collect();
    sql::pretty::case(None, &branches, None)
}

/// Applies `NULL_IF` in SQL, so that it means the same on both engines and in the survey.
fn null_if(spec: &Spec, layout: &Layout, text: String) -> String {
    // Not IN: a long list becomes a join, after which the staged rows are no longer in order.
    let markers: Vec<(String, String)> =
        layout.options.list("NULL_IF").iter().map(|marker| (spec.sql.literal(marker), "NULL".into())).collect();
    if markers.is_empty() { text } else { sql::pretty::case(Some(&text), &markers, Some(&text)) }
}
