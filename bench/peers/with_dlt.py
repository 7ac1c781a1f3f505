"""dlt at its quickest: the Parquet file unparsed, delete and insert in a transaction, and the same guard.

Takes a database and a file.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dlt
import pyarrow.parquet

from bench.data import TABLE

GUARD = f"""NOT EXISTS (
    SELECT 1 FROM (SELECT id AS live_id, updated_at AS live_at FROM {TABLE}) WHERE live_id = id AND live_at > updated_at
)"""


def merge(database: str, item: object) -> None:
    def batch() -> Iterator[Any]:
        yield item

    disposition: Any = {"disposition": "merge", "strategy": "delete-insert", "source_filter": GUARD}
    columns: Any = {"updated_at": {"dedup_sort": "desc", "timezone": False}}
    resource = dlt.resource(batch, name="t", primary_key="id", write_disposition=disposition, columns=columns)
    destination = dlt.destinations.duckdb(database, supports_transactions=True)
    state = str(Path(database).parent / "pipelines")
    dlt.pipeline("peer", pipelines_dir=state, destination=destination, dataset_name="main").run(resource)


def main(database: str, path: str) -> None:
    file = pyarrow.parquet.ParquetFile(path)
    merge(database, dlt.mark.with_file_import(path, "parquet", file.metadata.num_rows, file.schema_arrow.empty_table()))


if __name__ == "__main__":
    main(*sys.argv[1:])
