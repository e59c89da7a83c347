"""Integer codes, which stand for labels wherever trials are counted. -1 is the unknown one."""

import math

import numpy as np
import pandas as pd

from errshape.data.arrays import Integers, Mask

UNKNOWN = -1
"""The code of an unanswered trial's response, and of an unknown image or subject."""
# A table with a place for every possible key is quicker than hashing, with up to so many places to
# a key. Beyond a short one, its memory counts for more.
SPARSEST, SHORT_TABLE = 128, 2**22


def narrowed(codes: Integers) -> Integers:
    """In the smallest type that holds them, which NumPy sorts by radix."""
    return codes.astype(np.min_scalar_type(-int(codes.max(initial=0)) - 1), copy=False)


def recoded(column: pd.Categorical, names: pd.Index) -> Integers:
    """Each label's place among other names, in the smallest type that holds it."""
    if names.equals(column.categories):
        return column.codes
    return narrowed(np.append(names.get_indexer(column.categories), UNKNOWN))[column.codes]


def used_labels(column: pd.Categorical) -> pd.Index:
    """The categories that occur, in their order."""
    codes = column.codes[run_starts(column.codes)].astype(np.intp)
    return column.categories[np.flatnonzero(np.bincount(codes + 1)[1:])]


def joint_code(*columns: Integers) -> Integers:
    """One code that sorts as these codes do in turn; far quicker than `lexsort`."""
    spans = [(column, int(column.max(initial=UNKNOWN)) + 2) for column in columns]
    varied = [(column, span) for column, span in spans if len(column) and column.min() < span - 2]
    small = math.prod(span for _, span in varied) < 2**31
    key: np.ndarray = np.zeros(len(columns[0]), np.int32 if small else np.int64)
    used = 1
    for column, span in varied:
        if used * span >= 2**62:
            key, distinct = pd.factorize(key, sort=True)
            used = len(distinct)
        key *= span
        key += column
        key += 1
        used *= span
    return key


def dense_codes(keys: Integers, kind: type = np.intp) -> tuple[Integers, Integers]:
    """Each key's place among the distinct keys, and those in order. No key is negative.

    This is ``np.unique`` with its inverse, in linear time.

    Examples
    --------
    >>> [each.tolist() for each in dense_codes(np.array([7, 2, 7]))]
    [[1, 0, 1], [2, 7]]
    """
    most = max(2 * len(keys), min(SPARSEST * len(keys), SHORT_TABLE)) + 2**12
    if not len(keys) or (span := int(keys.max()) + 1) > most:
        place, distinct = pd.factorize(keys, sort=True)
        return place.astype(kind, copy=False), distinct
    met = np.zeros(span, bool)
    met[keys] = True
    distinct = np.flatnonzero(met)
    places: Integers = np.empty(span, kind)
    places[distinct] = np.arange(len(distinct), dtype=kind)
    return places[keys], distinct


def sorted_unique(codes: Integers) -> Integers:
    """``np.unique``, which since NumPy 2.3 hashes, and takes ten times as long as this sort."""
    ordered = np.sort(codes)
    return ordered[run_starts(ordered)]


def run_starts(values: Integers) -> Mask:
    """Where a run of equal values begins."""
    starts = np.ones(len(values), bool)
    starts[1:] = values[1:] != values[:-1]
    return starts


def pair_codes(first: Integers, second: Integers) -> tuple[Integers, Integers, Integers]:
    """Each pair's place among the distinct pairs of codes, and the two sides of those in order."""
    span = int(second.max(initial=0)) + 1
    place, pairs = dense_codes(first.astype(np.int64) * span + second)
    return place, *np.divmod(pairs, span)


def distinct_rows(*columns: Integers) -> tuple[Integers, Integers]:
    """A code for each distinct row of the columns, in their order, and a row that has each code."""
    code, keys = dense_codes(joint_code(*columns), np.int32)
    example = np.empty(len(keys), np.int32)
    example[code] = np.arange(len(code), dtype=np.int32)
    return code, example


def places_in_groups(group: Integers, order: Integers) -> Integers:
    """Each entry's place in its group, given an order that sorts the groups."""
    starts = np.flatnonzero(run_starts(group[order]))
    place = np.empty(len(group), np.int64)
    place[order] = np.arange(len(group)) - starts.repeat(np.diff(starts, append=len(group)))
    return place


def rows_by_code(code: Integers, size: int) -> list[Integers]:
    """The rows that have each of ``size`` codes, in order."""
    order = np.argsort(code := narrowed(code), kind="stable")
    ends = np.searchsorted(code[order], narrowed(np.arange(size)))
    return [*np.split(order, ends)[1:]]
