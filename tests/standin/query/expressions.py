"""Compiles expressions. A node that is not handled here is refused."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from sqlglot import exp

from standin import errors
from standin.query import aggregates, coercion, functions
from standin.query.coercion import cast, coerce, unify
from standin.query.program import Expr, Program, Relation, literal, quote, storage
from standin.query.scope import Scope
from standin.syntax.tree import Node, name_of, only
from standin.values import types, variant
from standin.values.convert import convert
from standin.values.types import BOOLEAN, TEXT, Type

_COMPARISONS: dict[type, str] = {exp.EQ: "=", exp.NEQ: "<>", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">="}
_OPERATORS: dict[type, str] = {
    exp.NullSafeEQ: "IS NOT DISTINCT FROM",
    exp.NullSafeNEQ: "IS DISTINCT FROM",
    **_COMPARISONS,
}
_ARITHMETIC: dict[type, str] = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/", exp.Mod: "%"}
_FRAMES = [f"ROWS BETWEEN UNBOUNDED PRECEDING AND {end}" for end in ("CURRENT ROW", "UNBOUNDED FOLLOWING")]
_CALLS: dict[type, str] = {
    exp.DPipe: "CONCAT",
    exp.Collate: "COLLATE",
    exp.RegexpLike: "REGEXP_LIKE",
    exp.CurrentDate: "CURRENT_DATE",
    exp.CurrentTime: "CURRENT_TIME",
    exp.CurrentTimestamp: "CURRENT_TIMESTAMP",
    exp.CurrentUser: "CURRENT_USER",
}


def number(text: str) -> Expr:
    plain = variant.plain(Decimal(text))
    whole, _, fraction = plain.lstrip("-").partition(".")
    digits = len(whole.lstrip("0") + fraction)
    if digits <= 38 and len(fraction) <= 37:
        return literal(plain, Type("fixed", min(38, len(whole + fraction)), len(fraction)))
    if text.isdecimal():
        raise errors.compilation("001006", f"Integer literal is out of representable range: {text}", "22003")
    return literal(text, types.REAL)


def _later(moment: Expr, interval: exp.Interval) -> Expr:
    if moment.type.family != "timestamp_ntz" or interval.text("unit") != "SECONDS" or not interval.name.isdecimal():
        raise errors.unsupported(f"{moment.type.family} + {interval.sql('snowflake')}")
    return Expr(f"({moment.sql} + {int(interval.name) * 10**9})", moment.type)


def _data_type(node: Node) -> Type:
    sizes = [each.name for each in node.expressions]
    if not all(size.isdecimal() for size in sizes):
        raise errors.unsupported(node.sql("snowflake"))
    kind = types.named(node.this.name, list(map(int, sizes)))
    return TEXT if kind.size == types.DEFAULT_TEXT and not sizes else kind


@dataclass
class Compiler:
    program: Program
    scope: Scope
    subquery: Callable[[Program, Node, Scope], Relation]

    def value(self, node: Node) -> Expr:
        value = self._compile(node)
        return Expr(f"first({value.sql})", value.type) if value.sql in self.scope.groups else value

    def condition(self, node: Node) -> str:
        value = self.value(node)
        return coercion.condition(cast(self.program, value, BOOLEAN) if value.type == types.VARIANT else value)

    def order(self, node: Node, resolve: Callable[[Node], Expr] | None = None) -> str:
        # sqlglot has already filled in Snowflake's default, where NULL is the highest value.
        return " ORDER BY " + ", ".join(
            coercion.order_key((resolve or self.value)(each.this))
            + (" DESC" if each.args.get("desc") else " ASC")
            + (" NULLS FIRST" if each.args.get("nulls_first") else " NULLS LAST")
            for each in node.expressions
        )

    def _compile(self, node: Node) -> Expr:
        program, kind = self.program, type(node)
        if kind is exp.NEQ and isinstance(node.expression, exp.All):  # how sqlglot reads NOT IN (SELECT ...)
            return Expr(f"(NOT {self._in_query(self.value(node.this), node.expression.this).sql})", BOOLEAN)
        if kind in _OPERATORS:
            return self._compare(_OPERATORS[kind], self.value(node.this), self.value(node.expression))
        if kind is exp.Add and isinstance(node.expression, exp.Interval):
            return _later(self.value(node.this), node.expression)
        if kind in _ARITHMETIC:
            return self._arithmetic(_ARITHMETIC[kind], self.value(node.this), self.value(node.expression))
        if kind in _CALLS:
            return functions.call(
                program, _CALLS[kind], [self.value(each) for each in (node.this, node.expression) if each]
            )
        match node:
            case exp.Paren():
                return self.value(node.this)
            case exp.Null():
                return literal(None, types.NULL)
            case exp.Boolean():
                return literal(str(node.this).lower(), BOOLEAN)
            case exp.Literal() if not node.is_string:
                return number(node.name)
            case exp.Literal() | exp.RawString():
                return literal(node.name, Type("text", max(len(node.name), 1)))
            case exp.HexString():
                return literal(node.name.lower(), Type("binary", len(node.name) // 2))
            case exp.Placeholder():
                if node.name not in program.binds:
                    raise errors.compilation("002049", f"Bind variable :{node.name} not set.")
                return program.binds[node.name]
            case exp.Parameter():
                return self._parameter(None, node.name)
            case exp.Column():
                table = name_of(node.args["table"]) if node.args.get("table") else None
                if isinstance(node.this, exp.Parameter):
                    return self._parameter(table, node.this.name)
                return self.scope.resolve(table, name_of(node.this))
            case exp.And() | exp.Or():
                terms = [self.condition(each) for each in node.flatten(unnest=False)]
                return Expr("(" + f" {node.key} ".join(terms) + ")", BOOLEAN)
            case exp.Not():
                return Expr(f"(NOT {self.condition(node.this)})", BOOLEAN)
            case exp.Neg():
                value = functions.numeric(program, "NEGATE", self.value(node.this))
                return Expr(f"(- {value.sql})", value.type, value.constant and f"-{value.constant}".removeprefix("--"))
            case exp.Is() if isinstance(node.expression, exp.Null):  # Snowflake has no IS TRUE
                return Expr(f"({self.value(node.this).sql} IS {'NOT ' * bool(node.args.get('negate'))}NULL)", BOOLEAN)
            case exp.Between():
                only(node, "this", "low", "high")
                value, low, high = (self.value(node.args[part]) for part in ("this", "low", "high"))
                return Expr(
                    f"({self._compare('>=', value, low).sql} AND {self._compare('<=', value, high).sql})", BOOLEAN
                )
            case exp.In():
                return self._in(node)
            case exp.Like() | exp.ILike():
                return self._like(node, "")
            case exp.Escape():
                return self._like(node.this, f" ESCAPE {quote(node.expression.name)}")
            case exp.Case():
                return self._case(node)
            case exp.Cast():
                return self._cast(node)
            case exp.ToBoolean():  # what sqlglot makes of this one TRY_CAST
                return self._cast(exp.TryCast(this=node.this, to=exp.DataType.build("BOOLEAN")))
            case exp.JSONExtract() if node.args.get("variant_extract"):
                return self._path(self.value(node.this), node.expression.expressions[1:])
            case exp.Bracket():
                return functions.call(program, "GET", [self.value(each) for each in (node.this, *node.expressions)])
            case exp.Dot() if isinstance(node.expression, exp.Identifier):
                return self._path(self.value(node.this), [node.expression])
            case exp.Exists():
                return Expr(f"EXISTS ({self.subquery(program, node.this, self.scope).sql})", BOOLEAN)
            case exp.Subquery() | exp.Select():
                relation = self._column_query(node)
                return Expr(f"({relation.sql})", relation.columns[0][1])
            case exp.Window():
                return self._window(node)
            case exp.WithinGroup() if isinstance(node.this, exp.Anonymous):
                return self._call(node.this, within=node.expression)
            case exp.Anonymous():
                return self._call(node)
        raise errors.syntax(f"unexpected '{node.sql('snowflake')}' ({node.key}).")

    def _parameter(self, table: str | None, name: str) -> Expr:
        if name.isdecimal():
            return self.scope.resolve(table, f"${name}", int(name))
        if name.upper() not in self.program.session.variables:
            raise errors.compilation("002211", f"Session variable '${name.upper()}' does not exist", "02000")
        return literal(*self.program.session.variables[name.upper()])

    def _compare(self, operator: str, left: Expr, right: Expr) -> Expr:
        key = coercion.order_key if operator in ("<", "<=", ">", ">=") else coercion.key
        left, right = unify(self.program, operator, [left, right])
        return Expr(f"({key(left)} {operator} {key(right)})", BOOLEAN)

    def _arithmetic(self, operator: str, left: Expr, right: Expr) -> Expr:
        left, right = (functions.numeric(self.program, operator, each) for each in (left, right))
        first, second = left.type.scale, right.type.scale
        scales = {"*": min(first + second, max(first, second, 12)), "/": max(first, min(first + 6, 12))}
        kind = Type("fixed", 38, scales.get(operator, max(first, second)))
        if types.REAL in (left.type, right.type):
            kind = types.REAL
            left, right = cast(self.program, left, kind), cast(self.program, right, kind)
        if operator in "+-" or (operator == "*" and kind.scale == first + second):
            return Expr(f"CAST({left.sql} {operator} {right.sql} AS {storage(kind)})", kind)

        def exactly(one: Any, other: Any) -> Any:
            if operator != "*" and not other:
                raise errors.SqlError("100051", "Division by zero", "22012")
            method = {"*": variant.EXACT.multiply, "/": variant.EXACT.divide, "%": variant.EXACT.remainder}[operator]
            return convert(method(Decimal(one), Decimal(other)), kind, "UTC")

        return self.program.call(operator, exactly, [left, right], kind)

    def _column_query(self, node: Node) -> Relation:
        relation = self.subquery(self.program, node, self.scope)
        if len(relation.columns) != 1:
            raise errors.compilation("002031", "A subquery used as a value must return one column.")
        return relation

    def _in_query(self, value: Expr, query: Node) -> Expr:
        relation = self._column_query(query)
        left, right = map(coercion.key, unify(self.program, "IN", [value, Expr("c0", relation.columns[0][1])]))
        return Expr(f"({left} IN (SELECT {right} FROM ({relation.sql})))", BOOLEAN)

    def _in(self, node: exp.In) -> Expr:
        only(node, "this", "expressions", "query")
        value = self.value(node.this)
        if query := node.args.get("query"):
            return self._in_query(value, query)
        if not node.expressions:
            raise errors.syntax("unexpected ')'.")
        left, *rest = map(coercion.key, unify(self.program, "IN", [value, *map(self.value, node.expressions)]))
        return Expr(f"({left} IN ({', '.join(rest)}))", BOOLEAN)

    def _like(self, node: Node, escape: str) -> Expr:
        sides = [coerce(self.program, "LIKE", self.value(each), TEXT) for each in (node.this, node.expression)]
        text, pattern = map(coercion.key, unify(self.program, "LIKE", sides))
        return Expr(f"({text} {'NOT ' * bool(node.args.get('negate'))}{node.key} {pattern}{escape})", BOOLEAN)

    def _case(self, node: exp.Case) -> Expr:
        branches = node.args["ifs"]
        if node.this:
            tests = [self._compare("=", self.value(node.this), self.value(each.this)).sql for each in branches]
        else:
            tests = [self.condition(each.this) for each in branches]
        outcomes = [*(each.args["true"] for each in branches), node.args.get("default") or exp.Null()]
        *results, default = unify(self.program, "CASE", [self.value(each) for each in outcomes])
        whens = " ".join(f"WHEN {test} THEN {result.sql}" for test, result in zip(tests, results, strict=True))
        return Expr(f"CASE {whens} ELSE {default.sql} END", default.type)

    def _cast(self, node: exp.Cast) -> Expr:
        only(node, "this", "to", "safe", "requires_string", "probe_date_format")  # hints that sqlglot adds
        value, target, lenient = self.value(node.this), _data_type(node.to), isinstance(node, exp.TryCast)
        if lenient:
            functions.require_string(value, target)
            if target.family in (*types.SEMI_STRUCTURED, "binary"):
                raise errors.argument_types("TRY_CAST", value.type, target)
        if target.family == "text":
            target = replace(target, collation=value.type.collation)
        return cast(self.program, value, target, lenient=lenient)

    def _path(self, value: Expr, steps: list[Node]) -> Expr:
        for step in steps:
            key = number(str(step.this)) if isinstance(step, exp.JSONPathSubscript) else literal(step.name, TEXT)
            value = functions.call(self.program, "GET", [value, key])
        return value

    def _window(self, node: exp.Window) -> Expr:
        only(node, "this", "partition_by", "order", "over", "spec")
        keys = [coercion.key(self.value(each)) for each in node.args.get("partition_by") or []]
        over = f"PARTITION BY {', '.join(keys)}" if keys else ""
        if order := node.args.get("order"):
            over += self.order(order)
        if frame := node.args.get("spec"):
            if (written := frame.sql("snowflake").upper()) not in _FRAMES or not order:
                raise errors.unsupported(f"window frame {frame.sql('snowflake')}")
            over += f" {written}"
        skips_nulls = isinstance(node.this, exp.IgnoreNulls)
        call = node.this.this if skips_nulls else node.this
        name = call.name.upper() if isinstance(call, exp.Anonymous) else call.key
        if name in aggregates.NEIGHBOURS:
            values = [self.value(each) for each in call.expressions]
            return aggregates.neighbour(name, values, skips_nulls, over, has_frame=bool(frame))
        if skips_nulls or name not in aggregates.NAMES:
            raise errors.unsupported(f"window function {name}")
        return self._call(call, over=f" OVER ({over})")

    def _call(self, node: exp.Anonymous, over: str = "", within: Node | None = None) -> Expr:
        name, arguments = node.name.upper(), list(node.expressions)
        first = arguments[0] if arguments else None
        if name == "HASH_AGG" and isinstance(first, exp.Star):
            return aggregates.call(self.program, name, [each.value for each in self.scope.fields], False, "", over)
        if name in aggregates.NAMES:
            distinct = isinstance(first, exp.Distinct)
            if first and distinct:
                arguments = first.expressions
            elif name == "COUNT" and isinstance(first, exp.Star):
                arguments = [exp.true()]
            inner = self if over else replace(self, scope=replace(self.scope, groups=set()))
            order = inner.order(within) if within else ""
            return aggregates.call(self.program, name, [inner.value(each) for each in arguments], distinct, order, over)
        if name == "POSITION" and isinstance(first, exp.In) and first.args.get("field"):
            arguments = [first.this, first.args["field"]]
        if name == "DATE_TRUNC" and isinstance(first, exp.Column):
            arguments[0] = exp.Literal.string(first.name)
        return functions.call(self.program, name, [self.value(each) for each in arguments])
