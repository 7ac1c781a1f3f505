//! Looks at how JSON numbers are written, where the engine's parser forgets what a column needs: it reads `1.0` as `1`,
//! and a number with an exponent or over 38 digits as a double. This reads the files once more, so it is only done for
//! a column in which the profile found such numbers.

use crate::ask::questions::{Asked, Questions, Reply, query};
use crate::decide::columns::infer::infer;
use crate::decide::fields::incoming::{self, Incoming};
use crate::sources::BatchSource;
use crate::spec::Spec;
use crate::spec::columns::Derived;
use crate::spec::select::Segment;
use crate::sql::types::{ColumnType, DOUBLE_DIGITS, MAX_DIGITS, PRINTED_DIGITS};
use crate::stored::facts::{Facts, JsonNumbers};
use crate::values::classify::ValueKind;

#[derive(Clone, Copy)]
enum NumberDoubt {
    /// Whole numbers in a text key, where `1.0` would become the key `1`.
    KeySpelling,
    /// Numbers in other text, where `1.10` would become `1.1`.
    TextSpelling,
    /// Whole numbers in a new column, where `4.0` tells that fractions will come.
    Scale,
    /// Doubles in an exact column.
    ExactDigits,
    /// Doubles in a floating-point key.
    KeyDigits,
}

pub(crate) fn survey(spec: &Spec, source: &BatchSource, questions: &mut Questions, facts: &mut Facts) -> Asked<()> {
    if facts.json_numbers.is_empty() {
        return Ok(());
    }
    let (mut doubts, mut measures) = (Vec::new(), Vec::new());
    for column in incoming::resolve(spec, facts, source.reader.as_ref())? {
        if let Some(doubt) = doubt(spec, facts, &column) {
            let found =
                spec.sql.extract("LOWER($1)", &format!("{}[[:space:]]*({})", lead(facts, &column), doubt.pattern()));
            measures.push(format!("COUNT({found}) AS found_{}", doubts.len()));
            doubts.push((column.key.clone(), doubt));
        }
    }
    if doubts.is_empty() {
        return Ok(());
    }
    let mut asked = Vec::new();
    for (number, file_set) in source.reader.file_sets(facts).iter().enumerate() {
        if let Some(scan) = source.reader.lines(questions, file_set) {
            let statement = scan.statement(spec, scan.select(&measures, None));
            asked.push(query(format!("numbers-{number}"), "see how the JSON numbers are written", statement));
        }
    }
    if asked.is_empty() {
        return Ok(());
    }
    let replies = questions.ask_all(asked)?;
    for (at, (key, doubt)) in doubts.into_iter().enumerate() {
        let is_found = replies.iter().flat_map(Reply::rows).any(|row| row.number(&format!("found_{at}")) > 0);
        let numbers = match (doubt, is_found) {
            (NumberDoubt::KeySpelling | NumberDoubt::TextSpelling | NumberDoubt::Scale, false) => continue,
            (NumberDoubt::TextSpelling, true) => JsonNumbers::Padded,
            (NumberDoubt::KeySpelling, true) => JsonNumbers::Fractions,
            (NumberDoubt::Scale, true) => {
                facts.profiles.entry(key).or_default().kinds.insert(ValueKind::Decimal);
                continue;
            }
            (NumberDoubt::ExactDigits | NumberDoubt::KeyDigits, false) => JsonNumbers::ShortDoubles,
            (NumberDoubt::ExactDigits | NumberDoubt::KeyDigits, true) => JsonNumbers::LongDoubles,
        };
        facts.json_numbers.insert(key, numbers);
    }
    Ok(())
}

fn doubt(spec: &Spec, facts: &Facts, column: &Incoming) -> Option<NumberDoubt> {
    let is_key = spec.lists(&spec.keys, &column.key);
    let inferred = infer(spec, column, facts.profiles.get(&column.key));
    let data_type = column.declared_type().or(column.known_type()).or(inferred.as_ref())?;
    let is_exact = data_type.digits().is_some();
    match (facts.json_numbers.get(&column.key)?, data_type) {
        (JsonNumbers::Whole, ColumnType::Text { .. }) if is_key => Some(NumberDoubt::KeySpelling),
        (JsonNumbers::Whole | JsonNumbers::Fractions, ColumnType::Text { .. }) if !is_key => {
            Some(NumberDoubt::TextSpelling)
        }
        // Files are not read again for this: a later fraction is refused, not cut.
        (JsonNumbers::Whole, _) if is_exact && column.known_type().is_none() && spec.source.is_inline() => {
            Some(NumberDoubt::Scale)
        }
        (JsonNumbers::Doubles, _) if is_exact => Some(NumberDoubt::ExactDigits),
        (JsonNumbers::Doubles, ColumnType::Float { .. }) if is_key => Some(NumberDoubt::KeyDigits),
        _ => None,
    }
}

impl NumberDoubt {
    /// The start of a number that bears the doubt out.
    fn pattern(self) -> String {
        let longer_than = |digits: u32| {
            let scientific = format!("[0.]*[1-9][.]?([0-9][.]?){{{}}}[0-9.]*[1-9][0-9.]*e", digits - 1);
            format!("-?({scientific}|([0-9][.]?){{{}}})", MAX_DIGITS + 1)
        };
        match self {
            Self::KeySpelling => "-?[0-9]+[.]|-0".into(),
            Self::TextSpelling => "(-?[0-9]+[.][0-9]*0|-0)([^0-9.]|$)".into(),
            Self::Scale => "-?[0-9]+[.]".into(),
            // A number that is too small for a double becomes 0.
            Self::ExactDigits => format!("{}|-?[0-9.]+e-0*[1-9][0-9]{{2}}", longer_than(DOUBLE_DIGITS)),
            Self::KeyDigits => longer_than(PRINTED_DIGITS),
        }
    }
}

/// What stands before the column's values, in lower case. A nested member of the same name matches too.
fn lead(facts: &Facts, column: &Incoming) -> String {
    const ANY_VALUE: &str = "[[,:]";
    let mut names = Vec::new();
    match column.declared.and_then(|declared| declared.derived.as_ref()) {
        None => {
            let fields = column.slots.iter().flat_map(|slot| &slot.fields);
            names.extend(
                fields
                    .filter_map(|(at, field)| facts.layouts[*at].fields[*field].keys().last())
                    .map(|key| name_pattern(key)),
            );
            names.dedup();
        }
        Some(Derived::Select(select)) => {
            for own in [select].into_iter().chain(&select.fallbacks) {
                let Some(Segment::Key(name)) = own.path.last() else { return ANY_VALUE.into() };
                names.push(name_pattern(name));
            }
        }
        Some(_) => return ANY_VALUE.into(),
    }
    // Inside a CSV field the quotes are doubled.
    format!("\"({})\"+[[:space:]]*:", names.join("|"))
}

/// Any character but a letter or a digit of ASCII may be escaped, or be spelled otherwise in another file.
fn name_pattern(name: &str) -> String {
    let mut pattern = String::new();
    for character in name.chars() {
        if character.is_ascii_alphanumeric() {
            pattern.push(character.to_ascii_lowercase());
        } else if !pattern.ends_with('*') {
            pattern.push_str(r#"([^"a-z0-9]|\\u....|\\.)*"#);
        }
    }
    pattern
}
