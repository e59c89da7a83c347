"""Confusion matrices and their asymmetry, of any size."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from errshape.data import Floats, Integers
from errshape.report.figures.heat import (
    DIVERGING,
    SEQUENTIAL,
    Maps,
    Scale,
    named,
    reach,
    stack_maps,
)
from errshape.report.figures.sheet import Sheet
from errshape.report.style import Look, styled

MOST_WHOLE = 40
"""Up to this many classes, every class can have its label."""
EXCERPT = 24
BINS = 100


def classes_shown(proportions: Floats) -> Integers:
    """Every class if they are few; otherwise those of the largest errors, pair by pair."""
    size = len(proportions)
    if size <= MOST_WHOLE:
        return np.arange(size)
    rows, columns = np.nonzero(proportions)
    errors = np.flatnonzero(rows != columns)
    largest = errors[np.argsort(-proportions[rows, columns][errors], kind="stable")[: EXCERPT**2]]
    in_pairs = np.column_stack([rows[largest], columns[largest]]).ravel()
    return np.array(list(dict.fromkeys([*in_pairs, *range(size)]))[:EXCERPT])


def confusion_maps(
    proportions: Mapping[str, Floats], labels: Sequence[str], looks: Mapping[str, Look] | None
) -> tuple[Maps, Maps]:
    """The errors and the asymmetry of each matrix. Without ``looks`` they are not named."""
    shown = classes_shown(sum(proportions.values(), np.zeros((len(labels),) * 2)))
    blank = np.where(np.eye(len(shown), dtype=bool), np.nan, 0)
    errors = {name: each[np.ix_(shown, shown)] + blank for name, each in proportions.items()}
    gaps = {name: each - each.T for name, each in errors.items()}
    widest = reach(gaps.values())
    names = [labels[index] for index in shown.tolist()]
    gap_scale = Scale(
        "Share minus that of the reverse error", -widest, widest, DIVERGING, root=True
    )
    error_scale = _error_scale(errors.values())
    return (
        _maps("Errors", errors, names, looks, error_scale),
        _maps("Asymmetry", gaps, names, looks, gap_scale),
    )


def whole_maps(
    proportions: Mapping[str, Floats], labels: Sequence[str], looks: Mapping[str, Look] | None
) -> Maps:
    """The errors among all classes, with neighbouring classes merged where there are over 100."""
    starts = np.arange(0, len(labels), -(-len(labels) // BINS))
    sizes = np.diff(starts, append=len(labels))[:, None]
    merged = {}
    for name, matrix in proportions.items():
        errors = np.add.reduceat(matrix - np.diag(np.diag(matrix)), starts, axis=0)
        merged[name] = np.add.reduceat(errors, starts, axis=1) / sizes
    scale = _error_scale(merged.values())
    return _maps(
        "Errors among all classes", merged, [labels[i] for i in starts.tolist()], looks, scale
    )


@styled()
def heat_maps(*bands: Maps) -> Figure:
    sheet = Sheet()
    sheet.width = min(sheet.width, stack_maps(sheet, bands))
    return sheet.finish()


def _error_scale(matrices: Iterable[Floats]) -> Scale:
    return Scale("Share of the true class's trials", 0, reach(matrices), SEQUENTIAL, root=True)


def _maps(
    title: str,
    matrices: Mapping[str, Floats],
    labels: Sequence[str],
    looks: Mapping[str, Look] | None,
    scale: Scale,
) -> Maps:
    return Maps(
        title=title,
        matrices=named(matrices, looks) if looks else [(None, each) for each in matrices.values()],
        rows=labels,
        columns=labels,
        row_title="True class",
        column_title="Response",
        scale=scale,
    )
