"""The functions that look into a table, or take something out of it, and the rows that they give."""

from __future__ import annotations

import datetime
import decimal
import json
import os
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from snowplan import _terms
from snowplan._api import Data, Request, Variables, arguments_of
from snowplan._errors import BadRequest
from snowplan._results import Event, Plan, Step

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection
    from snowflake.connector import SnowflakeConnection

    from snowplan._native import Rows

_SHOWN_ROWS = 20


@dataclass(frozen=True, kw_only=True, repr=False)
class Diff:
    """The rows that a command has found or changed. It prints as the command does, and is an Arrow stream.

    Of several tables it has the totals, and `tables` has the rows of each.
    """

    table: str
    command: str
    run_id: str | None
    """That of the undo or the erase itself."""
    of_runs: list[str]
    """The runs that are shown or undone."""
    dry_run: bool
    counts: dict[str, int]
    """How many rows have each action."""
    changed_columns: dict[str, int]
    """In how many rows each column differs."""
    warnings: list[str]
    warning_codes: list[str]
    notes: list[str]
    text: str = field(repr=False)
    markdown: str = field(repr=False)
    tables: list[Diff] = field(default_factory=list, repr=False)
    plan: Plan | None = field(default=None, repr=False)
    """With `only_plan`: the statements, of which none has run."""
    _rows: list[Rows] = field(default_factory=list, repr=False, compare=False)

    @property
    def is_empty(self) -> bool:
        """It has no row. For `verify`, the table is then as its files say."""
        return not any(self.counts.values())

    def rows(self) -> list[dict[str, Any]]:
        """As `--json` prints them, with a `Decimal` for each fraction."""
        return [json.loads(line, parse_float=decimal.Decimal) for own in self._rows for line in own.json_lines()]

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object:
        if len(self._rows) != 1:
            raise BadRequest("an Arrow stream has the rows of one table", "read each of its `tables`, or give only=")
        return self._rows[0].stream()

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<Diff {'; '.join(own._headline() for own in self.tables or [self])}>"

    def _repr_html_(self) -> str:
        from snowplan import _html

        if self.tables:
            return "".join(own._repr_html_() for own in self.tables)
        lines = [line for own in self._rows for line in own.json_lines(_SHOWN_ROWS)]
        rows = [json.loads(line, parse_float=str) for line in lines]
        names = list(dict.fromkeys(name for row in rows for name in row["after"] or row["before"] or row["key"]))
        cells = [[row["action"], *(_cell(row, name) for name in names)] for row in rows]
        more = sum(self.counts.values()) - len(rows) if rows else 0
        notes = [f"… and {more} more"] * (more > 0) + [f"warning: {own}" for own in self.warnings]
        return _html.table(self._headline(), ["action", *names], cells, notes)

    def _headline(self) -> str:
        return self.text.partition("\n")[0]


def _cell(row: dict[str, Any], name: str) -> str:
    sides = [row[side].get(name) for side in ("before", "after") if row[side]] or [row["key"].get(name)]
    return " → ".join(dict.fromkeys("NULL" if value is None else str(value) for value in sides))


class Options(TypedDict, total=False):
    """What every command takes. All but the last two are as for `load`."""

    duckdb: str | os.PathLike[str] | DuckDBPyConnection | None
    snowflake: bool | str | SnowflakeConnection | None
    variables: Variables | None
    only: str | Iterable[str]
    deny: str | Iterable[str]
    timeout: float | None
    memory_limit: int | None
    progress: Callable[[Event], object] | None
    limit: int | None
    """Fetches only so many rows of each action. The counts are still of all."""
    only_plan: bool
    """Runs nothing, and gives the statements as the result's `plan`."""


def diff(
    request: Request,
    data: Data | None = None,
    *,
    run: str | None = None,
    force: bool = False,
    **options: Unpack[Options],
) -> Diff:
    """Gives the rows that a load would change, and changes nothing. With `run`, those that a journaled run changed.

    A run is named by its id, the start of it, or "last".
    """
    if run is not None and data is not None:
        raise BadRequest("both run and data are given", "give run for a past load, or data for the next")
    return _run({"diff": {"run": None if run is None else _run_name(run)}}, request, options, data, force=force)


def verify(
    request: Request, data: Data | None = None, *, allow_extra: bool = False, **options: Unpack[Options]
) -> Diff:
    """Gives the rows in which the table differs from all of the request's files: `is_empty` if there are none.

    `allow_extra` passes the rows that no file explains.
    """
    return _run({"verify": {"allow_extra": bool(allow_extra)}}, request, options, data)


def undo(
    request: Request, *, run: str = "last", and_later: bool = False, dry_run: bool = False, **options: Unpack[Options]
) -> Diff:
    """Takes a journaled run back, and gives the rows that this changes. An earlier run needs `and_later`."""
    return _run({"undo": {"run": _run_name(run), "and_later": bool(and_later)}}, request, options, dry_run=dry_run)


def why(request: Request, key: Mapping[str, object], **options: Unpack[Options]) -> Diff:
    """Gives each journaled change of a key such as `{"id": 7}`, with its run, file and line, and how it stands."""
    return _run({"why": _key(key)}, request, options)


def erase(request: Request, key: Mapping[str, object], *, dry_run: bool = False, **options: Unpack[Options]) -> Diff:
    """Removes a key from the table, its memory and its journal, and keeps it out of later loads. It asks no one."""
    return _run({"erase": _key(key)}, request, options, dry_run=dry_run)


def _run_name(run: object) -> str:
    if not isinstance(run, str):
        raise BadRequest(f"run cannot be a {type(run).__name__}", 'give its run_id, the start of that, or "last"')
    return run


def _key(key: object) -> list[tuple[str, str]]:
    if not isinstance(key, Mapping):
        raise BadRequest(f"the key cannot be a {type(key).__name__}", 'give its columns and values, as in {"id": 7}')
    return [(str(name), _text(name, value)) for name, value in key.items()]


def _text(name: object, value: Any) -> str:
    # A frame's cell is one of NumPy's numbers.
    value = value.item() if hasattr(value, "item") else value
    if isinstance(value, bytes):
        return value.hex()
    # NaN and NaT differ from themselves.
    if (
        isinstance(value, str | int | float | decimal.Decimal | datetime.date | datetime.time | uuid.UUID)
        and value == value
    ):
        return str(value)
    raise BadRequest(
        f"the key's {name} cannot be a {type(value).__name__}, or missing", "give text, a number or a date"
    )


def _run(
    command: Mapping[str, object],
    request: Request,
    options: Options,
    data: Data | None = None,
    *,
    force: bool = False,
    dry_run: bool = False,
) -> Diff:
    from snowplan import _call

    name = next(iter(command))
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"{name}() got an unexpected keyword argument {min(unknown)!r}")
    timeout, limit, only_plans = options.get("timeout"), options.get("limit"), bool(options.get("only_plan"))
    _call.check_limits(timeout=timeout, limit=limit, least=0)
    engine = _call.Engine(options.get("duckdb"), options.get("snowflake"), options.get("memory_limit"))
    if isinstance(request, Mapping) and "loads" not in request:
        request = {"source": {}, **request}
    action = {
        "command": command,
        "dry_run": bool(dry_run),
        "only_plans": only_plans,
        "limit": limit,
        "timeout": timeout,
    }
    only, deny = options.get("only", ()), options.get("deny", ())
    arguments = arguments_of({"command": action}, request, data, options.get("variables"), only, force, deny)
    outcome = _call.run(arguments, data, engine, options.get("progress"))
    if only_plans:
        outcome["steps"] = [Step(**step) for step in outcome["steps"]]
        plan = Plan(**outcome)
        return _total(name, [], text=plan.text, markdown=plan.markdown, plan=plan)
    diffs = []
    for own, shown, rows in zip(outcome["diffs"], outcome["texts"], outcome["rows"], strict=True):
        is_file = not isinstance(request, Mapping)
        said = {key: [_terms.of_advice(text, is_file=is_file) for text in own[key]] for key in ("warnings", "notes")}
        diffs.append(Diff(**own | shown | said | {"changed_columns": dict(own["changed_columns"])}, _rows=[rows]))
        for warning in said["warnings"]:
            _call.LOG.warning("%s: %s", own["table"], warning)
    if len(diffs) == 1:
        return diffs[0]
    return _total(name, diffs, text="\n\n".join(map(str, diffs)), markdown="\n".join(own.markdown for own in diffs))


def _total(command: str, diffs: list[Diff], *, text: str, markdown: str, plan: Plan | None = None) -> Diff:
    counts: Counter[str] = Counter()
    for own in diffs:
        counts.update(own.counts)
    return Diff(
        table=", ".join(own.table for own in diffs),
        command=command,
        run_id=diffs[0].run_id if diffs else None,
        of_runs=[run for own in diffs for run in own.of_runs],
        dry_run=any(own.dry_run for own in diffs),
        counts=dict(counts),
        changed_columns={f"{own.table}.{name}": count for own in diffs for name, count in own.changed_columns.items()},
        warnings=[warning for own in diffs for warning in own.warnings],
        warning_codes=[code for own in diffs for code in own.warning_codes],
        notes=[note for own in diffs for note in own.notes],
        text=text,
        markdown=markdown,
        tables=diffs,
        plan=plan,
        _rows=[rows for own in diffs for rows in own._rows],
    )
