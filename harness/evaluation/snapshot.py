"""A model at one point of its training: the weights, and the node memory that training had written by then."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor

from harness.errors import InputError
from harness.evaluation.batches import KEY
from harness.evaluation.carrying import give_memory
from harness.models.parts.base import Network, Pass
from harness.models.parts.versions import VersionRule
from harness.strategy.additions import OWN


class Snapshot(NamedTuple):
    """What an evaluation, or a restored model, starts from."""

    weights: dict[str, Any]
    memory: dict[str, Any] | None = None
    """Node memory and any other state, by the path of its attribute. None is the state before the first event."""
    position: int = 0
    """The number of training events that `memory` has taken in."""
    nodes: int = 0
    """The number of nodes that `memory` is for. Later events may bring more."""

    @torch.no_grad()
    def load_into(self, network: Network, trained: Tensor, size: int, rule: VersionRule | None) -> Tensor:
        """Give the network the weights and the memory, and return the training events that the memory still lacks.

        `trained` has the positions of all training events in the network's graph. Any state that cannot be carried is
        rebuilt from those events, in batches of `size`.
        """
        _load_weights(network, self.weights)
        network.forget()
        if self.memory:
            taken = Pass(trained[: self.position], KEY, rule=rule)
            give_memory(network, self.memory, self.nodes, replay=lambda: network.catch_up(taken, size))
        return trained[self.position :]


def _load_weights(network: Network, weights: Mapping[str, Any]) -> None:
    try:
        network.load_state_dict({name: each for name, each in weights.items() if not name.startswith(OWN)})
    except RuntimeError as error:
        problem = " ".join(str(error).split())
        raise InputError(
            f"The weights do not fit the model: its code has changed, or it has weights for each node, "
            f"and cannot take new ones. {problem}"
        ) from None
