import json

import duckdb
import numpy as np
import pandas as pd
import pyarrow.parquet as pq


def alfred(path):
    records = pd.DataFrame(json.loads(path.read_text())["observations"])
    value = pd.to_numeric(records["value"], errors="coerce")
    return pd.DataFrame({"valid_time": records["date"], "released": records["realtime_start"], "value": value})


def test_first_releases_are_the_publishers(lib, real):
    lib.load(alfred(real("vintages/alfred_GDP_all_releases_pull2.json")), symbol="GDP", as_of_column="released")
    expected = alfred(real("vintages/alfred_GDP_initial_release.json"))
    first = lib.first_release("GDP").loc[pd.to_datetime(expected["valid_time"], utc=True)]
    assert len(expected) == 132
    assert first["value"].tolist() == expected["value"].tolist()
    assert first["as_of"].dt.strftime("%Y-%m-%d").tolist() == expected["released"].tolist()


def test_the_join_equals_duckdbs(lib, real):
    file = pq.read_table(real("vintages/cdc_covidhub_time-series.parquet"))
    file = file.rename_columns([name.replace("target_end_date", "valid_time") for name in file.column_names])
    lib.load(file, symbol_column=["target", "location"], as_of_column="as_of")
    random, count = np.random.default_rng(1), 50_000
    weeks = pd.to_datetime(file["valid_time"].unique().to_pylist())
    requests = pd.DataFrame(
        {
            "row": range(count),
            "symbol": random.choice(lib.symbols(), count),
            "as_of": pd.Timestamp("2024-11-01") + pd.to_timedelta(random.integers(0, 1400, count) * 12, "h"),
            "valid_time": random.choice(weeks, count),
        }
    )
    connection = duckdb.connect()
    connection.register("file", file)
    connection.register("requests", requests)
    expected = connection.sql(
        """select observation from requests r asof left join (
               select target || '/' || location as symbol, valid_time::timestamp as valid_time,
                      as_of::timestamp as as_of, observation from file) f
           on r.symbol = f.symbol and r.valid_time = f.valid_time and r.as_of >= f.as_of order by r.row"""
    ).df()["observation"]
    assert 0.2 < expected.notna().mean() < 0.9
    np.testing.assert_array_equal(lib.asof_join(requests)["observation"], expected)
