"""The record of one run, and the manifest that lists a sweep's records."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from harness.errors import InputError
from harness.store.design import ControlKind, Crossing, Design
from harness.store.files import write_atomically
from harness.store.settings import Settings, plain_size
from harness.store.upgrade import Content, upgrade_manifest, upgrade_record

FORMAT = 1
Role = Literal["result", "tuning", "pilot", "control"]
Metrics = dict[str, float | None]


class Stored(BaseModel):
    """Written as JSON, in which a number that is not finite becomes null."""

    model_config = ConfigDict(extra="allow")

    def save(self, path: Path, compact: bool = False) -> None:
        write_atomically(path, (self.model_dump_json(indent=None if compact else 1) + "\n").encode())


class Point(Stored):
    """One evaluation. Counts and seconds are cumulative; `train_loss` is the mean since the last point."""

    epoch: float
    events: int
    steps: int
    train_seconds: float
    train_loss: float | None
    val: Metrics


class Control(Stored):
    """Why the harness added a run.

    `matched` is a fixed batch of the mean size of the strategy `of`, with its learning rate; `fresh` is the same
    with memory written as often as the baseline's; `best` is the fixed batch that won the tuning; `frontier`
    is any other of the sizes.
    """

    kind: ControlKind | Literal["frontier"]
    of: str | None = None

    def __str__(self) -> str:
        purposes = {
            "matched": f"matched to {self.of}",
            "fresh": f"fresh, for {self.of}",
            "best": "best fixed",
        }
        return purposes.get(self.kind, self.kind)


class Plugin(Stored):
    """A model, or a part of a strategy: its name, beside the values of all its options."""

    name: str

    @property
    def values(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class StopAt(Stored):
    """A run may end once it has reached `target`, and its accuracy after `seconds` of training is known."""

    target: float
    crossing: Crossing
    seconds: float | None
    limit: float | None = None
    """The training time that a benchmark's entry got."""
    sparse: bool = False
    """Whether evaluations that could not change the time to the target were left out."""


class RunOptions(Stored):
    """All that a run was asked to do."""

    settings: Settings
    model: Plugin
    strategy: list[Plugin]
    same_time_as: str | None = None
    rivals_need: list[str] = []
    unfused: bool = False
    time_limit: float | None = None
    """The training time that a tuning trial got in 0.1.0 and 0.2.0."""
    trial_epochs: int | None = None
    """The epochs after which a tuning trial ends, if that is before the epochs that its schedule is planned for."""
    stop_at: StopAt | None = None
    beside: str | None = None
    """For the benchmark's reference: a hash of the entries that took turns with it."""


class Record(Stored):
    format: int = FORMAT
    id: str
    status: Literal["ok", "failed", "skipped"] = "ok"
    reason: str | None = None
    role: Role = "result"
    control: Control | None = None
    dataset: str
    model: str
    strategy: str
    seed: int
    protocol: str
    engine: str
    device: str
    threads: int
    metric: str = "ap"
    """The validation metric that the best point and the target go by."""
    curve: list[Point] = []
    best: int | None = None
    """The index of the point with the best validation result, at which `test` is taken."""
    test: Metrics = {}
    options: RunOptions
    data: dict[str, Any] = {}
    code: dict[str, str] = {}
    own_code: dict[str, str] = {}
    """By the name of each plugin from outside the harness: a hash of its source."""
    hardware: dict[str, Any] = {}
    versions: dict[str, str] = {}
    phases: dict[str, float] = {}
    off_clock: dict[str, float] = {}
    peak_memory: dict[str, int] = {}
    batch_sizes: dict[str, float] = {}
    tied_cuts: int = 0
    """Cuts between two events of one time, after which memory shows an event its twin."""
    strategy_metrics: dict[str, Any] = {}
    warnings: list[str] = []
    resumed_at: list[int] = []
    """The epochs after which the run was taken up again in a new process."""
    stopped_at_target: bool = False
    """Whether it ended before its budget, having held the target."""
    only_cuts: bool = False
    """Whether its strategy is known to change nothing of a step's work but where the step ends."""
    floor: float | None = None
    """In seed 0: the validation result of the untrained `recency` model."""
    refined_by: str | None = None
    """The part whose in-batch rule for memory both training and evaluation used."""
    transformed_by: str | None = None
    """The part whose transform of memory both training and evaluation used."""
    chosen: str | None = None
    """Where `strategy` has lists for tuning to choose from: the spec that this run had."""
    scored_events: int | None = None
    """Over all its training. Fewer than the curve's `events` where a part chose some."""
    read: str | None = None
    """For a user's own data: how it was read, and what was assumed."""
    tf32: bool | None = None
    """On a GPU: whether its matrix products were allowed TF32."""
    earlier_tie_rule: bool = False
    """Whether it is from before 0.3.0, when evaluation let a model's state hold events of the time being scored."""
    not_finite: bool = False
    """Whether it failed because its loss or its scores were no longer finite."""
    disturbed_share: float | None = None
    """The share of its training time that other work on the machine took from it; None if that was not measured."""
    discarded_attempts: list[float] = []
    """The disturbed share of each attempt that this run replaces."""
    _pooled: str | None = None

    @property
    def in_series(self) -> bool:
        """False for tuning trials and pilots, which only prepare a comparison."""
        return self.role in ("result", "control")

    @property
    def spec(self) -> str:
        """Its series' strategy. A control's size follows each seed's, and its series goes by their mean."""
        return self._pooled or self.strategy

    @property
    def purpose(self) -> str:
        """What the runs of one series share, even where their sizes differ."""
        return str(self.control) if self.control and self.control.of else self.series

    def pool_as(self, spec: str) -> None:
        self._pooled = spec

    @property
    def series(self) -> str:
        """Its name in a comparison. A control may have the spec of another strategy, with another rate."""
        return f"{self.spec} ({self.control})" if self.control else self.strategy

    @property
    def lr(self) -> float:
        return self.options.settings.lr

    @property
    def fixed_size(self) -> int | None:
        """The size of plain fixed batches; None for any other strategy, and where tuning chose from a list."""
        return None if self.chosen else plain_size([*map(dict, self.options.strategy)])


class Entry(Stored):
    id: str
    dataset: str | None = None
    """As this sweep named it. The record keeps the name under which its run was trained."""
    target: float | None = None
    added: bool = False
    """Whether its seed was added for precision, after the target was fixed."""
    design: Design = Design()
    tuned_for_accuracy: bool = False
    """Whether tuning chose the best validation result, and not the shortest time to the target."""


class Machine(BaseModel):
    """Where a sweep's runs go: this machine, or a node of a cluster."""

    gpus: list[str]
    """As CUDA_VISIBLE_DEVICES names them. Only those like the first, since times on others would not compare."""
    threads: int
    most_threads: int
    hardware: dict[str, dict[str, Any]]
    """By device."""
    versions: dict[str, str]


class Manifest(Stored):
    """One sweep's runs, in order. A report reads these and no others."""

    format: int = FORMAT
    suite: str
    runs: list[Entry] = []
    plugins: list[str] = []
    """The files given with `--plugin`, as they were typed."""
    data_dir: str | None = None
    source: str | None = None
    flags: dict[str, Any] = {}
    """With `source`, which is the suite as it was named: what was asked for."""
    command: str | None = None
    """The shell command that repeats the sweep; None if the sweep used Python objects that no command can name."""
    machine: Machine | None = None
    plugin_reports: list[dict[str, Any]] = []
    """What the user's plugins bring to the report, so that the report needs no file of theirs."""


class Damaged(InputError):
    """A stored file that no version could read."""


Loaded = TypeVar("Loaded", bound=Stored)


def read(kind: type[Loaded], path: Path, records: Mapping[str, Content] = {}) -> Loaded:
    """Read a stored file of any release. A manifest of 0.1.0 takes its designs from its runs' `records`."""
    try:
        content = json.loads(path.read_bytes())
        if isinstance(content, dict) and content.get("format", FORMAT) != FORMAT:
            raise InputError(f"{path} has format {content['format']}; this version reads format {FORMAT}.")
        with suppress(LookupError, TypeError, AttributeError):  # validation names what a damaged file lacks
            if kind is Record:
                content = upgrade_record(content)
            elif kind is Manifest:
                content = upgrade_manifest(content, records)
        return kind.model_validate(content)
    except (OSError, json.JSONDecodeError, UnicodeDecodeError, ValidationError) as error:
        problem = InputError if isinstance(error, OSError) else Damaged
        raise problem(f"{path} is not a readable {kind.__name__.lower()}: {error}") from None


def is_damaged(kind: type[Stored], path: Path) -> bool:
    try:
        if path.exists():
            read(kind, path)
    except Damaged:
        return True
    return False
