"""Has DuckDB run a compiled query, unless its answer is known.

Tests send the same few queries again and again, and planning one costs far more than running it. An answer depends only
on the SQL, its inputs and what the Python functions return. So an answer is kept with the calls that it made, and is
used again only if each of them still returns the same.
"""

import hashlib
import json
import os
import queue
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from standin.errors import SqlError
from standin.values.cells import Cell

Call = Callable[[int, list[Cell]], Any]  # the number of a Python function, and its arguments
Inputs = dict[str, list[list[Cell]]]  # the columns of each table

_MOST_BYTES = 1 << 20
_VERSION = duckdb.__version__.encode() + Path(__file__).read_bytes()
_idle: queue.SimpleQueue["_Connection"] = queue.SimpleQueue()


class _Connection:
    call: Call

    def __init__(self) -> None:
        off = ("autoinstall_known_extensions", "autoload_known_extensions", "enable_external_access")
        self.duckdb: Any = duckdb.connect(config={"threads": 1, **dict.fromkeys(off, False)})
        self._define("python_cell", "VARCHAR", pa.string())
        self._define("python_rows", "VARCHAR[][]", pa.list_(pa.list_(pa.string())))
        # These would evaluate a cast on rows that a filter or a CASE keeps from it.
        self.duckdb.execute("SET disabled_optimizers = 'filter_pushdown,common_subexpressions,reorder_filter'")

    def _define(self, name: str, returns: str, result: Any) -> None:
        def on_rows(numbers: Any, arguments: Any) -> Any:
            return pa.array(list(map(self.call, numbers.to_pylist(), arguments.to_pylist())), result)

        self.duckdb.create_function(
            name, on_rows, ["BIGINT", "VARCHAR[]"], returns, type="arrow", null_handling="special"
        )


def fetch(sql: str, inputs: Inputs, call: Call, answers: Path) -> list[Any]:
    question = json.dumps([sql, inputs]).encode()
    if len(question) > _MOST_BYTES:
        return _run(sql, inputs, call)
    file = answers / hashlib.sha256(_VERSION + question).hexdigest()
    with suppress(FileNotFoundError, SqlError):
        known = json.loads(file.read_bytes())
        if all(call(number, arguments) == result for number, arguments, result in known["calls"]):
            os.utime(file)
            return list(map(tuple, known["rows"]))
    calls: list[tuple[int, list[Cell], Any]] = []

    def noted(number: int, arguments: list[Cell]) -> Any:
        calls.append((number, arguments, call(number, arguments)))
        return calls[-1][2]

    rows = _run(sql, inputs, noted)
    if len(answer := json.dumps({"calls": calls, "rows": rows})) <= _MOST_BYTES:
        with tempfile.NamedTemporaryFile("w", dir=answers, delete=False) as part:
            part.write(answer)
        Path(part.name).replace(file)
    return rows


def _run(sql: str, inputs: Inputs, call: Call) -> list[Any]:
    try:
        connection = _idle.get_nowait()
    except queue.Empty:
        connection = _Connection()
    connection.call = call
    try:
        for name, columns in inputs.items():
            arrays = {f"c{i}": pa.array(column, pa.string()) for i, column in enumerate(columns)}
            connection.duckdb.register(name, pa.table(arrays))
        return list(connection.duckdb.execute(sql).fetchall())
    finally:
        for name in inputs:
            connection.duckdb.unregister(name)
        _idle.put(connection)
