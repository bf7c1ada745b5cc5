"""The figures of a suite's comparisons."""

from harness.analysis.comparison import Comparison
from harness.report.figures.accuracy import accuracy_against_epoch, accuracy_against_time
from harness.report.figures.batches import batch_size, stable_share
from harness.report.figures.depth import time_against_depth
from harness.report.figures.frontier import frontier
from harness.report.figures.hits import hit_ratio
from harness.report.figures.phases import time_by_phase
from harness.report.figures.speed import speed_against_accuracy, speedups
from harness.report.style import Canvas

FIGURES = (
    accuracy_against_time,
    speedups,
    frontier,
    speed_against_accuracy,
    accuracy_against_epoch,
    batch_size,
    stable_share,
    hit_ratio,
    time_against_depth,
    time_by_phase,
)


def draw(comparisons: list[Comparison], canvas: Canvas) -> None:
    """Every figure for which the records hold data."""
    trained = [comparison for comparison in comparisons if comparison.trained]
    for figure in FIGURES:
        figure(trained, canvas)
