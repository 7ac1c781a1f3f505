"""Compiles queries."""

from dataclasses import replace

from sqlglot import exp

from standin import errors
from standin.query import coercion, functions, sources
from standin.query.expressions import Compiler
from standin.query.program import Expr, Program, Relation
from standin.query.scope import Scope
from standin.syntax.tree import Node, name_of, only
from standin.values import types

Item = tuple[str, Expr]


def compiler_for(program: Program, parent: Scope | None = None) -> Compiler:
    return Compiler(program, Scope(parent), query)


def query(program: Program, node: Node, parent: Scope | None = None) -> Relation:
    compiler = compiler_for(program, parent)
    if clause := node.args.get("with_"):
        only(clause, "expressions")
        for cte in clause.expressions:
            only(cte, "this", "alias")
            relation, alias = query(program, cte.this, compiler.scope), cte.args["alias"]
            if alias.columns:
                renamed = zip(map(name_of, alias.columns), (kind for _, kind in relation.columns), strict=False)
                relation = Relation(relation.sql, list(renamed))
            compiler.scope.ctes[name_of(alias.this)] = relation
    match node:
        case exp.Subquery():
            only(node, "this", "alias", "with_")
            return query(program, node.this, compiler.scope)
        case exp.Values():
            return sources.values(compiler, node)
        case exp.SetOperation():
            return _set_operation(compiler, node)
        case exp.Select():
            return _select(compiler, node)
    raise errors.syntax(f"unexpected '{node.sql('snowflake')}'.")


def items(compiler: Compiler, node: Node) -> list[Item]:
    found: list[Item] = []
    for each in node.expressions:
        if isinstance(each, exp.Star) or (isinstance(each, exp.Column) and each.is_star):
            star = each if isinstance(each, exp.Star) else each.this
            only(star, "rename")
            table = name_of(each.args["table"]) if each.args.get("table") else None
            fields = [field for field in compiler.scope.fields if not field.hidden and table in (None, field.table)]
            if not fields:
                raise errors.compilation("001080", "SELECT with no columns")
            renamed = {name_of(own.this.this): name_of(own.args["alias"]) for own in star.args.get("rename") or []}
            if unknown := renamed.keys() - {field.name for field in fields}:
                raise errors.compilation("000904", f"invalid identifier '{min(unknown)}'")
            found += [(renamed.get(field.name, field.name), field.value) for field in fields]
        elif isinstance(each, exp.Alias):
            found.append((name_of(each.args["alias"]), compiler.value(each.this)))
            compiler.scope.aliases.setdefault(*found[-1])
        else:
            plain = isinstance(each, exp.Column) and isinstance(each.this, exp.Identifier)
            found.append((name_of(each.this) if plain else each.sql("snowflake").upper(), compiler.value(each)))
    return found


def _by_position(node: Node, selected: list[Item]) -> Expr | None:
    if not (isinstance(node, exp.Literal) and node.is_int):
        return None
    if not 1 <= int(node.name) <= len(selected):
        raise errors.compilation("000979", f"[{node.name}] is not a valid position in the select list")
    return selected[int(node.name) - 1][1]


def _order_and_limit(compiler: Compiler, node: Node, selected: list[Item]) -> str:
    def resolve(term: Node) -> Expr:
        if isinstance(term, exp.Column) and isinstance(term.this, exp.Identifier) and not term.table:
            for name, value in selected:  # here, unlike elsewhere, an alias wins over a column
                if name == name_of(term.this):
                    return value
        return _by_position(term, selected) or compiler.value(term)

    sql = compiler.order(node.args["order"], resolve) if node.args.get("order") else ""
    for word in ("limit", "offset"):
        if clause := node.args.get(word):
            only(clause, "expression")
            sql += f" {word} {int(functions.constant(word, compiler.value(clause.expression)))}"
    return sql


def _from(compiler: Compiler, node: Node) -> str:
    if not node.args.get("from_"):
        return ""
    sql = " FROM " + sources.source(compiler, node.args["from_"].this)
    for join in node.args.get("joins") or []:
        only(join, "this", "on", "side", "kind")
        if join.kind not in ("", "INNER", "OUTER", "CROSS"):
            raise errors.syntax(f"unexpected '{join.kind}'.")
        right = sources.source(compiler, join.this)
        sql += f" {join.side} JOIN {right} ON {compiler.condition(join.args.get('on') or exp.true())}"
    return sql


def _select(compiler: Compiler, node: Node) -> Relation:
    clauses = ("with_", "from_", "joins", "where", "group", "having", "qualify", "order", "limit", "offset")
    only(node, "expressions", "distinct", *clauses)
    sql = _from(compiler, node)
    selected = items(compiler, node)
    if where := node.args.get("where"):
        sql += f" WHERE {compiler.condition(where.this)}"
    if group := node.args.get("group"):
        only(group, "expressions")
        keys = [_by_position(each, selected) or compiler.value(each) for each in group.expressions]
        sql += f" GROUP BY {', '.join(map(coercion.key, keys))}"
        if groups := {each.sql for each in keys if coercion.key(each) != each.sql}:
            compiler = replace(compiler, scope=replace(compiler.scope, groups=groups, aliases={}))
            selected = items(compiler, node)
    for word in ("having", "qualify"):
        if clause := node.args.get(word):
            sql += f" {word} {compiler.condition(clause.this)}"
    distinct = ""
    if node.args.get("distinct"):
        only(node.args["distinct"])
        plain = all(coercion.key(value) == value.sql for _, value in selected)
        distinct = "DISTINCT " if plain else f"DISTINCT ON ({', '.join(coercion.key(v) for _, v in selected)}) "
    columns = ", ".join(f"{value.sql} AS c{index}" for index, (_, value) in enumerate(selected))
    sql = f"SELECT {distinct}{columns}{sql}{_order_and_limit(compiler, node, selected)}"
    return Relation(sql, [(name, value.type) for name, value in selected])


def _set_operation(compiler: Compiler, node: Node) -> Relation:
    only(node, "this", "expression", "distinct", "with_", "order", "limit", "offset")
    program, distinct = compiler.program, node.args["distinct"]
    branches, first = [node.expression], node.this
    while type(first) is type(node) and first.args["distinct"] == distinct:  # a long chain stays flat
        only(first, "this", "expression", "distinct")
        branches.insert(0, first.expression)
        first = first.this
    sides = [query(program, each, compiler.scope) for each in (first, *branches)]
    if len({len(side.columns) for side in sides}) > 1:
        raise errors.compilation("001789", "invalid number of result columns for set operator input branches")
    columns = [
        (name, types.common(node.key, [side.columns[index][1] for side in sides]))
        for index, (name, _) in enumerate(sides[0].columns)
    ]

    def converted(side: Relation) -> str:
        values = (
            coercion.cast(program, Expr(f"c{i}", side.columns[i][1]), kind) for i, (_, kind) in enumerate(columns)
        )
        return f"SELECT {', '.join(f'{value.sql} AS c{i}' for i, value in enumerate(values))} FROM ({side.sql})"

    combined = Relation(f" {node.key} {'' if distinct else 'ALL '}".join(map(converted, sides)), columns)
    sql = f"SELECT * FROM {sources.bring(compiler, node, combined)}"
    selected = [(field.name, field.value) for field in compiler.scope.fields]
    return Relation(sql + _order_and_limit(compiler, node, selected), columns)
