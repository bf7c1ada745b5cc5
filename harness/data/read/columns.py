"""Which column is which, from the names in a header."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from harness.data.read.description import Description, TimeUnit
from harness.errors import InputError

_SOURCE = "src|source|from|sender|origin"
_TARGET = "dst|dest|destination|target|tgt|to|receiver|recipient"
_ID = "(node|vertex|user|account|address|subreddit)?(id|idx|name)?"
# Source names, destination names, and whether the two are different kinds of thing.
PAIRS = [
    (f"({_SOURCE}){_ID}", f"({_TARGET}){_ID}", False),
    (f"(user|customer){_ID}", f"(item|product|movie|genre|subreddit){_ID}", True),
    ("u", "i|v", False),
    ("i", "j", False),
    ("head", "tail", False),
    ("(node|user|id)[1a]", "(node|user|id)[2b]", False),
    ("nation", "tradingnation", False),
]
UNITS: dict[str, TimeUnit] = {
    **{"ns": "ns", "us": "us", "ms": "ms", "millis": "ms", "milliseconds": "ms"},
    **{"s": "s", "sec": "s", "seconds": "s"},
}
_TIME = "(event|unix)?(timestamp|time|ts|datetime|date)|t|createdat|created"
TIMES = [f"({_TIME})(utc|{'|'.join(UNITS)})?", ".+timestamp", "day|year"]
COARSE = "(event|unix)?date(utc)?|day|year"
TIME_LIKE = r".*(time|stamp|date).*|(year|month|week|day|hour|minute|second|clock)s?(of.*)?"
"""A day or a year may be only a part of the time. It is the time only where no other column could be."""
FEATURE = re.compile(r"(edge)?(w|weight|rating|amount|(f|feat|feature|attr)\d+|features?)")
FEATURE_PREFIX = re.compile(r"\s*(edge_)?(feat|feature)_", re.IGNORECASE)
JODIE_FEATURES = "commaseparatedlistoffeatures"
SPLITS = ("extroll", "split")
LABELS = ("label", "statelabel")


@dataclass(frozen=True)
class Roles:
    """Positions in the header, and what the names there imply."""

    src: int
    dst: int
    time: int
    features: list[int]
    split: int | None
    bipartite: bool
    time_unit: TimeUnit | None
    label: int | None


def key(name: str) -> str:
    """A name without its letter case, spaces and punctuation, or the type that RecBole appends to it."""
    return re.sub(r":(token|float)(_seq)?$|[\W_]", "", name.casefold())


def distinct(header: list[str]) -> list[str]:
    """The names with their repeats numbered as pandas numbers them: Account, Account.1."""
    repeats = defaultdict[str, Iterator[int]](count)
    return [f"{name}.{n}" if (n := next(repeats[name])) and name else name for name in map(str.strip, header)]


def _named(header: list[str], description: Description) -> dict[str, str]:
    """The column chosen for each role: by the user, or else by a first log whose name for it this header has too."""
    first = description.first_log.columns if description.first_log else {}
    has = (role for role, name in first.items() if all(_called(header, part) for part in name.split("+")))
    return {role: first[role] for role in has} | description.named


def is_header(cells: list[str], description: Description) -> bool:
    """Whether these cells name a source, a destination and a time."""
    if sum(map(bool, cells)) < 3:
        return False
    if parts := time_parts(cells, description):
        cells = [*cells, parts[0]]
    return bool(_pairs(cells, description) and _times(cells, description))


def time_parts(header: list[str], description: Description) -> tuple[str, list[int]] | None:
    """The name and the positions of a time that lies in several columns, such as date+clock."""
    name = (named := _named(header, description)).get("time", "date+clock")
    found = [_called(header, part.strip()) for part in name.split("+")]
    whole = name in header or ("time" not in named and len(_matching(header, TIMES[0])) > 1)
    return (
        (name, [each[0] for each in found])
        if len(found) > 1 and not whole and all(len(each) == 1 for each in found)
        else None
    )


def assign(header: list[str], description: Description, owner: str) -> Roles:
    """The role of each column. A name that is missing, or that fits twice, is an error."""
    listed = ", ".join(repr(name[:40]) for name in distinct(header)[:12]) + (
        ", …" if len(header) > 12 else ""
    )

    def position(name: str) -> int:
        found = _called(header, name)
        if len(found) != 1:
            raise InputError(
                f"{owner} has {'more than one' if found else 'no'} column {name!r}. Choose among {listed}."
            )
        return found[0]

    for name in description.named.values():
        position(name)
    pairs, times = _pairs(header, description), _times(header, description)
    for found, what in ((pairs, "the source and destination"), (times, "the time")):
        if len(found) != 1:
            problem = "more than one name could be" if found else "no name is known as"
            raise InputError(
                f"{owner}: among the columns {listed}, {problem} {what}. Call them src, dst and time, "
                "or name them: as FILE:src=NAME,dst=NAME,time=NAME, or in a description with "
                "`columns: {src: NAME, dst: NAME, time: NAME}`. A time in several columns is time=date+clock."
            )
    (src, dst), bipartite = next(iter(pairs.items()))
    time = times[0]
    if len({src, dst, time}) < 3:
        raise InputError(f"{owner}: src, dst and time must be three different columns among {listed}.")

    rest = [index for index in range(len(header)) if index not in (src, dst, time)]
    if description.features is not None:
        features = [position(name) for name in description.features]
    else:
        features = sorted((i for i in rest if _is_feature(header[i])), key=lambda i: natural(header[i]))
    first = description.first_log
    if first and first.features is not None:
        offered = rest if description.features is None else features
        features = [index for name in first.features for index in offered if key(header[index]) == name]
    if description.split is None:
        split = next((index for index in rest if key(header[index]) in SPLITS and not first), None)
    else:
        split = position(description.split) if isinstance(description.split, str) else None
    labels = (index for index in rest if key(header[index]) in LABELS)
    named = description.label or _named(header, description).get("label")
    label = position(named) if named else next(labels, None)
    # The unit must stand apart, as in `time (ms)` or `timeMs`: the s of `ts` is no unit.
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", header[time])
    unit = UNITS.get(words[-1].lower()) if words else None
    # JODIE's layout is always of users and items, whatever it calls the items.
    bipartite |= JODIE_FEATURES in map(key, header) and key(header[src]).startswith("user")
    if description.bipartite is not None:
        bipartite = description.bipartite
    unit = description.time_unit or unit or (first.time_unit if first else None)
    return Roles(src, dst, time, features, split, bipartite, unit, label)


def ends_among(header: list[str], usual: dict[str, str]) -> list[int]:
    """Return the positions of the source and the destination, or all positions if the names do not tell.

    The `usual` names for src and dst come first. In a header of two columns, one known name is enough.
    """
    own = [re.escape(key(usual.get(role, role))) for role in ("src", "dst")]
    found = [[_matching(header, end) for end in ends] for ends in (own, *(pair[:2] for pair in PAIRS))]
    for sources, targets in sorted(found, key=lambda places: not all(places)):
        if len(sources) == len(targets) == 1:
            return sources + targets
        if len(header) == 2 and len(sources + targets) == 1:
            return [1, 0] if sources == [1] or targets == [0] else [0, 1]
    return [*range(len(header))]


def source_among(header: list[str], description: Description, usual: dict[str, str]) -> int | None:
    """Return the position of the sources in a table without destinations.

    Unless the description names the column, the `usual` name for src comes first.
    """
    if "src" in description.named:
        return next(iter(_called(header, description.named["src"])), None)
    patterns = (re.escape(key(usual.get("src", "src"))), *(pair[0] for pair in PAIRS), "id")
    return next((place for pattern in patterns for place in _matching(header, pattern)), None)


def _called(header: list[str], name: str) -> list[int]:
    exact = [index for index, cell in enumerate(distinct(header)) if cell == name]
    return exact or _matching(header, re.escape(key(name)))


def _matching(header: list[str], pattern: str) -> list[int]:
    return [index for index, cell in enumerate(header) if re.fullmatch(pattern, key(cell))]


def _pairs(header: list[str], description: Description) -> dict[tuple[int, int], bool]:
    """Every (source, destination) that the names allow, and whether it is bipartite."""
    named, pairs = _named(header, description), dict[tuple[int, int], bool]()
    for source, target, two_kinds in PAIRS:
        sources, targets = _matching(header, source), _matching(header, target)
        for src in _called(header, named["src"]) if "src" in named else sources:
            for dst in _called(header, named["dst"]) if "dst" in named else targets:
                bipartite = two_kinds and bool({src, dst} & {*sources}) and bool({src, dst} & {*targets})
                pairs[src, dst] = pairs.get((src, dst)) or bipartite
    return pairs


def _times(header: list[str], description: Description) -> list[int]:
    if name := _named(header, description).get("time"):
        return _called(header, name)
    found = next(filter(None, (_matching(header, pattern) for pattern in TIMES)), [])
    if len(found) != 1 or not re.fullmatch(COARSE, own := key(header[found[0]])):
        return found
    others = _matching(header, TIME_LIKE)
    # A whole date has its day, month and year in it already.
    parts = _matching(header, "(year|month|week|day).*|.*date.*") if "date" in own else []
    return [*found, *(index for index in others if index not in found + parts)]


def _is_feature(name: str) -> bool:
    return bool(FEATURE.fullmatch(key(name)) or FEATURE_PREFIX.match(name) or key(name) == JODIE_FEATURES)


def natural(name: str) -> list[str]:
    """Sorts f2 before f10, so that the order of a file's columns does not change the stream."""
    return [part.zfill(9) if part.isdigit() else part for part in re.split(r"(\d+)", key(name))]
