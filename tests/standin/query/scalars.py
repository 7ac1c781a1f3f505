"""Scalar functions with a fixed signature. Each is a DuckDB template or, where DuckDB has no match, Python."""

import base64
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from standin.errors import SqlError
from standin.values import variant
from standin.values.types import ARRAY, BINARY, BOOLEAN, COUNT, INTEGER, OBJECT, REAL, TEXT, VARIANT, Type


@dataclass(frozen=True)
class Scalar:
    parameters: tuple[Type, ...]
    returns: Type
    body: str | Callable[..., Any]
    defaults: tuple[str, ...] = ()  # cells, for the last parameters


def _substr(text: str, start: Decimal, length: Decimal) -> str:
    begin = int(start) - 1 if start > 0 else len(text) + int(start) if start else 0
    return text[begin : begin + max(int(length), 0)] if begin >= 0 else ""


def _split_part(text: str, separator: str, number: Decimal) -> str:
    parts = text.split(separator) if separator else [text]
    index = int(number) - 1 if number > 0 else int(number)
    return parts[index] if -len(parts) <= index < len(parts) else ""


def _try_parse_json(text: str) -> Any:
    try:
        return variant.parse(text)
    except SqlError:
        return None


def _get_ignore_case(value: Any, key: str) -> Any:
    if not isinstance(value, dict):
        return None
    return next(
        (variant.member(value[each]) for each in (key, *value) if each in value and each.lower() == key.lower()), None
    )


def _is(*names: str) -> Scalar:
    return Scalar((VARIANT,), BOOLEAN, lambda value: variant.type_name(value) in names)


def _as(python: type, returns: Type) -> Scalar:
    return Scalar((VARIANT,), returns, lambda value: value if isinstance(value, python) else None)


def _as_double(value: Any) -> float | None:
    return float(value) if isinstance(value, int | float | Decimal) and not isinstance(value, bool) else None


def _bits(operator: str) -> Scalar:
    return Scalar((INTEGER, INTEGER), INTEGER, f"CAST({{0}} AS HUGEINT) {operator} CAST({{1}} AS HUGEINT)")


_T, _TT, _TTT = (TEXT,), (TEXT, TEXT), (TEXT, TEXT, TEXT)
SCALARS = {
    "ARRAY_SIZE": Scalar((VARIANT,), COUNT, lambda value: len(value) if isinstance(value, list) else None),
    "AS_ARRAY": _as(list, ARRAY),
    "AS_BINARY": _as(bytes, BINARY),
    "AS_BOOLEAN": _as(bool, BOOLEAN),
    "AS_DOUBLE": Scalar((VARIANT,), REAL, _as_double),
    "AS_OBJECT": _as(dict, OBJECT),
    "AS_VARCHAR": _as(str, TEXT),
    "BASE64_ENCODE": Scalar((BINARY,), TEXT, lambda data: base64.b64encode(data).decode()),
    "BITAND": _bits("&"),
    "BITOR": _bits("|"),
    "CHR": Scalar((INTEGER,), TEXT, "chr(CAST({0} AS INTEGER))"),
    "CONTAINS": Scalar(_TT, BOOLEAN, "contains({0}, {1})"),
    "ENDSWITH": Scalar(_TT, BOOLEAN, "ends_with({0}, {1})"),
    "GET_IGNORE_CASE": Scalar((VARIANT, TEXT), VARIANT, _get_ignore_case),
    "HEX_ENCODE": Scalar((BINARY, INTEGER), TEXT, "CASE {1} WHEN 0 THEN {0} ELSE upper({0}) END", ("1",)),
    "IS_ARRAY": _is("ARRAY"),
    "IS_BINARY": _is("BINARY"),
    "IS_BOOLEAN": _is("BOOLEAN"),
    "IS_DATE": _is("DATE"),
    "IS_DECIMAL": _is("DECIMAL", "INTEGER"),
    "IS_DOUBLE": _is("DOUBLE", "DECIMAL", "INTEGER"),
    "IS_INTEGER": _is("INTEGER"),
    "IS_NULL_VALUE": _is("NULL_VALUE"),
    "IS_OBJECT": _is("OBJECT"),
    "IS_TIME": _is("TIME"),
    "IS_TIMESTAMP_LTZ": _is("TIMESTAMP_LTZ"),
    "IS_TIMESTAMP_NTZ": _is("TIMESTAMP_NTZ"),
    "IS_TIMESTAMP_TZ": _is("TIMESTAMP_TZ"),
    "IS_VARCHAR": _is("VARCHAR"),
    "LEFT": Scalar((TEXT, INTEGER), TEXT, lambda text, count: text[: max(int(count), 0)]),
    "LENGTH": Scalar(_T, COUNT, "length({0})"),
    "LOWER": Scalar(_T, TEXT, "lower({0})"),
    "LPAD": Scalar((TEXT, INTEGER, TEXT), TEXT, "lpad({0}, CAST({1} AS INTEGER), {2})", (" ",)),
    "LTRIM": Scalar(_TT, TEXT, "ltrim({0}, {1})", (" ",)),
    "MD5": Scalar(_T, TEXT, "md5({0})"),
    "MD5_NUMBER_LOWER64": Scalar(_T, INTEGER, "CAST('0x' || right(md5({0}), 16) AS UBIGINT)"),
    "OBJECT_KEYS": Scalar((OBJECT,), ARRAY, sorted),
    "OCTET_LENGTH": Scalar((BINARY,), COUNT, "length({0}) // 2"),
    "PARSE_JSON": Scalar(_T, VARIANT, variant.parse),
    "POSITION": Scalar((*_TT, INTEGER), COUNT, lambda part, text, at: text.find(part, max(int(at) - 1, 0)) + 1, ("1",)),
    "REPEAT": Scalar((TEXT, INTEGER), TEXT, "repeat({0}, CAST({1} AS BIGINT))"),
    "REPLACE": Scalar(_TTT, TEXT, "replace({0}, {1}, {2})", ("",)),
    "REVERSE": Scalar(_T, TEXT, lambda text: text[::-1]),
    "RIGHT": Scalar((TEXT, INTEGER), TEXT, lambda text, count: text[-int(count) :] if count > 0 else ""),
    "RPAD": Scalar((TEXT, INTEGER, TEXT), TEXT, "rpad({0}, CAST({1} AS INTEGER), {2})", (" ",)),
    "RTRIM": Scalar(_TT, TEXT, "rtrim({0}, {1})", (" ",)),
    "SPLIT": Scalar(_TT, ARRAY, lambda text, separator: text.split(separator) if separator else [text]),
    "SHA2": Scalar(_T, TEXT, "sha256({0})"),
    "SPLIT_PART": Scalar((*_TT, INTEGER), TEXT, _split_part),
    "STARTSWITH": Scalar(_TT, BOOLEAN, "starts_with({0}, {1})"),
    "STRIP_NULL_VALUE": Scalar((VARIANT,), VARIANT, "nullif({0}, 'null')"),
    "SUBSTR": Scalar((TEXT, INTEGER, INTEGER), TEXT, _substr, (str(TEXT.size),)),
    "TRANSLATE": Scalar(_TTT, TEXT, "translate({0}, {1}, {2})"),
    "TRIM": Scalar(_TT, TEXT, "trim({0}, {1})", (" ",)),
    "TRY_PARSE_JSON": Scalar(_T, VARIANT, _try_parse_json),
    "TYPEOF": Scalar((VARIANT,), TEXT, variant.type_name),
    "UNICODE": Scalar(_T, COUNT, lambda text: ord(text[:1] or "\0")),
    "UPPER": Scalar(_T, TEXT, "upper({0})"),
}
SYNONYMS = {
    "CHAR": "CHR",
    "CHARINDEX": "POSITION",
    "IFNULL": "COALESCE",
    "LEN": "LENGTH",
    "MD5_HEX": "MD5",
    "NVL": "COALESCE",
    "RLIKE": "REGEXP_LIKE",
    "SUBSTRING": "SUBSTR",
}
