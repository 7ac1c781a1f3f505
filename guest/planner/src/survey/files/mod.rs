//! Which files make up the batch, and in which formats.

mod archives;
mod strays;
mod table_formats;
pub(crate) mod workbooks;

use std::collections::BTreeSet;

use snowplan_model::plan::Note;
use snowplan_model::protocol::Refusal;
use snowplan_model::protocol::paths::{is_archive, is_member, is_piped};
use snowplan_model::request::Format;

use self::strays::{is_document, is_hidden, is_leftover};
use crate::ask::questions::{Asked, Questions};
use crate::base::{advice, file_names, words};
use crate::sources::{BatchSource, Found, Place};
use crate::spec::Spec;
use crate::spec::options::Options;
use crate::spec::source::Selection;
use crate::stored::facts::{Facts, File};

pub(super) struct Chosen {
    /// Those of the request's file format, named or inline.
    pub(super) options: Options,
    /// One for each file.
    pub(super) formats: Vec<Format>,
    /// Says which files were left out.
    strays: Option<String>,
    /// One of them only lacks a known extension.
    lacks_format: bool,
}

pub(super) fn survey(spec: &Spec, source: &BatchSource, questions: &mut Questions, facts: &mut Facts) -> Asked<Chosen> {
    let (named_type, named_options) = source.reader.named_format(questions)?.unzip();
    let format = match (spec.source.format, named_type) {
        (Some(asked), Some(named)) if asked != named => {
            let message = format!("source.format is {asked}, but the named file format is for {named}");
            return Err(Refusal::request(message, advice::set(&["source"], "format", named.to_string()))
                .at(&["source", "format"])
                .into());
        }
        (asked, named) => asked.or(named),
    };
    let mut listing = source.files.list(questions)?;
    if let Some(table) = table_formats::as_delta(spec, format, &listing)? {
        (facts.folder, facts.files) = (table.folder, table.files);
        source.files.identify(questions, &facts.folder, &mut facts.files)?;
        return Ok(Chosen {
            options: Options::default(),
            formats: vec![Format::Delta],
            strays: None,
            lacks_format: false,
        });
    }
    archives::open(spec, source.files.as_ref(), questions, &mut listing)?;
    if listing.found != Found::Rows {
        listing.files.sort_by_cached_key(|file| (file_names::sort_key(&file.name), file.name.clone()));
    }
    if let Selection::Files(wanted) = &spec.source.selection {
        keep_only(wanted, &mut listing.files)?;
        listing.found = Found::Named;
    }
    table_formats::refuse(spec, source.files.as_ref(), questions, &listing)?;

    let (mut files, mut formats, mut ignored) = (Vec::new(), Vec::new(), Vec::new());
    let mut lacks_format = false;
    // Beside other data files, a workbook may be what they were exported from.
    let has_other_data =
        listing.files.iter().any(|file| format_of(&file.name).is_some() && !is_hidden(&file.name, true));
    let wants_workbooks = listing.found != Found::Folder || spec.source.sheet.is_some() || !has_other_data;
    for file in listing.files {
        let is_workbook = wants_workbooks && workbooks::is_workbook(spec, &file.name);
        let by_extension = if is_workbook { Some(Format::Csv) } else { format_of(&file.name) };
        let path = format!("{}{}", listing.folder, file.name);
        let is_other = format.map_or(by_extension.is_none(), |asked| by_extension.is_some_and(|own| own != asked));
        let stray = match listing.found {
            Found::Matched if is_member(&path) => is_hidden(&file.name, true) || is_document(&file.name) || is_other,
            Found::Folder => {
                is_hidden(&file.name, by_extension.is_some())
                    || is_leftover(&file.name)
                    || is_other
                    || (by_extension.is_none() && is_document(&file.name))
            }
            // A glob that ends so asks for them.
            Found::Matched => {
                let below = spec.source.below_folder(&path, &file.name);
                below.split('/').any(|folder| folder == "_temporary")
                    || (is_leftover(&file.name) && !spec.source.asks_for_ending(&file.name))
            }
            Found::Named | Found::Rows => false,
        };
        if stray || workbooks::is_lock_file(spec, &file.name) {
            lacks_format |= stray && format.is_none() && file.size > 0 && !is_hidden(&file.name, false);
            ignored.push(file);
            continue;
        }
        let format = if listing.found == Found::Rows { Some(Format::Json) } else { format.or(by_extension) };
        workbooks::check_readable(spec, &path)?;
        formats.push(format.ok_or_else(|| unknown_format(&path))?);
        files.push(file);
    }
    if listing.found == Found::Folder || ignored.iter().any(|file| is_member(&file.name)) {
        strays::refuse_data(spec, &files, &ignored)?;
    }
    let ignored: Vec<String> = ignored.into_iter().filter(|file| file.size > 0).map(|file| file.name).collect();
    source.files.identify(questions, &listing.folder, &mut files)?;
    workbooks::identify(spec, questions, &listing.folder, &mut files)?;
    let mut strays = None;
    if !ignored.is_empty() {
        let text = format!("left out, as not data files of this load: {}", words::some(ignored));
        facts.note(Note::detail(&text));
        strays = Some(text);
    }
    (facts.folder, facts.files) = (listing.folder, files);
    Ok(Chosen { options: named_options.unwrap_or_default().with(&spec.source.options), formats, strays, lacks_format })
}

/// By its name alone.
pub(crate) fn may_hold_rows(spec: &Spec, name: &str) -> bool {
    let is_data = format_of(name).is_some() || workbooks::is_workbook(spec, name) || is_archive(name);
    let is_left_out = is_hidden(name, true) || is_leftover(name) || workbooks::is_lock_file(spec, name);
    is_data && (!is_left_out || name.split('/').any(|folder| folder == "_delta_log"))
}

fn unknown_format(path: &str) -> Refusal {
    let subject = if is_piped(path) {
        "the request does not say what format standard input".into()
    } else {
        format!("the name of {path} does not say what format it")
    };
    let choice = advice::choice("format", ["csv", "json", "parquet"], "the name does not say the format");
    Refusal::data(format!("{subject} is in"), as_csv()).suggesting(choice)
}

fn keep_only(wanted: &[String], files: &mut Vec<File>) -> Result<(), Refusal> {
    let mut wanted: BTreeSet<&str> = wanted.iter().map(|name| name.trim_start_matches('/')).collect();
    files.retain(|file| wanted.remove(file.name.trim_start_matches('/')));
    if wanted.is_empty() {
        return Ok(());
    }
    Err(Refusal::data(
        format!("source.files names files that do not exist: {}", words::some(wanted)),
        "names are relative to the source's folder, and letter case matters",
    )
    .at(&["source", "files"]))
}

pub(super) fn format_of(name: &str) -> Option<Format> {
    const COMPRESSIONS: [&str; 7] = ["gz", "gzip", "zst", "zstd", "bz2", "br", "deflate"];
    let name = name.to_lowercase();
    let (_, extensions) = name.rsplit('/').next()?.split_once('.')?;
    match extensions.rsplit('.').find(|extension| !COMPRESSIONS.contains(extension))? {
        "csv" | "tsv" | "psv" | "tab" => Some(Format::Csv),
        "json" | "jsonl" | "ndjson" => Some(Format::Json),
        "parquet" | "pq" | "parq" => Some(Format::Parquet),
        "avro" => Some(Format::Avro),
        "orc" => Some(Format::Orc),
        _ => None,
    }
}

pub(super) fn none_found(Place { name, hint }: &Place, chosen: &Chosen) -> Refusal {
    let (strays, remedy) = match &chosen.strays {
        Some(text) if chosen.lacks_format => (format!(" ({text})"), as_csv()),
        strays => {
            let allow = advice::set(&["source"], "allow_no_files", true);
            (
                strays.as_ref().map_or(String::new(), |text| format!(" ({text})")),
                format!("if there may be none, {allow}"),
            )
        }
    };
    Refusal::data(format!("no files found at {name}{strays}"), format!("correct the location ({hint}); {remedy}"))
}

fn as_csv() -> String {
    format!(
        "for delimited text {}; \"json\" and \"parquet\" name other formats",
        advice::set(&["source"], "format", "csv")
    )
}
