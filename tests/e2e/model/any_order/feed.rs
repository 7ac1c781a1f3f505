//! Changes and snapshots from a seed, and the files and requests that carry them.

use serde_json::{Map, Value, json};

use crate::support::dice::Dice;

pub(super) const CELLS: [&str; 3] = ["a", "b", "c"];
/// What `b` holds if no change has set it, in a table that has a default.
pub(super) const DEFAULT: char = 'q';
const PLACEHOLDER: &str = "__same";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Target {
    HardDeletes,
    SoftDeletes,
    History,
    Snapshots,
}

/// How a cell says that it is unchanged.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Partial {
    Never,
    Absent,
    Null,
    Placeholder,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Feed {
    pub(super) target: Target,
    pub(super) partial: Partial,
    /// Changes may share a time, and then a second replication key orders them.
    pub(super) has_sequence: bool,
    pub(super) has_default: bool,
    /// An array changes whenever `a` does, and fills two generations of children.
    pub(super) has_children: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Cell {
    Unchanged,
    Set(Option<char>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Change {
    pub(super) id: u64,
    pub(super) time: u64,
    pub(super) sequence: u64,
    /// `d` deletes.
    pub(super) op: char,
    pub(super) cells: [Cell; 3],
}

impl Feed {
    /// Any 16 seeds in a row have every target with every kind of partial row.
    pub(super) fn new(seed: u64, dice: &mut Dice) -> Self {
        let target = [Target::HardDeletes, Target::SoftDeletes, Target::History, Target::Snapshots][seed as usize % 4];
        let partials = [Partial::Absent, Partial::Never, Partial::Null, Partial::Placeholder];
        let has_sequence = dice.one_in(2) && target != Target::Snapshots;
        Self {
            target,
            partial: partials[seed as usize / 4 % 4],
            has_sequence,
            has_default: dice.one_in(3),
            has_children: seed >= super::children::FIRST_SEED,
        }
    }

    pub(super) fn request(self) -> String {
        let ranks = if self.has_sequence { "['time', 'sequence']" } else { "['time']" };
        let deletes = format!("replication_keys = {ranks}\ndeletes.column = 'op'\ndeletes.values = ['d']");
        let target = match self.target {
            Target::HardDeletes => format!("{deletes}\ndeletes.remember = true"),
            Target::SoftDeletes => format!("{deletes}\ndeletes.remember = true\ndeletes.mode = 'soft'"),
            Target::History => format!("{deletes}\nmode = 'history'"),
            Target::Snapshots => "mode = 'history'\nsnapshot.as_of.column = 'time'".into(),
        };
        let partial = match self.partial {
            Partial::Never => String::new(),
            Partial::Absent => "unchanged.absent = true".into(),
            Partial::Null => "unchanged.null = true".into(),
            Partial::Placeholder => format!("unchanged.values = ['{PLACEHOLDER}']"),
        };
        let children = if self.has_children { super::children::REQUEST } else { "" };
        format!("table = 't'\nprimary_keys = ['id']\n{target}\n{partial}\n{children}")
    }

    /// The `number`th change of a key. Values come from small sets, so that they often repeat.
    pub(super) fn change(self, dice: &mut Dice, id: u64, number: u64) -> Change {
        let op = if self.target == Target::Snapshots { 'u' } else { dice.pick(&['c', 'u', 'u', 'd']) };
        let mut cells = [Cell::Set(None); 3];
        for (at, cell) in cells.iter_mut().enumerate() {
            let value = dice.pick(&[None, Some('p'), Some('p'), Some('p'), Some('q')]);
            let is_left =
                dice.one_in(3) || (at == 2 && !dice.one_in(3)) || (self.partial == Partial::Null && value.is_none());
            *cell = if self.partial != Partial::Never && is_left { Cell::Unchanged } else { Cell::Set(value) };
        }
        let (time, sequence) =
            if self.has_sequence { (number / 2 + 9, 11 - number / 2 * 2 + number % 2) } else { (number + 9, 0) };
        Change { id, time, sequence, op, cells }
    }

    /// A name's extension and the content. CSV cannot leave one cell out.
    pub(super) fn file(self, dice: &mut Dice, changes: &[Change]) -> (&'static str, String) {
        let records: Vec<Map<String, Value>> = changes.iter().map(|change| self.record(change)).collect();
        if dice.one_in(2) || self.has_children || records.iter().any(|record| !record.keys().eq(records[0].keys())) {
            return ("jsonl", records.iter().map(|record| format!("{}\n", json!(record))).collect());
        }
        let mut lines = vec![records[0].keys().cloned().collect::<Vec<_>>().join(",")];
        for record in &records {
            let field =
                |value: &Value| if value.is_null() { String::new() } else { value.to_string().replace('"', "") };
            lines.push(record.values().map(field).collect::<Vec<_>>().join(","));
        }
        ("csv", lines.join("\n"))
    }

    fn record(self, change: &Change) -> Map<String, Value> {
        let mut record = Map::new();
        record.extend([("id".into(), json!(change.id)), ("time".into(), json!(change.time))]);
        if self.has_sequence {
            record.insert("sequence".into(), json!(change.sequence));
        }
        if self.target != Target::Snapshots {
            record.insert("op".into(), json!(change.op));
        }
        for (name, cell) in CELLS.into_iter().zip(change.cells) {
            let value = match (cell, self.partial) {
                (Cell::Set(value), _) => json!(value),
                (Cell::Unchanged, Partial::Placeholder) => json!(PLACEHOLDER),
                (Cell::Unchanged, Partial::Null) => Value::Null,
                (Cell::Unchanged, _) => continue,
            };
            if self.has_children && name == "a" {
                let array =
                    if let Cell::Set(Some(a)) = cell { super::children::array(change.id, a) } else { value.clone() };
                record.insert("items".into(), array);
            }
            record.insert(name.into(), value);
        }
        record
    }
}
