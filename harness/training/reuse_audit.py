"""Times a strategy's cache, and measures off the clock how old and how wrong its rows are."""

from collections import defaultdict
from statistics import fmean, median
from typing import Any

import numpy as np
import torch
from torch import Tensor

from harness.kernels.reference.neighbours import Queries
from harness.models.parts.read_only import ReadOnly
from harness.models.parts.reuse import EmbeddingCache, Reused, RowRequest
from harness.training.clock import Clock

AUDITS_PER_EPOCH = 4
READS_PER_AUDIT = 64


class AuditedCache(EmbeddingCache):
    def __init__(self, cache: EmbeddingCache, clock: Clock, events: int) -> None:
        self.cache, self._clock = cache, clock
        self.audited_events = [
            (2 * i + 1) * events // (2 * AUDITS_PER_EPOCH) for i in range(AUDITS_PER_EPOCH)
        ]
        self.errors: dict[int, list[float]] = defaultdict(list)
        self.ages: dict[int, list[float]] = defaultdict(list)

    def rows(self, request: RowRequest) -> Reused:
        def compute(queries: Queries) -> Tensor:
            with self._clock.phase("embed"):
                return request.compute(queries)

        shown = {f"request.targets.{name}": tensor for name, tensor in request.targets._asdict().items()}
        shown |= {
            f"request.neighbours.{name}": tensor for name, tensor in request.neighbours._asdict().items()
        }
        with self._clock.phase("cache"), ReadOnly("The embedding cache", shown):
            reused = self.cache.rows(request._replace(compute=compute, exact=None))
        if any(request.start <= event < request.end for event in self.audited_events):
            with self._clock.paused("audit"), torch.no_grad():
                self._audit(request, reused)
        return reused

    def _audit(self, request: RowRequest, reused: Reused) -> None:
        found = request.neighbours
        real = (
            torch.arange(found.nodes.shape[1], device=found.nodes.device) < found.counts[:, None]
        ).nonzero()
        if len(real) == 0 or request.exact is None:
            return
        roots, slots = real[:: -(-len(real) // READS_PER_AUDIT)].T
        at, exact = reused.neighbours.at[roots, slots], request.exact(roots, slots)
        distances = (reused.neighbours.table[at] - exact).norm(dim=1) / exact.norm(dim=1).clamp(min=1e-12)
        self.errors[request.layer].append(distances.mean().item())
        if reused.times is not None:
            ages = request.targets.times[roots].cpu().numpy() - reused.times[at.cpu().numpy()]
            self.ages[request.layer] += ages[~np.isnan(ages)].tolist()

    def metrics(self) -> dict[str, Any]:
        """By layer, from the lowest: the mean of |row - exact| / |exact|, and the median age in the stream's unit."""
        layers = sorted(self.errors)
        return {
            "reuse_error": [fmean(self.errors[layer]) for layer in layers],
            "reuse_age": [median(self.ages[layer]) if self.ages[layer] else None for layer in layers],
        }
