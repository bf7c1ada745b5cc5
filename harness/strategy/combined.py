"""Strategies joined with `+`: one part cuts the stream, and every part hears every hook."""

from collections.abc import Mapping, Sequence
from typing import Any

from torch import Tensor

from harness.errors import InputError
from harness.models.parts.base import ModelFacts
from harness.models.parts.reuse import EmbeddingCache
from harness.models.parts.versions import BatchMemory
from harness.strategy.contract import Batch, Context, Epoch, Strategy

EXCLUSIVE = {
    "next_end": "cut the stream",
    "embedding_cache": "cache embeddings",
    "memory_versions": "refine memory",
}
WORK = ("embedding_cache", "memory_versions", "extra_loss")
"""The hooks that change what a step computes."""


class Combined(Strategy):
    name = "combined"
    parts: tuple[Strategy, ...]
    """The part that cuts comes first."""

    def next_end(self, start: int) -> int:
        return self.parts[0].next_end(start)

    def why_not(self, model: ModelFacts) -> str | None:
        return next(filter(None, (part.why_not(model) for part in self.parts)), None)

    def caveat(self) -> str | None:
        return " ".join(filter(None, (part.caveat() for part in self.parts))) or None

    def needs_control(self) -> bool:
        return self.parts[0].needs_control()

    def bytes_needed(self, nodes: int, events: int, model: ModelFacts) -> int:
        return sum(part.bytes_needed(nodes, events, model) for part in self.parts)

    def prepare(self, context: Context) -> None:
        for part in self.parts:
            part.prepare(context)

    def begin_epoch(self, epoch: Epoch) -> None:
        for part in self.parts:
            part.begin_epoch(epoch)

    def wants_memory(self) -> bool:
        return any(part.wants_memory() for part in self.parts)

    def observe(self, batch: Batch) -> None:
        for part in self.parts:
            part.observe(batch)

    def embedding_cache(self) -> EmbeddingCache | None:
        return next((part.embedding_cache() for part in self.parts if part.defines("embedding_cache")), None)

    def memory_versions(self, batch: BatchMemory) -> Tensor:
        return next(part for part in self.parts if part.defines("memory_versions")).memory_versions(batch)

    def extra_loss(self, events: Tensor, logits: Tensor) -> Tensor | None:
        terms = [term for part in self.parts if (term := part.extra_loss(events, logits)) is not None]
        return sum(terms[1:], terms[0]) if terms else None

    def save_state(self) -> dict[str, Any]:
        return {"parts": [part.save_state() for part in self.parts]}

    def load_state(self, state: dict[str, Any]) -> None:
        for part, own in zip(self.parts, state["parts"], strict=True):
            part.load_state(own)

    def defines(self, hook: str) -> bool:
        return any(part.defines(hook) for part in self.parts)

    def metrics(self) -> Mapping[str, Any]:
        return {key: value for part in self.parts for key, value in part.metrics().items()}


def changes_work(strategy: Strategy) -> bool:
    return any(map(strategy.defines, WORK))


def combine(parts: Sequence[Strategy], uncut: Sequence[Strategy] = ()) -> Strategy:
    """Join parts of which one cuts, and the `uncut`, whose `next_end` is never asked.

    An option common to all strategies may be set on any part.
    """
    if len(parts) == 1 and not uncut:
        return parts[0]
    for hook, job in EXCLUSIVE.items():
        claiming = parts if hook == "next_end" else [*parts, *uncut]
        rivals = [part.name for part in claiming if part.defines(hook)]
        if len(rivals) > 1:
            raise InputError(f"{' and '.join(rivals)} both {job}; only one part of a strategy may.")
    parts = [*sorted(parts, key=lambda part: not part.defines("next_end")), *uncut]
    common = {}
    for option in Strategy.model_fields:
        given = {getattr(part, option) for part in parts if option in part.model_fields_set}
        if len(given) > 1:
            raise InputError(f"The parts of a strategy disagree on {option}: {sorted(map(str, given))}.")
        common[option] = given.pop() if given else getattr(parts[0], option)
    return Combined(parts=tuple(parts), **common)


def parts_of(strategy: Strategy) -> tuple[Strategy, ...]:
    return strategy.parts if isinstance(strategy, Combined) else (strategy,)
