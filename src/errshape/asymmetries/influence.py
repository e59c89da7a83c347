"""Sampling variance when images and subjects are both drawn at random.

Each statistic is replaced by its linear part, a sum over trials of their *influence*. Influences
are summed by image and by subject, across blocks too, which is what leaving out one image or one
subject at a time would give. The two variances are joined by the two-way cluster rule: the one by
image, plus whatever the one by subject has beyond that of independent trials.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from errshape.asymmetries.sample import Sample
from errshape.data import UNKNOWN, Floats, Integers

LEVEL = 0.05


@dataclass(frozen=True, eq=False)
class Influence:
    """One sample's part in the noise of some statistics, which are the last axis throughout."""

    images: Integers
    by_image: Floats
    subjects: Integers
    by_subject: Floats
    loose: Floats
    """Covariance from the trials that have no image."""
    independent: Floats
    """Covariance if all the trials were independent."""
    dof: float

    @classmethod
    def of(cls, sample: Sample, values: Sequence[Floats], *, by_row: bool = True) -> "Influence":
        """Gather each statistic's influence for one trial of each entry.

        ``by_row`` says that the influences were centred within rows, not just over all trials.
        """
        units = sample.units if by_row else sample.units.sum(keepdims=True)
        stretch = np.sqrt(units / np.maximum(units - 1, 1))
        each = np.array(values) * (stretch[sample.row] if by_row else stretch)
        summed = each * sample.count
        independent = summed @ each.T

        known = sample.image != UNKNOWN
        loose = summed[:, ~known] @ each[:, ~known].T
        images, by_image = sample.image[known], summed[:, known].T
        if sample.repeats:
            images, by_image = _totals(images, by_image)
        subjects, by_subject = sample.subjects[:0], by_image[:0]
        if (number := len(sample.subjects)) > 1:
            subjects, by_subject = _totals(sample.subject, (np.array(values) * sample.count).T)
            by_subject *= np.sqrt(number / (number - 1))
        dof = max(float(np.maximum(units - 1, 0).sum()), 1)
        return cls(images, by_image, subjects, by_subject, loose, independent, dof)

    def mixed(self, weights: Floats) -> "Influence":
        """The influence on linear combinations of the statistics, a column of weights each."""
        return Influence(
            self.images,
            self.by_image @ weights,
            self.subjects,
            self.by_subject @ weights,
            weights.T @ self.loose @ weights,
            weights.T @ self.independent @ weights,
            self.dof,
        )


@dataclass(frozen=True, eq=False)
class Noise:
    """The covariance of some statistics, and the degrees of freedom of each one's variance."""

    covariance: Floats
    dof: Floats
    independent: Floats
    """Their variances if all the trials were independent."""

    @property
    def variance(self) -> Floats:
        return np.diag(self.covariance)


def sampling_covariance(
    parts: Sequence[Influence], places: Sequence[Sequence[int]] | None = None
) -> Noise:
    """The noise of statistics that are sums over samples, which may share images and subjects.

    ``places`` says which of the statistics each part's columns are; by default all, in order.
    """
    places = places or [range(len(part.loose)) for part in parts]
    size = max(max(place) for place in places) + 1
    loose, independent, overlap = np.zeros((3, size, size))
    for part, place in zip(parts, places, strict=True):
        block = np.ix_(place, place)
        loose[block] += part.loose
        independent[block] += part.independent
        if len(part.subjects):
            overlap[block] += part.independent
    by_image = _joined([p.images for p in parts], [p.by_image for p in parts], places, size)
    by_subject = _joined([p.subjects for p in parts], [p.by_subject for p in parts], places, size)
    within = by_image.T @ by_image + loose
    dof = np.full(size, sum(part.dof for part in parts))
    if not len(by_subject):
        return Noise(within, dof, np.diag(independent))

    between = by_subject.T @ by_subject
    covariance = within + _positive_part(between - overlap, np.diag(between + overlap))
    subject_dof = np.maximum(effective_number(by_subject, parts) - 1, 1)
    variance = np.diag(covariance)
    share = np.minimum(np.diag(between) / np.where(variance > 0, variance, 1), 1)
    return Noise(covariance, 1 / (share**2 / subject_dof + 1 / dof), np.diag(independent))


def effective_number(by_subject: Floats, parts: Sequence[Influence]) -> float:
    """How many subjects a variance rests on: those of the pools that give most of it."""
    pools: dict[int, float] = {}
    for part in parts:
        if number := len(part.subjects):
            pools[number] = pools.get(number, 0) + float(np.square(part.by_subject).sum())
    total = sum(pools.values())
    if not total:
        return len(by_subject)
    return 1 + 1 / sum(share / total / (number - 1) for number, share in pools.items())


def critical(dof: float) -> float:
    """The t value of a two-sided 95% interval."""
    return float(stdtrit(dof, 1 - LEVEL / 2))


def _totals(codes: Integers, values: Floats) -> tuple[Integers, Floats]:
    which, distinct = pd.factorize(codes)
    return distinct, np.column_stack([np.bincount(which, column) for column in values.T])


def _joined(
    codes: list[Integers], sums: list[Floats], places: Sequence[Sequence[int]], size: int
) -> Floats:
    """Add up the parts' sums, a row for each distinct code."""
    if len(codes) == 1:
        return sums[0]
    which, distinct = pd.factorize(np.concatenate(codes))
    joined = np.zeros((len(distinct), size))
    rows = np.split(which, np.cumsum([len(part) for part in codes[:-1]]))
    for chosen, values, place in zip(rows, sums, places, strict=True):
        joined[np.ix_(chosen, place)] += values
    return joined


def _positive_part(matrix: Floats, variances: Floats) -> Floats:
    """Drop negative eigenvalues, on a scale that does not depend on the statistics' units."""
    scale = np.sqrt(np.where(variances > 0, variances, 1))
    values, vectors = np.linalg.eigh(matrix / np.outer(scale, scale))
    vectors *= scale[:, None]
    return (vectors * np.maximum(values, 0)) @ vectors.T
