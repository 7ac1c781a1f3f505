//! What makes two rows the same, which of them wins, and which rows are dropped or are deletes. `replication_keys`,
//! `[deletes]` and a plugin all end up here.

pub(crate) mod erased;
pub(crate) mod marker;
pub(crate) mod plugin;
pub(crate) mod rank;

use std::collections::BTreeSet;

use snowplan_model::plan::Note;
use snowplan_model::protocol::Refusal;
use snowplan_model::request::DeleteMode;
use snowplan_model::suggest::nearest;

use self::marker::{DoubtfulMarker, Marking, is_marked};
use self::rank::{Rank, RankTerm};
use super::columns::{LoadColumn, State, known_column};
use super::expression::Expr;
use crate::base::{advice, words};
use crate::spec::Spec;
use crate::sql::names::Ident;
use crate::sql::types::{ColumnType, Shape};
use crate::stored::facts::Facts;
use crate::values::classify::ValueKind;

#[derive(Default)]
pub(crate) struct Rule {
    /// Empty if the batch is not deduplicated.
    pub(crate) keys: Vec<MatchKey>,
    pub(crate) rank: Rank,
    /// Never NULL, and nor is `delete`.
    pub(crate) keep: Option<Expr>,
    pub(crate) delete: Option<Expr>,
    /// Never NULL. None if no key of the batch can have been erased.
    pub(crate) is_erased: Option<Expr>,
    pub(crate) doubt: Option<DoubtfulMarker>,
    /// The column that flags a row, if deletes are soft.
    pub(crate) flag: Option<Ident>,
    /// The flag of a live row, where the batch lacks that column and an update must clear it all the same.
    pub(crate) live_flag: Option<Expr>,
    /// How a row is flagged that a snapshot lacks, if deletes are soft.
    pub(crate) marking: Option<Marking>,
    /// The column that says which snapshot a row is of.
    pub(crate) as_of: Option<Expr>,
}

#[derive(Clone)]
pub(crate) struct MatchKey {
    pub(crate) name: Ident,
    pub(crate) value: Expr,
    pub(crate) is_normalised: bool,
}

impl Rule {
    pub(super) fn decide(
        spec: &Spec,
        facts: &Facts,
        columns: &[LoadColumn],
        notes: &mut Vec<Note>,
    ) -> Result<Self, Refusal> {
        let marking = marker::marking(spec, facts, columns)?;
        if facts.is_empty() {
            let keys = if spec.feed.snapshot.is_some() { stored_keys(spec, facts, columns)? } else { Vec::new() };
            return Ok(Self { keys, marking, ..Self::default() });
        }
        let find =
            |name: &String| columns.iter().find(|column| column.key == spec.fold(name) && !column.slots.is_empty());
        for column in columns.iter().filter(|column| !column.slots.is_empty()) {
            check_comparable(spec, facts, column)?;
        }
        let key =
            |column: &LoadColumn| MatchKey { name: column.name.clone(), value: column.expr(), is_normalised: false };
        let term = |column: &LoadColumn| RankTerm { value: column.expr(), highest_wins: true };
        let mut rule = Self {
            keys: spec.keys.iter().filter_map(find).map(key).collect(),
            rank: Rank(spec.rank.iter().filter_map(find).map(term).collect()),
            marking,
            as_of: spec.feed.snapshot_column().and_then(find).map(LoadColumn::expr),
            ..Self::default()
        };
        if let Some(own) = &spec.plugin {
            notes.extend(plugin::apply(spec, own, facts, columns, &mut rule)?);
        }
        check_ranks(spec, facts, columns, &rule.rank)?;
        let Some(deletes) = &spec.deletes else { return Ok(rule) };
        if rule.delete.is_some() {
            return Err(Refusal::request(
                "both the rule and [deletes] say which rows are deletes",
                "take column and values out of [deletes]",
            )
            .at(&["deletes"]));
        }
        let is_soft = deletes.deletion == DeleteMode::Soft;
        let live = facts.table.live_columns().iter().find(|live| spec.fold(&live.name) == spec.fold(&deletes.column));
        match (find(&deletes.column), live) {
            (Some(marker), _) => {
                rule.delete = Some(is_marked(spec, deletes, marker.expr())?);
                rule.doubt = marker::doubt(spec.sql, deletes, &marker.name, marker.expr());
                rule.flag = is_soft.then(|| marker.name.clone());
            }
            (None, Some(live)) => {
                let name = Ident::new(&live.name).ok().filter(|_| is_soft);
                let marker = name.as_ref().map(|name| Expr::named(name, &spec.sql.parse_type(&live.data_type)));
                rule.live_flag = marker.map(|marker| is_marked(spec, deletes, marker)).transpose()?;
                rule.flag = name;
            }
            (None, None) => check_marker(spec, facts, columns, &deletes.column)?,
        }
        Ok(rule)
    }

    pub(crate) fn deletes_hard(&self) -> bool {
        self.delete.is_some() && self.flag.is_none()
    }

    /// The quoted names of the columns that say whether a row is kept, wins and is a delete.
    pub(crate) fn columns(&self) -> BTreeSet<&str> {
        let keys = self.keys.iter().flat_map(|key| key.value.columns());
        keys.chain(self.rank.columns())
            .chain(
                self.delete.iter().chain(&self.keep).chain(&self.is_erased).chain(&self.as_of).flat_map(Expr::columns),
            )
            .collect()
    }
}

/// A marker that nothing has would make every delete an update.
fn check_marker(spec: &Spec, facts: &Facts, columns: &[LoadColumn], name: &str) -> Result<(), Refusal> {
    if spec.declared(&spec.fold(name)).is_some() || facts.layouts.iter().any(|layout| layout.has(spec, name)) {
        return Ok(());
    }
    let supplied = || columns.iter().filter(|column| !column.slots.is_empty()).map(|column| column.name.as_str());
    let first = spec.deletes.as_ref().and_then(|deletes| deletes.values.first());
    let usual = first.map_or("boolean", |value| if value.data_type == ColumnType::TEXT { "text" } else { "integer" });
    let mut remedies = vec![match nearest(name, supplied()) {
        Some(near) => format!("if it is {near}, {}", advice::set(&["deletes"], "column", near)),
        None => "correct the name under [deletes]".into(),
    }];
    remedies.push(format!(
        "if it comes later, {}, or whichever type it has",
        advice::set(&["columns", name], "type", usual)
    ));
    let message = format!(
        "neither the files nor the table have {name}, which marks deletes; the files have {}",
        words::some(supplied())
    );
    Err(Refusal::data(message, remedies.join("; ")).at(&["deletes", "column"]))
}

/// Refuses what would make the newer of two rows pass for the older.
fn check_ranks(spec: &Spec, facts: &Facts, columns: &[LoadColumn], rank: &Rank) -> Result<(), Refusal> {
    for column in columns.iter().filter(|column| rank.columns().any(|name| name == column.name.sql())) {
        let name = column.name.as_str();
        if column.is_partial {
            let message =
                format!("some of the files lack {name}, which ranks the rows, so theirs would count as the oldest");
            let unranked = advice::set_written(&[], "replication_keys", "[]");
            return Err(Refusal::data(message, format!("add it to them; to let the last file win {unranked}")));
        }
        if let (State::Widened { from }, ColumnType::Text { .. }) = (&column.state, &column.data_type)
            && from.digits().is_some()
            && !facts.table.vacant.iter().any(|own| own == name)
        {
            let message = format!("{name} ranks the rows, and as text it would rank \"9\" above \"10\"");
            let kept = advice::set(&["columns", spec.written_name(name)], "type", from.to_string().to_lowercase());
            return Err(Refusal::data(message, format!("{kept}; or rank by another column")).at(&["replication_keys"]));
        }
    }
    Ok(())
}

/// An empty snapshot still ends the live keys.
pub(super) fn stored_keys(spec: &Spec, facts: &Facts, columns: &[LoadColumn]) -> Result<Vec<MatchKey>, Refusal> {
    let mut keys = Vec::new();
    for wanted in &spec.keys {
        match known_column(spec, facts, columns, wanted) {
            Some((name, data_type)) => {
                keys.push(MatchKey { value: Expr::named(&name, &data_type), name, is_normalised: false });
            }
            None if facts.table.columns.is_none() => {}
            None => {
                let message = format!("{} has no column {wanted:?}, which is a primary key", spec.table);
                return Err(Refusal::data(message, "correct the name").at(&["primary_keys"]));
            }
        }
    }
    Ok(keys)
}

/// Whether the column is a replication key that is text, and nobody said that it should be.
pub(crate) fn ranks_as_text(spec: &Spec, column: &LoadColumn) -> bool {
    matches!(column.data_type, ColumnType::Text { .. })
        && spec.lists(&spec.rank, &column.key)
        && column.provenance().is_none()
        && column.declared.is_none_or(|declared| declared.data_type.is_none())
}

/// One engine compares JSON as text, where 9 beats 10 and the order of an object's keys counts, and the other does not.
fn check_comparable(spec: &Spec, facts: &Facts, column: &LoadColumn) -> Result<(), Refusal> {
    let is_key = spec.lists(&spec.keys, &column.key);
    if !matches!(column.data_type, ColumnType::Json(_)) || !(is_key || spec.lists(&spec.rank, &column.key)) {
        return Ok(());
    }
    let (key, role) = if is_key { ("primary_keys", "primary key") } else { ("replication_keys", "replication key") };
    let name = column.name.as_str();
    let is_nested = facts.profiles.get(&column.key).is_some_and(|seen| seen.kinds.contains(&ValueKind::Nested));
    let advice = if is_nested || column.data_type != ColumnType::Json(Shape::Any) {
        format!("give each value inside it that counts a column with a select, and list those in {key}")
    } else {
        let [number, text] =
            ["integer", "text"].map(|own| advice::set(&["columns", spec.written_name(name)], "type", own));
        // A live JSON value is never converted.
        let reload =
            if column.state == State::Existing { format!(", and {}", advice::reload()) } else { String::new() };
        format!("if it holds whole numbers, {number}{reload}; for strings, {text} in place of that type")
    };
    let message = format!("the {role} {name} is JSON, whose values the engines compare differently");
    Err(Refusal::data(message, advice).at(&[key]))
}
