"""The tables of docs/cascade-paper.md and docs/papers.md."""

import math

from harness.analysis.claims import Finding, mean_metric
from harness.analysis.summary import result
from harness.report.cells import with_interval
from tools.manual.published import report_of, table


def _finding(suite: str, claim: str) -> Finding:
    [found] = (each for each in report_of(suite).claims if each.claim.id == claim and each.readings)
    return found


def cascade_projection() -> str:
    [found] = report_of("cascade-models").sections["projection"].tables
    return table(found.headings, "llrrrr", found.rows)


def cascade_projection_error() -> str:
    [chart] = report_of("cascade-models").charts
    rows = [row for row in chart.rows if not math.isnan(row["projection_error"])]
    cells = ["the projection's error", *(f"{row['projection_error']:+.0%}" for row in rows)]
    return table(["", *(row["model_label"] for row in rows)], "l" + "r" * len(rows), [cells])


def cascade_causes() -> str:
    [comparison] = report_of("cascade-causes").recorded
    methods = [
        ("fixed", "fixed", False),
        ("cascade", "printed in the paper", False),
        ("cascade:variant=released,lr_scale=none", "released in the code", False),
        ("cascade:variant=released", "released in the code", True),
        ("matched to cascade:variant=released", "fixed, of that size", True),
    ]
    rows = []
    for method, rule, is_scaled in methods:
        row = result(comparison, comparison.methods[method])
        rate = "scaled" if is_scaled else f"{row['lr']:g}"
        rows.append([rule, rate, f"{row['mean_batch']:,.0f}", with_interval(row["relative_loss"], "")])
    return table(
        ["batching rule", "learning rate", "mean batch", "relative loss (95% interval)"], "llrr", rows
    )


def cascade_stable_updates() -> str:
    rows = []
    for model, suite in (("TGN", "cascade-causes"), ("JODIE", "papers-cpu")):
        found = _finding(suite, f"cascade-{model.lower()}-stable")
        [comparison] = (each for each in report_of(suite).recorded if each.model in found.claim.models)
        under_cascade = mean_metric(comparison, "cascade", "stable_share", found.claim.epoch)
        rows.append(
            [model, *(f"{share:.0%}" for share in (found.claim.published, found.ours, under_cascade))]
        )
    headings = ["model", "the paper", "fixed batches, without first updates", "Cascade, all updates"]
    return table(headings, "lrrr", rows)


def orca_accuracy() -> str:
    rows = []
    for comparison in report_of("orca-cause").recorded:
        exact, cached = (result(comparison, series) for series in ("fixed:size=200", "fixed:size=200+orca"))
        dataset = {"collegemsg": "CollegeMsg", "tgl-wikipedia": "Wikipedia"}[comparison.dataset]
        moment = "their own event" if "neighbours_at=edge" in comparison.model else "the scored event"
        figures = [f"{row['test']:.4f} ± {row['test_std']:.4f}" for row in (exact, cached)]
        rows.append([dataset, moment, str(cached["runs"]), *figures])
    headings = [
        "dataset",
        "neighbours are embedded at the time of",
        "seeds",
        "test AP, no cache",
        "test AP, Orca",
    ]
    return table(headings, "llrrr", rows)


def orca_hit_ratios() -> str:
    [comparison] = report_of("orca-recount").recorded
    rows = []
    for policy in ("mrd", "lru"):
        for thousands in (1, 5, 10):
            found = _finding("orca-recount", f"orca-{policy}-hits-{thousands}k")
            recounted = mean_metric(comparison, str(found.looked_up.series), "hit_ratio_without_negatives")
            ratios = (found.claim.published, found.ours, recounted)
            rows.append([policy.upper(), f"{1000 * thousands:,}", *(f"{ratio:.2f}" for ratio in ratios)])
    return table(
        ["policy", "embeddings in the cache", "the paper", "ours", "ours, without negatives"], "lrrrr", rows
    )


def kernel_study_shares() -> str:
    contents, rows = report_of("kernel-study"), []
    claims = [found.claim for found in contents.claims if found.claim.column == "top_three_share"]
    names = {
        "transe": "TransE",
        "transh": "TransH",
        "transd": "TransD",
        "transr": "TransR",
        "toruse": "TorusE",
    }
    for claim in claims:
        for model in claim.models:
            [profile] = (
                each for each in contents.profiles if each.model == model and each.dataset in claim.datasets
            )
            [library] = (side.breakdown for side in profile.sides if side.engine == "reference")
            top = ", ".join(f"{row.name} {library.share(row.seconds):.0%}" for row in library.functions[:3])
            share = f"{library.bound(3, library.functions):.0%}"
            rows.append([names[model], top, share, f"{claim.published:.0%} to {claim.up_to:.0%}"])
    return table(["model", "our top three functions", "their share", "the study's share"], "llrr", rows)


TABLES = (
    cascade_projection,
    cascade_projection_error,
    cascade_causes,
    cascade_stable_updates,
    orca_accuracy,
    orca_hit_ratios,
    kernel_study_shares,
)
