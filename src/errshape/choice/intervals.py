"""Intervals for the choice model's values, from each trial's influence on their logarithms.

With t the log strengths and N the counts, log b_j = (t_j + log N_jj) / 2 up to a constant. With p
the fitted share of a pair's errors that go forward,
s_ij = (N_ij + N_ji) sqrt(p (1 - p) / (N_ii N_jj)).
"""

import math

import numpy as np
from scipy.special import expit, logit

from errshape.asymmetries.cells import Cells
from errshape.choice.fit import BradleyTerry
from errshape.data import Floats
from errshape.uncertainty import LEVEL, from_influence

# The most errors that are expected of a pair which shows none: the limit for a Poisson count.
UNSEEN = -math.log(LEVEL / 2)


def bias_bounds(cells: Cells, fit: BradleyTerry, bias: Floats) -> Floats:
    """The lower and upper ends, of shape (2, K). The intervals are even in the log odds."""
    bounds, shares = np.full((2, len(bias)), math.nan), np.nan_to_num(bias)
    half_width = _HalfWidth(cells, fit)
    for own in np.flatnonzero(shares).tolist():
        weights = (np.eye(1, len(bias), own)[0] - shares) / (2 * (1 - shares[own]))
        half = half_width(fit.covariance[0] @ weights, weights)
        bounds[:, own] = expit(logit(shares[own]) + np.array([-half, half]))
    return bounds


def similarity_bounds(cells: Cells, fit: BradleyTerry, similarity: Floats) -> Floats:
    """The lower and upper ends, of shape (2, K, K)."""
    sample, right = cells.sample, cells.counts[cells.diagonal]
    odds = fit.log_strength - fit.log_strength[:, None]
    chance = np.where(fit.group == fit.group[:, None], expit(odds), np.nan)
    # One more error would come with its repeats on the same image.
    wrong = sample.row != sample.column
    repeats = np.average(cells.alike[wrong], weights=sample.count[wrong]) if wrong.any() else 1
    one_error = repeats * np.sqrt(chance * chance.T / np.maximum(np.outer(right, right), 1e-12))
    bounds = np.array([similarity, np.where(similarity == 0, UNSEEN * one_error, similarity)])
    half_width = _HalfWidth(cells, fit)
    for pair, i, j, errors in zip(fit.kept, fit.first, fit.second, fit.errors, strict=True):
        if similarity[i, j] > 0:
            through_fit = (0.5 - chance[i, j]) * (fit.covariance[0][j] - fit.covariance[0][i])
            weights = np.zeros(len(right))
            weights[[i, j]] = -0.5
            half = half_width(through_fit, weights, pair, 1 / errors)
            bounds[:, i, j] = bounds[:, j, i] = similarity[i, j] * np.exp([-half, min(half, 700)])
    return bounds


class _HalfWidth:
    """The delta-method half-width for a weighted sum of t, of log N_jj and of one pair's errors."""

    def __init__(self, cells: Cells, fit: BradleyTerry) -> None:
        self.cells = cells
        self.residual = np.zeros(len(cells.row))
        self.residual[fit.kept], self.residual[fit.kept + cells.pairs] = 1 - fit.chance, fit.chance

    def __call__(
        self, through_fit: Floats, diagonal: Floats, pair: int = 0, weight: float = 0
    ) -> float:
        """``through_fit`` holds the weights of t times the covariance of t."""
        cells, sample = self.cells, self.cells.sample
        slope = self.residual * (through_fit[cells.column] - through_fit[cells.row])
        slope[cells.diagonal] = diagonal / np.maximum(cells.counts[cells.diagonal], 1e-12)
        slope[[pair, pair + cells.pairs]] += weight
        influence = sample.influence((slope * cells.totals)[cells.of_entry])
        return from_influence(sample, 0, influence).interval[1]
