//! Finds a draft's key, rank and marker of deletes. Names suggest them, and a trial must bear them out.

use snowplan_model::outline::OutlineColumn;

use super::text::quoted;
use super::trial::Trials;
use super::{Draft, DraftKind};

/// Parts of the name of a column that grows with each version of a row, the likeliest first.
const RANK_WORDS: [&str; 7] = ["updated", "modified", "changed", "version", "revision", "sequence", "timestamp"];
const OP_NAMES: [&str; 5] = ["op", "operation", "action", "changetype", "cdcop"];
const DELETE_WORDS: [&str; 4] = ["d", "D", "delete", "DELETE"];
/// Of the columns that are named like keys.
const MOST_TRIED: usize = 3;

#[derive(Clone, Default)]
pub(super) struct DraftKey {
    pub(super) columns: Vec<String>,
    pub(super) role: KeyRole,
    /// What speaks for it.
    pub(super) reason: String,
    /// These two are only ever offered.
    pub(super) rank: Option<String>,
    pub(super) deletes: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum KeyRole {
    /// It is a comment.
    #[default]
    Offered,
    /// Rows are appended, and it only ties their children to them.
    Linking,
    Merging,
    /// The rank and the deletes count too.
    Tried,
}

impl Trials<'_> {
    /// Rows may share a key only if it is named as the table's own.
    pub(super) async fn find_key(&mut self, draft: &mut Draft) {
        for (name, is_own) in likely_keys(&draft.table, &draft.columns).into_iter().take(MOST_TRIED) {
            let key = DraftKey { columns: vec![name], role: KeyRole::Tried, ..DraftKey::default() };
            let ranked = DraftKey { rank: likely_rank(draft), ..key.clone() };
            let mut found = None;
            for key in [ranked.rank.is_some().then_some(ranked), Some(key)].into_iter().flatten() {
                if found.is_none() {
                    let outcome = self.run(&Draft { key: key.clone(), ..draft.clone() }).await.outcome;
                    found = outcome.ok().map(|report| (key, report));
                }
            }
            let Some((mut key, report)) = found.filter(|(_, report)| is_own || report.duplicates == 0) else {
                continue;
            };
            for deletes in likely_deletes(draft) {
                let key_with = DraftKey { deletes: Some(deletes), ..key.clone() };
                let outcome = self.run(&Draft { key: key_with.clone(), ..draft.clone() }).await.outcome;
                if outcome.is_ok_and(|own| own.inserted < report.inserted) {
                    key = key_with;
                    break;
                }
            }
            let reason = match report.duplicates {
                _ if draft.kind == DraftKind::Log => {
                    "it goes by the column's name, so check it against the source".into()
                }
                0 => "no two rows of these files share it".into(),
                repeats => format!("in {repeats} of {} rows it is the same as in an earlier row", report.rows_read),
            };
            draft.key = DraftKey { role: KeyRole::Offered, reason, ..key };
            return;
        }
    }
}

/// Each with whether it is named as the table's own, where `customer_id` may be another's.
pub(super) fn likely_keys(table: &str, columns: &[OutlineColumn]) -> Vec<(String, bool)> {
    let table = squeezed(table.rsplit('.').next().unwrap_or(table));
    let is_own = |name: &str| {
        let stem = name.strip_suffix("id").filter(|stem| table.trim_end_matches('s').ends_with(stem) || table == *stem);
        stem.is_some() || name == "uuid"
    };
    let is_id = |name: &str| {
        let last_word = name.rsplit(['_', ' ', '-']).next().unwrap_or_default().to_lowercase();
        name.ends_with("Id") || ["id", "uuid", "key", "code", "sku"].contains(&last_word.as_str())
    };
    let named = columns.iter().map(|column| (column.name.clone(), is_own(&squeezed(&column.name))));
    let mut likely: Vec<_> = named.filter(|(name, is_own)| *is_own || is_id(name)).collect();
    likely.sort_by_key(|(name, is_own)| (!is_own, if *is_own { name.len() } else { 0 }));
    likely
}

pub(super) fn likely_rank(draft: &Draft) -> Option<String> {
    // Text would rank 10 below 9, and `updated_by` is no rank at all.
    let is_ordered =
        |column: &&OutlineColumn| !["VARCHAR", "BOOLEAN", "VARIANT"].iter().any(|own| has_type(column, own));
    let columns = || draft.columns.iter().filter(is_ordered).filter(|_| draft.kind != DraftKind::Log);
    RANK_WORDS
        .iter()
        .find_map(|word| Some(columns().find(|column| squeezed(&column.name).contains(word))?.name.clone()))
}

/// Values for `deletes`.
fn likely_deletes(draft: &Draft) -> Vec<String> {
    let mut likely = Vec::new();
    for column in draft.columns.iter().filter(|_| draft.kind != DraftKind::Log) {
        let (name, written) = (squeezed(&column.name), quoted(&column.name));
        if has_type(column, "VARCHAR") && OP_NAMES.contains(&name.as_str()) {
            likely.extend(DELETE_WORDS.map(|word| format!("{{ column = {written}, values = [\"{word}\"] }}")));
        } else if !has_type(column, "VARCHAR") && name.contains("deleted") {
            likely.push(format!("{{ column = {written} }}"));
        }
    }
    likely
}

pub(super) fn has_type(column: &OutlineColumn, name: &str) -> bool {
    column.data_type.split('(').next() == Some(name)
}

pub(super) fn squeezed(name: &str) -> String {
    name.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect()
}
