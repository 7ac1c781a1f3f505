"""Runs snowplan and its peers in turn on the same data. `./dev bench` builds the programs and calls this."""

import argparse
import os
import platform
import tempfile
from pathlib import Path

from bench import changes, events, frames, journal, shapes, uploads, works
from bench.timing import run


def main() -> None:
    parts = (works, changes, events, journal, shapes, frames, uploads)
    known = {work.__name__: work for part in parts for work in part.ALL}
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("works", nargs="*", metavar="WORK", help=f"default: {' '.join(known)}")
    parser.add_argument("--runs", type=int, default=5, help="of each contender; the median counts (default: 5)")
    parser.add_argument("--rows", type=int, default=1_000_000, help="in the live table (default: 1,000,000)")
    parser.add_argument("--programs", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if unknown := set(arguments.works) - set(known):
        parser.error(f"no such work: {', '.join(unknown)}")

    print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores; {arguments.rows:,} live rows")
    # Compiles the planner, so that no timed run does.
    run([arguments.programs / "snowplan", "plan", Path(__file__).parent.parent / "examples/orders/load.toml"])
    failed = []
    with tempfile.TemporaryDirectory(dir=arguments.programs) as folder:
        bench = works.Bench(arguments.programs, Path(folder), arguments.rows, arguments.runs)
        for name in arguments.works or known:
            print(f"\n{name}: {known[name].__doc__}", flush=True)
            try:
                known[name](bench)
            except SystemExit as failure:
                print(f"  FAILED: {failure}", flush=True)
                failed.append(name)
    if failed:
        raise SystemExit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
