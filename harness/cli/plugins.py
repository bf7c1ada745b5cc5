"""`cascade-bench list`, `new` and `check`."""

import inspect
from collections.abc import Collection
from functools import partial
from pathlib import Path
from string import Template
from typing import Annotated

import typer
from typer import Argument, Option

from harness.cli.common import PluginFiles, find_plugins
from harness.errors import InputError
from harness.experiments.planning.suite import built_in_suites
from harness.kernels.engine import use_threads
from harness.options import Options, spelt
from harness.plugins import DEFAULT_CUT, NAME, Plugins
from harness.strategy.contract import Strategy
from harness.training.contract_check import ContractCheck

SMALL = "width=16,time_width=16,neighbours=4"
CHECKED_MODELS = (f"tgn:layers=2,{SMALL}", f"tgn:{SMALL}", f"tgat:{SMALL}", "jodie", "apan", "dysat")
"""A strategy is checked on the first that it applies to."""
SCAFFOLD = Template('''"""The $name strategy. Verify it with `cascade-bench check`."""

from pydantic import PositiveInt

from harness import Epoch, Strategy


class $title(Strategy):
    """Start with small batches, and enlarge them each epoch."""

    name = "$name"
    size: PositiveInt = 300
    """Events per step in the first epoch. Set it with --strategy $name:size=200."""

    def begin_epoch(self, epoch: Epoch) -> None:
        self._size = self.size * (epoch.number + 1)

    def next_end(self, start: int) -> int:
        return start + self._size
''')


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


def new(name: Annotated[str, Argument(help="The strategy's name.")]) -> None:
    """Write a working strategy to start from: NAME.py in baselines/ if there is one, else here."""
    if not NAME.fullmatch(name):
        raise InputError(f"{name!r} is no name for a strategy: use a letter, then letters, digits, - and _.")
    found = Path("baselines").is_dir()
    path = Path("baselines" if found else "", f"{name}.py")
    if path.exists() or name in find_plugins(None).strategies:
        raise InputError(f"{path if path.exists() else f'A strategy named {name!r}'} already exists.")
    title = "".join(part.title() for part in name.replace("-", "_").split("_")) + "Batches"
    path.write_text(SCAFFOLD.substitute(name=name, title=title), encoding="utf-8")
    print(f"Wrote {path}. Next:\n  cascade-bench check {path}")
    print(f"  cascade-bench run {'' if found else f'--plugin {path} '}--strategy fixed --strategy {name}")


def check(
    target: Annotated[
        str | None, Argument(help="A plugin's file, or a strategy's spec.", metavar="FILE")
    ] = None,
    strategy: Annotated[
        list[str] | None, Option(help="Check these specs, and not the file's defaults.")
    ] = None,
    model: Annotated[str | None, Option(help="The model to check strategies on.")] = None,
    plugin: PluginFiles = None,
) -> None:
    """Verify that a plugin trains every event in order, resets, repeats, restores and is causal."""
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
    if not all([_check(plugins, *pair) for pair in pairs]):  # noqa: C419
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
    passed = True
    for name, problem in ContractCheck(plugins.model(model), partial(plugins.strategy, spec)).results():
        print(f"  FAILED {name}: {problem}" if problem else f"  ok     {name}")
        passed &= not problem
    return passed
