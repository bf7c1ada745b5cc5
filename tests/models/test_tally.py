"""Tally's features are held three ways: by hand, in plain torch, and compiled."""

import math

import numba
import numpy as np
import pytest
import torch

from harness import InputError, Pass, Queries
from harness.data import load
from harness.data.duration import length_in
from harness.data.stream import Origin
from harness.evaluation.negatives import half_historical
from harness.experiments.run.setup import trains_on_earlier_pairs
from harness.kernels.engine import use_threads
from harness.kernels.gpu.engine import StaticEngine
from harness.models.building import network_of
from harness.models.parts.pairs import Pairs
from harness.models.tally import COLUMN, FEATURES, NEVER, NEVER_WAIT, TICKS, Tally
from harness.store.settings import Settings
from harness.training.agreement import self_check
from harness.training.contract_check import ContractCheck
from tests.streams import (
    MODELS,
    STILL,
    TALLY,
    assert_alike,
    graph_of,
    plugins,
    random_stream,
    step_gradients,
    stream_of,
    train_epoch,
    trainer_of,
)


def pairs_of(sources, destinations, times):
    sources, destinations, times = map(torch.as_tensor, (sources, destinations, times))
    return Pairs(Queries(sources, times.double()), Queries(destinations, times.double()), sources)


def by_hand(stream, u, v, time, window):
    """Every feature of one pair, from Python lists of the earlier events."""
    past = [(e, a, b) for e, (a, b, t) in enumerate(zip(stream.src, stream.dst, stream.time)) if t < time]  # noqa: B905
    now, firsts = len(past), {(a, b): e for e, a, b in reversed(past)}

    def age(events, back=1):
        return now - events[-back] if len(events) >= back else NEVER

    def wait(events):
        return (time - stream.time[events[-1]]) * TICKS if events else NEVER_WAIT

    def sent(node):
        return [e for e, a, _ in past if a == node]

    def received(node):
        return [e for e, _, b in past if b == node]

    lists = {
        "pair": [e for e, a, b in past if (a, b) == (u, v)],
        "reverse": [e for e, a, b in past if (a, b) == (v, u)],
        "source_sent": sent(u),
        "source_received": received(u),
        "destination_sent": sent(v),
        "destination_received": received(v),
        "source_first_sent": sorted(e for (a, _), e in firsts.items() if a == u),
        "destination_first_received": sorted(e for (_, b), e in firsts.items() if b == v),
    }
    found = {"self_loop": 100 * (u == v), "pause": wait(range(now))}
    for name, events in lists.items():
        values = len(events), wait(events), age(events), age(events, 4), now - events[0] if events else 0
        found |= {
            f"{name}_{of}": x
            for of, x in zip(("count", "wait", "age", "fourth_age", "first_age"), values, strict=True)
        }
    met = max(lists["pair"] + lists["reverse"], default=None)
    for end, events in (("source", sent(u)), ("destination", received(v))):
        found[f"{end}_since_met"] = NEVER if met is None else sum(e > met for e in events)

    def after(leader, most):
        earlier = {e: [k for k in sent(stream.src[e]) if k < e][-most:] for e in received(v)}
        return [e for e, own in earlier.items() for k in own if stream.dst[k] == leader]

    direct = after(stream.dst[sent(u)[-1]], 1) if sent(u) else []
    soon = [(after(leader, window), len(received(leader))) for leader in stream.dst[sent(u)[-window:]]]
    found |= {
        "transition_count": len(direct),
        "transition_age": age(direct),
        "cooccurrence_count": sum(len(events) for events, _ in soon),
        "cooccurrence_share": sum(100 * len(events) / total for events, total in soon),
        "cooccurrence_age": min((age(events) for events, _ in soon), default=NEVER),
        "cooccurrence_hits": sum(bool(events) for events, _ in soon),
    }

    def partners(node, most):
        return [(a + b - node, 100 / math.sqrt(now - e)) for e, a, b in past if node in (a, b)][-most:]

    far = [each for between, _ in partners(u, 8) for each in partners(between, 16)]
    for steps, reached in (("two", partners(u, 32)), ("three", far)):
        walks = [ours * theirs for x, ours in reached for y, theirs in partners(v, 32) if x == y]
        found |= {f"{steps}_step_walks": len(walks), f"{steps}_step_freshness": sum(walks)}
    return found


@pytest.mark.parametrize("seed", range(2))
def test_the_plain_features_are_those_counted_by_hand(seed):
    stream, rng = random_stream(seed, events=160, nodes=12), np.random.default_rng(seed)
    asked = *rng.integers(stream.num_nodes, size=(2, 40)), [0, 1e6, *rng.choice(stream.time, 38)]
    network = Tally(transitions=True, cooccurrences=3).build(graph_of(stream, "reference"))
    for row, pair in zip(network.counts(pairs_of(*asked), 40), zip(*asked, strict=True), strict=True):
        assert dict(zip(FEATURES, row.tolist(), strict=True)) == pytest.approx(
            by_hand(stream, *pair, 3), rel=1e-5
        )


@pytest.mark.parametrize("threads", {1, min(2, numba.config.NUMBA_NUM_THREADS)})
@pytest.mark.parametrize(
    "options", [{}, {"transitions": True, "cooccurrences": 20}, {"cooccurrences": 0, "walks": False}]
)
@pytest.mark.parametrize("nodes", [3, 40, 3000])
def test_the_compiled_features_are_the_plain_ones(nodes, options, threads):
    use_threads(threads)
    stream, rng = random_stream(nodes, events=900, nodes=nodes), np.random.default_rng(0)
    events = rng.integers(900, size=101)
    # Three rows share each event's source, and one has sources of its own.
    sources = np.concatenate([*[stream.src[events]] * 3, rng.integers(stream.num_nodes, size=101)])
    destinations = np.concatenate([stream.dst[events], rng.integers(stream.num_nodes, size=303)])
    pairs = pairs_of(sources, destinations, np.tile(stream.time[events], 4))
    plain, compiled = (
        Tally(**options).build(graph_of(stream, e)).counts(pairs, 101) for e in ("reference", "tuned")
    )
    summed = [column for name, column in COLUMN.items() if name.endswith(("freshness", "share"))]
    torch.testing.assert_close(compiled[:, summed], plain[:, summed], rtol=1e-4, atol=0)
    compiled[:, summed] = plain[:, summed]
    assert compiled.equal(plain)


@pytest.mark.parametrize("model", TALLY)
def test_the_engines_train_alike(model):
    def trained(engine):
        trainer = trainer_of(random_stream(0, edge_width=2, node_width=3), model, engine=engine, lr=1e-4)
        gradients = step_gradients(trainer)
        return train_epoch(trainer)[1], gradients

    assert_alike(trained("reference"), trained("tuned"))
    graph = graph_of(random_stream(0, events=600, edge_width=2), StaticEngine())
    assert self_check(graph, plugins().model(model), plugins().strategy("fixed")) is None


@pytest.mark.parametrize("model", TALLY[:2])
def test_no_batch_size_changes_a_score(model):
    small, whole = (
        train_epoch(trainer_of(random_stream(0), model, f"fixed:size={size}", lr=0))[1] for size in (1, 120)
    )
    torch.testing.assert_close(small, whole)


@pytest.mark.parametrize("model", TALLY)
def test_it_keeps_the_contract(model, monkeypatch):
    stream = "synthetic:events=1500,nodes=200,repeats=0.5,edge_features=2"
    monkeypatch.setattr("harness.training.contract_check.STREAM", stream)
    check = ContractCheck(plugins().model(model), lambda: plugins().strategy("sprint:size=300"))
    assert {what: problem for what, problem in check.results() if problem} == {}


def test_the_tables_are_built_on_the_clock():
    trainer = trainer_of(random_stream(0), "tally")
    assert "tables" not in vars(trainer.network)
    trainer.train_until(1)
    assert "tables" in vars(trainer.network)


def test_a_score_reads_the_features_of_three_last_events_and_of_no_other():
    events = [(0, 1, 0), (0, 1, 1), (0, 2, 2), (3, 1, 3), (3, 2, 4), (0, 1, 5)]

    def score(features):
        torch.manual_seed(0)
        network = Tally().build(graph_of(stream_of(events, edge_features=features[:, None])))
        return network(torch.tensor([[0]]), torch.tensor([[1]]), Pass(torch.tensor([5]), 0)).item()

    assert [score(row) != score(np.zeros(6)) for row in np.eye(6)] == [False, True, True, True, False, False]


@pytest.mark.parametrize("engine", ["reference", "tuned"])
@pytest.mark.parametrize("name", ["tgn", "jodie", "tgat"])
def test_the_option_adds_tallys_score_and_trains_both(name, engine):
    stream = random_stream(0)
    alone, both = (
        trainer_of(stream, STILL[name] + more, engine=engine, lr=0) for more in ("", ",tally=true")
    )
    gradients, logits = step_gradients(both), train_epoch(both)[1]
    added = both.network.added_tally(both.nodes[:1], both.nodes[1:], Pass(torch.arange(120), 0))
    torch.testing.assert_close(logits, train_epoch(alone)[1] + added)
    assert all(gradients[-1][name].any() for name in ("added_tally.layers.0.weight", "scorer.out.weight"))
    with pytest.raises(InputError, match="nothing to train"):
        network_of(plugins().model("recency:tally=true"), both.graph)


def test_the_corrected_softmax_is_that_over_all_known_destinations():
    """With many candidates, the sum over them estimates the sum over all destinations, times their number over 3."""
    stream, count = random_stream(0, events=400, nodes=20, ties=False), 300
    torch.manual_seed(0)
    network, events = Tally(candidates=count).build(graph := graph_of(stream)), torch.arange(300, 400)
    known = torch.tensor(np.unique(stream.dst[:300]))
    assert len(known) == len(stream.destinations)
    with torch.no_grad():
        network.layers[-1].weight *= 20
        step, sources = Pass(events, 0), graph.src[None, events]
        network(sources, graph.dst[None, events], step)
        every = network.eval()(sources, known[:, None].expand(-1, 100), Pass(events, 0))
    true = every[torch.searchsorted(known, graph.dst[events]), torch.arange(100)]
    chances = [
        1 / len(known)
        + (stream.dst[:e] == stream.dst[e]).mean()
        + (stream.dst[:e][stream.src[:e] == stream.src[e]] == stream.dst[e]).mean()
        for e in events.tolist()
    ]
    expected = ((every - true).exp().sum(0) * torch.tensor(chances) * count / 3).log1p()
    assert (step.losses - expected).abs().mean() < 0.06


def test_a_horizon_hides_a_random_stretch_before_each_event_in_training_alone():
    stream, seen = random_stream(0, events=500), []
    network = Tally(horizon="1000").build(graph := graph_of(stream))
    network.counts = lambda pairs, events, count=network.counts: (seen.append(pairs), count(pairs, events))[1]
    for training in (True, False):
        network.train(training)(graph.src[None], graph.dst[None], Pass(torch.arange(500), 0))
    lags, none = (graph.time - pairs.sources.times[:500] for pairs in seen)
    assert 0 <= lags.min() < 20 and 980 < lags.max() <= 1000 and 450 < lags.mean() < 550 and not none.any()


@pytest.mark.parametrize(
    ("origin", "given", "expected"),
    [
        (Origin(in_seconds=True, unit="ms"), "28d", 28 * 86400),
        (Origin(in_seconds=True, unit="ms"), "1500", 1.5),
        (Origin(in_seconds=True, unit="s", dates=True), "1.5 H", 5400),
        (Origin(), "12", 12),
        (Origin(), "2w", "does not state its unit"),
        (Origin(in_seconds=True, unit="s", dates=True), "28", "needs a unit"),
        *((Origin(), bad, "no length of time") for bad in ("0", "-3d", "soon", "nan", "3 months")),
    ],
)
def test_lengths_of_time(origin, given, expected):
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            length_in(origin, given)
    else:
        assert length_in(origin, given) == expected


def test_a_horizon_that_does_not_fit_the_log_is_refused_before_any_run(workdir, cli):
    for horizon, cause in {
        "28d": "does not state its unit",
        "soon": "no length of time",
        "1e9": "longer than",
    }.items():
        status, _, error = cli(f"run --dataset events.txt --model tally:horizon={horizon}")
        assert status == 2 and cause in error


def test_half_of_the_historical_negatives_are_earlier_pairs():
    stream = load("synthetic:events=4000,nodes=300")
    sources, destinations = half_historical(stream, np.full(4000, -1), 7)
    taken = np.flatnonzero(destinations >= 0)
    assert 1900 < len(taken) < 2100 and (sources == stream.src)[destinations < 0].all()
    assert all(((stream.src[:e] == sources[e]) & (stream.dst[:e] == destinations[e])).any() for e in taken)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [False, False]),
        ({"protocol": "historical"}, [True, False]),
        ({"protocol": "inductive"}, [True, False]),
        ({"protocol": "historical", "train_negatives": "training"}, [False, False]),
        ({"train_negatives": "historical"}, [True, True]),
        ({"protocol": "dyglib", "train_negatives": "historical"}, [False, False]),
    ],
)
def test_who_trains_on_earlier_pairs(settings, expected):
    models = map(plugins().model, ("tally", "tgn"))
    assert [trains_on_earlier_pairs(model, Settings(**settings)) for model in models] == expected


@pytest.mark.parametrize(
    ("model", "strategy"),
    [
        *((spec, "fixed:size=30") for spec in (*STILL.values(), *TALLY)),
        (STILL["tgat"], "fixed:size=30+orca"),
        (STILL["tgat"], "fixed:size=30+orca:budget=3"),
        (MODELS["jodie"], "prism:size=30"),
    ],
)
def test_any_model_trains_on_negatives_with_sources_of_their_own(model, strategy):
    def trained(engine, historical=True):
        trainer = trainer_of(random_stream(0), model, strategy, engine, lr=1e-4, historical=historical)
        gradients = step_gradients(trainer)
        return train_epoch(trainer)[1], gradients

    assert_alike(plain := trained("reference"), trained("tuned"))
    assert not torch.allclose(plain[0][1], trained("tuned", historical=False)[0][1])
