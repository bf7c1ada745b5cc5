"""The tables behind a verdict: tuning, the matched control, and where accuracy is lost."""

import math
from functools import partial

import pytest

from tests.records import control, record, timed, trial, tuned
from tests.reports import contents_of, data_of, table_of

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
    assert (
        table.notes[-1]
        == "Best fixed batch: fixed:size=200 at lr 0.003, at the edge of the grid in batch size."
    )
    assert [
        found.comparisons[0].tuning.edges_of(found.comparisons[0].first(series))
        for series in found.comparisons[0].runs
    ] == [
        [],
        ["learning rate"],
        ["batch size"],
        [],
    ]
    data = data_of("tuning", found)
    assert [data.index[data[flag]].tolist() for flag in ("chosen", "at_edge", "best_fixed")] == [
        [1, 5, 7],
        [5],
        [7],
    ]
    assert any(
        note.startswith("Tuned to the edge of the grid: cascade")
        for note in table_of("speedups", found).notes
    )


def test_a_strategy_whose_trials_all_failed_has_no_rate():
    found = contents_of([trial("a", 0.1, [], status="failed"), record("a", 0, [0.9], 1)])
    assert (
        table_of("tuning", found).rows == [["a", "failed", ""]]
        and found.comparisons[0].tuning.edges_of(found.comparisons[0].first("a")) == []
    )


def test_trials_for_time_show_their_seconds():
    curves = {0.001: [0.8, 0.85, 0.85], 0.01: [0.89, 0.9, 0.9], 0.1: [0.7, 0.99, 0.7]}
    trials = [trial("a", lr, aps) for lr, aps in curves.items()]
    found = contents_of([*trials, record("a", 0, [0.9], 1, lr=0.01)])
    assert table_of("tuning", found).rows == [["a", "0.8500", "1.50 s", "0.7000", "0.01"]]


def costing(name, steps, events, **more):
    """So many times the baseline's."""
    runs = timed(name, [3, 3, 3], **more)
    for point in (point for run in runs for point in run.curve):
        point.steps, point.events = round(point.steps * steps), round(point.events * events)
    return runs


@pytest.mark.parametrize(
    ("other", "finding"),
    [
        (costing("cascade", 2, 3), "slower on any device"),
        (costing("mine", 0.2, 0.5, only_cuts=True), "faster on any device"),
        (
            costing("cascade", 0.5, 2),
            "depends on the device: faster where steps set the time, slower where events do",
        ),
        (costing("fixed+orca", 2, 3, only_cuts=False), None),
        (costing("fixed:refresh=100", 2, 3), None),
        (costing("mine", 2, 3), None),
    ],
)
def test_steps_and_events_bound_any_device_only_where_cuts_alone_differ(other, finding):
    found = contents_of(costing("fixed", 1, 1) + other)
    assert data_of("devices", found).finding.dropna().tolist() == [finding] * bool(finding)
    assert ("any device" in found.verdicts[0].sentence) == (finding is not None and "any device" in finding)


@pytest.mark.parametrize(
    ("seconds", "cells"),
    [
        ([8, 10, 12.5], ["2.50× (1.44–4.35)", "faster"]),
        ([4, 5, 6.25], ["1.25× (0.72–2.18)", "undecided (needs 7 seeds)"]),
        ([1.6, 2, 2.5], ["0.50× (0.29–0.87)", "slower"]),
        ([None] * 3, ["over 12.50×", "faster"]),
        ([8], ["2.00×", "undecided (needs 5 seeds)"]),
    ],
)
def test_the_adaptive_strategy_against_its_matched_control(seconds, cells):
    records = timed("fixed", [100] * 3) + timed("cascade", [4] * 3)
    records += timed("fixed:size=2000", seconds, partial(control, "matched", "cascade"))
    found = contents_of(tuned(records))
    (row,) = table_of("controls", found).rows
    assert row[:2] + row[3:] == ["cascade", MATCHED, *cells]
    assert data_of("controls", found).finding.tolist() == cells[1:]
    assert [row[0] for row in table_of("speedups", found).rows] == ["fixed", "cascade", MATCHED]


def test_every_named_rival_against_the_best_fixed_batch():
    records = timed("fixed", [100] * 3) + timed("cascade", [4] * 3) + timed("sprint", [1] * 3)
    assert contents_of(records).sections["best_fixed"].tables == []
    records += timed("fixed:size=2000", [8] * 3, partial(control, "matched", "cascade"))
    records += timed("fixed:size=450", [2] * 3, partial(control, "best", None))
    found = contents_of(tuned(records))
    assert [(row[0], row[-1]) for row in table_of("best_fixed", found).rows] == [
        ("cascade", "slower"),
        ("sprint", "faster"),
    ]
    assert data_of("best_fixed", found).speedup.tolist() == pytest.approx([0.5, 2])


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
        "staleness_margin": 0.127062,
    }
    assert {key: row[key] for key in expected} == pytest.approx(expected, abs=1e-6)
    assert table_of("staleness", found).rows == [
        ["fixed:size=3600", FRESH, "2", "2", "0.1000 ± 0.0000", "0.0300 ± 0.1271", "0.0700 ± 0.1271"]
    ]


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
