"""What `import_file` takes and returns. How files are read is tested from the shell and from Python alike."""

import datetime as dt
import re

import pandas as pd
import pytest

import vintagedb
from vintagedb import InvalidInput, NotFound, _importing


@pytest.fixture
def file(tmp_path):
    (tmp_path / "a.csv").write_text("Title\nday,symbol,v\n2024-01-13,A,1.5\n2024-01-13,B,-999\n")
    return tmp_path / "a.csv"


def targets(store):
    return {
        "import": (store.create_library("l"), {"symbol_column": "symbol"}, _importing.SeriesImport),
        "table write": (store.table("t"), {"key": "symbol"}, _importing.TableImport),
        "panel create": (store.panel("p"), {}, _importing.PanelImport),
    }


@pytest.mark.parametrize("kind", ["import", "table write", "panel create"])
def test_a_dry_run_shows_what_the_command_shows_and_stores_nothing(store, command, file, kind):
    target, options, _ = targets(store)[kind]
    before = store.last_commit()
    dry = target.import_file(file, dry_run=True, null=-999, **options)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    shown = command(*kind.split(), store.path, target.name, file, "--dry-run", "--null=-999", *flags).stdout
    assert dry.layout in shown and "header in line 2" in str(dry)
    assert (dry.commit, dry.files, dry.rows, store.last_commit()) == (None, 1, 2, before)
    assert dry.preview["v"].isna().tolist() == [False, True]
    done = target.import_file(file, null=-999, **options)
    assert (done.commit, done.written) == (before + 1, dry.written) and done.written > 0


@pytest.mark.parametrize("kind", ["import", "table write", "panel create"])
def test_every_flag_is_an_argument(store, command, kind):
    target, _, options = targets(store)[kind]
    flags = re.findall(r"^ +--([a-z-]+)", command(*kind.split(), "--help").stdout, re.MULTILINE)
    code = target.import_file.__wrapped__.__code__
    arguments = {*code.co_varnames[: code.co_argcount + code.co_kwonlyargcount], *options.__annotations__}
    names = {{"type": "types", "fill-value": "fill_values"}.get(flag, flag.replace("-", "_")) for flag in flags}
    assert len(names) > 20 and names - arguments == {"timeout"}


def test_arguments_have_pythons_types(store, lib, tmp_path):
    for name, hour in (("a.csv", 1), ("b.csv", 2)):
        (tmp_path / name).write_text(f"day,h,v\n2024-01-13,{hour},{hour}\n")
    options = {"hour_column": "h", "hour_ending": dt.timedelta(hours=1), "metadata": {"run": 1}, "reconstructed": False}
    paths = [tmp_path / "a.csv", str(tmp_path / "b.csv")]
    lib.import_file(paths, "S", as_of=dt.date(2024, 2, 1), as_of_time=dt.time(8, 30), tz="Europe/Berlin", **options)
    assert lib.read_as_of("S", provenance=False)["v"].to_dict() == {
        pd.Timestamp("2024-01-12 23:00Z"): 1,
        pd.Timestamp("2024-01-13 00:00Z"): 2,
    }
    assert lib.vintages("S")["as_of"].tolist() == [pd.Timestamp("2024-02-01 07:30Z")]


def test_a_panel_takes_types_and_fills(store, file):
    file.write_text("day,symbol,v\n2024-01-13,A,1\n2024-01-14,B,2\n")
    store.panel("p").import_file(file, types={"v": "int16"}, fill_values={"V": -1})
    cells = store.panel("p").read()["v"]
    assert (cells.dtype, cells.values.tolist()) == ("int16", [[1, -1], [-1, 2]])


def test_a_panel_takes_a_time_of_day_only_with_its_as_of(store, file):
    file.write_text("day,symbol,v\n2024-01-13,A,1\n")
    with pytest.raises(InvalidInput, match="as_of_time: give the as_of"):
        store.panel("p").import_file(file, as_of_time="08:30")
    store.panel("p").import_file(file, as_of="2024-01-14", as_of_time="08:30")
    assert store.panel("p").info().as_of == pd.Timestamp("2024-01-14 08:30Z")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "with `symbol`, `symbol_column` or `wide`"),
        ({"symbol": "S", "wide": True}, "`symbol` cannot be used with `wide`"),
        ({"wide": True, "as_of": "2024", "as_of_column": "day"}, "`as_of` cannot be used with `as_of_column`"),
        ({"wide": True, "as_of_time": "08:30"}, "needs an as_of"),
        ({"symbol": "S", "timezone": "UTC"}, "no argument 'timezone'"),
        ({"symbol": "S", "header_row": -1}, "argument header_row"),
        ({"symbol": "S", "decimal": ";"}, "`decimal` is"),
        ({"symbol": "S", "rename": "a=b"}, "argument rename: give a dictionary"),
        ({"symbol": "S", "time_column": "--x y"}, 'no column "--x y" for `time_column`'),
    ],
)
def test_a_slip_is_told_in_pythons_terms(lib, file, options, cause):
    with pytest.raises(InvalidInput, match=cause):
        lib.import_file(file, **options)


def test_only_a_path_is_read_and_only_a_live_library_written(store, lib, file):
    with file.open() as opened, pytest.raises(InvalidInput, match="give a file's path"):
        lib.import_file(opened, "S")
    with pytest.raises(NotFound, match="there is no file"):
        lib.import_file(file.with_name("none.csv"), "S")
    with pytest.raises(vintagedb.Error, match="snapshot"):
        store.at()["l"].import_file(file, "S")
    store.drop_library("l")
    with pytest.raises(NotFound, match="no library"):
        lib.import_file(file, "S")
