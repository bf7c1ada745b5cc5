from functools import partial

import pytest

from harness.report.notes import AT_CHANCE, UNDER_HEURISTIC, UNTUNED
from tests.records import control, record, timed, trial, tuned
from tests.reports import contents_of, data_of, table_of

GOAL = "validation AP 0.8950"


def failed(name, seeds=2):
    return [record(name, seed, [], 1, status="failed", reason="Out of memory.") for seed in range(seeds)]


def judged(records, **more):
    (verdict,) = contents_of(records, **more).verdicts
    return verdict


# Ratios of 2, 2.5 and 3.125 have a mean log of ln 2.5 and a deviation of ln 1.25. With t = 4.3027 for two
# degrees of freedom, the interval is 2.5 times or over 1.25^(4.3027/√3) = 1.7408.
@pytest.mark.parametrize(
    ("base", "other", "cells", "winner"),
    [
        ([8, 10, 12.5], [4, 4, 4], ["faster", "2.50× (1.44–4.35)"], "b"),
        ([4, 4, 4], [8, 10, 12.5], ["slower", "0.40× (0.23–0.70)"], "a"),
        ([8, 10, 12.5], [8, 8, 8], ["undecided (needs 7 seeds)", "1.25× (0.72–2.18)"], None),
        ([8, 10, 12.5], [8.1, 10, 12.4], ["tie", "1.00× (0.97–1.02)"], None),
        ([10], [4], ["undecided (needs 5 seeds)", "2.50×"], None),
        ([10, 10, 10], [None] * 3, ["slower", "under 0.20×"], "a"),
        ([None] * 3, [10, 10, 10], ["faster", "over 5.00×"], "b"),
        ([10, None, None], [10, None, None], ["undecided (needs longer runs)", "unknown"], None),
    ],
)
def test_the_answer_and_no_winner_without_evidence(base, other, cells, winner):
    contents = contents_of(tuned(timed("a", base) + timed("b", other)), target=0.895)
    (found,) = contents.verdicts
    assert table_of("answers", contents).rows == [["d", "m", "b vs a", *cells]] and found.winner == winner
    assert found.sentence.startswith(
        f"b against the baseline a, to {GOAL}: {cells[0]}. The speedup is {cells[1]}"
    )


def test_a_lone_series_has_its_time():
    found = judged(timed("a", [4, 9]))
    assert (found.sentence, found.winner) == (
        f"a, the only strategy, reached {GOAL} in 2 of 2 runs (6.0 s).",
        None,
    )


def test_a_crossing_at_the_first_evaluation_asks_for_more():
    found = judged(tuned([record(name, seed, [0.9, 0.9], 1) for name in "ab" for seed in range(3)]))
    assert "undecided (needs more evaluations)" in found.sentence


@pytest.mark.parametrize(
    ("records", "target", "start"),
    [
        (failed("a") + failed("b"), None, "every run failed (the first: Out of memory)."),
        (
            failed("a") + timed("b", [1, 1]),
            None,
            "there is no target, since no run of the baseline a finished",
        ),
        (
            timed("a", [None]) + timed("b", [1]),
            0.95,
            "no run reached validation AP 0.9500; b came nearest, with 0.9000.",
        ),
        (
            timed("a", [1, 1]) + failed("b"),
            None,
            f"b against the baseline a, to {GOAL}: failed.",
        ),
        ([record("a", 0, [0.9], 0)], None, f"{GOAL} is met before any training"),
    ],
)
def test_no_winner(records, target, start):
    found = judged(records, target=target)
    assert found.sentence.startswith(start) and found.winner is None


@pytest.mark.parametrize(
    ("seconds", "winner"), [([2, 2], "fixed:size=1500 (matched to cascade)"), ([3, 5], None)]
)
def test_a_control_does_not_lead_and_wins_only_over_all_others(seconds, winner):
    matched = timed("fixed:size=1500", seconds, partial(control, "matched", "cascade"))
    found = contents_of(tuned(timed("fixed", [800, 800]) + timed("cascade", [4, 4]) + matched))
    assert (data_of("answers", found).series[0], found.verdicts[0].winner) == ("cascade", winner)


def test_caveats_stand_beside_the_sentence():
    trials = [trial("b", 0.001, [0.9]), trial("b", 0.003, [0.8])]
    rising = record("a", 0, [0.5, 0.9, 0.91], 10, floor=0.95)
    found = judged([*trials, rising, *timed("b", [1], warnings=["It looks ahead."])])
    assert found.caveats == [
        "Tuning put b at the edge of the grid in learning rate.",
        "The baseline was still improving, so a longer run would set a higher target.",
        "b: It looks ahead.",
        UNTUNED,
        UNDER_HEURISTIC,
    ]


def test_a_target_at_chance_is_a_caveat():
    found = [judged([record("a", 0, [ap, ap], 1)]) for ap in (0.5, 0.6)]
    assert [AT_CHANCE in each.caveats for each in found] == [True, False]
