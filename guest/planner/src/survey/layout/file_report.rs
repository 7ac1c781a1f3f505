//! Completes the layouts of text files from what the host found by reading them whole.

use snowplan_model::protocol::Refusal;
use snowplan_model::protocol::text::FileReport;
use snowplan_model::request::Format;

use super::flaws;
use super::json_keys::not_objects;
use super::shared_layouts::Neighbours;
use crate::decide::fields::incoming;
use crate::sources::paths::are_partitioned_alike;
use crate::spec::Spec;
use crate::spec::options::UTF8;
use crate::stored::facts::{Field, Layout};

/// Refuses more ragged rows than may be set aside.
pub(crate) fn check_ragged(spec: &Spec, files: &[(String, &Layout)], reports: &[FileReport]) -> Result<(), Refusal> {
    let total: u64 = reports.iter().filter_map(|report| report.ragged).map(|ragged| ragged.count).sum();
    if total <= spec.max_rejects {
        return Ok(());
    }
    for ((path, layout), report) in files.iter().zip(reports) {
        let Some(ragged) = report.ragged else { continue };
        let mut message = format!("{path}, line {}: {}", ragged.line, flaws::ragged_row(layout, ragged.fields));
        if total > 1 {
            message.push_str(&format!(", and {total} rows in all are ragged"));
        }
        let footer = if ragged.are_last && ragged.count < report.rows { Some(ragged.count) } else { None };
        return Err(flaws::ragged(spec, message, total, footer));
    }
    Ok(())
}

/// Completes the draft of some files, each given with its path. It is done once for those that differ only in their values.
pub(crate) fn apply(spec: &Spec, draft: &Layout, files: Vec<(String, FileReport)>) -> Result<Vec<Neighbours>, Refusal> {
    let mut sums: Vec<(String, FileReport, usize)> = Vec::new();
    for (path, mut report) in files {
        if let Some((first, sum, count)) = sums.last_mut()
            && draft.format == Format::Csv
            && are_partitioned_alike(first, &path)
            && sum.absorb_if_alike(&mut report)
        {
            *count += 1;
        } else {
            sums.push((path, report, 1));
        }
    }
    let complete = |(path, sum, files): (String, _, _)| {
        Ok(Neighbours { layout: completed(spec, &path, draft.clone(), sum)?, files })
    };
    sums.into_iter().map(complete).collect()
}

/// None for JSON with no records.
fn completed(spec: &Spec, path: &str, mut layout: Layout, report: FileReport) -> Result<Option<Layout>, Refusal> {
    if let Some((flaw, line)) = report.flaw {
        return Err(flaws::refusal(&format!("{path}, line {line}"), flaw, &layout));
    }
    if let Some(line) = report.not_object.filter(|_| spec.source.matches_names()) {
        return Err(not_objects(&format!("{path}, from line {line},")));
    }
    layout.needs_copy = layout.sheet.is_some() || report.irregular || layout.options.text("ENCODING") != Some(UTF8);
    layout.gapless = report.blank_rows == 0;
    layout.row_rules.marks_ragged = report.ragged.is_some();
    if layout.format == Format::Json {
        layout.fields = report.keys.into_iter().map(Field::named).collect();
        layout.long_numbers = report.not_object.is_some() || report.field_stats.iter().any(|stats| stats.long_numbers);
        layout.objects_only = report.not_object.is_none();
        layout.arrays = report.arrays.into_iter().collect();
    }
    // The host knows nothing of the options that change what a value means.
    let has_placeholders =
        !spec.source.null_values.is_empty() || spec.feed.partial.as_ref().is_some_and(|own| !own.values.is_empty());
    let formats = incoming::date_formats(spec, &layout);
    let only_give_order =
        layout.format == Format::Csv && formats.iter().all(|own| own.is_usual() && own.order() == formats[0].order());
    let has_formats = !formats.is_empty() && !only_give_order;
    if layout.options.list("NULL_IF").is_empty() && !has_placeholders && !has_formats && layout.sheet.is_none() {
        layout.fields.iter_mut().zip(report.field_stats).for_each(|(field, stats)| field.stats = Some(stats));
    }
    Ok((layout.format == Format::Csv || report.rows > 0).then_some(layout))
}
