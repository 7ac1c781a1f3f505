"""Staged files as a table: their records, and INFER_SCHEMA."""

from typing import Any

from sqlglot import exp

from standin import errors
from standin.files import columnar, records
from standin.files.formats import Format
from standin.files.stages import File, Location
from standin.query.program import Program, Result
from standin.syntax.cursor import check_options
from standin.syntax.tree import Node
from standin.values import types
from standin.values.cells import Row

METADATA = [
    ("METADATA$FILENAME", types.TEXT),
    ("METADATA$FILE_ROW_NUMBER", types.COUNT),
    ("METADATA$FILE_CONTENT_KEY", types.TEXT),
    ("METADATA$FILE_LAST_MODIFIED", types.NTZ),
    ("METADATA$START_SCAN_TIME", types.LTZ),
]


def may_stop_early(query: Node | None) -> bool:
    """Whether a LIMIT ends the scan: it does not if the rows must first be sorted, grouped or joined."""
    if query is None or not query.args.get("limit"):
        return False
    needs_all = any(query.args.get(clause) for clause in ("order", "group", "qualify", "distinct", "joins"))
    return not needs_all and not query.find(exp.Window, exp.AggFunc)


def _absent(program: Program, options: Format) -> str | None:
    """What a field beyond a record's last reads as. The manual does not say, so a file under the root switches it."""
    session = program.session
    switch = session.account.root / f"{''.join(session.namespace[:1])}.absent-is-empty"
    return "" if options["TYPE"] == "CSV" and not options["EMPTY_FIELD_AS_NULL"] and switch.exists() else None


def scan(
    program: Program, files: list[File], options: Format, width: int, exact: bool = False, full: bool = True
) -> Result:
    """The metadata columns, then $1 to $width. With `exact`, a record of another width is an error."""
    program.session.need_warehouse()
    program.session.reads.extend({"file": file.key, "full": full} for file in files)
    absent = _absent(program, options)
    kind = types.TEXT if options["TYPE"] == "CSV" else types.VARIANT
    if kind == types.VARIANT and width > 1:
        raise errors.compilation(
            "002019", f"{options['TYPE']} file format can produce one and only one column of type variant.", "0A000"
        )
    rows: list[Row] = []
    # Times that the statement does not read would make it unlike every earlier one.
    has_times = any(name in program.sql.upper() for name, _ in METADATA[3:])
    for file in files:
        times = (str(int(file.path.stat().st_mtime) * 10**9), str(program.now)) if has_times else (None, None)
        for number, fields in enumerate(records.read(file, options, width), 1):
            if exact and len(fields) != width:
                raise errors.SqlError(
                    "100080",
                    f"Number of columns in file ({len(fields)}) does not match that of the corresponding table "
                    f"({width})\n  File '{file.key}', row {number}",
                )
            padded = [*fields[:width], *[absent] * (width - len(fields))]
            rows.append((file.key, str(number), file.md5, *times, *padded))
    return Result([*METADATA, *((f"${index + 1}", kind) for index in range(width))], rows)


def infer_schema(program: Program, arguments: dict[str, Any]) -> Result:
    check_options(
        arguments,
        {"LOCATION": str, "FILE_FORMAT": str, "FILES": str | list, "IGNORE_CASE": bool, "MAX_FILE_COUNT": int},
    )
    if not {"LOCATION", "FILE_FORMAT"} <= arguments.keys():
        raise errors.compilation("000938", "INFER_SCHEMA needs LOCATION and FILE_FORMAT", "22023")
    location = Location(program.session, arguments["LOCATION"])
    options, names = location.format(arguments["FILE_FORMAT"]), arguments.get("FILES")
    if options["TYPE"] in ("CSV", "JSON"):
        raise errors.unsupported(f"INFER_SCHEMA of {options['TYPE']}")
    found: dict[str, list[tuple[str, bool, str]]] = {}
    for file in location.files(names=[names] if isinstance(names, str) else names)[: arguments.get("MAX_FILE_COUNT")]:
        with records.opened(file, options) as data:
            for name, kind, nullable in columnar.columns(data, options):
                found.setdefault(name.upper() if arguments.get("IGNORE_CASE") else name, []).append(
                    (kind, nullable, file.key)
                )
    rows = []
    for order, (name, sightings) in enumerate(found.items()):
        kinds, nullables, keys = zip(*sightings, strict=True)
        kind = kinds[0] if len(set(kinds)) == 1 else "VARIANT"
        rows.append((name, kind, nullables[0], f"$1:{name}::{kind}", ", ".join(keys), order))
    text = types.TEXT
    columns = {"COLUMN_NAME": text, "TYPE": text, "NULLABLE": types.BOOLEAN, "EXPRESSION": text, "FILENAMES": text}
    return Result.of(columns | {"ORDER_ID": types.COUNT}, rows)
