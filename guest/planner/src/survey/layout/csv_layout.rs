//! Makes a CSV file's layout from its first lines and the request, or says what the request must settle.

use std::collections::BTreeSet;
use std::rc::Rc;

use snowplan_model::csv::{CsvSplitter, CsvSyntax, Padding};
use snowplan_model::plan::Note;
use snowplan_model::protocol::Refusal;
use snowplan_model::protocol::text::{Flaw, RowRules};
use snowplan_model::request::{Format, FormatOption};

use super::csv::{self, CsvOpening, CsvSettings};
use super::headers::{self, Headed};
use super::shared_layouts::Neighbours;
use super::{defaults, dms, encoding, flaws, positions};
use crate::base::advice;
use crate::base::limits::MAX_COLUMNS;
use crate::sources::file_set::FileSet;
use crate::sources::{Files, Head};
use crate::spec::Spec;
use crate::spec::options::Options;
use crate::stored::facts::{Facts, Field, Layout};

/// Names that a header is likely to hold.
pub(crate) fn expected_names(spec: &Spec, facts: &Facts) -> BTreeSet<String> {
    let live = facts.table.live_columns().iter().map(|column| &column.name);
    let named = spec.keys.iter().chain(&spec.rank).chain(spec.columns.iter().map(|column| &column.name));
    let fields = spec.columns.iter().flat_map(|column| column.from.iter().chain(&column.was));
    live.chain(named).chain(fields).map(|name| name.trim().to_uppercase()).collect()
}

pub(crate) fn csv_layouts(
    spec: &Spec,
    files: &dyn Files,
    file_set: &FileSet,
    heads: &[Head],
    given: &Options,
    notes: &mut Vec<Note>,
) -> Result<Vec<Neighbours>, Refusal> {
    let facts = file_set.facts;
    let mut round =
        CsvRound { spec, facts, files, given, expected: expected_names(spec, facts), earlier: Rc::default() };
    let (mut layouts, mut headed, mut last_draft) = (Vec::<Neighbours>::new(), Vec::new(), None);
    for (file, head) in file_set.files.iter().zip(heads) {
        let path = file_set.path(file);
        let Some((draft, opening)) = round.draft(&path, head, notes)? else {
            Neighbours::push(&mut layouts, None);
            last_draft = None;
            continue;
        };
        let is_found_headless = spec.source.has_header() && draft.fields.iter().any(|field| field.column.is_some());
        // Files with one header share its fields, which are slow to make and compare.
        match layouts.last_mut() {
            Some(last) if last_draft.as_ref() == Some(&draft) && opening.first == round.earlier => last.files += 1,
            _ => Neighbours::push(&mut layouts, Some(with_fields(spec, draft.clone(), &opening.first))),
        }
        (last_draft, round.earlier) = (Some(draft), Rc::clone(&opening.first));
        if !is_found_headless {
            headed.push(Headed {
                path,
                first: opening.first,
                first_row: opening.first_row,
                later_header: opening.later_header,
                units_end: opening.units_end,
            });
        }
    }
    if spec.source.header == Some(false) {
        headers::check_absent(spec, facts, &headed)?;
    } else if spec.source.has_header() && spec.source.header.is_none() && round.header_lines().is_none() {
        headers::check_present(spec, facts, &headed, &round.expected, notes)?;
    }
    Ok(layouts)
}

fn with_fields(spec: &Spec, mut draft: Layout, first: &[String]) -> Layout {
    if draft.fields.is_empty() {
        draft.fields =
            first.iter().map(|name| Field::named(if spec.source.has_header() { name } else { "" })).collect();
    }
    draft
}

/// What holds for all the files that are surveyed together.
struct CsvRound<'a> {
    spec: &'a Spec,
    facts: &'a Facts,
    files: &'a dyn Files,
    given: &'a Options,
    expected: BTreeSet<String>,
    earlier: Rc<[String]>,
}

impl CsvRound<'_> {
    /// Snowflake's SKIP_HEADER counts the header too, and its PARSE_HEADER says that there is one.
    fn header_lines(&self) -> Option<u32> {
        let parsed = if self.given.flag("PARSE_HEADER") == Some(true) { Some(1) } else { None };
        self.given.number("SKIP_HEADER").filter(|lines| *lines > 0).or(parsed)
    }

    fn settings(&self, path: &str, head: &Head, text: &str, options: &Options) -> CsvSettings<'_> {
        let (source, given) = (&self.spec.source, self.given);
        let may_lack_header = self.spec.reads_dms() && source.header.is_none() && self.header_lines().is_none();
        let has_header = source.has_header() && (!may_lack_header || dms::has_header(self.spec, self.facts, text));
        let skip_lines = source.skip_lines.or(self.header_lines().map(|lines| lines - u32::from(has_header)));
        CsvSettings {
            separator: given.text("FIELD_DELIMITER").filter(|text| !text.is_empty()),
            usual_separator: usual_separator(path),
            line_break: given.text("RECORD_DELIMITER").filter(|text| !["\n", "\r\n", ""].contains(text)),
            quote: options.character("FIELD_OPTIONALLY_ENCLOSED_BY"),
            escape: options.character("ESCAPE"),
            trim: given.flag("TRIM_SPACE"),
            skip_lines: skip_lines.map(|lines| lines as usize),
            skip_footer: source.skip_footer,
            is_complete: head.complete,
            has_header,
            expected: &self.expected,
            earlier: Rc::clone(&self.earlier),
        }
    }

    /// The layout has its fields only if they are not those of the first record.
    fn draft(&self, path: &str, head: &Head, notes: &mut Vec<Note>) -> Result<Option<(Layout, CsvOpening)>, Refusal> {
        let (encoding, text) = encoding::decode(path, head, self.given)?;
        if text.split(['\r', '\n']).next().is_some_and(|line| line.contains('\0')) {
            let message = format!("{path} is not a text file: its first line holds a NUL");
            return Err(Refusal::data(
                message,
                format!(
                    "if it is text in UTF-16, {}; or name its format",
                    advice::set(&["source"], "encoding", if text.starts_with('\0') { "UTF16BE" } else { "UTF16LE" })
                ),
            ));
        }
        let mut options = defaults(Format::Csv).with(self.given);
        let settings = self.settings(path, head, &text, &options);
        let opening = csv::read(&text, &settings);
        if !head.complete && opening.as_ref().is_none_or(|opening| opening.cut_short) {
            return Err(Refusal::data(
                format!("the first record of {path} does not end within the limit of 500,000 characters"),
                "look for a quote that is not closed, or set source.skip_lines if much comes before the header",
            ));
        }
        let Some(mut opening) = opening else { return Ok(None) };
        self.check(path, &text, &settings, &opening)?;

        if opening.title_lines > 0 {
            let lines = advice::set(&["source"], "skip_lines", opening.skip_lines.saturating_sub(1) as u64);
            notes.push(Note::detail(format!("{path}: skipped a title above the header; to say so, {lines}")));
        }
        if opening.padded && settings.has_header && settings.separator.is_none() && settings.trim.is_none() {
            options.set("TRIM_SPACE", FormatOption::Flag(true));
            notes.push(Note::detail(format!(
                "{path}: dropped the spaces around values, as one follows every separator; source.delimiter keeps them"
            )));
        }
        let mut skip_lines = opening.skip_lines;
        if settings.line_break.is_none() && opening.ends_with_cr {
            options.set_text("RECORD_DELIMITER", "\r");
        } else if settings.line_break.is_none() && !self.files.can_be_mended() && !opening.cut_short {
            // To the engine, a carriage return alone ends no line.
            skip_lines = text.bytes().take(opening.skip_bytes).filter(|byte| *byte == b'\n').count();
        }
        options.remove("PARSE_HEADER");
        options.set_text("ENCODING", encoding);
        options.set_text("FIELD_DELIMITER", &opening.separator);
        options.set("SKIP_HEADER", FormatOption::Number(skip_lines.try_into().unwrap_or(u32::MAX)));

        if !settings.has_header && !self.spec.reads_dms() {
            self.spare_unfilled_fields(&mut opening);
        }
        let width = opening.first.len();
        let row_rules = RowRules {
            spare_fields: opening.spare_fields.min(MAX_COLUMNS.saturating_sub(width)),
            skip_footer: settings.skip_footer,
            marks_ragged: false,
            // Many writers of these quote nothing, while between commas a quote is needed too often to doubt it.
            doubts_quotes: ["\t", "|"].contains(&opening.separator.as_str())
                && width > 1
                && self.given.text("FIELD_OPTIONALLY_ENCLOSED_BY").is_none(),
        };
        let fields = if self.spec.reads_dms() && !settings.has_header {
            dms::in_order(self.spec, self.facts, path, &opening.first, &text)?
        } else {
            Vec::new()
        };
        let layout = Layout {
            width,
            skip_records: opening.skip_records,
            row_rules,
            ..Layout::new(Format::Csv, options, fields)
        };
        check_quotes(path, &text, &settings, &opening, &layout)?;
        Ok(Some((layout, opening)))
    }

    fn check(&self, path: &str, text: &str, settings: &CsvSettings, opening: &CsvOpening) -> Result<(), Refusal> {
        if opening.runaway_quote {
            let line = text.split(['\r', '\n']).find(|line| !line.is_empty()).unwrap_or_default();
            let mut advice = flaws::quote_advice(line.as_bytes(), settings.quote);
            if settings.skip_lines.is_none() && !line.contains(&opening.separator) && text.starts_with(line) {
                advice =
                    format!("if the first line is a title, {}; {advice}", advice::set(&["source"], "skip_lines", 1));
            }
            let message = format!("a quote in the first record of {path} is not closed where its value ends");
            return Err(Refusal::data(message, advice));
        }
        if opening.wrong_line_break {
            let lines = advice::set_written(&["source", "file_format"], "record_delimiter", r#""\n""#);
            return Err(Refusal::data(
                format!("no record of {path} ends with {:?}", settings.line_break.unwrap_or_default()),
                format!("if its records are lines, {lines}"),
            ));
        }
        if opening.is_title_doubtful {
            let [title, none] = [1, 0].map(|lines| advice::set(&["source"], "skip_lines", lines));
            let whole = advice::set(&["source"], "delimiter", if opening.separator == "," { "\t" } else { "," });
            let message = format!("the first line of {path} may be a title, or the header of its only column");
            let choice = advice::choice("skip_lines", [1], "the first line may be a title");
            return Err(Refusal::data(
                message,
                format!("if it is a title, {title}; if it is the header, {none}, and {whole}"),
            )
            .suggesting(choice));
        }
        if let Some(rival) = &opening.rival {
            let [one, other] = [&opening.separator, rival].map(|own| advice::set(&["source"], "delimiter", own));
            let message = format!("{path} splits evenly at both {:?} and {rival:?}", opening.separator);
            let choice = advice::choice("delimiter", [&opening.separator, rival], "the rows split evenly at each");
            return Err(Refusal::data(message, format!("{one}; or {other}")).suggesting(choice));
        }
        if opening.mixed_breaks && !self.files.can_be_mended() {
            return Err(Refusal::data(
                format!("{path} ends some lines with a carriage return alone and others with a line feed"),
                "save it with one kind of line break",
            ));
        }
        Ok(())
    }

    /// With no header, it is the columns to fill that show a row to end in stray separators.
    fn spare_unfilled_fields(&self, opening: &mut CsvOpening) {
        let wanted = positions::columns_in_order(self.spec, self.facts).len();
        if self.spec.source.fills_in_order(Format::Csv)
            && wanted >= positions::widest_select(self.spec).max(1)
            && opening.first.iter().skip(wanted).all(|field| field.trim().is_empty())
        {
            opening.spare_fields = opening.first.len().saturating_sub(wanted);
            opening.first = opening.first.iter().take(wanted).cloned().collect();
        }
    }
}

fn usual_separator(path: &str) -> Option<&'static str> {
    let name = path.rsplit('/').next()?.to_lowercase();
    for extension in name.rsplit('.').take(2) {
        match extension {
            "tsv" | "tab" => return Some("\t"),
            "psv" => return Some("|"),
            "csv" => break,
            _ => {}
        }
    }
    None
}

/// Finds a stray quote in the first rows, where the text can still show which setting would help.
fn check_quotes(
    path: &str,
    text: &str,
    settings: &CsvSettings,
    opening: &CsvOpening,
    layout: &Layout,
) -> Result<(), Refusal> {
    if layout.options.character("ESCAPE_UNENCLOSED_FIELD").is_some() {
        return Ok(());
    }
    let CsvSettings { line_break, quote, escape, .. } = *settings;
    let padding = if layout.options.flag("TRIM_SPACE") == Some(true) { Padding::Dropped } else { Padding::Kept };
    let mut splitter =
        CsvSplitter::new(CsvSyntax { separator: &opening.separator, line_break, quote, escape, padding });
    let (mut rest, mut line) = (&text.as_bytes()[opening.skip_bytes..], opening.skip_lines as u64 + 1);
    while !rest.is_empty() {
        let extent = splitter.split(rest);
        if extent.line_break.is_empty() && !settings.is_complete {
            break;
        }
        let (record, after) = rest.split_at(extent.line_break.end);
        if let Some((flaw @ (Flaw::OpenQuote | Flaw::TextAfterQuote), _)) = extent.flaw {
            let refusal = flaws::refusal(&format!("{path}, line {line}"), flaw, layout);
            return Err(Refusal { advice: Some(flaws::quote_advice(record, quote)), ..refusal });
        }
        (rest, line) = (after, line + extent.lines);
    }
    Ok(())
}
