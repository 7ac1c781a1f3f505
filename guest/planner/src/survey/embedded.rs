//! Has the embedded engine look at local files that another engine will load.

use snowplan_model::protocol::Refusal;
use snowplan_model::protocol::questions::{Ask, Question};

use crate::base::advice;
use crate::decide::fields::incoming::{self, Measure};
use crate::sources;
use crate::spec::Spec;
use crate::spec::columns::Derived;
use crate::stored::facts::Facts;

/// Puts a query to the engine inside the host. Nothing that it leaves behind there outlives the load.
pub(super) fn redirect(question: &mut Question) {
    if let Ask::Sql(statement) = &mut question.ask {
        (question.ask, question.undo) = (Ask::EmbeddedSql(std::mem::take(statement)), None);
    }
}

/// An expression is in the loading engine's SQL, so its values cannot be seen before the upload.
pub(super) fn refuse_untyped_expressions(spec: &Spec, facts: &Facts) -> Result<(), Refusal> {
    if spec.embedded.is_none() || !spec.reads_derived_columns() {
        return Ok(());
    }
    for column in incoming::resolve(spec, facts, sources::of(spec, facts)?.reader.as_ref())? {
        if let Some(declared) = column.declared
            && let Some(Derived::Expression(_)) = declared.derived
            && column.slots.iter().any(|slot| matches!(column.measure(spec, facts, slot), Some(Measure::Kinds)))
        {
            let name = declared.name.as_str();
            let message = format!("the type of {name} cannot be inferred: its expression runs only after the upload");
            let advice = format!("{}, or whichever type it has", advice::set(&["columns", name], "type", "text"));
            return Err(Refusal::request(message, advice).at(&["columns", name, "expression"]));
        }
    }
    Ok(())
}
