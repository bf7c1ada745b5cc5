"""Divergence, a busy machine, the luck of tuning and the lack of it: none may give a false "faster" or "slower"."""

import math

import pandas as pd
import pytest

from harness.analysis.curves import band
from harness.analysis.exports import runs_table
from harness.analysis.outcomes import has_diverged
from harness.analysis.ranking import winner_of
from harness.analysis.summary import result
from harness.report import notes
from tests.records import failed, record, timed, trial, tuned
from tests.reports import cells_under, comparisons_of, contents_of, rows_by_series, table_of

COLLAPSES = [0.8, 0.85, 0.5, 0.5]
"""Before the target, which is 0.895."""
COLLAPSES_LATE = [0.89, 0.9, 0.9, 0.5]


@pytest.mark.parametrize(
    ("aps", "validated", "diverged"),
    [
        (COLLAPSES, 9000, True),
        ([0.9, 0.9, 0.9, 0.75], 9000, True),
        ([0.9, 0.9, 0.9, 0.75], 50, False),  # within the noise of so few events
        ([0.58, 0.5], 9000, True),
        ([0.9, 0.9, 0.85], 9000, False),
        ([0.7, 0.95, 0.7, 0.7], 9000, False),  # one lucky evaluation
        ([0.9, 0.9, 0.5, 0.9], 9000, False),
        ([0.9, 0.9, 0.7, 0.75, 0.85, 0.9], 9000, True),  # it had to learn again
        ([0.51, 0.49, 0.5], 9000, False),  # there was nothing to learn
    ],
)
def test_which_curves_have_diverged(aps, validated, diverged):
    assert has_diverged(record("a", 0, aps, 1, data={"train_end": 0, "val_end": validated})) == diverged


def test_a_run_that_diverged_early_is_not_fast():
    runs = timed("a", [8, 10, 12.5, 9]) + timed("b", [4, 4, 4]) + [record("b", 3, COLLAPSES, 0.01)]
    found = contents_of(tuned(runs))
    row = rows_by_series(found).loc["b"]
    # The other three seeds alone give 2.50× (1.44–4.35).
    assert (row.verdict, row.reached, row.diverged) == ("undecided", 3, 1)
    assert row.speedup == pytest.approx((2.5**3 / 3) ** 0.25)
    assert runs_table(found.comparisons).outcome.tolist()[4:8] == ["reached"] * 3 + ["diverged"]
    assert notes.CAPPED in table_of("speedups", found).notes


@pytest.mark.parametrize(("collapsed", "verdict"), [(1, "faster"), (5, "diverged")])
def test_runs_that_diverged_after_the_target_are_counted_and_never_win(collapsed, verdict):
    own = [
        record("b", seed, COLLAPSES_LATE if seed < collapsed else COLLAPSES_LATE[:3], 1) for seed in range(10)
    ]
    found = contents_of(tuned(timed("a", [6] * 10) + own))
    row = rows_by_series(found).loc["b"]
    assert (row.verdict, row.diverged) == (verdict, collapsed) and winner_of(found.comparisons[0]) is None
    assert row.speedup == pytest.approx(4 ** (1 - collapsed / 10) / 3 ** (collapsed / 10))


@pytest.mark.parametrize(
    ("fault", "verdict", "speedup"),
    [
        ({"not_finite": True}, "diverged", 1 / 3),
        ({"crashed": True}, "failed", 1 / 3),
        ({}, "failed", math.nan),
    ],
)
def test_a_strategy_with_no_finished_run(fault, verdict, speedup):
    row = rows_by_series(contents_of(timed("a", [6, 6]) + failed("b", **fault))).loc["b"]
    assert (row.verdict, row.speedup) == (verdict, pytest.approx(speedup, nan_ok=True))


ZEROES = """
from harness import Strategy

class Zeroes(Strategy):
    name = "zeroes"
    def prepare(self, context): self._weights = context.weights
    def next_end(self, start): return start + 900
    def begin_epoch(self, epoch):
        for weight in self._weights.values() if epoch.number == 4 else ():
            weight.data.zero_()
"""


def test_a_strategy_that_zeroes_its_weights_in_its_fifth_epoch_is_reported_as_diverged(workdir, cli):
    (workdir / "zeroes.py").write_text(ZEROES)
    cell = "--model jodie:width=16,time_width=8 --lr 0.01 --plugin zeroes.py --threads 1"
    status, out, _ = cli(f"run {cell} --strategy fixed --strategy zeroes --epochs 6 --evals-per-epoch 1")
    rows = pd.read_csv("results/adhoc/speedups.csv")
    assert (status, rows.verdict.tolist(), rows.diverged.tolist()) == (0, ["baseline", "diverged"], [0, 1])
    assert "diverged" in out


def busy(name, seconds, disturbed):
    runs = timed(name, seconds)
    for run in runs:
        run.disturbed_share = 0.6 if run.seed in disturbed else 0.01
    return runs


def test_a_disturbed_seed_is_left_out_of_the_seconds_and_stays_in_the_steps():
    [comparison] = comparisons_of(timed("a", [8, 10, 12.5, 9]) + busy("b", [4, 4, 4, 90], {3}))
    row = result(comparison, "b")
    assert (row["verdict"], row["reached"], row["disturbed"]) == ("faster", 4, 1)
    assert (
        row["speedup"][:4] == pytest.approx((2.5, 1.436, 4.352, 3), abs=1e-3)
        and row["steps_ratio"].seeds == 4
    )


@pytest.mark.parametrize(("of_a", "of_b"), [(set(), {0, 1, 2, 3}), ({0, 1}, {2, 3}), ({0, 1, 2, 3},) * 2])
def test_on_a_machine_that_stays_busy_steps_and_events_give_the_answer(of_a, of_b):
    longer = busy("b", [40] * 4, of_b)
    for point in (point for run in longer for point in run.curve):
        point.steps, point.events = point.steps // 5, point.events * 2
    found = contents_of(tuned(busy("a", [4] * 4, of_a) + longer))
    row, table = rows_by_series(found).loc["b"], table_of("speedups", found)
    assert row.verdict == "undecided" and math.isnan(row.speedup) and math.isnan(row.epoch_speedup)
    assert (row.steps_ratio, row.events_ratio) == pytest.approx((5, 0.5))
    assert [cells_under(heading, table)[1] for heading in ("in steps", "in events")] == ["5.00×", "0.50×"]
    assert "speedup" not in table.headings and winner_of(found.comparisons[0]) is None


def test_runs_on_an_unwatched_machine_say_so():
    for unwatched in (False, True):
        found = contents_of(timed("a", [8, 8]) + timed("b", [4, 4], unwatched=unwatched))
        assert [notes.UNWATCHED in table_of(stem, found).notes for stem in ("speedups", "grid")] == [
            unwatched
        ] * 2


def passing(epochs):
    return [min(0.9, 0.895 + 0.002 * (epoch - epochs)) for epoch in range(1, 21)]


def tuned_apart(trial_epochs, seeds):
    """`b` needs a quarter more than `a` in every seed. Its trials say how sure its other learning rate is."""
    trials = [
        trial(name, lr, passing(epochs), seed=1000 + seed)
        for name, own in (("a", (4, 12)), ("b", trial_epochs))
        for lr, epochs in zip((0.001, 0.003), own, strict=True)
        for seed in range(seeds)
    ]
    needs = [3, 3.5, 4, 4.5, 5.5] * 2
    runs = [record("a", seed, passing(epochs), 1) for seed, epochs in enumerate(needs)]
    runs += [record("b", seed, passing(1.25 * epochs), 1, lr=0.003) for seed, epochs in enumerate(needs)]
    return result(*comparisons_of(trials + runs), "b")


@pytest.mark.parametrize(
    ("trial_epochs", "seeds", "finding"),
    [((5.1, 5), 1, "undecided"), ((5.1, 5), 30, "slower"), ((15, 5), 1, "slower")],
)
def test_the_interval_allows_for_a_close_choice_between_rates(trial_epochs, seeds, finding):
    row = tuned_apart(trial_epochs, seeds)
    assert (row["verdict"], row["speedup"].value) == (finding, pytest.approx(0.8))


@pytest.mark.parametrize(("tune", "winner"), [(list, None), (tuned, "b")])
def test_only_tuned_strategies_have_a_winner(tune, winner):
    found = contents_of(tune(timed("a", [8, 10, 12.5]) + timed("b", [4, 4, 4])))
    assert rows_by_series(found).verdict.tolist() == ["baseline", "faster"]
    assert winner_of(found.comparisons[0]) == winner
    assert (notes.UNTUNED in table_of("speedups", found).notes) == (winner is None)


def test_one_slow_seed_does_not_decide_where_a_curve_starts():
    curves = [[(1, 0.5), (2, 0.9)], [(1, 0.6), (2, 0.9)], [(50, 0.5), (100, 0.9)]]
    assert band(curves, "x", "y", hold=True).iloc[0][["x", "y"]].tolist() == [1, 0.55]


@pytest.mark.parametrize(
    ("rule", "note"),
    [("earlier_tie_rule", notes.EARLIER_TIE_RULE), ("replayed_memory", notes.REPLAYED_MEMORY)],
)
def test_runs_that_an_earlier_release_evaluated_are_not_pooled_with_later_ones(rule, note):
    found = contents_of(timed("a", [8, 8]) + timed("a", [4, 4], **{rule: True}))
    assert [note in table.notes for table in found.sections["speedups"].tables] == [False, True]
