//! The one place that writes `CREATE TABLE`, so that no table inherits a collation. Under an inherited one, keys that
//! differ only in case would be taken for one, and regular expressions would refuse the text.

use super::Sql;
use super::names::ObjectName;
use super::pretty::definitions;

#[derive(Clone, Copy)]
pub(crate) enum Creation {
    /// Fails if the table exists.
    Plain,
    Temporary,
    IfAbsent,
    Replacing,
    ReplacingAsTransient,
}

pub(crate) struct NewTable {
    pub(crate) creation: Creation,
    pub(crate) name: ObjectName,
    /// Empty if the query alone defines them.
    pub(crate) columns: Vec<String>,
    /// The clauses that come before the default collation: clustering, retention and the like.
    pub(crate) options: Vec<String>,
    /// Those that come after it: `COPY GRANTS`, the comment and tags.
    pub(crate) governance: Vec<String>,
}

impl NewTable {
    pub(crate) fn new(creation: Creation, name: &ObjectName, columns: Vec<String>) -> Self {
        Self { creation, name: name.clone(), columns, options: Vec::new(), governance: Vec::new() }
    }

    pub(crate) fn empty(&self, sql: &dyn Sql) -> String {
        let verb = match self.creation {
            Creation::Plain => "CREATE TABLE",
            Creation::Temporary => "CREATE TEMPORARY TABLE",
            Creation::IfAbsent => "CREATE TABLE IF NOT EXISTS",
            Creation::Replacing => "CREATE OR REPLACE TABLE",
            Creation::ReplacingAsTransient => "CREATE OR REPLACE TRANSIENT TABLE",
        };
        let mut head = format!("{verb} {}", self.name.sql());
        if !self.columns.is_empty() {
            head = format!("{head} {}", definitions(&self.columns));
        }
        let mut lines = vec![head];
        lines.extend_from_slice(&self.options);
        if sql.abilities().inherits_collation {
            lines.push("DEFAULT_DDL_COLLATION = ''".into());
        }
        lines.extend_from_slice(&self.governance);
        lines.join("\n")
    }

    pub(crate) fn filled(&self, sql: &dyn Sql, query: &str) -> String {
        match self.creation {
            Creation::Temporary => format!("{} AS\n{query}", self.empty(sql)),
            _ => format!("{}\nAS {query}", self.empty(sql)),
        }
    }
}

/// A table with the columns, tags and masking policies of `model`. A clone has its rows and its row access policy too.
pub(crate) fn modelled_on(name: &ObjectName, model: &ObjectName, likeness: Likeness) -> String {
    let (name, model) = (name.sql(), model.sql());
    match likeness {
        Likeness::WithGrants => format!("CREATE TABLE {name} LIKE {model} COPY GRANTS"),
        Likeness::Temporary => format!("CREATE OR REPLACE TEMPORARY TABLE {name} LIKE {model}"),
        Likeness::TemporaryClone => format!("CREATE OR REPLACE TEMPORARY TABLE {name} CLONE {model}"),
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Likeness {
    WithGrants,
    Temporary,
    TemporaryClone,
}
