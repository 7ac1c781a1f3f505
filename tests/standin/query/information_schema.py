"""The views and table functions of INFORMATION_SCHEMA."""

from collections.abc import Iterator
from typing import Any

from standin import errors
from standin.catalog.ddl import hidden
from standin.catalog.objects import Column, Object, Table
from standin.catalog.session import Session
from standin.query.program import Result
from standin.syntax.cursor import Name, parse_name
from standin.values import types
from standin.values.temporal import Moment


def _text(names: str) -> dict[str, types.Type]:
    return dict.fromkeys(names.split(), types.TEXT)


def view(session: Session, database: Name, name: str) -> Result:
    session.get("DATABASE", database)
    session.need_warehouse()
    tables = session.tables(database)
    if name == "TABLES":
        columns = _text(
            "TABLE_CATALOG TABLE_SCHEMA TABLE_NAME TABLE_OWNER TABLE_TYPE IS_TRANSIENT IS_TEMPORARY "
            "IS_ICEBERG IS_HYBRID IS_DYNAMIC COMMENT"
        )
        rows = [
            (
                *table.name,
                table.owner,
                "TEMPORARY TABLE" if table.temporary else "VIEW" if table.kind == "VIEW" else "BASE TABLE",
                "YES" if table.transient else "NO",
                "YES" if table.temporary else "NO",
                *("YES" if table.kind.startswith(kind) else "NO" for kind in ("ICEBERG", "HYBRID", "DYNAMIC")),
                table.options.get("COMMENT"),
                len(table.rows),
                Moment("timestamp_ltz", table.created // 10**6 * 10**6),
            )
            for table in tables
        ]
        return Result.of(columns | {"ROW_COUNT": types.INTEGER, "CREATED": types.Type("timestamp_ltz", scale=3)}, rows)
    if name == "STAGES":
        stages = [(*stage.name, stage.options.get("URL")) for stage in session.listed("STAGE", database)]
        return Result.of(_text("STAGE_CATALOG STAGE_SCHEMA STAGE_NAME STAGE_URL"), stages)
    if name == "SCHEMATA":
        schemas = [schema.name for schema in session.listed("SCHEMA", database)]
        return Result.of(_text("CATALOG_NAME SCHEMA_NAME"), schemas)
    raise errors.unsupported(f"INFORMATION_SCHEMA.{name}")


def _tags(session: Session, item: Object, domain: str, column: Column | None) -> Iterator[tuple[Any, ...]]:
    levels = [("DATABASE", session.get("DATABASE", item.name[:1]).tags)]
    if len(item.name) > 1:
        levels.append(("SCHEMA", session.get("SCHEMA", item.name[:2]).tags))
    if len(item.name) > 2:
        levels.append(("TABLE", item.tags))
    if column:
        levels.append(("COLUMN", column.tags))
    nearest = {tag: (value, level) for level, tags in levels for tag, value in tags.items() if not hidden(tag)}
    owner = (*(*item.name[:-1], None, None)[:2], item.name[-1])
    for tag, (value, level) in sorted(nearest.items()):
        method = "MANUAL" if level == domain else "INHERITED"
        yield (*tag, value, method, level, *owner, domain, column.name if column else None)


def _policies(table: Table) -> Result:
    attached = [(table.row_policy, "ROW_ACCESS_POLICY", None)] + [
        (column.masking_policy, "MASKING_POLICY", column.name) for column in table.columns
    ]
    rows = [
        (*policy, kind, *table.name, "TABLE", column, None, None, None, None, "ACTIVE")
        for policy, kind, column in attached
        if policy and not hidden(policy)
    ]
    names = """POLICY_DB POLICY_SCHEMA POLICY_NAME POLICY_KIND REF_DATABASE_NAME REF_SCHEMA_NAME REF_ENTITY_NAME
    REF_ENTITY_DOMAIN REF_COLUMN_NAME REF_ARG_COLUMN_NAMES TAG_DATABASE TAG_SCHEMA TAG_NAME POLICY_STATUS"""
    return Result.of(_text(names), rows)


def function(session: Session, name: str, positional: list[Any], named: dict[str, Any]) -> Result:
    if name == "POLICY_REFERENCES":
        if positional or named.keys() != {"REF_ENTITY_NAME", "REF_ENTITY_DOMAIN"}:
            raise errors.argument_types(name, *positional, *named)
        if named["REF_ENTITY_DOMAIN"].upper() != "TABLE":
            raise errors.invalid_value("REF_ENTITY_DOMAIN", named["REF_ENTITY_DOMAIN"])
        return _policies(session.table(parse_name(named["REF_ENTITY_NAME"])))
    if name not in ("TAG_REFERENCES", "TAG_REFERENCES_ALL_COLUMNS"):
        raise errors.compilation("002143", f"Unknown table function {name}")
    if named or [type(each) for each in positional] != [str, str]:
        raise errors.argument_types(name, *positional, *named)
    target, domain = positional[0], positional[1].upper()
    if name == "TAG_REFERENCES" and domain in ("DATABASE", "SCHEMA", "TABLE"):
        rows = list(_tags(session, session.get(domain, parse_name(target)), domain, None))
    elif domain == "TABLE":
        table = session.table(parse_name(target))
        rows = [row for column in table.columns for row in _tags(session, table, "COLUMN", column)]
    else:
        raise errors.invalid_value("object domain", domain)
    names = """TAG_DATABASE TAG_SCHEMA TAG_NAME TAG_VALUE APPLY_METHOD LEVEL OBJECT_DATABASE OBJECT_SCHEMA OBJECT_NAME
    DOMAIN COLUMN_NAME"""
    return Result.of(_text(names), rows)
