"""A note appears where it changes what the reader should conclude or do, and nowhere else."""

from functools import partial

import pytest

from harness.analysis.ranking import winner_of
from harness.report import notes
from tests.records import control, failed, record, timed, tuned
from tests.reports import cells_under, contents_of, table_of

ADVICE = {
    notes.LIMITS,
    notes.CAPPED,
    notes.ONE_SEED,
    notes.MORE_SEEDS,
    notes.LONGER_RUNS,
    notes.MORE_EVALUATIONS,
}


def notes_of(records, stem="speedups", **more):
    return table_of(stem, contents_of(records, **more)).notes


# Ratios of 2, 2.5 and 3.125 have a mean log of ln 2.5 and a deviation of ln 1.25. With t = 4.3027 for two
# degrees of freedom, the interval is 2.5 times or over 1.25^(4.3027/√3) = 1.7408.
@pytest.mark.parametrize(
    ("base", "other", "verdict", "speedup", "advice", "winner"),
    [
        ([8, 10, 12.5], [4, 4, 4], "faster", "2.50× (1.44–4.35)", set(), "b"),
        ([8, 10, 12.5], [20, 20, 20], "slower", "0.50× (0.33–0.87)", set(), "a"),
        ([8, 10, 12.5], [8, 8, 8], "undecided", "1.25× (0.72–2.18)", {notes.MORE_SEEDS}, None),
        ([8, 10, 12.5], [8.1, 10, 12.4], "tie", "1.00× (0.97–1.02)", set(), None),
        ([10], [4], "undecided", "2.50×", {notes.ONE_SEED}, None),
        ([10] * 3, [None] * 3, "slower", "0.33× (0.33–0.34)", {notes.LIMITS, notes.CAPPED}, "a"),
        ([None] * 3, [10] * 3, "faster", "≥ 5.00× (4.90–∞)", {notes.LIMITS}, "b"),
        ([10, None], [10, None], "undecided", "unknown", {notes.LIMITS, notes.LONGER_RUNS}, None),
    ],
)
def test_a_verdict_with_its_advice_and_no_winner_without_evidence(
    base, other, verdict, speedup, advice, winner
):
    contents = contents_of(tuned(timed("a", base) + timed("b", other)), target=0.895)
    table = table_of("speedups", contents)
    assert [cells_under(heading, table)[1] for heading in ("verdict", "speedup")] == [verdict, speedup]
    assert ADVICE & {*table.notes} == advice and winner_of(contents.comparisons[0]) == winner


def test_a_sound_run_has_no_notes():
    assert notes_of(timed("a", [4, 9])) == [] == notes_of(tuned(timed("a", [8, 10]) + timed("b", [8, 10])))


def test_with_no_target_no_run_is_said_to_have_missed_it():
    headings = table_of("speedups", contents_of(failed("a") + timed("b", [1, 1]))).headings
    assert "test AP" in headings and not {"speedup", "reached"} & {*headings}


def test_a_crossing_at_the_first_evaluation_asks_for_more_evaluations():
    runs = [record(name, seed, [0.9, 0.9], 1) for name in "ab" for seed in range(3)]
    assert ADVICE & {*notes_of(runs)} == {notes.LIMITS, notes.MORE_EVALUATIONS}


@pytest.mark.parametrize(
    ("records", "target", "named"),
    [
        (failed("a") + failed("b"), None, "Out of memory."),
        (failed("a") + timed("b", [1, 1]), None, "--baseline"),
        (timed("a", [None]) + timed("b", [1]), 0.95, "0.9000"),
    ],
    ids=["all failed", "no target", "the target is too high"],
)
def test_with_nothing_to_time_the_notes_give_the_cause_and_no_advice_on_seeds(records, target, named):
    found = notes_of(records, target=target)
    assert named in " ".join(found) and not ADVICE & {*found}


@pytest.mark.parametrize(
    ("seconds", "winner"), [([2, 2], "fixed:size=1500 (matched to cascade)"), ([3, 5], None)]
)
def test_a_control_wins_only_over_all_others(seconds, winner):
    matched = timed("fixed:size=1500", seconds, partial(control, "matched", "cascade"))
    found = contents_of(tuned(timed("fixed", [800, 800]) + timed("cascade", [4, 4]) + matched))
    assert winner_of(found.comparisons[0]) == winner


@pytest.mark.parametrize(
    ("run", "under_speedups", "under_accuracy"),
    [
        (record("a", 0, [0.5, 0.9, 0.91], 1), {notes.STILL_IMPROVING}, set()),
        (record("a", 0, [0.8, 0.9, 0.9], 1, floor=0.95), {notes.UNDER_HEURISTIC}, {notes.BELOW_HEURISTIC}),
        (record("a", 0, [0.49, 0.5, 0.51], 1, floor=0.4), {notes.AT_CHANCE}, set()),
        (record("a", 0, [0.8, 0.9, 0.9], 1, stopped_at_target=True), {notes.STOPPED}, {notes.STOPPED}),
        (record("a", 0, [0.8, 0.9, 0.9], 1, warnings=["It peeks."]), {"It peeks."}, {"It peeks."}),
    ],
)
def test_a_table_has_only_the_notes_on_what_it_shows(run, under_speedups, under_accuracy):
    assert [{*notes_of([run], stem)} for stem in ("speedups", "accuracy")] == [under_speedups, under_accuracy]


def test_a_note_names_its_strategy_and_its_row_unless_it_is_about_all():
    runs = [
        run for model in ("gru", "rnn") for run in timed("base", [4, 4], model=model, warnings=["Made up."])
    ]
    runs += timed("mine", [2, 2], model="gru", warnings=["Made up."])
    runs += timed("mine", [2, 2], model="rnn", warnings=["Made up.", "It peeks."])
    found = notes_of(runs, "grid")
    [named] = [note for note in found if "It peeks." in note]
    assert "Made up." in found and [word in named for word in ("rnn", "mine", "gru")] == [True, True, False]


def test_a_strategy_that_never_arrives_is_not_left_undecided():
    runs = timed("a", [10, 10]) + timed("b", [None, None], budget=3)
    assert cells_under("verdict", table_of("speedups", contents_of(runs))) == ["baseline", "not reached"]


def test_a_low_target_among_several_asks_for_more_evaluations_and_not_for_longer_runs():
    contents = contents_of(timed("a", [10, 11]) + timed("b", [5, 6]))
    contents.comparisons[0].given_targets = (0.6, 0.895)
    said = table_of("speedups", contents).notes
    assert {notes.UNKNOWN, notes.MORE_EVALUATIONS} <= {*said} and notes.LONGER_RUNS not in said


@pytest.mark.parametrize(("seconds", "is_imprecise"), [([2, 9, 4, 20, 6], True), ([5, 5, 5, 5, 5], False)])
def test_a_precision_that_the_seeds_did_not_reach_is_named(seconds, is_imprecise):
    runs, design = timed("a", [10] * 5) + timed("b", seconds), {"precision": 0.15, "max_seeds": 5}
    assert (notes.IMPRECISE in table_of("speedups", contents_of(runs, design=design)).notes) == is_imprecise


def test_more_seeds_are_not_advised_where_other_work_took_a_seed():
    runs = timed("a", [10, 10]) + timed("b", [9, 9])
    runs[-1].disturbed_share = 0.5
    assert notes.ONE_SEED not in table_of("speedups", contents_of(runs)).notes


def test_every_table_says_that_the_machine_was_not_watched():
    contents = contents_of(timed("a", [10, 10]) + timed("b", [5, 5], unwatched=True))
    sections = [section for section in contents.sections.values() if section.tables]
    assert len(sections) >= 3
    assert all(section.tables[0].status and section.data.unwatched.all() for section in sections)
