"""DESC, SHOW and LIST."""

import re
from email.utils import formatdate
from typing import Any

from standin import errors
from standin.catalog import parameters
from standin.catalog.objects import Object, Table
from standin.catalog.session import Session
from standin.files import formats
from standin.files.stages import Location
from standin.query.program import Program, Result
from standin.syntax.cursor import Cursor, check_options, keyword
from standin.values.temporal import Moment
from standin.values.types import INTEGER, LTZ, TEXT, Type


def _text(names: str) -> dict[str, Type]:
    return dict.fromkeys(names.split(","), TEXT)


def _created(item: Object) -> Moment:
    return Moment("timestamp_ltz", item.created // 10**6 * 10**6)


def _shown(key: str, value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        return f"[{', '.join(_shown('', each) for each in value)}]"
    if value == "" and key not in ("", "FILE_EXTENSION"):
        return "NONE"
    return str(value).translate(
        {ord("\\"): "\\\\", ord("\n"): "\\n", ord("\r"): "\\r", ord("\t"): "\\t", ord('"'): '\\"'}
    )


def _properties(options: formats.Format) -> list[tuple[str, ...]]:
    kinds = {bool: "Boolean", int: "Integer", list: "List", str: "String"}
    defaults = {"TYPE": "CSV"} | formats.DEFAULTS[options["TYPE"]]
    return [(key, kinds[type(value)], _shown(key, value), _shown(key, defaults[key])) for key, value in options.items()]


def _table(table: Table) -> Result:
    names = "name,type,kind,null?,default,primary key,unique key,check,expression,comment,policy name,privacy domain"
    rows = [
        (
            each.name,
            str(each.type),
            "COLUMN",
            "NY"[each.nullable],
            each.default,
            "NY"[each.primary_key > 0],
            "N",
            None,
            None,
            each.comment,
            ".".join(each.masking_policy or ()) or None,
            None,
        )
        for each in table.columns
    ]
    return Result.of(_text(names), rows)


def _stage(session: Session, stage: Object) -> Result:
    options = stage.options
    file_format = formats.resolve(session, options.get("FILE_FORMAT", {}))
    rows = [("STAGE_FILE_FORMAT", *row) for row in _properties(file_format)]
    named = options.get("FILE_FORMAT")
    if named := named.get("FORMAT_NAME") if isinstance(named, dict) else named:
        rows = [("STAGE_FILE_FORMAT", "FORMAT_NAME", "String", named if isinstance(named, str) else keyword(named), "")]
    rows.append(("STAGE_LOCATION", "URL", "String", f'["{options["URL"]}"]' if "URL" in options else "", ""))
    if integration := options.get("STORAGE_INTEGRATION"):
        rows.append(("STAGE_INTEGRATION", "STORAGE_INTEGRATION", "String", keyword(integration), ""))
    return Result.of(_text("parent_property,property,property_type,property_value,property_default"), rows)


def describe(program: Program, cursor: Cursor) -> Result:
    session = program.session
    kind = cursor.expect("TABLE", "SCHEMA", "STAGE", "FILE FORMAT")
    name = cursor.name()
    cursor.end()
    item = session.get(kind, name)
    if isinstance(item, Table):
        return _table(item)
    if kind == "STAGE":
        return _stage(session, item)
    if kind == "FILE FORMAT":
        return Result.of(_text("property,property_type,property_value,property_default"), _properties(item.options))
    rows = [(_created(table), table.name[-1], _kind(table)) for table in session.tables(item.name)]
    return Result.of({"created_on": LTZ} | _text("name,kind"), rows)


def _kind(table: Table) -> str:
    return "TEMPORARY" if table.temporary else "TRANSIENT" if table.transient else "TABLE"


def show(program: Program, cursor: Cursor) -> Result:
    session = program.session
    if cursor.accept("PARAMETERS LIKE"):
        key = cursor.string()
        cursor.expect("IN SCHEMA")
        options = session.get("SCHEMA", () if cursor.done() else cursor.name()).options
        return Result.of(_text("key,value"), [(key, str(options[key]))] if key in options else [])
    if cursor.accept("PARAMETERS IN SESSION", "PARAMETERS"):
        cursor.end()
        return Result.of(_text("key,value"), parameters.listed(session.parameters))
    cursor.expect("TABLES")
    like = cursor.string() if cursor.accept("LIKE") else "%"
    pattern = re.sub(r"\\?.", lambda part: {"%": ".*", "_": "."}.get(part[0], re.escape(part[0][-1])), like, flags=re.S)
    within = session.namespace
    if cursor.accept("IN ACCOUNT"):
        within = ()
    elif cursor.accept("IN"):
        kind = cursor.accept("DATABASE", "SCHEMA") or "SCHEMA"
        within = session.qualify(kind, () if cursor.done() else cursor.name())
        if (kind, within) not in session.account.objects:
            raise errors.compilation("002043", "Object does not exist, or operation cannot be performed.", "02000")
    prefix = cursor.string() if cursor.accept("STARTS WITH") else ""
    cursor.end()
    rows = [
        (
            _created(table),
            table.name[2],
            *table.name[:2],
            _kind(table),
            table.options.get("COMMENT", ""),
            table.options.get("CLUSTER BY", ""),
            len(table.rows),
            table.owner,
            "ON" if table.options.get("CHANGE_TRACKING") else "OFF",
            "Y" if table.options.get("ENABLE_SCHEMA_EVOLUTION") else "N",
        )
        for table in session.tables(within)
        if re.fullmatch(pattern, table.name[2], re.I | re.S) and table.name[2].startswith(prefix)
    ]
    columns = {"created_on": LTZ} | _text("name,database_name,schema_name,kind,comment,cluster_by") | {"rows": INTEGER}
    return Result.of(columns | _text("owner,change_tracking,enable_schema_evolution"), rows)


def list_files(program: Program, cursor: Cursor) -> Result:
    location, options = cursor.location(), cursor.options()
    cursor.end()
    check_options(options, {"PATTERN": str})
    rows = [
        (file.listed, file.path.stat().st_size, file.md5, formatdate(file.path.stat().st_mtime, usegmt=True))
        for file in Location(program.session, location).files(options.get("PATTERN"))
    ]
    return Result.of({"name": TEXT, "size": INTEGER, "md5": TEXT, "last_modified": TEXT}, rows)
