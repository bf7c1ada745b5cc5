"""`restore`: a trained model that answers in the user's own ids and times."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from harness.data import EventStream, chronological_split
from harness.data.read.columns import ends_among
from harness.data.scale import usual_gap
from harness.errors import InputError, RunError
from harness.evaluation.batches import KEY
from harness.evaluation.evaluator import load_into
from harness.evaluation.protocols import PROTOCOLS
from harness.experiments.run.setup import exact_slice, training_graph
from harness.fused.network import fuse
from harness.kernels.reference.neighbours import Queries
from harness.models.parts.base import Pass, network_of
from harness.models.parts.pairs import PairNetwork
from harness.plugins import Plugins
from harness.trained.choice import record_of
from harness.trained.directory import SIDES, Directory, time_as_given, time_in
from harness.trained.later import load_later
from harness.trained.saved import Saved


def restore(
    path: str | Path,
    dataset: Any = None,
    *,
    plugins: Sequence[str | Path] = (),
    data_dir: str | Path = "datasets",
) -> "Restored":
    """Load a trained model, ready to predict. `path` is a run's record, or a folder of results for its best run.

    Give `dataset` only if the data has moved and no copy of it is at hand. `plugins` are the files that
    define your own model or strategy, if the run used one.
    """
    known = Plugins(map(Path, plugins), local=False)
    return Restored(Saved(record_of(Path(path)), known, Path(data_dir), dataset, device="cpu"))


class Restored:
    """A trained model that has seen its whole log of events. `restore` returns one.

    `at` is the time to predict for, which must lie after the last event; by default it is one usual gap later.
    A score is the model's logit. It orders pairs, and is no probability that one will occur.
    """

    def __init__(self, saved: Saved) -> None:
        self._saved, self.record = saved, saved.record
        self._slice = exact_slice(saved.stream, saved.model, saved.settings)
        self._replay(saved.events)

    def __repr__(self) -> str:
        run, events = self.record, self.events
        return (
            f"{run.model} under {run.strategy}, seed {run.seed} (run {run.id}), "
            f"after {len(events):,} events of {run.dataset}, to {time_as_given(events, events.time[-1])}"
        )

    @torch.no_grad()
    def score(self, pairs: pd.DataFrame | Iterable[tuple[Any, Any]], at: Any = None) -> pd.DataFrame:
        """Score (source, destination) pairs of ids, or a DataFrame.

        A DataFrame's columns go by their names: those of the log, or `source` and `destination`. Two columns with
        other names are taken in that order.
        """
        if isinstance(pairs, pd.DataFrame):
            ends = ends_among([*map(str, pairs.columns)], self.events.origin.columns)
            pairs = pairs.iloc[:, ends].itertuples(index=False)
        rows = [*pairs]
        if not all(
            isinstance(row, tuple | list | np.ndarray | torch.Tensor) and len(row) == 2 for row in rows
        ):
            raise InputError(
                "Give pairs of ids, [(source, destination), ...], or a DataFrame of two columns."
            )
        src, dst = (self._directory.nodes((row[side] for row in rows), side) for side in (0, 1))
        return self._table(src, dst, self._logits(src, dst, at))

    @torch.no_grad()
    def top_k(self, source: Any, k: int = 10, at: Any = None, new_only: bool = False) -> pd.DataFrame:
        """The `k` likeliest destinations of a source, or of each of several, best first.

        `new_only` leaves out the destinations that the source has had.
        """
        if k < 1:
            raise InputError(f"k is {k}; ask for at least one destination.")
        given = source.tolist() if hasattr(source, "tolist") else source
        nodes = self._directory.nodes(given if pd.api.types.is_list_like(given) else [given], 0)
        tables = [self._top(src, k, at, new_only) for src in nodes[:, None]]
        return pd.concat(tables, ignore_index=True) if tables else self.score([])

    def _top(self, src: np.ndarray, k: int, at: Any, new_only: bool) -> pd.DataFrame:
        events = self.events
        partners = events.dst[events.src == src]
        # A node is its own candidate only if it has been its own destination.
        dst = np.setdiff1d(
            events.destinations, np.union1d(partners, src) if new_only else np.setdiff1d(src, partners)
        )
        logits = self._logits(src, dst, at)
        best = np.argsort(-logits, kind="stable")[:k]
        return self._table(src.repeat(len(best)), dst[best], logits[best])

    @torch.no_grad()
    def embeddings(self, at: Any = None) -> pd.DataFrame:
        """A row for each node, by id. With two id spaces the index is (side, id)."""
        if isinstance(self._network, PairNetwork):
            raise InputError(f"{self.record.model} scores pairs, and has no embedding of one node alone.")
        nodes, time = torch.arange(self.events.num_nodes), self._move_to(at)
        rows = [
            self._network.embed(Queries(part, time.repeat(len(part))), self._step())
            for part in nodes.split(self._slice)
        ]
        index = pd.Index(self._directory.ids.to_pandas(), name="id")
        if self.events.origin.bipartite:
            sides = np.where(np.isin(nodes, self.events.src), *SIDES)
            index = pd.MultiIndex.from_arrays([sides, index], names=["side", "id"])
        return pd.DataFrame(torch.cat(rows).numpy(), index=index)

    def update(self, new_events: Any, **described: Any) -> None:
        """Take in later events, which may bring new nodes. The weights stay, and the whole log is replayed.

        They are a DataFrame or a file, read as the first log was. Keywords are the keys of a description.
        """
        self._replay(load_later(self.events, new_events, self._saved.data_dir, **described))

    @torch.no_grad()
    def _replay(self, events: EventStream) -> None:
        """As the evaluator does before a later log. If it fails, the model stays as it was."""
        saved, protocol = self._saved, PROTOCOLS[self._saved.settings.protocol]
        # A network takes its queries' time from an event, so one more stands for the question. None can see it.
        asked = saved.as_trained(events).select(np.append(np.arange(len(events)), 0))
        asked = replace(asked, time=np.append(events.time, np.inf))
        graph = training_graph(saved.stream, saved.settings, asked)
        graph.time[-1] = events.time[-1]
        with torch.random.fork_rng(devices=[]):
            network = network_of(saved.model, graph).eval()
        load_into(network, saved.snapshot.weights)
        runner = fuse(network, saved.model)
        split, positions = chronological_split(saved.stream), torch.arange(len(events))
        for part in (positions[protocol.training_events(saved.stream, split)], positions[split.train_end :]):
            runner.catch_up(
                Pass(part, KEY, rule=saved.rule), saved.settings.eval_batch or protocol.batch_size
            )
        self.events, self._network, self._runner, self._directory = events, network, runner, Directory(events)

    def _move_to(self, at: Any) -> torch.Tensor:
        events, time = self.events, self._network.graph.time
        wanted = events.time[-1] + usual_gap(events.time) if at is None else time_in(events, at)
        if wanted <= events.time[-1]:
            end = time_as_given(events, events.time[-1])
            raise InputError(f"The model has seen events up to {end}, so it cannot be asked at {at}.")
        time[-1] = wanted
        return time[-1]

    def _step(self) -> Pass:
        return Pass(torch.tensor([len(self.events)]), KEY, rule=self._saved.rule)

    def _logits(self, src: np.ndarray, dst: np.ndarray, at: Any) -> np.ndarray:
        """`src` has one entry, or one for each of `dst`."""
        self._move_to(at)
        sources, destinations = torch.from_numpy(src)[:, None], torch.from_numpy(dst)[:, None]
        found = [np.zeros(0)]
        for part in (slice(start, start + self._slice) for start in range(0, len(dst), self._slice)):
            own = sources if len(src) == 1 else sources[part]
            found.append(self._runner(own, destinations[part], self._step())[:, 0].numpy())
        if not np.isfinite(logits := np.concatenate(found)).all():
            raise RunError(
                f"{self.record.model} gave a score that is not finite, so its scores rank nothing."
            )
        return logits

    def _table(self, src: np.ndarray, dst: np.ndarray, logits: np.ndarray) -> pd.DataFrame:
        ids = self._directory.ids_of
        return pd.DataFrame({"source": ids(src), "destination": ids(dst), "score": logits})
