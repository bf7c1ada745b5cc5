"""The check: its parts in turn, each in a process of its own, with the archive kept current all along."""

import io
import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import date
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from tools.gpu_check import BOARD, FINDINGS, RECORDS, ROOT, Refused, bundle
from tools.gpu_check.page import describe, records

SECONDS = {"agreement": 90, "cascade": 170, "pyg": 50, "board": 150}
"""Each part's share of the time. With a last part's grace and the archive, the sum is under eight minutes."""
REHEARSAL_FACTOR = 2
"""On every limit, since a CPU has kernels of its own to compile first."""
GRACE_SECONDS = 8
"""For a part that is interrupted to write what it has."""
ARCHIVE_SECONDS = 10
PYTEST = ["-m", "pytest", "-p", "pytest_benchmark.plugin", "-p", "no:cacheprovider", "-v", "--tb=short"]
MOST_WORKERS = 12
"""The agreement tests time nothing, so several can share the GPU."""


class Part(NamedTuple):
    name: str
    seconds: float
    """The part may also use the time that earlier parts left over."""
    arguments: Sequence[str]
    """Python's."""
    records: Path | None = None
    """The folder of the part's training runs, inside the check's folder."""


def parts(out: Path, device: str, data: Mapping[str, Any]) -> list[Part]:
    """Return the check's parts, the most valuable first."""
    agreement = [*PYTEST, f"--junitxml={out}/agreement.xml", "-k", "not compile_for"]
    agreement += ["-p", "xdist", "--numprocesses=auto", f"--maxprocesses={MOST_WORKERS}"]
    agreement += ["tests/gpu/test_triton.py", "tests/gpu/test_device.py"]

    cascade: dict[str, Any] = {"device": device, "datasets": [data["dataset"]]}
    if data["random_features"]:
        cascade["random_edge_features"] = data["random_features"]

    pyg = [*PYTEST, f"--junitxml={out}/pyg.xml", "--benchmark-only", f"--benchmark-json={out}/pyg.json"]
    pyg.append("tests/benchmarks/test_epoch.py::test_against_pytorch_geometric")

    board: dict[str, Any] = {"device": device}
    if device == "cpu":  # a rehearsal looks for faults and counts fixed costs, and need not converge
        cascade["epochs"] = 2
        board["benchmark"] = data["workloads"]
    commands = {
        "agreement": agreement,
        "cascade": _sweep(RECORDS.name, cascade, out, data["data_dir"]),
        "pyg": pyg,
        "board": _sweep(BOARD, board, out, "datasets"),
    }
    factor = REHEARSAL_FACTOR if device == "cpu" else 1
    folders = {"cascade": RECORDS, "board": RECORDS.with_name(BOARD)}
    return [
        Part(name, factor * SECONDS[name], command, folders.get(name)) for name, command in commands.items()
    ]


def _sweep(suite: str, flags: Mapping[str, Any], out: Path, data_dir: str) -> list[str]:
    asked = {"suite": suite, "flags": flags, "out": str(out), "data_dir": data_dir}
    return ["-m", "tools.gpu_check.sweep", json.dumps(asked)]


def run(
    folder: Path, dataset: str | None, edge_features: int | None, device: str, out: Path, archive: Path | None
) -> int:
    began, out = time.monotonic(), out.resolve()
    archive = archive or Path(f"{out}.tar.gz")
    bundle.require_own(out, RECORDS / FINDINGS, "agreement.xml")
    for each in (signal.SIGINT, signal.SIGTERM):  # in the background, the parts would ignore an interrupt
        signal.signal(each, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as scratch:
        bundled = bundle.unpack(folder, Path(scratch))
        asked = {"dataset": dataset, "data_dir": "datasets", "random_features": edge_features}
        if bundled and not dataset:
            asked = {
                "dataset": bundled["dataset"],
                "data_dir": f"{scratch}/data",
                "random_features": edge_features or bundled["random_features"],
            }
        environment = _environment(Path(scratch), device)
        data = _ready({"device": device, "scratch": scratch, **asked}, environment)
        if dataset or not bundled:
            began = time.monotonic()  # a download is not counted
        local = Path(data["data_dir"], data["dataset"])
        environment["CASCADE_BENCH_DATASET"] = str(local) if local.is_file() else data["dataset"]
        environment["CASCADE_BENCH_EDGE_FEATURES"] = str(data["random_features"] or 0)
        facts = {"date": str(date.today()), "device": device, "data": data["about"]}
        facts |= {key: data[key] for key in ("hardware", "versions")}
        shutil.rmtree(out, ignore_errors=True)
        passed = carry_out(parts(out, device, data), facts, environment, out, archive, began)
    print(f"\n{describe(out / RECORDS)}\nArchive, after {time.monotonic() - began:.0f} s: {archive}")
    return 0 if passed else 1


def _environment(scratch: Path, device: str) -> dict[str, str]:
    """Return the parts' environment. The bundle's packages go before the node's, since they fit each other."""
    environment = dict(os.environ, PYTHONUNBUFFERED="1", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    paths = [str(ROOT), str(scratch / "site"), os.environ.get("PYTHONPATH")]
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    environment.pop("TORCH_ALLOW_TF32_CUBLAS_OVERRIDE", None)  # NVIDIA's containers set it
    # With no bytecode, each part would spend half a minute importing. A node's environment may be read-only.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    if (torch := find_spec("torch")) and not Path(str(torch.cached)).exists():
        environment["PYTHONPYCACHEPREFIX"] = str(scratch / "bytecode")
    return environment | ({"CUDA_VISIBLE_DEVICES": ""} if device == "cpu" else {})


def _ready(asked: Mapping[str, Any], environment: Mapping[str, str]) -> dict[str, Any]:
    command = [sys.executable, "-m", "tools.gpu_check.data", json.dumps(asked)]
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    if "ModuleNotFoundError" in done.stderr:
        raise Refused(
            f"{sys.executable}: {done.stderr.splitlines()[-1]}. "
            "docs/gpu.md lists what a node must have, and `make gpu-bundle` gathers the rest."
        )
    if done.returncode:
        raise Refused(done.stderr.strip())
    return json.loads(done.stdout.splitlines()[-1])


def carry_out(
    planned: Sequence[Part],
    facts: Mapping[str, Any],
    environment: Mapping[str, str],
    out: Path,
    archive: Path,
    start: float,
) -> bool:
    """Run every part, whatever became of the earlier ones, counting time from `start`. Return whether all passed."""
    results: dict[str, dict[str, Any]] = {part.name: {"outcome": "not run"} for part in planned}
    (out / RECORDS).mkdir(parents=True)
    archive.parent.mkdir(parents=True, exist_ok=True)

    def keep() -> None:
        (out / RECORDS / FINDINGS).write_text(json.dumps({**facts, "parts": results}, indent=1) + "\n")
        _archive(out, archive)

    deadline = start
    for part in planned:
        deadline += part.seconds
        began, log = time.monotonic(), out / f"{part.name}.log"
        if began >= deadline:
            continue
        results[part.name] = {"outcome": "interrupted"}
        try:
            outcome = _watch(part, environment, log, deadline, keep)
            results[part.name] = {"outcome": outcome, "seconds": round(time.monotonic() - began)}
        finally:
            results[part.name] |= _left_by(part, out)
            keep()
        print(f"{part.name}: {outcome}, after {results[part.name]['seconds']} s", flush=True)
        if outcome != "passed":
            print(log.read_text(errors="replace")[-1200:], flush=True)
    keep()
    return all(result["outcome"] == "passed" for result in results.values())


def _watch(
    part: Part, environment: Mapping[str, str], log: Path, end: float, keep: Callable[[], None]
) -> str:
    with log.open("wb") as file:
        command = [sys.executable, *part.arguments]
        process = subprocess.Popen(
            command, cwd=ROOT, env=environment, stdout=file, stderr=file, process_group=0
        )
    try:
        while (left := end - time.monotonic()) > 0:
            keep()
            with suppress(subprocess.TimeoutExpired):
                return "failed" if process.wait(min(left, ARCHIVE_SECONDS)) else "passed"
        return "out of time"
    finally:
        process.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            process.wait(GRACE_SECONDS)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def _left_by(part: Part, out: Path) -> dict[str, Any]:
    """Return the counts of a part's runs or tests, and its benchmarks' figures. A killed part leaves only its runs."""
    found: dict[str, Any] = {}
    if part.records:
        runs = [run for run in records(out / part.records) if run["curve"]]
        found["runs"] = len(runs)
        found["training"] = round(sum(run["curve"][-1]["train_seconds"] for run in runs))
        found["evaluation"] = round(sum(run["off_clock"].get("evaluation", 0) for run in runs))
    with suppress(OSError, ElementTree.ParseError):
        # An interrupted test is listed with no name.
        cases = [
            case for case in ElementTree.parse(out / f"{part.name}.xml").iter("testcase") if case.get("name")
        ]
        marks = [{child.tag for child in case} & {"failure", "error", "skipped"} for case in cases]
        found["passed"] = marks.count(set())
        found["failed"] = [
            case.get("name") for case, mark in zip(cases, marks, strict=True) if mark - {"skipped"}
        ]
    with suppress(OSError, ValueError):
        benchmarks = json.loads((out / f"{part.name}.json").read_bytes())["benchmarks"]
        found["figures"] = {each["name"]: each["extra_info"] for each in benchmarks if each["extra_info"]}
    return found


def _archive(out: Path, archive: Path) -> None:
    """Replace the archive in one move, so that a check that is killed leaves a whole archive."""
    draft = archive.with_name(f"{archive.name}.part")
    files = [path.relative_to(out) for path in sorted(out.rglob("*")) if path.is_file()]
    with tarfile.open(draft, "w:gz", compresslevel=1) as packed:
        for name in files:
            if name.parts[0] != "figures" and ".state" not in name.parts:
                with suppress(FileNotFoundError):  # a file that was being written has been renamed
                    content = (out / name).read_bytes()
                    entry = tarfile.TarInfo(f"gpu-check/{name}")
                    entry.size, entry.mtime = len(content), int(time.time())
                    packed.addfile(entry, io.BytesIO(content))
    draft.replace(archive)
