"""INSERT, UPDATE, DELETE and MERGE. DuckDB works out the changes; they are applied to a copy of the rows."""

from dataclasses import dataclass, replace

from sqlglot import exp

from standin import errors
from standin.catalog.objects import Column, Table
from standin.query import coercion, policies, select, sources
from standin.query.expressions import Compiler
from standin.query.program import Expr, Program, Relation, Result, literal
from standin.query.scope import Scope
from standin.syntax import tree
from standin.syntax.cursor import Name
from standin.syntax.tree import Node, name_of, only, table_name
from standin.values import types
from standin.values.cells import Row


def writable(program: Program, name: Name) -> tuple[Table, Table]:
    """The table, and a snapshot to compile against, since an ALTER may replace its columns meanwhile."""
    session = program.session
    table = session.table(name)
    session.need_warehouse()
    session.in_transaction |= not session.parameters["AUTOCOMMIT"]
    with session.account.lock:
        return table, replace(table)


def default(program: Program, column: Column) -> Expr:
    if column.default is None:
        return literal(None, column.type)
    value = select.compiler_for(program).value(tree.parse(column.default))
    return coercion.assign(program, value, column.type, column.name)


def targets(table: Table, names: list[str]) -> list[Column]:
    if len(set(names)) < len(names):
        raise errors.compilation("002025", f"duplicate column name '{max(names, key=names.count)}'", "42S21")
    return [table.column(name) for name in names] or table.columns


def new_row(program: Program, table: Table, columns: list[Column], values: list[Expr]) -> list[Expr]:
    if len(columns) != len(values):
        raise errors.compilation(
            "002020",
            f"Insert value list does not match column list expecting {len(columns)} but got {len(values)}",
            "21S01",
        )
    given = dict(zip(columns, values, strict=True))
    return [
        coercion.assign(program, given[column], column.type, column.name)
        if column in given
        else default(program, column)
        for column in table.columns
    ]


def rows_from(program: Program, table: Table, columns: list[Column], source: Relation) -> list[Row]:
    row = new_row(program, table, columns, [Expr(f"c{index}", kind) for index, (_, kind) in enumerate(source.columns)])
    return program.fetch(f"SELECT {', '.join(each.cell for each in row)} FROM ({source.sql})")


def _counters(counts: dict[str, int], statement_type: int) -> Result:
    return Result.of(
        {f"number of {what}": types.Type("fixed", 19) for what in counts}, [list(counts.values())], statement_type
    )


def _value(compiler: Compiler, node: Node, column: Column) -> Expr:
    if isinstance(node, exp.Var | exp.Column) and node.sql().upper() == "DEFAULT":
        return default(compiler.program, column)
    return compiler.value(node)


def insert(program: Program, node: Node) -> Result:
    only(node, "this", "expression", "overwrite")
    listed = isinstance(node.this, exp.Schema)
    table, snapshot = writable(program, table_name(node.this.this if listed else node.this))
    columns = targets(snapshot, [name_of(each) for each in node.this.expressions] if listed else [])
    if node.expression is None:
        raise errors.syntax("unexpected '<EOF>'.")
    if isinstance(node.expression, exp.Values):
        for row in node.expression.expressions:
            for value, column in zip(list(row.expressions), columns, strict=False):
                if isinstance(value, exp.Var) and value.name == "DEFAULT":
                    value.replace(tree.parse(column.default or "NULL"))
    rows = rows_from(program, snapshot, columns, select.query(program, node.expression))
    if node.args.get("overwrite") and (old := program.session.rows(table, snapshot.rows)):
        program.session.rewrite(table, snapshot.rows, old, rows)
    else:
        program.session.insert(table, rows)
    return _counters({"rows inserted": len(rows)}, 0x3100)


@dataclass
class _Branch:
    action: str  # inserted, updated or deleted
    condition: str
    row: list[Expr]


class _Change:
    """A target table joined to a source, and what becomes of each pair of rows."""

    def __init__(self, program: Program, node: Node) -> None:
        only(node, "this", "db", "catalog", "alias")
        self.program = program
        self.table, self.snapshot = writable(program, table_name(node))
        self.rows = program.session.rows(self.table, self.snapshot.rows)
        # The stored cells come again after the row's number, since an update keeps those that a policy masks.
        own = [(each.name, each.type) for each in self.snapshot.columns]
        numbered = program.relation(
            Result([*own, ("", types.INTEGER)], [(*row, str(at)) for at, row in enumerate(self.rows)])
        )
        stored = ", ".join(f"c{index} AS c{len(own) + 1 + index}" for index in range(len(own)))
        twice = Relation(f"SELECT *, {stored} FROM ({numbered.sql})", numbered.columns + own)
        self.compiler = select.compiler_for(program)
        self.target = sources.bring(
            self.compiler, node, policies.enforced(self.compiler, self.snapshot, twice), self.snapshot.name[-1]
        )
        fields = self.compiler.scope.fields
        self.number, *self.current = (field.value for field in fields[len(own) :])
        del fields[len(own) :]

    def updated(self, assignments: list[Node]) -> list[Expr]:
        if not assignments or not all(isinstance(each, exp.EQ) for each in assignments):
            raise errors.syntax("expected column = value.")
        row = list(self.current)
        for column, each in zip(
            targets(self.snapshot, [name_of(each.this.this) for each in assignments]), assignments, strict=True
        ):
            value = _value(self.compiler, each.expression, column)
            row[self.snapshot.columns.index(column)] = coercion.assign(self.program, value, column.type, column.name)
        return row

    def apply(self, joined: str, branches: list[_Branch], deterministic: bool) -> dict[str, int]:
        cases = " ".join(
            f"WHEN {branch.condition} THEN [{', '.join([repr(branch.action), *(each.cell for each in branch.row)])}]"
            for branch in branches
        )
        changed: dict[int, Row | None] = {}
        inserted: list[Row] = []
        for number, outcome in self.program.fetch(
            f"SELECT CAST({self.number.sql} AS BIGINT), CASE {cases} END FROM {joined}"
        ):
            if outcome is None:
                continue
            row = None if outcome[0] == "deleted" else tuple(outcome[1:])
            if row and outcome[0] == "inserted":
                inserted.append(row)
            elif deterministic and number in changed and (row or changed[number]):
                raise errors.SqlError("100090", "Duplicate row detected during DML action", "42P18")
            else:
                changed[number] = row
        updated = [row for row in changed.values() if row]
        removed = [self.rows[number] for number in changed]
        self.program.session.rewrite(self.table, self.snapshot.rows, removed, updated + inserted)
        deleted = len(changed) - len(updated)
        counts = {"inserted": len(inserted), "updated": len(updated), "deleted": deleted}
        return {
            f"rows {action}": count for action, count in counts.items() if any(b.action == action for b in branches)
        }


def _filtered(change: _Change, node: Node, others: list[Node]) -> str:
    joined = ", ".join([change.target, *(sources.source(change.compiler, each) for each in others)])
    where = node.args.get("where")
    return f"{joined} WHERE {change.compiler.condition(where.this)}" if where else joined


def update(program: Program, node: Node) -> Result:
    only(node, "this", "expressions", "from_", "where")
    change = _Change(program, node.this)
    joined = _filtered(change, node, [node.args["from_"].this] if node.args.get("from_") else [])
    strict = program.session.parameters["ERROR_ON_NONDETERMINISTIC_UPDATE"]
    counts = change.apply(joined, [_Branch("updated", "true", change.updated(node.expressions))], strict)
    return _counters(counts | {"multi-joined rows updated": 0}, 0x3200)


def delete(program: Program, node: Node) -> Result:
    only(node, "this", "using", "where")
    change = _Change(program, node.this)
    joined = _filtered(change, node, node.args.get("using") or [])
    return _counters(change.apply(joined, [_Branch("deleted", "true", [])], False), 0x3300)


def merge(program: Program, node: Node) -> Result:
    only(node, "this", "using", "on", "whens")
    if not node.args.get("on") or not node.args["whens"].expressions:
        raise errors.syntax("MERGE needs ON and at least one WHEN.")
    change = _Change(program, node.this)
    both = change.compiler
    source = sources.source(both, node.args["using"])
    source_only = replace(both, scope=Scope(fields=both.scope.fields[len(change.current) :]))
    branches, exhausted = [], set()
    for when in node.args["whens"].expressions:
        only(when, "matched", "condition", "then")
        matched, action = bool(when.args["matched"]), when.args["then"]
        if matched in exhausted:
            raise errors.compilation("002038", "Unreachable merge case.")
        condition = f"{change.number.sql} IS {'NOT ' * matched}NULL"
        if test := when.args.get("condition"):
            condition += f" AND {(both if matched else source_only).condition(test)}"
        else:
            exhausted.add(matched)
        if matched and isinstance(action, exp.Update):
            only(action, "expressions")
            branches.append(_Branch("updated", condition, change.updated(action.expressions)))
        elif matched and action.name.upper() == "DELETE":
            branches.append(_Branch("deleted", condition, []))
        elif not matched and isinstance(action, exp.Insert) and action.expression:
            only(action, "this", "expression")
            columns = targets(
                change.snapshot, [name_of(each.this) for each in action.this.expressions] if action.this else []
            )
            given = action.expression.expressions
            values = [_value(source_only, each, columns[min(i, len(columns) - 1)]) for i, each in enumerate(given)]
            branches.append(_Branch("inserted", condition, new_row(program, change.snapshot, columns, values)))
        else:
            raise errors.syntax(f"unexpected '{action.sql('snowflake')}'.")
    joined = f"{source} LEFT JOIN {change.target} ON {both.condition(node.args['on'])}"
    return _counters(
        change.apply(joined, branches, program.session.parameters["ERROR_ON_NONDETERMINISTIC_MERGE"]), 0x3400
    )
