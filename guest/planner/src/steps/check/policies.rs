//! Refuses a load whose own role is masked or filtered. Policies raise no error: a masked key matches nothing, and a mask
//! that is copied is stored for good. So rows are put into a temporary table that has the same policies, and read back.

use snowplan_model::plan::{Expectation, Phase, Step};

use crate::ask::scratch::Scratch;
use crate::decide::batch::Batch;
use crate::decide::columns::State;
use crate::decide::target::{TableAction, Target};
use crate::sql::names::quote;
use crate::sql::new_table::{Likeness, modelled_on};
use crate::sql::pretty::{aliased, clause, list, subquery};
use crate::sql::types::{ColumnType, Shape};
use crate::sql::{FILE, RECORD, Sql};
use crate::steps::alter::renames;
use crate::steps::batch::faults;
use crate::steps::batch::staged_rows::{self, Position};
use crate::steps::part::Part;

/// A mask that shows in none of so many rows of the batch, nor in a made-up one, is taken not to bind the role.
const TRIED_ROWS: usize = 1000;

/// With the policies that the table has so far, before any check reads it.
pub(crate) fn check_live(batch: Option<&Batch>, target: &Target, scratch: Scratch, part: &mut Part) {
    let live = target.live;
    let has_tags = live.inherits_tags
        || !live.tags.is_empty()
        || live.live_columns().iter().any(|own| own.has_unseen_tags || own.policy.is_some());
    if live.columns.is_some() && (has_tags || live.has_row_policy) {
        probe(batch, target, scratch, Phase::Stage, part);
    }
}

/// With those that the tags of this load bring.
pub(crate) fn check_altered(batch: &Batch, target: &Target, part: &mut Part) {
    let is_tagged = target.tags.values().any(|change| !change.set.is_empty());
    let is_new = target.action == TableAction::Created && target.live.inherits_tags;
    if is_new || (is_tagged && [TableAction::Created, TableAction::Kept].contains(&target.action)) {
        probe(Some(batch), target, batch.scratch, Phase::Evolve, part);
    }
}

fn probe(batch: Option<&Batch>, target: &Target, scratch: Scratch, phase: Phase, part: &mut Part) {
    let (sql, table) = (target.spec.sql, scratch.policy_probe());
    let mut columns = Vec::new();
    for live in target.live.live_columns().iter().filter(|live| !live.has_default || live.default.is_some()) {
        columns.push((live.name.as_str(), sql.parse_type(&live.data_type)));
    }
    for column in target.columns.iter().filter(|_| phase == Phase::Evolve) {
        columns.retain(|(name, _)| *name != column.name.as_str());
        columns.push((column.name.as_str(), column.data_type.clone()));
    }
    let (mut names, mut made_up, mut values, mut texts, mut read) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (name, data_type) in &columns {
        let Some(sample) = sample(sql, data_type) else { continue };
        let own = batch
            .into_iter()
            .flat_map(Batch::supplied)
            .find(|own| own.name.as_str() == *name && (phase == Phase::Evolve || own.state == State::Existing));
        let name = quote(name);
        values.push(own.map_or(sample.clone(), |_| format!("COALESCE({name}, {sample})")));
        texts.push(sql.collate(&sql.to_text(&name, data_type), None));
        made_up.push(aliased(&sample, &name));
        names.push(name);
        read.extend(own);
    }
    if names.is_empty() {
        return;
    }
    let mut rows = clause("SELECT", &made_up);
    let is_filtered = target.live.has_row_policy;
    if let Some(batch) = batch.filter(|_| !read.is_empty()) {
        let mut query = staged_rows::proved(batch, Position::Record, &read);
        faults::any_of(&faults::misfits(batch))
            .into_iter()
            .for_each(|unfit| query.keep(format!("NOT COALESCE({unfit}, FALSE)")));
        let some = if is_filtered { String::new() } else { format!("ORDER BY {FILE}, {RECORD}\nLIMIT {TRIED_ROWS}") };
        let values: Vec<String> =
            values.iter().zip(1..).map(|(value, number)| aliased(value, &format!("_snowplan_{number}"))).collect();
        rows.push_str(&format!("\nUNION ALL\nSELECT *\nFROM {} AS batch", subquery(&query.select(&values, &some))));
    }
    let likeness = if is_filtered { Likeness::TemporaryClone } else { Likeness::Temporary };
    part.push(Step::new(
        phase,
        "Create a temporary table with the table's policies",
        modelled_on(&table, &target.name, likeness),
    ));
    part.drop_later("the table with those policies", &table);
    for renaming in target.live.renamings.iter().filter(|own| own.is_live && phase != Phase::Evolve) {
        part.push(Step::new(phase, "Rename its column", renames::statement(&table, renaming)));
    }
    part.push(Step::new(
        phase,
        "Put rows into it",
        target.statement(format!("INSERT INTO {} {}\n{rows}", table.sql(), list(&names))),
    ));

    let select = clause("SELECT", &texts);
    let unseen = format!("{select}\nFROM {} AS written\nEXCEPT\n{select}\nFROM {}", subquery(&rows), table.sql());
    let mut count = "COUNT(*)".to_owned();
    if let Some(stored) = sql.stored_rows(&table).filter(|_| is_filtered) {
        count.push_str(&format!(" + COALESCE({stored} - (SELECT COUNT(*) FROM {}), 0)", table.sql()));
    }
    let message =
        format!("a masking or row access policy hides values or rows of {} from the role that loads it", target.name);
    let none = Expectation::equals(
        "unseen",
        0,
        message,
        "exempt the role in every policy of the table and of its tags, or load with one that is",
    );
    let read_back =
        target.statement(format!("SELECT {}\nFROM {} AS unseen_rows", aliased(&count, "unseen"), subquery(&unseen)));
    part.push(Step::new(phase, "Check that the role sees them as they are", read_back).expecting(none));
}

/// A value that the usual masks would change. None for a type that snowplan does not know.
fn sample(sql: &dyn Sql, data_type: &ColumnType) -> Option<String> {
    let text = match data_type {
        ColumnType::Text { length } => {
            "Zq7.Xw@mask.example 4111-9876".chars().take(length.map_or(usize::MAX, |own| own as usize)).collect()
        }
        ColumnType::Integer { .. } | ColumnType::Number { .. } => {
            let (whole, scale) = data_type.digits()?;
            let digits = |count: usize| &"987654321"[..count.min(9)];
            format!("0{}.{}0", digits(whole as usize), digits(scale as usize))
        }
        ColumnType::Float { .. } => "98765.25".into(),
        ColumnType::Boolean => "true".into(),
        ColumnType::Date => "1987-06-05".into(),
        ColumnType::Time { .. } => "04:03:02".into(),
        ColumnType::Timestamp { .. } => "1987-06-05 04:03:02".into(),
        ColumnType::Binary { .. } => return Some(sql.try_parse("'5A'", data_type)),
        ColumnType::Json(shape) => {
            let json = if *shape == Shape::Array { r#"'["Zq7"]'"# } else { r#"'{"a": "Zq7"}'"# };
            return Some(sql.json_value(&sql.try_parse_json(json), *shape));
        }
        ColumnType::Other(_) => return None,
    };
    Some(format!("CAST({} AS {})", sql.literal(&text), sql.type_name(data_type)))
}
