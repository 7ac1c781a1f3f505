"""Hands `data=` to the native module: frames as Arrow streams, and dicts as JSON Lines."""

import datetime
import itertools
import numbers
import os
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from typing import Any

from snowplan import _json, _native
from snowplan._errors import BadRequest, DataRefused

_LINES_AT_ONCE = 1000
_OF_COLUMNS = ("Conversion failed for column", "Duplicate column names")
_TAKES = "give a frame, a dict of lists, or an iterable of frames or dicts; snowplan.write takes a file's path too"


def spool(call: _native.Call, data: object) -> None:
    data = _as_iterable(data)
    if isinstance(data, str | bytes | os.PathLike) or not isinstance(data, Iterable):
        raise BadRequest(f"data cannot be a {type(data).__name__}", _TAKES)
    rest = iter(data)
    first = list(itertools.islice(rest, 1))
    items = itertools.chain(first, rest)
    if first and _is_frame(first[0]):
        call.spool_frames(map(_stream, items))
    else:
        call.spool_lines(_lines(items))


def without_nan(data: Any) -> Any:
    """pandas leaves NaN, NaT and NA in a dict where its frame had no value."""
    data = _as_iterable(data)
    if isinstance(data, bytes) or not isinstance(data, Iterable):
        return data
    return (_with_none(item) if isinstance(item, Mapping) else item for item in data)


def _with_none(row: Mapping[str, Any]) -> dict[str, Any]:
    absent = getattr(sys.modules.get("pandas"), "NA", None)
    return {
        name: None if value is absent or (isinstance(value, numbers.Real | datetime.date) and value != value) else value
        for name, value in row.items()
    }


def _as_iterable(data: Any) -> Any:
    """Of frames or of dicts, if it is any kind of data."""
    if (polars := sys.modules.get("polars")) and isinstance(data, polars.LazyFrame):
        data = data.collect()
    if _is_frame(data):
        return [data]
    if not isinstance(data, Mapping):
        return data
    for name, values in data.items():
        if isinstance(values, str | bytes | Mapping | Set) or not isinstance(values, Collection):
            message = f"the data is a dict, and its {name} is a {type(values).__name__}"
            raise BadRequest(message, "give a list of values for each column; or put one row in a list, as [row]")
    if len({len(values) for values in data.values()}) > 1:
        lengths = ", ".join(f"{name} has {len(values)}" for name, values in data.items())
        raise BadRequest(f"the data's lists differ in length: {lengths}", "write a missing value as None")
    return (dict(zip(data, row, strict=True)) for row in zip(*data.values(), strict=True))


def _is_frame(value: object) -> bool:
    return hasattr(value, "__arrow_c_stream__")


def _stream(frame: Any) -> object:
    if not _is_frame(frame):
        raise BadRequest(f"the data has a {type(frame).__name__} among its frames", _TAKES)
    try:
        return _with_named_index(_without_null_type(frame)).__arrow_c_stream__()
    except ImportError as error:
        raise BadRequest(f"cannot read the frame: {error}", "pandas needs pyarrow for this; install it") from error
    except (ArithmeticError, NotImplementedError, TypeError, ValueError) as error:
        said = [each for each in map(str, error.args) if each.startswith(_OF_COLUMNS)] or [type(error).__name__]
    # Arrow's other words may quote a hidden value, so its error is not even the context.
    raise DataRefused(f"cannot turn the frame into Arrow: {said[0]}", "give each column one type and a name of its own")


def _with_named_index(frame: Any) -> Any:
    """Arrow would drop a named index that is a range. One with no name goes on as it does in a Parquet file."""
    pandas = sys.modules.get("pandas")
    if not (pandas and isinstance(frame, pandas.DataFrame)):
        return frame
    for name, column in frame.items():
        if column.dtype == object and pandas.api.types.infer_dtype(column) in ("date", "datetime"):
            _refuse_mixed_moments(name, column.dropna())
    # `set_index(…, drop=False)` leaves the same values in both places.
    twins = [name for name in frame.index.names if name is not None and name in frame.columns]
    named = [name for name in frame.index.names if name is not None and name not in twins]
    frame = frame.reset_index(twins, drop=True) if twins else frame
    if not named:
        return frame
    # Last, as in the frame's Parquet file.
    frame = frame.reset_index(named)
    return frame.iloc[:, [*range(len(named), frame.shape[1]), *range(len(named))]]


def _refuse_mixed_moments(name: object, values: Iterable[Any]) -> None:
    """Arrow goes by the first, and would drop the others' times of day or take them for UTC."""
    if len({(hasattr(value, "hour"), getattr(value, "tzinfo", None) is None) for value in values}) > 1:
        message = f"the column {name} mixes dates, timestamps without a zone or timestamps with one"
        raise DataRefused(message, "convert it with pandas.to_datetime")


def _without_null_type(frame: Any) -> Any:
    """polars exports a column of only nulls with a buffer that Arrow's format does not have, so it goes as text."""
    polars = sys.modules.get("polars")
    if not (polars and isinstance(frame, polars.DataFrame)):
        return frame

    def typed(given: Any) -> Any:
        if isinstance(given, polars.Struct):
            return polars.Struct({field.name: typed(field.dtype) for field in given.fields})
        if isinstance(given, polars.List):
            return polars.List(typed(given.inner))
        if isinstance(given, polars.Array):
            return polars.Array(typed(given.inner), given.size)
        if given == polars.Object:
            raise DataRefused("the frame has a column of Python objects", "convert them to text or to numbers")
        return polars.String if given == polars.Null else given

    return frame.cast({name: typed(given) for name, given in frame.schema.items() if typed(given) != given})


def _lines(rows: Iterator[object]) -> Iterator[bytes]:
    lines = itertools.starmap(_line, enumerate(rows, 1))
    while piece := b"".join(itertools.islice(lines, _LINES_AT_ONCE)):
        yield piece


def _line(number: int, row: object) -> bytes:
    if not isinstance(row, Mapping):
        raise BadRequest(f"row {number} of the data is a {type(row).__name__}, and not a dict", _TAKES)
    try:
        return f"{_json.dumps(row)}\n".encode()
    except (RecursionError, TypeError, ValueError) as error:
        advice = "write a missing value as None, and other types as text; or give a data frame"
        raise DataRefused(f"row {number} of the data cannot be loaded: {error}", advice) from error
