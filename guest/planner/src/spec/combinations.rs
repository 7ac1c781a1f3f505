//! Refuses keys of a request that do not go together.

use snowplan_model::protocol::Refusal;
use snowplan_model::request::{Request, TrackFiles};

use super::mode::{KeyUse, ModeRules};
use crate::base::advice::{set, set_written};

const NAME_KEYS: &str = "list the columns that identify a row in primary_keys";

pub(super) fn check(request: &Request, mode: ModeRules) -> Result<(), Refusal> {
    check_keys(request, mode)?;
    if request.mark_loaded && request.source.rows.is_some() {
        return refuse("mark_loaded", "inline rows have no files to record", "leave this load out");
    }
    if asks_to_track(request) && request.source.rows.is_some() {
        let advice = format!("{}; primary_keys keep rows from loading twice", set(&[], "track_files", false));
        return refuse("track_files", "inline rows have no files to track", advice);
    }
    if request.recreate {
        check_recreate(request, mode)?;
    }
    if request.exact_tags && request.sync_tags == Some(false) {
        return refuse("exact_tags", "exact_tags is set, but sync_tags is false", set(&[], "sync_tags", true));
    }
    Ok(())
}

fn check_keys(request: &Request, mode: ModeRules) -> Result<(), Refusal> {
    let is_keyless = request.primary_keys.is_empty();
    if is_keyless && mode.keys == KeyUse::Required {
        let message = format!("mode = \"{}\" needs primary_keys", mode.kind.name());
        return refuse("mode", message, format!("{NAME_KEYS}; to add every row {}", set(&[], "mode", "append")));
    }
    if is_keyless && !request.replication_keys.is_empty() {
        let message = "replication_keys rank the rows of one key, and there is no key";
        return refuse(
            "replication_keys",
            message,
            format!("{NAME_KEYS}; to keep every row {}", emptied("replication_keys")),
        );
    }
    if (is_keyless || mode.keys == KeyUse::Ignored) && (request.qualify.is_some() || request.deletes.is_some()) {
        let key = if request.qualify.is_some() { "qualify" } else { "deletes" };
        let message = "[qualify] and [deletes] decide between the rows of one key, and this load has no key";
        let advice = match (is_keyless, mode.keys == KeyUse::Ignored) {
            (true, false) => NAME_KEYS.into(),
            (true, true) => format!("{NAME_KEYS}, and {}", set(&[], "mode", "merge")),
            (false, _) => set(&[], "mode", "merge"),
        };
        return refuse(key, message, advice);
    }
    if request.qualify.is_some() && !request.replication_keys.is_empty() {
        return refuse(
            "qualify",
            "both [qualify] and replication_keys say how rows rank",
            format!("to rank by the rule {}", emptied("replication_keys")),
        );
    }
    if !request.stable_columns.is_empty() && mode.keys != KeyUse::Required {
        let message = format!("stable_columns mean nothing to mode = \"{}\"", mode.kind.name());
        return refuse("stable_columns", message, emptied("stable_columns"));
    }
    Ok(())
}

fn check_recreate(request: &Request, mode: ModeRules) -> Result<(), Refusal> {
    if request.max_rejects > 0 || asks_to_track(request) {
        let message = "recreate cannot share a transaction with max_rejects or track_files";
        let mut settings = Vec::new();
        if request.max_rejects > 0 {
            settings.push(set(&[], "max_rejects", 0));
        }
        if asks_to_track(request) {
            settings.push(set(&[], "track_files", false));
        }
        return refuse(
            "recreate",
            message,
            format!("for the one load that changes the types, {}", settings.join(", and ")),
        );
    }
    if request.records_runs() {
        let given = [
            (request.record_runs, set(&[], "record_runs", false)),
            (request.journal_days > 0, set(&[], "journal_days", 0)),
        ];
        let settings: Vec<String> =
            given.into_iter().filter_map(|(is_set, setting)| is_set.then_some(setting)).collect();
        let advice = format!("for the one load that changes the types, {}", settings.join(", and "));
        return refuse("recreate", "recreate cannot share a transaction with record_runs or a journal", advice);
    }
    if !mode.replaces_table {
        let advice = format!(
            "to keep the live rows {}; to lose them {}",
            set(&[], "recreate", false),
            set(&[], "mode", "replace")
        );
        return refuse("recreate", "recreate only applies to a replace", advice);
    }
    if !request.schema_evolution.alters_table() {
        let message = "recreate changes the schema, which schema_evolution forbids";
        return refuse("recreate", message, set(&[], "schema_evolution", "add"));
    }
    Ok(())
}

fn asks_to_track(request: &Request) -> bool {
    request.track_files.is_some_and(|own| own != TrackFiles::Enabled(false))
}

fn emptied(key: &str) -> String {
    set_written(&[], key, "[]")
}

fn refuse(key: &str, message: impl Into<String>, advice: impl Into<String>) -> Result<(), Refusal> {
    Err(Refusal::request(message, advice).at(&[key]))
}
