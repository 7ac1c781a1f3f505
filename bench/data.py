"""The live table and the batches. Everything is derived from row numbers, so each run sees the same data."""

from pathlib import Path

import duckdb

TABLE = "main.t"
TYPES = {
    "id": "BIGINT",
    "updated_at": "TIMESTAMP",
    "name": "VARCHAR",
    "email": "VARCHAR",
    "country": "VARCHAR",
    "amount": "DECIMAL(18,2)",
    "score": "DOUBLE",
    "quantity": "BIGINT",
    "active": "BOOLEAN",
    "born": "DATE",
}


def _rows(keys: str) -> str:
    """Ten columns for each `id` and `age`, in days after the live rows were written."""
    return f"""
        SELECT id, TIMESTAMP '2025-01-01' + to_days(age::INTEGER) + to_seconds(id % 86400) AS updated_at,
            'customer ' || h % 100000 AS name, 'user' || id || '@example.com' AS email,
            ['NO', 'DE', 'FR', 'US', 'JP', 'BR'][1 + h % 6] AS country,
            ((h % 1000000) / 100)::DECIMAL(18,2) AS amount, (h % 1000003) / 7 AS score, h % 500 AS quantity,
            h % 3 = 0 AS active, DATE '1960-01-01' + (h % 20000)::INTEGER AS born
        FROM (SELECT *, (hash(id, age) >> 1)::BIGINT AS h FROM ({keys}))"""


def live_rows(count: int) -> str:
    return _rows(f"SELECT range AS id, 0 AS age FROM range({count})")


def batch_rows(count: int, live: int, number: int = 1) -> str:
    """Half updates, spread over the table, a tenth duplicates of those, and new keys; all shuffled.

    One update in fifty is older than its live row. Each `number` gives other keys and later times.
    """
    updates, step = count // 2, max(live // (count // 2), 1)
    keys = f"""
        SELECT range * {step} + {number % step} AS id, if(range % 50 = 49, -1, {2 * number}) AS age
        FROM range({updates})
        UNION ALL SELECT range * 5 * {step} + {number % step}, {2 * number + 1} FROM range({count // 10})
        UNION ALL SELECT {live + (number - 1) * count} + range, 0 FROM range({count - updates - count // 10})"""
    return f"{_rows(keys)} ORDER BY hash(id, age, 7)"


def winning_rows(batch: str) -> str:
    """Those that change the table, for a peer that neither deduplicates nor compares ranks."""
    newest = "row_number() OVER (PARTITION BY id ORDER BY updated_at DESC) = 1"
    return f"FROM ({batch}) WHERE updated_at >= '2025-01-01' QUALIFY {newest}"


def write(rows: str, path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with duckdb.connect() as connection:
        connection.execute(f"COPY ({rows}) TO '{path}'")
    return path


def database(rows: str, path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    # The format of the files that snowplan creates, which Duckle's older DuckDB can open too.
    with duckdb.connect(path, config={"storage_compatibility_version": "v1.4.0"}) as connection:
        connection.execute(f"CREATE TABLE {TABLE} AS {rows}")
    return path


def request(path: Path, source: Path) -> Path:
    text = f"""table = "{TABLE}"
primary_keys = ["id"]
replication_keys = ["updated_at"]
source.path = "{source}"
"""
    path.write_text(text)
    return path


def fingerprint(path: Path) -> object:
    """Equal for two databases whose tables hold the same rows."""
    with duckdb.connect(path, read_only=True) as connection:
        values = ", ".join(f"{name}::{kind}" for name, kind in TYPES.items())
        return connection.execute(f"SELECT count(*), sum(hash({values})) FROM {TABLE}").fetchone()
