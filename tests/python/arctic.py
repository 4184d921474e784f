"""ArcticDB libraries of generated data, and a comparison of their copies that shares no code with the copying."""

import numpy as np
import pandas as pd


def library(folder, name="old", **options):
    import arcticdb

    arctic = arcticdb.Arctic(f"lmdb://{folder / 'arctic'}?map_size=128MB")
    return arctic.create_library(name, arcticdb.LibraryOptions(**options))


def payload(symbol, frame):
    import arcticdb

    return arcticdb.WritePayload(symbol, frame)


def days(*numbers, **columns):
    """A frame with a row for each of these days of January 2024."""
    index = pd.DatetimeIndex([pd.Timestamp(2024, 1, number) for number in numbers], name="date").as_unit("ns")
    return pd.DataFrame(columns or {"x": np.array(numbers, float)}, index)


def records(data):
    """The rows of anything that either side reads: without nulls, column names or zones, and in order."""
    frame = data.to_frame() if isinstance(data, pd.Series) else pd.DataFrame(data)
    counts_rows = frame.index.names == [None] and frame.index.equals(pd.RangeIndex(len(frame)))
    levels = [] if counts_rows else [frame.index.get_level_values(at) for at in range(frame.index.nlevels)]
    columns = [*levels, *(values for _, values in frame.items())]
    cells = [[value.value if isinstance(value, pd.Timestamp) else value for value in column] for column in columns]
    return [tuple(value for value in row if not pd.isna(value)) for row in zip(*cells, strict=True)]


def read_copy(store, target, symbol, **moment):
    if target.endswith(f"/{symbol}"):
        return store.table(target).read(**moment)
    library = store.library(target, at_commit=moment.get("at_commit"))
    return library.read_as_of(symbol, provenance=False, **moment)


def assert_same_at_every_version(old, store, targets):
    for key, info in old.list_versions().items():
        if key.symbol in targets:
            source = old.read(key.symbol, as_of=info.snapshots[0] if info.deleted else key.version).data
            copy = read_copy(store, targets[key.symbol], key.symbol, as_of=info.date)
            assert records(copy) == records(source), key


def assert_same_at_every_snapshot(old, store, targets, pins):
    for snapshot, pin in pins.items():
        for symbol in set(old.list_symbols(snapshot_name=snapshot)) & set(targets):
            copy = read_copy(store, targets[symbol], symbol, at_commit=pin)
            assert records(copy) == records(old.read(symbol, as_of=snapshot).data), (snapshot, symbol)
