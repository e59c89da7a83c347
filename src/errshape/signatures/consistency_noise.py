"""The sampling noise of a consistency."""

import math

import numpy as np

from errshape.data import UNKNOWN, Floats, Integers, sums_by
from errshape.signatures.dprime import cell_items
from errshape.signatures.method import CENTRED, OBJECT_LEVEL, Method
from errshape.signatures.reliability import Correlations, correlate, mean_defined
from errshape.signatures.split_half import JACKKNIFE_SPLITS, Halves
from errshape.signatures.splitting import OBJECT_FOLDS
from errshape.uncertainty import IMAGES, Estimate, Source


def with_noise(
    terms: Correlations, system: Halves, reference: Halves, metric: str, method: Method
) -> Estimate:
    """The value with its jackknife over images, and over each side's subjects."""
    replicates: dict[Source, Floats] = {IMAGES: _without_images(system, reference, metric, method)}
    for side, other in ((system, reference), (reference, system)):
        if (without := side.without_subjects.get(metric)) is not None:
            splits = JACKKNIFE_SPLITS if side.scheme == "whole" else without.shape[1]
            pair = [without, other.values[metric][:splits]]
            first, second = pair if side is system else pair[::-1]
            ratios = correlate(first, second, method).pooled_ratio
            replicates["subjects", side.choices.system] = ratios
    return Estimate.from_replicates(terms.value, replicates)


def chance_spread(system: Halves, reference: Halves, metric: str) -> float:
    """The standard deviation of the consistency of unrelated systems, however many their trials.

    Sixteen numbers correlate with any other sixteen at about 0.26 by luck. This is that spread in
    general: of the consistency when one side's classes are relabelled at random (Mantel 1967).
    """
    size = len(system.choices.items.classes)
    if metric in CENTRED:
        return 0.0
    for side in (system, reference):
        if metric not in side.class_shares:
            side.class_shares[metric] = _class_shares(side, metric)
    by_class, by_pair = system.class_shares[metric] * reference.class_shares[metric]
    return math.sqrt(by_class / max(size - 1, 1) + by_pair / max(size * (size - 3) / 2, 1))


def _class_shares(side: Halves, metric: str) -> Floats:
    """The shares of a signature's reliable variance that lie with classes, and with their pairs."""
    if metric == "O1":
        return np.array([1.0, 0.0])
    items, values = side.choices.items, side.values[metric][:JACKKNIFE_SPLITS]
    size, known = len(items.classes), np.isfinite(values[:, 0] + values[:, 1])
    values = np.where(known[:, None], values, np.nan)
    values = np.nan_to_num(values - mean_defined(values)[..., None])

    def between(group: Integers, copies: int = 1) -> float:
        """The groups' part of the product of the two halves, in which noise cancels."""
        sums = [
            sums_by(group, np.tile(first, copies))
            * sums_by(group, np.tile(second, copies))
            / np.maximum(sums_by(group, np.tile(cells, copies)), 1)
            for (first, second), cells in zip(values, known, strict=True)
        ]
        return float(np.sum(sums) / max(np.sum(values[:, 0] * values[:, 1]), 1e-12))

    if metric == "I1":
        return np.clip([between(items.truth), 0], 0, 1)
    own: Integers
    own, rival = np.triu_indices(size, 1)
    if metric == "I2":
        own, rival = items.truth.repeat(size), np.tile(np.arange(size), len(items))
    by_class = between(np.concatenate([own, rival]), 2) * (size - 1) / max(size - 2, 1)
    by_pair = between(np.minimum(own, rival) * size + np.maximum(own, rival))
    return np.clip([by_class, by_pair - by_class], 0, 1)


def _without_images(system: Halves, reference: Halves, metric: str, method: Method) -> Floats:
    items = system.choices.items
    shown = items.fold[(system.choices.trials > 0) | (reference.choices.trials > 0)]
    if metric in OBJECT_LEVEL:
        terms = correlate(system.without_images[metric], reference.without_images[metric], method)
        # Trials without an image are dealt into every fold.
        used = (sums_by(shown % OBJECT_FOLDS, None, OBJECT_FOLDS) > 0) | (shown == UNKNOWN).any()
        return np.where(used, terms.pooled_ratio, np.nan)
    fold = items.fold[cell_items(items, metric)]
    terms = correlate(system.values[metric], reference.values[metric], method, fold, without=True)
    values = np.where(np.bincount(shown) > 0, terms.pooled_ratio, np.nan)
    if metric in CENTRED:
        # The cells were centred once, not in each replicate, which hides a degree of freedom
        # in every class and condition.
        values *= math.sqrt(len(items) / (len(items) - len(np.unique(items.group))))
    return values
