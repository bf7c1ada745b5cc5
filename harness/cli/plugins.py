"""`cascade-bench list` and `check`."""

import inspect
from collections.abc import Collection
from functools import partial
from itertools import product
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from harness.cli.common import PluginFiles, find_plugins
from harness.errors import InputError, RunError, describe
from harness.experiments.planning.suite import built_in_suites
from harness.kernels.engine import use_threads
from harness.options import Options, expand_lists, spelt
from harness.plugins import DEFAULT_CUT, Plugins
from harness.strategy.combined import parts_of
from harness.strategy.contract import Strategy
from harness.strategy.hooks import near_misses
from harness.training.contract_check import ContractCheck

SMALL = "width=16,time_width=16,neighbours=4"
CHECKED_MODELS = (f"tgn:layers=2,{SMALL}", f"tgn:{SMALL}", f"tgat:{SMALL}", "jodie", "apan", "dysat")
"""A strategy is checked on the first that it applies to."""


def list_plugins(plugin: PluginFiles = None) -> None:
    """Show the strategies and models with their options, and the suites."""
    plugins = find_plugins(plugin)
    for heading, known in (("Strategies", plugins.strategies), ("Models", plugins.models)):
        print(heading)
        for name in sorted(known):
            print(f"  {name}: {inspect.cleandoc(known[name].__doc__ or '').partition(chr(10))[0]}")
            _print_options(known[name], Strategy.model_fields.keys() if known is plugins.strategies else ())
        if known is plugins.strategies:
            print("  every strategy:")
            _print_options(Strategy, ())
    print("Suites")
    print(f"  {', '.join(built_in_suites())}")


def _print_options(owner: type[Options], left_out: Collection[str]) -> None:
    for option, field in owner.model_fields.items():
        if option not in left_out:
            setting = (
                option
                if field.is_required()
                else f"{option}={spelt(field.get_default(call_default_factory=True))}"
            )
            print(f"      {setting:20} {field.description or ''}".rstrip())


def check(
    target: Annotated[
        str | None, Argument(help="A plugin's file, or a strategy such as orca:budget=40.", metavar="FILE")
    ] = None,
    strategy: Annotated[
        list[str] | None,
        Option(help="Check the strategy with these options, as in mine:size=50. Repeat for more."),
    ] = None,
    model: Annotated[
        str | None, Option(help="The model to check on; by default a small one that the strategy applies to.")
    ] = None,
    plugin: PluginFiles = None,
) -> None:
    """Verify that a plugin trains every event in order, resets, repeats, restores, and never reads the future."""
    plugins, pairs = find_plugins(plugin), [(spec, model) for spec in strategy or ()]
    if target and (target.endswith(".py") or Path(target).is_file()):
        found = plugins.add_file(Path(target))
        pairs = pairs or [
            (p.name, model) if issubclass(p, Strategy) else (DEFAULT_CUT, p.name) for p in found
        ]
    elif target:
        pairs.append((target, model))
    if not pairs:
        raise InputError("Name a plugin's file, or a strategy, to check.")
    use_threads(1)
    pairs = [
        cell for spec, on in pairs for cell in product(expand_lists(spec), expand_lists(on) if on else [None])
    ]
    try:
        passed = [_check(plugins, *pair) for pair in pairs]
    except SystemExit as error:  # or the plugin would choose the command's exit status
        raise RunError(f"The plugin ended the check: {describe(error)}") from None
    if not all(passed):
        raise typer.Exit(1)


def _check(plugins: Plugins, spec: str, model: str | None) -> bool:
    reasons = {
        m: plugins.strategy(spec).why_not(plugins.model(m).facts())
        for m in ([model] if model else CHECKED_MODELS)
    }
    model = next((m for m, reason in reasons.items() if not reason), None)
    if model is None:
        raise InputError(
            f"{spec} cannot be checked: {next(iter(reasons.values()))} Name a model with --model."
        )
    print(f"{spec} on {model}")
    for part in parts_of(plugins.strategy(spec)):
        for warning in near_misses(type(part)):
            print(f"  Warning: {warning}")
    passed = True
    for name, problem in ContractCheck(plugins.model(model), partial(plugins.strategy, spec)).results():
        print(f"  FAILED {name}: {problem}" if problem else f"  ok     {name}")
        passed &= not problem
    return passed
