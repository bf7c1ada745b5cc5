"""The manual must say what the kernel study's published profiles do."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_page_quotes_the_profiles():
    page = (ROOT / "docs/papers.md").read_text(encoding="utf-8")
    quoted = re.findall(r"(?:[\w: ]+ \d+%, ){2}[\w: ]+ \d+% \| \d+%", page)
    tables = (ROOT / "results/published/kernel-study/profiles.md").read_text(encoding="utf-8")
    assert len(quoted) == 5 and [each for each in quoted if each not in tables] == []
    [saving] = re.findall(r"saves (\d+%) of a step", page)
    assert re.search(rf"transe.*fb13.* {saving} \(", tables)
