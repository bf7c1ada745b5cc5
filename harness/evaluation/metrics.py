"""Metrics of logits [(true, negatives...), events]."""

from statistics import fmean

import numpy as np
from torch import Tensor

from harness.kernels.reference.scoring import link_loss


def pooled(logits: Tensor) -> dict[str, float]:
    """Over all events at once, so that they do not depend on batches.

    AP and AUC are scikit-learn's, whose checks and sorts would take as long as a GPU's scoring.
    """
    true, false = np.sort(logits.numpy(), axis=1)
    true_above, false_above = (len(true) - np.searchsorted(each, true) for each in (true, false))
    return {
        "ap": float(np.mean(true_above / (true_above + false_above))),
        "auc": roc_auc(true, false),
        "loss": link_loss(logits).item(),
    }


def roc_auc(true: np.ndarray, false: np.ndarray) -> float:
    """The share of (true, false) pairs of scores that are in order; a tie counts half. `false` must be sorted."""
    beaten = np.searchsorted(false, true, "right") + np.searchsorted(false, true)
    return float(beaten.sum() / (2 * len(true) * len(false)))


def mean_over_batches(logits: Tensor, size: int) -> dict[str, float]:
    """A short last batch counts as much as the others, as in DyGLib and TGL."""
    batches = [pooled(batch) for batch in logits.split(size, dim=1)]
    return {name: fmean(batch[name] for batch in batches) for name in batches[0]}


def reciprocal_ranks(logits: Tensor) -> Tensor:
    """[events]. Ties take their mean rank, so that a constant scorer gains nothing."""
    ranks = 1 + ((logits[1:] > logits[0]).sum(dim=0) + (logits[1:] >= logits[0]).sum(dim=0)).double() / 2
    return ranks.reciprocal()
