//! Holds the first row of each CSV file to what the request says of headers. No message shows a field of a row that
//! may be data, and so a hidden value.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use snowplan_model::plan::Note;
use snowplan_model::protocol::Refusal;
use snowplan_model::suggestion::Suggestion;

use super::csv::FirstRow;
use super::positions::{columns_in_order, numbered_columns, numbers_as_names};
use crate::base::{advice, words};
use crate::spec::Spec;
use crate::stored::facts::Facts;

pub(crate) struct Headed {
    pub(crate) path: String,
    pub(crate) first: Rc<[String]>,
    pub(crate) first_row: FirstRow,
    pub(crate) later_header: Option<usize>,
    pub(crate) units_end: Option<usize>,
}

impl Headed {
    fn names(&self) -> BTreeSet<String> {
        self.first.iter().map(|name| name.trim().to_uppercase()).filter(|name| !name.is_empty()).collect()
    }
}

/// Refuses a file whose header is a row of data, or has a row of units below it.
pub(crate) fn check_present(
    spec: &Spec,
    facts: &Facts,
    files: &[Headed],
    expected: &BTreeSet<String>,
    notes: &mut Vec<Note>,
) -> Result<(), Refusal> {
    let mut uses: BTreeMap<String, usize> = expected.iter().map(|name| (name.clone(), 1)).collect();
    for alike in files.chunk_by(|one, next| one.first == next.first) {
        alike[0].names().into_iter().for_each(|name| *uses.entry(name).or_default() += alike.len());
    }
    let is_used = |name: &str| !name.is_empty() && uses[&name.to_uppercase()] > 1;
    let is_shared = |file: &Headed| file.first.iter().any(|name| is_used(name.trim()));
    // Beside a file whose header is borne out, one as wide that shares no name has none.
    let (mut sure_widths, mut strangers) = (BTreeSet::new(), BTreeMap::<usize, usize>::new());
    for file in files.iter().filter(|file| file.first_row != FirstRow::Data) {
        if is_shared(file) {
            sure_widths.insert(file.first.len());
        } else {
            *strangers.entry(file.first.len()).or_default() += 1;
        }
    }
    let is_mixed = !sure_widths.is_empty() || !strangers.is_empty();
    let mut doubtful = Vec::new();
    for file in files {
        let (width, is_stranger) = (file.first.len(), !is_shared(file));
        let is_doubtful = file.first_row == FirstRow::Doubtful;
        let is_like_others = is_stranger && width > 1 && sure_widths.contains(&width);
        let is_like_table = is_stranger && is_doubtful && !spec.recreate && facts.table.live_columns().len() == width;
        if file.first_row == FirstRow::Data || is_like_others || is_like_table {
            return Err(no_header(spec, facts, file, is_mixed && files.len() > 1));
        }
        if let Some(line) = file.units_end {
            return Err(units(file, line));
        }
        if is_doubtful || (is_stranger && width > 1 && strangers[&width] > 1) {
            doubtful.push(&file.path);
        }
    }
    if !doubtful.is_empty() {
        notes.push(Note::detail(format!(
            "{}: took the first row for the header, though it may be data; if it is the header, {}",
            words::some(doubtful),
            set_header(true)
        )));
    }
    Ok(())
}

fn units(file: &Headed, line: usize) -> Refusal {
    let names: Vec<&str> = file.first.iter().map(|name| name.trim()).collect();
    let (skip, columns) =
        (advice::set(&["source"], "skip_lines", line as u64), advice::set(&[], "target_columns", names));
    Refusal::data(
        format!("{}, line {line}: the row has words, such as units, where every other has numbers or dates", file.path),
        format!(
            "to leave it out {skip}, and {}, and {columns}; if it is a row, {}",
            set_header(false),
            set_header(true)
        ),
    )
}

fn no_header(spec: &Spec, facts: &Facts, file: &Headed, others_have_one: bool) -> Refusal {
    let (mut headless, mut suggestions) = (set_header(false), Vec::new());
    if columns_in_order(spec, facts).len() != file.first.len() {
        if facts.table.columns.is_none() && spec.columns.is_empty() && spec.keys.is_empty() {
            headless.push_str(&format!(", and {}", numbered_columns(&file.path, file.first.len())));
            if !others_have_one {
                let names = advice::settled(
                    "target_columns",
                    numbers_as_names(&file.path, file.first.len()),
                    "name the fields, in order",
                );
                suggestions.push(Suggestion { key: vec!["target_columns".into()], ..names });
                suggestions.push(advice::settled("header", false, "the first row is data"));
            }
        } else {
            headless.push_str(", and list one column for each field, in order, in target_columns");
        }
    }
    if others_have_one {
        headless = format!("give it a header like the other files, or load it apart from them and {headless}");
    }
    if let Some(lines) = file.later_header {
        let skip = advice::set(&["source"], "skip_lines", lines as u64);
        headless = format!("if line {} is the header, {skip}; otherwise {headless}", lines + 1);
        suggestions = vec![advice::choice("skip_lines", [lines as u64], "the header may come after some labels")];
    }
    let refusal = Refusal::data(
        format!("{} has no header: its first row looks like data", file.path),
        format!("{headless}; if that row does hold the names, {}", set_header(true)),
    );
    Refusal { suggestions, ..refusal }
}

/// Refuses a file that has a header after all, which would be loaded as a row.
pub(crate) fn check_absent(spec: &Spec, facts: &Facts, files: &[Headed]) -> Result<(), Refusal> {
    let columns: BTreeSet<String> =
        columns_in_order(spec, facts).iter().map(|name| name.trim().to_uppercase()).collect();
    for file in files {
        if file.names().intersection(&columns).count() * 2 > file.first.len() {
            return Err(Refusal::data(
                format!("source.header is false, but the first row of {} holds the names of the columns", file.path),
                format!("load it apart from any files that have no header, and {}", set_header(true)),
            ));
        }
    }
    Ok(())
}

fn set_header(value: bool) -> String {
    advice::set(&["source"], "header", value)
}
