"""Tells whoever keeps time when a kernel is being compiled, or loaded from a cache. That may come in any step."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from numba.core import event

NUMBA, OTHER = "numba:compiler_lock", "harness:compiling"


def announced() -> AbstractContextManager[None]:
    """For any compiler but numba, which announces itself."""
    return event.trigger_event(OTHER)


@contextmanager
def watched(tell: Callable[[bool], None]) -> Iterator[None]:
    """`tell` gets true when a compilation begins, and false when it ends."""
    listener = _Outermost(tell)
    with event.install_listener(NUMBA, listener), event.install_listener(OTHER, listener):
        yield


class _Outermost(event.Listener):
    def __init__(self, tell: Callable[[bool], None]) -> None:
        self._tell, self._depth = tell, 0

    def on_start(self, _: event.Event) -> None:
        self._depth += 1
        if self._depth == 1:
            self._tell(True)

    def on_end(self, _: event.Event) -> None:
        self._depth -= 1
        if self._depth == 0:
            self._tell(False)
