"""Keep a folder's report and manifest when another comparison takes the folder over."""

import shutil
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.store.files import set_aside
from harness.store.folders import EARLIER, Folders
from harness.store.record import Entry, Manifest, is_damaged, read
from harness.store.written import LEDGER, Written


def make_room(folders: Folders) -> list[str]:
    """Set aside a damaged manifest, and say so. A file that only has a manifest's name is refused and left."""
    notices = []
    for path, stored in ((folders.manifest, "runs"), (folders.profiles, "profiles")):
        if is_damaged(Manifest, path):
            if not any((folders.results / stored).glob("????????????????.json")):
                raise InputError(
                    f"{path} was not written by cascade-bench. Move it, or choose another --name."
                )
            notices.append(f"A manifest was damaged: {set_aside(path, folders.state)}.")
    return notices


def keep_earlier(folders: Folders, coming: Manifest) -> Path | None:
    """Copy the report, with all that `report` needs to build it again, unless the coming sweep only continues it."""
    if folders.published or not folders.manifest.exists():
        return None
    runs = (earlier := read(Manifest, folders.manifest)).runs
    same_command = (earlier.source, earlier.flags) == (coming.source, coming.flags)
    goes_on = same_command and {entry.id for entry in runs} <= {entry.id for entry in coming.runs}
    if (
        goes_on
        or _unnamed(runs) == _unnamed(coming.runs)
        or not any(folders.record(entry.id).exists() for entry in runs)
    ):
        return None
    profiles = read(Manifest, folders.profiles).runs if folders.profiles.exists() else []
    number = max((int(each.results.name) for each in folders.earlier), default=0) + 1
    kept = Folders.around(folders.results / EARLIER / str(number))
    stored = [folders.manifest, folders.profiles, *(folders.record(entry.id) for entry in runs)]
    stored += [folders.profile(entry.id) for entry in profiles]
    for source, target, more in (
        (folders.results, kept.results, stored),
        (folders.figures, kept.figures, []),
    ):
        for path in filter(Path.is_file, [*Written(source, folders).own(), source / LEDGER, *more]):
            (copy := target / path.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, copy)
    return kept.results


def _unnamed(runs: list[Entry]) -> list[dict[str, Any]]:
    """Data that has only moved gives the same results."""
    return [entry.model_dump(exclude={"dataset"}) for entry in runs]
