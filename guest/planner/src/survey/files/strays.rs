//! Tells a folder's data from what lies beside it.

use std::collections::BTreeSet;

use snowplan_model::protocol::Refusal;
use snowplan_model::protocol::paths::{is_archive, is_member};

use super::format_of;
use crate::base::{advice, file_names, words};
use crate::spec::Spec;
use crate::stored::facts::File;

/// What programs call a file that they are still writing, or have put aside.
const LEFTOVERS: [&str; 11] = [
    ".part",
    ".partial",
    ".crdownload",
    ".filepart",
    ".tmp",
    ".inprogress",
    "._copying_",
    ".bak",
    ".orig",
    ".swp",
    "~",
];

/// Other extensions than these belong to documents, checksums and programs.
const MAY_HOLD_ROWS: [&str; 12] =
    ["txt", "dat", "data", "xlsx", "xlsm", "xls", "xlsb", "ods", "zip", "gz", "zst", "bz2"];

/// Writers such as Spark keep checksums, logs and unfinished parts beside the data.
pub(super) fn is_hidden(path: &str, has_data_extension: bool) -> bool {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    folders.split('/').any(|folder| folder.starts_with(['.', '_']) && ![".", ".."].contains(&folder))
        || name.starts_with('.')
        || (name.starts_with('_') && !has_data_extension)
}

pub(super) fn is_leftover(name: &str) -> bool {
    LEFTOVERS.iter().any(|ending| name.to_lowercase().ends_with(ending))
}

pub(super) fn is_document(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default().to_lowercase();
    name.starts_with("~$") || ["readme", "license", "licence"].contains(&stem(&name))
}

/// Refuses a folder in which a file that is left out may hold rows of the table.
pub(super) fn refuse_data(spec: &Spec, loaded: &[File], left_out: &[File]) -> Result<(), Refusal> {
    if loaded.is_empty() {
        return Ok(());
    }
    let names: Vec<&str> = loaded.iter().map(|file| file.name.as_str()).collect();
    let leave_out = |others: &[&str]| match file_names::pattern(&names, others) {
        Some(pattern) => advice::set(&["source"], "pattern", pattern),
        None => "pick the files with source.pattern".into(),
    };
    let has_name = |file: &&File, part: &str| file.name.split('/').any(|own| own == part);
    if let Some(file) = left_out.iter().filter(|file| file.size > 0).find(|file| has_name(file, "_temporary"))
        && !left_out.iter().any(|file| has_name(&file, "_SUCCESS"))
    {
        let message = format!("{} is still being written, or its job has failed", file.name);
        return Err(Refusal::data(
            message,
            format!("let the job finish; to load the finished files {}", leave_out(&[])),
        ));
    }
    let stems: BTreeSet<&str> = names.iter().map(|name| stem(name)).collect();
    let is_doubtful = |file: &&File| {
        let name = file.name.rsplit('/').next().unwrap_or_default().to_lowercase();
        let extension = name.rsplit_once('.').map_or("", |(_, own)| own);
        let may_hold_rows = MAY_HOLD_ROWS.contains(&extension)
            || extension.chars().all(|c| c.is_ascii_digit())
            || format_of(&name).is_some();
        // The request has chosen among formats; and a namesake is what a loaded file was made from.
        let is_chosen =
            spec.source.format.is_some() || (stems.contains(stem(&file.name)) && name.matches('.').count() == 1);
        file.size > 0 && may_hold_rows && !(is_chosen || is_document(&file.name) || is_hidden(&file.name, false))
    };
    let doubtful: Vec<&str> = left_out.iter().filter(is_doubtful).map(|file| file.name.as_str()).collect();
    if doubtful.is_empty() {
        return Ok(());
    }
    let all = match doubtful.iter().any(|name| super::workbooks::is_workbook(spec, name)) {
        true => advice::set(&["source"], "pattern", ".*[.](csv|xls[xm]|XLS[XM])"),
        false if doubtful.iter().any(|name| is_archive(name)) && !doubtful.iter().any(|name| is_member(name)) => {
            advice::set(
                &["source"],
                "pattern",
                file_names::pattern(&[&names[..], &doubtful].concat(), &[]).unwrap_or(".*".into()),
            )
        }
        false => advice::set(&["source"], "format", "csv"),
    };
    Err(Refusal::data(
        format!("the folder has files that may hold rows, and would be left out: {}", words::some(&doubtful)),
        format!("to leave them out {}; to load them too {all}", leave_out(&doubtful)),
    ))
}

fn stem(path: &str) -> &str {
    let start = path.rfind('/').map_or(0, |slash| slash + 1);
    &path[..path[start..].find('.').map_or(path.len(), |dot| start + dot)]
}
