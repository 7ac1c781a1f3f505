//! Takes a zip archive for a folder of its members.

use regex_lite::Regex;
use snowplan_model::protocol::Refusal;
use snowplan_model::protocol::paths::is_archive;

use super::format_of;
use super::strays::is_hidden;
use crate::ask::questions::{Asked, Questions};
use crate::sources::{Files, Found, Listing};
use crate::spec::Spec;
use crate::spec::source::Selection;
use crate::stored::facts::File;

pub(super) fn open(spec: &Spec, files: &dyn Files, questions: &mut Questions, listing: &mut Listing) -> Asked<()> {
    let is_folder = listing.found == Found::Folder;
    // Beside other data files, an archive may be what they were unpacked from.
    if is_folder && listing.files.iter().any(|file| format_of(&file.name).is_some() && !is_hidden(&file.name, true)) {
        return Ok(());
    }
    let is_wanted = |file: &mut File| is_archive(&file.name) && !(is_folder && is_hidden(&file.name, true));
    let path = |file: File| format!("{}{}", listing.folder, file.name);
    let archives: Vec<String> = listing.files.extract_if(.., is_wanted).map(path).collect();
    let Some(first) = archives.first() else { return Ok(()) };
    let Some(mut members) = files.members(questions, archives.clone())? else {
        let message = format!("{first} is a zip archive, which Snowflake cannot open in a stage");
        return Err(Refusal::data(
            message,
            "have snowplan read it: name it in path, or in url with no storage_integration",
        )
        .into());
    };
    if let Selection::Pattern(pattern) = &spec.source.selection
        && let Ok(pattern) = Regex::new(&format!("^(?:{pattern})$"))
        && !pattern.is_match(first)
    {
        members.retain(|(path, _)| pattern.is_match(path));
    }
    if listing.found == Found::Named {
        (listing.folder, listing.found) = (format!("{first}/"), Found::Folder);
    }
    let file = |(path, size): &(String, u64)| File::new(path.strip_prefix(&listing.folder).unwrap_or(path), *size);
    listing.files.extend(members.iter().map(file));
    Ok(())
}
