"""A saved model goes on from the node memory that its training left, and that memory is unreadable without the log."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import harness
from harness import InputError
from harness.evaluation.snapshot import Snapshot
from harness.experiments.run.execute import Run
from harness.plugins import Plugins
from harness.store import sealing
from harness.store.record import Record, read
from harness.trained.labels import source_embeddings
from harness.trained.restored import Restored
from harness.trained.saved import Saved
from tests.evaluation import own_states
from tests.streams import MODELS, NEWER

BATCH = 16
"""It does not divide the 60 validation events."""
RNG = np.random.default_rng(0)
LOG = pd.DataFrame(
    {"src": RNG.integers(15, size=400), "dst": RNG.integers(15, size=400), "time": np.arange(400) * 1234.5678}
)
PLUGINS = [own_states.__file__]


def trained(model, strategy="fixed:size=40", **settings):
    LOG.to_csv("log.csv", index=False)
    settings = {"epochs": 2, "lr": 0.01, "eval_batch": BATCH, "threads": 1, "quiet": True} | settings
    harness.run(datasets="log.csv", models=model, strategies=strategy, plugins=PLUGINS, **settings)
    [path] = Path("results/adhoc/runs").iterdir()
    return Saved(path, Plugins(map(Path, PLUGINS)), Path("datasets"))


@pytest.mark.parametrize(
    ("model", "strategy", "protocol"),
    [
        (MODELS["tgn"], "fixed:size=40+ema", "default"),
        (MODELS["tgn"], "fixed:size=40", "dyglib"),
        (MODELS["apan"], "fixed:size=40,lag=2", "tgl"),
        (MODELS["jodie"], "prism:size=40", "default"),
        (NEWER["tpnet"], "fixed:size=40", "default"),
        ("own-state:kind=InDict", "fixed:size=40", "default"),
    ],
)
def test_a_restored_model_gives_the_tests_own_scores(workdir, monkeypatch, model, strategy, protocol):
    runs, finish = [], Run._finish
    monkeypatch.setattr(Run, "_finish", lambda run: runs.append(run) or finish(run))
    saved = trained(model, strategy, protocol=protocol, lr=0.0003 if "tpnet" in model else 0.01)
    [run], record = runs, saved.record
    tested, first = run.evaluator.logits(run.best, "test"), record.data["val_end"]
    assert not tested.allclose(run.evaluator.logits(Snapshot(run.best.weights), "test"), atol=1e-4, rtol=0)

    found = saved.evaluate()
    assert found["val"] == pytest.approx(record.curve[record.best].val, abs=1e-6)
    assert found["test"] == pytest.approx(record.test, abs=1e-6)
    for event in range(first, len(LOG), BATCH):
        restored = Restored(saved, saved.events.select(slice(event)))
        destinations = run.evaluator.pairs[1][:, event - record.data["train_end"]]
        pairs = [(LOG.src[event], saved.events.ids[node].as_py()) for node in destinations.tolist()]
        scores = restored.score(pairs, at=LOG.time[event]).score
        np.testing.assert_allclose(scores, tested[:, event - first], atol=2e-5)


@pytest.mark.parametrize("kind", [kind for kind in own_states.NETWORKS if kind != "InFrozenParameter"])
def test_a_plugins_own_state_takes_new_nodes(workdir, kind):
    model = Restored(trained(f"own-state:kind={kind}"))
    pairs, later = [(1, 2), (3, 4)], LOG.time.max() + 10
    before = model.score(pairs, at=later + 1)
    model.update(pd.DataFrame({"src": [98], "dst": [99], "time": [later]}))
    np.testing.assert_allclose(model.score(pairs, at=later + 1).score, before.score, atol=1e-6)
    assert len(model.score([(98, 99)])) == 1


@pytest.mark.parametrize(("own", "other"), [("default", "tgl"), ("tgl", "default")])
def test_another_protocol_scores_the_true_events_in_the_units_that_the_weights_learnt(workdir, own, other):
    saved = trained(MODELS["tgn"], protocol=own)
    [path] = Path("results/adhoc/runs").iterdir()
    moved = Saved(path, Plugins(), Path("datasets"), protocol=other)
    expected, found = (each.evaluator().logits(each.snapshot, "test") for each in (saved, moved))
    torch.testing.assert_close(found[0], expected[0])
    assert moved.evaluate()["protocol"] == other and not found[1].equal(expected[1])


def test_the_label_probe_trains_and_tests_its_classifier_on_one_replay(workdir):
    saved = trained(MODELS["jodie"])
    first, found = saved.record.data["train_end"], source_embeddings(saved)
    saved.snapshot = Snapshot(saved.snapshot.weights)
    replayed = Restored(saved, saved.events.select(slice(first)))
    expected = replayed.embeddings(at=LOG.time[first]).loc[LOG.src[first]]
    np.testing.assert_allclose(found[first], expected, atol=1e-5)


def test_no_file_of_a_results_folder_shows_what_memory_holds(workdir, monkeypatch):
    """The second run is interrupted, and so leaves its checkpoint."""
    memory = trained(MODELS["tgn"]).snapshot.memory
    secrets = [
        memory["memory.last_update"][:2].numpy().tobytes(),
        memory["memory.state"][0].numpy().tobytes(),
    ]
    assert all(map(any, secrets))
    monkeypatch.setattr(Run, "_finish", lambda run: 1 / 0)
    with pytest.raises(Exception, match=r"ZeroDivision|too many values"):
        trained(MODELS["tgn"], eval_batch=BATCH + 1)
    files = [path for path in Path("results").rglob("*") if path.is_file()]
    assert {path.parent.name for path in files if path.suffix == ".pt"} == {"weights", ".state"}
    assert not any(secret in path.read_bytes() for path in files for secret in secrets)


def test_whoever_has_the_log_gets_the_memory_and_the_record_does_not_give_its_key(workdir):
    saved = trained(MODELS["tgn"])
    expected = Restored(saved).top_k(1)
    shutil.rmtree("datasets")
    shutil.move("results/adhoc", "sent")
    shutil.move("log.csv", "mine.csv")
    assert harness.restore("sent", "mine.csv").top_k(1).equals(expected)

    [path] = Path("sent/weights").iterdir()
    stored, key = torch.load(path), sealing.key_of(saved.stream)
    assert key.hex()[:12] not in json.dumps(read(Record, next(Path("sent/runs").iterdir())).data)
    with pytest.raises(ValueError, match="cannot be read"):
        sealing.unsealed(stored["sealed_memory"], bytes.fromhex(saved.stream.digest))
    stored["sealed_memory"]["content"][500] ^= 1
    torch.save(stored, path)
    with pytest.raises(InputError, match="is damaged"):
        harness.restore("sent", "mine.csv")
