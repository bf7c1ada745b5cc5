"""A length of time as a user writes it: `28d`, or a bare number in the unit of the log's own times."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator

from harness.data.read.times import SECONDS
from harness.data.stream import Origin
from harness.errors import InputError

UNITS = SECONDS | {"w": 7 * SECONDS["d"]}


def _parts(given: Any) -> tuple[float, str | None]:
    found = re.fullmatch(rf"(\d*\.?\d+(?:e\+?\d\d?)?) ?({'|'.join(UNITS)})?", str(given).strip().lower())
    if not found or not float(found[1]):
        raise InputError(
            f"{given!r} is no length of time. Write one as 28d; the units are {', '.join(UNITS)}"
        )
    return float(found[1]), found[2]


def _checked(given: Any) -> str:
    _parts(given)
    return str(given)


Duration = Annotated[str, BeforeValidator(_checked)]


def length_in(origin: Origin, given: str) -> float:
    """Return a length of time in the units of a stream's `time`."""
    number, unit = _parts(given)
    if unit and not origin.in_seconds:
        raise InputError(
            f"{origin.name} does not state its unit of time, so {given} cannot be measured in it. "
            "Give a bare number in the log's own unit, or state the unit, as in FILE:time_unit=s."
        )
    if origin.dates and not unit:
        raise InputError(f"The times of {origin.name} are dates, so {given} needs a unit, as in {given}d.")
    return number * float(UNITS[unit or origin.unit or "s"])
