"""Watch what Python code reads: files, folders, environment variables and outside programs.

An audit hook sees most of it. Python raises no audit event when a path is tested, a variable is read, a thread is
started or a loaded module is imported again, so those functions are wrapped while a watch lasts. No file is hashed
here, since a plugin's reads are on the clock.
"""

import importlib.util
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, wraps
from itertools import takewhile
from pathlib import Path
from stat import S_ISDIR, S_ISREG
from types import FrameType
from typing import Any, Literal, NamedTuple

from harness.sources import HARNESS, digest, installed_as

Action = Literal["read", "test", "list", "replace", "append", "get", "set", "unfollowed"]
"""`test` asks whether a path exists. `get` and `set` concern a variable."""

IMPORTING = ("importlib._bootstrap", "importlib._bootstrap_external")
MACHINERY = (
    *IMPORTING, "importlib.metadata", "inspect", "linecache", "tempfile",
    "numba", "llvmlite", "triton", "torch._dynamo", "torch._inductor",
)  # fmt: skip
"""Modules that import, inspect, compile or cache code. What they read is not read on behalf of their caller."""
SELF_CONFIGURING = ("torch", "numpy", "pandas", "pydantic", "harness.data", "harness.kernels")
"""The variables that these modules read are their own settings."""
PROGRAM, NETWORK = "starts another process", "uses the network"
UNFOLLOWED = {
    **dict.fromkeys(("subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn"), PROGRAM),
    **dict.fromkeys(("os.fork", "os.forkpty", "os.startfile"), PROGRAM),
    **dict.fromkeys(("socket.connect", "socket.sendto"), NETWORK),
}
"""By audit event: what a plugin does that brings in input which cannot be checked again."""
ON_PATH: dict[str, tuple[Action, int]] = {
    "os.listdir": ("list", 0),
    "os.scandir": ("list", 0),
    "os.mkdir": ("append", 0),
    "os.rename": ("replace", 1),
    "sqlite3.connect": ("read", 0),
    "ctypes.dlopen": ("read", 0),
}
"""By audit event: the action, and which argument is the path."""
EVENTS = frozenset({"open", "exec", "os.putenv", *UNFOLLOWED, *ON_PATH})
FOLDER, DEVICE = "folder", "device"
PYTHON = Path(os.__file__).parent
"""The folder of the standard library."""


class Access(NamedTuple):
    action: Action
    target: str
    """A path as the code gave it, a variable's name, or a value of UNFOLLOWED."""
    by: frozenset[str]
    """The source files of the calling functions."""


Log = dict[Access, Any]
"""Accesses in order, each with the state that its target was in the first time."""
AT_IMPORT: Log = {}
"""What was read while this process imported the plugins."""


class ReportedLog(Log):
    """A log that passes on each new entry at once, since its process may be killed before it can report."""

    def __init__(self, report: Callable[[Log], None]) -> None:
        self._report = report
        report(AT_IMPORT)

    def __setitem__(self, access: Access, state: Any) -> None:
        super().__setitem__(access, state)
        self._report({access: state})


class _Watch(NamedTuple):
    log: Log
    caller: FrameType
    """Frames outside this one, such as a script's call of `harness.run`, have no part in an access."""
    folder: Path
    threads: dict[object, frozenset[str]]
    """For each thread that was started during the watch: the source files that started it."""


_watches: list[_Watch] = []
_this_thread = threading.local()


@contextmanager
def watching(log: Log) -> Iterator[None]:
    """Add to `log` what is read during the block."""
    _add_audit_hook()
    with ExitStack() as undo:
        if not _watches:
            _wrap(undo, os, "stat", _on_test)
            _wrap(undo, os, "access", _on_test)
            for name in ("exists", "lexists", "isfile", "isdir"):  # on Windows, none of them calls os.stat
                _wrap(undo, os.path, name, _on_test)
            _wrap(undo, type(os.environ), "__getitem__", _on_variable)
            _wrap(undo, type(os.environ), "__iter__", _on_all_variables)
            _wrap(undo, importlib, "import_module", _on_import)
            _wrap(undo, threading.Thread, "start", _on_thread)
        caller = next(frame for frame in _stack() if _module(frame) not in (__name__, "contextlib"))
        _watches.append(_Watch(log, caller, Path.cwd(), {}))
        undo.callback(_watches.pop)
        yield


def stamp(path: Path) -> tuple[int, int, int] | str | None:
    """Return a file's size and times of change; or FOLDER, DEVICE, or None if nothing is at the path."""
    try:
        found = path.stat()
    except (OSError, ValueError):
        return None
    if S_ISREG(found.st_mode):
        return found.st_size, found.st_mtime_ns, found.st_ctime_ns
    return FOLDER if S_ISDIR(found.st_mode) else DEVICE


def listing(path: Path) -> frozenset[str] | None:
    try:
        return frozenset(each.name for each in path.iterdir()) - {"__pycache__"}
    except (OSError, ValueError):
        return None


def variable_digest(name: str) -> str | None:
    """Hash a variable's value, which may be a secret. Return None if the variable is not set."""
    value = os.environ.get(name)
    return None if value is None else digest([os.fsencode(f"{name}={value}")])


@cache
def _add_audit_hook() -> None:
    """An audit hook cannot be removed, so a process gets only one."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in EVENTS and _watches:
            _on_event(event, arguments)

    sys.addaudithook(hook)


def _wrap(undo: ExitStack, owner: Any, name: str, notice: Callable[..., None]) -> None:
    plain = getattr(owner, name)

    @wraps(plain)
    def wrapped(*arguments: Any, **keywords: Any) -> Any:
        if _watches:
            notice(*arguments, **keywords)
        return plain(*arguments, **keywords)

    for functions in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
        if plain in functions:  # shutil asks these sets what a function can do
            functions.add(wrapped)
            undo.callback(functions.discard, wrapped)
    setattr(owner, name, wrapped)
    undo.callback(setattr, owner, name, plain)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open":
        _on_open(arguments[0], arguments[2])
    elif event == "exec":
        _note_module(getattr(arguments[0], "co_filename", ""))
    elif event == "os.putenv":
        _note("set", os.fsdecode(arguments[0]), _callers())
    elif event in UNFOLLOWED:
        _note("unfollowed", UNFOLLOWED[event], _callers())
    else:
        action, place = ON_PATH[event]
        _note_path(action, arguments[place] or ".")


def _on_open(path: Any, flags: int) -> None:
    if isinstance(path, int):
        # multiprocessing and joblib start a worker without an audit event, and then open a pipe to the worker.
        if any(".popen_" in _module(frame) for frame in _frames()):
            _note("unfollowed", PROGRAM, _callers())
    elif flags & (os.O_TRUNC | os.O_EXCL):
        _note_path("replace", path)
    else:
        _note_path("append" if flags & os.O_WRONLY else "read", path)


def _on_test(path: Any = None, *_: Any, **__: Any) -> None:
    _note_path("test", path)


def _on_variable(_: object, name: Any) -> None:
    if isinstance(name, str | bytes):
        _note("get", os.fsdecode(name), _callers((*MACHINERY, *SELF_CONFIGURING)))


def _on_all_variables(_: object) -> None:
    _note("unfollowed", "reads all environment variables", _callers((*MACHINERY, *SELF_CONFIGURING)))


def _on_import(name: str, package: str | None = None) -> None:
    with suppress(ImportError, AttributeError, TypeError):  # the import itself reports a bad name
        name = importlib.util.resolve_name(name, package)
        if module := sys.modules.get(name):
            _note_module(getattr(module, "__file__", None) or "")
        else:  # the module may be missing now, and be put beside its importer later
            importer = next(frame for frame in _stack() if _module(frame) != __name__).f_code.co_filename
            if not _is_harness_or_python(importer):
                stem = Path(importer).parent.joinpath(*name.split("."))
                _note("test", f"{stem}.py", frozenset([importer]))


def _on_thread(thread: threading.Thread) -> None:
    _watches[-1].threads[thread] = _callers()


def _note_module(file: str) -> None:
    if file.endswith(".py"):
        _note("read", file, _callers(importing=True))


def _note_path(action: Action, path: Any) -> None:
    if not isinstance(path, str | bytes | os.PathLike):
        return
    # A file that tempfile makes for a plugin is the plugin's own output.
    if by := _callers(() if action == "replace" else MACHINERY):
        target = os.fsdecode(path)
        with suppress(OSError):
            if Path.cwd() != _watches[-1].folder:
                target = str(Path(target).absolute())
        _note(action, target, by)


def _note(action: Action, target: str, by: frozenset[str]) -> None:
    log, access = _watches[-1].log, Access(action, target, by)
    if not by or access in log:
        return
    _this_thread.is_noting = True
    try:
        if action == "get":
            log[access] = variable_digest(target)
        elif action == "list":
            log[access] = listing(Path(target))
        else:
            log[access] = stamp(Path(target)) if action in ("read", "test") else None
    finally:
        _this_thread.is_noting = False


def _callers(stop_at: tuple[str, ...] = MACHINERY, importing: bool = False) -> frozenset[str]:
    """Return the files of the calling functions, outwards up to one of the modules `stop_at`.

    The harness and the standard library are left out. With `importing`, the innermost import is passed through.
    """
    if getattr(_this_thread, "is_noting", False):
        return frozenset()
    files: set[str] = set()
    for frame in _frames():
        module = _module(frame)
        if _is_among(module, stop_at):
            if importing and module in IMPORTING and not files:
                continue
            return frozenset(files)
        if not _is_harness_or_python(file := frame.f_code.co_filename):
            files.add(file)
    return frozenset(files).union(_watches[-1].threads.get(threading.current_thread(), ()))


def _frames() -> Iterator[FrameType]:
    """Return the frames inside the current watch, innermost first."""
    caller = _watches[-1].caller
    return takewhile(lambda frame: frame is not caller, _stack())


def _stack() -> Iterator[FrameType]:
    frame = sys._getframe(1)  # noqa: SLF001
    while frame.f_back:
        yield frame
        frame = frame.f_back
    yield frame


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


@cache
def _is_among(module: str, packages: tuple[str, ...]) -> bool:
    return any(f"{module}.".startswith(f"{package}.") for package in packages)


@cache
def _is_harness_or_python(file: str) -> bool:
    is_standard = Path(file).is_relative_to(PYTHON) and not installed_as(Path(file))
    return is_standard or file.startswith(("<", f"{HARNESS}{os.sep}"))
