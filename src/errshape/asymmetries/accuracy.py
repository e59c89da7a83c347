"""An interval for accuracy that allows for shared images and subjects."""

import numpy as np

from errshape.data import Floats
from errshape.uncertainty import Sample, critical
from errshape.uncertainty.binomial import clopper_pearson
from errshape.uncertainty.influence import BlockValues


def block_accuracies(sample: Sample) -> BlockValues:
    """The share of each block's trials that are correct."""
    correct, trials = sample.row == sample.column, sample.by_block(sample.count)
    accuracy = sample.by_block(sample.count * correct) / trials
    influence = (correct - accuracy[sample.block]) / trials[sample.block]
    return BlockValues(sample, accuracy, influence, by_row=False)


def accuracy_bounds(accuracy: BlockValues) -> Floats:
    """Clopper and Pearson's 95% intervals at the effective number of trials, of shape (2, blocks).

    That number is p (1 - p) / variance, less for few degrees of freedom (Korn and Graubard, 1998).
    """
    sample, share = accuracy.sample, accuracy.value
    trials, spread = sample.by_block(sample.count), share * (1 - share)
    if (clustered := (sample.repeats_by_block | (sample.pool_sizes > 1)) & (spread > 0)).any():
        variance = accuracy.variance * (accuracy.critical / critical(np.inf)) ** 2
        np.divide(spread, np.maximum(variance, spread / trials), trials, where=clustered)
    # All right or all wrong shows no spread, so repeats of an image are taken to add nothing.
    trials = np.where(spread > 0, trials, np.minimum(trials, sample.over_labels(sample.units)))
    return np.array(clopper_pearson(share, trials))
