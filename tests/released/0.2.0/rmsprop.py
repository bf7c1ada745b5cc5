import torch

from harness import Strategy


class RMSprop(Strategy):
    """Train with RMSprop in place of Adam."""

    name = "rmsprop"
    alpha: float = 0.99

    def make_optimiser(self, weights, lr):
        return torch.optim.RMSprop(weights, lr, alpha=self.alpha)
