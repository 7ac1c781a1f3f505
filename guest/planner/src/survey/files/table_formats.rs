//! Refuses the files of a Delta, Iceberg or Hudi table. Only its log says which of them are current.

use snowplan_model::protocol::Refusal;

use crate::ask::questions::{Asked, Questions};
use crate::sources::{Files, Found, Listing};
use crate::spec::Spec;

/// Each kind, the folder of its log in the table's own, and what a name in that holds.
const LOGS: [(&str, &str, &str); 3] = [
    ("a Delta", "_delta_log/", ".json"),
    ("an Iceberg", "metadata/", ".metadata.json"),
    ("a Hudi", ".hoodie/", "hoodie."),
];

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
            return Err(Refusal::data(
                format!("{path} belongs to {kind} table, whose folder holds old and deleted rows too"),
                "export the table's current rows to another folder with its own tools, and load that; or list its current \
                 files in source.files",
            )
            .into());
        }
    }
    Ok(())
}
