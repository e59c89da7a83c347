"""The options that name columns, for layouts that find their own truth and response."""

from collections.abc import Callable, Collection, Sequence
from functools import cache

import numpy as np

from errshape.data import Integers
from errshape.reading.coded import Coded
from errshape.reading.deriving.extraction import extract_from_cells
from errshape.reading.filters import unwanted_rows
from errshape.reading.layouts.columns import columns_called
from errshape.reading.options import Options
from errshape.reading.own_columns import own_columns
from errshape.reading.parsed_input import ParsedInput

DESIGN = ("system", "group", "subject", "experiment", "condition", "image")
"""The roles that say who answered what, and when."""


def apply_named_columns(
    parsed: ParsedInput,
    names: Sequence[str],
    read: Callable[[int], Coded],
    options: Options,
    taken: Collection[int] = (),
) -> Integers:
    """Apply the roles, ``extract``, ``keep`` and ``where``. Only the columns they name are read.

    ``taken`` are the columns that the layout has used. Returns the places of the rows left.
    """
    read, used = cache(read), set(taken)
    parsed.header = list(filter(None, names))

    def find(name: str) -> int | None:
        found = columns_called(names, name)
        parsed.found |= {name} if found else set()
        return found[0] if found else None

    for role, name in options.columns.items():
        if role in DESIGN and not name:
            parsed.columns.pop(role, None)
        elif (at := find(name)) is not None and role in DESIGN:
            parsed.columns[role] = read(at)
            used.add(at)
    tested = {t.column: read(at) for t in options.filters if (at := find(t.column)) is not None}
    unwanted = unwanted_rows(parsed, tested, options)
    for rule in options.extractions:
        if rule.role in DESIGN and (at := find(rule.column)) is not None:
            parsed.columns[rule.role] = read(at)
            extract_from_cells(parsed, rule.role, rule, ~unwanted, lambda row: f"Row {row + 1:,}")
    parsed.columns |= {role: read(at) for role, at in own_columns(names, used, options).items()}
    parsed.drop(unwanted, "filtered")
    return np.flatnonzero(~unwanted)
