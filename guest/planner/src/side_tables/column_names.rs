//! Gives renamed columns their new names where snowplan's own tables list them.

use std::collections::BTreeSet;

use snowplan_model::plan::{Phase, Step};

use crate::decide::target::Target;
use crate::sql::pretty::list;
use crate::steps::part::Part;
use crate::stored::change_state::HEADER_ENTRY;
use crate::stored::facts::Facts;
use crate::stored::journal::{self, NOTES};
use crate::stored::{erased, ledger};

/// Before the columns are renamed, since until then the next load does all of it again.
pub(crate) fn rename(target: &Target, facts: &Facts, part: &mut Part) {
    let (spec, mut places) = (target.spec, Vec::new());
    if facts.change_state.is_some() {
        let own = format!("table_name = {} AND file_name = {HEADER_ENTRY}", ledger::owner(spec));
        places.push((ledger::table(spec, target.live), "content_id", own));
    }
    if facts.journal.whole().is_some() {
        let [_, runs] = journal::tables(spec, &target.name);
        places.push((runs, NOTES, format!("LEFT({NOTES}, 1) = '{{'")));
    }
    if !facts.erased.is_empty() {
        let salts: Vec<String> = facts.erased.iter().map(|own| spec.sql.literal(&own.salt)).collect();
        places.push((erased::table(spec, &target.name), "key_columns", format!("salt IN {}", list(&salts))));
    }
    for renaming in &target.live.renamings {
        // Each place is JSON, and a name is an item of a list there, as it is spelled or folded.
        let names = [
            [renaming.from.clone(), renaming.to.clone()],
            [&renaming.from, &renaming.to].map(|own| spec.fold_written(own)),
        ];
        let mut pairs = BTreeSet::new();
        for (before, after) in [('[', ','), ('[', ']'), (',', ','), (',', ']')] {
            let item =
                |name: &String| spec.sql.literal(&format!("{before}{}{after}", serde_json::Value::from(name.as_str())));
            pairs.extend(names.iter().map(|pair| pair.each_ref().map(item)));
        }
        for (table, column, condition) in &places {
            let value =
                pairs.iter().fold((*column).to_owned(), |text, [from, to]| format!("REPLACE({text},\n  {from}, {to})"));
            let sql = format!("UPDATE {}\nSET {column} = {value}\nWHERE {condition}", table.sql());
            part.push(Step::new(
                Phase::Evolve,
                format!("Note the name {} in {}", renaming.to, table.name.as_str()),
                sql,
            ));
        }
    }
}
