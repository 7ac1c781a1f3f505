//! The one remedy that suits a value which does not fit. Only the engine sees the value, so this is SQL over the
//! faulty rows.

use std::collections::BTreeMap;

use snowplan_model::protocol::cell_errors::error_cell;
use snowplan_model::protocol::text::NULL_WORDS;
use snowplan_model::request::SchemaEvolution;
use toml_writer::ToTomlKey;

use crate::base::advice;
use crate::decide::batch::Batch;
use crate::decide::columns::{LoadColumn, State};
use crate::sql::pretty::{aliased, all, any, case, coalesce, joined, list, stacked, subquery};
use crate::sql::types::{ColumnType, Zone};
use crate::steps::batch::faults::{self, Cause, Fault, Faulty};
use crate::values::convert::cells::{self, USUAL_ERRORS};
use crate::values::convert::text::{DATE, significant_decimals};
use crate::values::forms::CURRENCY;

/// Stands in a sentence for what SQL fills in. No name holds one.
const HOLE: &str = "\0";
const NUMBER: &str = "[-+]?[0-9]*[.,]?[0-9]+([eE][-+]?[0-9]+)?";

/// Stands in a sentence for the column's name, which the rows have as [`SECTION`].
const NAME: &str = "_snowplan_name";
const SECTION: &str = "faulty_section";

/// `FROM …`, for the faulty rows with what [`advice`] reads.
pub(crate) fn rows(batch: &Batch, faults: &[Fault], faulty: &Faulty) -> String {
    let mut names = Vec::new();
    for (number, Fault { column, .. }) in faults.iter().enumerate() {
        // The name that the request has for the column, or else the files.
        let name = match column.declared {
            Some(declared) => &declared.name,
            None if batch.spec.fold(&column.field) == column.key => &column.field,
            None => column.name.as_str(),
        };
        names.push((number.to_string(), batch.spec.sql.literal(&name.to_toml_key())));
    }
    let section = aliased(&case(Some(Faulty::CULPRIT), &names, None), SECTION);
    format!("FROM {}", subquery(&format!("{}\n{}", stacked("SELECT *,", &[section]), faulty.from)))
}

/// For each of the [`rows`], the advice as text. Columns that are alike share their SQL.
pub(crate) fn advice(batch: &Batch, faults: &[Fault]) -> String {
    let are_unplaced = faults.len() == faults::unplaced(batch).len();
    let remedies = Remedies { batch, value: format!("TRIM({})", Faulty::VALUE), are_unplaced };
    let mut alike: BTreeMap<String, (&Fault, Vec<String>)> = BTreeMap::new();
    for (number, fault) in faults.iter().enumerate() {
        alike.entry(remedies.likeness(fault)).or_insert((fault, Vec::new())).1.push(number.to_string());
    }
    let mut branches = Vec::new();
    for (fault, numbers) in alike.into_values() {
        let remedy =
            match fault.cause {
                Cause::Ragged => None,
                Cause::Misfit => remedies.for_misfit(fault.column),
                Cause::Ambiguity(notation) => Some(batch.spec.sql.literal(&notation.question().1)),
                Cause::DoubtfulMarker => remedies.for_marker(fault.column),
                Cause::UnrankedDelete => {
                    let unranked = advice::set_written(&[], "replication_keys", "[]");
                    Some(remedies.sentence(
                        &format!("fill in the rank; to let the last change that is loaded win {unranked}"),
                        &[],
                    ))
                }
                Cause::TextRank => Some(remedies.for_text_rank()),
                Cause::NullKey => {
                    let matching = advice::set(&[], "null_keys", "match");
                    Some(remedies.sentence(&format!("fill in the keys, or to treat NULL as a value {matching}"), &[]))
                }
            };
        if let Some(remedy) = remedy {
            branches.push((format!("{} IN {}", Faulty::CULPRIT, list(&numbers)), remedy));
        }
    }
    let mut choices = Vec::new();
    if faults.iter().any(|fault| matches!(fault.cause, Cause::Misfit | Cause::TextRank)) {
        if batch.facts.layouts.iter().any(|layout| layout.sheet.is_some()) {
            choices.push(remedies.for_error_cells());
        }
        choices.push(remedies.for_null_words());
    }
    if !branches.is_empty() {
        choices.push(case(None, &branches, None));
    }
    choices.push(remedies.for_anything());
    coalesce(&choices)
}

struct Remedies<'l> {
    batch: &'l Batch<'l>,
    value: String,
    are_unplaced: bool,
}

impl Remedies<'_> {
    /// All that a fault's remedies depend on, but for the column's name.
    fn likeness(&self, Fault { column, cause, .. }: &Fault) -> String {
        let has_unit = column.declared.is_some_and(|declared| declared.unit.is_some());
        let traits = (has_unit, self.is_declared(column), self.is_pinned(column), self.needs_widen(column));
        format!("{cause:?} {:?} {traits:?}", column.data_type)
    }

    fn for_anything(&self) -> String {
        // These are the rows that no number of rejects would allow.
        if self.batch.spec.recreate || self.are_unplaced {
            return self.sentence("correct those rows", &[]);
        }
        let rejects = advice::set_written(&[], "max_rejects", HOLE);
        self.sentence(
            &format!("correct those rows, or to set them aside {rejects}"),
            &["CAST(COUNT(*) OVER () AS VARCHAR)"],
        )
    }

    /// Lists every such word that a faulty row has, so that one change is enough.
    fn for_null_words(&self) -> String {
        let (sql, value) = (self.batch.spec.sql, &self.value);
        let mut items = vec![sql.literal("")];
        for word in &self.batch.spec.source.null_values {
            items.push(sql.literal(&format!("{}, ", advice::written(word))));
        }
        for word in NULL_WORDS {
            let (item, word) = (sql.literal(&format!("{}, ", advice::written(word))), sql.literal(word));
            items.push(format!("MAX(CASE WHEN {value} = {word} THEN {item} ELSE '' END) OVER ()"));
        }
        let setting = advice::set_written(&["source"], "null_values", &format!("[{HOLE}]"));
        let remedy = self.sentence(
            &format!("if that stands for NULL in every column, {setting}"),
            &[&format!("RTRIM({}, ', ')", joined("||", &items))],
        );
        let is_word = format!("{value} IN {}", list(&NULL_WORDS.map(|word| sql.literal(word))));
        case(None, &[(is_word, remedy)], None)
    }

    /// Like [`Self::for_null_words`], for a workbook's error cells.
    fn for_error_cells(&self) -> String {
        let (sql, value) = (self.batch.spec.sql, &self.value);
        let is = |error: &str| format!("{value} = {}", sql.literal(&error_cell(error)));
        let item = |word: &str| sql.literal(&format!("{}, ", advice::written(word)));
        let mut items: Vec<String> = self.batch.spec.source.null_values.iter().map(|word| item(word)).collect();
        for error in USUAL_ERRORS {
            items.push(format!("MAX(CASE WHEN {} THEN {} ELSE '' END) OVER ()", is(error), item(error)));
        }
        let setting = advice::set_written(&["source"], "null_values", &format!("[{HOLE}]"));
        let as_null = self.sentence(
            &format!("correct the cells, or to load such errors as NULL {setting}"),
            &[&format!("RTRIM({}, ', ')", joined("||", &items))],
        );
        let mut branches = vec![(any(&USUAL_ERRORS.map(is)), as_null)];
        for (error, remedy) in cells::REMEDIES {
            branches.push((is(error), sql.literal(remedy)));
        }
        case(None, &branches, None)
    }

    /// NULL for a value that no setting helps.
    fn for_misfit(&self, column: &LoadColumn) -> Option<String> {
        let branches = match column.data_type {
            ColumnType::Integer { .. } | ColumnType::Number { .. } | ColumnType::Float { .. } => {
                self.for_number(column)
            }
            ColumnType::Date | ColumnType::Time { .. } | ColumnType::Timestamp { .. } => self.for_moment(column),
            ColumnType::Text { length: Some(_) } => self.for_long_text(column).into_iter().collect(),
            _ => Vec::new(),
        };
        if branches.is_empty() { None } else { Some(case(None, &branches, None)) }
    }

    fn for_number(&self, column: &LoadColumn) -> Vec<(String, String)> {
        let (sql, value, mut branches) = (self.batch.spec.sql, &self.value, Vec::new());
        if column.declared.is_none_or(|declared| declared.unit.is_none()) {
            let amount = "[-+−(]?[0-9][0-9.,'’ ]*[-)]?";
            let is_money = self.is(&format!("[-+−(]?({CURRENCY}) ?{amount}|{amount} ?({CURRENCY})[)]?"));
            let setting = self.set("currency", &format!("\"{HOLE}\""));
            branches.push((is_money, self.sentence(&setting, &[&sql.extract(value, CURRENCY)])));
        }
        if let Some(as_text) = self.retyped(column, "\"text\"") {
            let mut remedy = format!("to keep the zeros {as_text}");
            if !self.is_declared(column) {
                let own = self.set("type", &advice::written(column.data_type.to_string().to_lowercase()));
                remedy.push_str(&format!("; to drop them {own}"));
                branches.push((self.is("[-+]?0[0-9]+([.][0-9]+)?"), self.sentence(&remedy, &[])));
            }
        }
        if let (ColumnType::Float { .. }, Some(exact)) = (&column.data_type, self.retyped(column, "\"number(38,9)\"")) {
            branches.push((self.is("[-+]?[0-9]{8,29}([.][0-9]{0,9})?"), self.sentence(&exact, &[])));
        }
        if column.data_type.digits().is_none() || self.is_pinned(column) {
            return branches;
        }
        let decimals = format!(
            "MAX(CASE WHEN {} THEN {} END) OVER (PARTITION BY {})",
            self.is(NUMBER),
            significant_decimals(&format!("REPLACE({value}, ',', '.')")),
            Faulty::CULPRIT
        );
        let is_exact = all(&[self.is("[-+]?[0-9]{0,20}([.,][0-9]+)?"), format!("{decimals} <= 18")]);
        if let Some(widen) = self.widened(column) {
            branches.push((
                any(&[is_exact, self.is("[-+]?[0-9]([.,][0-9]{1,9})?[eE][-+]?0?[0-9]")]),
                self.sentence(&widen, &[]),
            ));
        } else if let Some(wider) = self.retyped(column, &format!("\"number(38,{HOLE})\"")) {
            let scale = format!("CASE WHEN {decimals} <= 9 THEN '9' ELSE '18' END");
            branches.push((is_exact, self.sentence(&wider, &[&scale])));
        }
        if let Some(float) = self.retyped(column, "\"float\"") {
            branches.push((self.is(NUMBER), self.sentence(&format!("if the nearest value will do, {float}"), &[])));
        }
        branches
    }

    fn for_moment(&self, column: &LoadColumn) -> Vec<(String, String)> {
        let mut branches = Vec::new();
        let is_date = column.data_type == ColumnType::Date;
        if let ColumnType::Time { .. } = column.data_type {
            let finer = self.widened(column).or(self.retyped(column, "\"time(9)\""));
            branches.extend(finer.map(|finer| (self.is("[0-9:]+[.][0-9]{1,9}"), self.sentence(&finer, &[]))));
            return branches;
        }
        if self.batch.spec.source.date_format.is_none() {
            for (pattern, format) in DATE_FORMATS {
                let setting = advice::set(&["source"], "date_format", format);
                branches.push((
                    self.is(pattern),
                    self.sentence(&format!("if that is how its dates are written, {setting}"), &[]),
                ));
            }
        }
        if column.declared.is_none_or(|declared| declared.unit.is_none()) {
            for (digits, unit) in
                [("9,11", "seconds"), ("12,14", "millis"), ("15,17", "micros"), ("18,19", "nanos"), ("1,5", "days")]
            {
                let remedy = format!("if it counts {unit} from 1970, {}", self.set("epoch", &advice::written(unit)));
                branches.push((self.is(&format!("-?[0-9]{{{digits}}}([.][0-9]+)?")), self.sentence(&remedy, &[])));
            }
        }
        let is_zoned = matches!(column.data_type, ColumnType::Timestamp { zone, .. } if zone != Zone::None);
        let finest = if is_zoned { "\"timestamp_tz(9)\"" } else { "\"timestamp_ntz(9)\"" };
        if let Some(finer) = self.widened(column).or(self.retyped(column, finest)) {
            let fraction = if is_date { "([.][0-9]{1,9})?" } else { "[.][0-9]{1,9}" };
            let is_finer = self.is(&format!(
                "{DATE}[T ][0-2]?[0-9]:[0-5][0-9](:[0-5][0-9]{fraction}){}([^0-9].*)?",
                if is_date { "?" } else { "" }
            ));
            branches.push((is_finer, self.sentence(&finer, &[])));
        }
        branches
    }

    fn for_marker(&self, column: &LoadColumn) -> Option<String> {
        let (sql, accepted) = (self.batch.spec.sql, self.batch.rule.doubt.as_ref()?.accepted.join(", "));
        let value =
            faults::unless_hidden(self.batch, &sql.literal(column.name.as_str()), Faulty::VALUE.into(), "'...'");
        if accepted.is_empty() {
            let words: String =
                self.batch.spec.source.null_values.iter().map(|word| advice::written(word) + ", ").collect();
            let setting = advice::set_written(&["source"], "null_values", &format!("[{words}\"{HOLE}\"]"));
            return Some(self.sentence(&format!("if that means no delete, {setting}"), &[&value]));
        }
        let setting = advice::set_written(&["deletes"], "values", &format!("[{accepted}, \"{HOLE}\"]"));
        Some(self.sentence(&format!("if that means a delete, {setting}"), &[&value]))
    }

    fn for_text_rank(&self) -> String {
        let (sql, mut branches) = (self.batch.spec.sql, Vec::new());
        let or_text = |remedy: String| format!("{remedy}; to rank it as text {}", self.set("type", "\"text\""));
        let declare = |written: &str| self.sentence(&or_text(self.set("type", &advice::written(written))), &[]);
        if self.batch.spec.source.date_format.is_none() {
            for (pattern, format) in DATE_FORMATS {
                let setting = advice::set(&["source"], "date_format", format);
                let remedy = format!("if that is how its dates are written, {setting}");
                branches.push((self.is(pattern), self.sentence(&or_text(remedy), &[])));
            }
        }
        let currency = or_text(self.set("currency", &format!("\"{HOLE}\"")));
        branches.push((
            self.is(&format!(".*({CURRENCY}).*")),
            self.sentence(&currency, &[&sql.extract(&self.value, CURRENCY)]),
        ));
        branches.push((self.is("[-+(]?[0-9][0-9.,' ]*([eE][-+]?[0-9]+)?[-)]?"), declare("number(38,9)")));
        case(None, &branches, Some(&declare("timestamp_tz")))
    }

    fn for_long_text(&self, column: &LoadColumn) -> Option<(String, String)> {
        let mut settings = Vec::new();
        if self.is_declared(column) {
            settings.push(self.set("type", "\"text\""));
        }
        if !self.batch.spec.evolution.alters_table() && self.batch.spec.abilities().stores_lengths {
            settings.push(advice::set(&[], "schema_evolution", "add"));
        }
        if settings.is_empty() { None } else { Some(("TRUE".into(), self.sentence(&settings.join(", and "), &[]))) }
    }

    /// The setting under which the column would follow its values, if that is all that it lacks.
    fn widened(&self, column: &LoadColumn) -> Option<String> {
        if self.is_declared(column) || self.is_pinned(column) || !self.needs_widen(column) {
            return None;
        }
        Some(advice::set(&[], "schema_evolution", "widen"))
    }

    /// The settings that give the column this type.
    fn retyped(&self, column: &LoadColumn, written: &str) -> Option<String> {
        if self.is_pinned(column) {
            return None;
        }
        let mut settings = self.set("type", written);
        if self.needs_widen(column) {
            settings.push_str(&format!(", and {}", advice::set(&[], "schema_evolution", "widen")));
        }
        Some(settings)
    }

    fn needs_widen(&self, column: &LoadColumn) -> bool {
        matches!(column.state, State::Existing | State::Widened { .. })
            && self.batch.spec.evolution != SchemaEvolution::Widen
    }

    fn is_declared(&self, column: &LoadColumn) -> bool {
        column.declared.is_some_and(|declared| declared.data_type.is_some())
    }

    fn is_pinned(&self, column: &LoadColumn) -> bool {
        self.batch.facts.table.pinned.iter().any(|name| name == column.name.as_str())
    }

    fn set(&self, key: &str, written: &str) -> String {
        advice::set_written(&["columns", NAME], key, written)
    }

    fn is(&self, pattern: &str) -> String {
        self.batch.spec.sql.matches(&self.value, pattern)
    }

    /// SQL for `text`, with a value in each of its holes.
    fn sentence(&self, text: &str, values: &[&str]) -> String {
        let mut pieces = Vec::new();
        for (at, piece) in text.split(HOLE).enumerate() {
            for (part, text) in piece.split(NAME).enumerate() {
                if part > 0 {
                    pieces.push(SECTION.to_owned());
                }
                pieces.push(self.batch.spec.sql.literal(text));
            }
            pieces.extend(values.get(at).map(|value| (*value).to_owned()));
        }
        joined("||", &pieces)
    }
}

/// Spellings that are never guessed, with the likeliest format. The first that matches counts.
const DATE_FORMATS: [(&str, &str); 7] = [
    ("(19|20)[0-9]{2}(0[1-9]|1[0-2])[0-3][0-9]", "%Y%m%d"),
    ("[0-9]{1,2}-[A-Za-z]{3}-[0-9]{2}( .*)?", "%d-%b-%y"),
    ("[0-9]{1,2} [A-Za-z]{3} [0-9]{2}( .*)?", "%d %b %y"),
    ("(1[3-9]|[23][0-9])/[0-9]{1,2}/[0-9]{2}( .*)?", "%d/%m/%y"),
    ("[0-9]{1,2}/[0-9]{1,2}/[0-9]{2}( .*)?", "%m/%d/%y"),
    ("[0-9]{1,2}[.][0-9]{1,2}[.][0-9]{2}( .*)?", "%d.%m.%y"),
    ("[0-9]{1,2}-[0-9]{1,2}-[0-9]{2}( .*)?", "%d-%m-%y"),
];
