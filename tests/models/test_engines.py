"""Whole models: the tuned engine is held to the reference."""

import pytest

from harness.kernels.engine import ENGINES
from tests.streams import (
    STILL,
    assert_alike,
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
