"""Features, labels and training sets from what a store holds, against plain pandas."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import vintagedb
from vintagedb import entsoe

NOON = "12:00 Europe/Berlin"
INPUTS = ["day_ahead_price", "load_forecast", "wind_forecast", "solar_forecast"]


def inputs(start="2024-01-29", days=5):
    """Each value tells its input and its hour."""
    hours = pd.date_range(start, periods=24 * days, freq="h", tz="UTC", name="valid_time")
    return pd.DataFrame(np.arange(len(hours))[:, None] * [1, 7, 2, 3] + [0.5, 9000, 500, 100], hours, INPUTS)


def expected(given, horizons=()):
    rows = given[INPUTS].asfreq("h").astype(float)
    rows["residual_load"] = rows["load_forecast"] - rows["wind_forecast"] - rows["solar_forecast"]
    price, times = rows["day_ahead_price"], rows.index
    more = {f"lagged_price_{lag}": price.shift(lag) for lag in range(1, 25)}
    more |= {f"lagged_residual_load_{lag}": rows["residual_load"].shift(lag) for lag in range(1, 25)}
    turns = {"hour_of_day": times.hour / 24, "weekday": times.weekday / 7, "month": (times.month - 1) / 12}
    more |= {f"{name}_{wave.__name__}": wave(2 * np.pi * turns[name]) for name in turns for wave in (np.sin, np.cos)}
    more |= {f"target_price_{hours}": price.shift(-hours) for hours in horizons}
    return rows.assign(**more)[price.rolling(25).count() == 25]


def same(frame, wanted):
    assert list(frame) == list(wanted) and frame.index.equals(wanted.index)
    np.testing.assert_allclose(frame, wanted, rtol=0, atol=1e-12)


@pytest.fixture
def load(store, tmp_path):
    def frame(given, **options):
        given.to_csv(tmp_path / "inputs.csv")
        return entsoe.load(store, tmp_path / "inputs.csv", "NL", **options).values_stored

    return frame


def test_eight_real_years_equal_pandas(store, real):
    path = real("tables/deepforkit_NL.csv")
    mapping = dict(zip(INPUTS, ["Price_DA", "Load_DA", ["Won_DA", "Woff_DA"], "Sol_DA"], strict=True))
    assert entsoe.load(store, path, "NL", mapping=mapping, date_format="%m/%d/%Y %H:%M").values_stored == 4 * 74376
    table = pd.read_csv(path, index_col=0, float_precision="round_trip")
    table.index = pd.to_datetime(table.index, format="%m/%d/%Y %H:%M", utc=True)
    table["wind"] = table["Won_DA"] + table["Woff_DA"]
    given = table[["Price_DA", "Load_DA", "wind", "Sol_DA"]].set_axis(INPUTS, axis=1)
    same(entsoe.build_feature_frame(store, "NL", horizons=[1, 24]), expected(given, [1, 24]))


def test_holes_stay_missing_and_lags_and_labels_go_by_the_clock(store, load):
    given = inputs()
    given.iloc[30, 1] = given.iloc[[31, 32], 2] = given.iloc[[100, 101, 102], 3] = np.nan
    given = given.drop(given.index[60])
    load(given)
    rows = entsoe.build_feature_frame(store, "NL", horizons=[24, 1, 48], persist=True)
    same(rows, expected(given, [1, 24, 48]))
    assert np.isnan(rows.loc["2024-01-30T11:00Z", "lagged_residual_load_5"])
    reasons = {"lagged_price": 48, "day_ahead_price": 1, "load_forecast": 1, "wind_forecast": 2, "solar_forecast": 3}
    assert (rows.attrs["report"]["rows_skipped"], rows.attrs["report"]["rows_complete"]) == (reasons, 120 - 55)

    stored, whole = store["entsoe.features"].read_as_of("NL/v1", provenance=False), rows.dropna(subset=INPUTS)
    for name in ["lagged_price", "lagged_residual_load"]:
        np.testing.assert_array_equal(np.stack(stored.pop(name)), whole[[f"{name}_{lag}" for lag in range(1, 25)]])
    same(stored, whole.filter(regex="^(?!lagged|target)"))
    assert entsoe.build_feature_frame(store, "NL", persist=True).attrs["report"]["commit"] is None


def test_a_range_is_whole_and_leaves_out_its_end(store, load):
    load(inputs())
    rows = entsoe.build_feature_frame(store, "NL", "2024-01-31", "2024-02-01", tz="CET", horizons=[24])
    same(rows, expected(inputs(), [24])["2024-01-30T23:00Z":"2024-01-31T22:00Z"])


def test_a_zone_without_solar(store, load):
    load(inputs().drop(columns="solar_forecast"))
    rows = entsoe.build_feature_frame(store, "NL")
    assert rows["solar_forecast"].isna().all() and rows.attrs["report"]["unreported"] == "solar_forecast"
    assert rows["residual_load"].equals(rows["load_forecast"] - rows["wind_forecast"])


def test_an_earlier_moment(store, load):
    load(inputs(), as_of="2024-03-01T00:00Z")
    load(inputs() * 2, as_of="2024-04-01T00:00Z")
    same(entsoe.build_feature_frame(store, "NL"), expected(inputs() * 2))
    for moment in [{"as_of": "2024-03-31"}, {"at_commit": 1}]:
        same(entsoe.build_feature_frame(store, "NL", **moment), expected(inputs()))
        with pytest.raises(vintagedb.InvalidInput, match="earlier moment"):
            entsoe.build_feature_frame(store, "NL", persist=True, **moment)
    with pytest.raises(vintagedb.NotFound, match="none was known yet"):
        entsoe.build_feature_frame(store, "NL", as_of="2024-02-29")


def test_any_series_or_frame(store, lib):
    own = inputs().rename(columns={"day_ahead_price": "eur", "wind_forecast": "on"}).assign(off=4)
    mapping, wanted = {"price": "eur", "wind": ["on", "off"]}, inputs()
    wanted["wind_forecast"] += 4
    lib.commit_vintage("own", own)
    same(entsoe.build_feature_frame(store, library="l", symbol="own", mapping=mapping), expected(wanted))
    same(entsoe.build_feature_frame(own[::-1].tz_convert("CET"), mapping=mapping), expected(wanted))
    for frame, options, message in [
        (own, {}, 'no column "day_ahead_price"'),
        (inputs(), {"cutoff": NOON}, "when its values became known"),
        (inputs().shift(freq="15min"), {}, "not a whole hour"),
        (pd.concat([inputs()] * 2), {}, "twice"),
    ]:
        with pytest.raises(vintagedb.Error, match=message):
            entsoe.build_feature_frame(frame, **options)


def test_a_hole_in_a_summed_column_is_a_hole_whatever_the_range(store, lib):
    lib.commit_vintage("own", inputs().assign(off=[200.0] * 48 + [np.nan] * 72))
    for start in ["2024-01-30", "2024-02-02"]:
        source = {"library": "l", "symbol": "own", "mapping": {"wind": ["wind_forecast", "off"]}}
        assert np.isnan(
            entsoe.build_feature_frame(store, None, start, "2024-02-03", **source)["wind_forecast"].iloc[-1]
        )


@pytest.mark.parametrize("start", ["2024-03-22", "2024-10-18"])
def test_a_cutoff_leaves_what_was_due_by_then(store, load, start):
    given = inputs(start, days=12)
    load(given, backfill=True)
    load(given + 0.25, backfill=True)
    rows = entsoe.build_feature_frame(store, "NL", cutoff=NOON, persist=True)
    day = pd.Series(given.index.tz_convert("Europe/Berlin").date, given.index)
    residual = given["load_forecast"] - given["wind_forecast"] - given["solar_forecast"]
    wanted = given.assign(wind_forecast=np.nan, solar_forecast=np.nan, residual_load=np.nan)
    wanted["day_ahead_price"] += 0.25
    for name, values in [("price", given["day_ahead_price"]), ("residual_load", residual)]:
        for lag in [*range(1, 25), 48, 168]:
            wanted[f"lagged_{name}_{lag}"] = values.shift(lag).where(day.shift(lag) != day)
    same(rows.iloc[:, :-6], wanted)
    assert rows.attrs["report"]["not_yet_known"]["wind_forecast"] == 12 * 24
    assert len(store["entsoe.features"].read_as_of("NL/v1-cutoff-1200-Europe-Berlin")) == 12 * 24
    with pytest.raises(vintagedb.InvalidInput, match="another feature version"):
        entsoe.build_feature_frame(store, "NL", feature_version="v1-cutoff-1200-Europe-Berlin", persist=True)


def test_a_cutoff_without_a_backfill_knows_nothing_and_says_so(store, load):
    load(inputs(days=16))
    with pytest.warns(UserWarning, match="backfill"):
        rows = entsoe.build_feature_frame(store, "NL", cutoff=NOON)
    assert rows.iloc[:, 1:-6].isna().all(axis=None)


def test_a_training_set_never_changes(store, load, tmp_path):
    load(inputs(), backfill=True)
    definition = ("NL", "2024-01-30", "2024-02-03")
    first = entsoe.dataset(store, "winter", *definition, metadata={"model": "ridge", "mae": 9.0})
    same(first, expected(inputs(), [1, 24]))
    load(inputs(days=8) + 1, backfill=True)
    assert entsoe.dataset(store, "winter", *definition, metadata={"mae": np.float64(7.5)}).equals(first)
    assert not entsoe.dataset(store, "later", *definition).equals(first)
    with pytest.raises(vintagedb.InvalidInput, match="another horizons"):
        entsoe.dataset(store, "winter", *definition, horizons=[2])
    with pytest.raises(vintagedb.NotFound, match="no training set"):
        entsoe.dataset(store, "summer")
    store.drop_library("entsoe.observations")
    store.compact(tmp_path / "small.vdb", discard_replaced_cells=True)
    with vintagedb.open(tmp_path / "small.vdb", read_only=True) as small:
        assert entsoe.dataset(small, "winter").equals(first)
        noted = entsoe.datasets(small).loc["winter"]
    assert json.loads(noted["metadata"]) == {"model": "ridge", "mae": 7.5}
    assert list(noted[["zone", "start", "horizons", "pin"]]) == ["NL", "2024-01-30T00:00:00Z", "1,24", "entsoe.winter"]


@pytest.mark.parametrize("other", [{"at_commit": 1}, {"mapping": {"wind": "solar_forecast"}}])
def test_a_training_sets_name_does_not_answer_for_other_inputs(store, other):
    for factor in [1, 2]:
        with store.transaction() as tx:
            tx.create_library("l").commit_vintage("own", inputs() * factor)
    entsoe.dataset(store, "winter", "NL", library="l", symbol="own")
    with pytest.raises(vintagedb.InvalidInput, match="exists with another"):
        entsoe.dataset(store, "winter", "NL", library="l", symbol="own", **other)


def test_the_manuals_walk_through_ends_with_tomorrows_rows(tmp_path):
    root = Path(__file__).parents[2]
    block = re.search(r"```sh\n(.*?)```", (root / "docs" / "entsoe.md").read_text(), re.DOTALL)[1]
    (tmp_path / "tools").symlink_to(root / "tools")
    shell = f'python() {{ "$PYTHON" "$@"; }}\nvintagedb() {{ python -m vintagedb "$@"; }}\n{block}'
    before = pd.Timestamp.now("Europe/Berlin")
    environment = os.environ | {"PYTHON": sys.executable}
    done = subprocess.run(["sh", "-ec", shell], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0 and "generated" in done.stderr, done.stderr

    given, rows = (
        pd.read_csv(tmp_path / name, index_col=0, parse_dates=True) for name in ["weeks.csv", "tomorrow.csv"]
    )
    (day,) = set(rows.index.tz_convert("Europe/Berlin").date)
    assert day - pd.Timedelta(days=1) in (before.date(), pd.Timestamp.now("Europe/Berlin").date())
    assert len(rows) in (23, 24, 25) and rows[["day_ahead_price", *INPUTS[2:]]].isna().all(axis=None)
    assert list(rows["load_forecast"]) == list(given["load_forecast"][rows.index])
    assert list(rows["lagged_price_168"]) == list(given["day_ahead_price"].shift(168)[rows.index])
    assert list(rows["lagged_price_1"].dropna()) == [given["day_ahead_price"].dropna().iloc[-1]]
    assert pd.read_parquet(tmp_path / "train.parquet")["day_ahead_price"].notna().all()
    assert json.loads(entsoe.datasets(tmp_path / "power.vdb").loc["first", "metadata"]) == {"model": "ridge"}


def test_a_set_that_knows_nothing_at_its_cutoff_is_not_frozen(store, tmp_path):
    inputs(days=20).to_csv(tmp_path / "nl.csv")
    entsoe.load(store, tmp_path / "nl.csv", "NL")
    asked = (store, "first", "NL", "2024-02-10", "2024-02-12")
    with pytest.raises(vintagedb.InvalidInput, match="backfill"):
        entsoe.dataset(*asked, cutoff=NOON)
    entsoe.load(store, tmp_path / "nl.csv", "NL", backfill=True)
    assert entsoe.dataset(*asked, cutoff=f"{NOON} the day before")["lagged_price_168"].notna().sum() == 48
    store.unpin("entsoe.first")
    assert len(entsoe.dataset(store, "first", "NL", "2024-02-10", "2024-02-11")) == 24
