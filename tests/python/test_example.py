"""The example runs, and its scores are those that plain arrays give."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


def test_the_backtest_looks_better_on_revised_data(capsys):
    example = runpy.run_path(str(Path(__file__).parents[2] / "tools/python/examples/backtest.py"), run_name="__main__")
    printed = [float(line.split(":")[1]) for line in capsys.readouterr().out.splitlines()]
    estimate, final = example["releases"](pd.date_range("2023-01-01", periods=180))["demand"].to_numpy().reshape(2, -1)
    revised, known = (np.abs(inputs[:-1] - final[1:]).mean() for inputs in (final, estimate))
    assert printed == pytest.approx([revised, known, known - revised], abs=0.006)
    assert known > 2 * revised
