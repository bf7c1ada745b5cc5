"""The training loop that all strategies share: epochs, batch boundaries and feedback. step.py has the step itself."""

import copy
import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
import torch
from torch import Tensor

from harness.choices import SLICE_EVENTS
from harness.data.stream import EventStream, frozen
from harness.evaluation.negatives import GrowingPool, half_historical
from harness.evaluation.protocols import PROTOCOLS, Protocol
from harness.fused.network import fuse
from harness.kernels.draws import draw
from harness.models.building import network_of
from harness.models.parts.base import Model, Needs
from harness.models.parts.graph import Graph
from harness.strategy import answers, run_state, shown
from harness.strategy.additions import InBatchRule, assign, detached, own_weights, with_transform
from harness.strategy.answers import Choices
from harness.strategy.combined import holder
from harness.strategy.contract import Batch, Context, Epoch, Step, Strategy, unfuses
from harness.training import feedback
from harness.training.clock import Clock
from harness.training.padded import PaddedLearner, StaticUpdate, StepGraphs
from harness.training.reuse_audit import AuditedCache
from harness.training.step import Learner
from harness.training.unused import UNFUSED, idle_parts, uncaptured, untrained
from harness.training.update import WeightUpdate


class Trainer:
    """Trains one model under one strategy on `graph`, which holds the training events and no others.

    The seed alone sets the initial weights, the negatives and the random neighbours. So two strategies with the same
    seed differ in nothing else. A batch of more than `slice_events` is computed in slices, to save memory.

    Negative destinations come from `pool` if it is given, and otherwise from the training events. With `historical`,
    half of the negatives are pairs that occurred earlier.

    On a GPU, steps run as CUDA graphs unless `replay` is false. `others_need` names the parts of a step that another
    strategy of the comparison cannot capture; this trainer does not capture those parts either, so that the times
    compare. On a CPU, steps use the fused network (see `harness.fused`) unless `fused` is false.
    """

    def __init__(
        self,
        graph: Graph,
        model: Model,
        strategy: Strategy,
        seed: int,
        lr: float,
        slice_events: int = SLICE_EVENTS,
        protocol: Protocol = PROTOCOLS["default"],
        pool: GrowingPool | None = None,
        planned_epochs: int = 1,
        replay: bool = True,
        others_need: Needs = Needs.NOTHING,
        fused: bool = True,
        historical: bool = False,
    ) -> None:
        self.graph, self.strategy, self.protocol, self.seed, self.lr = graph, strategy, protocol, seed, lr
        model = with_transform(model, strategy)
        self.model, self.pool, self._others_need = model, pool, others_need
        self.clock = Clock(graph.device)
        torch.manual_seed(seed)
        with self.clock.running(), self.clock.phase("prepare"):
            self.network = network_of(model, graph)
        self.weights = {
            name: weight for name, weight in self.network.named_parameters() if weight.requires_grad
        }
        self._first_weights = {name: weight.detach().clone() for name, weight in self.weights.items()}
        self.epochs = 0
        """The number of complete epochs."""
        self.position = self.steps = 0
        """The position of the next event to train, and the number of steps so far."""
        self.remembered = 0
        """The number of training events that node memory holds."""
        sources = [graph.src, graph.src] if historical else [graph.src]
        self.nodes = torch.stack([*sources, graph.dst, graph.dst])
        """Node ids. The rows are: source, negative source (only if `historical`), destination, negative destination."""
        rng, trainable = np.random.default_rng(seed), list[Tensor](self.weights.values())
        self.context = Context(
            self.shown_events(),
            model.facts(),
            graph.device,
            rng,
            planned_epochs,
            lr,
            shown.Weights(self.weights),
        )
        with self.clock.running(), self.clock.phase("prepare"):
            strategy.prepare(self.context)
            cache, optimiser = strategy.embedding_cache(), answers.optimiser(strategy, trainable, lr)
        self.optimiser = optimiser or graph.engine.adam(trainable, lr)
        self.cache = None if cache is None else AuditedCache(cache, self.clock, len(graph.stream))
        self.own_weights = own_weights(strategy, self.context)
        """The weights that the strategy learns itself."""
        refines = strategy.defines("memory_versions")
        self.rule = InBatchRule(strategy.memory_versions, self.own_weights) if refines else None
        self.rule_needs = (holder(strategy, "memory_versions") or strategy).step_needs()
        wrapped = self.network if unfuses(strategy) else fuse(self.network, model)
        self.runner = wrapped if fused else self.network
        """The module that computes the scores: the network itself, or the fused network that wraps it."""
        self._unfused = self.runner is not wrapped
        self._observes = strategy.defines("observe")
        self.graphs: StepGraphs | None = None
        if graph.engine.static and replay:
            self.graphs = StepGraphs(graph.device, self.clock, self.network, self.optimiser)
        self.learner = self._learner(slice_events)

    def _learner(self, slice_events: int) -> Learner:
        """Choose how steps are executed: plainly, or with CUDA graphs for the parts that need no Python."""
        strategy, graphs = self.strategy, self.graphs
        given = (self.graph, self.runner, strategy, self.clock, self.nodes, self.cache, self.rule)
        if graphs is None:
            return Learner(*given, WeightUpdate(self.optimiser, strategy), slice_events)
        needs = self.network.step_needs() | strategy.step_needs() | self._others_need
        update_graphs = None if Needs.HOST_IN_UPDATE in needs else graphs
        update = StaticUpdate(self.optimiser, strategy, self.graph.device, update_graphs)
        if Needs.HOST_IN_PASS in needs or strategy.lag:
            return Learner(*given, update, slice_events)
        return PaddedLearner(*given, update, slice_events, graphs=graphs)

    @property
    def events(self) -> int:
        """The number of events trained so far, over all epochs."""
        return self.epochs * len(self.graph.stream) + self.position

    def train_until(
        self,
        events: int,
        on_step: Callable[[Batch], None] = lambda batch: None,
        seconds: float = math.inf,
        before_step: Callable[[Step], None] = lambda step: None,
    ) -> None:
        """Train until `events` events are done, or the clock shows `seconds`. The last batch is never shortened."""
        with self.clock.running():
            while self.events < events and self.clock.seconds < seconds:
                if self.position == 0:
                    self.begin_epoch()
                with self.clock.phase("schedule"):
                    progress = min(self.events / max(self.context.epochs * len(self.graph.stream), 1), 1.0)
                    step = Step(self.position, self.next_end(), self.epochs, self.steps, progress)
                    choices = self.choices(step)
                before_step(step)
                batch = self._train_on(step, choices)
                if self._observes:
                    feedback.give(self.strategy, batch, self.clock)
                self.epochs, self.position = divmod(
                    self.events + step.end - step.start, len(self.graph.stream)
                )
                self.steps += 1
                on_step(batch)
        self.graph.shared.require_unchanged()

    def changed_weights(self) -> list[str]:
        """Return the names of the weights that differ from those which the seed gave the model."""
        return [name for name, weight in self.weights.items() if not weight.equal(self._first_weights[name])]

    def begin_epoch(self) -> None:
        self.network.forget()
        self.learner.delayed.clear()
        self.remembered = 0
        epoch_key = self.epoch_key()
        self.neighbour_key = draw(epoch_key, 1)
        self._lookup = shown.NeighbourLookup(partial(self.network.neighbours, key=self.neighbour_key))
        stream, is_historical = self.graph.stream, len(self.nodes) == 4
        sources, negatives = stream.src, self.negatives(draw(epoch_key, 0))
        if is_historical:
            sources, negatives = half_historical(stream, negatives, draw(epoch_key, 2))
        with self.clock.phase("prepare"):
            if (chosen := self.chosen_negatives(negatives)) is not None:
                # A destination that the strategy has changed is a negative for the event's own source.
                sources, negatives = np.where(chosen == negatives, sources, stream.src), chosen
        if is_historical:
            self.nodes[1] = torch.from_numpy(sources)
        self.nodes[-1] = torch.from_numpy(negatives)
        with self.clock.phase("prepare"):
            self.strategy.begin_epoch(self.shown_epoch(negatives))
        self._lookup.require_unedited()

    def _train_on(self, step: Step, choices: Choices) -> Batch:
        """Train on one batch. If no event is scored, node memory is updated and the weights are not.

        The option `refresh` divides the batch, and the gradients then add up until its last events.
        """
        size, scored = step.end - step.start, choices.scored
        total, length = size if scored is None else len(scored), self.strategy.refresh or size
        losses, logits, writes = [], [], []
        for first in range(step.start, step.end, length):
            events = range(first, min(first + length, step.end))
            chosen = None if scored is None else scored[(events.start <= scored) & (scored < events.stop)]
            # Without a factor, the weights stay as they are.
            factor = choices.factor if total > 0 and events.stop == step.end else None
            loss, scores, write = self.learner.load_and_step(
                events, chosen, total, self.neighbour_key, factor, choices.neighbours
            )
            losses.append(loss)
            if scores is not None and self._observes:
                logits.append(scores)
            if write:
                writes.append(write)
                self.learner.used.add("wants_memory")
        self.remembered = step.end - sum(map(len, self.learner.delayed))
        if self.graph.engine.static:
            writes = [feedback.without_repeats(write, self.clock) for write in writes]
        loss, count = reduce(torch.add, losses), None if scored is None else total
        return Batch(step.start, step.end, loss, writes, count, scored, logits, self.clock.wait)

    def evaluated_weights(self) -> dict[str, Any]:
        """Return the state dict to evaluate, with any weights that the strategy replaces or learns itself."""
        state = self.network.state_dict() | detached(self.own_weights)
        if not self.strategy.defines("evaluated_weights"):
            return state
        with self.clock.running(), self.clock.phase("feedback"):
            given = answers.evaluated_weights(self.strategy, self.weights)
        others = {id(self.weights[name]): other.detach() for name, other in given.items()}
        tied = self.network.named_parameters(remove_duplicate=False)
        return state | {name: others[id(weight)] for name, weight in tied if id(weight) in others}

    # `check` overrides these seven methods, one at a time, to test causality.
    def next_end(self) -> int:
        return answers.cut(self.strategy, self.position, len(self.graph.stream))

    def choices(self, step: Step) -> Choices:
        return answers.choices(self.strategy, step)

    def epoch_key(self) -> int:
        return draw(draw(0, self.seed), self.epochs)

    def negatives(self, key: int) -> np.ndarray:
        stream = self.graph.stream
        return (
            self.pool.draw(stream.dst, key)
            if self.pool
            else self.protocol.random_destinations(stream, 0, key)
        )

    def chosen_negatives(self, drawn: np.ndarray) -> np.ndarray | None:
        return answers.negatives(self.strategy, self.shown_epoch(drawn), self.graph.num_nodes)

    def shown_events(self) -> EventStream:
        return self.graph.stream

    def shown_epoch(self, negatives: np.ndarray) -> Epoch:
        return Epoch(self.epochs, frozen(negatives), self._lookup)

    def warnings(self) -> list[str]:
        """Return a sentence for each speed-up that the run goes without."""
        found = [UNFUSED] if self._unfused else []
        if self.graphs:
            found += uncaptured(self.strategy, self.network, self._others_need)
        return found

    def idle_parts(self) -> list[str]:
        """Return a sentence for each part of the strategy that has had no effect on this model so far."""
        if not self.steps:
            return []
        idle = idle_parts(self.strategy, self.model, self.network, self._used_hooks())
        return idle + untrained(self.own_weights, self.optimiser)

    def _used_hooks(self) -> set[str]:
        used = set(self.learner.used)
        if "cache" in self.clock.phases:  # every read from the cache is timed
            used.add("embedding_cache")
        return used

    def metrics(self) -> dict[str, Any]:
        return {**self.strategy.metrics(), **(self.cache.metrics() if self.cache else {})}

    def save_state(self) -> dict[str, Any]:
        """Return a copy of all that the next epoch depends on. Call this method between epochs."""
        assert self.position == 0
        on_gpu = self.graph.device.type == "cuda"
        state = {
            "epochs": self.epochs,
            "steps": self.steps,
            "used": self._used_hooks(),
            "weights": self.network.state_dict(),
            "own weights": detached(self.own_weights),
            "optimiser": self.optimiser.state_dict(),
            "generator": torch.cuda.get_rng_state(self.graph.device) if on_gpu else torch.get_rng_state(),
            "strategy": run_state.dump(self.strategy, self.context, self.optimiser, self.own_weights),
            "clock": (self.clock.phases, self.clock.off_clock),
            "audit": (self.cache.errors, self.cache.ages) if self.cache else None,
        }
        return copy.deepcopy(state)

    def load_state(self, state: dict[str, Any]) -> None:
        self.epochs, self.steps = state["epochs"], state["steps"]
        self.learner.used |= state["used"]
        self.network.load_state_dict(state["weights"])
        assign(self.own_weights, state["own weights"])
        self.optimiser.load_state_dict(state["optimiser"])
        (torch.cuda if self.graph.device.type == "cuda" else torch).set_rng_state(state["generator"])
        run_state.restore(self.strategy, self.context, self.optimiser, self.own_weights, state["strategy"])
        self.clock.phases, self.clock.off_clock = state["clock"]
        if self.cache and (cache := self.strategy.embedding_cache()):
            self.cache.cache, (self.cache.errors, self.cache.ages) = cache, state["audit"]
