"""DyGLib's node classification: a small classifier of each event's label, on its source's frozen embedding."""

import copy
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from harness.data import EventStream, chronological_split
from harness.data.read.ids import plain_names
from harness.errors import InputError
from harness.evaluation.batches import scoring_order
from harness.evaluation.metrics import roc_auc
from harness.evaluation.snapshot import Snapshot
from harness.experiments.run.setup import exact_slice
from harness.trained.saved import Saved

HIDDEN, DROPOUT, RATE, BATCH, EPOCHS, PATIENCE = (80, 10), 0.1, 1e-4, 200, 100, 20
PARTS = ("training", "validation", "test")


def probe_labels(saved: Saved) -> dict[str, Any]:
    """ROC AUC over each whole part, at the epoch that is best on validation. Events with no label are left out."""
    labels = _two_classes(saved.stream)
    parts = [
        each[labels[each] >= 0]
        for each in np.split(np.arange(len(labels)), chronological_split(saved.stream))
    ]
    for name, part in zip(PARTS, parts, strict=True):
        if len(np.unique(labels[part])) < 2:
            raise InputError(f"The {name} events of {saved.dataset} do not have both labels.")
    embedded, (train, val, test) = source_embeddings(saved), parts
    targets = torch.from_numpy(labels).float()

    def auc(classifier: nn.Module, part: np.ndarray) -> float:
        with torch.no_grad():
            scores = classifier.eval()(embedded[part])[:, 0].numpy()
        return roc_auc(scores[labels[part] == 1], np.sort(scores[labels[part] == 0]))

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(saved.record.seed)
        classifier = nn.Sequential()
        for inputs, outputs in pairwise((embedded.shape[1], *HIDDEN)):
            classifier.extend([nn.Linear(inputs, outputs), nn.ReLU(), nn.Dropout(DROPOUT)])
        classifier.append(nn.Linear(HIDDEN[-1], 1))
        optimiser = torch.optim.Adam(classifier.parameters(), RATE, fused=True)
        best, best_auc, best_epoch = classifier, -1.0, 0
        for epoch in range(1, EPOCHS + 1):
            classifier.train()
            for batch in torch.from_numpy(train).split(BATCH):
                optimiser.zero_grad()
                binary_cross_entropy_with_logits(classifier(embedded[batch])[:, 0], targets[batch]).backward()
                optimiser.step()
            if (found := auc(classifier, val)) > best_auc:
                best, best_auc, best_epoch = copy.deepcopy(classifier), found, epoch
            if epoch - best_epoch >= PATIENCE:
                break
    return {"task": "label", "epoch": best_epoch, "val": {"auc": best_auc}, "test": {"auc": auc(best, test)}}


@torch.no_grad()
def source_embeddings(saved: Saved) -> Tensor:
    """Return each event's source embedding, [events, width], from one replay in which no node is held out.

    The saved memory has seen the training events, so it cannot embed them. Using it for the later events alone would
    test the classifier on another kind of memory than it learnt from, which lowers its AUC.
    """
    evaluator, rows = saved.evaluator(), []
    network, size = evaluator.network, exact_slice(saved.stream, saved.model, saved.settings)
    evaluator.start_from(Snapshot(saved.snapshot.weights))
    events = torch.arange(len(saved.stream), device=network.graph.device)
    parts = events.tensor_split(chronological_split(saved.stream))
    written = [batch for part in parts for batch in part.split(evaluator.batch_size)]
    for batch in scoring_order(events, written, evaluator.moments):
        steps, write = batch.passes(size, saved.rule)
        rows += [network.embed_sources(step).cpu() for step in steps]
        evaluator.runner.remember(write)
    return torch.cat(rows)


def _two_classes(stream: EventStream) -> np.ndarray:
    """1 for the rarer label, 0 for the other, and -1 where there is none."""
    if stream.labels is None:
        raise InputError(
            f"{stream.origin.name} has no column called label. Name another with FILE:label=NAME."
        )
    if pa.types.is_nested(stream.labels.type):
        raise InputError(f"The labels of {stream.origin.name} are not single values.")
    labels = plain_names(stream.labels.cast(pa.large_string()))
    counts = pc.value_counts(labels.filter(pc.not_equal(labels, "")))
    if len(counts) != 2:
        raise InputError(f"The probe tells two labels apart, and {stream.origin.name} has {len(counts):,}.")
    classes = counts.field("values").take(
        pa.array(np.argsort(-np.asarray(counts.field("counts")), kind="stable"))
    )
    return np.array(pc.index_in(labels, classes).fill_null(-1))
