"""The sampling noise of a consistency."""

import math

import numpy as np

from errshape.data import Floats
from errshape.signatures.choices import FOLDS, Choices, Mask, totals
from errshape.signatures.correlations import Terms, correlate, mean_defined
from errshape.signatures.dprime import Tally, cell_items
from errshape.signatures.halves import JACKKNIFE_SPLITS, Halves
from errshape.signatures.jackknife import IMAGES, Estimate, Source
from errshape.signatures.method import BY_DISTRACTOR, CENTRED, IMAGE_LEVEL, OBJECT_LEVEL, Method

SATURATION_ERROR = 0.1
"""A cell without errors says only that d' is high, which pulls a consistency towards zero. In
simulation the relative pull stays under twice this, times the root of the share of such cells, over
the reliability."""


def with_noise(
    terms: Terms, system: Halves, reference: Halves, metric: str, method: Method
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
    value = terms.value
    estimate = Estimate.from_replicates(value, replicates)
    if system.scheme == "one answer" and len(system.choices.subjects) > 1:
        # It stands for any one subject, not for their mean.
        spread = math.sqrt(mean_defined((terms.ratios - value) ** 2))
        estimate = estimate.allowing(("one subject", system.choices.system), spread)
    if metric in IMAGE_LEVEL:
        for side, own in ((system, terms.reliability), (reference, terms.reference_reliability)):
            pull = math.sqrt(_saturated(side.choices, metric)) / float(mean_defined(own))
            error = SATURATION_ERROR * value * pull
            estimate = estimate.allowing(("saturation", side.choices.system), error)
    return estimate


def _without_images(system: Halves, reference: Halves, metric: str, method: Method) -> Floats:
    items = system.choices.items
    if metric in OBJECT_LEVEL:
        terms = correlate(system.without_images[metric], reference.without_images[metric], method)
    else:
        fold, others = items.fold[cell_items(items, metric)], 1 - np.eye(FOLDS)
        terms = correlate(system.values[metric], reference.values[metric], method, fold, others)
    values = np.where(_in_use(system.choices, reference.choices), terms.pooled_ratio, np.nan)
    if metric in CENTRED:
        # The cells were centred once, not in each replicate, which hides a degree of freedom
        # in every class and condition.
        values *= math.sqrt(len(items) / (len(items) - len(np.unique(items.group))))
    return values


def _in_use(*sides: Choices) -> Mask:
    used = np.zeros(FOLDS + 1, bool)
    for side in sides:
        used[side.items.fold[side.trials > 0]] = True
    # Trials without an image are dealt into every fold.
    return used[:-1] | used[-1]


def _saturated(choices: Choices, metric: str) -> float:
    """The expected share of cells that are all right, or all wrong, in half of the trials."""
    if choices.design == "probabilities":
        return 0.0
    if metric in BY_DISTRACTOR:
        right, wrong = Tally(choices, choices.count[:, None] * 1.0).image_pairs()
    else:
        size = len(choices.items)
        right, wrong = (
            totals(choices.item, choices.count * share, size)
            for share in (choices.right, choices.wrong)
        )
    return float(np.mean(0.5 ** np.minimum(right, wrong)[right + wrong > 0]))
