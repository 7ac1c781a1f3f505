//! What the survey must learn about each column of a batch, and the query that learns it.

use snowplan_model::protocol::text::{FieldStats, PlainKind};
use snowplan_model::request::Format;

use super::notation::Seen;
use crate::decide::fields::incoming::{Incoming, Measure, Slot};
use crate::sources::Reader;
use crate::sources::file_set::FileSet;
use crate::sources::scan::Scan;
use crate::spec::Spec;
use crate::sql::Sql;
use crate::sql::layers::Layers;
use crate::sql::pretty::{aliased, case, count_where};
use crate::sql::types::ColumnType;
use crate::stored::facts::{Facts, Layout};
use crate::values::convert::{Raw, cells};
use crate::values::derivation::{Derivation, Named, Role, Stems, add_layers};
use crate::values::forms::{self, Forms};
use crate::values::notation::{Mark, NotationGroup};
use crate::values::unit::Unit;
use crate::values::zones::Zoning;
use crate::values::{classify, fineness};

/// One column's values in one batch of files.
pub(crate) struct ColumnProbe<'a> {
    pub(crate) column: &'a Incoming<'a>,
    pub(crate) measure: Option<Measure<'a>>,
    /// Set if its spelling must be judged. The forms are still to be filled in.
    pub(crate) seen: Option<Seen>,
    pub(crate) stats: Option<&'a FieldStats>,
    /// Whether to look for JSON numbers, which the engine would respell on their way into text, or round.
    pub(crate) seeks_numbers: bool,
    pub(crate) slot: &'a Slot,
    pub(crate) value: String,
}

pub(crate) fn of<'a>(
    spec: &Spec,
    reader: &dyn Reader,
    facts: &Facts,
    columns: &'a [Incoming<'a>],
    file_set: &FileSet,
) -> Vec<ColumnProbe<'a>> {
    let layout = file_set.layout_index();
    let is_written = file_set.layout.format.is_text() && !spec.source.is_inline();
    let probe = |column: &'a Incoming<'a>| {
        let (slot, value) = column.slots.iter().find_map(|slot| Some((slot, slot.value(spec, reader, file_set)?)))?;
        let (measure, intended) = (column.measure(spec, facts, slot), column.intended_type(spec));
        let family = match (intended, measure) {
            (_, Some(Measure::Kinds)) if keeps_strings(column) => None,
            (_, Some(Measure::Kinds)) if column.is_vacant(spec, facts) => Some(None),
            (Some(known), _) => NotationGroup::of(known).map(Some),
            (None, Some(_)) => Some(None),
            (None, None) => None,
        };
        // A JSON string is never taken for a number.
        let holds_codes = (slot.raw != Raw::Text && !slot.spelling.are_cells) || spec.lists(&spec.keys, &column.key);
        let is_whole =
            intended.and_then(ColumnType::digits).is_some_and(|(_, scale)| scale == 0) && family != Some(None);
        let is_encoded = slot.spelling.unit.as_ref().is_some_and(|unit| !matches!(unit, Unit::Currency(_)));
        // How a file writes its values says nothing of its path.
        let is_written = is_written && slot.preset.is_none();
        let seen = family.filter(|_| is_written && !is_encoded && !matches!(slot.raw, Raw::Native(_)));
        let seen = seen.map(|family| Seen { forms: Forms::default(), family, holds_codes, is_whole });
        // The host knows nothing of units.
        let stats = if slot.spelling.unit.is_some() { None } else { slot.stats.get(&layout) };
        let may_be_text = intended.is_none_or(|known| matches!(known, ColumnType::Text { .. }));
        let is_respelled = slot.raw == Raw::Json { typed: false } && !spec.abilities().keeps_json_numbers;
        let needs_digits =
            intended.is_some_and(|known| known.digits().is_some()) || spec.lists(&spec.keys, &column.key);
        let seeks_numbers =
            is_respelled && slot.preset.is_none() && file_set.layout.format.is_text() && (may_be_text || needs_digits);
        (measure.is_some() || seen.is_some() || seeks_numbers).then_some(ColumnProbe {
            column,
            measure,
            seen,
            stats,
            seeks_numbers,
            slot,
            value,
        })
    };
    columns.iter().filter_map(probe).collect()
}

/// A string of a log's events is text, whatever it looks like.
fn keeps_strings(column: &Incoming) -> bool {
    column.declared.is_some_and(|own| own.is_of_events() && own.unit.is_none())
}

/// Those that their stats answer for, and those that the engine must read.
pub(crate) fn divide<'a>(
    spec: &Spec,
    layout: &Layout,
    all: Vec<ColumnProbe<'a>>,
) -> (Vec<ColumnProbe<'a>>, Vec<ColumnProbe<'a>>) {
    let has = |probe: &ColumnProbe, kind: PlainKind| probe.stats.is_some_and(|stats| stats.kinds.contains(kind));
    let is_csv = layout.format == Format::Csv;
    let may_group =
        spec.source.decimal_separator == Some(Mark::Comma) || layout.options.text("FIELD_DELIMITER") == Some(";");
    let is_open = |probe: &ColumnProbe| {
        !probe.is_counted()
            || (is_csv
                && (may_group || probe.seen.is_some_and(|seen| seen.is_whole))
                && has(probe, PlainKind::Thousandths))
    };
    // Plain decimals may be what settles another column, or be settled by it.
    let weighs_marks = is_csv && all.iter().any(is_open);
    all.into_iter().partition(|probe| {
        !(is_open(probe) || (weighs_marks && (has(probe, PlainKind::Decimal) || has(probe, PlainKind::Thousandths))))
    })
}

impl ColumnProbe<'_> {
    fn is_counted(&self) -> bool {
        self.stats.is_some_and(|stats| self.is_answered_by(stats))
    }

    /// Whether such values need no more measuring.
    pub(crate) fn is_answered_by(&self, stats: &FieldStats) -> bool {
        let is_plain = !stats.kinds.contains(PlainKind::Other);
        match self.measure {
            // One word makes the column text, whatever else it holds.
            Some(Measure::Kinds) => is_plain || stats.kinds.contains(PlainKind::Word),
            Some(Measure::Outgrowth(current)) => is_plain && has_room(current, stats),
            Some(Measure::Drift(current)) => is_plain && is_fine_enough(current, stats),
            None => is_plain,
        }
    }
}

fn has_room(current: &ColumnType, stats: &FieldStats) -> bool {
    let is_machine_sized = u8::from(matches!(current, ColumnType::Integer { .. }));
    current.digits().is_some_and(|(most, _)| stats.digits <= (most - is_machine_sized).into())
}

fn is_fine_enough(current: &ColumnType, stats: &FieldStats) -> bool {
    match (current, current.digits()) {
        (ColumnType::Time { precision } | ColumnType::Timestamp { precision, .. }, _) => {
            stats.scale <= precision.unwrap_or(0).into()
        }
        (_, Some((_, scale))) => {
            has_room(current, stats) && stats.scale <= scale.into() && !stats.kinds.contains(PlainKind::Float)
        }
        (_, None) => !stats.kinds.contains(PlainKind::Timestamp) && !stats.kinds.contains(PlainKind::Instant),
    }
}

/// A row for each file.
pub(crate) fn query(spec: &Spec, scan: &Scan, blank: Option<String>, probes: &[ColumnProbe]) -> String {
    let is_filled = match blank {
        // A ragged row must be counted even if its first fields are empty.
        Some(blank) if scan.ragged.is_none() => Some(format!("NOT ({blank})")),
        _ => None,
    };
    if let Some(query) = super::wide::query(spec, scan, is_filled.clone(), probes) {
        return query;
    }
    let mut measures = Measures::avoiding(&probes.iter().map(|probe| probe.column.name.as_str()).collect::<Vec<_>>());
    for (number, probe) in probes.iter().enumerate() {
        measures.add(spec.sql, probe, &probe.column.name, &probe.value, number);
    }
    let own = vec![aliased(&scan.file, "path"), aliased(&scan.flawed(), "is_ragged")];
    let counts = vec!["path".into(), "COUNT(*) AS records".into(), aliased(&count_where("is_ragged"), "ragged")];
    let start = |raws| Layers::starting_with("raws", &scan.select(&[own, raws].concat(), is_filled));
    measures.select(start, counts, "GROUP BY path")
}

/// The layers and the aggregates of a query that measures values.
pub(crate) struct Measures {
    stems: Stems,
    raws: Vec<String>,
    named: Vec<Named>,
    kinds: Vec<String>,
    aggregates: Vec<String>,
}

impl Measures {
    pub(crate) fn avoiding(columns: &[&str]) -> Self {
        Self {
            stems: Stems::avoiding(columns),
            raws: Vec::new(),
            named: Vec::new(),
            kinds: Vec::new(),
            aggregates: Vec::new(),
        }
    }

    /// Gives the names of the aggregates, each of which the query follows with `_` and the `number`.
    pub(crate) fn add(
        &mut self,
        sql: &dyn Sql,
        probe: &ColumnProbe,
        stem: &str,
        value: &str,
        number: usize,
    ) -> Vec<&'static str> {
        let (Self { stems, raws, named, kinds, aggregates }, mut measures) = (self, Vec::new());
        let mut derivation = stems.derive(stem);
        let raw = derivation.name(Role::Raw);
        let value = if probe.slot.spelling.are_cells { cells::unless_error(sql, value) } else { value.to_string() };
        raws.push(aliased(&value, &raw));
        let text = plain_text(sql, probe, &mut derivation);
        named.extend(derivation.named);
        if let Some(seen) = probe.seen {
            let (upper, mut written) = (format!("upper_{number}"), format!("UPPER({text})"));
            if let Some(is_string) = probe.slot.raw.is_string(sql, &raw) {
                written = case(None, &[(is_string, written)], None);
            }
            kinds.push(aliased(&written, &upper));
            measures.push(("forms", forms::measure(sql, &upper, seen.family)));
        }
        if probe.seeks_numbers {
            measures.push(("numbers", classify::json_numbers(sql, &raw, &text)));
        }
        match probe.measure {
            Some(Measure::Kinds) => {
                let kind = format!("kind_{number}");
                let mut branches =
                    classify::plain_kinds(sql, &probe.slot.raw, probe.slot.spelling.are_cells, &raw, &text);
                if !keeps_strings(probe.column) {
                    branches.extend(classify::moments(sql, &text));
                }
                kinds.push(aliased(&classify::kind(&branches), &kind));
                measures.extend(["kinds", "digits", "scale"].into_iter().zip(classify::measures(sql, &text, &kind)));
            }
            Some(measure @ (Measure::Outgrowth(live) | Measure::Drift(live))) => {
                if let Some(size) = classify::outgrowth(sql, &text, live) {
                    measures.push(("size", size));
                }
                if let Measure::Drift(_) = measure {
                    measures.extend(["finer", "offsets"].into_iter().zip(fineness::measures(sql, &text, live)));
                }
            }
            None => {}
        }
        aggregates.extend(measures.iter().map(|(name, measure)| format!("{measure} AS {name}_{number}")));
        measures.into_iter().map(|(name, _)| name).collect()
    }

    /// `start` makes the first layer of the raw values, and `items` come before the aggregates.
    pub(crate) fn select(self, start: impl FnOnce(Vec<String>) -> Layers, items: Vec<String>, tail: &str) -> String {
        let mut query = start(self.raws);
        add_layers(&mut query, &self.named);
        query.add("classified", &self.kinds);
        query.select(&[items, self.aggregates].concat(), tail)
    }
}

/// Names the text that is measured: as programs would write it, unless the column is text.
fn plain_text(sql: &dyn Sql, probe: &ColumnProbe, derivation: &mut Derivation) -> String {
    let (Slot { raw, spelling, .. }, staged) = (probe.slot, derivation.name(Role::Raw));
    let written = match (raw, probe.measure) {
        (Raw::Json { typed: false }, Some(Measure::Drift(live))) if live.digits().is_some() => {
            sql.json_decimal(&staged)
        }
        _ => raw.text(sql, &staged),
    };
    if let Some(Measure::Outgrowth(ColumnType::Text { .. })) = probe.measure {
        return derivation.text(&written);
    }
    let trimmed = derivation.text(&format!("TRIM({written})"));
    let trimmed = spelling.bare(sql, derivation, &trimmed);
    if spelling.notation.decimal.is_some() {
        return spelling.plain_number(sql, derivation, &trimmed, raw.is_string(sql, &staged));
    }
    let is_number = probe.seen.is_some_and(|seen| seen.family == Some(NotationGroup::Numbers));
    if is_number || matches!(probe.measure, Some(Measure::Outgrowth(_))) {
        return trimmed;
    }
    // A date that matches the format and does not exist still counts, as text.
    let iso = spelling.iso_date(sql, derivation, &trimmed);
    let text = if iso == trimmed { iso } else { derivation.respelled(&format!("COALESCE({iso}, {trimmed})")) };
    if let Zoning::Local(zone) = &spelling.zoning { zone.unnamed(sql, derivation, &text) } else { text }
}
