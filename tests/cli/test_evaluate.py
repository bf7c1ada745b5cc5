import json

import pandas as pd
import pytest

from harness.evaluation.protocols import PROTOCOLS
from tests.streams import EXAMPLES, MODELS, NEWER


def trained(workdir, cli, flags):
    assert cli(f"run --dataset events.txt --strategy fixed:size=90 --epochs 2 --threads 1 {flags}")[0] == 0
    [path] = (workdir / "results/adhoc/runs").iterdir()
    return path, json.loads(path.read_text())


@pytest.mark.parametrize(
    ("model", "protocol"),
    [
        *zip([*reversed(MODELS.values()), NEWER["tpnet"], NEWER["zebra"]], PROTOCOLS, strict=True),
        (NEWER["tpnet"], "tgl"),
        ("edgebank", "default"),
    ],
)
def test_saved_weights_give_the_recorded_results(workdir, cli, model, protocol):
    path, record = trained(workdir, cli, f"--model {model} --protocol {protocol} --evals-per-epoch 2")
    found = json.loads(cli(f"evaluate {path}")[1])
    assert [found["protocol"]] == [protocol] == pd.read_csv("results/adhoc/accuracy.csv").protocol.tolist()
    for part, recorded in (("test", record["test"]), ("val", record["curve"][record["best"]]["val"])):
        assert found[part].get("loss") == pytest.approx(recorded.get("loss"), abs=1e-5)
        # Another thread count rounds otherwise, and one swapped pair of these 90 events moves AUC by 0.0001.
        assert found[part] == pytest.approx(recorded, abs=5e-4)


def test_another_protocol_other_data_and_lost_weights(workdir, cli):
    path, _ = trained(workdir, cli, f"--model {MODELS['tgn']}")
    assert "mrr" in json.loads(cli(f"evaluate {path} --protocol ranking")[1])["test"]
    assert "fewer events" in cli(f"evaluate {path} --protocol dyglib")[2]
    assert "--dataset" in cli(f"evaluate {path} --dataset synthetic:events=100")[2]
    next((workdir / "results/adhoc/weights").iterdir()).write_text("damaged")
    status, _, error = cli(f"evaluate {path}")
    assert status == 2 and "weights" in error


@pytest.mark.parametrize(
    ("model", "strategy"),
    [("jodie:width=8", "cascade:size=30+prism"), ("jodie:width=8", "averaged"), ("familiar", "half")],
)
@pytest.mark.parametrize("protocol", ["default", "tgl"])
def test_weights_are_evaluated_again_as_their_run_evaluated_them(workdir, cli, model, strategy, protocol):
    files = [word for path in EXAMPLES for word in ("--plugin", str(path))]
    line = f"run --dataset events.txt --model {model} --strategy {strategy} --protocol {protocol}"
    assert cli([*line.split(), "--epochs=2", "--threads=1", *files])[0] == 0
    [path] = (workdir / "results/adhoc/runs").iterdir()
    record, found = json.loads(path.read_text()), json.loads(cli(["evaluate", str(path), *files])[1])
    assert found["test"] == pytest.approx(record["test"], abs=1e-5)
    assert record["refined_by"] == ("prism" if "prism" in strategy else None) and not record["only_cuts"]
