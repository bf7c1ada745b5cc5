"""The kernel study's page must say what its published profiles do."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    "figure",
    [r"(?:[\w: ]+ \d+%, ){2}[\w: ]+ \d+% \| \d+%", r"\d+\.\d \| \d+\.\d", r"\d+% \| \d+% \(\d+% to \d+%\)"],
    ids=["top three", "times", "bound and saving"],
)
def test_the_page_quotes_the_profiles(figure):
    quoted = re.findall(figure, (ROOT / "docs/kernel-study.md").read_text(encoding="utf-8"))
    tables = (ROOT / "results/published/kernel-study/profiles.md").read_text(encoding="utf-8")
    assert len(quoted) == 5 and [each for each in quoted if each not in tables] == []
