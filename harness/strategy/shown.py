"""What a strategy is shown is read-only, so that a write raises an error instead of having no effect."""

from collections.abc import Callable
from typing import Any, NoReturn

from torch import Tensor

from harness.errors import RunError
from harness.kernels.reference.neighbours import Neighbours, Queries
from harness.models.parts.read_only import ReadOnly, refusal, writes_to
from harness.strategy.contract import Batch, Strategy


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
        self._latest = ReadOnly("The strategy", {})

    def __call__(self, roots: Queries, layer: int) -> Neighbours:
        self.require_unedited()
        found = self._find(roots, layer)
        shown = {
            f"{name} in the result of epoch.neighbours": tensor for name, tensor in found._asdict().items()
        }
        self._latest = ReadOnly("The strategy", shown)
        return found

    def require_unedited(self) -> None:
        self._latest.require_unchanged()
        self._latest = ReadOnly("The strategy", {})


def show(strategy: Strategy, batch: Batch) -> None:
    """Call `observe`, and refuse an edit of the batch."""
    writes = list(batch.writes)
    shown = {"batch.loss_on_device": batch.loss_on_device}
    for number, write in enumerate(writes):
        shown |= {f"batch.writes[{number}].{name}": tensor for name, tensor in write._asdict().items()}
    remedy = "To change what memory stores, define memory_transform." if writes else ""
    with ReadOnly("observe", shown, remedy):
        strategy.observe(batch)
    if [*map(id, batch.writes)] != [*map(id, writes)]:
        raise refusal("observe", "batch.writes", remedy)
    # The logits are joined only if the strategy asks for them.
    if "logits" in vars(batch) and writes_to(batch.logits):
        raise refusal("observe", "batch.logits")
