"""Join the results of several folders, where their runs are comparable."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from harness.analysis.comparison import Comparison
from harness.errors import InputError
from harness.options import spelt
from harness.store.record import Record


def named_alike(folders: Sequence[list[Comparison]]) -> list[list[Comparison]]:
    """Give data with the same content one name in all folders: the name that it has in the first."""
    names: dict[str, str] = {}
    found = []
    for comparisons in folders:
        found.append([replace(each, dataset=names.get(_content(each), each.dataset)) for each in comparisons])
        names = {_content(each): each.dataset for each in found[-1]} | names
    return found


def joined(folders: Mapping[str, list[Comparison]]) -> list[Comparison]:
    """Join the comparisons that have the same dataset, model, protocol and engine. `folders` has them by folder.

    Where two folders hold the same strategy and seed, the first folder's run counts.
    """
    found: dict[str, tuple[str, Comparison]] = {}
    contents: dict[tuple[str, int | None], tuple[str, dict[str, str]]] = {}
    for folder, comparisons in folders.items():
        for later in comparisons:
            data = later.dataset, later.all_runs[0].options.settings.random_edge_features
            where, events = contents.setdefault(data, (folder, own := {"the events": _content(later)}))
            _require_equal(events, own, later.dataset, where, folder)
            where, first = found.setdefault(later.name, (folder, later))
            if first is not later:
                found[later.name] = where, _merged(first, later, where, folder)
    return [comparison for _, comparison in found.values()]


def _content(comparison: Comparison) -> str:
    return (comparison.all_runs[0].data.get("sha256") or "")[:16] or comparison.dataset


def _conditions(comparison: Comparison) -> dict[str, Any]:
    """All that must be equal for the times of two comparisons to stand in one table."""
    run = comparison.first(comparison.baseline)
    fixed_target = comparison.given_targets or comparison.pilots
    targets = ", ".join(f"{goal.target:.6g}" for goal in comparison.goals)
    return {
        "the hardware": " and ".join(str(name) for name in map(run.hardware.get, ("cpu", "gpu")) if name),
        "the version of torch": run.versions.get("torch"),
        "the rule for events with equal times": "the earlier one" if run.earlier_tie_rule else "today's",
        "the node memory in evaluation": "replayed" if run.replayed_memory else "from training",
        "the harness's training code": run.code.get("engine"),
        **run.options.settings.model_dump(mode="json", exclude={"lr", "slice_events"}),
        "the fused network": "off" if run.options.unfused else "allowed",
        "what rules out CUDA graphs": run.options.rivals_need,
        "crossing": comparison.crossing,
        "the target": targets if fixed_target else "set by the baseline's runs",
    }


def _choices(run: Record) -> dict[str, Any]:
    return {
        "lr": run.lr,
        "the choice of the tuning": run.chosen,
        "the plugin's code": run.code.get("plugins"),
    }


def _inputs(runs: Sequence[Record]) -> dict[str, str | None]:
    """Return the hash of each file, folder and variable that the runs' plugins read."""
    return {
        f"{plugin}'s input {each.name}": each.digest
        for run in runs
        for plugin, inputs in run.inputs.items()
        for each in inputs
    }


def _require_equal(first: Mapping[str, Any], later: Mapping[str, Any], what: str, *folders: str) -> None:
    if differences := [
        f"{key} ({spelt(first[key])} against {spelt(later[key])})"
        for key in first
        if first[key] != later[key]
    ]:
        raise InputError(
            f"{' and '.join(folders)} cannot be reported as one. Their runs of {what} differ in "
            f"{', '.join(differences)}. Report the folders apart, or select other rows with --dataset and --model."
        )


def _merged(first: Comparison, later: Comparison, *folders: str) -> Comparison:
    if first.workload:  # each of the benchmark's entries is compared with the reference that ran beside it
        added = {name: own for name, own in later.runs.items() if name not in first.runs}
        return replace(first, runs=first.runs | added, references=first.references | later.references)
    cell = f"{first.model} on {first.dataset}"
    _require_equal(_conditions(first), _conditions(later), cell, *folders)
    runs = dict(first.runs)
    for series, own in later.runs.items():
        name = next((name for name in first.runs if first.method(name) == later.method(series)), series)
        if known := runs.get(name, []):
            _require_equal(_choices(known[0]), _choices(own[0]), f"{name} with {cell}", *folders)
            ours, theirs = _inputs(known), _inputs(own)
            shared = {key: digest for key, digest in ours.items() if key in theirs}
            _require_equal(shared, theirs, f"{name} with {cell}", *folders)
        runs[name] = known + [run for run in own if run.seed not in {each.seed for each in known}]
    tuned = {trial.strategy for trial in first.trials}
    return replace(
        first,
        runs=dict(sorted(runs.items(), key=lambda item: item[1][0].control is not None)),
        trials=first.trials + [trial for trial in later.trials if trial.strategy not in tuned],
        command=" && ".join(filter(None, [first.command, later.command])) or None,
        from_several_folders=True,
    )
