import numpy as np
import pytest
import torch

from harness.data import Split
from harness.evaluation.evaluator import Evaluator
from harness.evaluation.protocols import PROTOCOLS
from tests.streams import MODELS, NEWER, graph_of, plugins, random_stream, stream_of, train_epoch, trainer_of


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


STATEFUL = [MODELS["tgn"], MODELS["jodie"], MODELS["apan"], *NEWER.values(), "edgebank:window=0.5", "recency"]


def daily_stream(seed, day):
    """Twelve days of nine events. Only the events of `day` depend on the seed."""
    usual, other = (random_stream(each, events=108, nodes=8) for each in (0, seed))
    days = np.arange(108) // 9
    ends = (np.where(days == day, getattr(other, end), getattr(usual, end)) for end in ("src", "dst"))
    return stream_of(zip(*ends, days * 50, strict=True), nodes=8)


@pytest.mark.parametrize("model", STATEFUL)
@pytest.mark.parametrize(
    ("batch_size", "split"), [(1, Split(54, 90)), (4, Split(58, 90)), (20, Split(67, 104))]
)
def test_no_score_depends_on_an_event_of_its_own_time(model, batch_size, split):
    """The last two splits fall within a day, as a dataset's own split may."""
    usual = evaluator_of(daily_stream(0, 0), split, model, batch_size=batch_size)
    snapshot, later_scores_moved = usual.snapshot(usual.network, 0), False
    for day in (split.train_end // 9, 8):
        changed = evaluator_of(daily_stream(1, day), split, model, batch_size=batch_size)
        changed.pairs, end = usual.pairs, 9 * (day + 1) - split.train_end
        expected, found = (each.logits(snapshot, "val") for each in (usual, changed))
        torch.testing.assert_close(found[:, :end], expected[:, :end])
        later_scores_moved |= not found[:, end:].equal(expected[:, end:])
    assert later_scores_moved


@pytest.mark.parametrize("protocol", ["default", "historical", "dyglib", "tgl", "tgb"])
def test_only_a_librarys_protocol_shows_edgebank_the_twin_of_an_event(protocol):
    """Every pair is new, and is listed twice at one time."""
    stream = stream_of([(j // 2, 50 + j // 2, j // 2) for j in range(60)])
    evaluator = evaluator_of(stream, Split(40, 50), "edgebank", protocol, batch_size=1)
    shown = protocol in ("dyglib", "tgl", "tgb")
    assert own_logits(evaluator, "val")[0].tolist() == [0, shown] * 5
    assert evaluator.shows_equal_times() == shown
    assert not evaluator_of(stream, Split(40, 50), "recency", protocol, batch_size=1).shows_equal_times()
