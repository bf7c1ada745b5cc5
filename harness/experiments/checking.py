"""Run the contract checks on strategies and models, and tell each result."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import product
from multiprocessing.connection import wait
from pathlib import Path

from rich.console import Console
from rich.text import Text

from harness import sources
from harness.errors import InputError, RunError, describe
from harness.experiments import provenance
from harness.experiments.launch import limits
from harness.experiments.launch.launcher import POLL_SECONDS
from harness.experiments.launch.process import Ended, Parcel, Process
from harness.experiments.machine import this_machine
from harness.experiments.run.task import Send
from harness.kernels.engine import use_threads
from harness.options import expand_lists, parse_spec
from harness.plugins import DEFAULT_CUT, JOIN, Plugins
from harness.store.files import write_atomically
from harness.store.folders import Folders
from harness.strategy.combined import parts_of
from harness.strategy.hooks import near_misses
from harness.training import contract_check
from harness.training.clock import untimed
from harness.training.contract_check import ContractCheck

SMALL = "width=16,time_width=16,neighbours=4"
CHECKED_MODELS = (f"tgn:layers=2,{SMALL}", f"tgn:{SMALL}", f"tgat:{SMALL}", "jodie", "apan", "dysat")
"""A strategy is checked on the first that it applies to."""


class NotCheckable(InputError):
    """The strategy applies to none of the models that the check has."""


def all_pass(
    plugins: Plugins,
    pairs: list[tuple[str, str | None]],
    say: Callable[[str], None] = print,
    device: str = "cpu",
) -> bool:
    """Check every pair of a strategy and a model, with their lists expanded."""
    use_threads(1)
    pairs = [
        cell for spec, on in pairs for cell in product(expand_lists(spec), expand_lists(on) if on else [None])
    ]
    try:
        passed = [_check(plugins, *pair, say, device) for pair in pairs]
    except SystemExit as error:  # or the plugin would choose the command's exit status
        raise RunError(f"The plugin ended the check: {describe(error)}") from None
    return all(passed)


def device_here(wanted: str = "auto") -> str:
    """Return the device to check on. A cluster's login node may lack the GPU that the runs will have."""
    return "cuda" if wanted != "cpu" and this_machine().gpus else "cpu"


def failed_checks(
    plugins: Plugins,
    pairs: list[tuple[str, str | None]],
    folders: Folders,
    rerun: bool,
    console: Console,
    device: str,
) -> dict[tuple[str, str | None], list[str]]:
    """Check each pair of a strategy and a model apart, and return the lines of the check for each pair that fails.

    A pass is remembered in the results folder, and holds until the pair's code or the engine changes.
    """
    passed, failed = _passed_before(folders), {}
    for spec, model in dict.fromkeys(pairs):
        digest = _digest(plugins, spec, model, device)
        if digest in passed and not rerun:
            continue
        has_passed, lines = _check_in_view(plugins, spec, model, console, device)
        if has_passed:
            passed.add(digest)
        else:
            passed.discard(digest)
            failed[spec, model] = lines
        if passed or folders.passed_checks.exists():
            write_atomically(folders.passed_checks, json.dumps(sorted(passed)).encode())
    return failed


def _check_in_view(
    plugins: Plugins, spec: str, model: str | None, console: Console, device: str
) -> tuple[bool, list[str]]:
    """Return whether one pair passes, and the lines of its check. A terminal shows the latest line meanwhile."""
    console.print(f"Checking {spec} on {model}…" if model else f"Checking {spec}…")
    lines: list[str] = []
    with console.status("Starting") as status:

        def say(line: str) -> None:
            lines.append(line)
            status.update(Text(line.strip()))

        return all_pass_apart(plugins, [(spec, model)], say, device), lines


def _passed_before(folders: Folders) -> set[str]:
    with suppress(OSError, ValueError, TypeError):  # without a readable file, everything is checked again
        return {str(digest) for digest in json.loads(folders.passed_checks.read_bytes())}
    return set()


def _digest(plugins: Plugins, spec: str, model: str | None, device: str) -> str:
    """Hash all that a check's result depends on: the specs, the plugins' code, the engine and the check itself."""
    # No plugin is built here, since its constructor may be what hangs or crashes.
    parts = [DEFAULT_CUT, *JOIN.split(spec)]
    found: list[type | None] = [plugins.strategies.get(parse_spec(part)[0]) for part in parts]
    found += [plugins.models.get(parse_spec(each)[0]) for each in ([model] if model else CHECKED_MODELS)]
    classes = [plugin for plugin in found if plugin]
    described = [
        spec,
        model,
        provenance.plugin_digest(classes),
        provenance.engine_digest("tuned", device),
        device,
    ]
    checks = [sources.read(Path(file)) for file in (__file__, contract_check.__file__)]
    return sources.digest([json.dumps(described).encode(), *checks])


def all_pass_apart(
    plugins: Plugins, pairs: list[tuple[str, str | None]], say: Callable[[str], None], device: str
) -> bool:
    """Do what `all_pass` does in a process of its own. A plugin that stalls or crashes that process fails."""
    work = partial(limits.with_clock_reports, partial(_all_pass_and_report, plugins, pairs, device))
    process = Process(Parcel.of(work, plugins.files))
    watchdog, problem = limits.Watchdog(stall=limits.STALL_SECONDS), None
    try:
        while not problem:
            wait([process.connection], POLL_SECONDS)
            watchdog.look()
            for message in process.messages():
                match message:
                    case Ended(error=InputError() as error):
                        raise error
                    case Ended(value=passed, error=None):
                        return passed
                    case Ended(error=failure):
                        problem = str(failure)
                    case str():
                        say(message)
                    case _:
                        watchdog.hear(message)
            problem = problem or watchdog.overrun()
    finally:
        process.stop()
    say(f"  FAILED to finish the check: {problem}")
    return False


def _all_pass_and_report(
    plugins: Plugins, pairs: list[tuple[str, str | None]], device: str, send: Send
) -> bool:
    with untimed():
        try:
            return all_pass(plugins, pairs, send, device)
        except NotCheckable as error:
            send(str(error))
            return False


def _check(plugins: Plugins, spec: str, model: str | None, say: Callable[[str], None], device: str) -> bool:
    reasons = {
        m: plugins.strategy(spec).why_not(plugins.model(m).facts())
        for m in ([model] if model else CHECKED_MODELS)
    }
    model = next((m for m, reason in reasons.items() if not reason), None)
    if model is None:
        raise NotCheckable(
            f"{spec} cannot be checked: {next(iter(reasons.values()))} Name a model with --model."
        )
    say(f"{spec} on {model}")
    for part in parts_of(plugins.strategy(spec)):
        for warning in near_misses(type(part)):
            say(f"  Warning: {warning}")
    passed = True
    check = ContractCheck(plugins.model(model), partial(plugins.strategy, spec), device)
    for name, problem in check.results():
        say(f"  FAILED {name}: {problem}" if problem else f"  ok     {name}")
        passed &= not problem
    return passed
