"""This machine: its devices, threads and libraries."""

import os
import platform
from functools import cache
from importlib.metadata import version
from typing import Any

import cpuinfo
import joblib
import numba
import psutil
import torch

from harness.errors import InputError
from harness.store.record import Machine
from harness.store.settings import Settings
from harness.version import VERSION

DEFAULT_THREADS = min(torch.get_num_threads(), joblib.cpu_count())
"""One per physical core, within a container's CPU quota. Read at import, since every run sets torch's count."""


def this_machine() -> Machine:
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    names = [torch.cuda.get_device_name(index) for index in range(count)]
    visible = os.environ.get("CUDA_VISIBLE_DEVICES") or ",".join(map(str, range(count)))
    most = numba.config.NUMBA_NUM_THREADS
    return Machine(
        gpus=[gpu.strip() for gpu, name in zip(visible.split(","), names, strict=False) if name == names[0]],
        threads=min(DEFAULT_THREADS, most),
        most_threads=most,
        hardware={device: hardware(device) for device in (["cpu", "cuda"] if count else ["cpu"])},
        versions=versions(),
    )


def placed(settings: Settings, machine: Machine | None = None) -> Settings:
    """Return the settings with the device and the number of threads that a machine, by default this one, will use."""
    machine = machine or this_machine()
    if settings.device == "cuda" and not machine.gpus:
        raise InputError("--device cuda: torch finds no CUDA device here.")
    device = settings.device if settings.device != "auto" else "cuda" if machine.gpus else "cpu"
    if (settings.threads or 0) > machine.most_threads:
        raise InputError(f"--threads {settings.threads}: only {machine.most_threads} are available here.")
    runs_at_once = len(machine.gpus) if device == "cuda" else 1
    threads = settings.threads or max(1, machine.threads // runs_at_once)
    return settings.model_copy(update={"device": device, "threads": threads})


@cache
def hardware(device: str) -> dict[str, Any]:
    return {
        "cpu": cpuinfo.get_cpu_info().get("brand_raw", platform.machine()),
        "cores": psutil.cpu_count(),
        "memory_gib": round(psutil.virtual_memory().total / 2**30),
        "gpu": torch.cuda.get_device_name() if device == "cuda" else None,
        "system": f"{platform.system()} {platform.machine()}",
    }


@cache
def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("torch", "numpy", "numba")}
    return {"python": platform.python_version(), "cascade-bench": VERSION, **libraries}
