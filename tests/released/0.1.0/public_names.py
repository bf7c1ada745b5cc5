"""A script that uses every name that release 0.1.0 made public. It runs in a copy of this folder."""

import numpy as np
import pandas as pd
import torch
from torch import nn

import harness
from harness import (
    BASE_SIZE,
    AttentionStack,
    Batch,
    BatchMemory,
    Context,
    EmbeddingCache,
    Epoch,
    EventStream,
    Graph,
    InputError,
    MemoryWrite,
    Model,
    ModelFacts,
    Neighbours,
    Network,
    Pass,
    Queries,
    RecurrentMemory,
    Reused,
    RowRequest,
    Rows,
    RunError,
    Sampling,
    StackModel,
    Strategy,
    TimeEncoding,
    load,
    run,
)
from harness.data import chronological_split
from harness.profiling import phase, profile_step


class Stacked(StackModel):
    name = "stacked"

    def facts(self) -> ModelFacts:
        return super().facts()._replace(has_memory=True, recurrent=True, input_width=self.width)

    def build(self, graph: Graph) -> Network:
        return StackedNetwork(graph, self)


class StackedNetwork(Network):
    def __init__(self, graph, options):
        super().__init__(graph, options.width)
        time = TimeEncoding(4, "learned")
        self.memory = RecurrentMemory(graph, options.width, time, nn.RNNCell)
        self.stack = AttentionStack(graph, options, options.width, time, uniform=False, at_edge_time=False)

    def embed(self, roots: Queries, step: Pass):
        return self.stack(roots, lambda queries, step: self.recall(queries, step).states, step)

    def neighbours(self, roots, layer, key) -> Neighbours:
        return self.graph.neighbours(roots, Sampling(self.stack.size))


class Counted(Model):
    """Overrides `forward`, `remember` and `forget`, as the released EdgeBank did."""

    name = "counted"

    def facts(self):
        return ModelFacts(self.name, 1, trains=False)

    def build(self, graph):
        return Counts(graph, 1)


class Counts(Network):
    def forget(self):
        self.counts = torch.zeros(self.graph.num_nodes)

    def remember(self, step, report=False):
        self.counts += torch.bincount(self.graph.dst[step.events], minlength=len(self.counts))

    def forward(self, sources, destinations, step):
        return self.counts[destinations]

    def embed(self, roots, step):
        raise NotImplementedError


class Own(EmbeddingCache):
    def rows(self, request: RowRequest) -> Reused:
        own = request.compute(request.targets)
        return Reused(own, Rows(own.detach() * 0, request.neighbours.nodes * 0), None)


class Everything(Strategy):
    name = "everything"

    def prepare(self, context: Context) -> None:
        assert isinstance(context.events, EventStream) and context.model.layers == 2
        self._written = 0

    def begin_epoch(self, epoch: Epoch) -> None:
        found = epoch.neighbours(Queries(torch.tensor([0]), torch.tensor([1e9], dtype=torch.float64)), 1)
        assert found.counts[0] > 0 and len(epoch.negatives) > 0

    def next_end(self, start: int) -> int:
        return start + BASE_SIZE // 10

    def wants_memory(self) -> bool:
        return True

    def observe(self, batch: Batch) -> None:
        assert all(isinstance(write, MemoryWrite) for write in batch.writes) and batch.loss > 0
        self._written += len(batch.writes)

    def save_state(self):
        return {"written": self._written}

    def load_state(self, state):
        self._written = state["written"]


class Cached(Strategy):
    name = "cached"

    def embedding_cache(self) -> EmbeddingCache:
        return Own()


class Refined(Strategy):
    name = "refined"

    def memory_versions(self, batch: BatchMemory):
        own = batch.preceding(batch.before)
        return batch.update(own, own[torch.arange(len(own)) ^ 1])


stream = load(pd.read_csv("events.csv"))
assert chronological_split(stream).train_end < len(stream)

# A user's own unit test builds these by position.
facts = ModelFacts("any", 4, True, True, (4, 4), 4, 4, 3, 1, True)
everything = Everything()
everything.prepare(Context(stream, facts, torch.device("cpu"), np.random.default_rng(0)))
everything.observe(
    Batch(0, 9, torch.tensor(0.5), [MemoryWrite(torch.tensor([1]), torch.zeros(1), torch.ones(1))])
)
assert everything.save_state() == {"written": 1} and Pass(torch.arange(3), 0, None, None).recalled is None

table = run(
    datasets="events.csv",
    models=[Stacked(width=4, neighbours=3), Counted],
    strategies=[Everything, Cached, Refined],
    epochs=1,
    threads=1,
    quiet=True,
    out="script",
)
assert table.failed.sum() == 0 and table.test_ap.notna().sum() == 4, table

try:
    load("no such file")
except harness.errors.InputError as error:
    assert isinstance(error, InputError)
else:
    raise RunError("A missing file was read.")

weight = torch.ones(8, 8, requires_grad=True)


def step():
    with phase("product"):
        (weight @ weight).sum().backward()


found = profile_step(step, steps=5)
assert "product" in found.phases and found.operators and 0 < found.bound(3) <= 1
assert "Top operators by self time" in str(found)
