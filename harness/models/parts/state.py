"""What a network keeps of past events, apart from its weights."""

import torch
from torch import Tensor, nn

from harness.models.parts.graph import Graph


class State(nn.Module):
    """Its buffers are all zero when it is empty, and stay out of `state_dict`, which holds weights alone.

    As an attribute of a network, a state is emptied for each epoch and takes in every batch.
    Evaluation goes on from the state that training left.
    """

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self.graph = graph
        graph.states.add(self)

    def per_node(self, name: str, *shape: int, dtype: torch.dtype = torch.float32) -> None:
        """Add the attribute `name`: zeros of [nodes, *shape]."""
        buffer = torch.zeros(self.graph.num_nodes, *shape, dtype=dtype, device=self.graph.device)
        self.register_buffer(name, buffer, persistent=False)

    def update(self, events: Tensor) -> None:
        """Take in the events at these positions, which have been scored. There is no gradient."""
        raise NotImplementedError(f"{type(self).__name__} defines no update.")

    def contents(self) -> dict[str, Tensor]:
        return dict(self.named_buffers(recurse=False))

    def reset(self) -> None:
        for buffer in self.contents().values():
            buffer.zero_()
