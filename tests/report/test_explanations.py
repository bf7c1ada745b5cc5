"""The tables behind a verdict: tuning, the matched control, and where accuracy is lost."""

import math
from functools import partial

import pytest

from harness.report import notes
from tests.records import control, record, timed, trial, tuned
from tests.reports import contents_of, data_of, rows_by_series, table_of

MATCHED = "fixed:size=2000 (matched to cascade)"


def test_chosen_rates_and_their_edges():
    curves = {
        "fixed": [[0.7], [0.8], [0.75]],
        "cascade": [[0.7, 0.7], [0.7, 0.75], [0.7, 0.8]],
        "fixed:size=200": [[0.7], [0.85], []],
    }
    trials = [
        trial(spec, lr, aps, status="ok" if aps else "failed")
        for spec, own in curves.items()
        for lr, aps in zip((0.001, 0.003, 0.01), own, strict=True)
    ]
    runs = [
        record("fixed", 0, [0.9], 1, lr=0.003),
        record("cascade", 0, [0.9], 1, lr=0.01),
        control("best", None, "fixed:size=200", 0, [0.9], 1, lr=0.003),
        control("matched", "cascade", "fixed:size=2000", 0, [0.9], 1, lr=0.01),
    ]
    found = contents_of(trials + runs, design={"crossing": "first"})
    table = table_of("tuning", found)
    assert table.rows == [
        ["fixed", "0.7000", "0.8000", "0.7500", "0.003"],
        ["cascade", "0.7000", "0.7500", "0.8000", "0.01 (edge)"],
        ["fixed:size=200", "0.7000", "0.8500", "failed", "0.003"],
    ]
    assert rows_by_series(found).grid_edge.tolist() == ["", "learning rate", "batch size", ""]
    data = data_of("tuning", found)
    assert [data.index[data[flag]].tolist() for flag in ("chosen", "at_edge", "best_fixed")] == [
        [1, 5, 7],
        [5],
        [7],
    ]


def test_a_strategy_whose_trials_all_failed_has_no_rate():
    found = contents_of([trial("a", 0.1, [], status="failed"), record("a", 0, [0.9], 1)])
    assert table_of("tuning", found).rows == [["a", "failed", ""]]


def test_trials_for_time_show_their_seconds():
    curves = {0.001: [0.8, 0.85, 0.85], 0.01: [0.89, 0.9, 0.9], 0.1: [0.7, 0.99, 0.7]}
    trials = [trial("a", lr, aps) for lr, aps in curves.items()]
    found = contents_of([*trials, record("a", 0, [0.9], 1, lr=0.01)])
    assert table_of("tuning", found).rows == [["a", "0.8500", "1.50 s", "0.7000", "0.01"]]


@pytest.mark.parametrize(
    ("seconds", "cell", "verdict"),
    [
        ([8, 10, 12.5], "2.50× (1.44–4.35)", "faster"),
        ([4, 5, 6.25], "1.25× (0.72–2.18)", "undecided"),
        ([1.6, 2, 2.5], "0.50× (0.33–0.87)", "slower"),
        ([None] * 3, "≥ 12.50× (12.50–∞)", "faster"),
        ([8], "2.00×", "undecided"),
    ],
)
def test_the_adaptive_strategy_against_its_matched_control(seconds, cell, verdict):
    records = timed("fixed", [100] * 3) + timed("cascade", [4] * 3)
    records += timed("fixed:size=2000", seconds, partial(control, "matched", "cascade"))
    found = contents_of(tuned(records))
    (row,) = table_of("controls", found).rows
    assert (notes.LIMITS in table_of("controls", found).notes) == (None in seconds)
    assert row[:4] == ["cascade", MATCHED, verdict, cell]
    assert rows_by_series(found).index.tolist() == ["fixed", "cascade", MATCHED]


def test_every_strategy_against_the_best_fixed_batch():
    records = timed("fixed", [100] * 3) + timed("cascade", [4] * 3) + timed("sprint", [1] * 3)
    assert contents_of(records).sections["controls"].tables == []
    records += timed("fixed:size=450", [2] * 3, partial(control, "best", None))
    data = data_of("controls", contents_of(tuned(records)))
    assert {*data.control} == {"fixed:size=450 (best fixed)"}
    assert dict(zip(data.series, data.speedup, strict=True)) == pytest.approx({"cascade": 0.5, "sprint": 2})


BASE = [record("fixed", seed, [0.8, ap], 1) for seed, ap in enumerate([0.90, 0.92])]
STALE = [record("fixed:size=3600", seed, [0.7, ap, 0.99], 1) for seed, ap in enumerate([0.80, 0.82])]
FRESH = "fixed:size=3600,refresh=900"


def test_the_loss_splits_at_equal_event_counts():
    fresh = [record(FRESH, seed, [0.7, ap, 0.98], 1) for seed, ap in enumerate([0.82, 0.86])]
    found = contents_of(BASE + STALE + fresh)
    (row,) = data_of("staleness", found).to_dict("records")
    expected = {
        "epochs": 2,
        "loss": 0.1,
        "staleness": 0.03,
        "fewer_steps": 0.07,
        "staleness_high": 0.03 + 0.127062,
    }
    assert {key: row[key] for key in expected} == pytest.approx(expected, abs=1e-6)
    assert table_of("staleness", found).rows[0][-2] == "0.0300 (-0.0971 to 0.1571)"


@pytest.mark.parametrize(
    "other",
    [
        record(FRESH, 0, [0.8, 0.8], 1, lr=0.01),
        record("fixed:size=1800,refresh=900", 0, [0.8, 0.8], 1),
        record(FRESH, 0, [0.8], 1, status="failed"),
        record(FRESH, 5, [0.8, 0.8], 1),
    ],
    ids=["another rate", "another size", "failed", "no seed in common"],
)
def test_only_runs_that_differ_in_refresh_alone_are_paired(other):
    assert data_of("staleness", contents_of([*BASE, *STALE, other])).empty


def test_a_stale_baseline_has_only_staleness():
    found = contents_of([*STALE, record(FRESH, 0, [0.7, 0.83], 1)])
    (row,) = data_of("staleness", found).to_dict("records")
    assert (
        row["staleness"] == pytest.approx(0.03) and math.isnan(row["loss"]) and math.isnan(row["fewer_steps"])
    )
