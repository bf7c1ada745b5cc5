"""Set the bar charts of a paper's main experiment beside our results, and project our runs onto the paper's system.

The charts are data in a plugin's report file. Unlike a claim, a chart gives no verdict.
"""

import math
from collections.abc import Iterable, Iterator
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from harness.analysis.comparison import Comparison
from harness.analysis.runs import Measured, rows_of
from harness.analysis.score import Estimate, score
from harness.analysis.summary import Result, result
from harness.errors import unknown
from harness.options import Options

Column = Literal["epoch_speedup", "relative_loss", "mean_batch"]
Share = Annotated[float, Field(ge=0, le=1)]
BarsByDataset = dict[str, tuple[PositiveFloat, ...]]
"""For each of the paper's datasets, a figure for each of its models in turn."""


class Projection(Options):
    """The cost of a step on the paper's system, as a fixed part and a part that grows with the events."""

    batch: PositiveFloat
    """The size of the baseline's batches."""
    fixed_share: Share
    """The fixed part, as a share of the cost of such a batch."""
    basis: str
    """A sentence that says which of the paper's measurements gives that share."""

    def cost(self, steps: float, events: float) -> float:
        """Return the time of so many steps and events, in steps of the baseline."""
        return self.fixed_share * steps + (1 - self.fixed_share) * events / self.batch


class Charts(Options):
    suites: tuple[str, ...]
    """The suites whose reports draw the charts."""
    datasets: dict[str, str]
    models: dict[str, str]
    series: dict[str, str]
    """Each of these three maps a name as the suites spell it to its name in the charts, in the charts' order."""
    published: dict[Column, dict[str, BarsByDataset]]
    """The paper's bars, by the names that the series and the datasets have in the charts."""
    strategy_share: dict[str, Share] = Field(default_factory=dict)
    """For a series: the mean share of training that the paper says goes into choosing its batches."""
    projection: Projection | None = None
    remarks: dict[str, str] = Field(default_factory=dict)
    """For a dataset as the suites spell it: a sentence on how it differs from the paper's."""

    @model_validator(mode="after")
    def _bars_fit(self) -> Self:
        bars = [(series, own) for column in self.published.values() for series, own in column.items()]
        for series in [*self.strategy_share, *(series for series, _ in bars)]:
            if series not in self.series.values():
                raise ValueError(str(unknown("series", series, self.series.values())))
        for series, own in bars:
            for dataset, figures in own.items():
                if dataset not in self.datasets.values():
                    raise ValueError(str(unknown("dataset", dataset, self.datasets.values())))
                if len(figures) != len(self.models):
                    raise ValueError(f"{series} on {dataset} needs one figure for each of the models")
        return self

    def bar(self, column: Column, series: str, comparison: Comparison) -> float:
        """Return the paper's figure for a series on the comparison's dataset and model, or NaN if it gives none."""
        figures = self.published.get(column, {}).get(series, {}).get(self.datasets[comparison.dataset])
        return figures[[*self.models].index(comparison.model)] if figures else math.nan


def charted(charts: Charts, comparisons: Iterable[Comparison]) -> list[Comparison]:
    """Return the comparisons that the charts have a place for, in the charts' order."""
    datasets, models = [*charts.datasets], [*charts.models]
    known = [each for each in comparisons if each.dataset in datasets and each.model in models]
    compared = [each for each in known if each.trained and each.others]
    return sorted(compared, key=lambda each: (datasets.index(each.dataset), models.index(each.model)))


def chart_rows(charts: Charts, comparison: Comparison) -> Iterator[Result]:
    """Yield a row for each series: our figures, the paper's, and the projections."""
    for method, label in charts.series.items():
        series = comparison.methods.get(method)
        if series is None or not comparison.finished(series):
            continue
        ours = result(comparison, series)
        row: Result = comparison.cell() | {"series": series}
        row |= {"model_label": charts.models[comparison.model], "series_label": label}
        row |= {"is_baseline": series == comparison.baseline, "seeds": len(comparison.finished(series))}
        row["epochs"] = max(run.curve[-1].epoch for run in comparison.finished(series))
        for column in ("epoch_speedup", "relative_loss", "mean_batch"):
            row[column] = ours[column]
            row[f"published_{column}"] = charts.bar(column, label, comparison)
        row |= {"strategy_share": ours["strategy_share"], "speedup": ours["speedup"]}
        row |= {
            "projected_epoch_speedup": Estimate(),
            "projected_speedup": Estimate(),
            "projection_error": math.nan,
        }
        # The projection knows only steps and events, so it cannot price any other change to the work.
        if charts.projection and ours["only_cuts"]:
            row |= _projected(charts.projection, comparison, series)
            row["projection_error"] = _error(charts.projection, row)
        yield row


def _projected(projection: Projection, comparison: Comparison, series: str) -> dict[str, Estimate]:
    """Estimate both speedups as usual, with each run's seconds replaced by its cost on the paper's system."""
    ends = {run.id: run.curve[-1] for run in comparison.all_runs if run.status == "ok"}

    def priced(run: Measured) -> Measured:
        end = ends.get(run.run)
        return run._replace(
            seconds=projection.cost(run.steps, run.events),
            epoch_seconds=projection.cost(end.steps, end.events) / end.epoch if end else math.nan,
            disturbed=False,
        )

    rows = [
        row._replace(own=priced(row.own), baseline=priced(row.baseline))
        for row in rows_of(comparison, series)
    ]
    return {
        "projected_epoch_speedup": score(rows, "epoch_speedup"),
        "projected_speedup": score(rows, "speedup"),
    }


def _error(projection: Projection, row: Result) -> float:
    """Return how far the projection from the paper's own mean batch is above the paper's own epoch speedup."""
    batch = row["published_mean_batch"]
    projected = projection.cost(batch / projection.batch, batch) / projection.cost(1, batch)
    return projected / row["published_epoch_speedup"] - 1
