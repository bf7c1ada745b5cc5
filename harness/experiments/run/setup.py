"""From a job's settings to its evaluator and its trainer. All of this is off the clock."""

import copy

import torch

from harness.data import EventStream, chronological_split
from harness.data.scale import Scale
from harness.evaluation.evaluator import Evaluator
from harness.evaluation.negatives import GrowingPool, is_sparse
from harness.evaluation.protocols import PROTOCOLS
from harness.experiments.planning.footprint import estimate, feature_budget
from harness.experiments.planning.job import Job
from harness.experiments.planning.settings import Settings
from harness.kernels.engine import engine_for, use_threads
from harness.models.parts.base import Model
from harness.models.parts.graph import Graph
from harness.store.record import Record
from harness.strategy.combined import holder
from harness.strategy.contract import Strategy
from harness.training.agreement import EVENTS, UnevenBatches, disagreement
from harness.training.trainer import Trainer


def _training_events(stream: EventStream, settings: Settings) -> EventStream:
    return stream.select(PROTOCOLS[settings.protocol].training_events(stream, chronological_split(stream)))


def _graph(shown: EventStream, training: EventStream, settings: Settings) -> Graph:
    device, scale = torch.device(settings.device), Scale.of(training) if settings.scales else None
    return Graph(shown, engine_for(settings.engine, device), device, feature_budget(settings), scale)


def training_graph(stream: EventStream, settings: Settings) -> Graph:
    training = _training_events(stream, settings)
    return _graph(training, training, settings)


def negative_pool(stream: EventStream, settings: Settings) -> GrowingPool | None:
    if settings.train_negatives == "training" or PROTOCOLS[settings.protocol].follows_paper:
        return None
    split = chronological_split(stream)
    return (
        GrowingPool(stream, split)
        if settings.train_negatives == "growing" or is_sparse(stream, split)
        else None
    )


def slice_size(stream: EventStream, model: Model, strategy: Strategy, settings: Settings) -> int:
    return estimate(stream, model, strategy, settings).slice_events(settings.slice_events)


def exact_slice(stream: EventStream, model: Model, settings: Settings) -> int:
    return slice_size(stream, model, UnevenBatches(), settings)


def graph_as_trained(shown: EventStream, stream: EventStream, settings: Settings) -> Graph:
    """In the units of the training events of `stream`."""
    return _graph(shown, _training_events(stream, settings), settings)


def evaluator_for(
    stream: EventStream, model: Model, settings: Settings, longer: EventStream | None = None
) -> Evaluator:
    """Of weights that were trained on `stream`, over that or over a `longer` one that starts with it."""
    use_threads(settings.threads or 1)
    protocol, shown = PROTOCOLS[settings.protocol], longer or stream
    graph, exact = graph_as_trained(shown, stream, settings), exact_slice(shown, model, settings)
    trained = protocol.training_events(stream, chronological_split(stream))
    return Evaluator(graph, model, chronological_split(shown), protocol, settings.eval_batch, exact, trained)


def set_up(job: Job, stream: EventStream, record: Record) -> tuple[Trainer, Evaluator]:
    """Notes the split in `record`, and any fall back to the reference engine."""
    settings, model, split = job.settings, job.model, chronological_split(stream)
    protocol, trains = PROTOCOLS[settings.protocol], model.facts().trains
    use_threads(settings.threads or 1)
    graph, pool = training_graph(stream, settings), negative_pool(stream, settings)
    record.data |= split._asdict() | {"training_events": len(graph.stream), "growing_negatives": bool(pool)}
    record.data["scale"] = graph.scale and graph.scale.recorded()
    record.peak_memory = {"estimate": estimate(stream, model, job.strategy, settings).peak()}
    if graph.engine.static and trains:
        plain = settings.model_copy(update={"engine": "reference"})
        if problem := disagreement(graph, model, slice_events=exact_slice(stream, model, plain)):
            record.engine, settings, graph = "reference", plain, training_graph(stream, plain)
            record.warnings.append(
                f"Fell back to the reference engine; the tuned one failed its check: {problem}"
            )

    def trainer_of(strategy: Strategy) -> Trainer:
        slices = slice_size(stream, model, strategy, settings)
        return Trainer(graph, model, strategy, job.seed, settings.lr, slices, protocol, pool, settings.epochs)

    if trains:
        # A few throwaway steps start thread pools and libraries, which the first timed run would pay for.
        trainer_of(UnevenBatches()).train_until(min(EVENTS // 2, len(graph.stream)))
    if graph.device.type == "cuda":
        torch.cuda.reset_peak_memory_stats()
    evaluator = evaluator_for(stream, model, settings)
    trainer = trainer_of(copy.deepcopy(job.strategy) if trains else UnevenBatches())
    if refining := holder(trainer.strategy, "memory_versions"):
        evaluator.rule, record.refined_by = trainer.rule, refining.name
    record.warnings += trainer.warnings() if trains else []
    return trainer, evaluator
