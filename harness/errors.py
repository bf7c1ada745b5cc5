"""The errors that reach a user as one message, with no traceback."""

import traceback
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path


class InputError(ValueError):
    """A flag, spec, suite or data file is wrong. The message names the cause."""


class RunError(RuntimeError):
    """A run cannot go on: a plugin broke its contract, or training diverged."""


class Diverged(RunError):
    """The loss or the scores are no longer finite."""


class ChangedFirstWeights(RunError):
    """An entry of the closed leaderboard has changed the model's weights before its first step."""


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a mistyped name, with the nearest right one."""
    choices = sorted(known)
    nearest = get_close_matches(name.lower(), choices, n=1, cutoff=0.5)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Choices: {', '.join(choices) or 'none'}.")


def describe(error: BaseException) -> str:
    """One line. An unforeseen error also says where it arose: in a plugin if one is involved."""
    if isinstance(error, InputError | RunError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    outside = [f for f in frames if not {"harness", "site-packages", "lib"} & set(Path(f.filename).parts)]
    outside = [frame for frame in outside if not frame.filename.endswith(".pyx")]  # a library's compiled code
    place = (outside or frames)[-1]
    # Code that came from another process has no file.
    where = place.name if place.filename.startswith("<") else Path(place.filename).name
    return f"{type(error).__name__}: {error} ({where}, line {place.lineno})"


def require_utf8(name: str) -> None:
    """Refuse a file name that could not be written into a record or a table."""
    if any("\ud800" <= character <= "\udfff" for character in name):
        raise InputError(f"The name {name!a} is not valid UTF-8. Rename the file or the folder.")
