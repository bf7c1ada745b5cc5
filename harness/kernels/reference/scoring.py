"""From two embeddings to the logit of an event between them, and from logits to the loss: the reference."""

from torch import Tensor, nn
from torch.nn.functional import softplus


def score(maps: tuple[nn.Linear, nn.Linear, nn.Linear], embedded: Tensor, sources: int) -> Tensor:
    """[sources + pairs, events, width], with 1 or `pairs` sources first, to [pairs, events]."""
    source, destination, out = maps
    return out((source(embedded[:sources]) + destination(embedded[sources:])).relu_())[..., 0]


def event_losses(logits: Tensor) -> Tensor:
    """[events]: the cross-entropy of the true event (row 0) plus the mean of its negatives' (the other rows)."""
    return softplus(-logits[0]) + softplus(logits[1:]).mean(dim=0)


def link_loss(logits: Tensor) -> Tensor:
    return event_losses(logits).mean()
