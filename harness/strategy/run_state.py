"""A strategy's run state as bytes, without the things that the harness gave it."""

import io
import pickle
from typing import Any

import cloudpickle

from harness.errors import RunError
from harness.strategy.contract import Context, Epoch, Strategy


def dump(strategy: Strategy, context: Context) -> bytes:
    given = {id(thing): name for name, thing in _given(context).items()}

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


def restore(strategy: Strategy, context: Context, content: bytes) -> None:
    """Into a prepared strategy, between epochs. A kept `Epoch` is over, and comes back as None."""

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, name: str) -> Any:
            return _given(context).get(name)

    state, context.rng.bit_generator.state = Unpickler(io.BytesIO(content)).load()
    strategy.load_state(state)


def _given(context: Context) -> dict[str, Any]:
    arrays = {
        name: getattr(context.events, name)
        for name in ("src", "dst", "time", "edge_features", "node_features")
    }
    return {"context": context, "events": context.events, "rng": context.rng, **arrays}
