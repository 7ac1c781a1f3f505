//! Learns the shape of Debezium's events, from which the request is completed.

mod queries;
mod schema;

use std::collections::{BTreeMap, BTreeSet};

use snowplan_model::plan::Note;
use snowplan_model::protocol::Refusal;
use snowplan_model::request::Truncates;

use self::queries::{EventQueries, NAME_PARTS, TOMBSTONE, WRAPPERS};
use crate::ask::questions::{Asked, Questions, Reply, ReplyRow};
use crate::base::advice::set;
use crate::base::words;
use crate::sources::BatchSource;
use crate::spec::Spec;
use crate::spec::columns::{Declared, Derived};
use crate::spec::tools::Tool;
use crate::spec::tools::debezium::ROW_OPS;
use crate::spec::tools::events::{Connector, EventField, EventShape, FieldForm};
use crate::stored::facts::Facts;

const LOAD_APART: &str = "load them apart, with source.pattern or source.files";

pub(crate) fn survey(spec: &Spec, source: &BatchSource, questions: &mut Questions, facts: &mut Facts) -> Asked<()> {
    let Some(Tool::Debezium(on_truncate)) = spec.tool else { return Ok(()) };
    let queries = EventQueries { spec, source, facts };
    let mut shape = EventShape { wrapper: wrapper(&queries.wrappers(questions)?)?, ..EventShape::default() };
    let replies = queries.varieties(questions, &shape)?;
    let mut events: Vec<ReplyRow> = replies.iter().flat_map(Reply::rows).collect();
    events.retain(|row| row.get("op").is_some_and(|op| op != "m"));
    check_one_table(spec, &shape, &events)?;
    let truncated = check_ops(&events, on_truncate)?;
    if let Some(path) = truncated.filter(|_| on_truncate == Some(Truncates::Apply)) {
        check_one_source(spec, &shape, path)?;
    }
    let has_rows = events.iter().any(|row| row.text("op") != "t");
    shape.has_truncates =
        truncated.is_some() && on_truncate == Some(Truncates::Apply) && (has_rows || facts.table.columns.is_some());

    let is_empty = !has_rows && !shape.has_truncates;
    if !is_empty {
        shape.connector = if spec.ranks_by_log() { connector(&events)? } else { None };
        shape.fields = fields(spec, &events)?;
        settle_decimals(&queries, questions, &mut shape)?;
    }
    match truncated {
        Some(path) if on_truncate == Some(Truncates::Skip) => {
            facts.note(Note::warning(format!("{path} has a truncate, which is skipped")));
        }
        Some(path) if is_empty => {
            let message = format!("{path} has a truncate, and there is no table yet to remember it for");
            return Err(Refusal::data(message, "load it together with a file that has rows, or after one").into());
        }
        Some(_) | None => {}
    }
    for file in &mut facts.files {
        // The host has counted tombstones too.
        file.rows = None;
        file.layout = file.layout.filter(|_| !is_empty);
    }
    if is_empty {
        facts.layouts.clear();
    }
    facts.events = Some(shape);
    Ok(())
}

/// For a plan that cannot look at the files.
pub(crate) fn assume(spec: &Spec, facts: &mut Facts) {
    if !spec.reads_events() {
        return;
    }
    facts.note(Note::assumption("the events are bare, have no schema, and come from Postgres"));
    let mut fields = Vec::new();
    for layout in &mut facts.layouts {
        let names = layout.fields.drain(..).map(|field| field.name).filter(|name| !name.starts_with('_'));
        fields.extend(names.map(|name| EventField { name, form: None }));
    }
    facts.events = Some(EventShape { connector: Some(Connector::Postgres), fields, ..EventShape::default() });
}

fn wrapper(replies: &[Reply]) -> Result<Vec<String>, Refusal> {
    let mut first: Option<ReplyRow> = None;
    for row in replies.iter().flat_map(Reply::rows).filter(|row| row.text("kind") != TOMBSTONE) {
        if row.get("kind").is_none() {
            return Err(Refusal::data(
                format!("{} has a record that is no change event, with an op and a source", row.text("path")),
                "leave other topics' files out with source.pattern; if a transform has flattened the events, remove \
                 source.changes and write replication_keys and [deletes]",
            ));
        }
        let other = first.get_or_insert(row);
        if other.text("kind") != row.text("kind") {
            return Err(Refusal::data(
                format!("the events of {} are wrapped differently", files(*other, row)),
                LOAD_APART,
            ));
        }
    }
    let keys = first.and_then(|row| WRAPPERS.get(row.text("kind").parse::<usize>().ok()?));
    Ok(keys.map_or(Vec::new(), |keys| keys.iter().map(|key| (*key).into()).collect()))
}

fn files(one: ReplyRow, other: ReplyRow) -> String {
    words::some(BTreeSet::from([one.text("path"), other.text("path")]))
}

/// The rows of two tables would overwrite each other, unless the request has columns that tell them apart.
fn check_one_table(spec: &Spec, shape: &EventShape, events: &[ReplyRow]) -> Result<(), Refusal> {
    let named = events.iter().filter(|row| row.get("source_table").is_some());
    let tables: BTreeSet<_> = named.map(|row| NAME_PARTS.map(|part| row.get(&format!("source_{part}")))).collect();
    let is_selected = NAME_PARTS.map(|part| selects(spec, shape, part));
    let mut seen = BTreeMap::new();
    for table in &tables {
        let told: Vec<_> = table.iter().zip(is_selected).filter(|(_, is_selected)| *is_selected).collect();
        let Some(twin) = seen.insert(told, table) else { continue };
        let differing = NAME_PARTS.into_iter().zip(table.iter().zip(twin)).rfind(|(_, (own, other))| own != other);
        let part = differing.map_or("table", |(part, _)| part);
        let as_one = set(&["columns", &format!("source_{part}")], "select", &shape.path(&["source", part]).written);
        let names = tables.iter().map(|parts| parts.iter().flatten().copied().collect::<Vec<_>>().join("."));
        return Err(Refusal::data(
            format!("the events are of several tables: {}", words::some(names)),
            format!(
                "{LOAD_APART}; if they are parts of one table, {as_one}, and add that to primary_keys if they share keys"
            ),
        ));
    }
    Ok(())
}

/// Whether a column holds this part of the source table's name.
fn selects(spec: &Spec, shape: &EventShape, part: &str) -> bool {
    let path = shape.path(&["source", part]).path;
    spec.columns.iter().any(|column| matches!(&column.derived, Some(Derived::Select(own)) if own.path == path))
}

/// A truncate is applied to every key, and in a table of several sources it means only one's.
fn check_one_source(spec: &Spec, shape: &EventShape, path: &str) -> Result<(), Refusal> {
    let [after, before] = ["after", "before"].map(|part| shape.path(&[part]).path);
    let is_of_row = |column: &Declared| match &column.derived {
        Some(Derived::Select(own)) => own.path.starts_with(&after) || own.path.starts_with(&before),
        _ => column.takes_a_field(),
    };
    let has_row_keys = spec.keys.iter().all(|key| spec.declared(&spec.fold(key)).is_none_or(is_of_row));
    if has_row_keys && !NAME_PARTS.iter().any(|part| selects(spec, shape, part)) {
        return Ok(());
    }
    Err(Refusal::data(
        format!("{path} has a truncate of one source, and it would delete the rows of this table's other sources too"),
        format!("{}, and delete that source's older rows with SQL", set(&["source"], "truncates", "skip")),
    ))
}

/// Gives a file that has a truncate.
fn check_ops<'r>(events: &[ReplyRow<'r>], on_truncate: Option<Truncates>) -> Result<Option<&'r str>, Refusal> {
    let mut truncated = None;
    for row in events {
        let (op, path) = (row.text("op"), row.text("path"));
        if op == "t" && on_truncate.is_none() {
            let [apply, skip] = ["apply", "skip"].map(|choice| set(&["source"], "truncates", choice));
            let advice = format!("to delete the rows from before it {apply}; to keep them {skip}");
            return Err(Refusal::data(format!("{path} has a truncate"), advice).at(&["source", "changes"]));
        } else if op == "t" {
            truncated = Some(path);
        } else if !ROW_OPS.contains(&op) {
            let message = format!("{path} has an event whose op is none of c, r, u, d, t and m");
            return Err(Refusal::data(message, "check what wrote the file, and mend or remove it"));
        } else if op != "d" && row.get("after_keys").is_none() {
            let message = format!("{path} has an event that is no delete, and has no object under after");
            return Err(Refusal::data(message, "check what wrote the file, and mend or remove it"));
        }
    }
    Ok(truncated)
}

fn keys(row: ReplyRow, column: &str) -> Vec<String> {
    serde_json::from_str(row.text(column)).unwrap_or_default()
}

fn connector(events: &[ReplyRow]) -> Result<Option<Connector>, Refusal> {
    let mut first = None;
    for row in events {
        let keys = keys(*row, "source_keys");
        let has_marks = |own: &Connector| own.marks().iter().all(|mark| keys.iter().any(|key| key == mark));
        let Some(found) = Connector::ALL.into_iter().find(has_marks) else {
            return Err(Refusal::data(
                format!("an event in {} has no position of Postgres, MySQL or SQL Server", row.text("path")),
                "give a column a select of what orders the events, and list it in replication_keys",
            ));
        };
        let (known, other) = *first.get_or_insert((found, *row));
        if known != found {
            let message = format!("the events of {} come from different kinds of database", files(other, *row));
            return Err(Refusal::data(message, "load them into different tables"));
        }
    }
    Ok(first.map(|(connector, _)| connector))
}

/// Those under `after`, and the keys, which may only be under `before`.
fn fields(spec: &Spec, events: &[ReplyRow]) -> Result<Vec<EventField>, Refusal> {
    let mut found: Vec<(EventField, ReplyRow)> = Vec::new();
    for row in events {
        let mut names = keys(*row, "after_keys");
        names.extend(
            keys(*row, "before_keys").into_iter().filter(|name| spec.lists(&spec.keys, &spec.key_of_field(name))),
        );
        let mut own = schema::fields(row.text("embedded")).unwrap_or_default();
        names.retain(|name| !own.iter().any(|field| field.name == *name));
        own.extend(names.into_iter().map(|name| EventField { name, form: None }));
        for field in own {
            match found.iter_mut().find(|(known, _)| known.name == field.name) {
                None => found.push((field, *row)),
                Some((known, _)) if known.form == field.form => {}
                Some((known, _)) if is_plain(known) && is_plain(&field) => known.form = None,
                Some((_, other)) => {
                    let message = format!("{} is encoded in two ways in {}", field.name, files(*other, *row));
                    return Err(Refusal::data(message, format!("split the events where it changes, and {LOAD_APART}")));
                }
            }
        }
    }
    let mut fields: Vec<EventField> = found.into_iter().map(|(field, _)| field).collect();
    // Truncates alone name no column.
    if fields.is_empty() {
        for key in &spec.keys {
            let from = spec.declared(&spec.fold(key)).and_then(|declared| declared.from.as_ref());
            fields.push(EventField { name: from.unwrap_or(key).clone(), form: None });
        }
    }
    Ok(fields)
}

fn is_plain(field: &EventField) -> bool {
    matches!(field.form, None | Some(FieldForm::Plain(_)))
}

fn settle_decimals(queries: &EventQueries, questions: &mut Questions, shape: &mut EventShape) -> Asked<()> {
    let is_decimal = |field: &EventField| matches!(field.form, Some(FieldForm::Decimal { .. }));
    let names: Vec<&str> = shape.fields.iter().filter(|own| is_decimal(own)).map(|own| own.name.as_str()).collect();
    if names.is_empty() {
        return Ok(());
    }
    let spellings = queries.spellings(questions, shape, &names)?;
    for (field, [has_strings, has_numbers]) in shape.fields.iter_mut().filter(|own| is_decimal(own)).zip(spellings) {
        if has_strings && has_numbers {
            let message = format!("some events write {} as a number, and others in base64", field.name);
            return Err(Refusal::data(message, LOAD_APART).into());
        }
        if let Some(FieldForm::Decimal { is_base64, .. }) = &mut field.form {
            *is_base64 = !has_numbers;
        }
    }
    Ok(())
}
