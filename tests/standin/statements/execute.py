"""Runs one statement in a session."""

import itertools
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from sqlglot import exp

from standin import errors
from standin.catalog.session import Session
from standin.catalog.transaction import Overtaken
from standin.query import expressions, select
from standin.query.program import Expr, Program, Result, literal
from standin.statements import alter, context, copy, create, describe, dml, grants, put
from standin.syntax import tree
from standin.syntax.cursor import Cursor, tokenize
from standin.values import types

Command = Callable[[Program, Cursor], Result]
_COMMANDS: dict[str, Command] = {
    "ALTER SESSION": context.alter_session,
    "BEGIN": context.begin,
    "START TRANSACTION": context.begin,
    "COMMIT": context.commit,
    "ROLLBACK": context.rollback,
    "SET": context.set_variables,
    "UNSET": context.unset_variables,
    "USE": context.use,
    "COPY INTO": copy.copy,
    "DESC": describe.describe,
    "DESCRIBE": describe.describe,
    "LIST": describe.list_files,
    "LS": describe.list_files,
    "PUT": put.put,
    "SHOW GRANTS": grants.show,
    "SHOW": describe.show,
}
_DDL: dict[str, Command] = {"CREATE": create.create, "DROP": create.drop, "ALTER": alter.alter, "GRANT": grants.grant}
_DML = {exp.Insert: dml.insert, exp.Update: dml.update, exp.Delete: dml.delete, exp.Merge: dml.merge}


def execute(session: Session, sql: str, bindings: dict[str, Any], cancel: threading.Event) -> Result:
    with session.busy:
        if cancel.is_set():
            raise errors.cancelled()
        session.cancel = cancel
        try:
            result = _run(session, sql, {name: _bind(each) for name, each in bindings.items()})
        except BaseException:
            if not session.in_transaction or session.parameters["TRANSACTION_ABORT_ON_ERROR"]:
                session.rollback()
            raise
        if not session.in_transaction:
            session.commit()
        return result


def _run(session: Session, sql: str, binds: dict[str, Expr]) -> Result:
    while True:
        with suppress(Overtaken):
            return _dispatch(Program(session, sql, binds), _prepare(session, sql))


def _bind(binding: dict[str, Any]) -> Expr:
    kind, value = binding["type"].upper(), binding.get("value")
    if isinstance(value, list) or kind not in ("TEXT", "FIXED", "REAL", "BOOLEAN", "ANY"):
        raise errors.unsupported(f"array binds, and binds of type {kind}")
    if value is None:
        return literal(None, types.TEXT if kind == "TEXT" else types.NULL)
    if kind == "FIXED":
        return expressions.number(str(value))
    return literal(value, types.TEXT) if kind == "TEXT" else literal(str(value).lower(), types.named(kind))


def _prepare(session: Session, sql: str) -> str:
    """Checks that there is one statement, numbers its binds, and folds quoted names if the session asks."""
    tokens = tokenize(sql)
    count = sum(not ends for ends, _ in itertools.groupby(tokens, lambda token: token.text == ";"))
    if count != 1:
        raise errors.SqlError(
            "000008", f"Actual statement count {count} did not match the desired statement count 1.", "0A000"
        )
    pieces, position, binds = [], 0, itertools.count(1)
    for token in tokens:
        if token.text == "?":
            text = f":{next(binds)}"
        elif token.text == ";":
            text = ""
        elif token.kind == "quoted" and session.parameters["QUOTED_IDENTIFIERS_IGNORE_CASE"]:
            text = token.text.upper()
        else:
            continue
        pieces += [sql[position : token.start], text]
        position = token.start + len(token.text)
    return "".join(pieces) + sql[position:]


def _dispatch(program: Program, sql: str) -> Result:
    cursor = Cursor(sql)
    if phrase := cursor.accept(*_COMMANDS):
        return _COMMANDS[phrase](program, cursor)
    if phrase := cursor.accept(*_DDL):
        program.session.commit()
        return _DDL[phrase](program, cursor)
    cursor.expect("SELECT", "WITH", "(", "INSERT INTO", "INSERT OVERWRITE INTO", "UPDATE", "DELETE FROM", "MERGE INTO")
    node = tree.parse(sql)
    for kind, run in _DML.items():
        if isinstance(node, kind):
            return run(program, node)
    return program.run(select.query(program, node))
