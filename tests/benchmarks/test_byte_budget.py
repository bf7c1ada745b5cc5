"""How much saved work Orca's split of a byte budget loses to the best split, found by trying them all."""

from itertools import product
from statistics import fmean

from tests.streams import random_stream, train_epoch, trainer_of

BUDGET = 320


def recomputed_work(stream, model, capacities=None):
    trainer = trainer_of(stream, model, f"fixed:size=4+orca:memory={BUDGET}", lr=0)
    cache = trainer.cache.cache
    cache._capacities = capacities
    train_epoch(trainer)
    return sum(cost * (c.needs - c.hits) for cost, c in zip(cache.miss_costs(), cache._counts, strict=True))


def test_gap_to_exhaustive_search(benchmark, note):
    def gaps():
        for seed, (low, high) in product(range(3), [(4, 4), (2, 8), (8, 2), (4, 8)]):
            stream = random_stream(seed, events=80, nodes=60, ties=False)
            model = f"tgn:layers=3,width=4,time_width=4,neighbours=3,lower={low}/{high}"
            splits = {(BUDGET // 4 - n * low) // high: n for n in range(BUDGET // 4 // low + 1)}
            best = min(recomputed_work(stream, model, [below, above]) for above, below in splits.items())
            yield recomputed_work(stream, model) / best - 1

    found = benchmark.pedantic(lambda: list(gaps()), rounds=1)
    note("mean excess of recomputed work", fmean(found))
    note("worst excess", max(found))
