"""Exact limits of a share."""

import numpy as np
from scipy.special import betaincinv

from errshape.data import Floats
from errshape.uncertainty.estimate import LEVEL


def clopper_pearson(
    share: Floats, trials: Floats, tail: float = LEVEL / 2
) -> tuple[Floats, Floats]:
    """The exact limits of a binomial share. Neither count need be whole."""
    # Many classes have the same counts, and the inverse of the beta function is slow.
    counts, which = np.unique(trials * (share + 1j * (1 - share)), return_inverse=True)
    hits, misses = counts.real, counts.imag
    low = np.where(hits > 1e-9, betaincinv(np.maximum(hits, 1e-9), misses + 1, tail), 0)
    high = np.where(misses > 1e-9, betaincinv(hits + 1, np.maximum(misses, 1e-9), 1 - tail), 1)
    shape = np.broadcast(share, trials).shape
    return low[which].reshape(shape), high[which].reshape(shape)
