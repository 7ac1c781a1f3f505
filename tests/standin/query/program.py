"""One statement on its way to DuckDB: its inputs, and the Python functions that its SQL calls."""

import itertools
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import duckdb

from standin import errors
from standin.catalog.session import Session
from standin.errors import SqlError
from standin.query import engine
from standin.values import cells, types
from standin.values.cells import Cell, Row
from standin.values.types import Type


@dataclass(frozen=True)
class Expr:
    sql: str
    type: Type
    constant: Cell = None  # the value, if it is a literal

    @property
    def cell(self) -> str:
        return self.sql if storage(self.type) == "VARCHAR" else f"CAST({self.sql} AS VARCHAR)"


@dataclass(frozen=True)
class Relation:
    sql: str  # a query whose columns are c0, c1, ...
    columns: list[tuple[str, Type]]


@dataclass
class Result:
    columns: list[tuple[str, Type]]
    rows: list[Row]
    statement_type: int = 0x1000  # as drivers know it; this one is SELECT

    @staticmethod
    def of(columns: dict[str, Type], rows: Sequence[Sequence[Any]], statement_type: int = 0x1000) -> "Result":
        encoded = [tuple(map(cells.encode, row, columns.values())) for row in rows]
        return Result(list(columns.items()), encoded, statement_type)

    @staticmethod
    def status(text: str = "Statement executed successfully.") -> "Result":
        return Result([("status", types.TEXT)], [(text,)], 0x6000)


def storage(kind: Type) -> str:
    """Moments are integers, since DuckDB's nanosecond timestamps end in 2262."""
    if kind.family == "fixed":
        return f"DECIMAL(38,{kind.scale})"
    if kind.family in types.TEMPORAL and kind.family != "timestamp_tz":
        return "HUGEINT"
    return {"real": "DOUBLE", "boolean": "BOOLEAN"}.get(kind.family, "VARCHAR")


def quote(cell: Cell) -> str:
    return "NULL" if cell is None else "('" + cell.replace("'", "''").replace("\0", "' || chr(0) || '") + "')"


def literal(cell: Cell, kind: Type) -> Expr:
    return Expr(f"CAST({quote(cell)} AS {storage(kind)})", kind, cell)


@dataclass
class Program:
    session: Session
    sql: str
    binds: dict[str, Expr] = field(default_factory=dict)
    now: int = field(default_factory=time.time_ns)
    _aliases: Iterator[int] = field(default_factory=itertools.count)
    _inputs: engine.Inputs = field(default_factory=dict)
    _numbers: dict[Hashable, int] = field(default_factory=dict)
    _functions: dict[int, Callable[[list[Cell]], Any]] = field(default_factory=dict)
    _failures: list[SqlError] = field(default_factory=list)

    def alias(self) -> str:
        return f"t{next(self._aliases)}"

    def relation(self, data: Result) -> Relation:
        name = self.alias()
        self._inputs[name] = [[row[i] for row in data.rows] for i in range(len(data.columns))]
        items = ", ".join(f"CAST(c{i} AS {storage(kind)}) AS c{i}" for i, (_, kind) in enumerate(data.columns))
        return Relation(f"SELECT {items} FROM {name}", data.columns)

    def callback(self, key: Hashable, function: Callable[[list[Cell]], Any]) -> int:
        """Equal keys share a number, so that DuckDB sees equal expressions as equal."""
        number = self._numbers.setdefault(key, len(self._numbers))
        self._functions.setdefault(number, function)
        return number

    def call(
        self, key: Hashable, function: Callable[..., Any], arguments: Sequence[Expr], returns: Type, strict: bool = True
    ) -> Expr:
        """Calls Python for each row. A strict function is NULL when any argument is."""
        kinds = tuple(each.type for each in arguments)

        def on_cells(row: Row) -> Cell:
            if strict and None in row:
                return None
            return cells.encode(function(*map(cells.decode, row, kinds)), returns)

        # Each column takes the same part of a record on the way to its own, and encoding that part is slow.
        is_nested = any(kind.family in types.SEMI_STRUCTURED for kind in kinds)
        compute = lru_cache(maxsize=4096)(on_cells) if is_nested else on_cells
        number = self.callback((key, kinds, returns), lambda row: compute(tuple(row)))
        sql = f"python_cell({number}, [{', '.join(each.cell for each in arguments)}])"
        return Expr(sql if storage(returns) == "VARCHAR" else f"CAST({sql} AS {storage(returns)})", returns)

    def fetch(self, sql: str) -> list[Any]:
        try:
            return engine.fetch(sql, self._inputs, self._call, self.session.account.answers)
        except duckdb.Error as error:
            raise self._translate(error) from None

    def run(self, relation: Relation) -> Result:
        items = ", ".join(f"CAST(c{i} AS VARCHAR)" for i in range(len(relation.columns)))
        return Result(relation.columns, self.fetch(f"SELECT {items} FROM ({relation.sql})"))

    def _call(self, number: int, arguments: list[Cell]) -> Any:
        try:
            return self._functions[number](arguments)
        except SqlError as error:
            self._failures.append(error)  # DuckDB would pass on only its text
            raise

    def _translate(self, error: duckdb.Error) -> SqlError:
        text = str(error).split("\n")[0]
        if self._failures and "SqlError" in str(error):
            return self._failures[-1]
        if "GROUP BY" in text:
            return errors.compilation("000979", f"not a valid group by expression: {text}")
        if "More than one row" in text:
            return SqlError("090150", "Single-row subquery returns more than one row.")
        if isinstance(error, duckdb.ConversionException | duckdb.OutOfRangeException):
            return SqlError("100046", f"Number out of representable range: {text}", "22003")
        if isinstance(error, duckdb.BinderException):
            return errors.compilation("002079", text)
        return SqlError("000603", f"SQL execution internal error: {error}", "XX000")
