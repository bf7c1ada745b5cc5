"""What must hold for every model."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import harness
from harness import EventStream, Queries
from harness.kernels.engine import ENGINES
from harness.models.parts.base import Pass
from harness.options import spelt
from tests.streams import (
    MODELS,
    STILL,
    graph_of,
    plugins,
    random_stream,
    step_gradients,
    stream_of,
    train_epoch,
    trainer_of,
)

every_model = pytest.mark.parametrize("name", MODELS)
OTHER_VALUES = {
    "tally": True,
    "width": 12,
    "heads": 4,
    "neighbours": 1,
    "dropout": 0.5,
    "layers": 3,
    "lower": 4,
    "time": "learned",
    "time_width": 3,
    "mails": 1,
    "sampling": "recent",
    "neighbours_at": "edge",
    "windows": 2,
    "window": 200,
}


def logits_of(stream, model):
    return train_epoch(trainer_of(stream, model))[1]


@pytest.mark.parametrize("engine", ENGINES)
@every_model
def test_after_three_batches_every_weight_has_had_a_gradient(name, engine):
    model = MODELS[name] + ("" if name == "dysat" else ",time=learned")
    trainer = trainer_of(random_stream(0, edge_width=2, node_width=3), model, engine=engine)
    steps = step_gradients(trainer)
    trainer.train_until(60)
    moved = {weight for step in steps for weight, gradient in step.items() if gradient.any()}
    assert moved == {name for name, weight in trainer.network.named_parameters() if weight.requires_grad}


@every_model
def test_every_option_has_an_effect(name):
    stream, model = random_stream(0), plugins().model(STILL[name])

    def logits(values):
        options = ",".join(f"{key}={spelt(value)}" for key, value in values.items() if value is not None)
        return logits_of(stream, f"{name}:{options}")

    for option in type(model).model_fields:
        usual = model.model_dump() | ({"layers": 2} if option in ("lower", "neighbours_at") else {})
        assert not torch.allclose(logits(usual | {option: OTHER_VALUES[option]}), logits(usual)), option


@every_model
def test_an_earlier_events_features_change_later_scores(name):
    stream = random_stream(0, edge_width=2)
    features = stream.edge_features.copy()
    features[59] += 5
    usual, changed = (
        train_epoch(trainer_of(s, STILL[name], lr=0))[1]
        for s in (stream, replace(stream, edge_features=features))
    )
    assert not torch.allclose(usual[:, 60:], changed[:, 60:])


@pytest.mark.parametrize("name", ["tgn", "jodie", "tgat", "dysat"])
def test_node_features_are_read(name):
    stream = random_stream(0, node_width=3)
    flipped = replace(stream, node_features=-stream.node_features)
    assert not torch.allclose(logits_of(stream, STILL[name]), logits_of(flipped, STILL[name]))


@every_model
def test_shifting_all_times_changes_nothing(name):
    s = random_stream(0)
    shifted = [
        EventStream.from_events(s.src, s.dst, s.time.astype(int) + by) for by in (0, 1_700_000_000_001)
    ]
    assert logits_of(shifted[0], MODELS[name]).equal(logits_of(shifted[1], MODELS[name]))


@pytest.mark.parametrize("engine", ENGINES)
@every_model
@torch.no_grad()
def test_node_and_event_zero_are_real_and_an_isolated_node_is_finite(name, engine):
    embedded = []
    for first_feature in (1, 2):
        stream = stream_of([(0, 1, 0), (2, 3, 5)], nodes=5, edge_features=np.array([[first_feature], [1]]))
        torch.manual_seed(0)
        network = plugins().model(STILL[name]).build(graph_of(stream, engine))
        network.remember(Pass(torch.arange(2), 0))
        roots = Queries(torch.tensor([0, 4]), torch.tensor([9.0, 9.0], dtype=torch.float64))
        embedded.append(network.embed(roots, Pass(torch.arange(1), 0)))
    assert embedded[0].isfinite().all()
    assert not embedded[0][0].allclose(embedded[1][0]) and embedded[0][1].allclose(embedded[1][1])


def test_dysat_evaluates_with_the_window_that_it_trained_with():
    stream, model = random_stream(0), plugins().model("dysat")
    trained, evaluated = model.build(graph_of(stream.select(slice(50)))), model.build(graph_of(stream))
    evaluated.load_state_dict(trained.state_dict())
    assert [stack.window for stack in evaluated.stacks] == [stream.time[49] / 190] * 3


@pytest.mark.parametrize(("data", "low", "high"), [("repeats=0", 0.45, 0.55), ("repeats=0.9", 0.62, 1)])
def test_models_learn_from_repeats_and_nothing_from_random_pairs(tmp_path, data, low, high):
    small = {"dysat": "dysat:width=16,layers=1,windows=1,window=300", "jodie": "jodie:width=16,time_width=8"}
    models = [small.get(name, f"{name}:width=16,time_width=8,neighbours=3") for name in MODELS]
    table = harness.run(
        datasets=f"synthetic:events=6000,nodes=2000,skew=0,{data}",
        models=[*models, "edgebank"],
        strategies="fixed:size=100",
        epochs=2,
        lr=0.01,
        threads=1,
        out=tmp_path,
        quiet=True,
    )
    assert len(table) == 6 and table.test_ap.between(low, high).all(), table[["model", "test_ap"]]
