"""A strategy's run state as bytes, without the things that the harness gave it."""

import io
import pickle
from typing import Any

import cloudpickle
from torch.optim import Optimizer

from harness.errors import RunError
from harness.strategy.contract import Context, Epoch, Strategy


def dump(strategy: Strategy, context: Context, optimiser: Optimizer, own: dict[str, Any]) -> bytes:
    """The strategy's `own` weights are left out too, so that they stay the ones that its optimiser holds."""
    given = {id(thing): name for name, thing in (_given(context, optimiser) | own).items()}

    class Pickler(cloudpickle.Pickler):
        def persistent_id(self, thing: Any) -> str | None:
            return "epoch" if isinstance(thing, Epoch) else given.get(id(thing))

    content = io.BytesIO()
    try:
        Pickler(content).dump((strategy.save_state(), context.rng.bit_generator.state))
    except (TypeError, pickle.PicklingError) as error:
        raise RunError(
            f"The strategy's state cannot be saved ({error}); leave that out in save_state."
        ) from None
    return content.getvalue()


def restore(
    strategy: Strategy, context: Context, optimiser: Optimizer, own: dict[str, Any], content: bytes
) -> None:
    """Into a prepared strategy, between epochs. A kept `Epoch` is over, and comes back as None."""

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, name: str) -> Any:
            return (_given(context, optimiser) | own).get(name)

    state, context.rng.bit_generator.state = Unpickler(io.BytesIO(content)).load()
    strategy.load_state(state)


def _given(context: Context, optimiser: Optimizer) -> dict[str, Any]:
    whole = {"context": context, "optimiser": optimiser, "events": context.events, "rng": context.rng}
    weights = {f"weight {name}": weight for name, weight in context.weights.items()}
    return whole | context.events.arrays() | weights
