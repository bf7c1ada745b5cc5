"""The estimator, and the rule for runs that do not reach the target."""

import math

import numpy as np
import pytest
from scipy import stats

from harness.analysis.runs import Measured, Row
from harness.analysis.score import QUANTITIES, Estimate, score, seeds_for_precision
from tools.calibration import calibrate

INF, NAN, THIRD = math.inf, math.nan, 1 / 3


def run(name, outcome, seconds=NAN, **more):
    return Measured(name, outcome, seconds, steps=10 * seconds, **more)


def row(own, baseline=("reached", 12), seed=0, workload="w", target=0.9, doubt=0):
    """`own` and `baseline` are an outcome and its seconds."""
    return Row(workload, "s", seed, target, run("own", *own), run("baseline", *baseline), NAN, NAN, doubt)


def with_ratios(ratios, **more):
    """A row for each seed. A ratio of NaN is a lost job."""
    return [
        row(("lost",) if math.isnan(ratio) else ("reached", 12 / ratio), seed=seed, **more)
        for seed, ratio in enumerate(ratios)
    ]


def students(logs):
    """The mean and its interval, which ends at the lowest ratio that a run can get."""
    return np.exp([np.mean(logs), *stats.ttest_1samp(logs, 0).confidence_interval(0.95)]).clip(min=1 / 3)


def table(workloads, targets, seeds):
    """Logarithms of ratios, whose cells share each seed's luck."""
    rng, cells = np.random.default_rng(seeds), (workloads, targets)
    return rng.uniform(0, 1, (*cells, 1)) + rng.normal(0, 0.2, seeds) + rng.normal(0, 0.1, (*cells, seeds))


def rows_of(logs):
    return [
        each
        for workload, target in np.ndindex(logs.shape[:2])
        for each in with_ratios(np.exp(logs[workload, target]), workload=str(workload), target=target)
    ]


@pytest.mark.parametrize("shape", [(1, 1, 2), (1, 1, 5), (4, 1, 3), (1, 3, 5), (3, 2, 10)])
def test_the_interval_is_students_over_each_seeds_mean(shape):
    logs = table(*shape)
    found = score(rows_of(logs))
    assert found[:3] == pytest.approx(students(logs.mean(axis=(0, 1))))
    assert (found.seeds, found.bound) == (shape[2], None)


def test_a_cell_that_lacks_a_seed_keeps_its_weight_and_sets_the_number_of_seeds():
    logs = table(3, 1, 5)
    logs[1, 0, 2] = NAN
    means = np.nanmean(logs, axis=2, keepdims=True)
    spread = np.nanmean(logs - means, axis=(0, 1)).std(ddof=1)
    ends = stats.t.interval(0.95, df=3, loc=means.mean(), scale=spread / math.sqrt(4))
    assert score(rows_of(logs))[:4] == pytest.approx([*np.exp([means.mean(), *ends]), 4])


def test_one_seed_has_a_value_and_no_interval():
    found = score(with_ratios([2.5]))
    assert found[:4] == pytest.approx((2.5, NAN, NAN, 1), nan_ok=True) and found.answer == "undecided"


def test_the_doubt_about_the_tuning_widens_only_the_ratios_to_the_target():
    rows = with_ratios([2, 2, 2], doubt=0.01)
    assert score(rows)[:3] == pytest.approx(2 * np.exp([0, -0.196, 0.196]), rel=1e-4)
    assert score(rows, "seconds_to_target")[:3] == pytest.approx([6, 6, 6])


@pytest.mark.parametrize(
    ("own", "baseline", "limits"),
    [
        (("reached", 4), ("reached", 12), (3, 3, 3)),
        (("reached", 48), ("reached", 12), (THIRD, THIRD, THIRD)),
        (("not reached", 24), ("reached", 12), (THIRD, 0.5, 0.5)),
        (("not reached", 36), ("reached", 12), (THIRD, THIRD, THIRD)),
        (("reached at once", 4), ("reached", 12), (3, 3, INF)),
        (("diverged", 1), ("reached", 12), (THIRD, THIRD, THIRD)),
        (("crashed",), ("reached", 12), (THIRD, THIRD, THIRD)),
        (("reached", 4), ("not reached", 12), (3, 3, INF)),
        (("reached", 4), ("diverged", 12), (3, 3, INF)),
        (("reached", 4), ("diverged",), (THIRD, THIRD, INF)),
        (("reached", 4), ("reached at once", 12), (THIRD, 3, 3)),
        (("not reached", 24), ("not reached", 12), (THIRD, 0.5, INF)),
        (("reached at once", 4), ("reached at once", 12), (THIRD, 3, INF)),
        (("lost",), ("reached", 12), None),
        (("skipped",), ("reached", 12), None),
        (("reached", 4), ("lost",), None),
        (("reached", 4), ("crashed",), None),
    ],
)
@pytest.mark.parametrize("quantity", ["speedup", "steps_ratio"])
def test_the_least_the_counted_and_the_greatest_ratio_of_a_pair(own, baseline, limits, quantity):
    assert QUANTITIES[quantity](row(own, baseline)) == (limits and pytest.approx(limits))


EXACT = (("reached", 6), ("reached", 12))
SHORT = (("not reached", 24), ("reached", 12))
BASELINE_SHORT = (("reached", 3), ("not reached", 12))
LOW, HIGH = 1, 2
"""The places of an interval's ends in what `students` returns."""


def of_pairs(*pairs):
    return score([row(*pair, seed=seed) for seed, pair in enumerate(pairs)])


def test_a_strategys_miss_gives_an_upper_limit_whose_lower_end_counts_the_miss_as_a_third():
    found = of_pairs(EXACT, EXACT, SHORT)
    ends = students(np.log([2, 2, THIRD]))[LOW], students(np.log([2, 2, 0.5]))[HIGH]
    assert found[:3] == pytest.approx([2 ** (1 / 3), *ends]) and found.bound == "under"
    assert math.isnan(found.point)


@pytest.mark.parametrize("pair", [BASELINE_SHORT, (("reached at once", 3), ("reached", 12))])
def test_the_baselines_miss_or_a_crossing_at_the_first_evaluation_gives_a_lower_limit(pair):
    found = of_pairs(EXACT, EXACT, pair)
    assert found[:3] == pytest.approx([16 ** (1 / 3), students(np.log([2, 2, 4]))[LOW], INF])
    assert found.bound == "over"


@pytest.mark.parametrize("pairs", [(EXACT, SHORT, BASELINE_SHORT), [(("diverged", 1), ("diverged", 1))] * 3])
def test_misses_on_both_sides_leave_no_value(pairs):
    found = of_pairs(*pairs)
    assert math.isnan(found.value) and (found.high, found.bound, found.answer) == (INF, "both", "undecided")


def test_a_crash_counts_as_a_third_and_a_lost_job_is_left_out():
    crashed, lost = (of_pairs(EXACT, EXACT, ((outcome,),)) for outcome in ("crashed", "lost"))
    assert crashed == pytest.approx((*students(np.log([2, 2, THIRD])), 3, None))
    assert lost == pytest.approx((2, 2, 2, 2, None))


def test_a_miss_never_looks_like_a_tie():
    even, short = (("reached", 12),), (("not reached", 12),)
    assert of_pairs(*[even] * 100).answer == "tie" and of_pairs(*[even] * 99, short).answer == "undecided"


@pytest.mark.parametrize("change", [{"disturbed": True}, {"engine": "reference"}])
@pytest.mark.parametrize("side", ["own", "baseline"])
def test_seconds_that_do_not_compare_are_left_out_and_steps_stay(side, change):
    pair = row(*EXACT)
    pair = pair._replace(**{side: getattr(pair, side)._replace(**change)})
    assert score([pair]).seeds == 0 and score([pair], "steps_ratio").value == pytest.approx(2)


@pytest.mark.parametrize(
    ("low", "high", "answer"),
    [
        (1.01, 1.2, "faster"),
        (0.9, 0.99, "slower"),
        (0.8, 1.25, "tie"),
        (0.79, 1.1, "undecided"),
        (1, 1.3, "undecided"),
    ],
)
def test_four_answers(low, high, answer):
    assert Estimate(math.sqrt(low * high), low, high, seeds=5).answer == answer


def test_precision_goes_by_the_spread_and_not_by_where_the_interval_lies():
    """The logarithms have a variance of 0.025, and 2.776² × 0.025 / ln(1.1)² is 21.2."""
    spread = np.exp([-0.2, -0.1, 0, 0.1, 0.2])
    assert {seeds_for_precision(with_ratios(at * spread, doubt=at), 0.1) for at in (0.5, 1, 5)} == {22}
    assert seeds_for_precision(with_ratios(spread), 1) == 5


def test_intervals_and_limits_hold_in_simulated_comparisons_and_a_copy_is_rarely_called_different():
    """A small part of the published calibration, which has tuning, plateaus, divergence and added seeds."""
    found = calibrate(each=12)
    total, copies = found.sum(numeric_only=True), found[found["copy"]].sum(numeric_only=True)
    assert total.intervals_that_hold >= 0.93 * total.intervals > 100
    assert total.limits_that_hold >= 0.93 * total.limits > 50
    assert copies.faster + copies.slower <= 0.07 * copies.comparisons
    assert total.faster > 20 and total.slower > 10  # endless intervals would also hold
