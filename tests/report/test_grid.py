"""The grid: its cells, what it sets in bold, and its means."""

import math
from functools import partial

import numpy as np
import pytest
from rich.console import Console

from harness.analysis.estimator import Estimate, exact, geometric_mean, speedup
from harness.report.formats import markdown
from harness.report.latex import tabular
from harness.table import show
from tests.records import control, record, timed, trial, tuned
from tests.reports import contents_of, data_of, table_of

BASE = [8, 10, 12.5]


def race(seconds, tune=tuned, **more):
    """`seconds` has those of `b` for each model, where `a` takes BASE."""
    runs = [
        run
        for model, own in seconds.items()
        for name, times in (("a", BASE), ("b", own))
        for run in timed(name, times, model=model, **more)
    ]
    return contents_of(tune(runs), target=0.895)


def bold(table):
    return sorted(table.rows[row][column] for row, column in table.bold)


def test_cells_and_their_geometric_mean():
    found = race({"m": [4, 5, 6.25], "n": [1, 1.25, 1.5625]})
    table = table_of("grid", found)
    assert table.headings == ["dataset", "model", "a", "b"]
    assert table.rows == [
        ["d", "m", "1.00×", "2.00× (2.00–2.00)"],
        ["d", "n", "1.00×", "8.00× (8.00–8.00)"],
        ["geometric mean", "", "1.00×", "4.00× (4.00–4.00)"],
    ]
    assert table.bold == {(0, 3), (1, 3), (2, 3)}
    assert (
        "| **4.00× (4.00–4.00)** |" in markdown(table) and tabular(table, found.labels).count(r"\textbf") == 3
    )


@pytest.mark.parametrize(
    ("other", "cell", "mean"),
    [
        ([None] * 3, "under 0.35×", "under 0.84×"),
        ([None], "under 0.16×", "under 0.57×"),
    ],
)
def test_a_bounded_loss_is_not_left_out_of_the_mean(other, cell, mean):
    """The first bound is 10 / 50 times 1.7408, and the mean is the root of twice that."""
    found = race({"m": [4, 5, 6.25], "n": other})
    assert [row[3] for row in table_of("grid", found).rows[1:]] == [cell, mean]
    last = data_of("grid", found).iloc[-1]
    assert (
        math.isnan(last.value)
        and last.bound == "under"
        and last.limit == pytest.approx(float(mean[6:-1]), abs=0.01)
    )


def test_opposite_bounds_or_an_unknown_cell_leave_the_mean_unknown():
    under, over = Estimate(0.2, 0, 0.3, 3, bound="under"), Estimate(5, 4, math.inf, 3, bound="over")
    assert math.isnan(geometric_mean([under, over]).value)
    assert math.isnan(geometric_mean([Estimate(2, 1, 3, 3), Estimate(math.nan)]).value)
    assert geometric_mean([over, Estimate(1, 1, 1, 3)])[1:3] == (pytest.approx(2), math.inf)


def test_the_interval_of_a_mean_covers_the_truth():
    rng, covered, widths = np.random.default_rng(0), [], []
    for _ in range(400):
        truths, seeds, spreads = rng.normal(0, 1, 5), rng.integers(3, 11, 5), rng.uniform(0.05, 0.5, 5)
        cells = [
            speedup(
                exact(dict(enumerate(rng.lognormal(truth, spread, n)))), exact(dict.fromkeys(range(n), 1))
            )
            for truth, n, spread in zip(truths, seeds, spreads, strict=True)
        ]
        mean = geometric_mean(cells)
        covered.append(mean.low <= math.exp(truths.mean()) <= mean.high)
        widths.append(mean.margin / np.mean([cell.margin for cell in cells]))
    assert np.mean(covered) >= 0.95 and np.mean(widths) < 0.6


@pytest.mark.parametrize(
    ("seconds", "tune", "expected"),
    [
        ([4, 4, 4], tuned, ["2.50× (1.44–4.35)"]),
        ([40, 40, 40], tuned, ["1.00×"]),
        ([8, 8, 8], tuned, []),
        ([4], tuned, []),
        ([4, 4, 4], list, []),
    ],
    ids=["faster", "the baseline is best", "undecided", "one seed", "untuned"],
)
def test_bold_needs_evidence(seconds, tune, expected):
    assert bold(table_of("grid", race({"m": seconds}, tune))) == expected


def test_the_higher_of_two_estimates_that_overlap_is_not_bold():
    runs = timed("a", [30] * 3) + timed("b", [2, 3, 4]) + timed("c", [3, 2.5, 4])
    assert bold(table_of("grid", contents_of(tuned(runs)))) == []


def test_diverged_and_failed_runs_are_marked_and_never_bold():
    late = [record("b", seed, [0.89, 0.9, 0.9, 0.5][: 3 + (seed == 0)], 1) for seed in range(3)]
    broken = [record("c", 0, [], 1, status="failed", reason="No.")]
    table = table_of("grid", contents_of(tuned(timed("a", [6] * 3) + late + broken)))
    assert table.rows == [["d", "m", "1.00×", "4.00× (4.00–4.00)†", "failed"]] and not table.bold


def test_the_best_fixed_batch_is_one_column_whatever_its_size_and_even_where_it_is_the_baseline():
    runs = []
    for model, best in (("m", "fixed:size=200"), ("n", "fixed"), ("o", "fixed:size=50")):
        for spec in ("fixed", "fixed:size=200", "fixed:size=50"):
            runs.append(trial(spec, 0.001, [0.89, 0.9, 0.9], 1 if spec == best else 5, model=model))
        runs += timed("fixed", [8] * 3, model=model) + timed("b", [8] * 3, model=model)
        runs += timed(best, [4] * 3, partial(control, "best", None), model=model) * (best != "fixed")
        runs += timed("fixed:size=7", [9] * 3, partial(control, "frontier", None), model=model)
    table = table_of("grid", contents_of(runs))
    assert table.headings[2:] == ["fixed", "b", "best fixed"]
    assert [row[-1][:5] for row in table.rows] == ["2.00×", "1.00×", "2.00×", "1.59×"]
    assert table_of("grid", contents_of(runs, series=["b"])).headings[2:] == ["fixed", "b"]


def test_a_mean_that_lacks_rows_says_so_and_other_baselines_are_named():
    runs = [
        run for model in "mn" for run in timed("a", [4] * 2, model=model) + timed("b", [2] * 2, model=model)
    ]
    runs += timed("z", [4] * 2, model="o") + timed("c", [1] * 2, model="o") + timed("a", [1], model="alone")
    table = table_of("grid", contents_of(tuned(runs)))
    assert table.headings == ["dataset", "model", "baseline is", "baseline", "b", "c"]
    assert [row[2] for row in table.rows] == ["a", "a", "z", ""]
    assert table.rows[-1][3:] == ["1.00×", "2.00× (2.00–2.00) [2 of 3]", "–"] and max(table.bold)[0] < 3


def test_the_other_grids():
    def runs(model, **more):
        return [
            record(name, seed, [0.8, best + seed / 100], seconds, loss=loss + seed / 100, model=model, **more)
            for name, best, seconds, loss in (("a", 0.9, 4, 0.49), ("b", 0.85, 1, 0.39))
            for seed in range(3)
        ]

    found = contents_of(tuned(runs("m") + runs("n", stopped_at_target=True)))
    epoch, loss, accuracy = (table_of(f"grid_{name}", found) for name in ("epoch", "loss", "accuracy"))
    assert epoch.rows[0][3] == "4.00× (4.00–4.00)" and epoch.bold == {(0, 3), (1, 3), (2, 3)}
    assert [row[3] for row in loss.rows] == ["80.0%"] * 3 and loss.bold == {(0, 3)}
    assert accuracy.rows[0][2:] == ["0.9000 ± 0.0248", "0.8500 ± 0.0248"] and accuracy.bold == {(0, 2)}
    assert accuracy.rows[2] == ["mean", "", "0.9000", "0.8500"]


def test_many_methods_go_down_the_page():
    runs = [run for number in range(1, 8) for run in timed(f"s{number}", [8 / number])]
    table = table_of("grid", contents_of(runs))
    assert table.headings == ["method", "d, m"] and table.rows[6] == ["s7", "7.00×"]


def test_a_lone_strategy_has_no_grid():
    assert "grid" not in contents_of(timed("a", [1, 2])).sections


def test_a_narrow_terminal_turns_a_table_and_breaks_no_number():
    table = table_of("speedups", race({"m": [4, 4, 4]}))
    console = Console(width=60, record=True)
    show(table, console)
    assert {word for row in table.rows for cell in row for word in cell.split()} <= {
        *console.export_text().split()
    }
