"""Run the contract checks on strategies and models, and tell each result."""

from collections.abc import Callable
from functools import partial
from itertools import product
from multiprocessing.connection import wait

from harness.errors import InputError, RunError, describe
from harness.experiments.launch import limits
from harness.experiments.launch.launcher import POLL_SECONDS
from harness.experiments.launch.process import Ended, Parcel, Process
from harness.experiments.run.task import Send
from harness.kernels.engine import use_threads
from harness.options import expand_lists
from harness.plugins import Plugins
from harness.strategy.combined import parts_of
from harness.strategy.hooks import near_misses
from harness.training.clock import untimed
from harness.training.contract_check import ContractCheck

SMALL = "width=16,time_width=16,neighbours=4"
CHECKED_MODELS = (f"tgn:layers=2,{SMALL}", f"tgn:{SMALL}", f"tgat:{SMALL}", "jodie", "apan", "dysat")
"""A strategy is checked on the first that it applies to."""


def all_pass(
    plugins: Plugins, pairs: list[tuple[str, str | None]], say: Callable[[str], None] = print
) -> bool:
    """Check every pair of a strategy and a model, with their lists expanded."""
    use_threads(1)
    pairs = [
        cell for spec, on in pairs for cell in product(expand_lists(spec), expand_lists(on) if on else [None])
    ]
    try:
        passed = [_check(plugins, *pair, say) for pair in pairs]
    except SystemExit as error:  # or the plugin would choose the command's exit status
        raise RunError(f"The plugin ended the check: {describe(error)}") from None
    return all(passed)


def all_pass_apart(plugins: Plugins, pairs: list[tuple[str, str | None]], say: Callable[[str], None]) -> bool:
    """Do what `all_pass` does in a process of its own. A plugin that stalls or crashes that process fails."""
    work = partial(limits.with_clock_reports, partial(_all_pass_and_report, plugins, pairs))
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


def _all_pass_and_report(plugins: Plugins, pairs: list[tuple[str, str | None]], send: Send) -> bool:
    with untimed():
        return all_pass(plugins, pairs, send)


def _check(plugins: Plugins, spec: str, model: str | None, say: Callable[[str], None]) -> bool:
    reasons = {
        m: plugins.strategy(spec).why_not(plugins.model(m).facts())
        for m in ([model] if model else CHECKED_MODELS)
    }
    model = next((m for m, reason in reasons.items() if not reason), None)
    if model is None:
        raise InputError(
            f"{spec} cannot be checked: {next(iter(reasons.values()))} Name a model with --model."
        )
    say(f"{spec} on {model}")
    for part in parts_of(plugins.strategy(spec)):
        for warning in near_misses(type(part)):
            say(f"  Warning: {warning}")
    passed = True
    for name, problem in ContractCheck(plugins.model(model), partial(plugins.strategy, spec)).results():
        say(f"  FAILED {name}: {problem}" if problem else f"  ok     {name}")
        passed &= not problem
    return passed
