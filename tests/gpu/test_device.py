"""The GPU's engine against the reference. With no GPU it has the reference attention, and stand-in graphs."""

from functools import partial

import pytest
import torch

from harness import Graph, Pass, load
from harness.data import Split
from harness.evaluation.evaluator import Evaluator
from harness.evaluation.protocols import PROTOCOLS
from harness.evaluation.snapshot import Snapshot
from harness.kernels.gpu.engine import StaticEngine, TunedGpuEngine
from harness.training.agreement import disagreement, self_check
from tests.gpu.cases import EVERY_MODEL, EVERY_STRATEGY, model_for
from tests.streams import (
    DEVICE,
    MODELS,
    NEWER,
    STILL,
    TALLY,
    examples,
    graph_of,
    plugins,
    random_stream,
    trainer_of,
)
from tests.sweeps import sweep

pytestmark = pytest.mark.usefixtures("device_graphs")
ENGINE = TunedGpuEngine() if DEVICE.type == "cuda" else StaticEngine()
STRATEGIES = [
    "fixed:size=50,lr_scale=linear",
    "fixed:size=90,refresh=40",
    "cascade:size=20,threshold=0.5",
    "cascade:variant=released,floor=20,max_r=20",
    "etc:size=40",
    "chunks:size=64",
    "prism:size=50",
    "fixed:size=50+cosine+half+averaged",
    "fixed:size=90,refresh=40+half+rmsprop",
    "fixed:size=50+orca",
    "cascade:size=30+orca:budget=8",
]
PAIRS = [
    (model, strategy)
    for model in (*MODELS.values(), f"{MODELS['tgn']},layers=2,time=learned")
    for strategy in STRATEGIES
    if not examples().strategy(strategy).why_not(plugins().model(model).facts())
]
PAIRS += [(model, "fixed:size=40") for model in (*NEWER.values(), *TALLY)]
PAIRS += [(model_for(name), strategy.format(size=35)) for name, strategy in EVERY_STRATEGY.items()]


def test_every_built_in_model_and_strategy_has_a_case():
    assert EVERY_MODEL.keys() == plugins().models.keys()
    assert EVERY_STRATEGY.keys() == plugins().strategies.keys()


@pytest.mark.parametrize("strategy", ["fixed", "prism"])
def test_tgn_at_full_width_passes_the_check_of_a_run(strategy):
    graph = graph_of(load("synthetic:events=600,nodes=200,edge_features=172"), ENGINE, DEVICE)
    assert self_check(graph, plugins().model("tgn"), plugins().strategy(strategy)) is None


@pytest.mark.parametrize("model", (MODELS | NEWER).values())
def test_every_model_passes_the_check_of_a_run(model):
    graph = graph_of(random_stream(0, events=260, nodes=120, edge_width=2), ENGINE, DEVICE)
    assert self_check(graph, plugins().model(model), plugins().strategy("fixed")) is None


@pytest.mark.parametrize(
    "strategy", ["fixed:size=50", "prism:size=90,refresh=40", "sprint:size=50,rotate=false"]
)
def test_replayed_steps_draw_the_dropout_that_plain_ones_would(strategy):
    """So the replays that the first step of each size adds leave no trace, in the generator or elsewhere."""
    losses = []
    for replayed in (False, True):
        trainer = trainer_of(
            random_stream(0, events=170), MODELS["tgn"], strategy, ENGINE, lr=1e-4, device=DEVICE
        )
        trainer.graphs.replays._captures, batches = replayed, []
        trainer.train_until(340, batches.append)
        losses.append([batch.loss for batch in batches])
    assert trainer.graphs.replays._graphs and losses[1] == pytest.approx(losses[0], abs=1e-4)


@pytest.mark.parametrize(
    ("model", "protocol"),
    [("tgn", "default"), ("tgn", "tgl"), ("tgn", "tgb"), ("apan", "historical"), ("tgat", "ranking")],
)
def test_a_replayed_evaluation_equals_the_reference(model, protocol):
    stream, results = random_stream(0, events=200, nodes=120, edge_width=2), []
    trainer = trainer_of(stream.select(slice(125)), MODELS[model], engine="reference", device=DEVICE)
    trainer.train_until(40)
    for engine in ("reference", ENGINE):
        graph = graph_of(stream, engine, DEVICE)
        evaluator = Evaluator(graph, trainer.model, Split(125, 160), PROTOCOLS[protocol], batch_size=10)
        snapshot = evaluator.snapshot(trainer.network, 40)
        evaluator.evaluate(Snapshot(evaluator.network.state_dict()), "val")
        results.append(
            [evaluator.logits(snapshot, part) for part in ("val", "test")] + [evaluator.heuristic_baseline()]
        )
    assert len(evaluator.replays._graphs) == 1 + (model != "tgat")
    torch.testing.assert_close(*results, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize(("model", "strategy"), PAIRS)
def test_tuned_equals_reference(model, strategy):
    graph = graph_of(random_stream(0, events=150, nodes=120, edge_width=2), ENGINE, DEVICE)
    assert disagreement(graph, plugins().model(model), partial(examples().strategy, strategy)) is None


@pytest.mark.parametrize("name", MODELS)
def test_features_over_the_budget_stay_on_the_host(name):
    stream, logits = random_stream(0, edge_width=3, node_width=2), []
    for budget in (None, 100):
        graph = Graph(stream, ENGINE, DEVICE, feature_bytes=budget)
        assert disagreement(graph, plugins().model(MODELS[name])) is None
        torch.manual_seed(0)
        network, events = (
            plugins().model(STILL[name]).build(graph).to(DEVICE),
            torch.arange(80, device=DEVICE),
        )
        network.remember(Pass(events[:60], 0))
        logits.append(network(graph.src[None, 60:80], graph.dst[None, 60:80], Pass(events[60:], 0)))
    torch.testing.assert_close(*logits)
    assert graph.edge_features.table.data_ptr() == stream.edge_features.ctypes.data
    assert graph.node_features.on_host and len(graph.edge_features.rows(events[:5].repeat(3)).table) == 5


@pytest.mark.skipif(DEVICE.type != "cuda", reason="only a GPU has TF32")
@pytest.mark.parametrize("tf32", [True, False])
def test_a_record_has_tf32_and_reserved_memory(workdir, tf32):
    [record] = sweep(workdir, tf32=tf32)
    assert (record.engine, record.tf32) == ("tuned", tf32)
    assert record.peak_memory["device_reserved"] >= record.peak_memory["device"] > 0
