"""The format promise: the stores that each release wrote stay readable, and take new commits."""

import functools
import hashlib
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import spec_reader
import vintagedb
from engine_answers import Engine, exactly

GOLDEN = Path(__file__).parents[1] / "stores"
STORES = {"v1": ["store", "compacted", "salvaged"], "v2": ["store", "upgraded", "vacuumed"]}
EACH = [f"{version}/{name}" for version, names in STORES.items() for name in names]
DIGESTS = {
    "v1": "c5f02d154b9824790dfc2f277fec540dd68b887c919b238f4d4ea9376d843681",
    "v2": "eab7f7271a4e61481aee940c6606ef9fc977f8b7543cfc5b4204f2693a9dc341",
}

# What the golden stores of format 1 must use, under the names that the independent reader counts.
FIRST_KINDS = {
    "segment": "first later",
    "frame": "blob records closing",
    "commit": "filled empty",
    "var": "+0 +2 +4 +8",
    "squeezed records": "plain zstd",
    "squeezed texts": "plain zstd",
    "squeezed planes": "zstd",
    "record": "Library Vintage Rows Revert Panel Cells Pin Drop Discarded Symbology",
    "mode": "replace merge degenerate",
    "library": "new again",
    "target": "library symbol panel",
    "Drop": "library symbol panel",
    "Discarded": "symbol panel",
    "run": "inline blob",
    "chunk": "inline blob",
    "place": "log file lost",
    "parts": "none one several",
    "backfill": "replace merge degenerate",
    "tie": "replace merge degenerate",
    "revert": "replace merge degenerate force panel",
    "edit": "Reset AddTimes AddSymbols OrderSymbols KeepTimes KeepSymbols AddVariable Fill Attributes",
    "value": "word text",
    "owner": "panel time symbol variable",
    "shape": "scalar time symbol both",
    "time_axis": "timestamp int",
    "symbol_axis": "text int",
    "stretches": "one several",
    "tiles": "one strip grid",
    "type": "null bool int uint float text timestamp date32 date64 list",
    "run of": "bool int uint float text timestamp date32 date64 list",
    "chunk of": "bool int uint float text timestamp",
    "int size": "1 2 4 8",
    "uint size": "1 2 4 8",
    "float size": "2 4 8",
    "list size": "2 4 8",
    "unit": "s ms us ns",
    "masks": "none rows items both",
    "integers": "0 1 2 3 4 scaled unscaled",
    "width": "0 1-56 64",
    "packed": "outlier",
    "decimal size 4": "exact patched",
    "decimal size 8": "exact patched",
    "single size 8": "exact patched",
    "bits size": "2 4 8",
    **dict.fromkeys(["reconstructed", "source", "source_url", "beyond_float", "changed", "removed"], "yes no"),
    **dict.fromkeys(["restated", "zone", "pinned", "coordinate", "fill", "seals"], "yes no"),
}

# What those of format 2 must add.
SECOND_KINDS = {
    "record": "FurtherVintage Bundle Fetch KeyedLibrary Keys Clears VintageMetadata Metadata Rename Settings "
    "Repacked Rewritten",
    "edit": "TimesKnown LabelsKnown Widen AddAxis AddLabels KeepLabels AddFurtherVariable",
    "mode": "events table",
    "owner": "axis",
    "type": "decimal duration",
    "run of": "decimal duration",
    "chunk of": "duration",
    "symbol_axis": "float",
    "slots": "changed removed restated released",
    "book": "first again",
    "bundle": "one several",
    "Rename": "library symbol panel",
    "backfill": "events table",
    "backfill under Clears": "merge events",
    "tie": "events table",
    "revert": "events table metadata",
    "retyped int": "int decimal",
    "retyped uint": "int uint",
    "retyped float": "float text",
    "retyped bool": "decimal",
    "retyped date32": "timestamp",
    **{f"retyped {kind}": kind for kind in ["decimal", "duration", "list", "timestamp"]},
    **dict.fromkeys(["keys", "releases"], "inline blob"),
    **dict.fromkeys(["bundle fetched", "bundle restated", "repacked fetched"], "yes no"),
    **dict.fromkeys(["metadata dated", "metadata of symbol"], "yes no"),
}

# A release with another layout of the index rebuilds it, and says so.
pytestmark = pytest.mark.filterwarnings("ignore:.*rebuilt from the log")


def names(kinds):
    return {f"{what} {kind}" for what, each in kinds.items() for kind in each.split()}


@functools.cache
def independent_reader(store):
    return spec_reader.Store(GOLDEN / store)


def assert_expected(reader, store):
    version, name = store.split("/")
    reads = [read for read in json.loads((GOLDEN / version / "expected.json").read_bytes()) if read["store"] == name]
    assert reads
    for read in reads:
        answer = spec_reader.abridged(reader.answer(**read["question"]))
        assert exactly(answer) == exactly(read["answer"]), read["question"]


@pytest.mark.parametrize("version", STORES)
def test_the_golden_files_are_those_of_the_release(version):
    folder = GOLDEN / version
    digest = hashlib.sha256((folder / "expected.json").read_bytes())
    for path in sorted(path for name in STORES[version] for path in (folder / name).rglob("*") if path.is_file()):
        digest.update(path.relative_to(folder).as_posix().encode() + hashlib.sha256(path.read_bytes()).digest())
    assert digest.hexdigest() == DIGESTS[version], f"restore tests/stores/{version} from git"


@pytest.mark.parametrize("index", ["with index", "without index"])
@pytest.mark.parametrize("golden", EACH)
def test_the_engine_reads_and_extends_a_golden_store(golden, index, tmp_path):
    path = shutil.copytree(GOLDEN / golden, tmp_path / "s")
    if index == "without index":
        shutil.rmtree(path / "index")
    with vintagedb.open(path, create=False) as store:
        assert_expected(Engine(store), golden)
        library = store.create_library("macro")
        last = store.verify().commits
        frame = pd.DataFrame({"valid_time": ["2025-01-01"], "x": [42]})
        assert library.commit_vintage("US", frame, as_of="2025-02-01").commit == last + 1
        assert store.verify().commits == last + 1
    assert spec_reader.Store(path).series("macro", "US")["columns"][0]["values"][-1] == 42


@pytest.mark.parametrize("golden", EACH)
def test_the_independent_reader_reads_a_golden_store(golden):
    assert_expected(independent_reader(golden), golden)


def test_the_golden_stores_use_all_of_the_format():
    first, second = ({kind for name in STORES[at] for kind in independent_reader(f"{at}/{name}").seen} for at in STORES)
    assert first == names(FIRST_KINDS)
    assert second - first == names(SECOND_KINDS) | {"decimal beyond 64 bits"}
    assert {commit.format for commit in independent_reader("v2/upgraded").commits} == {1, 2}


def test_the_settings_of_a_golden_store_still_bind(tmp_path):
    with vintagedb.open(shutil.copytree(GOLDEN / "v2" / "store", tmp_path / "s")) as store:
        settings = store["checked"].settings()
        assert pd.Timedelta(settings.pop("stale_after")) == pd.Timedelta("26h 30min")
        assert settings == {
            "checks": {
                "x": {"min": -1, "max": 9.5, "null": False, "finite": True},
                "state": {"one_of": ["on", 1, True]},
            },
            "columns": "strict",
            "on_duplicate": "error",
            "keep_unchanged": True,
        }
        with pytest.raises(vintagedb.InvalidInput, match="above its max"):
            store["checked"].commit_vintage("S", pd.DataFrame({"valid_time": ["2025-01-01"], "x": [10]}))
