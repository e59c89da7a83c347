"""Asymmetry and sink strength with sampling noise taken out, and their intervals.

Both rest on sums of squares that have unbiased estimates. Off the diagonal, with ``same`` the sum
of Cij^2 and ``opposite`` the sum of Cij Cji, the squared asymmetry is 2 - 2 opposite / same.
Every function gives a value for each block of the sample.
"""

from typing import NamedTuple

import numpy as np

from errshape.asymmetries.cells import Cells
from errshape.asymmetries.measures import index_of_squares
from errshape.data import Floats
from errshape.uncertainty.estimate import TINY
from errshape.uncertainty.influence import BlockValues
from errshape.uncertainty.sample import SUBJECT_FOLDS

# A sum of squares below this share of its uncorrected size is zero but for rounding.
ROUNDING = 1e-9


class Squares(NamedTuple):
    """Unbiased sums of squares with their noise; ``sink`` is that of the responses' excess."""

    same: BlockValues
    opposite: BlockValues
    sink: BlockValues


def sums_of_squares(cells: Cells) -> Floats:
    """The values of the `Squares`, of shape (3, blocks)."""
    rates, variance = cells.proportions[cells.errors], cells.variance
    raw = cells.by_block(rates**2)
    same = raw - cells.by_block(variance[cells.errors])
    opposite = cells.by_block(rates * cells.proportions[cells.reverse[cells.errors]])
    sink = cells.sample.over_labels(cells.excess**2) - cells.by_block(variance)
    return np.array([np.where(same > ROUNDING * raw, same, 0), opposite, sink])


def estimate_squares(cells: Cells) -> Squares:
    """The sums of squares, with the delta method's noise."""
    sample, cell, wrong = cells.sample, cells.of_entry, cells.row != cells.column
    # A unit's product with itself is the noise that was taken out, so it is left out here too.
    rest = np.maximum(cells.totals[cell] - sample.size, 1)
    gradients = (
        (2.0 * wrong)[cell] * (cells.counts[cell] - cells.alike) / rest,
        (2 * wrong * cells.proportions[cells.reverse])[cell],
        (2 * cells.excess)[sample.column],
    )
    return Squares(
        *(
            BlockValues(sample, value, sample.influence(gradient))
            for value, gradient in zip(sums_of_squares(cells), gradients, strict=True)
        )
    )


def corrected_measures(cells: Cells, squares: Squares) -> tuple[Floats, Floats]:
    """The corrected asymmetry and the squared length of the excess, of shape (3, blocks).

    The rows are the value and the ends of its 95% interval.
    """
    # Subjects' own leanings do not cancel in a small pool. The intervals span the pool's value
    # and that of the population, which is what remains when they do.
    pooled = np.array([each.value for each in squares])
    same, opposite, sink = np.stack([pooled, _population_squares(cells, pooled)], axis=1)

    defined = pooled[0] > 0
    ratio = np.minimum(pooled[1] / np.where(defined, pooled[0], 1), 1)
    covariance, t = ratio_noise(squares.opposite, squares.same, ratio)
    covariance[::2] = np.maximum(covariance[::2], _least_variance(cells))
    low, high = ratio_bounds(opposite, same, covariance, t)
    asymmetry = index_of_squares(1, np.array([ratio, high.max(axis=0), low.min(axis=0)]))

    # The length of the excess is nearly normal where its square is not.
    sample = cells.sample
    raw = sample.over_labels(cells.excess**2)
    noise = np.maximum(raw - sink[0], 0)
    along = squares.sink.variance / np.where(raw > ROUNDING * noise, 4 * raw, np.inf)
    step = sample.over_labels(1 / sample.units) / sample.sizes
    variance = np.maximum(along, noise / (sample.sizes - 1)) + 2 * step**2
    reach = squares.sink.critical * np.sqrt(variance)
    least = np.maximum(np.sqrt(np.maximum(sink.min(axis=0) + noise, 0)) - reach, 0) ** 2
    most = (np.sqrt(np.maximum(sink.max(axis=0), 0) + noise) + reach) ** 2
    return np.where(defined, asymmetry, np.nan), np.array([sink[0], least - noise, most - noise])


def _least_variance(cells: Cells) -> Floats:
    """A floor on the variances of ``same`` and ``opposite``: what a few more errors would bring.

    With few errors no confusion may happen to be reversed or repeated. The observed variance is
    then zero, as a Poisson count of zero has none.
    """
    rates, units = cells.proportions[cells.errors], cells.sample.units
    errors = np.maximum(cells.by_block(rates), TINY)
    ends = cells.row[cells.errors], cells.column[cells.errors]
    return np.square([4 * cells.by_block(rates**2 / units[end]) / errors for end in ends])


def ratio_noise(part: BlockValues, whole: BlockValues, ratio: Floats) -> tuple[Floats, Floats]:
    """The covariance and the t value that `ratio_bounds` takes.

    The covariance is by image, scaled to give part - ratio x whole its variance with subjects.
    """
    covariance = np.array([whole.image_variance, whole.image_covariance(part), part.image_variance])
    contrast = part - whole * ratio
    known = contrast.image_variance > TINY
    scale = np.divide(contrast.variance, contrast.image_variance, np.ones(len(ratio)), where=known)
    return covariance * scale, contrast.critical


def ratio_bounds(
    part: Floats, whole: Floats, covariance: Floats, t: Floats | float
) -> tuple[Floats, Floats]:
    """Fieller's interval for part / whole, within 0 to 1.

    ``covariance`` has three rows: the whole's variance, the covariance and the part's variance.
    """
    whole = np.maximum(whole, 0)
    part = np.clip(part, 0, whole)
    products = whole**2, whole * part, part**2
    a, b, c = (each - t**2 * noise for each, noise in zip(products, covariance, strict=True))
    # The interval holds the ratios r with a r^2 - 2 b r + c <= 0.
    with np.errstate(invalid="ignore", divide="ignore"):
        root = np.sqrt(b**2 - a * c)
        roots = np.array([(b - root) / a, (b + root) / a])
    ends = np.array([0 * a, 0 * a + 1, *roots])
    inside = np.array([c <= 0, a - 2 * b + c <= 0, *((roots >= 0) & (roots <= 1))])
    low, high = ends.min(axis=0, where=inside, initial=1), ends.max(axis=0, where=inside, initial=0)
    return np.where(inside.any(axis=0), low, 0), np.where(inside.any(axis=0), high, 1)


def _population_squares(cells: Cells, pooled: Floats) -> Floats:
    """The sums of squares of an endless pool, by the jackknife over folds of subjects.

    They are the pool's own for one subject, and where a fold holds all the trials of a class.
    """
    sample = cells.sample
    if not (usable := sample.pool_sizes > 1).any():
        return pooled
    place = np.arange(len(sample.subjects)) - sample.subject_starts[sample.subject_block]
    fold = (place % SUBJECT_FOLDS)[sample.subject_position]
    folds = np.minimum(np.diff(sample.subject_starts), SUBJECT_FOLDS)
    total = np.zeros_like(pooled)
    for left_out in range(folds[usable].max()):
        rest = sample.subset(fold != left_out)
        usable &= sample.over_labels(rest.totals == 0) == 0
        with np.errstate(invalid="ignore", divide="ignore"):
            total += np.where(usable & (left_out < folds), sums_of_squares(Cells(rest)), 0)
    return np.where(usable, folds * pooled - (folds - 1) * total / folds, pooled)
