//! Values that fit their column, and can hardly be what the source meant. A declared type lets each of them through.

use snowplan_model::protocol::text::{NULL_MARK, NULL_WORDS};
use snowplan_model::request::Format;

use super::faults::{Cause, Fault};
use super::staging;
use crate::decide::batch::Batch;
use crate::decide::columns::{LoadColumn, State};
use crate::decide::fields::incoming::Slot;
use crate::spec::tools::dms;
use crate::sql::escape_regex;
use crate::sql::pretty::{all, any, coalesce, count_where, list, subquery};
use crate::sql::types::ColumnType;
use crate::values::convert::Raw;
use crate::values::convert::text::CUT_ID;
use crate::values::forms::Hindrance;

pub(super) fn values<'l>(batch: &'l Batch) -> Vec<Fault<'l>> {
    let undeclared = || batch.staged().filter(|column| column.declared.is_none_or(|own| own.data_type.is_none()));
    let mut faults: Vec<Fault> = undeclared().filter_map(|column| null_mark(batch, column)).collect();
    faults.extend(undeclared().filter_map(|column| doubtful_key(batch, column)));
    faults.extend(stray_record(batch));
    faults.extend(batch.staged().filter_map(|column| key_change(batch, column)));
    faults
}

fn null_mark<'l>(batch: &Batch, column: &'l LoadColumn<'l>) -> Option<Fault<'l>> {
    let may_have = |slot: &Slot| {
        let is_clear = slot.stats.len() == slot.values.len() && slot.stats.values().all(|own| !own.has_null_mark);
        slot.raw == Raw::Text && !slot.fields.is_empty() && !is_clear
    };
    if !matches!(column.data_type, ColumnType::Text { .. })
        || batch.spec.source.null_values.iter().any(|word| word == NULL_MARK)
    {
        return None;
    }
    let staged = column.slots.iter().zip(&batch.sql_of(column).staged).filter(|(slot, _)| may_have(slot));
    // Other words that would make the column text are shown at once, so that one change is enough.
    let has_others = column.is_inferred()
        && batch.spec.max_rejects == 0
        && batch.spec.tool.is_none()
        && batch.facts.hindrances.get(&column.key) == Some(&Hindrance::NullWords);
    let names: Vec<&String> = staged.map(|(_, name)| name).collect();
    let among = |words: &[&str]| {
        let words = list(&words.iter().map(|word| batch.spec.sql.literal(word)).collect::<Vec<_>>());
        any(&names.iter().map(|name| format!("{name} IN {words}")).collect::<Vec<_>>())
    };
    let mut test = among(&[NULL_MARK]);
    if has_others {
        let marked = staging::unpacked(batch, &[column]).select(&[count_where(&test)], "");
        test = all(&[among(&NULL_WORDS), format!("{} > 0", subquery(&marked))]);
    }
    let reason = format!("in {} may stand for NULL", column.name.as_str());
    (!names.is_empty()).then_some(Fault { column, test, reason, cause: Cause::NullMark })
}

/// Every row with such a key would be taken for the same row. A source's own log is known to have sound keys.
fn doubtful_key<'l>(batch: &Batch, column: &'l LoadColumn<'l>) -> Option<Fault<'l>> {
    let (spec, name) = (batch.spec, column.name.sql());
    if !batch.rule.keys.iter().any(|key| key.name == column.name)
        || spec.tool.is_some()
        || column.slots.iter().all(|slot| slot.preset.is_some())
    {
        return None;
    }
    let test = match column.data_type {
        ColumnType::Float { .. } => format!("ABS({name}) >= 1e15"),
        ColumnType::Text { .. } => {
            // NA is a country, and a part of a key may be empty, or a word such as None.
            let is_alone = batch.rule.keys.len() == 1;
            let is_doubtful = |word: &&str| {
                word.eq_ignore_ascii_case("null")
                    || (is_alone && !["NA", "-", NULL_MARK].contains(word) && !word.starts_with('0'))
            };
            let words: Vec<String> = NULL_WORDS.into_iter().filter(is_doubtful).map(escape_regex).collect();
            let pattern = format!("{}|{CUT_ID}{}", words.join("|"), if is_alone { "| *" } else { "" });
            spec.sql.matches(&if column.collation.is_some() { spec.sql.collate(&name, None) } else { name }, &pattern)
        }
        _ => return None,
    };
    let reason = format!("is hardly a key in {}, and every row that has it would become one", column.name.as_str());
    let mut conditions = vec![test];
    conditions.extend(batch.rule.keep.as_ref().map(|keep| keep.plain()));
    Some(Fault { column, test: all(&conditions), reason, cause: Cause::DoubtfulKey })
}

/// As when an API's error is written among its rows. With keys, it is refused for the lack of one.
fn stray_record<'l>(batch: &'l Batch) -> Option<Fault<'l>> {
    if !batch.rule.keys.is_empty()
        || batch.spec.parent.is_some()
        || !batch.facts.layouts.iter().all(|layout| layout.format == Format::Json)
    {
        return None;
    }
    let fields = batch.supplied().filter(|column| column.slots.iter().any(|slot| !slot.fields.is_empty()));
    let (new, known): (Vec<_>, Vec<_>) =
        fields.partition(|column| column.state == State::New && column.declared.is_none());
    if batch.facts.table.columns.is_none() || batch.spec.recreate || known.is_empty() {
        return None;
    }
    let staged = |columns: &[&LoadColumn], test: &str| -> Vec<String> {
        columns.iter().flat_map(|column| &batch.sql_of(column).staged).map(|name| format!("{name} {test}")).collect()
    };
    let column = *new.first()?;
    let test = all(&[staged(&known, "IS NULL"), vec![any(&staged(&new, "IS NOT NULL"))]].concat());
    let reason = format!("in {} is of a record that has none of the table's columns", column.name.as_str());
    Some(Fault { column, test, reason, cause: Cause::Stray })
}

/// DMS writes a change of key as one update, which would leave the old key's row. Only its before image shows that.
fn key_change<'l>(batch: &Batch, column: &'l LoadColumn<'l>) -> Option<Fault<'l>> {
    let spec = batch.spec;
    let is_its_key = |key: &&LoadColumn| {
        spec.lists(&spec.keys, &key.key) && spec.fold(&format!("{}{}", dms::BEFORE, key.name.as_str())) == column.key
    };
    let key = batch.staged().find(is_its_key).filter(|_| spec.reads_dms())?;
    let [before, after] = [column, key].map(|own| {
        let staged = own.slots.iter().zip(&batch.sql_of(own).staged);
        coalesce(&staged.map(|(slot, name)| slot.raw.text(spec.sql, name)).collect::<Vec<_>>())
    });
    let reason = format!(
        "in {} shows that an update changed the key, which would leave the old key's row",
        column.name.as_str()
    );
    Some(Fault { column, test: format!("NULLIF({before}, '') <> {after}"), reason, cause: Cause::KeyChange })
}
