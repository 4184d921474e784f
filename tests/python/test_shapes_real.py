"""Publishers' files, with a key where each series had a symbol of its own."""

import json

import pandas as pd
import polars as pl


def test_the_eia_interchange_with_its_other_end_as_a_key(command, real, store):
    file = real("tables/eia930_v2_interchange_FPC_FPL.json")
    flags = "--symbol-column fromba --key-column toba --columns value --hour-ending"
    assert "dropped" not in command("import", "test.vdb", "l", file, *flags.split()).stderr
    lib = store["l"]
    assert (lib.symbols(), lib.keys) == (["FPC"], ["toba"])
    flows = lib.read_as_of("FPC", where={"toba": "FPL"}, provenance=False)
    assert list(flows.index) == list(pd.date_range("2020-01-06 05:00", periods=25, freq="h", tz="UTC"))
    records = json.loads(file.read_text())["response"]["data"]
    assert flows.to_dict("records") == [{"toba": "FPL", "value": record["value"]} for record in records]


def test_the_cdc_file_with_location_as_a_key_reads_as_its_separate_symbols_do(command, real, store):
    file = real("vintages/cdc_covidhub_time-series.parquet")
    roles = ["--time-column", "target_end_date", "--as-of-column", "as_of"]
    command("import", "test.vdb", "keyed", file, "--symbol-column", "target", "--key-column", "location", *roles)
    command("import", "test.vdb", "apart", file, "--symbol-column", "target,location", *roles)
    keyed, apart = store["keyed"], store["apart"]
    assert (len(keyed.symbols()), len(apart.symbols())) == (2, 105)

    def cells(lib, as_of):
        read = lib.read_many(as_of=as_of, output="polars")
        symbol = pl.concat_str("symbol", *lib.keys, separator="/")
        return read.select(symbol, "valid_time", "observation", "as_of").sort("symbol", "valid_time")

    published = pl.read_parquet(file, columns=["as_of"])["as_of"].unique()
    assert len(published) == 84
    for as_of in published:
        assert cells(keyed, as_of).equals(cells(apart, as_of)), as_of

    week = {"date_range": ("2024-12-28", "2024-12-28"), "where": {"location": "US"}}
    days = ["2025-01-01", "2025-01-02", "2025-01-08", None]
    admissions = [keyed.read_as_of("wk inc covid hosp", day, **week)["observation"].tolist() for day in days]
    assert admissions == [[], [13570], [14125], [14547]]
    assert sum(keyed.vintages(symbol)["rows_changed"].sum() for symbol in keyed.symbols()) == 31_583
