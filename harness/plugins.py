"""Find the classes of strategies and models, and build them from specs such as `cascade:max_r=300+orca`."""

import hashlib
import importlib
import importlib.util
import inspect
import pkgutil
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from harness.errors import InputError, unknown
from harness.models.parts.base import Model
from harness.options import as_spec, parse_spec
from harness.sources import HARNESS
from harness.strategy.combined import combine
from harness.strategy.contract import Strategy, hooks_of
from harness.strategy.hooks import near_misses

ENTRY_POINTS = "cascade_bench.plugins"
BUILT_IN = "harness.built_in"
DEFAULT_CUT = "fixed"
GIVE_WAY = {
    *("recency", "graphmixer", "tpnet", "dygformer", "zebra", "tally"),
    *("sprint", "soap", "ema", "alternate", "clip", "mspipe", "taser", "scaled", "precondition"),
}
"""The built-in names that a user's plugin may take, since release 0.1.0 lacked them. Other clashes are errors."""
NAME = re.compile(r"[A-Za-z][\w-]*", re.ASCII)
JOIN = re.compile(r"\+(?!\d)")
"""Matches the + between a strategy's parts, but not the + in a number such as 1e+3."""
Plugin = TypeVar("Plugin", Strategy, Model)
PluginClass = type[Strategy] | type[Model]


class Plugins:
    """The known strategies and models: built-in, from entry points, in `./baselines/*.py`, and in the given `files`.

    A given file that fails to import is an error. Any other such file is listed in `broken`, and the rest still work.
    With `local` false, the current folder is not searched, since its files may come from someone else.
    """

    def __init__(self, files: Iterable[Path] = (), local: bool = True) -> None:
        self.strategies: dict[str, type[Strategy]] = {}
        self.models: dict[str, type[Model]] = {}
        self.broken: list[str] = []
        self.given = list(files)
        self.has_objects = False
        """Whether some plugin is known only as a class that Python code handed over."""
        searched = {
            "harness.models": HARNESS / "models",
            f"{BUILT_IN}.baselines": HARNESS.parent / "baselines",
        }
        # A user's own package of that name, beside a script, is imported as the package that it is.
        spec = importlib.util.find_spec("baselines") if local else None
        if (
            spec
            and spec.origin
            and spec.submodule_search_locations
            and (own := Path(spec.origin).resolve().parent) not in searched.values()
        ):
            searched["baselines"] = own
        for package, folder in searched.items():
            for found in pkgutil.iter_modules([str(folder)], f"{package}."):
                self._discover(found.name, partial(importlib.import_module, found.name))
        self._discover("cascade", partial(importlib.import_module, f"{BUILT_IN}.cascade"))
        for entry in entry_points(group=ENTRY_POINTS):
            self._discover(f"entry point {entry.name}", entry.load)
        is_searched = Path("baselines").resolve() in searched.values()
        for path in () if is_searched or not local else sorted(Path("baselines").glob("[!_.]*.py")):
            self._discover(str(path), partial(import_path, path))
        for path in self.given:
            self.add_file(path)

    def add_file(self, path: Path) -> list[PluginClass]:
        if not path.exists():
            raise InputError(f"There is no plugin file {path}.")
        if not path.is_file() or path.suffix != ".py":
            raise InputError(f"Plugin {path} is not a Python file.")
        found = _load(str(path), partial(import_path, path))
        if not found:
            raise InputError(f"{path} defines no subclass of Strategy or Model that has a `name`.")
        for plugin in found:
            self.add(plugin)
        return found

    def add(self, plugin: PluginClass) -> None:
        if not isinstance(vars(plugin).get("name"), str) or not NAME.fullmatch(plugin.name):
            raise InputError(f"{plugin.__name__} needs a `name` of its own, of letters, digits, - and _.")
        known: dict[str, PluginClass] = self.strategies if issubclass(plugin, Strategy) else self.models  # type: ignore[assignment]
        first = known.setdefault(plugin.name, plugin)
        if first is not plugin and not _same_source(first, plugin):
            if not (plugin.name in GIVE_WAY and first.__module__.startswith("harness.")):
                raise InputError(
                    f"Two plugins are named {plugin.name!r}: in {origin(first)} and {origin(plugin)}."
                )
            known[plugin.name] = plugin

    def spec_of(self, plugin: Any) -> str:
        """Register a plugin that is given as text, as a class or as an instance, and return its spec."""
        if isinstance(plugin, str):
            return plugin
        before = [*self.strategies.values(), *self.models.values()]
        self.add(plugin if isinstance(plugin, type) else type(plugin))
        self.has_objects |= before != [*self.strategies.values(), *self.models.values()]
        values = {} if isinstance(plugin, type) else plugin.model_dump(mode="json", exclude_unset=True)
        return as_spec(plugin.name, values)

    def model(self, spec: str, options: Mapping[str, Any] | None = None) -> Model:
        return self._build("model", self.models, spec, options)

    def part(self, name: str, options: Mapping[str, Any]) -> Strategy:
        return self._build("strategy", self.strategies, name, options)

    def strategy(self, spec: str) -> Strategy:
        """Build a strategy from parts that are joined by `+`. If no part defines `next_end`, add fixed batches."""
        built = [self._part(text) for text in JOIN.split(spec)]
        parts, uncut = ([part for part, cuts in built if cuts is wanted] for wanted in (True, False))
        if not any(part.defines("next_end") for part in parts):
            if parts and not hooks_of(parts[0]):
                problem = f"Strategy {parts[0].name!r} defines neither next_end nor any other hook."
                raise InputError(" ".join([problem, *near_misses(type(parts[0]))]))
            parts.insert(0, self.strategies[DEFAULT_CUT]())
        return combine(parts, uncut)

    def _part(self, spec: str) -> tuple[Strategy, bool]:
        """Build one part, and return whether it may set the batch boundaries, which `next_end=false` forbids."""
        name, values = parse_spec(spec)
        if (cuts := values.pop("next_end", "true")) not in ("true", "false"):
            raise InputError(f"In {spec!r}, next_end must be true or false.")
        return self.part(name, values), cuts == "true"

    def recut(self, spec: str, cut: str) -> str:
        """Return `spec` with its batch boundaries set by the spec `cut`.

        The part that used to set them stays, with `next_end=false`, only if it also changes how a step trains.
        """
        kept = [cut]
        for text in JOIN.split(spec):
            (part, cuts), (name, values) = self._part(text), parse_spec(text)
            if not (cuts and part.defines("next_end")):
                kept.append(text)
            elif any(hook.changes for hook in hooks_of(part)):
                kept.append(as_spec(name, values | {"next_end": False}))
        return "+".join(kept)

    @property
    def files(self) -> list[Path]:
        """The plugin files that another process must import before it can unpickle their classes."""
        known = [*self.strategies.values(), *self.models.values()]
        bases = (base for plugin in known for base in plugin.__mro__ if base.__module__.startswith("plugin_"))
        return sorted({path for base in bases if (path := source_file(base))})

    def _build(
        self,
        kind: str,
        known: Mapping[str, type[Plugin]],
        spec: str,
        options: Mapping[str, Any] | None = None,
    ) -> Plugin:
        name, values = parse_spec(spec)
        if name not in known:
            raise InputError(" ".join([str(unknown(kind, name, known)), *self.broken]))
        return known[name].checked({**values, **(options or {})}, name)

    def _discover(self, where: str, load: Callable[[], object]) -> None:
        try:
            found = _load(where, load)
        except InputError as error:
            self.broken.append(str(error))
            return
        for plugin in found:
            self.add(plugin)


def source_file(plugin: type) -> Path | None:
    """Return the file that defines a class, or None for a class from a notebook or a prompt."""
    path = getattr(sys.modules.get(plugin.__module__), "__file__", None)
    return Path(path) if path and Path(path).is_file() else None


def origin(plugin: type) -> str:
    return str(source_file(plugin) or plugin.__module__)


def _same_source(a: type, b: type) -> bool:
    """Return whether two classes come from equal files, as when a clone and an installed copy are both found."""
    first, second = source_file(a), source_file(b)
    return a.__name__ == b.__name__ and bool(first and second and first.read_bytes() == second.read_bytes())


def _load(where: str, load: Callable[[], object]) -> list[PluginClass]:
    try:
        loaded = load()
    except (Exception, SystemExit) as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.name == "<module>"]
        line = f" at line {frames[0].lineno}" if frames else ""
        raise InputError(f"Plugin {where} failed to import{line}: {type(error).__name__}: {error}.") from None
    members = [loaded]
    if isinstance(loaded, ModuleType):
        own = f"{loaded.__name__}."
        members = [
            m for m in vars(loaded).values() if inspect.isclass(m) and f"{m.__module__}.".startswith(own)
        ]
    return [
        m for m in members if inspect.isclass(m) and issubclass(m, Strategy | Model) and "name" in vars(m)
    ]


def import_path(path: Path) -> ModuleType:
    """Import a file under a module name derived from its path, so that another process gets the same name."""
    path = path.resolve()
    name = f"plugin_{path.stem.replace('.', '_')}_{hashlib.sha256(bytes(path)).hexdigest()[:8]}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # for its helpers; last, so that they hide nothing
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    # Python's bytecode cache misses an edit of the same length within one second, so none is used or left.
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    finally:
        sys.dont_write_bytecode = before
    return module
