import pytest
import torch
from sklearn.metrics import average_precision_score, roc_auc_score

from harness.evaluation.metrics import pooled


@pytest.mark.parametrize("levels", [0, 1, 4, 10**6], ids=["constant", "coarse", "tied", "distinct"])
@pytest.mark.parametrize("events", [1, 7, 3000])
def test_ap_and_auc_are_scikit_learns(events, levels):
    logits = torch.randn(2, events, generator=torch.Generator().manual_seed(events)) + torch.tensor(
        [[1], [0]]
    )
    logits = (logits * levels).round()
    found, given = pooled(logits), ([1] * events + [0] * events, logits.flatten().numpy())
    assert (found["ap"], found["auc"]) == pytest.approx(
        (average_precision_score(*given), roc_auc_score(*given)), rel=0, abs=1e-13
    )
