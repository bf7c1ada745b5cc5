"""Scores from records whose times are known."""

import numpy as np
import pandas as pd
import pytest

from harness.analysis.benchmark.board import Board
from harness.analysis.benchmark.scores import score_of
from harness.report import leaderboard
from harness.report.contents import Contents
from harness.report.labels import Labels
from harness.report.view import View
from harness.store.benchmark import REFERENCE, Entrant, Scoring, current
from harness.store.record import Entry, StopAt
from tests.records import record

pytestmark = pytest.mark.usefixtures("tiny")
RISING, FLAT, FALLING = [0.89, 0.9, 0.9], [0.6] * 3, [0.89, 0.9, 0.9, 0.5, 0.5]
EVERYWHERE = ("shallow", "deep", "remote")


def board_of(entries, workloads=EVERYWHERE, seeds=3, prefix="", reference=lambda workload, seed: {}):
    """Each entry is a function from a workload and a seed to the fields of its record. The reference takes 6 s."""
    runs = []
    for workload in workloads:
        for seed in range(seeds):
            for name, fields in {REFERENCE: reference, **entries}.items():
                run = record(name, seed, **{"aps": RISING, "epoch_seconds": 4} | fields(workload, seed))
                run.id = f"{prefix}{name} {workload} {seed}"
                run.options.same_time_as = (
                    None if name == REFERENCE else f"{prefix}{REFERENCE} {workload} {seed}"
                )
                run.options.stop_at = StopAt(target=0.895, crossing="held", seconds=seed == 0)
                runs.append((Entry(id=run.id, target=0.895, workload=workload, entrant=name), run))
    return Board(
        Scoring(benchmark=current(), entries=tuple(Entrant(strategy=name) for name in entries)), runs
    )


def slower(factor, **more):
    return lambda workload, seed: {"epoch_seconds": 4 * factor, **more}


def scores(board):
    return board.ranking.set_index("entry").score.to_dict()


def publish(board, workdir):
    board.own.to_csv(workdir / "cpu.csv", index=False)


def test_a_score_is_the_ratio_of_times_and_never_under_a_third():
    entries = {"copy": slower(1), "half": slower(2), "quick": slower(0.25), "late": slower(3.1)}
    entries |= {"stuck": slower(0.1, aps=FLAT), "collapsed": slower(0.1, aps=FALLING)}
    entries["overflowed"] = slower(0.1, status="failed", not_finite=True, aps=[])
    board = board_of(entries)
    thirds = dict.fromkeys(["late", "stuck", "collapsed", "overflowed"], 1 / 3)
    assert scores(board) == pytest.approx({"quick": 4, REFERENCE: 1, "copy": 1, "half": 0.5, **thirds})
    assert board.ranking.place.tolist() == [1, 2, 2, 4, 5, 5, 5, 5]
    outcomes = board.own.groupby("entry").outcome.first()
    assert outcomes[[*thirds]].tolist() == ["not reached", "not reached", "diverged", "diverged"]


def test_a_narrow_method_counts_as_one_elsewhere_and_keeps_its_own_gain():
    def narrow(workload, seed):
        return {"epoch_seconds": 0.5} if workload == "deep" else {"status": "skipped", "aps": []}

    row = board_of({"narrow": narrow}).ranking.iloc[0]
    assert (row.score, row.score_where_it_applies) == pytest.approx((2, 8))
    assert (row.applies_to, row.runs, row.trained_in_full, row.lasted) == ("deep", 3, 1, 1)


@pytest.mark.parametrize(
    "fault", [{"aps": FLAT}, {"status": "failed"}, {"disturbed_share": 0.5, "epoch_seconds": 40}]
)
def test_a_seed_whose_reference_is_unusable_is_left_out(fault):
    board = board_of({"half": slower(2)}, reference=lambda workload, seed: fault if seed == 1 else {})
    assert scores(board)["half"] == pytest.approx(0.5) and board.ranking.runs.tolist() == [6, 6]
    assert any(remark.startswith("Left out") for remark in leaderboard.remarks(board))


@pytest.mark.parametrize("fault", [{"disturbed_share": 0.5}, {"status": "failed"}])
def test_with_every_run_disturbed_or_crashed_there_is_no_score(fault):
    board = board_of({"busy": slower(2, **fault)})
    assert board.ranking.empty and "no score yet" in next(leaderboard.remarks(board))
    sections = Contents([], [], [], [], View(), Labels([]), board=board).sections
    names = "leaderboard", "workloads", "agreement", "scored_runs"
    assert [sections[name].tables for name in names] == [[]] * 4


def test_a_partial_score_is_ranked_among_scores_on_the_same_workloads(workdir):
    def uneven(workload, seed):
        return {"epoch_seconds": 1 if workload == "remote" else 5}

    publish(board_of({"uneven": uneven}, prefix="published "), workdir)
    whole, part = (
        board_of({"mine": slower(1.1)}, workloads) for workloads in (EVERYWHERE, ["shallow", "deep"])
    )
    assert whole.ranking.entry.tolist() == ["uneven", REFERENCE, "mine"] and not whole.is_partial
    assert part.ranking.entry.tolist() == [REFERENCE, "mine", "uneven"] and scores(part)[
        "uneven"
    ] == pytest.approx(0.8)
    [place] = leaderboard.places(part, Labels([]))
    assert place.startswith(
        "mine scores 0.91 (0.91–0.91), a partial score on 2 of 3 workloads: place 2 of 3 "
    )


@pytest.mark.parametrize("seeds", [1, 3])
def test_results_agree_with_the_published_ones_where_their_intervals_overlap(workdir, seeds):
    def noisy(factor):
        return lambda workload, seed: {"epoch_seconds": 4 * factor * (1 + seed / 10)}

    publish(board_of({"same": noisy(1), "moved": noisy(1)}, prefix="published "), workdir)
    found = board_of({"same": noisy(1.02), "moved": noisy(0.5)}, seeds=seeds).agreement
    assert found.set_index("entry").agree.to_dict() == {REFERENCE: True, "same": True, "moved": False}
    later = board_of({"same": noisy(1)}, seeds=seeds, reference=lambda *_: {"aps": [0.8, *RISING]}).agreement
    assert not later.agree[0] and later.result[0] == pytest.approx(2.5)


def test_a_narrow_method_is_compared_with_its_published_score_without_a_reference_elsewhere(workdir):
    def narrow(workload, seed):
        return {} if workload == "deep" else {"status": "skipped", "aps": []}

    publish(board_of({"narrow": narrow}, prefix="published "), workdir)
    whole = board_of({"narrow": narrow})
    runs = [
        (listed, run)
        for listed, run in whole.runs
        if listed.entrant != REFERENCE or listed.workload == "deep"
    ]
    board = Board(whole.scoring, runs)
    assert board.agreement.entry.tolist() == ["narrow"] and len(board.ranking) == 2


def test_the_published_board_is_not_compared_with_itself(workdir):
    publish(board_of({"mine": slower(2)}), workdir)
    assert board_of({"mine": slower(2)}).agreement.empty


@pytest.mark.parametrize("seeds", [3, 5])
def test_the_interval_covers_the_true_score_nineteen_times_in_twenty(seeds):
    rng, means, spreads = np.random.default_rng(seeds), np.linspace(-0.9, 0.7, 8), np.linspace(0.1, 0.5, 8)

    def speedups(count):
        return np.exp(rng.normal(means, spreads, (count, 8))).clip(min=1 / 3)

    truth = np.exp(np.log(speedups(100_000)).mean())
    workloads = np.tile(np.arange(8), seeds)
    tables = (
        pd.DataFrame({"workload": workloads, "speedup": speedups(seeds).ravel(), "outcome": ""})
        for _ in range(300)
    )
    assert 0.92 <= np.mean([score.low <= truth <= score.high for score in map(score_of, tables)]) <= 0.98
