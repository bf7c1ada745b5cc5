"""What a strategy is shown of a user's own loop: a part of what the harness's loop would show."""

from typing import Any

from harness.errors import InputError

REMEDIES = {
    "epochs": "Pass `epochs` to harness.batches.",
    "progress": "Pass `epochs` to harness.batches.",
    "lr": "Pass `lr` to harness.batches.",
    "logits": "Pass `logits` to observe.",
    **dict.fromkeys(["model", "weights", "negatives", "neighbours"], "Only the harness's own loop has that."),
}
"""The fields that may be missing, and what the user can do about each."""


class Partial:
    """Stands for a `Context`, an `Epoch`, a `Step` or a `Batch`. Reading a field that is None raises an error."""

    def __init__(self, owner: str, **fields: Any) -> None:
        self._owner = owner
        for name, value in fields.items():
            if value is not None or name not in REMEDIES:
                setattr(self, name, value)

    def __getattr__(self, name: str) -> Any:
        if name not in REMEDIES:
            raise AttributeError(name)
        raise InputError(f"The strategy reads {self._owner}.{name}. {REMEDIES[name]}")


def partial(owner: str, **fields: Any) -> Any:
    return Partial(owner, **fields)
