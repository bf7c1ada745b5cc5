"""Protocols: which events train, which negatives are scored, and how scores become metrics."""

from typing import ClassVar

import numpy as np
from torch import Tensor

from harness.choices import ProtocolName
from harness.data.split import Split, chronological_split
from harness.data.stream import EventStream
from harness.evaluation import metrics, negatives
from harness.evaluation.candidates import Candidates, TgbCandidates, require_rankable

RANKED_NEGATIVES = 20


class Protocol:
    """`default`: one other destination per event, and metrics over all events at once."""

    metric: ClassVar[str] = "ap"
    """What the best point and the target go by."""
    batch_size: ClassVar[int] = 200
    hides_equal_times: ClassVar[bool] = True
    """False where it keeps a library's rule, by which a model's state may hold events of the time being scored."""

    def training_events(self, stream: EventStream, split: Split) -> slice | np.ndarray:
        return slice(split.train_end)

    def random_destinations(self, stream: EventStream, first: int, key: int) -> np.ndarray:
        """One for each event from `first` on."""
        return negatives.other_destinations(
            stream.dst[first:], stream.destinations, np.arange(first, len(stream)), key
        )

    def pairs(self, stream: EventStream, first: int, key: int) -> tuple[np.ndarray, np.ndarray]:
        """Sources [1 or pairs, events] and destinations [pairs, events] from `first` on. Row 0 is true."""
        return stream.src[None, first:], np.stack(
            [stream.dst[first:], self.random_destinations(stream, first, key)]
        )

    def measure(self, logits: Tensor) -> dict[str, float]:
        return metrics.pooled(logits)

    def candidates(self, stream: EventStream) -> Candidates | None:
        """Where the MRR is over more destinations than `pairs` could hold."""
        return None

    def require_fit(self, stream: EventStream) -> None:
        """Refuse a stream that is past its limits."""


class Historical(Protocol):
    def new_since(self, stream: EventStream) -> tuple[int, ...]:
        return (0,)

    def pairs(self, stream: EventStream, first: int, key: int) -> tuple[np.ndarray, np.ndarray]:
        src, dst = stream.src[first:], stream.dst[first:]
        earlier = negatives.earlier_pairs(stream, first, key, self.new_since(stream))
        sources = np.where(earlier >= 0, stream.src[earlier], src)
        destinations = np.where(
            earlier >= 0, stream.dst[earlier], self.random_destinations(stream, first, key)
        )
        return np.stack([src, sources]), np.stack([dst, destinations])


class Inductive(Historical):
    """Its pairs first occurred in the part that is being scored."""

    def new_since(self, stream: EventStream) -> tuple[int, ...]:
        return 0, *chronological_split(stream)


class TGB(Protocol):
    """AP, AUC and loss are those of `default`."""

    metric = "mrr"
    hides_equal_times = False

    def candidates(self, stream: EventStream) -> Candidates:
        return TgbCandidates(stream) if stream.origin.tgb else Candidates(stream)

    def require_fit(self, stream: EventStream) -> None:
        require_rankable(stream)


class Ranking(Protocol):
    metric = "mrr"

    def pairs(self, stream: EventStream, first: int, key: int) -> tuple[np.ndarray, np.ndarray]:
        candidates = negatives.rival_destinations(stream, first, key, RANKED_NEGATIVES)
        return stream.src[None, first:], np.concatenate([stream.dst[None, first:], candidates])

    def measure(self, logits: Tensor) -> dict[str, float]:
        """AP, AUC and loss are against the last negative, which is always a random one."""
        return {"mrr": metrics.reciprocal_ranks(logits).mean().item(), **metrics.pooled(logits[[0, -1]])}


class DyGLib(Protocol):
    hides_equal_times = False

    def training_events(self, stream: EventStream, split: Split) -> np.ndarray:
        """A tenth of all nodes, drawn from those active after training, lose their training events."""
        later = np.union1d(stream.src[split.train_end :], stream.dst[split.train_end :])
        held_out = np.random.default_rng(0).permutation(later)[: stream.num_nodes // 10]
        train = stream.select(slice(split.train_end))
        return np.flatnonzero(~(np.isin(train.src, held_out) | np.isin(train.dst, held_out)))

    def random_destinations(self, stream: EventStream, first: int, key: int) -> np.ndarray:
        return negatives.any_of(stream.destinations, np.arange(first, len(stream)), key)

    def measure(self, logits: Tensor) -> dict[str, float]:
        return metrics.mean_over_batches(logits, self.batch_size)


class TGL(Protocol):
    batch_size = 900
    hides_equal_times = False

    def random_destinations(self, stream: EventStream, first: int, key: int) -> np.ndarray:
        return negatives.any_of(np.arange(stream.num_nodes), np.arange(first, len(stream)), key)

    def measure(self, logits: Tensor) -> dict[str, float]:
        return metrics.mean_over_batches(logits, self.batch_size)


PROTOCOLS: dict[ProtocolName, Protocol] = {
    "default": Protocol(),
    "historical": Historical(),
    "inductive": Inductive(),
    "ranking": Ranking(),
    "tgb": TGB(),
    "dyglib": DyGLib(),
    "tgl": TGL(),
}
