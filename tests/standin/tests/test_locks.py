"""Who waits for whom, as recorded on a real account."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import snowflake.connector

ROWS = "SELECT id FROM t ORDER BY id"
MERGE = "MERGE INTO t USING (SELECT 9 AS id) AS s ON t.id = s.id WHEN NOT MATCHED THEN INSERT (id) VALUES (9)"


@pytest.fixture
def holder(account, sql):
    sql("CREATE TABLE t AS SELECT 1 AS id UNION ALL SELECT 2")
    sql("ALTER SESSION SET LOCK_TIMEOUT = 0")
    other = account.session()
    other("BEGIN")
    return other


@pytest.mark.parametrize("held_by", ["UPDATE t SET id = 3 WHERE id = 1", "INSERT INTO t VALUES (3)"])
def test_only_a_change_of_rows_waits(holder, sql, refused, held_by):
    holder(held_by)
    for statement in ("UPDATE t SET id = 0 WHERE id = 2", "DELETE FROM t WHERE id = 2", MERGE):
        assert refused(statement) == "000626"
    sql("DELETE FROM t WHERE id = 99")
    sql("INSERT INTO t VALUES (4)")
    holder("COMMIT")
    assert sql(ROWS)[-3:] == [(2,), (3,), (4,)]


def test_a_wait_that_runs_out_has_its_own_code(holder, sql):
    holder("DELETE FROM t")
    sql("ALTER SESSION SET LOCK_TIMEOUT = 1")
    with pytest.raises(snowflake.connector.Error, match="000627"):
        sql("DELETE FROM t")


def test_a_write_of_no_row_holds_nothing(holder, sql):
    holder("DELETE FROM t WHERE id = 99")
    assert sql("DELETE FROM t") == [(2,)]


def test_an_insert_into_an_empty_table_holds_nothing(holder, sql):
    sql("DELETE FROM t")
    holder("INSERT INTO t VALUES (9)")
    sql(MERGE)
    holder("COMMIT")
    assert sql(ROWS) == [(9,), (9,)]


def test_a_transaction_commits_into_the_table_that_was_replaced(holder, sql):
    holder("INSERT INTO t VALUES (3)")
    sql("CREATE OR REPLACE TABLE t AS SELECT * FROM t")
    holder("COMMIT")
    assert sql(ROWS) == [(1,), (2,)]


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("INSERT INTO t (id) {source}", [(1,), (9,)]),
        (MERGE.replace("VALUES (9)", "VALUES (({source}))"), [(1,), (9,)]),
        ("UPDATE t SET id = ({source})", [(9,)]),
    ],
)
def test_a_write_keeps_its_values_while_a_column_is_added(account, sql, statement, expected):
    sql("CREATE TABLE t AS SELECT 1 AS id")
    slow_to_compile = f"SELECT 9 AS id WHERE 0 IN ({', '.join(f'1 - {number}' for number in range(1500))})"
    with ThreadPoolExecutor() as pool:
        write = pool.submit(account.session(), statement.format(source=slow_to_compile))
        while not write.done():
            sql("ALTER TABLE t ADD COLUMN IF NOT EXISTS added INT")
        write.result()
    assert sql(ROWS) == expected
