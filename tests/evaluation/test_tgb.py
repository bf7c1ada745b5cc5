import pickle

import numpy as np
import pandas as pd
import pytest
import torch

from harness import InputError, load
from harness.data import Split, chronological_split
from harness.evaluation.evaluator import Evaluator
from harness.evaluation.protocols import PROTOCOLS
from harness.evaluation.snapshot import Snapshot
from tests.streams import MODELS, NEWER, graph_of, plugins, random_stream, stream_of

STREAM = random_stream(2, events=200, nodes=12)
BATCH = 10


def evaluator_of(stream, model, **more):
    split = chronological_split(stream)
    return Evaluator(graph_of(stream), plugins().model(model), split, PROTOCOLS["tgb"], BATCH, **more)


def mrr_of(stream, model):
    """With the weights of a network that was built on the training events."""
    trained = (
        plugins().model(model).build(graph_of(stream.select(slice(chronological_split(stream).train_end))))
    )
    return evaluator_of(stream, model).evaluate(Snapshot(trained.state_dict()), "test")["mrr"]


def plain_mrr(stream, score, rivals=None):
    ranks = []
    for event in range(chronological_split(stream).val_end, len(stream)):
        now = stream.dst[(stream.src == stream.src[event]) & (stream.time == stream.time[event])]
        others = [score(event, each) for each in (rivals(event) if rivals else {*stream.dst} - {*now})]
        own = score(event, stream.dst[event])
        ranks.append(1 + sum(each > own for each in others) + sum(each == own for each in others) / 2)
    return np.mean(1 / np.array(ranks))


def last_met(stream):
    def score(event, destination):
        earlier = (stream.time < stream.time[event]) & (stream.dst == destination)
        return tuple(
            stream.time[mask].max(initial=-1)
            for mask in (earlier & (stream.src == stream.src[event]), earlier)
        )

    return score


def test_recency_over_all_events_ranks_by_the_pairs_last_time_and_then_the_destinations():
    assert mrr_of(STREAM, "recency:neighbours=all") == pytest.approx(plain_mrr(STREAM, last_met(STREAM)))


@pytest.mark.parametrize("span", [None, 0.15])
def test_edgebanks_span_is_a_share_of_the_training_period(span):
    split = chronological_split(STREAM)

    def score(event, destination):
        seen = event - (event - split.val_end) % BATCH
        since = STREAM.time[seen - 1] - span * STREAM.time[split.train_end - 1] if span else 0
        pair = (STREAM.src == STREAM.src[event]) & (STREAM.dst == destination) & (STREAM.time >= since)
        return int(pair[:seen].any())

    assert mrr_of(STREAM, f"edgebank:span={span or 'null'}") == pytest.approx(plain_mrr(STREAM, score))


@pytest.mark.parametrize("model", [MODELS["tgn"], NEWER["tpnet"]])
@pytest.mark.parametrize("slice_events", [1, 15, 1000])
def test_a_trained_models_rank_is_that_of_its_logits_however_they_are_sliced(model, slice_events):
    torch.manual_seed(0)
    evaluator, split = evaluator_of(STREAM, model, slice_events=slice_events), chronological_split(STREAM)
    snapshot = evaluator.snapshot(evaluator.network, 0)
    found = evaluator.evaluate(snapshot, "test")["mrr"]
    everyone = torch.arange(STREAM.num_nodes)[:, None].expand(-1, len(STREAM) - split.train_end)
    evaluator.pairs[1] = everyone
    logits = evaluator.logits(snapshot, "test")
    assert found == pytest.approx(
        plain_mrr(STREAM, lambda event, node: logits[node, event - split.val_end].item())
    )


def test_too_many_destinations_are_refused_before_a_run(workdir, cli):
    np.savetxt("wide.txt", [(j % 7, 7 + j, 10**9 + j) for j in range(20_001)], fmt="%d")
    status, _, error = cli("run --dataset wide.txt --model edgebank --protocol tgb")
    assert status == 2 and "up to 20,000" in error and not (workdir / "results/adhoc/runs").exists()


def test_one_of_tgbs_datasets_has_its_split_and_its_negatives(tmp_path, monkeypatch):
    pytest.importorskip("tgb")
    folder, rng = tmp_path / "tgbl_wiki", np.random.default_rng(0)
    folder.mkdir()
    frame = pd.DataFrame({"user": STREAM.src, "item": STREAM.dst, "t": STREAM.time + 7, "label": 0, "f": 0.5})
    frame.to_csv(folder / "tgbl-wiki_edgelist_v2.csv", index=False)
    items = STREAM.dst + STREAM.src.max() + 1
    keys = [*zip(STREAM.src, items, frame.t, strict=True)]
    listed = {key: rng.permutation([*{*items} - {key[1]}])[: rng.integers(2, 6)] for key in keys}
    split = chronological_split(STREAM)
    for part, events in (("val", slice(*split)), ("test", slice(split.val_end, None))):
        (folder / f"tgbl-wiki_{part}_ns_v2.pkl").write_bytes(
            pickle.dumps({key: listed[key] for key in keys[events]})
        )

    with pytest.raises(InputError, match="has 200 events, but tgbl-wiki has 157,474"):
        load("tgbl-wiki", tmp_path)
    monkeypatch.setattr("harness.data.tgb.EVENTS", {"tgbl-wiki": 200})
    stream = load("tgbl-wiki", tmp_path)
    assert Split(*stream.split) == split and stream.edge_features.shape == (200, 1)
    nodes = {given: node for node, given in enumerate(stream.ids.to_pylist())}
    expected = plain_mrr(
        stream, last_met(stream), lambda event: [nodes[each] for each in listed[keys[event]]]
    )
    assert mrr_of(stream, "recency:neighbours=all") == pytest.approx(expected)
    with pytest.raises(InputError, match="TGB could not load tgbl-nothing"):
        load("tgbl-nothing", tmp_path)


def test_inductive_negatives_first_occurred_earlier_in_the_same_part():
    stream = random_stream(0, events=600, nodes=60)
    split, pairs = chronological_split(stream), [*zip(stream.src, stream.dst, strict=True)]
    sources, destinations = PROTOCOLS["inductive"].pairs(stream, split.train_end, 0)
    random, pooled = PROTOCOLS["default"].pairs(stream, split.train_end, 0)[1][1], 0
    for column, event in enumerate(range(split.train_end, len(stream))):
        start = split[event >= split.val_end]
        first, last = (np.searchsorted(stream.time, stream.time[event], side) for side in ("left", "right"))
        pool = {*pairs[start:first]} - {*pairs[:start], *pairs[first:last]}
        assert (sources[1, column], destinations[1, column]) in (
            pool or {(stream.src[event], random[column])}
        )
        pooled += bool(pool)
    assert 100 < pooled < len(stream) - split.train_end


def test_an_event_with_no_rival_ranks_first():
    stream = stream_of([(0, 1 + j % 2, j // 2) for j in range(40)])
    assert mrr_of(stream, "edgebank") == 1
