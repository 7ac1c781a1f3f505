//! What an engine's error code means. It holds for an embedder's own session too, so no feature leaves it out.

mod duckdb;
mod snowflake;

use snowplan_model::Dialect;

/// Whose fault a rejected statement is, and whether the engine's message may quote a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    /// The engine ran short of something, which says nothing about the statement.
    Resources,
    Data(Quotes),
    Statement(Quotes),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Quotes {
    NoValue,
    PerhapsValues,
}

pub(crate) fn cause(dialect: Dialect, code: &str) -> Cause {
    match dialect {
        Dialect::DuckDb => duckdb::cause(code),
        Dialect::Snowflake => snowflake::cause(code),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn on_every_engine_an_unknown_code_may_quote_a_value() {
        for dialect in Dialect::ALL {
            assert_eq!(cause(*dialect, ""), Cause::Statement(Quotes::PerhapsValues));
        }
    }
}
