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

    def cells(name: str, rows: pd.DataFrame) -> list[str]:
        sums, copies = rows.sum(numeric_only=True), rows[rows["copy"]].sum(numeric_only=True)
        shares = [_share(sums[f"{kind}_that_hold"], sums[kind]) for kind in ("intervals", "limits")]
        return [name, *shares, _share(copies.faster + copies.slower, copies.comparisons)]

    rows = [cells(str(case), own) for case, own in found.groupby("case", sort=False)]
    headings = ["simulated runs", "intervals that hold the true speedup", "limits that hold"]
    return table([*headings, "copies called faster or slower"], "lrrr", [*rows, cells("**all**", found)])


def _share(count: float, total: float) -> str:
    return f"{count / total:.1%} of {total:,.0f}" if total else "–"


TABLES = (evaluations_inside_an_epoch, calibration)
