"""What remembered deletes, partial rows and history cost."""

import shutil
import sys
from pathlib import Path

import duckdb

from bench import data
from bench.timing import DATABASE, Contender, race, run, verdict
from bench.works import Bench

_RANKED = 'primary_keys = ["id"]\nreplication_keys = ["updated_at"]\n'
_DELETES = _RANKED + f'target_columns = {list(data.TYPES)}\ndeletes.column = "op"\ndeletes.values = ["d"]\n'


def _loading(bench: Bench, seed: Path, name: str, settings: str, source: Path) -> Contender:
    request = bench.folder / f"{name}.toml"
    request.write_text(f'table = "{data.TABLE}"\n{settings}\nsource.path = "{source}"\n')
    return Contender(seed, lambda into: [bench.programs / "snowplan", "load", request, "--duckdb", into])


def _after(first: Contender, folder: Path) -> Path:
    """The database that a load leaves, so that the timed one finds a memory."""
    first.run(folder)
    return folder


def remembered(bench: Bench) -> None:
    """The large batch with a tenth deletes, remembered against not"""
    marked = "SELECT *, if(hash(id, updated_at) % 10 = 0, 'd', 'u') AS op FROM ({})"
    early = data.write(marked.format(data.batch_rows(1000, bench.rows, 0)), bench.folder / "early.parquet")
    batch = data.write(marked.format(data.batch_rows(bench.rows, bench.rows)), bench.folder / "marked.parquet")
    remembering = _DELETES + "deletes.remember = true"
    seed = _after(_loading(bench, bench.seed, "early", remembering, early), bench.folder / "remembering-seed")
    contenders = {
        "plain": _loading(bench, seed, "plain", _DELETES, batch),
        "remembered": _loading(bench, seed, "remembered", remembering, batch),
    }
    costs = race(contenders, bench.folder, bench.runs)
    verdict("time against a plain merge", costs["remembered"].seconds / costs["plain"].seconds, 1.3)


def partial(bench: Bench) -> None:
    """The large batch with a third of two columns' cells unchanged, and another for its keys, against a plain merge"""
    gaps = ", ".join(f"if(hash(id, '{name}') % 3 = 0, NULL, {name}) AS {name}" for name in ("name", "amount"))
    early = data.write(data.live_rows(1000), bench.folder / "early.parquet")
    keeping = _RANKED + "unchanged.null = true"
    # Each goes on from its own loads: on a table that has a memory, a plain merge would have to keep it too.
    settings = {"plain": _RANKED, "partial": keeping}
    loads = {name: _loading(bench, bench.seed, f"{name}-0", own, early) for name, own in settings.items()}
    # Odd numbers update the same keys.
    for number, which in ((1, "first"), (3, "second")):
        rows = f"SELECT * REPLACE ({gaps}) FROM ({data.batch_rows(bench.rows, bench.rows, number)})"
        batch = data.write(rows, bench.folder / f"gaps-{number}.parquet")
        for name, own in settings.items():
            seed = _after(loads[name], bench.folder / f"{name}-seed-{number}")
            loads[name] = _loading(bench, seed, f"{name}-{number}", own, batch)
        # The first ratio lies near its target, where a few runs cannot tell it from noise.
        costs = race(loads, bench.folder, (5 if number == 1 else 1) * bench.runs)
        race({"by-hand": bench.by_hand("partial", batch)}, bench.folder, bench.runs)
        verdict(f"{which} batch: time against a plain merge", costs["partial"].seconds / costs["plain"].seconds, 2)


def history(bench: Bench) -> None:
    """A second snapshot of the table, a tenth changed and a fiftieth gone, against dlt's scd2"""
    live = data.live_rows(bench.rows)
    changed = f"SELECT * REPLACE (quantity + (id % 10 = 0)::BIGINT AS quantity) FROM ({live}) WHERE id % 50 <> 1"
    first, second = (data.write(rows, bench.folder / f"day-{n}.parquet") for n, rows in enumerate((live, changed)))
    settings = 'mode = "history"\nprimary_keys = ["id"]\nsnapshot.as_of = "2026-01-0{}"'
    empty = bench.folder / "empty"
    empty.mkdir()
    seed = _after(_loading(bench, empty, "first", settings.format(1), first), bench.folder / "history-seed")

    # dlt keeps its state by path, so it loads the first snapshot in the place where it will run.
    home = bench.folder / "dlt"
    shutil.rmtree(home, ignore_errors=True)
    home.mkdir()
    scd2 = [sys.executable, "-m", "bench.peers.with_dlt_scd2"]
    run([*scd2, home / DATABASE, first])
    contenders = {
        "snowplan": _loading(bench, seed, "second", settings.format(2), second),
        "dlt": Contender(home.rename(bench.folder / "scd2-seed"), lambda into: [*scd2, into, second]),
    }
    costs = race(contenders, bench.folder, bench.runs)
    shapes = set()
    for name, end in (("snowplan", "valid_to"), ("dlt", "_dlt_valid_to")):
        with duckdb.connect(bench.folder / name / DATABASE, read_only=True) as connection:
            shapes.add(connection.execute(f"SELECT count(*), count({end}), sum(quantity) FROM {data.TABLE}").fetchone())
    if len(shapes) > 1:
        raise SystemExit(f"the histories differ: {shapes}")
    verdict("time against dlt", costs["snowplan"].seconds / costs["dlt"].seconds, 0.5)


ALL = (remembered, partial, history)
