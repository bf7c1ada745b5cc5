"""The JSON files of a results folder: a record for each training run, and a manifest that lists one command's runs."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from harness.errors import InputError
from harness.store.benchmark import Scoring
from harness.store.design import ControlKind, Crossing, Design
from harness.store.files import write_atomically
from harness.store.settings import Settings, plain_size
from harness.store.upgrade import Content, upgrade_manifest, upgrade_record

FORMAT = 1
Role = Literal["result", "tuning", "pilot", "control"]
Metrics = dict[str, float | None]


class Stored(BaseModel):
    """The base of all stored classes. Unknown fields are kept, and a number that is not finite is written as null."""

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
    """Why the harness added a run of fixed batches to a comparison.

    `matched` has the mean batch size and the learning rate of the strategy `of`. `fresh` is the same, but updates node
    memory as often as the baseline does. `best` is the batch size that won the tuning, and `frontier` is any other size
    that was asked for.
    """

    model_config = ConfigDict(frozen=True)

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


class Input(Stored):
    """Something that a plugin read. It holds no path of the machine, and no value of a variable."""

    kind: Literal["file", "folder", "variable", "unfollowed"]
    """A `folder` was listed. `unfollowed` input, such as another program's output, cannot be checked again."""
    name: str
    """A path, a variable's name, or what the plugin did that cannot be followed."""
    base: Literal["plugin", "current", "private"] | None = None
    """A path starts from the plugin's folder or from the current folder. Of a `private` path, `name` is a hash."""
    digest: str | None = None
    """A hash of the content, or None if the file, folder or variable did not exist."""


Inputs = dict[str, list[Input]]
"""By the name of the plugin that read them."""


class StopAt(Stored):
    """A run may end once it has reached `target`, and its accuracy after `seconds` of training is known."""

    target: float
    crossing: Crossing
    seconds: float | None
    limit: float | None = None
    """The training time that a benchmark's entry got."""
    steps: float | None = None
    """The reference's steps to the target. The entry went on past `limit` while it had taken fewer."""
    sparse: bool = False
    """Only in records up to 0.3.0, which left out evaluations that could not change the time to the target."""


class RunOptions(Stored):
    """All that a run was asked to do."""

    settings: Settings
    model: Plugin
    strategy: list[Plugin]
    same_time_as: str | None = None
    """The ID of the run whose training time sets this run's time."""
    rivals_need: list[str] = []
    """The parts of a step that ran without CUDA graphs, because a compared strategy cannot capture them."""
    unfused: bool = False
    """Whether the CPU's fused network was turned off, because some strategy of the comparison cannot use it."""
    time_limit: float | None = None
    """The training time that a tuning trial got. Only releases 0.1.0 and 0.2.0 set this field."""
    trial_epochs: int | None = None
    """The epochs after which a tuning trial ends, if that is before the epochs that its schedule is planned for."""
    stop_at: StopAt | None = None
    beside: str | None = None
    """For a run of the benchmark's reference: a hash of the methods whose runs alternated with this run."""

    @property
    def lacks_fast_path(self) -> bool:
        """Whether the fused network or a CUDA graph was turned off for the run."""
        return self.unfused or bool(self.rivals_need)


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
    own_logic: dict[str, str] | None = None
    """Like `own_code`, but without comments, layout and the file's other plugins. None before 0.4.0."""
    inputs: Inputs = {}
    hardware: dict[str, Any] = {}
    versions: dict[str, str] = {}
    phases: dict[str, float] = {}
    off_clock: dict[str, float] = {}
    peak_memory: dict[str, int] = {}
    batch_sizes: dict[str, float] = {}
    tied_cuts: int = 0
    """How many batch boundaries fell between two events of the same time."""
    strategy_metrics: dict[str, Any] = {}
    warnings: list[str] = []
    resumed_at: list[int] = []
    """The epochs after which the run was resumed from a checkpoint."""
    stopped_at_target: bool = False
    """Whether the run ended before its epochs did, because it had reached the target accuracy."""
    only_cuts: bool = False
    """Whether the strategy changes nothing in a step's work but the batch boundaries."""
    floor: float | None = None
    """The validation result of the untrained `recency` heuristic. Only the run with seed 0 has it."""
    refined_by: str | None = None
    """The name of the strategy's part that updated node memory inside each batch, in training and in evaluation."""
    transformed_by: str | None = None
    """The name of the strategy's part that transformed node memory, in training and in evaluation."""
    chosen: str | None = None
    """If `strategy` lists several values for tuning to choose from: the spec with the values that this run had."""
    scored_events: int | None = None
    """The number of events that the loss was taken on, over the whole run."""
    read: str | None = None
    """For a user's own data: how it was read, and what was assumed."""
    tf32: bool | None = None
    """On a GPU: whether its matrix products were allowed TF32."""
    earlier_tie_rule: bool = False
    """Whether the record is from before 0.3.0, when node memory could hold events of the time being evaluated."""
    replayed_memory: bool = False
    """Whether the record is from before 0.4.0, when evaluation rebuilt node memory with the evaluated weights."""
    not_finite: bool = False
    """Whether the run failed because its loss or its scores were no longer finite."""
    out_of_time: bool = False
    """Whether a benchmark's entry was ended from outside at its time limit. That failure is final, and is scored."""
    crashed: bool = False
    """Whether the run failed by its own exception, crash or timeout. Any other failure is a lost job or machine."""
    refused: bool = False
    """Whether the run failed because its entry broke a rule of the closed leaderboard."""
    unwatched: bool = False
    """Whether the measurement of other work on the machine was turned off for this run."""
    disturbed_share: float | None = None
    """The share of the training time that other work on the machine took, or None if that was not measured."""
    discarded_attempts: list[float] = []
    """The disturbed share of each attempt that this run replaces."""

    @property
    def evaluation_rules(self) -> tuple[bool, bool]:
        """What differed in the evaluation of earlier releases. Runs that differ in this are never pooled."""
        return self.earlier_tie_rule, self.replayed_memory

    @property
    def in_series(self) -> bool:
        """Whether the run is a result or a control. Tuning trials and target-setting runs only prepare a comparison."""
        return self.role in ("result", "control")

    @property
    def lr(self) -> float:
        return self.options.settings.lr

    @property
    def fixed_size(self) -> int | None:
        """The size of plain fixed batches; None for any other strategy, and where tuning chose from a list."""
        return None if self.chosen else plain_size([*map(dict, self.options.strategy)])


class Entry(Stored):
    """A manifest's entry for one run."""

    id: str
    dataset: str | None = None
    """The dataset's name in this command. The record keeps the name under which the run was trained."""
    targets: tuple[float, ...] = ()
    """The accuracies that the run is timed to, in rising order. If there are none, the baseline's runs set a target."""
    added: bool = False
    """Whether `--precision` added the run's seed after the target was fixed."""
    design: Design = Design()
    tuned_for_accuracy: bool = False
    """Whether tuning chose the best validation result, and not the shortest time to the target."""
    workload: str | None = None
    entrant: str | None = None
    """The benchmark's method that the run belongs to, on the task `workload`. None outside the benchmark."""


class Machine(BaseModel):
    """The machine that the runs use: this one, or a node of a cluster."""

    gpus: list[str]
    """The GPUs of the same model as the first, as CUDA_VISIBLE_DEVICES names them."""
    threads: int
    most_threads: int
    hardware: dict[str, dict[str, Any]]
    """By device."""
    versions: dict[str, str]


class Manifest(Stored):
    """The runs of one command, in order. A report reads these runs and no others."""

    format: int = FORMAT
    suite: str
    runs: list[Entry] = []
    plugins: list[str] = []
    """The files given with `--plugin`, as they were typed."""
    data_dir: str | None = None
    source: str | None = None
    flags: dict[str, Any] = {}
    """The flags that overrode the suite which `source` names."""
    command: str | None = None
    """The shell command that repeats the sweep; None if the sweep used Python objects that no command can name."""
    machine: Machine | None = None
    plugin_reports: list[dict[str, Any]] = []
    """The contents of the plugins' report files, so that a report can be rebuilt without those files."""
    scoring: Scoring | None = None


class Damaged(InputError):
    """A stored file that no version could read."""


Loaded = TypeVar("Loaded", bound=Stored)


def read(kind: type[Loaded], path: Path, records: Mapping[str, Content] = {}) -> Loaded:
    """Read a stored file of any release. Upgrading a manifest of 0.1.0 needs the `records` of its runs."""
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
