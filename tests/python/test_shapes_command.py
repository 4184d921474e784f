"""Keys, events, tables, metadata and exact types in the shell and the routes."""

import csv
import datetime as dt
import json
import shlex
import shutil
from decimal import Decimal
from xml.etree import ElementTree

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import vintagedb
from served import serving
from test_keys import FIRST, SECOND, THIRD, day, frame, fuels, just_before, rows
from test_serve import ask, column
from test_tables import NEW, OLD, lines, master

MIX = "time,fuel,mw\n2024-01-01,wind,2\n2024-01-01,gas,1\n2024-01-02,gas,3\n"
TICKS = "time,price\n2024-01-01,2\n2024-01-01,1\n2024-01-01,1\n2024-01-03,3\n"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A store with each shape. At FIRST each has had one write, and only its metadata for all time was known."""
    path = tmp_path_factory.mktemp("shapes") / "s.vdb"
    with vintagedb.open(path) as store:
        mix = store.create_library("mix", keys="fuel")
        mix.commit_vintage("NL", fuels((1, "gas", 1), (1, "wind", 2), (2, "gas", 3)), FIRST, metadata={"run": 1})
        mix.commit_vintage("NL", fuels((1, "gas", 10), (1, "coal", 4)), SECOND)
        mix.commit_vintage("NL", fuels((1, "oil", 5)), SECOND, metadata={"run": 2})
        mix.retract("NL", [day(1)], THIRD, where={"fuel": ["wind", "oil"]})
        mix.commit_vintage("DE", fuels((1, "01", 6)), SECOND)

        whole = store.create_library("whole", "replace", keys=["member", "run"])
        for as_of, members in [(FIRST, [1, 2]), (SECOND, [0, 2])]:
            given = frame([(1, n, dt.date(2024, 1, 1)) for n in members], "member", "run")
            whole.commit_vintage("NL", given.assign(price=Decimal("0.10"), lag=pd.Timedelta("1h")), as_of)

        ticks = store.create_library("ticks", "events")
        ticks.write_events("NL", frame([(1, 2), (1, 1), (1, 1), (2, 5), (3, 3)], "price"), FIRST, metadata={"run": 1})
        ticks.write_events("NL", frame([(1, 1)], "price"), SECOND)
        ticks.write_events("NL", frame([(1, 1)], "price"), SECOND, force=True)
        ticks.write_events("NL", frame([(2, 7), (2, 6)], "price"), THIRD, overwrite=True)

        for lib in (mix, whole, ticks):
            lib.set_metadata("NL", {"unit": "MW"}, always=True)
            lib.set_metadata("NL", {"owner": "desk"}, SECOND)
            lib.set_metadata(None, {"vendor": "x"}, SECOND)
        for name, key, repeats in [("securities", "id", 1), ("plain", None, 2)]:
            store.table(name).write(master(OLD * repeats), FIRST, key=key, metadata={"run": 1})
            store.table(name).write(master(NEW * repeats), SECOND)
            store.table(name).set_metadata({"vendor": "x"}, SECOND)
    return path


@pytest.fixture
def store(made, tmp_path):
    shutil.copytree(made, tmp_path / "s.vdb")
    with vintagedb.open(tmp_path / "s.vdb") as opened:
        yield opened


@pytest.fixture
def shell(command, store):
    return lambda line, **options: command(*shlex.split(line), **options)


@pytest.fixture
def shown(shell):
    """Some columns of what a command shows, as a line of text for each row."""

    def run(line, *columns):
        printed = shell(f"{line} --format csv").stdout.splitlines()
        return [" ".join(row[name] for name in columns).strip() for row in csv.DictReader(printed)]

    return run


def test_import_with_a_key_which_the_library_then_remembers(shell, store):
    shell(f"""import s.vdb new - --symbol NL --key-column fuel --as-of {FIRST} --metadata '{{"run": 7}}'""", input=MIX)
    shell("import s.vdb new - --symbol NL", input="time,fuel,mw\n2024-01-02,007,4\n")
    expected = [(1, "gas", 1), (1, "wind", 2), (2, "007", 4), (2, "gas", 3)]
    assert rows(store["new"].read_as_of("NL"), "fuel", "mw") == expected
    assert json.loads(store["new"].vintages("NL")["metadata"][0]) == {"run": 7}


def test_import_without_a_key_keeps_the_last_row_and_names_the_remedies(shell, store):
    warning = shell("import s.vdb new - --symbol NL", input=MIX).stderr
    assert "--key-column" in warning and "events" in warning
    assert rows(store["new"].read_as_of("NL"), "mw") == [(1, 1), (2, 3)]


def test_import_of_events_again_and_over_them(shell, store):
    shell(f"import s.vdb new - --symbol ES --mode events --fetched-at {FIRST}", input=TICKS)
    assert "nothing to commit" in shell("import s.vdb new - --symbol ES", input=TICKS).stdout
    shell("import s.vdb new - --symbol ES --overwrite", input="time,price\n2024-01-01,9\n2024-01-02,8\n")
    assert rows(store["new"].read_as_of("ES", FIRST), "price") == [(1, 2), (1, 1), (1, 1), (3, 3)]
    assert rows(store["new"].read_as_of("ES"), "price") == [(1, 9), (2, 8), (3, 3)]


def test_import_of_a_patch_and_of_a_file_that_nulls_a_column(shell, store):
    shell("import s.vdb mix - --symbol NL --patch", input="time,fuel,cost\n2024-01-01,gas,50\n")
    assert '"mw"' in shell("import s.vdb mix - --symbol NL", input="time,fuel,cost\n2024-01-02,gas,60\n").stderr
    assert rows(store["mix"].read_as_of("NL", where={"fuel": "gas"}), "mw", "cost") == [(1, 10, 50), (2, None, 60)]


def test_import_keeps_decimals_exact_only_when_asked(shell, shown, store, tmp_path):
    price = Decimal("1234567.10")
    pq.write_table(pa.table({"valid_time": [day(1)], "price": [price]}), tmp_path / "p.parquet")
    shell("import s.vdb floats p.parquet --symbol S")
    shell("import s.vdb exact p.parquet --symbol S --exact price")
    shell("import s.vdb exact - --symbol T --exact price=2", input="time,price\n2024-01-01,12345678901234567890.1\n")
    assert store["floats"].read_as_of("S", output="arrow")["price"].to_pylist() == [1234567.1]
    assert store["exact"].read_as_of("S")["price"].tolist() == [price]
    assert shown("read s.vdb exact T", "price") == ["12345678901234567890.10"]


@pytest.mark.parametrize(
    ("line", "given", "words"),
    [
        ("import s.vdb mix - --symbol NL", "time,mw\n2024-01-01,1\n", ['"fuel"']),
        ("import s.vdb mix - --symbol NL", MIX + "2024-01-03,,1\n", ["line 5", '"fuel"', "missing"]),
        ("import s.vdb mix - --symbol NL --key-column mw", MIX, ['"fuel"', '"mw"']),
        ("import s.vdb new - --symbol NL --on-duplicate error", MIX, ["line 3", "valid_time (2024-01-01"]),
        ("import s.vdb new - --symbol S --exact v=1", "time,v\n2024-01-01,0.25\n", ["line 2", '"0.25"']),
        ("table write s.vdb securities -", "id,ticker\n7,A\n8,B\n7,C\n", ["line 4", "id=7"]),
        ("table write s.vdb securities -", "id,ticker\n7,A\nx,B\n", ["line 3", '"id"']),
        ("metadata s.vdb mix NL --set '[1]'", "", ["JSON object"]),
        ("rename s.vdb mix NL DE", "", ['"DE" is in use']),
        ("triangle s.vdb mix NL --columns mw", "", ["--column"]),
        ("table vintages s.vdb securities --where id=1", "", ["--where"]),
        ("read s.vdb mix NL --where mw=1", "", ['"mw"', "no key"]),
    ],
)
def test_a_refusal_names_the_line_or_the_name(shell, store, line, given, words):
    before = store.last_commit()
    message = shell(line, input=given, status=2).stderr
    assert [word for word in words if word not in message] == [], message
    assert store.last_commit() == before


def test_reads_and_retract_take_where(shell, shown):
    assert shown(f"read s.vdb mix NL --where fuel=wind,coal --as-of {SECOND}", "fuel", "mw") == ["coal 4", "wind 2"]
    assert shown("history s.vdb mix NL --where fuel=wind", "mw", "retracted") == ["2 false", "true"]
    assert shown(f"diff s.vdb mix NL --since {FIRST} --where fuel=gas", "mw_old", "mw_new") == ["1 10"]
    shell("retract s.vdb mix NL 2024-01-01 --where fuel=gas")
    assert shown("read s.vdb mix NL", "fuel", "mw") == ["coal 4", "gas 3"]


def test_a_join_reads_the_keys_as_they_are_stored(shown, tmp_path):
    (tmp_path / "asked.csv").write_text(f"symbol,fuel,as_of\nDE,01,{SECOND}\nDE,1,{SECOND}\nDE,01,{FIRST}\n")
    assert shown("join s.vdb mix asked.csv", "fuel", "mw") == ["01 6", "1", "01"]


def test_the_table_command(shell, shown):
    shell(f"table write s.vdb new - --key id --as-of {FIRST}", input="ticker,id\nB,2\nA,1\n")
    assert "1 row changed" in shell(f"table write s.vdb new - --as-of {SECOND}", input="id,ticker\n1,A\n2,C\n").stdout
    assert shown(f"table read s.vdb new --as-of {FIRST}", "id", "ticker") == ["1 A", "2 B"]
    assert shown("table history s.vdb new --where id=2", "ticker") == ["B", "C"]
    assert shown(f"table diff s.vdb new --since {FIRST}", "id", "change", "ticker_new") == ["2 revised C"]
    assert shown("table vintages s.vdb new", "rows_changed") == ["2", "1"]


def test_the_metadata_command(shell, store):
    shell(f"""metadata s.vdb mix NL --set '{{"owner": null, "n": 2}}' --as-of {THIRD}""")
    shell("""metadata s.vdb securities --set '{"kind": "master"}' --always""")
    assert json.loads(shell("metadata s.vdb mix NL").stdout) == {"unit": "MW", "n": 2}
    assert json.loads(shell(f"metadata s.vdb mix NL --as-of {SECOND}").stdout) == {"unit": "MW", "owner": "desk"}
    assert store.table("securities").metadata(FIRST) == {"kind": "master"}


def test_rename_and_drop(shell, store):
    for line in ["rename s.vdb mix NL BE", "rename s.vdb mix fuels", "rename s.vdb securities ids", "drop s.vdb plain"]:
        shell(line)
    assert (store["fuels"].symbols(), store.tables()) == (["BE", "DE"], ["ids"])


def test_ls_and_describe(shown, store):
    assert shown("ls s.vdb", "name", "kind", "mode", "keys") == [
        "mix library merge fuel",
        "ticks library events",
        "whole library replace member,run",
        "plain table",
        "securities table  id",
    ]
    assert shown("ls s.vdb securities", "vintages", "columns") == ["2 id: int64 (key), ticker: text"]
    assert shown("ls s.vdb mix 'N*'", "symbol") == shown("ls s.vdb mix --where owner=desk", "symbol") == ["NL"]
    assert shown(f"ls s.vdb mix --where owner=desk --as-of {FIRST}", "symbol") == []
    assert (
        shown(f"ls s.vdb mix 'N*' --as-of {FIRST}", "vintages")
        == shown("ls s.vdb mix --at-commit 2", "vintages")
        == ["1"]
    )
    assert shown("dump s.vdb stats", "part", "count")[1] == "format 2"
    described = store["mix"].describe().loc["NL"]
    assert (described["vintages"], described["columns"]) == (4, "fuel: text (key), mw: int64")
    assert json.loads(described["metadata"]) == {"unit": "MW", "owner": "desk"}


def test_dump_spells_keys_and_decodes_every_part(shell, shown):
    assert shown("dump s.vdb rows --library mix --symbol DE", "keys", "values") == ["fuel=01 mw=6"]
    assert len(shown("dump s.vdb rows --library securities", "keys")) == 6
    log = shell("dump s.vdb log --format csv").stdout
    assert "keys [fuel]" in log and "events" in log and "desk" in log
    assert shown("dump s.vdb keys", "kind").count("metadata") == 11


def labels(svg):
    return {text.text.strip() for text in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")}


def test_a_plot_draws_each_key_that_was_known_or_asks_for_one(shell, store, tmp_path):
    shell(f"plot s.vdb mix NL --as-of {FIRST} -o mix.svg")
    assert labels((tmp_path / "mix.svg").read_text()) & {"gas", "wind", "coal", "oil"} == {"gas", "wind"}
    assert any("NL/gas" in label for label in labels(store["mix"].plot("NL", where={"fuel": "gas"}).svg()))
    with pytest.raises(vintagedb.InvalidInput, match="choose with where, such as fuel="):
        store["mix"].plot("NL", valid_time=day(1))


def test_a_pivot_has_a_symbol_for_each_key(shell, store):
    shell("panel pivot s.vdb wide mix --where fuel=gas,01 --fill-value mw=0")
    cells = store.panel("wide").read()["mw"].to_pandas()
    assert cells.to_dict("list") == {"DE/01": [6, 0], "NL/gas": [10, 3]}


AS_OFS = [just_before(FIRST), FIRST, SECOND, THIRD, None]


def metadata_of(vintages):
    return vintages["metadata"].dropna().tolist() if "metadata" in vintages else []


@pytest.mark.parametrize("name", ["mix", "whole", "ticks"])
def test_an_export_of_a_library_imports_back_and_only_once(shell, store, name):
    shell(f"export s.vdb {name} out")
    shell("import s.vdb copy out")
    assert "nothing to commit" in shell("import s.vdb copy out").stdout
    lib, copy = store[name], store["copy"]
    assert (copy.keys, copy.mode == "events") == (lib.keys, lib.mode == "events")
    for as_of in AS_OFS:
        assert copy.read_many(as_of=as_of, output="arrow") == lib.read_many(as_of=as_of, output="arrow"), as_of
        for symbol in [None, *lib.symbols()]:
            assert copy.metadata(symbol, as_of) == lib.metadata(symbol, as_of)
    assert metadata_of(copy.vintages("NL")) == metadata_of(lib.vintages("NL"))


@pytest.mark.parametrize(("name", "verb"), [("securities", "import"), ("plain", "table write")])
def test_an_export_of_a_table_imports_back_and_only_once(shell, store, name, verb):
    shell(f"export s.vdb {name} out")
    shell(f"{verb} s.vdb copy out")
    assert "nothing to commit" in shell(f"{verb} s.vdb copy out").stdout
    table, copy = store.table(name), store.table("copy")
    assert (copy.key, metadata_of(copy.vintages())) == (table.key, ['{"run":1}'])
    for as_of in AS_OFS:
        assert (lines(copy.read(as_of)), copy.metadata(as_of)) == (lines(table.read(as_of)), table.metadata(as_of))


def test_an_export_of_a_table_takes_no_flag_that_would_arrange_it(shell, store):
    shell("export s.vdb securities out")
    for verb, flag in [("import", "--symbol A"), ("import", f"--as-of {FIRST}"), ("table write", "--key ticker")]:
        assert f"leave out {flag.split()[0]}" in shell(f"{verb} s.vdb copy out {flag}", status=2).stderr
    assert "copy" not in store.tables()
    shell("table write s.vdb copy out --key id")


def test_an_import_cannot_take_metadata_past_its_limit(shell, store):
    store["mix"].set_metadata("NL", {"one": "x" * 600_000})
    shell("export s.vdb mix out")
    store.revert(store.last_commit())
    store["mix"].set_metadata("NL", {"other": "x" * 600_000})
    assert "past the limit" in shell("import s.vdb mix out", status=2).stderr


def test_a_round_trip_keeps_the_columns_of_each_write_of_a_table(shell, store):
    store.table("securities").write(pd.DataFrame({"id": [1], "sector": ["tech"]}), THIRD)
    shell("export s.vdb securities out")
    shell("import s.vdb copy out")
    assert [list(store.table("copy").read(as_of)) for as_of in (SECOND, THIRD)] == [["id", "ticker"], ["id", "sector"]]


@pytest.mark.parametrize(("name", "key"), [("securities", "id"), ("plain", None)])
def test_an_export_of_a_table_is_not_mixed_with_other_writes(shell, store, name, key):
    store.table("other").write(master([(n, "X") for n in range(9)]), just_before(FIRST), key=key)
    shell(f"export s.vdb {name} out")
    before = store.last_commit()
    assert '"other"' in shell("import s.vdb other out", status=2).stderr
    assert store.last_commit() == before


def test_importing_again_leaves_metadata_alone(shell, store):
    store["mix"].set_metadata("NL", {"owner": "corrected"}, SECOND)
    shell("export s.vdb mix out")
    shell("import s.vdb copy out")
    store["copy"].set_metadata("NL", {"unit": "GW"})
    assert "nothing to commit" in shell("import s.vdb copy out").stdout
    assert store["copy"].metadata("NL") == {"unit": "GW", "owner": "corrected"}


@pytest.mark.parametrize("name", ["mix", "ticks", "securities"])
def test_an_export_as_of_a_time_holds_nothing_later(shell, tmp_path, name):
    shell(f"export s.vdb {name} out --as-of {FIRST}")
    manifest = (tmp_path / "out" / "_VINTAGEDB_EXPORT").read_text()
    assert "desk" not in manifest and "vendor" not in manifest
    assert set(pd.read_parquet(tmp_path / "out")["as_of"]) == {pd.Timestamp(FIRST)}


@pytest.fixture(scope="module")
def address(made):
    with serving(made) as address:
        yield address


@pytest.mark.parametrize(
    ("target", "name", "then", "now"),
    [
        ("/series?library=mix&symbol=NL", "fuel", ["gas", "wind", "gas"], ["coal", "gas", "gas"]),
        ("/series?library=mix&symbol=NL&where=fuel=coal,wind", "mw", [2], [4]),
        ("/series?library=ticks&symbol=NL", "price", [2, 1, 1, 5, 3], [2, 1, 1, 1, 1, 7, 6, 3]),
        ("/history?library=mix&symbol=NL&where=fuel=gas", "mw", [1, 3], [1, 10, 3]),
        ("/symbols?library=mix&pattern=D*", "symbol", [], ["DE"]),
        ("/symbols?library=mix&where=owner=desk", "symbol", [], ["NL"]),
        ("/table?table=securities", "ticker", ["FB", "TWTR", "IBM"], ["ARM", "META", "IBM"]),
        ("/table?table=securities&where=id=1", "ticker", ["FB"], ["META"]),
        ("/history?table=securities&where=id=1", "ticker", ["FB"], ["FB", "META"]),
        (f"/diff?table=securities&since={FIRST}", "change", [], ["added", "revised", "removed"]),
        ("/vintages?table=securities", "rows_changed", [3], [3, 3]),
    ],
)
def test_a_route_answers_what_was_known(address, target, name, then, now):
    assert column(address, f"{target}&as_of={FIRST}", name) == then
    assert column(address, target, name) == now


def test_the_routes_list_the_tables_and_metadata_that_were_known(address):
    assert column(address, "/tables?as_of=2024-01-31", "name") == []
    assert column(address, "/tables", "key") == ["", "id"]
    assert column(address, "/libraries", "keys") == ["fuel", "", "member,run"]
    for target, then, now in [
        ("library=mix&symbol=NL", {"unit": "MW"}, {"unit": "MW", "owner": "desk"}),
        ("library=mix", {}, {"vendor": "x"}),
        ("table=securities", {}, {"vendor": "x"}),
    ]:
        assert json.loads(ask(address, f"/metadata?{target}&as_of={FIRST}").body) == then
        assert json.loads(ask(address, f"/metadata?{target}").body) == now


@pytest.mark.parametrize(
    ("target", "status", "word"),
    [
        ("/table?table=absent", 404, "absent"),
        ("/table?table=securities&start=2024", 400, "no parameter"),
        ("/metadata?table=mix", 404, "is a library"),
        ("/symbols?library=mix&at_commit=absent", 404, "no pin"),
        ("/metadata?library=mix&symbol=absent", 404, "absent"),
        ("/series?library=mix&symbol=NL&where=gas", 400, "fuel=gas"),
        ("/table?table=securities&where=id=x", 400, "int64"),
    ],
)
def test_a_route_says_what_it_cannot_answer(address, target, status, word):
    reply = ask(address, target)
    assert (reply.status, word in reply.body.decode()) == (status, True), reply.body


def test_a_round_trip_shows_no_column_of_a_series_before_it_came(shell, store):
    shell(f"import s.vdb mix - --symbol NL --patch --as-of {THIRD}", input="time,fuel,cost\n2024-01-01,gas,50\n")
    shell("export s.vdb mix out")
    shell("import s.vdb copy out")
    for as_of in (SECOND, THIRD):
        assert list(store["copy"].read_as_of("NL", as_of)) == list(store["mix"].read_as_of("NL", as_of))
    assert "cost" not in store["copy"].read_as_of("NL", SECOND)


def test_durations_and_integer_keys_are_read_as_they_are_stored(shell, store):
    store.table("laps").write(pd.DataFrame({"id": [1], "took": [pd.Timedelta("90s")]}), FIRST, key="id")
    shell("table write s.vdb laps -", input="id,took\n1.0,PT90S\n2.0,1h 30m\n")
    assert store.table("laps").read().values.tolist() == [[1, pd.Timedelta("90s")], [2, pd.Timedelta("90min")]]


def test_where_takes_a_value_with_commas(shell, shown):
    shell("import s.vdb mix - --symbol BE", input='time,fuel,mw\n2024-01-01,"oil, heavy",5\n2024-01-01,gas,6\n')
    assert shown("read s.vdb mix BE --where 'fuel=oil, heavy'", "mw") == ["5"]
