"""The batches of an evaluation: which events the state takes in together, and which are scored before it does.

A model's state (its memory, or any other table of past events) takes in events in batches of one size. Where a
batch boundary falls between events of one time, the later events would be scored with the earlier ones in the state.
So all events of one time are scored before the batch that holds the first of them is taken in.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from harness.models.parts.base import Pass
from harness.models.parts.versions import VersionRule

KEY = 0
"""Evaluation draws the same negatives and neighbours in every run, whatever its seed."""


class EvaluationBatch(NamedTuple):
    """Positions in the stream. Without equal times, `scored` is the very tensor `written`."""

    scored: Tensor
    written: Tensor

    def passes(self, size: int, rule: VersionRule | None) -> tuple[list[Pass], Pass]:
        """Return the passes that score at most `size` events each, and the pass that then updates the state."""
        write = Pass(self.written, KEY, rule=rule)
        if self.scored is self.written and len(self.scored) <= size:
            return [write], write
        parts = self.scored.split(max(size, 1)) if len(self.scored) else ()
        return [Pass(events, KEY, rule=rule, batch=self.written) for events in parts], write


def scoring_order(scored: Tensor, written: Sequence[Tensor], moments: Tensor) -> Iterator[EvaluationBatch]:
    """Give each batch the events to score before it is written. `moments` says which events are simultaneous."""
    written = [batch for batch in written if len(batch)]
    lasts = torch.cat([batch[-1:] for batch in written])
    ends = torch.searchsorted(moments[scored], moments[lasts], right=True).tolist()
    positions = scored.tolist()
    for start, end, batch, last in zip([0, *ends], ends, written, lasts.tolist(), strict=False):
        same = end - start == len(batch) and positions[end - 1] == last
        yield EvaluationBatch(batch if same else scored[start:end], batch)


def safe_to_write(earlier: Tensor, first_scored: Tensor, moments: Tensor, size: int) -> int:
    """Count the `earlier` events, in whole batches, that the state may hold when scoring begins."""
    before = int((moments[earlier] < moments[first_scored]).sum())
    return before if before == len(earlier) else before - before % size
