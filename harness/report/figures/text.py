"""Make any name fit to be drawn: within a width in inches, in fonts that have its characters, and as plain text."""

import re
import textwrap
from functools import cache

from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from harness.report.labels import Labels

BREAKS = r" |(?<=[,:+/-])(?=\w)"
"""A spec has no spaces, so a line may also end after its punctuation."""
PLACEHOLDERS = ("Last Resort", "LastResort", ".")
"""Fonts that draw a box for any character, and a system's hidden fonts."""


@cache
def _family_with(character: str) -> str | None:
    """An installed font that has the character, sans-serif before the rest."""
    regular = {font.name for font in fontManager.ttflist if (font.weight, font.style) == (400, "normal")}
    for name in sorted(
        regular, key=lambda name: (name != "DejaVu Sans", "Sans" not in name, "Mono" in name, name)
    ):
        if not name.startswith(PLACEHOLDERS) and get_font(
            findfont(FontProperties(family=[name]))
        ).get_char_index(ord(character)):
            return name
    return None


def _add_fonts(font: FontProperties, text: str) -> FontProperties:
    font.set_family(
        [*dict.fromkeys([*font.get_family(), *filter(None, map(_family_with, re.findall("[^\0-~]", text)))])]
    )
    return font


def give_fonts(figure: Figure) -> None:
    for text in figure.findobj(Text):
        _add_fonts(text.get_fontproperties(), text.get_text())
        # Matplotlib 3.11 embeds the font a second time for a ligature, as in "fixed", which is slow.
        if hasattr(text, "set_fontfeatures"):
            text.set_fontfeatures(["-liga"])


def width_of(text: str, size: str = "medium") -> float:
    font = _add_fonts(FontProperties(size=size), text)
    return (
        max(
            text_to_path.get_text_width_height_descent(line, font, ismath=False)[0]
            for line in text.split("\n")
        )
        / 72
    )


def fitted(text: str, labels: Labels, width: float, lines: int = 3, size: str = "medium") -> str:
    """Wrap a text. Too long a text loses its middle, since names often differ at the end.

    What every font lacks is written as its code, since empty boxes would make two names look alike.
    """
    text = re.sub(
        "[^ -~]", lambda own: own[0] if _family_with(own[0]) else ascii(own[0])[1:-1], " ".join(text.split())
    )
    formulas = labels.split_math(text)[1::2]
    wrapper = textwrap.TextWrapper(max(len(text), 1), break_on_hyphens=False)
    wrapper.wordsep_simple_re = re.compile(f"({'|'.join([*map(re.escape, formulas), BREAKS])})")
    broken, narrowest = [text], max(map(len, formulas), default=1)
    while (excess := width_of("\n".join(broken), size) / width) > 1 and wrapper.width > narrowest:
        wrapper.width = max(int(wrapper.width / excess**0.5), narrowest)
        broken = wrapper.wrap(text)
    if len(broken) > lines:
        broken[lines - 1 :] = ["…" + text[2 - max(min(map(len, broken[:-1])), 3) :]]
    parts = labels.split_math("\n".join(broken))
    return "".join(part if index % 2 else part.replace("$", r"\$") for index, part in enumerate(parts))
