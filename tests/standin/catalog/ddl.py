"""GET_DDL of a table: its columns, key, policies and tags."""

import re

from standin.catalog.objects import Column, Table
from standin.syntax.cursor import Name


def hidden(name: Name) -> bool:
    """Privileges are not modelled, so a tag's or policy's name says that the role may not see it."""
    return name[-1].startswith("HIDDEN")


def _name(*parts: str) -> str:
    return ".".join(
        part if re.fullmatch(r"[A-Z_][A-Z0-9_$]*", part) else '"' + part.replace('"', '""') + '"' for part in parts
    )


def _policy(kind: str, name: Name | None) -> str:
    return f" WITH {kind} POLICY {'#UNKNOWN_POLICY' if hidden(name) else _name(*name)}" if name else ""


def _string(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "''") + "'"


def _tags(tags: dict[Name, str]) -> str:
    def pair(name: Name, value: str) -> str:
        return "#UNKNOWN_TAG='#UNKNOWN_VALUE'" if hidden(name) else f"{_name(*name)}={_string(value)}"

    return f" WITH TAG ({', '.join(pair(*each) for each in sorted(tags.items()))})" if tags else ""


def _column(column: Column) -> str:
    kind, collates, collation = str(column.type).partition(" COLLATE ")
    clauses = ["" if column.nullable else " NOT NULL", collates, collation]
    clauses += [f" DEFAULT {column.default}" if column.default else "", _policy("MASKING", column.masking_policy)]
    clauses += [_tags(column.tags), f" COMMENT {_string(column.comment)}" if column.comment else ""]
    return f"{_name(column.name)} {kind}{''.join(clauses)}"


def of_table(table: Table) -> str:
    elements = list(map(_column, table.columns))
    if key := sorted((each.primary_key, _name(each.name)) for each in table.columns if each.primary_key):
        elements.append(f"primary key ({', '.join(name for _, name in key)})")
    lifetime = "TEMPORARY " if table.temporary else "TRANSIENT " if table.transient else ""
    clustering = f"cluster by {keys}" if (keys := table.options.get("CLUSTER BY")) else ""
    clauses = _policy("ROW ACCESS", table.row_policy)
    clauses += f" ON ({', '.join(map(_name, table.row_policy_columns))})" if clauses else ""
    clauses += _tags(table.tags) + (f"COMMENT={_string(comment)}" if (comment := table.options.get("COMMENT")) else "")
    body = ",\n\t".join(elements)
    return f"create or replace {lifetime}{table.kind} {_name(table.name[-1])} {clustering}(\n\t{body}\n){clauses};"
