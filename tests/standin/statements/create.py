"""CREATE and DROP."""

import shutil
from dataclasses import replace

from standin import errors
from standin.catalog.objects import Column, Object, Table
from standin.catalog.session import Session
from standin.files import formats, stages
from standin.query import select
from standin.query.program import Program, Result
from standin.statements import definitions, dml
from standin.syntax import tree
from standin.syntax.cursor import Cursor, Name, check_options, keyword
from standin.values import types

_MAY_BE_TEMPORARY = ("TABLE", "STAGE", "FILE FORMAT")
_POLICIES = ("MASKING POLICY", "ROW ACCESS POLICY")
_KINDS = (*_MAY_BE_TEMPORARY, *_POLICIES, "DATABASE", "SCHEMA", "STORAGE INTEGRATION", "TAG")
_SPECIAL_TABLES = ("VIEW", "ICEBERG TABLE", "HYBRID TABLE", "DYNAMIC TABLE")


def create(program: Program, cursor: Cursor) -> Result:
    session = program.session
    replaces = bool(cursor.accept("OR REPLACE"))
    lifetime = cursor.accept("TEMPORARY", "TEMP", "VOLATILE", "TRANSIENT")
    temporary = lifetime not in (None, "TRANSIENT")
    special = cursor.accept(*_SPECIAL_TABLES)
    kind = "TABLE" if special else cursor.expect(*(_MAY_BE_TEMPORARY if temporary else (*_KINDS, "ROLE", "WAREHOUSE")))
    if_absent = bool(cursor.accept("IF NOT EXISTS"))
    if replaces and if_absent:
        raise errors.compilation("001420", "options IF NOT EXISTS and OR REPLACE are incompatible.", "0A000")
    if kind in ("ROLE", "WAREHOUSE"):  # every name is taken to exist
        return Result.status()
    name = session.qualify(kind, cursor.name())
    session.find(kind, name)
    item = _table(program, cursor, name) if kind == "TABLE" else _other(session, cursor, kind, name)
    cursor.end()
    item.temporary, item.owner = temporary, session.role
    if isinstance(item, Table):
        item.transient, item.kind = item.transient or lifetime == "TRANSIENT", special or kind
    with session.account.lock:
        # A temporary object may take a permanent one's name.
        old = session.temporary.get((kind, name)) if temporary else session.find(kind, name)
        if old and if_absent:
            return Result.status(f"{name[-1]} already exists, statement succeeded.")
        if old and not replaces:
            raise errors.compilation("002002", f"Object '{'.'.join(name)}' already exists.", "42710")
        # Stored first, so that a reader never finds the name missing.
        session.home(item)[kind, name] = item
        if old:
            _remove(session, kind, old)
        if kind == "DATABASE":
            session.account.objects["SCHEMA", (*name, "PUBLIC")] = Object(name=(*name, "PUBLIC"), owner=session.role)
    if kind in ("DATABASE", "SCHEMA"):
        session.namespace = (*name, "PUBLIC")[:2]
    return Result.status(f"{kind.capitalize()} {name[-1]} successfully created.")


def _other(session: Session, cursor: Cursor, kind: str, name: Name) -> Object:
    item = Object(name=name)
    if kind in _POLICIES:
        cursor.expect("AS")
        item.options["PARAMETERS"] = cursor.listed(lambda: (cursor.identifier(), cursor.data_type()))
        item.options["BODY"] = cursor.text_until().partition("->")[2]
        return item
    if kind == "TAG" and cursor.accept("ALLOWED_VALUES"):
        item.options["ALLOWED_VALUES"] = cursor.separated(cursor.string)
    options = cursor.options()
    options.pop("COMMENT", None)
    if kind == "FILE FORMAT":
        options = formats.define(options)
    elif kind == "STAGE":
        allowed = {"URL": str, "STORAGE_INTEGRATION": tuple | str, "FILE_FORMAT": dict | str | tuple}
        check_options(options, allowed | {"ENCRYPTION": dict, "COPY_OPTIONS": dict})
        stages.encryption(options)
        if "URL" in options and not stages.URL.fullmatch(options["URL"]):
            raise errors.compilation("001011", f"invalid URL prefix found in: '{options['URL']}'")
        if integration := options.get("STORAGE_INTEGRATION"):
            _check_integration(session, keyword(integration), options.get("URL", ""))
        formats.resolve(session, options.get("FILE_FORMAT", {}))
    elif kind != "STORAGE INTEGRATION":
        check_options(options, {"DATA_RETENTION_TIME_IN_DAYS": int, "DEFAULT_DDL_COLLATION": str})
    item.options |= options
    if cursor.accept("WITH TAG", "TAG"):
        item.tags = definitions.tags(session, cursor)
    return item


def _check_integration(session: Session, name: str, url: str) -> None:
    allowed = session.get("STORAGE INTEGRATION", (name,)).options.get("STORAGE_ALLOWED_LOCATIONS", ["*"])
    if not url or not any(each == "*" or f"{url}/".startswith(each) for each in allowed):
        raise errors.compilation("003127", f"Location '{url}' is not allowed by integration {name}.", "42501")


def _table(program: Program, cursor: Cursor, name: Name) -> Table:
    session, table = program.session, Table(name=name, columns=[])

    def element() -> None:
        if cursor.accept("PRIMARY KEY"):
            for place, column in enumerate(cursor.listed(lambda: table.column(cursor.identifier())), 1):
                column.primary_key, column.nullable = place, False
        else:
            table.columns.append(definitions.column(program, cursor))

    model = session.find("TABLE", name)
    if likeness := cursor.accept("LIKE", "CLONE"):
        model = session.table(cursor.name())
        table = _modelled_on(model, name, clones=likeness == "CLONE")
    elif cursor.at("("):
        cursor.listed(element)
    while not cursor.done() and not cursor.at("AS"):
        if cursor.accept("COPY GRANTS"):
            table.grants = set(model.grants if model else ())
        elif cursor.accept("WITH TAG", "TAG"):
            table.tags = definitions.tags(session, cursor)
        elif cursor.accept("WITH ROW ACCESS POLICY", "ROW ACCESS POLICY"):
            table.row_policy = definitions.row_policy(session, cursor, table)
        elif cursor.accept("CLUSTER BY"):
            table.options["CLUSTER BY"] = f"LINEAR({', '.join(cursor.listed(lambda: cursor.text_until(',')))})"
        elif options := definitions.table_options(cursor):
            table.options |= options
        else:
            raise cursor.unexpected()
    on_columns = [column.tags for column in table.columns]
    definitions.check_tag_limits(table.tags, on_columns, sum(map(len, on_columns)))
    if cursor.accept("AS"):
        source = select.query(program, tree.parse(cursor.text_until()))
        table.columns = table.columns or [
            Column(label, types.named("VARCHAR") if kind == types.NULL else kind) for label, kind in source.columns
        ]
        table.rows = dml.rows_from(program, table, table.columns, source)
        session.check(table, table.rows)
    if not table.columns:
        raise cursor.unexpected()
    for column in table.columns:
        definitions.inherit_collation(session, table, column)
    dml.targets(table, [column.name for column in table.columns])  # refuses a repeated name
    return table


def _modelled_on(model: Table, name: Name, clones: bool) -> Table:
    columns = [replace(each, tags=dict(each.tags), names_collation=True) for each in model.columns]
    table = Table(name=name, columns=columns, tags=dict(model.tags), transient=model.transient)
    if clones:
        table.rows, table.options = model.rows, dict(model.options)
        table.row_policy, table.row_policy_columns = model.row_policy, model.row_policy_columns
    return table


def _remove(session: Session, kind: str, item: Object) -> None:
    if session.home(item).get((kind, item.name)) is item:
        del session.home(item)[kind, item.name]
    if kind == "STAGE" and item.temporary:
        shutil.rmtree(session.stage_folder(item), ignore_errors=True)
    if kind in ("DATABASE", "SCHEMA"):
        for objects in (session.account.objects, session.temporary):
            for key in [key for key in objects if key[1][: len(item.name)] == item.name and key[1] != item.name]:
                del objects[key]


def drop(program: Program, cursor: Cursor) -> Result:
    session = program.session
    kind = cursor.expect(*_KINDS)
    if_exists = cursor.accept("IF EXISTS")
    name = cursor.name()
    cursor.accept("CASCADE", "RESTRICT")
    cursor.end()
    with session.account.lock:
        item = session.find(kind, name) if if_exists else session.get(kind, name)
        if not item:
            return Result.status(f"Drop statement executed successfully ({name[-1]} already dropped).")
        _remove(session, kind, item)
    return Result.status(f"{name[-1]} successfully dropped.")
