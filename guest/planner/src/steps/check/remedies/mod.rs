//! The one remedy that suits a value which does not fit. Only the engine sees the value, so this is SQL over the
//! faulty rows.

mod moments;

use std::collections::BTreeMap;

use snowplan_model::protocol::cell_errors::error_cell;
use snowplan_model::protocol::text::{NULL_MARK, NULL_WORDS};
use snowplan_model::request::SchemaEvolution;
use toml_writer::ToTomlKey;

use crate::base::advice;
use crate::decide::batch::Batch;
use crate::decide::columns::{LoadColumn, State};
use crate::sql::pretty::{aliased, all, any, case, coalesce, joined, list, stacked, subquery};
use crate::sql::types::ColumnType;
use crate::steps::batch::faults::{self, Cause, Fault, Faulty};
use crate::stored::facts::Layout;
use crate::values::convert::cells::{self, USUAL_ERRORS};
use crate::values::convert::text::{CUT_ID, PHONE, significant_decimals};
use crate::values::forms::CURRENCY;
use crate::values::notation::NotationGroup;

/// Stands in a sentence for what SQL fills in. No name holds one.
const HOLE: &str = "\0";
const EXPORT_AS_TEXT: &str =
    "it may have lost its last digits as a float, so export the column again as text or as whole numbers";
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
        let remedy = match fault.cause {
            Cause::Ragged | Cause::NullWord => None,
            Cause::Misfit => remedies.for_misfit(fault.column),
            Cause::Ambiguity(ambiguity) => remedies.for_ambiguity(fault.column, ambiguity),
            Cause::NullMark => remedies.may_have_escapes().then(|| remedies.for_escapes()),
            Cause::DoubtfulKey => Some(remedies.for_key(fault.column)),
            Cause::Stray => Some(remedies.sentence(
                &format!(
                    "remove those records; if they are rows, {}",
                    remedies.set("type", &advice::written(fault.column.data_type.to_string().to_lowercase()))
                ),
                &[],
            )),
            Cause::KeyChange => Some(
                remedies
                    .sentence("write each such update as two rows: a D of the old key, and an I of the new one", &[]),
            ),
            Cause::DoubtfulMarker => remedies.for_marker(fault.column),
            Cause::UnrankedDelete => {
                let unranked = advice::set_written(&[], "replication_keys", "[]");
                Some(
                    remedies.sentence(
                        &format!("fill in the rank; to let the last change that is loaded win {unranked}"),
                        &[],
                    ),
                )
            }
            Cause::Unread => Some(remedies.for_unread(fault.column)),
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
    if faults
        .iter()
        .any(|fault| matches!(fault.cause, Cause::Misfit | Cause::NullWord | Cause::NullMark | Cause::DoubtfulKey))
    {
        if batch.facts.layouts.iter().any(|layout| layout.sheet.is_some()) {
            choices.push(remedies.for_error_cells());
        }
        choices.push(remedies.for_null_words(faults));
    }
    if !branches.is_empty() {
        choices.push(case(None, &branches, None));
    }
    choices.push(remedies.for_anything());
    coalesce(&choices)
}

/// None if no fault has such a cause.
fn is_culprit(faults: &[Fault], is_wanted: fn(Cause) -> bool) -> Option<String> {
    let wanted = faults.iter().enumerate().filter(|(_, fault)| is_wanted(fault.cause));
    let numbers: Vec<String> = wanted.map(|(number, _)| number.to_string()).collect();
    (!numbers.is_empty()).then(|| format!("{} IN {}", Faulty::CULPRIT, list(&numbers)))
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
        let traits = (
            has_unit,
            self.is_declared(column),
            self.is_pinned(column),
            self.needs_widen(column),
            column.state == State::New,
        );
        format!("{cause:?} {:?} {traits:?}", column.data_type)
    }

    fn for_anything(&self) -> String {
        // These are the rows that no number of rejects would allow.
        if self.batch.spec.recreate || self.batch.spec.parent.is_some() || self.are_unplaced {
            return self.sentence("correct those rows", &[]);
        }
        let rejects = advice::set_written(&[], "max_rejects", HOLE);
        self.sentence(
            &format!("correct those rows, or to set them aside {rejects}"),
            &["CAST(COUNT(*) OVER () AS VARCHAR)"],
        )
    }

    /// Lists every such word that a faulty row has, so that one change is enough.
    fn for_null_words(&self, faults: &[Fault]) -> String {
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
        let mut remedy = self.sentence(
            &format!("if that stands for NULL in every column, {setting}"),
            &[&format!("RTRIM({}, ', ')", joined("||", &items))],
        );
        let mut is_word = format!("{value} IN {}", list(&NULL_WORDS.map(|word| sql.literal(word))));
        if let Some(is_in_text) =
            is_culprit(faults, |cause| matches!(cause, Cause::NullWord | Cause::NullMark | Cause::DoubtfulKey))
        {
            let as_text = self.sentence(&format!("; {}", self.as_text()), &[]);
            remedy = joined("||", &[remedy, case(None, &[(is_in_text, as_text)], Some("''"))]);
        }
        if let Some(is_mark) =
            is_culprit(faults, |cause| matches!(cause, Cause::NullMark)).filter(|_| self.may_have_escapes())
        {
            is_word = all(&[is_word, format!("NOT ({is_mark} AND {value} = {})", sql.literal(NULL_MARK))]);
        }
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
        let mut branches = match column.data_type {
            ColumnType::Integer { .. } | ColumnType::Number { .. } | ColumnType::Float { .. } => {
                self.for_number(column)
            }
            ColumnType::Date | ColumnType::Time { .. } | ColumnType::Timestamp { .. } => self.for_moment(column),
            ColumnType::Text { length: Some(_) } => self.for_long_text(column).into_iter().collect(),
            _ => Vec::new(),
        };
        let may_be_text = NotationGroup::of(&column.data_type).is_some()
            && column.declared.is_none_or(|own| own.data_type.is_none() && own.unit.is_none());
        if let Some(as_text) = self.retyped(column, "\"text\"").filter(|_| may_be_text) {
            let remedy = self
                .sentence(&format!("if the column holds text, {as_text}; otherwise {HOLE}"), &[&self.for_anything()]);
            branches.push((self.is(".*[A-Za-z].*"), remedy));
        }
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
        if let Some(as_text) = self.retyped(column, "\"text\"").filter(|_| !self.is_declared(column)) {
            let is_code = self.is(&format!("[-+]?0[0-9]+([.][0-9]+)?|{PHONE}"));
            branches.push((is_code, self.sentence(&format!("to keep it as it is written {as_text}"), &[])));
        }
        if column.data_type.digits().is_some_and(|(_, scale)| scale == 0) && !self.is_declared(column) {
            let exact = self.set("type", &advice::written(column.data_type.to_string().to_lowercase()));
            let is_cut = self.is(&format!("{CUT_ID}|-?[0-9]{{16,}}[.]0"));
            branches.push((is_cut, self.sentence(&format!("{EXPORT_AS_TEXT}; if it is exact, {exact}"), &[])));
        }
        if let (ColumnType::Float { .. }, Some(exact)) = (&column.data_type, self.retyped(column, "\"number(38,9)\"")) {
            let remedy =
                format!("to keep every digit {exact}; if the nearest value will do, {}", self.set("type", "\"float\""));
            branches.push((self.is("[-+]?[0-9]{8,29}([.][0-9]{0,9})?"), self.sentence(&remedy, &[])));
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

    fn for_marker(&self, column: &LoadColumn) -> Option<String> {
        let (sql, accepted) = (self.batch.spec.sql, self.batch.rule.doubt.as_ref()?.accepted.join(", "));
        let value =
            faults::unless_hidden(self.batch, &sql.literal(column.name.as_str()), Faulty::VALUE.into(), "'...'");
        if accepted.is_empty() {
            let setting = self.with_null_word(&format!("\"{HOLE}\""));
            return Some(self.sentence(&format!("if that means no delete, {setting}"), &[&value]));
        }
        let setting = advice::set_written(&["deletes"], "values", &format!("[{accepted}, \"{HOLE}\"]"));
        Some(self.sentence(&format!("if that means a delete, {setting}"), &[&value]))
    }

    /// For a number or a date that is read as text.
    fn for_unread(&self, column: &LoadColumn) -> String {
        let sql = self.batch.spec.sql;
        let or_text = |remedy: String| format!("{remedy}; {}", self.as_text());
        let declare = |written: &str| self.sentence(&or_text(self.set("type", &advice::written(written))), &[]);
        if column.state != State::New {
            return self.sentence(&or_text(format!("it needs a type of dates, so {}", advice::reload())), &[]);
        }
        let mut branches = self.for_spelled_moment(&format!("; {}", self.as_text()));
        let currency = or_text(self.set("currency", &format!("\"{HOLE}\"")));
        branches.push((
            self.is(&format!(".*({CURRENCY}).*")),
            self.sentence(&currency, &[&sql.extract(&self.value, CURRENCY)]),
        ));
        branches.push((self.is("[-+(]?[0-9][0-9.,' ]*([eE][-+]?[0-9]+)?[-)]?"), declare("number(38,9)")));
        case(None, &branches, Some(&declare("timestamp")))
    }

    fn as_text(&self) -> String {
        format!("if it is text, {}", self.set("type", "\"text\""))
    }

    fn for_key(&self, column: &LoadColumn) -> String {
        let is_float = matches!(column.data_type, ColumnType::Float { .. });
        let meant =
            format!("if that is the key, {}", self.set("type", if is_float { "\"float\"" } else { "\"text\"" }));
        let cut = self.sentence(&format!("{EXPORT_AS_TEXT}; {meant}"), &[]);
        if is_float {
            return cut;
        }
        case(None, &[(self.is(CUT_ID), cut)], Some(&self.sentence(&format!("fill in the keys; {meant}"), &[])))
    }

    /// Whether the files are laid out as a database's dump is.
    fn may_have_escapes(&self) -> bool {
        let is_dump = |layout: &Layout| {
            layout.options.text("FIELD_DELIMITER") == Some("\t") && layout.options.character("ESCAPE").is_none()
        };
        self.batch.facts.layouts.iter().all(is_dump)
    }

    fn for_escapes(&self) -> String {
        let (escapes, word) =
            (advice::set(&["source"], "escapes", true), self.with_null_word(&advice::written(NULL_MARK)));
        let remedies = format!(
            "if Postgres's COPY or MySQL's INTO OUTFILE wrote the file, {escapes}; if only that stands for NULL, {word}"
        );
        self.sentence(&format!("{remedies}; {}", self.as_text()), &[])
    }

    /// The setting that adds a word, which is TOML already, to the request's.
    fn with_null_word(&self, written: &str) -> String {
        let words: String =
            self.batch.spec.source.null_values.iter().map(|word| advice::written(word) + ", ").collect();
        advice::set_written(&["source"], "null_values", &format!("[{words}{written}]"))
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
