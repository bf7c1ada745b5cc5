"""From two embeddings to the logit of an event between them."""

from torch import Tensor, nn


class Scorer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.source = nn.Linear(width, width)
        self.destination = nn.Linear(width, width)
        self.out = nn.Linear(width, 1)

    def forward(self, sources: Tensor, destinations: Tensor) -> Tensor:
        """Score two embeddings [..., width], giving logits [...]."""
        return self.out((self.source(sources) + self.destination(destinations)).relu_())[..., 0]
