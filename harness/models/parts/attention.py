"""One layer of temporal attention, as in TGL: no 1/√d, and a LeakyReLU before the softmax."""

from torch import Tensor, nn

from harness.kernels.reference.attention import Neighbourhood, Rows
from harness.kernels.reference.engine import Engine
from harness.kernels.reference.layer import Keep, Layer


class TemporalAttention(nn.Module):
    def __init__(
        self, node_width: int, edge_width: int, time_width: int, width: int, heads: int, dropout: float
    ) -> None:
        super().__init__()
        self.node_width, self.width, self.heads, self.dropout = node_width, width, heads, dropout
        self.query = nn.Linear(node_width + time_width, width)
        self.key = nn.Linear(node_width + edge_width + time_width, width)
        self.value = nn.Linear(node_width + edge_width + time_width, width)
        self.out = nn.Linear(width + node_width, width)
        self.norm = nn.LayerNorm(width)

    def forward(self, own: Rows, around: Neighbourhood, engine: Engine) -> Tensor:
        """LayerNorm(ReLU(Linear([aggregate, own]))), [roots, width]."""
        roots, neighbours = around.ages.shape
        rate = self.dropout if self.training else 0.0
        keep = Keep(
            dropout_factors(engine, own.table, (roots, self.heads, neighbours), rate),
            dropout_factors(engine, own.table, (roots, self.width), rate),
        )
        return engine.apply_layer(self.parts(), own, around, keep)

    def parts(self) -> Layer:
        return Layer(self.query, self.key, self.value, self.out, self.norm, self.heads)


def dropout_factors(engine: Engine, like: Tensor, shape: tuple[int, ...], rate: float) -> Tensor | None:
    return engine.dropout_factors(like, shape, rate) if rate else None
