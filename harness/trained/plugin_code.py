"""Build a trained run's model or strategy again, from plugins whose code and inputs are as they were in training."""

import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from harness.errors import InputError
from harness.experiments import provenance
from harness.experiments.inputs import PluginReader
from harness.plugins import BUILT_IN
from harness.store.record import Plugin, Record

ACCEPT = "CASCADE_BENCH_ACCEPT_PLUGINS"
"""The environment variable that names the plugins which may be used although they have changed."""
SHIPPED = (f"{BUILT_IN}.baselines.prism", f"{BUILT_IN}.baselines.mspipe")
"""The built-in strategies that saved models need. Like built-in models, they may change with a release."""
Built = TypeVar("Built")


def rebuilt(record: Record, build: Callable[[str, dict[str, Any]], Built], stored: Plugin) -> Built:
    try:
        built = build(stored.name, stored.values)
    except InputError as error:
        raise InputError(f"{error} Give the file of a plugin of your own with --plugin.") from None
    if change := _change(record, stored.name, type(built)):
        problem = f"The plugin {stored.name} {change}. Its scores may not be those of the trained model."
        if stored.name not in os.environ.get(ACCEPT, "").split(","):
            raise InputError(
                f"{problem} Give the plugin and its inputs as they were in training, or train again. "
                f"If you know that the scores are not affected, set {ACCEPT}={stored.name}."
            )
        print(f"Warning: {problem}", file=sys.stderr)
    return built


def _change(record: Record, name: str, plugin: type) -> str | None:
    """Describe how a plugin differs from the plugin that was trained. The description follows the plugin's name."""
    if plugin.__module__ in SHIPPED:
        return None
    if change := PluginReader.of(plugin).change_in(record.inputs.get(name, [])):
        return change
    if name not in record.own_code:
        # Before 0.4.0, a record could lack the hash of a user's plugin too.
        was_built_in = record.own_logic is not None
        return (
            "was the built-in plugin in training" if was_built_in and provenance.own_files(plugin) else None
        )
    if record.own_code[name] == provenance.own_digest(plugin):
        return None
    if (record.own_logic or {}).get(name) == provenance.logic_digest(plugin):
        return None
    return "has other code than in training"
