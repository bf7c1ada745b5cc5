"""The tables of docs/measurement.md."""

import pandas as pd

from tools.design.inside_epoch import summary
from tools.manual.published import PUBLISHED, json_lines_of, table

DATASETS = {
    "email-eu": "email-Eu",
    "wikipedia-edges": "Wikipedia",
    "enron": "Enron",
    "askubuntu-a2q": "AskUbuntu, a sparse stream",
}
WAYS = {
    "epochs' ends": "ends of epochs",
    "carried": "four in each epoch",
    "last epoch's": "four, from the previous epoch's memory",
    "replayed": "four, with all events replayed",
}


def evaluations_inside_an_epoch() -> str:
    cells = []
    for run in json_lines_of("benchmark-design/inside_epoch.jsonl"):
        results = ("{ap:.3f} ({swing:.3f})".format_map(summary(run["curves"][way])) for way in WAYS)
        cells.append([DATASETS[run["dataset"]], run["model"].upper(), *results])
    return table(["data", "model", *WAYS.values()], "llrrrr", cells)


def calibration() -> str:
    found = pd.read_csv(PUBLISHED / "calibration/coverage.csv")
    rows = []
    for case, own in found.groupby("case", sort=False):
        sums, copies = own.sum(numeric_only=True), own[own["copy"]].sum(numeric_only=True)
        holds = _share(sums.intervals_that_hold + sums.limits_that_hold, sums.comparisons)
        rows.append([case, holds, _share(copies.faster + copies.slower, copies.comparisons)])
    sums = found.sum(numeric_only=True)
    rows.append(["**all speedups that are values**", _share(sums.intervals_that_hold, sums.intervals), ""])
    rows.append(["**all speedups that are limits**", _share(sums.limits_that_hold, sums.limits), ""])
    return table(
        ["case", "the interval holds the true speedup", "the copy is called faster or slower"], "lrr", rows
    )


def _share(count: float, total: float) -> str:
    return f"{count / total:.1%} of {total:,.0f}" if total else ""


TABLES = (evaluations_inside_an_epoch, calibration)
