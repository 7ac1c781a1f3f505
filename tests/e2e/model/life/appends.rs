//! A folder whose files come, grow, move, repeat and are cut. The oracle has each row that was ever written, once.

use super::{LOADS, Life, Row};

#[derive(Clone)]
struct File {
    name: String,
    columns: Vec<&'static str>,
    rows: Vec<Row>,
}

impl File {
    fn save(&self, life: &mut Life) {
        life.put(&self.name, &self.columns, &self.rows);
    }

    fn grow(&mut self, life: &mut Life, table: &mut Vec<Row>) {
        for _ in 0..=life.dice.below(3) {
            // A file may repeat its own last row, which is then meant twice.
            let again = self.rows.last().filter(|_| life.dice.one_in(4)).cloned();
            let value = |column: &&'static str| {
                (*column, if *column == "id" { table.len() as u64 } else { life.dice.below(3) })
            };
            let row = again.unwrap_or_else(|| self.columns.iter().map(value).collect());
            self.rows.push(row.clone());
            table.push(row);
        }
        self.save(life);
    }
}

pub(super) async fn live(life: &mut Life) {
    let (mut files, mut table) = (Vec::<File>::new(), Vec::new());
    for turn in 0..LOADS {
        let name = format!("in/{}{turn}.{}", life.dice.pick(&["", "done/"]), life.dice.pick(&["csv", "jsonl"]));
        let (at, event) =
            if files.is_empty() { (0, 0) } else { (life.dice.below(files.len() as u64) as usize, life.dice.below(10)) };
        match event {
            0 | 1 => {
                files.push(File { name, columns: life.columns(&["id", "v"]), rows: Vec::new() });
                files.last_mut().unwrap().grow(life, &mut table);
            }
            2 | 3 => files[at].grow(life, &mut table),
            // It moves, and may be saved in another format.
            4 => {
                life.remove(&std::mem::replace(&mut files[at].name, name));
                files[at].save(life);
            }
            // Its name comes back with other rows.
            5 => {
                files[at].rows.clear();
                files[at].grow(life, &mut table);
            }
            6 => {
                let copy = File { name: files[at].name.replace('.', " (1)."), ..files[at].clone() };
                copy.save(life);
                life.load("", &["in/"]).await;
                life.remove(&copy.name);
            }
            7 => {
                let twin = File {
                    name: format!("in/twin{turn}.{}", files[at].name.rsplit('.').next().unwrap()),
                    ..files[at].clone()
                };
                twin.save(life);
                life.refuse("", "in/", "another file that is still there").await;
                life.remove(&twin.name);
            }
            8 if files[at].rows.len() > 1 => {
                let mut damaged = files[at].clone();
                damaged.rows.last_mut().unwrap().insert("v", 9);
                damaged.save(life);
                life.refuse("", "in/", "differ further on").await;
                files[at].save(life);
            }
            _ => {
                life.rename_table().await;
                let marking = life.refuse("", "in/", "not recorded as loaded").await;
                life.load(&marking, &["in/"]).await;
            }
        }
        let at_once = 1 + usize::from(life.dice.one_in(4));
        life.load("", &["in/"; 2][..at_once]).await;
        life.expect(std::slice::from_ref(&table)).await;
    }
}
