"""From two embeddings to the logit of an event between them, and from logits to the loss."""

from collections.abc import Callable

from torch import Tensor, nn

from harness.kernels.reference import scoring
from harness.kernels.reference.scoring import event_losses, link_loss

__all__ = ["Scorer", "event_losses", "link_loss"]


class Scorer(nn.Module):
    def __init__(self, width: int, score: Callable[..., Tensor] = scoring.score) -> None:
        super().__init__()
        self.source = nn.Linear(width, width)
        self.destination = nn.Linear(width, width)
        self.out = nn.Linear(width, 1)
        self._score = score

    def forward(self, sources: Tensor, destinations: Tensor) -> Tensor:
        """[1 or pairs, events, width] and [pairs, events, width] to [pairs, events]."""
        return self._score((self.source, self.destination, self.out), sources, destinations)
