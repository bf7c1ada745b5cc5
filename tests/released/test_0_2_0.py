"""What was written with release 0.2.0, or for it, still works."""

import io
import json
from pathlib import Path

import pandas as pd
import pytest

import harness
from harness.plugins import Plugins
from harness.strategy.hooks import HOOKS
from tests.released.surface import assert_documented_columns, assert_names_and_flags_remain, records

PINNED = Path(__file__).parent / "0.2.0"
FILES = sorted(path.name for path in PINNED.glob("*.py"))
PLUGINS = " ".join(f"--plugin {name}" for name in FILES)


def test_names_commands_and_flags_remain():
    assert_names_and_flags_remain(PINNED)


def test_the_plugins_define_every_hook_that_the_release_had():
    known = Plugins(map(Path, FILES)).strategies.values()
    own = [kind for kind in known if not kind.__module__.startswith(("baselines", "cascade."))]
    later = {"choose_negatives", "choose_neighbours", "representation_loss"}
    assert HOOKS.keys() - later <= {name for kind in own for name in vars(kind)}


@pytest.mark.usefixtures("drawn")
def test_a_tuned_comparison_reports_with_the_documented_columns_and_the_choices_that_ran(cli):
    assert cli("report results/tuned")[0] == 0
    assert_documented_columns("results/tuned", "speedups", "grid", "controls", "tuning", "runs")
    trials = pd.read_csv("results/tuned/tuning.csv").query("chosen").set_index("strategy")
    for run in (run for run in records("results/tuned") if run.role == "result"):
        assert trials.lr[run.strategy] == run.lr
    assert trials.candidate["busiest:limit=[5,10]"] == "busiest:limit=10"
    assert "cascade-bench run tuned.yaml --plugin busiest.py" in Path("results/tuned/report.html").read_text()


@pytest.mark.parametrize("record", records(PINNED / "results/hooks"), ids=lambda r: f"{r.model} {r.strategy}")
def test_weights_score_and_predict_as_they_did_from_the_copy_of_the_events(cli, record):
    Path("sales.csv").unlink()
    path = f"results/hooks/runs/{record.id}.json"
    status, out, _ = cli(f"evaluate {path} {PLUGINS} --device cpu")
    assert status == 0 and json.loads(out)["test"] == pytest.approx(record.test, abs=1e-5)
    then = pd.read_csv("predictions.csv", dtype={"run": str}).query("run == @record.id")
    model = harness.restore(path, plugins=FILES)
    before = model.top_k("alice", k=3)
    model.update("later.csv")
    assert [*before.score, *model.top_k("alice", k=3).score] == pytest.approx([*then.score], abs=1e-5)


def test_a_folder_predicts(cli):
    Path("sales.csv").unlink()
    status, out, _ = cli("predict results/tuned --source alice --top 2")
    assert status == 0 and pd.read_csv(io.StringIO(out)).destination.str.startswith("shop-").sum() == 2


@pytest.mark.usefixtures("replayed_memory")
def test_the_plugins_train_as_they_did(cli):
    assert cli(f"run hooks.yaml {PLUGINS} --out now")[0] == 0
    for then, now in zip(records("results/hooks"), records("now/results/hooks"), strict=True):
        assert (now.strategy, now.batch_sizes) == (then.strategy, then.batch_sizes)
        assert now.strategy_metrics.get("written") == then.strategy_metrics.get("written")
        assert [p.train_loss for p in now.curve] == pytest.approx(
            [p.train_loss for p in then.curve], abs=2e-4
        )
        assert now.test == pytest.approx(then.test, abs=2e-3)


def test_the_tuned_suite_runs_beside_its_old_records_and_leaves_them(cli):
    old = {path: path.read_bytes() for path in Path("results/tuned").glob("[rw]*/*")}
    assert cli("run tuned.yaml --plugin busiest.py")[0] == 0
    assert {run.role for run in records("results/tuned")} == {"tuning", "pilot", "result", "control"}
    assert old and {path: path.read_bytes() for path in old} == old
