"""The Python package: merging a data frame, and being imported."""

import subprocess
import sys
from functools import partial
from pathlib import Path

from bench import data
from bench.timing import Command, Contender, median, race, run, verdict
from bench.works import Bench

_IMPORT = "import time; started = time.perf_counter(); import snowplan; print(time.perf_counter() - started)"


def _merging(loader: str, batch: Path, database: Path) -> Command:
    return [sys.executable, "-m", "bench.peers.from_pandas", loader, database, batch]


def frame(bench: Bench) -> None:
    """The large batch as a pandas frame, timed from when that is in memory and the loader is imported"""
    batch = data.write(data.batch_rows(bench.rows, bench.rows), bench.folder / "frame.parquet")
    seeds = {"snowplan": bench.seed, "dlt": bench.dlt_seed, "upsert": bench.seed}
    contenders = {name: Contender(seed, partial(_merging, name, batch), True) for name, seed in seeds.items()}
    costs = race(contenders, bench.folder, 2 * bench.runs)
    bench.assert_equal(*contenders)
    verdict("time against dlt", costs["snowplan"].seconds / costs["dlt"].seconds, 0.33)
    print(f"  the upsert's time against dlt: {costs['upsert'].seconds / costs['dlt'].seconds:.2f}")


def importing(bench: Bench) -> None:
    """`import snowplan`"""
    subprocess.run([sys.executable, "-c", "import snowplan"], check=True)
    cost = median([run([sys.executable, "-c", _IMPORT], times_itself=True) for _ in range(2 * bench.runs + 1)])
    verdict("milliseconds", 1000 * cost.seconds, 50)


ALL = (frame, importing)
