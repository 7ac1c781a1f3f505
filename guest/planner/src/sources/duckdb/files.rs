//! Reads local files with DuckDB's own readers.

use snowplan_model::plan::{Expectation, Note, Parameter, Phase, Statement, Step, WarningCode};
use snowplan_model::protocol::Refusal;
use snowplan_model::protocol::paths::{is_member, is_piped, is_url};
use snowplan_model::protocol::text::{MAX_RECORD_BYTES, SHORT_LINE_BYTES, TextFile, TextFiles, TextFormat};
use snowplan_model::request::Format;

use super::arrow_schema;
use super::joined::{is_joined, sharing_copies};
use super::parquet::{self, Int96Trait};
use super::records::{self, CHECKSUM, MODIFIED, PATH};
use crate::ask::questions::{Asked, Questions, query};
use crate::ask::scratch::Scratch;
use crate::base::limits::FILES_PER_STATEMENT;
use crate::base::words;
use crate::sources::file_set::{FileSet, StagedCopy};
use crate::sources::local::{self, is_relative};
use crate::sources::scan::{Scan, reading_schemas};
use crate::sources::{Feed, LoadedFeeds, RawValue, Reader, events, paths};
use crate::spec::Spec;
use crate::sql::names::ObjectName;
use crate::sql::pretty::{clause, enclosed, list, subquery};
use crate::sql::{DuckDb, RAGGED, Sql};
use crate::stored::facts::{Facts, Field, File, Layout, Storage};
use crate::values::convert::Raw;

pub(crate) struct FileReader<'a> {
    pub(crate) spec: &'a Spec,
    pub(crate) scratch: Scratch<'a>,
}

impl Reader for FileReader<'_> {
    fn open(&self, questions: &mut Questions, facts: &Facts) {
        if is_relative(facts) {
            questions.ensure(self.scratch.folder_variable(), |_| (self.set_folder(), self.reset_folder()));
        }
    }

    fn origin(&self, facts: &Facts) -> Statement {
        if is_relative(facts) { self.folder() } else { DuckDb.literal("") }.into()
    }

    fn text_format(&self, layout: &Layout) -> Option<TextFormat> {
        local::text_format(layout)
    }

    fn typed_fields(&self, questions: &mut Questions, file_set: &FileSet) -> Asked<Vec<Vec<Field>>> {
        if file_set.layout.format == Format::Orc {
            let advice = "put them in a stage and set source.stage; or use the same rows as Parquet, JSON or CSV";
            return Err(Refusal::data("orc files load on Snowflake only, and from a stage", advice).into());
        }
        self.open(questions, file_set.facts);
        let mut fields = Vec::new();
        for (number, part) in apart(file_set, FILES_PER_STATEMENT).iter().enumerate() {
            let (paths, parameters) = self.named(part);
            let file = self.file_of(part, "file_name");
            let sql = format!("SELECT {file} AS path, {} FROM parquet_schema({paths})", parquet::SCHEMA_COLUMNS);
            let statement = Statement { parameters, ..reading_schemas(self.spec, sql) };
            let reply = questions.ask(query(format!("schemas-{number}"), "read the files' columns", statement))?;
            let schemas = part.by_file(reply.rows().map(|row| (row.text("path"), row)));
            let mut own: Vec<Vec<Field>> = schemas.iter().map(|nodes| parquet::top_level_fields(nodes)).collect();
            self.find_nanos(questions, part, number, &mut own)?;
            self.read_metadata(questions, part, number, &mut own)?;
            fields.extend(own);
        }
        Ok(fields)
    }

    fn json_keys(&self, scan: &Scan) -> String {
        records::json_keys(scan)
    }

    /// A clean copy is made for one statement, so only one exists at a time. What a column says of its file is a
    /// constant in that file's own statement.
    fn split<'a>(&self, file_set: FileSet<'a>) -> Vec<FileSet<'a>> {
        let most = if local::describes_files(self.spec) { 1 } else { paths::files_per_statement(self.spec, &file_set) };
        // One copy is one file to the engine, however many it joins.
        if most == FILES_PER_STATEMENT && is_joined(self.spec, &file_set) {
            return vec![file_set];
        }
        let parts = apart(&file_set, most);
        if file_set.layout.needs_copy {
            parts.iter().flat_map(|part| sharing_copies(self.spec, part)).collect()
        } else {
            parts
        }
    }

    fn file(&self, file_set: &FileSet) -> String {
        self.file_of(file_set, PATH)
    }

    fn scan(&self, questions: &mut Questions, file_set: &FileSet) -> Scan {
        self.open(questions, file_set.facts);
        let mut scan = self.read(file_set);
        scan.filter.extend(self.ragged(file_set.layout).map(|ragged| format!("NOT {ragged}")));
        scan
    }

    fn values(&self, layout: &Layout, feeds: &[Feed]) -> Vec<RawValue> {
        records::values(self.spec, layout, feeds)
    }

    fn blank(&self, layout: &Layout) -> Option<String> {
        if layout.format != Format::Csv || layout.gapless {
            return events::no_row(self.spec, self, layout);
        }
        Some(format!("trim(concat{}, ' \t') = ''", list(&records::field_names(layout))))
    }

    fn ragged(&self, layout: &Layout) -> Option<String> {
        if layout.row_rules.marks_ragged { Some(format!("({RAGGED} IS NOT NULL)")) } else { None }
    }

    fn prepare(&self, facts: &Facts, _loaded: &LoadedFeeds) -> Vec<Step> {
        if !is_relative(facts) {
            return Vec::new();
        }
        vec![
            Step::new(Phase::Prepare, "Say which folder the request is in", self.set_folder()),
            Step::new(Phase::CleanUp, "Forget the request's folder", self.reset_folder()),
        ]
    }

    fn copy(&self, staging: &ObjectName, copy: &StagedCopy) -> Step {
        let purpose = format!("Copy {} into staging", words::count(copy.file_set.files.len(), "file"));
        let mut layout = copy.file_set.layout.clone();
        for (at, data_type) in &copy.types {
            layout.fields[*at].data_type = Some(DuckDb.type_name(data_type));
        }
        let scan = self.read(&FileSet { layout: &layout, ..copy.file_set.clone() });
        Step::new(Phase::Stage, purpose, scan.insert(self.spec, staging, copy))
    }

    /// The header was read before the rows, so a file that changed in between may have been misread. The host watches
    /// every file; this is for those that the SQL reads by their paths, which it can do without a host.
    fn confirm(&self, file_sets: &[FileSet]) -> Option<Step> {
        let by_path: Vec<&FileSet> = file_sets.iter().filter(|file_set| self.parameter(file_set).is_none()).collect();
        let files: Vec<&File> = by_path.iter().flat_map(|file_set| file_set.files.iter().copied()).collect();
        let sql = format!("SELECT sum(size) AS bytes\nFROM read_blob({})", self.paths(by_path.first()?.facts, &files));
        let bytes = files.iter().map(|file| file.size).fold(0, u64::saturating_add);
        let unchanged = Expectation::equals(
            "bytes",
            bytes,
            format!("the files changed during the load: they had {bytes} bytes, and now have {{actual}}"),
            "wait until they are completely written, and load again",
        );
        Some(Step::new(Phase::Stage, "Confirm that the files are the ones surveyed", sql).expecting(unchanged))
    }

    fn notes(&self) -> Vec<Note> {
        let mut notes = Vec::new();
        if let Some(name) = &self.spec.source.named_format {
            notes.push(Note::warning(
                WarningCode::IgnoredFileFormat,
                format!("skipped the file format {name}: DuckDB cannot look it up"),
            ));
        }
        for name in local::ignored_options(self.spec) {
            notes.push(Note::warning(
                WarningCode::IgnoredFileFormat,
                format!("skipped the file format option {name}: it has no meaning on DuckDB"),
            ));
        }
        notes
    }
}

impl FileReader<'_> {
    /// `fields` has those of each file. `part` tells the questions from those about other batches.
    fn find_nanos(
        &self,
        questions: &mut Questions,
        file_set: &FileSet,
        part: usize,
        fields: &mut [Vec<Field>],
    ) -> Asked<()> {
        for (number, group) in parquet::with_int96(fields).iter().enumerate() {
            let files: Vec<&File> = group.iter().map(|at| file_set.files[*at]).collect();
            let shared = fields[group[0]].clone();
            let mut count = |name: &str, wanted: Int96Trait| {
                let (paths, parameters) = self.named(&FileSet { files: files.clone(), ..*file_set });
                let sql = wanted.count(&shared, &call("read_parquet", paths, wanted.options()));
                let statement = Statement { parameters, ..reading_schemas(self.spec, sql) };
                questions.ask(query(format!("{name}-{part}-{number}"), "read the files' INT96 timestamps", statement))
            };
            for counts in count("years", Int96Trait::FarYears)?.rows() {
                parquet::refuse_far_years(&words::some(files.iter().map(|file| file_set.path(file))), &shared, counts)?;
            }
            for counts in count("nanos", Int96Trait::Nanos)?.rows() {
                for at in group {
                    parquet::note_nanos(&mut fields[*at], counts);
                }
            }
        }
        Ok(())
    }

    fn read_metadata(
        &self,
        questions: &mut Questions,
        file_set: &FileSet,
        part: usize,
        fields: &mut [Vec<Field>],
    ) -> Asked<()> {
        let (paths, parameters) = self.named(file_set);
        let sql = arrow_schema::query(&self.file_of(file_set, "file_name"), &paths);
        let statement = Statement { parameters, ..reading_schemas(self.spec, sql) };
        for row in questions.ask(query(format!("metadata-{part}"), "read the files' metadata", statement))?.rows() {
            let counts = arrow_schema::counts(row.text("arrow"));
            let counted = fields.iter_mut().flatten().filter(|field| counts.contains(&field.name));
            counted.for_each(|field| field.storage = Some(Storage::Count));
            let index = row.text("range_index");
            let is_wanted =
                self.spec.target_columns.as_ref().is_none_or(|names| self.spec.lists(names, &self.spec.fold(index)));
            if !index.is_empty() && is_wanted && !fields.iter().flatten().any(|field| field.name == index) {
                let message =
                    format!("{} has no column for its index {index}, which pandas saved as a range", row.text("path"));
                return Err(Refusal::data(
                    message,
                    "write it with to_parquet(index=True); or list the other columns in target_columns",
                )
                .into());
            }
        }
        Ok(())
    }

    fn read(&self, file_set: &FileSet) -> Scan {
        let (files, parameters) = self.named(file_set);
        Scan { parameters, ..records::scan(self.records(file_set, files), &self.file_of(file_set, PATH)) }
    }

    /// The relation of the batch's records, given what a reader takes for its `files`.
    pub(super) fn records(&self, file_set: &FileSet, files: String) -> String {
        let layout = file_set.layout;
        let names = records::field_names(layout);
        let mut from = match layout.format {
            Format::Csv if is_joined(self.spec, file_set) => {
                let arguments = [vec![files], csv_options(layout, &names, Some(PATH))].concat();
                with_paths(file_set, &format!("read_csv{}", list(&arguments)))
            }
            Format::Json if is_joined(self.spec, file_set) => with_paths(file_set, &joined_json(layout, &names, files)),
            Format::Csv => call("read_csv", files, csv_options(layout, &names, None)),
            Format::Json => self.json(file_set, &names, files),
            // The host copies the second and the third to Parquet, and the survey refuses the last.
            Format::Parquet | Format::Avro | Format::Delta | Format::Orc => {
                let records = call("read_parquet", files, parquet::options(layout));
                let stored = layout.fields.iter().zip(&names).filter(|(field, _)| !field.is_member());
                let stored: Vec<String> = stored.map(|(_, name)| name.clone()).collect();
                parquet::rejoined(layout, &names, format!("{records} AS records {}", list(&stored)))
            }
        };
        if local::describes_files(self.spec)
            && let [only] = file_set.files[..]
        {
            from = described(only, &from);
        }
        from
    }

    /// What a reader takes for the batch's files, and what that binds.
    pub(super) fn named(&self, file_set: &FileSet) -> (String, Vec<Parameter>) {
        match self.parameter(file_set) {
            Some(parameter) => ("?".into(), vec![parameter]),
            None => (self.paths(file_set.facts, &file_set.files), Vec::new()),
        }
    }

    /// What the host must copy or open, if the engine cannot take the files by their paths.
    fn parameter(&self, file_set: &FileSet) -> Option<Parameter> {
        let path = file_set.files.first().map(|file| file_set.path(file)).unwrap_or_default();
        Some(match local::text_format(file_set.layout) {
            Some(format) if is_joined(self.spec, file_set) => {
                let paths = file_set.files.iter().map(|file| file_set.path(file)).collect();
                Parameter::JoinedCopy(TextFiles { paths, format })
            }
            // DuckDB tells compression by the name, which a file on disk loses only as the host opens it.
            Some(format) if file_set.layout.needs_copy || path.contains('\\') => {
                Parameter::CleanCopy(TextFile { path, format })
            }
            None if file_set.layout.format == Format::Avro => Parameter::AvroCopy(path),
            None if file_set.layout.format == Format::Delta => Parameter::DeltaCopy(path),
            Some(_) | None if host_opens(&path) => Parameter::OpenFile(path),
            Some(_) | None => return None,
        })
    }

    /// A file's path as the request spells it, from the column in which DuckDB reports it.
    fn file_of(&self, file_set: &FileSet, reported: &str) -> String {
        match file_set.files[..] {
            [only] => DuckDb.literal(&file_set.path(only)),
            _ if is_relative(file_set.facts) && !is_joined(self.spec, file_set) => {
                format!(r"substr({reported}, length(regexp_replace({}, '\[(.)\]', '\1', 'g')) + 1)", self.folder())
            }
            _ => reported.into(),
        }
    }

    fn json(&self, file_set: &FileSet, names: &[String], files: String) -> String {
        let layout = file_set.layout;
        let mut options = vec![format!("format = 'auto', maximum_object_size = {MAX_RECORD_BYTES}")];
        if !records::reads_keys_directly(self.spec, layout, names) {
            let are_lines = !layout.needs_copy && file_set.files.iter().all(|file| file.short_lines);
            let objects = if are_lines { lines(files) } else { call("read_json_objects", files, options) };
            return records::json_fields(layout, &objects);
        }
        let (columns, items) = json_columns(layout, names);
        options.push(format!("records = true, columns = {}", enclosed('{', &columns, '}')));
        subquery(&format!("{}\nFROM {}", clause("SELECT", &items), call("read_json", files, options)))
    }

    fn paths(&self, facts: &Facts, files: &[&File]) -> String {
        let paths: Vec<String> = files.iter().map(|file| DuckDb.literal(&escape_glob(&facts.path(file)))).collect();
        match &paths[..] {
            _ if !is_relative(facts) => enclosed('[', &paths, ']'),
            [only] => format!("{} || {only}", self.folder()),
            _ => format!("[{} || name FOR name IN {}]", self.folder(), enclosed('[', &paths, ']')),
        }
    }

    fn folder(&self) -> String {
        format!("getvariable('{}')", self.scratch.folder_variable())
    }

    fn set_folder(&self) -> Statement {
        let sql = format!("SET VARIABLE {} = ?", self.scratch.folder_variable());
        Statement { parameters: vec![Parameter::Folder], ..sql.into() }
    }

    fn reset_folder(&self) -> String {
        format!("RESET VARIABLE {}", self.scratch.folder_variable())
    }
}

fn call(reader: &str, files: String, options: Vec<String>) -> String {
    let mut arguments = vec![files];
    arguments.extend(options);
    arguments.extend([format!("filename = '{PATH}'"), "hive_partitioning = false".into()]);
    format!("{reader}{}", list(&arguments))
}

/// Each line, as the column `json`. The JSON reader gives a thread 16 MB at a time, and this one a megabyte. No valid JSON
/// holds the separator.
fn lines(files: String) -> String {
    let options = [
        "columns = {json: 'VARCHAR'}, auto_detect = false, header = false".into(),
        "delim = chr(1), quote = '', escape = ''".into(),
        format!("max_line_size = {}, buffer_size = {}", 2 * SHORT_LINE_BYTES, 8 * SHORT_LINE_BYTES),
    ];
    call("read_csv", files, options.into())
}

/// What to read each key as, and what to select: those, and the path.
fn json_columns(layout: &Layout, names: &[String]) -> (Vec<String>, Vec<String>) {
    let (mut columns, mut items) = (Vec::new(), Vec::new());
    for (field, name) in layout.fields.iter().zip(names) {
        let raw = records::key_form(field);
        if let Raw::Json { .. } = raw {
            columns.push(format!("{name}: 'JSON'"));
            items.push(format!("CAST({name} AS VARCHAR) AS {name}"));
        } else {
            columns.push(format!("{name}: '{}'", raw.type_name(&DuckDb)));
            items.push(name.clone());
        }
    }
    items.push(PATH.into());
    (columns, items)
}

fn joined_json(layout: &Layout, names: &[String], copy: String) -> String {
    let (mut columns, items) = json_columns(layout, names);
    columns.push(format!("{PATH}: 'VARCHAR'"));
    let arguments = [
        copy,
        format!("format = 'array', maximum_object_size = {MAX_RECORD_BYTES}"),
        format!("records = true, columns = {}", enclosed('{', &columns, '}')),
    ];
    subquery(&format!("{}\nFROM read_json{}", clause("SELECT", &items), list(&arguments)))
}

/// Gives each of a joined copy's `rows` the path that it numbers. A list of literals takes ten times as long to plan.
fn with_paths(file_set: &FileSet, rows: &str) -> String {
    let paths: serde_json::Value = file_set.files.iter().map(|file| file_set.path(file)).collect();
    let path = format!("CAST(json({}) AS VARCHAR[])[CAST({PATH} AS INTEGER)]", DuckDb.literal(&paths.to_string()));
    subquery(&format!("SELECT * REPLACE ({path} AS {PATH})\nFROM {rows}"))
}

fn csv_options(layout: &Layout, names: &[String], last_field: Option<&str>) -> Vec<String> {
    let options = &layout.options;
    let quote = options.character("FIELD_OPTIONALLY_ENCLOSED_BY");
    let data_type = |at: usize| layout.fields.get(at).and_then(|field| field.data_type.as_deref()).unwrap_or("VARCHAR");
    let mut columns: Vec<String> =
        names.iter().enumerate().map(|(at, name)| format!("{name}: '{}'", data_type(at))).collect();
    if layout.row_rules.marks_ragged {
        columns.push(format!("{RAGGED}: 'VARCHAR'"));
    }
    columns.extend(last_field.map(|name| format!("{name}: 'VARCHAR'")));
    vec![
        format!("columns = {}", enclosed('{', &columns, '}')),
        format!("auto_detect = false, header = false, skip = {}", layout.skip_records),
        format!(
            "delim = {}, quote = {}, escape = {}",
            DuckDb.literal(options.text("FIELD_DELIMITER").unwrap_or(",")),
            character(quote),
            character(options.character("ESCAPE").or(quote)),
        ),
        format!(
            "allow_quoted_nulls = false, max_line_size = {MAX_RECORD_BYTES}, buffer_size = {}",
            2 * MAX_RECORD_BYTES
        ),
    ]
}

fn character(given: Option<char>) -> String {
    DuckDb.literal(&given.map(String::from).unwrap_or_default())
}

/// `from`, with the file's last change and checksum.
fn described(file: &File, from: &str) -> String {
    let [modified, checksum] = [&file.modified, &file.version]
        .map(|known| known.as_deref().map_or("NULL".into(), |text| DuckDb.literal(text)));
    subquery(&format!(
        "SELECT *, make_timestamptz(CAST({modified} AS BIGINT)) AS {MODIFIED}, CAST({checksum} AS VARCHAR) AS {CHECKSUM}\n\
         FROM {from}"
    ))
}

/// Only the host can reach a stream, a URL or a member, and DuckDB takes a backslash for a slash, however it is escaped.
pub(super) fn host_opens(path: &str) -> bool {
    is_piped(path) || is_url(path) || is_member(path) || path.contains('\\')
}

fn is_copied(layout: &Layout) -> bool {
    [Format::Avro, Format::Delta].contains(&layout.format)
}

/// Batches of at most `size` files, in which one that the host opens is alone.
fn apart<'a>(file_set: &FileSet<'a>, size: usize) -> Vec<FileSet<'a>> {
    let size = if is_copied(file_set.layout) { 1 } else { size };
    let runs = file_set.files.chunk_by(|a, b| !host_opens(&file_set.path(a)) && !host_opens(&file_set.path(b)));
    runs.flat_map(|files| FileSet { files: files.to_vec(), ..*file_set }.chunks(size)).collect()
}

/// DuckDB takes every path as a glob.
fn escape_glob(path: &str) -> String {
    path.chars().map(|c| if "*?[".contains(c) { format!("[{c}]") } else { c.into() }).collect()
}
