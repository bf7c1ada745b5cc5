"""The datasets of a sweep. Each is read before any run, so that bad data is found at once."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from harness.data import EventStream, load
from harness.data.rows import is_large
from harness.errors import InputError
from harness.experiments.planning.job import DataKey, Job, data_facts, require_usable
from harness.store.events import keep_events

NO_DATA = {"sha256": None, "nodes": 0, "events": 0, "synthetic": False}


class Datasets:
    """`objects` holds the datasets that were given as Python objects, by name."""

    def __init__(self, data_dir: Path, objects: Mapping[str, Any]) -> None:
        self.data_dir, self.objects = data_dir, objects
        self.facts: dict[DataKey, dict[str, Any]] = {}
        """What a record says about each dataset that was examined."""
        self.unusable: dict[DataKey, str] = {}
        """The error message for each dataset that could not be read or trained on."""
        self.readings: dict[str, None] = {}
        """Lines on how the user's own datasets were read."""
        self._own: list[DataKey] = []

    def reader(self, name: str) -> Callable[[], EventStream]:
        return partial(load, self.objects.get(name, name), self.data_dir)

    def examine(self, jobs: Sequence[Job], must_fit: bool) -> None:
        """Read the jobs' dataset. Raise InputError if it is unusable, or with `must_fit` if a job cannot run here."""
        name, key = jobs[0].dataset, jobs[0].data_key
        try:
            stream = jobs[0].settings.with_features(self.reader(name)())
            require_usable(stream)
            for job in jobs if must_fit else ():
                job.require_runnable(stream)
        except InputError as error:
            self.unusable[key], self.facts[key] = str(error), NO_DATA | {"content": name}
            raise
        self.facts[key] = data_facts(stream)
        if stream.origin.own or name in self.objects:
            self._own.append(key)
        if stream.reading:
            self.readings[f"{name}: {stream.reading}"] = None

    def first_names(self) -> dict[DataKey, str]:
        """For each dataset that has the same content as an earlier dataset, return the earlier dataset's name."""
        seen, names = dict[DataKey, str](), {}
        for (name, width), data in self.facts.items():
            if (first := seen.setdefault((data["content"], width), name)) != name:
                names[name, width] = first
                self.readings[f"{name} is the same data as {first}, and is run once, under that name."] = None
        return names

    def keep_copies(self, folders: Sequence[Path]) -> list[str]:
        """Copy the user's own events to each folder, and return a line for each copy that failed.

        Predictions need the events, and the user's own file may grow or move.
        """
        problems = []
        for key in self._own:
            try:
                stream = self.reader(key[0])()
                if not is_large(3 * sum(array.nbytes for array in stream.arrays().values())):
                    for folder in folders:
                        keep_events(stream, folder / self.facts[key]["content"])
            except (InputError, OSError) as error:
                problems.append(f"No copy of {key[0]} is kept for predictions: {error}")
        return problems
