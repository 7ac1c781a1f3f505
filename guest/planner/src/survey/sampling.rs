//! A hopeful survey looks at the start of one staged text file, and takes the rest to be like it: the same fields,
//! plainly spelled, with values that fit the table. The plan's check verifies all of that. Whatever speaks against it
//! here, the survey forgets what it has assumed and goes on thoroughly, so that it has no message of its own.

use snowplan_model::plan::REFUSED;
use snowplan_model::protocol::{Answer, Question};

use super::layout::{self, Pending};
use crate::ask::questions::{Asked, Questions};
use crate::decide::Load;
use crate::decide::fields::incoming::{self, Measure};
use crate::sources::BatchSource;
use crate::spec::Spec;
use crate::spec::choices::FileType;
use crate::stored::facts::{Facts, Layout};

/// These options are settled by reading the files through.
pub(super) fn is_reasonable(spec: &Spec, formats: &[FileType]) -> bool {
    let source = &spec.source;
    let is_shaped = source.partitioned || !source.records.is_empty() || spec.reads_derived_columns();
    source.needs_session()
        && source.matches_names()
        && !is_shaped
        && spec.tool.is_none()
        && source.skip_footer == 0
        && source.decimal_separator.is_none()
        && !formats.is_empty()
        && formats.iter().all(|format| *format == formats[0])
}

/// Gives every text file the layout of the first. False if the check could not verify that.
pub(super) fn share_layout(
    spec: &Spec,
    source: &BatchSource,
    questions: &mut Questions,
    facts: &mut Facts,
    pending: &Pending,
) -> Asked<bool> {
    let Some(first) = facts.files.iter().position(|file| file.size > 0) else { return Ok(false) };
    let notes = facts.notes.len();
    let sample = Pending { start: first, formats: &pending.formats[..=first], options: pending.options };
    layout::survey(spec, source, questions, facts, &sample)?;
    for file in facts.files.iter_mut().filter(|file| file.size > 0) {
        file.layout = Some(0);
    }
    let [layout] = &facts.layouts[..] else { return Ok(false) };
    Ok(facts.notes.len() == notes && source.reader.can_verify(layout) && has_sure_header(spec, facts, layout))
}

/// Whether any file with this header would be read alike, whatever its rows hold: each name is a known one,
/// or could not be a value.
fn has_sure_header(spec: &Spec, facts: &Facts, layout: &Layout) -> bool {
    if layout.format != FileType::Csv {
        return true;
    }
    let expected = super::layout::csv_layout::expected_names(spec, facts);
    layout.fields.iter().all(|field| {
        let is_word =
            field.name.starts_with(char::is_alphabetic) && !field.name.contains([',', ';', '\t', '|', '@', ':']);
        !field.name.starts_with(' ') && (is_word || expected.contains(&field.name.trim().to_uppercase()))
    })
}

/// Whether some column's type is still to be inferred, which takes all of its values.
pub(super) fn needs_values(spec: &Spec, source: &BatchSource, facts: &Facts) -> Asked<bool> {
    for column in incoming::resolve(spec, facts, source.reader.as_ref())? {
        if column.slots.iter().any(|slot| matches!(column.measure(spec, facts, slot), Some(Measure::Kinds))) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether the facts make a plan that can verify them.
pub(super) fn holds(spec: &Spec, facts: &Facts) -> bool {
    let is_alike = facts.layouts.len() == 1 || facts.layouts.iter().all(|layout| !layout.format.is_text());
    is_alike && !facts.is_empty() && Load::decide(spec, facts).is_ok()
}

/// A file that is read in the wrong way may make a query fail.
pub(super) fn tolerate_refusals(questions: &mut [Question]) {
    for question in questions.iter_mut().filter(|question| question.undo.is_none()) {
        question.tolerates.push(REFUSED.into());
    }
}

pub(super) fn sample_failed(answers: &[Answer]) -> bool {
    answers.iter().any(|answer| answer.error_code.as_deref() == Some(REFUSED))
}
