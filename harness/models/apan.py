"""APAN (Wang et al., 2021) in TGL's form: events are mailed to neighbours, so a query samples none.

Unlike TGL, empty mail slots are masked, and a mail's age counts from the last event written, not from the query.
"""

from typing import Annotated

from pydantic import Field
from torch import Tensor, nn

from harness.kernels.reference.attention import Rows
from harness.kernels.reference.neighbours import Queries
from harness.models.parts.base import ModelFacts, Network, Pass
from harness.models.parts.graph import Graph
from harness.models.parts.mailbox_memory import MailboxMemory
from harness.models.parts.stack import AttentionModel, Width
from harness.models.parts.time_encoding import TimeEncoding, TimeMode


class APAN(AttentionModel):
    """Attention over a mailbox of the latest mails from a node's own and its neighbours' events."""

    name = "apan"
    mails: Annotated[int, Field(ge=1, le=1000)] = 10
    time: TimeMode = "frozen"
    time_width: Width = 100

    def build(self, graph: Graph) -> Network:
        return APANNetwork(graph, self)

    def facts(self) -> ModelFacts:
        return ModelFacts(
            self.name, self.width, has_memory=True, time_width=self.time_width, neighbours=self.mails
        )


class APANNetwork(Network):
    def __init__(self, graph: Graph, options: APAN) -> None:
        super().__init__(graph, options.width)
        self.memory = MailboxMemory(
            graph, options, options.mails, TimeEncoding(options.time_width, options.time)
        )
        self.norm = nn.LayerNorm(options.width)

    def embed(self, roots: Queries, step: Pass) -> Tensor:
        table, at = self.recall(roots, step).states
        return Rows(self.norm(table), at).gather()
