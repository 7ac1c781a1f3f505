//! Gives a slice's bounds the types of their columns.

use snowplan_model::protocol::Refusal;

use crate::decide::columns::{LoadColumn, known_column};
use crate::decide::expression::{Expr, Family};
use crate::spec::Spec;
use crate::spec::moment::Moment;
use crate::sql::names::Ident;
use crate::stored::facts::Facts;

#[derive(Default)]
pub(crate) struct Slice {
    pub(crate) by: Vec<Ident>,
    /// Each is true for a row inside the slice, and never NULL.
    pub(crate) limits: Vec<Expr>,
}

pub(crate) fn decide(spec: &Spec, facts: &Facts, columns: &[LoadColumn]) -> Result<Option<Slice>, Refusal> {
    let Some(given) = &spec.slice else { return Ok(None) };
    let mut slice = Slice::default();
    for name in &given.by {
        slice.by.extend(known_column(spec, facts, columns, name).map(|(name, _)| name));
    }
    for limit in &given.limits {
        let place = ["replace_where", &limit.column];
        let Some((name, data_type)) = known_column(spec, facts, columns, &limit.column) else {
            if facts.table.columns.is_none() {
                continue;
            }
            let message = format!("{} has no column {:?}", spec.table, limit.column);
            return Err(Refusal::data(message, "correct the name").at(&place));
        };
        let (text, family) = (limit.value.to_string(), Family::of(&data_type));
        let value = match family {
            Family::Timestamp => {
                let moment = Moment::parse(&limit.value).ok().filter(|moment| moment.fits(&data_type));
                moment.map(|moment| moment.sql(spec.sql, &data_type))
            }
            _ => Expr::constant(spec.sql, &text, family).map(|constant| constant.sql),
        };
        let Some(value) = value else {
            let message = format!("{text:?} is no value of {}, which has the type {data_type}", name.as_str());
            return Err(Refusal::data(message, "write it as that column holds it, and a date as 2026-01-02").at(&place));
        };
        let column = Expr::named(&name, &data_type).sql;
        slice.limits.push(Expr::new(format!("{column} {} {value}", limit.operator), Family::Boolean).or_false());
    }
    Ok(Some(slice))
}
