//! Writes drafts as TOML, with the reason for each setting.

use std::path::Path;

use snowplan_model::outline::OutlineColumn;
use snowplan_model::protocol::paths::is_url;
use snowplan_model::suggestion::SuggestedValue;
use toml_writer::{ToTomlKey, ToTomlValue, TomlKeyBuilder, TomlStringBuilder};

use super::keys::{DraftKey, KeyRole, has_type, squeezed};
use super::{Draft, DraftKind};
use crate::util::one_line;

/// A request, or for several a pipeline.
pub(super) fn document(drafts: &[Draft]) -> String {
    let what = if drafts.len() == 1 { "request" } else { "pipeline" };
    let mut lines =
        vec![format!("# A snowplan {what}. `snowplan plan` shows what it would do, and `snowplan load` does it.")];
    lines.push("# A line that starts with `# name =` is a setting that you may want: remove the `#` to use it.".into());
    if drafts.iter().any(|draft| draft.kind == DraftKind::Live) {
        lines.push(
            "# If the tables hold these files' rows already, first run `snowplan load` with --mark-loaded.".into(),
        );
    }
    lines.push(String::new());
    if let [only] = drafts {
        lines.push(format!("table = {}  # [database.][schema.]table", quoted(&only.table)));
        lines.extend(only.defaults().into_iter().chain(only.body("")));
    } else {
        lines.push("[defaults]".into());
        lines.extend(drafts.first().into_iter().flat_map(Draft::defaults));
        for draft in drafts {
            lines.extend([String::new(), "[[loads]]".into(), format!("table = {}", quoted(&draft.table))]);
            lines.extend(draft.body("loads."));
        }
    }
    lines.join("\n") + "\n"
}

/// With what is assumed, and no declared type.
pub(super) fn for_trial(draft: &Draft) -> String {
    let mut tried = Draft { columns: Vec::new(), notes: Vec::new(), ..draft.clone() };
    tried.suggestions.extend(draft.assumed.iter().cloned());
    document(&[tried])
}

impl Draft {
    fn defaults(&self) -> [String; 2] {
        let table = match self.kind {
            DraftKind::Live => "create_table = false",
            _ => "schema_evolution = \"widen\"  # adds new columns, and changes a type where no live value changes",
        };
        let journal =
            "journal_days = 30  # keeps the old values of changed rows for so long, for `snowplan undo` and `why`";
        [table, journal].map(String::from)
    }

    /// `prefix` starts the name of each section.
    fn body(&self, prefix: &str) -> Vec<String> {
        let mut lines = self.settings(None);
        lines.extend(self.keys());
        lines.extend([String::new(), format!("[{prefix}source]"), self.place()]);
        lines.extend(self.files.pattern.iter().map(|pattern| format!("pattern = {}", quoted(pattern))));
        lines.extend(self.nesting.flatten_line());
        lines.extend(self.settings(Some("source")));
        let has_local_times =
            self.columns.iter().any(|own| has_type(own, "TIMESTAMP") || has_type(own, "TIMESTAMP_NTZ"));
        if has_local_times && self.kind == DraftKind::Rows {
            lines.push(
                "# note: times with no offset load as they are; name their timezone to make them instants".into(),
            );
        }
        lines.extend(self.notes.iter().map(|note| format!("# note: {}", one_line(note))));
        lines.extend([String::new(), format!("[{prefix}columns]")]);
        lines.extend(self.column_lines());
        lines.extend(self.settings(Some("columns")));

        let name = self.table.rsplit('.').next().unwrap_or_default().trim_matches('"');
        let children = self.nesting.children_lines(name, &format!("{prefix}children"));
        if self.key.role != KeyRole::Offered {
            lines.extend(children);
        } else if !children.is_empty() {
            lines.extend([
                String::new(),
                "# These tables need primary_keys, by which their rows name their parent.".into(),
            ]);
            lines.extend(children.into_iter().map(|line| if line.is_empty() { line } else { format!("# {line}") }));
        }
        lines
    }

    fn place(&self) -> String {
        match self.files.source.as_str() {
            "" => "rows = []".into(),
            stage if stage.starts_with('@') => format!("stage = {}", quoted(stage)),
            url if is_url(url) => format!("url = {}", quoted(url)),
            path if Path::new(path).is_absolute() => format!("path = {}", quoted(path)),
            path => format!("path = {}  # relative to this file", quoted(path.strip_prefix("./").unwrap_or(path))),
        }
    }

    fn keys(&self) -> Vec<String> {
        let DraftKey { columns, role, reason, rank, deletes } = &self.key;
        let list = |names: &[String]| names.iter().map(|name| quoted(name)).collect::<Vec<_>>().join(", ");
        let key = format!("primary_keys = [{}]  # {}", list(columns), one_line(reason));
        let mut lines = match (role, self.kind) {
            _ if columns.is_empty() => vec![match self.kind {
                DraftKind::Log => "# To choose: a log needs primary_keys, and no column looks like one".into(),
                _ => "# No column looks like a key, so the rows of each new file are appended.".into(),
            }],
            (KeyRole::Offered, _) => {
                vec![
                    "# As it stands, the rows of each new file are appended. To keep one for each key:".into(),
                    format!("# {key}"),
                ]
            }
            (KeyRole::Linking, _) => {
                vec![key, "mode = \"append\"  # the key only ties children to their rows; without this line, one row is kept for each".into()]
            }
            (KeyRole::Merging, DraftKind::Live) => vec![key, "track_files = true  # loads each file once".into()],
            (KeyRole::Merging | KeyRole::Tried, _) => vec![key],
        };
        if !columns.is_empty() {
            let mark = if *role == KeyRole::Tried { "" } else { "# " };
            let ranked = |name| {
                format!("{mark}replication_keys = [{}]  # the highest wins; with none, the later row", quoted(name))
            };
            lines.extend(rank.as_deref().map(ranked));
            lines.extend(deletes.iter().map(|own| format!("{mark}deletes = {own}  # such rows delete their key")));
        }
        lines
    }

    fn column_lines(&self) -> Vec<String> {
        let mut lines = vec![match self.kind {
            DraftKind::Live => "# The table's own, whose types hold.".to_owned(),
            _ => "# The types that hold every value found. They are comments, since a declared type is neither widened nor doubted.".into(),
        }];
        for OutlineColumn { name, data_type, .. } in &self.columns {
            // One with no values is text only until it gets some.
            let waits = self.suggestions.iter().flat_map(|own| &own.columns).any(|own| squeezed(own) == squeezed(name))
                || self.notes.iter().any(|note| note.starts_with(&format!("{name} has no values")));
            lines.push(match request_type(data_type).filter(|_| self.kind == DraftKind::Rows && !waits) {
                Some(own) => format!("# {} = {{ type = {} }}", key(name), quoted(&own)),
                None => format!("# {}: {}", key(name), one_line(data_type)),
            });
        }
        lines
    }

    /// The lines of a section, or of the top of the request.
    fn settings(&self, section: Option<&str>) -> Vec<String> {
        let mut lines = Vec::new();
        for suggestion in &self.suggestions {
            let parts = match (&suggestion.key[..], section) {
                (top @ [_], None) => top,
                ([own, rest @ ..], Some(section)) if own == section => rest,
                _ => continue,
            };
            let name = parts.iter().map(|part| key(part)).collect::<Vec<_>>().join(".");
            let reason = one_line(&suggestion.reason);
            match &suggestion.value {
                SuggestedValue::Settled(value) => lines.push(format!("{name} = {value}  # {reason}")),
                SuggestedValue::Choices(values) if values.is_empty() => {}
                SuggestedValue::Choices(values) => {
                    lines.push(format!("# To choose: {reason}"));
                    lines.extend(values.iter().map(|value| format!("# {name} = {}", one_line(value))));
                }
            }
        }
        lines
    }
}

/// The name by which a request declares this very type, if there is one.
fn request_type(inferred: &str) -> Option<String> {
    Some(match inferred {
        "BIGINT" | "BOOLEAN" | "DATE" | "TIME" | "VARIANT" | "FLOAT" => inferred.to_lowercase(),
        "VARCHAR" => "text".into(),
        "DOUBLE" => "float".into(),
        "TIMESTAMP" | "TIMESTAMP_NTZ" => "timestamp_ntz".into(),
        "TIMESTAMPTZ" | "TIMESTAMP_TZ" => "timestamp_tz".into(),
        _ => format!("number{}", inferred.strip_prefix("DECIMAL").or(inferred.strip_prefix("NUMBER"))?),
    })
}

fn key(name: &str) -> String {
    let key = TomlKeyBuilder::new(name);
    key.as_unquoted().unwrap_or(key.as_basic()).to_toml_key()
}

/// Always on one line, so that it can stand in a comment.
pub(super) fn quoted(text: &str) -> String {
    TomlStringBuilder::new(text).as_basic().to_toml_value()
}
