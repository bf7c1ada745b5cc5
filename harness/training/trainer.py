"""The training loop that all strategies share, with the loss and the update of the weights."""

import copy
import math
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from itertools import chain
from operator import or_
from typing import Any

import numpy as np
import torch
from torch import Tensor

from harness.choices import SLICE_EVENTS
from harness.data.stream import EventStream, frozen
from harness.errors import RunError
from harness.evaluation.negatives import GrowingPool, half_historical
from harness.evaluation.protocols import PROTOCOLS, Protocol
from harness.fused.network import fuse
from harness.kernels.draws import draw
from harness.kernels.reference.scoring import event_losses
from harness.models.building import network_of
from harness.models.parts.base import Model, Needs, Pass
from harness.models.parts.graph import Graph
from harness.models.parts.memory import MemoryWrite
from harness.models.parts.read_only import ReadOnly
from harness.strategy import answers, run_state, shown
from harness.strategy.additions import InBatchRule, assign, detached, own_weights, with_transform
from harness.strategy.combined import holder, parts_of
from harness.strategy.contract import Batch, Context, Epoch, Step, Strategy
from harness.strategy.hooks import terms
from harness.training.clock import Clock
from harness.training.execution import Execution, Feed, Learned, Slice, Span
from harness.training.idle_parts import idle_parts
from harness.training.padded import Padded
from harness.training.reuse_audit import AuditedCache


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
        self.epochs = 0
        """The number of complete epochs."""
        self.position = self.steps = 0
        """The position of the next event to train, and the number of steps so far."""
        self.remembered = 0
        """The number of training events that node memory holds."""
        self.nodes = torch.stack([graph.src] * (1 + historical) + [graph.dst] * 2)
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
            cache, optimiser = strategy.embedding_cache(), strategy.make_optimiser(trainable, lr)
        if strategy.defines("make_optimiser") and not isinstance(optimiser, torch.optim.Optimizer):
            raise RunError(f"make_optimiser returned {optimiser!r}; it must return a torch.optim.Optimizer.")
        if optimiser and not {w for group in optimiser.param_groups for w in group["params"]} & {*trainable}:
            raise RunError("make_optimiser returned an optimiser of none of the weights that it was given.")
        self.optimiser = optimiser or graph.engine.adam(trainable, lr)
        self.cache = None if cache is None else AuditedCache(cache, self.clock, len(graph.stream))
        self.own_weights = own_weights(strategy, self.context)
        """The weights that the strategy learns itself."""
        refines = strategy.defines("memory_versions")
        self.rule = InBatchRule(strategy.memory_versions, self.own_weights) if refines else None
        self.rule_needs = (holder(strategy, "memory_versions") or strategy).step_needs()
        wrapped = self.network if self.rule else fuse(self.network, model)
        self.runner = wrapped if fused else self.network
        """The module that computes the scores: the network itself, or the fused network that wraps it."""
        self._unfused = self.runner is not wrapped
        self._observes, self._edits = strategy.defines("observe"), strategy.defines("edit_gradients")
        self._used: set[str] = set()
        """The hooks that depend on the model, and that have had something to work on."""
        self._unwritten: deque[Step] = deque()
        """The steps whose updates of node memory `strategy.lag` is delaying, oldest first."""
        self.execution = (
            Padded(
                graph.device,
                slice_events,
                self.clock,
                self.network,
                self.optimiser,
                self.network.step_needs() | strategy.step_needs() | others_need,
            )
            if graph.engine.static and replay
            else Execution(graph.device, slice_events)
        )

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
                    factor, scored = self.choices(step)
                before_step(step)
                batch = self._step(step, factor, scored)
                if self._observes:
                    self.clock.synchronise()  # it would wait for the step anyway, which is not its own work
                    with self.clock.phase("feedback"):
                        shown.show(self.strategy, batch)
                self.epochs, self.position = divmod(
                    self.events + step.end - step.start, len(self.graph.stream)
                )
                self.steps += 1
                on_step(batch)
        self.graph.shared.require_unchanged()

    def begin_epoch(self) -> None:
        self.network.forget()
        self._unwritten.clear()
        self.remembered = 0
        epoch_key = self.epoch_key()
        self.neighbour_key = draw(epoch_key, 1)
        self._lookup = shown.NeighbourLookup(partial(self.network.neighbours, key=self.neighbour_key))
        negatives = self.negatives(draw(epoch_key, 0))
        if len(self.nodes) == 4:
            sources, negatives = half_historical(self.graph.stream, negatives, draw(epoch_key, 2))
            self.nodes[1] = torch.from_numpy(sources)
        self.nodes[-1] = torch.from_numpy(negatives)
        with self.clock.phase("prepare"):
            self.strategy.begin_epoch(self.shown_epoch(negatives))
        self._lookup.require_unedited()

    def _step(self, step: Step, factor: float, scored: np.ndarray | None) -> Batch:
        """Train on one batch. If no event is scored, node memory is updated and the weights are not."""
        size, report = step.end - step.start, self.strategy.wants_memory()
        count, length = size if scored is None else len(scored), self.strategy.refresh or size
        losses, writes, logits = [], [], []
        for first in range(step.start, step.end, length):
            last = min(first + length, step.end)
            own = None if scored is None else scored[(first <= scored) & (scored < last)]
            span = Span(first, last, own, count, self.neighbour_key, report)
            loss, write, scores = self.execution.learn(span, self._learn)
            if self.strategy.lag:
                write = self._write_late(step, self.strategy.lag, report)
            else:
                self.remembered = last
            losses.append(loss)
            logits += scores
            writes += [self._without_repeats(write)] if write else []
        if writes:
            self._used.add("wants_memory")
        if count:
            with self.clock.phase("optimiser"):
                self.update(factor)
        loss = reduce(torch.add, losses)
        return Batch(step.start, step.end, loss, writes, None if scored is None else count, scored, logits)

    def _write_late(self, step: Step, lag: int, report: bool) -> MemoryWrite | None:
        self._unwritten.append(step)
        if len(self._unwritten) <= lag:
            return None
        due = self._unwritten.popleft()
        self.remembered = due.end
        with self.clock.phase("memory"):
            events = torch.arange(due.start, due.end, device=self.graph.device)
            return self.runner.remember(Pass(events, self.neighbour_key), report)

    def _learn(self, feed: Feed) -> Learned:
        """Accumulate the gradients of the scored events, and then write all the batch's events to node memory."""
        step, losses, logits = Pass(feed.batch, feed.key, rule=self.rule), [], []
        for part in feed.slices:
            step = Pass(part.events, feed.key, self.cache, self.rule)
            step.batch = None if part.events is feed.batch else feed.batch
            loss, scores = self._accumulate(step, part)
            losses.append(loss)
            logits += [scores.detach()] if self._observes else []
        with self.clock.phase("memory"), ReadOnly("The model or the strategy", {"events": feed.batch}):
            write = None if self.strategy.lag else self.runner.remember(step.whole(), feed.report)
        return reduce(torch.add, losses or [torch.zeros((), device=self.graph.device)]), write, logits

    def _accumulate(self, step: Pass, part: Slice) -> tuple[Tensor, Tensor]:
        """Accumulate one slice's gradients, weighted by its share of the batch. Return its weighted loss and logits."""
        with self.clock.phase("embed"):
            nodes = self.nodes.index_select(1, step.events)
            with ReadOnly("The model", {"step.events": step.events}):
                logits = self.runner(nodes[:-2], nodes[-2:], step)
            if not logits.requires_grad:
                raise RunError(
                    "The model's scores depend on no weight. A heuristic sets trains=False in its facts."
                )
            loss = (
                self.graph.engine.link_loss(logits) if part.real is None else part.mean(event_losses(logits))
            )
            own = None if step.losses is None else part.mean(step.losses)
            with ReadOnly("extra_loss", {"events": step.events, "logits": logits}):
                extra = terms([own, self.strategy.extra_loss(step.events, logits)])
        if step.versions:
            self._used.add("memory_versions")
        with self.clock.phase("backward"):
            share = torch.as_tensor(part.share, dtype=loss.dtype, device=loss.device)
            (loss if extra is None else (loss + extra).reshape(())).backward(share)
        return loss.detach() * share, logits

    def update(self, factor: float) -> None:
        """Step the optimiser at `factor` times its learning rates, and then restore the rates for any scheduler."""
        groups = self.optimiser.param_groups

        def set_rates(rates: Sequence[float | Tensor]) -> None:
            for group, rate in zip(groups, rates, strict=True):
                group["lr"] = rate

        def work(rates: Sequence[float | Tensor]) -> None:
            set_rates(rates)
            if self._edits:
                with torch.no_grad():
                    self.strategy.edit_gradients(
                        [w for group in groups for w in group["params"] if w.grad is not None]
                    )
            self.optimiser.step()
            if self.execution.keeps_gradients:
                self.optimiser.zero_grad(set_to_none=False)
            else:  # as `zero_grad` does, without its overhead
                for weight in chain.from_iterable(group["params"] for group in groups):
                    weight.grad = None

        own = [group["lr"] for group in groups]
        self.execution.update([rate * factor for rate in own], work)
        set_rates(own)

    def _without_repeats(self, write: MemoryWrite) -> MemoryWrite:
        """Keep one row for each node in a memory update. A GPU's engine reports a node once for each appearance."""
        if not self.graph.engine.static:
            return write
        self.clock.synchronise()
        with self.clock.phase("feedback"):
            nodes, order = write.nodes.sort()
            once = order[(nodes.diff(prepend=nodes[:1] - 1) > 0).nonzero()[:, 0]]
            return MemoryWrite(*(field[once] for field in write))

    def evaluated_weights(self) -> dict[str, Any]:
        """Return the state dict to evaluate, with any weights that the strategy replaces or learns itself."""
        state = self.network.state_dict() | detached(self.own_weights)
        if not self.strategy.defines("evaluated_weights"):
            return state
        with self.clock.running(), self.clock.phase("feedback"):
            given = self.strategy.evaluated_weights()
        if not (isinstance(given, Mapping) and given.keys() <= self.weights.keys()):
            raise RunError(
                "evaluated_weights must return a dict whose keys are among those of context.weights."
            )
        others = {id(self.weights[name]): other.detach() for name, other in given.items()}
        tied = self.network.named_parameters(remove_duplicate=False)
        return state | {name: others[id(weight)] for name, weight in tied if id(weight) in others}

    # `check` overrides these six methods, one at a time, to test causality.
    def next_end(self) -> int:
        return answers.cut(self.strategy, self.position, len(self.graph.stream))

    def choices(self, step: Step) -> tuple[float, np.ndarray | None]:
        return answers.rate_factor(self.strategy, step), answers.scored_events(self.strategy, step)

    def epoch_key(self) -> int:
        return draw(draw(0, self.seed), self.epochs)

    def negatives(self, key: int) -> np.ndarray:
        stream = self.graph.stream
        return (
            self.pool.draw(stream.dst, key)
            if self.pool
            else self.protocol.random_destinations(stream, 0, key)
        )

    def shown_events(self) -> EventStream:
        return self.graph.stream

    def shown_epoch(self, negatives: np.ndarray) -> Epoch:
        return Epoch(self.epochs, frozen(negatives), self._lookup)

    def warnings(self) -> list[str]:
        needs = {"the model, or a feature matrix that stays there,": self.network.step_needs()}
        needs |= {part.name: part.step_needs() for part in parts_of(self.strategy)}
        needs["another strategy of the comparison"] = self._others_need & ~reduce(or_, needs.values())
        unfused = "The fused network was not used, since another strategy of the comparison cannot use it."
        return [unfused] * self._unfused + [
            f"{what} not run as CUDA graphs, since {who} needs the host."
            for need, what in ((Needs.HOST_IN_PASS, "Steps were"), (Needs.HOST_IN_UPDATE, "Updates were"))
            for who in needs
            if need in needs[who] and isinstance(self.execution, Padded)
        ]

    def idle_parts(self) -> list[str]:
        """Return a sentence for each part of the strategy that has had no effect on this model so far."""
        if not self.steps:
            return []
        used = set(self._used)
        if "cache" in self.clock.phases:  # every read from the cache is timed
            used.add("embedding_cache")
        return idle_parts(self.strategy, self.model, self.network, used)

    def metrics(self) -> dict[str, Any]:
        return {**self.strategy.metrics(), **(self.cache.metrics() if self.cache else {})}

    def save_state(self) -> dict[str, Any]:
        """Return a copy of all that the next epoch depends on. Call this method between epochs."""
        assert self.position == 0
        on_gpu = self.graph.device.type == "cuda"
        state = {
            "epochs": self.epochs,
            "steps": self.steps,
            "used": self._used,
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
        self._used |= state["used"]
        self.network.load_state_dict(state["weights"])
        assign(self.own_weights, state["own weights"])
        self.optimiser.load_state_dict(state["optimiser"])
        (torch.cuda if self.graph.device.type == "cuda" else torch).set_rng_state(state["generator"])
        run_state.restore(self.strategy, self.context, self.optimiser, self.own_weights, state["strategy"])
        self.clock.phases, self.clock.off_clock = state["clock"]
        if self.cache and (cache := self.strategy.embedding_cache()):
            self.cache.cache, (self.cache.errors, self.cache.ages) = cache, state["audit"]
