"""Forked workers that each open the store anew, beside a parent whose threads are busy in it."""

import multiprocessing
import os
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import vintagedb

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")

JOBS = 1000 if "SOAK" in os.environ else 200
FORK = multiprocessing.get_context("fork")
# Enough values for a read to use the engine's threads.
LARGE = pd.DataFrame({"a": 1.0, "b": np.arange(90_000.0)}, index=pd.date_range("2020", periods=90_000, freq="min"))
# Parsed once: pandas holds a lock while it parses, and a child forked just then would inherit it.
DAY = pd.to_datetime(["2024-01-01"])


def rows(number):
    return pd.DataFrame({"n": [number]}, index=DAY)


def cached(store, namespace, number):
    """The frame for a number, and whether it had to be made."""
    made = []
    frame = store.cached(namespace)(lambda number: made.append(number) or rows(number))(number)
    return frame["n"].item(), bool(made)


def job(path, number):
    warnings.simplefilter("error")
    with vintagedb.open(path) as store:
        large = store["large"].read_as_of("s", "2100-01-01 00:00 Europe/Berlin", provenance=False)
        assert large["b"].sum() == LARGE["b"].sum()
        store["jobs"].commit_vintage(str(number), rows(number))
        assert store["jobs"].read_as_of(str(number))["n"].item() == number
        assert [cached(store, "jobs", number) for _ in range(2)] == [(number, True), (number, False)]
        assert cached(store, "parent", -1) == (-1, False)
    return number


@pytest.fixture
def path(store):
    store.create_library("large").commit_vintage("s", LARGE)
    store.create_library("jobs")
    store.create_library("own")
    cached(store, "parent", -1)
    store.release()
    return store.path


def keep_busy(store, work, is_done):
    number = 0
    while not is_done.wait(0.02):
        number += 1
        work(store, number)
    return number


def read(store, _):
    store["large"].read_as_of("s", "2100-01-01 00:00 Asia/Tokyo", provenance=False)


def write_and_cache(store, number):
    with vintagedb.open(store.path) as own:
        own["own"].commit_vintage("s", rows(number))
    # A thread that ends has locks to take too.
    brief = threading.Thread(target=cached, args=(store, "own", number))
    brief.start()
    brief.join()


@pytest.mark.soak
def test_many_jobs_read_write_and_cache_beside_a_threaded_parent(store, path):
    is_done = threading.Event()
    with ThreadPoolExecutor() as threads:
        busy = [threads.submit(keep_busy, store, work, is_done) for work in (read, write_and_cache)]
        try:
            # Workers come and go, so the parent forks again and again while its threads work.
            with FORK.Pool(3, maxtasksperchild=5) as pool:
                done = pool.starmap_async(job, [(path, number) for number in range(JOBS)], chunksize=1).get(600)
        finally:
            is_done.set()
        assert all(thread.result() > 10 for thread in busy)
    assert done == list(range(JOBS))
    assert sorted(store["jobs"].read_many()["n"]) == done
    assert store.verify().commits - published(path) <= 100


def published(path):
    """The commit up to which an open finds the index on disk."""
    return max(int(name.partition("-")[0]) for name in os.listdir(path / "index") if name[0].isdigit())


def run_forked(target, *args):
    child = FORK.Process(target=target, args=args)
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


def load_many(path):
    with vintagedb.open(path) as store:
        store["jobs"].load(pd.DataFrame({"id": range(200), "valid_time": "2024-01-01", "n": 1}), "id")


def test_a_worker_publishes_the_index(store, path):
    run_forked(load_many, path)
    assert published(path) == store.last_commit()


def test_a_miss_in_a_worker_keeps_the_cache_and_adds_to_it(store, path):
    run_forked(lambda: cached(vintagedb.open(path), "jobs", 7))
    assert [cached(store, "parent", -1), cached(store, "jobs", 7)] == [(-1, False), (7, False)]


def test_a_child_keeps_no_lock_that_its_parent_held_at_the_fork(store, path):
    is_done = threading.Event()
    children = [FORK.Process(target=time.sleep, args=(60,)) for _ in range(30)]

    def cache_all_the_time():
        number = 0
        while not is_done.is_set():
            number += 1
            cached(store, "own", number)

    thread = threading.Thread(target=cache_all_the_time)
    thread.start()
    try:
        for child in children:
            child.start()
        is_done.set()
        thread.join(30)
        assert not thread.is_alive()
        run_forked(job, path, 1)
    finally:
        is_done.set()
        for child in children:
            child.kill()
