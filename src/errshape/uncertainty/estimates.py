"""An array of values with their sampling noise, which follows them through any formula."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from errshape.data import Floats
from errshape.uncertainty.estimate import OVERLAP, Source

SUBJECTS: tuple[Source, Source] = ("subjects", "system"), ("subjects", "other")
"""The noise from the subjects of a pair's first side, and from those of its second."""
TRIALS: tuple[Source, Source] = (OVERLAP, "system"), (OVERLAP, "other")
"""The part of that noise which is of single trials, and so is in the noise from items too."""
UNSEEN: Source = ("unseen", "")
"""The noise of outcomes too rare for the sample to show. No two values share it."""

Operand: TypeAlias = "Estimates | Floats | float"


@dataclass(frozen=True, eq=False)
class Estimates:
    """`Estimate` for a whole array. Arithmetic carries the deviations along by the delta method.

    Attributes
    ----------
    value
        NaN where it is undefined. The deviations there mean nothing.
    deviations
        For each source of noise, how far each of its units moves each value: the units are on a
        first axis, and their squares sum to a variance.

    Examples
    --------
    >>> source = ("images", "")
    >>> area = Estimates(np.array([4.0]), {source: np.array([[0.3], [-0.4]])})
    >>> side = area.sqrt()
    >>> side.value.tolist(), side.variance(source).round(6).tolist()
    ([2.0], [0.015625])
    """

    value: Floats
    deviations: Mapping[Source, Floats] = field(default_factory=dict)

    # NumPy must leave ``array * estimates`` to this class.
    __array_ufunc__ = None

    def variance(self, source: Source) -> Floats:
        if source not in self.deviations:
            return np.zeros(self.value.shape)
        moves = self.deviations[source]
        return np.einsum("u...,u...->...", moves, moves).astype(float)

    def at(self, value: Floats) -> "Estimates":
        """Other values with the same noise."""
        return Estimates(value, self.deviations)

    def where(self, defined: NDArray[np.bool_]) -> "Estimates":
        """Undefined outside a mask."""
        return self.at(np.where(defined, self.value, np.nan))

    def at_least(self, variance: Floats, source: Source) -> "Estimates":
        """With a floor on one source's variance."""
        return self.allowing(np.maximum(variance - self.variance(source), 0))

    def allowing(self, variance: Floats) -> "Estimates":
        """With so much more variance, as `UNSEEN`."""
        error = np.sqrt(self.variance(UNSEEN) + np.nan_to_num(variance, posinf=0))
        return Estimates(self.value, {**self.deviations, UNSEEN: error[None].astype(np.float32)})

    def widened(self, factor: Floats, source: Source | None = None) -> "Estimates":
        """With the deviations of one source, or of all, multiplied."""
        scale = factor.astype(np.float32)
        moves = {k: v * scale if source in (k, None) else v for k, v in self.deviations.items()}
        return Estimates(self.value, moves)

    def sqrt(self) -> "Estimates":
        root = np.sqrt(np.where(self.value > 0, self.value, np.nan))
        return delta_method(root, (self, 0.5 / root))

    def weighted_sum(self, weights: Floats) -> "Estimates":
        """Over the first axis of the values. What has no weight may be undefined."""
        value = np.where(weights != 0, weights * self.value, 0).sum(axis=0)
        factors = np.nan_to_num(weights).astype(np.float32)
        moves = self.deviations.items()
        return Estimates(value, {k: np.einsum("uc...,c...->u...", v, factors) for k, v in moves})

    def __add__(self, other: Operand) -> "Estimates":
        return delta_method(self.value + _value(other), (self, 1), (other, 1))

    def __sub__(self, other: Operand) -> "Estimates":
        return delta_method(self.value - _value(other), (self, 1), (other, -1))

    def __rsub__(self, other: Floats | float) -> "Estimates":
        return delta_method(other - self.value, (self, -1))

    def __mul__(self, other: Operand) -> "Estimates":
        return delta_method(self.value * _value(other), (self, _value(other)), (other, self.value))

    def __truediv__(self, other: Operand) -> "Estimates":
        inverse = 1 / np.where(np.abs(_value(other)) > 1e-9, _value(other), np.nan)
        value = self.value * inverse
        return delta_method(value, (self, inverse), (other, -value * inverse))

    __radd__ = __add__
    __rmul__ = __mul__


def delta_method(value: Floats, *terms: tuple[Operand, Floats | float]) -> Estimates:
    """A function's ``value`` with its noise, from each argument and the slope in that argument."""
    moves: dict[Source, Floats] = {}
    for argument, slope in terms:
        if isinstance(argument, Estimates):
            factor = np.where(np.isfinite(slope), slope, 0).astype(np.float32)
            for source, own in argument.deviations.items():
                moved = own if factor.shape == () and factor == 1 else own * factor
                join = np.hypot if source == UNSEEN else np.add
                moves[source] = join(moves[source], moved) if source in moves else moved
    return Estimates(value, moves)


def average(parts: Sequence[Estimates]) -> Estimates:
    """For each value, the mean of the parts that define it."""
    if len(parts) == 1:
        return parts[0]
    values = np.array([part.value for part in parts])
    defined = np.isfinite(values)
    weights = defined / np.where(defined.any(axis=0), defined.sum(axis=0), np.nan)
    mean = (weights * np.where(defined, values, 0)).sum(axis=0)
    return delta_method(mean, *zip(parts, weights, strict=True))


def either(chosen: NDArray[np.bool_], one: Estimates, other: Estimates) -> Estimates:
    """``one`` where ``chosen`` holds, and ``other`` elsewhere."""
    value = np.where(chosen, one.value, other.value)
    return delta_method(value, (one, chosen * 1.0), (other, 1.0 - chosen))


def _value(operand: Operand) -> Floats | float:
    return operand.value if isinstance(operand, Estimates) else operand
