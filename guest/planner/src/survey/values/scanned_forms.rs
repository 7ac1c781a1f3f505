//! Takes the forms of a column's values from the host's stats, where those tell them, so that the engine need not read it.

use std::collections::BTreeMap;

use snowplan_model::protocol::Refusal;
use snowplan_model::protocol::text::{FieldStats, OtherKind, PlainKind};
use snowplan_model::request::Format;

use super::notation::Seen;
use super::probes::ColumnProbe;
use crate::ask::questions::{Asked, Questions};
use crate::decide::fields::incoming::Measure;
use crate::sources::file_set::FileSet;
use crate::sources::{BatchSource, StatsOf};
use crate::stored::facts::Layout;
use crate::values::field_stats;
use crate::values::forms::{Form, Forms};
use crate::values::notation::{Notation, NotationGroup};

/// Whether the stats tell the column's forms, and leave nothing to measure unless it gets a notation.
pub(crate) fn suffice(layout: &Layout, probe: &ColumnProbe) -> bool {
    let (Format::Csv, Some(seen), Some(stats)) = (layout.format, probe.seen, probe.stats) else { return false };
    let Some(forms) = forms_of(stats) else { return false };
    // How `12.000` is read in a column of whole numbers turns on details that the stats lack.
    if seen.is_whole && stats.kinds.contains(PlainKind::Thousandths) {
        return false;
    }
    let gets_notation = match seen.family {
        Some(NotationGroup::Numbers) => forms.has(&[Form::Comma, Form::CommaOrThousands]) && !forms.has(&[Form::Point]),
        Some(NotationGroup::Moments) => {
            forms.has(&[Form::DayFirst, Form::MonthFirst, Form::SameEitherWay, Form::EitherFirst])
        }
        None => false,
    };
    gets_notation
        || matches!(probe.measure, None | Some(Measure::Kinds))
        || field_stats::as_plain(stats, Notation::default()).is_some_and(|plain| probe.is_answered_by(&plain))
}

/// How these columns are written in each file, by its name. A layout has only the sum of its files' stats, so the host
/// reads again the files that share one.
pub(crate) fn by_file<'a>(
    source: &BatchSource,
    questions: &mut Questions,
    file_sets: &[FileSet<'a>],
    probes: &[Vec<ColumnProbe>],
) -> Asked<BTreeMap<&'a str, Vec<(String, Seen)>>> {
    let mut sharers: BTreeMap<usize, usize> = BTreeMap::new();
    file_sets.iter().for_each(|file_set| *sharers.entry(file_set.layout_index()).or_default() += file_set.files.len());
    let is_shared = |file_set: &FileSet| sharers.get(&file_set.layout_index()) > Some(&1);
    let wanted = || file_sets.iter().zip(probes).filter(|(_, probes)| !probes.is_empty());
    let mut again = Vec::new();
    for (file_set, _) in wanted().filter(|(file_set, _)| is_shared(file_set)) {
        again.extend(file_set.files.iter().map(|file| (file_set.path(file), file_set.layout)));
    }
    let reports = if again.is_empty() { None } else { source.files.reports(questions, &again, StatsOf::EachFile)? };
    let (mut reports, mut found) = (reports.into_iter().flatten(), BTreeMap::new());
    for (file_set, probes) in wanted() {
        for file in &file_set.files {
            let report = if is_shared(file_set) { reports.next() } else { None };
            let stats = |probe: &ColumnProbe| -> Option<Forms> {
                let own: &FieldStats = if is_shared(file_set) {
                    report.as_ref()?.field_stats.get(*probe.slot.fields.get(&file_set.layout_index())?)?
                } else {
                    probe.stats?
                };
                forms_of(own)
            };
            let seen =
                |probe: &ColumnProbe| Some((probe.column.key.clone(), Seen { forms: stats(probe)?, ..probe.seen? }));
            let columns = probes.iter().map(seen).collect::<Option<_>>().ok_or_else(|| {
                let message = format!("{} has changed during the load", file_set.path(file));
                Refusal::data(message, "wait until it is completely written, and load again")
            })?;
            found.insert(file.name.as_str(), columns);
        }
    }
    Ok(found)
}

/// The forms that the engine would find, but that every integer is `Bare`, and no flag is set. None if they do not tell.
fn forms_of(stats: &FieldStats) -> Option<Forms> {
    let mut forms = Vec::new();
    for kind in stats.kinds {
        forms.push(match kind {
            PlainKind::Integer => Form::Bare,
            PlainKind::Decimal => Form::Point,
            PlainKind::Thousandths => Form::PointOrThousands,
            PlainKind::Date | PlainKind::Timestamp | PlainKind::Instant => Form::Iso,
            PlainKind::Time => Form::Clock,
            PlainKind::Other if stats.others.is_some() => continue,
            PlainKind::Other | PlainKind::Float | PlainKind::Boolean | PlainKind::Nested | PlainKind::Word => {
                return None;
            }
        });
    }
    let others = [
        (OtherKind::NullWord, Form::NullWord),
        (OtherKind::Comma, Form::Comma),
        (OtherKind::CommaOrThousands, Form::CommaOrThousands),
        (OtherKind::DayFirst, Form::DayFirst),
        (OtherKind::MonthFirst, Form::MonthFirst),
        (OtherKind::SameEitherWay, Form::SameEitherWay),
        (OtherKind::EitherFirst, Form::EitherFirst),
    ];
    forms.extend(others.into_iter().filter(|(kind, _)| stats.has_other(*kind)).map(|(_, form)| form));
    Some(Forms::of(&forms))
}
