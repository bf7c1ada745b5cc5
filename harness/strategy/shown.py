"""What a strategy is shown is read-only, so that a write raises an error instead of having no effect."""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from torch import Tensor

from harness.errors import RunError
from harness.kernels.reference.neighbours import Neighbours, Queries
from harness.models.parts.read_only import read_only, refusal, writes_to
from harness.strategy.contract import Batch, Strategy


def frozen(array: np.ndarray) -> np.ndarray:
    """Return a view of the array that refuses writes."""
    view = array.view()
    view.flags.writeable = False
    return view


class Weights(dict[str, Tensor]):
    """The model's weights by name. A strategy may change a tensor, but cannot replace it. A copy is a plain dict."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise RunError(
            "context.weights is read-only. To change a weight, use its method copy_ under torch.no_grad()."
        )

    __setitem__ = __delitem__ = __ior__ = update = setdefault = pop = popitem = clear = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class NeighbourLookup:
    """`Epoch.neighbours`. It keeps its latest answer, to refuse a strategy's edit of that answer."""

    def __init__(self, find: Callable[[Queries, int], Neighbours]) -> None:
        self._find = find
        self._latest: list[tuple[Tensor, int]] = []

    def __call__(self, roots: Queries, layer: int) -> Neighbours:
        self.require_unedited()
        found = self._find(roots, layer)
        self._latest = [(tensor, writes_to(tensor)) for tensor in found]
        return found

    def require_unedited(self) -> None:
        latest, self._latest = self._latest, []
        if any(writes_to(tensor) != count for tensor, count in latest):
            raise refusal("The strategy", "the result of epoch.neighbours")


def show(strategy: Strategy, batch: Batch) -> None:
    """Call `observe`, and refuse an edit of the batch."""
    writes = list(batch.writes)
    shown = {"batch.loss_on_device": batch.loss_on_device}
    for number, write in enumerate(writes):
        shown |= {f"batch.writes[{number}].{name}": tensor for name, tensor in write._asdict().items()}
    remedy = "To change what memory stores, define memory_transform." if writes else ""
    with read_only("observe", shown, remedy):
        strategy.observe(batch)
    if [*map(id, batch.writes)] != [*map(id, writes)]:
        raise refusal("observe", "batch.writes", remedy)
    # The logits are joined only if the strategy asks for them.
    if "logits" in vars(batch) and writes_to(batch.logits):
        raise refusal("observe", "batch.logits")
