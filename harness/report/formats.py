"""Write a kind of table in its three formats: Markdown, CSV and LaTeX."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from harness.report.latex import PREAMBLE, escape_latex, latex, tabular
from harness.report.tables import escape_markdown, markdown, write_csv
from harness.report.verdict import Verdict, verdicts_data
from harness.store.files import write_atomically
from harness.table import Table

SUFFIXES = ("md", "csv", "tex")
BARE = "tabular"


def write_tables(
    folder: Path, stem: str, tables: Sequence[Table], data: pd.DataFrame, remarks: Sequence[str] = ()
) -> None:
    """Each table is also a bare tabular in a file of its own, named as its float is labelled."""
    named = dict(zip(_names(stem, tables), tables, strict=True))
    floats = [latex(table, f"tab:{_slug(folder.resolve().name)}:{name}") for name, table in named.items()]
    _write(
        folder / stem,
        [*map(markdown, tables), *(escape_markdown(remark) + "\n" for remark in remarks)],
        [*floats, *(_flush_left(escape_latex(remark, breakable=True)) for remark in remarks)],
        data,
    )
    for name, table in named.items():
        write_atomically(folder / BARE / f"{name}.tex", tabular(table).encode())


def _slug(text: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", text.lower()))[-80:].lstrip("-")


def _names(stem: str, tables: Sequence[Table]) -> Iterator[str]:
    seen: Counter[str] = Counter()
    for table in tables:
        name = "-".join(filter(None, [stem, _slug(table.key)]))
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name}--{seen[name]}"


def write_verdicts(folder: Path, verdicts: list[Verdict]) -> None:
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
    _write(folder / "verdicts", plain, typeset, verdicts_data(verdicts))


def _flush_left(paragraph: str) -> str:
    return f"\\begin{{flushleft}}\n{paragraph}\n\\end{{flushleft}}\n"


def remove_tables(folder: Path, stem: str) -> None:
    """A table of an earlier sweep must not pass for one of this."""
    for suffix in SUFFIXES:
        (folder / f"{stem}.{suffix}").unlink(missing_ok=True)
    _remove_bare(folder, stem)


def _remove_bare(folder: Path, stem: str) -> None:
    for path in [*folder.glob(f"{BARE}/{stem}.tex"), *folder.glob(f"{BARE}/{stem}-*.tex")]:
        path.unlink()


def _write(stem: Path, plain: list[str], typeset: list[str], data: pd.DataFrame) -> None:
    if not plain:
        remove_tables(stem.parent, stem.name)
        return
    _remove_bare(stem.parent, stem.name)
    write_atomically(Path(f"{stem}.md"), "\n".join(plain).encode())
    write_atomically(Path(f"{stem}.tex"), "\n".join([PREAMBLE, *typeset]).encode())
    write_csv(data, Path(f"{stem}.csv"))
