"""Whether each row of a table is one trial, or a count of them."""

from collections.abc import Collection
from itertools import pairwise

import numpy as np

from errshape.data import listed
from errshape.data.codes import distinct_rows
from errshape.data.numbers import is_number
from errshape.data.roles import SPELLINGS, name_key
from errshape.errors import InputError, option
from errshape.reading.coded import Coded
from errshape.reading.layouts.columns import Header
from errshape.reading.options import Options
from errshape.reading.parsed_input import ParsedInput

# So many rows are enough to tell a tally from a log.
TALLIED_ROWS = 20_000


def check_count_column(
    parsed: ParsedInput, header: Header, chosen: dict[str, int], options: Options
) -> None:
    """Refuse where it is in doubt whether a row is one trial or many."""
    if options.columns.get("count") in ("", *header.found) or parsed.probabilities is not None:
        return
    if parsed.count is None:
        if (suspects := possible_counts(header, chosen.values())) and _looks_tallied(parsed):
            raise InputError(
                f"No pair of truth and response occurs twice, so {listed(suspects)} may hold "
                f"counts. Give {option('count', suspects[0])}, or `count=''` if each row is "
                "one trial."
            )
        return
    name = header.names[chosen["count"]]
    if name_key(name) == "count" and not _numbers_the_rows(parsed.count):
        return
    keys = [column.codes for role, column in _roles(parsed).items() if role != "image"]
    tabulated = len(distinct_rows(*keys)[1]) == len(parsed)
    if not (tabulated or _looks_tallied(parsed)):
        raise InputError(
            f"Pairs of truth and response recur, so '{name}' may not hold their counts. "
            f"Give {option('count', name)} if it does, or `count=''` if each row is one trial."
        )


def _roles(parsed: ParsedInput) -> dict[str, Coded]:
    return {role: column for role, column in parsed.columns.items() if role in SPELLINGS}


def _looks_tallied(parsed: ParsedInput) -> bool:
    """Whether stimuli have several responses, and never one twice, as no log of trials would."""
    codes = {role: column.codes[:TALLIED_ROWS] for role, column in _roles(parsed).items()}
    codes["file"] = parsed.origin[:TALLIED_ROWS]
    rows, cells = len(codes["truth"]), len(distinct_rows(*codes.values())[1])
    stimuli = len(distinct_rows(*(codes[role] for role in codes if role != "response"))[1])
    return cells == rows >= max(1.2 * stimuli, 4)


def _numbers_the_rows(counts: np.ndarray) -> bool:
    """As a trial counter does: it rises by one or, once sorted away, has each value as often."""
    values, times = np.unique(counts, return_counts=True)
    even = len(values) > 8 and (np.diff(values) == 1).all() and times.max() <= 2 * times.min()
    return bool(even or (len(counts) > 4 and np.mean(np.diff(counts) == 1) > 0.7))


def possible_counts(header: Header, taken: Collection[int]) -> list[str]:
    return [
        name
        for at, name in enumerate(header.names)
        if at not in taken and _may_be_counts(name, header.values(at))
    ]


def _may_be_counts(name: str, values: list[str]) -> bool:
    key = name_key(name)
    if not key or key.startswith("rt") or key.endswith(("rt", "time", "ms")):
        return False
    if not values or not all(map(is_number, values)):
        return False
    if not all(value.isascii() and value.isdigit() for value in values):
        return key in ("value", "proportion", "prop", "percent", "0")
    numbers = [int(value) for value in values]
    rising = all(later == earlier + 1 for earlier, later in pairwise(sorted(numbers)))
    return max(numbers) > 1 and len(set(numbers)) > 1 and not rising
