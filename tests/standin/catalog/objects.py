"""The objects of an account. Tables live here, not in DuckDB, so that changing one is a single assignment."""

import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from standin import errors
from standin.syntax.cursor import Name
from standin.values.cells import Row
from standin.values.types import Type


@dataclass(eq=False, kw_only=True)
class Object:
    name: Name
    temporary: bool = False
    owner: str = ""
    grants: set[tuple[str, str]] = field(default_factory=set)  # privilege, role
    created: int = field(default_factory=time.time_ns)
    tags: dict[Name, str] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)


@dataclass(eq=False)
class Column:
    name: str
    type: Type
    nullable: bool = True
    default: str | None = None
    comment: str | None = None
    primary_key: int = 0  # its place in that key, from 1
    names_collation: bool = False
    masking_policy: Name | None = None
    tags: dict[Name, str] = field(default_factory=dict)


@dataclass(eq=False, kw_only=True)
class Table(Object):
    columns: list[Column]
    rows: list[Row] = field(default_factory=list)  # committed; replaced whole, never edited
    transient: bool = False
    kind: str = "TABLE"  # or VIEW, ICEBERG TABLE and so on, which only the catalog tells apart
    row_policy: Name | None = None
    row_policy_columns: tuple[str, ...] = ()
    loaded: frozenset[tuple[str, str]] = frozenset()  # COPY's history: file, checksum
    holders: dict[object, int] = field(default_factory=dict)  # the open transactions that hold it, with their numbers

    def column(self, name: str) -> Column:
        for column in self.columns:
            if column.name == name:
                return column
        raise errors.invalid_identifier(name)


Objects = dict[tuple[str, Name], Object]  # by kind and full name


@dataclass
class Account:
    root: Path
    answers: Path  # the folder of query.engine
    objects: Objects = field(default_factory=dict)
    principals: Objects = field(default_factory=dict)  # the account, warehouses and roles that a grant has named
    lock: threading.RLock = field(default_factory=threading.RLock)
