"""Duckle's upsert. Takes a database and a file."""

import os
import sys

import duckle


def main(database: str, path: str) -> None:
    source = {"parquet": duckle.read_parquet, "csv": duckle.read_csv, "jsonl": duckle.read_json}[path.rsplit(".", 1)[1]]
    settings = {"tableName": "t", "mode": "upsert", "conflictColumns": ["id"]}
    # It leaves its logs in the current folder.
    os.chdir(os.path.dirname(database))
    source(path).sink("snk.duckdb", database=database, **settings).run()


if __name__ == "__main__":
    main(*sys.argv[1:])
