"""File locks, and going on without them on a file system that has none."""

import errno
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

NO_LOCKS = {errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, errno.ENOTSUP}


@contextmanager
def locked(path: Path, on_wait: Callable[[], None] = lambda: None) -> Iterator[bool]:
    """Wait for the lock at `path` and hold it. Yield False, and hold nothing, if the file system has no locks.

    Stored files are written atomically, so without a lock two commands may repeat work but cannot tear a file.
    """
    if not _has_locks(path):
        yield False
        return
    lock = FileLock(path)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        on_wait()
        lock.acquire(poll_interval=1)
    try:
        yield True
    finally:
        lock.release()


def _has_locks(path: Path) -> bool:
    """Ask the file system itself. filelock may fall back to a marker file, which would outlast a killed job."""
    if sys.platform == "win32":
        return True
    import fcntl

    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            return error.errno not in NO_LOCKS
    return True
