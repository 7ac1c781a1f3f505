"""What a new user types into a notebook."""

import re
from pathlib import Path

import duckdb
import pandas
import polars
import pytest
from conftest import on_each_engine, query

import snowplan

COLUMNS = {"id": [1, 1, 2], "v": [2, 1, 1], "note": ["new", "old", None]}
WINNERS = [(1, "new"), (2, None)]


def saved(name="a.csv"):
    pandas.DataFrame(COLUMNS).to_csv(name, index=False)
    return name


KINDS = {
    "frame": lambda: pandas.DataFrame(COLUMNS),
    "lazy": lambda: polars.LazyFrame(COLUMNS),
    "lists": lambda: COLUMNS,
    "dicts with NaN": lambda: [row | {"at": pandas.NaT} for row in pandas.read_csv(saved()).to_dict("records")],
    "name": saved,
    "path": lambda: Path(saved()),
}


@on_each_engine
@pytest.mark.parametrize("kind", KINDS)
def test_write_takes_any_data(target, kind):
    snowplan.write(KINDS[kind](), "t", key="id", rank="v", **target.arguments)
    assert target.read("SELECT id, note FROM t ORDER BY id") == WINNERS


def test_other_keywords_are_a_requests_keys():
    snowplan.write(COLUMNS, "t")
    assert snowplan.write({"id": [7], "v": [1], "note": ["x"]}, "t", mode="replace", dry_run=True).deleted == 3
    with pytest.raises(snowplan.BadRequest, match="moed"):
        snowplan.write(COLUMNS, "t", moed="replace")
    assert query("SELECT count(*) FROM t") == [(3,)]


def test_advice_is_a_keyword_that_works():
    Path("a.csv").write_text("id,amount\n1,5\n2,7\nTotal,12\n")
    with pytest.raises(snowplan.DataRefused) as refused:
        snowplan.write("a.csv", "t")
    keyword = re.search("pass `(.*?)`", refused.value.advice)[1]
    eval(f"snowplan.write('a.csv', 't', {keyword})")
    assert query("SELECT sum(amount) FROM t") == [(12,)]


@pytest.mark.parametrize("call", ["load(frame, 't')", "load('t', frame)", "load(frame, table='t')", "load('a.csv')"])
def test_a_first_guess_is_told_what_to_call(call):
    with pytest.raises(snowplan.BadRequest, match=r"call snowplan\.write\("):
        eval(call, {"load": snowplan.load, "frame": pandas.read_csv(saved())})


def test_lists_that_differ_in_length_are_refused():
    with pytest.raises(snowplan.BadRequest, match="a has 1, b has 0"):
        snowplan.write({"a": [1], "b": []}, "t")


def test_an_open_database_is_told_what_to_pass():
    with duckdb.connect("shop.duckdb") as connection:
        with pytest.raises(snowplan.Error) as refused:
            snowplan.write(COLUMNS, "t", duckdb="shop.duckdb")
        eval(f"snowplan.write(COLUMNS, 't', {re.search('pass `(.*?)`', refused.value.advice)[1]})")
        assert connection.sql("SELECT count(*) FROM t").fetchall() == [(3,)]


def test_results_are_short_and_are_tables():
    report = snowplan.write(COLUMNS, "t", key="id", rank="v")
    assert repr(report) == "<Report t (merge): 3 read, 2 inserted, 1 duplicates>"
    assert "<th>inserted</th>" in report._repr_html_() and "<td>2</td>" in report._repr_html_()

    rows = [{"id": n, "v": 3, "note": "<b>"} for n in range(1, 31)]
    diff = snowplan.diff({"table": "t", "primary_keys": ["id"]}, rows)
    assert repr(diff) == "<Diff t (if loaded): 28 inserted, 2 updated, 0 deleted>"
    shown = diff._repr_html_()
    assert "&lt;b&gt;" in shown and "<b>" not in shown and "… and 10 more" in shown
