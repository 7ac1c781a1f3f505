//! Tells a folder of several tables from a folder of one table's files.
//!
//! | The folder has                                        | Tables                                 |
//! |-------------------------------------------------------|----------------------------------------|
//! | `orders/…`, `customers/…`                             | One for each subfolder                 |
//! | `orders_2026-01.csv`, `orders_2026-02.csv`, `vat.csv` | One for each name, without its number  |
//! | `dt=2026-01-02/…`, or `2026/…`                        | One                                    |
//! | `jan.csv`, `feb.csv`                                  | One, if they have most columns in common |

use std::collections::{BTreeMap, BTreeSet};

use super::Draft;
use super::trial::Trials;
use crate::request::table_for;

/// More names than this are those of one table's files.
const MOST_TABLES: usize = 200;

#[derive(Clone, Default)]
pub(super) struct FileGroup {
    /// A path, a URL or a stage.
    pub(super) source: String,
    pub(super) pattern: Option<String>,
    /// Of its data files, from its folder.
    pub(super) names: Vec<String>,
    /// The only files that trials read, if not all.
    pub(super) sample: Option<Vec<String>>,
}

impl FileGroup {
    /// Its subfolder of this name.
    pub(super) fn below(&self, folder: &str) -> Self {
        let names = self.names.iter().filter_map(|name| name.strip_prefix(folder)?.strip_prefix('/'));
        let source = format!("{}/{folder}/", self.source.trim_end_matches('/'));
        Self { source, names: names.map(String::from).collect(), ..Self::default() }
    }
}

/// Each with its name. Empty if the names show that the files are one table's.
pub(super) fn tables_in(whole: &FileGroup) -> Vec<(String, FileGroup)> {
    if whole.source.contains(['*', '?']) || whole.names.len() < 2 {
        return Vec::new();
    }
    let (mut folders, mut stems) = (BTreeSet::new(), BTreeMap::<&str, Vec<String>>::new());
    for name in &whole.names {
        match name.split_once('/') {
            _ if !name.starts_with(char::is_alphabetic) => return Vec::new(),
            Some((folder, _)) if folder.contains('=') => return Vec::new(),
            Some((folder, _)) => drop(folders.insert(folder)),
            None => stems.entry(stem(name)).or_default().push(name.clone()),
        }
    }
    if let (Some(only), 1, 0) = (folders.first(), folders.len(), stems.len()) {
        return tables_in(&whole.below(only));
    }
    let mut tables: Vec<_> = folders.iter().map(|folder| (table_for(folder), whole.below(folder))).collect();
    for (stem, names) in stems {
        let is_numbered = names.iter().any(|name| !name[stem.len()..].starts_with('.'));
        let files = match &names[..] {
            [only] if !is_numbered => {
                let source = format!("{}/{only}", whole.source.trim_end_matches('/'));
                FileGroup { source, names, ..FileGroup::default() }
            }
            _ => {
                let pattern = format!("(.*/)?{}([-_ ]?[0-9]|[.])[^/]*", regex_lite::escape(stem));
                FileGroup { pattern: Some(pattern), names, ..whole.clone() }
            }
        };
        tables.push((table_for(stem), files));
    }
    let is_distinct = tables.iter().map(|(name, _)| name).collect::<BTreeSet<_>>().len() == tables.len();
    if is_distinct && tables.len() <= MOST_TABLES { tables } else { Vec::new() }
}

/// What comes before the extension, and before any counter or date.
fn stem(name: &str) -> &str {
    let name = name.split('.').next().unwrap_or(name);
    let starts_number = |at: &usize| match name.as_bytes()[*at..] {
        [b'-' | b'_' | b' ', next, ..] => next.is_ascii_digit(),
        ref rest => rest.get(..4).is_some_and(|year| year.iter().all(u8::is_ascii_digit)),
    };
    (1..name.len()).find(starts_number).map_or(name, |at| &name[..at])
}

impl Trials<'_> {
    /// Whether the first file of each shares most of its columns with that of the first.
    pub(super) async fn are_alike(&mut self, tables: &[(String, FileGroup)]) -> bool {
        let mut first: Option<BTreeSet<String>> = None;
        for (table, files) in tables {
            // Events have the same fields whatever their table, and a Delta table has no first file.
            if files.names.iter().any(|name| name.contains("_delta_log/")) {
                return false;
            }
            let sample = files.names.get(..1).filter(|_| files.source.ends_with('/') || files.pattern.is_some());
            let files = FileGroup { sample: sample.map(Vec::from), ..files.clone() };
            let mut draft = Draft { table: table.clone(), files, ..Draft::default() };
            if !matches!(self.as_log(&draft).await, Ok(None)) || self.settle(&mut draft).await.is_err() {
                return false;
            }
            let own: BTreeSet<String> = draft.columns.iter().map(|column| column.name.to_lowercase()).collect();
            let first = first.get_or_insert_with(|| own.clone());
            if 2 * first.intersection(&own).count() <= first.union(&own).count() {
                return false;
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_say_which_files_go_together() {
        for (names, tables) in [
            ("orders/a.csv lines/2026/b.csv", "lines orders"),
            ("shop/orders/LOAD00000001.csv shop/lines/LOAD00000001.csv", "lines orders"),
            ("order_2026.csv order_2027.csv order_items-1.csv s3_log20260102.csv", "order order_items s3_log"),
            ("dt=1/a.csv dt=2/a.csv", ""),
            ("2026/a.csv 2027/a.csv", ""),
            ("_delta_log/0.json part-0.parquet", ""),
            ("part-0.csv part-1.csv", "part"),
        ] {
            let names = names.split(' ').map(String::from).collect();
            let found = tables_in(&FileGroup { source: "in".into(), names, ..FileGroup::default() });
            assert_eq!(found.into_iter().map(|(name, _)| name).collect::<Vec<_>>().join(" "), tables);
        }
    }
}
