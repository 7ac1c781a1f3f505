"""Parses queries and DML with sqlglot, leaving function calls and strings as they were written."""

from typing import Any

from sqlglot import TokenType, exp
from sqlglot.dialects.snowflake import Snowflake
from sqlglot.errors import SqlglotError
from sqlglot.parsers.snowflake import SnowflakeParser

from standin import errors
from standin.syntax import cursor

Node = exp.Expr

# sqlglot knows every dialect's functions; ours are looked up by name in query.functions. Its compiled classes take
# no subclass, so their tables are cut down in place.
for table, kept in (
    (SnowflakeParser.FUNCTIONS, ()),
    (SnowflakeParser.FUNCTION_PARSERS, ("CAST", "TRY_CAST")),
    (SnowflakeParser.NO_PAREN_FUNCTION_PARSERS, ("CASE",)),
):
    for name in set(table).difference(kept):
        del table[name]


def parse(sql: str) -> Node:
    dialect = Snowflake()
    try:
        tokens = dialect.tokenize(sql)
        for token, following in zip(tokens, [*tokens[1:], None], strict=True):
            if token.token_type == TokenType.STRING:
                token.text = cursor.unescape(sql[token.start : token.end + 1])
            elif token.token_type == TokenType.IDENTIFIER:
                token.text = sql[token.start + 1 : token.end].replace('""', '"')
            elif token.token_type == TokenType.EQ and token.text == "==":
                raise errors.syntax("unexpected '=='.")
            elif token.token_type == TokenType.COMMA and (not following or following.token_type == TokenType.R_PAREN):
                raise errors.syntax("unexpected ')' or end after a comma.")
        trees = SnowflakeParser(dialect=dialect).parse(tokens, sql)
    except SqlglotError as error:
        raise errors.syntax(str(error).splitlines()[0]) from None
    if len(trees) != 1 or trees[0] is None:
        raise errors.syntax("expected one statement.")
    return trees[0]


def only(node: Node, *known: str) -> None:
    """Refuses a clause that would otherwise be ignored."""
    for key, value in node.args.items():
        if value and key not in known:
            raise errors.unsupported(f"{key} in {node.key}")


def name_of(node: Any) -> str:
    if not isinstance(node, exp.Identifier):
        raise errors.syntax(f"unexpected '{node}'.")
    return cursor.identifier(node.name, node.quoted)


def table_name(node: Node) -> cursor.Name:
    return tuple(name_of(node.args[part]) for part in ("catalog", "db", "this") if node.args.get(part))
