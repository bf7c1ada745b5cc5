"""The tables of accuracy in docs/accuracy.md and docs/protocols.md.

The papers' figures are typed here. The pages say where each comes from.
"""

import math

from harness.analysis.comparison import Comparison
from harness.analysis.summary import results
from harness.report.cells import plus_minus
from tools.manual.published import comparison_of, json_of, table

DATASETS = {
    "collegemsg": "UCI",
    "wikipedia-edges": "Wikipedia",
    "enron": "Enron",
    "askubuntu-a2q": "AskUbuntu",
}
ON_UCI = [
    ("EdgeBank", "accuracy", "edgebank", "76.20"),
    ("JODIE", "accuracy", "jodie", "89.43 ± 1.09"),
    ("TGN", "accuracy", "tgn", "92.34 ± 1.04"),
    (
        "TGAT, with a learned time encoding as published",
        "accuracy",
        "tgat:neighbours=20,sampling=recent,time=learned",
        "79.63 ± 0.70",
    ),
    ("TGAT, with a frozen time encoding", "accuracy", "tgat:neighbours=20,sampling=recent", ""),
    ("GraphMixer", "newer", "graphmixer:dropout=0.4", "93.25 ± 0.57"),
    ("DyGFormer", "newer", "dygformer", "95.79 ± 0.17"),
    ("TPNet", "newer", "tpnet:dimensions=110,decay=1e-7", "97.35 ± 0.04"),
]
ON_DENSE_STREAMS = [
    ("wikipedia-edges", "tgn", "98.45 ± 0.06"),
    ("wikipedia-edges", "jodie:width=172", "96.50 ± 0.14"),
    ("enron", "tgn", "86.53 ± 1.11"),
    ("enron", "jodie:width=172", "84.77 ± 0.30"),
    ("enron", "jodie:width=172,time=frozen", ""),
]
BESIDE_TALLY = [
    ("collegemsg", "dyglib", "97.35%, TPNet"),
    ("wikipedia-edges", "dyglib", "99.32%, TPNet"),
    ("enron", "dyglib", "93.22%, DyG-Mamba (Li et al.)"),
    ("wikipedia-edges", "tgb", "82.84%, a linear model of counts (Qarkaxhija and Scholtes, 2026)"),
]
ON_TGB = {"edgebank": "0.495", "edgebank:span=0.15": "0.571", "recency:neighbours=all": "0.821"}
LISTS = {"retail": "Online Retail", "wikipedia": "Wikipedia", "collegemsg": "CollegeMsg"}
NAMES = {
    "collegemsg-minutes": "CollegeMsg",
    "email-eu-dept3": "email-Eu",
    "dysat": "DySAT",
}


def _test(comparison: Comparison) -> tuple[float, float]:
    first = results(comparison)[0]
    return first["test"], first["test_std"]


def _trained_and_result(comparison: Comparison) -> list[object]:
    """Return the epochs, the seeds and the test result in percent. A heuristic has no epochs or seeds."""
    runs, (mean, std) = comparison.finished(comparison.baseline), _test(comparison)
    result = f"{100 * mean:.2f}" if math.isnan(std) else f"{100 * mean:.2f} ± {100 * std:.2f}"
    return [runs[0].options.settings.epochs, len(runs), result] if comparison.trained else ["", "", result]


def models_on_uci() -> str:
    cells = []
    for name, suite, model, published in ON_UCI:
        cells.append(
            [name, *_trained_and_result(comparison_of(suite, "collegemsg", "dyglib", model)), published]
        )
    return table(
        ["model on UCI", "our epochs, at most", "seeds", "our AP, %", "published, %"], "lrrrr", cells
    )


def models_on_dense_streams() -> str:
    cells = []
    for dataset, model, published in ON_DENSE_STREAMS:
        found = comparison_of("accuracy", dataset, "dyglib", model)
        run = found.all_runs[0]
        names = [DATASETS[dataset], run.options.model.name.upper(), f"{run.lr:g}"]
        cells.append([*names, *_trained_and_result(found), published])
    headings = [
        "data",
        "model",
        "our learning rate",
        "our epochs, at most",
        "seeds",
        "our AP, %",
        "published, %",
    ]
    return table(headings, "llrrrrr", cells)


def tally_beside_the_best() -> str:
    cells = []
    for dataset, protocol, published in BESIDE_TALLY:
        found = comparison_of("tally", dataset, protocol, "tally")
        seconds = results(found)[0]["epoch_seconds"].value * found.all_runs[0].curve[-1].epoch
        measure = f"`{protocol}`, {found.metric.upper()}"
        cells.append([DATASETS[dataset], measure, plus_minus(*_test(found)), f"{seconds:.1f}", published])
    headings = ["data", "protocol and metric", "tally", "training seconds", "best published that we know of"]
    return table(headings, "llrrl", cells)


def tally_on_historical_negatives() -> str:
    columns, cells = [("tally", "tally"), ("tally-random", "tally"), ("tally", "recency")], []
    for dataset, name in DATASETS.items():
        found = (comparison_of(suite, dataset, "historical", model) for suite, model in columns)
        cells.append([name, *(f"{_test(each)[0]:.4f}" for each in found)])
    return table(["data", "tally", "tally, trained on random negatives", "heuristic"], "lrrr", cells)


def recommendations() -> str:
    cells = []
    for stem, name in LISTS.items():
        for suffix, kind in (("", "all"), (".new-only", "new only")):
            found = json_of(f"lists/{stem}{suffix}.json")
            model, *rules = found["lists"].values()
            lead = min((rule["model_ahead_by"]["recall"] for rule in rules), key=lambda lead: lead["mean"])
            recalls = [f"{each['recall']['mean']:.3f}" for each in (model, *rules)]
            ahead = "{mean:.3f} ({low:.3f}–{high:.3f})".format_map(lead)
            cells.append([name, kind, f"{found['sources']['measured']:,}", *recalls, ahead])
    rule_names = ["most frequent", "most recent", "most popular", "lately popular"]
    headings = ["data", "destinations", "sources", "tally", *rule_names, "tally's lead over the best rule"]
    return table(headings, "llrrrrrrl", cells)


def heuristics_on_tgb() -> str:
    cells = []
    for model, published in ON_TGB.items():
        mean, _ = _test(comparison_of("tgb", "wikipedia-edges", "tgb", model))
        cells.append([f"`{model}`", f"{mean:.4f}", published])
    return table(["model", "test MRR", "published"], "lrr", cells)


TABLES = (
    models_on_uci,
    models_on_dense_streams,
    tally_beside_the_best,
    tally_on_historical_negatives,
    recommendations,
    heuristics_on_tgb,
)
