"""Whole models: the tuned engine is held to the reference."""

import copy
from functools import partial

import numba
import pytest
import torch

from harness import Graph, Pass
from harness.data.scale import Scale
from harness.kernels.engine import ENGINES, use_threads
from harness.training.trainer import Trainer
from tests.streams import (
    CPU,
    MODELS,
    STILL,
    assert_alike,
    examples,
    plugins,
    random_stream,
    step_gradients,
    train_epoch,
    trainer_of,
)

TGN = STILL["tgn"]
CASES = [
    *((model, "fixed:size=30") for model in STILL.values()),
    *((f"{STILL[name]},time=learned", "fixed:size=30") for name in ("tgn", "jodie", "apan", "tgat")),
    (f"{TGN},layers=2,time=learned", "fixed:size=30"),
    (f"{TGN},layers=3", "fixed:size=30"),
    (f"{TGN},layers=3", "fixed:size=30+orca"),
    (f"{TGN},layers=3", "fixed:size=30+orca:budget=4"),
    (STILL["tgat"], "fixed:size=30+orca"),
    (f"{TGN},layers=3,lower=6/4", "fixed:size=30+orca:memory=200"),
    (f"{TGN},time=learned", "prism:size=30"),
]


@pytest.mark.parametrize(("edge_width", "node_width"), [(0, 0), (3, 5)])
@pytest.mark.parametrize(("model", "strategy"), CASES)
def test_scores_and_gradients_agree_over_an_epoch(model, strategy, edge_width, node_width):
    stream = random_stream(0, edge_width=edge_width, node_width=node_width)
    results = []
    for engine in ENGINES:
        trainer = trainer_of(stream, model, strategy, engine, lr=0)
        gradients = step_gradients(trainer)
        results.append((train_epoch(trainer)[1], gradients))
    assert_alike(*results)


def fused_and_not(model, strategy, **more):
    """Trainers of the same seed, on a stream whose times are scaled: in one piece, and operation by operation."""
    stream, by_operation = random_stream(0, events=200, edge_width=3), copy.copy(ENGINES["tuned"])
    by_operation.fuse = ENGINES["reference"].fuse
    graphs = [
        Graph(stream, engine, CPU, scale=Scale.of(stream)) for engine in (by_operation, ENGINES["tuned"])
    ]
    assert graphs[0].time_unit != 1
    return [
        partial(Trainer, graph, plugins().model(model), examples().strategy(strategy), 0, 0, **more)
        for graph in graphs
    ]


@pytest.mark.parametrize("threads", {1, min(2, numba.config.NUMBA_NUM_THREADS)})
@pytest.mark.parametrize(
    ("strategy", "slice_events"),
    [("fixed:size=90", 100), ("fixed:size=70+half", 100), ("fixed:size=70", 8), ("cascade:size=20", 100)],
)
@pytest.mark.parametrize("model", ["tgn", "jodie", "apan"])
def test_a_fused_network_equals_its_operations_with_dropout_on(model, strategy, slice_events, threads):
    use_threads(threads)
    results, kept = [], []
    for build in fused_and_not(f"{MODELS[model]},time=learned", strategy, slice_events=slice_events):
        trainer = build()
        gradients, (batches, logits) = step_gradients(trainer), train_epoch(trainer)
        results.append((logits, gradients))
        kept.append((trainer.network.state_buffers(), [batch.writes for batch in batches]))
        assert bool(trainer.network._fused and trainer.network._fused.scores) is (len(results) == 2)
    assert_alike(*results)
    torch.testing.assert_close(*kept, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("model", [*(MODELS[name] for name in ("tgn", "jodie", "apan")), f"{TGN},layers=2"])
def test_catching_up_equals_remembering_batch_by_batch(model):
    networks = [build().network.eval() for build in fused_and_not(model, "fixed")]
    for network in networks:
        network.catch_up(Pass(torch.arange(200)[::2], 0), 7)
    assert networks[1]._fused and networks[1].memory.state.any()
    torch.testing.assert_close(*(each.state_buffers() for each in networks), rtol=1e-4, atol=1e-5)


def logits_of(network):
    graph = network.graph
    network.eval().forget()
    network.catch_up(Pass(torch.arange(80), 0), 20)
    return network(graph.src[None, 80:], graph.dst[None, 80:], Pass(torch.arange(80, len(graph.src)), 0))


def give_new_storage(network):
    logits_of(network)
    for weight in network.parameters():
        weight.data = weight.data * 0.5
    return network


def copy_and_change(network):
    logits_of(network)
    network = copy.deepcopy(network)
    network.norm.bias.data += 1
    return network


def replace_a_part(network):
    network.norm = torch.nn.Tanh()
    return network


def replace_embed(network):
    network.embed = lambda roots, step, inner=network.embed: 2 * inner(roots, step)
    return network


@pytest.mark.parametrize("change", [give_new_storage, copy_and_change, replace_a_part, replace_embed])
def test_a_fused_network_follows_what_a_plugin_changes(change):
    builds = fused_and_not(MODELS["jodie"], "fixed")
    expected, found = (logits_of(change(build().network)) for build in builds)
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-5)
    assert not torch.allclose(found, logits_of(builds[1]().network), atol=1e-3)


def test_a_fused_network_refuses_a_node_that_the_graph_lacks():
    network = fused_and_not(MODELS["jodie"], "fixed")[1]().network
    with pytest.raises(IndexError, match="no such node"):
        network(torch.tensor([[0]]), torch.tensor([[99]]), Pass(torch.tensor([5]), 0))
