//! Which values of the `[deletes]` column mean a delete, and which are too near one to pass for a row.

use snowplan_model::protocol::Refusal;

use crate::base::advice;
use crate::base::limits::FAR_DATE;
use crate::decide::columns::{LoadColumn, known_column};
use crate::decide::expression::{Expr, Family, functions};
use crate::spec::Spec;
use crate::spec::changes::SnapshotTime;
use crate::spec::deletes::DeleteMarker;
use crate::sql::Sql;
use crate::sql::names::Ident;
use crate::sql::types::ColumnType;
use crate::stored::facts::Facts;

/// A marker that is no delete by the request, and may well be meant as one.
pub(crate) struct DoubtfulMarker {
    pub(crate) column: Ident,
    pub(crate) test: Expr,
    /// Follows the value.
    pub(crate) reason: String,
    /// The values that do mean a delete, as TOML. Empty if any does.
    pub(crate) accepted: Vec<String>,
}

pub(crate) struct Marking {
    pub(crate) column: Ident,
    pub(crate) is_marked: Expr,
    /// SQL for the value that flags a row.
    pub(crate) value: String,
}

pub(crate) fn marking(spec: &Spec, facts: &Facts, columns: &[LoadColumn]) -> Result<Option<Marking>, Refusal> {
    let Some(deletes) = spec.snapshot_marker() else { return Ok(None) };
    let Some((column, data_type)) = known_column(spec, facts, columns, &deletes.column) else {
        if facts.table.columns.is_none() {
            return Ok(None);
        }
        let message = format!("{} has no column {} to flag its rows in", spec.table, deletes.column);
        return Err(Refusal::data(message, advice::set(&["columns", &deletes.column], "type", "boolean")));
    };
    let (sql, family) = (spec.sql, Family::of(&data_type));
    let is_marked = is_marked(spec, deletes, Expr::named(&column, &data_type))?;
    let value = match (deletes.values.first(), &spec.feed.snapshot, family) {
        (Some(first), ..) => Expr::constant(sql, &first.text, family).map_or("NULL".into(), |own| own.sql),
        (None, _, Family::Boolean) => "TRUE".into(),
        (None, _, Family::Integer) => "1".into(),
        (None, Some(SnapshotTime::Constant(moment)), _) if moment.fits(&data_type) => moment.sql(sql, &data_type),
        (None, ..) => format!("CAST(CURRENT_TIMESTAMP AS {})", sql.type_name(&data_type)),
    };
    Ok(Some(Marking { column, is_marked, value }))
}

/// Never NULL.
pub(crate) fn is_marked(spec: &Spec, deletes: &DeleteMarker, marker: Expr) -> Result<Expr, Refusal> {
    let (name, family) = (&deletes.column, marker.family.name());
    if let Some(condition) = marked(spec.sql, deletes, marker) {
        return Ok(condition.or_false());
    }
    let refusal = if deletes.values.is_empty() {
        Refusal::data(
            format!("{name} is a {family} column, so deletes.values must say which of its values mean a delete"),
            "list them under [deletes], as in values = [\"d\"]",
        )
    } else {
        Refusal::data(
            format!("deletes.values does not suit {name}, which is a {family} column"),
            format!("list {family} values, or to compare them as text {}", spec.retyping(name, "text")),
        )
    };
    Err(refusal.at(&["deletes", "values"]))
}

fn marked(sql: &dyn Sql, deletes: &DeleteMarker, marker: Expr) -> Option<Expr> {
    if deletes.values.is_empty() {
        return match marker.family {
            Family::Boolean => Some(marker),
            Family::Integer => is_in(sql, marker, &["1".into()]),
            Family::Date | Family::Timestamp => call(sql, "not", call(sql, "is-null", marker)?),
            _ => None,
        };
    }
    // As a word, `true` is written in any case.
    if marker.family == Family::Text && deletes.values.iter().any(|value| value.data_type == ColumnType::Boolean) {
        let lowered: Vec<String> = deletes.values.iter().map(|value| value.text.to_lowercase()).collect();
        return is_in(sql, call(sql, "lower", marker)?, &lowered);
    }
    is_in(sql, marker, &deletes.values.iter().map(|value| value.text.clone()).collect::<Vec<_>>())
}

/// None if every value of the column is plainly a delete or plainly not.
pub(crate) fn doubt(sql: &dyn Sql, deletes: &DeleteMarker, column: &Ident, marker: Expr) -> Option<DoubtfulMarker> {
    let (name, mut accepted) = (column.as_str(), Vec::new());
    let (test, reason) = match marker.family {
        Family::Integer if deletes.values.is_empty() => {
            accepted.push("1".into());
            let test = call(sql, "not", is_in(sql, marker, &["0".into(), "1".into()])?)?;
            (test, format!("is neither 0 nor 1 in {name}, which marks deletes"))
        }
        Family::Text => {
            let mut plain = Vec::new();
            for value in &deletes.values {
                plain.push(value.text.trim_matches(' ').to_lowercase());
                let is_text = value.data_type == ColumnType::TEXT;
                accepted.push(if is_text { advice::written(&value.text) } else { value.text.clone() });
            }
            let is_near = is_in(sql, call(sql, "lower", call(sql, "trim", marker.clone())?)?, &plain)?;
            let is_unlisted = call(sql, "not", marked(sql, deletes, marker)?)?;
            let listed = accepted.join(", ");
            let reason = format!("in {name} differs only in case or spaces from a delete marker: {listed}");
            (functions::call(sql, "and", &[is_unlisted, is_near]).ok()?, reason)
        }
        // Programs that cannot write NULL write the first or the last day that they know.
        Family::Date | Family::Timestamp if deletes.values.is_empty() => {
            let is =
                |operator: &str, day: &str| format!("CAST({} AS DATE) {operator} CAST('{day}' AS DATE)", marker.sql);
            let test = format!("({} OR {})", is("<=", "1970-01-01"), is(">=", FAR_DATE));
            (
                Expr::new(test, Family::Boolean),
                format!("in {name} is too early or too late to be when a row was deleted"),
            )
        }
        _ => return None,
    };
    Some(DoubtfulMarker { column: column.clone(), test, reason, accepted })
}

fn call(sql: &dyn Sql, function: &str, argument: Expr) -> Option<Expr> {
    functions::call(sql, function, &[argument]).ok()
}

fn is_in(sql: &dyn Sql, marker: Expr, values: &[String]) -> Option<Expr> {
    let mut arguments = vec![marker];
    for value in values {
        arguments.push(Expr::constant(sql, value, Family::Text)?);
    }
    functions::call(sql, "in", &arguments).ok()
}
