"""The first release and this one on the same stores. `make promises` builds the first and runs these."""

import json
import os
import random
import subprocess
import sys
import warnings
from pathlib import Path

import pandas as pd
import pytest

sys.path.insert(0, str(Path(__file__).parents[1] / "python"))

import spec_reader
import test_format
import test_format_shapes
import vintagedb
from engine_answers import Engine, exactly
from test_format_shapes import DAY, FEATURES, History, one_cell, one_row

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

# Evaluates a line at a time with one open store, and answers with the value or the error.
PROGRAM = """
import json, random, sys, warnings
warnings.simplefilter("ignore")
import pandas as pd, pyarrow as pa, vintagedb, test_format
assert not hasattr(vintagedb.Store, "upgrade"), "this is not the first release"
for line in sys.stdin:
    try:
        answer = {"value": eval(line)}
    except vintagedb.Error as error:
        answer = {"refusal": str(error)}
    print(json.dumps(answer, default=str), flush=True)
"""


class FirstRelease:
    """A process of the first release, which keeps `store` open."""

    def __init__(self, process, path):
        self.process, self.path = process, path
        self(f"(store := vintagedb.open({str(path)!r}))")

    def ask(self, line):
        print(line, file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def __call__(self, line):
        answer = self.ask(line)
        assert "value" in answer, answer
        return answer["value"]

    def answer(self, question):
        return self(f"test_format.Engine(store).answer(**{question!r})")


@pytest.fixture
def first(tmp_path):
    package = Path(os.environ["FIRST_RELEASE"])
    own_tests = package.parent / "main" / "tools" / "python" / "tests"
    environment = os.environ | {"PYTHONPATH": f"{package}{os.pathsep}{own_tests}"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", PROGRAM], env=environment, cwd=tmp_path, **pipes) as process:
        yield FirstRelease(process, tmp_path / "s.vdb")


def questions(at=None):
    """About all that a random history of the first release can have written."""
    names = [{"read": "panel", "name": "p"}]
    for library in ("merge", "replace", "degenerate"):
        names += [{"read": "series", "library": library, "symbol": symbol} for symbol in "AB"]
    commit = {"at": at} if at else {}
    return [name | commit | {"as_of": day * DAY} for name in names for day in range(-1, 7)]


def assert_same_answers(first, store, asked):
    answers = [first.answer(question) for question in asked]
    assert sum("error" not in answer for answer in answers) > len(asked) // 3
    assert exactly([Engine(store).answer(**question) for question in asked]) == exactly(answers)
    return answers


def files(path):
    return {file: file.read_bytes() for file in path.rglob("*") if file.is_file() and file.name != "LOCK"}


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_its_store_opens_whole_takes_every_shape_and_survives_a_vacuum(first, seed):
    first(f"test_format.write_history(store, random.Random({seed}), steps=160)")
    first("store.pin('first release')")
    with vintagedb.open(first.path) as store:
        for commit in range(20, store.last_commit(), 20):
            assert exactly([Engine(store).answer(**it) for it in questions(commit)]) == exactly(
                [first.answer(it) for it in questions(commit)]
            )
        pinned = questions("first release")
        answers = assert_same_answers(first, store, pinned)

        store.create_library("l").commit_vintage("S", one_row(pd.array([1], "int32")))
        store.create_library("ruled").load(one_row([1]), symbol="S", known="0s after")
        History(store, random.Random(seed)).run(steps=150)
        store.vacuum()
        store.verify()
        assert exactly([Engine(store).answer(**question) for question in pinned]) == exactly(answers)
    test_format_shapes.assert_agreement(first.path, random.Random(seed), reads=150)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_it_reads_its_store_after_released_calls_of_this_one(first, seed, tmp_path):
    rng = random.Random(seed)
    with vintagedb.open(first.path) as store:
        for turn in range(4):
            first(f"test_format.write_history(store, random.Random({seed + turn}), steps=20)")
            for _ in range(30):
                released_call(store, rng)
        assert_same_answers(first, store, questions())
        assert first("store.verify().commits") == store.verify().commits
        store.backup(tmp_path / "backup")
        store.compact(tmp_path / "compacted")
        vintagedb.salvage(first.path, tmp_path / "salvaged")
        for copy in ("backup", "compacted", "salvaged"):
            first(f"(store := vintagedb.open({copy!r}))")
            assert_same_answers(first, store, questions())
    assert {commit.format for commit in spec_reader.Store(first.path).commits} == {1}


def released_call(store, rng):
    def load():
        days = {name: pd.to_datetime(rng.choices(range(6), k=40), unit="D") for name in ("valid_time", "published")}
        frame = pd.DataFrame(days | {"id": rng.choices("AB", k=40), "x": rng.choices([1, 2], k=40)})
        store.create_library("merge").load(frame, "id", "published")

    calls = [
        lambda: test_format.change_series(store, rng),
        lambda: test_format.change_panel(store, rng, pd.Timestamp(5 * DAY)),
        lambda: store.revert(store.last_commit()),
        load,
    ]
    try:
        rng.choices(calls, [6, 3, 1, 1])[0]()
    except (vintagedb.InvalidInput, vintagedb.NotFound):
        return


MOVES = FEATURES | {
    "upgrade": lambda store: store.upgrade(),
    "vacuum": lambda store: store.vacuum(),
    "rule": lambda store: store["l"].load(one_row([1]), symbol="T", known="0s after"),
}


@pytest.mark.parametrize("move", MOVES)
def test_it_refuses_format_2_untouched_also_through_an_open_handle(first, move):
    row = "pa.table({'valid_time': [pd.Timestamp(0)], 'x': pa.array([%d], pa.int32())})"
    first(f"(lib := store.create_library('l')).commit_vintage('S', {row % 1})")
    with vintagedb.open(first.path) as store:
        store.panel("cells").write(one_cell(0, 1))
        assert first("store.panels()") == ["cells"]
        MOVES[move](store)
    before = files(first.path)
    for call in [
        "lib.read_as_of('S')",
        f"lib.commit_vintage('S', {row % 2})",
        "store.rebuild()",
        "store.reconcile_orphans()",
        "store.compact('copy')",
        "vintagedb.salvage('s.vdb', 'salvaged')",
        "vintagedb.open('s.vdb')",
    ]:
        answer = first.ask(call)
        assert ("replaced" if move == "vacuum" and "vintagedb." not in call else "version 2") in answer["refusal"], call
    assert files(first.path) == before

    # On closing, a handle adds the index of the commits that it knew. This release passes over that.
    first("store.close()")
    after = files(first.path)
    assert before.items() <= after.items()
    assert all(file.is_relative_to(first.path / "index") for file in after.keys() - before.keys())
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with vintagedb.open(first.path) as store:
            store.verify()
