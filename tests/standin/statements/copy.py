"""COPY INTO a table."""

from collections import Counter
from typing import Any

from sqlglot import exp

from standin import errors
from standin.catalog.objects import Column
from standin.files.formats import Format
from standin.files.stages import Location
from standin.query import coercion, functions, select, sources, staged
from standin.query.program import Expr, Program, Result, literal
from standin.statements import dml
from standin.syntax import tree
from standin.syntax.cursor import Cursor, check_options, keyword
from standin.values import types

# The manual's list for transformations, with the conversion functions that it allows as a group.
_FUNCTIONS = """ARRAY_CONSTRUCT ARRAY_SIZE ASCII CEIL CHECK_JSON CHECK_XML CHR CHAR CONCAT CONVERT_TIMEZONE ENDSWITH
EQUAL_NULL FLOOR GET GET_PATH HEX_DECODE_STRING HEX_ENCODE IFF IFNULL IS_ARRAY IS_BOOLEAN IS_DECIMAL IS_INTEGER
IS_NULL_VALUE IS_OBJECT IS_TIME IS_TIMESTAMP_LTZ IS_TIMESTAMP_NTZ IS_TIMESTAMP_TZ LENGTH LEN LPAD LTRIM MD5 MD5_HEX
NULLIF NVL NVL2 OBJECT_CONSTRUCT PARSE_IP PARSE_JSON PARSE_URL PARSE_XML RANDOM REGEXP_REPLACE REGEXP_SUBSTR REPLACE
REVERSE RPAD RTRIM SPLIT SPLIT_PART STARTSWITH SUBSTR SUBSTRING TO_ARRAY TO_BINARY TO_BOOLEAN TO_CHAR TO_VARCHAR
TO_DATE DATE TO_DECIMAL TO_NUMBER TO_NUMERIC TO_DOUBLE TO_OBJECT TO_TIME TIME TO_TIMESTAMP TO_TIMESTAMP_LTZ
TO_TIMESTAMP_NTZ TO_TIMESTAMP_TZ TO_VARIANT TRIM TRY_HEX_DECODE_STRING TRY_TO_BINARY TRY_TO_BOOLEAN TRY_TO_DATE
TRY_TO_DECIMAL TRY_TO_NUMBER TRY_TO_NUMERIC TRY_TO_DOUBLE TRY_TO_TIME UNICODE UUID_STRING XMLGET"""
_ALLOWED = frozenset(_FUNCTIONS.split())
# An account refuses arithmetic. The rest are not in the manual's list either, so nothing may depend on them.
_OPERATORS = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.And, exp.Or, exp.In)
_OPTIONS = {
    "FILES": list,
    "PATTERN": str,
    "FILE_FORMAT": dict | str | tuple,
    "ON_ERROR": str | tuple,
    "FORCE": bool,
    "PURGE": bool,
    "LOAD_UNCERTAIN_FILES": bool,
    "RETURN_FAILED_ONLY": bool,
    "TRUNCATECOLUMNS": bool,
    "ENFORCE_LENGTH": bool,
    "MATCH_BY_COLUMN_NAME": str | tuple,
}
_IMPLEMENTED = {"ON_ERROR": "ABORT_STATEMENT", "TRUNCATECOLUMNS": "FALSE", "ENFORCE_LENGTH": "TRUE"}
_IMPLEMENTED |= {"MATCH_BY_COLUMN_NAME": "NONE"}
_RESULT = {"file": types.TEXT, "status": types.TEXT}
_RESULT |= dict.fromkeys(("rows_parsed", "rows_loaded", "error_limit", "errors_seen"), types.INTEGER)
_RESULT |= {"first_error": types.TEXT, "first_error_line": types.INTEGER, "first_error_character": types.INTEGER}
_RESULT |= {"first_error_column_name": types.TEXT}


def _transform(sql: str) -> tree.Node:
    query = tree.parse(sql)
    clauses = {key for key, value in query.args.items() if value}
    stage = query.args["from_"].this if clauses == {"expressions", "from_"} else None
    if not stage or not sources.is_stage(stage) or len(list(query.find_all(exp.Select))) > 1:
        raise errors.compilation(
            "002098", "COPY statement only supports simple SELECT from stage statements for import.", "0A000"
        )
    tree.only(stage, "this", "alias", "format", "pattern")
    if operator := query.find(*_OPERATORS):
        raise errors.SqlError(
            "002300", f"SQL Compilation error: Function '{operator.key.upper()}' not supported within a COPY", "0A000"
        )
    for call in query.find_all(exp.Anonymous, exp.RegexpLike, exp.Collate):
        name = call.name.upper() if isinstance(call, exp.Anonymous) else call.key.upper()
        if name not in _ALLOWED or (name in ("TRY_TO_DATE", "TRY_TO_TIME") and len(call.expressions) > 1):
            raise errors.SqlError(
                "002300", f"SQL Compilation error: Function '{name}' not supported within a COPY", "0A000"
            )
    return query


def _options(cursor: Cursor, transforms: bool) -> dict[str, Any]:
    options = cursor.options()
    cursor.end()
    check_options(options, _OPTIONS)
    if transforms and keyword(options.get("MATCH_BY_COLUMN_NAME", "NONE")) != "NONE":
        raise errors.compilation("002099", "match_by_column_name is not supported with copy transform", "0A000")

    if options.get("FILES") == []:
        raise errors.syntax("unexpected ')'.")
    return options


def _loaded(program: Program, value: Expr, column: Column, file_format: Format) -> Expr:
    """Text is read into a column by the file format's rules, which are not those of a cast."""
    if value.type.family == "text":
        if column.type.family in types.SEMI_STRUCTURED:
            return functions.call(program, "PARSE_JSON", [value])
        model = file_format.get(f"{column.type.family.split('_')[0].upper()}_FORMAT", "AUTO")
        if model != "AUTO":
            return coercion.cast(program, value, column.type, literal(model, types.TEXT))
    return value


def copy(program: Program, cursor: Cursor) -> Result:
    session = program.session
    name = cursor.name()
    names = cursor.listed(cursor.identifier) if cursor.at("(") else []
    cursor.expect("FROM")
    transforms = bool(cursor.accept("("))
    if transforms:
        query = _transform(cursor.text_until())
        cursor.expect(")")
        stage = query.args["from_"].this
    else:
        stage = exp.Table(this=exp.Literal.string(cursor.location()))
    options = _options(cursor, transforms)
    table, snapshot = dml.writable(program, name)
    columns = dml.targets(snapshot, names)
    if not transforms:
        query = tree.parse("SELECT " + ", ".join(f"${index + 1}" for index in range(len(columns))))

    location = Location(session, stage.name)
    options = location.stage.options.get("COPY_OPTIONS", {}) | options
    for key, usual in _IMPLEMENTED.items():
        if keyword(options.get(key, usual)) != usual:
            raise errors.unsupported(f"{key} = {keyword(options[key])}")
    file_format = location.format(options.get("FILE_FORMAT") or stage.text("format"))
    files = location.files(options.get("PATTERN") or stage.text("pattern"), options.get("FILES"))
    files = [file for file in files if options.get("FORCE") or (file.listed, file.md5) not in table.loaded]
    exact = not transforms and file_format.get("ERROR_ON_COLUMN_COUNT_MISMATCH", False)
    data = staged.scan(program, files, file_format, sources.stage_width(query), exact)

    compiler = select.compiler_for(program)
    source = sources.bring(compiler, stage, program.relation(data), hidden=True)
    values = [value for _, value in select.items(compiler, query)]
    if len(values) == len(columns):
        values = [_loaded(program, value, column, file_format) for value, column in zip(values, columns, strict=True)]
    row = dml.new_row(program, snapshot, columns, values)
    session.insert(table, program.fetch(f"SELECT {', '.join(each.cell for each in row)} FROM {source}"))

    if not files:
        return Result.status("Copy executed with 0 files processed.")
    table.loaded |= {(file.listed, file.md5) for file in files}
    if options.get("PURGE"):
        for file in files:
            file.path.unlink()
    counts = Counter(record[0] for record in data.rows)
    rows = [(file.listed, "LOADED", counts[file.key], counts[file.key], 1, 0, None, None, None, None) for file in files]
    return Result.of(_RESULT, [] if options.get("RETURN_FAILED_ONLY") else rows, 0x3600)
