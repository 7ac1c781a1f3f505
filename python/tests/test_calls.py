"""`load`, `plan` and `facts`: their results, errors, progress and interruption."""

import datetime
import json
import logging
import os
import pickle
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import pytest
from conftest import REPOSITORY, connect, query

import snowplan

ORDERS = REPOSITORY / "examples/orders/load.toml"
KEYED = {"table": "t", "primary_keys": ["id"], "replication_keys": ["v"]}
ENDLESS = KEYED | {"checks": [{"condition": "(SELECT sum(hash(range)) FROM range(1000000000000)) > 0"}]}


def test_a_file_of_requests_loads_and_a_second_load_changes_nothing(target):
    report = target.load(ORDERS)
    assert (report.rows_read, report.inserted, report.duplicates, report.mode) == (7, 4, 3, "merge")
    assert report.account == ("standin" if target.is_snowflake else None)
    assert report.database
    assert target.read("SELECT zip, amount FROM analytics.orders WHERE id = 1001") == [("02134", Decimal("49.90"))]
    again = target.load(str(ORDERS))
    assert (again.inserted, again.updated, again.skipped) == (0, 0, 4)


def test_a_plan_from_facts_is_what_the_load_then_runs(target):
    rows = [{"id": 1, "v": 1}]
    target.load(KEYED, rows)
    plan = snowplan.plan(KEYED, rows, facts=snowplan.facts(KEYED, rows, **target.arguments))
    assert plan.dialect == ("snowflake" if target.is_snowflake else "duckdb")
    assert sum(step.publishes for step in plan.steps) == 1
    assert "CREATE TABLE" not in plan.sql
    events = []
    target.load(KEYED, rows, progress=events.append)
    assert [event.message for event in events if event.kind == "planned"] == [plan.summary]
    assert {step.purpose for step in plan.steps if step.phase == "publish"} <= {event.message for event in events}


def test_a_plan_needs_no_engine_and_comes_in_every_form():
    plan = snowplan.plan(ORDERS, dialect="snowflake")
    assert all("analytics" in form.lower() for form in (str(plan), plan.sql, plan.markdown))
    assert len(json.loads(plan.json)["steps"]) == len(plan.steps)
    assert os.listdir() == []
    with pytest.raises(snowplan.Denied):
        snowplan.plan({"table": "t", "mode": "replace"}, [{"a": 1}], deny="replaces-rows")


def test_a_dict_may_hold_paths_dates_and_decimals():
    Path("a.csv").write_text("id\n1\n")
    snowplan.load({"table": "a", "source": {"path": Path("a.csv")}})
    row = {"n": Decimal("0.123456789012345678901"), "d": datetime.date(2026, 1, 2)}
    snowplan.load({"table": "b", "source": {"rows": [row]}})
    assert query("FROM a, b") == [(1, *row.values())]


def test_a_refusal_is_typed_explained_and_changes_nothing(target):
    target.load(KEYED, [{"id": 1, "v": 1}])
    with pytest.raises(snowplan.DataRefused) as caught:
        target.load(KEYED, [{"id": 1, "v": 2}, {"id": None, "v": 3}])
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.kind, error.retryable, error.table) == ("data-refused", False, "t")
    assert error.details[0] in str(error) and error.advice in str(error)
    assert target.read("SELECT id, v FROM t") == [(1, 1)]


def test_a_fault_in_a_file_is_placed_and_one_in_a_dict_is_not():
    Path("a.toml").write_text("table = 't'\nprimary_key = ['id']\nsource.path = 'a.csv'")
    with pytest.raises(snowplan.BadRequest, match=r"^a.toml:2:1: unknown key primary_key\n  help: did you mean"):
        snowplan.load("a.toml")
    rows = iter([{"id": 1}])
    with pytest.raises(snowplan.BadRequest, match=r"^unknown key primary_key"):
        snowplan.load({"table": "t", "primary_key": ["id"]}, rows)
    assert next(rows)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"request": 5}, "the request cannot be"),
        ({"request": "absent.toml"}, "cannot read"),
        ({"request": {"table": object()}}, "cannot read the request"),
        ({"request": {"table": "\ud800"}}, "cannot read the request"),
        ({"duckdb": "a.duckdb", "snowflake": True}, "both"),
        ({"duckdb": ":memory:"}, "duckdb.connect"),
        ({"duckdb": 5}, "duckdb cannot be"),
        ({"snowflake": {"password": "hunter2"}}, "snowflake cannot be a dict\n"),
        ({"snowflake": "absent"}, "absent"),
        ({"timeout": 0}, "timeout"),
        ({"timeout": float("nan")}, "timeout"),
        ({"memory_limit": "1GB"}, "memory_limit"),
        ({"deny": ["everything"]}, "use one of"),
        ({"deny": 5}, "deny cannot be"),
        ({"data": "a.csv"}, "snowplan.write takes a file"),
        ({"data": {"id": 1}}, "put one row in a list"),
        ({"data": [(1, 2)]}, "row 1 of the data is a tuple"),
    ],
)
def test_a_wrong_argument_is_refused_with_advice(arguments, words):
    with pytest.raises(snowplan.BadRequest, match=words) as caught:
        snowplan.load(**{"request": KEYED, "data": [{"id": 1, "v": 1}]} | arguments)
    assert caught.value.advice
    assert os.listdir() == []


def test_progress_reaches_the_callback_in_the_calling_thread_and_the_log(caplog):
    snowplan.load(KEYED, [{"id": 1, "v": 1, "note": "a"}])
    seen = []
    with caplog.at_level(logging.INFO, "snowplan"):
        report = snowplan.load(
            KEYED | {"columns": {"absent": {"type": "text"}}},
            [{"id": 1, "v": 2}],
            progress=lambda e: seen.append((e, threading.get_ident())),
        )
    assert {thread for _, thread in seen} == {threading.get_ident()}
    steps = [event for event, _ in seen if event.kind == "step"]
    assert [event.done for event in steps] == list(range(steps[0].total))
    assert f"[1/{len(steps)}] {steps[0].message}" in caplog.messages
    assert str(report) in caplog.messages
    assert report.lacked_columns == ["note"]
    assert [each.getMessage() for each in caplog.records if each.levelname == "WARNING"] == [f"t: {report.warnings[0]}"]


@pytest.fixture
def ctrl_c():
    """A background job starts with the signal ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: os.kill(os.getpid(), signal.SIGINT)
    signal.signal(signal.SIGINT, before)


def test_ctrl_c_from_another_thread_cancels_the_statement(target, ctrl_c, request):
    """That thread can run only if the GIL is free."""
    target.load(KEYED, [{"id": 1, "v": 1}])
    checking = threading.Event()
    if target.is_snowflake:
        account = request.getfixturevalue("settings")
        account.faults({"action": "slow", "sql": "^MERGE", "seconds": 600})

    def interrupt():
        if target.is_snowflake:
            while account.log()["statements"][-1]["sql"][:5] != "MERGE":
                time.sleep(0.02)
        else:
            checking.wait()
            time.sleep(0.2)
        ctrl_c()

    def progress(event):
        if event.kind == "step" and event.message.startswith("Check"):
            checking.set()

    target.read("SELECT 1")
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt) as caught:
        target.load(KEYED if target.is_snowflake else ENDLESS, [{"id": 1, "v": 2}], progress=progress)
    assert "was cancelled" in caught.value.__notes__[0]
    assert target.read("SELECT v FROM t") == [(1,)]
    assert target.load(KEYED, [{"id": 1, "v": 3}]).updated == 1


def test_a_timeout_raises_a_retryable_error():
    with pytest.raises(snowplan.Cancelled, match="ran out of time") as caught:
        snowplan.load(ENDLESS, [{"id": 1, "v": 1}], timeout=0.5)
    assert caught.value.retryable
    assert query("SHOW TABLES") == []


def test_an_exception_that_comes_too_late_to_stop_the_load_says_so():
    with connect() as connection:

        def fail_once_published(event):
            while not connection.cursor().execute("SHOW TABLES").fetchall():
                time.sleep(0.02)
            raise ZeroDivisionError

        with pytest.raises(ZeroDivisionError) as caught:
            snowplan.load(KEYED, [{"id": 1, "v": 1}], duckdb=connection, progress=fail_once_published)
    assert "had finished: t (merge): 1 read, 1 inserted" in caught.value.__notes__[0]


@pytest.mark.parametrize("target", ["duckdb-file", "duckdb-connection"], indirect=True)
def test_threads_that_load_one_table_take_turns(target):
    def load(version):
        database = target.arguments["duckdb"]
        own = database if isinstance(database, str) else database.cursor()
        return snowplan.load(KEYED, [{"id": 1, "v": version}], duckdb=own).inserted

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(load, range(4))) == 1
    assert target.read("SELECT id, v FROM t") == [(1, 3)]
