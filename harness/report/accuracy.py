"""Test accuracy across models."""

import math

import pandas as pd

from harness.report.tables import number
from harness.table import Table

SHOWN = {"mrr": "MRR", "ap": "AP", "auc": "AUC", "unseen_mrr": "unseen MRR", "unseen_ap": "unseen AP"}


def accuracy_text(table: pd.DataFrame) -> list[Table]:
    """One table per dataset and protocol."""
    shown = []
    for (dataset, protocol), rows in table.groupby(["dataset", "protocol"], sort=False) if len(table) else ():
        metrics = [name for name in SHOWN if name in rows and rows[name].notna().any()]
        cells = [
            [
                row["model"] + (f" ({row['engine']})" if rows.engine.nunique() > 1 else ""),
                row["series"] if row["trained"] else "untrained",
                str(row["seeds"]),
                *(_with_spread(row[name], row[f"{name}_std"]) for name in metrics),
            ]
            for row in rows.to_dict("records")
        ]
        headings = ["model", "strategy", "seeds", *map(SHOWN.__getitem__, metrics)]
        shown.append(
            Table(
                f"Test accuracy on {dataset} ({protocol} protocol), mean ± s.d.",
                headings,
                cells,
                [],
                labels=2,
                key=f"accuracy {dataset} {protocol}",
            )
        )
    return shown


def _with_spread(mean: float, deviation: float) -> str:
    return number(mean, "{:.4f}") + ("" if math.isnan(deviation) else f" ± {deviation:.4f}")
