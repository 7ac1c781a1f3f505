"""Parses Snowflake statements with sqlfluff. Each line of input is a JSON list of them, and is answered by a line
with a JSON list of the faults.

sqlfluff is slow, even with its parser in Rust, which it uses where sqlfluffrs is installed. So the shapes that have
parsed are remembered in the folder that the one argument names.
"""

import hashlib
import json
import re
import sys
from pathlib import Path

import sqlfluff
from sqlfluff.core import FluffConfig, Linter

# Valid Snowflake that sqlfluff rejects, by name. Each is rewritten, so that the rest of its statement is still checked.
FALSE_ALARMS = {
    "temporary file format": (r"TEMPORARY FILE FORMAT", "FILE FORMAT"),
    "question mark as a bind variable": (r"(?<=[( ])\?(?=[,)\s])", "''"),
    "empty NULL_IF list for Parquet": (r"(TYPE = PARQUET[^)]*NULL_IF = \()\)", r"\1'')"),
}

QUOTED = re.compile(r"""'(?:[^'\\]|\\.|'')*'|"(?:[^"]|"")*"|\d+""")
LINTER = Linter(
    config=FluffConfig(
        overrides={"dialect": "snowflake", "templater": "raw", "max_parse_nodes": 0, "max_parse_depth": 0}
    )
)


def faults(statement: str) -> str:
    for pattern, replacement in FALSE_ALARMS.values():
        statement = re.sub(pattern, replacement, statement)
    violations = LINTER.parse_string(statement + "\n").violations
    return f"{statement}\n-- {violations[0].desc()}\n" if violations else ""


def shape(statement: str) -> str:
    """Statements that differ only inside quotes, or in a number, are the same to the grammar."""
    return QUOTED.sub(lambda found: found[0][0] if found[0][0] in "'\"" else "0", statement)


def main() -> None:
    checker = sqlfluff.__version__.encode() + Path(__file__).read_bytes()
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for line in sys.stdin:
        found = []
        for statement in json.loads(line):
            mark = folder / hashlib.sha256(checker + shape(statement).encode()).hexdigest()
            if mark.exists():
                continue
            if fault := faults(statement):
                found.append(fault)
            else:
                mark.touch()
        print(json.dumps(found), flush=True)


if __name__ == "__main__":
    main()
