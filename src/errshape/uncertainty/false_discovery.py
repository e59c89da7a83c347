"""False-discovery control."""

import numpy as np
from numpy.typing import ArrayLike

from errshape.data import Floats, Integers
from errshape.uncertainty.estimate import LEVEL


def benjamini_hochberg(p: ArrayLike, family: Integers | None = None) -> Floats:
    """Correct the ``p`` values of a family of tests for their number. A NaN counts as no test.

    With ``family``, a code from 0 for each test, every family is corrected by itself.

    Returns
    -------
    ndarray
        The q value of each test: the least false-discovery rate at which it is a discovery.

    Examples
    --------
    >>> benjamini_hochberg([0.01, float("nan"), 0.04]).tolist()
    [0.02, nan, 0.04]
    """
    values = np.asarray(p, dtype=np.float64)
    flat = values.ravel()
    tested = np.flatnonzero(~np.isnan(flat))
    codes = np.zeros(len(tested), np.intp) if family is None else family[tested]
    order = np.lexsort((flat[tested], codes))
    tested, codes, sizes = tested[order], codes[order], np.bincount(codes)
    rank = np.arange(len(codes)) - (np.cumsum(sizes) - sizes)[codes]
    # A row for each family, so that one running minimum from the right serves all.
    scaled = np.full((len(sizes), sizes.max(initial=0)), np.inf)
    scaled[codes, rank] = flat[tested] * sizes[codes] / (rank + 1)
    q = np.full(flat.shape, np.nan)
    q[tested] = np.minimum.accumulate(scaled[:, ::-1], axis=1)[:, ::-1][codes, rank]
    return q.reshape(values.shape)


def benjamini_bogomolov(p: ArrayLike, family: Integers) -> Floats:
    """The q values of tests in several families, such as systems (Benjamini and Bogomolov, 2014).

    Families are selected by `benjamini_hochberg` on their Simes p values. If R of m are, the tests
    within each are held to R / m of the level. So one family's many discoveries do not ease the
    way for another's, as they would if all tests were pooled.

    Examples
    --------
    >>> benjamini_bogomolov([0.01, 0.5, 0.4, 0.6], np.array([0, 0, 1, 1])).tolist()
    [0.04, 1.0, 1.0, 1.0]
    """
    within = benjamini_hochberg(p, family)
    least = np.full(family.max(initial=0) + 1, np.nan)
    np.fmin.at(least, family, within)
    between = benjamini_hochberg(least)
    factor = np.count_nonzero(~np.isnan(between)) / max(int(np.sum(between < LEVEL)), 1)
    return np.minimum(np.maximum(within * factor, between[family]), 1)


def simes(p: ArrayLike, tests: int = 0) -> float:
    """Simes' p value for the hypothesis that none of several tests has an effect.

    ``tests`` is the size of the family where only its smallest p values are given.

    Examples
    --------
    >>> simes([0.01, 0.5]), simes([0.01], tests=10)
    (0.02, 0.1)
    """
    values = np.sort(np.asarray(p, dtype=np.float64).ravel())
    values = values[~np.isnan(values)]
    scaled = values * max(tests, len(values)) / np.arange(1, len(values) + 1)
    return float(scaled.min(initial=1)) if len(values) else np.nan
