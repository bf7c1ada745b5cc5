"""Makes numba compile a cached function again when a helper that it imports changes, and not only its own file."""

from pathlib import Path
from typing import Any

import numba
from numba.core import caching

from harness import sources

KERNELS = Path(__file__).resolve().parent
STAMP = "__source_stamp__"


class _WithHelpers:
    def __init__(self, function: Any, file: str) -> None:
        super().__init__(function, file)  # type: ignore[call-arg]
        self._function, self._file = function, Path(file)

    def get_source_stamp(self) -> str:
        module = self._function.__globals__
        if STAMP not in module:
            found = sources.reached_from([self._file], lambda path: KERNELS in path.parents)
            module[STAMP] = sources.digest(found.files.values())
        return module[STAMP]

    def get_disambiguator(self) -> str:
        """Compiled code names its module, and one file can be imported under two names."""
        return f"{self._function.__code__.co_firstlineno}-{sources.digest([self._function.__module__.encode()])[:4]}"


class GivenFolder(_WithHelpers, caching.UserProvidedCacheLocator):
    pass


class BesideSource(_WithHelpers, caching.InTreeCacheLocator):
    pass


class UsersFolder(_WithHelpers, caching.UserWideCacheLocator):
    pass


def install() -> None:
    """In numba's own order, unless the user has chosen locators."""
    own = [f"{__name__}.{each.__name__}" for each in (GivenFolder, BesideSource, UsersFolder)]
    others = ["IPythonCacheLocator", "ZipCacheLocator"]
    numba.config.CACHE_LOCATOR_CLASSES = numba.config.CACHE_LOCATOR_CLASSES or ",".join(own + others)
