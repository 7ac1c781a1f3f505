//! `snowplan runs`.

use comfy_table::presets::NOTHING;
use comfy_table::{CellAlignment, Table};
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
    if args.json {
        return Ok(output::result(
            runs.iter().map(|run| serde_json::json!(run).to_string()).collect::<Vec<_>>().join("\n"),
        ));
    }
    let mut table = Table::new();
    let counted = ["seconds", "read", "inserted", "updated", "deleted", "superseded", "skipped", "rejected"];
    table
        .load_style(NOTHING)
        .set_header([&["when", "run", "table", "mode", "outcome"][..], &counted, &["what"]].concat());
    table.add_rows(runs.iter().map(cells));
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
        if (5..5 + counted.len()).contains(&column.index) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    Ok(output::result(table.trim_fmt()))
}

fn cells(run: &Run) -> Vec<String> {
    let mut cells = [&run.recorded_at, &run.run_id, &run.table, &run.mode, &run.outcome].map(String::clone).to_vec();
    cells.push(run.elapsed_ms.map_or(String::new(), |elapsed| format!("{:.1}", elapsed as f64 / 1000.0)));
    let counts = [run.rows_read, run.inserted, run.updated, run.deleted, run.duplicates, run.skipped, run.rejected];
    cells.extend(counts.map(|count| count.map_or(String::new(), |count| count.to_string())));
    cells.push(remarks(run).join("; "));
    cells.iter().map(|cell| output::printable(cell).replace('\n', "\\n")).collect()
}

fn remarks(run: &Run) -> Vec<String> {
    let mut parts = Vec::new();
    if let Some(kind) = &run.error_kind {
        let is_own = |table: &&String| table.replace('"', "").eq_ignore_ascii_case(&run.table);
        let culprit = run
            .error_table
            .as_ref()
            .filter(|table| !is_own(table))
            .map(|table| format!("the load into {table} failed"));
        let kind = [Some(kind), run.error_code.as_ref()].into_iter().flatten().cloned().collect::<Vec<_>>().join(" ");
        parts.push(culprit.into_iter().chain([kind]).chain(run.error_reason.clone()).collect::<Vec<_>>().join(": "));
    }
    for (label, names) in [("added", &run.added_columns), ("widened", &run.widened_columns)] {
        if !names.is_empty() {
            parts.push(format!("{label} {}", names.join(", ")));
        }
    }
    parts.extend(match (&run.source, run.file_count, &run.files[..]) {
        (Some(undone), ..) if run.mode == "undo" => Some(format!("of {undone}")),
        (_, _, [only]) => Some(format!("from {only}")),
        (Some(source), Some(count), _) => Some(format!("from {count} files at {source}")),
        (source, ..) => source.as_ref().map(|source| format!("from {source}")),
    });
    parts.extend(run.variables.iter().map(|(name, value)| format!("{name}={value}")));
    parts
}
