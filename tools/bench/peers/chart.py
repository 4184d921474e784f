"""Draws the comparison's saved results: a bar for each line, of the best peer's figure divided by VintageDB's."""

import argparse
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

import results
from formatting import figure, label

WIN, LOSS, INK = "#4c94d6", "#e8730c", "#1f2328"
TICK: dict[str, Any] = {"color": INK, "marker": "|", "markersize": 11, "markeredgewidth": 2, "linestyle": "none"}
# Text stays text, and the same results give the same file.
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "vintagedb",
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Arial"],
    "text.color": INK,
}


def draw(saved: results.Results) -> Figure:
    rows = sum(len(lines) + 1 for lines in saved.workloads.values())
    chart = Figure(figsize=(8.5, 1.2 + 0.19 * rows), layout="constrained", facecolor="white")
    axes, row = chart.subplots(), 0
    for workload, lines in saved.workloads.items():
        _name(axes, row, label(workload, lines[0].scale), "bold")
        for offset, line in enumerate(lines, 1):
            _bar(axes, row + offset, line)
        row += len(lines) + 1
    ends = [1, *(end for line in saved.lines() for end in (line.ratio, line.target or 1))]
    axes.set(xscale="log", xlim=(min(ends) / 1.3, max(ends) * 1.1), ylim=(rows, -1), yticks=[])
    axes.set_xlabel("best peer / VintageDB (further right is better)")
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.minorticks_off()
    axes.hlines(range(rows), *axes.get_xlim(), color="#eef1f4", linewidth=0.6, zorder=0)
    axes.grid(axis="x", color="#d8dee4")
    axes.set_axisbelow(True)
    axes.axvline(1, color=INK, linewidth=1)
    axes.spines[["left", "right", "top"]].set_visible(False)
    keys = [Patch(color=WIN, label="ahead"), Patch(color=LOSS, label="behind"), Line2D([], [], label="target", **TICK)]
    chart.legend(handles=keys, loc="outside upper center", ncols=3, frameon=False)
    return chart


def _name(axes: Any, row: int, text: str, weight: str = "normal") -> None:
    axes.text(-0.01, row, text, transform=axes.get_yaxis_transform(), ha="right", va="center", weight=weight)


def _bar(axes: Any, row: int, line: results.Line) -> None:
    _name(axes, row, line.measure.rpartition(",")[0])
    axes.barh(row, line.ratio - 1, left=1, height=0.7, color=WIN if line.ratio >= 1 else LOSS)
    if line.target is not None:
        axes.plot(line.target, row, **TICK)
    axes.text(1.01, row, f"{figure(line.ratio)}x", transform=axes.get_yaxis_transform(), va="center")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="such as docs/performance.svg; its ending chooses the format")
    parser.add_argument("--results", type=Path, default=results.FILE, help="the JSON file that compare.py wrote")
    asked = parser.parse_args()
    with matplotlib.rc_context(STYLE):
        metadata = {"Date": None} if asked.output.suffix == ".svg" else None
        draw(results.Results.load(asked.results)).savefig(asked.output, metadata=metadata)


if __name__ == "__main__":
    main()
