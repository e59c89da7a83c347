"""How a system uses each response over all its blocks, with the noise of images and subjects."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import coo_array
from scipy.special import stdtrit

from errshape.asymmetries.stack import Stack
from errshape.choice.folds import Folds, image_folds, subject_and_trial_folds
from errshape.data import UNKNOWN, Floats
from errshape.uncertainty import IMAGES, LEVEL, Source, critical
from errshape.uncertainty.binomial import clopper_pearson
from errshape.uncertainty.estimate import OVERLAP, combined
from errshape.uncertainty.influence import POOLS

COLLECTS = ("collects", "collects_low", "collects_high")


def response_means(stack: Stack) -> dict[str, Floats]:
    """For each class, its ``excess`` and how much it ``collects``, with their 95% intervals.

    The excess is a mean over the blocks that have the class. ``collects`` is the errors that the
    answer drew, over those that it would draw if each error went to any wrong answer equally often.
    So it is 1 for an easy class, and it is NaN with two classes, where an error has no choice.
    """
    shown = stack.totals > 0
    blocks, choices = np.maximum(shown.sum(axis=0), 1), np.maximum(shown.sum(axis=1) - 1, 1)
    wrong = stack.row != stack.column
    gained, lost = (stack.table(end, stack.count * wrong) for end in (stack.column, stack.row))

    def others(errors: Floats) -> Floats:
        """By block and class, the errors on the other classes."""
        return (errors.sum(axis=-1, keepdims=True) - errors) * shown

    chances = others(lost).sum(axis=0)
    even = (others(lost) / choices[:, None]).sum(axis=0)
    tested = (others(lost) * (choices > 1)[:, None]).sum(axis=0) > 0
    chances, even = np.where(tested, chances, 1), np.where(tested, even, 1)
    share = gained.sum(axis=0) * tested / chances

    span, start = lost.size, stack.block * lost.shape[1]
    rows, columns = start + stack.row, start + stack.column
    # All the blocks' row proportions along one diagonal, with responses in rows.
    proportions = coo_array((stack.count * stack.weight, (columns, rows)), (span, span))

    def influences(folds: Folds, units: Floats) -> Floats:
        """What each fold adds to the excess and to the share, beyond what is usual."""
        number, shape = units.ravel(), (folds.size, *lost.shape)
        # Bessel's correction. A class with one unit is all noise.
        weight = stack.weight * np.sqrt(number / np.maximum(number - 1, 1))[rows]
        trials = folds.sums(rows, span, weight)
        usual = (proportions @ (trials * (number >= 2)).T).T + trials * (number < 2)
        excess = (folds.sums(columns, span, weight) - usual).reshape(shape).sum(axis=1) / blocks
        errors = folds.among(wrong)
        drawn = errors.sums(stack.column, len(share))
        offered = others(errors.sums(rows, span).reshape(shape)).sum(axis=1)
        correction = np.sqrt(folds.size / (folds.size - 1))
        return np.stack([excess, (drawn - share * offered) / chances * correction], axis=1)

    variance, dof = _noise(stack, influences)
    t, excess = stdtrit(dof, 1 - LEVEL / 2), stack.excess.sum(axis=0) / blocks
    reach = t[0] * np.sqrt(variance[0])
    # The share is a binomial one at the effective number of errors, as accuracy is.
    spread = share * (1 - share)
    widened = np.maximum(variance[1] * (t[1] / critical(np.inf)) ** 2, spread / chances)
    effective = np.divide(spread, widened, chances.copy(), where=spread > 1e-12)
    collects = np.where(tested, [share, *clopper_pearson(share, effective)], np.nan)
    return {
        "excess": excess,
        "low": np.maximum(excess - reach, -1),
        "high": excess + reach,
        **dict(zip(COLLECTS, collects * chances / even, strict=True)),
        "blocks": shown.sum(axis=0),
    }


def _noise(stack: Stack, influences: Callable[[Folds, Floats], Floats]) -> tuple[Floats, Floats]:
    """The variance and its degrees of freedom, from folds of images, subjects and trials."""

    def variance(folds: Folds, units: Floats) -> Floats:
        return np.square(influences(folds, units)).sum(axis=0)

    # A stack's entries are in the order of their images.
    new = np.diff([stack.image, stack.block], prepend=UNKNOWN - 1).any(axis=0)
    images = stack.table(stack.row, np.where(stack.image == UNKNOWN, stack.count, new))
    folds = image_folds(stack)
    parts: dict[Source, tuple[Floats, float]] = {IMAGES: (variance(folds, images), folds.size)}
    if (subjects := subject_and_trial_folds(stack)) is not None:
        people, trials = subjects
        parts[POOLS, ""] = variance(people, np.full(images.shape, people.size)), people.size - 1
        parts[OVERLAP, POOLS] = variance(trials, stack.totals), trials.size - 1
    return combined(parts)
