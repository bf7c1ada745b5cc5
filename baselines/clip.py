"""Gradient clipping by the norm of all gradients together (Pascanu, Mikolov and Bengio, ICML 2013).

The paper suggests choosing the limit from the norms that training shows. Here it is an option, and 1 by default.
"""

from pydantic import PositiveFloat
from torch import Tensor
from torch.nn.utils import clip_grad_norm_

from harness import Needs, Strategy


class Clip(Strategy):
    """Scale each step's gradients down if their norm is above a limit."""

    name = "clip"
    norm: PositiveFloat = 1.0

    def edit_gradients(self, weights: list[Tensor]) -> None:
        clip_grad_norm_(weights, self.norm)

    def step_needs(self) -> Needs:
        return super().step_needs() & ~Needs.HOST_IN_UPDATE
