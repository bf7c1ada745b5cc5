"""What a strategy adds to the model's function, and so to evaluation and to the saved model."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves

from harness.models.parts.base import Model
from harness.models.parts.versions import BatchMemory, VersionRule
from harness.strategy.combined import holder, parts_of
from harness.strategy.contract import Context, Strategy

OWN = "strategy/"
"""Starts the name of a strategy's own weight among the network's."""


def with_transform(model: Model, strategy: Strategy) -> Model:
    """Return the model whose networks get the strategy's transform of memory, if it has one."""
    if (part := holder(strategy, "memory_transform")) is None:
        return model
    extended = model.model_copy()
    extended._memory_transform = part.memory_transform  # noqa: SLF001
    return extended


def own_weights(strategy: Strategy, context: Context) -> dict[str, Tensor]:
    """Find the modules, and the tensors that require a gradient, in a prepared strategy's run state."""
    found: dict[str, Any] = {}
    for part in parts_of(strategy):
        for attribute, value in Strategy.save_state(part).items():
            for place, leaf in enumerate(tree_leaves(value)):
                name = f"{OWN}{part.name}.{attribute}.{place}"
                if isinstance(leaf, nn.Module):
                    found |= leaf.state_dict(prefix=f"{name}.", keep_vars=True)
                elif isinstance(leaf, Tensor) and leaf.requires_grad and leaf.is_leaf:
                    found[name] = leaf
    shared = {*map(id, context.weights.values())}
    return {name: each for name, each in found.items() if isinstance(each, Tensor) and id(each) not in shared}


def detached(weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name: weight.detach() for name, weight in weights.items()}


@torch.no_grad()
def assign(weights: Mapping[str, Tensor], values: Mapping[str, Any]) -> None:
    """Copy into each of the `weights` the value of its name, if there is one."""
    for name in weights.keys() & values.keys():
        weights[name].copy_(values[name])


@dataclass(frozen=True)
class InBatchRule:
    """A strategy's `memory_versions`, with the weights of the strategy's own that it may use."""

    versions: VersionRule
    weights: Mapping[str, Tensor]

    def __call__(self, batch: BatchMemory) -> Tensor:
        return self.versions(batch)

    @contextmanager
    def set_to(self, values: Mapping[str, Any]) -> Iterator[None]:
        """Give the weights these values for a while, so that training goes on from where it was."""
        live = {name: weight.detach().clone() for name, weight in self.weights.items()}
        assign(self.weights, values)
        try:
            yield
        finally:
            assign(self.weights, live)
