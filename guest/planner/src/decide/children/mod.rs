//! What ties a child table to its parent.

pub(crate) mod protection;

use snowplan_model::protocol::Refusal;

use super::columns::{LoadColumn, State, known_column};
use super::expression::Expr;
use super::row_shape::{RowShape, TypedColumn};
use super::rule::MatchKey;
use super::target::Target;
use crate::spec::Spec;
use crate::spec::children::{ChildSpec, INDEX};
use crate::sql::names::Ident;
use crate::sql::types::ColumnType;
use crate::stored::facts::Facts;
use crate::values::retype::only_grows;

pub(crate) struct Lineage {
    /// The parent's column of arrays.
    pub(crate) array: TypedColumn,
    /// The parent's columns that say which of its rows an item is of.
    pub(crate) keys: Vec<TypedColumn>,
    /// The child's columns that repeat those, and its index.
    pub(crate) links: Vec<TypedColumn>,
    pub(crate) index: TypedColumn,
    /// The start and the end of the parent's versions. One whose period is empty has the next one's links, and so no children.
    pub(crate) period: Option<[Ident; 2]>,
    /// All of the child's rows are derived, from all of the parent's.
    pub(crate) starts_anew: bool,
}

impl Lineage {
    /// None if the parent has no such column yet.
    pub(super) fn decide(
        child: &ChildSpec,
        facts: &Facts,
        parent: &Target,
        is_parent_new: bool,
    ) -> Result<Option<Self>, Refusal> {
        let (spec, shape) = (&child.spec, RowShape::of(parent, &[]));
        let Some(array) = shape.find(&child.column).cloned() else { return Ok(None) };
        let own = |name: &str, like: &TypedColumn| {
            let live = known_column(spec, facts, &[], name).map(|(name, _)| name);
            let name = live.map_or_else(|| Ident::new(spec.spell(name)), Ok);
            Ok(TypedColumn {
                name: name.map_err(|cause| Refusal::request(cause, "shorten the table's name"))?,
                ..like.clone()
            })
        };
        let (mut keys, mut links) = (Vec::new(), Vec::new());
        for link in spec.parent.iter().flat_map(|own| &own.links) {
            let missing = || {
                Refusal::data(
                    format!("{} has no column {:?}, which is a primary key", parent.name, link.of),
                    "correct the name",
                )
            };
            let key = shape.find(&link.of).ok_or_else(missing)?;
            links.push(own(&link.name, key)?);
            keys.push(key.clone());
        }
        let index = own(INDEX, &TypedColumn::own(spec.sql, INDEX, ColumnType::BIGINT))?;
        let periods = parent.spec.feed.periods.as_ref();
        let period =
            periods.and_then(|own| Some([shape.find(&own.from)?.name.clone(), shape.find(&own.to)?.name.clone()]));
        Ok(Some(Self { array, keys, links, index, period, starts_anew: is_parent_new || facts.reads_live_rows }))
    }

    /// The child's columns that no item fills.
    pub(super) fn columns<'a>(
        &self,
        spec: &'a Spec,
        facts: &Facts,
        parent: &Target<'a>,
    ) -> Result<Vec<LoadColumn<'a>>, Refusal> {
        let mut columns = Vec::new();
        for (at, own) in self.links.iter().chain([&self.index]).enumerate() {
            let (name, wanted) = (own.name.as_str(), own.data_type.clone());
            let (data_type, state) = match known_column(spec, facts, &[], name) {
                None if facts.table.columns.is_none() => (wanted, State::New),
                Some((_, live)) if live == wanted || wanted.always_fits(&live) || own.name == self.index.name => {
                    (live, State::Existing)
                }
                Some((_, from)) if only_grows(&from, &wanted) => (wanted, State::Widened { from }),
                _ => {
                    let table = facts.table.name(spec);
                    let message = format!(
                        "{table} has no column {name} of type {}, by which it is a child of {}",
                        spec.sql.type_name(&wanted),
                        parent.name
                    );
                    let advice = format!(
                        "name another table; if it is that child, run DROP TABLE {}, and the next load fills it again",
                        table.sql()
                    );
                    return Err(Refusal::data(message, advice));
                }
            };
            let collation = self.keys.get(at).and_then(|key| parent.live_column(&key.name)?.collation.as_deref());
            let column = LoadColumn::unsupplied(own.name.clone(), spec.fold(name), data_type, state);
            columns.push(LoadColumn { declared: spec.declared(&column.key), collation, ..column });
        }
        Ok(columns)
    }

    /// By which two rows are of one parent row.
    pub(crate) fn link_shape<'a>(&self, spec: &'a Spec) -> RowShape<'a> {
        RowShape { spec, columns: self.links.clone(), keys: self.links.iter().map(as_key).collect(), start: None }
    }

    /// Those of the child's rows. It has none if its parent's may repeat.
    pub(crate) fn row_keys(&self, spec: &Spec) -> Vec<MatchKey> {
        let is_keyed = spec.parent.as_ref().is_some_and(|own| own.is_keyed);
        self.links.iter().chain([&self.index]).filter(|_| is_keyed).map(as_key).collect()
    }
}

fn as_key(column: &TypedColumn) -> MatchKey {
    MatchKey { name: column.name.clone(), value: Expr::named(&column.name, &column.data_type), is_normalised: false }
}
