"""The level of each condition: the number that puts it on an axis."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from errshape.data import label_text
from errshape.data.numbers import parse_number
from errshape.errors import InputError

LevelsLike: TypeAlias = Mapping[str, float] | Sequence[str] | str
"""Each condition's level, or the conditions in order; as text, ``a=1,b=4`` or ``a,b``."""

_SIZE = r"(?:(?:\d+(?:[.,]\d+)?|(?<![a-z])\.\d+)(?:e-\d+)?|(?<![a-z])inf(?:inity)?(?=db|[^a-z]|$))"
# A hyphen after a letter is a separator in "noise-6", and a sign in "snr-6" beside "snr6".
_NUMBERS = [re.compile(rf"((?:(?<!{before})[-+])?{_SIZE})") for before in (r"[^\W_]", r"\d")]
_BIN = re.compile(r"(-?[\d.]+)(?:\N{EN DASH}| to )(-?[\d.]+)")


class Level(NamedTuple):
    """Conditions of one ``series`` differ only in their ``value``, which is NaN without order."""

    value: float = math.nan
    series: str = ""


def parse_levels(levels: LevelsLike) -> dict[str, float]:
    """The levels that a user gave. Conditions that are only listed count from 1."""
    fewest = 1
    if isinstance(levels, Mapping):
        entries = [(label_text(name), label_text(value)) for name, value in levels.items()]
    else:
        texts = levels.split(",") if isinstance(levels, str) else list(map(label_text, levels))
        if any("=" in text for text in texts):
            entries = [(text.rpartition("=")[0], text.rpartition("=")[2]) for text in texts]
        else:
            entries, fewest = [(text, str(place)) for place, text in enumerate(texts, 1)], 2
    found = {name.strip(): _number(value.strip().lower()) for name, value in entries}
    distinct = {value for value in found.values() if not math.isnan(value)}
    if "" in found or len(distinct) < max(len(entries), fewest):
        raise InputError(
            "`levels=` needs each condition once and with a number of its own, as in "
            "easy=1,hard=4. Or list two conditions or more in their order: easy,hard."
        )
    return found


def condition_levels(
    conditions: Collection[str], given: Mapping[str, float] | None = None
) -> dict[str, Level]:
    """The levels of one experiment's conditions: those ``given``, or else from their names.

    Names that differ only in their numbers are ordered by the number that takes the most values.
    Each combination of the other numbers is a series. Levels that are given only for names outside
    the one series, such as ``clean=0``, are added to it.

    Examples
    --------
    >>> [level.value for level in condition_levels(["c05", "c100", "clean"]).values()]
    [5.0, 100.0, nan]
    >>> condition_levels(["1-0-10", "8-0-10", "1-3-10", "4-3-10"])["4-3-10"]
    Level(value=4.0, series='#-3-10')
    """
    series = max((_series(conditions, pattern) for pattern in _NUMBERS), key=_tidiness)
    found = {
        name: Level(value, title if len(series) > 1 else "")
        for title, members in series.items()
        for name, value in members.items()
    }
    if own := {name: Level(value) for name, value in (given or {}).items() if name in conditions}:
        if len(series) != 1 or own.keys() & found.keys():
            found = {}
        if taken := [name for name, level in found.items() if level in own.values()]:
            raise InputError(f"`levels=` gives another condition the level of '{taken[0]}'.")
        found |= own
    return {name: found.get(name, Level()) for name in conditions}


def _series(conditions: Collection[str], numbers: re.Pattern[str]) -> dict[str, dict[str, float]]:
    shapes: dict[tuple[str, ...], dict[str, list[str]]] = defaultdict(dict)
    for name in conditions:
        text = name.lower().replace("\N{MINUS SIGN}", "-").replace("\N{INFINITY}", "inf")
        if ends := _BIN.fullmatch(text):
            text = f"{(_number(ends[1]) + _number(ends[2])) / 2:.12f}"
        if len(parts := numbers.split(text)) > 1:
            shapes[tuple(parts[::2])][name] = parts
    series: dict[str, dict[str, float]] = defaultdict(dict)
    for words, members in shapes.items():
        places = range(1, 2 * len(words) - 1, 2)
        at = max(places, key=lambda place: len({parts[place] for parts in members.values()}))
        for name, parts in members.items():
            series["".join([*parts[:at], "#", *parts[at + 1 :]])][name] = _number(parts[at])
    return {title: own for title, own in series.items() if 1 < len({*own.values()}) == len(own)}


def _tidiness(series: dict[str, dict[str, float]]) -> tuple[int, int]:
    return sum(map(len, series.values())), -len(series)


def _number(text: str) -> float:
    if re.fullmatch("[-+]?inf(inity)?", text):
        return float(text)
    number = parse_number(text)
    return math.nan if number is None else float(number)
