//! Refuses a batch in which only the files' names say which of a key's rows is the later, and they do not say it.

use std::collections::BTreeMap;

use snowplan_model::plan::{Expectation, Phase, Step};

use crate::base::{advice, file_names};
use crate::decide::batch::Batch;
use crate::sql::FILE;
use crate::sql::pretty::{aliased, any, case, clause, list, subquery};
use crate::steps::batch::staged_rows::{self, Position};
use crate::steps::batch::{digests, faults};
use crate::steps::check::examples;
use crate::steps::part::Part;

const SERIES: &str = "_snowplan_series";

pub(crate) fn check(batch: &Batch, part: &mut Part) {
    let (spec, facts) = (batch.spec, batch.facts);
    let paths: Vec<String> =
        facts.files.iter().filter(|file| file.layout.is_some()).map(|file| facts.path(file)).collect();
    if batch.rule.keys.is_empty() || paths.len() < 2 || spec.source.is_inline() || spec.marks_loaded {
        return;
    }
    let dated = spec.feed.snapshot_column().is_some();
    let (from, message, advice) = if spec.feed.snapshot.is_some() && !dated {
        let advice = "load one snapshot at a time; or under [snapshot] write as_of = { column = \"day\" }, and give that \
                      column a from_path if the date is in the files' names";
        (
            in_several(batch, FILE, None),
            "the files may be several snapshots; keys that are in more than one: {actual}",
            advice.into(),
        )
    } else if let Some(series) = series(batch, &paths).filter(|_| batch.rule.rank.is_empty() && !dated) {
        let (rank, time) = (
            advice::set(&[], "replication_keys", ["file_time"]),
            advice::set(&["columns", "file_time"], "metadata", "modified_time"),
        );
        let advice = format!(
            "list the column that orders the rows in replication_keys, or to let the file that was written last win {rank}, and \
             {time}; with track_files = true, each file that comes later wins over those loaded before"
        );
        let message =
            "there is no rank, and the files' names do not say which is the later; keys whose rows differ: {actual}";
        (in_several(batch, &series, Some(differ(batch))), message, advice)
    } else {
        return;
    };
    let [one, other] = ["one_file", "other_file"].map(|path| faults::shown_file(batch, path));
    let explanation = Some(examples::lines(&format!("DISTINCT {one} || ' and ' || {other}"), &from));
    let step = Step::new(
        Phase::Check,
        "Check that the order of the files is known",
        format!("SELECT COUNT(*) AS unordered\n{from}"),
    );
    part.push_extra_check(
        step.expecting(Expectation { explanation, ..Expectation::equals("unordered", 0, message, advice) }),
    );
}

/// SQL for a text that files share whose names are in order. None if all are.
fn series(batch: &Batch, paths: &[String]) -> Option<String> {
    let mut members: BTreeMap<usize, Vec<String>> = BTreeMap::new();
    for (path, series) in paths.iter().zip(file_names::series(paths)) {
        members.entry(series).or_default().push(batch.spec.sql.literal(path));
    }
    if members.len() == 1 {
        return None;
    }
    let branches: Vec<_> = members
        .values()
        .filter(|own| own.len() > 1)
        .map(|own| (format!("{FILE} IN {}", list(own)), own[0].clone()))
        .collect();
    Some(if branches.is_empty() { FILE.into() } else { case(None, &branches, Some(FILE)) })
}

/// An aggregate over a key's rows. A cell that a row leaves unchanged differs from none.
fn differ(batch: &Batch) -> String {
    let sql = batch.spec.sql;
    let (whole, partial): (Vec<_>, Vec<_>) =
        digests::columns(batch).into_iter().partition(|own| batch.sql_of(own).unchanged.is_none());
    let mut values = vec![digests::of_row(sql, &whole)];
    for column in partial {
        let flag = batch.sql_of(column).unchanged.as_deref().unwrap_or_default();
        values.push(format!("CASE WHEN NOT {flag} THEN COALESCE('=' || {}, '') END", digests::text(sql, column)));
    }
    any(&values.iter().map(|value| format!("COUNT(DISTINCT {value}) > 1")).collect::<Vec<_>>())
}

/// `FROM …`, for the keys whose rows have several values of `series`, and `differ`.
fn in_several(batch: &Batch, series: &str, differ: Option<String>) -> String {
    let keys: Vec<String> = batch.rule.keys.iter().map(|key| key.value.plain()).collect();
    let columns = if differ.is_some() { digests::columns(batch) } else { Vec::new() };
    let mut rows = staged_rows::accepted(batch, Position::Unneeded, &columns);
    rows.add("serial", &[aliased(series, SERIES)]);
    let window = format!("OVER ({})", clause("PARTITION BY", &keys));
    rows.reduce("shared", &["*".into()], &format!("QUALIFY MIN({SERIES}) {window} <> MAX({SERIES}) {window}"));
    let items = [format!("MIN({FILE}) AS one_file"), format!("MAX({FILE}) AS other_file")];
    let having = differ.map_or(String::new(), |differ| format!("\nHAVING {differ}"));
    format!(
        "FROM {} AS unordered_keys",
        subquery(&rows.select(&items, &format!("{}{having}", clause("GROUP BY", &keys))))
    )
}
