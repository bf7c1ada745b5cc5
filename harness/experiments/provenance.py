"""What a run ran on: hardware, libraries and source code."""

import hashlib
import inspect
import json
import marshal
import sys
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from harness.plugins import source_file

HARNESS = Path(__file__).parents[1]
ENGINE_SOURCE = (
    "kernels/*.py",
    "models/*.py",
    "training/*.py",
    "analysis/crossing.py",
    "data/split.py",
    "experiments/execute.py",
    "experiments/footprint.py",
    "experiments/settings.py",
    "experiments/setup.py",
)
"""All that can change a run's result. A change to the report or the command line keeps finished runs."""


@cache
def engine_digest() -> str:
    return _digest(path.read_bytes() for pattern in ENGINE_SOURCE for path in sorted(HARNESS.glob(pattern)))


def plugin_digest(plugins: Iterable[type]) -> str:
    """Covers each class, and the classes that it inherits from, outside the harness."""
    return _digest(part for base in _ancestors(plugins) for part in _source(base))


def plugin_sources(plugins: Iterable[type]) -> dict[Path, str]:
    """The files behind `plugin_digest` that another process would import, each with its digest."""
    bases = (base for base in _ancestors(plugins) if base.__module__ != "__main__")
    return {path: _digest([content]) for base in bases for path, content in _files(base).items()}


def file_digest(path: Path) -> str:
    return _digest([path.read_bytes()])


def identity(facts: Mapping[str, Any]) -> str:
    """The ID of a run or a profile."""
    return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:16]


def _ancestors(plugins: Iterable[type]) -> list[type]:
    bases = (base for plugin in plugins for base in plugin.__mro__ if hasattr(base, "checked"))
    return [base for base in bases if not base.__module__.startswith("harness.")]


def _source(plugin: type) -> list[bytes]:
    methods = filter(inspect.isfunction, vars(plugin).values())
    return [*_files(plugin).values()] or [
        marshal.dumps(method.__code__.replace(co_filename=""), 2) for method in methods
    ]


@cache
def _files(plugin: type) -> dict[Path, bytes]:
    """Read once, so that a file edited during a sweep cannot give its later runs other IDs."""
    path = source_file(plugin)
    if path is None:
        return {}
    package = sys.modules[plugin.__module__].__package__
    # The plain files of baselines/ are separate plugins; any other package is one plugin.
    files = sorted(path.parent.rglob("*.py")) if package and package != "baselines" else [path]
    return {file: file.read_bytes() for file in files}


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()[:16]
