//! Knows the files of an append by their rows, and marks the rows that were loaded before.
//!
//! A file *matches* an earlier one, recorded or of this batch, if its first rows have that one's count and digest. Say
//! that `a.csv` was recorded with the rows 1 and 2:
//!
//! | The batch has                         | With    | It                                                        |
//! |---------------------------------------|---------|-----------------------------------------------------------|
//! | `a.csv`, or `a.csv.gz`                | 1, 2, 3 | Matches, and loads row 3                                  |
//! | `done/a.csv`, and `a.csv` is gone     | 1, 2    | Matches, and loads nothing                                |
//! | `b.csv`, and `a.csv` is still there   | 1, 2    | Is refused as a `twin`: both may be true                  |
//! | `a.csv`                               | 1, 9    | Is refused as `changed`: row 2 would stay beside row 9    |
//! | `a.csv`                               | 8, 9    | Is a new file                                             |
//!
//! Where no digest can tell, its rows are looked for in the table.

use std::collections::BTreeMap;

use snowplan_model::plan::{Expectation, Explanation, Phase, Step};

use crate::base::limits::EXAMPLES;
use crate::decide::batch::Batch;
use crate::decide::columns::State;
use crate::decide::target::Target;
use crate::sql::layers::Layers;
use crate::sql::new_table::{Creation, NewTable};
use crate::sql::pretty::{aliased, all, any, case, clause, count_where, filter, list, subquery};
use crate::sql::types::ColumnType;
use crate::sql::{FILE, RECORD, REPEAT, ROW};
use crate::steps::batch::staged_rows::{self, Position};
use crate::steps::batch::{digests, faults};
use crate::steps::part::Part;
use crate::steps::verdicts::live;
use crate::stored::facts::Doubt;
use crate::stored::ledger::{self, FORCE, MARK_LOADED as MARK, SIGNS_OF_A_COPY};
use crate::values::derivation::add_layers;

/// Either flag would otherwise take in the request's other files too.
const ALONE: &str = "name only those files, as with --source, and";

/// Makes the table of files, with the `path`, `row_count`, `digest` and `first_row` of each.
pub(crate) fn find(batch: &Batch, target: &Target, part: &mut Part) {
    if !batch.has_digests() {
        return;
    }
    let (spec, table) = (batch.spec, batch.scratch.files());
    let compares = batch.may_repeat() && !spec.marks_loaded;
    let looks = compares
        && (target.live.has_unrecorded_rows
            || batch.facts.files.iter().any(|file| file.doubt.is_some())
            || has_new_spellings(target));
    let mut query = digested(batch, target, looks);
    let rows = match compares {
        true => verdicts(batch, target, looks, query),
        false => {
            query.add("marked", &["last_place AS repeats_to".into()]);
            query.select(&["*".into()], "")
        }
    };
    let sql = NewTable::new(Creation::Temporary, &table, Vec::new()).filled(spec.sql, &rows);
    let purpose = if compares {
        "Compare each file's rows with those loaded before"
    } else {
        "Take a digest of each file's rows"
    };
    part.push(Step::new(Phase::Stage, purpose, batch.statement(sql)));
    part.drop_later("the digests", &table);
    if batch.may_repeat() && spec.abilities().has_row_ids {
        // A join in each query would lose the order of the rows.
        let sql = format!(
            "UPDATE {} AS staged\nSET {REPEAT} = TRUE\nFROM {} AS files\nWHERE files.path = staged.{FILE} AND staged.rowid <= files.repeats_to",
            batch.scratch.staging().sql(),
            table.sql()
        );
        part.push(Step::new(Phase::Stage, "Mark the rows that were loaded before", sql));
    }
    // Files that a load would ask about have been loaded by then, or are missing from the table.
    if compares && !spec.starts_over {
        part.push_extra_check(check(batch, target, looks));
    }
}

/// Whether a column's new type spells its values otherwise, so that the recorded digests no longer tell.
pub(crate) fn has_new_spellings(target: &Target) -> bool {
    !target.live.renamings.is_empty()
        || target.columns.iter().any(|column| match (&column.state, &column.data_type) {
            (State::Widened { from }, to) => {
                !from.same_family(to)
                    && from.digits().and(to.digits()).is_none()
                    && !matches!(to, ColumnType::Timestamp { .. })
            }
            _ => false,
        })
}

/// The layers `hashed`, with a row for each of the batch's, and `totals`, with one for each file. The layers that read a
/// table come first, so that no layer's name hides one.
fn digested(batch: &Batch, target: &Target, looks: bool) -> Layers {
    let (sql, columns) = (batch.spec.sql, digests::columns(batch));
    let place = if batch.spec.abilities().has_row_ids { ROW } else { RECORD };
    let mut items =
        vec![format!("{FILE} AS path"), format!("{place} AS place"), aliased(&digests::of_row(sql, &columns), "own")];
    let mut rows = staged_rows::unmarked(batch, Position::Order, &batch.staged().collect::<Vec<_>>());
    if !looks {
        staged_rows::add_values(batch, &mut rows, &columns);
        return totals(batch, Layers::starting_with("hashed", &rows.select(&items, "")));
    }
    add_layers(&mut rows, batch.staged().flat_map(|column| &batch.sql_of(column).named));
    let mut held = columns;
    held.retain(|column| column.state != State::New && column.state != State::Transient);
    let as_held = digests::of_row(sql, &held);
    let is_erased = batch.rule.is_erased.as_ref().map(|is_erased| is_erased.plain());
    let left_out: Vec<String> = faults::any_of(&faults::rejected(batch)).into_iter().chain(is_erased).collect();
    let is_rejected = if left_out.is_empty() { "FALSE".into() } else { any(&left_out) };
    items.push(aliased(
        &case(None, &[(format!("NOT COALESCE({is_rejected}, FALSE)"), as_held.clone())], None),
        "as_held",
    ));
    let live = live::rows(target, |name| held.iter().any(|column| column.name.sql() == name));
    let mut query = Layers::starting_with(
        "_snowplan_live",
        &format!("SELECT DISTINCT {}\nFROM {live} AS live", aliased(&as_held, "held")),
    );
    query.then("hashed", &rows.select(&items, ""));
    let is_held = if held.is_empty() { "0" } else { "CASE WHEN held IS NULL THEN 0 ELSE 1 END" };
    query.then(
        "sought",
        &format!(
            "SELECT path, MIN({is_held}) AS all_held, MIN_BY({is_held}, place) AS first_held\n\
         FROM hashed\nLEFT JOIN _snowplan_live ON held = as_held\nWHERE as_held IS NOT NULL\nGROUP BY path"
        ),
    );
    totals(batch, query)
}

fn totals(batch: &Batch, mut query: Layers) -> Layers {
    let items = [
        "path".into(),
        aliased(&recorded_name(batch), "name"),
        "COUNT(*) AS row_count".into(),
        "CAST(SUM(own) AS VARCHAR) AS digest".into(),
        "CAST(MIN_BY(own, place) AS VARCHAR) AS first_row".into(),
        "MAX(place) AS last_place".into(),
    ];
    query.then("totals", &format!("{}\nFROM hashed\nGROUP BY path", clause("SELECT", &items)));
    query
}

/// SQL over a `path`, for the file's name in the record. Nearly all differ from their path in the same way.
fn recorded_name(batch: &Batch) -> String {
    let (spec, facts) = (batch.spec, batch.facts);
    let mut forms: BTreeMap<Option<(String, String)>, Vec<_>> = BTreeMap::new();
    for file in &facts.files {
        let (name, own) = (ledger::file_name(spec, facts, file), file.name.trim_start_matches('/'));
        let form = name.rsplit_once(own).map(|(before, after)| (before.into(), after.into()));
        forms.entry(form).or_default().push((spec.sql.literal(&facts.path(file)), spec.sql.literal(&name)));
    }
    let usual = forms
        .iter()
        .filter(|(form, _)| form.is_some())
        .max_by_key(|(_, files)| files.len())
        .and_then(|(form, _)| form.clone());
    let otherwise = usual.as_ref().map_or("path".into(), |(before, after)| {
        let own = format!("SUBSTR(path, {})", facts.folder.chars().count() + 1);
        format!("{} || {own} || {}", spec.sql.literal(before), spec.sql.literal(after))
    });
    let others: Vec<_> =
        forms.into_iter().filter(|(form, _)| usual.is_none() || *form != usual).flat_map(|(_, files)| files).collect();
    if others.is_empty() { otherwise } else { case(Some("path"), &others, Some(&otherwise)) }
}

fn verdicts(batch: &Batch, target: &Target, looks: bool, mut query: Layers) -> String {
    let sql = batch.spec.sql;
    let stem = |name: &str| sql.replace_all(name, SIGNS_OF_A_COPY, "");
    let stems = |rows: &str| {
        let last = sql.replace_all(&stem("name"), "^.*/", "");
        format!(
            "{}\nFROM {rows}",
            clause("SELECT", &["*".into(), aliased(&stem("name"), "stem"), aliased(&last, "last_stem")])
        )
    };
    let mut earlier = "SELECT name, row_count, digest, first_row, TRUE AS is_there, path\nFROM totals".to_owned();
    earlier.extend(recorded(batch, target).map(|entries| format!("\nUNION ALL\n{entries}")));
    query.then("own", &stems("totals"));
    query.then("earlier", &stems(&format!("{} AS both_kinds", subquery(&earlier))));

    let precedes = "(earlier.path IS NULL OR earlier.row_count < own.row_count\n  OR (earlier.row_count = own.row_count AND earlier.path < own.path))";
    let is_copy = "(earlier.stem = own.stem OR NOT earlier.is_there)";
    let so_far = "OVER (PARTITION BY path ORDER BY place ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW)";
    query.then("starts", &format!(
        "SELECT path, row_count, digest, last_place AS place\nFROM totals\nUNION ALL\n\
         SELECT path, COUNT(*) {so_far},\n  CAST(SUM(own) {so_far} AS VARCHAR), place\nFROM hashed\nWHERE path IN {}",
        subquery("SELECT own.path\nFROM own\nJOIN earlier ON earlier.first_row = own.first_row AND earlier.row_count < own.row_count"),
    ));
    query.then("matched", &format!(
        "SELECT own.path, starts.row_count, starts.place, earlier.name AS other, earlier.name = own.name AS is_namesake,\n  earlier.stem = own.stem AS has_stem,\n  {is_copy} AS is_copy\n\
         FROM starts\nJOIN own ON own.path = starts.path\nJOIN earlier ON earlier.digest = starts.digest AND earlier.row_count = starts.row_count\nWHERE {precedes}"
    ));
    let most =
        |condition: &str, column: &str, alias: &str| format!("MAX(CASE WHEN {condition} THEN {column} END) AS {alias}");
    let found = [
        "path".into(),
        most("is_copy", "row_count", "repeats"),
        most("is_copy", "place", "repeats_to"),
        most("has_stem", "row_count", "stem_rows"),
        most("is_namesake", "1", "has_namesake"),
        most("NOT is_copy", "row_count", "twin_rows"),
        most("NOT is_copy", "other", "twin"),
    ];
    query.then("copied", &format!("{}\nFROM matched\nGROUP BY path", clause("SELECT", &found)));
    query.then("changed", &format!(
        "SELECT own.path, MAX(earlier.name) AS original\nFROM own\nJOIN earlier ON earlier.first_row = own.first_row AND earlier.last_stem = own.last_stem\n\
         LEFT JOIN matched ON matched.path = own.path AND matched.other = earlier.name AND matched.row_count = earlier.row_count\n\
         WHERE matched.path IS NULL AND {is_copy}\n  AND {precedes}\nGROUP BY own.path"
    ));

    let mut joined = vec!["copied", "changed"];
    let mut repeats_to = "repeats_to".to_owned();
    let mut verdicts = vec![
        ("twin_rows > COALESCE(stem_rows, 0) AND twin_rows >= COALESCE(repeats, 0)".to_owned(), "'twin'".to_owned()),
        ("repeats = row_count".into(), "NULL".into()),
        ("original IS NOT NULL AND has_namesake IS NULL".into(), "'changed'".into()),
    ];
    if looks {
        let has = |doubts: &[Doubt]| {
            let files = batch.facts.files.iter().filter(|file| file.doubt.is_some_and(|own| doubts.contains(&own)));
            let paths: Vec<String> = files.map(|file| sql.literal(&batch.facts.path(file))).collect();
            if paths.is_empty() { "FALSE".into() } else { format!("own.path IN {}", list(&paths)) }
        };
        let is_recorded = format!("all_held = 1 AND {}", has(&[Doubt::Recorded]));
        let is_doubtful =
            if has_new_spellings(target) { "TRUE".into() } else { has(&[Doubt::Recorded, Doubt::Unproved]) };
        let is_unproved = if target.live.has_unrecorded_rows { "TRUE" } else { &is_doubtful };
        verdicts.push((format!("repeats IS NOT NULL OR ({is_recorded})"), "NULL".into()));
        verdicts.push((format!("all_held = 1 AND {is_unproved}"), "'held'".into()));
        verdicts.push((format!("first_held = 1 AND {is_doubtful}"), "'partly_held'".into()));
        repeats_to = case(None, &[(is_recorded, "last_place".into())], Some("repeats_to"));
        joined.push("sought");
    }
    let items = [
        "own.path, name, row_count, digest, first_row, last_place".into(),
        aliased(&repeats_to, "repeats_to"),
        aliased(&case(None, &verdicts, None), "verdict"),
        "COALESCE(twin, original) AS other".into(),
    ];
    let joins: String = joined.iter().map(|name| format!("\nLEFT JOIN {name} ON {name}.path = own.path")).collect();
    query.then("judged", &format!("{}\nFROM own{joins}", clause("SELECT", &items)));
    query.select(&["*".into()], "")
}

/// The entries that have digests. None if there can be none.
fn recorded(batch: &Batch, target: &Target) -> Option<String> {
    let (spec, found) =
        (batch.spec, batch.facts.ledger.as_ref().filter(|found| found.has_entries && target.is_kept())?);
    let is_there = match (&found.still_there[..], found.lists_gone) {
        ([], lists_gone) => if lists_gone { "TRUE" } else { "FALSE" }.to_owned(),
        (names, lists_gone) => {
            let names: Vec<String> = names.iter().map(|name| spec.sql.literal(name)).collect();
            format!("file_name {}IN {}", if lists_gone { "NOT " } else { "" }, list(&names))
        }
    };
    let [rows, digest, first] = [3, 4, 5].map(|at| format!("SPLIT_PART(content_id, '|', {at})"));
    let items =
        ["file_name".into(), format!("TRY_CAST({rows} AS BIGINT)"), digest, first.clone(), is_there, "NULL".into()];
    let mut conditions =
        vec![format!("table_name = {}", ledger::owner(spec)), format!("format_version > 1 AND {first} <> ''")];
    conditions.extend(found.has_lapsed.then(|| ledger::is_own(spec, target.live)));
    Some(format!(
        "{}\nFROM {}{}",
        clause("SELECT", &items),
        ledger::table(spec, target.live).sql(),
        filter(&conditions)
    ))
}

fn check(batch: &Batch, target: &Target, looks: bool) -> Step {
    let (table, name) = (batch.scratch.files().sql(), &target.name);
    let apart = format!(
        "to pass over them, {ALONE} {MARK}, and put any new rows in a file of their own; to add all their rows, {ALONE} {FORCE}"
    );
    let mut refusals = vec![
        (
            "twin",
            "have the rows of another file that is still there".to_owned(),
            "{name}: as {other}",
            format!("if one is a copy, remove it; if both are true, {ALONE} {FORCE}"),
        ),
        (
            "changed",
            "start like a file that was loaded, and differ further on".into(),
            "{name}: starts like {other}",
            format!("restore them, or correct the table by hand; {apart}"),
        ),
    ];
    if looks {
        let marked = format!("if they were loaded, {ALONE} {MARK}; to add their rows again, {ALONE} {FORCE}");
        refusals.push((
            "held",
            format!("have only rows that {name} has, and are not recorded as loaded"),
            "{name}",
            marked,
        ));
        refusals.push((
            "partly_held",
            format!("start with a row that {name} has, and may have been loaded in part"),
            "{name}",
            apart.clone(),
        ));
    }
    let (mut items, mut expectations) = (Vec::new(), Vec::new());
    for (verdict, message, template, advice) in refusals {
        items.push(aliased(&count_where(&format!("verdict = '{verdict}'")), verdict));
        let sql =
            format!("SELECT name, other\nFROM {table}\nWHERE verdict = '{verdict}'\nORDER BY 1\nLIMIT {EXAMPLES}");
        let none = Expectation::equals(verdict, 0, format!("files that {message}: {{actual}}"), advice);
        expectations.push(Expectation { explanation: Some(Explanation { sql, template: template.into() }), ..none });
    }
    if target.is_kept() && !batch.spec.always_skips {
        let all_repeat = format!("COUNT(*) > 0 AND {} = COUNT(*)", count_where("repeats_to = last_place"));
        let is_emptied = all(&[all_repeat, format!("(SELECT COUNT(*) FROM {}) = 0", name.sql())]);
        items.push(aliased(&case(None, &[(is_emptied, "1".into())], Some("0")), "emptied"));
        let (message, advice) = ledger::emptied(batch.spec);
        expectations.push(Expectation::equals("emptied", 0, message, advice));
    }
    Step {
        expectations,
        ..Step::new(
            Phase::Check,
            "Check that no file is loaded twice",
            format!("{}\nFROM {table}", clause("SELECT", &items)),
        )
    }
}
