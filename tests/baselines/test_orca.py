from functools import cache
from itertools import combinations

import numpy as np
import pytest
import torch

from baselines.orca.policies import Candidates, Lru, TwoQueues
from baselines.orca.split import split_budget
from harness import Context, Epoch, ModelFacts, Queries, RowRequest
from harness.kernels.reference.neighbours import Sampling
from tests.streams import CPU, SMALL, graph_of, plugins, random_stream, train_epoch, trainer_of

POLICIES = ("mrd", "lru", "2q")


class Probe:
    """Drives a cache with rows that say what they are: [node + 1, time]."""

    def __init__(self, stream, spec, size, neighbours=3):
        self.stream, self.size, graph = stream, size, graph_of(stream)
        self.negatives = np.random.default_rng(0).integers(stream.num_nodes, size=len(stream))
        self.find = lambda roots, layer=2: graph.neighbours(roots, Sampling(neighbours))
        self.orca = plugins().strategy(spec)
        facts = ModelFacts("probe", width=2, layer_widths=(2, 2))
        self.orca.prepare(Context(stream.read_only(), facts, CPU, np.random.default_rng(0)))
        self.computed, self.renews = [], "renew" in spec

    def compute(self, queries):
        self.computed.append(list(zip(queries.nodes.tolist(), queries.times.tolist(), strict=True)))
        return torch.stack([queries.nodes + 1.0, queries.times.float()], dim=1).requires_grad_()

    def batches(self):
        """Per batch: the targets as (node, time), and the reads as (node, reader's time, row read)."""
        self.orca.begin_epoch(Epoch(0, self.negatives, self.find))
        stream = self.stream
        for start in range(0, len(stream), self.size):
            span = slice(start, min(start + self.size, len(stream)))
            nodes = np.concatenate([stream.src[span], stream.dst[span], self.negatives[span]])
            roots = Queries(torch.tensor(nodes), torch.tensor(np.tile(stream.time[span], 3)))
            found = self.find(roots)
            own, others, _ = self.orca.embedding_cache().rows(
                RowRequest(1, span.start, span.stop, roots, found, self.compute)
            )
            assert own.requires_grad and (self.renews or not others.table.requires_grad)
            assert own[:, 0].equal(roots.nodes + 1.0)
            rows, times = others.gather().tolist(), roots.times.tolist()
            reads = [
                (found.nodes[r, j].item(), times[r], tuple(rows[r][j]))
                for r in range(len(nodes))
                for j in range(found.counts[r])
            ]
            yield list(zip(nodes.tolist(), times, strict=True)), reads


def needs(targets, reads):
    return {node for node, time, _ in reads if not any(n == node and t < time for n, t in targets)}


@pytest.mark.parametrize("size", [1, 7, 50])
@pytest.mark.parametrize("seed", range(3))
def test_unlimited_reads_the_latest_strictly_earlier_row_in_every_epoch(seed, size):
    probe = Probe(random_stream(seed), "orca", size)
    for _ in range(2):
        written = []
        for targets, reads in probe.batches():
            written += targets
            for node, time, row in reads:
                assert row == (node + 1, max(t for n, t in written if n == node and t < time))


@pytest.mark.parametrize("budget", [0, 3, 100])
@pytest.mark.parametrize("seed", range(3))
def test_a_miss_is_recomputed_once_at_its_earliest_readers_time(seed, budget):
    probe = Probe(random_stream(seed), f"orca:budget={budget}", 7)
    for targets, reads in probe.batches():
        extras = probe.computed[-1][len(targets) :]
        assert len(dict(extras)) == len(extras) and dict(extras).keys() <= needs(targets, reads)
        assert len(needs(targets, reads)) - len(extras) <= budget
        for node, time in extras:
            assert time == min(t for n, t, _ in reads if n == node)
        for node, time, (row_node, row_time) in reads:
            assert row_node == node + 1
            assert row_time < time or (node, row_time) in extras
            assert row_time >= max((t for n, t in targets if n == node and t < time), default=0)


def most_hits(batches, budget):
    """Over every choice of rows to keep after each batch."""

    @cache
    def best(index, held):
        if index == len(batches):
            return 0
        needed, written = batches[index]
        candidates = sorted(held | needed | written)
        choices = combinations(candidates, min(budget, len(candidates)))
        return len(needed & held) + max(best(index + 1, frozenset(kept)) for kept in choices)

    return best(0, frozenset())


@pytest.mark.parametrize("budget", [1, 2, 3])
@pytest.mark.parametrize("seed", range(12))
def test_mrd_has_the_hits_of_exhaustive_search(seed, budget):
    probe = Probe(
        random_stream(seed, events=24, nodes=9, ties=False), f"orca:budget={budget}", 2, neighbours=2
    )
    batches = [(needs(targets, reads), {node for node, _ in targets}) for targets, reads in probe.batches()]
    total = sum(len(needed) for needed, _ in batches)
    assert round(probe.orca.metrics()["hit_ratio"] * total) == most_hits(batches, budget)


def test_a_short_lookahead_still_plans():
    ratios = []
    for lookahead in (1, 40, 1000):
        probe = Probe(random_stream(0, events=300, nodes=60), f"orca:budget=8,lookahead={lookahead}", 3)
        list(probe.batches())
        ratios.append(probe.orca.metrics()["hit_ratio"])
    assert ratios[0] < ratios[1] == pytest.approx(ratios[2], abs=0.01)


def test_with_a_budget_of_zero_and_single_events_orca_scores_as_the_exact_model():
    stream, model = random_stream(0, events=40), f"tgn:{SMALL},dropout=0,layers=3"
    exact, cached = (
        train_epoch(trainer_of(stream, model, f"fixed:size=1{s}", lr=0))[1] for s in ("", "+orca:budget=0")
    )
    torch.testing.assert_close(cached, exact)


def test_one_layer_has_nothing_to_reuse():
    orca = plugins().strategy("orca")
    assert "none to reuse" in orca.why_not(plugins().model("tgn").facts())
    assert orca.why_not(plugins().model("tgn:layers=2").facts()) is None


def hit_ratio(stream, spec, size=3):
    probe = Probe(stream, spec, size)
    list(probe.batches())
    return probe.orca.metrics()["hit_ratio"]


@pytest.mark.parametrize("causal", ["true", "false"])
@pytest.mark.parametrize("seed", range(8))
def test_mrd_is_never_below_lru_or_2q(seed, causal):
    stream = random_stream(seed, events=150, nodes=40, ties=False)
    for budget in (1, 5, 16):
        mrd, lru, two = (
            hit_ratio(stream, f"orca:budget={budget},causal={causal},policy={p}") for p in POLICIES
        )
        assert mrd >= max(lru, two)
    assert mrd > max(lru, two) and lru != two


def test_lru_keeps_the_recent_and_2q_shelters_the_proven():
    def kept(policy, nodes, held, used, end):
        candidates = Candidates(
            np.array(nodes), np.array(nodes, float), np.isin(nodes, held), np.isin(nodes, used), end - 1, end
        )
        return set(np.array(nodes)[policy.order(candidates, 2)[:2]])

    for policy, expected in ((Lru(9), {3, 4}), (TwoQueues(9), {0, 4})):
        assert kept(policy, [0, 1], held=[], used=[0, 1], end=1) == {0, 1}
        assert kept(policy, [0, 1, 2], held=[0, 1], used=[0, 2], end=2) == {0, 2}
        assert kept(policy, [0, 2, 3, 4], held=[0, 2], used=[3, 4], end=3) == expected


@pytest.mark.parametrize("budget", ["", ",budget=2"])
def test_as_published_it_reads_the_batchs_last_rows(budget):
    probe, later = Probe(random_stream(0), f"orca:causal=false{budget}", 10), 0
    for targets, reads in probe.batches():
        assert {time for _, time in probe.computed[-1][len(targets) :]} <= {max(time for _, time in targets)}
        for node, time, (_, row_time) in reads:
            if own := [t for n, t in targets if n == node]:
                assert row_time == max(own)
            later += row_time > time
    assert later > 0 and "Not causal" in probe.orca.caveat()


def trained(model, strategy, events=200):
    trainer = trainer_of(random_stream(0, events=events, nodes=60, ties=False), model, strategy, lr=0)
    train_epoch(trainer)
    return trainer


@pytest.mark.parametrize("name", ["tgn", "tgat"])
def test_five_layers_within_a_byte_budget(name):
    model = f"{name}:width=4,time_width=4,neighbours=2,layers=5,lower=2/8/4/6"
    metrics = trained(model, "cascade:size=10+orca:memory=1KB").metrics()
    assert 500 < metrics["cache_bytes"] == 4 * np.dot(metrics["rows_by_layer"], [2, 8, 4, 6]) <= 1000
    assert len(metrics["reuse_error"]) == 4 and 0 < metrics["hit_ratio"] < 1


def test_the_audit_finds_no_error_in_exact_rows_and_some_in_reused_ones():
    model = f"tgn:{SMALL},dropout=0,layers=2"
    exact, reused = (trained(model, f"fixed:size=1+orca{options}").metrics() for options in (":budget=0", ""))
    assert exact["reuse_error"][0] < 1e-5 and exact["reuse_age"] == [0]
    assert reused["reuse_error"][0] > 0.01 and reused["reuse_age"][0] >= 50


def test_the_audit_leaves_training_alone(monkeypatch):
    def logits():
        return train_epoch(trainer_of(random_stream(0), f"tgn:{SMALL},layers=3", "fixed:size=20+orca"))[1]

    audited = logits()
    monkeypatch.setattr("harness.training.reuse_audit.AUDITS_PER_EPOCH", 0)
    assert logits().equal(audited)


def test_the_split_follows_saved_work_per_byte():
    def hits(index, rows):
        return min(rows, 16)

    assert split_budget(640, [10, 30], [1, 1], hits) == [16, 16]
    assert split_budget(160, [10, 10], [1, 3], hits) == [0, 16]
    assert split_budget(160, [10, 80], [1, 3], hits) == [16, 0]


def test_the_recount_is_the_hit_ratio_of_an_epoch_whose_negatives_add_no_node():
    stream, spec = random_stream(0, events=150, nodes=40, ties=False), "orca:budget=5,recount=true"
    drawn, repeated = Probe(stream, spec, 3), Probe(stream, spec, 3)
    repeated.negatives = stream.dst
    list(drawn.batches()), list(repeated.batches())
    found = drawn.orca.metrics()
    assert found["hit_ratio_without_negatives"] == repeated.orca.metrics()["hit_ratio"] != found["hit_ratio"]


@pytest.mark.parametrize("size", [1, 7, 50])
@pytest.mark.parametrize("growth", [1, 2, 1000])
@pytest.mark.parametrize("seed", range(3))
def test_a_row_is_renewed_when_its_node_has_acted_or_its_idle_time_has_grown(seed, growth, size):
    stream = random_stream(seed)
    probe = Probe(stream, f"orca:renew={growth}", size)
    for _ in range(2):
        made = {}
        for targets, reads in probe.batches():
            renewed = []
            for node, time, row in sorted(reads, key=lambda read: read[1]):
                last = stream.time[((stream.src == node) | (stream.dst == node)) & (stream.time < time)].max()
                if time - last > growth * (made.get(node, last) - last):
                    made[node] = time
                    renewed.append((node, time))
                assert row == (node + 1, made[node])
            assert sorted(probe.computed[-1][len(targets) :]) == sorted(renewed)


@pytest.mark.parametrize("layers", [2, 3])
def test_renewing_every_row_trains_as_the_exact_model(layers):
    stream, model = random_stream(0, events=60, ties=False), f"tgn:{SMALL},dropout=0,layers={layers}"
    exact, renewed = (
        train_epoch(trainer_of(stream, model, f"fixed:size=20{s}"))[1] for s in ("", "+orca:renew=1")
    )
    torch.testing.assert_close(renewed, exact, atol=1e-4, rtol=1e-4)


def test_neighbours_at_their_edges_time_change_only_a_model_with_several_layers():
    def logits(layers, at):
        model = f"tgn:{SMALL},dropout=0,layers={layers},neighbours_at={at}"
        return train_epoch(trainer_of(random_stream(0), model, "fixed:size=20", lr=0))[1]

    assert logits(1, "edge").equal(logits(1, "root"))
    assert not torch.allclose(logits(2, "edge"), logits(2, "root"))
