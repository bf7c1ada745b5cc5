"""Our figures, from paired runs. A measure is NaN where the records do not hold it."""

import math
from collections.abc import Callable
from statistics import fmean
from typing import NamedTuple

from harness.analysis.crossing import best_point
from harness.analysis.estimator import median
from harness.analysis.exports import numbers_of
from harness.analysis.pairing import Paired
from harness.store.record import Record


class Measure(NamedTuple):
    of: Callable[..., float]
    timed: bool = False
    """Whether it depends on the hardware."""
    ceiling: Callable[[Paired], float] = lambda _: math.nan
    """The most that it could be on any device."""
    of_metric: bool = False
    """Whether `of` also takes the name of a strategy's metric, and an epoch."""


def stopped_early(run: Record) -> bool:
    patience = run.options.settings.patience
    return patience is not None and run.curve[-1].epoch - best_point(run).epoch >= patience - 1e-9


def _epoch_speedup(pair: Paired) -> float:
    return pair.speedup_by_clock(lambda run: run.curve[-1].train_seconds / run.curve[-1].epoch)


def _epoch_speedup_ceiling(pair: Paired) -> float:
    """A larger step takes no less time, and a smaller one no less for each event, if only batch boundaries differ."""
    if not all(run.only_cuts for run in pair.runs + pair.baseline):
        return math.nan
    return max(1.0, pair.speedup(lambda run: run.curve[-1].steps / run.curve[-1].epoch))


def _early_stop_speedup(pair: Paired) -> float:
    if not all(map(stopped_early, pair.runs + pair.baseline)):
        return math.nan
    return pair.speedup_by_clock(lambda run: run.curve[-1].train_seconds)


def _as_saving(gain: Callable[[Paired], float]) -> Callable[[Paired], float]:
    return lambda pair: 1 - 1 / gain(pair)


def _loss_is_higher(pair: Paired) -> float:
    ratio = pair.relative_loss()
    return ratio if math.isnan(ratio) else float(ratio > 1)


def _metric(pair: Paired, name: str, epoch: int) -> float:
    """A strategy's own metric. With `epoch`, its value in that epoch, or in the last epoch of a shorter run."""

    def of(run: Record) -> float | None:
        wanted = (name, "epoch" if epoch else "run")
        values = [each.value for each in numbers_of(run) if (each.metric, each.by) == wanted][: epoch or 1]
        return values[-1] if values else None

    return median(map(of, pair.runs))


def _metric_gap(pair: Paired, name: str, epoch: int) -> float:
    return _metric(pair, name, epoch) - _metric(Paired(pair.baseline, []), name, epoch)


def _phase_share(phase: str) -> Callable[[Record], float | None]:
    return lambda run: run.phases.get(phase, 0) / total if (total := sum(run.phases.values())) else None


def _median(figure: Callable[[Record], float | None]) -> Callable[[Paired], float]:
    return lambda pair: median(map(figure, pair.runs))


def _gap(figure: Callable[[Record], float | None]) -> Callable[[Paired], float]:
    return lambda pair: median(map(figure, pair.runs)) - median(map(figure, pair.baseline))


def _curve_gap(pair: Paired) -> float:
    """Validation AP less the baseline's, averaged over the whole epochs that both trained; the median seed's."""
    gaps = []
    for run, baseline in zip(*pair, strict=True):
        ours, theirs = _ap_by_epoch(run), _ap_by_epoch(baseline)
        if epochs := ours.keys() & theirs.keys():
            gaps.append(fmean(ours[epoch] - theirs[epoch] for epoch in epochs))
    return median(gaps)


def _ap_by_epoch(run: Record) -> dict[float, float]:
    return {
        point.epoch: ap
        for point in run.curve
        if point.steps and point.epoch % 1 == 0 and (ap := point.val.get("ap")) is not None
    }


MEASURES = {
    "epoch_speedup": Measure(_epoch_speedup, timed=True, ceiling=_epoch_speedup_ceiling),
    "early_stop_speedup": Measure(_early_stop_speedup, timed=True),
    "time_saved": Measure(_as_saving(_epoch_speedup), timed=True, ceiling=_as_saving(_epoch_speedup_ceiling)),
    "schedule_share": Measure(_median(_phase_share("schedule")), timed=True),
    "prepare_share": Measure(_median(_phase_share("prepare")), timed=True),
    "relative_loss": Measure(Paired.relative_loss),
    "loss_is_higher": Measure(_loss_is_higher),
    "mean_batch": Measure(_median(lambda run: run.batch_sizes.get("mean"))),
    "metric": Measure(_metric, of_metric=True),
    "metric_gap": Measure(_metric_gap, of_metric=True),
    "test_ap_gap": Measure(_gap(lambda run: run.test.get("ap"))),
    "curve_gap": Measure(_curve_gap),
}
