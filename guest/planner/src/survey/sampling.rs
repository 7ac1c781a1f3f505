//! A sampled survey looks at the start of one staged text file, and takes the rest to be like it: the same fields,
//! plainly spelled, with values that fit the table. That spares a read of every file.
//!
//! Say that `a.csv` starts `id,amount`, and the table has both columns:
//!
//! | `b.csv` has              | Found by                        | The load                                           |
//! |--------------------------|---------------------------------|----------------------------------------------------|
//! | `id,amount` and `2,1.50` |                                 | Publishes, having read each file once              |
//! | `amount,id`              | The plan's check of each header | Surveys thoroughly, and loads the file by its own  |
//! | `2,"1,50"`               | The proof of `amount`           | Surveys thoroughly, and reads the decimal comma    |
//! | `2,oops`                 | The same                        | Surveys thoroughly, and that plan refuses the line |
//!
//! Whatever speaks against the sample already here, the survey forgets what it has assumed and goes on thoroughly. So
//! it has no message of its own, and there is one wording and one set of rules.

use snowplan_model::protocol::questions::{Question, Tolerated};
use snowplan_model::request::Format;

use super::layout::{self, Pending};
use crate::ask::questions::{Asked, Questions};
use crate::decide::Load;
use crate::decide::fields::incoming::{self, Measure};
use crate::sources::BatchSource;
use crate::spec::Spec;
use crate::stored::facts::{Facts, Layout};

/// These options are settled by reading the files through.
pub(super) fn is_reasonable(spec: &Spec, formats: &[Format]) -> bool {
    let source = &spec.source;
    let is_shaped = source.partitioned || !source.records.is_empty() || spec.reads_derived_columns();
    source.needs_session()
        && source.matches_names()
        && !is_shaped
        && spec.tool.is_none()
        && (source.flatten == 0 && spec.children.is_empty())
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
    if layout.format != Format::Csv {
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
pub(super) fn tolerate_bad_data(questions: &mut [Question]) {
    for question in questions.iter_mut().filter(|question| question.undo.is_none()) {
        question.tolerates.push(Tolerated::BadData);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use snowplan_model::Dialect;
    use snowplan_model::protocol::Context;

    use super::*;

    fn spec(mut source: Value) -> Spec {
        source["stage"] = "@landing/".into();
        let request = json!({ "table": "t", "source": source, "columns": { "2024": {} } });
        Spec::parse(&Context::new(Dialect::Snowflake, "r"), &request.to_string()).unwrap()
    }

    fn layout(format: &str, names: &[&str]) -> Value {
        let fields: Vec<Value> = names.iter().map(|name| json!({ "name": name })).collect();
        json!({ "format": format, "options": {}, "fields": fields })
    }

    /// Of one file for each layout, and the table of the example.
    fn facts(layouts: &[Value]) -> Facts {
        let columns = json!([{ "name": "ID", "type": "NUMBER(38,0)" }, { "name": "AMOUNT", "type": "NUMBER(9,2)" }]);
        let files = (0..layouts.len()).map(|at| json!({ "name": format!("{at}.csv"), "size": 9, "layout": at }));
        let facts = json!({
            "format_version": 1,
            "dialect": "snowflake",
            "table": { "surveyed": "T", "columns": columns },
            "folder": "",
            "files": files.collect::<Vec<_>>(),
            "layouts": layouts,
            "profiles": {},
            "outgrown": {},
            "notes": [],
        });
        Facts::parse(&facts.to_string()).unwrap()
    }

    #[test]
    fn files_are_sampled_unless_the_request_or_their_formats_need_them_read_through() {
        assert!(is_reasonable(&spec(json!({})), &[Format::Csv; 2]));
        assert!(!is_reasonable(&spec(json!({})), &[Format::Csv, Format::Json]));
        assert!(!is_reasonable(&spec(json!({})), &[]));
        for source in [json!({ "skip_footer": 1 }), json!({ "decimal_separator": "," })] {
            assert!(!is_reasonable(&spec(source.clone()), &[Format::Csv]), "{source}");
        }
    }

    #[test]
    fn a_header_is_sure_if_no_name_could_be_a_value() {
        let is_sure = |names: &[&str]| {
            let facts = facts(&[layout("csv", names)]);
            has_sure_header(&spec(json!({})), &facts, &facts.layouts[0])
        };
        assert!(is_sure(&["id", "amount", "new column"]));
        assert!(is_sure(&["id", "2024"]), "the request names it");
        for doubtful in ["2025", "ana@example.com", " amount", "a;b", ""] {
            assert!(!is_sure(&["id", doubtful]), "{doubtful:?}");
        }
    }

    #[test]
    fn a_sample_holds_only_for_text_files_of_one_layout() {
        let (first, second) = (layout("csv", &["id", "amount"]), layout("csv", &["amount", "id"]));
        let request = json!({ "table": "t", "source": { "stage": "@landing/" } }).to_string();
        let spec = Spec::parse(&Context::new(Dialect::Snowflake, "r"), &request).unwrap();
        assert!(holds(&spec, &facts(std::slice::from_ref(&first))));
        assert!(!holds(&spec, &facts(&[first, second])));
        assert!(!holds(&spec, &facts(&[])));
    }
}
