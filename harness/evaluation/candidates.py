"""The destinations that an event is ranked against under `tgb`. They are too many to hold, and come by the slice."""

from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from harness.data.stream import EventStream
from harness.data.tgb import open_dataset
from harness.errors import InputError
from harness.evaluation.metrics import reciprocal_ranks

MOST_DESTINATIONS = 20_000


def require_rankable(stream: EventStream) -> None:
    if not stream.origin.tgb and len(stream.destinations) > MOST_DESTINATIONS:
        raise InputError(
            f"The tgb protocol ranks each event against every destination, up to {MOST_DESTINATIONS:,}, and "
            f"{stream.origin.name} has {len(stream.destinations):,}. The ranking protocol draws 20."
        )


class Candidates:
    """Every destination but those that the source has at that time, as in tgbl-wiki-v2."""

    def __init__(self, stream: EventStream) -> None:
        require_rankable(stream)
        self.stream, self.most = stream, len(stream.destinations)

    def of(self, events: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Destinations [candidates, events], and which of them count."""
        src, dst, time, everyone = (
            self.stream.src,
            self.stream.dst,
            self.stream.time,
            self.stream.destinations,
        )
        near = slice(np.searchsorted(time, time[events[0]]), np.searchsorted(time, time[events[-1]], "right"))
        twins, columns = np.nonzero((src[near, None] == src[events]) & (time[near, None] == time[events]))
        counted = np.ones((self.most, len(events)), bool)
        counted[np.searchsorted(everyone, dst[near][twins]), columns] = False
        return everyone[:, None].repeat(len(events), axis=1), counted

    def reciprocal_ranks(self, logits: Tensor, counted: Tensor) -> Tensor:
        return reciprocal_ranks(torch.cat([logits[:1], logits[1:].where(counted, -torch.inf)]))


class TgbCandidates(Candidates):
    """For TGB's own datasets: its published negatives, and its evaluator."""

    def __init__(self, stream: EventStream) -> None:
        assert stream.origin.tgb and stream.ids is not None
        dataset = open_dataset(stream.origin.name, Path(stream.origin.tgb))
        from tgb.linkproppred.evaluate import Evaluator

        dataset.load_val_ns()
        dataset.load_test_ns()
        self.stream, self._ids = stream, pd.Index(np.asarray(stream.ids))
        self._sampler, self._evaluator = dataset.negative_sampler, Evaluator(stream.origin.name)
        self.most = max(len(listed) for part in self._sampler.eval_set.values() for listed in part.values())

    def of(self, events: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        stream = self.stream
        assert stream.split
        src, dst = (self._ids[end[events]].to_numpy() for end in (stream.src, stream.dst))
        time = stream.time[events].astype(np.int64) + stream.origin.start
        lists = self._sampler.query_batch(
            src, dst, time, split_mode="val" if events[0] < stream.split[1] else "test"
        )
        counted = np.arange(self.most)[:, None] < [*map(len, lists)]
        candidates = np.zeros(counted.shape, np.int64)
        candidates.T[counted.T] = self._ids.get_indexer(np.concatenate(lists))
        if (candidates < 0).any():
            raise InputError(f"TGB's negatives name a node that has no event in {stream.origin.name}.")
        return candidates, counted

    def reciprocal_ranks(self, logits: Tensor, counted: Tensor) -> Tensor:
        asked = (
            {"y_pred_pos": scores[:1], "y_pred_neg": scores[1:][mask], "eval_metric": ["mrr"]}
            for scores, mask in zip(logits.T, counted.T, strict=True)
        )
        return torch.tensor([self._evaluator.eval(each)["mrr"] for each in asked], dtype=torch.float64)
