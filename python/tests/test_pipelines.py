"""Pipelines, variables, dry runs and the record of runs, and the manual's recipes."""

import datetime
import http.server
import json
import threading
import urllib.error
from decimal import Decimal
from pathlib import Path

import pytest
from conftest import blocks, query

import snowplan

DAY = datetime.date(2026, 1, 2)


def nightly(quantity=3):
    Path("nightly.toml").write_text(blocks("docs/guides/pipelines.md", "toml")[0])
    Path(f"in/{DAY}").mkdir(parents=True, exist_ok=True)
    Path(f"in/{DAY}/orders.csv").write_text("id,status\n1,new\n2,new\n")
    Path(f"in/{DAY}/lines.csv").write_text(f"id,order_id,quantity\n10,1,{quantity}\n")
    return "nightly.toml"


def test_a_pipeline_is_tried_loaded_and_recorded(target):
    tried = target.load(nightly(), variables={"ds": DAY}, dry_run=True)
    assert snowplan.runs(**target.arguments) == []
    report = target.load(nightly(), variables={"ds": DAY})
    assert [(each.dry_run, each.inserted) for each in (tried, report)] == [(True, 3), (False, 3)]
    assert [(each.table.lower(), each.inserted) for each in report.loads] == [("shop.orders", 2), ("shop.lines", 1)]
    assert target.read("SELECT DISTINCT day FROM shop.orders") == [(DAY,)]
    [run] = snowplan.runs("shop.lines", limit=5, **target.arguments)
    assert (run.run_id, run.outcome, run.variables) == (report.loads[1].run_id, "loaded", {"ds": "2026-01-02"})


def test_the_load_at_fault_is_raised_and_none_is_published(target):
    target.load(nightly(), variables={"ds": DAY}, only="lines")
    with pytest.raises(snowplan.DataRefused, match="positive") as caught:
        target.load(nightly(-1), variables={"ds": DAY})
    error = caught.value
    assert (error.table, [other.table for other in error.others], error.loaded) == ("shop.lines", ["shop.orders"], ())
    assert target.load(nightly(), variables={"ds": DAY}, only=["orders"]).inserted == 2


def test_loads_in_turn_go_on_after_a_failure_and_say_which_succeeded():
    loads = [{"table": "a", "source": {"path": "absent.csv"}}, {"table": "b", "source": {"rows": [{"v": "${v}"}]}}]
    with pytest.raises(snowplan.Error) as caught:
        snowplan.load({"loads": loads}, variables={"v": "it's"})
    assert [report.table for report in caught.value.loaded] == ["b"]
    assert query("FROM b") == [("it's",)]


def test_a_pipelines_plan_has_one_step_that_publishes(target):
    variables = {"ds": DAY}
    facts = snowplan.facts(nightly(), variables=variables, **target.arguments)
    plan = snowplan.plan(nightly(), variables=variables, facts=facts)
    assert [step.sql for step in plan.steps if step.publishes] == ["COMMIT"]
    assert len(plan.summary.splitlines()) == len(json.loads(plan.json)["loads"]) == 2


def test_data_goes_to_the_one_load_that_is_picked():
    rows = [{"id": 5, "status": "new"}]
    with pytest.raises(snowplan.BadRequest, match="only="):
        snowplan.load(nightly(), rows, variables={"ds": DAY})
    snowplan.load(nightly(), rows, variables={"ds": DAY}, only="orders")
    assert query("SELECT id, day FROM shop.orders") == [(5, DAY)]


@pytest.mark.parametrize("variables", [{"ds": None}, {"ds": 0.1}, {"ds": True}, ["ds"], {}])
def test_a_variable_that_is_missing_or_has_no_plain_text_is_refused(variables):
    with pytest.raises(snowplan.BadRequest, match=r"variable|ds"):
        snowplan.load(nightly(), variables=variables)


def recipe(number):
    namespace = {}
    exec(blocks("docs/guides/scheduling.md", "python")[number], namespace)
    return namespace


def test_the_schedulers_task_can_run_twice_and_gives_up_on_bad_data():
    task = recipe(0)
    nightly()
    assert [json.loads(json.dumps(task["load_day"](DAY)))["inserted"] for _ in range(2)] == [3, 0]
    nightly(-1)
    with pytest.raises(task["DoNotRetry"], match="positive"):
        task["load_day"](DAY)


def test_an_apis_pages_load_all_or_none():
    pages = {}

    class Api(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path in pages else 500)
            self.end_headers()
            self.wfile.write(pages.get(self.path, "").encode())

    def publish(path, record, following):
        pages[path] = f'{{"data": [{{{record}}}], "next": {json.dumps(following and url + following)}}}'

    with http.server.HTTPServer(("127.0.0.1", 0), Api) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        sync, url = recipe(1)["sync"], f"http://127.0.0.1:{server.server_port}"
        publish("/1", '"id": 1, "updated_at": 1, "name": "Ann", "owes": 1234567890123456789.01', "/2")
        publish("/2", '"id": 2, "updated_at": 1, "name": "Bo"', None)
        assert sync(f"{url}/1").inserted == 2
        publish("/1", '"id": 1, "updated_at": 2, "name": "Anne"', "/3")
        with pytest.raises(urllib.error.HTTPError):
            sync(f"{url}/1")
        assert query("SELECT name FROM crm.customers ORDER BY id") == [("Ann",), ("Bo",)]
        publish("/3", '"id": 2, "updated_at": 1, "name": "Bo"', None)
        assert sync(f"{url}/1").updated == 1
        server.shutdown()
    assert query("SELECT name, owes FROM crm.customers WHERE id = 1") == [("Anne", Decimal("1234567890123456789.01"))]
