"""The report as one HTML file that needs no network and runs no script."""

from base64 import b64encode
from pathlib import Path

import jinja2

from harness.analysis.crossing import MARGIN
from harness.report.contents import Contents
from harness.report.profiles import ROWS_ON_SCREEN, measured, remarks_on, tables_across, tables_of
from harness.report.style import Canvas
from harness.store.folders import Folders
from harness.store.written import Written

PIXELS_PER_INCH = 135
"""At which a figure's type is about as large as the page's."""


def write_page(contents: Contents, canvas: Canvas, folders: Folders, files: Written) -> Path:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("harness.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["base64"] = lambda content: b64encode(content).decode()
    profiles = measured(contents.profiles)
    page = templates.get_template("report.html").render(
        suite=folders.results.resolve().name,
        earlier=[
            each.page.relative_to(folders.results.resolve()) for each in folders.earlier if each.page.exists()
        ],
        contents=contents,
        margin=MARGIN,
        pixels=round(canvas.width * PIXELS_PER_INCH),
        figures=[figure for figure in canvas.saved if not figure.name.startswith("profile_")],
        profile_figures=[figure for figure in canvas.saved if figure.name.startswith("profile_")],
        across=tables_across(profiles),
        profiles=[(profile.title, tables_of(profile, ROWS_ON_SCREEN)) for profile in profiles],
        profile_remarks=remarks_on(contents.profiles),
    )
    return files.write(folders.page.name, page.encode())
