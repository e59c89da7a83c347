"""Which rows and columns of a labelled matrix are classes, and which are totals or summaries."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from errshape.data.arrays import Floats, Integers
from errshape.data.labels import listed
from errshape.data.roles import name_key
from errshape.data.spelling import label_key
from errshape.errors import InputError

TOTALS = frozenset(
    {"total", "totals", "grandtotal", "rowtotal", "columntotal", "sum", "all", "summe", "gesamt"}
)
# Rows and columns of these names describe a class, unless the other axis has them too.
SUMMARIES = frozenset().union(
    ("n", "support", "trials", "count", "mean", "average", "overall"),
    ("recall", "precision", "f1", "f1score", "sensitivity", "specificity", "ppv", "npv"),
    ("accuracy", "correct", "percentcorrect", "errorrate", "classerror"),
    ("errors", "falsealarms", "falsepositives", "falsenegatives"),
)
_REMEDY = "Correct or remove it; if it is a class, list the classes with `labels=`."

Edge = dict[int, str]
"""The labels of some rows or columns, by their place."""


class RepeatedLabelsError(InputError):
    """A label is on several rows or columns, as in a table that is no matrix."""


def is_total(label: str) -> bool:
    return name_key(label) in TOTALS


def find_classes(
    values: Floats, rows: Sequence[str], columns: Sequence[str], stated: Iterable[str]
) -> tuple[Edge, Edge, list[str]]:
    """The rows and the columns that are classes, and the labels of the totals and summaries.

    ``values`` is NaN where a cell holds no number. The ``stated`` labels are always classes.
    """
    known, sides = set(map(label_key, stated)), (values, values.T)
    keys = [set(map(label_key, labels)) - {""} for labels in (columns, rows)]
    # A line with neither a number nor a class is spacing, units or a note.
    edges = [
        {
            at: label
            for at, label in enumerate(labels)
            if not np.isnan(lines[at]).all() or (label_key(label) in other and not is_total(label))
        }
        for labels, lines, other in zip((rows, columns), sides, keys, strict=True)
    ]
    totals = _totals(np.nan_to_num(values, posinf=0, neginf=0), edges) if all(edges) else []
    left_out = [
        edges[axis].pop(at) for axis, at in totals if label_key(edges[axis][at]) not in known
    ]
    for edge, other, kind in zip(edges, keys, ("row", "column"), strict=True):
        left_out += [edge.pop(at) for at in _summaries(edge, other | known)]
        _check_axis_labels(pd.Index(edge.values()), kind, other, known)
    down, across = edges
    body = values[list(down)][:, list(across)]
    _check_lone(body, [*down.values()], [*across.values()], known)
    _check_lone(body.T, [*across.values()], [*down.values()], known)
    return down, across, left_out


def diagonal(rows: Sequence[str], columns: Sequence[str]) -> tuple[Integers, Integers]:
    """The row and the column of each class that has both."""
    places = {label_key(label): at for at, label in enumerate(columns)}
    cells = [(row, places[key]) for row, key in enumerate(map(label_key, rows)) if key in places]
    down, across = np.array(cells, int).reshape(-1, 2).T
    return down, across


def _totals(values: Floats, edges: list[Edge]) -> list[tuple[int, int]]:
    """The axis and place of each row or column that adds up the classes."""
    rounding = 0.02 * (values % 1).any()
    shared = set.intersection(*(set(map(label_key, edge.values())) for edge in edges)) - {""}

    def is_class(label: str) -> bool:
        described = name_key(label) in SUMMARIES and label_key(label) not in shared
        return bool(label) and not is_total(label) and not described

    classes = [[at for at, label in edge.items() if is_class(label)] for edge in edges]

    def adds_up(axis: int, at: int) -> bool:
        lines = np.moveaxis(values, axis, 0)[:, classes[1 - axis]]
        others = [line for line in classes[axis] if line != at]
        sums = lines[others].sum(axis=0)
        return len(others) > 1 and np.allclose(lines[at], sums, rounding, 1e-9) and bool(sums.any())

    # Under any other name, totals come last: on one axis only, or on both and too large for luck.
    last = [max(edge) for edge in edges]
    both = values[last[0], last[1]] >= 10 and adds_up(0, last[0]) and adds_up(1, last[1])

    def may_be_total(axis: int, at: int, label: str) -> bool:
        alone = label_key(label) not in shared
        long = not label or len(edges[1 - axis]) > 2  # One or two cells could match by chance.
        named = is_total(label) or (alone and any(map(is_total, label.split())))
        return named or (at == last[axis] and (both or (alone and long)))

    lines = ((axis, at, label) for axis in (0, 1) for at, label in edges[axis].items())
    return [line[:2] for line in lines if may_be_total(*line) and adds_up(*line[:2])]


def _summaries(edge: Edge, classes: set[str]) -> list[int]:
    """Rows such as recall that stand before or after all classes."""
    inner = [at for at, label in edge.items() if label_key(label) in classes] or [-1]
    letters = 2 * sum(len(name) <= 2 and name.isalpha() for name in classes) > len(classes)
    names = SUMMARIES - {"n"} if letters else SUMMARIES
    return [at for at in edge if not inner[0] <= at <= inner[-1] and name_key(edge[at]) in names]


def _check_axis_labels(labels: pd.Index, kind: str, opposite: set[str], stated: set[str]) -> None:
    if "" in labels:
        at = labels.tolist().index("")
        place = f"after '{labels[at - 1]}'" if at else "before the first class"
        raise InputError(
            f"The matrix has a {kind} of numbers without a label, {place}. Label or remove it."
        )
    if len(twice := labels[labels.duplicated()].unique()):
        raise RepeatedLabelsError(
            f"It has more than one {kind} for {listed(twice)}. Keep one matrix in a file "
            "or sheet. (A table of probabilities needs an image column.)"
        )
    for label in filter(is_total, labels):
        is_word = name_key(label) in ("all", "sum") and label_key(label) in opposite
        if not is_word and label_key(label) not in stated:
            raise InputError(f"The {kind} '{label}' is not the sum of the others. {_REMEDY}")


def _check_lone(lines: Floats, labels: list[str], opposite: list[str], stated: set[str]) -> None:
    """Refuse a line on one axis only that looks like a footnote, or a summary of another name."""
    keys = stated.union(map(label_key, opposite))
    lone = np.array([label_key(label) not in keys for label in labels], bool)
    if not lone.any() or not lines.size:
        return
    gaps = np.isnan(lines).sum(axis=1) > 0
    lines = np.nan_to_num(lines, posinf=0, neginf=0)
    fractions = (lines % 1 > 0).any(axis=1) & (lines[~lone].max(initial=0) > 1)
    unlike = (gaps > gaps[~lone].any()) | (fractions > fractions[~lone].any())

    own, theirs = diagonal(labels, opposite)
    cells = lines[:, theirs]
    total, hits = cells[own].sum(axis=0), lines[own, theirs]
    percent = 100 * hits / np.maximum(total, 1)
    summaries = [total, percent, *([hits, total - hits, 100 - percent] if len(own) > 2 else [])]
    derived = np.any([(abs(cells - each) <= 0.5).all(axis=1) for each in summaries], axis=0)
    # A few small counts could match by chance.
    derived &= lone & (len(own) > 1) & (cells.sum(axis=1) > 10) & (cells > 2).any(axis=1)
    for odd, how in ((unlike, "are unlike"), (derived, "can be worked out from")):
        if odd.any():
            raise InputError(
                f"'{labels[odd.argmax()]}' is on one axis of the matrix only, and its cells {how} "
                f"the others. {_REMEDY}"
            )
