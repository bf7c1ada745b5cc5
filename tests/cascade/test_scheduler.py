import numpy as np
import pytest

from cascade.scheduler import Scheduler
from harness import load
from harness.training.planning import plan
from tests.streams import plugins, random_stream, stream_of

A, B, C, D = 10, 11, 12, 13
PAIRS = [(1, 2), (1, 7), (1, 8), (1, 9), (A, B), (A, C), (A, D), (A, 4), (1, 3), (1, 5), (1, 6), (3, 4)]
PAPER = stream_of([(*pair, time) for time, pair in enumerate(PAIRS)])


def relevant_events(stream):
    """The definition, word for word."""
    pairs = [{s, d} for s, d in zip(stream.src, stream.dst, strict=True)]
    return [
        [j for j, pair in enumerate(pairs) if n in pair or any(n in met and met & pair for met in pairs[:j])]
        for n in range(stream.num_nodes)
    ]


def allowance(stable):
    return np.where(stable, np.inf, 1).astype("f")


def most_relevant(relevant, start, end):
    return max((sum(start <= j < end for j in events) for events in relevant), default=0)


def test_the_papers_example():
    relevant, scheduler = relevant_events(PAPER), Scheduler(PAPER)
    assert [relevant[n] for n in (1, 7, A, 4)] == [
        [0, 1, 2, 3, 8, 9, 10, 11],
        [1, 2, 3, 8, 9, 10],
        [4, 5, 6, 7, 11],
        [7, 11],
    ]
    assert scheduler.next_end(0, 4, allowance(np.zeros(14, bool))) == 8
    assert scheduler.next_end(0, 4, allowance(np.isin(np.arange(14), [1, 2, 7]))) == 10
    assert [scheduler.endurance(start, start + 4) for start in (0, 4, 8)] == [4, 4, 4]


@pytest.fixture(params=[0, 2], ids=["hub apart", "no hub"])
def either_count(request, monkeypatch):
    monkeypatch.setattr("cascade.scheduler.HUB_SHARE", request.param)


@pytest.mark.usefixtures("either_count")
@pytest.mark.parametrize("seed", range(25))
def test_a_batch_is_the_longest_that_the_definition_allows(seed):
    rng = np.random.default_rng(seed)
    stream = random_stream(seed, events=50, nodes=int(rng.integers(3, 40)))
    relevant, scheduler = relevant_events(stream), Scheduler(stream, least=1)
    for _ in range(12):
        start, max_r = int(rng.integers(50)), int(rng.integers(1, 15))
        stable = rng.random(stream.num_nodes) < rng.choice([0, 0.5, 1])
        limiting = [events for events, flag in zip(relevant, stable, strict=True) if not flag]
        longest = max(end for end in range(start, 51) if most_relevant(limiting, start, end) <= max_r)
        assert scheduler.next_end(start, max_r, allowance(stable)) == longest
        assert scheduler.endurance(start, start + max_r) == most_relevant(relevant, start, start + max_r)


@pytest.mark.usefixtures("either_count")
@pytest.mark.parametrize("seed", range(6))
def test_batches_of_several_blocks_follow_the_definition_too(seed):
    rng = np.random.default_rng(seed)
    stream = random_stream(seed, events=260, nodes=int(rng.integers(5, 60)))
    relevant, scheduler = relevant_events(stream), Scheduler(stream)
    for _ in range(20):
        start, max_r = int(rng.integers(100)), int(rng.integers(1, 150))
        limits = rng.choice([0.5, 1, 1.25, np.inf], stream.num_nodes).astype("f")
        later = [[j for j in events if j >= start] for events in relevant]
        over = [own[int(max_r * n)] for own, n in zip(later, limits, strict=True) if len(own) > max_r * n]
        assert scheduler.next_end(start, max_r, limits) == min(over, default=260)
        assert scheduler.endurance(start, start + max_r) == most_relevant(relevant, start, start + max_r)


def ends(stream, spec):
    return plan(stream, plugins().strategy(spec), plugins().model("tgn"))


def test_the_floor_holds_except_at_the_end():
    assert ends(PAPER, "cascade:max_r=4,floor=1") == [8, 12]
    assert ends(PAPER, "cascade:max_r=1,floor=5") == ends(PAPER, "cascade:max_r=1,size=5") == [5, 10, 12]


def test_first_cuts_of_collegemsg():
    assert ends(load("collegemsg-minutes"), "cascade:max_r=170,floor=1,filter=false")[:3] == [397, 623, 933]


def test_cuts_are_the_same_when_the_ticks_start_again(monkeypatch):
    stream, spec = random_stream(0, nodes=40), "cascade:max_r=4,floor=1"
    usual = ends(stream, spec)
    monkeypatch.setattr("cascade.scheduler.LAST_TICK", 150)
    assert ends(stream, spec) == usual and len(usual) > 10


def test_the_work_on_a_stream_with_one_hub_is_linear_and_its_batches_are_the_same(monkeypatch):
    rng = np.random.default_rng(0)
    src, dst = rng.integers(1, 3000, size=(2, 6000))
    stream = stream_of(zip(src, dst * (rng.random(6000) < 0.5), range(6000), strict=True))
    spans, spec = Scheduler(stream)._spans, "cascade:size=100,floor=1,filter=false"
    apart = ends(stream, spec)
    monkeypatch.setattr("cascade.scheduler.HUB_SHARE", 2)
    plain = Scheduler(stream)._spans
    assert ends(stream, spec) == apart and len(apart) > 20
    assert np.diff(spans).sum() < 5 * len(stream) and np.diff(plain).sum() > 400 * len(stream)
