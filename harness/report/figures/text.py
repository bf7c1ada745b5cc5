"""Measure text, and fit any name into a given width. Lengths are in inches and sizes in points."""

import re
from functools import cache

from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from harness.report import maths
from harness.report.style import FONT

LINE_SPACING = 1.2
SLACK = 1.04
"""Hinting makes a line of pixels a little wider than its outlines."""
PLACEHOLDERS = ("Last Resort", "LastResort", ".")
"""Fonts that draw a box for any character, and a system's hidden ones."""


def _font(family: str) -> FT2Font:
    return get_font(findfont(FontProperties(family=[family])))


@cache
def _family_of(character: str) -> str | None:
    """The usual font, or else the first installed one that has the character, sans-serif before the rest."""
    regular = (font for font in fontManager.ttflist if (font.weight, font.style) == (400, "normal"))
    installed = {font.name for font in regular if not font.name.startswith(PLACEHOLDERS)}
    families = [FONT, *sorted(installed, key=lambda name: ("Sans" not in name, "Mono" in name, name))]
    return next((family for family in families if _font(family).get_char_index(ord(character))), None)


def dress(text: Text) -> None:
    """Give a fitted text the fonts that it needs, and set its formulas."""
    content = text.get_text()
    text.set_fontfamily([*dict.fromkeys([FONT, *filter(None, map(_family_of, content.replace("\n", "")))])])
    if len(parts := maths.split(content)) > 1:
        text.set_text(
            "".join(part if index % 2 else part.replace("$", r"\$") for index, part in enumerate(parts))
        )
        text.set_parse_math(True)
    # Matplotlib 3.11 embeds the font a second time for a ligature, as in "fixed", which is slow.
    if hasattr(text, "set_fontfeatures"):
        text.set_fontfeatures(["-liga"])


@cache
def _advance(character: str) -> float:
    """In inches at a size of one point."""
    font = _font(_family_of(character) or FONT)
    font.set_size(72, 72)
    return font.load_char(ord(character)).linearHoriAdvance / 65536 / 72 / 72


def width_of(text: str, size: float) -> float:
    return max(sum(map(_advance, line)) for line in text.split("\n")) * size * SLACK


def height_of(text: str, size: float) -> float:
    return (text.count("\n") + 1) * size * LINE_SPACING / 72 if text else 0


@cache
def _printable(character: str) -> str:
    """What every font lacks is written as its code, since empty boxes would make two names look alike."""
    known = character.isprintable() and _family_of(character)
    return character if known else character.encode("unicode_escape").decode()


def fit(text: str, width: float, size: float, lines: int = 3) -> str:
    """Break at spaces or a spec's punctuation. Too long a text loses its middle, as names often differ at the end."""
    text = "".join(map(_printable, " ".join(text.split())))
    broken = _break(text, width, size)
    if len(broken) > lines:
        half = (width - width_of("…", size)) / 2
        head = _longest_start(text, half, size) if lines == 1 else ""
        tail = _longest_start(text[::-1], 2 * half - width_of(head, size), size)[::-1]
        broken[lines - 1 :] = [f"{head}…{tail}"]
    return "\n".join(broken)


def _break(text: str, width: float, size: float) -> list[str]:
    lines = [""]
    for word in re.findall(f"(?:{maths.pattern()}|[^ ,:+/])*[ ,:+/]?", text):
        if lines[-1] and width_of((lines[-1] + word).rstrip(), size) > width:
            lines.append("")
        lines[-1] += word
        while len(lines[-1].rstrip()) > 1 and width_of(lines[-1].rstrip(), size) > width:
            start = _longest_start(lines[-1], width, size) or lines[-1][0]
            lines[-1:] = [start, lines[-1][len(start) :]]
    return [line.strip() for line in lines if line.strip()]


def _longest_start(text: str, width: float, size: float) -> str:
    for end, character in enumerate(text):
        width -= width_of(character, size)
        if width < 0:
            return text[:end]
    return text
