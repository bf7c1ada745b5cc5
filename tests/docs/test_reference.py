"""The generated parts of the manual are current, and the manual's links lead somewhere."""

import re
from pathlib import Path

import typer

import harness
from harness.cli import app
from harness.cli.common import AXES
from harness.experiments.planning.suite import ComparisonSpec
from tools.manual.pages import TABLES, current_pages, filled

ROOT = Path(__file__).parents[2]


def text_of(page):
    return (ROOT / "docs" / page).read_text(encoding="utf-8")


def prose(path):
    return re.sub(r"```.*?```", "", path.read_text(encoding="utf-8"), flags=re.S)


def anchors(path):
    headings = re.findall(r"(?m)^#+ (.*)", prose(path))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_generated_pages_and_tables_are_current():
    pages = current_pages()
    stale = [path.name for path, text in pages.items() if path.read_text(encoding="utf-8") != text]
    assert stale == [], "Run `python -m tools.manual`."
    assert {name for text in pages.values() for name in re.findall(r"<!-- generated: (\w+)", text)} == {
        *TABLES
    }


def test_an_edited_table_is_written_anew():
    page = "Before.\n<!-- generated: known_scores -->\n{}\n<!-- end -->\nAfter.\n"
    assert filled(page.format("| typed | 9.99 |")) == page.format(TABLES["known_scores"]())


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
