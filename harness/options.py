"""Typed, frozen options, and the `name[:key=value,...]` text that sets them."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from harness.errors import InputError, unknown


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
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"]))
            given = "" if first["type"] == "missing" else f"={first['input']!r}"
            subject = f"{owner} option {where}{given}" if where else owner
            raise InputError(f"{subject}: {first['msg'].removeprefix('Value error, ')}.") from None


def parse_spec(spec: str) -> tuple[str, dict[str, str | None]]:
    """Split `cascade:max_r=300,filter=false` into its name and values. `null` unsets an option."""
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
