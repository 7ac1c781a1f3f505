//! What can be wrong with a staged row, and how to show it without showing a hidden value.

use std::collections::BTreeMap;

use snowplan_model::request::NullKeys;

use super::staged_rows::{self, Position};
use super::staging::has_ragged_rows;
use crate::decide::batch::Batch;
use crate::decide::columns::LoadColumn;
use crate::sql::pretty::{aliased, all, any, case, coalesce, list, subquery};
use crate::sql::{FILE, RAGGED, RECORD};
use crate::stored::secrets;
use crate::values::convert::{Ambiguity, Raw};

/// The number of the first fault in a row.
const CULPRIT: &str = "_snowplan_culprit";
const NO_TEXT: &str = "CAST(NULL AS VARCHAR)";

pub(crate) struct Fault<'l> {
    pub(crate) column: &'l LoadColumn<'l>,
    /// True for a proved row that has the fault, and otherwise false or NULL.
    pub(crate) test: String,
    pub(crate) reason: String,
    pub(crate) cause: Cause,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Cause {
    /// A fault of the whole row. Its values may be in the wrong columns, so it comes first and shows none.
    Ragged,
    Misfit,
    Ambiguity(Ambiguity),
    DoubtfulMarker,
    /// These two keep a new column from being numbers or dates.
    NullWord,
    Unread,
    NullMark,
    DoubtfulKey,
    /// A JSON record that has none of the table's columns.
    Stray,
    KeyChange,
    NullKey,
    UnrankedDelete,
}

pub(crate) fn misfits<'l>(batch: &'l Batch) -> Vec<Fault<'l>> {
    let mut faults = Vec::new();
    if has_ragged_rows(batch)
        && let Some(column) = batch.staged().next()
    {
        let reason = "the row does not have the expected number of fields".into();
        faults.push(Fault { column, test: RAGGED.into(), reason, cause: Cause::Ragged });
    }
    for column in batch.staged() {
        for (test, ambiguity) in &batch.sql_of(column).ambiguities {
            let (name, zone) = (column.name.as_str(), batch.spec.source.zone.as_ref().map_or("", |zone| zone.name));
            let reason = match ambiguity {
                Ambiguity::Unsettled(notation) => {
                    format!("is ambiguous in {name}, as the file does not settle {}", notation.question().0)
                }
                Ambiguity::LocalTime => format!("has no offset, and {name} holds instants"),
                Ambiguity::Offset => format!("has an offset, and {name} holds times that have none"),
                Ambiguity::RepeatedHour => {
                    format!("in {name} is in the repeated hour, which the clocks of {zone} show twice")
                }
                Ambiguity::SkippedHour => format!("in {name} is a time that the clocks of {zone} skip"),
            };
            faults.push(Fault { column, test: test.clone(), reason, cause: Cause::Ambiguity(*ambiguity) });
        }
    }
    for column in batch.staged() {
        if let Some(test) = &batch.sql_of(column).misfit {
            let reason =
                format!("does not fit {}, of type {}", column.name.as_str(), column.type_label(batch.spec.sql));
            faults.push(Fault { column, test: test.clone(), reason, cause: Cause::Misfit });
        }
    }
    faults.extend(super::implausible::values(batch));
    faults.extend(super::doubtful::values(batch));
    if let Some(doubt) = &batch.rule.doubt
        && let Some(column) = batch.staged().find(|column| column.name == doubt.column)
    {
        faults.push(Fault {
            column,
            test: doubt.test.plain(),
            reason: doubt.reason.clone(),
            cause: Cause::DoubtfulMarker,
        });
    }
    faults
}

pub(crate) fn null_keys<'l>(batch: &'l Batch) -> Vec<Fault<'l>> {
    let mut faults = Vec::new();
    let mut required = Vec::new();
    if batch.spec.null_keys == NullKeys::Refuse {
        for key in &batch.rule.keys {
            let column = batch.staged().find(|column| column.name == key.name);
            required.extend(column.map(|column| (column, key.value.plain(), "key")));
        }
    }
    let moment = if batch.spec.mode.keeps_versions { batch.first_rank() } else { batch.snapshot_column() };
    required.extend(moment.map(|column| (column, column.name.sql(), "moment")));
    for (column, value, role) in required {
        let mut conditions = vec![format!("{value} IS NULL")];
        // A row that the rule drops needs no key.
        conditions.extend(batch.rule.keep.as_ref().map(|keep| keep.plain()));
        let reason = format!("the {role} {} is NULL", column.name.as_str());
        faults.push(Fault { column, test: all(&conditions), reason, cause: Cause::NullKey });
    }
    // It would be skipped as older than any row.
    let rank = &batch.rule.rank;
    if let Some(delete) = batch.rule.delete.as_ref().filter(|_| batch.spec.mode.applies_changes && moment.is_none())
        && let Some(column) = batch.staged().find(|column| rank.columns().any(|name| name == column.name.sql()))
    {
        let mut conditions: Vec<String> = rank.0.iter().map(|term| format!("{} IS NULL", term.value.plain())).collect();
        conditions.extend([delete].into_iter().chain(&batch.rule.keep).map(|own| own.plain()));
        let reason = format!("the rank {} of a delete is NULL", column.name.as_str());
        faults.push(Fault { column, test: all(&conditions), reason, cause: Cause::UnrankedDelete });
    }
    faults
}

/// The rejected rows of a snapshot that may be any key's, so that no key can be called missing.
pub(crate) fn unplaced<'l>(batch: &'l Batch) -> Vec<Fault<'l>> {
    let mut faults = if batch.spec.feed.snapshot.is_some() { rejected(batch) } else { Vec::new() };
    faults.retain(|fault| {
        matches!(fault.cause, Cause::Ragged)
            || batch.rule.keys.iter().any(|key| key.name == fault.column.name)
            || batch.snapshot_column().is_some_and(|column| column.name == fault.column.name)
    });
    faults
}

/// The faults that set a row aside: every one, or none if the request allows no rejects.
pub(crate) fn rejected<'l>(batch: &'l Batch) -> Vec<Fault<'l>> {
    if batch.spec.max_rejects == 0 {
        return Vec::new();
    }
    misfits(batch).into_iter().chain(null_keys(batch)).collect()
}

pub(crate) fn any_of(faults: &[Fault]) -> Option<String> {
    let tests: Vec<String> = faults.iter().map(|fault| fault.test.clone()).collect();
    if tests.is_empty() { None } else { Some(any(&tests)) }
}

/// The staged rows that have one of some faults, each with its place and what is known of its first fault.
pub(crate) struct Faulty {
    /// `FROM …`.
    pub(crate) from: String,
    /// The reasons of the faults before this number are said of the value, and follow it.
    misfits: usize,
    /// But the first is said of the row.
    has_ragged: bool,
}

impl Faulty {
    pub(crate) const CULPRIT: &str = CULPRIT;
    pub(crate) const COLUMN: &str = "faulty_column";
    pub(crate) const VALUE: &str = "faulty_value";

    pub(crate) fn new(batch: &Batch, faults: &[Fault]) -> Self {
        let sql = batch.spec.sql;
        let (mut culprits, mut columns, mut reasons) = (Vec::new(), Vec::new(), Vec::new());
        for (number, fault) in faults.iter().enumerate() {
            culprits.push((fault.test.clone(), number.to_string()));
            let name =
                if let Cause::Ragged = fault.cause { NO_TEXT.into() } else { sql.literal(fault.column.name.as_str()) };
            columns.push((number.to_string(), name));
            reasons.push((number.to_string(), sql.literal(&fault.reason)));
        }
        let (mut raws, mut texts) = (Vec::new(), Vec::new());
        for ((raw, branches), number) in raw_values(batch, faults).into_iter().zip(1..) {
            let name = format!("_snowplan_raw_{number}");
            raws.push(aliased(&case(Some(CULPRIT), &branches, None), &name));
            texts.push(raw.text(sql, &name));
        }

        let has_ragged = faults.first().is_some_and(|fault| matches!(fault.cause, Cause::Ragged));
        let mut value = coalesce(&texts);
        if has_ragged {
            value = case(None, &[(format!("{CULPRIT} > 0"), value)], None);
        }
        let read: Vec<&LoadColumn> = faults
            .iter()
            .filter(|fault| matches!(fault.cause, Cause::NullWord | Cause::Unread))
            .map(|fault| fault.column)
            .collect();
        let mut query = staged_rows::proved(batch, Position::Record, &read);
        query.add("blamed", &[aliased(&case(None, &culprits, None), CULPRIT)]);
        query.keep(format!("{CULPRIT} IS NOT NULL"));
        staged_rows::leave_out_repeats(batch, &mut query);
        query.add("faulty", &raws);
        let items = [
            [FILE, RECORD, CULPRIT].join(", "),
            aliased(&case(Some(CULPRIT), &columns, None), Self::COLUMN),
            aliased(&value, Self::VALUE),
            aliased(&case(Some(CULPRIT), &reasons, None), "faulty_reason"),
        ];
        Self {
            from: format!("FROM {}", subquery(&query.select(&items, ""))),
            misfits: faults
                .iter()
                .take_while(|fault| !matches!(fault.cause, Cause::NullKey | Cause::UnrankedDelete))
                .count(),
            has_ragged,
        }
    }

    /// What is wrong, as a sentence in which the text `value` stands for the value.
    pub(crate) fn sentence(&self, value: &str) -> String {
        let mut is_of_value = format!("{CULPRIT} < {}", self.misfits);
        if self.has_ragged {
            is_of_value.push_str(&format!(" AND {CULPRIT} > 0"));
        }
        let start = case(None, &[(is_of_value, format!("{value} || ' '"))], Some("''"));
        format!("{start} || faulty_reason")
    }
}

/// Each fault's number and staged value, by the form in which that is held, so that each form is made text once.
fn raw_values<'l>(batch: &Batch, faults: &[Fault<'l>]) -> Vec<(&'l Raw, Vec<(String, String)>)> {
    let mut forms: Vec<(&Raw, BTreeMap<usize, Vec<String>>)> = Vec::new();
    for (number, fault) in faults.iter().enumerate() {
        for (slot, staged) in fault.column.slots.iter().zip(&batch.sql_of(fault.column).staged) {
            let at = forms.iter().position(|(raw, _)| **raw == slot.raw).unwrap_or(forms.len());
            if at == forms.len() {
                forms.push((&slot.raw, BTreeMap::new()));
            }
            forms[at].1.entry(number).or_default().push(staged.clone());
        }
    }
    let mut found = Vec::new();
    for (raw, staged) in forms {
        found.push((raw, staged.iter().map(|(number, values)| (number.to_string(), coalesce(values))).collect()));
    }
    found
}

/// `value`, or `instead` if the column whose name `column` gives is hidden.
pub(crate) fn unless_hidden(batch: &Batch, column: &str, value: String, instead: &str) -> String {
    let hidden = batch.staged().filter(|own| batch.hidden.contains(&own.key));
    let hidden: Vec<String> = hidden.map(|own| batch.spec.sql.literal(own.name.as_str())).collect();
    if hidden.is_empty() {
        value
    } else {
        case(None, &[(format!("{column} IN {}", list(&hidden)), instead.into())], Some(&value))
    }
}

/// The `path` of a staged row's file, as a message or a reject shows it.
pub(crate) fn shown_file(batch: &Batch, path: &str) -> String {
    let (sql, mut branches) = (batch.spec.sql, Vec::new());
    for own in batch.facts.files.iter().map(|file| batch.facts.path(file)) {
        let shown = secrets::shown_path(batch.spec, &batch.facts.table, &own);
        if shown != own {
            branches.push((sql.literal(&own), sql.literal(&shown)));
        }
    }
    if branches.is_empty() { path.into() } else { case(Some(path), &branches, Some(path)) }
}
