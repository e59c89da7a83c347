"""From a measure's estimates to its intervals and p values. Every table gets them here."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from errshape.data import Floats
from errshape.likeness.measure import Compared
from errshape.uncertainty import IMAGES, LEVEL, Source
from errshape.uncertainty.estimate import OVERLAP, Numbers, combined
from errshape.uncertainty.estimates import SUBJECTS, TRIALS, UNSEEN, Estimates

MANTEL_RANGE = 1e-9, 0.5
"""Its t test needs a variance above zero, and at least one degree of freedom."""

Parts = dict[Source, tuple[Numbers, Numbers]]
"""Each source's variance and degrees of freedom."""


@dataclass(frozen=True, eq=False)
class Tested:
    """Values within -1 to 1, their 95% intervals, and two-sided p values against zero."""

    value: Floats
    low: Floats
    high: Floats
    p: Floats


def tested(compared: Compared) -> Tested:
    """The interval is for these conditions and classes, with new items and new subjects.

    It is widened to reach zero wherever a stricter test does not show the value: that of the
    ``linear`` statistic, or the one that allows for a chance fit over few classes.
    """
    value = np.clip(compared.estimates.value, -1, 1)
    parts = noise_parts(compared.estimates, compared.dof)
    variance, dof = combined(parts)
    p = _p_value(value, variance, dof)
    if (linear := compared.linear) is not None:
        p = np.maximum(p, _p_value(linear.value, *combined(noise_parts(linear))))
    if compared.mantel is not None:
        # The t test of a correlation of 1 / variance + 1 points.
        mantel = np.clip(compared.mantel, *MANTEL_RANGE)
        parts["classes", ""] = (1 - value**2) * mantel / (1 - mantel), 1 / mantel - 1
        p = np.maximum(p, _p_value(value, *combined(parts)))
    reach = _critical(dof) * np.sqrt(variance)
    low, high = np.clip(value - reach, -1, 1), np.clip(value + reach, -1, 1)
    unclear = p >= LEVEL
    return Tested(
        value, np.where(unclear & (low > 0), 0, low), np.where(unclear & (high < 0), 0, high), p
    )


def noise_parts(estimates: Estimates, item_dof: Floats | None = None) -> Parts:
    moves = estimates.deviations
    if IMAGES not in moves:
        return {IMAGES: (np.full(estimates.value.shape, np.nan), 1)}
    dof = degrees_of_freedom(moves[IMAGES]) if item_dof is None else item_dof
    parts: Parts = {IMAGES: (estimates.variance(IMAGES), dof)}
    for source in moves.keys() & SUBJECTS:
        parts[source] = estimates.variance(source), degrees_of_freedom(moves[source])
        parts[OVERLAP, source[0]] = sum(map(estimates.variance, TRIALS)), np.inf
    if UNSEEN in moves:
        parts[UNSEEN] = estimates.variance(UNSEEN), np.inf
    return parts


def degrees_of_freedom(deviations: Floats) -> Floats:
    """One less than the units that have trials. Where none moves the value, they all count."""
    sizes = np.abs(deviations)
    units = np.count_nonzero(sizes > 1e-5 * sizes.max(axis=0), axis=0)
    return np.maximum(np.where(units, units, len(deviations)) - 1.0, 1)


def _p_value(value: Floats, variance: Floats, dof: Floats) -> Floats:
    # Rounding must not set apart two copies of one system.
    t = np.abs(value.round(6)) / np.maximum(np.sqrt(variance), 1e-9)
    return np.asarray(2 * stdtr(dof, -t))


def _critical(dof: Floats) -> Floats:
    """SciPy takes microseconds for each t value, so each distinct one is found once."""
    distinct, which = np.unique(np.nan_to_num(dof, nan=1, posinf=1e9), return_inverse=True)
    return np.asarray(stdtrit(distinct, 1 - LEVEL / 2)[which].reshape(dof.shape))
