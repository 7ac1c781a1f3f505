//! Records the batch's files in `_snowplan_files`, in the transaction that publishes their rows.

use snowplan_model::plan::{Phase, Statement, Step};

use crate::base::limits::FILES_PER_STATEMENT;
use crate::base::words;
use crate::decide::batch::Batch;
use crate::decide::target::Target;
use crate::spec::{Spec, Tracking};
use crate::sql::pretty::{any, clause, list, subquery};
use crate::steps::check::repeats;
use crate::steps::part::Part;
use crate::stored::change_state::HEADER_ENTRY;
use crate::stored::facts::File;
use crate::stored::ledger::{self, COLUMNS, ENTRY, FORMAT_VERSION, UNRECORDED};

/// They come after the rows are written, since on Snowflake they may take a lock that the schema's other loads need.
pub(crate) fn record(batch: &Batch, target: &Target, part: &mut Part) {
    let (spec, facts) = (batch.spec, batch.facts);
    let records = spec.tracking != Tracking::Off && !facts.is_empty();
    if records {
        prepare(batch, target, part);
    }
    if let Some(outdated) = outdated(batch, target, records) {
        let sql = format!("DELETE FROM {}\nWHERE {} AND {outdated}", table(batch), of_files(batch));
        part.push_shared(writing("Drop the outdated entries of the record of loaded files", sql));
    }
    if repeats::has_new_spellings(target) && facts.ledger.as_ref().is_some_and(|found| found.has_entries) {
        let cut = without_digests(spec);
        let sql = format!("UPDATE {}\nSET content_id = {cut}\nWHERE {}", table(batch), of_files(batch));
        part.push_shared(writing("Drop the digests that the new types do not give", sql));
    }
    if !records {
        return;
    }
    for files in facts.files.chunks(FILES_PER_STATEMENT) {
        part.push_shared(add_entries(batch, files));
    }
    if facts.table.has_unrecorded_rows
        && (spec.marks_loaded || !facts.ledger.as_ref().is_some_and(|found| found.has_unrecorded))
    {
        let mut sql = insert(batch, ["'table'", &spec.sql.literal(UNRECORDED), "''"], FORMAT_VERSION);
        if spec.marks_loaded {
            // The marked files may account for all of its rows.
            let rows = "COALESCE(SUM(TRY_CAST(SPLIT_PART(content_id, '|', 3) AS BIGINT)), 0) AS recorded_rows";
            let recorded = subquery(&format!("SELECT {rows}\nFROM {}\nWHERE {}", table(batch), of_files(batch)));
            sql.push_str(&format!(
                "\nFROM {recorded} AS recorded\nWHERE recorded_rows < (SELECT COUNT(*) FROM {})",
                target.name.sql()
            ));
        }
        part.push_shared(writing("Note that the table has rows of files that are not recorded", sql));
    }
}

/// Sees to it that the record exists, and that the table has an id.
pub(super) fn prepare(batch: &Batch, target: &Target, part: &mut Part) {
    let (spec, facts) = (batch.spec, batch.facts);
    if facts.ledger.is_none() && facts.change_state.is_none() {
        let definitions =
            COLUMNS.map(|(name, data_type)| format!("{name} {} NOT NULL", spec.sql.type_name(&data_type)));
        super::create(
            target,
            part,
            "the record of loaded files",
            &ledger::table(spec, &facts.table),
            &definitions,
            None,
        );
    }
    mark(target, part);
}

/// Gives the table an id, if it needs one.
pub(super) fn mark(target: &Target, part: &mut Part) {
    const MARKING: &str = "Mark the table, to tell it from a later one of its name";
    let spec = target.spec;
    let is_due = !spec.abilities().ddl_commits && !part.steps.iter().any(|(step, _)| step.purpose == MARKING);
    if let Some(comment) = ledger::marked_comment(spec, target.live).filter(|_| is_due) {
        let sql = format!("COMMENT ON TABLE {} IS {}", target.name.sql(), spec.sql.literal(&comment));
        part.push(Step::new(Phase::Evolve, MARKING, sql));
    }
}

/// An entry's content, as it is left when the table's types change.
pub(super) fn without_digests(spec: &Spec) -> String {
    spec.sql.replace_all("content_id", "([|][^|]*)[|].*", r"\1")
}

pub(super) fn table(batch: &Batch) -> String {
    ledger::table(batch.spec, &batch.facts.table).sql()
}

/// True for the entries under the table's name, but for its memory's.
fn of_files(batch: &Batch) -> String {
    format!("table_name = {} AND file_name <> {HEADER_ENTRY}", ledger::owner(batch.spec))
}

/// Which of those go. None if none does, which spares the lock.
fn outdated(batch: &Batch, target: &Target, records: bool) -> Option<String> {
    let (spec, found) = (batch.spec, batch.facts.ledger.as_ref().filter(|found| found.has_entries)?);
    if spec.mode.resets_ledger {
        return Some("TRUE".into());
    }
    let mut tests = Vec::new();
    if spec.marks_loaded && found.has_unrecorded && target.live.has_unrecorded_rows {
        tests.push(format!("file_name = {}", spec.sql.literal(UNRECORDED)));
    }
    if records && found.has_lapsed {
        tests.push(format!("NOT ({})", ledger::is_own(spec, target.live)));
    }
    for entries in found.superseded.chunks(FILES_PER_STATEMENT).filter(|_| records) {
        tests.push(format!(
            "{ENTRY} IN {}",
            list(&entries.iter().map(|entry| spec.sql.literal(entry)).collect::<Vec<_>>())
        ));
    }
    // A file that has grown takes the place of its shorter self. One that only had its name may come back under another.
    if found.has_namesakes && batch.has_digests() {
        let starts = format!("SELECT name || ' ' || first_row\nFROM {}", batch.scratch.files().sql());
        tests.push(format!("file_name || ' ' || SPLIT_PART(content_id, '|', 5) IN {}", subquery(&starts)));
    }
    (!tests.is_empty()).then(|| any(&tests))
}

fn add_entries(batch: &Batch, files: &[File]) -> Step {
    let (spec, facts, origin) = (batch.spec, batch.facts, batch.source.reader.origin(batch.facts));
    let entry = |file| {
        let known = [ledger::file_name(spec, facts, file), ledger::bytes_id(file)];
        let path = batch.has_digests().then(|| facts.path(file));
        list(&known.into_iter().chain(path).map(|text| spec.sql.literal(&text)).collect::<Vec<_>>())
    };
    let listed = subquery(&clause("VALUES", &files.iter().map(entry).collect::<Vec<_>>()));
    let mut content = format!("bytes_id || '|{}'", ledger::constants_id(spec));
    let mut from = format!("{listed} AS listed (file_name, bytes_id)");
    if batch.has_digests() {
        content.push_str(" || COALESCE('|' || row_count || '|' || digest || '|' || first_row, '|0||')");
        let digests = batch.scratch.files().sql();
        from = format!("{listed} AS listed (file_name, bytes_id, file_path)\nLEFT JOIN {digests} ON path = file_path");
    }
    let sql = format!("{}\nFROM {from}", insert(batch, [&origin.sql, "file_name", &content], FORMAT_VERSION));
    let mut step = writing(&format!("Record {} as loaded", words::count(files.len(), "file")), sql);
    step.statement.parameters = origin.parameters;
    step
}

/// `INSERT … SELECT`, of entries with this SQL for their origin, name and content.
pub(super) fn insert(batch: &Batch, [origin, name, content]: [&str; 3], format_version: u64) -> String {
    let spec = batch.spec;
    let values = [
        ledger::owner(spec),
        ledger::table_id(spec, &batch.facts.table),
        origin.into(),
        name.into(),
        content.into(),
        spec.sql.literal(&spec.run_id),
        "CURRENT_TIMESTAMP".into(),
        format_version.to_string(),
    ];
    format!(
        "INSERT INTO {} {}\n{}",
        table(batch),
        list(&COLUMNS.map(|(name, _)| name.to_owned())),
        clause("SELECT", &values)
    )
}

fn writing(purpose: &str, sql: String) -> Step {
    let advice = "the role must be able to read and write _snowplan_files, or set track_files = false";
    Step::new(Phase::Publish, purpose, Statement::from(sql).advising(advice))
}
