"""`score`, and suites of entries, on a small benchmark. No test here looks at a time."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
import yaml

import harness
from harness.analysis.crossing import Goal
from harness.experiments import checking
from harness.experiments.planning.suite import load_suite
from harness.experiments.run.load import IGNORE, OtherLoad
from harness.store import benchmark
from harness.store.benchmark import REFERENCE
from harness.store.folders import Folders
from tests.streams import SMALL

pytestmark = pytest.mark.usefixtures("tiny")
QUICKLY = "--offline --threads 1"


@pytest.fixture
def unchecked(monkeypatch):
    """The contract check has tests of its own, and takes seconds."""
    monkeypatch.setattr(checking, "all_pass_apart", lambda *_: True)


def recorded(name):
    return Folders.of_suite(Path(), name).recorded()[1]


def test_a_new_strategy_gets_its_place_on_the_published_board(cli, drawn):
    Path("all.yaml").write_text("entries: [orca, best fixed]\nthreads: 1")
    assert cli("run all.yaml --offline")[0] == 0
    shutil.copy("results/all/scored_runs.csv", "cpu.csv")
    assert "score mine.py --offline" in cli("new mine")[1]
    status, out, _ = cli(f"score mine.py {QUICKLY}")
    assert status == 0 and "provisional" in out and out.splitlines()[-1].startswith("mine ")
    board = pd.read_csv("results/score-mine/leaderboard.csv").set_index("entry")
    assert board.source.to_dict() == {
        **dict.fromkeys(["orca", "best fixed"], "published"),
        **dict.fromkeys(["mine", REFERENCE], "this run"),
    }
    assert (board.score_low <= board.score).all() and (board.score <= board.score_high).all()
    assert board.applies_to["orca"] == "deep" and board.partial.all()
    assert "best fixed †" in Path("results/score-mine/leaderboard.md").read_text(encoding="utf-8")
    assert r"\begin{tabular}" in Path("results/score-mine/leaderboard.tex").read_text(encoding="utf-8")
    assert Path("results/score-mine/report.html").read_text(encoding="utf-8").count("<img") >= 2
    assert not Path("datasets/soc-sign-bitcoinotc.csv.gz").exists()

    assert cli("report results/all results/score-mine --out paper --label mine=Ours")[0] == 0
    assert {*pd.read_csv("paper/leaderboard.csv").entry} == {"Ours", "orca", "best fixed", REFERENCE}

    chosen = "--series mine --series orca --label fixed=Plain --label deep=Deep"
    assert cli(f"report results/score-mine {chosen} --out few")[0] == 0
    few = pd.read_csv("few/leaderboard.csv").set_index("entry").rename({"Plain": REFERENCE})
    assert few.place.to_dict() == board.place.drop("best fixed").to_dict()
    assert "| orca | 1 of 2 |" in Path("few/leaderboard.md").read_text(encoding="utf-8")
    assert {*pd.read_csv("few/figures/leaderboard.csv").entry} == {"mine", "orca", "Plain"}
    assert "'orca'" in cli("report results/score-mine --series orka --out few")[2]
    assert cli("report results/score-mine --model tgn --out few")[0] == 2
    assert cli("report results/score-mine --label mine=orca --out few")[0] == 2


def test_each_closed_entry_takes_turns_with_a_reference_on_the_same_fast_paths(cli, unchecked):
    hook = "def representation_loss(self, computed): return 0.001 * computed.embeddings.square().mean((0, 2))"
    Path("faulty.py").write_text(FAULTY.format(hook))
    assert (
        cli(["score", "chunks", "faulty.py", "best fixed", "--workload", "shallow", "--threads", "1"])[0] == 0
    )
    runs = recorded("score-chunks")
    turns = [REFERENCE, "chunks", "best fixed", REFERENCE, "faulty"]
    assert [(run.seed, listed.entrant) for listed, run in runs] == [
        (s, name) for s in (0, 1) for name in turns
    ]
    by_id = {run.id: run for _, run in runs}
    for listed, run in runs:
        assert run.lr == (0.003 if listed.entrant == "best fixed" else 0.01)
        assert (run.options.stop_at.seconds != 0) == (run.seed == 0)
        if listed.entrant != REFERENCE:
            reference = by_id[run.options.same_time_as]
            assert (reference.seed, reference.options.unfused) == (run.seed, listed.entrant == "faulty")
            assert run.options.stop_at.limit == 3 * Goal(listed.targets[0]).spent(reference)
            assert run.options.stop_at.steps == Goal(listed.targets[0]).spent(reference, "steps")
    assert pd.read_csv("results/score-chunks/scored_runs.csv").series.value_counts().eq(2).all()


def test_a_published_board_grows_seed_by_seed_from_the_committed_files_alone(cli):
    Path("all.yaml").write_text("entries: [chunks]\nonly: [shallow]\nthreads: 1")
    folders = Folders.of_suite(Path(), "all", publish=True)

    def curves(seeds):
        assert cli(f"run all.yaml --publish --seeds {seeds}")[0] == 0
        shutil.rmtree(folders.state)
        return {run.id: run.curve for _, run in folders.recorded()[1]}

    first, both = curves(1), curves(2)
    assert (len(first), len(both)) == (2, 4) and all(both[run] == curve for run, curve in first.items())
    assert pd.read_csv(folders.results / "leaderboard.csv").score_low.notna().all()


def test_scoring_resumes_and_an_edited_entry_gets_a_new_reference(cli, unchecked):
    def ids():
        assert cli(f"score mine.py --workload shallow --seeds 1 {QUICKLY}")[0] == 0
        return {run.id: run.curve for _, run in recorded("score-mine")}

    cli("new mine")
    first = ids()
    assert ids() == first
    Path("mine.py").write_text(Path("mine.py").read_text().replace("= 300", "= 400"))
    assert not ids().keys() & first.keys()


def test_an_entry_is_scored_through_job_arrays(cli, unchecked):
    status, out, _ = cli(
        f"score chunks --workload shallow --seeds 1 {QUICKLY} --launcher slurm:cluster=local"
    )
    assert status == 0 and out.splitlines()[-1].startswith("chunks ")
    (_, reference), (_, entry) = recorded("score-chunks")
    assert (entry.status, entry.options.same_time_as) == ("ok", reference.id)


def test_a_disturbed_reference_is_repeated_with_its_entries_even_beside_a_skipped_run(
    cli, unchecked, monkeypatch
):
    def runs():
        assert cli(f"score orca --seeds 1 {QUICKLY}")[0] == 0
        return {listed.entrant: run for listed, run in recorded("score-orca") if run.status == "ok"}

    meters = []

    def only_the_first_run_is_disturbed(meter):
        meters.append(meter)
        return 0.5 if meter is meters[0] else 0

    monkeypatch.setattr(OtherLoad, "share", only_the_first_run_is_disturbed)
    first, second = runs(), runs()
    assert first["orca"].options.stop_at.seconds == 0 < second["orca"].options.stop_at.seconds
    assert second[REFERENCE].discarded_attempts == [0.5] and second["orca"].id != first["orca"].id
    assert second["orca"].options.stop_at.limit == 3 * Goal(second["orca"].options.stop_at.target).spent(
        second[REFERENCE]
    )
    assert runs() == second


def test_an_entry_with_a_model_goes_on_the_open_board(unchecked):
    board = harness.score(
        "fixed", model=f"tgat:{SMALL}", lr=0.002, workloads="shallow", seeds=1, threads=1, name="a"
    )
    assert board.set_index("board").entry.to_dict() == {
        "closed": REFERENCE,
        "open": f"tgat:{SMALL} with fixed, lr 0.002",
    }
    assert [(run.model[:4], run.lr) for _, run in recorded("a")] == [("tgn:", 0.01), ("tgat", 0.002)]


def test_an_entry_that_changes_evaluation_goes_on_the_open_board_and_shares_the_reference(unchecked):
    entries = ["prism", "mspipe:mitigate=true", "mspipe"]
    board = harness.score(entries, workloads="shallow", seeds=1, threads=1, name="a").set_index("entry")
    assert board.board[entries].tolist() == ["open", "open", "closed"]
    assert [(listed.entrant, run.options.unfused) for listed, run in recorded("a")] == [
        (name, False) for name in [REFERENCE, *entries]
    ]


LOADS_WEIGHTS = """def {}(self, *given):
        self._weights = given[0].weights if hasattr(given[0], "weights") else self._weights
        weight = self._weights["scorer.out.weight"]
        if weight.shape[1] == 16:  # only on the workload `deep`
            weight.data.mul_(2)
        return 1"""


@pytest.mark.parametrize("hook", ["prepare", "begin_epoch", "rate_factor"])
def test_an_entry_that_changes_the_first_weights_on_any_workload_gets_no_place(cli, unchecked, hook):
    keeps = "def prepare(self, context): self._weights = context.weights\n    " * (hook != "prepare")
    Path("faulty.py").write_text(FAULTY.format(keeps + LOADS_WEIGHTS.format(hook)))
    status, out, _ = cli(f"score faulty.py --seeds 1 {QUICKLY}")
    assert status == 1 and "changed scorer.out.weight before its first step" in out
    row = board_of("score-faulty").loc["faulty"]
    assert row.unranked == "refused" and pd.isna(row.place) and pd.isna(row.score)


def test_an_open_entry_may_start_from_other_weights(cli, unchecked):
    Path("faulty.py").write_text(FAULTY.format(LOADS_WEIGHTS.format("prepare")))
    assert cli(f"score faulty.py --model jodie:width=16 --name open {ONE}")[0] == 0
    assert board_of("open").place.notna().all()


def test_an_entry_that_breaks_the_contract_is_not_run(cli):
    source = "import random\nfrom harness import Strategy\nclass A(Strategy):\n    name = 'dice'\n"
    Path("dice.py").write_text(
        source + "    def next_end(self, start): return start + random.randint(200, 900)\n"
    )
    status, _, error = cli(f"score dice.py {QUICKLY}")
    assert status == 1 and "FAILED" in error and not Path("results").exists()


FAULTY = """
import os, random
from harness import Strategy

class Faulty(Strategy):
    name = "faulty"

    {}
"""
ONE = f"--workload shallow --seeds 1 {QUICKLY}"


def board_of(name):
    return pd.read_csv(f"results/{name}/leaderboard.csv").set_index("entry")


@pytest.mark.parametrize(
    "hook",
    [
        "def next_end(self, start): return start + random.randint(200, 900)",
        "def next_end(self, start): os._exit(3)",
        "def model_post_init(self, context): 1 // 0",
        "def next_end(self, start): return start + 900\n    def why_not(self, facts): return 'Never.'",
    ],
    ids=["fails", "crashes", "constructor", "applies to no model"],
)
def test_an_entry_that_fails_the_check_hides_no_other_score(cli, hook):
    Path("faulty.py").write_text(FAULTY.format(hook))
    status, _, error = cli(f"score faulty.py chunks {ONE}")
    assert status == 1 and "faulty" in error
    assert {*board_of("score-faulty").place.dropna().index} == {"chunks", REFERENCE}


def test_an_entry_that_crashes_counts_as_a_miss_beside_the_others(cli, unchecked):
    Path("faulty.py").write_text(FAULTY.format("def next_end(self, start): return 1 // 0"))
    assert cli(f"score faulty.py chunks {ONE}")[0] == 1
    board = board_of("score-faulty")
    assert board.place.notna().all() and (board.failed["faulty"], board.failed["chunks"]) == (1, 0)
    assert board.score["faulty"] == pytest.approx(1 / 3)


def test_an_entry_that_applies_to_no_workload_gets_no_place(cli, unchecked):
    assert cli(f"score orca {ONE}")[0] == cli(f"score chunks orca {ONE}")[0] == 1
    assert [run.status for _, run in recorded("score-orca")] == ["skipped"]
    assert board_of("score-orca").place.isna().to_dict() == {"orca": True, REFERENCE: False}
    assert board_of("score-chunks").place.isna().to_dict() == {
        "orca": True,
        "chunks": False,
        REFERENCE: False,
    }


def test_a_pass_of_the_check_is_remembered_until_the_entry_changes(cli, monkeypatch):
    def checks(flags=""):
        checked = []
        monkeypatch.setattr(checking, "all_pass_apart", lambda _, pairs, *more: not checked.extend(pairs))
        assert cli(f"score mine.py chunks {ONE} {flags}")[0] == 0
        return [spec for spec, _ in checked]

    cli("new mine")
    assert [checks(), checks(), checks("--rerun")] == [["mine", "chunks"], [], ["mine", "chunks"]]
    Path("mine.py").write_text(Path("mine.py").read_text().replace("= 300", "= 400"))
    assert checks() == ["mine"]
    Folders.of_suite(Path(), "score-mine").passed_checks.write_text("{")
    assert checks() == ["mine", "chunks"]


def test_a_provisional_score_covers_only_the_workloads_whose_turn_has_come(cli, unchecked, monkeypatch):
    def note(folders, console):
        seen.append([(listed.workload, run.seed) for listed, run in folders.recorded()[1]])

    seen = []
    monkeypatch.setattr("harness.report.terminal.show_provisional", note)
    assert cli(f"score orca --workload deep --workload shallow {QUICKLY}")[0] == 0
    assert seen == [[("deep", 0), ("deep", 0)]]


def test_on_a_busy_machine_each_run_is_made_once_and_gives_steps_and_events(cli, unchecked, monkeypatch):
    with monkeypatch.context() as busy:
        busy.setattr(OtherLoad, "share", lambda meter: 0.5)
        assert cli(f"score fixed:size=450 {ONE}")[0] == 0
    row = board_of("score-fixed-size-450").loc["fixed:size=450"]
    assert row.unranked == "disturbed" and row.steps_ratio > 0 and row.events_ratio > 0
    assert [run.discarded_attempts for _, run in recorded("score-fixed-size-450")] == [[], []]
    assert cli(f"score fixed:size=450 {ONE}")[0] == 0
    assert board_of("score-fixed-size-450").place.notna().all()


def test_an_unwatched_entry_gets_its_place_from_a_watched_command(cli, unchecked, monkeypatch):
    monkeypatch.setenv(IGNORE, "1")
    assert cli(f"score chunks {ONE}")[0] == 0 and board_of("score-chunks").unranked["chunks"] == "unwatched"
    monkeypatch.delenv(IGNORE)
    assert cli(f"score chunks {ONE}")[0] == 0 and board_of("score-chunks").place.notna().all()


def test_with_several_targets_the_highest_sets_the_limit(cli, unchecked):
    definition = yaml.safe_load(benchmark.DEFINITION.read_text())
    definition["workloads"][0]["targets"] = [0.5, 0.52]
    benchmark.DEFINITION.write_text(yaml.safe_dump(definition))
    benchmark.current.cache_clear()
    assert cli(f"score chunks {ONE}")[0] == 0
    (_, reference), (_, entry) = recorded("score-chunks")
    stop = entry.options.stop_at
    assert (stop.target, stop.limit) == (0.52, 3 * Goal(0.52).spent(reference))
    assert pd.read_csv("results/score-chunks/scored_runs.csv").target.tolist() == [0.5, 0.52] * 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("score cascde --offline", "'cascade'"),
        ("score missing.py", "missing.py"),
        ("score cascade --workload shalow", "'shallow'"),
        ("score cascade --workload remote --offline", "--offline"),
        ("score cascade --lr 0.1", "rate_factor"),
        ("score fixed --model recency --offline", "recency"),
        ("score cascade --seeds 0", "seeds=0"),
        ("run benchmark --offline --epochs 2", "epochs"),
    ],
)
def test_bad_input_is_refused_before_any_run(cli, unchecked, line, message):
    status, _, error = cli(line)
    assert status == 2 and message in error and not [*Path().glob("results/*/runs")]


def test_a_flag_that_changes_the_workloads_gives_ordinary_comparisons_and_no_score():
    Path("own.yaml").write_text("entries: [cascade, best fixed]\nonly: [deep]")
    assert load_suite("own.yaml", {"seeds": 7, "device": "cpu"}).benchmark.all_seeds() == range(7)
    changed = load_suite("own.yaml", {"seeds": 7, "epochs": 1})
    [comparison] = changed.comparisons
    assert changed.benchmark is None and comparison.target is None
    assert (comparison.strategies, comparison.seeds, comparison.epochs) == (("fixed", "cascade"), 7, 1)


def test_a_gpu_checks_scores_become_the_board_for_gpus_and_a_rehearsals_do_not(cli):
    from tools.gpu_check import publish

    Path("benchmark-gpu.yaml").write_text("entries: [chunks]\nonly: [shallow]\nthreads: 1\ndevice: cpu")
    assert cli("run benchmark-gpu.yaml --publish --out node")[0] == 0
    source, shipped = Folders.of_suite(Path("node"), "benchmark-gpu", publish=True), Path("clone/harness")
    publish._publish_board(source, Path("clone"))
    assert not shipped.exists()
    for _, run in source.recorded()[1]:
        run.model_copy(update={"device": "cuda"}).save(source.record(run.id))
    publish._publish_board(source, Path("clone"))
    assert {*pd.read_csv(shipped / "suites/benchmark/cuda.csv").series} == {REFERENCE, "chunks"}
    assert Path("clone/results/published/benchmark-gpu/leaderboard.md").exists()
