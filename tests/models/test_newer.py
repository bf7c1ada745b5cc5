"""GraphMixer, TPNet, DyGFormer and Zebra: their shortcuts are held to plain forms."""

import numpy as np
import pytest
import torch

from harness import InputError
from harness.kernels.engine import ENGINES
from harness.kernels.gpu.engine import StaticEngine
from harness.models.parts.pagerank import top_lists
from harness.options import as_spec
from harness.training.contract_check import ContractCheck
from tests.models.plain import plain, plain_lists
from tests.streams import (
    NEWER,
    STILL_NEWER,
    assert_alike,
    plugins,
    random_stream,
    step_gradients,
    train_epoch,
    trainer_of,
)

OTHER_VALUES = {
    **{"width": 12, "neighbours": 2, "layers": 1, "dropout": 0.5, "time": "frozen", "time_width": 3},
    **{"dimensions": 5, "decay": 0.0, "length": 4, "patch": 3, "channel_width": 6, "heads": 1},
    **{"alpha": 0.5, "betas": (0.1, 0.2)},
}


@pytest.mark.parametrize("engine", [*ENGINES, StaticEngine()], ids=[*ENGINES, "static"])
@pytest.mark.parametrize(("edge_width", "node_width"), [(0, 0), (3, 5)])
@pytest.mark.parametrize(
    "spec",
    [
        *STILL_NEWER.values(),
        f"{STILL_NEWER['dygformer']},patch=2,layers=1",
        f"{STILL_NEWER['zebra']},alpha=0",
    ],
)
def test_scores_and_gradients_are_those_of_the_plain_form(spec, edge_width, node_width, engine):
    stream, model = (
        random_stream(0, nodes=25, edge_width=edge_width, node_width=node_width),
        plugins().model(spec),
    )
    results = []
    for each, on in ((plain(model), "reference"), (model, engine)):
        trainer = trainer_of(stream, each, "fixed:size=30", on, lr=0, replay=False)
        trainer.network.eval()
        gradients = step_gradients(trainer)
        results.append((train_epoch(trainer)[1], gradients))
    assert_alike(*results, floor=1e-5)


@pytest.mark.parametrize(("size", "alpha", "beta"), [(3, 0.1, 0.5), (20, 0.1, 0.95), (5, 0, 0.7)])
def test_zebras_lists_follow_its_recurrence(size, alpha, beta):
    stream = random_stream(1)
    ends = np.stack([stream.src, stream.dst], axis=1).ravel()
    entries, weights = top_lists(ends, stream.num_nodes, size, alpha, beta)
    for node, history in enumerate(plain_lists(stream, size, alpha, beta)):
        rows = [row for row in np.flatnonzero(ends == node) if row % 2 == 0 or ends[row - 1] != node]
        for row, (_, expected) in zip(rows, history[1:], strict=True):
            found = {(e // 2, ends[e]): w for e, w in zip(entries[row], weights[row], strict=True) if w}
            assert found == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("name", NEWER)
def test_every_option_has_an_effect_and_every_weight_a_gradient(name):
    stream, model = random_stream(0, edge_width=2, node_width=3), plugins().model(STILL_NEWER[name])
    trainer = trainer_of(stream, model)
    steps, usual = step_gradients(trainer), train_epoch(trainer)[1]
    assert {weight for step in steps for weight, gradient in step.items() if gradient.any()} == {
        *trainer.weights
    }
    for option in type(model).model_fields.keys() - {"tally"}:
        other = as_spec(name, model.model_dump() | {option: OTHER_VALUES[option]})
        assert not torch.allclose(train_epoch(trainer_of(stream, other))[1], usual), option


@pytest.mark.parametrize(
    ("name", "strategy"),
    [
        *((name, "sprint:size=300") for name in NEWER),
        ("tpnet", "cascade:size=300"),
        ("zebra", "cascade:size=300+prism"),
    ],
)
def test_they_keep_the_contract(name, strategy, monkeypatch):
    """A third of the command's events, nodes and batch size gives as many steps, and as many events per node."""
    stream = "synthetic:events=1500,nodes=200,repeats=0.5,edge_features=2"
    monkeypatch.setattr("harness.training.contract_check.STREAM", stream)
    check = ContractCheck(plugins().model(NEWER[name]), lambda: plugins().strategy(strategy))
    assert {what: problem for what, problem in check.results() if problem} == {}


@pytest.mark.parametrize("name", NEWER)
def test_cuts_matter_only_to_those_with_a_state(name):
    def logits(strategy):
        trainer = trainer_of(random_stream(0), STILL_NEWER[name], strategy, lr=0)
        trainer.network.eval()
        return train_epoch(trainer)[1]

    small, large, refreshed = map(logits, ("fixed:size=10", "fixed:size=60", "fixed:size=60,refresh=10"))
    facts = plugins().model(name).facts()
    assert torch.allclose(small, large, atol=1e-5) != facts.has_memory
    torch.testing.assert_close(refreshed, small)


def test_tpnet_draws_new_vectors_for_each_epoch_and_the_same_for_each_evaluation():
    network = trainer_of(random_stream(0), NEWER["tpnet"]).network

    def drawn(training):
        network.train(training).forget()
        return network.walks.rows[:, 0].clone()

    assert not drawn(True).equal(drawn(True)) and drawn(False).equal(drawn(False))
    assert drawn(False).square().sum(dim=1).mean() == pytest.approx(1, abs=0.2)


def test_options_that_do_not_divide_are_refused():
    with pytest.raises(InputError, match="patch must divide length"):
        plugins().model("dygformer:patch=5")
