"""Metrics of logits [(true, negatives...), events]."""

from statistics import fmean

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score
from torch import Tensor

from harness.models.parts.scorer import link_loss


def pooled(logits: Tensor) -> dict[str, float]:
    """Over all events at once, so that they do not depend on batches."""
    labels = np.repeat([1, 0], logits.shape[1])
    scores = logits.flatten().numpy()
    return {
        "ap": float(average_precision_score(labels, scores)),
        "auc": float(roc_auc_score(labels, scores)),
        "loss": link_loss(logits).item(),
    }


def mean_over_batches(logits: Tensor, size: int) -> dict[str, float]:
    """A short last batch counts as much as the others, as in DyGLib and TGL."""
    batches = [pooled(batch) for batch in logits.split(size, dim=1)]
    return {name: fmean(batch[name] for batch in batches) for name in batches[0]}


def mean_reciprocal_rank(logits: Tensor) -> float:
    return reciprocal_ranks(logits).mean().item()


def reciprocal_ranks(logits: Tensor) -> Tensor:
    """[events]. Ties take their mean rank, so that a constant scorer gains nothing."""
    ranks = 1 + ((logits[1:] > logits[0]).sum(dim=0) + (logits[1:] >= logits[0]).sum(dim=0)).double() / 2
    return ranks.reciprocal()
