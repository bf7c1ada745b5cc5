"""The referee on real runs whose answer is known. `pytest tests/benchmarks/test_referee.py --benchmark-only -s`."""

import time
from dataclasses import replace

import pytest
from scipy import stats

import harness
from harness.analysis.comparison import read_comparisons
from harness.analysis.contrast import Contrast
from harness.report.hardware import machines
from harness.report.tables import with_interval
from harness.store.folders import Folders

SEEDS, MARKS = 5, 2


class Twin(harness.Strategy):
    """`fixed` under another name."""

    name = "twin"

    def next_end(self, start):
        return start + harness.BASE_SIZE


class Sleepy(Twin):
    """Before each mark it sleeps half as long as its steps took. A sleep after every step would slow the next too."""

    name = "sleepy"

    def prepare(self, context):
        self._owed, self._events = 0.0, len(context.events)

    def next_end(self, start):
        self._began = time.perf_counter()
        return super().next_end(start)

    def observe(self, batch):
        self._owed += (time.perf_counter() - self._began) / 2
        if batch.start * MARKS // self._events < batch.end * MARKS // self._events:
            time.sleep(self._owed)
            self._owed = 0.0


def swept(out, **settings):
    harness.run(out=out, models="jodie", **settings)
    [comparison] = read_comparisons(Folders.of_suite(out, "adhoc"))
    print("\n" + machines(comparison.finished(comparison.baseline)))
    return comparison


@pytest.mark.parametrize(
    ("copy", "truth", "comparisons"), [(Twin, 1, 12), (Sleepy, 1 / 1.5, 6)], ids=["twin", "sleepy"]
)
def test_a_copy_gets_the_speedup_that_it_has(benchmark, tmp_path, copy, truth, comparisons):
    settings = {"strategies": ["fixed", copy], "seeds": comparisons * SEEDS, "pilots": 3, "quiet": True}
    settings |= {"lr": 0.003, "epochs": 8, "evals_per_epoch": MARKS, "eval_batch": 900}
    whole = benchmark.pedantic(swept, (tmp_path,), settings, rounds=1)
    apart = [
        replace(whole, runs={name: runs[first : first + SEEDS] for name, runs in whole.runs.items()})
        for first in range(0, comparisons * SEEDS, SEEDS)
    ]
    *pairs, pooled = (Contrast(comparison, copy.name, "fixed") for comparison in [*apart, whole])
    words = [sum(pair.answer == word for pair in pairs) for word in ("faster", "slower", "tie", "undecided")]
    covered = sum(pair.to_target.low <= truth <= pair.to_target.high for pair in pairs)
    print(*(with_interval(pair.to_target) for pair in pairs), sep="; ")
    print(f"| {truth:.2f} | {covered} of {comparisons} | {' / '.join(map(str, words))} ", end="")
    print(f"| {with_interval(pooled.to_target)}, {pooled.answer} |")
    assert stats.binomtest(comparisons - covered, comparisons, 0.05, alternative="greater").pvalue > 0.01
    assert (pooled.answer == "slower") == (truth < 1)


def test_the_answer_on_askubuntu_does_not_depend_on_the_marks(benchmark, tmp_path):
    def at_each():
        settings = {
            "datasets": "askubuntu-a2q",
            "strategies": ["fixed", "fixed:size=2400"],
            "seeds": 5,
            "epochs": 5,
        }
        return {n: swept(tmp_path / str(n), evals_per_epoch=n, quiet=True, **settings) for n in (1, 2, 4)}

    comparisons = benchmark.pedantic(at_each, rounds=1)
    pairs = [Contrast(comparison, "fixed:size=2400", "fixed") for comparison in comparisons.values()]
    for marks, pair in zip(comparisons, pairs, strict=True):
        print(
            f"| {marks} | {pair.comparison.target:.4f} | {with_interval(pair.to_target)} | {pair.finding} |"
        )
    print(f"Floor: {comparisons[1].floor:.4f}")
    assert [comparison.target for comparison in comparisons.values()] == pytest.approx(
        [comparisons[1].target] * 3, abs=0.005
    )
    assert {pair.answer for pair in pairs} in ({"slower"}, {"faster"})
