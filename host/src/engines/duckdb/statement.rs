//! Runs one statement so that an interrupt never meets its commit.
//!
//! DuckDB can answer "interrupted" to a statement that it has already committed, and a load would then report
//! unchanged rows that have changed.

use std::sync::{Arc, Mutex, PoisonError};

use duckdb::arrow::util::display::array_value_to_string;
use duckdb::core::LogicalTypeId;
use duckdb::{Connection, InterruptHandle, Statement};

use crate::session::Rows;

pub(super) type QueryResult = Result<Rows, Box<dyn std::error::Error>>;

/// The way to stop one statement, until it begins to commit or roll back.
pub(super) struct Brake(Mutex<Option<Arc<InterruptHandle>>>);

impl Brake {
    pub(super) fn new(interrupt: Arc<InterruptHandle>) -> Self {
        Self(Mutex::new(Some(interrupt)))
    }

    pub(super) fn pull(&self) {
        if let Some(interrupt) = &*self.0.lock().unwrap_or_else(PoisonError::into_inner) {
            interrupt.interrupt();
        }
    }

    /// DuckDB forgets earlier interrupts when the next statement begins.
    fn disable(&self) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }
}

pub(super) struct Connected {
    connection: Connection,
    /// None after anything that may have begun or ended one. Asking takes two statements.
    is_in_transaction: Option<bool>,
}

impl Connected {
    pub(super) fn new(connection: Connection) -> Self {
        Self { connection, is_in_transaction: Some(false) }
    }

    pub(super) fn run(&mut self, sql: &str, parameters: &[String], brake: &Brake) -> QueryResult {
        // Of several statements, all but the last are run as they are prepared.
        let is_single = !sql.contains(';');
        if is_single && sql.starts_with("SELECT") {
            return query(&self.connection, sql, parameters);
        }
        let known = self.is_in_transaction.take().filter(|_| is_single);
        let statement = self.connection.prepare(sql)?;
        if only_succeeds(&statement) {
            brake.disable();
            return fetch(statement, parameters);
        }
        let is_inside = known.map_or_else(|| is_in_transaction(&self.connection), Ok)?;
        let rows = commit_apart(&self.connection, is_inside, brake, || fetch(statement, parameters))?;
        self.is_in_transaction = Some(is_inside);
        Ok(rows)
    }

    /// A prepared statement is planned again as it runs, which doubles the time of a wide one.
    pub(super) fn run_unprepared(&mut self, sql: &str, brake: &Brake) -> QueryResult {
        let is_inside = self.is_in_transaction.take().map_or_else(|| is_in_transaction(&self.connection), Ok)?;
        let run = || Ok(self.connection.execute_batch(sql).map(|()| Rows::default())?);
        let rows = commit_apart(&self.connection, is_inside, brake, run)?;
        self.is_in_transaction = Some(is_inside);
        Ok(rows)
    }
}

/// Outside a transaction: what autocommit does, but with a moment between the work and the commit.
fn commit_apart(
    connection: &Connection,
    is_inside: bool,
    brake: &Brake,
    work: impl FnOnce() -> QueryResult,
) -> QueryResult {
    if is_inside {
        return work();
    }
    let outcome = connection.execute_batch("BEGIN").map_err(Into::into).and_then(|()| work());
    brake.disable();
    if outcome.is_ok() {
        connection.execute_batch("COMMIT")?;
    } else {
        let _perhaps_never_begun = connection.execute_batch("ROLLBACK");
    }
    outcome
}

/// A statement that gives neither rows nor a count is prepared with one boolean column, `Success`. Those that begin or
/// end a transaction are among them, so none of them is interrupted or put inside a transaction.
fn only_succeeds(statement: &Statement) -> bool {
    statement.column_count() == 1 && statement.column_logical_type(0).id() == LogicalTypeId::Boolean
}

/// The crate's `is_autocommit` does not ask the database.
fn is_in_transaction(connection: &Connection) -> Result<bool, Box<dyn std::error::Error>> {
    const ID: &str = "SELECT txid_current()";
    Ok(query(connection, ID, &[])? == query(connection, ID, &[])?)
}

fn query(connection: &Connection, sql: &str, parameters: &[String]) -> QueryResult {
    fetch(connection.prepare(sql)?, parameters)
}

fn fetch(mut statement: Statement, parameters: &[String]) -> QueryResult {
    let batches = statement.query_arrow(duckdb::params_from_iter(parameters))?;
    let columns = batches.get_schema().fields().iter().map(|field| field.name().clone()).collect();
    let mut rows = Vec::new();
    for batch in batches {
        for row in 0..batch.num_rows() {
            let cells = batch.columns().iter().map(|column| {
                let is_null = column.is_null(row) || column.data_type().is_null();
                (!is_null).then(|| array_value_to_string(column, row)).transpose()
            });
            rows.push(cells.collect::<Result<_, _>>()?);
        }
    }
    Ok(Rows { columns, rows })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_ends_a_transaction_is_told_from_what_writes_however_it_is_spelled() {
        let connection = Connection::open_in_memory().unwrap();
        connection.execute_batch("SET autoinstall_known_extensions = false; CREATE TABLE t (a BOOLEAN)").unwrap();
        for sql in ["BEGIN", "COMMIT", "-- at last\nend", "ROLLBACK", "ABORT"] {
            assert!(only_succeeds(&connection.prepare(sql).unwrap()), "{sql}");
        }
        for sql in [
            "WITH batch AS (SELECT true) INSERT INTO t FROM batch",
            "INSERT INTO t SELECT * FROM read_csv(? || 'a.csv')",
            "/* new */ CREATE OR REPLACE TABLE u AS SELECT true",
            "MERGE INTO t USING t AS u ON t.a = u.a WHEN MATCHED THEN DELETE",
            "UPDATE t SET a = true",
            "DELETE FROM t",
        ] {
            assert!(!only_succeeds(&connection.prepare(sql).unwrap()), "{sql}");
        }
    }
}
