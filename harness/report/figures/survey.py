"""The reference's curves from which a survey sets each workload's targets."""

import pandas as pd
from matplotlib.axes import Axes

from harness.analysis.crossing import column, levels
from harness.analysis.survey import Survey
from harness.report.contents import Contents
from harness.report.figures.axes import from_zero
from harness.report.figures.canvas import Canvas, Panel
from harness.report.figures.leaderboard import TARGET
from harness.report.figures.looks import Look

RUN, BUDGET = Look("one seed", "#0b62a4"), Look("budget", "#d55e00", "dashed")


def survey_curves(contents: Contents, canvas: Canvas) -> None:
    panels = (_panel(name, survey, canvas) for name, survey in contents.surveys.items() if survey.is_complete)
    canvas.publish("survey", "The reference's validation accuracy on each candidate workload", panels)


def _panel(name: str, survey: Survey, canvas: Canvas) -> Panel:
    curves = {
        run.seed: pd.DataFrame({"epoch": column(run, "epoch"), "accuracy": levels(run, "first")})
        for run in survey.runs
    }

    def paint(ax: Axes) -> None:
        for curve in curves.values():
            ax.plot(curve.epoch, curve.accuracy, linewidth=0.6, alpha=0.7, **RUN.line)
        for target in survey.targets:
            ax.axhline(target, linewidth=0.9, **TARGET.line)
        ax.axvline(survey.budget, linewidth=0.9, **BUDGET.line)
        from_zero(ax)

    data = pd.concat(curves, names=["seed"]).reset_index("seed").assign(workload=name)
    ylabel = f"validation {survey.comparison.metric.upper()}"
    return Panel(canvas.labels(name), data, paint, "epoch", ylabel, [RUN, TARGET, BUDGET])
