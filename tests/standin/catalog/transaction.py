"""What a session has written and not yet committed, and the tables that it holds meanwhile.

The rules were recorded on a real account. A transaction holds a table once it has changed a row there, unless all it
did was insert into an empty one. An UPDATE, DELETE or MERGE that would change a row waits for the others that hold the
table, and then runs on what they committed. An INSERT never waits.
"""

from collections import Counter
from dataclasses import dataclass, field

from standin.catalog.objects import Table
from standin.values.cells import Row


class Overtaken(Exception):
    """Another transaction has committed rows that the statement did not see, so it runs again."""


@dataclass
class _Writes:
    removed: Counter[Row] = field(default_factory=Counter)
    added: list[Row] = field(default_factory=list)


class Transaction:
    def __init__(self, number: int) -> None:
        self.number = number
        self._writes: dict[Table, _Writes] = {}

    def rows(self, table: Table, committed: list[Row]) -> list[Row]:
        if table not in self._writes:
            return committed
        writes, width = self._writes[table], len(table.columns)
        gone, kept = writes.removed.copy(), []
        # A column may have been added since, to a table that was not held.
        for row in committed + [row + (None,) * (width - len(row)) for row in writes.added]:
            if gone and gone[row] > 0:
                gone[row] -= 1
            else:
                kept.append(row)
        return kept

    def write(self, table: Table, removed: list[Row], added: list[Row]) -> None:
        writes = self._writes.setdefault(table, _Writes())
        writes.removed.update(removed)
        writes.added += added

    def hold(self, table: Table) -> None:
        self._writes.setdefault(table, _Writes())
        table.holders[self] = self.number

    def blocker(self, table: Table) -> int | None:
        return next((number for holder, number in table.holders.items() if holder is not self), None)

    def end(self, commit: bool) -> None:
        for table, writes in self._writes.items():
            if commit and (writes.removed or writes.added):
                table.rows = self.rows(table, table.rows)
            table.holders.pop(self, None)
        self._writes = {}
