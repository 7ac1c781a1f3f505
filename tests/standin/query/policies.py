"""Masking and row access policies, which every read of a table goes through."""

from dataclasses import replace

from standin.catalog.objects import Column, Object, Table
from standin.catalog.session import Session
from standin.query import coercion
from standin.query.expressions import Compiler
from standin.query.program import Expr, Relation
from standin.query.scope import Field, Scope
from standin.syntax import tree


def _mask(session: Session, table: Table, column: Column) -> Object | None:
    """The column's own policy, or else one for its type on a tag that it has or inherits."""
    objects = session.account.objects
    if column.masking_policy:
        return objects.get(("MASKING POLICY", column.masking_policy))
    owners = [table, session.get("SCHEMA", table.name[:2]), session.get("DATABASE", table.name[:1])]
    tags = [objects.get(("TAG", name)) for name in (*column.tags, *(name for each in owners for name in each.tags))]
    masks: list[Object] = [mask for tag in tags if tag for mask in tag.options.get("MASKS", ())]
    return next((mask for mask in masks if mask.options["PARAMETERS"][0][1].family == column.type.family), None)


def _applied(compiler: Compiler, policy: Object, values: list[Expr]) -> Expr:
    fields = [Field(None, name, value) for (name, _), value in zip(policy.options["PARAMETERS"], values, strict=True)]
    return replace(compiler, scope=Scope(fields=fields)).value(tree.parse(policy.options["BODY"]))


def enforced(compiler: Compiler, table: Table, stored: Relation) -> Relation:
    """`stored` starts with the table's columns. Any after those are left as they are."""
    session, alias = compiler.program.session, "stored"
    values = [Expr(f"{alias}.c{index}", kind) for index, (_, kind) in enumerate(stored.columns)]
    shown = list(values)
    for index, column in enumerate(table.columns[: len(values)]):
        if mask := _mask(session, table, column):
            shown[index] = coercion.cast(compiler.program, _applied(compiler, mask, [values[index]]), column.type)
    where = ""
    if policy := session.account.objects.get(("ROW ACCESS POLICY", table.row_policy or ())):
        given = [values[table.columns.index(table.column(name))] for name in table.row_policy_columns]
        where = f" WHERE {coercion.condition(_applied(compiler, policy, given))}"
    if shown == values and not where:
        return stored
    items = ", ".join(f"{value.sql} AS c{index}" for index, value in enumerate(shown))
    return Relation(f"SELECT {items} FROM ({stored.sql}) AS {alias}{where}", stored.columns)
