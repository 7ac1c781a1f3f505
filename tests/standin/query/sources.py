"""Compiles what can follow FROM and JOIN, adding its columns to the scope."""

from typing import Any

from sqlglot import exp

from standin import errors
from standin.files.stages import Location
from standin.query import coercion, functions, information_schema, policies, staged
from standin.query.expressions import Compiler
from standin.query.program import Relation, Result
from standin.query.scope import Scope
from standin.syntax.tree import Node, name_of, only, table_name
from standin.values import cells, types, variant

_FLATTENED = {"KEY": types.TEXT, "PATH": types.TEXT, "INDEX": types.INTEGER, "VALUE": types.VARIANT}


def is_stage(node: Node) -> bool:
    return isinstance(node, exp.Table) and isinstance(node.this, exp.Literal | exp.Var) and node.name.startswith("@")


def stage_width(query: Node) -> int:
    """A staged file has as many columns as the query asks for."""
    return max((int(each.name) for each in query.find_all(exp.Parameter) if each.name.isdecimal()), default=1)


def bring(compiler: Compiler, node: Node, relation: Relation, name: str | None = None, hidden: bool = False) -> str:
    if given := node.args.get("alias"):
        name = name_of(given.this)
        if given.columns:
            if len(given.columns) > len(relation.columns):
                raise errors.compilation("002026", "Invalid column definition list")
            renamed = [(name_of(each), kind) for each, (_, kind) in zip(given.columns, relation.columns, strict=False)]
            relation = Relation(relation.sql, renamed + relation.columns[len(renamed) :])
    if name and any(each.table == name for each in compiler.scope.fields):
        raise errors.compilation("002027", f"duplicate alias '{name}'")
    alias = compiler.program.alias()
    compiler.scope.add(relation, alias, name, hidden)
    return f"({relation.sql}) AS {alias}"


def source(compiler: Compiler, node: Node) -> str:
    program, session = compiler.program, compiler.program.session
    if isinstance(node, exp.Subquery):
        return bring(
            compiler, node, compiler.subquery(program, node, Scope(compiler.scope.parent, compiler.scope.ctes))
        )
    if isinstance(node, exp.Values):
        return bring(compiler, node, values(compiler, node))
    if isinstance(node, exp.Lateral | exp.TableFromRows):
        return bring(compiler, node, _table_function(compiler, node.this))
    if not isinstance(node, exp.Table):
        raise errors.unsupported(node.key)
    if is_stage(node):
        only(node, "this", "alias", "format", "pattern")
        location, named, pattern = Location(session, node.name), node.args.get("format"), node.args.get("pattern")
        options = location.format(table_name(named) if isinstance(named, exp.Table) else named and named.name)
        files, width = location.files(pattern and pattern.name), stage_width(node.parent_select or node)
        data = staged.scan(program, files, options, width, full=not staged.may_stop_early(node.parent_select))
        return bring(compiler, node, program.relation(data), hidden=True)
    only(node, "this", "db", "catalog", "alias")
    if isinstance(node.this, exp.Anonymous) and node.this.name.upper() == "TABLE":
        return bring(compiler, node, _table_function(compiler, node.this.expressions[0]))
    name = table_name(node)
    if len(name) == 1 and (cte := compiler.scope.cte(name[0])):
        return bring(compiler, node, cte, name[0])
    if name[-2:-1] == ("INFORMATION_SCHEMA",):
        data = information_schema.view(session, session.qualify("TABLE", name)[:1], name[-1])
        return bring(compiler, node, program.relation(data), name[-1])
    # Only a query goes on to look in PUBLIC.
    in_public = ("PUBLIC", *name) if len(name) == 1 and not session.find("TABLE", name) else name
    table = session.table(in_public if session.find("TABLE", in_public) else name)
    session.need_warehouse()
    data = Result([(column.name, column.type) for column in table.columns], session.rows(table))
    return bring(compiler, node, policies.enforced(compiler, table, program.relation(data)), name[-1])


def values(compiler: Compiler, node: Node) -> Relation:
    rows = [[compiler.value(each) for each in row.expressions] for row in node.expressions]
    if len({len(row) for row in rows}) > 1:
        raise errors.compilation("002020", "The rows of a VALUES clause differ in length", "21S01")
    if any(each.type.family in types.SEMI_STRUCTURED for row in rows for each in row):
        raise errors.compilation("002014", "Invalid expression in VALUES clause", "22000")
    columns = [coercion.unify(compiler.program, "VALUES", column) for column in zip(*rows, strict=True)]
    body = ", ".join(f"({', '.join(each.sql for each in row)})" for row in zip(*columns, strict=True))
    names = ", ".join(f"c{index}" for index in range(len(columns)))
    described = [(f"COLUMN{index + 1}", column[0].type) for index, column in enumerate(columns)]
    return Relation(f"SELECT * FROM (VALUES {body}) AS v({names})", described)


def _constant(compiler: Compiler, function: str, node: Node) -> Any:
    if isinstance(node, exp.Tuple):
        return [_constant(compiler, function, each) for each in node.expressions]
    value = compiler.value(node)
    result = cells.decode(functions.constant(function, value), value.type)
    return int(result) if value.type.family == "fixed" else result


def _table_function(compiler: Compiler, node: Node) -> Relation:
    program, qualifier = compiler.program, []
    if isinstance(node, exp.Dot):
        *parts, node = node.flatten()
        qualifier = [name_of(part) for part in parts]
    if not isinstance(node, exp.Anonymous):
        raise errors.unsupported(node.sql("snowflake"))
    name = node.name.upper()
    named = {each.this.name.upper(): each.expression for each in node.expressions if isinstance(each, exp.Kwarg)}
    positional = [each for each in node.expressions if not isinstance(each, exp.Kwarg)]
    if name == "FLATTEN" and not qualifier:
        return _flatten(compiler, dict(zip(("INPUT", "PATH", "OUTER"), positional, strict=False)) | named)
    arguments = {key: _constant(compiler, name, each) for key, each in named.items()}
    if name == "GENERATOR" and not qualifier and arguments.keys() == {"ROWCOUNT"}:
        return Relation(f"SELECT * FROM range({int(arguments['ROWCOUNT'])})", [])
    if name == "INFER_SCHEMA" and not qualifier:
        return program.relation(staged.infer_schema(program, arguments))
    if qualifier[-1:] != ["INFORMATION_SCHEMA"]:
        raise errors.compilation("002143", f"Unknown table function {name}")
    program.session.get("DATABASE", program.session.qualify("SCHEMA", tuple(qualifier))[:1])
    given = [_constant(compiler, name, each) for each in positional]
    return program.relation(information_schema.function(program.session, name, given, arguments))


def _flatten(compiler: Compiler, arguments: dict[str, Node]) -> Relation:
    if "INPUT" not in arguments or arguments.keys() - {"INPUT", "OUTER", "MODE"}:
        raise errors.unsupported(f"FLATTEN with {sorted(arguments)}")
    value = compiler.value(arguments.pop("INPUT"))
    if value.type.family not in types.SEMI_STRUCTURED:
        raise errors.compilation("001007", f"invalid type [{value.type}] for parameter 'INPUT'", "22023")
    options = {key: _constant(compiler, "FLATTEN", each) for key, each in arguments.items()}
    mode = options.get("MODE", "BOTH").upper()

    def expand(row: list[cells.Cell]) -> list[list[cells.Cell]]:
        container = cells.decode(row[0], types.VARIANT)
        items: list[tuple[Any, ...]] = []
        if isinstance(container, dict) and mode != "ARRAY":
            items = [(key, key, None, variant.member(each)) for key, each in container.items()]
        elif isinstance(container, list) and mode != "OBJECT":
            items = [(None, f"[{index}]", index, variant.member(each)) for index, each in enumerate(container)]
        if not items and options.get("OUTER"):
            items = [(None, "", None, None)]
        return [list(map(cells.encode, item, _FLATTENED.values())) for item in items]

    number = compiler.program.callback(expand, expand)
    return Relation(
        "SELECT item[1] AS c0, item[2] AS c1, CAST(item[3] AS DECIMAL(38,0)) AS c2, item[4] AS c3 "
        f"FROM (SELECT unnest(python_rows({number}, [{value.sql}])) AS item)",
        list(_FLATTENED.items()),
    )
