"""The figures of docs/speed.md and of the README are those of the committed benchmark output."""

import json
from pathlib import Path
from statistics import geometric_mean

import pytest

from harness.store.record import Record, read

ROOT = Path(__file__).parents[2]
STREAMS = {"collegemsg": "CollegeMsg", "wikipedia": "Wikipedia"}
CELLS = [(stream, size) for stream in STREAMS for size in (900, 200)]
MODELS = {
    "tgn": "TGN",
    "jodie": "JODIE",
    "apan": "APAN",
    "tgn:layers=2": "TGN, two layers",
    "tgat": "TGAT",
    "dysat": "DySAT",
}


def noted(test, case, file="avx512"):
    output = json.loads((ROOT / f"results/published/speed/{file}.json").read_text(encoding="utf-8"))
    name = f"test_{test}[{case}]" if case else f"test_{test}"
    return next(each["extra_info"] for each in output["benchmarks"] if each["name"] == name)


def over_pyg(time, file="avx512"):
    found = (noted("against_pytorch_geometric", f"{stream}-{size}", file) for stream, size in CELLS)
    ratios = [each[f"{time} time, speedup over PyG"] for each in found]
    return [*ratios, geometric_mean(ratios)]


def against_pyg():
    labels = []
    for stream, size in CELLS:
        found = noted("against_pytorch_geometric", f"{stream}-{size}")
        labels.append(
            [STREAMS[stream], size, *(f"{found[f'{side}, seconds']:.2f}" for side in ("PyG", "learned time"))]
        )
    columns = over_pyg("learned"), over_pyg("learned", "avx2"), over_pyg("frozen")
    for label, *ratios in zip([*labels, ["geometric mean", "", "", ""]], *columns, strict=True):
        yield [*label, *(f"{ratio:.1f}×" for ratio in ratios)]


def against_the_reference():
    for model, label in MODELS.items():
        found = noted("against_the_reference", f"collegemsg-{model}")
        times = (1000 * found[f"{engine}, seconds"] / found["steps"] for engine in ("reference", "tuned"))
        yield [label, *(f"{time:,.1f}" for time in times), f"{found['tuned, speedup over reference']:.1f}×"]


def lines(table):
    return [f"| {' | '.join(map(str, row))} |" for row in table()]


@pytest.mark.parametrize("table", [against_pyg, against_the_reference])
def test_a_table_has_the_benchmarks_figures(table):
    page = (ROOT / "docs/speed.md").read_text(encoding="utf-8")
    assert [line for line in lines(table) if line not in page] == []


def test_the_fused_networks_gain_is_the_benchmarks():
    tgn, jodie = (
        1 / noted("an_epoch_without_each", f"collegemsg-{model}-900")["no fusion, speedup over all"] - 1
        for model in ("tgn", "jodie")
    )
    page = (ROOT / "docs/speed.md").read_text(encoding="utf-8")
    assert f"{tgn:.0%} longer with TGN, and {jodie:.0%} longer with JODIE" in page


def test_the_large_stream_is_its_record():
    [path] = ROOT.glob("results/published/scale/runs/*.json")
    run, page = read(Record, path), (ROOT / "docs/speed.md").read_text(encoding="utf-8")
    sizes = (f"{run.peak_memory[kind] / 2**30:.1f} GiB" for kind in ("host", "estimate"))
    assert all(figure in page for figure in (f"**{run.curve[-1].train_seconds:.0f} s**", *sizes))


def test_the_readme_has_the_means():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert f"{over_pyg('learned')[-1]:.1f} times as fast" in readme
    assert f"{over_pyg('learned', 'avx2')[-1]:.1f} times without AVX-512" in readme
