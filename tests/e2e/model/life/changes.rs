//! Ranked changes and deletes that come late and again, in files that differ in their columns.

use std::collections::BTreeMap;

use super::{LOADS, Life, Row};

const REQUEST: &str = "primary_keys = ['id']\nreplication_keys = ['v']\ndeletes = { column = 'gone', values = [1] }";

/// Each key's last change, with the cells that it has left.
#[derive(Clone, Default)]
struct Oracle(BTreeMap<u64, Row>);

impl Oracle {
    /// A change has the cells of its file's columns, and no others. No two have one rank, unless they are the same.
    fn after(&self, batch: &[Row]) -> Self {
        let (mut keys, mut batch) = (self.0.clone(), batch.to_vec());
        batch.sort_by_key(|change| change["v"]);
        for change in batch {
            let last = keys.entry(change["id"]).or_default();
            if last.get("v") < change.get("v") {
                if last.get("gone") == Some(&1) {
                    last.clear();
                }
                last.extend(change);
            }
        }
        Self(keys)
    }

    fn table(&self) -> Vec<Row> {
        let present = self.0.values().filter(|row| row["gone"] == 0);
        present.map(|row| row.clone().into_iter().filter(|(column, _)| *column != "gone").collect()).collect()
    }
}

pub(super) async fn live(life: &mut Life) {
    let (mut oracle, mut batches) = (Oracle::default(), Vec::<(String, Vec<Row>)>::new());
    let mut ranks: Vec<u64> = (1..=20 * LOADS as u64).collect();
    life.dice.shuffle(&mut ranks);
    // Mostly they rise.
    ranks.sort_by_cached_key(|rank| std::cmp::Reverse(rank + life.dice.below(40)));
    for turn in 0..LOADS {
        if turn > 0 && life.dice.one_in(6) {
            life.rename_table().await;
        }
        let mut now = Vec::new();
        for _ in 0..=usize::from(turn > 0 && life.dice.one_in(4)) {
            if turn > 0 && life.dice.one_in(5) {
                now.push(life.dice.pick(&batches));
                continue;
            }
            let (folder, mut batch) = (format!("{}/", batches.len()), Vec::new());
            for file in 0..=life.dice.below(2) {
                let (columns, start) = (life.columns(&["id", "v", "gone"]), batch.len());
                for _ in 0..=life.dice.below(3) {
                    let value = |column: &&'static str| match *column {
                        "v" => ("v", ranks.pop().unwrap()),
                        "gone" => ("gone", life.dice.one_in(4).into()),
                        other => (other, life.dice.below(4)),
                    };
                    batch.push(columns.iter().map(value).collect());
                }
                let name = format!("{folder}{file}.{}", life.dice.pick(&["csv", "jsonl"]));
                life.put(&name, &columns, &batch[start..]);
            }
            batches.push((folder, batch));
            now.extend(batches.last().cloned());
        }
        life.load(REQUEST, &now.iter().map(|(folder, _)| folder.as_str()).collect::<Vec<_>>()).await;
        let after = |oracle: Oracle, (_, batch): &(String, Vec<Row>)| oracle.after(batch);
        let orders = [now.iter().fold(oracle.clone(), after), now.iter().rev().fold(oracle, after)];
        oracle = orders[life.expect(&orders.each_ref().map(Oracle::table)).await].clone();
    }
}
