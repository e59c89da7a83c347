"""False-discovery control."""

import numpy as np
from numpy.typing import ArrayLike

from errshape.data import Floats


def benjamini_hochberg(p: ArrayLike) -> Floats:
    """The q value of each test: the least false-discovery rate at which it is a discovery.

    A NaN is no test: it stays NaN, and does not count towards the family's size.

    Examples
    --------
    >>> benjamini_hochberg([0.01, float("nan"), 0.04]).tolist()
    [0.02, nan, 0.04]
    """
    values = np.asarray(p, dtype=np.float64)
    flat = values.ravel()
    order = np.argsort(flat)[: np.count_nonzero(~np.isnan(flat))]
    scaled = flat[order] * len(order) / np.arange(1, len(order) + 1)
    q = np.full(flat.shape, np.nan)
    q[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return q.reshape(values.shape)
