"""Loads on a connection of Snowflake's own driver, against the stand-in."""

import os
import tempfile
from pathlib import Path

import pytest
from conftest import script

import snowplan
from standin.tests.test_put import use_cloud

T = {"table": "t", "primary_keys": ["id"]}


def state(connection):
    cursor = connection.cursor()
    context = cursor.execute("SELECT CURRENT_DATABASE(), CURRENT_SCHEMA(), CURRENT_TRANSACTION()").fetchall()
    return context, cursor.execute("SHOW PARAMETERS IN SESSION").fetchall()


def temporaries(account):
    """What the user's statements have created for a session, and not dropped."""
    statements = [each["sql"].split() for each in account.log()["statements"]]
    return sum(("TEMPORARY" in words[:4]) - (words[0] == "DROP") for words in statements)


@pytest.mark.parametrize("ending", ["loaded", "refused", "upload-failed", "out-of-time"])
def test_the_session_is_left_as_it_was_found(account, ending):
    connection = account.connect(timezone="Asia/Tokyo", autocommit=False, paramstyle="pyformat")
    before = state(connection)
    request, rows, options = T | {"table": "fresh.t"}, [{"id": 1, "at": "2026-01-02T03:04:05"}], {}
    if ending == "loaded":
        assert snowplan.load(request, rows, snowflake=connection).inserted == 1
        assert account.session()("SELECT id FROM fresh.t") == [(1,)]
    else:
        if ending == "refused":
            rows.append({"id": None})
        elif ending == "upload-failed":
            account.faults({"route": "storage", "action": "http", "status": 403, "times": -1})
        else:
            account.faults({"action": "slow", "sql": "^COPY", "seconds": 600})
            options = {"timeout": 2}
        kind = {"refused": snowplan.DataRefused, "upload-failed": snowplan.EngineError}.get(ending, snowplan.Cancelled)
        with pytest.raises(kind):
            snowplan.load(request, rows, snowflake=connection, **options)
    assert state(connection) == before
    assert temporaries(account) <= 0
    assert not list((account.root / "temporary" / str(connection.session_id)).rglob("*.gz"))


def test_many_files_are_uploaded_by_the_driver_from_a_folder_that_is_then_removed(account, monkeypatch):
    scratch = Path("it's [a] folder").resolve()
    scratch.mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    monkeypatch.setattr(tempfile, "tempdir", str(Path.cwd()))
    use_cloud(account, monkeypatch, "s3")
    for number in range(3):
        Path(f"{number}.csv").write_text(f"id,note\n{number},100% ?\n")
    events, connection = [], account.connect()
    snowplan.load(T | {"source": {"path": "*.csv"}}, snowflake=connection, progress=events.append)
    log = account.log()
    assert (len(log["logins"]), [each["encrypted"] for each in log["uploads"]]) == (1, [True] * 3)
    assert account.session()("SELECT id, note FROM t ORDER BY id") == [(number, "100% ?") for number in range(3)]
    last = [event for event in events if event.kind == "uploading"][-1]
    assert last.done == last.total > 0
    assert list(scratch.iterdir()) == []


def test_staged_files_and_inline_rows_are_bound_whatever_the_parameter_style(account):
    connection = account.connect(paramstyle="pyformat")
    account.stage("a.csv", "id,note\n1,%s\n")
    snowplan.load(T | {"source": {"stage": "@s"}, "checks": [{"condition": "note LIKE '%s'"}]}, snowflake=connection)
    snowplan.load(T | {"source": {"rows": [{"id": 2, "note": "it's %(x)s \\"}]}}, snowflake=connection)
    assert account.session()("SELECT note FROM t ORDER BY id") == [("%s",), ("it's %(x)s \\",)]


@pytest.mark.parametrize("call", [snowplan.load, snowplan.facts])
@pytest.mark.parametrize("autocommit", [True, False])
def test_an_open_transaction_is_refused_and_stays_open(account, autocommit, call):
    connection = account.connect(autocommit=autocommit)
    cursor = connection.cursor()
    for sql in ["CREATE TABLE mine (n INT)", *["BEGIN"] * autocommit, "INSERT INTO mine VALUES (1)"]:
        cursor.execute(sql)
    with pytest.raises(snowplan.BadRequest, match="open transaction"):
        call(T, [{"id": 1}], snowflake=connection)
    connection.rollback()
    assert cursor.execute("SELECT n FROM mine").fetchall() == []
    assert call(T, [{"id": 1}], snowflake=connection)


def test_snowflakes_refusal_keeps_its_code_and_gets_advice(account):
    account.faults({"action": "error", "sql": "^COPY", "code": "000606", "message": "No active warehouse."})
    with pytest.raises(snowplan.EngineError, match="No active warehouse") as caught:
        snowplan.load(T, [{"id": 1}], snowflake=account.connect())
    assert (caught.value.code, bool(caught.value.query_id)) == ("000606", True)
    assert "name a warehouse" in caught.value.advice


@pytest.mark.parametrize("fault", [{"action": "lose-session"}, {"action": "http", "status": 404}])
def test_an_answer_that_is_lost_after_publishing_is_an_unknown_outcome(account, fault):
    connection = account.connect()
    snowplan.load(T, [{"id": 1}], snowflake=connection)
    account.faults(fault | {"sql": "^COMMIT", "when": "after"})
    with pytest.raises(snowplan.OutcomeUnknown) as caught:
        snowplan.load(T, [{"id": 2}], snowflake=connection)
    assert not caught.value.retryable
    assert account.session()("SELECT count(*) FROM t") == [(2,)]


def test_a_closed_connection_and_a_role_of_the_requests_own_are_refused(account):
    connection = account.connect()
    with pytest.raises(snowplan.BadRequest, match="keeps its own"):
        snowplan.load(T | {"role": "other"}, [{"id": 1}], snowflake=connection)
    connection.close()
    with pytest.raises(snowplan.BadRequest, match="closed"):
        snowplan.load(T, [{"id": 1}], snowflake=connection)


def test_version_5_of_the_driver_uploads(account):
    code = """
        import sys, snowflake.connector, snowplan
        port, name = sys.argv[1:]
        place = {"host": "127.0.0.1", "port": int(port), "protocol": "http", "account": "standin", "database": name}
        login = {"user": name, "password": "secret", "platform_detection_timeout_seconds": 0}
        with snowflake.connector.connect(**place, **login) as connection:
            report = snowplan.load({"table": "t"}, [{"id": 1}], snowflake=connection)
        print(snowflake.connector.__version__, report.inserted)
    """
    assert script(code, account.port, account.name, PYTHONPATH=os.environ["SNOWPLAN_TEST_NEW_DRIVER"]) == "5.4.0 1"
    assert account.session()("SELECT id FROM t") == [(1,)]
