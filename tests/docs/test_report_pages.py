"""The examples on the pages about reports work as they are printed."""

import re
import shlex
import shutil
from pathlib import Path

import pandas as pd

from harness.report import figures
from harness.report.figures.canvas import Canvas
from tests.reports import DEFAULT_RUN
from tests.streams import MODELS

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.S)


def test_a_plugins_metrics_and_figures_reach_a_report_that_needs_none_of_its_files(
    workdir, cli, drawn, monkeypatch
):
    monkeypatch.setattr(figures, "FIGURES", [figures.metrics_by_option, figures.metrics_over_training])
    names = []
    monkeypatch.setattr(
        Canvas, "save", lambda canvas, saved, *_: (names.append(saved.name), canvas.saved.append(saved))
    )
    described = Path("watched.report.yaml")
    shutil.copy(ROOT / "docs/examples/watched.py", ".")
    line = (
        f"run --plugin watched.py --dataset events.txt --model {MODELS['tgn']} --epochs 2 --evals-per-epoch 1"
    )
    line += " --strategy fixed --strategy watched:size=100 --strategy watched:size=2000"
    assert cli(line)[0] == 0 and names == ["metric_loss", "metric_size"]
    assert set(pd.read_csv("results/adhoc/metrics.csv").metric) == {"loss", "size", "last_loss"}
    runs = pd.read_csv("results/adhoc/runs.csv")
    assert runs["metric.last_loss"].count() == 2

    described.write_text("figures: {training_loss: {metrik: loss}}")
    status, _, error = cli(line)
    assert status == 2 and "watched.report.yaml" in error and "metrik" in error
    described.write_text(
        "{figures: {tl: {metric: los}}, styles: {wached: {colour: '#117733'}}, undrawn: [sise]}"
    )
    status, _, error = cli(line)
    assert status == 0 and all(word in error for word in ("'tl'", "'wached'", "'sise'", "loss by epoch"))

    shutil.copy(ROOT / "docs/examples" / described, ".")
    assert cli(line)[0] == 0 and pd.read_csv("results/adhoc/runs.csv").equals(runs)
    for path in (described, Path("watched.py")):
        path.unlink()
    names.clear()
    assert cli("report results/adhoc")[::2] == (0, "") and names == ["loss_by_size", "training_loss"]
    assert not Path("results/adhoc/claims.csv").exists()


def test_the_commands_for_a_paper(workdir, cli):
    shutil.copytree(DEFAULT_RUN, "results/quick")
    shutil.copytree(ROOT / "results/published/benchmark", "results/published/benchmark")
    lines = [line for block in blocks("paper.md", "sh") for line in block.splitlines()]
    assert [cli(shlex.split(line)[1:])[0] for line in lines] == [0, 0]
    [latex] = blocks("paper.md", "latex")
    assert "Sprint" in Path("paper/leaderboard.tex").read_text(encoding="utf-8")
    assert all(Path(name).is_file() for name in re.findall(r"input\{(.*?)\}", latex))
    grid = Path("column/grid.md").read_text(encoding="utf-8")
    assert "| dataset | model | Batch 900 | sprint | cascade |" in grid
    assert cli(["report", "results/quick", "--view", str(ROOT / "docs/examples/paper.yaml")])[0] == 0
    assert "| CollegeMsg | Two-layer TGN |" in Path("results/paper/grid.md").read_text(encoding="utf-8")


def test_the_dataframe_example(monkeypatch):
    monkeypatch.chdir(ROOT)
    exec(*blocks("records.md", "python"), names := {})
    assert names["runs"]["metric.hit_ratio"].count() == 6
