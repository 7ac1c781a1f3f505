//! The settings that say what the files showed, or what they leave open.

use std::collections::BTreeSet;

use snowplan_model::request::Format;
use snowplan_model::suggestion::Suggestion;

use crate::base::advice::{choice, settled};
use crate::decide::batch::Batch;
use crate::sql::date_format::Order;
use crate::sql::types::ColumnType;
use crate::stored::facts::Layout;
use crate::values::forms::Hindrance;
use crate::values::notation::{Mark, Notation};

pub(crate) fn of(batch: &Batch) -> Vec<Suggestion> {
    let mut found = Vec::new();
    found.extend(title(batch));
    found.extend(dates(batch));
    found.extend(numbers(batch));
    found.extend(hindrances(batch));
    found
}

/// What every layout says alike, if they do.
fn shared<'a, T: Ord>(batch: &Batch<'a>, of_layout: impl Fn(&'a Layout) -> Option<T>) -> Option<T> {
    let mut values: BTreeSet<T> = batch.facts.layouts.iter().filter_map(of_layout).collect();
    values.pop_first().filter(|_| values.is_empty())
}

fn title(batch: &Batch) -> Option<Suggestion> {
    let source = &batch.spec.source;
    if source.skip_lines.is_some() || source.options.number("SKIP_HEADER").is_some() || !source.has_header() {
        return None;
    }
    let is_titled = |layout: &Layout| layout.format == Format::Csv && layout.skip_records > 1;
    let lines = shared(batch, |layout| layout.options.number("SKIP_HEADER"))?.checked_sub(1)?;
    batch.facts.layouts.iter().any(is_titled).then(|| settled("skip_lines", lines, "a title comes before the header"))
}

/// Those that bear on a column's values.
fn notations<'a>(batch: &'a Batch) -> impl Iterator<Item = Notation> + 'a {
    batch.staged().flat_map(|column| {
        column.slots.iter().map(|slot| slot.spelling.notation).filter(|own| own.concerns(&column.data_type))
    })
}

fn dates(batch: &Batch) -> Option<Suggestion> {
    let format = |order| if order == Order::DayFirst { "%d/%m/%Y" } else { "%m/%d/%Y" };
    let ordered: Vec<Notation> = notations(batch).filter(|own| own.order.is_some()).collect();
    let order = ordered.first()?.order.filter(|_| batch.spec.source.date_format.is_none())?;
    if ordered.iter().any(|own| own.unsettled) {
        let reason = "the files do not settle whether the day or the month comes first";
        return Some(choice("date_format", [Order::DayFirst, Order::MonthFirst].map(format), reason));
    }
    let is_shared = ordered.iter().all(|own| own.order == Some(order));
    is_shared.then(|| settled("date_format", format(order), "the order of day and month in these files"))
}

fn numbers(batch: &Batch) -> Option<Suggestion> {
    let marked: Vec<Notation> = notations(batch).filter(|own| own.decimal.is_some()).collect();
    let mark = marked.first()?.decimal.filter(|_| batch.spec.source.decimal_separator.is_none())?;
    if marked.iter().any(|own| own.unsettled) {
        return Some(choice("decimal_separator", [".", ","], "the files do not settle which mark starts the decimals"));
    }
    let sign = if mark == Mark::Comma { "," } else { "." };
    let is_shared = marked.iter().all(|own| own.decimal == Some(mark));
    is_shared.then(|| settled("decimal_separator", sign, "the mark that starts the decimals in these files"))
}

/// Facts hold no value, so these can only offer what is usual.
fn hindrances(batch: &Batch) -> Vec<Suggestion> {
    let mut found: Vec<Suggestion> = Vec::new();
    for column in batch.supplied().filter(|column| column.data_type == ColumnType::TEXT) {
        let name = column.name.as_str().to_owned();
        let suggestion = match batch.facts.hindrances.get(&column.key) {
            Some(Hindrance::ShortYears) => {
                choice("date_format", ["%d/%m/%y", "%m/%d/%y", "%d-%b-%y"], "some years have two digits")
            }
            Some(Hindrance::Currency) => Suggestion {
                key: vec!["columns".into(), name.clone(), "currency".into()],
                ..choice("currency", ["$", "€", "£"], "these are numbers once their sign is named")
            },
            // The refusal that follows has seen a value, and so can name the zone.
            Some(Hindrance::NamedZones) if batch.spec.source.zone.is_none() => Suggestion {
                key: vec!["columns".into(), name.clone(), "type".into()],
                ..settled("type", "timestamp_tz", "its times name their zone")
            },
            _ => continue,
        };
        match found.iter_mut().find(|known| known.key == suggestion.key) {
            Some(known) => known.columns.push(name),
            None => found.push(Suggestion { columns: vec![name], ..suggestion }),
        }
    }
    found
}
