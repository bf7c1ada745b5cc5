"""A run's warnings about what it did not use: parts of its strategy, CUDA graphs, and the fused network."""

from collections.abc import Collection, Mapping

from torch import Tensor
from torch.optim import Optimizer

from harness.models.parts.base import Model, Needs, Network
from harness.strategy.combined import holder, parts_of
from harness.strategy.contract import Strategy

UNFUSED = "The fused network was not used, since another strategy of the comparison cannot use it."
NEVER_CALLED = {
    "embedding_cache": "reads no embeddings from a cache",
    "memory_versions": "does not read its memory through `recall`",
    "choose_neighbours": "does not sample its neighbours through `step.sampling`",
}
"""The hooks that the model's own code must call, and why a model may not."""


def idle_parts(strategy: Strategy, model: Model, network: Network, used: Collection[str]) -> list[str]:
    """Return a sentence for each idle part. `used` names the hooks that had something to work on during training."""
    found = []
    for part in parts_of(strategy):
        if part.wants_memory() and "wants_memory" not in used:
            found.append(
                f"{model.name} reports no updates of node memory, so the part of {part.name} that reads them "
                "had no effect."
            )
    for hook, reason in NEVER_CALLED.items():
        if (defining := holder(strategy, hook)) and hook not in used:
            found.append(f"{model.name} {reason}, so the {hook} of {defining.name} had no effect.")
    for hook in ("extra_loss", "representation_loss"):
        if (defining := holder(strategy, hook)) and hook not in used:
            found.append(
                f"The {hook} of {defining.name} returned no loss with a gradient, and so had no effect."
            )
    for option in ("refresh", "lag"):
        if getattr(strategy, option) and not network.keeps_state():
            found.append(f"{model.name} has no node memory, so the option {option} had no effect.")
    return found


def untrained(own_weights: Mapping[str, Tensor], optimiser: Optimizer) -> list[str]:
    """Return a sentence if the strategy has weights that got gradients, which no optimiser ever applied."""
    trained = {id(weight) for group in optimiser.param_groups for weight in group["params"]}
    # An optimiser of the strategy's own would have cleared its gradients.
    left = [weight.grad for weight in own_weights.values() if id(weight) not in trained]
    if not any(gradient is not None and gradient.any() for gradient in left):
        return []
    return [
        "The strategy has weights of its own that the run's optimiser does not train; see make_optimiser."
    ]


def uncaptured(strategy: Strategy, network: Network, others_need: Needs) -> list[str]:
    """Return a sentence for each reason why passes or updates do not run as CUDA graphs."""
    needs = {"the model, or a feature matrix that stays there,": network.step_needs()}
    needs |= {part.name: part.step_needs() for part in parts_of(strategy)}
    found = []
    for need, what in ((Needs.HOST_IN_PASS, "Steps"), (Needs.HOST_IN_UPDATE, "Updates")):
        causes = [who for who, needed in needs.items() if need in needed]
        if not causes and need in others_need:
            causes = ["another strategy of the comparison"]
        found += [f"{what} were not run as CUDA graphs, since {who} needs the host." for who in causes]
    return found
