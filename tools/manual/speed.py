"""The tables of docs/speed.md, from the published output of `make bench`."""

from statistics import geometric_mean

from tools.manual.published import json_of, table

STREAMS = {"collegemsg": "CollegeMsg", "wikipedia-edges": "Wikipedia"}
CELLS = [(stream, size) for stream in STREAMS for size in (900, 200)]
MODELS = {
    "tgn": "TGN",
    "jodie": "JODIE",
    "apan": "APAN",
    "tgn:layers=2": "TGN, two layers",
    "tgat": "TGAT",
    "dysat": "DySAT",
}


def _figures(benchmark: str, case: str, instructions: str = "avx512") -> dict[str, float]:
    output = json_of(f"speed/{instructions}.json")["benchmarks"]
    return next(each["extra_info"] for each in output if each["name"] == f"test_{benchmark}[{case}]")


def _speedups_over_pyg(time: str, instructions: str) -> list[str]:
    """Return the speedup in each of CELLS, and then their geometric mean."""
    found = (
        _figures("against_pytorch_geometric", f"{stream}-{size}", instructions) for stream, size in CELLS
    )
    ratios = [each[f"{time} time, speedup over PyG"] for each in found]
    return [f"{ratio:.1f}×" for ratio in [*ratios, geometric_mean(ratios)]]


def against_pytorch_geometric() -> str:
    names: list[list[object]] = []
    for stream, size in CELLS:
        found = _figures("against_pytorch_geometric", f"{stream}-{size}")
        seconds = [f"{found[f'{side}, seconds']:.2f}" for side in ("PyG", "learned time")]
        names.append([STREAMS[stream], size, *seconds])
    names.append(["geometric mean", "", "", ""])
    columns = [
        _speedups_over_pyg(*each)
        for each in (("learned", "avx512"), ("learned", "avx2"), ("frozen", "avx512"))
    ]
    cells = ([*name, *ratios] for name, *ratios in zip(names, *columns, strict=True))
    headings = [
        "stream",
        "batch",
        "PyG, s",
        "ours, s",
        "speedup",
        "without AVX-512",
        "with a frozen time encoding",
    ]
    return table(headings, "lrrrrrr", cells)


def against_the_reference_engine() -> str:
    cells = []
    for model, name in MODELS.items():
        found = _figures("against_the_reference", f"collegemsg-{model}")
        times = (1000 * found[f"{engine}, seconds"] / found["steps"] for engine in ("reference", "tuned"))
        cells.append(
            [name, *(f"{time:,.1f}" for time in times), f"{found['tuned, speedup over reference']:.1f}×"]
        )
    return table(["model", "reference, ms a step", "optimised, ms a step", "speedup"], "lrrr", cells)


TABLES = (against_pytorch_geometric, against_the_reference_engine)
