"""A value that knows its sampling noise, and so gives intervals, paired differences and means."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from errshape.data import Floats, Integers

LEVEL = 0.05
"""The level of every test, and one minus the coverage of every interval."""

Source = tuple[str, str]
"""The kind of unit that was sampled, and whose they are: ``("subjects", "humans")``."""
IMAGES = ("images", "")
OVERLAP = "overlap"
"""``(OVERLAP, kind)`` is the noise of that kind of source which other sources hold already."""
NAMES = "names"
"""``(NAMES, kind)`` is the noise of that kind if units of one name are one, whoever has them."""
# A variance below this is zero but for rounding.
TINY = 1e-24
Numbers = float | Floats


@dataclass(frozen=True, eq=False)
class Deviations:
    """How far each unit of one source moves a value. Their squares sum to a variance."""

    units: Integers
    """Distinct codes, which mean the same in every estimate."""
    values: Floats
    dof: float

    @classmethod
    def of_replicates(cls, replicates: Floats) -> "Deviations":
        """The jackknife: from the value without each unit. NaN is a unit that has no trials."""
        units = np.flatnonzero(np.isfinite(replicates))
        moves = replicates[units].mean() - replicates[units]
        return cls(units, moves * math.sqrt(1 - 1 / len(units)), len(units) - 1)

    @classmethod
    def of_mean(cls, values: Floats) -> "Deviations":
        """For the mean of independent values."""
        size = len(values)
        return cls(np.arange(size), (values - values.mean()) / math.sqrt(size**2 - size), size - 1)

    @classmethod
    def of_variance(cls, variance: float, dof: float = math.inf) -> "Deviations":
        """For a variance that was worked out in some other way."""
        return cls(np.zeros(1, int), np.sqrt([variance]), dof)

    @cached_property
    def variance(self) -> float:
        return float(self.values @ self.values)


@dataclass(frozen=True, eq=False)
class Estimate:
    """A value, with its deviations for each source of noise. Without any, its noise is unknown.

    Estimates add, subtract and scale like numbers. Units that two of them share stay paired, so
    the luck of common images cancels in a difference.

    Examples
    --------
    >>> a = Estimate.from_replicates(0.5, {IMAGES: np.array([0.4, 0.5, 0.6])})
    >>> b = Estimate.from_replicates(0.3, {IMAGES: np.array([0.21, 0.3, 0.39])})
    >>> round(a.error, 3), round((a - b).error, 3), round((a - b).p, 3)
    (0.115, 0.012, 0.003)
    """

    value: float = math.nan
    deviations: Mapping[Source, Deviations] = field(default_factory=dict)

    @classmethod
    def from_replicates(cls, value: float, replicates: Mapping[Source, Floats]) -> "Estimate":
        """From the values without each unit, or fold of units. ``IMAGES`` must be among them."""
        moves = {
            source: Deviations.of_replicates(values)
            for source, values in replicates.items()
            if np.isfinite(values).sum() > 1
        }
        return cls(float(value), moves if IMAGES in moves else {})

    def allowing(self, source: Source, error: float, dof: float = math.inf) -> "Estimate":
        """With one more standard error, that was worked out in some other way."""
        if not self.deviations or not error:
            return self
        return Estimate(
            self.value, {**self.deviations, source: Deviations.of_variance(error**2, dof)}
        )

    def at_least(self, variance: float, unit: Integers) -> "Estimate":
        """With more noise, if it has less than this. ``unit`` is a code of this sample alone."""
        if not (lacking := variance - self.variance) > 0:
            return self
        floor = Deviations(unit, np.sqrt([lacking]), math.inf)
        return Estimate(self.value, {**self.deviations, ("unseen", ""): floor})

    def trimmed(self) -> "Estimate":
        """Without the noise of single trials where no interval needs it, which saves memory."""
        kinds = {kind for kind, _ in self.deviations}
        moves = self.deviations.items()
        return Estimate(self.value, {k: v for k, v in moves if k[0] != OVERLAP or k[1] in kinds})

    def at(self, value: float) -> "Estimate":
        """Another value with the same noise."""
        return Estimate(float(value), self.deviations)

    @property
    def variance(self) -> float:
        return self._noise[0]

    @property
    def dof(self) -> float:
        """The degrees of freedom of the variance."""
        return self._noise[1]

    @property
    def error(self) -> float:
        """The standard error."""
        return math.sqrt(self.variance)

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% t interval."""
        reach = critical(self.dof) * self.error
        return self.value - reach, self.value + reach

    @property
    def p_below_zero(self) -> float:
        """One-sided p value, which is small where the true value is clearly negative."""
        return self._chance_below(self.value)

    @property
    def p_above_zero(self) -> float:
        """One-sided p value, which is small where the true value is clearly positive."""
        return self._chance_below(-self.value)

    @property
    def p(self) -> float:
        """Two-sided p value against a true value of zero."""
        return min(2 * self._chance_below(-abs(self.value)), 1.0)

    def _chance_below(self, value: float) -> float:
        if self.variance == 0:
            return math.nan if math.isnan(value) else float(value > -1e-12)
        return float(stdtr(self.dof, value / self.error))

    def __add__(self, other: "Estimate | float") -> "Estimate":
        if isinstance(other, Estimate):
            return weighted_sum([self, other], [1, 1])
        return self.at(self.value + other)

    def __sub__(self, other: "Estimate | float") -> "Estimate":
        return self + -other

    def __mul__(self, factor: float) -> "Estimate":
        return weighted_sum([self], [factor])

    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> "Estimate":
        return self * (1 / divisor)

    def __neg__(self) -> "Estimate":
        return self * -1

    @cached_property
    def _noise(self) -> tuple[float, float]:
        if not self.deviations:
            return math.nan, math.nan
        parts = {key: (each.variance, each.dof) for key, each in self.deviations.items()}
        variance, dof = combined(parts)
        return float(variance), float(dof)


def weighted_sum(estimates: Sequence[Estimate], weights: Iterable[float]) -> Estimate:
    """A linear combination, whose noise is unknown if any term's is."""
    value = 0.0
    terms: dict[Source, list[tuple[Deviations, float]]] = defaultdict(list)
    for estimate, weight in zip(estimates, weights, strict=True):
        value += weight * estimate.value
        for source, deviations in estimate.deviations.items():
            terms[source].append((deviations, weight))
    if not all(estimate.deviations for estimate in estimates):
        return Estimate(value)
    return Estimate(value, {source: _summed(each) for source, each in terms.items()})


def mean_of(estimates: Sequence[Estimate]) -> Estimate:
    """The mean of these very estimates: their spread is no part of its noise."""
    return weighted_sum(estimates, [1 / len(estimates)] * len(estimates))


def interval_of(estimate: Estimate, with_luck: Estimate) -> tuple[float, float]:
    """A likeness's interval on these classes, widened to zero if it could be the classes' luck."""
    (low, high), (least, most) = estimate.interval, with_luck.interval
    return (min(low, 0.0), max(high, 0.0)) if least < 0 < most else (low, high)


def critical(dof: float) -> float:
    """The t value of a two-sided 95% interval."""
    return float(stdtrit(dof, 1 - LEVEL / 2))


def combined(parts: Mapping[Source, tuple[Numbers, Numbers]]) -> tuple[Floats, Floats]:
    """The variance and its degrees of freedom, from those of each source. Arrays go by element.

    Each kind of source adds what it has beyond its overlap with the others. Sources of one kind
    pool their degrees of freedom by Satterthwaite's rule. Between kinds, 1 / dof is the mean
    weighted by their shares of the variance, much as in Cochran and Cox's test. Satterthwaite's
    rule squares those shares, and so trusts a few subjects who happen to agree.
    """
    kinds: dict[str, list[tuple[Numbers, Numbers]]] = defaultdict(list)
    for (kind, _), part in parts.items():
        if kind not in (OVERLAP, NAMES):
            kinds[kind].append(part)
    total: Numbers = 0.0
    measured = []
    for kind, own in kinds.items():
        apart = sum(variance for variance, _ in own)
        overlap, overlap_dof = parts.get((OVERLAP, kind), (0, 0))
        between = np.maximum(apart, parts.get((NAMES, kind), (0, 0))[0])
        total = total + np.maximum(between - overlap, 0)
        # Pools add their degrees of freedom only as far as they are different people.
        shares = [(variance / (apart + TINY), dof) for variance, dof in own]
        separate, same = (sum(share**n / dof for share, dof in shares) for n in (2, 1))
        unsure = same + (apart / (between + TINY)) ** 2 * (separate - same)
        # Most of a few subjects' spread can be the noise of single trials. Where that is known
        # exactly, all of it at their few degrees of freedom would make intervals too wide.
        known = np.isinf(overlap_dof) * np.minimum(between, overlap) / 2
        measured.append(
            (np.maximum(between - known, np.isfinite(overlap_dof) * overlap / 2), unsure)
        )
    weighed = [np.minimum(size / (total + TINY), 1) * unsure for size, unsure in measured]
    with np.errstate(divide="ignore"):
        return np.asarray(total), np.maximum(np.divide(1, sum(weighed)), 1)


def _summed(terms: list[tuple[Deviations, float]]) -> Deviations:
    first = terms[0][0]
    if all(each.units is first.units for each, _ in terms):
        values = np.asarray(sum(each.values * weight for each, weight in terms))
        return Deviations(first.units, values, first.dof)
    which, units = pd.factorize(np.concatenate([each.units for each, _ in terms]))
    values = np.bincount(which, np.concatenate([each.values * weight for each, weight in terms]))
    # Separate units add their degrees of freedom, and shared ones count once.
    dof = sum(each.dof for each, _ in terms) * len(units) / max(len(which), 1)
    return Deviations(units, np.asarray(values, float), dof)
