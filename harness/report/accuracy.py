"""Test accuracy across models."""

import math

import pandas as pd

from harness.analysis.crossing import best_point
from harness.report.groups import Group
from harness.report.tables import number
from harness.table import Table

KEYS = ["dataset", "protocol", "model", "engine", "strategy"]
SHOWN = {"mrr": "MRR", "ap": "AP", "auc": "AUC", "unseen_mrr": "unseen MRR", "unseen_ap": "unseen AP"}


def accuracy_table(groups: list[Group]) -> pd.DataFrame:
    """Mean and standard deviation over seeds, which is how papers give accuracy."""
    rows = []
    for group in groups:
        for series in filter(group.finished, group.runs):
            runs = group.finished(series)
            tests = pd.DataFrame([run.test for run in runs], dtype=float)
            rows.append(
                {key: getattr(runs[0], key) for key in KEYS}
                | {"strategy": runs[0].spec, "series": series, "trained": group.trained, "seeds": len(runs)}
                | {"best_epoch": pd.Series([best_point(run).epoch for run in runs]).median()}
                | tests.mean().to_dict()
                | tests.std().add_suffix("_std").to_dict()
            )
    return pd.DataFrame(rows)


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
