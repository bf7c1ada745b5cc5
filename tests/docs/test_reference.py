"""The reference says what the code does, and the manual's links lead somewhere."""

import re
import runpy
from pathlib import Path

import pytest
import typer

import harness
from harness.cli import app
from harness.cli.common import AXES
from harness.experiments.planning.suite import ComparisonSpec

ROOT = Path(__file__).parents[2]
PAGES = runpy.run_path(str(ROOT / "docs/reference.py"))["PAGES"]


def text_of(page):
    return (ROOT / "docs" / page).read_text(encoding="utf-8")


def prose(path):
    return re.sub(r"```.*?```", "", path.read_text(encoding="utf-8"), flags=re.S)


def anchors(path):
    headings = re.findall(r"(?m)^#+ (.*)", prose(path))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_the_generated_page_is_current(page):
    assert text_of(page) == PAGES[page](), "Run `python docs/reference.py`."


def test_every_public_name_has_an_entry():
    headings = " ".join(re.findall(r"(?m)^### .*", text_of("api.md")))
    assert set(re.findall(r"`(\w+)`", headings)) == {*harness.__all__, "Restored"}


def test_every_key_of_a_suite_is_a_flag_or_is_listed():
    flags = {AXES.get(each.name, each.name) for each in typer.main.get_command(app).commands["run"].params}
    table = text_of("running.md").partition("| key |")[2].partition("\n\n")[0]
    listed = re.findall(r"(?m)^\| `(\w+)` \|", table)
    assert set(listed) == ComparisonSpec.model_fields.keys() - flags


def test_links_lead_to_files_and_headings():
    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
            file, _, anchor = link.partition("#")
            target = page.parent / (file or page.name)
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []
