"""Run the contract checks on strategies and models, and tell each result."""

from collections.abc import Callable
from functools import partial
from itertools import product

from harness.errors import InputError, RunError, describe
from harness.kernels.engine import use_threads
from harness.options import expand_lists
from harness.plugins import Plugins
from harness.strategy.combined import parts_of
from harness.strategy.hooks import near_misses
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
