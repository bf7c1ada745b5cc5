"""From a job's settings to its trainer and its evaluator."""

import copy
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import torch

from harness.choices import PAPER_PROTOCOLS, ProtocolName
from harness.data import EventStream, chronological_split
from harness.data.scale import Scale
from harness.evaluation.evaluator import Evaluator
from harness.evaluation.negatives import GrowingPool, is_sparse
from harness.evaluation.protocols import PROTOCOLS, Historical
from harness.experiments.planning.footprint import estimate, feature_budget
from harness.experiments.planning.job import Job
from harness.experiments.run.warm_up import check_engine, warm_up
from harness.kernels.engine import engine_for, use_tf32, use_threads
from harness.models.parts.base import Model
from harness.models.parts.graph import Graph
from harness.store.record import Record
from harness.store.settings import Settings
from harness.strategy.additions import with_transform
from harness.strategy.combined import holder, parts_of
from harness.strategy.contract import Strategy
from harness.training.agreement import UnevenBatches
from harness.training.clock import Clock, untimed
from harness.training.trainer import Trainer


def training_graph(stream: EventStream, settings: Settings, shown: EventStream | None = None) -> Graph:
    """Return a graph of the training events of `stream`, or of `shown` if that is given, scaled as in training."""
    training = stream.select(
        PROTOCOLS[settings.protocol].training_events(stream, chronological_split(stream))
    )
    device, scale = torch.device(settings.device), Scale.of(training) if settings.scales else None
    return Graph(
        shown or training, engine_for(settings.engine, device), device, feature_budget(settings), scale
    )


def negative_pool(stream: EventStream, settings: Settings) -> GrowingPool | None:
    if settings.train_negatives == "training" or settings.protocol in PAPER_PROTOCOLS:
        return None
    split = chronological_split(stream)
    return (
        GrowingPool(stream, split)
        if settings.train_negatives == "growing" or is_sparse(stream, split)
        else None
    )


def trains_on_earlier_pairs(model: Model, settings: Settings) -> bool:
    by_default = model.facts().historical_negatives and isinstance(PROTOCOLS[settings.protocol], Historical)
    chosen = settings.train_negatives == "historical" and settings.protocol not in PAPER_PROTOCOLS
    return chosen or (settings.train_negatives == "auto" and by_default)


def slice_size(stream: EventStream, model: Model, strategy: Strategy, settings: Settings) -> int:
    return estimate(stream, model, strategy, settings).slice_events(settings.slice_events)


def exact_slice(stream: EventStream, model: Model, settings: Settings) -> int:
    return slice_size(stream, model, UnevenBatches(), settings)


def evaluator_for(
    stream: EventStream,
    model: Model,
    settings: Settings,
    longer: EventStream | None = None,
    boundaries: Sequence[int] = (),
    protocol_name: ProtocolName | None = None,
) -> Evaluator:
    """Return an evaluator for weights that were trained on `stream` with `settings`, in the units that they learnt.

    It scores `stream`, or a `longer` stream that starts with it, under the run's protocol or under `protocol_name`.
    """
    use_threads(settings.threads or 1)
    if settings.device == "cuda":
        use_tf32(settings.tf32)
    protocol, shown = PROTOCOLS[protocol_name or settings.protocol], longer or stream
    graph, exact = training_graph(stream, settings, shown), exact_slice(shown, model, settings)
    trained = protocol.training_events(stream, chronological_split(stream))
    return Evaluator(
        graph, model, chronological_split(shown), protocol, settings.eval_batch, exact, trained, boundaries
    )


def trainer_for(job: Job, stream: EventStream, graph: Graph, **more: Any) -> Trainer:
    """Build a trainer with the job's settings, and copies of its model and its strategy. `more` goes to `Trainer`."""
    model, strategy, settings = copy.deepcopy(job.model), copy.deepcopy(job.strategy), job.settings
    slices = slice_size(stream, job.model, job.strategy, settings)
    given = (job.seed, settings.lr, slices, PROTOCOLS[settings.protocol])
    more["historical"] = trains_on_earlier_pairs(job.model, settings)
    return Trainer(graph, model, strategy, *given, planned_epochs=settings.epochs, **more)


def _time_constructors(job: Job, clock: Clock) -> None:
    """Construct the model and the strategy once more on the clock, as their first construction was not timed."""
    with clock.running(), clock.phase("prepare"):
        for plugin in (job.model, *parts_of(job.strategy)):
            # Validating an option that is already converted may fail. Only the time matters here.
            with suppress(ValueError, TypeError, AttributeError):
                type(plugin).model_validate({name: getattr(plugin, name) for name in plugin.model_fields_set})


def set_up(job: Job, stream: EventStream, record: Record) -> tuple[Trainer, Evaluator]:
    """Return a run's trainer and evaluator, and note the split in `record`. A GPU's check may raise EngineFailed."""
    settings, model, split = job.settings, job.model, chronological_split(stream)
    trains, on_gpu = model.facts().trains, settings.device == "cuda"
    use_threads(settings.threads or 1)
    graph, pool = training_graph(stream, settings), negative_pool(stream, settings)
    record.data |= split._asdict() | {"training_events": len(graph.stream), "growing_negatives": bool(pool)}
    record.data["historical_negatives"] = trains_on_earlier_pairs(model, settings)
    record.data["scale"] = graph.scale and graph.scale.recorded()
    record.peak_memory = {"estimate": estimate(stream, model, job.strategy, settings).peak()}

    def trainer_of(model: Model, strategy: Strategy) -> Trainer:
        own = replace(job, model=model, strategy=strategy)
        return trainer_for(own, stream, graph, pool=pool, others_need=job.rivals_need, fused=not job.unfused)

    strategy = job.strategy if trains else UnevenBatches()
    trainer = trainer_of(model, strategy)
    # Making a trainer has seeded the random generators, and training must find them as they are now.
    with torch.random.fork_rng(devices=[]):
        _time_constructors(job, trainer.clock)
    with torch.random.fork_rng(devices=[graph.device] if graph.device.type == "cuda" else []), untimed():
        if graph.engine.static and trains:
            if on_gpu:
                use_tf32(False)  # its rounding would pass for a fault
            plain = settings.model_copy(update={"engine": "reference"})
            check_engine(graph, model, strategy, exact_slice(stream, model, plain))
        evaluator = evaluator_for(stream, with_transform(model, strategy), settings)
        if trains:
            warm_up(graph, model, strategy, trainer_of)
    if on_gpu:
        record.tf32 = torch.backends.cuda.matmul.allow_tf32
        torch.cuda.reset_peak_memory_stats()
    if refining := holder(trainer.strategy, "memory_versions"):
        evaluator.rule, evaluator.rule_needs = trainer.rule, trainer.rule_needs
        record.refined_by = refining.name
    if transforming := holder(trainer.strategy, "memory_transform"):
        record.transformed_by = transforming.name
    if trains:
        record.warnings += trainer.warnings()
    if trains and (rebuilt := evaluator.carried(graph).rebuilt):
        record.warnings.append(
            f"Evaluation cannot take {', '.join(rebuilt)} over from training, and rebuilds that state from the events. "
            "If that state depends on the weights, the results may be too low: keep it in a row for each node."
        )
    if evaluator.shows_equal_times():
        record.warnings.append(
            f"Some events have equal times. As in its source, the {settings.protocol} protocol lets the model's "
            "state take in events of the time being scored, which can raise the results."
        )
    return trainer, evaluator
