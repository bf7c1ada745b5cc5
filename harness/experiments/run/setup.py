"""From a job's settings to its evaluator and its trainer. All of this is off the clock."""

import copy
import gc
from typing import Any

import torch

from harness.choices import PAPER_PROTOCOLS
from harness.data import EventStream, chronological_split
from harness.data.scale import Scale
from harness.evaluation.evaluator import Evaluator
from harness.evaluation.negatives import GrowingPool, is_sparse
from harness.evaluation.protocols import PROTOCOLS, Historical
from harness.experiments.planning.footprint import estimate, feature_budget
from harness.experiments.planning.job import Job
from harness.kernels.engine import engine_for, use_tf32, use_threads
from harness.kernels.gpu.replays import EngineFailed
from harness.models.parts.base import Model
from harness.models.parts.graph import Graph
from harness.store.record import Record
from harness.store.settings import Settings
from harness.strategy.additions import with_transform
from harness.strategy.combined import holder
from harness.strategy.contract import BASE_SIZE, Strategy
from harness.training.agreement import EVENTS, UnevenBatches, self_check
from harness.training.trainer import Trainer

WARM_STEPS = 3
"""On a GPU the first step runs without a CUDA graph and the second captures one, however large the batches are."""


def training_graph(stream: EventStream, settings: Settings, shown: EventStream | None = None) -> Graph:
    """Return a graph in the units of the training events of `stream`. It holds those events, or else `shown`."""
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
    stream: EventStream, model: Model, settings: Settings, longer: EventStream | None = None
) -> Evaluator:
    """Of weights that were trained on `stream`, over that or over a `longer` one that starts with it."""
    use_threads(settings.threads or 1)
    if settings.device == "cuda":
        use_tf32(settings.tf32)
    protocol, shown = PROTOCOLS[settings.protocol], longer or stream
    graph, exact = training_graph(stream, settings, shown), exact_slice(shown, model, settings)
    trained = protocol.training_events(stream, chronological_split(stream))
    return Evaluator(graph, model, chronological_split(shown), protocol, settings.eval_batch, exact, trained)


def trainer_for(job: Job, stream: EventStream, graph: Graph, strategy: Strategy, **more: Any) -> Trainer:
    """Build a trainer with the job's settings and a copy of `strategy`. `more` goes to `Trainer`."""
    settings, slices = job.settings, slice_size(stream, job.model, strategy, job.settings)
    given = (job.seed, settings.lr, slices, PROTOCOLS[settings.protocol])
    more["historical"] = trains_on_earlier_pairs(job.model, settings)
    return Trainer(graph, job.model, copy.deepcopy(strategy), *given, planned_epochs=settings.epochs, **more)


def set_up(job: Job, stream: EventStream, record: Record) -> tuple[Trainer, Evaluator]:
    """Notes the split in `record`. Raises EngineFailed where a GPU's engine fails its check."""
    settings, model, split = job.settings, job.model, chronological_split(stream)
    trains = model.facts().trains
    use_threads(settings.threads or 1)
    graph, pool = training_graph(stream, settings), negative_pool(stream, settings)
    record.data |= split._asdict() | {"training_events": len(graph.stream), "growing_negatives": bool(pool)}
    record.data["historical_negatives"] = trains_on_earlier_pairs(model, settings)
    record.data["scale"] = graph.scale and graph.scale.recorded()
    record.peak_memory = {"estimate": estimate(stream, model, job.strategy, settings).peak()}
    if on_gpu := settings.device == "cuda":
        use_tf32(False)  # its rounding would pass for a fault
    if graph.engine.static and trains:
        plain = settings.model_copy(update={"engine": "reference"})
        if problem := self_check(graph, model, job.strategy, exact_slice(stream, model, plain)):
            raise EngineFailed(problem)
    if on_gpu:
        gc.collect()
        torch.cuda.empty_cache()  # what the check reserved is no part of the run's peak
    evaluator = evaluator_for(stream, with_transform(model, job.strategy) if trains else model, settings)

    def trainer_of(strategy: Strategy) -> Trainer:
        return trainer_for(
            job, stream, graph, strategy, pool=pool, others_need=job.rivals_need, fused=not job.unfused
        )

    if trains:
        # A few throwaway steps start thread pools and libraries, which the first timed run would pay for.
        # A GPU loads each kernel at its first use, so there they are the strategy's own steps.
        warming, events = (job.strategy, 4 * BASE_SIZE) if on_gpu else (UnevenBatches(), EVENTS // 2)
        throwaway = trainer_of(warming)
        throwaway.train_until(min(events, len(graph.stream)))
        while throwaway.steps < WARM_STEPS:
            throwaway.train_until(throwaway.events + 1)
        del throwaway
    if on_gpu:
        record.tf32 = torch.backends.cuda.matmul.allow_tf32
        torch.cuda.reset_peak_memory_stats()
    trainer = trainer_of(job.strategy if trains else UnevenBatches())
    if refining := holder(trainer.strategy, "memory_versions"):
        evaluator.rule, evaluator.rule_needs = trainer.rule, trainer.rule_needs
        record.refined_by = refining.name
    if transforming := holder(trainer.strategy, "memory_transform"):
        record.transformed_by = transforming.name
    record.warnings += trainer.warnings() if trains else []
    if evaluator.shows_equal_times():
        record.warnings.append(
            f"Some events have equal times. As in its source, the {settings.protocol} protocol lets the model's "
            "state take in events of the time being scored, which can raise the results."
        )
    return trainer, evaluator
