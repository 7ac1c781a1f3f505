//! Reads what describes the table's memory.

use snowplan_model::plan::Note;
use snowplan_model::protocol::Refusal;

use crate::ask::questions::{Asked, Questions};
use crate::spec::Spec;
use crate::stored::change_state::{self, FORMAT_VERSION, HEADER_ENTRY, Header};
use crate::stored::facts::Facts;
use crate::stored::ledger;

pub(crate) fn survey(spec: &Spec, questions: &mut Questions, facts: &mut Facts) -> Asked<()> {
    if !spec.has_change_state() || facts.table.columns.is_none() {
        return Ok(());
    }
    let table = change_state::table(spec, &facts.table.name(spec));
    // It names the memory too, so that one which was dropped starts anew.
    let sql = format!(
        "SELECT\n  MAX(CASE WHEN {} > 0 THEN content_id END) AS header,\n  COUNT(*) AS entries\n\
         {} AND file_name = {HEADER_ENTRY}\n  AND NOT EXISTS (SELECT 1 FROM {} WHERE FALSE)",
        ledger::standing(spec, facts),
        ledger::entries(spec, facts),
        table.sql(),
    );
    let purpose = "see what is remembered of earlier changes";
    let Some(reply) = super::catalog::with_tags(spec, questions, facts, purpose, &sql)? else { return Ok(()) };
    let Some(row) = reply.rows().next() else { return Ok(()) };
    let Some(header) = row.get("header") else {
        // As with tracked files, a rewritten comment may hide the very same table.
        if row.number("entries") > 0 && facts.table.comment.is_some() && ledger::marked_id(facts).is_none() {
            let message = format!("changes of {} are remembered, but its comment no longer identifies it", spec.table);
            let advice = format!(
                "if it is the same table, end its comment with snowplan-table-id: and the table_id in _snowplan_files; \
                 if it is a new one, run DROP TABLE {}",
                table.sql()
            );
            return Err(Refusal::data(message, advice).into());
        }
        let lapsed = format!("{} was replaced or created anew, so {table} starts again from its rows", spec.table);
        facts.note(Note::warning(lapsed));
        return Ok(());
    };
    match serde_json::from_str::<Header>(header) {
        Ok(header) if header.format_version == FORMAT_VERSION => facts.change_state = Some(header),
        _ => {
            let message = format!("{table} was written in a format that this snowplan does not know");
            return Err(Refusal::data(message, "upgrade snowplan").into());
        }
    }
    Ok(())
}
