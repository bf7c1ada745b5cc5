"""Fill the manual's generated parts.

In a page, the lines between `<!-- generated: NAME -->` and `<!-- end -->` are what the function NAME returns.
"""

import re
from pathlib import Path

from tools.manual import accuracy, benchmark, measurement, papers, reference, speed, sprint
from tools.manual.published import ROOT

TABLES = {
    table.__name__: table
    for module in (accuracy, benchmark, measurement, papers, speed, sprint)
    for table in module.TABLES
}
BLOCK = re.compile(r"(?<=<!-- generated: )(\w+) -->\n.*?(?=<!-- end -->)", re.DOTALL)


def filled(page: str) -> str:
    """Return the page with each of its generated blocks written anew."""
    return BLOCK.sub(lambda block: f"{block[1]} -->\n{TABLES[block[1]]().strip()}\n", page)


def current_pages() -> dict[Path, str]:
    """Return what each page should hold, given today's source and published records."""
    pages = {
        path: filled(path.read_text(encoding="utf-8"))
        for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    }
    return pages | {ROOT / "docs" / name: write() for name, write in reference.PAGES.items()}
