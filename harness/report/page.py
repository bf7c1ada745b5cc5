"""The report as one HTML file that needs no network and runs no script."""

from base64 import b64encode
from pathlib import Path

import jinja2

from harness.analysis.crossing import MARGIN
from harness.report.contents import Contents
from harness.report.figures.canvas import SavedFigure
from harness.report.profiles import tables_across, tables_of, title_of
from harness.report.tables import key_of
from harness.store.folders import Folders
from harness.store.written import Written

PIXELS_PER_INCH = 135
"""At which a figure's type is about as large as the page's."""


def write_page(contents: Contents, figures: list[SavedFigure], folders: Folders, files: Written) -> Path:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("harness.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["base64"] = lambda content: b64encode(content).decode()
    labels, home = contents.labels, folders.results.resolve()
    page = templates.get_template("report.html").render(
        suite=home.name,
        earlier=[each.page.relative_to(home) for each in folders.earlier if each.page.exists()],
        contents=contents,
        tables={stem: section.tables for stem, section in contents.sections.items()},
        per_comparison=["speedups", "controls", "staleness", "tuning"],
        key_of=key_of,
        margin=MARGIN,
        pixels=round(contents.view.width * PIXELS_PER_INCH),
        figures=figures,
        across=tables_across(contents.profiles, labels),
        profiles=[
            (title_of(each, labels), tables_of(each, labels)) for each in contents.profiles if each.sides
        ],
    )
    return files.write(folders.page.name, page.encode())
