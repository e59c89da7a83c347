"""The asymmetry measures of Caglar, Mediano and Lin (2026), section 3.3."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from errshape.data import Floats, Record, TrialsLike
from errshape.inputs import as_confusion

COLLAPSE_ENTROPY = 1e-3
COLLAPSE_MAXIMUM = 0.999


@dataclass(frozen=True, repr=False)
class Asymmetry(Record):
    """How far a confusion matrix is from symmetric. With C the row-normalised counts:

    Attributes
    ----------
    asymmetry
        ``|C0 - C0'| / |C0|`` in the Frobenius norm, where C0 is C with a zero diagonal.
        It runs from 0 (symmetric) to the root of 2 (every confusion goes one way).
    pairs
        Class pairs whose two directions differ.
    breadth
        Those pairs as a share of all pairs.
    strength
        Mean of ``|Cij - Cji|`` over those pairs.
    collapsed
        Each row has nearly all its trials in one response. The paper leaves such blocks out of
        its frontier statistics.
    note
        Why a value is NaN.
    """

    asymmetry: float
    pairs: int
    breadth: float
    strength: float
    collapsed: bool
    note: str = ""

    def __float__(self) -> float:
        return self.asymmetry


def asymmetry(
    counts: TrialsLike,
    y_pred: ArrayLike | None = None,
    *,
    system: str | None = None,
    experiment: str | None = None,
    condition: str | float | None = None,
    threshold: float = 1e-12,
) -> Asymmetry:
    """Measure how one-way the confusions are.

    Sampling noise alone raises all of these measures; `asymmetry_test` says by how much.

    Parameters
    ----------
    counts
        A confusion matrix (counts or proportions, true classes in rows), trials, or true labels.
    y_pred
        The predicted labels, when ``counts`` holds the true ones.
    system, experiment, condition
        Which one to take, where trials hold several.
    threshold
        Two directions differ when their proportions are further apart than this.

    Returns
    -------
    Asymmetry
        The asymmetry index, breadth and strength. A value that is undefined is NaN, with a note.

    Examples
    --------
    >>> round(asymmetry([[8, 2], [0, 10]]).asymmetry, 3)
    1.414
    """
    proportions = as_confusion(
        counts, y_pred, system=system, experiment=experiment, condition=condition
    ).proportions
    gaps = np.abs(proportions - proportions.T)[~np.tri(len(proportions), dtype=bool)]
    differing = gaps[gaps > threshold]
    index = float(asymmetry_index(proportions))
    note = ""
    if math.isnan(index):
        note = "no errors, so asymmetry and strength are undefined"
    elif not differing.size:
        note = "no pair is asymmetric, so strength is undefined"
    return Asymmetry(
        asymmetry=index,
        pairs=differing.size,
        breadth=differing.size / gaps.size,
        strength=float(differing.mean()) if differing.size else math.nan,
        collapsed=is_collapsed(proportions),
        note=note,
    )


def asymmetry_index(proportions: Floats) -> Floats:
    """The Frobenius index of each matrix in a stack of shape (..., K, K); NaN without errors."""
    errors = proportions * (1 - np.eye(proportions.shape[-1]))
    same, opposite = (
        (errors * other).sum(axis=(-1, -2)) for other in (errors, errors.swapaxes(-1, -2))
    )
    return index_of_squares(same, opposite)


def index_of_squares(same: Floats | float, opposite: Floats | float) -> Floats:
    """The index from the sums of Cij^2 and of Cij Cji off the diagonal; NaN without errors."""
    return np.sqrt(np.maximum(2 - 2 * opposite / np.where(same > 0, same, np.nan), 0))


def is_collapsed(proportions: Floats) -> bool:
    """The paper's filter (appendix A2.1): rows with next to no entropy."""
    seen = proportions[proportions > 0]
    entropy = -np.sum(seen * np.log(seen)) / len(proportions)
    return bool(entropy < COLLAPSE_ENTROPY or proportions.max(axis=1).mean() > COLLAPSE_MAXIMUM)
