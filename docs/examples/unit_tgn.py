from torch.nn.functional import normalize

from harness import TGN, TGNNetwork


class UnitTGN(TGN):
    """TGN with embeddings of length 1."""

    name = "unit-tgn"

    def build(self, graph):
        return UnitNetwork(graph, self)


class UnitNetwork(TGNNetwork):
    def embed(self, roots, step):
        return normalize(super().embed(roots, step))
