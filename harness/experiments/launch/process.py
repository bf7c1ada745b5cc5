"""Work in a process of its own, which no earlier work has touched and whose crash harms nothing else."""

import faulthandler
import multiprocessing
import os
import pickle
import signal
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from multiprocessing import forkserver, resource_tracker
from multiprocessing.connection import Connection
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import cloudpickle
import torch

from harness.errors import InputError, RunError, describe
from harness.experiments import reads
from harness.experiments.launch.keeper import keep
from harness.kernels.gpu.replays import EngineFailed
from harness.plugins import import_path

TRIAL_SECONDS = 60
OWN_SIGNALS = ("SIGSEGV", "SIGABRT", "SIGBUS", "SIGFPE", "SIGILL", "SIGTRAP")
"""The signals that a process brings on itself. Any other signal comes from outside."""


class Terminated(RunError):
    """The process was told to end, which says nothing against its work."""


class Crashed(RunError):
    """The process ended by its own doing before its work was done: it exited, aborted or made a bad access."""


class Parcel(NamedTuple):
    """A function on its way to another process, with the plugin files that it may refer to."""

    content: bytes
    plugin_files: Sequence[Path]

    @classmethod
    def of(cls, work: Callable[..., Any], plugin_files: Sequence[Path]) -> "Parcel":
        try:
            return cls(cloudpickle.dumps(work), plugin_files)
        except (TypeError, pickle.PicklingError) as error:
            raise InputError(f"A plugin or dataset cannot be sent to a run's own process: {error}.") from None

    def open(self) -> Any:
        with reads.watching(reads.AT_IMPORT):
            for path in self.plugin_files:
                import_path(path)
            return pickle.loads(self.content)


class Ended(NamedTuple):
    """A process's last message."""

    value: Any = None
    error: InputError | RunError | None = None


class Process:
    """Calls the parcel's function with one that sends messages back.

    Neither the process nor any that it starts outlives this one, or a call of `stop`. See `keeper`.
    """

    def __init__(self, parcel: Parcel, environment: Mapping[str, str] | None = None) -> None:
        context = _context(os.getpid())
        work = pickle.dumps(partial(_serve, parcel, {**os.environ, **(environment or {})}))
        start_method = "fork" if context.get_start_method() == "forkserver" else "spawn"
        self.connection, messages = context.Pipe(duplex=False)
        self._orders, orders = context.Pipe()
        with messages, orders:
            self._keeper = _started(context, keep, work, start_method, messages, orders)

    def messages(self, wait: bool = False) -> Iterator[Any]:
        """Those that have arrived; with `wait`, all up to `Ended`."""
        while wait or self.connection.poll():
            try:
                message = self.connection.recv()
            except (EOFError, OSError):
                message = Ended(error=_death(self._exit_status()))
            yield message
            if isinstance(message, Ended):
                return

    def stop(self) -> None:
        with suppress(OSError):  # the keeper may have ended already
            self._orders.send("stop")
        self._keeper.join()
        self._orders.close()
        self.connection.close()

    def _exit_status(self) -> int:
        try:
            return self._orders.recv()
        except (EOFError, OSError):  # the keeper itself was killed
            self._keeper.join()
            return self._keeper.exitcode


def _started(context: Any, target: Callable[..., Any], *arguments: Any) -> Any:
    process = context.Process(target=target, args=arguments, daemon=False)
    # multiprocessing imports the main module again, which would run a user's script a second time.
    main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    # A pool's worker is daemonic, and so may have no children, which it would orphan. A keeper ends with its parent.
    current = multiprocessing.current_process()
    was_daemonic, current.daemon = current.daemon, False
    try:
        with _start_up_environment():
            process.start()
    finally:
        sys.modules["__main__"], current.daemon = main, was_daemonic
    return process


@contextmanager
def _start_up_environment() -> Iterator[None]:
    """Set what a new Python must know before it imports anything.

    It imports from where this process does, and never from the current folder, which may hold a user's random.py.
    """
    before = dict(os.environ)
    os.environ.update(PYTHONSAFEPATH="1", PYTHONPATH=os.pathsep.join(filter(None, sys.path)))
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


def start_server() -> bool:
    """Start the server that runs are forked from, and do not wait for its imports. Return whether there is a server."""
    if sys.platform != "linux":
        return False
    forkserver.set_forkserver_preload(["harness.experiments.launch.preload"])
    # Ctrl-C reaches the server too, while it is still importing. Slurm sends SIGTERM to all processes of a job
    # that it preempts; where this process outlives that in order to be requeued, so must its runs.
    held = {signal.SIGINT} | ({signal.SIGTERM} if callable(signal.getsignal(signal.SIGTERM)) else set())
    with _start_up_environment():
        resource_tracker.ensure_running()
        before = signal.pthread_sigmask(signal.SIG_BLOCK, held)
        try:
            forkserver.ensure_running()
        except ChildProcessError:
            return False
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)
    return True


@cache
def _context(pid: int) -> Any:
    """A server that has only imported the libraries saves each process seconds.

    CUDA does not survive a fork, so the server must never have started it. One trial shows whether an import did.
    The answer is cached by `pid`, since a process that was forked from this one cannot use this one's server.
    """
    if start_server():
        context = multiprocessing.get_context("forkserver")
        if not torch.cuda.is_available():
            return context
        trial = _started(context, _start_cuda)
        trial.join(TRIAL_SECONDS)
        if trial.exitcode == 0:
            return context
        trial.kill()
    return multiprocessing.get_context("spawn")


def _start_cuda() -> None:
    try:
        torch.zeros(1, device="cuda").item()
    except Exception as error:
        sys.exit(f"Each run will start Python afresh, as a forked one cannot use CUDA: {error}")


def _death(status: int) -> RunError:
    """Return the error that describes a process which ended with this status, and left no result."""
    if status >= 0:
        return Crashed(f"The process ended with status {status}.")
    ended = f"The process was ended by signal {-status} ({signal.strsignal(-status)})"
    if any(-status == getattr(signal, name, None) for name in OWN_SIGNALS):
        return Crashed(f"{ended}.")
    if -status == signal.SIGKILL:
        return RunError(f"{ended}, as it is when the machine runs out of memory.")
    return Terminated(f"{ended}.")


def _serve(parcel: Parcel, environment: Mapping[str, str], connection: Connection) -> None:
    os.environ.clear()
    os.environ.update(environment)
    faulthandler.enable()
    multiprocessing.set_start_method(None, force=True)  # or numba's lock would be reported as leaked
    try:
        ended = Ended(parcel.open()(connection.send))
    except EngineFailed as error:
        ended = Ended(error=error)
    except Exception as error:
        ended = Ended(error=(InputError if isinstance(error, InputError) else RunError)(describe(error)))
    sys.stdout.flush()
    connection.send(ended)
