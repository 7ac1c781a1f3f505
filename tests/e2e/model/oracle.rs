//! What a load means, in memory. It shares no code with the product.

use std::collections::BTreeSet;

use super::history::{Batch, Deletes, Mode, Row, Settings};

/// Read, inserted, updated, deleted, duplicates, skipped, rejected.
pub(super) type Counts = [u64; 7];

#[derive(Default)]
pub(super) struct Oracle {
    pub(super) rows: Vec<Row>,
    loaded: BTreeSet<usize>,
    has_marker: bool,
}

impl Oracle {
    /// None if the load must be refused.
    pub(super) fn load(&mut self, settings: &Settings, batch: &Batch) -> Option<Counts> {
        let all: Vec<Row> = batch.files.concat();
        let read = all.len() as u64;
        if settings.mode == Mode::Append {
            let is_new = self.loaded.insert(batch.number);
            self.rows.extend(all.into_iter().filter(|_| is_new));
            return Some(if is_new { [read, read, 0, 0, 0, 0, 0] } else { [0; 7] });
        }

        let is_delete = |row: &Row| settings.deletes != Deletes::None && row.op == Some('d');
        let is_unranked = |row: &Row| settings.mode == Mode::Merge && is_delete(row) && row.v.is_none();
        let is_sound = |row: &Row| (row.id.is_some() || settings.null_keys_match) && !is_unranked(row);
        let sound: Vec<Row> = all.into_iter().filter(is_sound).collect();
        let rejected = read - sound.len() as u64;
        let mut winners: Vec<Row> = Vec::new();
        for row in &sound {
            // `None` sorts below every `Some`, and of equals the later row wins.
            match winners.iter_mut().find(|winner| winner.id == row.id) {
                Some(winner) if row.v >= winner.v => *winner = *row,
                Some(_) => {}
                None => winners.push(*row),
            }
        }
        if rejected > settings.max_rejects || (settings.mode == Mode::Replace && winners.iter().all(is_delete)) {
            return None;
        }
        self.has_marker |= batch.columns.contains(&"op");
        if settings.deletes != Deletes::None && !self.has_marker {
            return None;
        }
        let (mut inserted, mut updated, mut deleted, mut replaced) = (0, 0, 0, 0);
        if settings.mode == Mode::Replace {
            let lacks = |name| !batch.columns.contains(&name) && self.rows.iter().any(|row| row.cell(name).is_some());
            if ["op", "a", "b"].into_iter().any(lacks) {
                return None;
            }
            replaced = self.rows.len() as u64;
            self.rows.clear();
        }

        for row in &winners {
            let Some(at) = self.rows.iter().position(|live| live.id == row.id) else {
                if !is_delete(row) {
                    self.rows.push(*row);
                    inserted += 1;
                }
                continue;
            };
            let live = self.rows[at];
            if settings.mode == Mode::InsertNew || row.v < live.v {
                continue;
            }
            if is_delete(row) && settings.deletes == Deletes::Hard {
                self.rows.remove(at);
                deleted += 1;
                continue;
            }
            let supplied = |name, new, old| if batch.columns.contains(&name) { new } else { old };
            let revived = live.op.filter(|op| settings.deletes != Deletes::Soft || *op != 'd');
            self.rows[at] = if is_delete(row) {
                Row { v: row.v, op: row.op, ..live }
            } else {
                Row {
                    a: supplied("a", row.a, live.a),
                    b: supplied("b", row.b, live.b),
                    op: supplied("op", row.op, revived),
                    ..*row
                }
            };
            *(if is_delete(row) { &mut deleted } else { &mut updated }) += u64::from(self.rows[at] != live);
        }
        let kept = winners.len() as u64;
        Some([
            read,
            inserted,
            updated,
            deleted + replaced,
            sound.len() as u64 - kept,
            kept - inserted - updated - deleted,
            rejected,
        ])
    }
}
