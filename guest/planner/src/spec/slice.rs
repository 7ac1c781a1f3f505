//! The request's `replace_by` and `replace_where`, validated.

use snowplan_model::protocol::Refusal;
use snowplan_model::request::{Bounds, Request, Scalar};

use super::mode::ModeRules;
use crate::base::advice::set;

/// The live rows that a replace takes the place of, where that is not all of them.
pub(crate) struct SliceSpec {
    /// The rows whose values in these columns occur in the batch.
    pub(crate) by: Vec<String>,
    pub(crate) limits: Vec<Limit>,
}

pub(crate) struct Limit {
    pub(crate) column: String,
    pub(crate) operator: &'static str,
    pub(crate) value: Scalar,
}

impl SliceSpec {
    pub(super) fn of(request: &Request, mode: ModeRules) -> Result<Option<Self>, Refusal> {
        if request.replace_by.is_empty() && request.replace_where.is_empty() {
            return Ok(None);
        }
        let key = if request.replace_by.is_empty() { "replace_where" } else { "replace_by" };
        if !mode.replaces_table {
            let message = format!("{key} says which rows a replace removes, and the mode is {}", mode.kind.name());
            return Err(Refusal::request(message, set(&[], "mode", "replace")).at(&[key]));
        }
        if request.recreate {
            let message = format!("recreate makes a new table, and {key} keeps rows of the old");
            let advice = format!("{}, and {}", set(&[], "recreate", false), set(&[], "schema_evolution", "widen"));
            return Err(Refusal::request(message, advice).at(&["recreate"]));
        }
        let mut limits = Vec::new();
        for (column, bounds) in &request.replace_where {
            let given = match bounds {
                Bounds::Equal(value) => vec![("=", Some(value))],
                Bounds::Range { from: None, before: None } => {
                    let refusal =
                        Refusal::request(format!("the range of {column} has no end"), "give it from, before or both");
                    return Err(refusal.at(&["replace_where", column]));
                }
                Bounds::Range { from, before } => vec![(">=", from.as_ref()), ("<", before.as_ref())],
            };
            for (operator, value) in given {
                limits.extend(value.map(|value| Limit { column: column.clone(), operator, value: value.clone() }));
            }
        }
        Ok(Some(Self { by: request.replace_by.clone(), limits }))
    }

    /// The columns that every row of the batch must have.
    pub(crate) fn columns(&self) -> impl Iterator<Item = &String> {
        self.by.iter().chain(self.limits.iter().map(|limit| &limit.column))
    }
}
