from harness import Batch, Context, Strategy


class Averaged(Strategy):
    """Evaluate a moving average of the weights."""

    name = "averaged"
    decay: float = 0.9

    def prepare(self, context: Context) -> None:
        self._live = context.weights
        self._mean = {name: weight.detach().clone() for name, weight in self._live.items()}

    def observe(self, batch: Batch) -> None:
        for name, weight in self._live.items():
            self._mean[name].lerp_(weight.detach(), 1 - self.decay)

    def evaluated_weights(self):
        return self._mean
