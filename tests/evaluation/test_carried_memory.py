"""Validation starts from the node memory that training left, and the test goes on from validation."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from harness.data import chronological_split
from harness.evaluation.protocols import PROTOCOLS
from harness.evaluation.snapshot import Snapshot
from harness.experiments.planning.job import Job
from harness.experiments.run.execute import Run
from harness.experiments.run.setup import training_graph
from harness.models.building import spare_network
from harness.models.parts.base import Pass
from harness.store.settings import Settings
from harness.strategy.additions import with_transform
from tests.evaluation.own_states import NETWORKS, OwnState
from tests.evaluation.pyg_memory import PyGMemory
from tests.streams import STILL, STILL_NEWER, examples, random_stream

STREAM = random_stream(0, events=200, nodes=40, edge_width=2, ties=False)
SIZE = 10


def run_of(model, strategy="fixed:size=20", stream=STREAM, **settings):
    model = examples().model(model) if isinstance(model, str) else model
    settings = Settings(device="cpu", threads=1, eval_batch=SIZE, **{"epochs": 2, "lr": 0.01} | settings)
    job = Job("d", "m", "s", 1, model, examples().strategy(strategy), settings)
    return job, Run(job, stream, job.blank_record(stream))


def finished(run):
    run.train(0, lambda share: None)
    return run


class Follower:
    """The plain reference: a network on the whole stream, which takes in each batch with the weights of that step."""

    def __init__(self, job, run):
        self.run, self.split = run, chronological_split(STREAM)
        self.trained = torch.arange(len(STREAM))[run.evaluator.protocol.training_events(STREAM, self.split)]
        graph = training_graph(STREAM, job.settings.model_copy(update={"engine": "reference"}), STREAM)
        self.network, self.waiting = spare_network(with_transform(job.model, job.strategy), graph), []
        step = run.trainer._train_on
        run.trainer._train_on = lambda *arguments: self.follow(arguments[0]) or step(*arguments)

    def write(self, events):
        self.network.remember(Pass(events, 0, rule=self.run.trainer.rule))

    def follow(self, step):
        if step.start == 0:
            self.network.forget()
            self.waiting = []
        self.network.load_state_dict(self.run.trainer.network.state_dict())
        self.waiting.append(self.trained[step.start : step.end])
        if len(self.waiting) > (self.run.trainer.strategy.lag or 0):
            self.write(self.waiting.pop(0))

    @torch.no_grad()
    def logits(self):
        """Score validation and then the test, in one pass, with the weights that are evaluated."""
        self.network.load_state_dict(self.run.trainer.evaluated_weights())
        for events in torch.cat(self.waiting).split(SIZE) if self.waiting else ():
            self.write(events)
        found, (_, val, test) = {}, torch.arange(len(STREAM)).tensor_split(self.split)
        for part, events in {"val": val, "test": test}.items():
            columns = []
            for batch in events.split(SIZE):
                pairs = (side[:, batch - self.split.train_end] for side in self.run.evaluator.pairs)
                columns.append(self.network(*pairs, Pass(batch, 0, rule=self.run.trainer.rule)))
                self.write(batch)
            found[part] = torch.cat(columns, dim=1)
        return found


def assert_goes_on_from_training(model, strategy="fixed:size=20", **settings):
    job, run = run_of(model, strategy, epochs=1, **settings)
    follower = Follower(job, run)
    record, evaluator = finished(run).record, run.evaluator
    recorded = {"val": record.curve[-1].val, "test": record.test}
    for part, expected in follower.logits().items():
        torch.testing.assert_close(evaluator.logits(run.best, part), expected, atol=1e-4, rtol=0)
        assert recorded[part]["loss"] == pytest.approx(evaluator.protocol.measure(expected)["loss"], abs=1e-4)
    replayed = evaluator.logits(Snapshot(run.best.weights), "val")
    assert not replayed.allclose(evaluator.logits(run.best, "val"), atol=1e-3, rtol=0)
    return record


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_under_every_protocol(protocol):
    """Under `dyglib`, training numbers its events otherwise than evaluation, and memory holds such numbers."""
    assert_goes_on_from_training(STILL["tgn"], protocol=protocol)


@pytest.mark.parametrize("engine", ["tuned", "reference"])
@pytest.mark.parametrize(
    "model", [STILL["jodie"], STILL["apan"], STILL_NEWER["zebra"], f"{STILL['tgn']},tally=true"]
)
def test_with_every_built_in_memory(model, engine):
    assert_goes_on_from_training(model, engine=engine)


@pytest.mark.parametrize("part", ["+ema", ",lag=2", "+blend", "+prism", "+mspipe:mitigate=true"])
def test_under_every_strategy_that_changes_the_weights_or_the_memory(part):
    assert_goes_on_from_training(STILL["jodie"], f"fixed:size=20{part}")


@pytest.mark.parametrize("protocol", ["default", "dyglib"])
@pytest.mark.parametrize("kind", NETWORKS)
def test_with_every_kind_of_a_plugins_own_state(kind, protocol):
    record = assert_goes_on_from_training(OwnState(kind=kind), protocol=protocol)
    assert any("cannot take counts over" in text for text in record.warnings) == (
        kind == "BesideCountsOfPairs"
    )


def test_what_a_plugin_draws_for_each_epoch_is_carried_and_its_constants_are_not():
    run = finished(run_of(OwnState(kind="WithRandomVectors"), epochs=1)[1])
    run.evaluator.start_from(run.best)
    assert run.best.memory.keys() == {"rows", "vectors"}
    assert run.evaluator.network.vectors.equal(run.trainer.network.vectors)


def test_tpnet_keeps_the_walks_of_its_training():
    run = finished(run_of(STILL_NEWER["tpnet"], epochs=1)[1])
    run.evaluator.start_from(run.best)
    assert run.evaluator.network.walks.rows.equal(run.trainer.network.walks.rows)


@pytest.mark.parametrize("model", [STILL["apan"], OwnState(kind="InDict")])
def test_a_resumed_run_tests_the_memory_of_an_epoch_before_its_checkpoint(model):
    first = finished(run_of(model, epochs=1)[1])
    first.record.curve[0].val["ap"] = 1.0
    resumed = run_of(model)[1]
    resumed.load_state(first.save_state())
    assert finished(resumed).record.best == 0 and len(resumed.record.curve) == 2
    assert resumed.record.test == first.record.test


@pytest.mark.parametrize("strategy", ["fixed:size=20", "fixed:size=5,lag=2", "fixed:size=200"])
@pytest.mark.parametrize("model", [STILL["tgn"], STILL["apan"], OwnState(kind="InTensor")])
def test_memory_hides_the_training_events_of_validations_first_time(model, strategy):
    """The dataset's own split falls among the events 110 to 149, which have one time."""
    time = STREAM.time.copy()
    time[110:150] = time[110]
    tied = replace(STREAM, time=time, split=(140, 170))
    swapped = np.arange(200)
    swapped[110:140] = swapped[10:40]
    changed = replace(tied, src=tied.src[swapped], dst=tied.dst[swapped])
    usual, other = (
        finished(run_of(model, strategy, stream, epochs=1, scale=False, lr=0)[1])
        for stream in (tied, changed)
    )
    other.evaluator.pairs = usual.evaluator.pairs
    expected = usual.evaluator.logits(usual.best, "val")
    found = other.evaluator.logits(other.best, "val")
    assert usual.best.position == {"fixed:size=20": 100, "fixed:size=5,lag=2": 110}.get(strategy, 0)
    torch.testing.assert_close(found[:, :10], expected[:, :10])
    assert not found[:, 10:].allclose(expected[:, 10:])


def test_pygs_memory_is_carried_with_its_pending_messages_as_in_pygs_own_loop():
    run = finished(run_of(PyGMemory(), epochs=1)[1])
    run.evaluator.start_from(run.best)
    own, carried = run.trainer.network.pyg, run.evaluator.network.pyg
    pending = own.memory.clone()
    with torch.no_grad():
        own.eval()
    assert not own.memory.allclose(pending)
    torch.testing.assert_close(carried.memory, own.memory)
    assert carried.last_update.equal(own.last_update)
