//! A listing as it arrives from the engine. Its pages go to an unnamed file, with each value in one spelling.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};
use snowplan_model::plan::{ListedTable, ListedType};

use crate::error::Error;
use crate::session::Rows;

/// The columns that say where a change of a story came from, as a page has them.
pub(super) const ORIGINS: [&str; 6] = ["run_id", "run_kind", "recorded_at", "file", "record", "line"];

type Cell = Option<String>;

#[derive(Clone, Debug)]
pub(crate) struct Listed(Arc<ListedParts>);

#[derive(Debug)]
struct ListedParts {
    listing: ListedTable,
    counts: BTreeMap<String, u64>,
    /// One for each column.
    changes: Vec<u64>,
    pages: Mutex<Pages>,
}

#[derive(Debug, Default)]
struct Pages {
    file: Option<File>,
    /// The start and the length of each.
    places: Vec<(u64, usize)>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ListedRow {
    pub(super) action: String,
    /// A 0 or a 1 for each column, if it has both sides.
    pub(super) changed: Cell,
    pub(super) origin: [Cell; 6],
    pub(super) before: Option<Vec<Cell>>,
    pub(super) after: Option<Vec<Cell>>,
}

impl ListedRow {
    /// The side that has its key.
    pub(super) fn either(&self) -> &[Cell] {
        self.after.as_deref().or(self.before.as_deref()).unwrap_or_default()
    }
}

impl Listed {
    pub(crate) fn counted(listing: ListedTable, totals: &Rows) -> Self {
        let (mut counts, mut changes) = (BTreeMap::new(), vec![0; listing.columns.len()]);
        for row in &totals.rows {
            let [Some(action), changed, Some(total), ..] = &row[..] else { continue };
            let total: u64 = total.parse().unwrap_or(0);
            *counts.entry(action.clone()).or_default() += total;
            let bits = changed.iter().flat_map(|bits| bits.bytes());
            changes.iter_mut().zip(bits).filter(|(_, bit)| *bit == b'1').for_each(|(count, _)| *count += total);
        }
        Self(Arc::new(ListedParts { listing, counts, changes, pages: Mutex::default() }))
    }

    pub(crate) fn width(&self) -> usize {
        self.0.listing.columns.len()
    }

    pub(crate) fn total(&self) -> u64 {
        self.0.counts.values().sum()
    }

    /// This blocks.
    pub(crate) fn add(&self, page: Rows) -> Result<(), Error> {
        let rows: Vec<ListedRow> = page.rows.into_iter().map(|cells| self.row(cells)).collect();
        let (bytes, mut pages) = (serde_json::to_vec(&rows).map_err(Error::internal)?, self.pages());
        let mut write = || {
            let file = match &mut pages.file {
                Some(file) => file,
                none => none.insert(tempfile::tempfile()?),
            };
            let start = file.seek(SeekFrom::End(0))?;
            file.write_all(&bytes).map(|()| start)
        };
        let start = write().map_err(unusable)?;
        pages.places.push((start, bytes.len()));
        Ok(())
    }

    fn row(&self, cells: Vec<Cell>) -> ListedRow {
        let mut cells = cells.into_iter();
        let mut next = || cells.next().flatten();
        let (action, changed) = (next().unwrap_or_default(), next());
        let mut origin = [(); 6].map(|()| next());
        origin[2] = origin[2].take().map(|moment| format!("{}Z", moment.replace(' ', "T")));
        let mut side = |data_type| next().map(|text| respelled(text, data_type));
        let (before, after) =
            self.0.listing.columns.iter().map(|own| (side(own.data_type), side(own.data_type))).unzip();
        let (has_before, has_after) = match action.as_str() {
            "deleted" | "extra" => (true, false),
            _ => (changed.is_some(), true),
        };
        ListedRow { action, changed, origin, before: has_before.then_some(before), after: has_after.then_some(after) }
    }

    pub(super) fn listing(&self) -> &ListedTable {
        &self.0.listing
    }

    pub(super) fn counts(&self) -> &BTreeMap<String, u64> {
        &self.0.counts
    }

    pub(super) fn changed_columns(&self) -> Vec<(String, u64)> {
        let named = self.0.listing.columns.iter().map(|column| column.name.clone()).zip(self.0.changes.iter().copied());
        let mut changed: Vec<_> = named.filter(|(_, count)| *count > 0).collect();
        changed.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        changed
    }

    pub(super) fn read_pages(&self) -> impl Iterator<Item = Result<Vec<ListedRow>, Error>> + Send + use<> {
        let (listed, places) = (self.clone(), self.pages().places.clone());
        places.into_iter().map(move |(start, length)| {
            let mut bytes = vec![0; length];
            if let Some(file) = &mut listed.pages().file {
                file.seek(SeekFrom::Start(start)).and_then(|_| file.read_exact(&mut bytes)).map_err(unusable)?;
            }
            serde_json::from_slice(&bytes).map_err(Error::internal)
        })
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = Result<ListedRow, Error>> + use<> {
        self.read_pages().flat_map(|page| match page {
            Ok(rows) => rows.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        })
    }

    fn pages(&self) -> MutexGuard<'_, Pages> {
        self.0.pages.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl PartialEq for Listed {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Listed {}

fn unusable(error: io::Error) -> Error {
    let message = format!("cannot keep the rows in {}: {error}", std::env::temp_dir().display());
    Error::refused(message, "make room there, or name another folder in the environment variable TMPDIR")
}

/// The engines pad fractions and write offsets and exponents differently.
fn respelled(text: String, data_type: ListedType) -> String {
    match data_type {
        ListedType::Number(1..) if text.starts_with('.') || text.starts_with("-.") => text.replacen('.', "0.", 1),
        ListedType::Float => match text.parse::<f64>() {
            Ok(number) => serde_json::Number::from_f64(number).map_or(number.to_string(), |finite| finite.to_string()),
            Err(_) => text,
        },
        ListedType::Time | ListedType::Timestamp | ListedType::Instant => {
            let (date, clock) = text.split_once(' ').unwrap_or(("", &text));
            let (clock, offset) = clock.split_at(clock.find(['Z', '+', '-']).unwrap_or(clock.len()));
            let (time, fraction) = clock.split_once('.').unwrap_or((clock, ""));
            // Such as infinity, or a year before Christ.
            if time.len() != "00:00:00".len() || !time.starts_with(|c: char| c.is_ascii_digit()) {
                return text;
            }
            let fraction = fraction.trim_end_matches('0');
            let mark = |part: &str, mark| if part.is_empty() { "" } else { mark };
            let offset = match offset {
                "+00" | "+00:00" => "Z".into(),
                hours if hours.len() == 3 => format!("{hours}:00"),
                other => other.into(),
            };
            format!("{date}{}{time}{}{fraction}{offset}", mark(date, "T"), mark(fraction, "."))
        }
        ListedType::Boolean
        | ListedType::Number(_)
        | ListedType::Text
        | ListedType::Binary
        | ListedType::Date
        | ListedType::Json => text,
    }
}
