"""How good a model's lists are: each source gets one list, which is held against all that it has in a later period."""

from typing import Any

import numpy as np
import pandas as pd

from harness.analysis.score import mean_and_margin
from harness.data import EventStream, chronological_split
from harness.data.duration import length_in
from harness.errors import InputError
from harness.trained.directory import time_as_given
from harness.trained.later import load_later
from harness.trained.restored import Restored, Track, untracked
from harness.trained.rules import first_allowed
from harness.trained.saved import Saved

MODEL, RULES = "model", ("most frequent", "most recent", "most popular", "lately popular")
METRICS = {"recall": "recall", "ndcg": "NDCG"}


def measure_lists(
    saved: Saved,
    k: int,
    new_only: bool = False,
    later: Any = None,
    period: str | None = None,
    track: Track = untracked,
) -> dict[str, Any]:
    """Make lists just before the test events, or the `later` ones, and score them over `period` or to the end."""
    whole = saved.events if later is None else load_later(saved.events, later, saved.data_dir)
    cut = chronological_split(whole).val_end
    past, start = whole.select(slice(cut)) if later is None else saved.events, whole.time[cut - 1]
    end = min(whole.time[-1], start + length_in(whole.origin, period)) if period else whole.time[-1]
    coming = whole.select(slice(cut, np.searchsorted(whole.time, end, "right")))
    model = Restored(saved, past)
    habits, (wanted, new) = model.habits, _wanted(past, coming)
    barred = {source: habits.barred(source, new_only) for source in wanted}
    wanted = {
        source: np.setdiff1d(had, barred[source]) if new_only else had for source, had in wanted.items()
    }
    sources = [source for source, had in wanted.items() if len(had)]
    if len(sources) < 2:
        raise InputError(
            f"Fewer than two known sources have {'a new destination' if new_only else 'an event'} by "
            f"{time_as_given(whole, end)}, so no list can be measured. Give a longer period, or more events."
        )

    lately, lists = habits.popular_since(start - (end - start)), dict[str, list[np.ndarray]]()
    ranked = model.best(np.array(sources), k, None, new_only)
    for source, (own, _) in zip(sources, track(ranked, len(sources)), strict=True):
        orders = (*habits.own_orders(source), habits.popular, lately)
        made = [own, *(first_allowed(k, barred[source], order, habits.popular) for order in orders)]
        for method, listed in zip((MODEL, *RULES), made, strict=True):
            lists.setdefault(method, []).append(listed)
    scores = {
        method: pd.DataFrame(
            [list_scores(each, wanted[source], k) for source, each in zip(sources, own, strict=True)]
        )
        for method, own in lists.items()
    }
    found: dict[str, dict[str, Any]] = {}
    for method, own_scores in scores.items():
        found[method] = {metric: _interval(own_scores[metric]) for metric in METRICS}
        found[method]["coverage"] = len(np.unique(np.concatenate(lists[method]))) / len(habits.destinations)
        if method != MODEL:
            found[method]["model_ahead_by"] = {
                m: _interval(scores[MODEL][m] - own_scores[m]) for m in METRICS
            }
    return {
        "verdict": _verdict(found, k),
        "task": "lists",
        "run": saved.record.id,
        "top": k,
        "new_only": new_only,
        "period": [str(time_as_given(whole, time)) for time in (start, end)],
        "sources": {"measured": len(sources), "new": new, "with_nothing_new": len(wanted) - len(sources)},
        "lists": found,
    }


def _wanted(past: EventStream, coming: EventStream) -> tuple[dict[int, np.ndarray], int]:
    """Return the coming destinations of each source that has a past, and the number of sources that have none."""
    destinations = pd.Series(coming.dst).groupby(coming.src).unique()
    known = destinations.index.isin(np.union1d(past.src, past.dst))
    return destinations[known].to_dict(), int((~known).sum())


def list_scores(listed: np.ndarray, wanted: np.ndarray, k: int) -> dict[str, float]:
    """Return the share of the `wanted` destinations that are listed, and the list's NDCG with gains of 0 and 1."""
    hits, discounts = (
        np.isin(listed, wanted),
        1 / np.log2(2 + np.arange(min(k, max(len(listed), len(wanted))))),
    )
    ndcg = discounts[: len(hits)] @ hits / discounts[: len(wanted)].sum()
    return {"recall": hits.sum() / len(wanted), "ndcg": ndcg}


def _interval(values: pd.Series) -> dict[str, float]:
    mean, margin = mean_and_margin(values.tolist())
    return {"mean": mean, "low": mean - margin, "high": mean + margin}


def _verdict(found: dict[str, dict[str, Any]], k: int) -> str:
    """Set the model against the best rule by each metric. A loss comes first."""
    sentences = []
    for metric, name in METRICS.items():
        # Among new destinations, the first two rules are only the third.
        rule = max((*RULES[2:], *RULES[:2]), key=lambda rule: found[rule][metric]["mean"])
        lead = found[rule]["model_ahead_by"][metric]
        verb = "is behind" if lead["mean"] < 0 else "is ahead of" if lead["mean"] > 0 else "ties with"
        may_be_chance = lead["mean"] != 0 and lead["low"] <= 0 <= lead["high"]
        doubt = ", which may be chance" if may_be_chance else ""
        figures = " against ".join(f"{found[method][metric]['mean']:.3f}" for method in (MODEL, rule))
        sentences.append(
            (lead["mean"] >= 0, f"The model {verb} '{rule}' in {name}@{k}, with {figures}{doubt}.")
        )
    return " ".join(text for _, text in sorted(sentences, key=lambda each: each[0]))
