"""The installed package, its command, and the manual's examples."""

import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import REPOSITORY, blocks, query, script

import snowplan

COMMAND = Path(sys.executable).with_name("snowplan")


def test_it_is_installed_outside_the_checkout_with_its_own_duckdb_and_one_binary():
    package = Path(snowplan.__file__).parent
    assert not package.is_relative_to(REPOSITORY)
    assert {"py.typed", "LICENSE-DuckDB", "_native.abi3.so"} <= {file.name for file in package.iterdir()}
    assert len(list(package.parent.glob("snowplan.*libs/libduckdb*"))) == 1
    assert COMMAND.stat().st_size < 1000


def test_the_command_loads_the_example_with_nothing_on_the_path():
    shutil.copytree(REPOSITORY / "examples/orders", "orders")
    done = subprocess.run(["env", "PATH=", COMMAND, "load", "orders/load.toml"], capture_output=True, text=True)
    assert "7 read, 4 inserted, 0 updated, 3 duplicates" in done.stdout, done.stderr
    assert query("SELECT status FROM analytics.orders WHERE id = 1001") == [("paid",)]


def test_the_command_has_the_programs_name_and_exit_statuses():
    assert re.fullmatch(r"snowplan \S+\n", subprocess.check_output([COMMAND, "--version"], text=True))
    assert (
        subprocess.run([sys.executable, "-m", "snowplan", "load", "absent.toml"], capture_output=True).returncode == 2
    )


def test_ctrl_c_ends_a_command_that_waits_for_its_input():
    def interruptible():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = [COMMAND, "load", "a.toml", "--source", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, preexec_fn=interruptible) as child:
        # More than a pipe holds, so the command is reading by the time that this returns.
        child.stdin.write(b"a\n" * 200_000)
        child.stdin.flush()
        child.send_signal(signal.SIGINT)
        assert child.wait(60) == -signal.SIGINT


def test_importing_loads_nothing_heavy():
    loaded = script("import sys, snowplan; print(*sys.modules)").split()
    assert "snowplan" in loaded
    assert not {"snowplan._native", "duckdb", "pandas", "pyarrow", "snowflake.connector", "logging"} & set(loaded)


def test_the_readme_gives_a_first_load_in_python_and_in_the_shell():
    namespace = {}
    exec(blocks("README.md", "python")[0], namespace)
    assert query("FROM orders", "shop.duckdb") == [(1, 2, "paid")]
    shutil.copytree(REPOSITORY / "examples", "examples")
    command = blocks("README.md", "console")[0].splitlines()[0].removeprefix("$ ")
    subprocess.run(["sh", "-ec", f"PATH={COMMAND.parent}\n{command}"], check=True, capture_output=True)
    assert query("SELECT count(*) FROM orders") == [(4,)]


@pytest.mark.parametrize("page", ["docs/guides/python.md"])
def test_the_manuals_examples_run_in_order(page, settings, monkeypatch):
    connection = settings.connect()
    monkeypatch.setattr("snowflake.connector.connect", lambda **_: connection)
    shutil.copytree(REPOSITORY / "examples", "examples")
    namespace = {}
    for block in blocks(page, "python"):
        exec(block, namespace)
    assert settings.session()("SELECT count(*) FROM orders") == [(2,)]


def test_each_call_beside_one_of_snowflake_utils_makes_a_plan():
    def plan(request, data=None, snowflake=True):
        plans.append(snowplan.plan(request, data, dialect="snowflake"))
        return plans[-1]

    page, plans = "docs/guides/from-snowflake-utils.md", []
    namespace = {"load": plan, "plan": plan, "facts": plan, "records": [{"id": 1}]}
    exec(blocks(page, "python")[0].replace("snowplan.load", "load"), namespace)
    for call in re.findall(r"^\| `table\..*? \| `(.*?)` \|", (REPOSITORY / page).read_text(), re.M):
        eval(call, namespace)
    verbs = "Merge Append Replace Replace Merge Merge Append Merge Append Append Append"
    assert [each.summary.split()[0] for each in plans] == verbs.split()
