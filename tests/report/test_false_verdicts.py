"""Divergence, a busy machine, the luck of tuning and the lack of it: none may give a false "faster" or "slower"."""

import math

import pandas as pd
import pytest

from harness.analysis.contrast import Contrast
from harness.analysis.curves import band
from harness.analysis.outcomes import has_diverged
from harness.analysis.runs import runs_table
from harness.analysis.summary import summarise
from harness.report import notes as limits
from tests.records import record, timed, trial, tuned
from tests.reports import comparisons_of, contents_of, table_of

COLLAPSES = [0.8, 0.85, 0.5, 0.5]
"""Before the target, which is 0.895."""
COLLAPSES_LATE = [0.89, 0.9, 0.9, 0.5]


def compared(records, **more):
    (comparison,) = comparisons_of(records, **more)
    return comparison


def first_table(found):
    """The answer and the speedup, and the notes of the grid that a report opens with."""
    assert table_of("answers", found).notes[1:] == table_of("grid", found).notes[1:-1]
    return table_of("answers", found).rows[0][3:5], table_of("answers", found).notes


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


def test_a_run_that_diverged_before_the_target_is_given_no_time():
    runs = timed("a", [8, 10, 12.5, 9]) + timed("b", [4, 4, 4]) + [record("b", 3, COLLAPSES, 0.01)]
    found = contents_of(tuned(runs))
    cells, notes = first_table(found)
    # The other three seeds alone give 2.50× (1.44–4.35).
    assert cells == ["undecided (1 of 4 runs diverged)", "under 4.36×"]
    assert "b diverged in 1 of 4 runs." in notes and found.verdicts[0].winner is None
    assert summarise(found.comparisons).set_index("series").loc["b", ["reached", "diverged"]].tolist() == [
        3,
        1,
    ]
    assert runs_table(found.comparisons).outcome.tolist()[4:8] == ["reached"] * 3 + ["diverged"]


@pytest.mark.parametrize(
    ("collapsed", "word"), [(1, "faster (1 of 4 runs diverged)"), (2, "diverged (2 of 4 runs)")]
)
def test_runs_that_diverged_after_the_target_are_counted_and_never_win(collapsed, word):
    own = [
        record("b", seed, COLLAPSES_LATE if seed < collapsed else COLLAPSES_LATE[:3], 1) for seed in range(4)
    ]
    found = contents_of(tuned(timed("a", [6] * 4) + own))
    assert first_table(found)[0] == [word, "4.00× (4.00–4.00)"] and found.verdicts[0].winner is None
    assert table_of("speedups", found).rows[1][1] == word


@pytest.mark.parametrize(("not_finite", "word"), [(True, "diverged (2 of 2 runs)"), (False, "failed")])
def test_a_strategy_with_no_finished_run(not_finite, word):
    own = [record("b", seed, [], 1, status="failed", reason="No.", not_finite=not_finite) for seed in (0, 1)]
    found = contents_of(tuned(timed("a", [6, 6]) + own))
    assert first_table(found)[0][0] == table_of("speedups", found).rows[1][1] == word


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
    for text in (
        out,
        *((workdir / "results/adhoc" / name).read_text() for name in ("answers.md", "report.html")),
    ):
        assert "zeroes diverged in 1 of 1 runs." in text


def busy(name, seconds, disturbed):
    runs = timed(name, seconds)
    for run in runs:
        run.disturbed_share = 0.6 if run.seed in disturbed else 0.01
    return runs


def test_a_disturbed_seed_is_left_out_of_the_seconds():
    found = contents_of(tuned(timed("a", [8, 10, 12.5, 9]) + busy("b", [4, 4, 4, 90], {3})))
    cells, notes = first_table(found)
    assert cells == ["faster", "2.50× (1.44–4.35)"] and "busy during 1 of 8 runs" in notes[1]
    assert found.comparisons[0].reached("b") == 4 and runs_table(found.comparisons).outcome[7] == "disturbed"


@pytest.mark.parametrize(("theirs", "own"), [(set(), {0, 1, 2, 3}), ({0}, {1}), ({0, 1, 2, 3},) * 2])
def test_on_a_machine_that_stays_busy_only_steps_and_events_are_compared(theirs, own):
    found = contents_of(tuned(busy("a", [4] * 4, theirs) + busy("b", [40] * 4, own)))
    cells, notes = first_table(found)
    assert cells == ["undecided (machine busy)", "unknown"] and found.verdicts[0].winner is None
    assert notes[-2].endswith("b is 1.00× in steps and 1.00× in events.")
    assert math.isnan(summarise(found.comparisons).epoch_speedup[1])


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
    return Contrast(compared(trials + runs), "b", "a")


@pytest.mark.parametrize(
    ("trial_epochs", "seeds", "finding"),
    [((5.1, 5), 1, "undecided (needs more tuning seeds)"), ((5.1, 5), 30, "slower"), ((15, 5), 1, "slower")],
)
def test_the_interval_allows_for_a_close_choice_between_rates(trial_epochs, seeds, finding):
    pair = tuned_apart(trial_epochs, seeds)
    assert (pair.finding, pair.to_target.value) == (finding, pytest.approx(0.8))


def test_an_untuned_verdict_names_its_rate_and_no_winner():
    found = contents_of(timed("a", [8, 10, 12.5]) + timed("b", [4, 4, 4]))
    cells, notes = first_table(found)
    assert cells[0] == "faster at lr 0.001 (untuned)" and limits.UNTUNED in notes
    assert found.verdicts[0].winner is None and not summarise(found.comparisons).tuned.any()


def test_runs_that_stopped_at_the_target_are_not_timed_to_a_higher_one():
    found = contents_of(timed("a", [8, 8]) + timed("b", [4, 4], stopped_at_target=True))
    assert limits.STOPPED in first_table(found)[1]
    assert [goal.target for goal in found.comparisons[0].other_goals.values()] == [pytest.approx(0.88)]
    assert summarise(found.comparisons)["speedup_at_margin_0.002"].isna().all()


def test_other_margins_count_from_a_given_target():
    comparison = compared(timed("a", [8, 8]), target=0.7)
    assert [goal.target for goal in comparison.other_goals.values()] == pytest.approx([0.703, 0.685])


def test_one_slow_seed_decides_neither_the_equal_time_nor_where_a_curve_starts():
    comparison = compared(timed("a", [3, 3, 300]) + timed("b", [1.5, 1.5, 150]))
    assert comparison.equal_time == pytest.approx(3) and comparison.at_equal_time("b")[0] == pytest.approx(
        0.9
    )
    curves = [[(1, 0.5), (2, 0.9)], [(1, 0.6), (2, 0.9)], [(50, 0.5), (100, 0.9)]]
    assert band(curves, "x", "y", hold=True).iloc[0][["x", "y"]].tolist() == [1, 0.55]


def test_runs_under_the_earlier_rule_for_equal_times_are_not_pooled_with_later_ones():
    runs = timed("a", [8, 8]) + timed("a", [4, 4], earlier_tie_rule=True)
    found = contents_of(runs)
    assert [limits.EARLIER_TIE_RULE in each.caveats for each in found.verdicts] == [False, True]


def test_runs_with_replayed_memory_are_not_pooled_with_later_ones():
    found = contents_of(timed("a", [8, 8]) + timed("a", [4, 4], replayed_memory=True))
    assert [limits.REPLAYED_MEMORY in each.caveats for each in found.verdicts] == [False, True]
