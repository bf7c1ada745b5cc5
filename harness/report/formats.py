"""Write a table in its three formats: Markdown, CSV and LaTeX."""

import re
from collections import Counter
from dataclasses import dataclass

import pandas as pd

from harness.report.labels import Labels
from harness.report.latex import PREAMBLE, escape_latex, floats, tabular
from harness.report.tables import Section
from harness.store.written import Written
from harness.table import Table, as_csv

MOST_FLOATS = 20
"""After so many tables of one file, LaTeX is made to place them. It stops if 52 floats are waiting."""


@dataclass
class Writer:
    files: Written
    labels: Labels

    def csv(self, stem: str, data: pd.DataFrame) -> None:
        if len(data):
            self.files.write(f"{stem}.csv", as_csv(self.labels.in_csv(data)).encode())

    def section(self, section: Section) -> None:
        """Each table is also a bare tabular in a file of its own, which is named as the table's float is labelled."""
        stem, tables, data, remarks = section
        seen, typeset = Counter[str](), []
        for table in tables:
            name = "-".join(filter(None, [stem, _slug(table.key)]))
            seen[name] += 1
            if seen[name] > 1:
                name += f"--{seen[name]}"
            typeset.append(
                floats(table, self.labels, f"tab:{_slug(self.files.folder.resolve().name)}:{name}")
            )
            if sum(seen.values()) % MOST_FLOATS == 0:
                typeset.append("\\clearpage\n")
            self.files.write(f"tabular/{name}.tex", tabular(table, self.labels).encode())
        plain = [*map(markdown, tables), *(escape_markdown(remark) + "\n" for remark in remarks)]
        self._write(stem, plain, [*typeset, *map(self._paragraph, remarks)], data)

    def _paragraph(self, text: str) -> str:
        return (
            f"\\begin{{flushleft}}\n{escape_latex(text, self.labels, breakable=True)}\n\\end{{flushleft}}\n"
        )

    def _write(self, stem: str, plain: list[str], typeset: list[str], data: pd.DataFrame) -> None:
        if plain:
            self.files.write(f"{stem}.md", "\n".join(plain).encode())
            self.files.write(f"{stem}.tex", "\n".join([PREAMBLE, *typeset]).encode())
        self.csv(stem, data)


def _slug(text: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", text.lower()))[-80:].lstrip("-")


def markdown(table: Table) -> str:
    def line(cells: list[str], row: int) -> str:
        shown = (
            ("**{}**" if (row, at) in table.bold else "{}").format(escape_markdown(cell))
            for at, cell in enumerate(cells)
        )
        return f"| {' | '.join(shown)} |"

    rule = "|" + "---|" * table.labels + "--:|" * (len(table.headings) - table.labels)
    grid = [line(table.headings, -1), rule, *(line(cells, row) for row, cells in enumerate(table.rows))]
    parts = [f"**{escape_markdown(table.caption)}**", "\n".join(grid), "\n".join(map(bullet, table.notes))]
    return "\n\n".join(filter(None, parts)) + "\n"


def bullet(text: str) -> str:
    """An item of a list. A name that starts as a list's marker does must not open a list inside this one."""
    return "- " + re.sub(r"^(\d*)([-+.)])(?=[ -])", r"\1\\\2", escape_markdown(text))


def escape_markdown(text: str) -> str:
    """An underscore inside a word is no emphasis, and stays as it is."""
    return re.sub(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))
