//! A table as a command finds it, with no batch.

use snowplan_model::protocol::Refusal;

use super::columns::holders::Holders;
use super::columns::{LoadColumn, State};
use super::expression::Expr;
use super::row_shape::RowShape;
use super::rule::{self, Rule, marker, plugin};
use super::target::{TableAction, Target};
use crate::ask::scratch::Scratch;
use crate::spec::Spec;
use crate::sql::names::Ident;
use crate::sql::pretty::all;
use crate::stored::facts::Facts;

pub(crate) struct LiveTable<'a> {
    pub(crate) spec: &'a Spec,
    pub(crate) facts: &'a Facts,
    pub(crate) scratch: Scratch<'a>,
    pub(crate) target: Target<'a>,
    pub(crate) shape: RowShape<'a>,
}

impl<'a> LiveTable<'a> {
    pub(crate) fn decide(spec: &'a Spec, facts: &'a Facts) -> Result<Self, Refusal> {
        let columns = columns(spec, facts);
        let mut rule = Rule { keys: rule::stored_keys(spec, facts, &columns)?, ..Rule::default() };
        if let Some(own) = &spec.plugin {
            plugin::apply(spec, own, facts, &columns, &mut rule)?;
        }
        let target = Target::decide(spec, facts, TableAction::Kept, columns, &Holders::default())?;
        Ok(Self { spec, facts, scratch: Scratch::new(spec, facts), shape: RowShape::of(&target, &rule.keys), target })
    }
}

pub(crate) fn columns<'a>(spec: &Spec, facts: &'a Facts) -> Vec<LoadColumn<'a>> {
    let mut columns = Vec::new();
    for live in facts.table.live_columns().iter().filter(|live| !live.generated) {
        let Ok(name) = Ident::new(&live.name) else { continue };
        let column =
            LoadColumn::unsupplied(name, spec.fold(&live.name), spec.sql.parse_type(&live.data_type), State::Existing);
        columns.push(LoadColumn { collation: live.collation.as_deref(), ..column });
    }
    columns
}

/// Over a row: it is neither flagged as deleted nor a closed version. None if that holds for all.
pub(crate) fn is_current(shape: &RowShape) -> Option<String> {
    let spec = shape.spec;
    let mut conditions: Vec<String> =
        is_flagged(shape).map(|flagged| format!("NOT {}", flagged.plain())).into_iter().collect();
    if let Some((periods, to)) =
        spec.feed.periods.as_ref().and_then(|periods| Some((periods, shape.find(&periods.to)?)))
    {
        let open_end = periods.open_end.as_ref().filter(|end| end.fits(&to.data_type));
        let end = open_end
            .iter()
            .fold(to.name.sql(), |to_sql, end| format!("NULLIF({to_sql}, {})", end.sql(spec.sql, &to.data_type)));
        conditions.push(format!("{end} IS NULL"));
    }
    (!conditions.is_empty()).then(|| all(&conditions))
}

/// None unless deletes are soft.
pub(crate) fn is_flagged(shape: &RowShape) -> Option<Expr> {
    let deletes = shape.spec.deletes.as_ref().filter(|_| shape.spec.deletes_softly())?;
    let flag = shape.find(&deletes.column)?;
    marker::is_marked(shape.spec, deletes, Expr::named(&flag.name, &flag.data_type)).ok()
}
