//! Finds each `select` that matches no record: a slip in its path would make a whole column NULL.

use snowplan_model::plan::{Note, WarningCode};
use snowplan_model::protocol::Refusal;
use snowplan_model::request::Format;

use crate::ask::questions::{Asked, Questions, query};
use crate::decide::fields::incoming;
use crate::sources::file_set::FileSet;
use crate::sources::{BatchSource, Feed, Reader};
use crate::spec::Spec;
use crate::spec::columns::{Derived, use_from};
use crate::spec::select::{Segment, Select};
use crate::sql::pretty::{aliased, any, count_where, subquery};
use crate::stored::facts::{Facts, Layout};

/// Most paths match among the first records, which spares reading the rest.
const FIRST_RECORDS: usize = 1000;

struct UnseenSelect<'a> {
    column: &'a str,
    select: &'a Select,
}

pub(crate) fn survey(spec: &Spec, source: &BatchSource, questions: &mut Questions, facts: &mut Facts) -> Asked<()> {
    if !spec.reads_derived_columns() {
        return Ok(());
    }
    let mut sought = Vec::new();
    for column in incoming::resolve(spec, facts, source.reader.as_ref())? {
        if let Some(declared) = spec.columns.iter().find(|declared| spec.fold(&declared.name) == column.key)
            && let Some(Derived::Select(select)) = &declared.derived
            && !select.is_implied
            && !facts.layouts.iter().any(|layout| select.alternatives().any(|own| is_a_field(layout, own)))
        {
            sought.push(UnseenSelect { column: &declared.name, select });
        }
    }
    let file_sets = source.reader.file_sets(facts);
    for file_set in &file_sets {
        for own in &sought {
            refuse_header_name(spec, source, questions, file_set, own)?;
        }
    }
    let mut has_records = false;
    let first = file_sets.first().map(|file_set| (file_set, Some(FIRST_RECORDS)));
    for (number, (file_set, limit)) in
        first.into_iter().chain(file_sets.iter().map(|file_set| (file_set, None))).enumerate()
    {
        if sought.is_empty() {
            return Ok(());
        }
        let scan = source.reader.scan(questions, file_set);
        let (mut tests, mut counts) = (Vec::new(), vec!["COUNT(*) AS records".to_owned()]);
        for (at, own) in sought.iter().enumerate() {
            tests.push(aliased(&matches(source.reader.as_ref(), file_set.layout, own.select), &format!("has_{at}")));
            counts.push(format!("{} AS found_{at}", count_where(&format!("has_{at}"))));
        }
        let limit = limit.map_or(String::new(), |limit| format!("\nLIMIT {limit}"));
        let sql = format!("SELECT {}\nFROM {}", counts.join(", "), subquery(&(scan.select(&tests, None) + &limit)));
        let reply = questions.ask(query(
            format!("selects-{number}"),
            "look for the selected paths",
            scan.statement(spec, sql),
        ))?;
        let Some(row) = reply.rows().next() else { continue };
        has_records |= row.number("records") > 0;
        let mut found = (0..).map(|at| row.number(&format!("found_{at}")) > 0);
        sought.retain(|_| found.next() == Some(false));
    }
    for UnseenSelect { column, select } in sought.into_iter().filter(|_| has_records) {
        let message = format!("the select of column {column}, {}, matches no record", select.written);
        let advice = "check its keys, in which letter case matters";
        if spec.require_columns == Some(true) {
            let refusal = Refusal::data(message, format!("{advice}; or remove require_columns"));
            return Err(refusal.at(&["columns", column, "select"]).into());
        }
        let key = spec.fold(column);
        let is_live = facts.table.live_columns().iter().any(|live| spec.fold(&live.name) == key);
        let mut needed = spec.keys.iter().chain(&spec.rank).chain(spec.placing_columns().map(|(_, name)| name));
        if is_live && !needed.any(|name| spec.fold(name) == key) {
            facts.note(Note::warning(
                WarningCode::MissingColumn,
                format!("{message}, so the files count as lacking it; {advice}"),
            ));
            facts.unmatched.insert(key);
        } else {
            facts.note(Note::warning(
                WarningCode::MissingColumn,
                format!("{message}, so it is NULL in every row; {advice}"),
            ));
        }
    }
    Ok(())
}

/// Whether the layout alone shows that the path is there.
fn is_a_field(layout: &Layout, select: &Select) -> bool {
    if let [Segment::Key(key)] = &select.path[..] {
        return layout.format != Format::Csv && layout.fields.iter().any(|field| field.keys() == [key.clone()]);
    }
    select.path.is_empty()
}

/// A key that holds JSON's null is there.
fn matches(reader: &dyn Reader, layout: &Layout, select: &Select) -> String {
    let alone: Vec<Derived> =
        select.alternatives().map(|own| Derived::Select(Select { fallbacks: Vec::new(), ..own.clone() })).collect();
    let values = reader.values(layout, &alone.iter().map(Feed::Derived).collect::<Vec<_>>());
    any(&values.iter().map(|value| format!("{} IS NOT NULL", value.sql)).collect::<Vec<_>>())
}

/// In a CSV file `$1:name` looks for JSON in the first field. If there is none, the header's `name` was meant.
fn refuse_header_name(
    spec: &Spec,
    source: &BatchSource,
    questions: &mut Questions,
    file_set: &FileSet,
    &UnseenSelect { column, select }: &UnseenSelect,
) -> Asked<()> {
    let layout = file_set.layout;
    let (Format::Csv, [Segment::Key(key)], Some(file)) = (layout.format, &select.path[..], file_set.files.first())
    else {
        return Ok(());
    };
    let Some(named) = layout.position(spec, key) else { return Ok(()) };
    let Some(field) = source.reader.values(layout, &[Feed::Field(select.field - 1)]).pop() else { return Ok(()) };
    let scan = source.reader.scan(questions, file_set);
    let is_other = format!("LEFT(TRIM({}), 1) NOT IN ('', '{{', '[')", field.sql);
    let sql = format!(
        "{}\nLIMIT 1",
        scan.select(&[aliased(&scan.file, "path")], Some(format!("{is_other} AND TRIM({}) <> 'null'", field.sql)))
    );
    let id = format!("not-json-{}-{column}", file.name);
    let reply = questions.ask(query(id, "look for JSON in a field", scan.statement(spec, sql)))?;
    let Some(row) = reply.rows().next() else { return Ok(()) };
    let message = format!(
        "the select of column {column} looks for JSON in field {} of {}, which holds none: {key:?} is in its header",
        select.field,
        row.text("path")
    );
    Err(Refusal::data(message, use_from(column, &layout.fields[named].name)).at(&["columns", column, "select"]).into())
}
