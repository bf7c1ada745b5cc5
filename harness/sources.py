"""The source that some code depends on, found by following its imports. Nothing is imported to find it."""

import ast
import hashlib
import importlib.util
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from typing import Any, NamedTuple

HARNESS = Path(__file__).resolve().parent


class Sources(NamedTuple):
    files: dict[Path, bytes]
    libraries: set[str]
    """The installed packages that files outside the harness import."""


class _Import(NamedTuple):
    level: int
    module: str
    name: str


def reached_from(roots: Iterable[Path], follow: Callable[[Path], bool]) -> Sources:
    """The roots, and what they import in turn. `follow` is asked of the harness's own files."""
    found, waiting = Sources({}, set()), [root.resolve() for root in roots]
    own = {None, installed_as(HARNESS), *map(installed_as, waiting)}
    while waiting:
        if (path := waiting.pop()) in found.files:
            continue
        found.files[path] = read(path)
        for each in _imports(found.files[path]):
            for target in _files(each, path):
                if installed_as(target) not in own:
                    found.libraries.update([each.module.partition(".")[0]] * (HARNESS not in path.parents))
                elif HARNESS not in target.parents or follow(target):
                    waiting.append(target)
    return found


def lazy_names(package: dict[str, Any]) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """Return a package's `__getattr__` and `__dir__`, which import a public name or a submodule at its first use.

    `package` is its globals. The imports under its `if TYPE_CHECKING` say which module defines each name.
    """
    modules = {each.name: each.module for each in _imports(Path(package["__file__"]).read_bytes())}

    def attribute(name: str) -> Any:
        if name in package["__all__"]:
            return getattr(importlib.import_module(modules[name]), name)
        if name.isidentifier() and importlib.util.find_spec(inner := f"{package['__name__']}.{name}"):
            return importlib.import_module(inner)
        raise AttributeError(f"module {package['__name__']!r} has no attribute {name!r}")

    return attribute, lambda: sorted({*package, *package["__all__"]})


def read(path: Path) -> bytes:
    """The harness is read once, since a process goes on running the code that it began with."""
    return _harness().get(path) or path.read_bytes()


def digest(parts: Iterable[bytes]) -> str:
    """In any order, and wherever the files lie."""
    return hashlib.sha256(b"".join(sorted(hashlib.sha256(part).digest() for part in parts))).hexdigest()[:16]


@cache
def _harness() -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in HARNESS.rglob("*.py")}


@cache
def _imports(source: bytes) -> list[_Import]:
    """Those inside functions too."""
    found = []
    with suppress(SyntaxError, ValueError):  # a compiled module, or one that would fail when it is imported
        for node in _statements(ast.parse(source)):
            if isinstance(node, ast.ImportFrom):
                found += [_Import(node.level, node.module or "", alias.name) for alias in node.names]
            elif isinstance(node, ast.Import):
                modules = (
                    name for alias in node.names for name in (alias.name, alias.name.partition(".")[0])
                )
                found += [_Import(0, name, "*") for name in modules]
    return found


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Yield the statements at any depth. Skipping the expressions, which hold no import, saves most of the time."""
    for field in ("body", "orelse", "finalbody", "handlers", "cases"):
        for inner in getattr(node, field, ()):
            yield inner
            yield from _statements(inner)


def _files(wanted: _Import, importer: Path) -> Iterator[Path]:
    top, parts = wanted.module.partition(".")[0], wanted.module.split(".")
    for folder in [importer.parents[wanted.level - 1]] if wanted.level else _folders_with(top):
        stem = folder.joinpath(*parts)
        if inner := _file(stem / wanted.name):
            yield inner
        elif path := _file(stem):
            # The harness's packages only hand names on, and one name must not bring in all the others.
            handed = _imports(read(path)) if path.name == "__init__.py" and HARNESS in path.parents else []
            origins = [each for each in handed if each.name == wanted.name]
            yield from _files(origins[0], path) if origins else [path]


def _folders_with(top: str) -> list[Path]:
    if top == "harness":
        return [HARNESS.parent]
    with suppress(ValueError):  # a module that was never found by name, such as __main__
        if top not in sys.stdlib_module_names and (spec := importlib.util.find_spec(top)):
            places = spec.submodule_search_locations or [spec.origin or ""]
            return [Path(place).resolve().parent for place in places]
    return []


def _file(stem: Path) -> Path | None:
    named = (Path(f"{stem}{suffix}") for suffix in (".py", *EXTENSION_SUFFIXES))
    exists = _harness().__contains__ if HARNESS in stem.parents else Path.is_file
    return next(filter(exists, [stem / "__init__.py", *named]), None)


def installed_as(path: Path) -> str | None:
    pairs = zip(path.parts, path.parts[1:], strict=False)
    return next((name for folder, name in pairs if folder in ("site-packages", "dist-packages")), None)
