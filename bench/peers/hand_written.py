"""The peers that an expert would write: an upsert with snowplan's guard, a blind append, or only reading the file.

Takes `upsert`, `partial`, `append` or `read`, a database and a file. Prints the seconds from opening the database to
closing it, so that the interpreter's start-up does not count.
"""

import sys
import time

import duckdb

from bench.data import TABLE, TYPES


def upsert(reader: str) -> str:
    return f"""
        BEGIN;
        CREATE TEMPORARY TABLE incoming AS
        FROM {reader} QUALIFY row_number() OVER (PARTITION BY id ORDER BY updated_at DESC) = 1;
        DELETE FROM {TABLE} AS live USING incoming
        WHERE live.id = incoming.id AND incoming.updated_at >= live.updated_at;
        INSERT INTO {TABLE} BY NAME FROM incoming ANTI JOIN {TABLE} USING (id);
        COMMIT"""


def _partial(reader: str) -> str:
    """The least that partial rows need: each cell's last value, and a note of which cells each change has set.

    It knows no deletes and no ties, and never reads its notes, so a late change would come out wrong.
    """
    cells = list(TYPES)[2:]
    mask = " || ".join(f"({name} IS NOT NULL)::INTEGER::VARCHAR" for name in cells)
    return f"""
        BEGIN;
        CREATE TEMPORARY TABLE incoming AS FROM {reader};
        CREATE TEMPORARY TABLE merged AS
        SELECT id, max(updated_at) AS updated_at, {", ".join(f"arg_max({name}, updated_at)" for name in cells)}
        FROM (FROM incoming UNION ALL FROM {TABLE} SEMI JOIN incoming USING (id)) GROUP BY id;
        DELETE FROM {TABLE} WHERE id IN (SELECT id FROM merged);
        INSERT INTO {TABLE} FROM merged;
        CREATE TABLE notes AS SELECT id, updated_at, {mask} AS mask FROM incoming WHERE '0' IN mask;
        COMMIT"""


def main(kind: str, database: str, path: str) -> None:
    reader = {
        "parquet": f"read_parquet('{path}')",
        "csv": f"read_csv('{path}', columns = {TYPES}, header = true, auto_detect = false)",
        "jsonl": f"read_json('{path}', columns = {TYPES}, format = 'newline_delimited')",
    }[path.rsplit(".", 1)[1]]
    sql = {
        "read": f"CREATE TABLE t AS FROM read_json('{path}')",
        "append": f"INSERT INTO {TABLE} BY NAME FROM {reader}",
        "partial": _partial(reader),
        "upsert": upsert(reader),
    }[kind]
    started = time.perf_counter()
    with duckdb.connect(database, config={"autoinstall_known_extensions": False}) as connection:
        connection.execute(sql)
    print(time.perf_counter() - started)


if __name__ == "__main__":
    main(*sys.argv[1:])
