"""Wherever a call takes a zone, its as_of is in that zone, and a time of day needs an as_of to go with."""

import io

import pandas as pd

from test_entsoe_features import inputs
from vintagedb import entsoe

BEFORE, AFTER = "2024-03-01 09:59", "2024-03-01 10:00"
PUBLISHED = "2024-03-01 10:00 Asia/Tokyo"


def test_a_join(lib, store, command, tmp_path):
    for as_of, value in [("2024-02-01", 1), (PUBLISHED, 2)]:
        lib.commit_vintage("a", pd.DataFrame({"valid_time": ["2024-01-01"], "x": [value]}), as_of)
    (tmp_path / "r.csv").write_text("symbol,as_of\na,2024-04-01\n")
    words = ["join", store.path, "l", "r.csv", "--format", "csv", "--tz", "Asia/Tokyo", "--as-of"]
    assert [pd.read_csv(io.StringIO(command(*words, as_of).stdout))["x"].item() for as_of in (BEFORE, AFTER)] == [1, 2]


def test_features(lib, store, command):
    for as_of, price in [("2024-02-10", 1.0), (PUBLISHED, 2.0)]:
        lib.commit_vintage("a", inputs().assign(day_ahead_price=price), as_of)
    words = ["entsoe", "features", store.path, "--library", "l", "--symbol", "a", "--no-persist", "--format", "csv"]
    for as_of, price in [(BEFORE, 1), (AFTER, 2)]:
        for rows in [
            entsoe.build_feature_frame(store, library="l", symbol="a", tz="Asia/Tokyo", as_of=as_of),
            pd.read_csv(io.StringIO(command(*words, "--tz", "Asia/Tokyo", "--as-of", as_of).stdout)),
        ]:
            assert set(rows["day_ahead_price"]) == {price}


def test_a_time_of_day_alone_is_refused(command):
    words = ["import", "s.vdb", "l", "-", "--symbol", "a", "--as-of-time", "08:30"]
    assert "--as-of-column" in command(*words, input="valid_time,x\n2024-01-01,1\n", status=2).stderr
