"""The layout of a text file, from its first lines: the separator, the header and where the events start."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from harness.data.read import fields
from harness.data.read.columns import JODIE_FEATURES, is_header, key
from harness.data.read.description import Description
from harness.data.read.table import Layout
from harness.errors import InputError

SEPARATORS = ("\t", ";", ",", "|", "::", " ")
BLANK = '\t;,| "\r\n'
"""A line of only these characters is an empty row."""
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
DATE = re.compile(r"\d+[-/.:]\d+[-/.:]\d|\d+[- ][A-Za-z]{3,}[- ]\d|[A-Za-z]{3,} \d+, \d")
# 1,234 could be a thousand, so three digits after the comma settle nothing.
DECIMAL_COMMA = re.compile(r"[+-]?\d+,(\d{1,2}|\d{4,})")
# The space tells a comment from an id such as #python.
COMMENT = re.compile(r"[#%]+(\s|$)")
CLOCK = re.compile(r"\d\d?:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d(:?\d\d)?)?")
TGBL_COMMENT = ["ts", "src", "dst", "subreddit", "num_words", "score"]
"""Its header. Its rows have no subreddit."""
KONECT = re.compile(r"%\s*(sym|asym|bip)\b")
POSITIONAL = {3: ["src", "dst", "time"], 4: ["src", "dst", "weight", "time"]}
NAME_THEM = "Add a header, or name the columns in a description, as in `columns: [time, src, dst]`."


def find_layout(head: list[str], description: Description, name: str) -> Layout:
    """Work out the layout of the file that starts with these lines."""
    layout = under_known_header(head, lambda cells: is_header(cells, description), name)
    layout = layout or _by_shape(head, description, name)
    lines = [line for line in head[layout.skip :] if not COMMENT.match(line)]
    lines = lines if layout.separator == ";" else [line for line in lines if line.strip(BLANK)][:1]
    body = [row for line in lines if (row := without_trailing_blanks(fields.cells(line, layout.separator)))]
    header = layout.header
    if isinstance(description.columns, list):
        header = description.columns
    elif body and header == TGBL_COMMENT and len(body[0]) == len(header) - 1:
        header = [name for name in header if name != "subreddit"]
    elif body and _is_jodie(header):
        # JODIE gives one name to all of its feature columns.
        *header, features = without_trailing_blanks(header)
        header += [features] * (len(body[0]) - len(header))
    commas = layout.separator == ";" and any(DECIMAL_COMMA.fullmatch(cell) for row in body for cell in row)
    konect = KONECT.match(head[0])
    decimal = description.decimal_between(layout.separator) or ("," if commas else ".")
    return replace(layout, header=header, decimal=decimal, konect=konect[1] if konect else None)


def without_trailing_blanks(cells: list[str]) -> list[str]:
    return cells[: max((index + 1 for index, cell in enumerate(cells) if cell), default=0)]


def _is_jodie(header: list[str]) -> bool:
    return key("".join(header)).endswith(JODIE_FEATURES)


def is_value(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or DATE.match(cell))


def _shape(cells: list[str]) -> list[bool]:
    return [is_value(cell) for cell in cells if cell]


def under_known_header(
    head: list[str], is_known: Callable[[list[str]], bool], name: str, separators: Sequence[str] = SEPARATORS
) -> Layout | None:
    """The header is a line of known names with as many cells as the rows below, or else the first such."""
    found = []
    for index, line in enumerate(head):
        for separator in separators if re.search(r"[^\W\d]", line) else ():
            # numpy and SNAP write the header as a comment.
            header = fields.cells(line.lstrip("#%"), separator)
            if not is_known(header):
                continue
            below = (
                fields.cells(later, separator) for later in head[index + 1 :] if not COMMENT.match(later)
            )
            first = next(filter(any, below), [])
            fits = len(first) == len(header) or _is_jodie(header)
            # A title such as "Messages from A to B over time" has the names too, but no table below it.
            prose = COMMENT.match(line) or (separator == " " and abs(len(first) - len(header)) > 1)
            if fits or not prose:
                found.append((not fits, index, Layout(header, separator, index + 1, index), _shape(first)))
        if found and not min(candidate[0] for candidate in found):
            break
    if not found:
        return None
    _, index, layout, shape = min(found, key=lambda candidate: candidate[:2])
    for number, line in enumerate(head[:index], 1):
        if any(shape) and not COMMENT.match(line) and _shape(fields.cells(line, layout.separator)) == shape:
            raise InputError(
                f"{name}, line {number}: this looks like an event, but the header is on line {index + 1}. "
                "Move the header to the top, or start the line with '# '."
            )
    return layout


def _by_shape(head: list[str], description: Description, name: str) -> Layout:
    """With no known names, the table is the width that most lines share."""
    lines = {i: line for i, line in enumerate(head) if line.strip(BLANK) and not COMMENT.match(line)}
    if not lines:
        raise InputError(f"{name} has no events.")
    counts = Counter(
        (separator, len(cells))
        for separator in SEPARATORS
        for line in lines.values()
        if len(cells := fields.cells(line, separator)) >= 3
    )
    if not counts:
        raise InputError(
            f"{name}, line {min(lines) + 1}: an event needs a source, a destination and a time, "
            "separated by commas, semicolons, tabs or spaces."
        )
    separator, width = counts.most_common(1)[0][0]
    table = {index: fields.cells(line, separator) for index, line in lines.items()}
    full = [cells for cells in table.values() if len(cells) == width]
    numbered = all(is_value(cells[0]) for cells in full[1:])

    def is_title(cells: list[str]) -> bool:
        filled = list(filter(None, cells))
        if is_value(filled[0]) if filled else len(cells) == width:
            return False
        if len(filled) <= 1:
            return numbered or len(cells) != width
        return (numbered and filled[0][0] in "#%") or (
            numbered and len(cells) != width and not any(_shape(filled[:2]))
        )

    start = next((index for index, cells in table.items() if not is_title(cells)), min(table))
    first = table[start]
    if not any(_shape(first)) or set(description.named.values()) & set(first):
        return Layout(first, separator, start + 1, start)
    if len(full) > 2 and not any(_shape(first[:2])) and all(all(_shape(cells[:2])) for cells in full[1:]):
        raise InputError(
            f"{name}, line {start + 1}: this could be a title or an event. Start a title with '# '."
        )
    numbers = [str(index) for index in range(width)]
    if first == numbers and len(full) > 1 and len(full[1][-1]) > 6:
        # pandas writes 0,1,2 over unnamed columns. Before times this long, that is hardly an event.
        raise InputError(
            f"{name}, line {start + 1}: these look like column numbers. Replace them with names."
        )
    if isinstance(description.columns, list):
        return Layout(description.columns, separator, start, start)
    filled = max(len(without_trailing_blanks(cells)) for cells in full)
    if description.first_log and len(description.first_log.header) == filled:
        return Layout(description.first_log.header, separator, start, start)
    if filled == 4 and not description.named and DATE.match(first[2]) and CLOCK.fullmatch(first[3]):
        return Layout(["src", "dst", "date", "clock"], separator, start, start)
    if filled not in POSITIONAL or description.named:
        raise InputError(
            f"{name}, line {start + 1}: no header says what the {filled} columns are. {NAME_THEM}"
        )
    # MovieLens separates its users and its films by two colons.
    header = ["user", "item", *POSITIONAL[filled][2:]] if separator == "::" else POSITIONAL[filled]
    return Layout(header, separator, start, start, positional=True)
