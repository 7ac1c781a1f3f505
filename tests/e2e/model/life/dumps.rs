//! Whole dumps for a replace, some of which are cut short or lack a column.

use super::{LOADS, Life, Row};

pub(super) async fn live(life: &mut Life) {
    let mut table: Vec<Row> = Vec::new();
    for turn in 0..LOADS as u64 {
        if turn > 0 && life.dice.one_in(6) {
            life.rename_table().await;
        }
        let (columns, count) = (life.columns(&["id", "v"]), life.dice.pick(&[3, 12, 19, 20, 24, 25]));
        let dump: Vec<Row> = (0..count)
            .map(|id| columns.iter().map(|own| (*own, if *own == "id" { id } else { turn })).collect())
            .collect();
        life.put("dump.csv", &columns, &dump);
        let mut request = "mode = 'replace'".to_owned();
        if table.iter().flat_map(Row::keys).any(|column| !columns.contains(column)) {
            request = life.refuse(&request, "dump.csv", "the batch lacks the column").await;
        }
        if table.len() >= 20 && dump.len() * 2 < table.len() {
            request = life.refuse(&request, "dump.csv", "max_shrink").await;
        }
        let at_once = 1 + usize::from(life.dice.one_in(4));
        life.load(&request, &["dump.csv"; 2][..at_once]).await;
        table = dump;
        life.expect(std::slice::from_ref(&table)).await;
    }
}
