"""Scores and the leaderboard, from records whose times are known."""

import math
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from harness.analysis import board as boards
from harness.analysis.score import Estimate, mean_and_margin
from harness.report import leaderboard, notes
from harness.report.build import contents_of
from harness.store.benchmark import REFERENCE, Benchmark, Scoring
from harness.store.folders import Folders
from harness.store.record import Entry, Manifest, StopAt
from harness.table import as_csv
from tests.records import record, saved, timed

RISING, FLAT, FALLING = [0.89, 0.9, 0.9], [0.6] * 3, [0.89, 0.9, 0.9, 0.5, 0.5]
EVERYWHERE, TARGET, LIMIT = ("shallow", "deep", "remote"), 0.895, 18
SKIPPED = {"status": "skipped", "aps": [], "reason": "It needs two layers."}
LOST = {"status": "failed", "aps": [], "reason": "It broke."}
CRASHED = LOST | {"crashed": True}
WORKLOAD = {
    "dataset": "d",
    "targets": [TARGET],
    "settings": {},
    "best_fixed": {"strategy": "fixed", "lr": 0.001},
}
BENCHMARK = Benchmark(
    version=1,
    seeds=3,
    reference="fixed",
    workloads=[WORKLOAD | {"name": name, "model": name} for name in EVERYWHERE],
)


@pytest.fixture(autouse=True)
def _no_published_board(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(boards, "PUBLISHED", tmp_path)


def slower(factor, **more):
    return lambda workload, seed: {"epoch_seconds": 4 * factor, **more}


def only_deep(workload, seed):
    return {"epoch_seconds": 0.5} if workload == "deep" else SKIPPED


def scored(entries, workloads=EVERYWHERE, seeds=3, name="mine", reference=None, targets=(TARGET,)):
    """Write a score's folder, in which the reference takes 6 seconds to the target.

    Each entry is a function from a workload and a seed to the fields of its record. With None, there is no run.
    """
    folders, listed = Folders.of_suite(Path(), name), []
    for workload in workloads:
        for seed in range(seeds):
            reference_id = None
            for entry, fields_of in {REFERENCE: reference or slower(1), **entries}.items():
                if (fields := fields_of(workload, seed)) is None:
                    continue
                run = record(entry, seed, **{"aps": RISING, "epoch_seconds": 4, "model": workload} | fields)
                run.options.stop_at = StopAt(target=TARGET, crossing="held", seconds=None if seed == 0 else 0)
                if entry == REFERENCE:
                    reference_id = run.id
                else:
                    run.options.same_time_as, run.options.stop_at.limit = reference_id, LIMIT
                run.save(folders.record(run.id))
                listed.append(Entry(id=run.id, targets=targets, workload=workload, entrant=entry))
    Manifest(suite=name, runs=listed, scoring=Scoring(benchmark=BENCHMARK, entries=[*entries])).save(
        folders.manifest
    )
    return folders


def board_of(entries, **more):
    return contents_of(scored(entries, **more)).board


def by_entry(board):
    return board.table().set_index("entry")


def publish(entries):
    folders = scored(entries, name="board")
    Path("cpu.csv").write_text(as_csv(contents_of(folders).scored_runs))
    return folders


def test_a_score_is_the_ratio_of_times_and_never_under_a_third():
    entries = {"copy": slower(1), "half": slower(2), "quick": slower(0.25), "late": slower(3.1)}
    entries |= {"stuck": slower(0.1, aps=FLAT), "collapsed": slower(0.1, aps=FALLING)}
    entries |= {
        "overflowed": slower(0.1, **LOST, not_finite=True),
        "hung": slower(0.1, **LOST, out_of_time=True),
    }
    table = by_entry(board_of(entries))
    thirds = dict.fromkeys(["late", "stuck", "collapsed", "overflowed", "hung"], 1 / 3)
    assert table.score.to_dict() == pytest.approx(
        {"quick": 4, REFERENCE: 1, "copy": 1, "half": 0.5, **thirds}
    )
    assert table.place.tolist() == [1, 2, 2, 4, 5, 5, 5, 5, 5] and table.bound.isna().all()


def test_a_score_that_is_a_lower_limit_keeps_its_value_in_the_csv():
    row = by_entry(board_of({"early": slower(0.25, aps=[0.9] * 3)})).loc["early"]
    assert (row.score, row.score_high, row.bound, row.place) == (pytest.approx(6), math.inf, "over", 1)


def test_steps_the_last_target_and_the_test_result_stand_beside_the_score():
    """The reference passes 0.7 after 1.5 epochs, and 0.89 after 3. The entry needs 1.25 and 6, at twice the speed."""

    def early(workload, seed):
        aps = [0.65, 0.85, 0.85, 0.85, 0.85, 0.89, 0.89]
        return {"aps": aps, "epoch_seconds": 2, "test": {"ap": 0.85 + 0.01 * seed}}

    def narrow(workload, seed):
        return early(workload, seed) if workload == "deep" else SKIPPED

    reference = slower(1, aps=[0.6, 0.8, 0.89, 0.89])
    board = board_of({"early": early, "narrow": narrow}, reference=reference, targets=(0.7, 0.89))
    table, in_steps = by_entry(board), math.sqrt(1.5 / 1.25 * 3 / 6)
    columns = ["score", "score_in_steps", "last_target_speedup", "test_difference"]
    assert table.loc["early", columns].tolist() == pytest.approx([2 * in_steps, in_steps, 1, -0.02])
    assert table.test_difference_high["early"] == pytest.approx(-0.02 + 4.303 * 0.01 / math.sqrt(3), abs=1e-5)
    assert table.score_in_steps["narrow"] == pytest.approx(in_steps ** (1 / 3))
    assert table.loc[REFERENCE, columns].tolist() == [1, 1, 1, 0]


@pytest.mark.parametrize(
    ("entry", "name"),
    [
        ("cascade:lr_scale=sqrt", "cascade"),
        ("cascade:variant=released,lr_scale=sqrt", "cascade:variant=released"),
        ("mspipe+scaled:by=0.3", "mspipe"),
    ],
)
def test_an_entry_is_chosen_and_labelled_without_its_rule_for_the_rate(cli, entry, name):
    folders = scored({entry: slower(2), "other": slower(1)})
    assert (
        cli(["report", str(folders.results), "--series", name, "--label", f"{name}=Ours", "--out", "few"])[0]
        == 0
    )
    assert {*pd.read_csv("few/leaderboard.csv").entry} == {"Ours", REFERENCE}
    assert "Ours" in Path("few/grid.md").read_text(encoding="utf-8")


def test_a_narrow_method_counts_as_one_elsewhere_and_keeps_its_own_gain():
    row = by_entry(board_of({"narrow": only_deep})).loc["narrow"]
    assert (row.score, row.score_where_it_applies) == pytest.approx((2, 8))
    assert (row.applies_to, row.runs, row.trained_in_full, row.lasted) == ("deep", 3, 1, 1)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"aps": FLAT}, leaderboard.NO_REFERENCE),
        (LOST, leaderboard.LOST),
        ({"disturbed_share": 0.5, "epoch_seconds": 40}, leaderboard.DISTURBED),
    ],
)
def test_a_seed_whose_reference_is_unusable_is_left_out(fault, reason):
    def half(workload, seed):
        return None if seed == 1 and "disturbed_share" not in fault else {"epoch_seconds": 8}

    contents = contents_of(
        scored({"half": half}, reference=lambda workload, seed: fault if seed == 1 else {})
    )
    [found] = [row["score"] for row in contents.ranking if row["entry"] == "half"]
    assert (found.value, found.seeds) == (pytest.approx(0.5), 2)
    assert sum(reason in remark for remark in contents.sections["leaderboard"].remarks) == 1


@pytest.mark.parametrize(("fault", "score"), [(CRASHED, (4 * 4 / 3) ** (1 / 3)), (LOST, 4)])
def test_an_entrys_crash_counts_as_a_third_and_a_lost_job_is_left_out(fault, score):
    row = by_entry(board_of({"shaky": lambda _, seed: fault if seed == 1 else {"epoch_seconds": 1}})).loc[
        "shaky"
    ]
    assert (row.score, row.failed, row.place) == (pytest.approx(score), 3, 1)


@pytest.mark.parametrize(
    ("other", "unranked"),
    [
        (slower(1, **CRASHED), None),
        (slower(1, **LOST), "incomplete"),
        (lambda workload, seed: LOST if workload == "deep" else {}, "incomplete"),
        (slower(1, engine="reference"), "incomplete"),
        (slower(1, **SKIPPED), "applies to none"),
        (slower(0.1, disturbed_share=0.5), "disturbed"),
        (slower(0.1, unwatched=True), "unwatched"),
    ],
)
def test_what_befalls_one_entry_gives_it_no_place_above_another_and_hides_no_score(cli, other, unranked):
    folders = scored({"other": other, "sound": slower(0.5)})
    rows = {row["entry"]: row for row in contents_of(folders).ranking}
    assert (rows["sound"]["score"].value, rows["sound"]["place"]) == (pytest.approx(2), 1)
    assert (rows["other"]["unranked"], rows["other"]["place"]) == (unranked, None if unranked else 3)
    status, out, _ = cli(f"report {folders.results}")
    assert status == 0 and "2.00" in out
    for text in (out, Path("results/mine/leaderboard.md").read_text(), folders.page.read_text()):
        said = [key for key, reason in leaderboard.NO_PLACE.items() for _ in range(text.count(reason))]
        assert said == ([unranked] if unranked else [])


def test_a_lone_entry_that_applies_to_no_workload_gets_no_place():
    publish({"known": slower(2)})
    table = by_entry(board_of({"never": slower(1, **SKIPPED)}, reference=lambda *_: None))
    assert table.place.dropna().to_dict() == {REFERENCE: 1, "known": 2} and math.isnan(table.score["never"])


def test_on_a_busy_machine_the_leaderboard_answers_in_steps_and_events(cli):
    busy = {"disturbed_share": 0.5}
    folders = scored({"longer": slower(1, aps=[0.8, 0.85, *RISING], **busy)}, reference=slower(1, **busy))
    status, out, _ = cli(f"report {folders.results}")
    row = pd.read_csv("results/mine/leaderboard.csv").set_index("entry").loc["longer"]
    assert [row.steps_ratio, row.events_ratio] == pytest.approx([1.5 / 3.5] * 2, abs=1e-6)
    assert math.isnan(row.score) and math.isnan(row.place)
    assert status == 0 and "0.43" in out and "0.43" in Path("results/mine/leaderboard.md").read_text()


def test_with_every_job_lost_there_is_no_score(cli):
    folders = scored({"gone": slower(2, **LOST)})
    status, out, _ = cli(f"report {folders.results} --label gone=Mine")
    assert status == 0 and LOST["reason"] in out and contents_of(folders).ranking == []
    written = Path("results/mine/leaderboard.md").read_text()
    assert "Mine" in written and "gone" not in written


def test_a_partial_score_is_ranked_among_scores_on_the_same_workloads():
    publish({"uneven": lambda workload, seed: {"epoch_seconds": 1 if workload == "remote" else 5}})
    whole = by_entry(board_of({"mine": slower(1.1)}))
    part = by_entry(board_of({"mine": slower(1.1)}, workloads=["shallow", "deep"]))
    assert whole.index.tolist() == ["uneven", REFERENCE, "mine"] and not whole.partial.any()
    assert part.index.tolist() == [REFERENCE, "mine", "uneven"] and part.partial.all()
    assert part.score["uneven"] == pytest.approx(0.8)


@pytest.mark.parametrize(
    ("workloads", "seeds", "status", "column"),
    [(EVERYWHERE, 2, "unfinished: 2 seeds", "unfinished"), (EVERYWHERE[:2], 3, "partial: 2 of 3", "partial")],
)
def test_every_format_says_when_a_score_is_unfinished_or_partial(cli, workloads, seeds, status, column):
    names = ["leaderboard.md", "leaderboard.tex", "tabular/leaderboard-closed.tex", "report.html"]

    def says(folders):
        texts = [
            cli(f"report {folders.results}")[1],
            *((folders.results / name).read_text() for name in names),
        ]
        flags = pd.read_csv(folders.results / "leaderboard.csv").get(column, [False])
        return {all(flags), *(status in text for text in texts)}

    assert says(scored({"half": slower(2)}, name="whole")) == {False}
    folders = scored({"half": slower(2)}, workloads)
    for _, run in folders.recorded()[1]:
        if run.seed >= seeds:
            folders.record(run.id).unlink()
    assert says(folders) == {True}


def noisy(factor):
    return lambda workload, seed: {"epoch_seconds": 4 * factor * (1 + seed / 10)}


@pytest.mark.parametrize("seeds", [3, 1])
def test_results_agree_with_the_published_ones_unless_they_have_moved(seeds):
    publish({"same": noisy(1), "moved": noisy(1)})
    found = board_of({"same": noisy(1.02), "moved": noisy(0.5)}, seeds=seeds).agreement
    assert {row["entry"]: row["agree"] for row in found} == {REFERENCE: True, "same": True, "moved": False}


def test_one_more_seed_of_the_published_method_agrees_19_times_in_20():
    answers = []
    for logarithms in np.random.default_rng(0).normal(1, 0.2, (4000, 6)).tolist():
        mean, margin = mean_and_margin(logarithms[1:])
        published = Estimate(*np.exp([mean, mean - margin, mean + margin]), seeds=5)
        answers.append(Estimate(np.exp(logarithms[0]), seeds=1).agrees_with(published))
    assert np.mean(answers) == pytest.approx(0.95, abs=0.01)


@pytest.mark.parametrize(
    ("value", "bound", "answer"),
    [
        (1, "over", True),
        (9, "over", False),
        (9, "under", True),
        (1, "under", False),
        (math.nan, "both", None),
    ],
)
def test_a_limit_from_one_seed_disagrees_only_on_the_side_that_it_bounds(value, bound, answer):
    assert Estimate(value, seeds=1, bound=bound).agrees_with(Estimate(3, 2.7, 3.3, seeds=5)) is answer


def test_the_reference_is_compared_with_the_published_one_by_its_epochs():
    publish({"same": noisy(1)})
    row = board_of({"same": noisy(1)}, reference=slower(1, aps=[0.8, *RISING])).agreement[0]
    assert (row["agree"], row["result"].value, row["published"].value) == pytest.approx((False, 2.5, 1.5))


def test_a_narrow_method_is_compared_with_its_published_score_without_a_reference_elsewhere():
    publish({"narrow": only_deep})
    board = board_of(
        {"narrow": only_deep}, reference=lambda workload, seed: {} if workload == "deep" else None
    )
    assert [(row["entry"], row["agree"]) for row in board.agreement] == [("narrow", True)] and len(
        board.ranking
    ) == 2


def test_the_published_board_is_not_compared_with_itself():
    assert contents_of(publish({"mine": slower(2)})).board.agreement == []


def test_two_scores_share_one_leaderboard_and_each_entry_keeps_its_own_reference(cli):
    scored({"first": slower(0.5)}, name="one")
    scored({"second": slower(0.5)}, name="two", reference=slower(2))
    assert cli("report results/one results/two --out both")[0] == 0
    expected = pytest.approx({"second": 4, "first": 2, REFERENCE: 1})
    assert pd.read_csv("both/leaderboard.csv").set_index("entry").score.to_dict() == expected
    assert pd.read_csv("both/grid.csv").query("row == 0").set_index("method").value.to_dict() == expected
    scored({"first": slower(0.5)}, name="again")
    assert cli("report results/one results/again --out twice")[0] == 2


def test_a_score_and_an_ordinary_comparison_both_appear(cli):
    scored({"entrant": slower(0.5)})
    saved(Path(), timed("plain", [8, 10, 12.5]) + timed("rival", [4, 4, 4]))
    status, out, _ = cli("report results/mine results/known --out both")
    assert pd.read_csv("both/leaderboard.csv").entry.tolist() == ["entrant", REFERENCE]
    for text in (out, Path("both/report.html").read_text()):
        assert status == 0 and all(word in text for word in ("entrant", "rival", "2.50× (1.44–4.35)"))
    assert {*pd.read_csv("both/scored_runs.csv").series} == {REFERENCE, "entrant", "plain", "rival"}


def test_another_rule_for_crossing_the_target_is_refused(cli):
    folders = scored({"half": slower(2)})
    status, _, error = cli(f"report {folders.results} --crossing first")
    assert status == 2 and "--crossing" in error and not folders.page.exists()


def test_a_view_chooses_and_renames_entries_and_keeps_their_places(cli):
    publish(entries := {"quick": slower(0.25), "good": slower(0.5)})
    scored(entries)
    status, out, _ = cli("report results/mine --series good --label good=Ours --label fixed=Base")
    table = pd.read_csv("results/mine/leaderboard.csv")
    assert status == 0 and table[["entry", "place"]].to_numpy().tolist() == [["Ours", 2], ["Base", 3]]
    assert "Ours" in out and "quick" not in out


def test_a_limit_reads_as_a_limit_on_a_latin_1_terminal():
    folders = scored({"early": slower(0.25, aps=[0.9] * 3)}, workloads=["deep"])
    script = "from harness.report import figures; figures.FIGURES = (); from harness.cli import main; main()"
    environment = os.environ | {
        "PYTHONIOENCODING": "latin-1",
        "PYTHONPATH": str(Path(notes.__file__).parents[2]),
    }
    command = [sys.executable, "-c", script, "report", folders.results]
    out = subprocess.run(command, env=environment, capture_output=True, encoding="latin-1", check=True).stdout
    assert ">= 6.00 (6.00-inf)" in out and "?" not in out
