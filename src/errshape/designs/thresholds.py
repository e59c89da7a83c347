"""The level at which an accuracy curve passes a criterion, and the curve's linear trend."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from errshape.data import Floats
from errshape.uncertainty import Estimate, critical, weighted_sum

Curve = Mapping[float, Estimate]
"""Accuracy by level."""
FEWEST_LEVELS = 3
# A curve has no one threshold if, beyond its noise, it turns back by more than this share of its
# whole fall, and by more than this much accuracy.
MOST_REVERSAL, SMALL_REVERSAL = 0.25, 0.05


@dataclass(frozen=True, eq=False)
class Threshold:
    """A level with its 95% interval, which is infinite on a side where the levels end too soon.

    Attributes
    ----------
    below, above
        The level with the noise of the lower and of the upper half of its interval. They differ,
        because a curve is steeper on one side.
    easiest, hardest
        Accuracy less the criterion, at the two ends of the curve.
    side
        Where the curve never passes the criterion: minus or plus infinity, for the end of the
        levels beyond which the threshold lies.
    reason
        The code of why there is no level.
    """

    value: float = math.nan
    low: float = math.nan
    high: float = math.nan
    below: Estimate = field(default_factory=Estimate)
    above: Estimate = field(default_factory=Estimate)
    easiest: Estimate = field(default_factory=Estimate)
    hardest: Estimate = field(default_factory=Estimate)
    side: float = math.nan
    reason: str = ""

    def less(self, other: "Threshold") -> tuple[float, float, float, float]:
        """The paired difference, its interval and its p, by Zou and Donner's (2008) method.

        If a threshold lies beyond the levels, only the sign is known. It is shown where, at that
        end of the levels, one curve is above the criterion and the other below.
        """
        reasons = {self.reason, other.reason}
        if len(reasons) == 2 and reasons <= {"", "not_reached", "below_criterion"}:
            beyond, rival = (self, other) if self.reason else (other, self)
            if beyond.reason == "not_reached":
                higher, lower = beyond.hardest, rival.hardest
            else:
                higher, lower = rival.easiest, beyond.easiest
            p = min(2 * np.maximum(higher.p_above_zero, lower.p_below_zero), 1)
            return beyond.side * (1 if beyond is self else -1), math.nan, math.nan, float(p)
        down, up = self.below - other.above, self.above - other.below
        value = self.value - other.value
        return value, down.interval[0], up.interval[1], (down if value > 0 else up).p


def trend(curve: Curve) -> Estimate:
    """The change from one level to the next: the slope of a line over the levels' ranks."""
    ranks = np.arange(len(curve)) - (len(curve) - 1) / 2
    return weighted_sum([curve[level] for level in sorted(curve)], ranks / (ranks @ ranks))


def threshold(curve: Curve, criterion: float, *, rising: bool) -> Threshold:
    """The level at which accuracy equals ``criterion``.

    The curve is made monotonic by isotonic regression, and is straight between levels. The interval
    holds the levels at which a t test cannot tell its accuracy from the criterion.
    """
    from scipy.optimize import isotonic_regression

    if len(curve) < FEWEST_LEVELS:
        return Threshold(reason="few_levels")
    levels = np.array(sorted(curve, reverse=rising))
    points = [curve[level] for level in levels]
    fitted = isotonic_regression([point.value for point in points], increasing=False).x
    allowed = max(MOST_REVERSAL * (fitted[0] - fitted[-1]), SMALL_REVERSAL)
    for point, own in zip(points, fitted, strict=True):
        beyond = abs(point.value - own) - allowed
        if beyond > 0 and beyond > critical(point.dof) * point.error:
            return Threshold(reason="not_monotonic")
    easiest, hardest = points[0] - criterion, points[-1] - criterion
    place = _crossing(fitted, criterion)
    if not math.isfinite(value := _level(levels, place)):
        reason = "below_criterion" if place < 1 else "not_reached"
        return Threshold(easiest=easiest, hardest=hardest, side=value, reason=reason)

    def accuracy_at(at: float) -> Estimate:
        first = int(np.clip(at, 0, len(points) - 2))
        part = float(np.clip(at - first, 0, 1))
        return weighted_sum(points[first : first + 2], [1 - part, part])

    noise, ends = accuracy_at(place), []
    for side in (1, -1):
        # The noise at an end is not that at the middle, so each end is found twice.
        there = noise
        for _ in range(2):
            at = _crossing(fitted, criterion + side * critical(there.dof) * there.error)
            there = accuracy_at(at)
        ends.append(_level(levels, at))
    low, high = sorted(ends)
    # More accuracy moves the threshold towards the hard end.
    unit = noise * ((-1 if rising else 1) / max(critical(noise.dof) * noise.error, 1e-12))
    below, above = (
        (unit * reach).at(value) if math.isfinite(reach) else Estimate(value)
        for reach in (value - low, high - value)
    )
    return Threshold(value, low, high, below, above, easiest, hardest)


def _crossing(falling: Floats, height: float) -> float:
    """Where a falling curve passes a height, counted in levels from its start."""
    if not falling[-1] <= height <= falling[0]:
        return math.inf if height < falling[-1] else -math.inf
    if not (after := int(np.sum(falling > height))):
        return 0.0
    return after - float((height - falling[after]) / (falling[after - 1] - falling[after]))


def _level(levels: Floats, place: float) -> float:
    if math.isinf(place):
        return place if levels[-1] > levels[0] else -place
    first = min(int(place), len(levels) - 2)
    ends, shares = levels[first : first + 2], np.array([first + 1 - place, place - first])
    if np.isfinite(ends).all():
        return float(ends @ shares)
    # Towards an infinite level, such as no filter at all, the line is straight in the reciprocal.
    endless = float(ends[np.isinf(ends)][0])
    inverse = float(shares @ (1 / ends)) if (np.sign(ends) == np.sign(endless)).all() else 0
    return 1 / inverse if inverse else endless
