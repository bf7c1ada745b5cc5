"""Tables for a paper of one or two columns. They compile with pdflatex."""

import re
import unicodedata
from itertools import accumulate, groupby

import pandas as pd

from harness.report.labels import Labels
from harness.table import Table

PREAMBLE = "% Needs \\usepackage{booktabs,array,graphicx}\n"
COLUMN, PAGE, LINES = 58, 125, 48
"""The characters of \\footnotesize across a column and across a page, and the lines of a table on one page."""
WRAPPED = 24
"""In a table that is wider than a page, a column of longer texts is this many characters wide."""
PARAGRAPHS = {
    "l": rf">{{\raggedright\arraybackslash}}p{{{WRAPPED / 2}em}}",
    "r": rf">{{\raggedleft\arraybackslash}}p{{{WRAPPED / 2}em}}",
}
NAMED = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum", "<": "less", ">": "greater", "|": "bar"}
NAMED |= {"`": "asciigrave", "'": "quotesingle", "–": "endash", "—": "emdash", "…": "ellipsis"}
NAMED |= {
    "“": "quotedblleft",
    "”": "quotedblright",
    "‘": "quoteleft",
    "’": "quoteright",
    "·": "periodcentered",
}
SIGNS = {sign: f"\\text{name}{{}}" for sign, name in NAMED.items()} | {
    sign: f"\\{sign}" for sign in "&%$#_{}"
}
SIGNS |= {"×": r"$\times$", "±": r"$\pm$", "−": "$-$", "≥": r"$\geq$", "≤": r"$\leq$", "∞": r"$\infty$"}
SIGNS |= {"†": r"$^\dagger$", "‡": r"$^\ddagger$", '"': r"\texttt{\char34}"}
SIGNS |= {sign: f"{{{sign}}}" for sign in "[]*"}  # after a row's end, these would be read as its arguments
LETTER = re.compile("[ -~]|[A-Za-z][\u0300-\u0304\u0306-\u0308\u030a\u030c\u0327]|[ßøØæÆœŒłŁµ§°]")
"""What pdflatex can set in its default fonts, in decomposed form. Other characters are given by their code points."""
PIECES = re.compile(r".*?(?:[,:+/](?=[a-z])|\S{12}(?=\S{4})|[\u2100-\U0010ffff]|$)")
"""A line may also end after a spec's punctuation, inside a long word, and after a code point."""


def escape_latex(text: str, labels: Labels, breakable: bool = False) -> str:
    """Set any text as text, but for the labels' formulas. With `breakable`, a line may end inside a name."""

    def character(own: str) -> str:
        is_set = own <= "ž" and LETTER.fullmatch(unicodedata.normalize("NFD", own))
        return SIGNS.get(own, own if is_set else f"(U+{ord(own):04X})")

    def plain(part: str) -> str:
        part = re.sub(r"(?<=\w)'(?=s\b)", "’", re.sub(r"(?<!\S)-(?=\d)", "−", part))
        pieces = filter(None, PIECES.findall(part)) if breakable else [part]
        return re.sub(
            "-(?=-)", "-{}", r"\allowbreak{}".join("".join(map(character, each)) for each in pieces)
        )

    parts = labels.split_math(unicodedata.normalize("NFC", " ".join(text.split())))
    return "".join(part if index % 2 else plain(part) for index, part in enumerate(parts))


def _shape(table: Table) -> tuple[int, list[bool]]:
    """The table's width in characters, and which of its columns are wrapped."""
    widths = [max(map(len, column)) for column in zip(table.headings, *table.rows, strict=True)]
    width = sum(widths) + 2 * len(widths)
    return width, [width > PAGE and own > WRAPPED + 4 for own in widths]


def tabular(table: Table, labels: Labels, rows: range | None = None) -> str:
    """The table, or some of its rows, with no float, caption or notes. A whole table ends with its status."""
    _, wrapped = _shape(table)

    def cell(row: int, column: int) -> str:
        text = escape_latex(table.rows[row][column], labels, wrapped[column])
        if column == 0 and table.groups and row not in (*table.groups, rows.start if rows else 0):
            return ""
        if (row, column) in table.bold:
            text = rf"\textbf{{\boldmath {text}}}"
        if column == 0 and row in table.groups:
            return f"\\midrule\n{text}"
        return text

    frame = pd.DataFrame(
        [[cell(row, column) for column in range(len(wrapped))] for row in rows or range(len(table.rows))],
        columns=[
            escape_latex(heading, labels, wraps)
            for heading, wraps in zip(table.headings, wrapped, strict=True)
        ],
    )
    sides = ["l" if column < table.labels else "r" for column in range(len(wrapped))]
    formats = (PARAGRAPHS[side] if wraps else side for side, wraps in zip(sides, wrapped, strict=True))
    text = frame.style.hide(axis="index").to_latex(column_format="".join(formats), hrules=True)
    if table.status and rows is None:
        status = rf"\multicolumn{{{len(sides)}}}{{l}}{{({escape_latex(table.status, labels)})}} \\"
        return text.replace("\\end{tabular}", f"{status}\n\\end{{tabular}}")
    return text


def floats(table: Table, labels: Labels, name: str) -> str:
    """A float of one column or of both, which shrinks if it is too wide. A long table continues in further floats."""
    width, wrapped = _shape(table)
    heights = (
        max(1 + len(cell) // WRAPPED if wraps else 1 for cell, wraps in zip(row, wrapped, strict=True))
        for row in table.rows
    )
    pages = [
        [row for row, _ in page]
        for _, page in groupby(enumerate(accumulate(heights)), lambda row: row[1] // LINES)
    ]
    kind, lines = "table*" if width > COLUMN else "table", []
    for page in pages:
        caption = escape_latex(table.caption, labels, breakable=True)
        lines += [
            rf"\begin{{{kind}}}[tp]\centering",
            rf"\caption{{{caption}}}\label{{{name}}}"
            if page is pages[0]
            else rf"\caption{{{caption} (continued)}}",
            r"\footnotesize\setlength{\tabcolsep}{4pt}\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            tabular(table, labels, range(page[0], page[-1] + 1)).rstrip() + "}",
        ]
        if table.notes and page is pages[-1]:
            notes = escape_latex(" ".join(table.notes), labels, breakable=True)
            lines.append(rf"\par\smallskip{{\raggedright {notes}\par}}")
        lines.append(rf"\end{{{kind}}}")
    return "\n".join(lines) + "\n"
