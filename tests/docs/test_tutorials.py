"""Each tutorial is followed from top to bottom. Flags that are added to its sweeps make them small."""

import io
import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
TINY = "--dataset events.txt --epochs 1 --evals-per-epoch 1 --threads 1"
SET_UP = {"make run": "cascade-bench run quick", "source .venv/bin/activate": ""}


def words(text):
    return " ".join(text.split())


@pytest.fixture
def follow(workdir, cli):
    """Gives each command's output, and the names that the Python blocks set.

    A `text` block quotes lines that the command before it prints.
    A Python block after "`FILE` with this:" is the content of that file.
    """

    def run(page, shrink=lambda line: ""):
        printed, names, output = {}, {}, ""
        text = (ROOT / "docs" / page).read_text(encoding="utf-8")
        for file, language, block in re.findall(r"(?:`(\S+)` with this:\s+)?```(\w+)\n(.*?)```", text, re.S):
            if file:
                Path(file).write_text(block, encoding="utf-8")
            elif language == "python":
                exec(block, names)
            elif language == "text":
                assert not [line for line in block.splitlines() if words(line) not in words(output)], output
            else:
                for line in filter(None, (SET_UP.get(line, line) for line in block.splitlines())):
                    program, *arguments = shlex.split(line)
                    small = shrink(line).split() if arguments[0] == "run" and "--dry-run" not in line else []
                    status, output, error = cli([*arguments, *small])
                    assert (program, status) == ("cascade-bench", 0), line + error
                    printed[line.removeprefix("cascade-bench ")] = output
        return printed, names

    return run


@pytest.mark.usefixtures("tiny")
def test_reproducing_the_results(follow):
    shutil.copytree(ROOT / "results/published/tgb", "results/published/tgb")
    Path("results/published/tgb/accuracy.csv").unlink(missing_ok=True)
    small = "--set only=[deep] --set entries=[cascade,orca] --seeds 1 --threads 1 --no-profile"
    printed, _ = follow("reproducing.md", lambda line: small)
    assert list(pd.read_csv("results/quick/speedups.csv").strategy) == ["fixed", "cascade", "orca"]
    assert any("run cascade-models" in output.splitlines()[-1] for output in printed.values())
    assert "edgebank" in {*pd.read_csv("results/published/tgb/accuracy.csv").model}
    assert (
        "fetch" in printed["run benchmark --dry-run"] and Path("results/benchmark/leaderboard.csv").is_file()
    )


@pytest.mark.usefixtures("tiny")
def test_adding_a_strategy(follow):
    printed, _ = follow("adding-a-strategy.md", lambda line: f"{TINY} --seeds 1")
    assert Path("busiest.py").read_bytes() == (ROOT / "docs/examples/busiest.py").read_bytes()
    assert "busiest scores" in printed["score busiest.py --offline"]
    assert "busiest" in {*pd.read_csv("results/score-busiest/leaderboard.csv").entry}
    assert "matched to busiest" in pd.read_csv("results/adhoc/controls.csv").control[0]


def test_predicting(follow):
    printed, names = follow("predicting.md")
    output = printed["predict results/mine --source alice --top 3"]
    best = pd.read_csv(io.StringIO(output)).iloc[0]
    assert best.source == "alice" and best.destination in names["favourites"]["alice"]
    assert "fallback" not in names["model"].top_k("zoe")
    lists = pd.read_csv("lists.csv").groupby("source").destination
    assert [*lists.size()] == [3] * 60 and all(
        shop in names["favourites"][name] for name, shop in lists.first().items()
    )
