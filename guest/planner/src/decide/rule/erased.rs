//! The digest by which an erased key is known, and the rows of a batch that have one.

use super::MatchKey;
use crate::decide::columns::LoadColumn;
use crate::decide::expression::{Expr, Family};
use crate::spec::Spec;
use crate::sql::pretty::{any, continued, joined};
use crate::sql::types::ColumnType;
use crate::stored::erased::{self, Erasure};
use crate::stored::facts::Facts;
use crate::values::retype::lasting_text;

/// Over a typed row. Files that lack one of a key's columns cannot have that key.
pub(crate) fn condition(spec: &Spec, facts: &Facts, columns: &[LoadColumn], keys: &[MatchKey]) -> Option<Expr> {
    let supplied: Vec<&LoadColumn> = columns.iter().filter(|column| !column.slots.is_empty()).collect();
    let tests: Vec<String> = facts
        .erased
        .iter()
        .filter_map(|own| Some(is_among(spec, facts, own, &digest(spec, own, &supplied, keys)?)))
        .collect();
    (!tests.is_empty()).then(|| Expr::new(format!("COALESCE({}, FALSE)", any(&tests)), Family::Boolean))
}

fn is_among(spec: &Spec, facts: &Facts, erasure: &Erasure, digest: &Expr) -> String {
    let (table, salt) = (erased::table(spec, &facts.table.name(spec)).sql(), spec.sql.literal(&erasure.salt));
    continued(&digest.sql, &format!("IN (SELECT erased.digest FROM {table} AS erased WHERE erased.salt = {salt})"))
}

/// Over a row that has these columns; NULL if one of the key's is. It is stored, so it must never change.
pub(crate) fn digest(spec: &Spec, erasure: &Erasure, columns: &[&LoadColumn], keys: &[MatchKey]) -> Option<Expr> {
    let (sql, mut parts) = (spec.sql, vec![spec.sql.literal(&erasure.salt)]);
    for name in &erasure.columns {
        let column = columns.iter().find(|column| column.key == spec.fold(name))?;
        let mut text = match keys.iter().find(|key| key.name == column.name && key.is_normalised) {
            Some(key) => format!("CAST({} AS VARCHAR)", key.value.sql),
            None => lasting_text(sql, &column.expr().sql, &column.data_type, column.collation.is_some()),
        };
        if let ColumnType::Float { .. } = column.data_type {
            // As the whole number that it was, before its column became a float.
            text = sql.to_text(&column.expr().sql, &ColumnType::BIGINT);
            text = sql.replace_all(&text, "[.]0$", "");
        }
        if column.collation.is_some_and(ignores_case) {
            text = format!("LOWER({text})");
        }
        parts.extend([sql.literal("\u{1f}"), text]);
    }
    Some(Expr::new(sql.sha256(&joined("||", &parts)), Family::Text))
}

fn ignores_case(collation: &str) -> bool {
    collation.to_lowercase().split(['-', '.']).any(|part| ["ci", "nocase", "lower", "upper"].contains(&part))
}
