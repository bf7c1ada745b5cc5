"""Find the parts of a strategy that had no effect on a run, because the model never gave them anything to work on."""

from collections.abc import Collection

from harness.models.parts.base import Model, Network
from harness.strategy.combined import holder, parts_of
from harness.strategy.contract import Strategy

NEVER_CALLED = {
    "embedding_cache": "reads no embeddings from a cache",
    "memory_versions": "does not read its memory through `recall`",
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
