"""The fused network is held to the network that it wraps, and never stands in for code that a plugin changed."""

import copy
from functools import partial

import numba
import pytest
import torch
from torch import nn

from harness import Graph, Pass, TimeEncoding
from harness.data import Split
from harness.data.scale import Scale
from harness.evaluation.evaluator import Evaluator
from harness.evaluation.protocols import PROTOCOLS
from harness.evaluation.snapshot import Snapshot
from harness.fused.network import FusedNetwork
from harness.kernels.engine import ENGINES, use_threads
from harness.models.apan import APAN
from harness.models.jodie import JODIE
from harness.models.tgn import TGN
from harness.training.trainer import Trainer
from tests.streams import (
    CPU,
    MODELS,
    NEWER,
    assert_alike,
    examples,
    plugins,
    random_stream,
    step_gradients,
    train_epoch,
)

STREAM = random_stream(0, events=200, edge_width=3)
SMALL = {"width": 8, "time_width": 6}
assert_close = partial(torch.testing.assert_close, rtol=1e-4, atol=1e-5)


def trainer_of(model, strategy="fixed:size=50", engine="tuned", **more):
    """A trainer of seed 0 whose weights stay as they are, on a stream whose times are scaled."""
    graph = Graph(STREAM, ENGINES[engine], CPU, scale=Scale.of(STREAM))
    assert graph.time_unit != 1
    model = plugins().model(model) if isinstance(model, str) else model
    return Trainer(graph, model, examples().strategy(strategy), 0, 0, **more)


@pytest.mark.parametrize("threads", {1, min(2, numba.config.NUMBA_NUM_THREADS)})
@pytest.mark.parametrize(
    ("strategy", "slice_events"),
    [("fixed:size=90", 100), ("fixed:size=70+half", 100), ("fixed:size=70", 8), ("cascade:size=20", 100)],
)
@pytest.mark.parametrize("model", ["tgn", "jodie", "apan"])
def test_a_fused_network_equals_its_operations_with_dropout_on(model, strategy, slice_events, threads):
    use_threads(threads)
    results, kept = [], []
    for fused in (False, True):
        trainer = trainer_of(
            f"{MODELS[model]},time=learned", strategy, slice_events=slice_events, fused=fused
        )
        assert trainer.runner.fuses_scores if fused else trainer.runner is trainer.network
        gradients, (batches, logits) = step_gradients(trainer), train_epoch(trainer)
        results.append((logits, gradients))
        kept.append((trainer.network.state_buffers(), [batch.writes for batch in batches]))
    assert_alike(*results)
    assert_close(*kept)


@pytest.mark.parametrize(
    "model", [MODELS["tgn"], MODELS["jodie"], MODELS["apan"], f"{MODELS['tgn']},layers=2", NEWER["zebra"]]
)
def test_catching_up_equals_remembering_batch_by_batch(model):
    plain, fused = (trainer_of(model, fused=fused) for fused in (False, True))
    for trainer in (plain, fused):
        trainer.runner.eval().catch_up(Pass(torch.arange(200)[::2], 0), 7)
    assert isinstance(fused.runner, FusedNetwork) and fused.network.memory.state.any()
    assert_close(plain.network.state_buffers(), fused.network.state_buffers())


def logits_of(runner):
    network = getattr(runner, "network", runner).eval()
    network.forget()
    runner.catch_up(Pass(torch.arange(80), 0), 20)
    return runner(network.graph.src[None, 80:], network.graph.dst[None, 80:], Pass(torch.arange(80, 200), 0))


def give_new_storage(runner):
    for weight in runner.parameters():
        weight.data = weight.data * 0.5
    return runner


def copy_and_change(runner):
    runner = copy.deepcopy(runner)
    for weight in runner.parameters():
        weight.data *= 0.5
    return runner


@pytest.mark.parametrize("change", [give_new_storage, copy_and_change])
def test_a_fused_network_follows_weights_that_move_after_its_first_pass(change):
    runners = [trainer_of(MODELS["jodie"], fused=fused).runner for fused in (False, True)]
    before = [logits_of(runner) for runner in runners]
    expected, found = (logits_of(change(runner)) for runner in runners)
    assert_close(found, expected)
    assert not torch.allclose(found, before[1], atol=1e-3)


def test_a_fused_network_refuses_a_node_that_the_graph_lacks():
    with pytest.raises(IndexError, match="no such node"):
        trainer_of(MODELS["jodie"]).runner(
            torch.tensor([[0]]), torch.tensor([[99]]), Pass(torch.tensor([5]), 0)
        )


def outcomes(model, engine):
    """The logits of a training epoch and of an evaluation, the steps' gradients, and the two runners."""
    trainer = trainer_of(model, engine=engine)
    trainer.network.eval()
    gradients, trained = step_gradients(trainer), train_epoch(trainer)[1]
    evaluator = Evaluator(trainer.graph, model, Split(120, 160), PROTOCOLS["default"], 20)
    evaluated = evaluator.logits(Snapshot(trainer.network.state_dict()), "val")
    return torch.cat([trained, evaluated], dim=1), gradients, (trainer.runner, evaluator.runner)


def assert_changed_and_as_the_reference(model, parent):
    found = outcomes(model, "tuned")
    assert_alike(outcomes(model, "reference"), found)
    assert not torch.allclose(found[0], outcomes(parent(**SMALL), "tuned")[0], atol=1e-3)


def doubled(method):
    return lambda *given: 2 * method(*given)


def first_half(method):
    """For `remember` and `catch_up`, which then take in half of their events."""

    def halved(*given):
        at = [type(each) for each in given].index(Pass)
        events = given[at].events
        return method(*given[:at], Pass(events[: (len(events) + 1) // 2], 0), *given[at + 1 :])

    return halved


def override(module, name, change, on_class):
    """Change a method, in a subclass that becomes the module's class, or on the module alone."""
    if on_class:
        module.__class__ = type("Mine", (type(module),), {name: change(getattr(type(module), name))})
    else:
        setattr(module, name, change(getattr(module, name)))


def changed_after_build(parent, change):
    class Mine(parent):
        def build(self, graph):
            network = super().build(graph)
            change(network)
            return network

    return Mine(**SMALL)


@pytest.mark.parametrize("on_class", [True, False], ids=["subclass", "instance"])
@pytest.mark.parametrize(
    ("part", "method", "change"),
    [
        ("", "embed", doubled),
        ("", "forward", doubled),
        ("", "remember", first_half),
        ("", "catch_up", first_half),
        ("memory", "read", doubled),
    ],
)
@pytest.mark.parametrize("parent", [TGN, JODIE, APAN])
def test_an_overridden_method_is_what_runs(parent, part, method, change, on_class):
    model = changed_after_build(
        parent, lambda network: override(network.get_submodule(part), method, change, on_class)
    )
    assert_changed_and_as_the_reference(model, parent)


class FasterTime(TimeEncoding):
    @property
    def rates(self):
        return 3 * super().rates


CHANGES = {
    "another module": (JODIE, lambda network: setattr(network, "norm", nn.Tanh())),
    "a forward hook": (
        APAN,
        lambda network: network.norm.register_forward_hook(lambda *given: 2 * given[-1]),
    ),
    "a scorer's subclass": (TGN, lambda network: override(network.scorer, "forward", doubled, True)),
    "an option of a part": (TGN, lambda network: setattr(network.stack, "uniform", True)),
    "a time encoding's subclass": (
        JODIE,
        lambda network: setattr(network.memory, "time", FasterTime(6, "frozen")),
    ),
    "a cell's subclass": (TGN, lambda network: override(network.memory.cell, "forward", doubled, True)),
    "a cell's option": (JODIE, lambda network: setattr(network.memory.cell, "nonlinearity", "relu")),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_changed_part_is_what_runs(name):
    parent, change = CHANGES[name]
    assert_changed_and_as_the_reference(changed_after_build(parent, change), parent)


@pytest.mark.parametrize("parent", [TGN, JODIE, APAN])
def test_a_subclass_that_only_sets_options_is_fused_in_training_and_in_evaluation(parent):
    class Narrow(parent):
        name = "narrow"
        width: int = 4

    found = outcomes(Narrow(time_width=6), "tuned")
    assert all(runner.fuses_scores for runner in found[2])
    assert_alike(outcomes(Narrow(time_width=6), "reference"), found)
