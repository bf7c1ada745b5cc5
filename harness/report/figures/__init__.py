"""The figures of a report."""

from harness.report.contents import Contents
from harness.report.figures.accuracy import accuracy_against_epoch, accuracy_against_time
from harness.report.figures.bars import grids
from harness.report.figures.canvas import Canvas
from harness.report.figures.charts import paper_charts
from harness.report.figures.frontier import frontier
from harness.report.figures.leaderboard import leaderboard
from harness.report.figures.lines import (
    batch_size,
    metrics_by_option,
    metrics_over_training,
    time_against_depth,
)
from harness.report.figures.models import accuracy_by_model
from harness.report.figures.phases import profile_kernels, profile_phases, time_by_phase
from harness.report.figures.survey import survey_curves

FIGURES = (
    leaderboard,
    survey_curves,
    paper_charts,
    grids,
    accuracy_against_time,
    frontier,
    accuracy_against_epoch,
    accuracy_by_model,
    batch_size,
    time_against_depth,
    time_by_phase,
    profile_phases,
    profile_kernels,
    metrics_by_option,
    metrics_over_training,
)


def draw(contents: Contents, canvas: Canvas) -> None:
    """Draw every figure for which the records hold data."""
    with canvas.styled():
        for figure in FIGURES:
            figure(contents, canvas)
