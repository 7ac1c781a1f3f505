//! Delta, Iceberg and Hudi tables. Only the log says which of their files are current, and the host reads only Delta's.

use snowplan_model::protocol::Refusal;
use snowplan_model::protocol::paths::is_url;
use snowplan_model::request::Format;

use crate::ask::questions::{Asked, Questions};
use crate::base::advice;
use crate::sources::{Files, Found, Listing};
use crate::spec::Spec;
use crate::spec::source::Selection;
use crate::stored::facts::File;

/// Each kind, the folder of its log in the table's own, and what a name in that holds.
const LOGS: [(&str, &str, &str); 3] = [
    ("a Delta", "_delta_log/", ".json"),
    ("an Iceberg", "metadata/", ".metadata.json"),
    ("a Hudi", ".hoodie/", "hoodie."),
];

/// A listing that has the table as its one file, if `listing` is all of a Delta table that the host can read.
pub(super) fn as_delta(spec: &Spec, format: Option<Format>, listing: &Listing) -> Result<Option<Listing>, Refusal> {
    let is_whole =
        spec.source.is_local() && matches!(spec.source.selection, Selection::All) && listing.found == Found::Folder;
    let has_log = listing.files.iter().any(|file| file.name.starts_with(LOGS[0].1));
    if !(is_whole && has_log && format.is_none_or(|own| [Format::Delta, Format::Parquet].contains(&own))) {
        let advice =
            "name the folder that holds _delta_log, in path or in url, with no files, pattern or storage_integration";
        let refusal = || Refusal::data("source.format is delta, and the source is no whole Delta table", advice);
        return if format == Some(Format::Delta) { Err(refusal().at(&["source", "format"])) } else { Ok(None) };
    }
    let table = listing.folder.trim_end_matches('/');
    let (folder, name) = table.split_at(table.rfind('/').map_or(0, |slash| slash + 1));
    // Its folder's size would change with a vacuum, which changes no row.
    Ok(Some(Listing { folder: folder.into(), files: vec![File::new(name, 1)], found: Found::Named }))
}

pub(super) fn refuse(spec: &Spec, files: &dyn Files, questions: &mut Questions, listing: &Listing) -> Asked<()> {
    let Some(first) = listing.files.iter().find(|file| super::format_of(&file.name).is_some_and(|own| !own.is_text()))
    else {
        return Ok(());
    };
    if listing.found == Found::Named {
        return Ok(());
    }
    let path = format!("{}{}", listing.folder, first.name);
    let mut folders: Vec<&str> = path.split_inclusive('/').collect();
    let name = folders.pop().unwrap_or_default();
    while folders.pop_if(|folder| folder.contains('=')).is_some() {}
    for (kind, log, part) in LOGS {
        let is_iceberg = log == "metadata/";
        let table = folders[..folders.len() - usize::from(is_iceberg && folders.last() == Some(&"data/"))].concat();
        let is_listed = listing
            .files
            .iter()
            .any(|file| format!("/{}", file.name).contains(&format!("/{log}")) && file.name.contains(part));
        // In a stage each look takes a statement, so the file's name must give a reason for it.
        let is_likely = match is_iceberg {
            true => name.split('-').next().is_some_and(|task| task.len() == 5 && task.parse::<u32>().is_ok()),
            false => log == "_delta_log/" && name.starts_with("part-"),
        };
        let is_unseen = listing.found == Found::Matched || table.len() < listing.folder.len();
        let may_look = is_unseen && (is_likely || spec.source.is_local());
        if is_listed || (may_look && files.holds(questions, listing, &format!("{table}{log}"), part)?) {
            let export = "export the table's current rows to another folder with its own tools, and load that";
            let whole = match table.trim_end_matches('/') {
                _ if log != LOGS[0].1 => export.into(),
                _ if !spec.source.is_local() => {
                    format!("have snowplan read it: name it in url, with no storage_integration; or {export}")
                }
                folder if is_url(folder) => format!("{}, with no pattern", advice::set(&["source"], "url", folder)),
                folder => format!(
                    "{}, with no pattern",
                    advice::set(&["source"], "path", if folder.is_empty() { "." } else { folder })
                ),
            };
            let message = format!("{path} belongs to {kind} table, whose folder holds old and deleted rows too");
            return Err(Refusal::data(message, format!("{whole}; or list its current files in source.files")).into());
        }
    }
    Ok(())
}
