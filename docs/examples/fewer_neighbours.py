from typing import Literal

from harness import NeighbourChoice, Step, Strategy


class FewerNeighbours(Strategy):
    """Train on fewer neighbours at first, and then on the model's own."""

    name = "fewer-neighbours"
    neighbours: int = 3
    sampling: Literal["recent", "uniform"] = "recent"
    until: float = 0.5
    """The share of the planned training that reads fewer neighbours."""

    def choose_neighbours(self, step: Step) -> NeighbourChoice | None:
        if step.progress < self.until:
            return NeighbourChoice(self.neighbours, self.sampling)
        return None
