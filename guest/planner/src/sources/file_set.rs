//! Files that one statement reads.

use std::collections::BTreeMap;

use crate::sql::types::ColumnType;
use crate::stored::facts::{Facts, File, Layout};

/// Files that are read alike.
#[derive(Clone)]
pub(crate) struct FileSet<'a> {
    pub(crate) facts: &'a Facts,
    pub(crate) layout: &'a Layout,
    pub(crate) files: Vec<&'a File>,
}

/// The staging columns that a batch fills, and their values.
pub(crate) struct StagedCopy<'a> {
    pub(crate) file_set: FileSet<'a>,
    pub(crate) columns: Vec<String>,
    pub(crate) values: Vec<String>,
    /// By number, the CSV fields that are not to be read as text.
    pub(crate) types: Vec<(usize, ColumnType)>,
}

impl<'a> FileSet<'a> {
    /// Each run of neighbouring files that share a layout.
    pub(super) fn in_order(facts: &'a Facts) -> Vec<Self> {
        let mut file_sets: Vec<Self> = Vec::new();
        for (index, layout, file) in files_with_records(facts) {
            match file_sets.last_mut() {
                Some(last) if last.layout_index() == index => last.files.push(file),
                _ => file_sets.push(Self { facts, layout, files: vec![file] }),
            }
        }
        file_sets
    }

    /// The files of each layout, wherever they fall.
    pub(super) fn by_layout(facts: &'a Facts) -> Vec<Self> {
        let mut file_sets = BTreeMap::new();
        for (index, layout, file) in files_with_records(facts) {
            file_sets.entry(index).or_insert(Self { facts, layout, files: Vec::new() }).files.push(file);
        }
        file_sets.into_values().collect()
    }

    pub(crate) fn layout_index(&self) -> usize {
        self.files.first().and_then(|file| file.layout).unwrap_or(0)
    }

    pub(super) fn chunks(&self, size: usize) -> Vec<Self> {
        self.files.chunks(size).map(|files| Self { files: files.to_vec(), ..*self }).collect()
    }

    pub(crate) fn path(&self, file: &File) -> String {
        self.facts.path(file)
    }

    /// Sorts `items` by the file that each names. Engines put their own prefix before a path, so the end decides.
    pub(crate) fn by_file<'n, T>(&self, items: impl Iterator<Item = (&'n str, T)>) -> Vec<Vec<T>> {
        let indexes: BTreeMap<String, usize> =
            self.files.iter().enumerate().map(|(at, file)| (self.path(file), at)).collect();
        let mut sorted: Vec<Vec<T>> = self.files.iter().map(|_| Vec::new()).collect();
        for (name, item) in items {
            let found = if self.files.len() == 1 { Some(0) } else { longest_ending(name, &indexes) };
            if let Some(at) = found {
                sorted[at].push(item);
            }
        }
        sorted
    }
}

fn files_with_records(facts: &Facts) -> Vec<(usize, &Layout, &File)> {
    let mut found = Vec::new();
    for file in &facts.files {
        if let Some(index) = file.layout
            && let Some(layout) = facts.layouts.get(index)
        {
            found.push((index, layout, file));
        }
    }
    found
}

fn longest_ending(mut name: &str, indexes: &BTreeMap<String, usize>) -> Option<usize> {
    loop {
        if let Some(at) = indexes.get(name) {
            return Some(*at);
        }
        name = name.split_once('/')?.1;
    }
}
