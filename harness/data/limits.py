"""The memory that this process may use, and refusing a stream that cannot be built in it."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from harness.errors import InputError

# The peak while reading, with ids and times still held as text.
BYTES_PER_EVENT = 200
# A float32, before and after sorting.
BYTES_PER_FEATURE = 8
OWN_GROUPS, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def total_memory() -> int:
    """In bytes: the least of the machine's, a container's and a Slurm job's."""
    return min(psutil.virtual_memory().total, *_limits(), 2**62)


def _limits() -> Iterator[int]:
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else ():
        _, controllers, group = line.split(":", 2)
        # Version 2 names no controller. A limit may be set on any group above this one.
        for folder in [Path(group), *Path(group).parents] if controllers in ("", "memory") else ():
            with suppress(OSError, ValueError):  # there is none, or it is "max"
                name = "memory.limit_in_bytes" if controllers else "memory.max"
                yield int(Path(f"{GROUPS}/{controllers}/{folder}/{name}").read_text())
    node, cpu, cpus = (
        int(os.environ.get(f"SLURM_{name}") or 0) for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    if megabytes := node or cpu * cpus:
        yield megabytes * 2**20


def require_memory(name: str, events: int, feature_values: int) -> None:
    needed = events * BYTES_PER_EVENT + feature_values * BYTES_PER_FEATURE
    total = total_memory()
    if needed > total:
        raise InputError(
            f"{name}: loading {events:,} events needs about {needed / 2**30:,.0f} GiB of memory, "
            f"and this machine has {total / 2**30:,.0f} GiB. Use a smaller dataset or a larger machine."
        )
