"""What was written with release 0.1.0, or for it, still works."""

import json
import runpy
from pathlib import Path

import pandas as pd
import pytest

from tests.released.surface import assert_documented_columns, assert_names_and_flags_remain, records

PINNED = Path(__file__).parent / "0.1.0"
PLUGINS = "--plugin rule.py --plugin cache.py --plugin model.py"
HALF_DONE = (
    "run --dataset events.csv --model tgn:width=4,time_width=4,neighbours=3 "
    "--strategy fixed:size=40 --strategy rule --plugin rule.py --epochs 3 --threads 1"
)


def is_corrected(record):
    """That release evaluated PRISM without the rule that it trained under."""
    return "prism" in record.strategy


def losses(record):
    validation = [] if is_corrected(record) else [point.val["loss"] for point in record.curve]
    return [point.train_loss for point in record.curve] + validation


def test_names_commands_and_flags_remain():
    assert_names_and_flags_remain(PINNED)


@pytest.mark.usefixtures("processes")
def test_the_script_runs():
    assert len(runpy.run_path("public_names.py", run_name="__main__")["table"]) >= 4


@pytest.mark.usefixtures("drawn")
def test_records_and_profiles_give_a_report_with_the_documented_columns(cli):
    assert cli("report results/suite")[0] == 0
    assert_documented_columns("results/suite", "speedups", "accuracy", "profiles", "runs", "curves")
    runs = pd.read_csv("results/suite/runs.csv", dtype={"id": str})
    assert list(runs.test_ap) == pytest.approx([r.test["ap"] for r in records("results/suite")], abs=1e-5)


@pytest.mark.parametrize("record", records(PINNED / "results/suite"), ids=lambda r: f"{r.model} {r.strategy}")
def test_weights_score_as_they_did(cli, record):
    status, out, _ = cli(f"evaluate results/suite/runs/{record.id}.json --plugin model.py --device cpu")
    found = json.loads(out)
    if record.protocol == "tgl":  # its test now replays memory, as TGL's does
        assert found["val"]["loss"] == pytest.approx(record.curve[record.best].val["loss"], abs=1e-5)
        return
    measure = "ap" if record.model == "edgebank" or is_corrected(record) else "loss"
    same = found["test"][measure] == pytest.approx(record.test[measure], abs=1e-5)
    assert status == 0 and same != is_corrected(record)


@pytest.mark.usefixtures("replayed_memory")
def test_the_suite_and_the_plugins_train_as_they_did(cli):
    assert (
        cli(f"run suite.yaml {PLUGINS} --train-negatives training --no-scale --no-profile --out now")[0] == 0
    )
    for then, now in zip(records("results/suite"), records("now/results/suite"), strict=True):
        assert (now.model, now.strategy, now.batch_sizes) == (then.model, then.strategy, then.batch_sizes)
        assert losses(now) == pytest.approx(losses(then), abs=2e-4), (now.model, now.strategy)


@pytest.mark.parametrize("plugin", ["rule.py", "cache.py", "model.py"])
def test_the_plugins_pass_the_check(cli, plugin):
    status, out, error = cli(f"check {plugin}")
    assert status == 0 and "Warning" not in out + error, out


@pytest.mark.usefixtures("processes")
def test_a_half_done_sweep_starts_again_and_keeps_its_checkpoint(cli):
    [checkpoint] = Path("results/adhoc/.state").glob("*.pt")
    content = checkpoint.read_bytes()
    status, _, said = cli(HALF_DONE)
    assert status == 0 and [record.resumed_at for record in records("results/adhoc")] == [[], []]
    assert checkpoint.read_bytes() == content and checkpoint.name in said
