"""Keep a folder's report when another comparison takes the folder over."""

import shutil
from pathlib import Path

from harness.errors import InputError
from harness.store.folders import Folders
from harness.store.record import Manifest, read

EARLIER = "earlier"


def earlier_pages(folders: Folders) -> list[Path]:
    """Oldest first."""
    pages = (folders.results / EARLIER).glob(f"*/{folders.page.name}")
    return sorted(pages, key=lambda page: (len(page.parent.name), page.parent.name))


def keep_earlier(folders: Folders, coming: Manifest) -> Path | None:
    """Copy the report, with all that `report` needs to build it again, unless it is of the same runs."""
    if not (folders.page.exists() and folders.manifest.exists()):
        return None
    try:
        runs = read(Manifest, folders.manifest).runs
        profiles = read(Manifest, folders.profiles).runs if folders.profiles.exists() else []
    except InputError:
        runs, profiles = [], []  # its page and tables are still worth keeping
    if runs == coming.runs:
        return None
    taken = [int(path.name) for path in (folders.results / EARLIER).glob("*") if path.name.isdecimal()]
    kept = Folders.around(folders.results / EARLIER / str(max(taken, default=0) + 1))
    stored = [
        *(folders.record(entry.id) for entry in runs),
        *(folders.profile(entry.id) for entry in profiles),
    ]
    for path in filter(Path.is_file, [*folders.results.iterdir(), *stored]):
        copy = kept.results / path.relative_to(folders.results)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path, copy)
    if folders.figures.is_dir():
        shutil.copytree(folders.figures, kept.figures)
    folders.page.unlink()  # so that a sweep that is stopped and taken up again keeps it once
    return kept.page
