"""``where``: the rows to keep, by a column of the input or by a role."""

from collections.abc import Mapping, Sequence

import numpy as np

from errshape.data import Mask
from errshape.data.roles import name_key
from errshape.data.spelling import MISSING, label_key
from errshape.errors import InputError
from errshape.reading.coded import Coded
from errshape.reading.options import Options
from errshape.reading.parsed_input import ParsedInput


def unwanted_rows(parsed: ParsedInput, columns: Mapping[str, Coded], options: Options) -> Mask:
    """Apply the filters that name these columns. An empty value also stands for ``NA``."""
    empty = MISSING.difference(map(label_key, options.labels))
    unwanted = np.zeros(len(parsed), bool)
    for test in (test for test in options.filters if test.column in columns):
        cells = columns[test.column]
        keys = [*map(label_key, cells.texts())]
        for values, wanted in ((test.wanted, True), (test.unwanted, False)):
            named = set(map(label_key, values)).union(empty if "" in values else ())
            if named:
                unwanted |= (np.array([key in named for key in keys], bool) != wanted)[cells.codes]
                parsed.values_met |= {(test.column, key) for key in named.intersection(keys)}
    return unwanted


def unwanted_by_role(parsed: ParsedInput, options: Options) -> Mask:
    """The rows that `filter_by_role` will leave out, by the roles that the input has so far."""
    names = (test.column for test in options.filters if test.column not in parsed.found)
    roles = {
        name: parsed.columns[name_key(name)] for name in names if name_key(name) in parsed.columns
    }
    return unwanted_rows(parsed, roles, options)


def filter_by_role(parts: Sequence[ParsedInput], options: Options) -> list[str]:
    """``where`` also takes a role, such as the system, where no column has that name."""
    for parsed in parts:
        for name in (test.column for test in options.filters if test.column not in parsed.found):
            if (cells := parsed.columns.get(name_key(name))) is None:
                parsed.describe(f"no column '{name}', so that `where=` does not apply")
            else:
                parsed.drop(unwanted_rows(parsed, {name: cells}, options), "filtered")
    if not any(map(len, parts)):
        raise InputError(
            f"{parts[0].place}: No trial is left after {' '.join(map(str, options.filters))}. "
            "Check the values against the columns."
        )
    # A value that no row has is usually misspelt. An empty one need not occur.
    met = set().union(*(parsed.values_met for parsed in parts))
    return [
        f"`where=` names '{value}', but no row has that in '{test.column}'. Check its spelling."
        for test in options.filters
        for value in (*test.wanted, *test.unwanted)
        if value and (test.column, label_key(value)) not in met
    ]
