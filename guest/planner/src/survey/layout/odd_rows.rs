//! Finds the footers and the ragged rows of CSV files that the host cannot read. A statement that stages a file knows
//! nothing of a record but its number, so the file's layout lists them.

use std::collections::BTreeMap;

use snowplan_model::protocol::Refusal;
use snowplan_model::protocol::text::Flaw;

use super::flaws;
use crate::ask::questions::{Asked, Questions, Reply, ReplyRow, query};
use crate::base::limits::EXAMPLES;
use crate::sources::file_set::FileSet;
use crate::sources::{BatchSource, Feed, RawValue};
use crate::spec::Spec;
use crate::sql::pretty::{aliased, case, joined, subquery};
use crate::stored::facts::{Facts, File, Layout};

/// How many ragged rows can be set aside. Their numbers are spelled out in the plan.
const MAX_LISTED: u64 = 10_000;
const COMPARED_FIELDS: usize = 8;

pub(crate) fn find_footers(
    spec: &Spec,
    source: &BatchSource,
    questions: &mut Questions,
    facts: &mut Facts,
) -> Asked<()> {
    if spec.source.skip_footer == 0 {
        return Ok(());
    }
    let files = facts.files.len();
    let layout = facts.files.iter().find_map(|file| file.layout);
    facts.files.extend(facts.earlier_file.clone().map(|file| File { layout, ..file }));
    let footers = read_footers(spec, source, questions, facts);
    facts.files.truncate(files);
    divide(facts, footers?, |layout, footer| layout.footer = Some(*footer));
    Ok(())
}

/// The numbers of the first and last record of each file's footer.
fn read_footers(
    spec: &Spec,
    source: &BatchSource,
    questions: &mut Questions,
    facts: &Facts,
) -> Asked<BTreeMap<String, (u64, u64)>> {
    let tail = format!("WHERE from_end <= {}\nGROUP BY path", spec.source.skip_footer);
    let items = "path, MIN(record) AS first_record, MAX(record) AS last_record,\n  \
                 MIN_BY(CASE WHEN is_flawed OR is_unlike THEN 0 ELSE 1 END, record) AS fits";
    let (mut footers, mut fitting) = (BTreeMap::new(), Vec::new());
    for (file_set, reply) in ask(spec, source, questions, facts, "find the footers", items, &tail)? {
        for (file, rows) in file_set.files.iter().zip(by_file(&file_set, &reply)) {
            let Some(row) = rows.first() else { continue };
            footers.insert(file.name.clone(), (row.number("first_record"), row.number("last_record")));
            // With no row above it, a footer has nothing to be unlike.
            if row.number("first_record") > 1 {
                fitting.push((file_set.path(file), row.number("fits") == 1));
            }
        }
    }
    super::footers::compare(facts, &fitting)?;
    Ok(footers)
}

/// Lists the ragged rows, or refuses them if they cannot all be set aside.
pub(crate) fn find_ragged(
    spec: &Spec,
    source: &BatchSource,
    questions: &mut Questions,
    facts: &mut Facts,
) -> Asked<()> {
    let items = "path, record, from_end, swallows_rows, COUNT(*) OVER () AS total";
    let most = MAX_LISTED.min(spec.max_rejects);
    let tail = format!("WHERE is_flawed\nORDER BY swallows_rows DESC, path, record\nLIMIT {}", most + 20);
    let (mut total, mut ragged, mut first) = (0, BTreeMap::new(), None);
    for (file_set, reply) in ask(spec, source, questions, facts, "find the ragged rows", items, &tail)? {
        total += reply.rows().next().map_or(0, |row| row.number("total"));
        for (file, rows) in file_set.files.iter().zip(by_file(&file_set, &reply)) {
            let Some(top) = rows.first() else { continue };
            let place = |row: &ReplyRow| format!("{}, record {}", file_set.path(file), row.number("record"));
            if top.number("swallows_rows") > 0 {
                return Err(flaws::refusal(&place(top), Flaw::SwallowedRows, file_set.layout).into());
            }
            let count = rows.len() as u64;
            let last = if top.number("from_end") == count && top.number("record") > 1 { Some(count) } else { None };
            let places: Vec<String> = rows.iter().take(EXAMPLES).map(place).collect();
            first.get_or_insert((file_set.layout.width, places.join("; "), last));
            ragged.insert(file.name.clone(), rows.iter().map(|row| row.number("record")).collect::<Vec<_>>());
        }
    }
    let is_listed = facts.layouts.iter().any(|layout| !layout.ragged.is_empty());
    let Some((width, places, last)) = first.filter(|_| !is_listed) else {
        let advice = "wait until they are completely written, and load again";
        return Err(Refusal::data("the files changed during the survey", advice).into());
    };
    if total > most {
        let message = format!("some rows do not have the expected number of fields, {width}: {places}");
        if total > MAX_LISTED {
            let advice =
                format!("correct them: no more than {MAX_LISTED} ragged rows of staged files can be set aside");
            return Err(Refusal::data(message, advice).into());
        }
        return Err(flaws::ragged(spec, message, total, last).into());
    }
    divide(facts, ragged, |layout, records| layout.ragged.clone_from(records));
    Ok(())
}

/// Selects `items` from the rows of each batch that only the engine can read.
fn ask<'f>(
    spec: &Spec,
    source: &BatchSource,
    questions: &mut Questions,
    facts: &'f Facts,
    purpose: &str,
    items: &str,
    tail: &str,
) -> Asked<Vec<(FileSet<'f>, Reply)>> {
    let mut file_sets = source.reader.file_sets(facts);
    file_sets.retain(|file_set| source.reader.must_scan(file_set.layout));
    let mut asked = Vec::new();
    for (number, file_set) in file_sets.iter().enumerate() {
        let scan = source.reader.scan(questions, file_set);
        let swallows_rows = scan.swallows_rows.as_deref().unwrap_or("FALSE");
        let rows = [
            aliased(&scan.file, "path"),
            aliased(&scan.record, "record"),
            aliased(&scan.flawed(), "is_flawed"),
            aliased(&numbers(spec, source, file_set.layout), "numbers"),
            format!("CASE WHEN {swallows_rows} THEN 1 ELSE 0 END AS swallows_rows"),
        ];
        let rows = subquery(&scan.select(&rows, None));
        let placed = format!(
            "SELECT *, ROW_NUMBER() OVER (PARTITION BY path ORDER BY record DESC) AS from_end,\n  numbers IS DISTINCT FROM LAG(numbers) OVER (PARTITION BY path ORDER BY record) AS is_unlike\nFROM {rows}"
        );
        let sql = format!("SELECT {items}\nFROM {}\n{tail}", subquery(&placed));
        asked.push(query(format!("odd-rows-{number}"), purpose, scan.statement(spec, sql)));
    }
    Ok(file_sets.into_iter().zip(questions.ask_all(asked)?).collect())
}

/// SQL for which of a record's first fields start like a number or a date. A footer differs from a row in that.
fn numbers(spec: &Spec, source: &BatchSource, layout: &Layout) -> String {
    let fields: Vec<Feed> = (0..layout.width.min(COMPARED_FIELDS)).map(Feed::Field).collect();
    let digit =
        |value: RawValue| case(None, &[(spec.sql.matches(&value.sql, " *[-+]?[0-9].*"), "'1'".into())], Some("'0'"));
    joined("||", &source.reader.values(layout, &fields).into_iter().map(digit).collect::<Vec<_>>())
}

fn by_file<'r>(file_set: &FileSet, reply: &'r Reply) -> Vec<Vec<ReplyRow<'r>>> {
    file_set.by_file(reply.rows().map(|row| (row.text("path"), row)))
}

/// Files that shared a layout keep sharing one only if the same was found in them.
fn divide<T: Ord>(facts: &mut Facts, mut found: BTreeMap<String, T>, note: impl Fn(&mut Layout, &T)) {
    let (before, mut numbers) = (std::mem::take(&mut facts.layouts), BTreeMap::new());
    for file in &mut facts.files {
        let Some(old) = file.layout else { continue };
        file.layout = Some(*numbers.entry((old, found.remove(&file.name))).or_insert_with_key(|(_, own)| {
            let mut layout = before[old].clone();
            if let Some(own) = own {
                note(&mut layout, own);
            }
            facts.layouts.push(layout);
            facts.layouts.len() - 1
        }));
    }
}
