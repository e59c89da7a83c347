"""An estimate with its noise for any statistic of a confusion matrix."""

from collections.abc import Callable

import numpy as np

from errshape.data import UNKNOWN, Block, Floats, Integers
from errshape.uncertainty.estimate import Deviations, Estimate
from errshape.uncertainty.influence import from_influence
from errshape.uncertainty.sample import Sample, sums_by

Statistic = Callable[[Floats], Floats]
# Matrix cells in one call of a statistic, and in all the calls for one block.
STACK_CELLS, MOST_CELLS = 500_000, 50_000_000
FOLDS = 30


def estimate_statistic(
    block: Block, statistic: Statistic, gradient: Statistic | None = None
) -> Estimate:
    """A statistic of a block's confusion matrix, with its noise from images and subjects.

    One trial is left out of each occupied cell in turn. That is the exact jackknife for independent
    trials, and gives the influences to sum where images or subjects have several. The number of
    trials in each row is taken as fixed by the design.

    Parameters
    ----------
    block
        The trials. Unanswered and off-list ones are left out.
    statistic
        Takes counts of shape (..., K, K), true classes in rows, and returns shape (...).
    gradient
        Optional: takes the K x K counts and returns the statistic's derivative by each. It is far
        quicker. Without it, a matrix of some hundred classes or more leaves out 30 folds of images
        and of subjects instead, which gives a rougher standard error.

    Returns
    -------
    Estimate
        NaN without a matrix. Its noise is unknown for proportions, and with one image a class.
    """
    if block.confusion is None:
        return Estimate()
    counts = block.confusion.counts
    value = float(statistic(counts))
    sample = Sample.of(block).square(block.labels[: block.classes])
    if block.unweighted or np.isnan(value) or sample.units.max() < 2:
        return Estimate(value)
    totals = sample.totals[sample.row]
    if gradient is not None:
        slope = gradient(counts).ravel()[sample.cell]
    elif np.count_nonzero(counts) * counts.size <= MOST_CELLS:
        without = each_left_out(statistic, counts[None]).take(sample.cell)
        step = np.minimum(counts.take(sample.cell), 1)
        slope = (value - without) / step * (totals - 1) / totals
    else:
        return _by_folds(sample, statistic, counts, value)
    slope = np.where(sample.units[sample.row] >= 2, slope, 0)
    return from_influence(sample, value, sample.influence(slope * totals))


def each_left_out(statistic: Statistic, counts: Floats) -> Floats:
    """The statistic without one trial of each cell in turn, for counts of shape (B, K, K)."""
    without = np.repeat(statistic(counts), counts[0].size).reshape(len(counts), -1)
    for own, matrix in zip(without, counts, strict=True):
        cells = np.flatnonzero(matrix)
        step = np.minimum(matrix.take(cells), 1)
        own[cells] = _left_out(statistic, matrix, np.arange(len(cells)), cells, step)
    return without.reshape(counts.shape)


def _left_out(
    statistic: Statistic, counts: Floats, replicate: Integers, cell: Integers, trials: Floats
) -> Floats:
    """The statistic of each replicate, which lacks so many trials of those cells."""
    number, step, found = int(replicate.max()) + 1, max(STACK_CELLS // counts.size, 1), []
    for start in range(0, number, step):
        size, chosen = min(step, number - start), replicate // step == start // step
        keys = (replicate[chosen] - start) * counts.size + cell[chosen]
        removed = sums_by(keys, trials[chosen], size * counts.size).reshape(size, *counts.shape)
        with np.errstate(invalid="ignore", divide="ignore"):
            found.append(statistic(np.maximum(counts - removed, 0)))
    return np.concatenate(found)


def _by_folds(sample: Sample, statistic: Statistic, counts: Floats, value: float) -> Estimate:
    """The grouped jackknife. An image is in the same fold in every block."""
    loose = sample.image == UNKNOWN
    # The dealing is part of the method, so that the same trials give the same interval.
    rng = np.random.default_rng(0)
    fold = rng.integers(FOLDS, size=2**16)[sample.image % 2**16]
    shares = np.eye(FOLDS)[fold]
    whole = np.ceil(sample.count[loose]).astype(np.int64)
    shares[loose] = rng.multinomial(whole, np.full(FOLDS, 1 / FOLDS)) / whole[:, None]
    entry, fold = np.nonzero(shares)
    trials = sample.count[entry] * shares[entry, fold]
    owner = str(sample.entry[0]) if loose.all() else ""
    replicates = {("folds", owner): _left_out(statistic, counts, fold, sample.cell[entry], trials)}
    if sample.pool_size > 1:
        group = sample.subject_position % FOLDS
        without = _left_out(statistic, counts, group, sample.cell, sample.count)
        replicates["subjects", sample.pool()] = without
    if not all(np.isfinite(values).all() for values in replicates.values()):
        return Estimate(value)
    return Estimate(value, {key: Deviations.of_replicates(v) for key, v in replicates.items()})
