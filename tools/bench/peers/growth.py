"""Measures VintageDB alone as its data grows, and prints a table of each result against its bound."""

import argparse
import tempfile
from pathlib import Path

import arguments
import growth_catalog
import growth_commands
import growth_edits
import growth_features
import growth_history
import growth_migration
import growth_panels
import growth_scans
import growth_series
import growth_server
import growth_upkeep
import machine
from formatting import header, preamble, row, verdict

LINES = {
    "vintages": growth_series.vintages,
    "small-commits": growth_series.small_commits,
    "as-of-per-row": growth_series.as_of_per_row,
    "symbols": growth_series.symbols,
    "catalog": growth_catalog.catalog,
    "forced": growth_edits.forced,
    "backfill": growth_edits.backfill,
    "order": growth_edits.order,
    "rolling-columns": growth_history.rolling_columns,
    "sliding-window": growth_history.sliding_window,
    "last-week": growth_history.last_week,
    "features": growth_features.features,
    "panel-features": growth_features.revised_panel,
    "vacuum": growth_upkeep.vacuum,
    "morning": growth_upkeep.morning,
    "witnessed": growth_history.witnessed,
    "wide-appends": growth_history.wide_appends,
    "slowest-commit": growth_history.slowest_commit,
    "panel": growth_panels.panel,
    "long-axis": growth_panels.long_axis,
    "series-memory": growth_series.read_memory,
    "panel-memory": growth_panels.read_memory,
    "zarr": growth_migration.zarr,
    "large-scan": growth_scans.large_scan,
    "stream-load": growth_scans.stream_load,
    "import": growth_commands.commands,
    "server": growth_server.server,
}


def main() -> None:
    asked = arguments.parse(argparse.ArgumentParser(description=__doc__), LINES)
    print(preamble(machine.hardware(), machine.versions()))
    print(header("measure", "result", "bound", "holds"), flush=True)
    for name in asked.names:
        with tempfile.TemporaryDirectory() as folder:
            for finding in LINES[name](Path(folder), asked.scale):
                print(row(finding.measure, finding.result, finding.bound, verdict(finding.holds)), flush=True)


if __name__ == "__main__":
    main()
