"""Estimates that carry their sampling noise, so that any two can be compared in pairs."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import stdtr, stdtrit

from errshape.data import Floats, Integers

LEVEL = 0.05
SUBJECT_FOLDS = 10

IMAGES = ("images", "")
Source = tuple[str, str]
"""What was left out in turn: ``IMAGES``, or ``("subjects", system)``."""


@dataclass(frozen=True, eq=False)
class Estimate:
    """A value, and how it moves when each fold of images or of subjects is left out.

    The deviations are scaled so that their squares sum to the jackknife variance. Folds mean the
    same for every system, so products of deviations sum to a covariance.
    """

    value: float
    deviations: Mapping[Source, Floats] = field(default_factory=dict)

    @classmethod
    def from_replicates(cls, value: float, replicates: Mapping[Source, Floats]) -> "Estimate":
        """From the values without each fold; NaN stands for a fold that changes nothing."""
        moves = {
            source: deviations_of(values)
            for source, values in replicates.items()
            if np.isfinite(values).sum() > 1
        }
        return cls(float(value), moves if IMAGES in moves else {})

    def allowing(self, source: Source, error: float) -> "Estimate":
        """With one more standard error, which is known rather than estimated."""
        if not self.deviations or not error:
            return self
        return Estimate(self.value, {**self.deviations, source: np.array([error])})

    @property
    def variance(self) -> float:
        return self.covariance(self)

    @property
    def dof(self) -> float:
        """Degrees of freedom of the variance, by Satterthwaite's rule."""
        spread = sum(
            float(moves @ moves) ** 2 / max(int(np.count_nonzero(moves)) - 1, 1)
            for moves in self.deviations.values()
            if len(moves) > 1
        )
        return self.variance**2 / spread if spread > 0 else math.inf

    @property
    def interval(self) -> tuple[float, float]:
        reach = float(stdtrit(self.dof, 1 - LEVEL / 2)) * math.sqrt(self.variance)
        return self.value - reach, self.value + reach

    @property
    def p_below_zero(self) -> float:
        """One-sided p value against a true value of zero or more."""
        if self.variance == 0:
            return float(self.value > -1e-12)
        return float(stdtr(self.dof, self.value / math.sqrt(self.variance)))

    def covariance(self, other: "Estimate") -> float:
        if not self.deviations or not other.deviations:
            return math.nan
        total = 0.0
        for source, own in self.deviations.items():
            if (theirs := other.deviations.get(source)) is not None:
                total += float(own[: len(theirs)] @ theirs[: len(own)])
        return total


def weighted_sum(estimates: Sequence[Estimate], weights: Iterable[float]) -> Estimate:
    """A linear combination, whose noise is unknown if any term's is."""
    value = 0.0
    moves: dict[Source, list[Floats]] = {}
    for estimate, weight in zip(estimates, weights, strict=True):
        value += weight * estimate.value
        for source, deviations in estimate.deviations.items():
            moves.setdefault(source, []).append(weight * deviations)
    if not all(estimate.deviations for estimate in estimates):
        return Estimate(value)
    return Estimate(value, {source: _padded_sum(terms) for source, terms in moves.items()})


def mean_of(estimates: Sequence[Estimate]) -> Estimate:
    return weighted_sum(estimates, [1 / len(estimates)] * len(estimates))


def deviations_of(replicates: Floats) -> Floats:
    known = np.isfinite(replicates)
    moves = np.where(known, replicates - replicates[known].mean(), 0)
    return moves * math.sqrt(1 - 1 / known.sum())


def spread_of_mean(values: Floats) -> Floats:
    """The deviations of a mean of independent values."""
    return (values.mean() - values) / math.sqrt(len(values) * (len(values) - 1))


def subject_folds(subject: Integers) -> tuple[Integers, int]:
    """Subjects dealt into folds in the order of their codes, and the number of folds."""
    place = np.cumsum(np.bincount(subject + 1) > 0) - 1
    return place[subject + 1] % SUBJECT_FOLDS, min(int(place[-1]) + 1, SUBJECT_FOLDS)


def _padded_sum(terms: list[Floats]) -> Floats:
    total = np.zeros(max(map(len, terms)))
    for term in terms:
        total[: len(term)] += term
    return total
