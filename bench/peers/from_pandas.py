"""Merges a pandas frame, and prints the seconds that it took. Takes the loader's name, a database and a file."""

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


def _upsert(database: str, frame: object) -> Callable[[], object]:
    import duckdb
    import pyarrow
    import pyarrow.dataset

    from bench.peers.hand_written import upsert

    def load() -> None:
        with duckdb.connect(database, config={"autoinstall_known_extensions": False}) as connection:
            # DuckDB reads the frame's own memory, with no copy.
            connection.register("frame", pyarrow.Table.from_pandas(frame)).execute(upsert("frame"))

    return load


def main(loader: str, database: str, path: str) -> None:
    # Arrow's types, so that neither pays for a million Decimal objects.
    frame = pandas.read_parquet(path, dtype_backend="pyarrow")
    load = {"snowplan": _snowplan, "dlt": _dlt, "upsert": _upsert}[loader](database, frame)
    started = time.perf_counter()
    load()
    print(time.perf_counter() - started)


if __name__ == "__main__":
    main(*sys.argv[1:])
