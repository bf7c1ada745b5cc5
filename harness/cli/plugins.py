"""`cascade-bench list` and `check`."""

import inspect
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from harness.cli.common import PluginFiles, find_plugins
from harness.errors import InputError


def list_plugins(plugin: PluginFiles = None) -> None:
    """Show the strategies and models with their options, and the suites."""
    from harness.experiments.planning.suite import built_in_suites
    from harness.strategy.contract import Strategy

    plugins = find_plugins(plugin)
    for heading, known in (("Strategies", plugins.strategies), ("Models", plugins.models)):
        print(heading)
        shared = Strategy.model_fields if known is plugins.strategies else {}
        for name in sorted(known):
            print(f"  {name}: {inspect.cleandoc(known[name].__doc__ or '').partition(chr(10))[0]}")
            _print_options(known[name].model_fields, left_out=shared)
        if shared:
            print("  every strategy:")
            _print_options(shared)
    print("Suites")
    print(f"  {', '.join(built_in_suites())}")


def _print_options(fields: Mapping[str, Any], left_out: Collection[str] = ()) -> None:
    from harness.options import spelt

    for option, field in fields.items():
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
    from harness.experiments.checking import all_pass, device_here
    from harness.plugins import DEFAULT_CUT
    from harness.strategy.contract import Strategy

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
    if not all_pass(plugins, pairs, device=device_here()):
        raise typer.Exit(1)
