"""The options of `--launcher slurm:...`: the launcher's own, and those that go to sbatch as they are."""

import re
from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt

from harness.errors import InputError, unknown
from harness.options import Options, spelt

Word = Annotated[str, Field(pattern=r"^[\w.,&|*()\[\]-]+$")]
SBATCH_NAMES = {
    "partition": "partition",
    "account": "account",
    "qos": "qos",
    "constraint": "constraint",
    "exclusive": "exclusive",
    "gpus": "gpus-per-node",
    "memory_gb": "mem",
}
"""What sbatch calls those of the launcher's options that a job may do without."""
RESERVED = {
    "time": "write minutes=N instead",
    "cpus-per-task": "write cpus=N instead",
    "clusters": "set the variable SLURM_CLUSTERS instead, which squeue and scancel read too",
    **dict.fromkeys(["nodes", "ntasks", "ntasks-per-node"], "a run is one task on one node"),
    **dict.fromkeys(["output", "error", "open-mode"], "logs go to .state/slurm in the results folder"),
    **dict.fromkeys(
        ["array", "chdir", "parsable", "quiet", "signal", "test-only", "wait", "wrap"],
        "the launcher could not follow such a job",
    ),
}
"""The options of sbatch that the launcher must control, each with a reason or a remedy."""


class SlurmOptions(Options):
    partition: Word | None = None
    account: Word | None = None
    qos: Word | None = None
    constraint: Word | None = None
    gpus: Annotated[NonNegativeInt, Field(le=1)] = 0
    cpus: PositiveInt = 2
    memory_gb: PositiveInt | None = None
    minutes: PositiveInt = 240
    """For each run."""
    parallel: PositiveInt = 16
    """The most runs that are submitted at a time. Many sites limit a user's pending jobs too."""
    exclusive: bool = False
    """A whole node for each run, so that no other job disturbs its time."""
    cluster: Literal["slurm", "local"] = "slurm"
    """`local` is submitit's stand-in, which starts every job at once on this machine. Its times mean nothing."""
    sbatch: dict[str, str | Literal[True]] = Field(default_factory=dict)
    """The options that were written with dashes, by their names without. True stands for an option with no value."""

    @classmethod
    def parse(cls, spec: str) -> Self:
        """Read text such as `slurm:partition=short,long,cpus=8,--gres=gpu:a100:1,--requeue`."""
        own_keys = [key for key in cls.model_fields if key != "sbatch"]
        own: dict[str, Any] = {}
        sbatch: dict[str, str | bool] = {}
        for option in _split(spec.partition(":")[2], own_keys):
            key, equals, value = (part.strip() for part in option.partition("="))
            if key in own or key.removeprefix("--") in sbatch:
                raise InputError(f"In {spec!r}, {key!r} is set twice.")
            if key.startswith("-"):
                _require_passable(option, key)
                sbatch[key.removeprefix("--")] = value if equals else True
            elif not (key and value):
                raise InputError(f"In {spec!r}, {option!r} is not of the form key=value.")
            elif key not in own_keys:
                hint = f"An option of sbatch keeps its dashes, as in slurm:--{key.replace('_', '-')}={value}."
                raise InputError(f"{unknown('slurm option', key, own_keys)} {hint}")
            else:
                own[key] = None if value == "null" else value
        options = cls.checked(own | {"sbatch": sbatch}, "slurm")
        for key, name in SBATCH_NAMES.items():
            if getattr(options, key) and name in sbatch:
                raise InputError(f"In {spec!r}, {key} and --{name} set the same thing; keep one.")
        return options

    @property
    def spec(self) -> str:
        own = self.model_dump(exclude_unset=True, exclude={"sbatch"})
        options = [f"{key}={spelt(value)}" for key, value in own.items()]
        for name, value in self.sbatch.items():
            options.append(f"--{name}" if value is True else f"--{name}={value}")
        return f"slurm:{','.join(options)}" if options else "slurm"

    @property
    def sbatch_names(self) -> set[str]:
        """The options of sbatch that the user or the launcher decides."""
        given = {name for key, name in SBATCH_NAMES.items() if getattr(self, key)}
        return {*given, *self.sbatch, "job-name", *RESERVED}

    def parameters(self, job_name: str) -> dict[str, Any]:
        """Return the parameters of submitit's executor."""
        own = self.model_dump(include={"partition", "account", "qos", "constraint", "exclusive"})
        # With underscores, an option replaces submitit's own of that name, such as wckey.
        passed = {name.replace("-", "_"): value for name, value in self.sbatch.items() if name != "job-name"}
        named = {f"slurm_{key}": value for key, value in own.items()} | {
            "name": job_name,
            "gpus_per_node": self.gpus,
            "cpus_per_task": self.cpus,
            "mem_gb": self.memory_gb,
            "timeout_min": self.minutes,
            "slurm_array_parallelism": self.parallel,
            "slurm_additional_parameters": passed,
            # From 22.05, srun does not take this from sbatch.
            "slurm_srun_args": [f"--cpus-per-task={self.cpus}"],
            "slurm_setup": ["export PYTHONSAFEPATH=1"],  # or the job would import from the current folder
        }
        return {key: value for key, value in named.items() if value}


def _split(text: str, own_keys: list[str]) -> list[str]:
    """Split at the commas between options, and not at those inside a value."""
    options: list[str] = []
    for piece in map(str.strip, text.split(",") if text.strip() else []):
        if options and _continues(options[-1], piece, own_keys):
            options[-1] += f",{piece}"
        else:
            options.append(piece)
    return options


def _continues(option: str, piece: str, own_keys: list[str]) -> bool:
    key, equals, _ = piece.partition("=")
    if not piece or piece.startswith("-") or "=" not in option:
        return False
    if not option.startswith("--"):
        return not equals and key not in own_keys
    # A value of sbatch may hold pairs, as in --export=ALL,SEED=1. A misspelt key of the launcher is not such a pair.
    return not (equals and get_close_matches(key.strip(), own_keys, cutoff=0.8))


def _require_passable(option: str, key: str) -> None:
    if not (re.fullmatch(r"--[a-z][a-z0-9-]*", key) and option.isprintable()):
        raise InputError(f"slurm option {option!r}: write an option of sbatch as --name=value or --name.")
    if reason := RESERVED.get(key.removeprefix("--")):
        raise InputError(f"slurm option {key} cannot be passed to sbatch: {reason}.")
