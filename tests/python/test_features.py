"""Feature matrices and replays from Python and the shell. The Rust tests compare every option with plain reads."""

import json
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr

from vintagedb import Feature, InvalidInput, NotFound

DAYS = pd.date_range("2024-01-01", periods=5, tz="UTC", unit="ns")
CLOSE = Feature("bars", "close")


def day(number):
    return DAYS[number - 1]


def evenings(*numbers, symbol="A"):
    return pd.DataFrame({"symbol": symbol, "as_of": [day(number) + pd.Timedelta(hours=20) for number in numbers]})


def listed(column):
    return [None if pd.isna(cell) else cell for cell in column]


@pytest.fixture
def filled(store):
    """A source of each shape. The close of the first day is restated on the fourth."""
    bars = pd.DataFrame({"symbol": "A", "valid_time": DAYS, "close": [1.0, 2, 3, 4, 5], "volume": 10, "note": "x"})
    store.create_library("bars").load(bars, "symbol", known="12h after")
    store["bars"].commit_vintage("A", bars[:1].drop(columns="symbol").assign(close=9.0), day(4))
    mix = pd.DataFrame({"valid_time": day(1), "fuel": ["gas", "01"], "mw": [5, 7]})
    store.create_library("mix", keys="fuel").commit_vintage("A/load", mix, day(1))
    trades = pd.DataFrame({"valid_time": day(2), "price": [Decimal("0.10"), Decimal("0.20")]})
    store.create_library("trades", "events").write_events("A", trades, day(2))
    store.table("securities").write(pd.DataFrame({"id": ["A"], "sector": ["old"]}), day(1), key="id")
    store.table("securities").write(pd.DataFrame({"id": ["A"], "sector": ["new"]}), day(3))
    cells = {"beta": (("timestamp", "symbol"), [[1.0], [np.nan], [3], [4], [5]])}
    store.panel("risk").write(
        xr.Dataset(cells, {"timestamp": DAYS.tz_localize(None), "symbol": ["A"]}), known="12h after"
    )
    return store


def test_each_shape_is_a_source(filled):
    requests = pd.concat([evenings(4, 2), evenings(4, symbol="B")]).set_axis([7, 5, 7]).assign(own=True)
    features = {
        "oldest": Feature("bars", "close", window="30d", agg="first"),
        "volume": Feature("bars", "volume", last=3, agg="sum"),
        "gas": Feature("mix", "mw", symbol="{symbol}/load", where={"fuel": "gas"}),
        "paid": Feature("trades", "price", window=pd.Timedelta(days=1), agg="sum"),
        "sector": Feature("securities", "sector"),
        "betas": Feature("risk", "beta", window="30d", agg="count"),
    }
    matrix = filled.features(requests, features)
    pd.testing.assert_frame_equal(matrix[requests.columns], requests)
    assert {name: listed(matrix[name]) for name in matrix.columns[3:]} == {
        "oldest": [9, 1, None],
        "volume": [30, None, None],
        "gas": [5, 5, None],
        "paid": [None, Decimal("0.30"), None],
        "sector": ["new", "old", None],
        "betas": [3, 1, 0],
    }
    assert matrix["volume"].dtype == "Int64"


def test_requests_and_answers_may_be_polars_or_arrow(filled):
    requests = pl.from_pandas(evenings(2, 3))
    assert filled.features(requests, {"f": CLOSE}, output="polars")["f"].to_list() == [2, 3]
    assert filled.features(requests.to_arrow(), {"f": CLOSE}, output="arrow")["f"].to_pylist() == [2, 3]
    assert filled.features(requests[:0], {"f": CLOSE}, output="arrow").schema.field("f").type == pa.float64()


def test_every_pair_is_a_frame_or_a_dataset(filled):
    pairs = {"times": DAYS[1:3], "symbols": ["B", "A"], "features": {"f": CLOSE}}
    assert listed(filled.features(**pairs)["f"]) == [None, 1, None, 2]
    dataset = filled.features(**pairs, output="xarray")
    assert dataset["f"].dims == ("as_of", "symbol")
    assert dataset["f"].sel(symbol="A").values.tolist() == [1, 2]
    ahead = filled.features(**pairs, ahead="13h", output="xarray")
    assert listed(ahead["f"].sel(symbol="A", drop=True).values) == [None, 1] and "valid_time" in ahead.dims


def test_times_may_be_those_of_xarray_or_arrow_and_a_dataset_can_be_grouped(filled):
    axis = filled.panel("risk").read()["timestamp"][1:3]
    for times in (axis, pa.array(DAYS[1:3].tz_localize(None)), ["2024-01-02", "2024-01-03"]):
        dataset = filled.features(times=times, symbols=["A"], features={"f": CLOSE}, output="xarray")
        assert dataset["f"].groupby("as_of.month").sum().item() == 3
        assert [len(rows) for _, rows in filled["bars"].replay(times)] == [1, 2]
    with pytest.raises(InvalidInput, match="20240106 is not a time"):
        filled.features(times=[20240106], symbols=["A"], features={"f": CLOSE})


def test_a_type_comes_from_the_symbols_that_are_taken_and_known(lib, store):
    lib.commit_vintage("A/load", pd.DataFrame({"value": [7]}, DAYS[:1]), day(1))
    lib.commit_vintage("A/status", pd.DataFrame({"value": ["on"]}, DAYS[:1]), day(3))
    features = {name: Feature("l", "value", symbol=f"{{symbol}}/{name}") for name in ("load", "status")}
    assert store.features(evenings(4), features, output="arrow").to_pylist()[0]["load"] == 7
    assert store.features(evenings(4), features)["status"].tolist() == ["on"]
    with pytest.warns(RuntimeWarning, match="none of the symbols"):
        assert store.features(evenings(4, symbol="Z"), features)["load"].isna().all()
    steps = lib.replay([day(2), day(4)])
    assert next(steps)[1]["value"].tolist() == [7]
    with pytest.raises(InvalidInput, match="read them apart"):
        next(steps)


def test_a_table_with_two_keys_leaves_one_for_the_symbol(store):
    weights = pd.DataFrame({"basket": ["large", "small"], "id": "A", "weight": [1, 2]})
    store.table("weights").write(weights, day(1), key=["basket", "id"])
    weight = {"f": Feature("weights", "weight")}
    assert store.features(evenings(2).assign(basket="small"), weight)["f"].tolist() == [2]
    assert store.features(evenings(2, symbol="Z").assign(basket="large", id="A"), weight)["f"].tolist() == [1]
    with pytest.raises(InvalidInput, match='keys "basket", "id", and only one can hold the symbol'):
        store.features(evenings(2), weight)


def test_a_snapshots_warning_does_not_tell_who_joins_a_table_later(filled):
    filled.table("securities").write(pd.DataFrame({"id": ["B"], "sector": ["late"]}), day(5))
    with pytest.warns(RuntimeWarning) as caught:
        for symbol in "BZ":
            filled.at(as_of=day(2)).features(evenings(5, symbol=symbol), {"f": Feature("securities", "sector")})
    assert str(caught[0].message) == str(caught[1].message)


def test_a_month_is_its_end_as_in_any_read(filled):
    assert filled.features(times=["2024-01"], symbols="A", features={"f": CLOSE})["f"].tolist() == [5]


def test_a_snapshot_limits_every_request_even_in_another_process(filled):
    then = pickle.loads(pickle.dumps(filled.at(as_of=day(3))))
    features = pickle.loads(pickle.dumps({"f": CLOSE, "beta": Feature("risk", "beta", last=1, agg="count")}))
    assert then.features(evenings(5), features)[["f", "beta"]].values.tolist() == [[2, 0]]


def test_a_join_may_read_ahead_and_pass_over_missing_symbols(filled):
    requests = pd.DataFrame({"symbol": ["A", "B"], "valid_time": day(3)})
    with pytest.raises(NotFound, match='"B"'):
        filled["bars"].asof_join(requests, ahead="1h")
    joined = filled["bars"].asof_join(requests, ahead="13h", match="backward", missing="null")
    assert listed(joined["close"]) == [1, None]


@pytest.mark.parametrize(
    ("name", "feature", "error", "words"),
    [
        ("f", Feature("bar", "close"), NotFound, 'no library, table or panel "bar".*"bars"'),
        ("f", Feature("bars", "clos"), NotFound, '"clos"'),
        ("f", Feature("risk", "alpha"), NotFound, 'no variable "alpha"'),
        ("f", Feature("bars", "note", last=2, agg="mean"), InvalidInput, "text, which has no mean"),
        ("f", Feature("bars", "close", last=2, window="2d", agg="sum"), InvalidInput, "last and window"),
        ("f", Feature("bars", "close", last=2, agg="median"), InvalidInput, "use one of sum"),
        ("f", Feature("bars", "close", lag=-1), InvalidInput, "lag"),
        ("f", Feature("bars", "close", where={"fuel": "gas"}), InvalidInput, "no key"),
        ("f", Feature("mix", "mw"), InvalidInput, 'key "fuel"; choose one with where'),
        ("f", Feature("securities", "sector", lag=1), InvalidInput, "a table has no valid_time"),
        ("f", "bars.close", InvalidInput, "give a name and a Feature"),
        ("as_of", CLOSE, InvalidInput, "both a column of the requests and a feature"),
    ],
)
def test_a_mistake_is_refused_before_any_work(filled, name, feature, error, words):
    # Working this one out would be an error too.
    huge = pd.DataFrame({"n": 2**62}, DAYS)
    filled.create_library("huge").commit_vintage("A", huge, day(1))
    first = {"sum": Feature("huge", "n", last=3, agg="sum")}
    with pytest.raises(error, match=words) as refusal:
        filled.features(evenings(4), first | {name: feature})
    assert name in str(refusal.value)
    with pytest.raises(InvalidInput, match="sum is too large"):
        filled.features(evenings(4), first)


@pytest.mark.parametrize(
    ("feature", "as_of", "reason"),
    [
        (CLOSE, "2023-01-01", "became known after the last request"),
        (Feature("risk", "beta"), "2023-01-01", "became known after the last request"),
        (Feature("bars", "close", symbol="{symbol}.N"), "2025-01-01", 'none of the symbols asked for, such as "A.N"'),
        (Feature("mix", "mw", symbol="A/load", where={"fuel": "oil"}), "2025-01-01", "has its keys"),
        (Feature("bars", "close", tolerance="1d"), "2025-01-01", "recent enough"),
        (Feature("bars", "close", lag=5), "2025-01-01", "enough known rows"),
    ],
)
def test_a_feature_that_is_all_null_says_why(filled, feature, as_of, reason):
    with pytest.warns(RuntimeWarning, match=reason):
        assert filled.features(times=[as_of], symbols=["A"], features={"f": feature})["f"].isna().all()


def test_a_replay_keeps_to_its_commit(filled):
    steps = filled["bars"].replay([day(3), day(5)], columns=["close"])
    filled["bars"].commit_vintage("A", pd.DataFrame({"close": [0.0]}, DAYS[:1]), day(2), patch=True)
    assert [(time, rows["close"].tolist()) for time, rows in steps] == [(day(3), [1, 2]), (day(5), [9, 2, 3, 4])]
    with pytest.raises(InvalidInput, match="sort the times"):
        filled["bars"].replay([day(5), day(3)])


SPEC = """
mw = { source = "mix", column = "mw", symbol = "{symbol}/load" }
[mean]
source = "bars"
column = "close"
window = "2d"
agg = "mean"
"""


def test_the_shell_reads_a_spec_and_keeps_a_key_as_text(filled, command, tmp_path):
    (tmp_path / "spec.toml").write_text(SPEC)
    (tmp_path / "requests.csv").write_text("Symbol;As_Of;fuel\nA;2024-01-03 20:00;01\n")
    words = ["features", "test.vdb", "requests.csv", "--spec", "spec.toml", "--format", "json"]
    expected = {"symbol": "A", "as_of": "2024-01-03T20:00:00Z", "fuel": "01", "mw": 7, "mean": 2.5}
    assert json.loads(command(*words).stdout) == [expected]
    assert "null in every row" in command(*words, "--as-of", "2023").stderr
    (tmp_path / "spec.toml").write_text(SPEC.replace("agg", "aggregate"))
    assert "spec.toml: line 7: unknown field `aggregate`" in command(*words, status=2).stderr


def test_the_shells_join_reads_ahead(filled, command, tmp_path):
    (tmp_path / "requests.csv").write_text("symbol,valid_time\nA,2024-01-03\nB,2024-01-03\n")
    flags = ["--ahead", "1h", "--missing", "null", "--match", "backward", "--format", "json"]
    joined = json.loads(command("join", "test.vdb", "bars", "requests.csv", *flags).stdout)
    assert [row["close"] for row in joined] == [2, None]


def test_the_shell_keeps_a_panels_labels_as_text(store, command, tmp_path):
    labels = {"timestamp": DAYS[:1].tz_localize(None), "symbol": ["A"], "level": ["1.0", "1.50"]}
    store.panel("p").write(xr.Dataset({"x": (tuple(labels), [[[1.0, 2.0]]])}, labels), as_of=day(1))
    (tmp_path / "spec.toml").write_text('x = { source = "p", column = "x" }')
    (tmp_path / "requests.csv").write_text("symbol,as_of,level\nA,2024-01-03,1.50\n")
    done = command("features", "test.vdb", "requests.csv", "--spec", "spec.toml", "--format", "csv")
    assert done.stdout.endswith(",1.50,2.0\n")
