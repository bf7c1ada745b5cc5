"""The command that repeats a comparison: every series, with its tuning, pilots and controls."""

import json
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from harness.analysis.tuning import fixed_size
from harness.experiments.planning.design import ALL_CONTROLS
from harness.experiments.planning.suite import Comparison
from harness.report.groups import Group
from harness.store.record import Manifest, Record

ALWAYS = ("datasets", "models", "strategies", "seeds", "epochs", "device", "threads")
AXES = {"datasets": "dataset", "models": "model", "strategies": "strategy"}
WITHOUT_FLAG = (
    "lr_grid",
    "size_grid",
    "tune_epochs",
    "tune_trials",
    "untrained",
    "slice_events",
    "feature_bytes",
    "profile_steps",
    "tf32",
    "equal_replay",
)


def repeat_command(group: Group) -> str | None:
    """As flags. A suite that gives its strategies unlike settings is repeated by name."""
    sweep, named = group.sweep or Manifest(suite=""), group.listed
    settings = [_settings(run, tuned=bool(group.trials)) for run in named if run.status != "skipped"]
    if not settings:
        return None
    if all(each == settings[0] for each in settings):
        words = list(_flags(_described(group, named, settings[0])))
    else:
        words = [sweep.source or sweep.suite, *_flags(sweep.flags)]
    words += [word for path in sweep.plugins for word in ("--plugin", path)]
    return shlex.join(
        ["cascade-bench", "run", *words, *(["--data-dir", sweep.data_dir] if sweep.data_dir else [])]
    )


def _settings(run: Record, tuned: bool) -> dict[str, Any]:
    """A record with no word on them drew its negatives from the training events, and scaled nothing."""
    own = {"train_negatives": "training", "scale": False, **run.options["settings"]}
    return {key: value for key, value in own.items() if not (tuned and key == "lr")}


def _described(group: Group, named: list[Record], settings: dict[str, Any]) -> dict[str, Any]:
    """The keys of a suite, without those that flags would set so anyway."""
    values = {
        "datasets": [group.dataset],
        "models": [group.model],
        "strategies": list(dict.fromkeys(run.strategy for run in named)),
        "seeds": 1 + max(run.seed for run in named if run.seed not in group.added),
        **settings,
        **(group.design.model_dump(mode="json") if group.design else _design_shown_by_runs(group)),
        "target": group.given_target,
    }
    unset = Comparison(crossing=values["crossing"], controls=ALL_CONTROLS * values["tune"]).model_dump(
        mode="json"
    )
    unset["crossing"] = Comparison().crossing
    return {key: value for key, value in values.items() if key in ALWAYS or value != unset.get(key)}


def _design_shown_by_runs(group: Group) -> dict[str, Any]:
    kinds = {run.control.kind for runs in group.runs.values() for run in runs if run.control}
    sizes = sorted(set(filter(None, map(fixed_size, group.trials))))
    kinds |= {"best"} if len(sizes) > 1 else set()
    design = {
        "crossing": "held",
        "tune": bool(group.trials),
        "controls": [k for k in ALL_CONTROLS if k in kinds],
    }
    if group.trials:
        rates = sorted({trial.lr for trial in group.trials})
        epochs = group.trials[0].options["settings"]["epochs"]
        design |= {
            "lr_grid": rates,
            "tune_trials": len(rates),
            "size_grid": sizes or None,
            "tune_epochs": epochs,
        }
    return design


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
