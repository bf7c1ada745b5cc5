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
        """[..., width] twice, to [...]."""
        return self.out((self.source(sources) + self.destination(destinations)).relu_())[..., 0]

    def of_joined(self, embedded: Tensor, sources: int) -> Tensor:
        """The same, of [sources + pairs, events, width], whose gradient the engine then need not join."""
        return self._score((self.source, self.destination, self.out), embedded, sources)
