"""Loads files and data frames into Snowflake or DuckDB: deduplicated, atomically, with no leftover staging table.

>>> import snowplan
>>> report = snowplan.write([{"id": 1}, {"id": 1}], "orders", key="id", duckdb="shop.duckdb")
>>> report.inserted, report.duplicates
(1, 1)
"""

from snowplan._api import facts, load, plan, runs
from snowplan._commands import Diff, diff, erase, undo, verify, why
from snowplan._errors import (
    BadRequest,
    Cancelled,
    DataRefused,
    Denied,
    EngineError,
    Error,
    InternalError,
    OutcomeUnknown,
    PluginFault,
    Unavailable,
)
from snowplan._results import Event, Facts, Plan, Report, Run, Step
from snowplan._write import write

__all__ = [
    "BadRequest",
    "Cancelled",
    "DataRefused",
    "Denied",
    "Diff",
    "EngineError",
    "Error",
    "Event",
    "Facts",
    "InternalError",
    "OutcomeUnknown",
    "Plan",
    "PluginFault",
    "Report",
    "Run",
    "Step",
    "Unavailable",
    "diff",
    "erase",
    "facts",
    "load",
    "plan",
    "runs",
    "undo",
    "verify",
    "why",
    "write",
]
