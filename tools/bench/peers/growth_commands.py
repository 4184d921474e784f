"""The command line's time and memory on a 2 GB file."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

import generators
from findings import Finding, bounded
from formatting import figure
from generators import scaled
from series_systems import VintageDB

MEMORY_MB = 1_000
SCHEMA = pa.schema(
    {"symbol": pa.string(), "valid_time": pa.timestamp("s", "UTC")}
    | dict.fromkeys(("open", "high", "low", "close"), pa.float64())
    | {"volume": pa.int64()}
)


def _write_files(csv: Path, parquet: Path, scale: float) -> tuple[str, pd.DataFrame]:
    """Writes a symbol's minute bars at a time to both, until the CSV has 2 GB. Returns the last symbol and its bars."""
    random, times, count = np.random.default_rng(11), generators.times(0, scaled(250_000, scale, 100), "min"), 0
    with ExitStack() as files:
        text = pyarrow.csv.CSVWriter(csv, SCHEMA, write_options=pyarrow.csv.WriteOptions(quoting_style="none"))
        writers = [files.enter_context(writer) for writer in (text, pyarrow.parquet.ParquetWriter(parquet, SCHEMA))]
        while True:
            symbol, bars, count = f"S{count:04}", generators.bars(random, times), count + 1
            for writer in writers:
                writer.write_table(pa.Table.from_pandas(bars.reset_index().assign(symbol=symbol), SCHEMA))
            if csv.stat().st_size >= 2e9 * scale:
                return symbol, bars


def _write_json(path: Path, scale: float) -> None:
    """One array of 3.2 million short records, which is about 200 MB."""
    rows = np.arange(scaled(3_200_000, scale, 100))
    times = np.datetime64("2020-01-01T00:00") + rows // 100
    frame = pd.DataFrame({"date": times.astype(str), "symbol": [f"S{row % 100:03}" for row in rows], "value": rows / 4})
    frame.to_json(path, orient="records")


def _command(measure: str, *arguments: str | Path) -> tuple[Finding, bool]:
    """The finding, and whether the command succeeded."""
    launcher = sys.executable, "-S", Path(__file__).with_name("child_usage.py")
    command = *launcher, Path(sys.executable).with_name("vintagedb"), *arguments
    done = subprocess.run(command, capture_output=True, text=True)
    status, seconds, megabytes = map(float, done.stdout.split()) if done.stdout else (done.returncode, 0, 0)
    finding = bounded(f"{measure}: peak memory", megabytes, " MB", MEMORY_MB, f"{figure(seconds)} s")
    if status == 0:
        return finding, True
    print(done.stderr, end="", file=sys.stderr)
    return finding._replace(result=f"failed with status {status:.0f}", holds=False), False


def _check(store: Path, symbol: str, bars: pd.DataFrame) -> None:
    system = VintageDB(store)
    pd.testing.assert_frame_equal(system.read(symbol, None, None), bars, check_exact=True, check_freq=False)
    system.close()


def commands(folder: Path, scale: float) -> Iterator[Finding]:
    """Imports the same rows from Parquet and from CSV, then looks after the store that the CSV made."""
    csv, parquet = folder / "bars.csv", folder / "bars.parquet"
    last = _write_files(csv, parquet, scale)
    for kind, file in (("Parquet", parquet), ("CSV", csv)):
        store, measure = folder / kind, f"import {figure(file.stat().st_size / 1e6)} MB of {kind}"
        finding, succeeded = _command(measure, "import", store, "l", file, "--symbol-column", "symbol")
        if succeeded:
            _check(store, *last)
        file.unlink()
        yield finding
    for name, *rest in (("verify",), ("rebuild",), ("compact", folder / "smaller"), ("export", "l", folder / "out")):
        yield _command(f"{name} that store", name, store, *rest)[0]
    records = folder / "records.json"
    _write_json(records, scale)
    measure = f"import a JSON array of {figure(records.stat().st_size / 1e6)} MB"
    yield _command(measure, "import", folder / "JSON", "l", records, "--symbol-column", "symbol")[0]
