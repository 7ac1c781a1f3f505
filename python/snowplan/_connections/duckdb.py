"""Runs statements on the caller's `duckdb` connection, so that no second DuckDB opens its file."""

import threading
from typing import Any

import duckdb

from snowplan._errors import OLDEST_DUCKDB, BadRequest
from snowplan._native import Refused

Rows = tuple[list[str], list[list[str | None]]]

# These change what a statement means, and belong to the whole database, so a load cannot set them for itself.
_SETTINGS = {
    "binary_as_string": "false",
    "cache_local_files": "false",
    "default_collation": "",
    "default_null_order": "NULLS_LAST",
    "default_order": "ASCENDING",
    "dialect_compatibility_mode": "NONE",
    "errors_as_json": "false",
    "ieee_floating_point_ops": "true",
    "integer_division": "false",
    "parquet_metadata_cache": "false",
    "preserve_identifier_case": "preserve_case",
    "preserve_insertion_order": "true",
}
# Without the last, a table that does not exist would be looked for among Python's variables.
_SESSION = """
    SET TimeZone = 'UTC'; SET Calendar = 'gregorian'; SET enable_progress_bar = false;
    SET SESSION python_enable_replacements = false
"""
_OR_PATH = "or close the connection and give the file's path"
# A connection holds one result, so threads that share it would fetch each other's.
_ASKING = threading.Lock()


class Database:
    """Checks that the connection is fit for a load, and changes nothing about it."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        if int(duckdb.__version__.partition(".")[0]) < OLDEST_DUCKDB:
            message = f"the connection is of DuckDB {duckdb.__version__}, and loads need {OLDEST_DUCKDB}.0 or later"
            raise BadRequest(message, f"upgrade the duckdb package, {_OR_PATH}")
        try:
            with _ASKING:
                is_busy = _is_in_transaction(connection)
                settings = dict(connection.execute("SELECT name, value FROM duckdb_settings()").fetchall())
        except duckdb.Error as error:
            raise BadRequest(f"cannot use the connection: {error}", "give one that is open and idle") from error
        if is_busy:
            raise BadRequest("the connection has an open transaction", "commit it or roll it back, and call again")
        for name, wanted in _SETTINGS.items():
            if settings.get(name, wanted) != wanted:
                message = f"the connection has {name} = {settings[name]}, which would change what a load does"
                raise BadRequest(message, f"run RESET {name}, {_OR_PATH}")
        self._connection, self._search_path = connection, settings["search_path"]

    def connect(self) -> "Session":
        """A cursor has its own settings, temporary tables and transaction."""
        cursor = self._connection.cursor()
        try:
            cursor.execute(_SESSION)
            cursor.execute("SET search_path = ?", [self._search_path])
            own = "SELECT database_name, path FROM duckdb_databases() WHERE database_name = current_database()"
            [(name, path)] = cursor.execute(own).fetchall()
        except duckdb.Error as error:
            cursor.close()
            raise Refused(str(error), None, None) from error
        return Session(cursor, name, path or ":memory:")


class Session:
    """Never lets an interrupt meet a commit, since DuckDB can answer "interrupted" to what it has committed."""

    account = None

    def __init__(self, cursor: duckdb.DuckDBPyConnection, name: str, path: str) -> None:
        self._cursor, self._name, self._path = cursor, name, path
        self._lock, self._may_interrupt = threading.Lock(), False

    def database(self, named: str | None) -> str:
        return named if named and named.lower() != self._name.lower() else self._path

    def execute(self, sql: str, parameters: list[str]) -> Rows:
        try:
            if self._cursor.extract_statements(sql)[0].type == duckdb.StatementType.TRANSACTION:
                return self._fetch(sql, parameters)
            if _is_in_transaction(self._cursor):
                return self._fetch_unless_interrupted(sql, parameters)
            self._cursor.begin()
            try:
                rows = self._fetch_unless_interrupted(sql, parameters)
            except duckdb.Error:
                self._cursor.rollback()
                raise
            self._cursor.commit()
            return rows
        except duckdb.Error as error:
            raise Refused(str(error), None, None) from error

    def interrupt(self) -> None:
        with self._lock:
            if self._may_interrupt:
                self._cursor.interrupt()

    def close(self) -> None:
        self._cursor.close()

    def _fetch_unless_interrupted(self, sql: str, parameters: list[str]) -> Rows:
        self._may_interrupt = True
        try:
            return self._fetch(sql, parameters)
        finally:
            with self._lock:
                self._may_interrupt = False

    def _fetch(self, sql: str, parameters: list[str]) -> Rows:
        result = self._cursor.execute(sql, parameters)
        return [each[0] for each in result.description], [list(map(_text, row)) for row in result.fetchall()]


def _is_in_transaction(connection: duckdb.DuckDBPyConnection) -> bool:
    first, second = (connection.execute("SELECT txid_current()").fetchall() for _ in range(2))
    return first == second


def _text(cell: Any) -> str | None:
    if isinstance(cell, bool):
        return str(cell).lower()
    return None if cell is None else str(cell)
