"""One evaluator for every strategy: frozen weights, replayed memory, no cache, fixed negatives."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from harness.data.split import Split
from harness.errors import RunError
from harness.evaluation.protocols import Protocol
from harness.models.parts.base import SLICE_EVENTS, Model, Network, Pass, network_of
from harness.models.parts.graph import Graph
from harness.models.parts.versions import VersionRule
from harness.models.recency import Recency

Part = Literal["val", "test"]
KEY = 0
"""Evaluation draws the same negatives and neighbours in every run, whatever its seed."""


class Snapshot(NamedTuple):
    """What an evaluation starts from."""

    weights: dict[str, Any]
    memory: dict[str, Tensor] | None = None
    """Only where the protocol carries memory over from training."""
    position: int = 0
    """The training events that `memory` has taken in."""


class Evaluator:
    """Scores weights on a network of its own over the whole stream, so training is never touched."""

    rule: VersionRule | None = None
    """The in-batch rule that the weights were trained under, if any. It is part of the model's function."""

    def __init__(
        self,
        graph: Graph,
        model: Model,
        split: Split,
        protocol: Protocol,
        batch_size: int | None = None,
        slice_events: int = SLICE_EVENTS,
    ) -> None:
        with torch.random.fork_rng(devices=[]):
            self.network = network_of(model, graph).eval()
        self.protocol, self.batch_size = protocol, batch_size or protocol.batch_size
        self._trains, self._first, stream = model.facts().trains, split.train_end, graph.stream
        trained = np.arange(len(stream))[protocol.training_events(stream, split)]
        events = {"train": trained, "val": np.arange(*split), "test": np.arange(split.val_end, len(stream))}
        self._events = {part: torch.as_tensor(chosen, device=graph.device) for part, chosen in events.items()}
        self.pairs = [
            torch.tensor(side, device=graph.device) for side in protocol.pairs(stream, self._first, KEY)
        ]
        # `slice_events` is for training, which has three roots to an event.
        self._slice_events = max(1, slice_events * 3 // sum(map(len, self.pairs)))
        seen = np.zeros(stream.num_nodes, bool)
        seen[stream.src[trained]] = seen[stream.dst[trained]] = True
        self._unseen = torch.from_numpy(~(seen[stream.src] & seen[stream.dst]))

    def snapshot(self, trained: Network, position: int, weights: Mapping[str, Any] | None = None) -> Snapshot:
        """A copy of a network that has trained `position` events of this epoch, with `weights` in place of its own."""
        carried = trained.state_buffers() if self.protocol.carries_memory else None
        return copy.deepcopy(
            Snapshot(dict(weights or trained.state_dict()), carried or None, position if carried else 0)
        )

    def evaluate(self, snapshot: Snapshot, part: Part) -> dict[str, float | None]:
        """The protocol's metrics; and for the test events, the same over those with a node unseen in training."""
        logits = self.logits(snapshot, part)
        if not logits.isfinite().all():
            raise RunError("The model's scores are not finite; try a lower learning rate.")
        found: dict[str, float | None] = dict(self.protocol.measure(logits))
        unseen = self._unseen[self._events[part].cpu()]
        if part == "test" and unseen.any():
            found |= {
                f"unseen_{name}": value for name, value in self.protocol.measure(logits[:, unseen]).items()
            }
            found["unseen_share"] = unseen.double().mean().item()
        # Scores of 0 and 1 are no logits, and have no loss.
        return {name: value if self._trains or "loss" not in name else None for name, value in found.items()}

    def floor(self) -> float | None:
        """The validation result of the untrained `recency` model, on the same pairs."""
        other = copy.copy(self)
        with torch.random.fork_rng(devices=[]):
            other.network, other.rule = Recency().build(self.network.graph), None
        return other.evaluate(Snapshot(other.network.state_dict()), "val")[self.protocol.metric]

    @torch.no_grad()
    def logits(self, snapshot: Snapshot, part: Part) -> Tensor:
        """[(true, negatives...), events]."""
        network, snapshot = self.network, snapshot if part == "val" else Snapshot(snapshot.weights)
        network.load_state_dict(snapshot.weights)
        network.forget()
        for name, contents in (snapshot.memory or {}).items():
            network.state_buffers()[name].copy_(contents)
        earlier = [self._events["train"][snapshot.position :]] + [self._events["val"]] * (part == "test")
        for step in (step for events in earlier for step in self._passes(events)):
            network.remember(step)
        scored = []
        for batch in self._passes(self._events[part]):
            for events in batch.events.split(self._slice_events):
                whole = len(events) == len(batch.events)
                step = batch if whole else Pass(events, KEY, rule=self.rule, batch=batch.events)
                scored.append(
                    network(*(side.index_select(1, events - self._first) for side in self.pairs), step)
                )
            network.remember(batch)
        return torch.cat(scored, dim=1).cpu()

    def _passes(self, events: Tensor) -> Iterator[Pass]:
        return (
            Pass(events[start : start + self.batch_size], KEY, rule=self.rule)
            for start in range(0, len(events), self.batch_size)
        )
