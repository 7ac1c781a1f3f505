//! Records the batch's files in `_snowplan_files`, in the transaction that publishes their rows.

use snowplan_model::plan::{Expectation, Phase, StaleOn, Statement, Step};

use crate::base::limits::FILES_PER_STATEMENT;
use crate::base::words;
use crate::decide::batch::Batch;
use crate::decide::target::Target;
use crate::spec::Tracking;
use crate::sql::Write;
use crate::sql::pretty::{any, case, clause, list, subquery};
use crate::sql::types::ColumnType;
use crate::steps::part::Part;
use crate::stored::facts::File;
use crate::stored::ledger::{self, ENTRY, FORMAT_VERSION};

const COLUMNS: [(&str, ColumnType); 8] = [
    ("table_name", ColumnType::TEXT),
    ("table_id", ColumnType::TEXT),
    ("origin", ColumnType::TEXT),
    ("file_name", ColumnType::TEXT),
    ("content_id", ColumnType::TEXT),
    ("run_id", ColumnType::TEXT),
    ("loaded_at", ColumnType::INSTANT),
    ("format_version", ColumnType::BIGINT),
];

/// They come after the rows are written, since on Snowflake they hold a lock that the schema's other loads need.
pub(crate) fn record(batch: &Batch, target: &Target, has_change_state: bool, part: &mut Part) {
    let (spec, facts) = (batch.spec, batch.facts);
    let records = spec.tracking != Tracking::Off && !facts.is_empty();
    let resets = spec.mode.resets_ledger && facts.ledger.as_ref().is_some_and(|ledger| ledger.has_entries);
    let rebuilt = target.rebuild().and_then(|kept| kept.ledger_id.as_ref());
    let inherited = facts.ledger.as_ref().and_then(|ledger| ledger.inherited.as_ref());
    if let Some(old_id) = rebuilt.or(if records { inherited } else { None }) {
        part.push_shared(take_over(batch, old_id));
    }
    let adds_entries = records || (has_change_state && facts.change_state.is_none());
    if adds_entries && facts.ledger.is_none() {
        let definitions =
            COLUMNS.map(|(name, data_type)| format!("{name} {} NOT NULL", spec.sql.type_name(&data_type)));
        super::create(target, part, "the record of loaded files", &ledger::table(spec, facts), &definitions, None);
    }
    let merges = records && !spec.mode.resets_ledger && spec.abilities().counts_each_action;
    if (records || resets) && !merges {
        part.push_shared(forget(batch));
    }
    if adds_entries && let Some(comment) = ledger::marked_comment(spec, facts) {
        let sql = format!("COMMENT ON TABLE {} IS {}", target.name.sql(), spec.sql.literal(&comment));
        part.push(Step::new(Phase::Evolve, "Mark the table, to tell it from a later one of its name", sql));
    }
    if !records {
        return;
    }
    for (at, files) in facts.files.chunks(FILES_PER_STATEMENT).enumerate() {
        part.push_shared(if merges && at == 0 { merge_entries(batch, files) } else { add_entries(batch, files) });
    }
    if merges && !facts.ledger.as_ref().is_some_and(|ledger| ledger.has_entries) {
        part.push_shared(confirm_entries(batch));
    }
}

fn take_over(batch: &Batch, old_id: &str) -> Step {
    let (spec, facts) = (batch.spec, batch.facts);
    let sql = format!(
        "UPDATE {}\nSET table_id = {}\nWHERE table_name = {} AND table_id = {}",
        ledger::table(spec, facts).sql(),
        ledger::table_id(spec, facts),
        ledger::owner(spec),
        spec.sql.literal(old_id),
    );
    Step::new(Phase::Publish, "Give the record of loaded files the new table's id", writing(sql))
}

/// A statement of its own, so that the next one sees what was committed while this one waited for the lock.
fn forget(batch: &Batch) -> Step {
    let (spec, facts) = (batch.spec, batch.facts);
    let mut sql =
        format!("DELETE FROM {}\nWHERE table_name = {}", ledger::table(spec, facts).sql(), ledger::owner(spec));
    if spec.mode.resets_ledger {
        return Step::new(Phase::Publish, "Reset the record of loaded files", writing(sql));
    }
    sql.push_str(&format!(" AND {}", is_outdated(batch, &ledger::table_id(spec, facts))));
    Step::new(Phase::Publish, "Lock the record of loaded files, and drop its outdated entries", writing(sql))
}

fn is_outdated(batch: &Batch, table_id: &str) -> String {
    let mut outdated = vec![format!("table_id <> {table_id}")];
    for entries in batch.facts.ledger.iter().flat_map(|ledger| ledger.superseded.chunks(FILES_PER_STATEMENT)) {
        let entries: Vec<String> = entries.iter().map(|entry| batch.spec.sql.literal(entry)).collect();
        outdated.push(format!("{ENTRY} IN {}", list(&entries)));
    }
    any(&outdated)
}

/// Rewrites every entry of the table, since a write that touches no row may take no lock. Of two loads that rewrite one
/// row, the later must read what the earlier wrote. The row of NULLs matches each entry that no file does.
fn merge_entries(batch: &Batch, files: &[File]) -> Step {
    let (spec, facts) = (batch.spec, batch.facts);
    let (mut rows, mut entries) = (vec!["(NULL, NULL)".to_owned()], Vec::new());
    for file in files {
        let pair = [ledger::file_name(facts, file), ledger::content_id(file)];
        entries.push(spec.sql.literal(&pair.join(" ")));
        rows.push(list(&pair.map(|text| spec.sql.literal(&text))));
    }
    let source = format!(
        "SELECT new_name, new_content, {} AS own_id\nFROM {} AS files (new_name, new_content)",
        ledger::table_id(spec, facts),
        subquery(&clause("VALUES", &rows)),
    );
    let outdated = is_outdated(batch, "own_id");
    let is_other = any(&[outdated.clone(), format!("{ENTRY} NOT IN {}", list(&entries))]);
    let is_same = "file_name = new_name AND content_id = new_content";
    let sql = format!(
        "MERGE INTO {} AS recorded\nUSING {} AS batch\nON table_name = {} AND {}\nWHEN MATCHED AND {outdated} THEN DELETE\n\
         WHEN MATCHED THEN UPDATE SET run_id = recorded.run_id\nWHEN NOT MATCHED AND new_name IS NOT NULL THEN\n\
         INSERT {}\nVALUES {}",
        ledger::table(spec, facts).sql(),
        subquery(&source),
        ledger::owner(spec),
        case(None, &[(is_other, "new_name IS NULL".into())], Some(is_same)),
        list(&COLUMNS.map(|(name, _)| name.to_owned())),
        list(&entry_values(batch, batch.source.reader.origin(facts).sql, ["own_id", "new_name", "new_content"])),
    );
    recording(batch, files, sql)
}

/// With no entry yet, two loads have no row in common. This one holds the lock by now, and sees the other's entries.
fn confirm_entries(batch: &Batch) -> Step {
    let (table, owner) = (ledger::table(batch.spec, batch.facts).sql(), ledger::owner(batch.spec));
    let sql = format!("SELECT COUNT(*) - COUNT(DISTINCT {ENTRY}) AS twice\nFROM {table}\nWHERE table_name = {owner}");
    let step = Step::new(Phase::Publish, "Confirm that no other load has recorded them", writing(sql));
    unless_overtaken(step, "twice", 0)
}

fn entry_values(batch: &Batch, origin: String, [table_id, file_name, content_id]: [&str; 3]) -> [String; 8] {
    [
        ledger::owner(batch.spec),
        table_id.into(),
        origin,
        file_name.into(),
        content_id.into(),
        batch.spec.sql.literal(&batch.spec.run_id),
        "CURRENT_TIMESTAMP".into(),
        FORMAT_VERSION.to_string(),
    ]
}

fn add_entries(batch: &Batch, files: &[File]) -> Step {
    let (spec, facts) = (batch.spec, batch.facts);
    let (table, owner) = (ledger::table(spec, facts).sql(), ledger::owner(spec));
    let entry =
        |file| list(&[ledger::file_name(facts, file), ledger::content_id(file)].map(|text| spec.sql.literal(&text)));

    let sql = format!(
        "{}\nFROM {} AS files (file_name, content_id)\nWHERE {ENTRY} NOT IN {}",
        insert(batch, batch.source.reader.origin(facts).sql, "file_name", "content_id"),
        subquery(&clause("VALUES", &files.iter().map(entry).collect::<Vec<_>>())),
        subquery(&format!("SELECT {ENTRY} FROM {table} WHERE table_name = {owner}")),
    );
    recording(batch, files, sql)
}

fn recording(batch: &Batch, files: &[File], sql: String) -> Step {
    let statement = Statement { parameters: batch.source.reader.origin(batch.facts).parameters, ..writing(sql) };
    let step = Step::new(Phase::Publish, format!("Record {} as loaded", words::count(files.len(), "file")), statement);
    unless_overtaken(step, batch.spec.sql.count_column(Write::Insert), files.len())
}

fn unless_overtaken(step: Step, column: &str, value: usize) -> Step {
    let message = "another load has just loaded some of these files";
    let expectation = Expectation::equals(column, value, message, "load again: it will skip them");
    Step { stale_on: vec![StaleOn::Unmet], ..step.expecting(expectation) }
}

/// `INSERT … SELECT`, of entries with this SQL for their origin, name and content.
pub(super) fn insert(batch: &Batch, origin: String, name: &str, content: &str) -> String {
    let (spec, facts) = (batch.spec, batch.facts);
    let values = entry_values(batch, origin, [&ledger::table_id(spec, facts), name, content]);
    let columns = list(&COLUMNS.map(|(name, _)| name.to_owned()));
    format!("INSERT INTO {} {columns}\n{}", ledger::table(spec, facts).sql(), clause("SELECT", &values))
}

fn writing(sql: String) -> Statement {
    Statement::from(sql).advising("the role must be able to read and write _snowplan_files, or set track_files = false")
}
