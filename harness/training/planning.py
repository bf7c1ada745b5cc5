"""A strategy's batch boundaries over a whole stream, with no training and so no feedback."""

import torch

from harness.data.stream import EventStream
from harness.kernels.engine import ENGINES
from harness.models.parts.base import Model
from harness.models.parts.graph import Graph
from harness.strategy.answers import cut
from harness.strategy.contract import Strategy
from harness.training.trainer import Trainer


def plan(stream: EventStream, strategy: Strategy, model: Model) -> list[int]:
    """The exclusive end of each batch of the first epoch."""
    graph = Graph(stream, ENGINES["tuned"], torch.device("cpu"))
    Trainer(graph, model, strategy, seed=0, lr=0.0).begin_epoch()
    ends = [cut(strategy, 0, len(stream))]
    while ends[-1] < len(stream):
        ends.append(cut(strategy, ends[-1], len(stream)))
    return ends
