"""`restore`: a trained model that answers in the user's own ids and times."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress, islice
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
from harness.evaluation.protocols import PROTOCOLS
from harness.experiments.run.setup import exact_slice, training_graph
from harness.fused.network import fuse
from harness.kernels.reference.neighbours import Queries
from harness.models.building import spare_network
from harness.models.parts.base import Network, Pass
from harness.models.parts.pairs import PairNetwork
from harness.plugins import Plugins
from harness.trained.choice import record_of
from harness.trained.directory import SIDES, Directory, as_text, time_as_given, time_in
from harness.trained.later import load_later
from harness.trained.rules import Habits
from harness.trained.saved import Saved

ROWS_AT_ONCE = 100_000
Track = Callable[[Iterable[Any], int], Iterable[Any]]
"""Passes on so many items, and shows how far it has got."""


def untracked(items: Iterable[Any], _: int) -> Iterable[Any]:
    return items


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

    def __init__(self, saved: Saved, events: EventStream | None = None) -> None:
        self._saved, self.record = saved, saved.record
        self._slice = 3 * exact_slice(saved.stream, saved.model, saved.settings)  # an event has three roots
        self._catch_up(events or saved.events)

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
        self._move_to(at)
        ids = self._directory.ids_of
        return pd.DataFrame({"source": ids(src), "destination": ids(dst), "score": self._logits(src, dst)})

    @property
    def sources(self) -> list[Any]:
        """The id of every node that has been a source, in order of first appearance."""
        return self._directory.ids_of(pd.unique(self.events.src)).tolist()

    def top_k(self, source: Any, k: int = 10, at: Any = None, new_only: bool = False) -> pd.DataFrame:
        """Return the `k` likeliest destinations of a source, or of each of many, best first.

        `new_only` leaves out the destinations that the source has had. A source that the log does not know gets the
        most popular destinations, with no score; the table then has a column `fallback`, which marks those rows.
        """
        given = source.tolist() if hasattr(source, "tolist") else source
        parts = [
            *self.top_k_in_parts([*given] if pd.api.types.is_list_like(given) else [given], k, at, new_only)
        ]
        return pd.concat(parts, ignore_index=True) if parts else self.score([])

    def top_k_in_parts(
        self, sources: Sequence[Any], k: int, at: Any, new_only: bool, track: Track = untracked
    ) -> Iterator[pd.DataFrame]:
        """Yield the rows of `top_k` for some sources at a time, so that memory stays bounded."""
        if k < 1:
            raise InputError(f"k is {k}; ask for at least one destination.")
        directory, names = self._directory, as_text(sources)
        nodes = directory.find(names, 0)
        directory.require_new("The list of sources", names.filter(nodes < 0), 0)
        ids, lists = directory.spelt(nodes, names), iter(track(self.best(nodes, k, at, new_only), len(nodes)))
        for start in range(0, len(nodes), size := max(ROWS_AT_ONCE // k, 1)):
            places = np.arange(start, min(start + size, len(nodes)))
            destinations, logits = zip(*islice(lists, len(places)), strict=True)
            rows = np.repeat(places, [*map(len, logits)])
            part = {
                "source": ids.take(rows).to_pandas(),
                "destination": directory.ids_of(np.concatenate(destinations)),
            }
            part["score"] = np.concatenate(logits)
            if nodes.min() < 0:
                part["fallback"] = pd.Series(np.where(nodes[rows] < 0, "most popular", ""), dtype=str)
            yield pd.DataFrame(part)
        next(lists, None)  # which ends the progress bar

    @torch.no_grad()
    def best(
        self, nodes: np.ndarray, k: int, at: Any, new_only: bool
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield each node's best destinations and their logits. A node of -1 stands for a source with no past."""
        habits, logits_of = self.habits, self._against_all(at)
        for node in nodes:
            if node < 0:
                yield habits.popular[:k], np.full(len(habits.popular[:k]), np.nan)
                continue
            logits = logits_of(np.array([node]))
            barred = habits.barred(node, new_only)
            most = min(k + len(barred), len(logits))
            near = np.flatnonzero(logits >= np.partition(logits, -most)[-most])
            near = near[~np.isin(habits.destinations[near], barred)]
            best = near[np.argsort(-logits[near], kind="stable")[:k]]
            yield habits.destinations[best], logits[best]

    def unknown(self, sources: Sequence[str]) -> list[str]:
        """Return the sources that have no past in the log."""
        return [*compress(sources, self._directory.find(as_text(sources), 0) < 0)]

    def _against_all(self, at: Any) -> Callable[[np.ndarray], np.ndarray]:
        """Return a function from a source to its logits with all destinations, embedded once where possible."""
        network, destinations = self._network, self.events.destinations
        time = self._move_to(at)
        if getattr(network.forward, "__func__", None) is not Network.forward or self._saved.model.tally:
            return lambda source: self._logits(source, destinations)
        embedded = self._embed(destinations, time)[:, None]
        return lambda source: self._finite([network.scorer(self._embed(source, time)[:, None], embedded)])

    def _embed(self, nodes: np.ndarray, time: torch.Tensor) -> torch.Tensor:
        parts = torch.tensor(nodes).split(self._slice)
        return torch.cat(
            [self._network.embed(Queries(part, time.repeat(len(part))), self._step()) for part in parts]
        )

    @torch.no_grad()
    def embeddings(self, at: Any = None) -> pd.DataFrame:
        """A row for each node, by id. With two id spaces the index is (side, id)."""
        if isinstance(self._network, PairNetwork):
            raise InputError(f"{self.record.model} scores pairs, and has no embedding of one node alone.")
        nodes = np.arange(self.events.num_nodes)
        index = pd.Index(self._directory.ids.to_pandas(), name="id")
        if self.events.origin.bipartite:
            sides = np.where(np.isin(nodes, self.events.src), *SIDES)
            index = pd.MultiIndex.from_arrays([sides, index], names=["side", "id"])
        return pd.DataFrame(self._embed(nodes, self._move_to(at)).numpy(), index=index)

    def update(self, new_events: Any, **described: Any) -> None:
        """Take in later events, which may bring new nodes. The weights are not trained further.

        The events are a DataFrame or a file, read as the first log was. Keywords are the keys of a description.
        """
        self._catch_up(load_later(self.events, new_events, self._saved.data_dir, **described))

    @torch.no_grad()
    def _catch_up(self, events: EventStream) -> None:
        """Go on from the saved memory to the last event, as the test did. If that fails, the model stays as it was."""
        saved, protocol = self._saved, PROTOCOLS[self._saved.settings.protocol]
        # A network takes its queries' time from an event, so one more stands for the question. None can see it.
        asked = saved.as_trained(events).select(np.append(np.arange(len(events)), 0))
        asked = replace(asked, time=np.append(events.time, np.inf))
        graph = training_graph(saved.stream, saved.settings, asked)
        graph.time[-1] = events.time[-1]
        network = spare_network(saved.model, graph)
        runner = fuse(network, saved.model)
        split, positions = chronological_split(saved.stream), torch.arange(len(events))
        trained = positions[protocol.training_events(saved.stream, split)]
        size = saved.settings.eval_batch or protocol.batch_size
        lacking = saved.snapshot.load_into(network, trained, size, saved.rule)
        _, *later = positions.tensor_split([split.train_end, *saved.boundaries])
        for part in (lacking, *later):
            runner.catch_up(Pass(part, KEY, rule=saved.rule), size)
        self.events, self._network, self._runner, self._directory = events, network, runner, Directory(events)
        self.habits = Habits(events)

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

    def _logits(self, src: np.ndarray, dst: np.ndarray) -> np.ndarray:
        """Score pairs at the time last moved to. `src` has one entry, or one for each of `dst`."""
        sources, destinations = torch.from_numpy(src)[:, None], torch.from_numpy(dst)[:, None]
        parts = (slice(start, start + self._slice) for start in range(0, len(dst), self._slice))
        return self._finite(
            [
                self._runner(sources if len(src) == 1 else sources[part], destinations[part], self._step())
                for part in parts
            ]
        )

    def _finite(self, columns: list[torch.Tensor]) -> np.ndarray:
        logits = np.concatenate([np.zeros(0), *(column[:, 0].numpy() for column in columns)])
        if not np.isfinite(logits).all():
            raise RunError(
                f"{self.record.model} gave a score that is not finite, so its scores rank nothing."
            )
        return logits
