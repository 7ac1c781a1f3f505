//! Refuses a file that ends before its footer, and would lose a row in its place.

use snowplan_model::protocol::Refusal;
use snowplan_model::protocol::text::{EnumSet, FieldStats, FileReport, PlainKind};

use crate::ask::questions::{Asked, Questions};
use crate::base::advice;
use crate::sources::{BatchSource, StatsOf};
use crate::spec::Spec;
use crate::stored::facts::{Facts, Layout};

/// Each file's path, and whether the first record of its footer fits like a row. A file that was loaded before only
/// counts if its own does not.
pub(super) fn compare(facts: &Facts, files: &[(String, bool)]) -> Result<(), Refusal> {
    let earlier = facts.earlier_file.as_ref().map(|file| facts.path(file));
    let short = files.iter().find(|(path, is_row)| *is_row && earlier.as_ref() != Some(path));
    let (Some((short, _)), Some((whole, _))) = (short, files.iter().find(|(_, is_row)| !is_row)) else { return Ok(()) };
    let whole = if earlier.as_ref() == Some(whole) { "a file that was loaded before" } else { whole };
    Err(Refusal::data(
        format!("{short} ends in a row, where {whole} has a footer"),
        format!("check that it is whole; if it is, load it apart and {}", advice::set(&["source"], "skip_footer", 0)),
    ))
}

/// Reads the files again with one more record, which fits if it brings no new kind of value.
pub(super) fn check_local(
    spec: &Spec,
    source: &BatchSource,
    questions: &mut Questions,
    facts: &Facts,
    files: &[(String, &Layout)],
    reports: &[FileReport],
) -> Asked<()> {
    let earlier = facts.earlier_file.as_ref().zip(files.first().filter(|(_, layout)| layout.sheet.is_none()));
    let earlier: Vec<(String, &Layout)> =
        earlier.map(|(file, (_, layout))| (facts.path(file), *layout)).into_iter().collect();
    let files = [files, &earlier].concat();
    if spec.source.skip_footer == 0 || files.len() < 2 || reports.iter().any(|report| report.flaw.is_some()) {
        return Ok(());
    }
    let mut longer: Vec<Layout> = files.iter().map(|(_, layout)| (*layout).clone()).collect();
    longer.iter_mut().for_each(|layout| layout.row_rules.skip_footer = spec.source.skip_footer - 1);
    let asked = files.iter().map(|(path, _)| path.clone()).zip(&longer).chain(earlier);
    let read = source.files.reports(questions, &asked.collect::<Vec<_>>(), StatsOf::EachFile)?.unwrap_or_default();
    let (again, of_earlier) = read.split_at(files.len().min(read.len()));
    let shape = |report: &FileReport| {
        (report.ragged.map(|own| own.count), report.field_stats.iter().map(kinds).collect::<Vec<_>>())
    };
    let judged =
        files.iter().zip(reports.iter().chain(of_earlier).zip(again)).filter(|(_, (report, _))| report.rows > 0);
    let judged = judged.map(|((path, _), (report, again))| (path.clone(), shape(report) == shape(again)));
    Ok(compare(facts, &judged.collect::<Vec<_>>())?)
}

/// A total may have decimals where no row has, or lack them.
fn kinds(stats: &FieldStats) -> EnumSet<PlainKind> {
    let numbers = PlainKind::Decimal | PlainKind::Thousandths | PlainKind::Other;
    stats.kinds.iter().map(|kind| if numbers.contains(kind) { PlainKind::Integer } else { kind }).collect()
}
