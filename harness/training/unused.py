"""A run's warnings about what it did not use: parts of its strategy, CUDA graphs, and the fused network."""

from collections.abc import Collection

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
    for option in ("refresh", "lag"):
        if getattr(strategy, option) and not network.keeps_state():
            found.append(f"{model.name} has no node memory, so the option {option} had no effect.")
    return found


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
