//! Files on the host's disk, which the host lists and reads through.

use snowplan_model::protocol::handed::is_piped;
use snowplan_model::protocol::text::{Delimited, FileReport, TextFormat};
use snowplan_model::protocol::{Lookup, Refusal};

use super::file_set::FileSet;
use super::{Files, Found, Head, Listing, Place};
use crate::ask::questions::{Asked, Questions, ReplyRow, lookup};
use crate::spec::choices::{FileType, Provenance};
use crate::spec::source::Selection;
use crate::spec::{Spec, Tracking};
use crate::stored::facts::{Facts, File, Layout};

/// The file format options that have a meaning for local files.
const HONOURED: &str = "DATE_FORMAT ENCODING ESCAPE FIELD_DELIMITER FIELD_OPTIONALLY_ENCLOSED_BY NULL_IF PARSE_HEADER \
                        RECORD_DELIMITER SKIP_HEADER TIMESTAMP_FORMAT TRIM_SPACE";

pub(super) struct LocalFiles<'a> {
    pub(super) spec: &'a Spec,
    pub(super) path: &'a str,
}

impl Files for LocalFiles<'_> {
    fn list(&self, questions: &mut Questions) -> Asked<Listing> {
        let mut arguments = vec![self.path.to_owned()];
        if let Selection::Pattern(pattern) = &self.spec.source.selection {
            arguments.push(pattern.clone());
        }
        let by_pattern = arguments.len() > 1;
        let reply = questions.ask(lookup(Lookup::ListFiles, "list the files", arguments))?;
        let in_folder = reply.rows().all(|row| row.text("found_by") == "folder");
        let folder = if in_folder {
            format!("{}/", self.path.trim_end_matches('/'))
        } else {
            common_folder(reply.rows().map(|row| row.text("name"))).into()
        };
        let mut files = Vec::new();
        for row in reply.rows() {
            let path = row.text("name");
            files.push(File::new(path.strip_prefix(&folder).unwrap_or(path), row.number("size")));
        }
        Ok(Listing { folder, files, found: if in_folder && !by_pattern { Found::Folder } else { Found::Named } })
    }

    fn identify(&self, questions: &mut Questions, folder: &str, files: &mut [File]) -> Asked<()> {
        if !describes_files(self.spec) && self.spec.tracking == Tracking::Off {
            return Ok(());
        }
        let paths = files.iter().map(|file| format!("{folder}{}", file.name)).collect();
        let reply = questions.ask(lookup(Lookup::FileVersions, "take the files' checksums", paths))?;
        for (file, row) in files.iter_mut().zip(reply.rows()) {
            file.version = row.get("sha256").map(String::from);
            if self.spec.wants(Provenance::ModifiedTime) {
                file.modified = row.get("modified").map(String::from);
            }
        }
        Ok(())
    }

    fn heads(&self, questions: &mut Questions, file_set: &FileSet) -> Asked<Vec<Head>> {
        let encoding = file_set.layout.options.text("ENCODING");
        let mut arguments = vec![encoding.unwrap_or_default().to_owned()];
        arguments.extend(file_set.files.iter().map(|file| file_set.path(file)));
        let reply = questions.ask(lookup(Lookup::FileHeads, "read the start of each file", arguments))?;
        let mut heads = Vec::new();
        for row in reply.rows() {
            heads.push(Head {
                text: row.text("head").into(),
                encoding: encoding.map(String::from),
                sample: sample(&row),
                complete: row.text("complete") == "true",
            });
        }
        Ok(heads)
    }

    fn reports(&self, questions: &mut Questions, files: &[(String, &Layout)]) -> Asked<Option<Vec<FileReport>>> {
        let mut arguments = Vec::new();
        for (path, layout) in files {
            arguments.extend([path.clone(), reading(layout).unwrap_or_default()]);
        }
        let reply = questions.ask(lookup(Lookup::FileReports, "read each file through", arguments))?;
        let mut reports = Vec::new();
        for row in reply.rows() {
            reports.push(serde_json::from_str(row.text("census")).map_err(|error| {
                Refusal::request(format!("the host's answer is damaged: {error}"), "upgrade the host")
            })?);
        }
        Ok(Some(reports))
    }

    fn watch(&self, questions: &mut Questions, facts: &Facts) -> Asked<()> {
        let paths = facts.files.iter().map(|file| facts.path(file)).collect();
        questions.ask(lookup(Lookup::WatchFiles, "note which files are loaded", paths)).map(drop)
    }

    fn can_be_mended(&self) -> bool {
        true
    }

    fn assumed_path(&self) -> &str {
        self.path
    }

    fn place(&self) -> Option<Place> {
        Some(Place { name: self.path.into(), hint: "a relative path starts at the request file" })
    }
}

pub(super) fn ignored_options(spec: &Spec) -> impl Iterator<Item = &str> {
    spec.source.options.names().filter(|name| !HONOURED.split_whitespace().any(|known| known == *name))
}

/// Whether the files' paths start at the request's folder.
pub(super) fn is_relative(facts: &Facts) -> bool {
    !facts.folder.starts_with('/') && !facts.files.first().is_some_and(|file| is_piped(&facts.path(file)))
}

/// Whether a column says something of the file that only the host knows.
pub(super) fn describes_files(spec: &Spec) -> bool {
    spec.wants(Provenance::ModifiedTime) || spec.wants(Provenance::ContentKey)
}

/// How the host must read a file of this layout. None unless it is text.
pub(super) fn reading(layout: &Layout) -> Option<String> {
    let options = &layout.options;
    let csv = match layout.format {
        FileType::Json => None,
        FileType::Csv => Some(Delimited {
            separator: options.text("FIELD_DELIMITER").unwrap_or(",").into(),
            line_break: match options.text("RECORD_DELIMITER") {
                None | Some("" | "\n" | "\r\n" | "\r") => None,
                Some(other) => Some(other.into()),
            },
            quote: options.character("FIELD_OPTIONALLY_ENCLOSED_BY"),
            escape: options.character("ESCAPE"),
            trim: options.flag("TRIM_SPACE") == Some(true),
            skip_lines: options.number("SKIP_HEADER").unwrap_or(0) as usize,
            skip_records: layout.skip_records,
            width: layout.width,
            rules: layout.row_rules,
        }),
        FileType::Parquet | FileType::Avro | FileType::Orc => return None,
    };
    let encoding = options.text("ENCODING").unwrap_or("UTF8").into();
    serde_json::to_string(&TextFormat { encoding, csv, records: layout.records.clone(), sheet: layout.sheet.clone() })
        .ok()
}

fn common_folder<'a>(mut paths: impl Iterator<Item = &'a str>) -> &'a str {
    let mut folder = parent(paths.next().unwrap_or_default());
    for path in paths {
        while !parent(path).starts_with(folder) {
            folder = parent(folder);
        }
    }
    folder
}

/// Ends in a slash, or is empty.
fn parent(path: &str) -> &str {
    &path[..path.trim_end_matches('/').rfind('/').map_or(0, |slash| slash + 1)]
}

/// A host that gives no sample has counted instead, and one accent then stands for stray bytes beyond the head.
fn sample(row: &ReplyRow) -> String {
    match row.get("sample") {
        Some(sample) => sample.into(),
        None if row.number("stray_bytes") <= row.number("utf8_characters").saturating_mul(10) => String::new(),
        None => format!("{} é", row.text("head")),
    }
}
