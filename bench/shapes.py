"""Awkward shapes of input beside their plain twins, each at its usual size and ten times that."""

import json
import shutil
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import duckdb

from bench import data
from bench.timing import DATABASE, Command, Contender, race, run, verdict
from bench.works import Bench

# Fills a folder for a size: the files go in `in/`, and any database in `seed/`. Gives the request's settings.
Maker = Callable[[Path, int], str]

_REFUSED = """
import subprocess, sys
done = subprocess.run(sys.argv[2:], capture_output=True, text=True)
sys.exit(0 if done.returncode == 1 and sys.argv[1] in done.stderr else f"it was not refused: {done.stderr}")
"""


def _load(bench: Bench, folder: Path, database: Path) -> Command:
    return [bench.programs / "snowplan", "load", folder / "load.toml", "--duckdb", database]


def _contender(bench: Bench, folder: Path, make: Maker, size: int, refusal: str) -> Contender:
    for name in ("in", "seed"):
        (folder / name).mkdir(parents=True)
    (folder / "load.toml").write_text(f'table = "t"\nsource.path = "in/"\n{make(folder, size)}\n')
    start: Command = [sys.executable, "-S", "-c", _REFUSED, refusal] if refusal else []
    return Contender(folder / "seed", lambda into: [*start, *_load(bench, folder, into)])


def _content(database: Path) -> object:
    with duckdb.connect(database, read_only=True) as connection:
        return connection.execute("SELECT count(*), sum(hash(t)) FROM t").fetchone()


def _compare(
    bench: Bench, unit: str, usual: int, plain: Maker, refusal: str = "", is_alike: bool = True, **awkward: Maker
) -> None:
    """Each awkward twin must give the `refusal`, or else, if it `is_alike`, the plain one's table."""
    seconds: dict[str, list[float]] = {name: [] for name in awkward}
    for size, runs in ((usual, bench.runs), (10 * usual, min(bench.runs, 3))):
        print(f" {size:,} {unit}", flush=True)
        home = bench.folder / "shapes"
        contenders = {"plain": _contender(bench, home / "plain", plain, size, "")}
        contenders |= {name: _contender(bench, home / name, make, size, refusal) for name, make in awkward.items()}
        costs = race(contenders, home / "loaded", runs)
        tables = {_content(home / "loaded" / name / DATABASE) for name in contenders if is_alike and not refusal}
        if len(tables) > 1:
            raise SystemExit("the tables differ")
        for name in awkward:
            verdict(f"{name}: time against plain", costs[name].seconds / costs["plain"].seconds, 3)
            seconds[name].append(costs[name].seconds)
        shutil.rmtree(home)
    for name, (small, large) in seconds.items():
        verdict(f"{name}: time for ten times the {unit}", large / small, 12)


def _write(path: Path, lines: Iterable[str], encoding: str = "utf-8") -> None:
    path.write_text("".join(f"{line}\n" for line in lines), encoding=encoding)


def _header(columns: int) -> str:
    return ";".join(f"c{n}" for n in range(columns))


def _spelled(mark: str, day: str, folder: Path, rows: int) -> str:
    numbers = [f"replace({name}::DECIMAL(18,2)::VARCHAR, '.', '{mark}') AS {name}" for name in ("amount", "score")]
    dates = [f"strftime(born, '{day}') AS born", f"strftime(updated_at + to_days(20), '{day} %H:%M:%S') AS updated_at"]
    with duckdb.connect() as connection:
        query = f"SELECT * REPLACE ({', '.join(numbers + dates)}) FROM ({data.live_rows(rows)})"
        connection.execute(f"COPY ({query}) TO '{folder}/in/a.csv' (DELIMITER ';')")
    return ""


def spellings(bench: Bench) -> None:
    """A first load of CSV with two columns of decimal commas, or two of day-first dates"""
    iso = "%Y-%m-%d"
    commas, day_first = partial(_spelled, ",", iso), partial(_spelled, ".", "%d.%m.%Y")
    _compare(bench, "rows", bench.rows // 4, partial(_spelled, ".", iso), commas=commas, day_first=day_first)


def _fractions(mark: str, folder: Path, columns: int) -> str:
    _write(folder / "in/a.csv", [_header(columns), *[";".join([f"0{mark}25"] * columns)] * 10])
    return ""


def wide_commas(bench: Bench) -> None:
    """Ten rows with a decimal comma in every column"""
    _compare(bench, "columns", 300, partial(_fractions, "."), commas=partial(_fractions, ","))


def _integers(rejects: int, folder: Path, columns: int) -> str:
    with duckdb.connect(folder / "seed" / DATABASE) as connection:
        connection.execute(f"CREATE TABLE t ({', '.join(f'c{n} BIGINT' for n in range(columns))})")
    rows = [";".join([value] * columns) for value in ["12"] * 10 + ["NA"] * rejects]
    _write(folder / "in/a.csv", [_header(columns), *rows])
    return "max_rejects = 1"


def wide_reject(bench: Bench) -> None:
    """Ten rows of integers for a live table, and one of NA that is rejected"""
    _compare(bench, "columns", 200, partial(_integers, 0), rejected=partial(_integers, 1))


def _gapped(settings: str, folder: Path, columns: int) -> str:
    with duckdb.connect(folder / "seed" / DATABASE) as connection:
        zeros = ", ".join(f"0::BIGINT AS c{n}" for n in range(2, columns))
        connection.execute(f"CREATE TABLE t AS SELECT range AS c0, 0::BIGINT AS c1, {zeros} FROM range(200)")
    gap = "" if settings else "0"
    rows = ([str(key), "1", *(gap if (key + n) % 3 else "7" for n in range(2, columns))] for key in range(200))
    _write(folder / "in/a.csv", [_header(columns), *map(";".join, rows)])
    return f'primary_keys = ["c0"]\nreplication_keys = ["c1"]\n{settings}'


def wide_partial(bench: Bench) -> None:
    """200 rows that leave two thirds of their cells unchanged, against whole ones"""
    _compare(bench, "columns", 300, partial(_gapped, ""), partial=partial(_gapped, "unchanged.null = true"))


def _daily(turnover: int, folder: Path, days: int) -> str:
    rows = f"SELECT DATE '2020-01-01' + day::INTEGER AS day, {turnover} * day + n AS id, id % 7 AS state"
    data.write(f"{rows} FROM range({days}) AS days (day), range(1000) AS keys (n)", folder / "in/a.parquet")
    return 'mode = "history"\nprimary_keys = ["id"]\nsnapshot.as_of.column = "day"'


def turnover(bench: Bench) -> None:
    """History from daily snapshots of 1,000 keys, a fifth of them new each day, against keys that stay"""
    _compare(bench, "days", 150, partial(_daily, 0), is_alike=False, turning=partial(_daily, 200))


def _scattered(rows_in_file: int, folder: Path, pairs: int) -> str:
    for start in range(0, 2 * pairs, rows_in_file):
        rows = (";".join([str(n)] * 300) for n in range(start, min(start + rows_in_file, 2 * pairs)))
        _write(folder / f"in/{start:06}.csv", [_header(300), *rows])
    return ""


def wide_files(bench: Bench) -> None:
    """Files of 300 columns and two rows, against the same rows in one"""
    _compare(bench, "files", 1000, partial(_scattered, sys.maxsize), scattered=partial(_scattered, 2))


def _accented(encoding: str, folder: Path, files: int) -> str:
    for file in range(files):
        name = "Café Müller" if file % 5 else "Ann Lee"
        _write(folder / f"in/{file:06}.csv", ["id,name", *(f"{10 * file + n},{name}" for n in range(10))], encoding)
    return f'source.encoding = "{encoding}"'


def encodings(bench: Bench) -> None:
    """Small files in Windows-1252, a fifth of them all ASCII, against UTF-8"""
    _compare(bench, "files", 1000, partial(_accented, "utf-8"), windows_1252=partial(_accented, "cp1252"))


def _keyed(distinct: int, folder: Path, records: int) -> str:
    _write(folder / "in/a.jsonl", (json.dumps({"id": n, f"k{n % distinct}": 1}) for n in range(records)))
    return ""


def sparse_keys(bench: Bench) -> None:
    """JSON records of two keys, 9,000 of them distinct, which are refused"""
    _compare(bench, "records", 10_000, partial(_keyed, 1), "new columns", sparse=partial(_keyed, 9000))


def _documents(shift: int, folder: Path, files: int) -> str:
    for file in range(files):
        _write(
            folder / f"in/{file:06}.json", [json.dumps({"id": file} | {f"k{shift * file + n}": 1 for n in range(1000)})]
        )
    return ""


def too_wide(bench: Bench) -> None:
    """JSON files of 1,000 distinct keys each, which are refused, against the same keys in each"""
    _compare(bench, "files", 300, partial(_documents, 0), "10000 columns", distinct=partial(_documents, 1000))


def tracked(bench: Bench) -> None:
    """One new file, with many recorded as loaded, against one"""

    def make(share: int, folder: Path, entries: int) -> str:
        _write(folder / "in/first.csv", ["id", "1"])
        _write(folder / "load.toml", ['table = "t"', 'source.path = "in/"'])
        run(_load(bench, folder, folder / "seed" / DATABASE))
        with duckdb.connect(folder / "seed" / DATABASE) as connection:
            others = "'in/' || n || '.csv' AS file_name, '5:' || md5(n::VARCHAR) AS content_id"
            rows = (
                f"SELECT own.* REPLACE ({others}) FROM _snowplan_files AS own, range({share * entries}) AS numbers (n)"
            )
            connection.execute(f"INSERT INTO _snowplan_files {rows}")
        _write(folder / "in/new.csv", ["id", "2"])
        return ""

    _compare(bench, "entries", bench.rows // 10, partial(make, 0), many=partial(make, 1))


ALL = (
    spellings,
    wide_commas,
    wide_reject,
    wide_partial,
    turnover,
    wide_files,
    encodings,
    sparse_keys,
    too_wide,
    tracked,
)
