//! The one list of the request's keys that hold SQL. A policy and a denied hazard both go by it.

use snowplan_model::request::Request;

use crate::util::one_line;

/// A key that holds SQL in some request.
pub(crate) struct SqlKey {
    pub(crate) path: [String; 3],
    pub(crate) sql: String,
    /// As a message names it.
    pub(crate) name: String,
    /// What a request that may hold no SQL can say in its place.
    pub(crate) alternative: &'static str,
    /// Why it runs during the survey, before there is a plan to review. None if only a step runs it.
    pub(crate) surveyed_because: Option<String>,
}

/// Whether the key with this path is one of them.
pub(super) fn is_at(path: &[&str]) -> bool {
    matches!(path, ["columns", _, "expression"] | ["checks", _, "condition" | "aggregate"])
}

pub(crate) fn keys(request: &Request) -> Vec<SqlKey> {
    let mut keys = Vec::new();
    for (name, column) in &request.columns {
        if let Some(sql) = &column.expression {
            keys.push(SqlKey {
                sql: sql.clone(),
                path: ["columns".into(), name.clone(), "expression".into()],
                name: format!("columns.{}.expression", one_line(name)),
                alternative: "use select, which takes a path and a cast",
                // Its type is found by evaluating it.
                surveyed_because: Some(format!("column {} is an expression", one_line(name))),
            });
        }
    }
    for (at, check) in request.checks.iter().enumerate() {
        for (key, sql) in [("condition", &check.condition), ("aggregate", &check.aggregate)] {
            let Some(sql) = sql.clone() else { continue };
            keys.push(SqlKey {
                sql,
                path: ["checks".into(), at.to_string(), key.into()],
                name: format!("checks[{at}].{key}"),
                alternative: "remove it; min_rows, max_shrink and max_changed are allowed",
                surveyed_because: None,
            });
        }
    }
    keys
}
