//! A diff as text for people: the counts, the columns that changed, and an aligned sample.

use std::collections::BTreeMap;
use std::fmt::{self, Formatter};

use comfy_table::Table;
use comfy_table::presets::NOTHING;
use snowplan_model::plan::ListedType;

use super::listed::ListedRow;
use super::{Diff, actions};
use crate::util::one_line;

/// Of each action, unless the caller has a limit.
const SAMPLE_ROWS: u64 = 10;
/// Besides the key's. Those that changed come first.
const SAMPLE_COLUMNS: usize = 8;
const CELL_CHARS: usize = 40;
/// Of a run's id.
const ID_CHARS: usize = 12;

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}", one_line(&self.headline()))?;
        if !self.changed_columns.is_empty() && !self.is_story() {
            let columns: Vec<String> =
                self.changed_columns.iter().map(|(name, count)| format!("{name} ({count})")).collect();
            write!(
                f,
                "\ncolumns that {}: {}",
                if self.command == "verify" { "differ" } else { "change" },
                one_line(&columns.join(", "))
            )?;
        }
        let most = self.limit.unwrap_or(if self.is_story() { u64::MAX } else { SAMPLE_ROWS });
        let wanted: u64 = self.counts.values().map(|count| most.min(*count)).sum();
        let mut shown: BTreeMap<String, u64> = BTreeMap::new();
        let is_shown = |row: &ListedRow| {
            let count = shown.entry(row.action.clone()).or_default();
            *count += 1;
            *count <= most
        };
        let rows: Vec<ListedRow> =
            self.listed.rows().flatten().filter(is_shown).take(wanted.try_into().unwrap_or(usize::MAX)).collect();
        if !rows.is_empty() {
            self.sample(f, &rows)?;
        }
        match self.listed.total() - rows.len() as u64 {
            more @ 1.. if !rows.is_empty() => write!(f, "\n… and {more} more"),
            _ => Ok(()),
        }
    }
}

impl Diff {
    fn headline(&self) -> String {
        let count = |action: &str| self.counts.get(action).copied().unwrap_or(0);
        let [first, second, third] = actions(&self.command).map(count);
        let counts = actions(&self.command).map(|action| format!("{} {action}", count(action))).join(", ");
        let (runs, dry) = (self.of_runs.join(", "), if self.dry_run { ", dry run" } else { "" });
        let (what, found) = match self.command.as_str() {
            "diff" if runs.is_empty() => ("if loaded".into(), counts),
            "diff" => (format!("run {runs}"), counts),
            "undo" => (format!("undo of {runs}{dry}"), counts),
            "verify" if self.is_empty() => ("verify".into(), "it is as its files say".into()),
            "erase" => (
                format!("erase{dry}"),
                format!("{first} deleted from the table, {second} from its memory, {third} from its journal"),
            ),
            "why" => {
                let state = match ["is-live", "is-erased", "is-deleted"].map(count) {
                    [(1..), ..] => "is in the table",
                    [_, (1..), _] => "is erased",
                    [.., (1..)] => "is deleted",
                    _ => "is not in the table, and nothing is known of it",
                };
                let changes = first + second + third;
                (
                    "why".into(),
                    format!("the key {state}; {changes} change{} in the journal", if changes == 1 { "" } else { "s" }),
                )
            }
            other => (other.into(), counts),
        };
        format!("{} ({what}): {found}", self.table)
    }

    fn sample(&self, f: &mut Formatter<'_>, rows: &[ListedRow]) -> fmt::Result {
        let columns = &self.listed.listing().columns;
        let has_changed = |row: &ListedRow, at: usize| {
            row.changed.as_ref().is_some_and(|bits| bits.as_bytes().get(at) == Some(&b'1'))
        };
        let (mut places, mut others): (Vec<usize>, Vec<usize>) = (0..columns.len()).partition(|at| columns[*at].is_key);
        others.sort_by_key(|at| !rows.iter().any(|row| has_changed(row, *at)));
        let left_out = others.split_off(others.len().min(SAMPLE_COLUMNS));
        others.sort_unstable();
        places.extend(others);

        let mut table = Table::new();
        let told = if self.is_story() { &["when", "run", "from"][..] } else { &[] };
        let names = places.iter().map(|at| one_line(&columns[*at].name));
        table
            .load_style(NOTHING)
            .set_header(told.iter().chain(&["action"]).map(|name| (*name).to_owned()).chain(names));
        for row in rows {
            let cell = |at: &usize| {
                let side = |cells: &[Option<String>]| {
                    cells.get(*at).and_then(Option::as_deref).map(|text| (text.to_owned(), columns[*at].data_type))
                };
                let (old, new) = (row.before.as_deref().and_then(side), side(row.either()));
                match &new {
                    // Only its key is known.
                    None if ["is-deleted", "is-erased"].contains(&row.action.as_str()) => String::new(),
                    _ if has_changed(row, *at) => {
                        let same = old
                            .iter()
                            .zip(&new)
                            .flat_map(|(old, new)| old.0.chars().zip(new.0.chars()))
                            .take_while(|(a, b)| a == b)
                            .count();
                        let skip = if same < CELL_CHARS { 0 } else { same - CELL_CHARS / 2 };
                        format!("{} -> {}", shown(old, skip), shown(new, skip))
                    }
                    _ => shown(new, 0),
                }
            };
            let origin = origin(row).into_iter().take(told.len());
            table.add_row(origin.chain([row.action.replace('-', " ")]).chain(places.iter().map(cell)));
        }
        table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
        write!(f, "\n\n{}", table.trim_fmt())?;
        if left_out.is_empty() { Ok(()) } else { write!(f, "\n({} more columns are not shown)", left_out.len()) }
    }
}

/// When, by which run and from where a change came.
fn origin(row: &ListedRow) -> [String; 3] {
    let [run_id, kind, at, file, record, line] = row.origin.each_ref().map(Option::as_deref);
    let place = line.map(|line| format!(", line {line}")).or(record.map(|record| format!(", record {record}")));
    let from = match (kind, file) {
        (_, Some(file)) => format!("{}{}", one_line(file), place.unwrap_or_default()),
        (Some("load"), None) => "no row of the batch".into(),
        (kind, None) => kind.unwrap_or_default().into(),
    };
    [at.unwrap_or("now").into(), run_id.unwrap_or_default().chars().take(ID_CHARS).collect(), from]
}

/// A long value is shown from the character `skip` on. Quotes tell text from NULL, and show spaces at its ends.
fn shown(cell: Option<(String, ListedType)>, skip: usize) -> String {
    let Some((text, data_type)) = cell else { return "NULL".into() };
    // An inferred decimal has nine places or more, whatever its values had.
    let is_padded = matches!(data_type, ListedType::Number(9..)) && text.contains('.');
    let text = if is_padded { text.trim_end_matches('0').trim_end_matches('.') } else { &text };
    let mut part = one_line(&text.chars().skip(skip).take(CELL_CHARS).collect::<String>());
    if data_type == ListedType::Text && (text.is_empty() || text == "NULL" || text.trim() != text) {
        part = format!("\"{part}\"");
    }
    let cut = |is_cut| if is_cut { "…" } else { "" };
    format!("{}{part}{}", cut(skip > 0), cut(text.chars().count() > skip + CELL_CHARS))
}
