import math

import numpy as np
import pytest

from harness.analysis.answers import answer, seeds_for_precision, seeds_to_decide
from harness.analysis.estimator import Cost, Estimate, exact, speedup, t_limit
from tests import calibration


def within(budget, times):
    return {
        seed: Cost(time, time) if time <= budget else Cost(budget, math.inf)
        for seed, time in enumerate(times)
    }


def test_with_no_miss_the_interval_is_students_on_paired_log_ratios():
    found = speedup(exact({0: 10, 1: 40, 2: 160, 3: 1}), exact({0: 10, 1: 20, 2: 40}))
    half = 4.302653 * math.log(2) / math.sqrt(3)
    assert found[:4] == pytest.approx((2, 2 * math.exp(-half), 2 * math.exp(half), 3))


def test_misses_do_not_pull_the_ratio_toward_one_as_their_budgets_would():
    rng = np.random.default_rng(0)
    baseline, slower = rng.lognormal(np.log([[1], [1.5]]), 0.3, (2, 400))
    found = speedup(within(99, baseline), within(1.6, slower))
    whole, capped = (
        speedup(within(99, baseline), within(99, times)) for times in (slower, slower.clip(max=1.6))
    )
    assert found.misses > 140 and found.value == pytest.approx(whole.value, rel=0.02)
    assert found.low < whole.value < found.high < capped.low


def test_swapping_the_series_inverts_the_interval():
    a, b = within(9, [1, 2, 3, 2, 1, 2]), within(5, [2, 3, 9, 4, 3, 3])
    there, back = speedup(a, b), speedup(b, a)
    assert there[:3] == pytest.approx([1 / back.value, 1 / back.high, 1 / back.low], rel=1e-3)


def test_crossings_before_the_first_mark_bound_from_the_other_side():
    found = speedup(exact(dict.fromkeys(range(3), 8)), dict.fromkeys(range(3), Cost(0, 2)))
    assert (found.bound, found.low, found.high, answer(found)) == (
        "over",
        pytest.approx(4),
        math.inf,
        "faster",
    )


@pytest.mark.parametrize("misses", range(1, 6))
def test_misses_never_make_a_tie(misses):
    times = within(10, [9, 9.5, 9.2, 9.7, 9.1][misses:] + [99] * misses)
    assert answer(speedup(times, times)) == "undecided"


@pytest.mark.parametrize(
    ("low", "high", "word"),
    [
        (1.01, 1.2, "faster"),
        (0.9, 0.99, "slower"),
        (0.8, 1.25, "tie"),
        (0.79, 1.1, "undecided"),
        (1, 1.3, "undecided"),
    ],
)
def test_four_answers(low, high, word):
    assert answer(Estimate(math.sqrt(low * high), low, high, seeds=5)) == word


@pytest.mark.parametrize("ratio", [0.6, 0.9, 1, 1.1, 1.3])
def test_the_seeds_that_it_would_take_are_the_fewest_that_decide(ratio):
    def over(seeds):
        half = t_limit(seeds) * 0.6 / math.sqrt(seeds)
        return Estimate(ratio, ratio / math.exp(half), ratio * math.exp(half), seeds)

    needed = seeds_to_decide(over(3))
    assert answer(over(needed - 1)) == "undecided" != answer(over(needed))


def test_precision_goes_by_the_width_and_not_by_where_the_interval_lies():
    assert {seeds_for_precision(Estimate(at, at / 1.3, at * 1.3, 5), 0.15) for at in (0.2, 1, 5)} == {18}
    assert seeds_for_precision(Estimate(0.5, 0, 0.9, 5, 5, "under"), 0.15) == 5


def test_intervals_cover_the_truth_through_tuning_plateaus_divergence_and_added_seeds():
    """A tenth of the published simulation."""
    rows = calibration.calibrate(each=20)
    assert max(row["missed"] for row in rows) > 0.8 and max(row["seeds"] for row in rows) > 20
    assert sum(row["covered"] for row in rows) >= 0.93 * sum(row["intervals"] for row in rows) > 400
