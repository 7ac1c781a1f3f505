"""What a journal costs, and that reading it does not cost by its size."""

from pathlib import Path

from bench import data
from bench.timing import DATABASE, Contender, race, run, verdict
from bench.works import SMALL, Bench


def _request(source: Path) -> Path:
    path = data.request(source.with_name(f"journaled-{source.stem}.toml"), source)
    path.write_text(f"journal_days = 30\n{path.read_text()}")
    return path


def _command(bench: Bench, seed: Path, *arguments: str | Path) -> Contender:
    return Contender(seed, lambda into: [bench.programs / "snowplan", *arguments, "--duckdb", into])


def journal(bench: Bench) -> None:
    """The large batch with a journal, against none"""
    batch = data.write(data.batch_rows(bench.rows, bench.rows), bench.folder / "journal.parquet")
    contenders = {
        "plain": bench.snowplan(bench.seed, batch),
        "journaled": _command(bench, bench.seed, "load", _request(batch)),
    }
    costs = race(contenders, bench.folder, bench.runs)
    bench.assert_equal(*contenders)
    verdict("time against a plain merge", costs["journaled"].seconds / costs["plain"].seconds, 1.7)


def undo(bench: Bench) -> None:
    """`why` of a key and the undo of a small run, in a table and a journal of ten times the size"""
    contenders: dict[str, dict[str, Contender]] = {"why": {}, "undo": {}}
    for rows in (bench.rows // 10, bench.rows):
        seed = data.database(data.live_rows(rows), bench.folder / f"journal-{rows}" / DATABASE).parent
        for number, count in enumerate((rows, SMALL), 1):
            request = _request(data.write(data.batch_rows(count, rows, number), bench.folder / f"run-{number}.parquet"))
            run([bench.programs / "snowplan", "load", request, "--duckdb", seed / DATABASE])
        contenders["why"][f"why-{rows}"] = _command(bench, seed, "why", request, "id=1")
        contenders["undo"][f"undo-{rows}"] = _command(bench, seed, "undo", request)
    for name, sizes in contenders.items():
        small, large = race(sizes, bench.folder, bench.runs).values()
        verdict(f"{name}: time for ten times the rows", large.seconds / small.seconds, 2)


ALL = (journal, undo)
