"""Clauses that CREATE and ALTER share."""

from typing import Any

from standin import errors
from standin.catalog.objects import Column, Table
from standin.catalog.session import Session
from standin.query import coercion, select
from standin.query.program import Program
from standin.statements import dml
from standin.syntax import tree
from standin.syntax.cursor import Cursor, Name, check_options
from standin.values import types

_NOT_COLUMN_NAMES = ("CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP", "CURRENT_USER", "CURRENT_ROLE")
_AFTER_DEFAULT = (",", "NOT NULL", "NULL", "WITH", "TAG", "COMMENT", "PRIMARY KEY", "UNIQUE", "COLLATE", "MASKING")


def tag(session: Session, cursor: Cursor) -> tuple[Name, str]:
    definition = session.get("TAG", cursor.name())
    cursor.expect("=")
    value = cursor.string()
    if len(value) > 256 or value not in definition.options.get("ALLOWED_VALUES", [value]):
        raise errors.SqlError("391801", f"Value '{value}' is not allowed for tag '{definition.name[-1]}'.", "23001")
    return definition.name, value


def tags(session: Session, cursor: Cursor) -> dict[Name, str]:
    return dict(cursor.listed(lambda: tag(session, cursor)))


def table_options(cursor: Cursor) -> dict[str, Any]:
    options = cursor.options()
    flags = dict.fromkeys(("ENABLE_SCHEMA_EVOLUTION", "CHANGE_TRACKING", "ERROR_LOGGING"), bool)
    texts = dict.fromkeys(("COMMENT", "DEFAULT_DDL_COLLATION", "DEFAULT_METADATA_WRITE_FORMAT"), str)
    check_options(options, {"DATA_RETENTION_TIME_IN_DAYS": int, **texts, **flags})
    return options


def inherit_collation(session: Session, table: Table, column: Column) -> None:
    """A text column that names no collation takes the default of its table, schema or database."""
    if column.type.family != "text" or column.type.collation or column.names_collation:
        return
    for owner in (table, session.get("SCHEMA", table.name[:2]), session.get("DATABASE", table.name[:1])):
        if "DEFAULT_DDL_COLLATION" in owner.options:
            column.type = coercion.collated(column.type, owner.options["DEFAULT_DDL_COLLATION"])
            return


def _check_default(program: Program, column: Column, default: str) -> None:
    """Stricter than an INSERT, as recorded on a real account."""
    given, own = select.compiler_for(program).value(tree.parse(default)).type.family, column.type.family
    scalars = ("fixed", "real", *types.TEMPORAL)
    crosses = (given == "text" and own in scalars) or (own == "text" and given in scalars)
    if crosses or (given in types.TIMESTAMPS and own in ("date", "time")):
        raise errors.compilation("002262", f"Default value data type does not match data type for column {column.name}")
    dml.default(program, column)


def column(program: Program, cursor: Cursor) -> Column:
    session = program.session
    result = Column(cursor.identifier(), cursor.data_type())
    if result.name in _NOT_COLUMN_NAMES:
        raise errors.syntax(f"unexpected '{result.name}'.")
    while True:
        if cursor.accept("COLLATE"):
            result.type, result.names_collation = coercion.collated(result.type, cursor.string()), True
        elif cursor.accept("DEFAULT"):
            result.default = cursor.text_until(*_AFTER_DEFAULT)
            _check_default(program, result, result.default)
        elif nullability := cursor.accept("NOT NULL", "NULL"):
            result.nullable = nullability == "NULL"
        elif cursor.accept("PRIMARY KEY"):
            result.primary_key, result.nullable = 1, False
        elif cursor.accept("COMMENT"):
            result.comment = cursor.string()
        elif cursor.accept("WITH MASKING POLICY", "MASKING POLICY"):
            result.masking_policy = session.qualify("MASKING POLICY", cursor.name())
        elif cursor.accept("WITH TAG", "TAG"):
            result.tags = tags(session, cursor)
        elif not cursor.accept("UNIQUE"):
            return result


def row_policy(session: Session, cursor: Cursor, table: Table) -> Name:
    name = session.qualify("ROW ACCESS POLICY", cursor.name())
    cursor.expect("ON")
    table.row_policy_columns = tuple(cursor.listed(lambda: table.column(cursor.identifier()).name))
    return name


def check_tag_limits(on_table: dict[Name, str], on_columns: list[dict[Name, str]], pairs_in_statement: int) -> None:
    if len(on_table) > 50 or len({name for each in on_columns for name in each}) > 50 or pairs_in_statement > 100:
        raise errors.SqlError("391802", "Too many tags: 50 on a table or its columns, 100 in one statement.", "23001")
