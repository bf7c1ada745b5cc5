"""Which run a folder of results stands for."""

import sys
from pathlib import Path

from harness.analysis.comparison import NothingFinished, read_comparisons, spanning
from harness.analysis.crossing import best_point
from harness.analysis.ranking import fastest_of
from harness.errors import InputError
from harness.store.folders import Folders
from harness.store.record import Record
from harness.trained.saved import no_weights


def record_of(path: Path) -> Path:
    """`path` itself if it is a record. In a folder, the best run on validation of any series that has won.

    Where none is shown to be the fastest, all compete. So do models that had no target in common.
    """
    if path.is_file():
        return path
    if not path.is_dir():
        raise InputError(
            f"There is no {path}. Give a folder of results, such as results/adhoc, or a run's record."
        )
    folders = Folders.around(path)
    for each in [folders, *reversed(folders.earlier)]:
        try:
            found = _best(each)
        except NothingFinished:
            if not folders.earlier:
                raise
            continue
        if found:
            if each != folders:
                print(
                    f"The last sweep in {path} finished no run, so {each.results} is used.", file=sys.stderr
                )
            return found
    raise InputError(f"No run in {path} has finished.")


def _best(folders: Folders) -> Path | None:
    comparisons = read_comparisons(folders)
    runs, cells = list[Record](), dict[str, None]()
    for comparison in spanning(comparisons) or comparisons:
        winner = fastest_of(comparison)
        for series in [winner] if winner else comparison.runs:
            for run in comparison.finished(series):
                runs.append(run)
                cells[f"{comparison.dataset} ({comparison.protocol} protocol)"] = None
    if len(cells) > 1:
        raise InputError(
            f"{folders.results} has runs on {' and '.join(cells)}. Give one run's record, runs/ID.json; "
            "runs.csv lists them."
        )
    if not runs:
        return None
    if not (kept := [run for run in runs if folders.weights(run.id).exists()]):
        raise no_weights(folders)
    return folders.record(max(kept, key=lambda run: best_point(run).val[run.metric] or 0).id)
