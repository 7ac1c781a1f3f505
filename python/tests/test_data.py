"""`data=`: frames, streams and dicts."""

import datetime as dt
import json
import uuid
from decimal import Decimal

import numpy
import pandas
import polars
import pyarrow as pa
import pytest
from conftest import connect, on_each_engine, query, script

import snowplan

T = {"table": "t", "mode": "replace"}
NANOS = 1_767_323_045_123_456_789  # 2026-01-02 03:04:05.123456789 UTC
ID = uuid.UUID(int=7)
WIDE = "12345678901234567890123456.123456789012"

# Each column's value, then its type and text on DuckDB, and its type on Snowflake.
KEPT = {
    "big": (pa.array([2**64 - 1], pa.uint64()), "DECIMAL(38,0)", str(2**64 - 1), "NUMBER(38,0)"),
    "wide": (pa.array([Decimal(WIDE)], pa.decimal128(38, 12)), "DECIMAL(38,12)", WIDE, "NUMBER(38,12)"),
    "code": (pa.array(["007"], pa.string_view()), "VARCHAR", "007", "VARCHAR"),
    "blank": (pa.array([""]), "VARCHAR", "", "VARCHAR"),
    "kind": (pa.array(["12"]).dictionary_encode(), "VARCHAR", "12", "VARCHAR"),
    "naive": (pa.array([NANOS], pa.timestamp("ns")), "TIMESTAMP_NS", "2026-01-02 03:04:05.123456789", "TIMESTAMP_NTZ"),
    "zoned": (
        pa.array([NANOS], pa.timestamp("ns", "Asia/Tokyo")),
        "TIMESTAMPTZ_NS",
        "2026-01-02 03:04:05.123456789+00",
        "TIMESTAMP_",
    ),
    "whole": (pa.array([NANOS // 10**9], pa.timestamp("s")), "TIMESTAMP", "2026-01-02 03:04:05", "TIMESTAMP_NTZ"),
    "day": (pa.array([dt.date(2026, 1, 2)], pa.date64()), "DATE", "2026-01-02", "DATE"),
    "clock": (pa.array([3661], pa.time32("s")), "TIME", "01:01:01", "TIME"),
    "tick": (pa.array([1], pa.time64("ns")), "TIME_NS", "00:00:00.000000001", "TIME"),
    "raw": (pa.array([b"a\xff"]), "BLOB", r"a\xFF", "BINARY"),
    "flag": (pa.array([True]), "BOOLEAN", "true", "BOOLEAN"),
    "ratio": (pa.array([0.1]), "DOUBLE", "0.1", "FLOAT"),
    "nested": (pa.array([{"a": [1, None], "b": Decimal("1.25")}]), "JSON", '{"a":[1,null],"b":1.25}', ""),
}


@on_each_engine
def test_types_values_and_nulls_are_kept(target):
    rows = {name: pa.concat_arrays([pa.nulls(1, own[0].type), own[0]] * 2) for name, own in KEPT.items()}
    target.load(T, pa.table(rows).slice(1, 2))
    assert target.read(f"SELECT {', '.join(f'count({name})' for name in KEPT)}, count(*) FROM t") == [
        (1,) * len(KEPT) + (2,)
    ]
    types = {row[0].lower(): row[1] for row in target.read("DESCRIBE TABLE t")}
    if not target.is_snowflake:
        [texts] = target.read("SELECT COLUMNS(*)::VARCHAR FROM t WHERE flag")
        found = {name: (types[name], text) for name, text in zip(KEPT, texts, strict=True)}
        assert found == {name: own[1:3] for name, own in KEPT.items()}
        return
    assert {name: types[name][: len(own[3])] for name, own in KEPT.items()} == {n: own[3] for n, own in KEPT.items()}
    exact = "naive = '2026-01-02 03:04:05.123456789' AND zoned = '2026-01-02 12:04:05.123456789 +09:00'::TIMESTAMP_TZ"
    exact += " AND tick = '00:00:00.000000001' AND whole = '2026-01-02 03:04:05' AND clock = '01:01:01'"
    [(*values, nested)] = target.read(
        f"SELECT big, wide, code, blank, kind, day, raw, ratio, nested FROM t WHERE {exact}"
    )
    assert values == [2**64 - 1, Decimal(WIDE), "007", "", "12", dt.date(2026, 1, 2), b"a\xff", 0.1]
    assert json.loads(nested) == {"a": [1, None], "b": 1.25}


def test_rarer_layouts_give_their_values():
    seconds = pa.timestamp("s", "Europe/Oslo")
    columns = {
        "hundreds": (pa.array([Decimal("1.2E+3")], pa.decimal128(2, -2)), "1200"),
        "small": (pa.array([Decimal("1.5")], pa.decimal32(2, 1)), "1.5"),
        "large": (pa.array([Decimal("1.5")], pa.decimal256(20, 1)), "1.5"),
        "half": (pa.array(numpy.array([1.5], "float16")), "1.5"),
        "runs": (pa.RunEndEncodedArray.from_arrays([1], ["a"]), "a"),
        "nothing": (pa.nulls(1), None),
        "id": (pa.array([ID.bytes], pa.uuid()), str(ID)),
        "document": (pa.array(['{"a":1}'], pa.json_()), '{"a":1}'),
        "moments": (pa.array([[0]], pa.list_(seconds)), '["1970-01-01 00:00:00+00"]'),
        "viewed": (pa.array([[1, 2]], pa.list_view(pa.int8())), "[1,2]"),
        "pair": (pa.array([[1, 2]], pa.list_(pa.int8(), 2)), "[1,2]"),
        "mapped": (pa.array([[("k", 0)]], pa.map_(pa.string(), pa.date64())), '{"k":"1970-01-01"}'),
        "inside": (pa.array([{"k": 5}], pa.struct({"k": pa.time32("s")})), '{"k":"00:00:05"}'),
    }
    snowplan.load(T, pa.table({name: own[0] for name, own in columns.items()}))
    [texts] = query("SELECT COLUMNS(*)::VARCHAR FROM t")
    assert dict(zip(columns, texts, strict=True)) == {name: own[1] for name, own in columns.items()}


FRAME = {"id": [1, 2], "kind": ["a", None], "amount": [Decimal("1.50"), None]}
MAKERS = {
    "pandas": lambda: pandas.DataFrame(FRAME).astype({"kind": "category"}),
    "polars": lambda: polars.DataFrame(FRAME).cast({"kind": polars.Categorical}),
    "reader": lambda: pa.table(FRAME).to_reader(max_chunksize=1),
    "batches": lambda: iter(pa.table(FRAME).to_batches(max_chunksize=1)),
    "dicts": lambda: (row for row in pa.table(FRAME).to_pylist()),
}


@pytest.mark.parametrize("maker", MAKERS)
def test_each_kind_of_data_gives_the_same_rows(maker):
    snowplan.load(T, MAKERS[maker]())
    assert query("FROM t") == [(1, "a", Decimal("1.5")), (2, None, None)]


def test_a_polars_column_of_only_nulls_loads():
    snowplan.load(T, polars.DataFrame({"id": [1], "nothing": [None], "listed": [[None]]}))
    assert query("FROM t") == [(1, None, "[null]")]
    snowplan.load({"table": "typed"}, polars.DataFrame({"id": [1], "n": [5]}))
    snowplan.load({"table": "typed"}, polars.DataFrame({"id": [2], "n": [None]}))
    assert query("FROM typed ORDER BY id") == [(1, 5), (2, None)]


def test_a_result_can_be_loaded_into_the_connection_that_it_comes_from():
    with connect() as connection:
        assert snowplan.load(T, connection.sql("FROM range(3)"), duckdb=connection).inserted == 3
        reader = connection.sql("FROM range(300000)").to_arrow_reader(1000)
        assert snowplan.load(T, reader, duckdb=connection).inserted == 300_000
        assert connection.execute("SELECT count(DISTINCT range) FROM t").fetchall() == [(300_000,)]


def test_a_key_that_nan_turned_into_floats_is_not_taken_for_new_text():
    request = {"table": "t", "primary_keys": ["id"]}
    snowplan.load(request, pandas.DataFrame({"id": ["1", "a"]}))
    with pytest.raises(snowplan.DataRefused, match="floating point"):
        snowplan.load(request, pandas.DataFrame({"id": [1, None]}).dropna())


def test_a_named_index_is_a_column_and_an_unnamed_one_is_not():
    frame = pandas.DataFrame({"v": [5, 6, 7, 8]})
    snowplan.load({"table": "filtered"}, frame.iloc[[0, 1, 3]])
    snowplan.load({"table": "named"}, frame.rename_axis("id").head(1))
    assert query("FROM filtered") == [(5,), (6,), (8,)]
    assert query("SELECT id, v FROM named") == [(0, 5)]


@on_each_engine
def test_dicts_keep_digits_moments_and_text(target):
    moment = dt.datetime(2026, 1, 2, 4, tzinfo=dt.timezone(dt.timedelta(hours=1)))
    row = {"n": Decimal("0.123456789012345678901"), "t": moment, "s": "007", "i": numpy.int64(5), "u": ID}
    target.load(T, [row, {}])
    assert target.read("SELECT n, t, s, i, u FROM t WHERE i = 5") == [(row["n"], moment, "007", 5, str(ID))]


def test_data_replaces_the_requests_source_and_its_format():
    request = T | {"source": {"stage": "@landing/t/", "pattern": ".*[.]csv", "format": "csv"}}
    assert snowplan.load(request, [{"a": 1}]).inserted == snowplan.load(request, pa.table({"a": [2]})).inserted == 1
    assert query("FROM t") == [(2,)]


def failing(first):
    yield first
    raise ConnectionError("the source went away")


BATCH = pa.record_batch({"a": [2]})


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: failing({"a": 2}), ConnectionError, "went away"),
        (lambda: failing(BATCH), ConnectionError, "went away"),
        (lambda: pa.RecordBatchReader.from_batches(BATCH.schema, failing(BATCH)), snowplan.DataRefused, "went away"),
        (lambda: [BATCH, pa.record_batch({"b": [2]})], snowplan.DataRefused, "a later frame has b"),
        (lambda: [BATCH, {"a": 3}], snowplan.BadRequest, "a dict among its frames"),
        (lambda: pa.table({"a": pa.array([[1]], pa.list_(pa.duration("s")))}), snowplan.DataRefused, "Duration"),
        (
            lambda: pa.table({"a": pa.array([2**62], pa.timestamp("s"))}),
            snowplan.DataRefused,
            "a value of a does not fit",
        ),
        (lambda: pandas.DataFrame({"a": pandas.period_range("2026", periods=1)}), snowplan.DataRefused, "period"),
        (lambda: pandas.DataFrame({"a": [1, "x"]}), snowplan.DataRefused, "one type"),
        (lambda: pandas.DataFrame({"a": [dt.date.min, dt.datetime.max]}), snowplan.DataRefused, "mixes dates"),
        (lambda: polars.DataFrame({"a": polars.Series([object()])}), snowplan.DataRefused, "Python objects"),
        (lambda: pandas.Series([1]), snowplan.DataRefused, "not one column"),
        (lambda: pandas.DataFrame(), snowplan.DataRefused, "no columns"),
        (lambda: BATCH.slice(0, 0), snowplan.DataRefused, "allow_empty"),
        (lambda: [], snowplan.DataRefused, "allow_empty"),
        (lambda: [{"a": 2}, {"a": float("nan")}], snowplan.DataRefused, "row 2"),
        (lambda: [{"a": pandas.NaT}], snowplan.DataRefused, "NaT"),
        (lambda: [{"a": numpy.datetime64(5, "ns")}], snowplan.DataRefused, "datetime64"),
    ],
)
def test_data_that_cannot_be_loaded_whole_loads_nothing(make, error, words):
    with connect() as connection:
        connection.execute("CREATE TABLE t AS SELECT 1 AS a")
        with pytest.raises(error, match=words):
            snowplan.load(T, make(), duckdb=connection)
        assert connection.execute("FROM t").fetchall() == [(1,)]


def test_a_stream_is_not_held_in_memory():
    grown = script("""
        import resource, sys, pyarrow as pa, snowplan

        def peak_after(megabytes):
            batches = (pa.record_batch({"v": [bytes([n % 256]) * 100_000] * 10}) for n in range(megabytes))
            snowplan.plan({"table": "t"}, pa.RecordBatchReader.from_batches(pa.schema({"v": pa.binary()}), batches))
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)

        print(-peak_after(70) + peak_after(400))
    """)
    assert int(grown) < 100


@on_each_engine
@pytest.mark.parametrize("frame", [list, pa.Table.from_pylist, pandas.DataFrame, polars.DataFrame])
def test_nested_values_become_columns_and_tables(target, frame):
    request = {"table": "t", "primary_keys": ["id"], "column_names": "snake_case", "source": {"flatten": 1}}
    request["children"] = [{"table": "lines", "from": "items"}]
    line = {"unitPrice": Decimal("1.25"), "day": dt.date(2026, 1, 2)}
    target.load(request, frame([{"id": key, "shipTo": {"zip": "007"}, "items": [line, line]} for key in (1, 2)]))
    report = target.load(request, frame([{"id": 1, "shipTo": {"zip": "008"}, "items": []}]))
    assert (report.children_inserted, report.children_deleted) == (0, 2)
    rows = target.read("SELECT ship_to_zip, _index, unit_price, day FROM t JOIN lines ON t_id = id ORDER BY 2")
    assert rows == [("007", at, *line.values()) for at in (0, 1)]
