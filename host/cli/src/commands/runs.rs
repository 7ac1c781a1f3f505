//! `snowplan runs`.

use snowplan::{Error, Run};

use crate::args::RunsArgs;
use crate::output::{self, Status};
use crate::setup;

pub(crate) async fn run(args: RunsArgs) -> Result<Status, Error> {
    let runs = setup::connected(&args.engine, None)?.runs(args.table.as_deref(), args.limit).await?;
    if runs.is_empty() {
        output::message("no runs are recorded; a load is recorded if its request has record_runs = true");
        return Ok(Status::Done);
    }
    let line = |run| if args.json { serde_json::json!(run).to_string() } else { as_text(run) };
    Ok(output::result(runs.iter().map(line).collect::<Vec<_>>().join("\n")))
}

fn as_text(run: &Run) -> String {
    let Run { recorded_at, run_id, table, mode, outcome, .. } = run;
    let mut parts = vec![format!("{recorded_at} {run_id} {table} ({mode}): {outcome}")];
    if let Some(elapsed) = run.elapsed_ms {
        parts[0].push_str(&format!(" in {:.1} s", elapsed as f64 / 1000.0));
    }
    parts.extend(run.error_kind.iter().chain(&run.error_code).cloned());
    let mut counts = Vec::new();
    for (count, name) in [
        (run.rows_read, "read"),
        (run.inserted, "inserted"),
        (run.updated, "updated"),
        (run.duplicates, "duplicates"),
        (run.skipped, "skipped"),
        (run.deleted.filter(|count| *count > 0), "deleted"),
        (run.rejected.filter(|count| *count > 0), "rejected"),
    ] {
        counts.extend(count.map(|count| format!("{count} {name}")));
    }
    parts.push(counts.join(", "));
    for (label, names) in [("added", &run.added_columns), ("widened", &run.widened_columns)] {
        if !names.is_empty() {
            parts.push(format!("{label} {}", names.join(", ")));
        }
    }
    parts.extend(match (&run.source, run.file_count, &run.files[..]) {
        (_, _, [only]) => Some(format!("from {only}")),
        (Some(source), Some(count), _) => Some(format!("from {count} files at {source}")),
        (source, ..) => source.as_ref().map(|source| format!("from {source}")),
    });
    parts.extend(run.variables.iter().map(|(name, value)| format!("{name}={value}")));
    parts.retain(|part| !part.is_empty());
    output::printable(&parts.join("; ")).replace('\n', "\\n")
}
