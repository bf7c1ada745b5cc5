"""A constant factor on the learning rate, for an entry of the benchmark that is given the reference's rate."""

from typing import Annotated

from pydantic import Field

from harness import Step, Strategy


class Scaled(Strategy):
    """Multiply the learning rate by a constant."""

    name = "scaled"
    by: Annotated[float, Field(gt=0, le=1000)] = 3

    def rate_factor(self, step: Step) -> float:
        return self.by
