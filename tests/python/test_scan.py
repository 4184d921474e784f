"""Batches, polars and SQL give the rows of a whole read, whatever the filter, and decode only what it needs."""

import datetime as dt
import operator
import random
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from polars.testing import assert_frame_equal

import vintagedb
from vintagedb import _native

pytestmark = pytest.mark.filterwarnings("ignore:rows (back|up) to")

START = pd.Timestamp("2024-03-30", tz="UTC")
SYMBOLS = ["A", "B", "it's", "Ü", "c"]
# A page has at most 4,096 rows, so each symbol has several.
ROWS = 9_000
OPERATORS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt}
OPERATORS[">="] = operator.ge


def long_rows(times, seed, **keys):
    """Rows of each symbol, with nulls among the values."""
    draw, count = np.random.default_rng(seed), len(times) * len(SYMBOLS)
    columns = {
        "valid_time": np.tile(times.as_unit("ns").values, len(SYMBOLS)),
        "symbol": np.repeat(SYMBOLS, len(times)),
    }
    columns |= {name: np.resize(values, count) for name, values in keys.items()}
    numbers = draw.integers(0, 9, count)
    return pa.table(columns | {"n": pa.array(numbers, mask=numbers == 8), "x": draw.integers(0, 99, count) / 4})


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    with vintagedb.open(tmp_path_factory.mktemp("scan") / "s.vdb") as store:
        hours = pd.date_range(START, periods=ROWS, freq="h")
        revised = store.create_library("revised")
        revised.load(long_rows(hours, 1), "symbol", as_of="2025-01-01")
        revised.load(long_rows(hours[4000:4200], 2), "symbol", as_of="2025-02-01")
        revised.load(long_rows(hours[:50], 3), "symbol", as_of="2025-12-01")
        store.create_library("ruled").load(long_rows(hours, 4), "symbol", known="1h after")
        days = [dt.date(2024, 1, 2), dt.date(2024, 1, 1), dt.date(2024, 1, 3)]
        keyed = long_rows(hours[: ROWS // 3].repeat(3), 5, fuel=["oil", "gas", "coal"], unit=[3, 1, 2], day=days)
        store.create_library("keyed", keys=["fuel", "unit", "day"]).load(keyed, "symbol", as_of="2025-01-01")
        ticks = START + pd.to_timedelta(np.arange(ROWS) // 2 * 1_000_400, "ns")
        store.create_library("events", "events").load(long_rows(ticks, 6), "symbol", fetched_at="2025-01-01")
        table = pa.table({"symbol": SYMBOLS * 2, "unit": [1] * 5 + [2] * 5, "n": [*range(9), None]})
        store.table("table").write(table, "2025-01-01", key=["symbol", "unit"])
        cells = np.random.default_rng(7).integers(0, 99, (3_000, len(SYMBOLS), 3)) / 4
        axes = {
            "valid_time": hours[:3_000].as_unit("ns").tz_convert("Europe/Berlin"),
            "symbol": SYMBOLS,
            "unit": [3, 1, 2],
        }
        panel = xr.Dataset({"x": (list(axes), cells), "n": ("symbol", np.arange(5))}, axes)
        store.panel("panel").write(panel, as_of="2025-01-01", time_dim="valid_time", symbol_dim="symbol")
        yield store.at(as_of="2025-03-01")


def source_and_rows(then, name):
    if name == "table":
        return then.table(name), then.table(name).read(output="arrow")
    if name == "panel":
        return then.panel(name), then.panel(name).read_long(output="arrow")
    return then[name], then[name].read_many(provenance=False, output="arrow")


@dataclass
class Filter:
    """One filter in three spellings. `keeps` has True, False or NA for each row, and comes from pandas alone."""

    sql: str
    polars: pl.Expr
    keeps: Any


def constant(draw, values):
    """A value that some row has, or one just beside it, and how SQL and polars spell it."""
    value = draw.choice(values[values.notna()].array)
    if isinstance(value, pd.Timestamp):
        value += pd.Timedelta(draw.choice([0, 0, 0, 1, -1, 1_000, -1_000]), "ns")
        value = value.floor("us") if draw.random() < 0.6 and value.tz is dt.timezone.utc else value
        zoned = value.tz_convert(draw.choice(["UTC", "America/New_York", "Asia/Kolkata"]))
        literal = pl.lit(value.value).cast(pl.Datetime("ns", str(values.dt.tz)))
        if value.nanosecond == 0 and draw.random() < 0.5:
            literal = pl.lit(value.to_pydatetime())
        return value, f"'{zoned.isoformat()}'", literal
    if isinstance(value, str | dt.date):
        value = "absent" if isinstance(value, str) and draw.random() < 0.1 else value
        return value, "'" + str(value).replace("'", "''") + "'", pl.lit(value)
    value = value.item() + draw.choice([0, 0, 0, 0.5])
    return value, str(value), pl.lit(value)


def random_filter(draw, rows, depth=0):
    kind = draw.choice(["compare", "compare", "in", "between", "null"] + ["and", "and", "or", "not"] * (depth < 3) * 2)
    if kind == "not":
        inner = random_filter(draw, rows, depth + 1)
        return Filter(f"not ({inner.sql})", ~inner.polars, ~inner.keeps)
    if kind in ("and", "or"):
        one, other = (random_filter(draw, rows, depth + 1) for _ in range(2))
        join = operator.and_ if kind == "and" else operator.or_
        return Filter(f"({one.sql}) {kind} ({other.sql})", join(one.polars, other.polars), join(one.keeps, other.keeps))
    name = draw.choice([*rows.columns, *rows.columns[:2]])
    values, column = rows[name], pl.col(name)
    if kind == "null":
        return Filter(f"{name} is null", column.is_null(), values.isna().astype("boolean"))
    (first, first_sql, first_literal), (last, last_sql, last_literal) = (constant(draw, values) for _ in range(2))
    if kind == "between":
        keeps = (values >= first) & (values <= last)
        spelled = f"between {first_sql} and {last_sql}", column.is_between(first_literal, last_literal)
    elif kind == "in" and not any(isinstance(it, float) for it in (first, last)):
        keeps = (values == first) | (values == last)
        listed = pl.Series([first, last]) if not isinstance(first, pd.Timestamp) else times_series(values, first, last)
        spelled = f"in ({first_sql}, {last_sql})", column.is_in(listed.implode())
    else:
        sign = draw.choice(list(OPERATORS))
        keeps = OPERATORS[sign](values, first)
        spelled = f"{sign} {first_sql}", OPERATORS[sign](column, first_literal)
    return Filter(f"{name} {spelled[0]}", spelled[1], keeps.astype("boolean").mask(values.isna()))


def times_series(like, *times):
    return pl.Series([time.value for time in times]).cast(pl.Datetime("ns", str(like.dt.tz)))


@pytest.mark.parametrize("name", ["revised", "ruled", "keyed", "events", "table", "panel"])
def test_any_filter_keeps_the_rows_that_it_keeps_of_a_whole_read(shapes, name):
    source, whole = source_and_rows(shapes, name)
    assert source.batches().read_all() == whole
    rows, frame, draw, kept = (
        whole.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get),
        pl.from_arrow(whole),
        random.Random(name),
        set(),
    )
    for _ in range(40):
        chosen = random_filter(draw, rows)
        columns = draw.sample(whole.column_names, draw.randint(1, whole.num_columns))
        expected = frame.filter(pl.Series(chosen.keeps.fillna(False).to_numpy(bool))).select(columns)
        # polars compares with a Python datetime in microseconds, which is its own affair.
        assert_frame_equal(
            source.scan().filter(chosen.polars).select(columns).collect(), frame.filter(chosen.polars).select(columns)
        )
        if name != "events":
            assert_frame_equal(frame.filter(chosen.polars).select(columns), expected)
        answer = shapes.sql(f'select {", ".join(columns)} from "{name}" where {chosen.sql}', output="polars")
        assert answer.cast(expected.schema).equals(expected), chosen.sql
        kept.add(len(expected))
    assert len(kept) > 5


def pages_decoded_by(call):
    before = _native.pages_decoded()
    call()
    return _native.pages_decoded() - before


FIRST_DAY = (START + pd.Timedelta(days=1)).to_pydatetime()
FIRST_TICKS = (START + pd.Timedelta(seconds=1)).to_pydatetime()


@pytest.mark.parametrize(
    ("name", "sql", "polars", "share"),
    [
        ("revised", "symbol = 'B'", pl.col("symbol") == "B", 0.25),
        ("revised", "symbol in ('A', 'c') and x > 3", pl.col("symbol").is_in(["A", "c"]) & (pl.col("x") > 3), 0.45),
        ("revised", "not (symbol != 'B')", ~(pl.col("symbol") != "B"), 0.25),
        ("revised", "valid_time < '2024-03-31'", pl.col("valid_time") < pl.datetime(2024, 3, 31, time_zone="UTC"), 0.4),
        ("ruled", f"valid_time <= '{FIRST_DAY}'", pl.col("valid_time").is_between(START, FIRST_DAY), 0.6),
        ("events", f"valid_time < '{FIRST_TICKS}'", pl.col("valid_time") < FIRST_TICKS, 0.5),
        ("keyed", "fuel = 'wind'", pl.col("fuel") == "wind", 0),
        ("keyed", "day >= '2024-01-04'", pl.col("day") >= dt.date(2024, 1, 4), 0),
        (
            "panel",
            f"valid_time < '{FIRST_DAY}'",
            pl.col("valid_time").dt.year().is_not_null()
            & (pl.col("valid_time") < pd.Timestamp(FIRST_DAY).tz_convert("Europe/Berlin")),
            0.25,
        ),
    ],
)
def test_a_filter_on_labels_narrows_what_is_decoded(shapes, name, sql, polars, share):
    source, _ = source_and_rows(shapes, name)
    whole = pages_decoded_by(source.scan().collect)
    assert whole >= 10
    assert pages_decoded_by(source.scan().filter(polars).collect) <= share * whole
    assert pages_decoded_by(lambda: shapes.sql(f"from {name} where {sql}")) <= share * whole


def test_columns_and_limits_narrow_what_is_decoded(shapes):
    scan = shapes["revised"].scan()
    whole = pages_decoded_by(scan.collect)
    assert pages_decoded_by(scan.select("x").collect) == whole / 3
    assert pages_decoded_by(lambda: shapes.sql("select sum(x) from revised")) == whole / 3
    assert pages_decoded_by(scan.head(5).collect) == 3
    assert pages_decoded_by(lambda: shapes.sql("from revised limit 5")) < whole / 2
    assert pages_decoded_by(shapes["revised"].batches().read_next_batch) == 3
    assert pages_decoded_by(shapes.panel("panel").lazyframe) == 0


def test_a_limit_and_a_filter_keep_their_order(shapes):
    scan, rows = shapes["revised"].scan(), shapes["revised"].read_many(provenance=False, output="polars")
    is_b = pl.col("symbol") == "B"
    assert_frame_equal(scan.filter(is_b).head(3).collect(), rows.filter(is_b).head(3))
    assert_frame_equal(scan.head(ROWS + 2).filter(is_b).collect(), rows.head(ROWS + 2).filter(is_b))
    assert scan.select(pl.len()).collect().item() == len(rows)


def test_a_scan_takes_the_options_of_a_read(shapes):
    options = {"as_of": "2025-01-15", "date_range": ("2024-04-01", "2024-04-02"), "columns": ["x"], "provenance": True}
    options["where"] = {"fuel": ["gas", "oil"]}
    keyed = shapes["keyed"]
    expected = keyed.read_many(["c", "A"], output="polars", **options)
    assert_frame_equal(keyed.scan(["c", "A"], **options).collect(), expected)
    not_gas = pl.col("fuel") != "gas"
    assert_frame_equal(keyed.scan(["c", "A"], **options).filter(not_gas).collect(), expected.filter(not_gas))
    with pytest.raises(vintagedb.NotFound, match='no symbol "Z"'):
        keyed.scan(["Z"])


def test_a_scan_stays_at_its_commit(store, lib):
    lib.load(long_rows(pd.date_range(START, periods=ROWS, freq="h"), 1), "symbol")
    expected = lib.read_many(provenance=False, output="arrow")
    reader, lazy = lib.batches(), lib.scan()
    first = reader.read_next_batch()
    store.drop_library("l")
    store.close()
    assert pa.Table.from_batches([first, *reader]) == expected
    assert lazy.collect().equals(pl.from_arrow(expected))


def test_a_stream_is_loaded_as_it_is_read(store, lib):
    """Each batch is 16 MB. A load that held them all would ask for the last before it looked at the first."""
    asked = []

    def stream(bad_batch):
        for number in range(5):
            asked.append(number)
            times = np.arange(number << 20, (number + 1) << 20).astype("M8[s]")
            yield pa.record_batch(
                {
                    "valid_time": pa.array(times, mask=np.arange(1 << 20) == (7 if number == bad_batch else -1)),
                    "x": np.full(1 << 20, number),
                }
            )

    def reader(bad_batch):
        return pa.RecordBatchReader.from_batches(
            pa.schema({"valid_time": pa.timestamp("s"), "x": pa.int64()}), stream(bad_batch)
        )

    with pytest.raises(vintagedb.InvalidInput, match=f"row {(1 << 20) + 7}"):
        lib.load(reader(bad_batch=1), symbol="a")
    assert max(asked) < 4 and lib.symbols() == []
    assert lib.load(reader(bad_batch=None), symbol="a").rows_changed == 5 << 20
    copy = store.create_library("copy")
    copy.load(lib.batches(date_range=(None, "1970-01-01T00:00:09Z")), "symbol")
    assert len(copy.read_as_of("a")) == 10
    assert store.sql("select sum(x) as total from l").total[0] == 10 << 20


def test_an_old_polars_gets_all_rows_at_once_and_filters_them_itself(lib, monkeypatch):
    lib.commit_vintage("S", pd.DataFrame({"valid_time": ["2024-01-01", "2024-01-02"], "x": [1, 2]}))
    monkeypatch.setattr(pl, "__version__", "1.20.0")
    rows = lib.scan().filter(pl.col("x") > 1)
    assert rows.collect()["x"].to_list() == [2] and "PYTHON" not in rows.explain()


def test_dask_can_take_no_column(lib):
    lib.commit_vintage("S", pd.DataFrame({"valid_time": ["2024-01-01"], "x": [1]}))
    assert list(lib.to_dask().reset_index()[["valid_time"]].compute()) == ["valid_time"]
