//! Reads what a change event says of itself, with only the functions that every engine allows while it stages.

use super::{Feed, RawValue, Reader};
use crate::spec::Spec;
use crate::spec::columns::Derived;
use crate::spec::select::{Formula, Segment, Select, UNPLACED};
use crate::spec::tools::debezium::ROW_OPS;
use crate::sql::Precise;
use crate::sql::pretty::case;
use crate::stored::facts::Layout;
use crate::values::convert::Raw;

/// SQL for the JSON at a path of a record.
pub(crate) fn json_at(reader: &dyn Reader, layout: &Layout, select: Select) -> String {
    let found = reader.values(layout, &[Feed::Derived(&Derived::Select(select))]).pop();
    found.map_or("NULL".into(), |value| value.sql)
}

/// Its text, and NULL for JSON's null.
pub(crate) fn text_of(spec: &Spec, json: &str) -> String {
    spec.sql.json_text(json, Precise { doubles: false, moments: false })
}

/// Whether a record is a tombstone, a message or a truncate. None unless the records are events.
pub(super) fn no_row(spec: &Spec, reader: &dyn Reader, layout: &Layout) -> Option<String> {
    let op = text_of(spec, &json_at(reader, layout, spec.event_op.clone()?));
    Some(case(Some(&op), &ROW_OPS.map(|op| (spec.sql.literal(op), "FALSE".into())), Some("TRUE")))
}

pub(super) fn work_out(
    spec: &Spec,
    formula: &Formula,
    value: RawValue,
    read: impl Fn(&Select) -> RawValue,
) -> RawValue {
    let text = text_of(spec, &value.sql);
    let sql = match formula {
        Formula::IsStreamed => case(Some(&text), &[("'r'".into(), "'0'".into())], Some("'1'")),
        Formula::Extension => format!("SPLIT_PART({text}, '.', -1)"),
        Formula::NotBeforeLastCommit { sequence, marks_first } => {
            let commit = format!("SPLIT_PART(SPLIT_PART({}, ',', 1), '\"', 2)", text_of(spec, &read(sequence).sql));
            let is_later = format!("LPAD({commit}, 20, '0') > LPAD({text}, 20, '0')");
            let mut branches = vec![(format!("{text} IS NULL"), commit.clone()), (is_later, commit.clone())];
            branches.extend(marks_first.then(|| (format!("{commit} <> ''"), text.clone())));
            case(None, &branches, Some(&if *marks_first { format!("'{UNPLACED}' || {text}") } else { text }))
        }
        Formula::OrDeleted(flag) => {
            let ops = [("'true'", "'d'"), ("'false'", "'u'")].map(|(flag, op)| (flag.into(), op.into()));
            let implied = value.raw.holding(spec.sql, &case(Some(&text_of(spec, &read(flag).sql)), &ops, None));
            return RawValue {
                sql: case(None, &[(format!("{text} IS NULL"), implied)], Some(&value.sql)),
                raw: value.raw,
            };
        }
        Formula::WithScale(field, entries) => {
            let mut branches = vec![(format!("{text} IS NULL"), value.sql.clone())];
            for entry in entries {
                let [name, scale] = [&["field"][..], &["parameters", "scale"]].map(|keys| {
                    let path = entry.path.iter().cloned().chain(keys.iter().map(|key| Segment::Key((*key).into())));
                    text_of(spec, &read(&Select::of_path(path.collect())).sql)
                });
                let scaled = format!("'{{\"scale\":' || {scale}\n  || ',\"value\":\"' || {text} || '\"}}'");
                branches.push((format!("{name} = {}", spec.sql.literal(field)), value.raw.holding(spec.sql, &scaled)));
            }
            return RawValue { sql: case(None, &branches, Some(&value.sql)), raw: value.raw };
        }
    };
    RawValue { sql, raw: Raw::Text }
}
