"""Where on its frontier a system works (Caglar, Mediano and Lin 2026, appendix A4.1)."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from errshape.data import Confusion, Record, Trials, TrialsLike
from errshape.errors import InputError
from errshape.inputs import as_confusion
from errshape.ratedistortion.channel import Problem
from errshape.ratedistortion.fit import CostFit

WIDEST = math.log(1e4)
"""The search covers inverse temperatures from 1e-4 to 1e4."""
SAME_RATE = 1e-9


@dataclass(frozen=True, repr=False, kw_only=True)
class OperatingPoint(Record):
    """The point of the frontier that has the observed mutual information.

    Attributes
    ----------
    rate
        The observed mutual information, in bits.
    distortion, slope, inverse_temperature
        The frontier there; ``slope`` is -inverse_temperature / ln 2.
    note
        Why a value is NaN.
    """

    rate: float
    distortion: float = math.nan
    slope: float = math.nan
    inverse_temperature: float = math.nan
    note: str = ""


def operating_point(
    cost: ArrayLike | CostFit,
    counts: TrialsLike,
    y_pred: ArrayLike | None = None,
    *,
    system: str | None = None,
    experiment: str | None = None,
    condition: str | float | None = None,
) -> OperatingPoint:
    """Find where the optimal channel for ``cost`` carries as much information as ``counts``.

    Both rates are taken under the observed class frequencies. ``counts``, ``y_pred``, ``system``,
    ``experiment`` and ``condition`` are as in `fit_cost`.

    Returns
    -------
    OperatingPoint
        The observed ``rate`` in bits, and the frontier's ``distortion`` and ``slope`` there.

    Examples
    --------
    >>> point = operating_point([[0, 1], [1, 0]], [[90, 10], [10, 90]])
    >>> round(point.rate, 3), round(point.distortion, 3)
    (0.531, 0.1)
    """
    from scipy.optimize import brentq

    confusion = as_confusion(
        counts, y_pred, system=system, experiment=experiment, condition=condition
    )
    if (
        isinstance(cost, CostFit)
        and isinstance(counts, Confusion | Trials)
        and cost.labels != confusion.labels
    ):
        raise InputError("The fit and the counts have different classes, or a different order.")
    observed = mutual_information(confusion)
    problem = Problem(cost, confusion.totals)
    if observed <= SAME_RATE:
        return OperatingPoint(rate=observed, note="no information, so no operating point")

    @cache
    def point(log_inverse: float) -> tuple[float, float]:
        rate, distortion, _ = problem.solve(np.array([math.exp(log_inverse)]))
        return float(rate[0]), float(distortion[0])

    if observed >= point(WIDEST)[0] - SAME_RATE:
        return OperatingPoint(
            rate=observed,
            note="the observed information reaches the top of the frontier: no operating point",
        )
    # A fit's own channel is at inverse temperature 1, so the root is usually close to it.
    rising = point(0.0)[0] < observed
    near, far = 0.0, 0.25 if rising else -0.25
    while (point(far)[0] < observed) == rising:
        if far <= -WIDEST:
            return OperatingPoint(rate=observed, note="the operating point is too flat to locate")
        near, far = far, min(2 * far, WIDEST)
    # SciPy keeps its function in a reference cycle, which must not hold the problem's matrices.
    root = brentq(lambda at, point: point(at)[0] - observed, near, far, (point,), xtol=1e-8)
    rate, distortion = point(root)
    slope = -math.exp(root) / math.log(2)
    return OperatingPoint(
        rate=observed,
        # On a straight stretch of the frontier one temperature stands for many rates.
        distortion=distortion + (observed - rate) / slope,
        slope=slope,
        inverse_temperature=math.exp(root),
    )


def mutual_information(confusion: Confusion) -> float:
    """The plug-in information between stimulus and response, in bits."""
    joint = confusion.counts / confusion.totals.sum()
    seen = joint > 0
    independent = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    return max(0.0, float(joint[seen] @ np.log2(joint[seen] / independent[seen])))
