"""The grid: its cells, what it sets in bold, and its means."""

import math
from functools import partial

import pytest

from harness.report.formats import markdown
from harness.report.latex import tabular
from tests.records import control, failed, record, timed, trial, tuned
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
        ["d", "m", "1.00×", "2.00×"],
        ["d", "n", "1.00×", "8.00×"],
        ["geometric mean", "", "1.00×", "4.00×"],
    ]
    assert table.bold == {(0, 3), (1, 3), (2, 3)}
    assert "| **4.00×** |" in markdown(table) and tabular(table, found.labels).count(r"\textbf") == 3


def test_a_limit_is_not_left_out_of_the_mean():
    """On `n`, the runs of `b` end after 15 seconds without reaching the target."""
    found = race({"m": [4, 5, 6.25], "n": [None] * 3}, budget=15)
    cell, mean = data_of("grid", found).query("method == 'b'").to_dict("records")[1:]
    assert [row["bound"] for row in (cell, mean)] == ["under"] * 2 and math.isnan(mean["value"])
    assert [cell["value_limit"], mean["value_limit"]] == pytest.approx([10 / 15, math.sqrt(2 * 10 / 15)])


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
    table = table_of("grid", contents_of(tuned(timed("a", [6] * 3) + late + failed("c"))))
    assert [cell.endswith("†") for cell in table.rows[0][2:]] == [False, True, True] and not table.bold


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
    assert table.rows[-1][3:] == ["1.00×", "2.00× (1.96–2.04) [2 of 3]", "–"] and max(table.bold)[0] < 3


def test_the_other_grids():
    def runs(model, **more):
        return [
            record(name, seed, [0.8, best + seed / 100], seconds, loss=loss + seed / 100, model=model, **more)
            for name, best, seconds, loss in (("a", 0.9, 4, 0.49), ("b", 0.85, 1, 0.39))
            for seed in range(3)
        ]

    found = contents_of(tuned(runs("m") + runs("n", stopped_at_target=True)))
    epoch, loss, accuracy = (table_of(f"grid_{name}", found) for name in ("epoch", "loss", "accuracy"))
    assert epoch.rows[0][3] == "4.00×" and epoch.bold == {(0, 3), (1, 3), (2, 3)}
    assert [row[3] for row in loss.rows] == ["0.80 (0.79–0.81)"] * 3 and loss.bold == {(0, 3)}
    assert accuracy.rows[0][2:] == ["0.9000 ± 0.0100", "0.8500 ± 0.0100"] and accuracy.bold == {(0, 2)}
    assert accuracy.rows[2] == ["mean", "", "0.9000", "0.8500"]


def test_a_mean_accuracy_goes_by_the_rows_that_have_one():
    runs = [run for model in "mno" for run in timed("a", [4], model=model)]
    runs += timed("b", [2], model="m") + timed("b", [2], model="n") + failed("b", model="o")
    assert table_of("grid_accuracy", contents_of(runs)).rows[-1][2:] == ["0.8900", "0.8900† [2 of 3]"]


def test_many_methods_go_down_the_page():
    runs = [run for number in range(1, 8) for run in timed(f"s{number}", [8 / number])]
    table = table_of("grid", contents_of(runs))
    assert table.headings == ["method", "d, m"] and table.rows[6] == ["s7", "7.00×"]


def test_a_lone_strategy_has_no_grid_and_a_lone_row_has_only_that_of_the_speedups():
    assert not contents_of(timed("a", [1, 2])).grids
    assert [kind.stem for kind in race({"m": [4, 4, 4]}).grids] == ["grid"]
