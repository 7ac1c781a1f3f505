//! Writes a draft as TOML, with the reason for each setting.

use snowplan_model::outline::OutlineColumn;
use snowplan_model::plan::{NoteKind, Plan};
use snowplan_model::protocol::paths::is_url;
use snowplan_model::suggestion::{SuggestedValue, Suggestion};
use toml_writer::{ToTomlKey, ToTomlValue, TomlKeyBuilder, TomlStringBuilder};

use super::nesting::DraftNesting;
use crate::util::one_line;

/// Parts of the name of a column that grows with each version of a row, the likeliest first.
const RANK_WORDS: [&str; 7] = ["updated", "modified", "changed", "version", "revision", "sequence", "timestamp"];

/// No value would widen these.
const FINAL_TYPES: [&str; 4] = ["text", "boolean", "float", "variant"];

#[derive(Clone)]
pub(super) struct Draft<'a> {
    pub(super) table: &'a str,
    pub(super) path: &'a str,
    pub(super) nesting: DraftNesting,
    pub(super) key: DraftKey,
    /// Those that are settled, then the choices that the latest plan or refusal left open.
    pub(super) suggestions: Vec<Suggestion>,
}

/// Only children make a draft name a key.
#[derive(Clone)]
pub(super) enum DraftKey {
    Open,
    /// Rows are appended, and it only ties their children to them.
    Linking(String),
    /// No two rows of the files share it.
    Unique(String),
}

pub(super) fn has_json(plan: &Plan) -> bool {
    plan.outline.iter().flat_map(|outline| &outline.columns).any(|column| column.data_type == "VARIANT")
}

pub(super) fn suggestions(plan: &Plan) -> &[Suggestion] {
    plan.outline.as_ref().map_or(&[], |outline| &outline.suggestions)
}

fn is_settled(suggestion: &Suggestion) -> bool {
    matches!(suggestion.value, SuggestedValue::Settled(_))
}

impl<'a> Draft<'a> {
    pub(super) fn new(table: &'a str, path: &'a str) -> Self {
        Self { table, path, nesting: DraftNesting::default(), key: DraftKey::Open, suggestions: Vec::new() }
    }

    /// False if no column's name suggests one.
    pub(super) fn take_key(&mut self, plan: &Plan) -> bool {
        let likely = plan.outline.as_ref().and_then(|outline| likely_key(self.table, &outline.columns));
        self.key = likely.map_or(DraftKey::Open, |column| DraftKey::Linking(column.name.clone()));
        likely.is_some()
    }

    /// Says whether the request has gained a setting, and so must be planned again. Each key is taken only once.
    pub(super) fn adopt(&mut self, suggestions: &[Suggestion]) -> bool {
        self.suggestions.retain(is_settled);
        let mut has_grown = false;
        for suggestion in
            suggestions.iter().filter(|own| own.key.first().is_some_and(|key| key != "flatten" && key != "children"))
        {
            if self.suggestions.iter().all(|known| known.key != suggestion.key) {
                has_grown |= is_settled(suggestion);
                self.suggestions.push(suggestion.clone());
            }
        }
        has_grown
    }

    pub(super) fn has_choices(&self) -> bool {
        !self.suggestions.iter().all(is_settled)
    }

    /// Without a plan, it lists no columns.
    pub(super) fn write(&self, plan: Option<&Plan>) -> String {
        let outline = plan.and_then(|plan| plan.outline.as_ref());
        let columns = outline.map_or(&[][..], |outline| &outline.columns);
        let suggest = |key: &str, likely: Option<&OutlineColumn>| match likely {
            Some(column) => format!("# {key} = [{}]", quoted(&column.name)),
            None => format!("# {key} = []  # no column's name suggests one"),
        };
        let mut lines = vec![
            "# A snowplan request. `snowplan plan` shows what it would do, and `snowplan load` does it.".into(),
            String::new(),
            format!("table = {}  # [database.][schema.]table", quoted(self.table)),
            "schema_evolution = \"widen\"  # adds new columns, and changes a type where no live value changes".into(),
            "journal_days = 30  # keeps the old values of changed rows for so long, for `snowplan undo` and `why`"
                .into(),
        ];
        lines.extend(self.settings(None));
        lines.push(String::new());
        lines.extend(match &self.key {
            DraftKey::Open => [
                "# As it stands, every row of each new file is appended. To keep one row for each key, name the key.".into(),
                "# These suggestions go by the columns' names, so check them.".into(),
                suggest("primary_keys", likely_key(self.table, columns)),
            ],
            DraftKey::Linking(name) => [
                "# A child's rows name their parent by this key. It goes by the column's name, so check it.".into(),
                format!("primary_keys = [{}]", quoted(name)),
                "mode = \"append\"  # as some rows share it or lack it; without this line, one row is kept for each key".into(),
            ],
            DraftKey::Unique(name) => [
                "# One row is kept for each key, and a child's rows name their parent by it.".into(),
                "# No two rows of these files share this one, but it goes by the column's name, so check it.".into(),
                format!("primary_keys = [{}]", quoted(name)),
            ],
        });
        lines.extend([
            "# Of two rows of one key, the one that is higher in these columns wins; with none, the later one.".into(),
            suggest("replication_keys", likely_rank(columns)),
            "# If some rows are deletes, say which. Remembered, they hold against older rows that come late.".into(),
            "# deletes = { column = \"op\", values = [\"d\"] }".into(),
            String::new(),
            "[source]".into(),
            match is_url(self.path) {
                true => format!("url = {}", quoted(self.path)),
                false => format!("path = {}  # a file, a folder or a glob, relative to this file", quoted(self.path)),
            },
        ]);
        lines.extend(self.nesting.flatten_line());
        lines.extend(self.settings(Some("source")));
        let notes = plan.iter().flat_map(|plan| &plan.notes);
        let notes = notes.filter(|note| [NoteKind::Warning, NoteKind::Detail].contains(&note.kind));
        lines.extend(notes.map(|note| format!("# note: {}", one_line(&note.text))));
        lines.extend([
            String::new(),
            "# The types that hold every value found. A column that is not declared is still loaded, and inferred."
                .into(),
            "# A declared type never widens, so those that could are left as comments.".into(),
            "[columns]".into(),
        ]);
        // Such a column is text only until it gets values.
        let is_empty = |name: &str| {
            plan.iter().flat_map(|plan| &plan.notes).any(|note| note.text.starts_with(&format!("{name} has no values")))
        };
        for OutlineColumn { name, data_type, .. } in columns {
            let waits = self.suggestions.iter().any(|suggestion| suggestion.columns.contains(name));
            lines.push(match request_type(data_type).filter(|_| !waits) {
                Some(own) if FINAL_TYPES.contains(&own.as_str()) && !is_empty(name) => {
                    format!("{} = {{ type = {} }}", key(name), quoted(&own))
                }
                Some(own) => format!("# {} = {{ type = {} }}", key(name), quoted(&own)),
                None => format!("# {} is inferred as {}", key(name), one_line(data_type)),
            });
        }
        lines.extend(self.settings(Some("columns")));
        let children = self
            .nesting
            .children_lines(self.table.rsplit('.').next().unwrap_or_default().trim_matches('"'), "children");
        let waits = |line: String| if line.is_empty() { line } else { format!("# {line}") };
        match self.key {
            DraftKey::Open if !children.is_empty() => {
                lines.extend([
                    String::new(),
                    "# These tables need primary_keys, by which their rows name their parent.".into(),
                ]);
                lines.extend(children.into_iter().map(waits));
            }
            _ => lines.extend(children),
        }
        lines.join("\n") + "\n"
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
                SuggestedValue::Choices(values) => {
                    lines.push(format!("# To choose: {reason}"));
                    lines.extend(values.iter().map(|value| format!("# {name} = {}", one_line(value))));
                }
            }
        }
        lines
    }
}

/// The name by which a request declares this very type, as DuckDB spells it, if there is one.
fn request_type(inferred: &str) -> Option<String> {
    Some(match inferred {
        "BIGINT" | "BOOLEAN" | "DATE" | "TIME" | "VARIANT" => inferred.to_lowercase(),
        "VARCHAR" => "text".into(),
        "DOUBLE" => "float".into(),
        "TIMESTAMP" => "timestamp_ntz".into(),
        "TIMESTAMPTZ" => "timestamp_tz".into(),
        _ => format!("number{}", inferred.strip_prefix("DECIMAL")?),
    })
}

fn likely_key<'a>(table: &str, columns: &'a [OutlineColumn]) -> Option<&'a OutlineColumn> {
    let table = squeezed(table.rsplit('.').next().unwrap_or(table));
    let names = ["id".into(), format!("{}id", table.trim_end_matches('s')), format!("{table}id"), "uuid".into()];
    let is_id = |column: &&OutlineColumn| {
        let name = column.name.to_lowercase();
        column.name.ends_with("Id")
            || name
                .rsplit(['_', ' ', '-'])
                .next()
                .is_some_and(|word| ["id", "uuid", "key", "code", "sku"].contains(&word))
    };
    let named = names.iter().find_map(|name| columns.iter().find(|column| squeezed(&column.name) == *name));
    named.or_else(|| columns.iter().find(is_id))
}

fn likely_rank(columns: &[OutlineColumn]) -> Option<&OutlineColumn> {
    // Text would rank 10 below 9, and `updated_by` is no rank at all.
    let is_ordered = |column: &&OutlineColumn| !["VARCHAR", "BOOLEAN", "VARIANT"].contains(&column.data_type.as_str());
    let holding = |word: &&str| columns.iter().filter(is_ordered).find(|column| squeezed(&column.name).contains(word));
    RANK_WORDS.iter().find_map(holding)
}

fn squeezed(name: &str) -> String {
    name.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect()
}

fn key(name: &str) -> String {
    let key = TomlKeyBuilder::new(name);
    key.as_unquoted().unwrap_or(key.as_basic()).to_toml_key()
}

/// Always on one line, so that it can stand in a comment.
pub(super) fn quoted(text: &str) -> String {
    TomlStringBuilder::new(text).as_basic().to_toml_value()
}
