import numpy as np
import pytest
import torch

from harness.data import Split
from harness.evaluation.evaluator import Evaluator
from harness.evaluation.protocols import PROTOCOLS
from tests.streams import MODELS, graph_of, plugins, random_stream, stream_of, train_epoch, trainer_of


def evaluator_of(stream, split, model=MODELS["tgn"], protocol="default", batch_size=10):
    return Evaluator(graph_of(stream), plugins().model(model), split, PROTOCOLS[protocol], batch_size)


def own_logits(evaluator, part):
    return evaluator.logits(evaluator.snapshot(evaluator.network, 0), part)


@pytest.mark.parametrize("protocol", ["default", "tgl"])
@pytest.mark.parametrize("model", MODELS.values())
def test_evaluating_repeats_and_leaves_training_alone(model, protocol):
    stream = random_stream(0)
    evaluator, results = evaluator_of(stream, Split(80, 100), model, protocol), []
    for evaluate in (False, True):
        trainer = trainer_of(stream.select(slice(80)), model)
        trainer.train_until(40)
        if evaluate:
            snapshot = evaluator.snapshot(trainer.network, 40)
            assert evaluator.evaluate(snapshot, "val") == evaluator.evaluate(snapshot, "val")
        results.append(train_epoch(trainer)[1])
    assert results[0].equal(results[1])


def test_every_tied_event_is_scored_once():
    stream = stream_of([(j % 9, j % 7, min(j, 100)) for j in range(620)])
    evaluator = evaluator_of(stream, Split(100, 600), batch_size=200)
    assert [own_logits(evaluator, part).shape for part in ("val", "test")] == [(2, 500), (2, 20)]


@pytest.mark.parametrize("model", [MODELS["tgat"], MODELS["dysat"]])
def test_without_memory_scores_do_not_depend_on_the_batch_size(model):
    small, large = (evaluator_of(random_stream(0), Split(60, 100), model, batch_size=n) for n in (7, 40))
    snapshot = small.snapshot(small.network, 0)
    torch.testing.assert_close(small.logits(snapshot, "val"), large.logits(snapshot, "val"))


@pytest.mark.parametrize("position", [40, 80])
@pytest.mark.parametrize(("size", "same"), [(10, True), (40, False)])
def test_only_tgls_validation_carries_the_training_memory(size, same, position):
    stream = random_stream(0)
    trainer = trainer_of(stream.select(slice(80)), strategy=f"fixed:size={size}", lr=0)
    trainer.train_until(position)
    evaluators = [evaluator_of(stream, Split(80, 100), protocol=name) for name in ("default", "tgl")]
    for part, equal in (("val", same), ("test", True)):
        replayed, carried = (e.logits(e.snapshot(trainer.network, position), part)[0] for e in evaluators)
        assert torch.allclose(replayed, carried, atol=1e-6) == equal


def test_results_on_unseen_nodes():
    events = [(0, 1), (1, 2), (2, 0), (0, 1), (3, 1), (0, 1), (3, 1), (2, 4), (1, 2)]
    stream = stream_of([(*pair, time) for time, pair in enumerate(events)])
    evaluator = evaluator_of(stream, Split(4, 5))
    snapshot = evaluator.snapshot(evaluator.network, 0)
    found = evaluator.evaluate(snapshot, "test")
    assert found["unseen_share"] == 0.5
    assert found["unseen_loss"] == PROTOCOLS["default"].measure(own_logits(evaluator, "test")[:, 1:3])["loss"]


@pytest.mark.parametrize("protocol", ["default", "historical", "dyglib"])
@pytest.mark.parametrize("window", [1, 0.15])
def test_edgebank_knows_the_pairs_before_its_batch(window, protocol):
    stream, split = random_stream(1, events=300, nodes=20, ties=False), Split(200, 230)
    logits = own_logits(evaluator_of(stream, split, f"edgebank:window={window}", protocol), "test")
    sources, destinations = np.broadcast_arrays(*PROTOCOLS[protocol].pairs(stream, 230, 0))
    trained = np.arange(300)[PROTOCOLS[protocol].training_events(stream, split)]
    for column in range(70):
        history = [*trained, *range(200, 230 + column // 10 * 10)]
        kept = {(stream.src[e], stream.dst[e]) for e in history[int((1 - window) * len(history)) :]}
        assert logits[:, column].tolist() == [
            (sources[r, column], destinations[r, column]) in kept for r in (0, 1)
        ]
