"""The parent of a run's process. It ends the run and all that the run started, whatever the run is doing.

The keeper runs no plugin's code, so it acts even while the run holds the GIL. It imports no large library either.
"""

import ctypes
import multiprocessing
import os
import pickle
import signal
import sys
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any

import psutil

POLL_SECONDS = 0.5
PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36


def keep(work: bytes, start_method: str, messages: Connection, orders: Connection) -> None:
    """Call the pickled function `work` with `messages` in a new process, and send its exit status over `orders`.

    The process and its descendants are killed once it has ended, or `orders` has a message or has been closed.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the sweep too, which stops the run
    _set_on_linux(PR_SET_CHILD_SUBREAPER, 1)  # orphans stay among the descendants, even in a new session
    context: Any = multiprocessing.get_context(start_method)
    worker = context.Process(target=_work, args=(work, messages))
    worker.start()
    messages.close()
    # The keeper must outlast a signal to the sweep's whole process group, or to all processes of a Slurm job.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if sys.platform != "win32":
        os.setpgid(0, 0)
    # A process that the worker forked holds the sentinel open, so the worker is also polled.
    while worker.is_alive() and not orders.poll():
        if worker.sentinel in wait([orders, worker.sentinel], POLL_SECONDS):
            wait([orders], 0.01)  # the sentinel closes a moment before the process has ended
    descendants = psutil.Process().children(recursive=True)
    worker.kill()
    worker.join()
    _kill(descendants)
    while descendants := psutil.Process().children(recursive=True):
        if not _kill(descendants):
            break
    with suppress(OSError):
        orders.send(worker.exitcode)


def _work(work: bytes, messages: Connection) -> None:
    _set_on_linux(PR_SET_PDEATHSIG, 9)  # SIGKILL, in case the keeper itself is killed
    pickle.loads(work)(messages)


def _kill(processes: list[psutil.Process]) -> bool:
    """Kill the processes, and return whether any has ended. One may be another user's, or be stuck in the kernel."""
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
    ended, _ = psutil.wait_procs(processes, timeout=5)
    return bool(ended)


def _set_on_linux(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))
