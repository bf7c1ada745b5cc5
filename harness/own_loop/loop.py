"""`harness.batches`: calls a strategy's hooks from a loop that the user writes."""

import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from harness.data.stream import EventStream, frozen
from harness.errors import InputError
from harness.own_loop.inputs import MemoryUpdates, stream_of
from harness.own_loop.partial import partial
from harness.plugins import Plugins
from harness.strategy import answers
from harness.strategy.combined import parts_of
from harness.strategy.contract import Strategy
from harness.strategy.hooks import HOOKS


def batches(
    strategy: str | Strategy | type[Strategy],
    src: Any,
    dst: ArrayLike | Tensor | None = None,
    time: ArrayLike | Tensor | None = None,
    *,
    seed: int = 0,
    epochs: int | None = None,
    lr: float | None = None,
) -> "Batches":
    """Return a strategy's batches, for a training loop of your own.

    `strategy` is a spec such as `"cascade:size=200"`, or your own class or instance. The strategy may set the batch
    boundaries and the learning rate, and nothing else. `src`, `dst` and `time` are the training events in time order,
    as NumPy arrays or as tensors on any device. PyG's `TemporalData` can stand for all three.

    `seed` seeds the strategy's random numbers. Give `epochs` or `lr` if the strategy reads the planned number of epochs
    or the learning rate; an error tells you if it does.
    """
    plugins = Plugins()
    built = plugins.strategy(plugins.spec_of(strategy))
    _require_only_boundaries(built)
    return Batches(built, stream_of(src, dst, time), seed, epochs, lr)


def _require_only_boundaries(strategy: Strategy) -> None:
    for part in parts_of(strategy):
        needed = [name for name, hook in HOOKS.items() if hook.changes == "work" and part.defines(name)]
        needed += [f"the option {option}" for option in ("refresh", "lag") if getattr(part, option)]
        if needed:
            raise InputError(
                f"{part.name} uses {', '.join(needed)}, and so needs more of the loop than its batch boundaries. "
                "To train under this strategy, add your model to the harness."
            )


class Batches:
    """Each `for` loop over this object is one epoch, and yields the start and the exclusive end of each batch.

    A batch is chosen only when the loop asks for it, so that it can depend on what `observe` was told.
    """

    def __init__(
        self, strategy: Strategy, stream: EventStream, seed: int, epochs: int | None, lr: float | None
    ) -> None:
        self._strategy, self._events, self._planned = strategy, len(stream), epochs
        self._updates = MemoryUpdates(stream)
        self._epochs = self._steps = 0
        self._batch: range | None = None
        """The batch that the loop is training on."""
        self._factor = 1.0
        self._is_observed = self._factor_was_read = False
        self._warned: set[str] = set()
        context = partial(
            "context",
            events=stream.read_only(),
            device=torch.device("cpu"),
            rng=np.random.default_rng(seed),
            epochs=epochs,
            lr=lr,
        )
        strategy.prepare(context)

    def __iter__(self) -> Iterator[tuple[int, int]]:
        strategy, epoch, start = self._strategy, self._epochs, 0
        self._epochs += 1
        strategy.begin_epoch(partial("epoch", number=epoch))
        while start < self._events:
            end = answers.cut(strategy, start, self._events)
            progress = self._progress(epoch * self._events + start)
            step = partial("step", start=start, end=end, epoch=epoch, number=self._steps, progress=progress)
            self._factor = answers.rate_factor(strategy, step)
            self._batch, self._is_observed = range(start, end), False
            self._steps += 1
            yield start, end
            if epoch != self._epochs - 1:
                raise InputError(
                    "Two loops over the same batches overlap. Call harness.batches for each loop."
                )
            for message in self._what_is_off():
                self._warn(message)
            start = end
        self._batch = None
        self._updates.require_changes()

    @property
    def rate_factor(self) -> float:
        """The factor by which the strategy multiplies the current batch's learning rate, usually 1."""
        self._factor_was_read = True
        return self._factor

    def observe(
        self,
        loss: float | Tensor,
        nodes: ArrayLike | Tensor | None = None,
        memory_before: ArrayLike | Tensor | None = None,
        memory_after: ArrayLike | Tensor | None = None,
        *,
        logits: Tensor | None = None,
    ) -> None:
        """Tell the strategy how the current batch went. Call this method once, at the end of the loop's body.

        `loss` is the batch's mean loss. `memory_before` and `memory_after` are [nodes, width]: the memory of `nodes`
        before and after the batch's update of memory. Repeats, and nodes with no event in the batch, are ignored.
        `logits` is [2, events],
        for the true and the negative pairs; no built-in batching rule reads the logits.
        """
        if self._batch is None or self._is_observed:
            raise InputError(
                "Call observe once for each batch, before the next batch is chosen. Loop over the batches "
                "themselves, and not over a list of them."
            )
        loss = torch.as_tensor(loss).detach().cpu()
        if loss.numel() != 1:
            raise InputError(
                f"`loss` must be the batch's mean loss, but it has the shape {tuple(loss.shape)}."
            )
        given = [each is not None for each in (nodes, memory_before, memory_after)]
        if any(given) and not all(given):
            raise InputError("Give nodes, memory_before and memory_after together, or none of them.")

        writes = []
        if self._strategy.wants_memory() and all(given):
            writes.append(self._updates.write(self._batch, nodes, memory_before, memory_after))
        elif self._strategy.wants_memory():
            self._warn(
                f"observe was given no node memory, so the part of {self._name} that reads updates of memory is off."
            )
        batch = partial(
            "batch",
            start=self._batch.start,
            end=self._batch.stop,
            events=frozen(np.arange(self._batch.start, self._batch.stop)),
            scored=None,
            loss=loss.item(),
            loss_on_device=loss.reshape(()),
            logits=None if logits is None else logits.detach().cpu(),
            writes=writes,
        )
        self._is_observed = True
        self._strategy.observe(batch)

    def metrics(self) -> Mapping[str, Any]:
        """Return the strategy's own numbers so far, such as Cascade's share of stable nodes."""
        return self._strategy.metrics()

    @property
    def _name(self) -> str:
        return "+".join(part.name for part in parts_of(self._strategy))

    def _progress(self, events: int) -> float | None:
        if self._planned is None:
            return None
        return min(events / max(self._planned * self._events, 1), 1.0)

    def _what_is_off(self) -> Iterator[str]:
        if self._strategy.defines("observe") and not self._is_observed:
            read = "the loss or updates of node memory" if self._strategy.wants_memory() else "the loss"
            yield f"observe was not called, so the parts of {self._name} that read {read} are off."
        if self._factor != 1 and not self._factor_was_read:
            yield f"rate_factor was not read, so {self._name} does not scale the learning rate."

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            warnings.warn(message, stacklevel=3)
