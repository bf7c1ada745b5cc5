"""What plugins bring to the report: their line styles, their figures, and the claims of their papers.

A plugin states these as data, in NAME.report.yaml beside its source file. A report therefore runs no plugin's code.
"""

from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from harness import built_in
from harness.analysis.claims import Paper
from harness.documents import read_yaml
from harness.errors import InputError
from harness.options import Options
from harness.store.upgrade import has_earlier_claims

SUFFIX = ".report.yaml"
KERNEL_STUDY = Path(__file__).with_name(f"kernel_study{SUFFIX}")
"""The kernel study is no plugin, but states its claims in the same way."""


class LineStyle(Options):
    colour: Annotated[str, Field(pattern="^#[0-9a-fA-F]{6}$")]
    line: Literal["solid", "dashed", "dashdot", "dotted"] = "solid"
    marker: Annotated[str, Field(pattern=r"^[osD^v<>PXph*]$")] = "o"


class MetricFigure(Options):
    """A figure of one metric: over training, or with `options` against the value of an option."""

    metric: str
    label: str | None = None
    caption: str | None = None
    percent: bool = False
    """Whether the metric is a share from 0 to 1."""
    options: tuple[str, ...] = ()
    """The options that set a run's place on the x axis. Runs that set none of them are left out."""
    x_metric: str | None = None
    """A metric whose mean is the run's place, instead of the option's value."""
    x_label: str | None = None


class PluginReport(Options):
    styles: dict[str, LineStyle] = Field(default_factory=dict)
    """By the name of a strategy."""
    figures: dict[Annotated[str, Field(pattern="^[a-z][a-z0-9_]{0,60}$")], MetricFigure] = Field(
        default_factory=dict
    )
    """By the name of the figure's files."""
    undrawn: tuple[str, ...] = ()
    """Metrics that need no figure."""
    paper: Paper | None = None


def read_report(path: Path) -> PluginReport:
    content = read_yaml(path)
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold keys such as `styles` and `figures`.")
    if has_earlier_claims(content.get("paper")):
        raise InputError(
            f"{path} has claims in the form of release 0.3.0. A claim now names the suite that holds the paper's "
            "settings. Replace `setup` by `suite`, `measure` by `column`, `quantity` by `tolerance` and `strategies` "
            "by `series`. Spell `series` and `against` as the suite does, give `published` one number, and name the "
            "GPU in the paper's `hardware`. docs/examples/watched.report.yaml is an example."
        )
    return PluginReport.checked(content, str(path))


@cache
def built_in_reports() -> dict[Path, PluginReport]:
    packages = (Path(built_in.__path__[0], name) for name in ("cascade", "baselines"))
    paths = [path for package in packages for path in sorted(package.rglob(f"*{SUFFIX}"))]
    return {path: read_report(path) for path in [*paths, KERNEL_STUDY]}


def reports_to_store(sources: Iterable[Path]) -> list[dict[str, Any]]:
    """The reports beside these source files, for a manifest. Those of the built-in plugins are always at hand."""
    paths = dict.fromkeys(source.resolve().with_suffix(SUFFIX) for source in sources)
    own = (read_report(path) for path in paths if path.is_file() and path not in built_in_reports())
    return [report.model_dump(mode="json", exclude_unset=True) for report in own]


def with_built_in(stored: Iterable[Mapping[str, Any]]) -> list[PluginReport]:
    """The built-in plugins' reports, and then each different report that manifests hold."""
    found = list(built_in_reports().values())
    for content in stored:
        if (report := PluginReport.checked(content, "The manifest's plugin report")) not in found:
            found.append(report)
    return found


def papers_of(reports: Iterable[PluginReport]) -> list[Paper]:
    return [report.paper for report in reports if report.paper]
