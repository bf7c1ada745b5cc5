"""Write a kind of table in its three formats: Markdown, CSV and LaTeX."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence

import pandas as pd

from harness.report.latex import PREAMBLE, escape_latex, latex, tabular
from harness.report.tables import as_csv, escape_markdown, markdown
from harness.report.verdict import Verdict, verdicts_data
from harness.store.written import Written
from harness.table import Table

BARE = "tabular"


def write_tables(
    files: Written, stem: str, tables: Sequence[Table], data: pd.DataFrame, remarks: Sequence[str] = ()
) -> None:
    """Each table is also a bare tabular in a file of its own, named as its float is labelled."""
    named = dict(zip(_names(stem, tables), tables, strict=True))
    floats = [
        latex(table, f"tab:{_slug(files.folder.resolve().name)}:{name}") for name, table in named.items()
    ]
    _write(
        files,
        stem,
        [*map(markdown, tables), *(escape_markdown(remark) + "\n" for remark in remarks)],
        [*floats, *(_flush_left(escape_latex(remark, breakable=True)) for remark in remarks)],
        data,
    )
    for name, table in named.items():
        files.write(f"{BARE}/{name}.tex", tabular(table).encode())


def _slug(text: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", text.lower()))[-80:].lstrip("-")


def _names(stem: str, tables: Sequence[Table]) -> Iterator[str]:
    seen: Counter[str] = Counter()
    for table in tables:
        name = "-".join(filter(None, [stem, _slug(table.key)]))
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name}--{seen[name]}"


def write_verdicts(files: Written, verdicts: list[Verdict]) -> None:
    """As paragraphs, since a sentence and a command are too long for a table's cell."""
    plain, typeset = [], []
    for each in verdicts:
        said = " ".join([each.sentence, *each.caveats])
        title, text = (escape_latex(part, breakable=True) for part in (each.comparison.title, said))
        plain.append(f"**{escape_markdown(each.comparison.title)}**: {escape_markdown(said)}\n")
        typeset.append(_flush_left(f"\\textbf{{{title}}}: {text}"))
        if each.command:
            plain.append(textwrap.indent(each.command, " " * 4) + "\n")
            typeset.append(_flush_left(f"\\small\\ttfamily {escape_latex(each.command, breakable=True)}"))
    _write(files, "verdicts", plain, typeset, verdicts_data(verdicts))


def _flush_left(paragraph: str) -> str:
    return f"\\begin{{flushleft}}\n{paragraph}\n\\end{{flushleft}}\n"


def _write(files: Written, stem: str, plain: list[str], typeset: list[str], data: pd.DataFrame) -> None:
    if plain:
        files.write(f"{stem}.md", "\n".join(plain).encode())
        files.write(f"{stem}.tex", "\n".join([PREAMBLE, *typeset]).encode())
        files.write(f"{stem}.csv", as_csv(data).encode())
