"""`read_results`: the results of one or more folders, as a DataFrame."""

from pathlib import Path

import pandas as pd

from harness.analysis.comparison import read_comparisons
from harness.analysis.exports import curves_table, metrics_table, runs_table
from harness.analysis.summary import summarise
from harness.errors import unknown
from harness.store.folders import Folders

TABLES = {"runs": runs_table, "speedups": summarise, "curves": curves_table, "metrics": metrics_table}


def read_results(folder: str | Path, *more: str | Path, table: str = "runs") -> pd.DataFrame:
    """Read the results of one or more folders, each a suite's or a folder of suites. Nothing is trained or written.

    `table` is one of a report's CSV files. `"runs"` has a row for each run, with its options in columns such as
    `settings.epochs`, `model.layers` and `fixed.size`, and its strategy's metrics in columns such as
    `metric.hit_ratio`. `"speedups"` has a row for each series, `"curves"` for each evaluation, and `"metrics"`
    for each number that a strategy recorded. The first column, `suite`, is the path of each row's folder. A speedup
    is always over the baseline of its own suite.
    """
    if table not in TABLES:
        raise unknown("table", table, TABLES)
    suites = [suite for suite in Folders.all_in(map(Path, (folder, *more))) if suite.manifest.exists()]
    frames = {str(suite.results): TABLES[table](read_comparisons(suite)) for suite in suites}
    return (
        pd.concat(frames, names=["suite"]).reset_index("suite").reset_index(drop=True)
        if frames
        else pd.DataFrame()
    )
