"""How much each answer collects of a system's errors, given the chances that it had.

The errors from class i to answer j are fitted as a_i c_j (quasi-independence). a takes up how hard
each class is, so an easy class does not pass for a favoured answer.
"""

import numpy as np
from numpy.typing import NDArray

from errshape.data import Floats

# Added to the errors that an answer got and to those that it would get at c = 1.
SMOOTHING = 1.0
ROUNDS = 15
TINY = 1e-9


def collected(lost: Floats, gained: Floats, offered: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """Log c, and the errors that each answer would get at c = 1, by iterative scaling.

    ``lost`` counts the errors by true class and ``gained`` by answer, with the classes on the last
    axis. Answers that were not ``offered`` get zeros.

    Examples
    --------
    The first class is the hardest, and its errors go evenly to the others. No answer is favoured,
    although the first gets the fewest:

    >>> lost, gained = np.array([80.0, 20, 20]), np.array([20.0, 50, 50])
    >>> collected(lost, gained, np.ones(3, bool))[0].round(6).tolist()
    [0.0, 0.0, 0.0]
    """
    # NumPy sums a short first axis many times faster than a short last one.
    lost, gained, offer = (
        np.moveaxis(np.broadcast_to(each, gained.shape), -1, 0).astype(gained.dtype, order="C")
        for each in (lost, gained, offered)
    )
    share, smoothed = offer, (gained + SMOOTHING) * offer
    for _ in range(ROUNDS):
        hardness = lost / (_of_the_others(share) + TINY)
        expected = _of_the_others(hardness)
        share = smoothed / (expected + SMOOTHING)
    return np.moveaxis(np.log(share + (1 - offer)), 0, -1), np.moveaxis(expected * offer, 0, -1)


def _of_the_others(values: Floats) -> Floats:
    """For each class on the first axis, the sum over all the other classes."""
    return values.sum(axis=0) - values
