"""Makes one call of the native module, and waits for it where Python can handle signals."""

import datetime
import json
import logging
import os
import sys
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from snowplan import _data, _errors, _json, _native, _results, _terms
from snowplan._errors import BadRequest, Error, InternalError, OutcomeUnknown
from snowplan._results import Event, Report

LOG = logging.getLogger("snowplan")
_LEVELS = dict.fromkeys(("surveying", "fetching", "reading", "working", "uploading"), logging.DEBUG)
_NO_FILES = (":memory:", "md:")
_TURNS: "weakref.WeakKeyDictionary[object, threading.RLock]" = weakref.WeakKeyDictionary()


class Engine:
    """Where a call goes, as its arguments say."""

    def __init__(self, duckdb: Any, snowflake: Any, memory_limit: int | None = None) -> None:
        self.json: dict[str, Any]
        self._connection = None
        if snowflake is None or snowflake is False:
            self._choose_duckdb(duckdb, memory_limit)
        elif duckdb is None:
            self._choose_snowflake(snowflake)
        else:
            raise BadRequest("both duckdb and snowflake are given", "give one of them")
        if memory_limit is not None and ("duckdb_file" not in self.json or not is_between(memory_limit, 1e6, 1e18)):
            raise BadRequest(
                f"memory_limit cannot be {memory_limit!r} here", "give at least 1e6 bytes, for a DuckDB file"
            )

    def _choose_duckdb(self, given: Any, memory_limit: int | None) -> None:
        if _is_of(given, "duckdb", "DuckDBPyConnection"):
            self.json, self._connection = {"duckdb_connection": {}}, given
        elif given is None or (isinstance(given, str | os.PathLike) and not os.fspath(given).startswith(_NO_FILES)):
            limit = int(memory_limit) if is_between(memory_limit, 0, 1e18) and memory_limit else None
            path = "snowplan.duckdb" if given is None else given
            self.json = {"duckdb_file": {"path": path, "memory_limit": limit, "is_default": given is None}}
        else:
            raise BadRequest(f"duckdb cannot be {given!r}", "give a file's path, or a connection from duckdb.connect")

    def _choose_snowflake(self, given: Any) -> None:
        if _is_of(given, "snowflake.connector", "SnowflakeConnection"):
            self.json, self._connection = {"snowflake_connection": {}}, given
        elif given is True or isinstance(given, str):
            self.json = {"snowflake_settings": {"name": None if given is True else given}}
        else:
            # Not its value, which may hold a password.
            message = f"snowflake cannot be a {type(given).__name__}"
            raise BadRequest(
                message, "give True, a connection's name, or a connection from snowflake.connector.connect"
            )

    def turn(self) -> AbstractContextManager[object]:
        """A Snowflake connection has one transaction, so the threads that share it take turns."""
        is_one_session = "snowflake_connection" in self.json
        return _TURNS.setdefault(self._connection, threading.RLock()) if is_one_session else nullcontext()

    def borrow(self) -> object:
        """What runs statements on the caller's connection, if there is one."""
        if "duckdb_connection" in self.json:
            from snowplan._connections.duckdb import Database

            return Database(self._connection)  # type: ignore[arg-type]
        if "snowflake_connection" in self.json:
            from snowplan._connections.snowflake import Session

            return Session(self._connection)  # type: ignore[arg-type]
        return None


def _is_of(value: object, module: str, name: str) -> bool:
    """Imports nothing: whoever has such a value has imported its module."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_between(value: object, least: float, most: float) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and least <= value <= most


def check_limits(*, timeout: object = None, limit: object = None, least: int = 1) -> None:
    if timeout is not None and not is_between(timeout, 1e-9, 1e9):
        raise BadRequest(f"timeout cannot be {timeout!r}", "give a number of seconds above zero, or None")
    if not (limit is None or (isinstance(limit, int) and is_between(limit, least, 1e18))):
        raise BadRequest(f"limit cannot be {limit!r}", f"give a whole number{' above zero' * least}, or None")


def names(argument: str, given: object) -> list[str]:
    """One name, or several."""
    listed: list[Any] = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(name, str) for name in listed):
        raise BadRequest(f"{argument} cannot be {given!r}", "give a name, or a list of names")
    return listed


def variables(given: object) -> dict[str, str]:
    if not (given is None or isinstance(given, Mapping)):
        raise BadRequest(f"variables cannot be a {type(given).__name__}", "give a dict of names and values")
    return {str(name): _variable(name, value) for name, value in (given or {}).items()}


def _variable(name: object, value: object) -> str:
    # NaT is a date that differs from itself. Like None, it would otherwise be loaded as its name.
    if isinstance(value, datetime.date) and value == value:
        return value.isoformat()
    if isinstance(value, str | os.PathLike):
        return str(os.fspath(value))
    if isinstance(value, int) and not isinstance(value, bool):
        return str(value)
    raise BadRequest(f"the variable {name} cannot be {value!r}", "give text, a whole number, a date or a path")


def request_json(request: object, has_data: bool) -> dict[str, object]:
    if has_data and isinstance(request, str) and not (request.endswith((".toml", ".json")) or os.path.exists(request)):
        advice = f"if that is a table, call snowplan.write(data, {json.dumps(request)}, key=…)"
        raise BadRequest(f"there is no request's file called {request}", advice)
    if isinstance(request, str | os.PathLike):
        return {"file": request}
    if not isinstance(request, Mapping):
        advice = f"{_errors.TO_WRITE}; a request is a file's path, or a dict with its keys"
        raise BadRequest(f"the request cannot be a {type(request).__name__}", advice)
    if has_data and "loads" not in request:
        request = {"source": {}, **request}
    return {"text": _encoded(request).decode()}


def _encoded(value: object) -> bytes:
    try:
        return _json.dumps(value).encode()
    except (RecursionError, TypeError, ValueError) as error:
        raise BadRequest(
            f"cannot read the request: {error}", "use only text, numbers, dates, lists and dicts"
        ) from error


def run(
    arguments: dict[str, Any],
    data: object = None,
    engine: Engine | None = None,
    progress: Callable[[Event], object] | None = None,
) -> dict[str, Any]:
    file = _file_of(arguments)
    try:
        call = _native.Call(_encoded(arguments | {"engine": engine and engine.json}).decode())
        # The data may come from the connection itself, and any other statement there would cut it short.
        if data is not None:
            _data.spool(call, data)
        with engine.turn() if engine else nullcontext():
            outcome = _wait(call, engine and engine.borrow(), progress)
    except _native.Failed as failure:
        raise _errors.from_json(json.loads(failure.args[0]), file) from None
    if outcome is None:
        writes = {"load", "undo", "erase"} & {
            *arguments["action"],
            *arguments["action"].get("command", {}).get("command", ()),
        }
        kind = OutcomeUnknown if writes else InternalError
        raise kind("snowplan crashed", "this is a fault in snowplan; please report it")
    if "error" in outcome:
        raise _errors.from_json(outcome["error"], file)
    return outcome | {"rows": call.rows()} if "diffs" in outcome else outcome


def _file_of(arguments: dict[str, Any]) -> str | None:
    file = arguments.get("request", {}).get("file")
    return None if file is None else str(file)


def _wait(call: _native.Call, connection: object, progress: Callable[[Event], object] | None) -> dict[str, Any] | None:
    try:
        call.start(connection)
        while (text := call.next_event()) is not None:
            event = Event(**json.loads(text))
            _log(event)
            if progress:
                progress(event)
    # Ctrl-C, a scheduler's signal handler, or the callback. A second one does not wait for the clean-up.
    except BaseException as stop:
        call.cancel()
        while call.next_event() is not None:
            pass
        ended = json.loads(call.outcome() or "{}")
        for diff, shown in zip(ended.get("diffs", ()), ended.get("texts", ()), strict=True):
            if diff["run_id"]:
                stop.add_note(f"snowplan: this had finished: {shown['text'].splitlines()[0]}")
        for load in ended.get("loads", ()):
            stop.add_note(note := f"snowplan: {_ending(load)}")
            LOG.warning("%s", note)
        raise
    outcome: dict[str, Any] | None = json.loads(call.outcome() or "null")
    return outcome


def _log(event: Event) -> None:
    label = f"[{(event.done or 0) + 1}/{event.total}]" if event.kind == "step" else f"{event.kind}:"
    LOG.log(_LEVELS.get(event.kind, logging.INFO), "%s %s", label, event.message)


def _ending(load: dict[str, Any]) -> str:
    if "report" in load:
        return f"this load had finished: {_results.from_json(Report, load['report'])}"
    return f"{load['table']}: {_errors.from_json(load['error'], None)}"


def report(arguments: dict[str, Any], outcome: dict[str, Any]) -> Report:
    """Raises the failure that most needs attention, if any load has one."""
    reports, failures = [], []
    for load in outcome["loads"]:
        if "report" in load:
            said = {
                name: [_terms.of_advice(text, is_file=_file_of(arguments) is not None) for text in load["report"][name]]
                for name in ("warnings", "notes")
            }
            reports.append(own := _results.from_json(Report, load["report"] | said))
            LOG.info("%s", own)
            for note in own.notes:
                LOG.info("%s: %s", own.table, note)
            for warning in own.warnings:
                LOG.warning("%s: %s", own.table, warning)
        else:
            error = _errors.from_json(load["error"], _file_of(arguments))
            error.table = load["table"]
            failures.append(((not isinstance(error, OutcomeUnknown), load["is_secondary"], error.retryable), error))
    if failures:
        worst, *others = (error for _, error in sorted(failures, key=lambda failure: failure[0]))
        raise worst if outcome["is_lone"] else _of_pipeline(worst, others, reports)
    return reports[0] if outcome["is_lone"] else _results.total(reports)


def _of_pipeline(worst: Error, others: list[Error], reports: list[Report]) -> Error:
    worst.others, worst.loaded = tuple(others), tuple(reports)
    worst.add_note(f"in the load into {worst.table}")
    by_message: dict[str, list[str]] = {}
    for other in others:
        by_message.setdefault(other.message, []).append(str(other.table))
    for message, tables in by_message.items():
        worst.add_note(f"failed too: {', '.join(tables)}: {message}")
    for own in reports:
        worst.add_note(f"succeeded: {own}")
    return worst
