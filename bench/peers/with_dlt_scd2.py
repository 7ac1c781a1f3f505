"""dlt's scd2 strategy on Arrow data, with DuckDB computing the row hash that it needs. Takes a database and a file."""

import sys
from pathlib import Path
from typing import Any

import dlt
import duckdb


def main(database: str, path: str) -> None:
    rows = duckdb.read_parquet(path).set_alias("t").select("*, hash(t)::VARCHAR AS row_hash").to_arrow_table()
    disposition: Any = {"disposition": "merge", "strategy": "scd2", "row_version_column_name": "row_hash"}
    resource = dlt.resource([rows], name="t", write_disposition=disposition)
    destination = dlt.destinations.duckdb(database, supports_transactions=True)
    state = str(Path(database).parent / "pipelines")
    dlt.pipeline("peer", pipelines_dir=state, destination=destination, dataset_name="main").run(resource)


if __name__ == "__main__":
    main(*sys.argv[1:])
