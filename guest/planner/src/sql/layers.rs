//! A query in layers, each of which names what the next one reads, so that no expression is written twice.

use super::pretty::{clause, filter, stacked, subquery};

/// The layers' names would hide tables of the same names, so a query that reads any other table must keep this one in
/// a subquery.
pub(crate) struct Layers {
    defined: Vec<String>,
    /// What the next layer reads.
    from: String,
    conditions: Vec<String>,
}

impl Layers {
    pub(crate) fn over(table: String) -> Self {
        Self { defined: Vec::new(), from: table, conditions: Vec::new() }
    }

    pub(crate) fn starting_with(name: &str, query: &str) -> Self {
        Self { defined: vec![format!("{name} AS {}", subquery(query))], ..Self::over(name.into()) }
    }

    /// Goes on from a query of its own, which may read any layer so far.
    pub(crate) fn then(&mut self, name: &str, query: &str) {
        self.defined.push(format!("{name} AS {}", subquery(query)));
        self.from = name.into();
    }

    /// [`Layers::then`], for a query that is cheaper to run again for each reader than to keep.
    pub(crate) fn then_inline(&mut self, name: &str, query: &str) {
        self.defined.push(format!("{name} AS NOT MATERIALIZED {}", subquery(query)));
        self.from = name.into();
    }

    /// Leaves out the rows that do not meet `condition`, from here on.
    pub(crate) fn keep(&mut self, condition: String) {
        self.conditions.push(condition);
    }

    /// Adds columns, if there are any.
    pub(crate) fn add(&mut self, name: &str, items: &[String]) {
        if !items.is_empty() {
            self.define(name, &stacked("SELECT *,", items), "");
        }
    }

    /// Adds a column that reads what `join` brings, in which the rows so far are called `staged`.
    pub(crate) fn join(&mut self, name: &str, item: &str, join: &str) {
        self.from = format!("{} AS staged\n{join}", self.from);
        self.define(name, &format!("SELECT staged.*, {item}"), "");
    }

    /// Goes on with these columns alone. `tail` follows the `WHERE` clause.
    pub(crate) fn reduce(&mut self, name: &str, items: &[String], tail: &str) {
        self.define(name, &clause("SELECT", items), tail);
    }

    pub(crate) fn select(mut self, items: &[String], tail: &str) -> String {
        let query = self.query(&clause("SELECT", items), tail);
        if self.defined.is_empty() { query } else { format!("WITH {}\n{query}", self.defined.join(",\n")) }
    }

    fn define(&mut self, name: &str, head: &str, tail: &str) {
        let query = self.query(head, tail);
        self.then(name, &query);
    }

    fn query(&mut self, head: &str, tail: &str) -> String {
        let conditions = std::mem::take(&mut self.conditions);
        let line_break = if tail.is_empty() { "" } else { "\n" };
        format!("{head}\nFROM {}{}{line_break}{tail}", self.from, filter(&conditions))
    }
}
