"""Strategies joined with `+`. A hook with a role goes to the part that holds it, and any other to every part."""

from collections.abc import Callable, Sequence
from typing import Any

from harness.errors import InputError
from harness.strategy.contract import Strategy
from harness.strategy.hooks import HOOKS, Hook


class Combined(Strategy):
    name = "combined"
    parts: tuple[Strategy, ...]
    """The part that sets the batch boundaries comes first."""

    def load_state(self, state: dict[str, Any]) -> None:
        for part, own in zip(self.parts, state["parts"], strict=True):
            part.load_state(own)

    def defines(self, hook: str) -> bool:
        return any(part.defines(hook) for part in self.parts)


def _forwarded(name: str, hook: Hook) -> Callable[..., Any]:
    def forward(self: Combined, *arguments: Any) -> Any:
        if hook.role:
            return getattr(holder(self, name) or self.parts[0], name)(*arguments)
        return hook.join([getattr(part, name)(*arguments) for part in self.parts])

    return forward


for _name in HOOKS.keys() - vars(Combined).keys():
    setattr(Combined, _name, _forwarded(_name, HOOKS[_name]))


def combine(parts: Sequence[Strategy], uncut: Sequence[Strategy] = ()) -> Strategy:
    """Join `parts`, of which one sets the batch boundaries, and `uncut`, whose `next_end` is never called.

    An option common to all strategies may be set on any part, or be a part's own default.
    """
    if len(parts) == 1 and not uncut:
        return parts[0]
    for name, hook in HOOKS.items():
        rivals = [
            part.name for part in (parts if name == "next_end" else [*parts, *uncut]) if part.defines(name)
        ]
        if hook.role and len(rivals) > 1:
            raise InputError(f"{' and '.join(rivals)} both {hook.role}; only one part of a strategy may.")
    parts = [*sorted(parts, key=lambda part: not part.defines("next_end")), *uncut]
    common = {}
    for option, field in Strategy.model_fields.items():
        given = {getattr(part, option) for part in parts if option in part.model_fields_set}
        if len(given) > 1:
            raise InputError(f"The parts of a strategy disagree on {option}: {sorted(map(str, given))}.")
        defaults = (getattr(part, option) for part in parts if getattr(part, option) != field.default)
        common[option] = given.pop() if given else next(defaults, field.default)
    return Combined.checked({"parts": tuple(parts), **common}, " + ".join(part.name for part in parts))


def parts_of(strategy: Strategy) -> tuple[Strategy, ...]:
    return strategy.parts if isinstance(strategy, Combined) else (strategy,)


def holder(strategy: Strategy, hook: str) -> Strategy | None:
    """The part that holds a role."""
    return next((part for part in parts_of(strategy) if part.defines(hook)), None)
