"""What was written with release 0.3.0, or for it, still works."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import harness
from harness.store.benchmark import REFERENCE
from harness.store.folders import Folders
from harness.store.record import Manifest, read
from tests.released.surface import assert_documented_columns, assert_names_and_flags_remain, records

PINNED = Path(__file__).parent / "0.3.0"
MEMORY_RUNS = records(PINNED / "results/memory")
INTERRUPTED = (
    "run --dataset orders.yaml --model jodie:width=8,time_width=4 --strategy dies --plugin dies.py "
    "--epochs 3 --threads 1 --device cpu --name interrupted"
)


def label(record):
    return f"{record.model} {record.strategy} {record.protocol}"


def assert_kept(stored, now):
    """Every value of a stored JSON document is in `now`, which may have more keys."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_kept(value, now[key])
    elif isinstance(stored, list):
        for value, current in zip(stored, now, strict=True):
            assert_kept(value, current)
    else:
        assert now == stored


def upgrade_by_hand(manifest):
    """A target is now a list of targets, and a score no longer has the key `compare`."""
    scoring = manifest["scoring"] or {"benchmark": {"workloads": []}}
    scoring.pop("compare", None)
    for each in manifest["runs"] + scoring["benchmark"]["workloads"]:
        target = each.pop("target")
        each["targets"] = [] if target is None else [target]


def assert_evaluates_as_recorded(cli, folder, record):
    status, out, error = cli(f"evaluate {folder}/runs/{record.id}.json --device cpu")
    assert status == 0, error
    found = json.loads(out)
    assert "warning" not in found
    for part, recorded in (("val", record.curve[record.best].val), ("test", record.test)):
        assert {name: found[part][name] for name in recorded} == pytest.approx(recorded, abs=1e-4), part


def test_names_commands_and_flags_remain():
    assert_names_and_flags_remain(PINNED)


@pytest.mark.parametrize("name", ["memory", "scored", "interrupted"])
def test_manifests_and_records_open_with_every_value(name):
    folder = Path("results", name)
    opened = {folder / "runs" / f"{record.id}.json": record for record in records(folder)}
    assert {*opened} == {*folder.glob("runs/*")}
    opened[folder / "manifest.json"] = read(Manifest, folder / "manifest.json")
    for path, content in opened.items():
        stored = json.loads(path.read_bytes())
        del stored["format"]  # a migration may raise it
        if path.name == "manifest.json":
            upgrade_by_hand(stored)
        assert_kept(stored, content.model_dump(mode="json"))


def test_the_records_give_a_report_with_the_documented_columns(cli):
    assert cli("report results/memory")[0] == 0
    assert_documented_columns("results/memory", "speedups", "grid", "accuracy", "runs", "curves")
    reported = pd.read_csv("results/memory/runs.csv", dtype={"id": str}).set_index("id").test_ap
    assert reported.to_dict() == pytest.approx({run.id: run.test["ap"] for run in MEMORY_RUNS}, abs=1e-5)


def test_the_scored_folder_reports_the_scores_that_it_had(cli):
    assert cli("report results/scored")[0] == 0
    assert_documented_columns("results/scored", "leaderboard", "scored_runs")
    columns = ["board", "place", "entry", "score", "applies_to", "runs", "reached"]
    then, now = pd.read_csv("leaderboard.csv"), pd.read_csv("results/scored/leaderboard.csv")
    pd.testing.assert_frame_equal(now[columns], then[columns], rtol=1e-4)


def test_the_scored_folder_shares_no_leaderboard_with_runs_that_carried_their_memory(cli):
    shutil.copytree("results/scored", "results/newer")
    manifest = json.loads(Path("results/newer/manifest.json").read_bytes())
    manifest["scoring"]["entries"] = []
    manifest["runs"] = [run for run in manifest["runs"] if run["entrant"] == REFERENCE]
    Path("results/newer/manifest.json").write_text(json.dumps(manifest))
    folders = Folders.all_in(map(Path, ["results/scored", "results/newer"]))
    assert cli("report results/scored results/newer")[0] == 0
    for record in records("results/newer"):
        record.replayed_memory = False
        record.save(folders[1].record(record.id))
    assert cli("report results/scored results/newer")[0] == 2


@pytest.mark.parametrize("record", MEMORY_RUNS, ids=label)
def test_weights_give_their_records_metrics_from_the_copy_of_the_events(cli, record):
    Path("orders.csv").unlink()
    assert_evaluates_as_recorded(cli, "results/memory", record)


def test_the_scored_weights_give_their_records_metrics_from_the_description(cli):
    finished = [run for run in records("results/scored") if run.status == "ok" and run.seed == 0]
    assert len(finished) == 5
    for record in finished:
        assert_evaluates_as_recorded(cli, "results/scored", record)


@pytest.mark.parametrize("record", MEMORY_RUNS, ids=label)
def test_weights_predict_as_they_did_before_and_after_later_events(cli, record):
    Path("orders.csv").unlink()
    path = f"results/memory/runs/{record.id}.json"
    model = harness.restore(path)
    before = model.top_k(["alice", "bob"], k=3)
    model.update("later.csv")
    now = pd.concat([before, model.top_k(["alice", "zoe"], k=3)])
    then = pd.read_csv("predictions.csv", dtype={"run": str}).query("run == @record.id")
    assert [*now.source] == [*then.source] and [*now.destination] == [*then.destination]
    assert [*now.score] == pytest.approx([*then.score], abs=1e-4)
    found = json.loads(cli(f"evaluate {path} --later later.csv --device cpu")[1])["later"]
    recorded = json.loads(Path("later.json").read_bytes())[record.id]
    assert {name: found[name] for name in recorded} == pytest.approx(recorded, abs=1e-4)


def test_the_description_gives_the_events_that_it_gave():
    stream, trained_on = harness.load("orders.yaml"), MEMORY_RUNS[0].data
    assert stream.digest == trained_on["sha256"]
    assert stream.split == (trained_on["train_end"], trained_on["val_end"])


def test_the_suite_runs_beside_its_old_records_and_leaves_them(cli):
    old = {path: path.read_bytes() for path in Path("results/memory").glob("[rw]*/*")}
    assert cli("run memory.yaml --epochs 1 --no-profile")[0] == 0
    for then, now in zip(MEMORY_RUNS, records("results/memory"), strict=True):
        assert (label(now), now.status) == (label(then), "ok")
    assert old and {path: path.read_bytes() for path in old} == old


def test_an_interrupted_run_starts_again_and_keeps_its_checkpoint(cli):
    [checkpoint] = Path("results/interrupted/.state").glob("*.pt")
    content = checkpoint.read_bytes()
    status, _, said = cli(INTERRUPTED)
    assert status == 0 and [record.resumed_at for record in records("results/interrupted")] == [[]]
    assert checkpoint.read_bytes() == content and checkpoint.name in said
