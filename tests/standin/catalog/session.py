"""A session: its context, its temporary objects and its transaction."""

import shutil
import threading
import time
from pathlib import Path
from typing import Any

from standin import errors
from standin.catalog import parameters
from standin.catalog.objects import Account, Object, Objects, Table
from standin.catalog.transaction import Overtaken, Transaction
from standin.errors import SqlError
from standin.syntax.cursor import Name
from standin.values.cells import Cell, Row
from standin.values.types import Type

_DEPTH = {"DATABASE": 1, "STORAGE INTEGRATION": 1, "SCHEMA": 2}


class Session:
    def __init__(self, account: Account, user: str, number: int = 0) -> None:
        self.account, self.user, self.number = account, user, number
        self.role = "SYSADMIN"
        self.warehouse: str | None = "COMPUTE_WH"
        self.namespace: Name = ()  # the current database and schema, as far as they are set
        self.parameters: dict[str, Any] = dict(parameters.DEFAULTS)
        self.variables: dict[str, tuple[Cell, Type]] = {}
        self.temporary: Objects = {}
        self.reads: list[dict[str, Any]] = []  # of staged files, by the statement that is running
        self.in_transaction = False
        self.busy = threading.Lock()
        self.cancel = threading.Event()  # of the statement that is running
        self._transaction = Transaction(number)

    @property
    def timezone(self) -> str:
        return str(self.parameters["TIMEZONE"])

    def qualify(self, kind: str, name: Name) -> Name:
        lacking = _DEPTH.get(kind, 3) - len(name)
        if lacking < 0:
            raise errors.syntax(f"too many qualifiers in '{'.'.join(name)}'.")
        if lacking > len(self.namespace):
            code, what = ("090106", "schema") if self.namespace else ("090105", "database")
            raise SqlError(
                code,
                f"Cannot perform operation. This session does not have a current {what}. "
                f"Call 'USE {what.upper()}', or use a qualified name.",
            )
        return self.namespace[:lacking] + name

    def find(self, kind: str, name: Name) -> Object | None:
        """The object if it exists; its schema must. A temporary object hides a permanent one."""
        full = self.qualify(kind, name)
        if len(full) > 1:
            self.get("SCHEMA" if len(full) == 3 else "DATABASE", full[:-1])
        return self.temporary.get((kind, full)) or self.account.objects.get((kind, full))

    def get(self, kind: str, name: Name) -> Object:
        if found := self.find(kind, name):
            return found
        raise errors.missing(kind, ".".join(self.qualify(kind, name)))

    def table(self, name: Name) -> Table:
        table = self.get("TABLE", name)
        assert isinstance(table, Table)
        return table

    def listed(self, kind: str, within: Name) -> list[Object]:
        """Under the lock, since other sessions create and drop objects meanwhile."""
        with self.account.lock:
            every = [*self.account.objects.items(), *self.temporary.items()]
        return [item for (own, name), item in every if own == kind and name[: len(within)] == within]

    def tables(self, within: Name) -> list[Table]:
        found = [each for each in self.listed("TABLE", within) if isinstance(each, Table)]
        return sorted(found, key=lambda table: table.name)

    def home(self, item: Object) -> Objects:
        return self.temporary if item.temporary else self.account.objects

    def stage_folder(self, stage: Object) -> Path:
        if stage.temporary:
            return self.account.root / "temporary" / str(self.number) / str(stage.created)
        return self.account.root.joinpath("internal", *stage.name)

    def need_warehouse(self) -> None:
        if self.warehouse is None:
            raise SqlError("000606", "No active warehouse selected in the current session.", "57P03")

    def rows(self, table: Table, committed: list[Row] | None = None) -> list[Row]:
        return self._transaction.rows(table, table.rows if committed is None else committed)

    def lock(self, table: Table, seen: list[Row] | None = None) -> None:
        """Waits for the table's other holders. `seen` are the committed rows that the statement has read."""
        timeout = self.parameters["LOCK_TIMEOUT"]
        deadline = time.monotonic() + timeout
        while True:
            with self.account.lock:
                if (blocker := self._transaction.blocker(table)) is None:
                    if seen is not None and seen is not table.rows:
                        raise Overtaken
                    return self._transaction.hold(table)
            if time.monotonic() >= deadline:
                held = f"A statement has locked table '{table.name[-1]}' in transaction {blocker}"
                code = "000627" if timeout else "000626"
                raise SqlError(code, f"{held} and this lock has not yet been released.", "57014")
            if self.cancel.wait(0.02):
                raise errors.cancelled()

    def insert(self, table: Table, rows: list[Row]) -> None:
        self.check(table, rows)
        with self.account.lock:
            if rows and table.rows:
                self._transaction.hold(table)
            self._transaction.write(table, [], rows)

    def rewrite(self, table: Table, seen: list[Row], removed: list[Row], added: list[Row]) -> None:
        self.check(table, added)
        if removed or added:
            self.lock(table, seen)
            self._transaction.write(table, removed, added)

    def check(self, table: Table, rows: list[Row]) -> None:
        for index, column in enumerate(table.columns):
            if not column.nullable and any(row[index] is None for row in rows):
                raise SqlError("100072", f"NULL result in a non-nullable column {column.name}")
        if self.cancel.is_set():
            raise errors.cancelled()

    def commit(self) -> None:
        self._end(commit=True)

    def rollback(self) -> None:
        self._end(commit=False)

    def _end(self, commit: bool) -> None:
        with self.account.lock:
            self._transaction.end(commit)
        self.in_transaction = False

    def close(self) -> None:
        self.cancel.set()
        with self.busy:
            self.rollback()
            self.temporary.clear()
            shutil.rmtree(self.account.root / "temporary" / str(self.number), ignore_errors=True)
