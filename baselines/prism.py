"""PRISM (Islam et al., PVLDB 2026): memory refined inside each batch."""

from typing import Annotated

import torch
from pydantic import Field, PositiveInt
from torch import Tensor

from harness import BASE_SIZE, BatchMemory, ModelFacts, Needs, Strategy


class Prism(Strategy):
    """Keep a memory version per node and event of a batch, refined in a few parallel passes."""

    name = "prism"
    size: PositiveInt = BASE_SIZE
    """Events per step. Unless this is set, another part may end the batches, as in cascade+prism."""
    passes: Annotated[int, Field(ge=1, le=100)] = 3
    """How many times every version is rebuilt from those before it."""

    def why_not(self, model: ModelFacts) -> str | None:
        return None if model.recurrent else f"PRISM refines a recurrent memory, which {model.name} lacks."

    def defines(self, hook: str) -> bool:
        cuts = "size" in self.model_fields_set or type(self) is not Prism  # a subclass may have its own rule
        return super().defines(hook) and (cuts or hook != "next_end")

    def needs_control(self) -> bool:
        return False

    def step_needs(self) -> Needs:
        return Needs.NOTHING if type(self) is Prism else super().step_needs()

    def next_end(self, start: int) -> int:
        return start + self.size

    def memory_versions(self, batch: BatchMemory) -> Tensor:
        partners = torch.arange(len(batch.before), device=batch.before.device) ^ 1
        versions = batch.before
        for _ in range(self.passes):
            own = batch.preceding(versions)
            versions = batch.update(own, own.index_select(0, partners))
        return versions
