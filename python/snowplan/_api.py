"""The package's functions. Each imports the native module only when it is called, to keep `import snowplan` quick."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, ParamSpec, Protocol, TypeAlias

from snowplan._errors import TO_WRITE, BadRequest
from snowplan._results import Event, Facts, Plan, Report, Run, Step, from_json

if TYPE_CHECKING:
    import datetime

    from duckdb import DuckDBPyConnection
    from snowflake.connector import SnowflakeConnection


class Frame(Protocol):
    """A pandas or polars frame, a pyarrow table, batch or reader, a DuckDB relation, and the like."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class LazyFrame(Protocol):
    """Of polars."""

    def collect(self) -> Any: ...


Request: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]
Data: TypeAlias = Frame | LazyFrame | Iterable[Frame] | Iterable[Mapping[str, Any]] | Mapping[str, Iterable[Any]]
Variables: TypeAlias = "Mapping[str, str | int | datetime.date | os.PathLike[str]]"
_Arguments = ParamSpec("_Arguments")


def _pointing_to_write(function: Callable[_Arguments, Report]) -> Callable[_Arguments, Report]:
    """Python's own error for `table=` would not say what to call."""

    @functools.wraps(function)
    def checked(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> Report:
        if strays := keywords.keys() & {"table", "key", "rank", "primary_keys", "replication_keys", "mode"}:
            raise BadRequest(f"load takes a request, and no argument {min(strays)}", TO_WRITE)
        return function(*arguments, **keywords)

    return checked


@_pointing_to_write
def load(
    request: Request,
    data: Data | None = None,
    *,
    duckdb: str | os.PathLike[str] | DuckDBPyConnection | None = None,
    snowflake: bool | str | SnowflakeConnection | None = None,
    variables: Variables | None = None,
    only: str | Iterable[str] = (),
    dry_run: bool = False,
    force: bool = False,
    mark_loaded: bool = False,
    deny: str | Iterable[str] = (),
    timeout: float | None = None,
    memory_limit: int | None = None,
    progress: Callable[[Event], object] | None = None,
) -> Report:
    """Runs a request or a pipeline, and reports what it did. For a frame or a file alone, `write` is shorter.

    Ctrl-C cancels the running statement and rolls back. So does any other exception in the calling thread, which is
    then raised with a note of how the load ended.

    Args:
        request: A TOML or JSON file, or a dict with the same keys. In a dict, paths start at the working directory.
        data: The rows, in place of the request's source: a frame, a dict of lists, or an iterable of frames or dicts.
        duckdb: A database's file, or an open connection. With no engine named, it is `snowplan.duckdb`.
        snowflake: True for the default connection or the `SNOWFLAKE_*` variables, a connection's name, or an open
            `snowflake.connector` connection, which is left as it was found.
        variables: The values of `${name}`. A date is written as `2026-01-02`.
        only: Keeps just the pipeline's loads into these tables.
        dry_run: Reports what the load would do, and changes nothing.
        force: Loads files even if they are recorded as loaded.
        mark_loaded: Records the files as loaded, and loads no row: for a table that another loader has filled.
        deny: Fails, with nothing changed, if a step has one of these hazards.
        timeout: Cancels a load that takes more seconds than this.
        memory_limit: Keeps the buffers of a DuckDB file within this many bytes, and spills the rest to disk.
        progress: Is called with each event, in the calling thread. The logger `snowplan` gets them too.

    Raises:
        Error: The subclass for the kind of failure. In a pipeline, its `loaded` has the loads that succeeded.
    """
    from snowplan import _call

    _call.check_limits(timeout=timeout)
    engine = _call.Engine(duckdb, snowflake, memory_limit)
    action = {"load": {"dry_run": bool(dry_run), "timeout": timeout}}
    arguments = arguments_of(action, request, data, variables, only, force, deny) | {"mark_loaded": bool(mark_loaded)}
    return _call.report(arguments, _call.run(arguments, data, engine, progress))


def plan(
    request: Request,
    data: Data | None = None,
    *,
    dialect: Literal["duckdb", "snowflake"] | None = None,
    facts: Facts | None = None,
    variables: Variables | None = None,
    only: str | Iterable[str] = (),
    force: bool = False,
    deny: str | Iterable[str] = (),
) -> Plan:
    """Compiles a request or a pipeline, with no connection. The arguments that are not listed are those of `load`.

    Args:
        dialect: Defaults to that of the facts; else to Snowflake for a stage or URL, and DuckDB for the rest.
        facts: Gives exactly the plan that a load would run. Without them the plan lists what it assumed.
    """
    from snowplan import _call

    if not (facts is None or isinstance(facts, Facts)):
        raise BadRequest(f"facts cannot be a {type(facts).__name__}", "give snowplan.facts(…), or snowplan.Facts(text)")
    action = {"plan": {"dialect": None if dialect is None else str(dialect), "facts": facts and facts.json}}
    outcome = _call.run(arguments_of(action, request, data, variables, only, force, deny), data)
    outcome["steps"] = [Step(**step) for step in outcome["steps"]]
    return Plan(**outcome)


def facts(
    request: Request,
    data: Data | None = None,
    *,
    duckdb: str | os.PathLike[str] | DuckDBPyConnection | None = None,
    snowflake: bool | str | SnowflakeConnection | None = None,
    variables: Variables | None = None,
    only: str | Iterable[str] = (),
    force: bool = False,
) -> Facts:
    """Surveys the table and the files for `plan`, and changes nothing. The arguments are those of `load`."""
    from snowplan import _call

    arguments = arguments_of({"facts": {}}, request, data, variables, only, force, ())
    return Facts(**_call.run(arguments, data, _call.Engine(duckdb, snowflake)))


def runs(
    table: str | None = None,
    *,
    duckdb: str | os.PathLike[str] | DuckDBPyConnection | None = None,
    snowflake: bool | str | SnowflakeConnection | None = None,
    limit: int | None = None,
) -> list[Run]:
    """Lists what `record_runs` recorded, newest first: the loads into `table`, or else all in the database."""
    from snowplan import _call

    if not (table is None or isinstance(table, str)):
        raise BadRequest(f"table cannot be {table!r}", "give its name as a request writes it, or None")
    _call.check_limits(limit=limit)
    outcome = _call.run({"action": {"runs": {"table": table, "limit": limit}}}, None, _call.Engine(duckdb, snowflake))
    return [from_json(Run, run) for run in outcome["runs"]]


def arguments_of(
    action: Mapping[str, object],
    request: Request,
    data: Data | None,
    variables: Variables | None,
    only: str | Iterable[str],
    force: bool,
    deny: str | Iterable[str],
) -> dict[str, Any]:
    from snowplan import _call

    return {
        "action": action,
        "request": _call.request_json(request, data is not None),
        "variables": _call.variables(variables),
        "only": _call.names("only", only),
        "force": bool(force),
        "deny": _call.names("deny", deny),
    }
