"""SPEC.md is enough to read a store."""

import math
import random
import re
import shutil
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xarray as xr

import spec_reader
import vintagedb
from engine_answers import Engine, exactly

ROOT = Path(__file__).parents[2]
GOLDEN = ROOT / "tests" / "stores" / "v1"
FIRST_SEGMENT = "log/0000000000000000.vlog"
DAY = 86_400 * 10**9


def copy_of(name, tmp_path):
    return Path(shutil.copytree(GOLDEN / name, tmp_path / name))


def test_the_example_in_the_specification_decodes(tmp_path):
    example = (ROOT / "SPEC.md").read_text(encoding="utf-8").split("## Example")[1].split("```")[3]
    log = b""
    for offset, digits in re.findall(r"^ *(\d+)  ((?:[0-9a-f]{2}\b ?)+)", example, re.MULTILINE):
        assert int(offset) == len(log)
        log += bytes.fromhex(digits)
    (tmp_path / "log").mkdir()
    (tmp_path / FIRST_SEGMENT).write_bytes(log)
    series = spec_reader.Store(tmp_path).series("m", "S")
    assert series["valid_time"] == [pd.Timestamp("2024-01-01").value, pd.Timestamp("2024-01-02").value]
    assert series["columns"] == [{"name": "x", "type": "float64", "values": [1.5, 2.25]}]
    assert series["provenance"]["as_of"] == [pd.Timestamp("2024-01-03T12:00Z").value] * 2


def test_the_independent_reader_notices_a_flipped_bit(tmp_path):
    path, rng = copy_of("compacted", tmp_path), random.Random(1)
    for file in [path / FIRST_SEGMENT, *sorted((path / "chunks").iterdir())]:
        sound = file.read_bytes()
        for at in rng.sample(range(len(sound)), 20):
            file.write_bytes(sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :])
            with pytest.raises(spec_reader.Malformed):
                spec_reader.Store(path)
        file.write_bytes(sound)


@pytest.mark.parametrize("crc", ["sound", "stale"])
@pytest.mark.parametrize("segment", [0, 1])
def test_a_newer_format_is_refused(segment, crc, tmp_path):
    path = copy_of("store", tmp_path)
    file = sorted((path / "log").iterdir())[segment]
    log = bytearray(file.read_bytes())
    log[8] = 3
    if crc == "sound":
        log[36:40] = zlib.crc32(log[:36]).to_bytes(4, "little")
    file.write_bytes(log)
    with pytest.raises(vintagedb.Corrupt, match="version 3"):
        vintagedb.open(path)
    assert file.read_bytes() == log


def change_series(store, rng):
    mode = rng.choice(["merge", "replace", "degenerate"])
    library, symbol = store.create_library(mode, mode=mode), rng.choice("AAAB")
    times, as_of = (
        pd.to_datetime(rng.sample(range(5), rng.randint(1, 4)), unit="D"),
        pd.Timestamp(rng.randrange(6) * DAY),
    )
    pools = {"x": [1, 2] if rng.random() < 0.8 else [1.0, 0.5, -0.0, math.nan], "y": ["a", None]}
    columns = {name: rng.choices(pools[name], k=len(times)) for name in rng.choice(["x", "x", "xy", "yx", "y"])}
    frame = pa.table({"valid_time": times} | columns)
    options = {"source": rng.choice([None, "s"]), "reconstructed": rng.random() < 0.3, "force": rng.random() < 0.4}
    if mode == "degenerate":
        library.write_bars(symbol, frame, fetched_at=as_of, **options)
    elif mode == "merge" and rng.random() < 0.3:
        library.retract(symbol, times, as_of=as_of, **options)
    else:
        library.commit_vintage(symbol, frame, as_of=as_of, **options)


def change_panel(store, rng, as_of):
    panel = store.panel("p")

    def window(times, symbols):
        cells = np.array([[rng.randrange(99) for _ in symbols] for _ in times])
        both = ("t", "s")
        return xr.Dataset({"f": (both, cells / 4), "n": (both, cells)}, {"t": sorted(times), "s": symbols})

    options = {"as_of": as_of, "fill_values": {"n": -rng.randrange(9)}}
    if not panel.exists() or rng.random() < 0.05:
        return panel.write(window([0, 10], ["B", "A"]), grid=(3, 2), time_dim="t", symbol_dim="s", **options)
    info = panel.info()
    times, symbols = info.times.tolist(), info.symbols.tolist()
    match rng.randrange(6):
        case 0 | 1:
            panel.widen_and_append(window([times[-1] + 10], rng.sample("ABCDE", 2)), **options)
        case 2:
            panel.insert(window([rng.randrange(-9, times[-1] + 9)], symbols), as_of=as_of)
        case 3:
            panel.revise(window([rng.choice(times)], [rng.choice(symbols)]), as_of=as_of)
        case 4:
            wider = sorted({*symbols, rng.choice("ABCDE")})
            panel.widen_symbol_axis(rng.sample(wider, len(wider)), **options)
        case 5:
            panel.shorten_axis(*rng.choice([(rng.choice(times), "t"), (rng.choice(symbols), "s")]), as_of=as_of)


def load_series(store, rng, step):
    """A long frame with an as_of for each row, or under a rule."""
    library = store.create_library(mode := rng.choice(["merge", "degenerate"]), mode=mode)
    count = rng.choice([2, 9, 40, 300])
    # Only a load of many symbols puts several in one record.
    symbols = "AB" if count < 300 else [*"AB", *(f"S{number}" for number in range(90))]
    days = {name: pd.to_datetime(rng.choices(range(6), k=count), unit="D") for name in ("valid_time", "published")}
    frame = pd.DataFrame(days | {"id": rng.choices(symbols, k=count), "x": rng.choices([1, 1, 1, 2], k=count)})
    if rng.random() < 0.5:
        library.load(frame, "id", "published", reconstructed=rng.random() < 0.5)
    else:
        library.load(frame.drop(columns="published"), "id", known="0s after", fetched_at=pd.Timestamp(step * DAY))


def write_ruled_panel(store, rng):
    panel = store.panel("ruled")
    held = len(panel.info().times) if panel.exists() and rng.random() < 0.7 else 0
    cells = np.array([[rng.choice([np.nan, np.nan, 1.5]) for _ in range(3)] for _ in range(2)])
    labels = {"timestamp": pd.to_datetime([held, held + 1], unit="D").as_unit("us"), "symbol": rng.sample("ABCD", 3)}
    write = panel.widen_and_append if held else panel.write
    write(xr.Dataset({"f": (("timestamp", "symbol"), cells)}, labels), known=rng.choice(["0s after", "1d after"]))


def write_history(store, rng, steps):
    for step in range(steps):
        draw = rng.random()
        try:
            if draw < 0.2:
                load_series(store, rng, step * 6 // steps)
            elif draw < 0.55:
                change_series(store, rng)
            elif draw < 0.63:
                write_ruled_panel(store, rng)
            elif draw < 0.8:
                change_panel(store, rng, pd.Timestamp(step * 6 // steps * DAY))
            elif draw < 0.95:
                store.revert(max(1, store.last_commit() - rng.randrange(8)))
            elif draw < 0.97:
                store.pin(f"pin{step}")
            else:
                rng.choice([lambda: store.drop_symbol("merge", "A"), lambda: store.drop_library("replace")])()
        except (vintagedb.InvalidInput, vintagedb.NotFound):
            continue


def assert_agreement(path, rng, reads):
    reader, answered = spec_reader.Store(path), 0
    with vintagedb.open(path) as store:
        engine = Engine(store)
        assert engine.catalog() == reader.catalog()
        for _ in range(reads):
            question = {"read": rng.choice(["series", "series", "series", "vintages", "panel"])}
            if question["read"] == "panel":
                question["name"] = rng.choice(["p", "ruled"])
            else:
                question |= {"library": rng.choice(["merge", "replace", "degenerate"]), "symbol": rng.choice("AAB")}
            if question["read"] != "vintages":
                question["as_of"] = rng.randrange(-1, 7) * DAY
            if rng.random() < 0.7:
                question["at"] = rng.choice([*range(1, store.last_commit() + 1), *store.pins()])
            answer = reader.answer(**question)
            assert exactly(engine.answer(**question)) == exactly(answer), question
            answered += "error" not in answer
    assert answered > reads // 4


@pytest.mark.filterwarnings("ignore:a vintage with this as_of", "ignore:.* rows were dropped", "ignore:.* were due")
@pytest.mark.filterwarnings("ignore:.* known no earlier", "ignore:fetched_at is a date alone")
@pytest.mark.filterwarnings("ignore:the frame lacks column", "ignore:.* so this write drops")
@pytest.mark.parametrize("seed", [1, 2])
def test_the_independent_reader_agrees_with_the_engine_on_a_random_history(seed, tmp_path):
    rng = random.Random(seed)
    with vintagedb.open(tmp_path / "written") as store:
        write_history(store, rng, steps=160)
        store.compact(tmp_path / "compacted", discard_replaced_cells=seed % 2 == 0)
    seen = spec_reader.Store(tmp_path / "written").seen
    assert {"bundle one", "bundle several", "record Fetch", "edit LabelsKnown"} <= set(seen)
    assert_agreement(tmp_path / "written", rng, reads=200)
    assert_agreement(tmp_path / "compacted", rng, reads=100)
