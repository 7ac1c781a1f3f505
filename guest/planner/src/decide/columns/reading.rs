//! What follows from how a column's values are written, once it has its type: what to report, and how to stage it.

use snowplan_model::plan::Note;
use snowplan_model::protocol::Refusal;
use snowplan_model::protocol::text::{FieldStats, OtherKind};
use snowplan_model::request::Format;

use super::LoadColumn;
use crate::base::words;
use crate::spec::Spec;
use crate::sql::date_format::{DateFormat, Order};
use crate::sql::types::ColumnType;
use crate::stored::facts::{Facts, Layout};
use crate::values::classify::ValueKind;
use crate::values::convert::Raw;
use crate::values::convert::plain::ScannedField;
use crate::values::forms::Hindrance;
use crate::values::notation::{Mark, Spelling};

/// Notes each reading that the values prove. An ambiguous value is left to the check, which can show it, unless it could end as a reject.
pub(super) fn report(spec: &Spec, facts: &Facts, column: &LoadColumn, notes: &mut Vec<Note>) -> Result<(), Refusal> {
    let name = column.name.as_str();
    for slot in column.slots.iter().filter(|slot| slot.spelling.notation.concerns(&column.data_type)) {
        let own = facts.files.iter().filter(|file| file.layout.is_some_and(|at| slot.values.contains_key(&at)));
        let files = words::some(own.map(|file| format!("{}{}", facts.folder, file.name)));
        if slot.spelling.notation.unsettled {
            let (question, advice) = slot.spelling.notation.question();
            let message = format!("{files}: {name} is ambiguous, as the file does not settle {question}");
            if spec.max_rejects > 0 {
                return Err(Refusal::data(message, advice));
            }
            notes.push(Note::detail(format!("{message}, so the load will be refused; {advice}")));
        } else if let Some(guess) = guess(spec, &slot.spelling) {
            notes.push(Note::detail(format!("{files}: read {name} {guess}")));
        }
    }
    let Some(profile) = facts.profiles.get(&column.key).filter(|_| column.is_inferred()) else { return Ok(()) };
    let has = |kinds: &[ValueKind]| kinds.iter().any(|kind| profile.kinds.contains(kind));
    let typed = [
        ValueKind::Integer,
        ValueKind::Decimal,
        ValueKind::Float,
        ValueKind::Date,
        ValueKind::Timestamp,
        ValueKind::Instant,
    ];
    if column.data_type == ColumnType::Boolean && has(&[ValueKind::Yes, ValueKind::No]) {
        notes.push(Note::detail(format!(
            "read yes and no, or t and f, in {name} as booleans; declare it as text if it is not"
        )));
    } else if column.data_type == ColumnType::TEXT
        && let Some(cause) = facts.hindrances.get(&column.key).and_then(explain)
    {
        notes.push(Note::detail(format!("{name} is created as text, as {cause}")));
    } else if column.data_type == ColumnType::TEXT && has(&typed) {
        notes.push(Note::detail(format!(
            "{name} is created as text, though it holds numbers or dates, since no other type keeps all of its values; declare its \
             type if it has one"
        )));
    }
    Ok(())
}

/// None for those that refuse the load.
fn explain(hindrance: &Hindrance) -> Option<&'static str> {
    match hindrance {
        Hindrance::NullWords | Hindrance::ShortYears => None,
        Hindrance::Currency => Some("its numbers have a currency sign; the column's currency names it"),
        Hindrance::NamedZones => Some("its times name a zone; source.timezone reads them"),
        Hindrance::Lists => {
            Some("its values may be lists as well as grouped numbers; source.decimal_separator makes them numbers")
        }
    }
}

/// None if the request said as much.
fn guess(spec: &Spec, Spelling { dates, notation: style, .. }: &Spelling) -> Option<String> {
    if let Some(mark) = style.decimal {
        let mark_name = if mark == Mark::Comma { "comma" } else { "point" };
        let grouping = if mark == Mark::Comma { "points" } else { "commas" };
        let signs = if style.signs { " and negatives such as (1) or 1-" } else { "" };
        let guess = format!(
            "as numbers with a decimal {mark_name}{signs}, dropping any {grouping} between digits; source.decimal_separator settles the mark"
        );
        return (style.signs || spec.source.decimal_separator != Some(mark)).then_some(guess);
    }
    let order = style.order.filter(|_| dates.iter().find_map(DateFormat::order).is_none());
    let traits = [
        (order == Some(Order::DayFirst), "the day first"),
        (order == Some(Order::MonthFirst), "the month first"),
        (style.year_first, "the year first"),
        (style.month_names, "names of months"),
        (style.twelve_hour, "AM and PM"),
    ];
    let found: Vec<&str> = traits.into_iter().filter_map(|(found, name)| found.then_some(name)).collect();
    let option = if order.is_some() { "; source.date_format settles this" } else { "" };
    (!found.is_empty()).then(|| format!("as dates or times with {}{option}", found.join(" and ")))
}

/// Stages in the column's own type whatever is proved to fit it.
pub(super) fn stage_typed(spec: &Spec, facts: &Facts, column: &mut LoadColumn) {
    // Only the proof can tell whether a float keeps two keys apart.
    if matches!(column.data_type, ColumnType::Float { .. }) && spec.lists(&spec.keys, &column.key) {
        return;
    }
    for slot in &mut column.slots {
        // An upload has each typed value as the text that the embedded engine would give this column.
        if spec.embedded.is_some()
            && matches!(column.data_type, ColumnType::Text { .. })
            && matches!(&slot.raw, Raw::Native(own) if !matches!(own, ColumnType::Binary { .. }))
            && slot.held_in.is_none()
            && slot.preset.is_none()
        {
            slot.raw = Raw::Native(ColumnType::TEXT);
        }
        let is_known = slot.stats.len() == slot.values.len() && slot.spelling.unit.is_none();
        if !is_known || matches!(slot.raw, Raw::Native(_)) {
            continue;
        }
        let mut stats = FieldStats::default();
        for own in slot.stats.values() {
            stats.absorb(own);
        }
        let field = ScannedField { raw: &slot.raw, stats: &stats, spelling: &slot.spelling, to: &column.data_type };
        let typed = slot.values.iter().map(|(layout, value)| Some((*layout, field.typed(spec.sql, value)?)));
        if let Some(values) = typed.collect() {
            if field.is_readable() && slot.values.keys().all(|at| reads_fields_once(spec, &facts.layouts[*at])) {
                slot.read_as = Some(column.data_type.clone());
            } else {
                slot.values = values;
            }
            slot.raw = Raw::Native(column.data_type.clone());
        } else if stats.has_other(OtherKind::NullWord) {
            slot.spelling.among_null_words = Some(stats);
        }
    }
}

/// Whether DuckDB stages each field of the file as it stands, and looks at its text for nothing else.
fn reads_fields_once(spec: &Spec, layout: &Layout) -> bool {
    let is_as_written = layout.format == Format::Csv && layout.gapless && !layout.needs_copy && !spec.source.escapes;
    is_as_written
        && !(spec.reads_derived_columns() || spec.renames_fields() || spec.reads_dms() || spec.embedded.is_some())
}
