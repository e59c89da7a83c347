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
    share = np.broadcast_to(offered, gained.shape).astype(gained.dtype)
    for _ in range(ROUNDS):
        hardness = lost / np.maximum(share.sum(axis=-1, keepdims=True) - share, 1e-9)
        expected = np.maximum(hardness.sum(axis=-1, keepdims=True) - hardness, 0) * offered
        share = (gained + SMOOTHING) / (expected + SMOOTHING) * offered
    return np.log(np.where(offered, share, 1)), expected
