"""The command that repeats a comparison: every series, with its tuning, pilots and controls."""

import json
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from harness.analysis.comparison import Comparison
from harness.experiments.planning.suite import ADHOC, ComparisonSpec
from harness.store.design import ALL_CONTROLS
from harness.store.record import Manifest, Record

ALWAYS = ("datasets", "models", "strategies", "seeds", "epochs", "device", "threads")
AXES = {"datasets": "dataset", "models": "model", "strategies": "strategy"}
WITHOUT_FLAG = (
    "lr_grid",
    "size_grid",
    "tune_epochs",
    "tune_trials",
    "tune_seeds",
    "untrained",
    "slice_events",
    "feature_bytes",
    "profile_steps",
    "tf32",
    "equal_replay",
)


def repeat_command(comparison: Comparison) -> str | None:
    """As flags. A suite that gives its strategies unlike settings is repeated by name."""
    sweep, named = comparison.sweep or Manifest(suite=""), comparison.listed
    settings = [_settings(run, tuned=bool(comparison.trials)) for run in named if run.status != "skipped"]
    if not settings:
        return None
    if all(each == settings[0] for each in settings):
        words = list(_flags(_described(comparison, named, settings[0])))
    else:
        words = [sweep.source or sweep.suite, *_flags(sweep.flags)]
    if sweep.machine and sweep.suite != (Path(sweep.source).stem if sweep.source else ADHOC):
        words += ["--name", sweep.suite]
    words += [word for path in sweep.plugins for word in ("--plugin", path)]
    return shlex.join(
        ["cascade-bench", "run", *words, *(["--data-dir", sweep.data_dir] if sweep.data_dir else [])]
    )


def _settings(run: Record, tuned: bool) -> dict[str, Any]:
    return run.options.settings.model_dump(mode="json", exclude={"lr"} if tuned else None)


def _described(comparison: Comparison, named: list[Record], settings: dict[str, Any]) -> dict[str, Any]:
    """The keys of a suite, without those that flags would set so anyway."""
    values = {
        "datasets": [comparison.dataset],
        "models": [comparison.model],
        "strategies": list(dict.fromkeys(run.strategy for run in named)),
        "seeds": 1 + max(run.seed for run in named if run.seed not in comparison.added),
        **settings,
        **comparison.design.model_dump(mode="json"),
        "target": comparison.given_target,
    }
    unset = ComparisonSpec(crossing=values["crossing"], controls=ALL_CONTROLS * values["tune"]).model_dump(
        mode="json"
    )
    unset["crossing"] = ComparisonSpec().crossing
    return {key: value for key, value in values.items() if key in ALWAYS or value != unset.get(key)}


def _flags(values: Mapping[str, Any]) -> Iterator[str]:
    for key, value in values.items():
        flag = key.replace("_", "-")
        if key == "controls" and value in ([], [*ALL_CONTROLS]):
            value = bool(value)
        if key in AXES:
            yield from (word for name in value for word in (f"--{AXES[key]}", name))
        elif key in WITHOUT_FLAG or isinstance(value, list) or value is None:
            yield from ("--set", f"{key}={json.dumps(value, separators=(',', ':'))}")
        elif isinstance(value, bool):
            yield f"--{flag}" if value else f"--no-{flag}"
        else:
            yield from (f"--{flag}", str(value))
