import math

from harness import Step, Strategy


class Cosine(Strategy):
    """Warm the rate up, and then lower it along a cosine."""

    name = "cosine"
    warmup: int = 20
    """In steps."""

    def rate_factor(self, step: Step) -> float:
        return min(1, (step.number + 1) / self.warmup) * (0.55 + 0.45 * math.cos(math.pi * step.progress))
