//! Which text files the host joins in one copy. DuckDB prepares every column anew for each file that it opens, and a
//! copy of its own costs a statement, so many small files would cost far more than their rows.

use snowplan_model::request::Format;

use super::files::host_opens;
use super::records::{field_names, reads_keys_directly};
use crate::sources::file_set::FileSet;
use crate::sources::local;
use crate::spec::Spec;

const FEWEST_FILES: usize = 8;
/// Bounds the room that a copy takes.
const MOST_BYTES: u64 = 64 << 20;
/// Files that need no copy are joined if they have so many columns between them, with no more bytes than this in each.
const FEWEST_COLUMNS: u64 = 10_000;
const MOST_BYTES_IN_COLUMN: u64 = 2000;

pub(super) fn is_joined(spec: &Spec, file_set: &FileSet) -> bool {
    let (layout, files) = (file_set.layout, &file_set.files);
    let bytes = files.iter().map(|file| file.size).fold(0, u64::saturating_add);
    let columns = files.len() as u64 * layout.width.max(layout.fields.len()) as u64;
    let is_worth_it = layout.needs_copy || (columns >= FEWEST_COLUMNS && bytes / columns <= MOST_BYTES_IN_COLUMN);
    // The file's number is one more key, which a whole record would show.
    let is_keyed = || layout.format == Format::Json && reads_keys_directly(spec, layout, &field_names(layout));
    let is_possible =
        || (layout.format == Format::Csv || is_keyed()) && layout.sheet.is_none() && !local::describes_files(spec);
    is_worth_it
        && files.len() >= FEWEST_FILES
        && is_possible()
        && bytes <= MOST_BYTES
        && !files.iter().any(|file| host_opens(&file_set.path(file)))
}

/// Splits files that need a copy into those that share one.
pub(super) fn sharing_copies<'a>(spec: &Spec, file_set: &FileSet<'a>) -> Vec<FileSet<'a>> {
    let (mut parts, mut bytes): (Vec<FileSet>, u64) = (Vec::new(), 0);
    for file in &file_set.files {
        bytes = bytes.saturating_add(file.size);
        match parts.last_mut() {
            Some(last) if bytes <= MOST_BYTES => last.files.push(file),
            _ => {
                parts.push(FileSet { files: vec![file], ..*file_set });
                bytes = file.size;
            }
        }
    }
    parts.into_iter().flat_map(|part| if is_joined(spec, &part) { vec![part] } else { part.chunks(1) }).collect()
}
