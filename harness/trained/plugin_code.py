"""Build a trained run's model or strategy again, from the plugins that are at hand now."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

from harness.errors import InputError
from harness.experiments import provenance
from harness.store.record import Plugin, Record

Built = TypeVar("Built")


def rebuilt(record: Record, build: Callable[[str, dict[str, Any]], Built], stored: Plugin) -> Built:
    try:
        built = build(stored.name, stored.values)
    except InputError as error:
        raise InputError(f"{error} Give the file of a plugin of your own with --plugin.") from None
    if record.own_code.get(stored.name, now := provenance.own_digest(type(built))) != now:
        print(
            f"Warning: the code of {stored.name} has changed since training, and so may its scores.",
            file=sys.stderr,
        )
    return built
