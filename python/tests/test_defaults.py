"""What the defaults guard against, from Python."""

import ast
import re
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas
import pytest
from conftest import on_each_engine

import snowplan


@on_each_engine
def test_the_same_data_is_appended_again(target):
    for request in [{"table": "t"}] * 2 + [{"table": "t", "track_files": True}]:
        assert target.load(request, pandas.DataFrame({"id": [1]})).inserted == 1
    assert target.read("SELECT COUNT(*) FROM t") == [(3,)]


@on_each_engine
def test_the_files_of_another_loader_are_marked_as_loaded(target):
    target.load({"table": "t"}, [{"id": 1}])
    Path("a.csv").write_text("id\n1\n")
    request = {"table": "t", "source": {"path": "*.csv"}}
    with pytest.raises(snowplan.DataRefused, match="mark_loaded"):
        target.load(request)
    assert target.load(request, mark_loaded=True).inserted == 0
    Path("b.csv").write_text("id\n2\n")
    target.load(request)
    assert target.read("SELECT id FROM t ORDER BY id") == [(1,), (2,)]


@pytest.mark.parametrize("target", ["duckdb-connection", "snowflake-connection"], indirect=True)
def test_threads_that_share_a_connection_take_turns(target):
    request = {"table": "t", "primary_keys": ["id"], "replication_keys": ["v"]}
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda v: target.load(request, [{"id": 1, "v": v}, {"id": 10 + v, "v": v}]), range(4)))
    assert target.read("SELECT id, v FROM t ORDER BY id") == [(1, 3), (10, 0), (11, 1), (12, 2), (13, 3)]


def test_a_frame_that_cannot_be_read_shows_no_value():
    secret = "4111-1111"
    frame = pandas.DataFrame({"card": [1, secret]})
    with pytest.raises(snowplan.DataRefused, match="card") as raised:
        snowplan.load({"table": "t", "columns": {"card": {"tags": {"pii": "card"}}}}, frame)
    assert secret not in "".join(traceback.format_exception(raised.value))
    assert raised.value.__context__ is None


def test_a_request_for_snowflake_needs_its_engine_named():
    request = {"table": "t", "role": "loader"}
    with pytest.raises(snowplan.BadRequest, match="snowflake="):
        snowplan.load(request, [{"id": 1}])
    assert not Path("snowplan.duckdb").exists()
    assert snowplan.load(request, [{"id": 1}], duckdb="snowplan.duckdb").inserted == 1


DAYS = pandas.date_range("2026-01-01", periods=2)


def as_frame_and_file(frame):
    frame.to_parquet("a.parquet")
    return [({}, frame), ({"source": {"path": "a.parquet"}}, None)]


@on_each_engine
@pytest.mark.parametrize(
    ("index", "width"), [(DAYS, 2), (pandas.Index([7, 3]), 1), (pandas.Index([7, 3], name="id"), 2)]
)
def test_a_frame_and_its_parquet_file_give_the_same_table(target, index, width):
    for table, (request, data) in zip(
        "tu", as_frame_and_file(pandas.DataFrame({"n": [1, 2]}, index=index)), strict=True
    ):
        assert target.load({"table": table, **request}, data).warnings == []
    rows = target.read("SELECT * FROM t ORDER BY n")
    assert rows == target.read("SELECT * FROM u ORDER BY n")
    assert len(rows[0]) == width


@pytest.mark.parametrize("values", [DAYS.to_period("M"), pandas.to_timedelta([90, 91], unit="s")])
def test_a_period_or_a_duration_is_refused_in_a_frame_and_in_its_file(values):
    for request, data in as_frame_and_file(pandas.DataFrame({"n": values})):
        with pytest.raises(snowplan.DataRefused, match="duration to its seconds"):
            snowplan.load({"table": "t", **request}, data)


def test_a_named_index_that_a_file_has_only_as_a_range_is_refused():
    frame = pandas.DataFrame({"n": [1, 2]}).rename_axis("id")
    request = {"table": "t", **as_frame_and_file(frame)[1][0]}
    with pytest.raises(snowplan.DataRefused, match="index=True"):
        snowplan.load(request)
    frame.to_parquet("a.parquet", index=True)
    assert snowplan.load(request).inserted == 2


@on_each_engine
def test_advice_is_in_the_callers_terms_and_works(target):
    request = {"table": "t", "primary_keys": ["id"]}
    target.load(request, pandas.DataFrame({"id": [1], "zip": [90210]}))
    frame = pandas.DataFrame({"id": [2], "zip": ["SW1A 1AA"]})
    with pytest.raises(snowplan.DataRefused) as refused:
        target.load(request, frame)
    assert not re.search(r"<stdin>|under \[|--[a-z]", str(refused.value))
    for added in re.findall("add `(.*?)` to the request", refused.value.advice.split("; ")[0]):
        request |= ast.literal_eval(added)
    target.load(request, frame)
    assert target.read("SELECT zip FROM t ORDER BY id") == [("90210",), ("SW1A 1AA",)]


@on_each_engine
def test_ids_that_a_null_has_made_floats_are_refused(target):
    target.load({"table": "t"}, pandas.DataFrame({"ref": [1234567890123456789]}))
    with pytest.raises(snowplan.DataRefused, match="does not fit"):
        target.load({"table": "t"}, pandas.DataFrame({"ref": [1234567890123456789, None]}))
