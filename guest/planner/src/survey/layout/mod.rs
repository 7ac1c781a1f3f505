//! How each file is read, and which fields it has. Every file is judged on its own.

pub(crate) mod breadth;
pub(crate) mod csv;
pub(crate) mod csv_layout;
pub(crate) mod dms;
pub(crate) mod encoding;
pub(crate) mod file_report;
pub(crate) mod flaws;
pub(crate) mod footers;
pub(crate) mod headers;
pub(crate) mod json_keys;
pub(crate) mod odd_rows;
pub(crate) mod positions;
pub(crate) mod shared_layouts;

use snowplan_model::plan::Note;
use snowplan_model::protocol::Refusal;
use snowplan_model::protocol::text::FileReport;
use snowplan_model::request::{Format, FormatOption};

use self::breadth::NewColumns;
use self::csv_layout::csv_layouts;
use self::json_keys::json_layouts;
use self::positions::match_fields;
use self::shared_layouts::{Neighbours, intern, is_read_alike};
use super::files::workbooks;
use crate::ask::questions::{Asked, Questions};
use crate::base::advice;
use crate::base::limits::FILES_PER_STATEMENT;
use crate::sources::file_set::FileSet;
use crate::sources::{BatchSource, StatsOf};
use crate::spec::Spec;
use crate::spec::options::Options;
use crate::stored::facts::{Facts, Layout};

/// Heads are large, so fewer are held at a time, unless the files are so small between them.
const HEADS_PER_ROUND: usize = 200;
const SMALL_ROUND_BYTES: u64 = 5 << 20;
/// One thread reads a smaller file as quickly as several.
const LARGE_FILE_BYTES: u64 = 2 << 20;

#[derive(Clone, Default)]
struct RecordsSeen {
    rows: u64,
    members: u64,
    first_line: Option<u64>,
    short_lines: bool,
}

pub(super) struct Pending<'a> {
    pub(super) start: usize,
    pub(super) formats: &'a [Format],
    pub(super) options: &'a Options,
}

/// Surveys the next run of files of one format, and gives the index after it.
pub(super) fn survey(
    spec: &Spec,
    source: &BatchSource,
    questions: &mut Questions,
    facts: &mut Facts,
    pending: &Pending,
) -> Asked<usize> {
    let format = pending.formats[pending.start];
    let is_text = format.is_text();
    let sizes = facts.files[pending.start..].iter().take(FILES_PER_STATEMENT).map(|file| file.size);
    let are_large = is_text && sizes.fold(0, u64::saturating_add) > SMALL_ROUND_BYTES;
    let most = if are_large { HEADS_PER_ROUND } else { FILES_PER_STATEMENT };
    // A workbook is opened by itself, so that the host holds the text of one sheet at a time.
    let is_workbook = |at: usize| workbooks::is_workbook(spec, &facts.files[at].name);
    let joins = |at: &usize| pending.formats[*at] == format && !is_workbook(*at) && !is_workbook(pending.start);
    let run = 1 + (pending.start + 1..pending.formats.len()).take(most - 1).take_while(joins).count();
    let end = pending.start + run;
    let indexes: Vec<usize> = (pending.start..end).filter(|at| facts.files[*at].size > 0 || !is_text).collect();
    if indexes.is_empty() {
        return Ok(end);
    }
    if spec.source.skip_footer > 0 && format != Format::Csv {
        let message = format!("{} is {format}, which has no footer", facts.path(&facts.files[pending.start]));
        return Err(Refusal::data(message, advice::set(&["source"], "skip_footer", 0))
            .at(&["source", "skip_footer"])
            .into());
    }
    let mut template = Layout::new(format, defaults(format).with(pending.options), Vec::new());
    template.records.clone_from(&spec.source.records);
    let file_set = FileSet { facts, layout: &template, files: indexes.iter().map(|at| &facts.files[*at]).collect() };

    let (mut notes, mut rows) = (Vec::new(), Vec::new());
    let layouts: Vec<Neighbours> = if is_workbook(pending.start) {
        let (sheet, head) = workbooks::open(spec, questions, &facts.path(&facts.files[pending.start]))?;
        let options = workbooks::options(pending.options);
        let mut drafts = csv_layouts(spec, source.files.as_ref(), &file_set, &[head], &options, &mut notes)?;
        drafts.iter_mut().flat_map(|own| &mut own.layout).for_each(|draft| draft.sheet = Some(sheet.clone()));
        complete(spec, source, questions, &file_set, drafts, &mut rows, &mut notes)?
    } else if format == Format::Csv {
        let drafts;
        (drafts, notes) = questions.once(|questions| {
            let (heads, mut notes) = (source.files.heads(questions, &file_set)?, Vec::new());
            Ok((csv_layouts(spec, source.files.as_ref(), &file_set, &heads, pending.options, &mut notes)?, notes))
        })?;
        complete(spec, source, questions, &file_set, drafts, &mut rows, &mut notes)?
    } else if is_text {
        let (heads, mut drafts) = (source.files.heads(questions, &file_set)?, Vec::new());
        for (at, file) in file_set.files.iter().enumerate() {
            let mut layout = template.clone();
            if let Some(head) = heads.get(at) {
                layout.options.set_text("ENCODING", encoding::decode(&file_set.path(file), head, pending.options)?.0);
            }
            drafts.push(Neighbours::one(Some(layout)));
        }
        let mut layouts = complete(spec, source, questions, &file_set, drafts, &mut rows, &mut notes)?;
        // A record that has a line of its own, or stands in an array, is a row whatever it holds.
        for (at, (file, own)) in file_set.files.iter().zip(&mut layouts).enumerate() {
            let is_array = heads.get(at).is_some_and(|head| head.text.trim_start().starts_with('['));
            if is_array || [".jsonl", ".ndjson"].iter().any(|extension| file.name.to_lowercase().contains(extension)) {
                own.layout.iter_mut().for_each(|layout| layout.arrays.clear());
            }
        }
        layouts
    } else {
        let layout = |fields| Neighbours::one(Some(Layout { fields, ..template.clone() }));
        source.reader.typed_fields(questions, &file_set)?.into_iter().map(layout).collect()
    };
    for (at, report) in indexes.iter().zip(rows) {
        let file = &mut facts.files[*at];
        (file.rows, file.members) = (Some(report.rows), (format == Format::Json).then_some(report.members));
        file.first_line = report.first_line.filter(|_| spec.journal_days > 0);
        file.short_lines = report.short_lines && report.first_line == Some(1) && file.size > LARGE_FILE_BYTES;
    }
    let mut added = NewColumns::so_far(spec, facts);
    let mut indexes = indexes.into_iter();
    for Neighbours { layout, files } in layouts {
        let own: Vec<usize> = indexes.by_ref().take(files).collect();
        let (Some(mut layout), Some(first)) = (layout, own.first().map(|at| &facts.files[*at])) else { continue };
        match_fields(spec, facts, first, &mut layout)?;
        if facts.layouts.last().is_none_or(|last| !is_read_alike(last, &layout)) {
            added.admit(&facts.path(first), &layout)?;
        }
        let shared = intern(spec, &facts.table, &mut facts.layouts, layout);
        own.into_iter().for_each(|at| facts.files[at].layout = Some(shared));
    }
    notes.into_iter().for_each(|note| facts.note(note));
    Ok(end)
}

/// Adds what only the whole of each text file can tell. `rows` gets what each file's report says of its
/// records, if the host has read them.
fn complete(
    spec: &Spec,
    source: &BatchSource,
    questions: &mut Questions,
    file_set: &FileSet,
    drafts: Vec<Neighbours>,
    rows: &mut Vec<RecordsSeen>,
    notes: &mut Vec<Note>,
) -> Asked<Vec<Neighbours>> {
    let paths = || file_set.files.iter().map(|file| file_set.path(file));
    let each = || drafts.iter().flat_map(|own| std::iter::repeat_n(own.layout.as_ref(), own.files));
    let files: Vec<(String, &Layout)> = paths().zip(each()).filter_map(|(path, draft)| Some((path, draft?))).collect();
    // A footer is judged by its own file's values.
    let stats = if spec.source.skip_footer > 0 { StatsOf::EachFile } else { StatsOf::AlikeFiles };
    let Some(reports) = source.files.reports(questions, &files, stats)? else {
        let layouts = if file_set.layout.format == Format::Json {
            json_layouts(spec, source, questions, file_set)?
        } else {
            each().map(Option::<&Layout>::cloned).collect()
        };
        return Ok(layouts.into_iter().map(Neighbours::one).collect());
    };
    file_report::check_ragged(spec, &files, &reports)?;
    footers::check_local(spec, source, questions, file_set.facts, &files, &reports)?;
    for ((path, _), report) in files.iter().zip(&reports).filter(|(_, report)| report.blank_rows > 0) {
        let skipped = format!("rows with no value, only dashes, or the header again: {}, in {path}", report.blank_rows);
        notes.push(Note::skipped(skipped));
    }
    let (mut read, mut layouts) = (files.into_iter().map(|(path, _)| path).zip(reports), Vec::new());
    for Neighbours { layout, files } in &drafts {
        let Some(draft) = layout else {
            rows.extend(std::iter::repeat_n(RecordsSeen::default(), *files));
            layouts.push(Neighbours { layout: None, files: *files });
            continue;
        };
        let own: Vec<_> = read.by_ref().take(*files).collect();
        rows.extend(own.iter().map(|&(_, FileReport { rows, members, first_line, short_lines, .. })| RecordsSeen {
            rows,
            members,
            first_line,
            short_lines,
        }));
        layouts.extend(file_report::apply(spec, draft, own)?);
    }
    Ok(layouts)
}

/// Snowflake's own defaults misread ordinary files: no quotes, a backslash as an escape, `\N` as NULL.
pub(super) fn defaults(format: Format) -> Options {
    let mut options = Options::default();
    options.set("NULL_IF", FormatOption::List(Vec::new()));
    let flags: &[(&str, bool)] = match format {
        Format::Csv => {
            options.set_text("FIELD_DELIMITER", ",");
            options.set_text("FIELD_OPTIONALLY_ENCLOSED_BY", "\"");
            options.set_text("ESCAPE_UNENCLOSED_FIELD", "NONE");
            &[("SKIP_BLANK_LINES", true), ("EMPTY_FIELD_AS_NULL", true)]
        }
        Format::Json => &[("STRIP_OUTER_ARRAY", true)],
        Format::Parquet => &[("USE_VECTORIZED_SCANNER", true), ("USE_LOGICAL_TYPE", true), ("BINARY_AS_TEXT", false)],
        Format::Avro | Format::Orc | Format::Delta => &[],
    };
    flags.iter().for_each(|(name, flag)| options.set(name, FormatOption::Flag(*flag)));
    options
}
