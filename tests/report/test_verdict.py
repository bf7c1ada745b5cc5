import shlex
from functools import partial

import pytest
import typer

from harness.analysis.comparison import read_comparisons
from harness.cli import app
from harness.experiments.planning.suite import ComparisonSpec, load_suite, parse_key
from harness.report.limits import UNTUNED
from harness.report.repeat import AXES, WITHOUT_FLAG
from harness.report.verdict import answers_table, verdict
from tests.records import control, record, saved, timed, trial, tuned

GOAL = "validation AP 0.8950"


def failed(name, seeds=2):
    return [record(name, seed, [], 1, status="failed", reason="Out of memory.") for seed in range(seeds)]


def judged(tmp_path, records, **more):
    (comparison,) = read_comparisons(saved(tmp_path, records, **more))
    return verdict(comparison)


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
def test_the_answer_and_no_winner_without_evidence(tmp_path, base, other, cells, winner):
    found = judged(tmp_path, tuned(timed("a", base) + timed("b", other)), target=0.895)
    assert answers_table([found]).rows == [["d", "m", "b vs a", *cells]] and found.winner == winner
    assert found.sentence.startswith(
        f"b against the baseline a, to {GOAL}: {cells[0]}. The speedup is {cells[1]}"
    )


def test_a_lone_series_has_its_time(tmp_path):
    found = judged(tmp_path, timed("a", [4, 9]))
    assert (found.sentence, found.winner) == (
        f"a, the only series, reached {GOAL} in 2 of 2 runs (6.0 s).",
        None,
    )


def test_a_crossing_at_the_first_mark_asks_for_more_marks(tmp_path):
    found = judged(tmp_path, tuned([record(name, seed, [0.9, 0.9], 1) for name in "ab" for seed in range(3)]))
    assert found.lead.finding == "undecided (needs more marks)"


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
def test_no_winner(tmp_path, records, target, start):
    found = judged(tmp_path, records, target=target)
    assert found.sentence.startswith(start) and found.winner is None


@pytest.mark.parametrize(
    ("seconds", "winner"), [([2, 2], "fixed:size=1500 (matched to cascade)"), ([3, 5], None)]
)
def test_a_control_does_not_lead_and_wins_only_over_all_others(tmp_path, seconds, winner):
    matched = timed("fixed:size=1500", seconds, partial(control, "matched", "cascade"))
    found = judged(tmp_path, tuned(timed("fixed", [800, 800]) + timed("cascade", [4, 4]) + matched))
    assert (found.lead.series, found.winner) == ("cascade", winner)
    assert answers_table([found]).rows[0][-1] == "matched to cascade: faster"


def test_caveats_stand_beside_the_sentence(tmp_path):
    trials = [trial("b", 0.001, [0.9]), trial("b", 0.003, [0.8])]
    rising = record("a", 0, [0.5, 0.9, 0.91], 10, floor=0.95)
    found = judged(tmp_path, [*trials, rising, *timed("b", [1], warnings=["It looks ahead."])])
    assert found.caveats == (
        "Caveat on b: It looks ahead.",
        "Tuning put b at the edge of the grid in learning rate.",
        "The baseline was still improving, so a longer run would set a higher target.",
        "The target, 0.895, is under the 0.950 that the untrained recency model scores.",
        UNTUNED,
    )
    assert answers_table([found]).notes[1:] == [
        "The untrained recency model scores above the target in m on d.",
        "b: It looks ahead.",
        UNTUNED,
    ]


def parsed(command):
    program, name, *words = shlex.split(command)
    assert (program, name) == ("cascade-bench", "run")
    return typer.main.get_command(app).commands[name].make_context(name, words).params


def test_the_command_is_one_that_run_takes(tmp_path):
    own = {"epochs": 7, "patience": 2, "evals_per_epoch": 3, "eval_batch": 50, "random_edge_features": 0}
    own |= {"equal_time": True, "protocol": "tgl", "engine": "reference"}
    cell = {"dataset": "it's $(my) data.csv", "settings": own}
    flags = parsed(
        judged(
            tmp_path, timed("a", [2, 2], **cell) + timed("b;c", [1, 1], **cell), plugins=["my b.py"]
        ).command
    )
    assert {key: flags[key] for key in own} == own
    assert [*flags["dataset"], *flags["strategy"], *map(str, flags["plugin"])] == [
        cell["dataset"],
        "a",
        "b;c",
        "my b.py",
    ]
    assert (flags["seeds"], flags["lr"], flags["target"], flags["controls"]) == (2, None, None, None)


def test_the_command_holds_the_design_and_keys_that_have_no_flag(tmp_path):
    design = {
        "tune": True,
        "lr_grid": [1e-05, 0.1],
        "controls": ["best"],
        "precision": 0.2,
        "crossing": "first",
    }
    records = [trial("a", 0.1, [0.9]), *timed("a", [2], lr=0.1, settings={"untrained": True})]
    flags = parsed(
        judged(tmp_path, records + timed("b", [1], settings={"untrained": True}), design=design).command
    )
    given = {key: flags[key] for key in ("tune", "precision", "crossing", "train_negatives")}
    [found] = load_suite(None, dict(map(parse_key, flags["keys"])) | given | {"models": ["m"]}).comparisons
    expected = design | {"untrained": True, "evals_per_epoch": None, "train_negatives": "auto"}
    assert found.model_dump(mode="json", include=set(expected)) == expected and flags["lr"] is None


def test_every_key_of_a_suite_is_a_flag_or_is_known_to_have_none():
    flags = {AXES.get(key, key) for key in ComparisonSpec.model_fields} - set(parsed("cascade-bench run"))
    assert flags == set(WITHOUT_FLAG)


def test_strategies_with_unlike_settings_are_repeated_by_their_suite(tmp_path):
    records = timed("a", [2], settings={"epochs": 1}) + timed("b", [1])
    assert judged(tmp_path, records).command == "cascade-bench run known"
