"""Refuse a plugin's write to a tensor that it was only shown. Unlike NumPy, torch has no read-only tensors."""

from collections.abc import Mapping

from torch import Tensor

from harness.errors import RunError


class ReadOnly:
    """Tensors that `writer` must not write to from now on, by name. A `with` block checks them when it ends."""

    def __init__(self, writer: str, shown: Mapping[str, Tensor], remedy: str = "") -> None:
        self._writer, self._remedy = writer, remedy
        self._before = [(name, tensor, writes_to(tensor)) for name, tensor in shown.items()]

    def require_unchanged(self) -> None:
        """Raise an error if one of the tensors, or a view of one, has been written to."""
        for name, tensor, count in self._before:
            if writes_to(tensor) != count:
                raise refusal(self._writer, name, self._remedy)

    def __enter__(self) -> None:
        pass

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type is None:
            self.require_unchanged()


def writes_to(tensor: Tensor) -> int:
    """Return torch's own count of the operations that have changed the tensor in place."""
    return tensor._version  # noqa: SLF001


def refusal(writer: str, name: str, remedy: str = "") -> RunError:
    return RunError(
        f"{writer} wrote to {name}, which is read-only. To compute in place, copy it first. {remedy}".strip()
    )
