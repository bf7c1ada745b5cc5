"""What a check found, as Markdown: printed when it ends, and written into docs/gpu.md when it is published."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from tools.gpu_check import FINDINGS

BEGIN, END = "<!-- `make gpu-publish` writes from here -->\n", "<!-- to here -->\n"
NOTHING = "**Nothing has run on a GPU, and no GPU figure is published.**\n"
GOAL_SECONDS, GOAL_SPEEDUP = 0.15, 10


def with_findings(page: str, folder: Path) -> str:
    before, rest = page.split(BEGIN)
    return before + BEGIN + describe(folder) + END + rest.split(END)[1]


def records(folder: Path) -> list[dict[str, Any]]:
    """Those of the sweep's runs that ended."""
    manifest = folder / "manifest.json"
    listed = json.loads(manifest.read_bytes())["runs"] if manifest.exists() else []
    paths = (folder / "runs" / f"{entry['id']}.json" for entry in listed)
    return [json.loads(path.read_bytes()) for path in paths if path.exists()]


def describe(folder: Path) -> str:
    if not (folder / FINDINGS).exists():
        return NOTHING
    found = json.loads((folder / FINDINGS).read_bytes())
    hardware, versions, parts = found["hardware"], found["versions"], found["parts"]
    where = (
        f"on {hardware['gpu']}"
        if found["device"] == "cuda"
        else f"**as a rehearsal, with no GPU**, on {hardware['cpu']}"
    )
    blocks = [
        f"`make gpu-check` ran on {found['date']} {where}, with Python {versions['python']} and torch "
        f"{versions['torch']}.\nThe data was {found['data']}.",
        _table([_part(name, part) for name, part in parts.items()]),
    ]
    if parts["agreement"]["outcome"] == "passed":
        blocks += [_goals(parts["pyg"].get("figures", {})), _table([*_speeds(parts)])]
    else:
        blocks.append("The benchmarks' times are left out, since the engine did not pass its tests.")
    runs = records(folder)
    blocks.append(_table([_run(run) for run in runs if run["status"] == "ok"]))
    remarks = [(run, text) for run in runs for text in filter(None, [run["reason"], *run["warnings"]])]
    remarks += [(run, run["reason"]) for run in found.get("unfinished", [])]
    blocks.append(
        "\n".join(
            f"- `{run['model']}` under `{run['strategy']}`: {' '.join(text.split())}" for run, text in remarks
        )
    )
    return "\n\n".join(filter(None, blocks)) + "\n"


def _part(name: str, part: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "part": f"`{name}`",
        "outcome": part["outcome"],
        "seconds": part.get("seconds", ""),
        "runs": part.get("runs", ""),
        "training, s": part.get("training", ""),
        "evaluation, s": part.get("evaluation", ""),
        "tests passed": part.get("passed", ""),
        "tests failed": len(part["failed"]) if "failed" in part else "",
    }


def _contenders(figures: Mapping[str, float]) -> Iterator[tuple[str, float, float | None]]:
    """Name, seconds, and speedup over the first."""
    for key, seconds in figures.items():
        if (name := key.removesuffix(", seconds")) != key:
            ratios = (value for other, value in figures.items() if other.startswith(f"{name}, speedup over "))
            yield name, seconds, next(ratios, None)


def _speeds(parts: Mapping[str, Any]) -> Iterator[dict[str, str]]:
    for part in parts.values():
        for test, figures in part.get("figures", {}).items():
            title = test.removeprefix("test_").replace("_", " ").replace("[", ", ").removesuffix("]")
            for name, seconds, speedup in _contenders(figures):
                yield {
                    "benchmark": title,
                    "contender": name,
                    "seconds": f"{seconds:.3g}",
                    "speedup over the first": f"{speedup:.1f}×" if speedup else "",
                }


def _goals(benchmarks: Mapping[str, Mapping[str, float]]) -> str:
    """Compare the first benchmark, at batch 900, with the goals. Its last contender is the default TGN."""
    for figures in benchmarks.values():
        *_, (name, seconds, speedup) = _contenders(figures)
        return (
            f"An epoch of TGN ({name}) at batch 900 took **{seconds:.3g} s, {speedup:.1f} times as fast as PyTorch "
            f"Geometric**.\nThe goals, for Wikipedia on an H100, are {GOAL_SECONDS} s and {GOAL_SPEEDUP} times."
        )
    return ""


def _run(run: Mapping[str, Any]) -> dict[str, str]:
    end, off_clock, reserved = run["curve"][-1], run["off_clock"], run["peak_memory"].get("device_reserved")
    return {
        "model": f"`{run['model']}`",
        "strategy": f"`{run['strategy']}`",
        "engine": run["engine"],
        "epoch, s": f"{end['train_seconds'] / end['epoch']:.3g}",
        "validation, s": f"{off_clock['evaluation'] / len(run['curve']):.3g}",
        "set-up, s": f"{off_clock['setup']:.1f}",
        "best validation AP": f"{run['curve'][run['best']]['val']['ap']:.4f}",
        "reserved, MiB": f"{reserved / 2**20:,.0f}" if reserved else "",
    }


def _table(rows: Sequence[Mapping[str, Any]]) -> str:
    lines = [rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)] if rows else []
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
