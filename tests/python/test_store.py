import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import vintagedb

ROW = pd.DataFrame({"valid_time": ["2024-01-01"], "x": [1]})


def python(tmp_path, program):
    """Runs a program with `store` and `lib` open, and returns its output."""
    start = "import os, signal, threading, time, numpy as np, pandas as pd, vintagedb\n"
    start += "store = vintagedb.open('s')\nlib = store.create_library('l')\n"
    done = subprocess.run(
        [sys.executable, "-c", start + program], cwd=tmp_path, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_a_transaction_is_all_or_nothing(store, lib):
    with pytest.raises(ZeroDivisionError), store.transaction() as tx:
        tx["l"].commit_vintage("a", ROW)
        tx.create_library("other").commit_vintage(str(1 / 0), ROW)
    assert (lib.symbols(), store.libraries()) == ([], ["l"])
    with store.transaction() as tx:
        tx["l"].commit_vintage("a", ROW)
        tx.panel("p").write(ROW.assign(symbol="a"), time_dim="valid_time")
        assert lib.symbols() == []
        with pytest.raises(vintagedb.Busy, match=str(os.getpid())):
            vintagedb.open(store.path, timeout=0).create_library("other")
    assert (tx.commit, lib.symbols(), store.panels()) == (2, ["a"], ["p"])


def test_upkeep(store, lib, tmp_path):
    commit = lib.commit_vintage("a", ROW).commit
    assert store.pin("paper") == commit
    store.revert(commit)
    assert store.backup(tmp_path / "b").commits == store.verify().commits == 4
    assert store.compact(tmp_path / "c").vintages_discarded == 0
    assert vintagedb.salvage(tmp_path / "c", tmp_path / "d") == vintagedb.Salvage(4, [])
    shutil.rmtree(tmp_path / "d" / "index")
    with pytest.warns(RuntimeWarning, match="rebuilt"), vintagedb.open(tmp_path / "d", read_only=True) as copy:
        assert copy["l"].read_as_of("a", at_commit="paper")["x"].tolist() == [1]
    with pytest.raises(vintagedb.InvalidInput, match="closed"):
        copy.libraries()
    with pytest.raises(vintagedb.NotFound):
        vintagedb.open(tmp_path / "absent", read_only=True)
    (log,) = (tmp_path / "b" / "log").iterdir()
    log.write_bytes(log.read_bytes()[:-1])
    with pytest.raises(vintagedb.Corrupt, match="offset"):
        vintagedb.open(tmp_path / "b")


def test_threads_share_a_store(store, lib):
    def work(at):
        commit = lib.commit_vintage(str(at), ROW.assign(x=at)).commit
        return commit, lib.read_as_of(str(at))["x"].item()

    with ThreadPoolExecutor(4) as pool:
        commits, values = zip(*pool.map(work, range(80)), strict=True)
    assert (sorted(commits), values) == (list(range(2, 82)), tuple(range(80)))


def test_ctrl_c_stops_a_long_call_and_commits_nothing(tmp_path):
    program = """
times = pd.date_range('2000-01-01', periods=1_000_000, freq='min')
frame = pd.DataFrame({'valid_time': times, 'at': times, 'id': np.arange(len(times)).astype(str), 'x': 1.0})
def interrupt():
    while not os.path.getsize('s/LOCK'):
        time.sleep(0.001)
    os.kill(os.getpid(), signal.SIGINT)
threading.Thread(target=interrupt).start()
try:
    lib.load(frame, symbol_column='id', as_of_column='at')
except KeyboardInterrupt:
    print(store.verify().commits, lib.symbols(), lib.commit_vintage('a', frame[:1]).commit)
"""
    assert python(tmp_path, program) == "1 [] 2"


def test_a_forked_child_is_told_to_reopen_and_can(tmp_path):
    program = """
frame = pd.DataFrame({'x': np.arange(200_000)}, index=pd.date_range('2000-01-01', periods=200_000, freq='min'))
lib.commit_vintage('a', frame)
store.release()
if os.fork() == 0:
    try:
        lib.read_as_of('a')
    except vintagedb.InvalidInput as error:
        with vintagedb.open('s') as own:
            commit = own['l'].commit_vintage('b', frame).commit
            print('fork' in str(error), len(own['l'].read_as_of('a')), commit, flush=True)
    os._exit(0)
os.wait()
print(lib.symbols())
"""
    assert python(tmp_path, program) == "True 200000 3\n['a', 'b']"


def test_the_interpreter_exits_cleanly_with_work_under_way(tmp_path):
    program = """
row = pd.DataFrame({'valid_time': ['2024-01-01'], 'x': [1]})
def work():
    while True:
        lib.commit_vintage('a', row, force=True)
threading.Thread(target=work, daemon=True).start()
while store.last_commit() < 20:
    time.sleep(0.01)
"""
    python(tmp_path, program)
    assert vintagedb.open(tmp_path / "s").verify().commits >= 20


@pytest.mark.parametrize(
    "step",
    [
        "lib.commit_vintage('a', SlowFrame(), force=True)",
        "lib.load(pa.RecordBatchReader.from_batches(row.schema, slow_batches()), symbol='a')",
    ],
    ids=["frame", "stream"],
)
def test_the_interpreter_exits_cleanly_while_the_engine_waits_for_python(tmp_path, step):
    program = f"""
import pyarrow as pa
row = pa.table({{'valid_time': ['2024-01-01'], 'x': [1]}})
paused = threading.Event()
def pause():
    paused.set()
    time.sleep(0.1)
class SlowFrame:
    def __arrow_c_stream__(self, requested_schema=None):
        pause()
        return row.__arrow_c_stream__()
def slow_batches():
    while True:
        pause()
        yield from row.to_batches()
class SlowExit:
    def __del__(self, sleep=time.sleep):
        sleep(0.3)
time.slow_exit = SlowExit()
def work():
    while True:
        {step}
threading.Thread(target=work, daemon=True).start()
assert paused.wait(60)
"""
    python(tmp_path, program)
    assert vintagedb.open(tmp_path / "s").verify().commits >= 1


def test_an_exit_handler_can_wait_for_a_thread_that_writes(tmp_path):
    program = """
import atexit, threading
go = threading.Event()
atexit.register(lambda: (go.set(), writer.join(3), print(len(lib.read_as_of('a')))))
import pyarrow as pa, vintagedb
lib = vintagedb.open('s').create_library('l')
row = pa.table({'valid_time': ['2024-01-01'], 'x': [1]})
def write():
    go.wait()
    lib.commit_vintage('a', row)
writer = threading.Thread(target=write, daemon=True)
writer.start()
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "1\n"), done.stderr


def test_the_package_brings_the_command(store, lib):
    done = subprocess.run(
        [sys.executable, "-m", "vintagedb", "read", store.path, "l", "a"], capture_output=True, text=True
    )
    assert (done.returncode, "no symbol" in done.stderr) == (3, True)


def test_a_url_is_no_store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(vintagedb.InvalidInput, match="local directory"):
        vintagedb.open("s3://bucket/x.vdb")
    assert not list(tmp_path.iterdir())


def test_a_pin_reads_a_library_that_was_dropped(store, lib, tmp_path):
    lib.commit_vintage("a", pd.DataFrame({"valid_time": ["2024-01-01"], "x": [1.0]}), "2024-02-01T08:00Z")
    requests = pd.DataFrame({"symbol": ["a"], "as_of": ["2024-03-01"]})
    reads = [
        lambda lib, **at: lib.read_as_of("a", **at),
        lambda lib, **at: lib.read_many(**at),
        lambda lib, **at: lib.history("a", **at),
        lambda lib, **at: lib.vintages("a", **at),
        lambda lib, **at: lib.asof_join(requests, **at),
    ]
    before = [read(lib) for read in reads]
    store.pin("paper")
    store.drop_library("l")
    with pytest.raises(vintagedb.NotFound, match="dropped it"):
        store["l"]
    with vintagedb.open(store.path) as later:
        pinned = later.library("l", at_commit="paper")
        for read, expected in zip(reads, before, strict=True):
            pd.testing.assert_frame_equal(read(lib, at_commit="paper"), expected)
            pd.testing.assert_frame_equal(read(pinned), expected)
        assert (pinned.symbols(), pinned.mode, len(pinned.describe())) == (["a"], "merge", 1)
        assert pinned.export(tmp_path / "out").rows == 1
        assert "<svg" in pinned.plot("a").svg()
        pinned.pivot("p")
        assert later.panel("p").read()["x"].item() == 1
        later.create_library("l")
        with pytest.raises(vintagedb.InvalidInput, match="at a commit"):
            pinned.commit_vintage("a", before[0])
