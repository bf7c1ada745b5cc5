"""The dense blocks of the models that read a node's history as a sequence."""

from torch import Tensor, nn
from torch.nn.functional import gelu

from harness.kernels.reference.engine import Engine

EXPANSION = 4


class Drop(nn.Module):
    """Dropout, with the engine's draws."""

    def __init__(self, engine: Engine, rate: float) -> None:
        super().__init__()
        self.engine, self.rate = engine, rate

    def forward(self, values: Tensor) -> Tensor:
        if not (self.training and self.rate):
            return values
        return values * self.engine.dropout_factors(values, values.shape, self.rate)


class FeedForward(nn.Module):
    """A residual block over the last axis: x + dropout(out(hidden(x)))."""

    def __init__(self, width: int, hidden: int, drop: Drop) -> None:
        super().__init__()
        self.norm, self.drop = nn.LayerNorm(width), drop
        self.into, self.out = nn.Linear(width, hidden), nn.Linear(hidden, width)

    def hidden(self, values: Tensor) -> Tensor:
        return self.drop(gelu(self.into(self.norm(values))))

    def forward(self, values: Tensor) -> Tensor:
        return values + self.drop(self.out(self.hidden(values)))


class Mixer(nn.Module):
    """Blocks that mix along the slots and then along the channels, and the mean over the slots.

    The last linear map commutes with that mean, so it is applied once and not to every slot. It has no dropout.
    """

    def __init__(self, slots: int, width: int, blocks: int, drop: Drop) -> None:
        super().__init__()
        self.across = nn.ModuleList(FeedForward(slots, max(slots // 2, 1), drop) for _ in range(blocks))
        self.within = nn.ModuleList(FeedForward(width, EXPANSION * width, drop) for _ in range(blocks - 1))
        self.last = FeedForward(width, EXPANSION * width, drop)

    def forward(self, slots: Tensor) -> Tensor:
        """[sequences, slots, width] to [sequences, width]."""
        for across, within in zip(self.across, [*self.within, nn.Identity()], strict=True):
            slots = within(across(slots.mT.contiguous()).mT.contiguous())
        return slots.mean(dim=1) + self.last.out(self.last.hidden(slots).mean(dim=1))
