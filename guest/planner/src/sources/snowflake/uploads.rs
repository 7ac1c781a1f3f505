//! Loads local files through a temporary stage. What goes there is not a file but a copy of its raw values, as the
//! embedded engine reads them: one CSV record for each of the file's, with the columns of a [`CopyColumns`].

use std::collections::BTreeSet;

use snowplan_model::plan::{Expectation, Note, Parameter, Phase, Statement, Step, WarningCode};
use snowplan_model::protocol::text::TextFormat;
use snowplan_model::request::Format;

use super::schemas;
use crate::ask::questions::{Asked, Questions};
use crate::ask::scratch::Scratch;
use crate::base::words;
use crate::sources::file_set::{FileSet, StagedCopy};
use crate::sources::scan::{Scan, reading};
use crate::sources::{Copier, Feed, LoadedFeeds, RawValue, Reader, local, paths};
use crate::spec::Spec;
use crate::spec::columns::Derived;
use crate::spec::options::Options;
use crate::spec::select::Select;
use crate::sql::names::ObjectName;
use crate::sql::pretty::{aliased, clause, list, subquery, verbatim};
use crate::sql::types::ColumnType;
use crate::sql::{FILE, RECORD, Snowflake, Sql};
use crate::stored::facts::{Facts, Layout};
use crate::values::convert::Raw;

const FORMAT: &str = "TYPE = CSV\nCOMPRESSION = GZIP\nSKIP_HEADER = 1\nFIELD_OPTIONALLY_ENCLOSED_BY = '\"'\n\
                      ESCAPE_UNENCLOSED_FIELD = NONE\nEMPTY_FIELD_AS_NULL = TRUE\nNULL_IF = ()";

pub(crate) struct UploadReader<'a> {
    pub(crate) spec: &'a Spec,
    pub(crate) scratch: Scratch<'a>,
    pub(crate) copier: Box<dyn Copier + 'a>,
}

/// The columns of a copy: the whole record if an expression needs it, the fields, the derived columns, the two marks,
/// and last the file's path and the record's number. The fields of a CSV file keep their numbers.
struct CopyColumns<'a> {
    has_record: bool,
    fields: usize,
    derived: Vec<&'a Derived>,
}

impl<'a> CopyColumns<'a> {
    fn new(spec: &'a Spec, layout: &Layout) -> Self {
        let mut columns =
            Self { has_record: false, fields: layout.fields.len().max(layout.width), derived: Vec::new() };
        for derived in spec.columns.iter().filter_map(|column| column.derived.as_ref()) {
            match derived {
                Derived::Expression(_) => columns.has_record = layout.format != Format::Csv,
                Derived::Select(_) | Derived::Metadata(_) => columns.derived.push(derived),
            }
        }
        columns
    }

    /// These count from 1, as `$1` does.
    fn of(&self, feed: Feed) -> usize {
        let at = match feed {
            Feed::Field(at) => at,
            Feed::Derived(wanted) => {
                self.fields + self.derived.iter().take_while(|own| !std::ptr::eq(**own, wanted)).count()
            }
        };
        usize::from(self.has_record) + at + 1
    }

    fn blank(&self) -> usize {
        usize::from(self.has_record) + self.fields + self.derived.len() + 1
    }

    fn ragged(&self) -> usize {
        self.blank() + 1
    }

    fn file(&self) -> usize {
        self.blank() + 2
    }

    fn record(&self) -> usize {
        self.blank() + 3
    }

    /// All but the last two, in the embedded engine's SQL. What is not loaded is NULL, and so stays on this machine.
    fn values(&self, copier: &dyn Copier, file_set: &FileSet, loaded: &LoadedFeeds) -> Vec<RawValue> {
        let (local, layout) = (copier.reader(), file_set.layout);
        let at = file_set.files.first().and_then(|file| file.layout).unwrap_or_default();
        let mut mentioned = BTreeSet::new();
        for derived in &loaded.derived {
            if let Derived::Expression(sql) = derived {
                mentioned.extend(layout.fields_read_by(sql).unwrap_or_else(|| (0..self.fields).collect()));
            }
        }
        let whole = Derived::Select(Select::of_path(Vec::new()));
        let mut feeds: Vec<Feed> = self.has_record.then_some(Feed::Derived(&whole)).into_iter().collect();
        feeds.extend((0..self.fields).map(Feed::Field));
        feeds.extend(self.derived.iter().map(|derived| Feed::Derived(derived)));
        let mut values = local.values(layout, &feeds);
        for (value, feed) in values.iter_mut().zip(feeds).skip(self.has_record.into()) {
            let is_loaded = match feed {
                Feed::Field(field) => {
                    loaded.fields.contains(&(at, field)) || (!self.has_record && mentioned.contains(&field))
                }
                Feed::Derived(derived) => loaded.derived.iter().any(|own| std::ptr::eq(*own, derived)),
            };
            if !is_loaded {
                *value = RawValue { sql: "NULL".into(), raw: Raw::Text };
            }
        }
        let unread =
            layout.fields.iter().enumerate().filter(|(at, field)| !mentioned.contains(at) && !field.is_member());
        let unread: Vec<&str> = unread.map(|(_, field)| field.name.as_str()).collect();
        if let Some(record) = values.first_mut().filter(|_| self.has_record && !unread.is_empty()) {
            record.sql = copier.without_keys(&record.sql, &unread);
        }
        for mark in [local.blank(layout), local.ragged(layout)] {
            values.push(RawValue { sql: mark.unwrap_or("NULL".into()), raw: Raw::Native(ColumnType::Boolean) });
        }
        values
    }
}

impl Reader for UploadReader<'_> {
    fn origin(&self, facts: &Facts) -> Statement {
        if !local::is_relative(facts) {
            return Snowflake.literal("").into();
        }
        Statement { parameters: vec![Parameter::Folder], ..String::from("?").into() }
    }

    fn named_format(&self, questions: &mut Questions) -> Asked<Option<(Format, Options)>> {
        match &self.spec.source.named_format {
            Some(name) => schemas::named_format(questions, name).map(Some),
            None => Ok(None),
        }
    }

    fn text_format(&self, layout: &Layout) -> Option<TextFormat> {
        local::text_format(layout)
    }

    fn json_keys(&self, scan: &Scan) -> String {
        self.copier.reader().json_keys(scan)
    }

    fn split<'f>(&self, file_set: FileSet<'f>) -> Vec<FileSet<'f>> {
        file_set.chunks(paths::files_per_statement(self.spec, &file_set))
    }

    fn file(&self, file_set: &FileSet) -> String {
        format!("${}", CopyColumns::new(self.spec, file_set.layout).file())
    }

    /// The tie-break sorts by name, so files of one layout go together wherever they fall.
    fn file_sets<'f>(&self, facts: &'f Facts) -> Vec<FileSet<'f>> {
        FileSet::by_layout(facts).into_iter().flat_map(|file_set| self.split(file_set)).collect()
    }

    /// Only the embedded engine can see the files before they are uploaded.
    fn scan(&self, questions: &mut Questions, file_set: &FileSet) -> Scan {
        self.copier.reader().scan(questions, file_set)
    }

    /// A typed value is text until it is put into its staging column.
    fn values(&self, layout: &Layout, feeds: &[Feed]) -> Vec<RawValue> {
        let (columns, mut values) = (CopyColumns::new(self.spec, layout), Vec::new());
        for (feed, local) in feeds.iter().zip(self.copier.reader().values(layout, feeds)) {
            let text = format!("${}", columns.of(*feed));
            let (sql, raw) = match (feed, local.raw) {
                (Feed::Derived(Derived::Expression(sql)), _) => {
                    (Snowflake.to_json(&verbatim(sql)), Raw::Json { typed: true })
                }
                (_, Raw::Json { .. }) => (text, Raw::JsonText),
                (_, binary @ Raw::Native(ColumnType::Binary { .. })) => (format!("TO_BINARY({text}, 'HEX')"), binary),
                (_, Raw::Native(data_type)) => (text, Raw::Native(Snowflake.adopt(data_type))),
                (_, raw) => (text, raw),
            };
            values.push(RawValue { sql, raw });
        }
        values
    }

    fn blank(&self, layout: &Layout) -> Option<String> {
        self.copier.reader().blank(layout)?;
        Some(format!("(${} = 'true')", CopyColumns::new(self.spec, layout).blank()))
    }

    fn ragged(&self, layout: &Layout) -> Option<String> {
        self.copier.reader().ragged(layout)?;
        Some(format!("(${} = 'true')", CopyColumns::new(self.spec, layout).ragged()))
    }

    fn prepare(&self, facts: &Facts, loaded: &LoadedFeeds) -> Vec<Step> {
        let file_sets = self.file_sets(facts);
        if file_sets.is_empty() {
            return Vec::new();
        }
        let stage = self.scratch.stage().sql();
        let create = Statement::from(format!("CREATE TEMPORARY STAGE {stage}\nFILE_FORMAT = {}", subquery(FORMAT)))
            .advising(
                "the role needs USAGE on the table's database and schema, and perhaps CREATE STAGE on the schema",
            );
        let mut steps = vec![
            Step::new(Phase::Prepare, "Create a stage, which only this session can see", create),
            Step::new(Phase::CleanUp, "Drop the stage, and the files in it", format!("DROP STAGE IF EXISTS {stage}")),
        ];
        steps.extend(file_sets.iter().map(|file_set| self.upload(file_set, loaded)));
        steps
    }

    fn copy(&self, staging: &ObjectName, copy: &StagedCopy) -> Step {
        let (file_set, files) = (&copy.file_set, words::count(copy.file_set.files.len(), "file"));
        let (purpose, columns) = (format!("Copy {files} into staging"), CopyColumns::new(self.spec, file_set.layout));
        let (file, record) = (self.file(file_set), format!("${}", columns.record()));
        if columns.has_record {
            // A COPY has no way to make $1 a document.
            let mut items = vec![aliased("PARSE_JSON($1)", "_snowplan_1")];
            items.extend((2..=columns.record()).map(|number| format!("${number} AS _snowplan_{number}")));
            let records = subquery(&format!("{}\nFROM {}", clause("SELECT", &items), self.folder(file_set)));
            return Step::new(Phase::Stage, purpose, Scan::new(records, file, record).insert(self.spec, staging, copy));
        }
        let names = [&[FILE.to_owned(), RECORD.to_owned()], &copy.columns[..]].concat();
        let values = [&[file, record], &copy.values[..]].concat();
        let sql = format!(
            "COPY INTO {} {}\nFROM {}\nON_ERROR = ABORT_STATEMENT\nFORCE = TRUE",
            staging.sql(),
            list(&names),
            subquery(&format!("{}\nFROM {}", clause("SELECT", &values), self.folder(file_set))),
        );
        let loaded = Expectation::equals("status", "LOADED", "COPY did not load every file: {actual}", "load again");
        let message = format!("the upload was of {files}, and COPY read {{actual}}");
        let all_files =
            Expectation { column: None, ..Expectation::equals("", file_set.files.len(), message, "load again") };
        Step::new(Phase::Stage, purpose, reading(self.spec, sql)).expecting(loaded).expecting(all_files)
    }

    fn notes(&self) -> Vec<Note> {
        let mut notes = Vec::new();
        if let Some(name) = &self.spec.source.named_format {
            notes.push(Note::warning(
                WarningCode::IgnoredFileFormat,
                format!("skipped the options of {name} that apply to staged files only"),
            ));
        }
        for name in local::ignored_options(self.spec) {
            notes.push(Note::warning(
                WarningCode::IgnoredFileFormat,
                format!("skipped the file format option {name}: it applies to staged files only"),
            ));
        }
        notes
    }
}

impl UploadReader<'_> {
    fn upload(&self, file_set: &FileSet, loaded: &LoadedFeeds) -> Step {
        let values = CopyColumns::new(self.spec, file_set.layout).values(self.copier.as_ref(), file_set, loaded);
        let sql = format!(
            "PUT 'file://copy.csv.gz' {}\nAUTO_COMPRESS = FALSE\nSOURCE_COMPRESSION = GZIP\nOVERWRITE = TRUE",
            self.folder(file_set)
        );
        let uploads = self.copier.copying(file_set, &values);
        let statement = Statement { uploads, ..sql.into() };
        Step::new(Phase::Stage, format!("Upload {}", words::count(file_set.files.len(), "file")), statement)
    }

    /// Each batch has its own, which is named after the place of its first file among all.
    fn folder(&self, file_set: &FileSet) -> String {
        let first = file_set.files.first().map_or("", |file| file.name.as_str());
        let number = file_set.facts.files.iter().take_while(|file| file.name != first).count() + 1;
        Snowflake.literal(&format!("@{}/{number}/", self.scratch.stage().sql()))
    }
}
