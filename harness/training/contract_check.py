"""Checks that a strategy, or a model, keeps the contract on which a fair comparison rests."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch

from harness.choices import EngineName
from harness.data import EventStream, Split, load
from harness.errors import describe
from harness.evaluation.evaluator import Evaluator
from harness.evaluation.protocols import PROTOCOLS
from harness.evaluation.snapshot import Snapshot
from harness.kernels.engine import engine_for, use_tf32
from harness.models.parts.base import Model
from harness.models.parts.graph import Graph
from harness.strategy.additions import with_transform
from harness.strategy.contract import Strategy
from harness.training.agreement import self_check
from harness.training.planning import plan
from harness.training.probe import TOLERANCE, Probe, Trace, first_difference
from harness.training.trainer import Trainer

STREAM = "synthetic:events=4500,nodes=600,repeats=0.5,edge_features=2"
MOST_BATCHES = 24
EVALUATION_BATCH = 100


class ContractCheck:
    """`strategy` makes a fresh instance for each trial. Each check returns what is wrong, or None.

    The checks that compare scores take place on the CPU, where a run repeats exactly. If `device` is a GPU, they use
    the reference engine, which has nothing to compile, and a last check trains and evaluates on that GPU.
    """

    def __init__(self, model: Model, strategy: Callable[[], Strategy], device: str = "cpu") -> None:
        self._model, self._strategy, self._device = model, strategy, torch.device(device)
        self._engine: EngineName = "tuned" if device == "cpu" else "reference"
        self._stream = load(STREAM)

    def results(self) -> Iterator[tuple[str, str | None]]:
        training = {
            "every event once, in order": self._in_order,
            "epochs reset": self._resets,
            "repeats under a seed": self._repeats,
            "state restores": self._restores,
            "causal": self._causal,
            "saved model restores": self._saved_model_restores,
        }
        evaluation = {
            "evaluation repeats": self._evaluation_repeats,
            "evaluation is causal": self._evaluation_causal,
            "equal times are hidden": self._hides_equal_times,
        }
        checks = training | evaluation if self._model.facts().trains else evaluation
        if self._device.type != "cpu":
            checks["runs on the GPU"] = self._runs_on_device
        for name, check in checks.items():
            try:
                yield name, check()
            except (Exception, SystemExit) as error:
                yield name, describe(error)
                return  # the others would only repeat it

    def _probe(self, stream: EventStream | None = None, view: Trainer | None = None) -> Probe:
        return Probe(stream or self._stream, copy.deepcopy(self._model), self._strategy(), view, self._engine)

    @cached_property
    def _usual(self) -> list[Trace]:
        """Two epochs of a run that nothing interrupts."""
        probe = self._probe()
        return [probe.epoch(), probe.epoch()]

    def _in_order(self) -> str | None:
        ends = plan(self._stream, self._strategy(), copy.deepcopy(self._model))
        # A rule with very short batches is checked on fewer events.
        self._stream = self._stream.select(slice(max(ends[:MOST_BATCHES][-1], 200)))
        trained = torch.cat((probe := self._probe()).epoch().remembered)
        probe.metrics()
        return (
            None
            if trained.equal(torch.arange(len(self._stream)))
            else "the events were not each trained once"
        )

    def _resets(self) -> str | None:
        probe = self._probe()
        probe.network.eval()
        probe.frozen = True
        first = probe.epoch()
        if len(first.ends) > 3 and len(probe.epoch().ends) == 1:
            return "the second epoch is one batch: does a position carry over? Reset it in begin_epoch"
        probe.held = first
        moved = first_difference(first.logits, probe.epoch().logits)
        return (
            None
            if moved is None
            else f"with the same weights and batches, a later epoch gives event {moved} another score"
        )

    def _repeats(self) -> str | None:
        usual, probe = self._usual, self._probe()  # in this order, since a new trainer seeds the dropout
        problem = "two runs with one seed differ in their {}; draw from context.rng alone"
        return _mismatch(usual, [probe.epoch(), probe.epoch()], problem)

    def _restores(self) -> str | None:
        probe = self._probe()
        probe.epoch()
        state, unbroken = probe.save_state(), probe.epoch()
        restored = self._probe()
        restored.load_state(state)
        problem = "a restored run differs from an unbroken one in its {}; see save_state"
        return _mismatch([unbroken], [restored.epoch()], problem)

    def _causal(self) -> str | None:
        """Events from j on are changed, and no score before j may move.

        A cache may plan ahead. So in one trial it is shown the unchanged events, and its plan stays; in the
        other it is shown the changed ones, and scores are compared for as long as it computes the same rows.
        """
        original = self._probe()
        original.network.eval()
        usual = original.epoch()
        starts = [0, *usual.ends[:-1]]
        for batch in {len(starts) // 2, len(starts) * 3 // 4}:
            j = max(1, (starts[batch] + usual.ends[batch]) // 2)
            for view in (original, None):
                probe = self._probe(_changed_from(self._stream, j), view=view)
                probe.network.eval()
                probe.held, probe.negatives_of = usual, original
                changed = probe.epoch()
                replanned = (
                    j if view else _first_replanned(usual, changed, starts[batch], j, self._stream.time[j])
                )
                if (moved := first_difference(usual.logits, changed.logits, before=replanned)) is not None:
                    return f"changing event {j} and later ones moved the score of event {moved}"
        return None

    def _evaluator(self, stream: EventStream, probe: Trainer) -> Evaluator:
        split = Split(len(stream) // 2, len(stream) - 1)
        evaluator = Evaluator(
            Graph(stream, probe.graph.engine, probe.graph.device),
            with_transform(self._model, self._strategy()),
            split,
            PROTOCOLS["default"],
            EVALUATION_BATCH,
        )
        evaluator.rule = probe.rule
        return evaluator

    def _trained(self) -> Probe:
        probe = self._probe()
        if self._model.facts().trains:
            probe.epoch()
        return probe

    def _saved_model_restores(self) -> str | None:
        """A restored model has the saved weights, and a strategy that has been prepared but has never trained."""
        probe = self._trained()
        snapshot = Snapshot(probe.evaluated_weights())
        live, restored = (
            self._evaluator(self._stream, each).logits(snapshot, "val") for each in (probe, self._probe())
        )
        if first_difference(live, restored) is None:
            return None
        return (
            "a restored model scores otherwise than the live one; create what memory_versions learns in prepare, "
            "as modules or parameters"
        )

    def _evaluation_repeats(self) -> str | None:
        probe = self._trained()
        evaluator = self._evaluator(self._stream, probe)
        first, second = (evaluator.logits(Snapshot(probe.evaluated_weights()), "val") for _ in range(2))
        if first_difference(first, second) is not None:
            return "the same weights score otherwise a second time; does all state go in `forget`, and is dropout off?"
        problem = "training goes on with other {} after an evaluation; if it repeats without one, that changes state"
        return _mismatch(self._usual[1:], [probe.epoch()], problem) if self._model.facts().trains else None

    def _evaluation_causal(self) -> str | None:
        """The pairs that are asked stay, so even the score of event j must not move when that event changes."""
        probe, first = self._trained(), len(self._stream) // 2
        usual, snapshot = self._evaluator(self._stream, probe), Snapshot(probe.evaluated_weights())
        expected = usual.logits(snapshot, "val")
        for j in (first + first * ninths // 9 for ninths in (1, 4, 7)):
            time = self._stream.time + np.maximum(self._stream.time - self._stream.time[j], 0)
            changed = self._evaluator(replace(_changed_from(self._stream, j), time=time), probe)
            changed.pairs = usual.pairs
            if (
                moved := first_difference(expected, changed.logits(snapshot, "val"), j - first + 1)
            ) is not None:
                return f"changing event {j} and later ones moved the score of event {first + moved}"
        return None

    def _hides_equal_times(self) -> str | None:
        """The events around a batch boundary get one time. Changing them must move none of their own scores."""
        probe, first = self._trained(), len(self._stream) // 2
        boundary = first + min(EVALUATION_BATCH, first // 2)
        start, end = boundary - EVALUATION_BATCH // 4, boundary + EVALUATION_BATCH // 4
        time = self._stream.time.copy()
        time[start:end] = time[start]
        tied, snapshot = replace(self._stream, time=time), Snapshot(probe.evaluated_weights())
        usual, changed = (self._evaluator(stream, probe) for stream in (tied, _changed_from(tied, start)))
        changed.pairs = usual.pairs
        moved = first_difference(usual.logits(snapshot, "val"), changed.logits(snapshot, "val"), end - first)
        if moved is None:
            return None
        return f"the score of event {first + moved} depends on other events of its own time; read only earlier times"

    def _runs_on_device(self) -> str | None:
        """Train and evaluate with the GPU's engine, and compare that engine with the reference, as a run does."""
        use_tf32(False)  # its rounding would pass for a fault
        graph = Graph(self._stream, engine_for("tuned", self._device), self._device)
        trainer = Trainer(graph, copy.deepcopy(self._model), self._strategy(), seed=0, lr=0.003)
        trains = self._model.facts().trains
        if trains:
            trainer.train_until(2 * len(self._stream))
        self._evaluator(self._stream, trainer).logits(Snapshot(trainer.evaluated_weights()), "val")
        if trains and (problem := self_check(graph, copy.deepcopy(self._model), self._strategy())):
            return f"the optimised engine fails: {problem}"
        return None


def _mismatch(first: list[Trace], second: list[Trace], problem: str) -> str | None:
    for a, b in zip(first, second, strict=True):
        if a.ends != b.ends or first_difference(a.logits, b.logits) is not None:
            return problem.format("batches" if a.ends != b.ends else "scores")
        if not all(ours.allclose(b.evaluated[name], atol=TOLERANCE) for name, ours in a.evaluated.items()):
            return problem.format("evaluated weights")
    return None


def _changed_from(stream: EventStream, j: int) -> EventStream:
    src, dst, features = stream.src.copy(), stream.dst.copy(), stream.edge_features.copy()
    src[j:], dst[j:] = np.random.default_rng(j).integers(stream.num_nodes, size=(2, len(stream) - j))
    features[j:] += 3
    return replace(stream, src=src, dst=dst, edge_features=features)


def _first_replanned(usual: Trace, changed: Trace, last_start: int, j: int, time: float) -> int:
    """The start of the first batch in which the two caches compute different rows from before `time`; or j."""
    for (start, ours), (_, theirs) in zip(usual.computed, changed.computed, strict=False):
        earlier = [
            sorted(zip(q.nodes[q.times < time].tolist(), q.times[q.times < time].tolist(), strict=True))
            for q in (ours, theirs)
        ]
        if start <= last_start and earlier[0] != earlier[1]:
            return start
    return j
