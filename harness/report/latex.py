"""Tables for a paper. They need the packages booktabs, array and longtable, and compile with pdflatex."""

import math
import re
import unicodedata

from harness.report import maths
from harness.table import Table

PREAMBLE = "% Needs \\usepackage{booktabs,array,longtable}\n"
LINE = 80
"""The digits of \\footnotesize that fit across an article's text."""
SMALLER = {"footnotesize": LINE, "scriptsize": 90, "tiny": 110}
"""A table whose columns cannot break narrowly enough takes the next size."""
GAP = 1.5
LINES_ON_PAGE = 45
PIECE = re.compile(r"\S?[^ ,:+=/_-]{0,12}(?:[ ,:+=/_-]|$)|.{4}")
"""A spec has no spaces. A line may break after its separators, and inside a very long word."""
ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030c\u0327", "`'^~=u.\"rvc", strict=True)
)
SIGNS = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    # After a row's end, these would be read as its arguments.
    **{sign: f"{{{sign}}}" for sign in "[]*"},
    **{
        sign: f"\\{name}{{}}"
        for sign, name in {
            "\\": "textbackslash",
            "~": "textasciitilde",
            "^": "textasciicircum",
            "<": "textless",
            ">": "textgreater",
            "|": "textbar",
            "`": "textasciigrave",
            "'": "textquotesingle",
            "–": "textendash",
            "—": "textemdash",
            "‘": "textquoteleft",
            "’": "textquoteright",
            "“": "textquotedblleft",
            "”": "textquotedblright",
            "…": "dots",
            "§": "S",
            "†": "dag",
            "½": "textonehalf",
            "µ": "textmu",
            "ß": "ss",
            "ø": "o",
            "ł": "l",
        }.items()
    },
    '"': r"\texttt{\char34}",
    "×": r"$\times$",
    "±": r"$\pm$",
    "−": "$-$",
    "·": r"$\cdot$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "≈": r"$\approx$",
    "→": r"$\rightarrow$",
}


def escape_latex(text: str, breakable: bool = False) -> str:
    parts = maths.split(unicodedata.normalize("NFC", " ".join(text.split())))
    return "".join(part if index % 2 else _escaped(part, breakable) for index, part in enumerate(parts))


def _escaped(text: str, breakable: bool) -> str:
    text = re.sub(r"(?<!\S)-(?=\d)", "−", text)
    escaped = ""
    for piece in PIECE.findall(text) if breakable else [text]:
        joined = escaped and not escaped.endswith((" ", "-")) and piece.strip()
        escaped += r"\allowbreak{}" * bool(joined) + "".join(map(_character, piece))
    return re.sub("-(?=-)", "-{}", escaped)


def _character(character: str) -> str:
    """One that pdflatex cannot set would stop it, and is given by its code point."""
    if character in SIGNS:
        return SIGNS[character]
    if character.isascii() and character.isprintable():
        return character
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in ACCENTS:
        return f"\\{ACCENTS[marks[0]]}{{{letter}}}"
    return rf"\allowbreak{{}}(U+{ord(character):04X})"


def tabular(table: Table) -> str:
    """At its natural width, with no float, caption or notes: for a paper's own `table`."""
    columns = "".join(_column(index, table.labels, []) for index in range(len(table.headings)))
    rows = [r"\toprule", _row(table.headings, []), r"\midrule", *(_row(row, []) for row in table.rows)]
    return "\n".join([rf"\begin{{tabular}}{{{columns}}}", *rows, r"\bottomrule", r"\end{tabular}"]) + "\n"


def latex(table: Table, label: str) -> str:
    """A float, or a longtable where that would run off the page."""
    needed = sum(_least(table)) + GAP * len(table.headings)
    font = next((name for name, line in SMALLER.items() if needed <= line), "tiny")
    widths = _widths(table, SMALLER[font])
    columns = "".join(_column(index, table.labels, widths) for index in range(len(table.headings)))
    caption = rf"\caption{{{escape_latex(table.title, breakable=True)}}}\label{{{label}}}"
    head = [r"\toprule", _row(table.headings, widths), r"\midrule"]
    body = [*(_row(row, widths) for row in table.rows), r"\bottomrule"]
    notes = [
        rf"\par\smallskip{{\raggedright {escape_latex(note, breakable=True)}\par}}" for note in table.notes
    ]
    size = rf"\{font}\setlength{{\tabcolsep}}{{3pt}}"
    if _height(table, widths) > LINES_ON_PAGE:
        grid = [rf"\begin{{longtable}}{{{columns}}}", rf"{caption} \\", *head, r"\endfirsthead"]
        grid += [*head, r"\endhead", *body, r"\end{longtable}"]
        lines = [rf"\begingroup{size}", *grid, *notes, r"\endgroup"]
    else:
        grid = [rf"\begin{{tabular}}{{{columns}}}", *head, *body, r"\end{tabular}"]
        lines = [r"\begin{table}[htbp]", rf"\centering{size}", rf"{caption}\smallskip", *grid, *notes]
        lines.append(r"\end{table}")
    return "\n".join(lines) + "\n"


def _row(cells: list[str], widths: list[int]) -> str:
    shown = (
        escape_latex(cell, breakable=bool(widths) and len(cell) >= widths[index])
        for index, cell in enumerate(cells)
    )
    return " & ".join(shown) + r" \\"


def _height(table: Table, widths: list[int]) -> int:
    """In lines, roughly."""
    rows = (
        max((math.ceil(len(cell) / width) for cell, width in zip(row, widths, strict=False)), default=1)
        for row in table.rows
    )
    return sum(rows) + sum(math.ceil(len(note) / LINE) for note in table.notes)


def _length(text: str) -> int:
    """In digits, of which these signs take two."""
    return len(text) + sum(map(text.count, "%×±"))


def _least(table: Table) -> list[int]:
    return [
        max((_length(piece.strip()) for cell in column for piece in PIECE.findall(cell)), default=1)
        for column in zip(table.headings, *table.rows, strict=True)
    ]


def _widths(table: Table, line: int) -> list[int]:
    """In characters; none if the table fits as it is. The column with most to spare gives way first."""
    columns = list(zip(table.headings, *table.rows, strict=True))
    widths = [max(1, *map(_length, column)) for column in columns]
    excess = int(sum(widths) + GAP * len(widths)) - line
    if excess <= 0:
        return []
    least = _least(table)
    usual = [max(1, sum(map(len, column)) / len(column)) for column in columns]
    for _ in range(excess):
        spare = [(width > low, width / mean) for width, low, mean in zip(widths, least, usual, strict=True)]
        widths[spare.index(max(spare))] -= 1
    return [max(1, width) for width in widths]


def _column(index: int, labels: int, widths: list[int]) -> str:
    if not widths:
        return "l" if index < labels else "r"
    share = (widths[index] + GAP) / (sum(widths) + GAP * len(widths))
    ragged = "raggedright" if index < labels else "raggedleft"
    return rf">{{\{ragged}\arraybackslash}}p{{\dimexpr{share - 0.0005:.3f}\linewidth-2\tabcolsep}}"
