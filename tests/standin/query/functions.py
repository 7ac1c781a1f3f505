"""Compiles a call to a scalar function. Those whose types depend on their arguments are defined here."""

import re
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from typing import Any

from standin import errors
from standin.catalog import ddl
from standin.query import coercion
from standin.query.coercion import cast, coerce, unify
from standin.query.program import Expr, Program, literal, quote, storage
from standin.query.scalars import SCALARS, SYNONYMS, Scalar
from standin.syntax.cursor import parse_name
from standin.values import temporal, types, variant
from standin.values.temporal import Moment
from standin.values.types import BOOLEAN, TEXT, VARIANT

Builder = Callable[[Program, str, list[Expr]], Expr]
_BUILDERS: dict[str, tuple[Builder, int, int]] = {}
_MANY = 10_000


def call(program: Program, name: str, arguments: list[Expr]) -> Expr:
    name = SYNONYMS.get(name, name)
    if name in SCALARS:
        return _scalar(program, name, SCALARS[name], arguments)
    if name not in _BUILDERS:
        raise errors.compilation("002140", f"Unknown function {name}")
    builder, fewest, most = _BUILDERS[name]
    check_count(name, len(arguments), fewest, most)
    return builder(program, name, arguments)


def check_count(name: str, count: int, fewest: int, most: int) -> None:
    if not fewest <= count <= most:
        code, problem = ("000938", "not enough") if count < fewest else ("000939", "too many")
        raise errors.compilation(code, f"{problem} arguments for function [{name}], got {count}", "22023")


def constant(name: str, value: Expr) -> str:
    if value.constant is None:
        raise errors.compilation("001015", f"an argument to function {name} needs to be constant", "22023")
    return value.constant


def _defines(names: str, fewest: int, most: int) -> Callable[[Builder], Builder]:
    def register(builder: Builder) -> Builder:
        _BUILDERS.update(dict.fromkeys(names.split(), (builder, fewest, most)))
        return builder

    return register


def _scalar(program: Program, name: str, scalar: Scalar, given: list[Expr]) -> Expr:
    count = len(scalar.parameters)
    check_count(name, len(given), count - len(scalar.defaults), count)
    if name == "LENGTH" and given[0].type.family == "binary":
        return call(program, "OCTET_LENGTH", given)
    values = []
    for index, kind in enumerate(scalar.parameters):
        value = given[index] if index < len(given) else literal(scalar.defaults[index - count], kind)
        if kind.family == "binary" and value.type.family != "binary":
            value = Expr(f"lower(hex({coerce(program, name, value, TEXT).sql}))", kind)
        values.append(coerce(program, name, value, kind))
    returns = replace(scalar.returns, collation=values[0].type.collation) if scalar.returns == TEXT else scalar.returns
    if not isinstance(scalar.body, str):
        return program.call(name, scalar.body, values, returns)
    sql = scalar.body.format(*(coercion.key(each) if returns == BOOLEAN else each.sql for each in values))
    return Expr(f"CAST({sql} AS {storage(returns)})", returns)


@_defines("IFF", 3, 3)
def _iff(program: Program, name: str, arguments: list[Expr]) -> Expr:
    yes, no = unify(program, name, arguments[1:])
    return Expr(f"CASE WHEN {coercion.condition(arguments[0])} THEN {yes.sql} ELSE {no.sql} END", yes.type)


@_defines("COALESCE", 2, _MANY)
def _coalesce(program: Program, name: str, arguments: list[Expr]) -> Expr:
    values = unify(program, name, arguments)
    return Expr(f"coalesce({', '.join(each.sql for each in values)})", values[0].type)


@_defines("NULLIF", 2, 2)
def _nullif(program: Program, name: str, arguments: list[Expr]) -> Expr:
    left, right = map(coercion.key, unify(program, name, arguments))
    return Expr(f"CASE WHEN {left} = {right} THEN NULL ELSE {arguments[0].sql} END", arguments[0].type)


@_defines("EQUAL_NULL", 2, 2)
def _equal_null(program: Program, name: str, arguments: list[Expr]) -> Expr:
    left, right = map(coercion.key, unify(program, name, arguments))
    return Expr(f"({left} IS NOT DISTINCT FROM {right})", BOOLEAN)


@_defines("LEAST GREATEST", 1, _MANY)
def _extreme(program: Program, name: str, arguments: list[Expr]) -> Expr:
    values = unify(program, name, arguments)
    # DuckDB skips a NULL argument, where Snowflake returns NULL.
    nulls = " OR ".join(f"{each.sql} IS NULL" for each in values)
    if coercion.order_key(values[0]) == values[0].sql:
        best = f"{name}({', '.join(each.sql for each in values)})"
    else:
        best = (
            f"struct_extract({name}("
            + ", ".join(f"{{'k': {coercion.key(v)}, 'v': {v.sql}}}" for v in values)
            + "), 'v')"
        )
    return Expr(f"CASE WHEN {nulls} THEN NULL ELSE {best} END", values[0].type)


def numeric(program: Program, name: str, value: Expr) -> Expr:
    return value if value.type.family in ("fixed", "real") else coerce(program, name, value, types.REAL)


@_defines("ABS SIGN FLOOR CEIL", 1, 1)
@_defines("ROUND TRUNC", 1, 2)
def _rounding(program: Program, name: str, arguments: list[Expr]) -> Expr:
    value = numeric(program, name, arguments[0])
    digits = [int(constant(name, each)) for each in arguments[1:]]
    kind = value.type
    if kind.family == "fixed" and name != "ABS":
        kind = types.Type("fixed", 38, max(0, min(kind.scale, sum(digits))))
    return Expr(f"CAST({name}({', '.join([value.sql, *map(str, digits)])}) AS {storage(kind)})", kind)


@_defines("CONCAT", 1, _MANY)
def _concat(program: Program, name: str, arguments: list[Expr]) -> Expr:
    values = unify(program, name, [coerce(program, name, each, TEXT) for each in arguments])
    return Expr(f"({' || '.join(each.sql for each in values)})", values[0].type)


@_defines("COLLATE", 2, 2)
def _collate(program: Program, name: str, arguments: list[Expr]) -> Expr:
    value = coerce(program, name, arguments[0], TEXT)
    return Expr(value.sql, replace(coercion.collated(value.type, constant(name, arguments[1])), explicit=True))


@_defines("REGEXP_LIKE", 2, 3)
@_defines("REGEXP_REPLACE REGEXP_SUBSTR", 2, 6)
def _regexp(program: Program, name: str, arguments: list[Expr]) -> Expr:
    subject, pattern = (coerce(program, name, each, TEXT) for each in arguments[:2])
    if subject.type.collation:
        raise errors.compilation("002212", f"Function {name} does not support collation: {subject.type.collation}.")
    # POSIX has no (?...) groups and no lazy quantifiers, which DuckDB would take.
    if re.search(r"[(*+}?]\?", re.sub(r"\\.|\[\^?\]?[^]]*\]", "x", pattern.constant or "")):
        raise errors.SqlError("100048", f"Invalid regular expression: '{pattern.constant}'", "2201B")
    rest = arguments[3 if name == "REGEXP_REPLACE" else 2 :]
    given = [constant(name, each) for each in rest]
    if name == "REGEXP_LIKE":
        given = ["1", "1", *given]
    start, occurrence, flags, group = [*given, *["1", "0" if name == "REGEXP_REPLACE" else "1", "c", ""][len(given) :]]
    if set(flags) - set("cies") or start != "1":
        raise errors.unsupported(f"{name} from position {start} with parameters {flags}")
    options, both = flags.replace("e", ""), f"{subject.sql}, {pattern.sql}"
    if name == "REGEXP_LIKE":
        return Expr(f"regexp_full_match({both}, {quote(options)})", BOOLEAN)
    if name == "REGEXP_SUBSTR":
        number = int(group or "e" in flags)
        return Expr(f"list_extract(regexp_extract_all({both}, {number}, {quote(options)}), {int(occurrence)})", TEXT)
    if occurrence not in ("0", "1"):
        raise errors.unsupported(f"{name} of one later occurrence")
    replacement = coerce(program, name, arguments[2], TEXT).sql if len(arguments) > 2 else "''"
    return Expr(f"regexp_replace({both}, {replacement}, {quote(options + 'g' * (occurrence == '0'))})", TEXT)


_TARGETS = "NUMBER DECIMAL NUMERIC DOUBLE BOOLEAN BINARY DATE TIME TIMESTAMP TIMESTAMP_NTZ TIMESTAMP_LTZ TIMESTAMP_TZ"


@_defines(" ".join(f"TO_{each} TRY_TO_{each}" for each in _TARGETS.split()), 1, 4)
@_defines("TO_VARCHAR TO_CHAR", 1, 2)
@_defines("TO_VARIANT TO_OBJECT TO_ARRAY", 1, 1)
def _conversion(program: Program, name: str, arguments: list[Expr]) -> Expr:
    value, *rest = arguments
    lenient, target = name.startswith("TRY_"), types.named(name.split("TO_")[1])
    if lenient:
        require_string(value, target)
    model = rest.pop(0) if rest and rest[0].type.family == "text" else None
    if target.family == "fixed":
        target = types.named("NUMBER", [int(constant(name, each)) for each in rest])
    elif rest and target.family in types.TIMESTAMPS and value.type.family == "fixed":
        scale, seconds = int(constant(name, rest[0])), types.named("NUMBER", [38, 9])
        value = program.call(name, lambda count: count.scaleb(-scale, variant.EXACT), [value], seconds)
    elif rest or (model and target == BOOLEAN):
        raise errors.argument_types(name, *(each.type for each in arguments))
    if model and target.family in ("fixed", "real"):
        raise errors.unsupported("number format models")
    if model and target.family != "text" and value.type.family not in ("text", "null"):
        raise errors.argument_types(name, value.type, model.type)
    if target.family == "array":
        value = cast(program, value, VARIANT)
    return cast(program, value, TEXT if target.family == "text" else target, model, lenient)


def require_string(value: Expr, target: types.Type) -> None:
    if value.type.family != "text":
        raise errors.compilation(
            "001065", f"Function TRY_CAST cannot be used with arguments of types {value.type} and {target}", "22023"
        )


@_defines("TO_JSON", 1, 1)
def _to_json(program: Program, name: str, arguments: list[Expr]) -> Expr:
    value = coerce(program, name, arguments[0], VARIANT)
    timezone = program.session.timezone
    return program.call(name, lambda item: variant.to_json(item, timezone), [value], TEXT)


@_defines("GET", 2, 2)
def _get(program: Program, name: str, arguments: list[Expr]) -> Expr:
    def get(container: Any, key: Any) -> Any:
        if isinstance(container, dict) and isinstance(key, str):
            return variant.member(container[key]) if key in container else None
        if isinstance(container, list) and not isinstance(key, str) and 0 <= key < len(container):
            return variant.member(container[int(key)])
        return None

    container, key = arguments
    if container.type.family not in (*types.SEMI_STRUCTURED, "null") or key.type.family not in ("text", "fixed"):
        raise errors.argument_types(name, container.type, key.type)
    return program.call(name, get, arguments, VARIANT)


@_defines("ARRAY_CONSTRUCT OBJECT_CONSTRUCT OBJECT_CONSTRUCT_KEEP_NULL", 0, _MANY)
def _construct(program: Program, name: str, arguments: list[Expr]) -> Expr:
    def members(*items: Any) -> dict[str, Any]:
        pairs = zip(items[::2], items[1::2], strict=True)
        return {key: item for key, item in pairs if key is not None and (item is not None or name.endswith("NULL"))}

    if name == "ARRAY_CONSTRUCT":
        return program.call(name, lambda *items: list(items), arguments, types.ARRAY, strict=False)
    if len(arguments) % 2 or any(key.type.family != "text" for key in arguments[::2]):
        raise errors.argument_types(name, *(each.type for each in arguments))
    return program.call(name, members, arguments, types.OBJECT, strict=False)


@_defines("CONVERT_TIMEZONE", 2, 3)
def _convert_timezone(program: Program, name: str, arguments: list[Expr]) -> Expr:
    def shifted(target: str, moment: Moment) -> Moment:
        return Moment("timestamp_tz", moment.nanos, temporal.offset_at(moment.nanos, target))

    def between(source: str, target: str, moment: Moment) -> Moment:
        instant = temporal.from_wall_clock("timestamp_ltz", moment.nanos, None, source)
        return Moment("timestamp_ntz", temporal.wall_clock(instant, target)[0])

    zones = [coerce(program, name, each, TEXT) for each in arguments[:-1]]
    kind = types.TZ if len(zones) == 1 else types.NTZ
    function: Callable[..., Moment] = shifted if len(zones) == 1 else between
    return program.call(name, function, [*zones, coerce(program, name, arguments[-1], kind)], kind)


_PARTS = (
    "year",
    "quarter",
    "month",
    "week",
    "day",
    "hour",
    "minute",
    "second",
    "millisecond",
    "microsecond",
    "nanosecond",
)


@_defines("DATE_TRUNC", 2, 2)
def _date_trunc(program: Program, name: str, arguments: list[Expr]) -> Expr:
    part, value = constant(name, arguments[0]).lower().removesuffix("s"), arguments[1]
    if part not in _PARTS:
        raise errors.compilation("002151", f"[{part}] is not a valid date/time component for function {name}.", "22023")
    if value.type.family not in types.TEMPORAL:
        raise errors.argument_types(name, TEXT, value.type)
    timezone = program.session.timezone
    return program.call((name, part), lambda moment: temporal.truncate(moment, part, timezone), [value], value.type)


@_defines("DATEDIFF", 3, 3)
def _datediff(program: Program, name: str, arguments: list[Expr]) -> Expr:
    if constant(name, arguments[0]).lower() != "second":
        raise errors.unsupported(f"{name} in any unit but seconds")
    moments = [coerce(program, name, each, types.LTZ) for each in arguments[1:]]
    return program.call(
        name, lambda start, end: Decimal(end.nanos // 10**9 - start.nanos // 10**9), moments, types.COUNT
    )


@_defines("HASH", 1, _MANY)
def _hash(program: Program, name: str, arguments: list[Expr]) -> Expr:
    """Not Snowflake's own function, which is unpublished."""
    return Expr(f"CAST(hash({', '.join(each.cell for each in arguments)}) AS {storage(types.INTEGER)})", types.INTEGER)


@_defines("GET_DDL", 2, 2)
def _get_ddl(program: Program, name: str, arguments: list[Expr]) -> Expr:
    kind, target = (constant(name, each) for each in arguments)
    if kind.upper() != "TABLE":
        raise errors.unsupported(f"GET_DDL of a {kind}")
    return literal(ddl.of_table(program.session.table(parse_name(target))), TEXT)


@_defines("SEQ4 SEQ8", 0, 0)
def _sequence(program: Program, name: str, arguments: list[Expr]) -> Expr:
    return Expr("CAST(row_number() OVER () - 1 AS DECIMAL(38,0))", types.COUNT)


@_defines("CURRENT_TIMESTAMP", 0, 1)
@_defines("CURRENT_DATE CURRENT_TIME SYSDATE", 0, 0)
def _now(program: Program, name: str, arguments: list[Expr]) -> Expr:
    if name == "SYSDATE":
        return literal(str(program.now), types.NTZ)
    kind = {"CURRENT_DATE": types.DATE, "CURRENT_TIME": types.TIME}.get(name)
    kind = kind or types.named("TIMESTAMP_LTZ", [int(constant(name, each)) for each in arguments])
    return cast(program, literal(str(program.now), types.LTZ), kind)


@_defines("CURRENT_SECONDARY_ROLES", 0, 0)
def _secondary_roles(program: Program, name: str, arguments: list[Expr]) -> Expr:
    return literal('{"roles":"","value":""}', TEXT)


@_defines("CURRENT_TRANSACTION", 0, 0)
def _transaction(program: Program, name: str, arguments: list[Expr]) -> Expr:
    return literal(str(program.session.number) if program.session.in_transaction else None, TEXT)


@_defines("CURRENT_ROLE CURRENT_WAREHOUSE CURRENT_DATABASE CURRENT_SCHEMA CURRENT_USER CURRENT_SESSION", 0, 0)
def _context(program: Program, name: str, arguments: list[Expr]) -> Expr:
    session = program.session
    database, schema = (*session.namespace, None, None)[:2]
    known = {"ROLE": session.role, "WAREHOUSE": session.warehouse, "DATABASE": database, "SCHEMA": schema}
    known |= {"USER": session.user.upper(), "SESSION": str(session.number)}
    return literal(known[name.removeprefix("CURRENT_")], TEXT)
