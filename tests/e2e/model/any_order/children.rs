//! The children of the model's table are the items of the oracle's rows, also after a fault and an undo.

use serde_json::{Value, json};
use snowplan::LoadOptions;

use super::Trial;
use super::feed::Target;
use super::oracle::Line;
use crate::support::table::Table;
use crate::undo::undo;

/// The feeds of this seed and all later ones have children.
pub(super) const FIRST_SEED: u64 = 1 << 32;

pub(super) const REQUEST: &str = "journal_days = 30
columns.items.type = 'variant'
[[children]]
table = 'c'
from = 'items'
[[children.children]]
table = 'g'
from = 'parts'";

/// Some are empty, some have an item twice, and keys share them.
pub(super) fn array(id: u64, a: char) -> Value {
    let item = |at: u64| json!({ "name": format!("{a}{}", at % 2), "parts": (0..(id + at) % 3).collect::<Vec<_>>() });
    (0..(id + a as u64) % 4).map(item).collect()
}

impl Trial {
    /// Takes back the last load, before which `known` changes had been seen.
    pub(super) async fn undo(&mut self, known: usize) -> Result<(), String> {
        let request = self.site.request(&self.feed.request(), &format!("{}/", self.loads));
        self.loader
            .command(&request.into(), &undo("last"), LoadOptions::default())
            .await
            .map_err(|error| error.to_string())?;
        self.seen.truncate(known);
        self.compare(&[]).await
    }

    pub(super) async fn compare_children(&self, parents: &[Line]) -> Result<(), String> {
        let (mut items, mut parts) = (Vec::new(), Vec::new());
        let has_lasted = |[_, from, to, ..]: &&Line| from.is_none() || from != to;
        for [id, from, .., a, _, _] in parents.iter().filter(|_| self.feed.has_children).filter(has_lasted) {
            let (Some(id), Some(a)) = (id, a) else { continue };
            let row = [id].into_iter().chain(from).cloned().collect::<Vec<_>>().join("|");
            for (at, item) in array(id.parse().unwrap(), a.parse().unwrap()).as_array().unwrap().iter().enumerate() {
                items.push(format!("{row}|{at}|{}", item["name"].as_str().unwrap()));
                parts.extend(item["parts"].as_array().unwrap().iter().map(|part| format!("{row}|{at}|{part}|{part}")));
            }
        }
        let has_versions = [Target::History, Target::Snapshots].contains(&self.feed.target);
        for (table, columns, mut expected) in
            [("c", "t_id t_valid_from _index name", items), ("g", "c_t_id c_t_valid_from c__index _index value", parts)]
        {
            let columns: Vec<&str> =
                columns.split(' ').filter(|name| has_versions || !name.ends_with("from")).collect();
            let found = Table::read(&self.site, table).await.filter(|own| !own.rows.is_empty());
            let found = found.map_or(Vec::new(), |own| own.lines(&columns));
            expected.sort();
            if found != expected {
                return Err(format!(
                    "load {} of {:?}:\n{table} has {found:?}\nand the model {expected:?}",
                    self.loads, self.feed
                ));
            }
        }
        Ok(())
    }
}
