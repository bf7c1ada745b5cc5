import math

import numpy as np
import pytest

from harness.analysis.crossing import Cost, Goal, levels
from tests.records import record


def curve(results, epochs=None):
    run = record("a", 0, list(results), 1)
    for point, epoch in zip(run.curve, [] if epochs is None else epochs, strict=False):
        point.epoch = point.train_seconds = float(epoch)
    return run


def plain_levels(epochs, results):
    """For marks at eighths of an epoch: each eighth takes the result of the mark that ends it, or the next."""
    eighths = np.round(epochs * 8).astype(int)
    owners = np.searchsorted(eighths, np.arange(1, eighths[-1] + 1))
    found = []
    for mark, eighth in enumerate(eighths):
        start = min(eighth, max(eighths[-1] - 8, 0))
        others = [results[owner] for owner in owners[start : start + 8] if owner != mark]
        at_end = np.interp(start // 8 + 1, epochs, results)
        found.append(min(results[mark], np.mean(others or results[max(mark - 1, 0)]), at_end))
    return found


@pytest.mark.parametrize("seed", range(30))
def test_levels_agree_with_a_plain_reference(seed):
    rng = np.random.default_rng(seed)
    epochs = rng.integers(1, 12 if seed % 2 else 3, rng.integers(1, 14)).cumsum() / 8
    results = rng.random(len(epochs))
    assert levels(curve(results, epochs), "held") == pytest.approx(plain_levels(epochs, results))


@pytest.mark.parametrize("marks", [1, 2, 8])
def test_no_spike_sets_a_target_or_crosses_one(marks):
    for place in range(4 * marks):
        results = np.where(np.arange(4 * marks) == place, 0.99, 0.7)
        run = curve(results, np.arange(1, 4 * marks + 1) / marks)
        assert Goal.set_by([run], "held").target == pytest.approx(0.695)
        assert Goal(0.71).cost(run).missed and not Goal(0.71, "first").cost(run).missed


def test_a_swing_in_every_epoch_gives_one_target_wherever_the_marks_fall():
    def target(marks, crossing):
        epochs = np.arange(1, 4 * marks + 1) / marks
        return Goal.set_by([curve(0.68 + 0.12 * np.sin(np.pi * epochs) ** 2, epochs)], crossing).target

    assert [target(marks, "held") for marks in (1, 2, 4)] == pytest.approx([0.675] * 3)
    assert [target(marks, "first") for marks in (1, 2)] == pytest.approx([0.675, 0.795])


def test_a_crossing_is_interpolated_and_one_at_the_first_mark_is_a_bound():
    run = curve([0.5, 0.7, 0.9, 0.9])
    assert Goal(0.75).cost(run) == pytest.approx((2.25, 2.25))
    assert Goal(0.75).cost(run, "steps") == pytest.approx((22.5, 22.5))
    assert Goal(0.75, "first").cost(run) == (3, 3) and Goal(0.4).cost(run) == (0, 1)
    assert Goal(0.95).cost(run) == (4, math.inf)


def test_a_run_that_ends_over_the_target_unconfirmed_has_missed_only_so_far():
    assert Goal(0.8).cost(curve([0.5, 0.6, 0.9])) == Cost(2, math.inf)


@pytest.mark.parametrize("seed", range(20))
def test_a_run_that_stops_when_settled_measures_what_the_whole_run_does(seed):
    rng, epochs = np.random.default_rng(seed), np.arange(1, 41) / 4
    results, seconds = 0.9 - 0.3 / (1 + epochs) ** 2 + rng.normal(0, 0.01, 40), rng.uniform(0, 6)
    goal, whole = Goal(0.87), curve(results, epochs)
    short = next(run for end in range(1, 40) if goal.is_settled(run := curve(results[:end], epochs), seconds))
    assert goal.cost(short) == pytest.approx(goal.cost(whole))
    until = int(np.searchsorted(epochs, seconds)) + 1
    assert goal.attained(short)[:until] == pytest.approx(goal.attained(whole)[:until])
