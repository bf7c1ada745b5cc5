"""Refuse a plugin's write to a tensor that it was only shown. Unlike NumPy, torch has no read-only tensors."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from torch import Tensor

from harness.errors import RunError


@contextmanager
def read_only(writer: str, shown: Mapping[str, Tensor], remedy: str = "") -> Iterator[None]:
    """Raise an error that names `writer` if the block writes to one of the tensors, or to a view of one."""
    before = [writes_to(tensor) for tensor in shown.values()]
    yield
    for (name, tensor), count in zip(shown.items(), before, strict=True):
        if writes_to(tensor) != count:
            raise refusal(writer, name, remedy)


def writes_to(tensor: Tensor) -> int:
    """Return torch's own count of the operations that have changed the tensor in place."""
    return tensor._version  # noqa: SLF001


def refusal(writer: str, name: str, remedy: str = "") -> RunError:
    return RunError(
        f"{writer} wrote to {name}, which is read-only. To compute in place, copy it first. {remedy}".strip()
    )
