"""Variance components of a pilot, and the power that they give a study of another size."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
from scipy.special import ndtr, stdtrit

from errshape.data import Floats
from errshape.uncertainty import IMAGES, LEVEL, Source
from errshape.uncertainty.estimate import OVERLAP, Numbers, combined

Design = Literal["one", "shared", "separate"]
"""One sample against a fixed value, or two groups who see the same items or items of their own."""


@dataclass(frozen=True, kw_only=True)
class Size:
    """A pilot's size. A planned study changes only its ``subjects`` and ``items``."""

    subjects: int
    items: float
    """Of one class in one condition, that one subject saw."""
    all_items: float
    """The same for all subjects together, which in a crowd is more."""
    classes: float = 1
    conditions: int = 1
    repeats: float = 1
    """How often a subject saw an item."""


@dataclass(frozen=True, kw_only=True)
class Components:
    """With S subjects who each see I items a class, a mean has the variance

        by_item / I + by_subject / S + by_trial / (S I)

    as in generalisability theory. If the pilot had one observer, S stays 1 whatever is planned.
    ``item_dof`` are the degrees of freedom that the test has for the variance by item.
    """

    by_item: float
    by_subject: float
    by_trial: float
    item_dof: float
    pilot: Size

    @classmethod
    def of_variances(
        cls, *, items: float, subjects: float, residual: float, item_dof: float, pilot: Size
    ) -> "Components":
        """From a mean's variances by item and by subject, which both hold the ``residual`` one."""
        return cls(
            by_item=max(items - residual, 0) * pilot.all_items,
            by_subject=max(subjects - residual, 0) * pilot.subjects,
            by_trial=residual * pilot.subjects * pilot.items,
            item_dof=item_dof,
            pilot=pilot,
        )

    @property
    def has_subjects(self) -> bool:
        return self.pilot.subjects > 1

    def noise(self, design: Design, subjects: Floats, items: Floats) -> tuple[Floats, Floats]:
        """The test's standard error and degrees of freedom. NaN where it needs more subjects."""
        sides = 1 if design == "one" else 2
        people = np.where(subjects > 1, subjects, np.nan) if self.has_subjects else 1 + 0 * subjects
        residual = sides * self.by_trial / (people * items)
        parts: dict[Source, tuple[Numbers, Numbers]] = {}
        if design != "shared":  # Otherwise the items' luck is the same on both sides, and cancels.
            parts[IMAGES] = sides * self.by_item / items + residual, self.item_dof
        if self.has_subjects:
            between = sides * self.by_subject / people + residual
            # Welch's degrees of freedom average 2 (S - 1) S / (S + 1), with equal true variances.
            dof = people - 1 if design == "one" else 2 * (people - 1) * people / (people + 1)
            parts["subjects", ""] = between, dof
            if design != "shared":
                parts[OVERLAP, "subjects" if design == "one" else IMAGES[0]] = residual, np.inf
        variance, dof = combined(parts)
        return np.sqrt(variance), dof

    def width(self, design: Design, subjects: Floats, items: Floats) -> Floats:
        """Of the test's 95% interval, from end to end."""
        error, dof = self.noise(design, subjects, items)
        return 2 * _critical(dof) * error

    def power(self, design: Design, subjects: Floats, items: Floats, difference: float) -> Floats:
        """The chance that the two-sided t test at 5% shows a true difference of this size.

        The noncentral t is taken as normal (Abramowitz and Stegun, 26.7.10).
        """
        error, dof = self.noise(design, subjects, items)
        critical, shift = _critical(dof), abs(difference) / np.maximum(error, 1e-12)
        centre, spread = critical * (1 - 1 / (4 * dof)), np.sqrt(1 + critical**2 / (2 * dof))
        return np.nan_to_num(ndtr((shift - centre) / spread))


def _critical(dof: Floats) -> Floats:
    """SciPy takes microseconds for a t value and a search needs thousands, so they are tabled."""
    return np.exp(np.interp(1 / dof, *_log_critical_by_inverse_dof()))


@cache
def _log_critical_by_inverse_dof() -> tuple[Floats, Floats]:
    inverse = np.linspace(1e-9, 1, 400)
    return inverse, np.log(stdtrit(1 / inverse, 1 - LEVEL / 2))
