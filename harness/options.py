"""Typed, frozen options, and the `name[:key=value,...]` text that sets them."""

import math
import re
from collections.abc import Mapping
from itertools import product
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from harness.errors import InputError, unknown

LIST = re.compile(r"(?<==)\s*\[([^\[\]]*,[^\[\]]*|[-+]?[\d.][\d.e+-]*)\]\s*(?=[,+]|$)")
"""Several values in brackets, or one number. Any other text in brackets is an option's own."""
MOST_SPECS = 100


class Options(BaseModel):
    """Annotated fields are options and never change. Attributes that start with `_` are run state."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    @classmethod
    def checked(cls, values: Mapping[str, Any], owner: str) -> Self:
        """Build from a user's values; `owner` names them in the error."""
        for key in values:
            if key not in cls.model_fields:
                raise unknown(f"{owner} option", str(key), cls.model_fields)
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = min(error.errors(), key=lambda each: each["type"] == "missing")  # a key may be misspelt
            where = ".".join(map(str, first["loc"]))
            given = "" if first["type"] == "missing" else f"={first['input']!r}"[:200]
            subject = f"{owner} option {where}{given}" if where else owner
            raise InputError(f"{subject}: {first['msg'].removeprefix('Value error, ')}.") from None


def expand_lists(spec: str) -> list[str]:
    """`a:x=[1,2]+b:y=[3,4]` as its four specs. The last list varies fastest."""
    pieces = [
        [item.strip() for item in text.split(",")] if odd % 2 else [text]
        for odd, text in enumerate(LIST.split(spec))
    ]
    if not all(map(all, pieces[1::2])):
        raise InputError(f"In {spec!r}, a list has an empty value.")
    if (count := math.prod(map(len, pieces))) > MOST_SPECS:
        raise InputError(f"The lists in {spec!r} make {count:,} specs; the most is {MOST_SPECS}.")
    return list(dict.fromkeys(map("".join, product(*pieces))))


def parse_spec(spec: str) -> tuple[str, dict[str, str | None]]:
    """Split `cascade:max_r=300,filter=false` into its name and values. `null` unsets an option."""
    if LIST.search(spec):
        raise InputError(f"{spec!r} has a list, and only one value can be used here.")
    name, _, rest = spec.partition(":")
    values: dict[str, str | None] = {}
    for pair in rest.split(",") if rest.strip() else []:
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not (key and equals and value):
            raise InputError(f"In {spec!r}, {pair!r} is not of the form key=value.")
        if key in values:
            raise InputError(f"In {spec!r}, {key!r} is set twice.")
        values[key] = None if value == "null" else value
    return name.strip(), values


def as_spec(name: str, values: Mapping[str, Any]) -> str:
    options = ",".join(f"{key}={spelt(value)}" for key, value in values.items())
    return f"{name}:{options}" if options else name


def spelt(value: Any) -> str:
    """A value as a spec would give it."""
    if isinstance(value, list | tuple):
        return "/".join(map(str, value)) or "null"
    return "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
