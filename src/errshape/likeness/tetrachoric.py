"""The tetrachoric correlation of two systems' errors.

Suppose that a system errs where a normal variable passes a threshold. The correlation of two
systems' variables does not depend on their thresholds, and so not on their accuracies.
"""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.legendre import leggauss
from scipy.special import ndtr, ndtri

from errshape.data import Floats
from errshape.likeness.pairs import Pairs, ratio
from errshape.uncertainty.estimates import Estimates, delta_method

NODES, NODE_WEIGHTS = (each.astype(np.float32) for each in leggauss(12))
TOLERANCE, MOST_STEPS = 2e-6, 40


@dataclass(frozen=True, eq=False)
class Rates:
    """The error rates of every two observers in every condition, which set their thresholds.

    Arrays are by condition, fold (or one for all) and pair of observers.
    """

    weights: Floats
    first: Floats
    second: Floats
    items: Floats
    """How many items the rates come from."""
    errors: tuple[Floats, Floats] | None = None
    """Each side's part of ``weights`` that is wrong, where the rates' own noise matters."""


def tetrachoric(pairs: Pairs, covariance: Estimates, rates: Rates, trials: Floats) -> Estimates:
    """For each two systems, the one correlation at which their errors have this mean covariance.

    An empty cell of the 2 x 2 table would give a correlation of 1 or -1. It gets half of one of the
    ``trials`` (a continuity correction), unless chance alone would put less than one there.
    """
    share = rates.weights.sum(axis=1, keepdims=True)
    p, q = (np.broadcast_to(rate, share.shape) for rate in (rates.first, rates.second))
    varied = (np.minimum(p, q) > 1e-9) & (np.maximum(p, q) < 1 - 1e-6) & (share > 0)
    h, k = (ndtri(np.where(varied, rate, 0.5)).astype(np.float32) for rate in (p, q))
    # The covariance has Bessel's correction, so what the rates imply needs it too.
    bessel = (varied * ratio(rates.items, np.maximum(rates.items - 1, 1))).astype(np.float32)

    def mean(values: Floats) -> Floats:
        return ratio(pairs.summed((share * bessel * values).sum(axis=(0, 1))), whole)

    whole, half = pairs.summed(share.sum(axis=(0, 1))), ratio(0.5, trials)
    most, least = mean(np.minimum(p, q) - p * q), mean(p * q - np.maximum(p + q - 1, 0))
    ends = np.minimum(half, least / 2) - least, most - np.minimum(half, most / 2)
    target = np.clip(covariance.value, *ends)
    defined = np.isfinite(target) & (most > 0)
    weights = pairs.listed(share * bessel, apart=True)[:, defined] / whole[defined]
    angle = np.zeros(target.shape, np.float32)
    angle[defined] = _solved(
        target[defined], *(pairs.listed(t)[:, defined] for t in (h, k)), weights
    )

    # Implicit differentiation: r moves as far as the covariance does beyond what the rates imply.
    own = pairs.spread(angle)
    r, cosine = np.sin(own), np.maximum(np.cos(own), 1e-4)
    implied = rates.weights * (bessel * _covariance(h, k, own))
    if rates.errors is not None:
        for errors, rate, its, x, y in zip(
            rates.errors, (p, q), (q, p), (h, k), (k, h), strict=True
        ):
            slope = (bessel * (ndtr((y - r * x) / cosine) - its)).astype(np.float32)
            implied += (errors - rate.astype(np.float32) * rates.weights) * slope
    expected = pairs.mean(implied.sum(axis=0), rates.weights.sum(axis=0))
    inverse = 1 / np.maximum(mean(_density(h, k, r, cosine) / cosine), 1e-9)
    value = np.where(defined, np.sin(angle.astype(float)), np.nan)
    return delta_method(value, (covariance, inverse), (expected, -inverse))


def _covariance(h: Floats, k: Floats, angle: Floats) -> Floats:
    """Of two errors with these thresholds, at r = sin(angle), by Gauss-Legendre quadrature.

    Examples
    --------
    At error rates of a half, it is asin(r) / (2 pi):

    >>> round(float(_covariance(np.zeros(1), np.zeros(1), np.array([np.pi / 6]))[0] * 12), 5)
    1.0
    """
    inner = angle * ((NODES + 1) / 2).reshape(-1, *[1] * h.ndim)
    heights = _density(h, k, np.sin(inner), np.cos(inner))
    return np.einsum("n,n...->...", NODE_WEIGHTS / 2, heights) * angle


def _density(h: Floats, k: Floats, sine: Floats, cosine: Floats) -> Floats:
    """The derivative of the covariance in the angle asin(r), by Plackett's identity."""
    return np.exp(-0.5 * (np.square((h - k * sine) / cosine) + k * k)) / (2 * np.pi)


def _solved(target: Floats, *conditions: Floats) -> Floats:
    """The angle, by Newton's method within a bracket."""
    h, k, weights = (each.astype(np.float32) for each in conditions)
    angle, left = np.zeros(len(target), np.float32), np.arange(len(target))
    low, high = angle - np.float32(np.pi / 2), angle + np.float32(np.pi / 2)
    for _ in range(MOST_STEPS):
        now, own = angle[left], (h[:, left], k[:, left])
        miss = (weights[:, left] * _covariance(*own, now)).sum(axis=0) - target[left]
        slope = (weights[:, left] * _density(*own, np.sin(now), np.cos(now))).sum(axis=0)
        low[left], high[left] = (
            np.where(miss < 0, now, low[left]),
            np.where(miss > 0, now, high[left]),
        )
        step = now - miss / np.maximum(slope, 1e-20)
        inside = (step >= low[left]) & (step <= high[left])
        angle[left] = np.where(inside, step, (low[left] + high[left]) / 2)
        if not len(left := left[np.abs(angle[left] - now) > TOLERANCE]):
            break
    return angle
