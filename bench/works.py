"""One function for each piece of work that has a target."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import duckdb

from bench import data
from bench.timing import DATABASE, Command, Contender, median, race, run, verdict

SMALL = 1_000


@dataclass
class Bench:
    programs: Path
    folder: Path
    rows: int
    runs: int

    @cached_property
    def seed(self) -> Path:
        return data.database(data.live_rows(self.rows), self.folder / "seed" / DATABASE).parent

    @cached_property
    def dlt_seed(self) -> Path:
        """dlt needs its own state, so it loads the live rows itself, in the place where it will run."""
        home = self.folder / "dlt"
        home.mkdir()
        rows = data.write(data.live_rows(self.rows), self.folder / "live.parquet")
        run(_peer("with_dlt", home / DATABASE, rows))
        with duckdb.connect(home / DATABASE) as connection:
            connection.execute("TRUNCATE main_staging.t; CHECKPOINT")
        return home.rename(self.folder / "dlt-seed")

    def snowplan(self, seed: Path, source: Path, *flags: str) -> Contender:
        request = data.request(source.with_name(f"{source.name}.toml"), source)
        return Contender(seed, lambda into: [self.programs / "snowplan", "load", request, "--duckdb", into, *flags])

    def by_hand(self, kind: str, source: Path) -> Contender:
        return Contender(self.seed, lambda into: _peer("hand_written", kind, into, source), times_itself=True)

    def against_peers(self, count: int, extension: str, target: float) -> None:
        rows = data.batch_rows(count, self.rows)
        batch = data.write(rows, self.folder / f"batch-{count}.{extension}")
        winners = data.write(data.winning_rows(rows), self.folder / f"winners-{count}.{extension}")
        contenders = {
            "snowplan": self.snowplan(self.seed, batch),
            "upsert": self.by_hand("upsert", batch),
            "duckle": Contender(self.seed, lambda into: _peer("with_duckle", into, winners)),
        }
        if extension == "parquet":
            contenders["dlt"] = Contender(self.dlt_seed, lambda into: _peer("with_dlt", into, batch))
        # The ratio of these two is held to a few per cent, which a few runs cannot tell from noise.
        rivals = {name: contenders[name] for name in ("snowplan", "upsert")}
        others = {name: own for name, own in contenders.items() if name not in rivals}
        costs = race(rivals, self.folder, (20 if count == SMALL else 5) * self.runs)
        costs |= race(others | {"append": self.by_hand("append", batch)}, self.folder, self.runs)
        self.assert_equal(*contenders)
        ratios = {name: costs["snowplan"].seconds / cost.seconds for name, cost in costs.items() if name != "snowplan"}
        verdict("time against the upsert", ratios.pop("upsert"), target)
        print("  time against " + ", ".join(f"{name}: {ratio:.2f}" for name, ratio in ratios.items()))

    def assert_equal(self, *names: str) -> None:
        found = {name: data.fingerprint(self.folder / name / DATABASE) for name in names}
        if len(set(found.values())) > 1:
            raise SystemExit(f"the tables differ: {found}")
        print("  the tables are equal")


def _peer(module: str, *arguments: str | Path) -> Command:
    return [sys.executable, "-m", f"bench.peers.{module}", *arguments]


def large(bench: Bench) -> None:
    """A Parquet batch as large as the table"""
    bench.against_peers(bench.rows, "parquet", 1)


def small(bench: Bench) -> None:
    """A Parquet batch of 1,000 rows"""
    bench.against_peers(SMALL, "parquet", 2.2)


def csv(bench: Bench) -> None:
    """The large batch as CSV"""
    bench.against_peers(bench.rows, "csv", 1.15)


def jsonl(bench: Bench) -> None:
    """The large batch as JSON Lines"""
    bench.against_peers(bench.rows, "jsonl", 1.15)


def tenfold(bench: Bench) -> None:
    """Ten times the table and the batch"""
    rows = 10 * bench.rows
    seed = data.database(data.live_rows(rows), bench.folder / "tenfold-seed" / DATABASE).parent
    batch = data.write(data.batch_rows(rows, rows), bench.folder / "tenfold.parquet")
    usual = data.write(data.batch_rows(bench.rows, bench.rows), bench.folder / "onefold.parquet")
    contenders = {
        "onefold": bench.snowplan(bench.seed, usual),
        "tenfold": bench.snowplan(seed, batch),
        "in-1GB": bench.snowplan(seed, batch, "--memory-limit", "1GB"),
    }
    costs = race(contenders, bench.folder, min(bench.runs, 3))
    bench.assert_equal("tenfold", "in-1GB")
    verdict("time against onefold", costs["tenfold"].seconds / costs["onefold"].seconds, 12)


def files(bench: Bench) -> None:
    """1,000 files of 100 rows, against 100 of them"""
    for extension in ("parquet", "csv", "jsonl"):
        contenders = {}
        for count in (100, 1000):
            folder = bench.folder / f"{count}-{extension}-files"
            folder.mkdir()
            with duckdb.connect() as connection:
                connection.execute(f"CREATE TABLE batch AS {data.batch_rows(100 * count, bench.rows)}")
                for n in range(count):
                    connection.execute(f"COPY (FROM batch LIMIT 100 OFFSET {100 * n}) TO '{folder}/{n:04}.{extension}'")
            contenders[f"{count}-{extension}"] = bench.snowplan(bench.seed, folder)
        few, many = race(contenders, bench.folder, bench.runs).values()
        verdict(f"{extension}: time for ten times the files", many.seconds / few.seconds, 10)


def columns(bench: Bench) -> None:
    """2,000 rows of 1,000 columns, against 100 of them"""
    for extension in ("parquet", "csv"):
        contenders = {}
        for count in (100, 1000):
            values = ", ".join(f"{'range' if n % 2 else 'md5(range::VARCHAR)'} AS c{n}" for n in range(count - 2))
            live, batch = (
                f"SELECT range AS id, {age} AS updated_at, {values} FROM range({age * 1000}, {age * 1000 + 2000})"
                for age in (0, 1)
            )
            name = f"{count}-{extension}"
            seed = data.database(live, bench.folder / f"wide-{name}" / DATABASE).parent
            contenders[name] = bench.snowplan(seed, data.write(batch, bench.folder / f"wide-{count}.{extension}"))
        few, many = race(contenders, bench.folder, bench.runs).values()
        verdict(f"{extension}: time for ten times the columns", many.seconds / few.seconds, 10)


def repeated(bench: Bench) -> None:
    """200 loads of 1,000 rows, one after another"""
    database = Path(shutil.copytree(bench.seed, bench.folder / "repeated")) / DATABASE
    costs = []
    for number in range(1, 201):
        batch = data.write(data.batch_rows(SMALL, bench.rows, number), bench.folder / "next.parquet")
        costs.append(run(bench.snowplan(bench.seed, batch).command(database)))
    first, last = median(costs[:9]), median(costs[-9:])
    print(f"  the first nine: {first}\n  the last nine: {last}\n  the slowest: {max(c.seconds for c in costs):.3f} s")
    verdict("time of the last against the first", last.seconds / first.seconds, 1.5)
    fresh = bench.folder / "fresh.duckdb"
    with duckdb.connect(database) as connection:
        connection.execute(f"ATTACH '{fresh}' AS fresh; COPY FROM DATABASE live TO fresh")
    verdict("size against a fresh copy", database.stat().st_size / fresh.stat().st_size, 2)


def planning(bench: Bench) -> None:
    """Planning 50 columns in a warm host"""
    # It is built beside the program, and so linked to DuckDB too.
    library = dict.fromkeys(("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"), os.environ["DUCKDB_LIB_DIR"])
    hosted, native = map(float, subprocess.check_output([bench.programs / "examples/planning"], env=library).split())
    print(f"  sandboxed: {hosted:.2f} ms\n  native: {native:.2f} ms")
    verdict("time against native", hosted / native, 3)


def startup(bench: Bench) -> None:
    """`snowplan plan` with compiled code cached, against importing dlt"""
    request = Path(__file__).parent.parent / "examples/orders/load.toml"
    facts = bench.folder / "facts.json"
    snowplan = bench.programs / "snowplan"
    facts.write_bytes(subprocess.check_output([snowplan, "facts", request, "--duckdb", bench.folder / "empty.duckdb"]))
    commands: dict[str, Command] = {
        "import dlt": [sys.executable, "-c", "import dlt"],
        "plan --facts": [snowplan, "plan", request, "--facts", facts],
        "plan, reading the files": [snowplan, "plan", request],
    }
    rounds = [{name: run(command) for name, command in commands.items()} for _ in range(2 * bench.runs + 1)]
    costs = {name: median([own[name] for own in rounds]) for name in commands}
    for name, cost in costs.items():
        print(f"  {name}: {cost}")
    for name in list(commands)[1:]:
        verdict(f"{name} against import dlt", costs[name].seconds / costs["import dlt"].seconds, 0.1)


ALL = (large, small, csv, jsonl, tenfold, files, columns, repeated, planning, startup)
