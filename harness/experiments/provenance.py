"""The source that can change a run's result, and the ID that covers it."""

import hashlib
import inspect
import json
import marshal
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib.metadata import packages_distributions, version
from itertools import count
from pathlib import Path
from typing import Any

from harness import sources
from harness.experiments import logic
from harness.experiments.script_values import script_values
from harness.models.parts.base import Model
from harness.plugins import source_file
from harness.sources import HARNESS, digest
from harness.strategy.contract import Strategy

ENGINE = ("experiments/run/execute.py", "strategy/combined.py", "analysis/crossing.py")
"""The engine's source is all that these import, so a new file is covered unless it is listed below."""
NOT_RESULTS = (
    "api.py", "trained", "store", "errors.py", "options.py", "documents.py",
    "version.py", "data/limits.py",
    "data/loading.py", "data/read", "data/catalogue", "experiments/machine.py", "experiments/planning/job.py",
)  # fmt: skip
"""They describe or store a run, or give it data and options that the ID holds by value."""
SETTINGS = HARNESS / "store/settings.py"
"""It is stored with a record, but also says when a run is evaluated."""
TUNED = {"cpu": ("kernels/cpu", "fused"), "cuda": ("kernels/gpu", "training/padded.py")}
FUSED_MODELS = ("models/tgn.py", "models/jodie.py", "models/apan.py")
"""The fused network imports these only to recognise them. Each counts in the runs of that model alone."""
NO_OWN_VERSION = {"torch", "numpy", "numba", "pydantic"}
"""The first three are in every record, and the last only checks options."""


def _among(path: Path, names: Iterable[str]) -> bool:
    return any(path.is_relative_to(HARNESS / name) for name in names)


@cache
def engine_files(engine: str, device: str) -> dict[Path, bytes]:
    idle = [name for where, names in TUNED.items() if (engine, device) != ("tuned", where) for name in names]
    return sources.reached_from(
        map(HARNESS.joinpath, ENGINE),
        lambda path: path == SETTINGS or not _among(path, [*NOT_RESULTS, *FUSED_MODELS, *idle]),
    ).files


def engine_digest(engine: str, device: str) -> str:
    return digest(engine_files(engine, device).values())


def plugin_digest(plugins: Iterable[type]) -> str:
    """Covers each class with those that it inherits from, what their files import, and its libraries' versions."""
    parts = set()
    for base in _ancestors(plugins):
        files, libraries = _sources(base)
        methods = () if files else filter(inspect.isfunction, vars(base).values())
        parts |= {*files.values(), *map(_version, libraries - NO_OWN_VERSION)}
        parts |= {marshal.dumps(method.__code__.replace(co_filename=""), 2) for method in methods}
        if base.__module__ == "__main__":
            parts.add(_script_values(base))
    return digest(parts)


def plugin_sources(plugins: Iterable[type]) -> dict[Path, str]:
    """The files behind `plugin_digest` that another process would import, each with its digest."""
    bases = _ancestors(plugins)
    script = {
        path.resolve() for base in bases if base.__module__ == "__main__" and (path := source_file(base))
    }
    files = {path: content for base in bases for path, content in _sources(base).files.items()}
    return {path: digest([content]) for path, content in files.items() if path not in script}


def own_files(plugin: type) -> dict[Path, bytes]:
    """Return the source files of a plugin that are not the harness's own, and that an upgrade leaves as they are."""
    files = _sources(plugin).files
    return {path: content for path, content in files.items() if not path.is_relative_to(HARNESS)}


def own_digest(plugin: type) -> str:
    return digest(own_files(plugin).values())


@cache
def logic_digest(plugin: type) -> str:
    """Hash a plugin's own files without their comments and layout, and without the other plugins in its file."""
    home, files = source_file(plugin), own_files(plugin)
    others = {
        name
        for name, member in vars(sys.modules[plugin.__module__]).items()
        if inspect.isclass(member) and issubclass(member, Strategy | Model) and member not in plugin.__mro__
    }
    return digest(
        logic.without_unused(content, others) if home and path == home.resolve() else logic.whole(content)
        for path, content in files.items()
    )


def has_changed(path: Path, expected: str) -> bool:
    return not path.is_file() or {digest([path.read_bytes()]), digest([sources.read(path)])} != {expected}


def read_plugins_afresh() -> None:
    """Once a sweep, so that a file edited during one cannot give its later runs other IDs."""
    for cached in (_sources, _script_values, logic_digest):
        cached.cache_clear()


def identity(facts: Mapping[str, Any]) -> str:
    """Return the ID of a run or a profile.

    The data's content stands for the dataset's name, and the source stands for the project's own version.
    """
    versions = {name: own for name, own in facts["versions"].items() if name != "cascade-bench"}
    hashed = json.dumps({**facts, "dataset": None, "versions": versions}, sort_keys=True)
    return hashlib.sha256(hashed.encode()).hexdigest()[:16]


def revisions(first_id: str) -> Iterator[str]:
    """Yield the IDs of runs or profiles that differ only in what their plugins read, which is known only afterwards."""
    yield first_id
    for number in count(1):
        yield digest([f"{first_id} {number}".encode()])


def _ancestors(plugins: Iterable[type]) -> list[type]:
    """Without the contract's own classes, which are the engine's."""
    bases = (base for plugin in plugins for base in plugin.__mro__ if hasattr(base, "checked"))
    return [base for base in bases if not (path := source_file(base)) or _is_plugins_own(path.resolve())]


def _is_plugins_own(path: Path) -> bool:
    return not (_among(path, NOT_RESULTS) or path in engine_files("reference", "cpu"))


@cache
def _sources(plugin: type) -> sources.Sources:
    return sources.reached_from(filter(None, [source_file(plugin)]), _is_plugins_own)


@cache
def _script_values(plugin: type) -> bytes:
    return script_values(plugin)


@cache
def _version(library: str) -> bytes:
    return repr(
        [(name, version(name)) for name in sorted(packages_distributions().get(library, []))]
    ).encode()
