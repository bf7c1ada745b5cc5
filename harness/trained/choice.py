"""Which run a folder of results stands for."""

from pathlib import Path

from harness.analysis.comparison import read_comparisons, spanning
from harness.analysis.crossing import best_point
from harness.analysis.ranking import fastest_of
from harness.errors import InputError
from harness.store.folders import Folders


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
    comparisons = read_comparisons(folders)
    if (
        len(
            cells := {
                f"{comparison.dataset} ({comparison.protocol} protocol)": None for comparison in comparisons
            }
        )
        > 1
    ):
        raise InputError(
            f"{path} has runs on {' and '.join(cells)}. Give one run's record, runs/ID.json; runs.csv lists them."
        )
    runs = []
    for comparison in spanning(comparisons) or comparisons:
        winner = fastest_of(comparison)
        runs += [
            run for series in ([winner] if winner else comparison.runs) for run in comparison.finished(series)
        ]
    if not (kept := [run for run in runs if folders.weights(run.id).exists()]):
        raise InputError(f"{path} has no weights of a finished run. A sweep with --publish saves none.")
    return folders.record(max(kept, key=lambda run: best_point(run).val[run.metric] or 0).id)
