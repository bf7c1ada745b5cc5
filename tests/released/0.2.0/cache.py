"""An embedding cache that gives every neighbour a row of zeros."""

from harness import EmbeddingCache, Reused, Rows, Strategy


class Zeros(EmbeddingCache):
    def rows(self, request):
        own = request.compute(request.targets)
        return Reused(own, Rows(own.new_zeros(1, own.shape[1]), request.neighbours.nodes * 0))


class Blank(Strategy):
    name = "blank"

    def why_not(self, model):
        return None if model.layers > 1 else "It needs two layers."

    def embedding_cache(self):
        return Zeros()
