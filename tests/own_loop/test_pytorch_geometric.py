"""The manual's two uses of PyTorch Geometric: its script under Cascade, and its TGN as a model."""

import re
import sys
from pathlib import Path

import pandas as pd
import pytest
import torch

from harness import MemoryWrite, RunError
from harness.plugins import Plugins
from harness.training.agreement import disagreement
from tests.streams import examples, graph_of, random_stream, trainer_of

DOCS = Path(__file__).parents[2] / "docs"
PLUGIN = DOCS / "examples/pyg/pyg_tgn.py"
SMALL = "pyg-tgn:width=8,neighbours=3"


def run_script(script, capsys, monkeypatch):
    """Return the script's variables, and each epoch's number of batches and loss."""
    monkeypatch.setattr(sys, "argv", ["train_tgn.py", "synthetic:events=3000,nodes=300,repeats=0.8"])
    names = {}
    exec(script.replace("= 100, 3", "= 16, 3").replace("size=200", "size=50"), names)
    printed = re.findall(r"(\d+) batches, loss (.*)", capsys.readouterr().out)
    return names, [(int(count), float(loss)) for count, loss in printed]


@pytest.mark.filterwarnings("error:observe")
def test_the_pages_changes_turn_a_plain_script_into_the_example(capsys, monkeypatch):
    script = (DOCS / "examples/pyg/train_tgn.py").read_text(encoding="utf-8")
    [diff] = re.findall(r"```diff\n(.*?)```", (DOCS / "your-own-loop.md").read_text(encoding="utf-8"), re.S)
    old, new = (
        "".join(line[1:] for line in diff.splitlines(True) if line[0] in signs) for signs in (" -", " +")
    )
    assert new in script
    plain_script = f"from torch_geometric.loader import TemporalDataLoader\n{script.replace(new, old)}"
    _, plain = run_script(plain_script, capsys, monkeypatch)
    names, cascade = run_script(script, capsys, monkeypatch)
    assert cascade[-1][0] < plain[-1][0] == 42 and cascade[-1][1] < cascade[0][1]
    assert names["batches"].metrics()["stable_share"] > 0


def model():
    return Plugins([PLUGIN]).model(SMALL)


def test_the_model_passes_the_check(cli):
    status, out, _ = cli(["check", str(PLUGIN), "--model", SMALL])
    assert status == 0 and out.count("  ok ") == 9, out


def test_cascades_filter_works_with_the_model():
    stream, steps = random_stream(0, events=600, nodes=80), []
    for spec in ("cascade:size=10,filter=false", "cascade:size=10"):
        trainer = trainer_of(stream, model(), spec)
        trainer.train_until(2 * 600)
        steps.append(trainer.steps)
    assert trainer.metrics()["stable_share"] > 0 and steps[1] < steps[0] and not trainer.idle_parts()


def test_sprint_gives_the_models_memory_a_rate_of_its_own_and_its_neighbours_can_be_chosen():
    trainer = trainer_of(random_stream(0), model(), examples().strategy("sprint:size=40+fewer-neighbours"))
    trainer.train_until(120)
    assert {*trainer.optimiser.param_groups[1]["params"]} == {*trainer.network.memory.parameters()}
    assert not trainer.idle_parts()


def test_the_engines_can_be_compared_on_a_memory_of_another_library():
    assert disagreement(graph_of(random_stream(0)), model()) is None


def test_the_model_gets_a_place_on_the_open_leaderboard(tiny, cli):
    status, out, error = cli(
        [
            "score",
            "sprint",
            "--plugin",
            str(PLUGIN),
            "--model",
            SMALL,
            *["--workload", "shallow", "--seeds", "1", "--threads", "1"],
        ]
    )
    assert status == 0, error
    [folder] = Path("results").glob("score-*")
    board = pd.read_csv(folder / "leaderboard.csv").set_index("entry")
    assert board.board[f"{SMALL} with sprint"] == "open", out


def test_the_model_is_profiled_and_restored(workdir, cli):
    flags = [
        "--plugin",
        str(PLUGIN),
        "--dataset",
        "events.txt",
        "--model",
        SMALL,
        "--strategy",
        "cascade:size=50",
    ]
    assert cli(["run", *flags, "--epochs", "1", "--threads", "1", "--profile"])[0] == 0
    assert Path("results/adhoc/profiles.json").is_file()
    assert cli(["predict", "results/adhoc", "--plugin", str(PLUGIN), "--source", "1"])[0] == 0


@pytest.mark.parametrize("example", ["blend", "smooth-memory"])
def test_a_strategy_that_needs_the_harnesss_memory_says_so(example):
    with pytest.raises(RunError, match="memory classes"):
        trainer_of(random_stream(0), model(), examples().strategy(example)).train_until(1)


@pytest.mark.parametrize(
    "write",
    [
        (torch.arange(2), torch.ones(2, 8), torch.ones(2, 8)),
        MemoryWrite(torch.arange(2), torch.ones(14, 8), torch.ones(14, 8)),
        MemoryWrite(torch.arange(2), *[torch.ones(2, 8)] * 2),
    ],
    ids=["a tuple", "all rows", "no copy"],
)
def test_a_wrong_report_of_memory_is_refused(write):
    trainer = trainer_of(random_stream(0), model(), "cascade:size=10")
    trainer.network.remember = lambda step, report: write
    with pytest.raises(RunError, match="remember must return a MemoryWrite"):
        trainer.train_until(1)
