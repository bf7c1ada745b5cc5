"""A run's inputs: what its plugins read, as a record stores it, and whether any of that has changed since."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from harness import sources
from harness.experiments import provenance, reads
from harness.plugins import PluginClass, source_file
from harness.store import private_paths
from harness.store.record import Input, Inputs

CHANGED = "changed during the run"
"""Stands for the hash of an input that the run did not see in one state. It equals no hash."""
NO_FILE = "was defined in no file"
SYSTEM = (Path("/proc"), Path("/sys"), sources.HARNESS, reads.PYTHON)
"""The ID covers the machine, the harness and the version of Python."""
SET_BY_LAUNCHER = "CUDA_VISIBLE_DEVICES"
History = list[tuple[reads.Access, Any]]
"""The accesses to one target, in order, each with the state that it met."""


class PluginReader(NamedTuple):
    """A plugin, as the source files whose reads are its inputs."""

    folder: Path | None
    """The folder of the file that defines the plugin. None for a class from a notebook."""
    files: frozenset[Path]

    @classmethod
    def of(cls, plugin: type) -> "PluginReader":
        path = source_file(plugin)
        files = {
            file for base in plugin.__mro__ if hasattr(base, "checked") for file in provenance.own_files(base)
        }
        return cls(path.resolve().parent if path else None, frozenset(files))

    def inputs(self, log: reads.Log) -> Iterator[Input]:
        if self.folder is None:
            yield Input(kind="unfollowed", name=NO_FILE)
        variables: dict[str, History] = {}
        paths: dict[Path, History] = {}
        own, modules = self._own_accesses(log)
        for access, state in own:
            if access.action == "unfollowed":
                yield Input(kind="unfollowed", name=access.target)
            elif access.action in ("get", "set"):
                variables.setdefault(access.target, []).append((access, state))
            elif not self._is_covered(path := _absolute(access.target)):
                paths.setdefault(path, []).append((access, state))
        for name, [(first, digest), *_] in variables.items():
            if first.action == "get" and name != SET_BY_LAUNCHER:
                yield Input(kind="variable", name=name, digest=digest)
        for path in sorted(modules - paths.keys()):
            yield self._at(str(path), "file", _file_digest(path))
        written = {path for path, history in paths.items() if _actions(history) & {"replace", "append"}}
        for path, history in paths.items():
            target = history[0][0].target
            if listings := [state for access, state in history if access.action == "list"]:
                yield self._at(target, "folder", _listed_digest(path, listings[0], written))
            elif _is_input(history):
                yield self._at(target, "file", _read_digest(path, history))

    def change_in(self, inputs: Iterable[Input]) -> str | None:
        """Describe the first input that is not as it was. The description follows the plugin's name."""
        for each in inputs:
            if each.kind == "unfollowed":
                return f"{each.name}, so its inputs cannot be checked"
            if each.kind == "variable":
                if reads.variable_digest(each.name) != each.digest:
                    return f"read the variable {each.name}, which has changed"
                continue
            if (path := self._path_of(each)) is None:
                return "read a file outside its folder, whose path only the training's machine knows"
            now = _names_digest(reads.listing(path)) if each.kind == "folder" else _file_digest(path)
            if now != each.digest:
                name = f"a {each.kind} outside its folder" if each.base == "private" else each.name
                if each.digest is None:
                    return f"looked for {name}, which now exists"
                return f"read {name}, which {'is missing' if now is None else 'has changed'}"
        return None

    def _own_accesses(self, log: reads.Log) -> tuple[History, set[Path]]:
        """Return the accesses by the plugin and by its dynamically imported modules, and those modules' files."""
        modules: set[Path] = set()
        while True:
            files = self.files | modules
            own = [entry for entry in log.items() if not files.isdisjoint(map(_resolved, entry[0].by))]
            opened = {_resolved(access.target) for access, _ in own if access.action == "read"}
            new = {path for path in opened - files if path.suffix == ".py" and not self._is_covered(path)}
            reached = sources.reached_from(filter(Path.is_file, new), lambda path: False).files
            if not (more := {path for path in reached if not self._is_covered(path)} - files):
                return own, modules
            modules |= more

    def _is_covered(self, path: Path) -> bool:
        """Return whether a path needs no watching: the plugin's source, a library's file, or a part of the system."""
        if _resolved(str(path)) in self.files:
            return True
        if library := sources.installed_as(path):
            return self.folder is None or library != sources.installed_as(self.folder)
        return any(map(path.is_relative_to, SYSTEM)) or reads.stamp(path) == reads.DEVICE

    def _at(self, target: str, kind: Literal["file", "folder"], digest: str | None) -> Input:
        """Store a path under a name that still holds after the project has moved, and hides the machine's folders."""
        if not Path(target).is_absolute():
            return Input(kind=kind, name=Path(target).as_posix(), base="current", digest=digest)
        path = _absolute(target)
        if self.folder:
            project = Path.cwd() if self.folder.is_relative_to(Path.cwd()) else self.folder
            if path.is_relative_to(project) and project != project.parent:
                name = Path(os.path.relpath(path, self.folder)).as_posix()
                return Input(kind=kind, name=name, base="plugin", digest=digest)
        return Input(kind=kind, name=private_paths.keep(path), base="private", digest=digest)

    def _path_of(self, stored: Input) -> Path | None:
        if stored.base == "private":
            return private_paths.find(stored.name)
        if stored.base == "plugin":
            return self.folder / stored.name if self.folder else None
        return Path(stored.name)


class Readers(NamedTuple):
    """The plugins of a run or of a profile."""

    by_name: dict[str, PluginReader]
    read_in_planning: reads.Log
    """What was read in the command's own process, which built the plugins."""

    @classmethod
    def of(cls, plugins: Iterable[PluginClass], read_in_planning: reads.Log) -> "Readers":
        return cls({plugin.name: PluginReader.of(plugin) for plugin in plugins}, read_in_planning)

    def inputs(self, log: reads.Log, before_resuming: Inputs) -> Inputs:
        """Return all that the plugins have read: in planning, at their import, and in the work that `log` watched."""
        whole: reads.Log = {}
        for part in (self.read_in_planning, reads.AT_IMPORT, log):
            for access, state in part.copy().items():
                whole.setdefault(access, state)
        found = {}
        for name, reader in self.by_name.items():
            inputs = [*before_resuming.get(name, []), *reader.inputs(whole)]
            if distinct := {(each.kind, each.base, each.name, each.digest): each for each in inputs}:
                found[name] = list(distinct.values())
        return found

    def change_in(self, inputs: Inputs) -> str | None:
        """Describe the first input that is not as it was, or return None if all are."""
        for name, reader in self.by_name.items():
            if change := reader.change_in(inputs.get(name, [])):
                return f"{name} {change}"
        return None


def _actions(history: History) -> set[str]:
    return {access.action for access, _ in history}


def _is_input(history: History) -> bool:
    """Tell an input from the plugin's own log or output."""
    (first, state), actions = history[0], _actions(history)
    if first.action == "replace":
        return False
    if "read" in actions:
        return True
    if "append" in actions:
        return False
    # A file that was looked for in vain and then written is a cache, which the next run would read.
    return state is None or "replace" not in actions


def _read_digest(path: Path, history: History) -> str | None:
    """Hash a file as the run met it. A file that the run had to make counts as the run left it."""
    digest, states = (
        _file_digest(path),
        [state for access, state in history if access.action in ("read", "test")],
    )
    if states[0] is None and "replace" in _actions(history):
        return digest
    return digest if reads.stamp(path) == states[0] else CHANGED


def _listed_digest(folder: Path, listed: frozenset[str] | None, written: set[Path]) -> str | None:
    """Hash a folder's names as the run met them, with the names that the run then added itself."""
    if listed is None:
        return None
    return _names_digest(listed | {path.name for path in written if path.parent == folder and path.exists()})


def _names_digest(names: frozenset[str] | None) -> str | None:
    return None if names is None else sources.digest(map(os.fsencode, names))


def _file_digest(path: Path) -> str | None:
    stamp = reads.stamp(path)
    return _content_digest(path.absolute(), stamp) if isinstance(stamp, tuple) else stamp


@cache
def _content_digest(path: Path, stamp: tuple[int, int, int]) -> str:
    """A file is hashed again only when its `stamp` has changed."""
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    return "unreadable"


def _absolute(target: str) -> Path:
    """Links are not resolved, so that a link which is pointed elsewhere counts as a change."""
    return Path(os.path.normpath(Path.cwd() / target))


def _resolved(file: str) -> Path:
    return Path(os.path.realpath(file))
