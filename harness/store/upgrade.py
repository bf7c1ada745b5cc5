"""Bring the records, manifests and suites of earlier releases up to date. No other module knows what those lacked.

The files themselves are never changed: they are upgraded each time that they are read.
"""

import hashlib
import re
from collections.abc import Mapping
from typing import Any

from harness.store.command import run_command
from harness.store.settings import plain_size

Content = dict[str, Any]
SETTINGS_OF_0_1_0 = {"train_negatives": "training", "scale": False}
BATCHING_RULES_OF_0_1_0 = ("fixed", "cascade")
"""Its built-in strategies that are known to change nothing but the batch boundaries."""
UNCHANGED_PROTOCOLS = ("dyglib", "tgl", "tgb")
"""They treat equal times as they did before 0.3.0."""
SUCCESSORS = {
    "college-tgn": "college-tgn2",
    "college-apan": "wikipedia-apan",
    "bitcoin-tgn": "email-tgn",
    "bitcoin-tgn2": "college-tgn2",
    "bitcoin-tgat": "college-tgat",
}
"""The workloads of the benchmark's version 1 that version 2 lacks, each with the nearest that it has."""


def upgrade_record(record: Content) -> Content:
    """Return a record's JSON with every field that today's records have."""
    options = record["options"]
    if "scale" not in options["settings"]:
        options["settings"] = SETTINGS_OF_0_1_0 | options["settings"]
        record["data"]["keeps_zero_features"] = True
    if record.get("only_cuts") is None:
        parts = options["strategy"]
        record["only_cuts"] = all(p["name"] in BATCHING_RULES_OF_0_1_0 and not p["refresh"] for p in parts)
    record.setdefault("earlier_tie_rule", record["protocol"] not in UNCHANGED_PROTOCOLS)
    record.setdefault("replayed_memory", True)
    record.setdefault("not_finite", "try a lower learning rate" in (record.get("reason") or ""))
    if "content" not in (data := record["data"]):  # a copy of the events was then named after the dataset
        facts = (record["dataset"], *(data[key] for key in ("sha256", "naming") if key in data))
        data["content"] = hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
    return record


def upgrade_manifest(manifest: Content, records: Mapping[str, Content] = {}) -> Content:
    """Return a manifest's JSON with its command and every run's design. `records` are its upgraded records, by ID."""
    comparisons: dict[tuple[str, ...], list[Content]] = {}
    for record in records.values():
        comparisons.setdefault(_cell(record), []).append(record)
    if scoring := manifest.get("scoring"):
        scoring.pop("compare", None)
    for each in [*manifest["runs"], *(scoring["benchmark"]["workloads"] if scoring else ())]:
        if target := each.pop("target", None):  # before 0.4.0 a workload had a single target
            each["targets"] = [target]
    for entry in manifest["runs"]:
        if entry.get("design") is None:
            beside = comparisons[_cell(records[entry["id"]])] if entry["id"] in records else []
            entry |= {"design": _design_shown_by(beside), "tuned_for_accuracy": True}
        entry["design"].setdefault("tune_seeds", 1 if entry["design"].get("tune") else None)
        entry.setdefault("tuned_for_accuracy", entry["design"].get("crossing") == "first")
    for report in manifest.get("plugin_reports", ()):
        if has_earlier_claims(report.get("paper")):
            del report["paper"]
    if "command" not in manifest:
        # 0.1.0 did not store what was asked for, and `harness.run` calls its first DataFrame data-1.
        flags = manifest.get("flags", {})
        has_objects = any(re.fullmatch(r"data-\d+", name) for name in flags.get("datasets", ()))
        is_known = (flags or manifest.get("source")) and not has_objects
        manifest["command"] = run_command(manifest) if is_known else None
    return manifest


def has_earlier_claims(paper: Any) -> bool:
    """Return whether a plugin's paper is in the form of 0.3.0, whose claims name no suite and cannot be converted."""
    claims = paper.get("claims") if isinstance(paper, dict) else None
    return isinstance(claims, list) and any(
        isinstance(claim, dict) and "measure" in claim for claim in claims
    )


def upgrade_suite(suite: Content) -> Content:
    """Return a suite's keys without `compare`. Before 0.4.0, it asked for tables that every score now has."""
    if "entries" in suite:
        suite.pop("compare", None)
    return suite


def _cell(record: Content) -> tuple[str, ...]:
    return tuple(record[key] for key in ("dataset", "model", "protocol", "engine"))


def _design_shown_by(records: list[Content]) -> Content:
    """Manifests of 0.1.0 have no design, so it is read off the trials and the controls that ran."""
    trials = [record["options"] for record in records if record["role"] == "tuning"]
    sizes = sorted({size for trial in trials if (size := plain_size(trial["strategy"]))})
    kinds = {record["control"]["kind"] for record in records if record.get("control")}
    kinds |= {"best"} if len(sizes) > 1 else set()
    design: Content = {"controls": [kind for kind in ("matched", "fresh", "best") if kind in kinds]}
    if trials:
        rates = sorted({trial["settings"]["lr"] for trial in trials})
        design |= {"tune": True, "lr_grid": rates, "tune_trials": len(rates), "size_grid": sizes or None}
        design["tune_epochs"] = trials[0]["settings"]["epochs"]
    return design
