"""What a file cannot say about itself, as given in YAML or as keywords."""

import io
import math
import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, field_validator

from harness.documents import read_yaml
from harness.errors import InputError
from harness.options import Options, parse_spec

ROLES = ("src", "dst", "time")
TimeUnit = Literal["ns", "us", "ms", "s", "min", "h", "d"]


class Schema(Options):
    """What the reading of a first log came to, so that a later file is read in the same way."""

    header: list[str]
    columns: dict[str, str]
    """The names of its source, destination, time and label. A later file may call them otherwise."""
    features: list[str] | None
    """The keys of its feature columns, in order; None if it was not read from a table."""
    categories: dict[str, list[str]]
    has_names: tuple[bool, bool]
    """For sources and for destinations: whether the ids are text, in which `NA` and `1e5` are ids like any other."""
    time_unit: TimeUnit | None
    time_format: str | None
    decimals: dict[str, str]
    """Its decimal mark, if that showed, by its separator."""


class Description(Options):
    """How to read a table of events. Whatever is left unset comes from the table."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    columns: dict[str, str] | list[str] = Field(default_factory=dict)
    """The header's names for any of src, dst and time; or a list that names every column in order."""
    bipartite: bool | None = None
    """Whether source 0 and destination 0 are two nodes."""
    features: list[str] | None = None
    """The columns that hold edge features."""
    label: str | None = None
    """The column that holds each event's label."""
    edge_features: str | None = None
    """A .npy or .pt file with a row for each event."""
    node_features: str | Literal[False] | None = None
    """A .npy or .pt file whose row i belongs to id i. False ignores one that lies beside the table."""
    split: tuple[float, float, float] | str | None = None
    """The shares of training, validation and test, or the column that assigns them."""
    time_unit: TimeUnit | None = None
    time_format: str | None = None
    """A strptime pattern."""
    decimal: Literal[".", ","] | None = None
    encoding: str = "utf-8-sig"
    member: str | None = None
    """The table's file name inside a zip archive or a folder."""
    missing_ids: Literal["refuse", "drop"] = "refuse"
    comments: bool | None = None
    """Whether a full row that starts with '# ' or '% ' is a comment."""
    rows_from: Annotated[int, Field(ge=0, le=1)] | None = None
    """The `idx`, or the node id, that a feature file's first row belongs to."""
    first_log: Schema | None = None
    """Set by `update` and `--later`, and not by users."""

    def decimal_between(self, separator: str) -> str | None:
        return self.decimal or (self.first_log.decimals.get(separator) if self.first_log else None)

    @property
    def named(self) -> dict[str, str]:
        """The column chosen for each role, where one is."""
        return self.columns if isinstance(self.columns, dict) else {}

    @field_validator("columns", mode="before")
    @classmethod
    def _roles_or_names(cls, columns: Any) -> Any:
        if isinstance(columns, dict) and set(columns) <= set(ROLES) and all(columns.values()):
            return columns
        if isinstance(columns, list | tuple) and len(columns) >= len(ROLES) and all(columns):
            return columns
        raise ValueError("give a mapping with the keys src, dst and time, or a list such as [time, src, dst]")

    @field_validator("split", mode="before")
    @classmethod
    def _three_shares(cls, split: Any) -> Any:
        if split is None or isinstance(split, str):
            return split
        three = isinstance(split, list | tuple) and len(split) == 3
        if three and all(isinstance(x, float) and x > 0 for x in split) and math.isclose(sum(split), 1):
            return split
        raise ValueError("give a column's name, or three shares that sum to 1, such as [0.7, 0.15, 0.15]")

    @field_validator("edge_features", "node_features", mode="before")
    @classmethod
    def _path_as_text(cls, path: Any) -> Any:
        return str(path) if isinstance(path, Path) else path

    @field_validator("encoding")
    @classmethod
    def _text_encoding(cls, encoding: str) -> str:
        try:
            io.TextIOWrapper(io.BytesIO(), encoding)
        except LookupError:
            raise ValueError("no such text encoding") from None
        return encoding


def expanded(path: Path | str) -> Path:
    # Path.expanduser raises on a name such as ~$events.csv.
    return Path(os.path.expanduser(path))  # noqa: PTH111


def read_description(path: Path) -> tuple[Path, dict[str, Any]]:
    """The event file that a YAML description names, and its other keys. Paths start from its folder."""
    values = read_yaml(path)
    if not isinstance(values, dict) or not isinstance(values.get("file"), str):
        raise InputError(f"{path} names no event file. Add a line such as `file: events.csv`.")
    for key in ("file", "edge_features", "node_features"):
        if isinstance(values.get(key), str):
            values[key] = str(path.parent / expanded(values[key]))
    return Path(values.pop("file")), values


def keys_in_spec(text: str) -> dict[str, Any]:
    """A description as `src=buyer,features=price/amount`. A list is a/b or [a,b], and `features=[]` is none."""
    text = re.sub(r"=\s*\[(.*?)\]", lambda found: "=/" + found[1].replace(",", "/"), text)
    text = re.sub(r"(?i)(decimal\s*=\s*)[\"']?,[\"']?", r"\1comma", text)
    # A comma ends a setting only if another setting follows it. A shell has removed any quotes.
    pairs = parse_spec(":" + re.sub(r",(?!\s*\w+\s*=|\s*$)", "\0", text))[1]
    values: dict[str, Any] = {
        key: value and value.replace("\0", ",").strip("'\"") for key, value in pairs.items()
    }
    for key, value in values.items():
        if value and (key in ("columns", "features") or (key == "split" and "/" in value)):
            items = [item.strip() for item in value.split("/") if item.strip()]
            values[key] = [
                float(item) if key == "split" and re.fullmatch(r"\d*\.\d+", item) else item for item in items
            ]
        elif (key, value) in (("decimal", "comma"), ("node_features", "false")):
            values[key] = "," if key == "decimal" else False
    if named := {role: values.pop(role) for role in ROLES if role in values}:
        if "columns" in values:
            raise InputError(f"In {text!r}, give `columns` or any of src, dst and time, and not both.")
        values["columns"] = named
    return values
