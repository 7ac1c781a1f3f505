"""The short way in: data and a table's name, with no request to write."""

from __future__ import annotations

import inspect
import os
from collections.abc import Iterable, Mapping
from typing import Any

from snowplan import _terms
from snowplan._api import Data, load
from snowplan._errors import BadRequest, Error
from snowplan._results import Report

_OF_LOAD = frozenset(inspect.signature(load).parameters) - {"request", "data", "only"}


def write(
    data: Data | str | os.PathLike[str],
    table: str,
    *,
    key: str | Iterable[str] = (),
    rank: str | Iterable[str] = (),
    **keywords: Any,
) -> Report:
    """Loads data into a table, which is created if it is missing.

    >>> snowplan.write(frame, "orders", key="id", rank="updated_at", duckdb="shop.duckdb")

    Args:
        data: A frame, a polars LazyFrame, a dict of lists, or an iterable of frames or of dicts; or a path, a URL or a
            stage. In dicts, NaN and NaT are NULL.
        table: `[database.][schema.]table`.
        key: The column or columns that identify a row. With a key the load is a merge, and without one an append.
        rank: Of two rows of one key, the one that is higher in these columns wins. With none, the later one does.
        keywords: Those of `load`, such as `duckdb`, `snowflake` and `dry_run`; and any key of a request, such as
            `mode="replace"` or `source={"skip_footer": 1}`.
    """
    from snowplan import _call, _data

    if not isinstance(table, str):
        advice = 'the data comes first, and then its name: snowplan.write(data, "orders")'
        raise BadRequest(f"the table cannot be a {type(table).__name__}", advice)
    options = {name: keywords.pop(name) for name in _OF_LOAD & keywords.keys()}
    request = {"table": table, **keywords}
    for argument, name, given in (("key", "primary_keys", key), ("rank", "replication_keys", rank)):
        if columns := _call.names(argument, () if given is None else given):
            if name in request:
                raise BadRequest(f"both {argument} and {name} are given", "give one of them")
            request[name] = columns
    try:
        if not isinstance(data, str | os.PathLike):
            return load(request, _data.without_nan(data), **options)
        source = request.get("source", {})
        if not isinstance(source, Mapping):
            raise BadRequest(f"source cannot be a {type(source).__name__}", "give a dict of the source's settings")
        return load(request | {"source": {**source, **_place(data)}}, **options)
    except Error as error:
        error.advice = error.advice and _terms.as_keywords(error.advice)
        error.args = (error.message, error.advice)
        raise


def _place(data: str | os.PathLike[str]) -> dict[str, str]:
    if isinstance(data, str) and "://" in data:
        return {"url": data}
    if isinstance(data, str) and data.startswith("@"):
        return {"stage": data}
    return {"path": os.path.expanduser(data)}
