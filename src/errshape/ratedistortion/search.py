"""The search among the peaks of the cost posterior."""

from dataclasses import dataclass

import numpy as np

from errshape.data import Floats

RARE = 10
"""A response given at most this often can sit on either of two peaks."""
NUDGE = 1.5
UNEQUAL_ROWS = 10
"""With rows this many times apart in size, random starts are tried too."""
RANDOM_STARTS = 8
WORK = 400 * 100**3
"""Further starts are limited to WORK / K^3, since each costs about K^3."""


@dataclass(frozen=True, eq=False)
class Peak:
    """A local optimum. ``score`` is its log posterior without the constants."""

    cost: Floats
    marginal: Floats
    score: float
    residual: float


@dataclass(eq=False)
class Search:
    """The best peak so far, and the work spent."""

    counts: Floats
    prices: Floats
    best: Peak | None = None
    starts: int = 0
    steps: int = 0
    cut_short: bool = False

    def climb(self, cost: Floats, marginal: Floats, *, warm: bool = False) -> bool:
        """Solve from a start, which is overwritten. True if that gives a new best."""
        from errshape.ratedistortion.kernels import newton

        if self.best is not None and self.starts > WORK / len(cost) ** 3:
            self.cut_short = True
            return False
        # A high barrier would smooth away the shallow peaks that a warm start is looking for.
        barrier, margin = (1e-4, 0.01) if warm else (0.1, 0.05)
        steps, residual, score = newton.solve(
            self.counts, self.prices, cost, marginal, barrier, margin
        )
        self.starts += 1
        self.steps += steps
        if residual <= newton.TOLERANCE and (self.best is None or score > self.best.score + 1e-5):
            self.best = Peak(cost, marginal, score, residual)
            return True
        return False


def search(counts: Floats, rates: tuple[float, float, float]) -> Search:
    """Climb from the smoothed data, then try the other side of each rarely given response."""
    symmetric, asymmetric, diagonal = rates
    found = Search(counts, np.array([symmetric, (symmetric + asymmetric) / 2, diagonal]))
    found.climb(*_smoothed_start(counts))

    size, shown = len(counts), counts.sum(axis=1)
    if found.best is None or shown.max() > UNEQUAL_ROWS * shown.min():
        # The starts are part of the method, not a sample: the same counts give the same fit.
        rng = np.random.default_rng(0)
        for _ in range(RANDOM_STARTS):
            found.climb(rng.exponential(NUDGE, (size, size)), rng.dirichlet(np.ones(size)))

    given = counts.sum(axis=0)
    rare = np.flatnonzero((given <= RARE) & (counts.diagonal() > 0))
    for response in rare[np.argsort(given[rare], kind="stable")]:
        for nudge in (NUDGE, -NUDGE):
            if found.best is None or found.cut_short:
                return found
            cost = _nudged(found.best.cost, response, nudge)
            if found.climb(cost, found.best.marginal.copy(), warm=True):
                break
    return found


def _smoothed_start(counts: Floats) -> tuple[Floats, Floats]:
    """The costs whose optimal channel is the data with half a trial added to each cell."""
    channel = counts + 0.5
    channel /= channel.sum(axis=1, keepdims=True)
    marginal = channel.sum(axis=0) / len(counts)
    gain = np.log(channel / marginal)
    return gain.max(axis=1, keepdims=True) - gain, marginal


def _nudged(cost: Floats, response: int, nudge: float) -> Floats:
    moved = cost.copy()
    moved[response] += nudge
    moved[:, response] += nudge
    moved[response, response] = cost[response, response]
    return np.maximum(moved, 0, out=moved)
