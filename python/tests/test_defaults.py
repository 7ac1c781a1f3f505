"""What the defaults guard against, from Python."""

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
