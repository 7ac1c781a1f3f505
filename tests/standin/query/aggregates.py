"""Aggregate and window functions."""

from standin import errors
from standin.query import coercion, functions
from standin.query.program import Expr, Program, storage
from standin.values import types
from standin.values.types import Type

RANKING = ("ROW_NUMBER", "RANK", "DENSE_RANK")
AGGREGATES = ("COUNT", "COUNT_IF", "SUM", "MIN", "MAX", "MIN_BY", "MAX_BY", "ANY_VALUE", "LISTAGG", "HASH_AGG")
AGGREGATES_OF_BITS = {
    "BITOR_AGG": "bit_or",
    "BITAND_AGG": "bit_and",
    "BOOLOR_AGG": "bool_or",
    "BOOLAND_AGG": "bool_and",
}
NEIGHBOURS = ("LAG", "LEAD", "FIRST_VALUE", "LAST_VALUE")
NAMES = frozenset((*RANKING, *AGGREGATES, *AGGREGATES_OF_BITS))


def neighbour(name: str, arguments: list[Expr], skips_nulls: bool, window: str, has_frame: bool) -> Expr:
    """A value from another row of the window. Without a frame, the first or last is the whole partition's."""
    functions.check_count(name, len(arguments), 1, 1)
    if "ORDER BY" not in window:
        raise errors.compilation("002061", f"Window function type [{name}] requires ORDER BY in window specification.")
    if not name.endswith("_VALUE") and has_frame:
        raise errors.compilation("002303", f"Cumulative window frame unsupported for function {name}")
    if name.endswith("_VALUE") and not has_frame:
        window += " ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING"
    return Expr(f"{name}({arguments[0].sql}{' IGNORE NULLS' * skips_nulls}) OVER ({window})", arguments[0].type)


def call(program: Program, name: str, arguments: list[Expr], distinct: bool, order: str, over: str) -> Expr:
    """`order` is a WITHIN GROUP clause and `over` a window, both already compiled."""

    def result(function: str, inner: str, kind: Type, template: str = "{}") -> Expr:
        sql = template.format(f"{function}({'DISTINCT ' * distinct}{inner}{order}){over}")
        return Expr(f"CAST({sql} AS {storage(kind)})", kind)

    if name in RANKING:
        functions.check_count(name, len(arguments), 0, 0)
        if "ORDER BY" not in over:
            raise errors.compilation(
                "002061", f"Window function type [{name}] requires ORDER BY in window specification."
            )
        return result(name, "", types.COUNT)
    if name == "COUNT" and len(arguments) > 1:
        present = " AND ".join(f"{each.sql} IS NOT NULL" for each in arguments)
        return result(name, f"CASE WHEN {present} THEN row({', '.join(map(coercion.key, arguments))}) END", types.COUNT)
    if name == "HASH_AGG":
        return result("sum", functions.call(program, "HASH", arguments).sql, types.INTEGER, "coalesce({}, 0)")
    pair = name.endswith("_BY")
    functions.check_count(name, len(arguments), 1 + pair, 1 + (pair or name == "LISTAGG"))
    value = arguments[0]
    match name:
        case "COUNT":
            return result(name, coercion.key(value), types.COUNT)
        case "COUNT_IF":  # the manual: NULL if no record satisfies the condition
            return result(name, coercion.condition(value), types.COUNT, "nullif({}, 0)")
        case "SUM":
            value = functions.numeric(program, name, value)
            kind = Type("fixed", 38, value.type.scale) if value.type.family == "fixed" else value.type
            return result(name, value.sql, kind)
        case "MIN" | "MAX" if coercion.order_key(value) == value.sql:
            return result(name, value.sql, value.type)
        case "MIN" | "MAX" | "MIN_BY" | "MAX_BY":
            return result(f"arg_{name[:3]}_null", f"{value.sql}, {coercion.order_key(arguments[-1])}", value.type)
        case "ANY_VALUE":
            return result("first", value.sql, value.type)
        case "LISTAGG":
            text = coercion.coerce(program, name, value, types.TEXT).sql
            separator = arguments[1].sql if len(arguments) > 1 else "''"
            return result("string_agg", f"{text}, {separator}", types.TEXT, "coalesce({}, '')")
    kind, native = (types.INTEGER, "HUGEINT") if name.startswith("BIT") else (types.BOOLEAN, "BOOLEAN")
    return result(
        AGGREGATES_OF_BITS[name], f"CAST({coercion.coerce(program, name, value, kind).sql} AS {native})", kind
    )
