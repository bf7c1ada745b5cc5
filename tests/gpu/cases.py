"""A small form of every built-in model and strategy. test_device.py checks that none is missing."""

from tests.streams import MODELS, NEWER, TALLY

EVERY_MODEL = MODELS | NEWER | {"tally": TALLY[0], "edgebank": "edgebank", "recency": "recency"}
EVERY_STRATEGY = {
    "alternate": "fixed:size={size}+alternate",
    "cascade": "cascade:size={size}",
    "chunks": "chunks:size={size},chunks=2",
    "clip": "fixed:size={size}+clip:norm=0.01",
    "ema": "fixed:size={size}+ema",
    "etc": "etc:size={size}",
    "fixed": "fixed:size={size}",
    "independent": "independent",
    "mspipe": "fixed:size={size}+mspipe:lag=1",
    "orca": "fixed:size={size}+orca:budget=8",
    "precondition": "fixed:size={size}+precondition",
    "prism": "prism:size={size}",
    "scaled": "fixed:size={size}+scaled",
    "soap": "fixed:size={size}+soap",
    "sprint": "sprint:size={size}",
    "taser": "fixed:size={size}+taser",
}


def model_for(strategy):
    """Orca needs a second layer."""
    return f"{MODELS['tgn']},layers=2" if strategy == "orca" else MODELS["tgn"]
