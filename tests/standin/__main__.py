"""Serves until standard input closes, so that the server never outlives the test that started it."""

import argparse
import gc
import json
import logging
import os
import sys
import threading
from pathlib import Path

from standin.wire import server


def main() -> None:
    parser = argparse.ArgumentParser(prog="standin", description="A stand-in for Snowflake, on loopback.")
    parser.add_argument("--root", type=Path, required=True, help="the folder that holds staged files")
    parser.add_argument("--answers", type=Path, help="a folder that keeps DuckDB's answers for later runs")
    options = parser.parse_args()
    root = options.root.resolve()
    answers = options.answers or root / "answers"
    answers.mkdir(parents=True, exist_ok=True)
    logging.getLogger("sqlglot").setLevel(logging.ERROR)
    # Generated SQL nests deeply, and macOS gives a thread little stack.
    sys.setrecursionlimit(20_000)
    threading.stack_size(64 << 20)
    # Syntax trees are many small objects, which the collector would keep walking.
    gc.freeze()
    gc.set_threshold(50_000)
    print(json.dumps({"port": server.start(root, answers)}), flush=True)
    sys.stdin.buffer.read()
    os._exit(0)  # without waiting for statements that are held or running


if __name__ == "__main__":
    main()
