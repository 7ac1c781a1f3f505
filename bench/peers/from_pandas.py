"""Merges a pandas frame, and prints the seconds that it took. Takes `snowplan` or `dlt`, a database and a file."""

import sys
import time
from collections.abc import Callable

import pandas

from bench.data import TABLE


def _snowplan(database: str, frame: object) -> Callable[[], object]:
    import snowplan

    request = {"table": TABLE, "primary_keys": ["id"], "replication_keys": ["updated_at"]}
    return lambda: snowplan.load(request, frame, duckdb=database)  # type: ignore[arg-type]


def _dlt(database: str, frame: object) -> Callable[[], object]:
    from bench.peers.with_dlt import merge

    return lambda: merge(database, frame)


def main(loader: str, database: str, path: str) -> None:
    # Arrow's types, so that neither pays for a million Decimal objects.
    frame = pandas.read_parquet(path, dtype_backend="pyarrow")
    load = {"snowplan": _snowplan, "dlt": _dlt}[loader](database, frame)
    started = time.perf_counter()
    load()
    print(time.perf_counter() - started)


if __name__ == "__main__":
    main(*sys.argv[1:])
