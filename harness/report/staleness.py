"""The table that splits a large batch's loss of accuracy into stale memory and fewer steps."""

import math

from harness.analysis.comparison import Comparison
from harness.analysis.staleness import PARTS, staleness_data
from harness.report.tables import number
from harness.table import Table


def staleness_table(comparison: Comparison) -> Table:
    rows = [
        [
            row["series"],
            row["fresh"],
            str(row["epochs"]),
            str(row["seeds"]),
            *(_with_margin(row[part], row[f"{part}_margin"]) for part in PARTS),
        ]
        for row in staleness_data([comparison]).to_dict("records")
    ]
    headings = ["strategy", "with fresh memory", "epochs", "seeds", "loss", "= staleness", "+ fewer steps"]
    notes = [
        f"Best validation {comparison.metric.upper()} in the same epochs, below that of {comparison.baseline}: "
        "the mean over paired seeds, ± its 95% interval if there are several. A negative loss is a gain.",
        "Staleness is what fresh memory wins back with the same steps. Fewer steps is the rest, which includes "
        "any other difference from the baseline, such as the learning rate.",
    ]
    return Table(
        f"Where accuracy is lost: {comparison.title}", headings, rows, notes, labels=2, key=comparison.key
    )


def _with_margin(mean: float, margin: float) -> str:
    return number(mean, "{:z.4f}") + ("" if math.isnan(margin) else f" ± {margin:.4f}")
