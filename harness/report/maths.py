"""The formulas of a user's labels. A report sets these as mathematics, and any other dollar sign stays text."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from matplotlib.mathtext import MathTextParser

from harness.errors import InputError

_formulas: ContextVar[tuple[str, ...]] = ContextVar("formulas", default=())


def formulas_of(label: str) -> list[str]:
    """Each with its dollar signs. What Matplotlib can draw holds no command that does more than set mathematics."""
    found = re.findall(r"\$[^$]+\$", " ".join(label.split()))
    for formula in found:
        try:
            MathTextParser("path").parse(formula)
        except ValueError as error:
            cause = str(error).strip().splitlines()[-1]
            raise InputError(f"--label: {formula} cannot be set as mathematics ({cause}).") from None
        if not formula.isascii() or re.search(r"(?<!\\)[%#&]", formula):
            raise InputError(f"--label: write {formula} in ASCII, with a backslash before any %, # or &.")
    return found


@contextmanager
def setting(formulas: Iterable[str]) -> Iterator[None]:
    token = _formulas.set(tuple(formulas))
    try:
        yield
    finally:
        _formulas.reset(token)


def pattern() -> str:
    """Matches any of the formulas being set; with none, nothing."""
    return "|".join(map(re.escape, _formulas.get())) or "(?!)"


def split(text: str) -> list[str]:
    """Text and formulas by turns, with text first."""
    return re.split(f"({pattern()})", text)
