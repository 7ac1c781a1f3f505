//! Files that the host lists and reads through: on its disk, or fetched.

use snowplan_model::protocol::paths::{is_piped, is_url};
use snowplan_model::protocol::questions::{Answer, Ask, FileSearch, FolderSearch};
use snowplan_model::protocol::text::{Delimited, FileReport, TextFiles, TextFormat};
use snowplan_model::request::{Format, Metadata};

use super::file_set::FileSet;
use super::paths::are_partitioned_alike;
use super::{Files, Found, Head, Listing, Place, RecordedFile, StatsOf};
use crate::ask::questions::{Asked, Questions, misanswered, question};
use crate::spec::options::UTF8;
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
        let pattern =
            if let Selection::Pattern(pattern) = &self.spec.source.selection { Some(pattern.clone()) } else { None };
        let search = FileSearch { path: self.path.into(), pattern };
        let Answer::Files(listed) = questions.look_up("list the files", Ask::ListFiles(search.clone()))? else {
            return Err(misanswered().into());
        };
        let in_folder = listed.is_folder || listed.files.is_empty();
        let folder = if in_folder {
            format!("{}/", self.path.trim_end_matches('/'))
        } else {
            common_folder(listed.files.iter().map(|(path, _)| path.as_str())).into()
        };
        let file = |(path, size): &(String, u64)| File::new(path.strip_prefix(&folder).unwrap_or(path), *size);
        let files = listed.files.iter().map(file).collect();
        let found = match &listed.files[..] {
            _ if in_folder && search.pattern.is_none() => Found::Folder,
            [(only, _)] if only == self.path => Found::Named,
            _ => Found::Matched,
        };
        Ok(Listing { folder, files, found })
    }

    fn holds(&self, questions: &mut Questions, _listing: &Listing, folder: &str, part: &str) -> Asked<bool> {
        let ask = Ask::FolderHolds(FolderSearch { folder: folder.into(), part: part.into() });
        let asked = question(format!("holds {folder}"), "look for a table's log", ask);
        Ok(matches!(questions.answers_to(vec![asked])?[..], [Answer::Paths(ref found)] if !found.is_empty()))
    }

    fn members(&self, questions: &mut Questions, archives: Vec<String>) -> Asked<Option<Vec<(String, u64)>>> {
        let Answer::Files(listed) = questions.look_up("list the files in the archives", Ask::ListMembers(archives))?
        else {
            return Err(misanswered().into());
        };
        Ok(Some(listed.files))
    }

    fn identify(&self, questions: &mut Questions, folder: &str, files: &mut [File]) -> Asked<()> {
        if !describes_files(self.spec) && self.spec.tracking == Tracking::Off && !self.spec.pins_files {
            return Ok(());
        }
        let paths = files.iter().map(|file| format!("{folder}{}", file.name)).collect();
        let Answer::Versions(versions) = questions.look_up("take the files' checksums", Ask::FileVersions(paths))?
        else {
            return Err(misanswered().into());
        };
        for (file, version) in files.iter_mut().zip(versions) {
            file.version = Some(version.sha256);
            file.modified = self.spec.wants(Metadata::ModifiedTime).then(|| version.modified_micros.to_string());
        }
        Ok(())
    }

    fn locate(&self, questions: &mut Questions, _facts: &Facts, files: &[RecordedFile]) -> Asked<Vec<Option<String>>> {
        // An origin is stored as a glob that matches only itself.
        let unescaped = |origin: &String| origin.replace("[*]", "*").replace("[?]", "?").replace("[[]", "[");
        let paths = files.iter().map(|file| file.origin.as_ref().map(unescaped).unwrap_or_default() + &file.path);
        let Answer::Paths(found) =
            questions.look_up("see where the recorded files are", Ask::RealPaths(paths.collect()))?
        else {
            return Err(misanswered().into());
        };
        Ok(found.into_iter().map(|path| Some(path).filter(|path| !path.is_empty())).collect())
    }

    fn heads(&self, questions: &mut Questions, file_set: &FileSet) -> Asked<Vec<Head>> {
        let paths = file_set.files.iter().map(|file| file_set.path(file)).collect();
        let Answer::Heads(heads) = questions.look_up("read the start of each file", Ask::FileHeads(paths))? else {
            return Err(misanswered().into());
        };
        Ok(heads.into_iter().map(|head| Head::new(head, false)).collect())
    }

    fn reports(
        &self,
        questions: &mut Questions,
        files: &[(String, &Layout)],
        stats: StatsOf,
    ) -> Asked<Option<Vec<FileReport>>> {
        let group = |alike: &[(String, &Layout)]| {
            Some(TextFiles {
                paths: alike.iter().map(|(path, _)| path.clone()).collect(),
                format: text_format(alike[0].1)?,
            })
        };
        let runs = files.chunk_by(|one, next| std::ptr::eq(one.1, next.1) && are_partitioned_alike(&one.0, &next.0));
        let ask = match stats {
            StatsOf::EachFile => Ask::FileReports(runs.filter_map(group).collect()),
            StatsOf::AlikeFiles => Ask::SummedReports(runs.filter_map(group).collect()),
        };
        // A footer is read in two ways.
        let id = format!("reports-{}", files.first().map_or(0, |(_, layout)| layout.row_rules.skip_footer));
        let Some(Answer::Reports(reports)) =
            questions.answers_to(vec![question(id, "read each file through", ask)])?.pop()
        else {
            return Err(misanswered().into());
        };
        Ok(Some(reports))
    }

    fn watch(&self, questions: &mut Questions, facts: &Facts) -> Asked<()> {
        let paths = facts.files.iter().map(|file| facts.path(file)).collect();
        questions.look_up("note which files are loaded", Ask::WatchFiles(paths)).map(drop)
    }

    fn can_be_mended(&self) -> bool {
        true
    }

    fn assumed_path(&self) -> &str {
        self.path
    }

    fn place(&self) -> Option<Place> {
        let hint = if is_url(self.path) { "letter case matters" } else { "a relative path starts at the request file" };
        Some(Place { name: self.path.into(), hint })
    }
}

pub(super) fn ignored_options(spec: &Spec) -> impl Iterator<Item = &str> {
    spec.source.options.names().filter(|name| !HONOURED.split_whitespace().any(|known| known == *name))
}

/// Whether the files' paths start at the request's folder.
pub(super) fn is_relative(facts: &Facts) -> bool {
    !facts.folder.starts_with('/')
        && !is_url(&facts.folder)
        && !facts.files.first().is_some_and(|file| is_piped(&facts.path(file)))
}

/// Whether a column says something of the file that only the host knows.
pub(super) fn describes_files(spec: &Spec) -> bool {
    spec.wants(Metadata::ModifiedTime) || spec.wants(Metadata::ContentKey)
}

/// How the host must read a file of this layout. None unless it is text.
pub(super) fn text_format(layout: &Layout) -> Option<TextFormat> {
    let options = &layout.options;
    let csv = match layout.format {
        Format::Json => None,
        Format::Csv => Some(Delimited {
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
            header: layout.header().into_iter().flatten().map(String::from).collect(),
            rules: layout.row_rules,
        }),
        Format::Parquet | Format::Avro | Format::Orc | Format::Delta => return None,
    };
    let encoding = options.text("ENCODING").unwrap_or(UTF8).into();
    Some(TextFormat { encoding, csv, records: layout.records.clone(), sheet: layout.sheet.clone() })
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
