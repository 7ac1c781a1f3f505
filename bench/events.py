"""What a change log costs, against DuckDB only reading it."""

import gzip
import json
from itertools import count, islice
from pathlib import Path

from bench.timing import Contender, race, verdict
from bench.works import Bench

_CAPTURE = Path(__file__).parent.parent / "tests/captures/pg-types/events.jsonl.gz"
_EVENTS = 24_000


def write_log(path: Path, events: int, has_schemas: bool) -> Path:
    """The log that Debezium wrote, again and again with other ids. Gives its request."""
    lines = [line for line in gzip.decompress(_CAPTURE.read_bytes()).splitlines() if json.loads(line)]
    with path.open("w", encoding="utf-8") as file:
        for turn, line in islice(((turn, line) for turn in count() for line in lines), events):
            event = json.loads(line)
            for row in filter(None, (event["payload"]["before"], event["payload"]["after"])):
                row["id"] += 10_000 * turn
            written = event if has_schemas else event["payload"]
            print(json.dumps(written, separators=(",", ":"), ensure_ascii=False), file=file)
    request = path.with_suffix(".toml")
    request.write_text(f'table = "t"\nprimary_keys = ["id"]\nsource.path = "{path}"\nsource.changes = "debezium"\n')
    return request


def _costs(bench: Bench, events: int, has_schemas: bool, runs: int) -> tuple[float, float]:
    log, empty = bench.folder / "events.jsonl", bench.folder / "no-database"
    empty.mkdir(exist_ok=True)
    request = write_log(log, events, has_schemas)
    print(f" {events:,} events {'with' if has_schemas else 'without'} schemas, {log.stat().st_size / 1e6:.0f} MB")
    contenders = {
        "snowplan": Contender(empty, lambda into: [bench.programs / "snowplan", "load", request, "--duckdb", into]),
        "read_json": Contender(empty, bench.by_hand("read", log).command, times_itself=True),
    }
    own, read = race(contenders, bench.folder, runs).values()
    return own.seconds, read.seconds


def debezium(bench: Bench) -> None:
    """A first load of Debezium's events of 17 columns"""
    for has_schemas, target in ((True, 2), (False, 5)):
        own, read = _costs(bench, _EVENTS, has_schemas, bench.runs)
        verdict("time against read_json", own / read, target)
        _costs(bench, 1, has_schemas, 1)
        verdict("time for ten times the events", _costs(bench, 10 * _EVENTS, has_schemas, 1)[0] / own, 12)


ALL = (debezium,)
