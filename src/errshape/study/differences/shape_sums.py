"""The sums that each measure is made of, for stacks of matrices, and the measures of those sums.

Sums are averaged over subjects and conditions before any root or ratio is taken, because a root of
a few trials is biased and its square is not. Each function of matrices returns the sums, on a new
first axis, and their *effects*: for each cell, its trials times what one of them adds to the sum.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import i0e

from errshape.asymmetries.corrected import ROUNDING
from errshape.data import Floats
from errshape.data.arrays import row_sums
from errshape.registry import MEASURES, STATISTICS, Measure
from errshape.study.differences.matching import OFF_LIST
from errshape.study.differences.noise import Sums
from errshape.uncertainty.leave_one_out import each_left_out

Measured = tuple[Floats, Floats]
Formula = Callable[[Floats, Floats], Measured]
"""From sums (rows, m) and their covariances (rows, m, m) to a measure and its gradient."""


def statistic_sums(measure: Measure, counts: Floats) -> Measured:
    """A registered statistic. Answers that name no class share one more column, as in a block."""
    assert measure.statistic is not None
    size = counts.shape[-2]
    refused = counts[..., size:].sum(axis=-1, keepdims=True)
    width = size + int(refused.any())
    answers = np.zeros((*counts.shape[:-2], width, width))
    answers[..., :size, :size], answers[..., :size, size:] = counts[..., :size], refused
    values = measure.statistic(answers)
    left_out = measure.left_out or partial(each_left_out, measure.statistic)
    without = left_out(answers.reshape(-1, width, width)).reshape(answers.shape)
    added = np.nan_to_num(values[..., None, None] - without[..., :size, :])
    totals = np.maximum(row_sums(counts), 1)[..., None]
    effects = counts * added.take(range(size + 2), axis=-1, mode="clip") * (1 - 1 / totals)
    # A subject with too few trials for a value takes the mean of the others.
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        mean = np.nansum(values, axis=-1, keepdims=True) / known.sum(axis=-1, keepdims=True)
    return np.where(known, values, mean)[None], effects[None]


def corrected_sums(counts: Floats) -> Measured:
    """The error rate, and the unbiased squares behind corrected asymmetry and sink strength.

    With C the proportions off the diagonal, they are the sums of Cij, Cij^2 and Cij Cji, and of
    each answer's squared excess, all divided by K. Each square is a U-statistic: a mean over pairs
    of different trials.
    """
    size = counts.shape[-2]
    square = counts[..., :size]
    totals = row_sums(square)[..., None]
    errors = square * (1 - np.eye(size))
    rates = errors / np.maximum(totals, 1e-9)
    lost = row_sums(rates)[..., None]
    excess = rates.sum(axis=-2, keepdims=True) - lost.swapaxes(-1, -2)

    # Rows with too few trials for a term are stood in for by the others (Horvitz and Thompson).
    rows, paired = ((totals > least).sum(axis=-2, keepdims=True) for least in (0, 1))
    across = size * (size - 1) / np.maximum(rows * (rows - 1), 1)
    within = errors * (totals > 1) * size / np.maximum(paired * totals * (totals - 1), 1e-9)

    effects = np.zeros((4, *counts.shape))
    error, same, opposite, sink = effects[..., :size]
    error[:] = rates * size / np.maximum(rows, 1)
    same[:] = 2 * within * (errors - 1)
    opposite[:] = 2 * across * rates * rates.swapaxes(-1, -2)
    sink[:] = 2 * across * rates * (excess - excess.swapaxes(-1, -2) - rates - lost)
    sink += same + 2 * within * (lost * totals - 1)
    by_row = row_sums(effects)[..., None]
    # These rates are of the answers on the list, so no other answer moves them.
    effects[..., :size] -= by_row * square / np.maximum(totals, 1e-9)
    values = by_row.sum(axis=(-2, -1))

    # An off-list answer has no row, so all that it draws is excess.
    drawn, shown = counts[..., OFF_LIST], np.maximum(row_sums(counts), 1)
    share = drawn / shown
    others = share.sum(axis=-1, keepdims=True) - share + (drawn - 1) / np.maximum(shown - 1, 1)
    effects[3, ..., OFF_LIST] = 2 * share * others
    values[3] += effects[3, ..., OFF_LIST].sum(axis=-1)
    values[1:] /= 2
    return values / size, effects / size


def published_sums(counts: Floats) -> Measured:
    """The sums behind the paper's asymmetry, breadth and strength, of square matrices.

    They are those of Cij^2 and of Cij Cji, and the means over class pairs of whether Cij and Cji
    differ and of their gap.
    """
    size = counts.shape[-1]
    step = 1 / np.maximum(row_sums(counts), 1)[..., None]
    errors = counts * (1 - np.eye(size))
    rates = errors * step
    reverse, pairs = rates.swapaxes(-1, -2).copy(), size * (size - 1) / 2
    gap = np.abs(rates - reverse)
    effects = np.empty((4, *counts.shape))
    effects[0], effects[1] = (2 * rates - step) * rates, 2 * rates * reverse
    effects[2] = _breadth_effects(errors)
    effects[3] = errors * (gap - np.abs(rates - step - reverse))
    sums = [
        np.einsum("...ij,...ij->...", rates, rates) / size,
        np.einsum("...ij,...ij->...", rates, reverse) / size,
        np.count_nonzero(gap > 1e-12, axis=(-2, -1)) / (2 * pairs),
        gap.sum(axis=(-2, -1)) / (2 * pairs),
    ]
    effects[:2] /= size
    effects[2:] /= pairs
    return np.array(sums), effects


def _breadth_effects(errors: Floats) -> Floats:
    """Effects whose squares give each pair of classes the variance of whether its counts tie.

    Leaving out a trial makes or breaks a tie however large the counts are, so the jackknife would
    be far too wide. The chance of a tie is that of two Poisson counts (Skellam's distribution).
    """
    effects, met = np.zeros(errors.shape), np.flatnonzero(errors > 0)
    forward, back = errors.take(met), errors.swapaxes(-1, -2).take(met)
    # The Bessel function is slow, and few products of two counts are distinct.
    which, products = pd.factorize(forward * back)
    mean = 2 * np.sqrt(products)
    tie = np.exp(mean[which] - forward - back) * i0e(mean)[which]
    variance = np.where(forward + back > 1, tie * (1 - tie), 1)
    effects.put(met, forward * np.sqrt(variance / (forward + back)))
    return effects


def with_fewer_errors(sums: Sums, error: Floats) -> Sums:
    """`corrected_sums` if errors were made right at random, down to an error rate."""
    kept = np.minimum(error / np.maximum(sums.value[:, 0], 1e-12), 1)
    kept = np.where(sums.value[:, 0] > 0, kept, 1)
    return sums.mapped(kept[:, None, None] ** np.array([1, 2, 2, 2]) * np.eye(4))


def with_even_guesses(sums: Sums, error: Floats) -> Sums:
    """`corrected_sums` if some answers were even guesses, up to an error rate or to chance."""
    size, own = sums.classes, sums.value[:, 0]
    room = 1 - 1 / size - own
    guessed = np.clip((error - own) / np.where(room > 0, room, np.inf), 0, 1)
    # Each cell becomes (1 - g) C + g / K.
    kept, added = 1 - guessed, guessed / size
    matrix = kept[:, None, None] ** np.array([1, 2, 2, 2]) * np.eye(4)
    matrix[:, 1:3, 0] = (2 * kept * added)[:, None]
    offset = (size - 1)[:, None] * np.column_stack([added, added**2, added**2, 0 * added])
    return sums.mapped(matrix, offset)


def _sum_formula(place: int) -> Formula:
    return lambda sums, _: (sums[:, place], np.eye(sums.shape[1])[[place] * len(sums)])


def _ratio_of_sums(sums: Floats, top: int, bottom: int) -> Measured:
    divisor = np.where(sums[:, bottom] > ROUNDING**2, sums[:, bottom], np.nan)
    value, gradient = sums[:, top] / divisor, np.zeros_like(sums)
    gradient[:, top], gradient[:, bottom] = 1 / divisor, -np.minimum(value, 1) / divisor
    return value, gradient


def _root(square: Floats, gradient: Floats, covariance: Floats) -> Measured:
    """The delta method with a secant over ± one standard error: the tangent at 0 is upright."""
    square = np.maximum(square, 0)
    error = np.sqrt(np.abs(np.einsum("ra,rab,rb->r", gradient, covariance, gradient)))
    run = np.maximum(np.sqrt(np.maximum(square - error, 0)) + np.sqrt(square + error), ROUNDING)
    return np.sqrt(square), gradient / run[:, None]


def _asymmetry_formula(same: int, opposite: int) -> Formula:
    def formula(sums: Floats, covariance: Floats) -> Measured:
        share, gradient = _ratio_of_sums(sums, opposite, same)
        return _root(2 - 2 * share, -2 * gradient, covariance)

    return formula


_COMPARED = [name for name in STATISTICS if MEASURES[name].family]
OF_ALL_PAIRS: dict[str, Callable[[Floats], Measured]] = {
    **{name: partial(statistic_sums, MEASURES[name]) for name in _COMPARED},
    "corrected": corrected_sums,
}
"""The sums that are taken for every two systems, and not only against the reference."""
FORMULAS: dict[str, tuple[str, Formula]] = {
    **{name: (name, _sum_formula(0)) for name in _COMPARED},
    "asymmetry": ("published", _asymmetry_formula(0, 1)),
    "breadth": ("published", _sum_formula(2)),
    "strength": ("published", lambda sums, _: _ratio_of_sums(sums, 3, 2)),
    "asymmetry_corrected": ("corrected", _asymmetry_formula(1, 2)),
    "sink_strength": ("corrected", lambda sums, noise: _root(*_sum_formula(3)(sums, noise), noise)),
    "auc": ("auc", _sum_formula(0)),
}
"""For each measure, the name of its sums, and how it follows from them."""
