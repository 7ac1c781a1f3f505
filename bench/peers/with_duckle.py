"""Duckle's upsert. Takes a database and a file."""

import sys

import duckle


def main(database: str, path: str) -> None:
    source = {"parquet": duckle.read_parquet, "csv": duckle.read_csv, "jsonl": duckle.read_json}[path.rsplit(".", 1)[1]]
    settings = {"schemaName": "bench", "tableName": "t", "mode": "upsert", "conflictColumns": ["id"]}
    source(path).sink("snk.duckdb", database=database, **settings).run()


if __name__ == "__main__":
    main(*sys.argv[1:])
