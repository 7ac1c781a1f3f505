"""ALTER and GRANT. An ALTER works on a draft, so that a failure changes nothing."""

from dataclasses import replace

from standin import errors
from standin.catalog.objects import Column, Object, Table
from standin.catalog.session import Session
from standin.catalog.transaction import Overtaken
from standin.query import coercion
from standin.query.program import Program, Result
from standin.statements import definitions, dml
from standin.syntax.cursor import Cursor, Name
from standin.values import cells
from standin.values.convert import convert


def alter(program: Program, cursor: Cursor) -> Result:
    session = program.session
    kind = cursor.expect("TABLE", "SCHEMA", "DATABASE", "TAG")
    item = (session.find if cursor.accept("IF EXISTS") else session.get)(kind, cursor.name())
    if isinstance(item, Table) and (action := cursor.accept("SWAP WITH", "RENAME TO")):
        _rename(session, item, session.qualify(kind, cursor.name()), swaps=action == "SWAP WITH")
        cursor.end()
    elif item and cursor.accept("SET MASKING POLICY"):
        item.options.setdefault("MASKS", []).append(session.get("MASKING POLICY", cursor.name()))
        cursor.end()
    elif isinstance(item, Table):
        session.lock(item)
        columns = [replace(column, tags=dict(column.tags)) for column in item.columns]
        draft = replace(item, columns=columns, tags=dict(item.tags), options=dict(item.options))
        seen = draft.rows
        _table(program, cursor, draft)
        cursor.end()
        pairs = sum(token.text == "=" for token in cursor.tokens)
        definitions.check_tag_limits(draft.tags, [column.tags for column in columns], pairs)
        with session.account.lock:
            # An INSERT waits for nobody, so one may have committed meanwhile.
            if item.rows is not seen:
                raise Overtaken
            # Rows first: a reader that has the old columns ignores the new cells.
            item.rows, item.columns, item.tags = draft.rows, draft.columns, draft.tags
            item.options, item.row_policy = draft.options, draft.row_policy
            item.row_policy_columns = draft.row_policy_columns
    elif item and not cursor.at("SET TAG") and cursor.accept("SET"):
        item.options |= definitions.table_options(cursor)
        cursor.end()
    elif item:
        _tags(session, cursor, item, cursor.expect("SET TAG", "UNSET TAG"))
        cursor.end()
    return Result.status()


def _rename(session: Session, table: Table, name: Name, swaps: bool) -> None:
    """It waits for no open transaction, which then commits into the table under its new name."""
    with session.account.lock:
        old, home = table.name, session.home(table)
        if home.get(("TABLE", old)) is not table:
            raise errors.missing("TABLE", ".".join(old))
        if swaps:
            other = session.table(name)
            other.name, table.name, home["TABLE", old], home["TABLE", name] = old, name, other, table
        elif session.find("TABLE", name):
            raise errors.compilation("002002", f"Object '{'.'.join(name)}' already exists.", "42710")
        else:
            table.name, home["TABLE", name] = name, home.pop(("TABLE", old))


def _tags(session: Session, cursor: Cursor, item: Object | Column, action: str) -> None:
    while True:
        if action == "SET TAG":
            item.tags.update([definitions.tag(session, cursor)])
        else:
            item.tags.pop(session.get("TAG", cursor.name()).name, None)
        if cursor.at(", COLUMN") or not cursor.accept(","):
            return


def _table(program: Program, cursor: Cursor, table: Table) -> None:
    session = program.session
    if action := cursor.accept("SET TAG", "UNSET TAG"):
        _tags(session, cursor, table, action)
    elif cursor.accept("SET"):
        table.options |= definitions.table_options(cursor)
    elif cursor.accept("ADD ROW ACCESS POLICY"):
        table.row_policy = definitions.row_policy(session, cursor, table)
    elif cursor.accept("DROP ROW ACCESS POLICY"):
        session.qualify("ROW ACCESS POLICY", cursor.name())
        table.row_policy = None
    elif cursor.accept("RENAME COLUMN"):
        old, _, new = cursor.identifier(), cursor.expect("TO"), cursor.identifier()
        table.column(old).name = new
    elif cursor.accept("ADD"):
        cursor.separated(lambda: _add_column(program, cursor, table))
    else:
        cursor.expect("ALTER", "MODIFY")
        actions = set(cursor.separated(lambda: _alter_column(session, cursor, table)))
        if len(actions) > 1 and actions & {"SET TAG", "UNSET TAG"}:
            raise errors.syntax("SET TAG and UNSET TAG each need a statement of their own.")


def _add_column(program: Program, cursor: Cursor, table: Table) -> None:
    cursor.accept("COLUMN")
    if_absent = cursor.accept("IF NOT EXISTS")
    column = definitions.column(program, cursor)
    definitions.inherit_collation(program.session, table, column)
    if if_absent and (column.default or column.primary_key):
        raise errors.compilation("002028", "IF NOT EXISTS cannot be used with a default or a constraint.", "0A000")
    if any(each.name == column.name for each in table.columns):
        if if_absent:
            return
        raise errors.compilation("001430", f"column '{column.name}' already exists")
    [(filler,)] = program.fetch(f"SELECT {dml.default(program, column).cell}")
    if table.rows and filler is None and not column.nullable:
        raise errors.compilation("002029", f"Non-nullable column '{column.name}' cannot be added to a non-empty table.")
    table.columns.append(column)
    table.rows = [(*row, filler) for row in table.rows]


def _alter_column(session: Session, cursor: Cursor, table: Table) -> str:
    cursor.accept("COLUMN")
    column = table.column(cursor.identifier())
    values = [row[table.columns.index(column)] for row in table.rows]
    action = cursor.accept(
        "SET TAG", "UNSET TAG", "SET MASKING POLICY", "UNSET MASKING POLICY", "SET NOT NULL", "DROP NOT NULL", "COMMENT"
    )
    match action:
        case "SET TAG" | "UNSET TAG":
            _tags(session, cursor, column, action)
        case "SET MASKING POLICY":
            column.masking_policy = session.qualify("MASKING POLICY", cursor.name())
        case "UNSET MASKING POLICY":
            column.masking_policy = None
        case "SET NOT NULL" | "DROP NOT NULL":
            column.nullable = action == "DROP NOT NULL"
            if not column.nullable and None in values:
                raise errors.SqlError("100072", f"NULL result in a non-nullable column {column.name}")
        case "COMMENT":
            column.comment = cursor.string()
        case _:
            cursor.accept("SET DATA TYPE", "TYPE")
            _retype(cursor, column, values)
    return action or "TYPE"


def _retype(cursor: Cursor, column: Column, values: list[cells.Cell]) -> None:
    old, new = column.type, cursor.data_type()
    if cursor.accept("COLLATE"):
        new = coercion.collated(new, cursor.string())
    resizable = old.family == "fixed" or (old.family == "text" and new.size >= old.size)
    if (replace(new, size=old.size) if resizable else new) != old:
        raise errors.compilation("002108", f"cannot change column {column.name} from type {old} to {new}", "22000")
    if new.size < old.size:
        for cell in values:
            convert(cells.decode(cell, old), new, "UTC")
    column.type = new
