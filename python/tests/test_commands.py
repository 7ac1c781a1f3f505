"""`diff`, `undo`, `why`, `verify` and `erase`."""

import datetime
from decimal import Decimal

import polars
import pyarrow
import pytest
from conftest import blocks, on_each_engine, query

import snowplan

REQUEST = {"table": "t", "primary_keys": ["id"], "journal_days": 30}


def prices(*values):
    return pyarrow.table({"id": range(1, len(values) + 1), "price": [Decimal(value) for value in values]})


def lowered(cells):
    return {name.lower(): value for name, value in cells.items()}


@on_each_engine
def test_a_bad_run_is_seen_and_taken_back(target):
    good, bad = prices("9.50", "3.00"), prices("950.00", "3.00")
    target.load(REQUEST, good)
    foreseen = snowplan.diff(REQUEST, bad, **target.arguments)
    report = target.load(REQUEST, bad)
    done = snowplan.diff(REQUEST, run=report.run_id[:8], **target.arguments)
    assert done.rows() == foreseen.rows()
    assert (done.counts, lowered(done.changed_columns)) == ({"inserted": 0, "updated": 1, "deleted": 0}, {"price": 1})

    (row,) = pyarrow.table(done).to_pylist()
    assert (row["action"], lowered(row["key"])) == ("updated", {"id": 1})
    assert (lowered(row["before"])["price"], lowered(row["after"])["price"]) == (Decimal("9.5"), Decimal(950))
    assert polars.DataFrame(done).height == 1
    assert " -> 950" in str(done)

    assert not snowplan.verify(REQUEST, good, **target.arguments).is_empty
    assert any(
        "undoes-run" in step.hazards for step in snowplan.undo(REQUEST, only_plan=True, **target.arguments).plan.steps
    )
    assert snowplan.undo(REQUEST, **target.arguments).of_runs == [report.run_id]
    assert snowplan.verify(REQUEST, good, **target.arguments).is_empty

    story = pyarrow.table(snowplan.why(REQUEST, {"id": 1}, **target.arguments))
    assert story["action"].to_pylist() == ["inserted", "updated", "updated", "is-live"]
    assert snowplan.erase(REQUEST, {"id": 1}, **target.arguments).counts["deleted"] == 1
    assert target.load(REQUEST, good).inserted == 0


def test_advice_is_in_the_terms_of_python():
    first = snowplan.load(REQUEST, prices("1")).run_id
    snowplan.load(REQUEST, prices("2"))
    with pytest.raises(snowplan.DataRefused, match="add and_later=True"):
        snowplan.undo(REQUEST, run=first)
    assert len(snowplan.undo(REQUEST, run=first, and_later=True).of_runs) == 2
    for key in (1, {"id": None}, {"id": float("nan")}):
        with pytest.raises(snowplan.BadRequest, match="key"):
            snowplan.erase(REQUEST, key)
    with pytest.raises(TypeError, match="dryrun"):
        snowplan.undo(REQUEST, dryrun=True)


def test_a_pipeline_gives_the_rows_of_each_table():
    day = datetime.date(2026, 1, 2)
    loads = [{"table": table, "source": {"rows": [{"day": day}]}} for table in "ab"]
    pipeline = {"defaults": {"journal_days": 1}, "loads": loads}
    snowplan.load(pipeline)
    both = snowplan.diff(pipeline, run="last")
    assert (both.counts["inserted"], [row["table"] for row in both.rows()]) == (2, ["a", "b"])
    assert pyarrow.table(both.tables[1])["after"].to_pylist() == [{"day": day}]
    with pytest.raises(snowplan.BadRequest, match="one table"):
        pyarrow.table(both)
    assert snowplan.why(pipeline, {"day": day}, only="a").counts["is-live"] == 1


def test_the_manuals_example_runs():
    exec(blocks("docs/guides/undo.md", "python")[0], {})
    assert query("SELECT count(*) FROM stock") == [(0,)]
