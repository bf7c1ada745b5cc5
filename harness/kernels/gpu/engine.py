"""The optimised engine of a GPU."""

import torch
from torch import Tensor

from harness.kernels.reference import recurrent
from harness.kernels.reference.attention import Neighbourhood, Rows
from harness.kernels.reference.engine import Engine


class StaticEngine(Engine):
    """The optimised engine of a GPU, less its attention: plain torch with shapes that the batch size alone sets."""

    static = fuses_adam = True
    apply_mail = staticmethod(recurrent.apply_mail_to_all)

    def distinct(self, nodes: Tensor, bound: int) -> tuple[Tensor, Tensor]:
        """Every id below `bound` if there are no more of them than inputs, and otherwise the inputs as they are."""
        every = torch.arange(min(bound, len(nodes)), device=nodes.device)
        return (every, nodes) if bound <= len(nodes) else (nodes, every)


class TunedGpuEngine(StaticEngine):
    @staticmethod
    def attend(query: Rows, around: Neighbourhood, key: Tensor, value: Tensor, keep: Tensor | None) -> Tensor:
        from harness.kernels.gpu import attention  # Triton comes only with CUDA builds of torch

        return attention.attend(query, around, key, value, keep)
