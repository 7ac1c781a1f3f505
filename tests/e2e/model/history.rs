//! Makes a history of loads from a seed. Values come from small sets, so that they often collide.

use serde_json::json;
use snowplan::SessionErrorKind;

use crate::support::dice::Dice;
use crate::support::tap::When;

const LOADS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Mode {
    Merge,
    InsertNew,
    Append,
    Replace,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Deletes {
    None,
    Hard,
    Soft,
}

#[derive(Debug)]
pub(super) struct Settings {
    pub(super) mode: Mode,
    pub(super) deletes: Deletes,
    pub(super) null_keys_match: bool,
    pub(super) max_rejects: u64,
    /// A column called `rowid` has DuckDB merge in place.
    pub(super) hides_row_ids: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Row {
    pub(super) id: Option<u64>,
    pub(super) v: Option<u64>,
    pub(super) op: Option<char>,
    pub(super) a: Option<char>,
    pub(super) b: Option<char>,
}

#[derive(Clone, Debug)]
pub(super) struct Batch {
    /// A repeated load has the number of the first.
    pub(super) number: usize,
    pub(super) columns: Vec<&'static str>,
    pub(super) files: Vec<Vec<Row>>,
    pub(super) fault: Option<(usize, When, SessionErrorKind)>,
}

pub(super) fn generate(seed: u64) -> (Settings, Vec<Batch>) {
    let mut dice = Dice(seed);
    // By turns and not by chance, so that a few seeds cover every mode and every kind of delete.
    let modes = [Mode::Merge, Mode::Merge, Mode::Merge, Mode::Append, Mode::InsertNew, Mode::Merge, Mode::Replace];
    let mode = modes[seed as usize % modes.len()];
    let deletes = [Deletes::None, Deletes::Hard, Deletes::Soft][seed as usize % 3];
    let settings = Settings {
        mode,
        deletes: if mode == Mode::Append { Deletes::None } else { deletes },
        null_keys_match: dice.one_in(2),
        max_rejects: dice.below(4),
        hides_row_ids: dice.one_in(3),
    };
    let mut batches: Vec<Batch> = Vec::new();
    for number in 0..LOADS {
        let is_repeat = number > 0 && dice.one_in(5);
        let batch = if is_repeat { dice.pick(&batches) } else { dice.batch(number) };
        batches.push(Batch { fault: dice.fault(20), ..batch });
    }
    (settings, batches)
}

impl Settings {
    pub(super) fn request(&self) -> String {
        let mode = ["merge", "insert-new", "append", "replace"][self.mode as usize];
        let null_keys = if self.null_keys_match { "match" } else { "refuse" };
        // Remembered deletes have models of their own, in `any_order` and `life`.
        let deletes = match self.deletes {
            Deletes::None => String::new(),
            kind => format!("deletes = {{ column = 'op', values = ['d'], mode = '{kind:?}', remember = false }}")
                .to_lowercase(),
        };
        format!(
            "table = 't'\nmode = '{mode}'\nprimary_keys = ['id']\nreplication_keys = ['v']\nnull_keys = '{null_keys}'\n\
             max_rejects = {}\ncolumns.id.type = 'integer'\ncolumns.v.type = 'integer'\n{deletes}",
            self.max_rejects
        )
    }
}

impl Row {
    pub(super) fn cell(&self, column: &str) -> Option<String> {
        let letter = |letter: Option<char>| letter.map(String::from);
        match column {
            "id" => self.id.map(|id| id.to_string()),
            "v" => self.v.map(|v| v.to_string()),
            "op" => letter(self.op),
            "a" => letter(self.a),
            _ => letter(self.b),
        }
    }
}

impl Batch {
    /// Each file's name and content, in CSV and JSON Lines by turns.
    pub(super) fn contents(&self) -> impl Iterator<Item = (String, String)> {
        self.files.iter().enumerate().map(|(at, rows)| {
            let is_csv = (self.number + at).is_multiple_of(2);
            let line = |row: &Row| {
                let cells = self.columns.iter().map(|column| (*column, row.cell(column)));
                if is_csv {
                    return cells.map(|(_, cell)| cell.unwrap_or_default()).collect::<Vec<_>>().join(",");
                }
                cells.map(|(column, cell)| (column, json!(cell))).collect::<serde_json::Value>().to_string()
            };
            let lines: Vec<String> =
                is_csv.then(|| self.columns.join(",")).into_iter().chain(rows.iter().map(line)).collect();
            (format!("{}/{at}.{}", self.number, if is_csv { "csv" } else { "jsonl" }), lines.join("\n"))
        })
    }
}

impl Dice {
    fn batch(&mut self, number: usize) -> Batch {
        let mut columns = vec!["id", "v"];
        columns.extend(["op", "a"].into_iter().filter(|_| !self.one_in(5)));
        columns.extend((number > 1 && self.one_in(2)).then_some("b"));
        let files = (0..=self.below(2)).map(|_| (0..=self.below(6)).map(|_| self.row(&columns)).collect()).collect();
        Batch { number, columns, files, fault: None }
    }

    fn row(&mut self, columns: &[&str]) -> Row {
        let mut letter = |name, letters: &[Option<char>]| self.pick(letters).filter(|_| columns.contains(&name));
        let values = [None, Some('p'), Some('q')];
        let (op, a, b) =
            (letter("op", &[None, Some('u'), Some('u'), Some('d')]), letter("a", &values), letter("b", &values));
        let id = (!self.one_in(10)).then(|| self.below(5));
        // In CSV a row of nothing but NULLs is an empty row.
        let v = (id.is_none() || !self.one_in(4)).then(|| self.pick(&[1, 2, 10]));
        Row { id, v, op, a, b }
    }
}
