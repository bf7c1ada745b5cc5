"""A user's log stays theirs, and a folder that someone sent runs none of its code."""

import io
import json
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

import harness
from harness import InputError

LOG = pd.DataFrame({"src": [f"@secret{i % 7}" for i in range(90)], "dst": [f"x{i % 5}" for i in range(90)]})
MODEL = """
import torch
from harness import Model, ModelFacts, PairNetwork
print("imported")

class Mine(Model):
    name = "mine"
    def facts(self): return ModelFacts("mine", 1, trains=False)
    def build(self, graph): return Scores(graph)

class Scores(PairNetwork):
    def score(self, pairs, step):
        print("scoring")
        return pairs.destinations.nodes * {}
"""


@pytest.fixture(autouse=True)
def _log(workdir):
    LOG.assign(time=range(90)).to_csv("log.csv", index=False)
    Path("log.csv").chmod(0o600)


def holding_the_log(folder):
    return [path for path in Path(folder).rglob("*") if path.is_file() and b"@secret" in path.read_bytes()]


@pytest.mark.parametrize("share", [False, True])
def test_copies_are_private_and_ignored_by_git_and_shared_only_on_request(cli, share):
    assert cli(f"run --dataset log.csv --model edgebank{' --share-data' * share}")[0] == 0
    assert bool(holding_the_log("results")) == share
    copies = [path.parent for path in holding_the_log("datasets") + holding_the_log("results")]
    assert copies and not any(
        path.stat().st_mode & 0o077 for copy in copies for path in [copy, *copy.iterdir()]
    )
    if shutil.which("git"):
        taken = subprocess.check_output("git init -q && git add --dry-run .", shell=True, text=True)
        assert "speedups.csv" in taken and not any(copy.name in taken for copy in copies)

    Path("log.csv").unlink()
    expected = harness.restore("results/adhoc").top_k("@secret1")
    shutil.rmtree("datasets")
    if share:
        assert harness.restore("results/adhoc").top_k("@secret1").equals(expected)
    else:
        with pytest.raises(InputError, match="--share-data"):
            harness.restore("results/adhoc")


def test_two_logs_that_differ_only_in_their_ids_keep_a_copy_each():
    for name in ("one", "two"):
        frame = LOG.assign(src=name + LOG.src, time=range(90))
        harness.run(datasets=frame, models="edgebank", name=name, quiet=True)
    for name in ("one", "two"):
        assert len(harness.restore(f"results/{name}").top_k(f"{name}@secret1")) == 5


def test_ids_come_out_as_they_went_in_unless_the_file_is_for_a_spreadsheet(cli):
    cli("run --dataset log.csv --model edgebank")
    for flag, source in (("", "@secret1"), ("--spreadsheet", "'@secret1")):
        assert (
            cli(f"predict results/adhoc --source @secret1 {flag}")[1].splitlines()[1].startswith(f"{source},")
        )


def test_commands_that_read_results_import_nothing_from_the_current_folder(cli, monkeypatch):
    cli("run --dataset log.csv --model edgebank --share-data")
    monkeypatch.chdir("results/adhoc")
    monkeypatch.syspath_prepend(".")
    Path("baselines").mkdir()
    for name in ("__init__", "trap"):
        Path(f"baselines/{name}.py").write_text("open('sprung', 'w')")
    assert [cli(line)[0] for line in ("predict . --source x1", "evaluate .", "report .")] == [0, 0, 0]
    assert len(harness.restore(".").top_k("x1")) and not Path("sprung").exists()

    [path] = Path("runs").iterdir()
    for copies in ("events", "../../datasets"):
        shutil.rmtree(copies)
    manifest = Path("manifest.json")
    manifest.write_text(manifest.read_text().replace("log.csv", "tgbl-wiki"))
    assert "can run code" in cli(f"evaluate {path}")[2]
    manifest.unlink()
    path.write_text(json.dumps(json.loads(path.read_text()) | {"dataset": "tgbl-wiki"}))
    assert "can run code" in cli(f"evaluate {path}")[2]


def test_a_plugins_prints_its_changed_code_and_its_nan_do_not_pass_for_predictions(cli, monkeypatch):
    monkeypatch.setenv("CASCADE_BENCH_ACCEPT_PLUGINS", "mine")
    Path("mine.py").write_text(MODEL.format("1.0"))
    assert cli("run --dataset log.csv --plugin mine.py --model mine")[0] == 0
    assert "with --plugin" in cli("predict results/adhoc --source x1")[2]
    predict = "predict results/adhoc --source x1 --plugin mine.py"
    _, out, error = cli(predict)
    assert len(pd.read_csv(io.StringIO(out))) == 4 and "scoring" in error and "other code" not in error
    assert "test" in json.loads(cli("evaluate results/adhoc --plugin mine.py")[1])
    Path("mine.py").write_text(MODEL.format("torch.nan"))
    harness.experiments.provenance.read_plugins_afresh()
    status, out, error = cli(predict)
    assert (status, out) == (1, "") and "mine has other code" in error and "not finite" in error
