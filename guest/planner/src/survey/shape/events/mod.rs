//! Learns the shape of Debezium's events, from which the request is completed.

mod queries;
mod schema;

use std::collections::{BTreeMap, BTreeSet};

use snowplan_model::plan::Note;
use snowplan_model::protocol::Refusal;
use snowplan_model::request::Truncates;

use self::queries::{EventQueries, NAME_PARTS, TOMBSTONE, WRAPPERS};
use crate::ask::questions::{Asked, Questions, Reply, ReplyRow, Stop};
use crate::base::advice::{set, settled};
use crate::base::words;
use crate::sources::BatchSource;
use crate::spec::Spec;
use crate::spec::columns::{Declared, Derived};
use crate::spec::tools::Tool;
use crate::spec::tools::debezium::ROW_OPS;
use crate::spec::tools::events::{Connector, EventField, EventShape, FLAT, FieldForm};
use crate::stored::facts::Facts;

const FLATTEN: &str = "give the transform delete.tombstone.handling.mode=rewrite, and add.fields with op, source.ts_ms and the \
                       position: lsn, or file,pos,row, or commit_lsn,change_lsn,event_serial_no";
const LOAD_APART: &str = "load them apart, with source.pattern or source.files";

pub(crate) fn survey(spec: &Spec, source: &BatchSource, questions: &mut Questions, facts: &mut Facts) -> Asked<()> {
    let Some(Tool::Debezium(on_truncate)) = spec.tool else { return Ok(()) };
    let shape = wrapping(&EventQueries { spec, source, facts }.wrappers(questions)?)?;
    // Whatever else is wrong with them, they are events.
    examine(spec, source, questions, facts, shape, on_truncate).map_err(|stop| match stop {
        Stop::Refused(refusal) => {
            refusal.suggesting(settled("changes", "debezium", "the files hold its events")).into()
        }
        Stop::Waiting => stop,
    })
}

fn examine(
    spec: &Spec,
    source: &BatchSource,
    questions: &mut Questions,
    facts: &mut Facts,
    mut shape: EventShape,
    on_truncate: Option<Truncates>,
) -> Asked<()> {
    let queries = EventQueries { spec, source, facts };
    let replies = queries.varieties(questions, &shape)?;
    let mut events: Vec<ReplyRow> = replies.iter().flat_map(Reply::rows).collect();
    events.retain(|row| row.get("op").is_some_and(|op| op != "m"));
    check_support(&shape, &events)?;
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
        shape.connector = if spec.ranks_by_log() { connector(&shape, &events)? } else { None };
        // The last commit is null in the first transaction, and a transform may leave it out.
        let is_first = |row: &&ReplyRow| row.get("first_sequence").map_or(shape.is_flat, |start| start == "[n");
        let ops: Vec<&str> = events.iter().filter(is_first).map(|row| row.text("op")).collect();
        if shape.connector == Some(Connector::Postgres) {
            (shape.has_first_snapshot, shape.has_first_transaction) =
                (ops.contains(&"r"), ops.iter().any(|op| *op != "r"));
        }
        shape.fields = fields(spec, &shape, &events)?;
        settle_decimals(&queries, questions, &mut shape)?;
    }
    match truncated {
        Some(path) if on_truncate == Some(Truncates::Skip) => {
            facts.note(Note::detail(format!("{path} has a truncate, which is skipped")));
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
        fields.extend(names.map(EventField::bare));
    }
    facts.events = Some(EventShape { connector: Some(Connector::Postgres), fields, ..EventShape::default() });
}

fn wrapping(replies: &[Reply]) -> Result<EventShape, Refusal> {
    let mut first: Option<ReplyRow> = None;
    for row in replies.iter().flat_map(Reply::rows).filter(|row| row.text("kind") != TOMBSTONE) {
        if row.get("kind").is_none() {
            return Err(Refusal::data(
                format!("{} has a record that is no change event, with an op and a source", row.text("path")),
                format!(
                    "leave other topics' files out with source.pattern; if a transform has flattened the events, {FLATTEN}"
                ),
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
    let kind = first.map_or("", |row| row.text("kind"));
    let keys = kind.trim_start_matches(FLAT).parse().ok().and_then(|at: usize| WRAPPERS.get(at).copied());
    let wrapper = keys.unwrap_or_default().iter().map(|key| (*key).into()).collect();
    Ok(EventShape { wrapper, is_flat: kind.starts_with(FLAT), ..EventShape::default() })
}

/// Refuses events that lack what a load needs, however sound their files are.
fn check_support(shape: &EventShape, events: &[ReplyRow]) -> Result<(), Refusal> {
    for row in events {
        let (path, has) = (row.text("path"), |key: &str| keys(*row, "source_keys").iter().any(|own| own == key));
        if !shape.is_flat && has("ord") {
            let message = format!("{path} has events of MongoDB, which are not supported");
            return Err(Refusal::data(
                message,
                "flatten them with the transform ExtractNewDocumentState, and rank them by a field of your own",
            ));
        }
        // Without that field a delete is dropped, or leaves a tombstone that has no key.
        if shape.is_flat && !has(&format!("{FLAT}deleted")) {
            return Err(Refusal::data(format!("the flattened events of {path} cannot hold a delete"), FLATTEN));
        }
    }
    Ok(())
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

fn connector(shape: &EventShape, events: &[ReplyRow]) -> Result<Option<Connector>, Refusal> {
    let mut first = None;
    for row in events {
        let keys = keys(*row, "source_keys");
        let has_marks = |own: &Connector| {
            own.marks().iter().all(|mark| {
                keys.iter().any(|key| match key.strip_prefix(FLAT).filter(|_| shape.is_flat) {
                    Some(added) => added.trim_start_matches("source_") == *mark,
                    None => key == mark && !shape.is_flat,
                })
            })
        };
        let Some(found) = Connector::ALL.into_iter().find(has_marks) else {
            return Err(Refusal::data(
                format!("an event in {} has no position of Postgres, MySQL or SQL Server", row.text("path")),
                if shape.is_flat {
                    FLATTEN
                } else {
                    "give a column a select of what orders the events, and list it in replication_keys"
                },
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
fn fields(spec: &Spec, shape: &EventShape, events: &[ReplyRow]) -> Result<Vec<EventField>, Refusal> {
    let (mut found, mut rescaled): (Vec<(EventField, ReplyRow)>, _) = (Vec::new(), BTreeSet::new());
    for row in events {
        let mut names = keys(*row, "after_keys");
        names.extend(
            keys(*row, "before_keys").into_iter().filter(|name| spec.lists(&spec.keys, &spec.key_of_field(name))),
        );
        let mut own = schema::fields(row.text("embedded"), shape.is_flat).unwrap_or_default();
        names.retain(|name| !own.iter().any(|field| field.name == *name));
        own.extend(names.into_iter().map(EventField::bare));
        own.retain(|field| !(shape.is_flat && field.name.starts_with(FLAT)));
        for field in own {
            match found.iter_mut().find(|(known, _)| known.name == field.name) {
                None => found.push((field, *row)),
                Some((EventField { form: Some(FieldForm::Decimal { scale, .. }), entries, .. }, _))
                    if is_decimal(&field) =>
                {
                    if let Some(FieldForm::Decimal { scale: own, .. }) =
                        field.form.filter(|form| *form != FieldForm::Decimal { scale: *scale, is_base64: true })
                    {
                        *scale = own.max(*scale);
                        rescaled.insert(field.name);
                    }
                    let new: Vec<_> = field.entries.into_iter().filter(|entry| !entries.contains(entry)).collect();
                    entries.extend(new);
                }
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
    fields.iter_mut().filter(|field| !rescaled.contains(&field.name)).for_each(|field| field.entries.clear());
    // Truncates alone name no column.
    if fields.is_empty() {
        for key in &spec.keys {
            let from = spec.declared(&spec.fold(key)).and_then(|declared| declared.from.as_ref());
            fields.push(EventField::bare(from.unwrap_or(key).clone()));
        }
    }
    Ok(fields)
}

fn is_decimal(field: &EventField) -> bool {
    matches!(field.form, Some(FieldForm::Decimal { .. }))
}

fn is_plain(field: &EventField) -> bool {
    matches!(field.form, None | Some(FieldForm::Plain(_)))
}

fn settle_decimals(queries: &EventQueries, questions: &mut Questions, shape: &mut EventShape) -> Asked<()> {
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
