"""The single runs as DataFrames: their options, their scored rows, their evaluations and their strategies' metrics."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import pandas as pd

from harness.analysis.comparison import Comparison
from harness.analysis.outcomes import outcome_of
from harness.analysis.runs import Row
from harness.analysis.score import QUANTITIES
from harness.options import spelt
from harness.store.record import Record


class Number(NamedTuple):
    """One number that a strategy's `metrics` returned."""

    metric: str
    by: str
    """`run` for a single number. For a list, what it goes by, such as `epoch`, `step` or `layer`."""
    at: int | None
    """The number's place in its list, from 1."""
    value: float


def numbers_of(run: Record) -> Iterator[Number]:
    """Flatten a run's `strategy_metrics`, and pass over whatever is no number.

    A list goes by whatever follows `by_` in its name. Without such a name, it goes by epoch or by step if it has an
    entry for each, and otherwise by index. A dict's keys are joined to its name with a dot.
    """
    last = run.curve[-1] if run.curve else None
    by_length = {last.steps: "step", math.ceil(last.epoch): "epoch"} if last else {}

    def flatten(name: str, value: Any, by: str, at: int | None) -> Iterator[Number]:
        if isinstance(value, int | float) and math.isfinite(value):
            yield Number(name, by, at, float(value))
        elif isinstance(value, dict):
            for key, item in value.items():
                yield from flatten(f"{name}.{key}" if name else key, item, by, at)
        elif isinstance(value, list) and at is None:
            named = re.fullmatch(r"(?:(.*)[_.])?by_(\w+)", name)
            stem, by = named.groups("") if named else (name, by_length.get(len(value), "index"))
            for place, item in enumerate(value, 1):
                yield from flatten(stem if isinstance(item, dict) else stem or name, item, by, place)

    return flatten("", run.strategy_metrics, "run", None)


def _runs(comparisons: Iterable[Comparison]) -> Iterator[tuple[Comparison, dict[str, Any], Record]]:
    """Each run with the columns that name it. Tuning trials and target-setting runs belong to no series."""
    for comparison in comparisons:
        for series, runs in [*comparison.runs.items(), ("", comparison.trials + comparison.pilots)]:
            for run in runs:
                own = {"strategy": run.strategy, "seed": run.seed, "role": run.role, "series": series}
                yield comparison, {"id": run.id} | comparison.cell() | own, run


def _options(run: Record) -> dict[str, Any]:
    """Every option under its owner's name, as in `settings.epochs`, `model.layers` and `fixed.size`."""
    owners = [("settings", run.options.settings.model_dump(mode="json")), ("model", run.options.model.values)]
    owners += [(part.name, part.values) for part in run.options.strategy]
    return {
        f"{owner}.{key}": spelt(value) if isinstance(value, list | dict) else value
        for owner, values in owners
        for key, value in values.items()
    }


def runs_table(comparisons: Iterable[Comparison]) -> pd.DataFrame:
    """A row for each run. The columns of options and metrics have a dot in their names, and come last."""
    table = pd.DataFrame(
        {
            **names,
            **{key: getattr(run, key) for key in ("lr", "status", "reason", "device", "threads")},
            **(run.curve[-1].model_dump(exclude={"val", "train_loss"}) if run.curve else {}),
            **{f"test_{name}": value for name, value in run.test.items()},
            "outcome": outcome_of(run, comparison.tuning.goal if run.role == "tuning" else comparison.goal),
            "disturbed_share": run.disturbed_share,
            "hardware": run.hardware.get("gpu") or run.hardware.get("cpu"),
            "torch": run.versions.get("torch"),
            "earlier_tie_rule": run.earlier_tie_rule,
            "replayed_memory": run.replayed_memory,
            **_options(run),
            **{f"metric.{each.metric}": each.value for each in numbers_of(run) if each.by == "run"},
        }
        for comparison, names, run in _runs(comparisons)
    )
    return table[sorted(table, key=lambda name: "." in name)]


def scored_runs_table(rows: Iterable[Row]) -> pd.DataFrame:
    """A row for each run and target, beside the baseline's run. `speedup` is the ratio that the run counts as."""
    table = []
    for row in rows:
        limits = QUANTITIES["speedup"](row)
        table.append(row.flat() | {"speedup": limits.counted if limits else math.nan})
    return pd.DataFrame(table)


def curves_table(comparisons: Iterable[Comparison]) -> pd.DataFrame:
    """A row for each evaluation of the results and controls."""
    return pd.DataFrame(
        names
        | point.model_dump(exclude={"val"})
        | {f"val_{name}": value for name, value in point.val.items()}
        for _, names, run in _runs(comparisons)
        if run.in_series
        for point in run.curve
    )


def metrics_table(comparisons: Iterable[Comparison]) -> pd.DataFrame:
    """A row for each number that the strategies of the results and controls recorded."""
    return pd.DataFrame(
        names | each._asdict()
        for _, names, run in _runs(comparisons)
        if run.in_series
        for each in numbers_of(run)
    )
