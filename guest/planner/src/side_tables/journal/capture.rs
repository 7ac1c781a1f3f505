//! Journals what a load changes: it reads the rows within the load's reach before and after, and keeps the difference. So the
//! journal has what was really written, defaults included, by whichever strategy.

use std::collections::BTreeMap;

use snowplan_model::plan::{Phase, Step};
use snowplan_model::request::Metadata;

use super::entries::{self, writing};
use super::tables::Journal;
use crate::decide::batch::Batch;
use crate::decide::changes::change_state::ChangeState;
use crate::decide::row_shape::{self, HeldColumns, RowShape, TypedColumn};
use crate::decide::strategy::Strategy;
use crate::decide::target::Target;
use crate::sql::names::ObjectName;
use crate::sql::new_table::{Creation, NewTable};
use crate::sql::pretty::{aliased, all, case, clause, exists, filter, list, subquery};
use crate::sql::types::ColumnType;
use crate::sql::{FILE, RECORD, ROW};
use crate::steps::batch::faults;
use crate::steps::batch::winners::{self, Which};
use crate::steps::check::repeats;
use crate::steps::part::{Part, Sharing};
use crate::steps::reach::{self, Arrivals};
use crate::steps::verdicts::{LIVE_ROW, Verdict};
use crate::steps::{INCOMING, LIVE, publish, signed};
use crate::stored::change_state::{self as memory, AS_OF, HEADER_ENTRY, KIND, MASK};
use crate::stored::journal::{ENTRY, LINE, OF_FILES, OF_LOAD, OF_MEMORY, RUN, RunNotes, SIGN};
use crate::stored::{ledger, secrets};

const FIRST_ROW: &str = "_snowplan_first_row";

/// The steps around those that change the live rows.
#[derive(Default)]
pub(crate) struct Capture {
    pub(crate) before: Vec<Step>,
    pub(crate) after: Vec<Step>,
    /// Over an entry of the memory: the load may change it. None if it may change any.
    memory_reach: Option<String>,
}

pub(crate) fn notes(batch: &Batch, target: &Target) -> RunNotes {
    let (spec, live) = (batch.spec, target.live);
    let is_own = |own: &&crate::stored::facts::LiveColumn| {
        own.has_default && batch.supplied().all(|column| column.name.as_str() != own.name)
    };
    let mut unforeseen: Vec<String> = live.live_columns().iter().filter(is_own).map(|own| own.name.clone()).collect();
    let mut holders = Vec::new();
    for column in target.columns.iter() {
        if matches!(column.provenance(), Some(Metadata::ScanTime | Metadata::RunId)) {
            unforeseen.push(column.name.as_str().into());
        }
        if batch.hidden.contains(&column.key) && !secrets::is_hidden(spec, live, &column.key) {
            holders.push(column.name.as_str().into());
        }
    }
    let children = spec.family().iter().skip(1).map(|own| own.table.to_string()).collect();
    RunNotes { together: spec.together.clone(), children, unforeseen, holders, undid: None }
}

/// Two strategies say exactly which rows change, which spares the comparison.
pub(crate) fn rows(journal: &Journal, batch: &Batch, strategy: &Strategy, part: &mut Part) -> Capture {
    let (target, shape) = (journal.target, &journal.shape);
    let (live, table) =
        (target.name.sql(), |row: &str| shape.names().iter().map(|name| format!("{row}.{name}")).collect::<Vec<_>>());
    let mut capture = Capture::default();
    if batch.has_winners() && batch.spec.feed.snapshot.is_none() && batch.spec.mode.applies_changes {
        let deletes = winners::decisive(batch, Which::Deletes);
        capture.memory_reach = Some(exists(&format!("{deletes} AS {INCOMING}"), &shape.same(LIVE, INCOMING)));
    }
    let fills_columns = target.live.live_columns().iter().any(|own| own.has_default && !own.generated);
    let columns: Vec<_> = batch.supplied().collect();
    let is_supplied = |(name, _): &(String, ColumnType)| columns.iter().any(|own| own.name.as_str() == name);
    let held: HeldColumns = shape.held().into_iter().filter(is_supplied).collect();
    if matches!(strategy, Strategy::Insert) && !fills_columns {
        let from = format!("{} AS {INCOMING}", subquery(&winners::placed(batch, &columns, Which::Rows)));
        capture.after.push(insertion(journal, batch, "Journal the new rows", "1", shape.read(&held), &from));
    } else if publish::lists_verdicts_first(batch, strategy) {
        let verdicts = batch.scratch.verdicts().sql();
        let [coming, changing] = [&[][..], &[Verdict::Deleted]]
            .map(|more| Verdict::any_of(&[&[Verdict::Inserted, Verdict::Updated], more].concat()));
        let step = |purpose: &str, sign: &str, rows: String| {
            let from = format!("{} AS {INCOMING}", subquery(&placed(batch, &rows)));
            insertion(journal, batch, purpose, sign, table(INCOMING), &from)
        };
        let of_live =
            |join: String| format!("SELECT {ROW}, {LIVE}.*\nFROM {verdicts} AS verdicts\n{join}\nWHERE {changing}");
        // The batch has the new rows whole, unless they keep some of their values.
        if held.len() == shape.columns.len() && (batch.rule.delete.is_none() || batch.rule.deletes_hard()) {
            let rows = format!(
                "SELECT *\nFROM {} AS staged\nWHERE {ROW} IN (SELECT {ROW} FROM {verdicts} WHERE {coming})",
                subquery(&winners::identified_rows(batch, &columns))
            );
            capture.before.push(step("Journal what the rows will become", "1", rows));
        } else {
            let (winners, same) = (batch.scratch.winners().sql(), all(&shape.same(LIVE, "winners")));
            let join = format!("JOIN {winners} AS winners USING ({ROW})\nJOIN {live} AS {LIVE} ON {same}");
            capture.after.push(step("Journal what they have become", "1", of_live(join)));
        }
        let join = format!("JOIN {live} AS {LIVE} ON {LIVE}.rowid = {LIVE_ROW}");
        capture.before.push(step("Journal the rows that will change", "-1", of_live(join)));
    } else if strategy.publishes() {
        let arrivals = Arrivals::list(batch, target, strategy, shape, part);
        let reached = reach::rows(batch, strategy, arrivals.as_ref(), &shape.names(), &live);
        (capture.before, capture.after) = compared(journal, batch, &reached, arrivals.as_ref(), part);
        // Snapshots and truncates have entries of no key.
        if strategy.timeline().is_some() && batch.spec.feed.snapshot.is_none() && !batch.facts.applies_truncates() {
            capture.memory_reach = arrivals.as_ref().map(Arrivals::reach);
        }
    }
    capture
}

/// For a child: the rows that its query `reached` gives before and after.
pub(crate) fn child_rows(journal: &Journal, batch: &Batch, reached: &str, part: &mut Part) -> Capture {
    let (before, after) = compared(journal, batch, reached, None, part);
    Capture { before, after, memory_reach: None }
}

/// The steps before and after the writes that journal how the rows of the query `reached` differ.
fn compared(
    journal: &Journal,
    batch: &Batch,
    reached: &str,
    arrivals: Option<&Arrivals>,
    part: &mut Part,
) -> (Vec<Step>, Vec<Step>) {
    let shape = &journal.shape;
    let (copy, step) = keep_copy(journal, "before", shape, reached, "the rows that may change", part);
    let changed = subquery(&signed::changed(shape, &signed::between(&copy, reached)));
    let places = match arrivals {
        Some(own) => {
            format!("LEFT JOIN {} AS {INCOMING} ON {}", own.table.sql(), all(&own.shape.same(LIVE, INCOMING)))
        }
        None => format!(
            "CROSS JOIN (SELECT CAST(NULL AS VARCHAR) AS {FILE}, CAST(NULL AS BIGINT) AS {RECORD}) AS {INCOMING}"
        ),
    };
    let from = format!("{changed} AS {LIVE}\n{places}");
    let values = shape.names().iter().map(|name| format!("{LIVE}.{name}")).collect();
    (vec![step], vec![insertion(journal, batch, "Journal those that have changed", SIGN, values, &from)])
}

/// Gives `rows` the file and the record of the staged row that each names. A window would take as long as the merge.
fn placed(batch: &Batch, rows: &str) -> String {
    let starts =
        format!("SELECT {FILE}, min(rowid) AS {FIRST_ROW}\nFROM {}\nGROUP BY 1", batch.scratch.staging().sql());
    let (file, first_row, join) = match &batch.facts.files[..] {
        [only] if batch.spec.source.is_local() => (batch.spec.sql.literal(&batch.facts.path(only)), "0", String::new()),
        _ => (FILE.into(), FIRST_ROW, format!("\nASOF JOIN {} AS starts ON {ROW} >= {FIRST_ROW}", subquery(&starts))),
    };
    format!(
        "SELECT own.*, {}, {ROW} - {first_row} + 1 AS {RECORD}\nFROM {} AS own{join}",
        aliased(&file, FILE),
        subquery(rows)
    )
}

/// Adds the rows of `from`, whose incoming row has their file and their record.
fn insertion(journal: &Journal, batch: &Batch, purpose: &str, sign: &str, values: Vec<String>, from: &str) -> Step {
    let (file, record) = (format!("{INCOMING}.{FILE}"), format!("{INCOMING}.{RECORD}"));
    let own = vec![
        entries::number(journal),
        sign.into(),
        faults::shown_file(batch, &file),
        record.clone(),
        line(batch, &file, &record),
    ];
    let names = [[RUN, SIGN, FILE, RECORD, LINE].map(String::from).into(), journal.shape.names()].concat();
    let select = clause("SELECT", &[own, values].concat());
    writing(
        journal,
        purpose,
        format!("INSERT INTO {} {}\n{select}\nFROM {from}", journal.rows.name.sql(), list(&names)),
    )
}

/// NULL in a file whose lines the host has not counted, or whose records are not one to a line.
fn line(batch: &Batch, file: &str, record: &str) -> String {
    let mut files: BTreeMap<Option<u64>, Vec<String>> = BTreeMap::new();
    for own in batch.facts.files.iter().filter(|own| own.rows != Some(0)) {
        files.entry(own.first_line).or_default().push(batch.spec.sql.literal(&batch.facts.path(own)));
    }
    let of =
        |first: &Option<u64>| first.map_or("NULL".into(), |first| format!("{record} + {}", first.saturating_sub(1)));
    let usual = files.iter().max_by_key(|(_, paths)| paths.len()).and_then(|(first, _)| *first);
    files.remove(&usual);
    let others: Vec<_> = files.iter().map(|(first, paths)| (format!("{file} IN {}", list(paths)), of(first))).collect();
    if others.is_empty() { of(&usual) } else { case(None, &others, Some(&of(&usual))) }
}

/// Gives a query for a copy of `rows`, and the step that fills it. It is created apart, since that may commit.
fn keep_copy(
    journal: &Journal,
    role: &str,
    shape: &RowShape,
    rows: &str,
    what: &str,
    part: &mut Part,
) -> (String, Step) {
    let table = journal.scratch.work_table(role);
    let sql = NewTable::new(Creation::Temporary, &table, shape.definitions()).empty(shape.spec.sql);
    part.push(Step::new(Phase::Check, format!("Create a temporary table for {what}"), sql));
    part.drop_later("that table", &table);
    let fill = journal.target.statement(format!("INSERT INTO {}\n{rows}", table.sql()));
    (format!("SELECT *\nFROM {}", table.sql()), Step::new(Phase::Publish, format!("Keep a copy of {what}"), fill))
}

/// Puts the run's entry ahead of the part's writes, and journals what those do to the memory and the record of files.
pub(crate) fn run(
    journal: &Journal,
    batch: &Batch,
    strategy: &Strategy,
    state: Option<&ChangeState>,
    capture: &Capture,
    part: &mut Part,
) {
    let (spec, first) = (batch.spec, part.steps.iter().position(|(step, _)| step.phase == Phase::Publish));
    let mut ahead = Vec::new();
    if journal.may_be_renamed() || (spec.journal_days == 0 && first.is_some()) {
        ahead.push(entries::gap(journal));
    }
    if spec.journal_days > 0 {
        ahead.push(entries::begin(journal, OF_LOAD, spec.journal_days, &notes(batch, journal.target)));
        let entry = TypedColumn::own(spec.sql, ENTRY, ColumnType::TEXT);
        let shape = RowShape::keyless(spec, [&[entry][..], &journal.files.columns, &journal.memory.columns].concat());
        let files =
            part.steps.iter().any(|(step, sharing)| step.phase == Phase::Publish && *sharing == Sharing::Shared);
        let mut queries: Vec<String> = files.then(|| file_entries(journal, batch)).into_iter().collect();
        queries.extend(memory_entries(journal, batch, strategy, state, capture));
        if !queries.is_empty() {
            let now = queries.join("\nUNION ALL\n");
            let (copy, step) =
                keep_copy(journal, "entries", &shape, &now, "the entries of the memory and the record of files", part);
            ahead.push(step);
            let names = list(&[vec![RUN.to_owned(), SIGN.into()], shape.names()].concat());
            let changed = subquery(&signed::changed(&shape, &signed::between(&copy, &now)));
            let sql = format!(
                "INSERT INTO {} {names}\nSELECT {}, *\nFROM {changed} AS changed",
                journal.undo.name.sql(),
                entries::number(journal)
            );
            // So that it follows the writes to the record of files, also among loads that publish together.
            part.push_shared(writing(journal, "Journal those that have changed", sql));
        }
    }
    let first = first.unwrap_or(part.steps.len());
    part.steps.splice(first..first, ahead.into_iter().map(|step| (step, Sharing::Own)));
    entries::prune(journal, part);
}

fn file_entries(journal: &Journal, batch: &Batch) -> String {
    let spec = batch.spec;
    let mut items = vec![aliased(OF_FILES, ENTRY)];
    for ((name, _), column) in ledger::COLUMNS.iter().zip(&journal.files.columns) {
        // The new types stay, so the digests that they end must not come back.
        let is_cut = *name == "content_id" && repeats::has_new_spellings(journal.target);
        let cut = || {
            case(
                None,
                &[(format!("file_name = {HEADER_ENTRY}"), (*name).into())],
                Some(&crate::side_tables::ledger::without_digests(spec)),
            )
        };
        items.push(aliased(&if is_cut { cut() } else { (*name).into() }, &column.name.sql()));
    }
    items.extend(journal.memory.read(&Vec::new()));
    let mut conditions = vec![format!("table_name = {}", ledger::owner(spec))];
    // A memory that has moved to the table's name stays there.
    conditions.extend(batch.facts.remembered.former_name.as_ref().map(|_| format!("file_name <> {HEADER_ENTRY}")));
    format!(
        "{}\nFROM {}{}",
        clause("SELECT", &items),
        ledger::table(spec, &batch.facts.table).sql(),
        filter(&conditions)
    )
}

/// None if the load changes none.
fn memory_entries(
    journal: &Journal,
    batch: &Batch,
    strategy: &Strategy,
    state: Option<&ChangeState>,
    capture: &Capture,
) -> Option<String> {
    let (spec, facts) = (batch.spec, batch.facts);
    let (table, header, mut held): (ObjectName, _, _) = match state {
        Some(_) if batch.has_winners() && batch.rule.delete.is_none() && spec.feed.snapshot.is_none() => return None,
        Some(state) => (state.table.clone(), &state.header, journal.shape.held()),
        None if spec.mode.resets_ledger && strategy.publishes() && facts.remembered.former_name.is_none() => (
            memory::table(spec, &journal.target.name),
            facts.change_state.as_ref()?,
            row_shape::live_columns(spec, &facts.table),
        ),
        None => return None,
    };
    held.retain(|(name, _)| header.columns.contains(name));
    held.extend([KIND, MASK].map(|name| (spec.sql.spell(name), ColumnType::TEXT)));
    let as_of = state
        .and_then(|state| state.as_of.clone())
        .or_else(|| Some(spec.sql.adopt(ColumnType::parse(header.as_of.as_deref()?)?)));
    held.extend(as_of.map(|data_type| (spec.sql.spell(AS_OF), data_type)));
    let items = [vec![aliased(OF_MEMORY, ENTRY)], journal.files.read(&Vec::new()), journal.memory.read(&held)].concat();
    Some(format!(
        "{}\nFROM {} AS {LIVE}{}",
        clause("SELECT", &items),
        table.sql(),
        filter(capture.memory_reach.as_slice())
    ))
}
