"""The jackknife's replicates of any statistic of a confusion matrix."""

from collections.abc import Callable

import numpy as np

from errshape.data import Floats

Statistic = Callable[[Floats], Floats]
# Matrix cells in one call of a statistic.
STACK_CELLS = 500_000


def each_left_out(statistic: Statistic, counts: Floats) -> Floats:
    """The statistic without one trial of each cell in turn, for counts of shape (B, K, K).

    An empty cell gets NaN. The work grows as K^4, so a statistic that must serve
    hundreds of classes brings its own ``left_out`` to the registry.
    """
    without = np.full(counts.size, np.nan)
    places, step = np.flatnonzero(counts), max(STACK_CELLS // counts[0].size, 1)
    for start in range(0, len(places), step):
        chosen = places[start : start + step]
        matrix, row, column = np.unravel_index(chosen, counts.shape)
        copies = counts[matrix]
        copies[np.arange(len(chosen)), row, column] -= np.minimum(counts.take(chosen), 1)
        without[chosen] = statistic(copies)
    return without.reshape(counts.shape)
