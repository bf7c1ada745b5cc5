"""A cache's hit ratio against its budget."""

from collections import defaultdict
from statistics import fmean
from typing import NamedTuple

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from harness.analysis.comparison import Comparison
from harness.analysis.curves import spread
from harness.report.figures.axes import draw_bands, log_scale
from harness.report.figures.layout import Panel, publish
from harness.report.figures.looks import COLOURS, DASHES, MARKERS, Look, looks_of
from harness.report.figures.series import failures, is_number, legend_of, title_of
from harness.report.style import Canvas
from harness.store.record import Record

POLICIES = ("mrd", "lru", "2q")
POLICY_COLOURS = (COLOURS[2], *COLOURS[3:5], *COLOURS[6:])
"""MRD is Orca's own policy, and has its colour."""
LOG_BUDGET_FROM = 20


class Trial(NamedTuple):
    policy: str
    options: dict[str, str]
    budget: float
    hit_ratio: float


def hit_ratio(comparisons: list[Comparison], canvas: Canvas) -> None:
    trials = [
        [trial for name in comparison.runs for run in comparison.finished(name) if (trial := _trial(run))]
        for comparison in comparisons
    ]
    variants = [_variants(found) for found in trials]
    policies = list(dict.fromkeys([*POLICIES, *(trial.policy for found in trials for trial in found)]))
    kinds = list(dict.fromkeys(variant for found in variants for variant in found))
    lines: dict[str, Look] = {}
    strategies, panels = looks_of(comparisons, canvas.strategies), []
    for comparison, found, varied in zip(comparisons, trials, variants, strict=True):
        ratios = defaultdict(list)
        for trial, variant in zip(found, varied, strict=True):
            label = ", ".join(filter(None, [trial.policy.upper(), variant]))
            policy, kind = policies.index(trial.policy), kinds.index(variant)
            colour, marker = POLICY_COLOURS[policy % len(POLICY_COLOURS)], MARKERS[policy % len(MARKERS)]
            lines[label] = Look(label, colour, DASHES[kind % len(DASHES)], marker, hollow=kind % 2 == 1)
            ratios[policy, label, trial.budget].append(trial.hit_ratio)
        if len(ratios) > 1:
            data = pd.DataFrame(
                {**comparison.cell(), "series": label, "budget": budget, **spread("hit_ratio", values)}
                for (_, label, budget), values in sorted(ratios.items())
            )
            panels.append(
                _panel(
                    comparison,
                    title_of(comparison, comparisons),
                    data,
                    lines,
                    failures(comparison, strategies),
                )
            )
    caption = "The share of needed embeddings that the cache held, against its budget, for each policy"
    publish(canvas, "hit_ratio", caption, panels)


def _trial(run: Record) -> Trial | None:
    """None without a cache, and for one without a budget, which has no place on the axis."""
    parts = run.options.strategy
    options = {key: value for part in parts for key, value in part.values.items()}
    budget, rows = options.pop("budget", None), run.strategy_metrics.get("rows_by_layer")
    if options.pop("memory", None) is not None and isinstance(rows, list) and rows:
        budget = fmean(rows)
    if not (is_number(budget) and is_number(run.strategy_metrics.get("hit_ratio"))):
        return None
    policy = str(options.pop("policy", parts[-1].name))
    shown = {key: str(value).lower() for key, value in options.items()}
    shown["strategy"] = "+".join(part.name for part in parts)
    return Trial(policy, shown, budget, run.strategy_metrics["hit_ratio"])


def _variants(trials: list[Trial]) -> list[str]:
    """For each trial, the options in which the trials differ, apart from policy and budget."""
    keys = dict.fromkeys(key for trial in trials for key in trial.options)
    varied = [key for key in keys if len({t.options[key] for t in trials if key in t.options}) > 1]
    return [", ".join(f"{key}={t.options[key]}" for key in varied if key in t.options) for t in trials]


def _panel(
    comparison: Comparison, title: str, data: pd.DataFrame, lines: dict[str, Look], notes: list[str]
) -> Panel:
    def paint(ax: Axes) -> None:
        draw_bands(ax, data, "budget", "hit_ratio", lines)
        if data.budget.max() > LOG_BUDGET_FROM * data.budget.min() > 0:
            log_scale(ax, "x", data.budget)
        else:
            ax.update_datalim([(0, 0)])
        ax.set_ylim(-0.03, 1.03)
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))

    legend = legend_of(data, lines)
    return Panel(
        title, comparison.dataset, data, paint, "budget (rows per layer)", "hit ratio", legend, notes
    )
