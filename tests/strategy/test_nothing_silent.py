"""All of a plugin's code is on the clock and sees real data, and nothing that a plugin does is silently ignored."""

import time

import pytest
import torch

from harness import TGN, EmbeddingCache, MemoryTransform, Queries, Strategy
from harness.errors import RunError
from harness.experiments.planning.job import Job
from harness.experiments.run.execute import Run
from harness.store.settings import Settings
from harness.training.clock import Clock
from tests.evaluation.own_states import OwnState
from tests.streams import MODELS, SMALL, plugins, random_stream, train_epoch, trainer_of

STREAM = random_stream(0, events=200, ties=False)
TRAINING_EVENTS = 140
TINY = {"width": 8, "time_width": 6, "neighbours": 3}


def trained(model, strategy):
    model = plugins().model(model) if isinstance(model, str) else model
    strategy = plugins().strategy(strategy) if isinstance(strategy, str) else strategy
    job = Job("d", "m", "s", 1, model, strategy, Settings(device="cpu", threads=1, epochs=1))
    job.require_runnable(STREAM)
    run = Run(job, STREAM, job.blank_record(STREAM))
    run.train(0, lambda share: None)
    return run


class Same(MemoryTransform):
    def forward(self, nodes, new, stored):
        return new


class Batches(Strategy):
    name = "batches"

    def next_end(self, start):
        return start + 20


@pytest.mark.parametrize("slow", ["constructor", "build", "memory_transform", "embed"])
def test_work_that_a_plugin_does_once_in_its_process_is_on_the_clock(monkeypatch, slow):
    done = []
    monkeypatch.setattr(Clock.__init__, "__defaults__", (lambda: time.perf_counter() + 1000 * len(done),))

    def work(place):
        if place == slow and not done:
            done.append(place)

    class Model(TGN):
        def model_post_init(self, _):
            work("constructor")

        def build(self, graph):
            work("build")
            network = super().build(graph)
            network.register_forward_pre_hook(lambda *_: work("embed"))
            return network

    class Transforms(Batches):
        def memory_transform(self, graph, width):
            work("memory_transform")
            return Same(graph)

    model = Model(**TINY)
    done.clear()  # a run has a process of its own
    assert 1000 < trained(model, Transforms()).record.curve[-1].train_seconds < 2000


def test_hooks_see_the_real_events_and_keep_nothing_from_evaluations_graph():
    sizes = []

    class Model(TGN):
        def build(self, graph):
            sizes.append(len(graph.stream))
            return super().build(graph)

    class Memoises(Batches):
        def memory_transform(self, graph, width):
            if not hasattr(self, "_events"):
                self._events = len(graph.stream)
            transform = Same(graph)
            transform.events = self._events
            return transform

    run = trained(Model(**TINY), Memoises())
    assert sizes[0] == TRAINING_EVENTS and {*sizes} == {TRAINING_EVENTS, len(STREAM)}
    assert run.trainer.network.memory.transform.events == TRAINING_EVENTS
    assert run.evaluator.network.memory.transform.events == len(STREAM)


def test_what_is_built_after_the_trainer_leaves_its_random_numbers_alone():
    alone = trainer_of(STREAM.select(slice(TRAINING_EVENTS)), MODELS["tgn"], Batches(), seed=1, lr=0.001)
    expected = torch.get_rng_state()
    job = Job("d", "m", "s", 1, alone.model, Batches(), Settings(device="cpu", threads=1))
    Run(job, STREAM, job.blank_record(STREAM))
    assert torch.get_rng_state().equal(expected)


def neighbours(epoch):
    return epoch.neighbours(Queries(torch.tensor([0]), torch.tensor([1e9], dtype=torch.float64)), 1)


class WritesToStored(Same):
    def forward(self, nodes, new, stored):
        stored[nodes] = 0
        return new


class WritesToEvents(Same):
    def update(self, events):
        events.zero_()


class WritesToRequest(EmbeddingCache):
    def rows(self, request):
        request.neighbours.counts.zero_()


WRITES = [
    ("prepare", lambda context: context.events.dst.fill(0), "read-only"),
    ("prepare", lambda context: context.events.destinations.fill(0), "read-only"),
    ("prepare", lambda context: context.weights.update(a=1), "context.weights is read-only"),
    ("begin_epoch", lambda epoch: epoch.negatives.fill(0), "read-only"),
    ("begin_epoch", lambda epoch: neighbours(epoch).counts.zero_(), "result of epoch.neighbours"),
    ("observe", lambda batch: batch.events.fill(0), "read-only"),
    ("observe", lambda batch: batch.logits[0].zero_(), "observe wrote to batch.logits"),
    ("observe", lambda batch: batch.loss_on_device.zero_(), "observe wrote to batch.loss_on_device"),
    ("extra_loss", lambda events, logits: events.zero_().sum(), "extra_loss wrote to events"),
    ("extra_loss", lambda events, logits: logits.mul_(2).sum(), "extra_loss wrote to logits"),
    ("memory_versions", lambda batch: batch.before.zero_(), "memory_versions wrote to before"),
    (
        "memory_transform",
        lambda graph, width: WritesToStored(graph),
        "WritesToStored.forward wrote to stored",
    ),
    ("memory_transform", lambda graph, width: WritesToEvents(graph), "wrote to events"),
    ("memory_transform", lambda graph, width: (graph.time.mul_(1), Same(graph))[1], "wrote to graph.time"),
    ("memory_transform", lambda graph, width: graph.stream.time.fill(0), "read-only"),
    ("embedding_cache", WritesToRequest, "cache wrote to request.neighbours.counts"),
]


@pytest.mark.parametrize(("hook", "write", "message"), WRITES)
def test_a_write_to_anything_that_a_hook_is_shown_is_an_error(hook, write, message):
    strategy = type("Writes", (Batches,), {hook: lambda self, *shown: write(*shown)})()
    with pytest.raises((RunError, ValueError), match=message):
        train_epoch(trainer_of(STREAM, f"tgn:layers=2,{SMALL}", strategy))


class Refines(Batches):
    def memory_versions(self, batch):
        return batch.before


class Caches(Batches):
    def embedding_cache(self):
        return WritesToRequest()


@pytest.mark.parametrize(
    ("model", "strategy", "said"),
    [
        (OwnState(kind="InTensor"), "cascade:size=20", "the part of cascade that reads them had no effect"),
        (OwnState(kind="InTensor"), Refines(), "the memory_versions of batches had no effect"),
        (MODELS["jodie"], Caches(), "the embedding_cache of batches had no effect"),
        (MODELS["tgat"], "fixed:size=20,lag=1", "the option lag had no effect"),
        (MODELS["tgat"], "fixed:size=20,refresh=10", "the option refresh had no effect"),
        (OwnState(kind="InTensor"), "cascade:size=20,filter=false,lag=1", None),
        (MODELS["tgn"], "cascade:size=20,refresh=10", None),
        (MODELS["tgn"], "prism:size=20", None),
        (MODELS["tgat"], "fixed:size=20+orca", None),
    ],
)
def test_a_part_that_cannot_work_with_the_model_says_so(model, strategy, said):
    idle = [text for text in trained(model, strategy).record.warnings if "no effect" in text]
    assert [said in text for text in idle] == [True] if said else not idle
