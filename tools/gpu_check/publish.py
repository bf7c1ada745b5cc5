"""From a check's archive to published records, their report, and the figures in docs/gpu.md."""

import json
import shutil
import tarfile
import tempfile
from pathlib import Path

from harness.report.build import build_report, contents_of
from harness.store.folders import Folders
from harness.store.record import Manifest, read
from harness.table import as_csv
from tools.gpu_check import BOARD, FINDINGS, RECORDS, ROOT, Refused, page


def publish(archive: Path, root: Path = ROOT) -> None:
    """It replaces what an earlier check published. Logs stay out, since they name the node's paths."""
    with tempfile.TemporaryDirectory() as scratch:
        source = Folders.of_suite(Path(scratch, "gpu-check"), RECORDS.name, publish=True)
        try:
            with tarfile.open(archive) as packed:
                packed.extractall(scratch, filter="data")
            found = json.loads((source.results / FINDINGS).read_bytes())
        except (tarfile.TarError, EOFError, FileNotFoundError) as error:
            raise Refused(f"{archive} is no archive of `make gpu-check`: {error}") from None
        runs = page.records(source.results)
        if not all(each["device"] == "cuda" and each["hardware"].get("gpu") for each in (found, *runs)):
            raise Refused(f"{archive} is of a rehearsal on a CPU, and only what ran on a GPU is published.")
        target = Folders.of_suite(root, RECORDS.name, publish=True)
        for folder in target:
            shutil.rmtree(folder, ignore_errors=True)
        target.results.mkdir(parents=True)
        # A published sweep holds finished runs alone, and the page names the others.
        finished = {run["id"] for run in runs if run["status"] == "ok"}
        found["unfinished"] = [
            {key: run[key] for key in ("model", "strategy", "reason")}
            for run in runs
            if run["id"] not in finished
        ]
        (target.results / FINDINGS).write_text(json.dumps(found, indent=1) + "\n")
        if finished:
            manifest = read(Manifest, source.manifest)
            manifest.runs = [entry for entry in manifest.runs if entry.id in finished]
            manifest.save(target.manifest)
            target.record("").parent.mkdir()
            for run_id in finished:
                shutil.copy(source.record(run_id), target.record(run_id))
            build_report(target)
        _publish_board(Folders.of_suite(Path(scratch, "gpu-check"), BOARD, publish=True), root)
    docs = root / "docs/gpu.md"
    docs.write_text(page.with_findings(docs.read_text(encoding="utf-8"), target.results), encoding="utf-8")
    print(
        f"Wrote {target.results} and {docs}. Other pages that say what has not run on a GPU are yours to revise."
    )


def _publish_board(source: Folders, root: Path) -> None:
    """Make the check's scores the leaderboard for GPUs, against which `score` then ranks."""
    recorded = [entry for entry, _ in source.recorded()[1]] if source.manifest.exists() else []
    board = contents_of(source).board if recorded else None
    if board is None or board.device != "cuda" or not board.workloads:
        return
    target = Folders.of_suite(root, BOARD, publish=True)
    shutil.rmtree(target.results, ignore_errors=True)
    shutil.copytree(source.results, target.results)
    manifest = read(Manifest, target.manifest)
    manifest.runs = recorded
    manifest.save(target.manifest)
    (shipped := root / "harness/suites/benchmark/cuda.csv").parent.mkdir(parents=True, exist_ok=True)
    shipped.write_text(as_csv(board.scored_runs()), encoding="utf-8")
    build_report(target)
