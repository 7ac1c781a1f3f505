//! The two columns that hold a version's period. They take the type of what ranks the changes, and widen with it.

use snowplan_model::protocol::Refusal;
use snowplan_model::request::SchemaEvolution;
use snowplan_model::rule::Node;

use super::{LoadColumn, State};
use crate::base::advice;
use crate::spec::Spec;
use crate::spec::changes::SnapshotTime;
use crate::spec::moment::Moment;
use crate::sql::names::Ident;
use crate::sql::types::ColumnType;
use crate::stored::facts::Facts;
use crate::values::retype::only_grows;

/// What a version's start is taken from.
enum Start<'s> {
    Column(&'s LoadColumn<'s>),
    Constant(&'s Moment),
}

impl Start<'_> {
    fn fits(&self, target: &ColumnType) -> bool {
        match self {
            Self::Column(column) => holds(target, &column.data_type),
            Self::Constant(moment) => moment.fits(target),
        }
    }
}

/// A moment beyond the range of nanoseconds fails the cast, so none is changed.
fn holds(target: &ColumnType, source: &ColumnType) -> bool {
    source.always_fits(target) || (matches!(target, ColumnType::Timestamp { .. }) && source.never_rounds_in(target))
}

/// The folded name of the column that a version's start is taken from, if there is one.
pub(crate) fn first_rank(spec: &Spec, facts: &Facts) -> Result<Option<String>, Refusal> {
    let (Some(plugin), Some(found), true) = (&spec.plugin, &facts.rule, spec.mode.keeps_versions) else {
        let start = spec.feed.periods.as_ref().and_then(|periods| periods.start.as_ref());
        return Ok(start.or(spec.rank.first()).map(|name| spec.fold(name)));
    };
    let first = found.decision.rank.first().filter(|term| term.highest_wins);
    match first.and_then(|term| found.decision.nodes.get(term.value as usize)) {
        Some(Node::Column(name)) => Ok(Some(spec.fold(name))),
        _ => Err(Refusal::plugin(
            format!(
                "history needs a rank that starts with the highest value of a column, and {} gives none",
                plugin.path
            ),
            "have the rule rank first by the column that says when a change happened",
        )),
    }
}

/// They take the place of any that the request only declares.
pub(crate) fn add(spec: &Spec, facts: &Facts, columns: &mut Vec<LoadColumn>) -> Result<(), Refusal> {
    let rank = first_rank(spec, facts)?;
    let rank = columns.iter().find(|column| Some(&column.key) == rank.as_ref());
    let periods = decide(spec, facts, columns, rank)?;
    columns.retain(|column| !periods.iter().any(|period| period.key == column.key));
    columns.extend(periods);
    Ok(())
}

fn decide<'a>(
    spec: &Spec,
    facts: &Facts,
    columns: &[LoadColumn],
    first_rank: Option<&LoadColumn>,
) -> Result<Vec<LoadColumn<'a>>, Refusal> {
    let (start, wanted) = match (&spec.feed.snapshot, first_rank) {
        (Some(SnapshotTime::Constant(moment)), _) => (Start::Constant(moment), spec.sql.adopt(moment.usual_type())),
        (_, Some(column)) => (Start::Column(column), column.data_type.clone()),
        (_, None) => return Ok(Vec::new()),
    };
    let Some(periods) = &spec.feed.periods else { return Ok(Vec::new()) };
    let mut found: Vec<LoadColumn> = Vec::new();
    for (setting, name) in [("from", &periods.from), ("to", &periods.to)] {
        let key = spec.fold(name);
        if setting == "from" && first_rank.is_some_and(|rank| rank.key == key) {
            continue;
        }
        if columns.iter().any(|column| column.key == key && !column.slots.is_empty()) {
            let advice = advice::set(&["history"], setting, format!("version_{setting}"));
            let message = format!("the files have a column {name}, and history keeps its own there");
            return Err(Refusal::data(message, advice).at(&["history", setting]));
        }
        // An end is the next version's start.
        let wanted = found.first().map_or(&wanted, |from| &from.data_type);
        let live = facts.table.live_columns().iter().find(|live| spec.fold(&live.name) == key);
        let declared = columns.iter().find(|column| column.key == key).map(|column| &column.data_type);
        let held = live.map(|live| spec.sql.parse_type(&live.data_type)).or(declared.cloned());
        let is_room = |held: &ColumnType| if found.is_empty() { start.fits(held) } else { holds(held, wanted) };
        let (data_type, state) = match held {
            Some(held) if is_room(&held) => (held, if live.is_some() { State::Existing } else { State::New }),
            Some(held) => (wanted.clone(), widened(spec, name, held, wanted, live.is_some())?),
            None => (wanted.clone(), added(spec, facts, name)?),
        };
        let name = live.map_or_else(|| spec.spell(name), |live| live.name.clone());
        let name = Ident::new(name).map_err(|cause| Refusal::request(cause, "correct the name").at(&["history"]))?;
        found.push(LoadColumn::unsupplied(name, key, data_type, state));
    }
    Ok(found)
}

fn added(spec: &Spec, facts: &Facts, name: &str) -> Result<State, Refusal> {
    if facts.table.columns.is_some() && !spec.evolution.alters_table() {
        let message = format!("{} has no column {name}, and schema_evolution is {}", spec.table, spec.evolution);
        return Err(Refusal::data(message, advice::set(&[], "schema_evolution", "add")).at(&["schema_evolution"]));
    }
    Ok(State::New)
}

fn widened(spec: &Spec, name: &str, held: ColumnType, wanted: &ColumnType, is_live: bool) -> Result<State, Refusal> {
    let can_widen = is_live && held.never_rounds_in(wanted);
    let may_widen =
        spec.evolution == SchemaEvolution::Widen || (spec.evolution.alters_table() && only_grows(&held, wanted));
    if can_widen && may_widen {
        return Ok(State::Widened { from: held });
    }
    let [held, wanted] = [&held, wanted].map(|data_type| spec.sql.type_name(data_type));
    let advice = match can_widen {
        true => advice::set(&[], "schema_evolution", "widen"),
        false => format!("give {name} the type {wanted}, or name other columns as from and to under [history]"),
    };
    Err(Refusal::data(format!("{name} has the type {held}, and the changes' moments need {wanted}"), advice))
}
