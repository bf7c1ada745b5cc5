import pytest
import torch

from harness.data import Split
from harness.evaluation.evaluator import Evaluator
from harness.evaluation.protocols import PROTOCOLS
from harness.experiments.planning import footprint
from harness.store.settings import Settings
from tests.streams import MODELS, graph_of, plugins, random_stream, stream_of


def estimate(stream, model, strategy="fixed", **settings):
    return footprint.estimate(
        stream, plugins().model(model), plugins().strategy(strategy), Settings(device="cpu", **settings)
    )


def test_node_memory_follows_the_model():
    stream = stream_of([(0, 1, 0)], nodes=1_000_000)
    assert estimate(stream, "tgn").resting["node memory"] == pytest.approx(6 * 2 * 400e6, rel=0.1)
    assert estimate(stream, "apan").resting["node memory"] == pytest.approx(6 * 21 * 400e6, rel=0.1)
    assert estimate(stream, "tgat").resting["node memory"] < 100e6
    unlimited, budgeted = (
        estimate(stream, "tgn:layers=3", s).resting["the strategy"] for s in ("orca", "orca:budget=1000")
    )
    assert unlimited - budgeted == 2 * 400 * 999_000


def test_deep_exact_steps_are_sliced_and_cached_ones_are_not(monkeypatch):
    monkeypatch.setattr(footprint, "capacity", lambda device: 2**34)
    sizes = [estimate(random_stream(0), "tgn:layers=5", s).slice_events(900) for s in ("fixed", "orca")]
    assert sizes[0] < 20 and sizes[1] == 900


@pytest.mark.parametrize(
    ("flags", "part"),
    [
        ("--model tgat:layers=5,neighbours=1000", "a step of one event"),
        ("--model apan:mails=1000,width=512 --dataset synthetic:events=20000,nodes=20000", "node memory"),
    ],
)
def test_a_run_that_cannot_fit_is_refused_with_the_estimate(workdir, cli, monkeypatch, flags, part):
    monkeypatch.setattr(footprint, "capacity", lambda device: 2**33)
    status, _, error = cli(f"run --model jodie {flags}")
    assert (
        status == 2
        and f"GiB for {part}" in error
        and "has 8.0 GiB" in error
        and not (workdir / "results").exists()
    )


def test_in_a_suite_it_is_recorded_and_the_others_go_on(workdir, cli):
    (workdir / "mine.yaml").write_text(
        'models: ["tgat:layers=5,neighbours=1000", "jodie:width=8"]\nepochs: 1'
    )
    status, _, error = cli("run mine.yaml --dataset events.txt --threads 1")
    assert status == 1 and "GiB" in error and "[2/2]" in error and "test AP" in error


def test_evaluation_in_slices_has_the_same_scores():
    shared = (
        graph_of(random_stream(0)),
        plugins().model(MODELS["tgn"]),
        Split(60, 100),
        PROTOCOLS["default"],
        25,
    )
    whole, sliced = Evaluator(*shared), Evaluator(*shared, slice_events=7)
    snapshot = whole.snapshot(whole.network, 0)
    torch.testing.assert_close(sliced.logits(snapshot, "val"), whole.logits(snapshot, "val"))
