//! Gives the values of a live column another type, and tells those that would not survive it.

use super::convert::{Cast, Raw, convert};
use super::derivation::{Derivation, Layer, Role};
use super::notation::Spelling;
use crate::sql::Sql;
use crate::sql::pretty::any;
use crate::sql::types::ColumnType;

pub(crate) struct Retype<'a> {
    pub(crate) sql: &'a dyn Sql,
    /// SQL for the live value.
    pub(crate) column: String,
    pub(crate) from: &'a ColumnType,
    pub(crate) to: &'a ColumnType,
}

/// Whether the column only gets room: more characters, or more digits before the point. Every engine does that in place.
pub(crate) fn only_grows(from: &ColumnType, to: &ColumnType) -> bool {
    match (from, to) {
        (ColumnType::Text { .. }, ColumnType::Text { .. }) => from.always_fits(to),
        _ => from.always_fits(to) && from.digits().zip(to.digits()).is_some_and(|(from, to)| from.1 == to.1),
    }
}

/// A value in the one spelling that it has in any type which a column may widen to, short of text and floats. Digests of it
/// are stored, so it must never change.
pub(crate) fn lasting_text(sql: &dyn Sql, value: &str, data_type: &ColumnType, is_collated: bool) -> String {
    let text = sql.to_text(value, data_type);
    match data_type {
        _ if is_collated => sql.collate(&text, None),
        ColumnType::Number { scale: 1.., .. } => format!("RTRIM(RTRIM({text}, '0'), '.')"),
        ColumnType::Time { .. } | ColumnType::Timestamp { .. } => {
            // Midnight is its date, and UTC is no zone.
            sql.replace_all(&text, "(( 00:00:00)?([.]0+)?|([.][0-9]*[1-9])0*)([+]00(:00)?|Z)?$", r"\4")
        }
        _ => text,
    }
}

/// Whether values of the type have a text that reads back as they were.
pub(crate) fn has_text(data_type: &ColumnType) -> bool {
    !matches!(data_type, ColumnType::Binary { .. } | ColumnType::Json(_) | ColumnType::Other(_))
}

impl Retype<'_> {
    pub(crate) fn value(&self) -> String {
        let Self { sql, column, from, to } = self;
        let gains_scale = from.digits().zip(to.digits()).is_some_and(|(from, to)| from.1 <= to.1);
        if self.is_exact() || gains_scale { format!("CAST({column} AS {})", sql.type_name(to)) } else { self.tried() }
    }

    /// Names what is true for a value that would change. None if none could.
    pub(crate) fn changes(&self, derivation: &mut Derivation) -> Option<String> {
        let Self { sql, column, from, to } = self;
        if self.is_exact() {
            return None;
        }
        let mut faults = Vec::new();
        if !has_text(from) || !has_text(to) {
            faults.push(format!("{column} IS NOT NULL"));
        } else if let ColumnType::Text { .. } = from {
            // Text has many spellings of one value, so it is proved as a file's would be.
            let (result, spelling) = (derivation.name(Role::Value), Spelling::default());
            let cast = Cast {
                may_round: true,
                sql: *sql,
                staged: column,
                raw: &Raw::Text,
                spelling: &spelling,
                to,
                is_declared: false,
                result: &result,
            };
            let conversion = convert(&cast, derivation);
            derivation.add(Layer::Typed, Role::Value, &conversion.value);
            faults.push(format!("({column} IS NOT NULL AND {result} IS NULL)"));
            faults.push(format!("({result} IS DISTINCT FROM {})", self.tried()));
            faults.extend(conversion.proof.misfit());
        } else {
            let result = derivation.add(Layer::Typed, Role::Value, &self.tried());
            faults.push(format!("({} IS DISTINCT FROM {column})", sql.try_parse(&sql.to_text(&result, to), from)));
            if let ColumnType::Text { length: Some(most) } = to {
                faults.push(format!("LENGTH({result}) > {most}"));
            }
        }
        Some(derivation.add(Layer::Proofs, Role::Misfit, &any(&faults)))
    }

    /// A floating-point column takes a batch's nearest value, but a live one must stay what it is.
    fn is_exact(&self) -> bool {
        let rounds = matches!(self.to, ColumnType::Float { .. }) && self.from.digits().is_some();
        let is_moment = matches!(self.to, ColumnType::Timestamp { .. });
        self.from.always_fits(self.to) && !rounds && !is_moment
    }

    /// The new value, by a way that raises no error.
    fn tried(&self) -> String {
        let Self { sql, column, from, to } = self;
        if !has_text(from) || !has_text(to) {
            return format!("CAST(NULL AS {})", sql.type_name(to));
        }
        let text = sql.to_text(column, from);
        match (from, to) {
            // As a file would have it, without the zeros that fill the scale.
            (ColumnType::Number { scale: 1.., .. }, ColumnType::Text { .. }) => {
                format!("RTRIM(RTRIM({text}, '0'), '.')")
            }
            (_, ColumnType::Text { .. }) => text,
            _ => sql.try_parse(&format!("TRIM({text})"), to),
        }
    }
}
