"""What the harness knows of each hook. Joined parts, controls and CUDA graphs all go by this table."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any, Literal, NamedTuple, TypeVar

from harness.errors import RunError
from harness.models.parts.base import Needs

Method = TypeVar("Method", bound=Callable[..., Any])


def first(answers: Sequence[Any]) -> Any:
    return next(filter(None, answers), None)


def sentences(answers: Sequence[str | None]) -> str | None:
    return " ".join(filter(None, answers)) or None


def terms(answers: Sequence[Any]) -> Any:
    given = [answer for answer in answers if answer is not None]
    return sum(given[1:], given[0]) if given else None


def factors(answers: Sequence[Any]) -> float:
    for answer in answers:
        if not (hasattr(answer, "__float__") and 0 <= float(answer) < math.inf):
            raise RunError(f"rate_factor returned {answer!r}; it must return a finite number, 0 or more.")
    return math.prod(map(float, answers))


def merged(answers: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    return {key: value for answer in answers for key, value in answer.items()}


class Hook(NamedTuple):
    """Used as a decorator, it enters a method of `Strategy` in HOOKS."""

    join: Callable[[list[Any]], Any] = first
    """Combines the answers of all parts. The answer of the batching rule comes first."""
    role: str | None = None
    """Set where one part alone may define the hook. It completes "a and b both ..."."""
    changes: Literal["rate", "work"] | None = None
    """What it changes of a step, besides where that ends."""
    needs: Needs = Needs.NOTHING
    """What a part that defines it needs, unless the part says otherwise."""
    unfuses: bool = False
    """Whether the hook needs tensors that the CPU's fused network does not make."""
    in_evaluation: bool = False
    """Whether the hook changes what the model computes, so that evaluation needs the hook too."""

    def __call__(self, method: Method) -> Method:
        HOOKS[method.__name__] = self
        return method


HOOKS: dict[str, Hook] = {}


def near_misses(strategy: type) -> list[str]:
    """A sentence for each public method that is never called, and whose name is nearly that of a hook."""
    bases = strategy.__mro__[
        : [base.__module__ for base in strategy.__mro__].index("harness.strategy.contract")
    ]
    own = {name for base in bases for name, member in vars(base).items() if inspect.isfunction(member)}
    unused = {spelling: name for name in HOOKS.keys() - own for spelling in _spellings(name)}
    found = []
    for name in sorted(name for name in own - HOOKS.keys() if not name.startswith("_")):
        if close := [
            match for spelling in _spellings(name) for match in get_close_matches(spelling, unused, 1, 0.75)
        ]:
            found.append(
                f"{strategy.__name__}.{name} is no hook, so the harness never calls it. "
                f"Did you mean {unused[close[0]]}?"
            )
    return found


def _spellings(name: str) -> list[str]:
    """As it is, and whatever the order of its words."""
    words = [word for word in name.lower().split("_") if word not in ("on", "get")]
    return ["_".join(words), "_".join(sorted(words))]
