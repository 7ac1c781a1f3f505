//! The shape of the source, which only reading it can show.

mod code;
mod host;
mod planner;

use std::fs;
use std::path::Path;

use crate::support::site::repository;

#[test]
fn no_folder_of_code_holds_more_than_15_files() {
    fn check(folder: &Path) {
        let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        let (folders, files): (Vec<_>, Vec<_>) = entries.partition(|path| path.is_dir());
        assert!(files.len() <= 15, "{} has {} files", folder.display(), files.len());
        folders.iter().filter(|inner| !inner.ends_with("__pycache__")).for_each(|inner| check(inner));
    }
    for top in ["bench", "guest", "host", "python", "tests/e2e", "tests/standin", "tools"] {
        check(&repository().join(top));
    }
}
