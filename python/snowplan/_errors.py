"""One exception for each kind of failure."""

from __future__ import annotations

import json
import re
import sys
from typing import Any, ClassVar

from snowplan import _terms
from snowplan._results import Report

OLDEST_DUCKDB = 2
TO_WRITE = 'to load data into a table, call snowplan.write(data, "orders", key="id")'


class Error(Exception):
    """Why a call did not succeed. Unless it is `OutcomeUnknown`, no live row of the failed load has changed."""

    kind: ClassVar[str]
    """As in the command's JSON output, such as `data-refused`."""
    retryable: ClassVar[bool] = False
    """Whether nothing was changed and the same load, sent again, may succeed."""

    message: str
    """The cause."""
    advice: str | None
    """What to do about it."""
    details: tuple[str, ...] = ()
    """Examples of the fault, such as the first rows that do not fit."""
    table: str | None = None
    """The table of the load that failed, as its request names it."""
    file: str | None = None
    """The request's file, if `line` and `column` place the fault in it."""
    line: int | None = None
    column: int | None = None
    step: str | None = None
    """What was being done when the engine failed."""
    code: str | None = None
    """Snowflake's six-digit code, or DuckDB's error class."""
    query_id: str | None = None
    """The statement's id in Snowflake's query history."""
    loaded: tuple[Report, ...] = ()
    """The pipeline's loads that succeeded all the same."""
    others: tuple[Error, ...] = ()
    """The failures of the pipeline's other loads."""

    def __init__(self, message: str, advice: str | None = None) -> None:
        super().__init__(message, advice)
        self.message, self.advice = message, advice

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}:{self.column}: " if self.file else ""
        labelled = {"step": self.step, "code": self.code, "query id": self.query_id, "help": self.advice}
        rest = [f"{label}: {value}" for label, value in labelled.items() if value]
        return "\n  ".join([place + self.message, *self.details, *rest])


class BadRequest(Error):
    """The request, the arguments or the settings are wrong, whatever the files and the table hold."""

    kind = "bad-request"


class DataRefused(Error):
    """The data cannot be loaded faithfully into this table."""

    kind = "data-refused"


class PluginFault(Error):
    """A rule plugin broke a limit, or gave a decision that cannot be carried out."""

    kind = "plugin-fault"


class Denied(Error):
    """The plan has a hazard that `deny` names."""

    kind = "denied"


class EngineError(Error):
    """The engine refused the login or a statement."""

    kind = "engine"


class Unavailable(Error):
    """A passing fault: the same load may succeed later."""

    kind = "unavailable"
    retryable = True


class Cancelled(Error):
    """The load ran out of time, or its statement was cancelled."""

    kind = "cancelled"
    retryable = True


class OutcomeUnknown(Error):
    """Contact was lost while publishing. The table holds the old rows or all the new ones."""

    kind = "outcome-unknown"


class InternalError(Error):
    """A fault in snowplan itself."""

    kind = "internal"


_BY_KIND = {each.kind: each for each in Error.__subclasses__()}


def from_json(fields: dict[str, Any], file: str | None) -> Error:
    """`file` is the request's. A dict has none, and no lines to point at."""
    advice = fields["advice"] and _terms.of_advice(fields["advice"], is_file=file is not None)
    if opened := re.match("this process already has the database (.*) open, and a second", fields["message"]):
        advice = _for_open_database(opened[1]) or advice
    error = _BY_KIND.get(fields["kind"], InternalError)(_terms.of_data(fields["message"]), advice)
    error.details = tuple(map(_terms.of_data, fields.get("details", ())))
    error.step, error.code, error.query_id = fields.get("step"), fields.get("code"), fields.get("query_id")
    if file and fields.get("line"):
        error.file, error.line, error.column = file, fields["line"], fields["column"]
    return error


def _for_open_database(path: str) -> str | None:
    """As in a notebook that has called `duckdb.connect`."""
    if (duckdb := sys.modules.get("duckdb")) is None:
        return None
    if int(duckdb.__version__.partition(".")[0]) < OLDEST_DUCKDB:
        return f"call close() on your connection first; or upgrade duckdb to {OLDEST_DUCKDB}.0, and pass it as duckdb="
    again = f"duckdb=duckdb.connect({json.dumps(path, ensure_ascii=False)})"
    return f"in place of the path pass your connection, as in duckdb=connection, or pass `{again}`; or close it first"
