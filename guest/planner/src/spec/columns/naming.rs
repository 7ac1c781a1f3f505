//! Which names are one column's, and how a new column is spelled.

use std::collections::BTreeMap;

use snowplan_model::protocol::Refusal;
use snowplan_model::request::{ColumnNames, MatchBy, Request};

use crate::base::advice;
use crate::spec::Spec;
use crate::sql::snake_case::snake_case;

pub(crate) enum Naming {
    Exact,
    IgnoringCase,
    /// Has the folded name of each live column, under itself and under its snake case.
    SnakeCase(BTreeMap<String, String>),
}

impl Naming {
    pub(crate) fn of(request: &Request) -> Result<Self, Refusal> {
        Ok(match (request.column_names, request.source.match_by == MatchBy::ExactName) {
            (ColumnNames::AsWritten, true) => Self::Exact,
            (ColumnNames::AsWritten, false) => Self::IgnoringCase,
            (ColumnNames::SnakeCase, false) => Self::SnakeCase(BTreeMap::new()),
            (ColumnNames::SnakeCase, true) => {
                let message = "column_names respells names, and match_by takes them letter for letter";
                return Err(
                    Refusal::request(message, advice::set(&["source"], "match_by", "name")).at(&["column_names"])
                );
            }
        })
    }
}

impl Spec {
    /// Two names are of one column if they fold to the same text. That is [`Spec::fold_written`] of the name which the
    /// column has or gets, so what is stored by folded names does not depend on `column_names`.
    pub(crate) fn fold(&self, name: &str) -> String {
        let written = self.fold_written(name);
        let Naming::SnakeCase(live) = &self.naming else { return written };
        if let Some(known) = live.get(&written) {
            return known.clone();
        }
        let snake = snake_case(name).to_uppercase();
        // Snowflake has `orderDate` as ORDERDATE.
        let squeezed = || live.get(&snake.replace('_', "")).filter(|_| !snake.starts_with('_'));
        live.get(&snake).or_else(squeezed).cloned().unwrap_or(snake)
    }

    /// For the name of a field, which `column_names` does not change.
    pub(crate) fn fold_written(&self, name: &str) -> String {
        if let Naming::Exact = self.naming { name.into() } else { name.trim().to_uppercase() }
    }

    /// The spelling of a column that the load creates.
    pub(crate) fn spell(&self, name: &str) -> String {
        match self.naming {
            Naming::Exact => name.into(),
            Naming::IgnoringCase => self.sql.spell(name.trim()),
            Naming::SnakeCase(_) => self.sql.spell(&snake_case(name)),
        }
    }

    /// Lets names find the table's columns, however those are spelled.
    pub(crate) fn meet_columns(&mut self, names: &[&str]) {
        if let Naming::SnakeCase(live) = &mut self.naming {
            let folded = |name: &&str| name.trim().to_uppercase();
            *live = names.iter().rev().map(|name| (snake_case(name).to_uppercase(), folded(name))).collect();
            live.extend(names.iter().map(|name| (folded(name), folded(name))));
        }
        self.embedded.iter_mut().for_each(|embedded| embedded.meet_columns(names));
    }

    /// Whether one of `names` folds to `key`.
    pub(crate) fn lists(&self, names: &[String], key: &str) -> bool {
        names.iter().any(|name| self.fold(name) == key)
    }

    /// A column's name as the request's `[columns]` has it, if it does.
    pub(crate) fn written_name<'a>(&'a self, name: &'a str) -> &'a str {
        self.declared(&self.fold(name)).map_or(name, |column| &column.name)
    }
}
