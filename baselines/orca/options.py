"""Orca's options, and what follows from them before any training."""

from typing import Annotated, Literal, Self

from pydantic import ByteSize, Field, NonNegativeInt, model_validator

from harness import ModelFacts, Strategy


class OrcaOptions(Strategy):
    budget: NonNegativeInt | None = None
    """Rows kept per layer; misses are recomputed. With no budget all are kept and a miss reads zeros."""
    memory: Annotated[ByteSize, Field(ge=0, le=2**50)] | None = None
    """A budget in bytes for all layers together, such as 4MB, in place of `budget`."""
    policy: Literal["mrd", "lru", "2q"] = "mrd"
    """Which rows a budget keeps."""
    lookahead: Annotated[int, Field(ge=1, le=10**9)] = 200_000
    """How many events MRD plans over at a time."""
    causal: bool = True
    """If false, the published behaviour, in which an event can see later ones of its batch."""
    renew: Annotated[float, Field(ge=1, le=1e12)] | None = None
    """Ours: recompute a row once its node has had another event, or has been idle so many times as long."""
    recount: bool = False
    """Also count hits as the authors do, without negatives. It takes a dry epoch after training, off the clock."""

    @property
    def limited(self) -> bool:
        return self.budget is not None or self.memory is not None

    @model_validator(mode="after")
    def _every_option_acts(self) -> Self:
        if self.budget is not None and self.memory is not None:
            raise ValueError("give budget or memory, not both")
        if self.policy != "mrd" and not self.limited:
            raise ValueError("a policy has no effect without a budget")
        if self.renew and (self.limited or not self.causal):
            raise ValueError(
                "renew keeps every node's row and is causal, so it takes no budget, memory or causal=false"
            )
        if self.recount and not self.limited:
            raise ValueError("recount has no effect without a budget")
        if "lookahead" in self.model_fields_set and not (self.limited and self.policy == "mrd"):
            raise ValueError("lookahead has no effect without a budget under MRD")
        return self

    def why_not(self, model: ModelFacts) -> str | None:
        if model.layers < 2:
            return f"Orca reuses lower attention layers, and this {model.name} has none to reuse."
        return None

    def caveat(self) -> str | None:
        return None if self.causal else "Not causal: as in the published Orca, training reads the future."

    def bytes_needed(self, nodes: int, events: int, model: ModelFacts) -> int:
        rows = min(nodes, nodes if self.budget is None else self.budget) * 4 * sum(model.layer_widths[:-1])
        bookkeeping = 24 * nodes + (8 * nodes + 16 * events if self.renew else 0)
        return min(rows, rows if self.memory is None else self.memory) + bookkeeping * (model.layers - 1)
