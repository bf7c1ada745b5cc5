"""TorchKGE's five translation models, unchanged, under a margin loss."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torchkge import models
from torchkge.utils import MarginLoss

from harness.choices import EngineName
from harness.data.catalogue.study import Triples
from harness.profiling.ranges import phase
from harness.profiling.study.transe_fused import transe_scores

MARGIN = 0.5
MODELS: dict[str, Callable[[int, int, int], nn.Module]] = {
    "transe": models.TransEModel,
    "transh": models.TransHModel,
    "transr": lambda width, *counts: models.TransRModel(width, width, *counts),
    "transd": lambda width, *counts: models.TransDModel(width, width, *counts),
    "toruse": lambda *sizes: models.TorusEModel(*sizes, "torus_L2"),
}


class FusedTransE(models.TransEModel):
    def forward(
        self, heads: Tensor, tails: Tensor, relations: Tensor, false_heads: Tensor, false_tails: Tensor
    ) -> tuple[Tensor, ...]:
        """One call for both kinds of triple, so that each table's gradient is made once."""
        triples = (torch.cat([heads, false_heads]), torch.cat([tails, false_tails]), relations.repeat(2))
        return transe_scores(self.ent_emb.weight, self.rel_emb.weight, *triples).chunk(2)


def margin_training(
    name: str, data: Triples, width: int, batch: int, device: torch.device, engine: EngineName
) -> tuple[nn.Module, Callable[[], Tensor]]:
    kind = FusedTransE if engine == "tuned" else MODELS[name]
    model, criterion = kind(width, data.entities, data.relations).to(device), MarginLoss(MARGIN)
    triples, generator = torch.as_tensor(data.ids, device=device), torch.Generator(device).manual_seed(0)

    def draw(bound: int) -> Tensor:
        return torch.randint(bound, (batch,), generator=generator, device=device)

    def loss() -> Tensor:
        with phase("sample"):
            heads, tails, relations = triples.index_select(1, draw(triples.shape[1]))
            at_head, others = draw(2).bool(), draw(data.entities)
            false_heads, false_tails = others.where(at_head, heads), tails.where(at_head, others)
        with phase("score"):
            return criterion(*model(heads, tails, relations, false_heads, false_tails))

    return model, loss
