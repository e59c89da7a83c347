"""Variance components of a pilot, and the power that they give a study of another size."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import numpy as np
from scipy.special import chdtri, ndtr, ndtri, stdtrit

from errshape.data import Floats
from errshape.uncertainty import IMAGES, LEVEL, Source
from errshape.uncertainty.estimate import OVERLAP, Numbers, combined

Design = Literal["one", "paired", "shared", "separate"]
"""One sample with new items; one whose items cancel, as in two phases on the same items; or two
groups who see the same items, or items of their own."""

TAIL = 0.1
"""How often a pilot's luck takes the true power beyond each end of `Components.power_interval`."""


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
    pools: int = 1
    """How many of the compared systems have subjects."""

    @property
    def every_item(self) -> float:
        return self.all_items * self.classes * self.conditions


@dataclass(frozen=True, kw_only=True)
class Components:
    """With S subjects who each see I items a class, a mean has the variance

        by_item / I + by_subject / S + by_trial / (S I)

    as in generalisability theory. If the pilot had one observer, S stays 1 whatever is planned.
    The first two are differences of mean squares, and count as 0 where they come out negative.

    Attributes
    ----------
    item_dof, residual_dof, most_subject_dof
        The test's degrees of freedom for items and single trials, and at the most for subjects.
    pilot_dof
        The degrees of freedom with which the pilot shows its variances by item and by subject.
    second_order
        The share of the pilot's variance by item that falls with the square of the size. A
        correlation that is freed of noise has such a part, from the products of two noises.
    fewest_items, fewest_answers
        The least I, and the least S I, that the pilot can speak for.
    covariates
        How many the test holds equal.
    value, error, mantel
        A likeness in the pilot, with its standard error and `Compared.mantel`.
    """

    by_item: float
    by_subject: float
    by_trial: float
    item_dof: float
    pilot: Size
    pilot_dof: tuple[float, float] = math.inf, math.inf
    most_subject_dof: float = math.inf
    residual_dof: float = math.inf
    second_order: float = 0
    fewest_items: float = 0
    fewest_answers: float = 0
    covariates: int = 0
    value: float = math.nan
    error: float = 0
    mantel: float = 0

    @classmethod
    def of_variances(
        cls, *, items: float, subjects: float, residual: float, item_dof: float, pilot: Size
    ) -> "Components":
        """From a mean's variances by item and by subject, which both hold the ``residual`` one."""
        return cls(
            by_item=(items - residual) * pilot.all_items,
            by_subject=(subjects - residual) * pilot.subjects,
            by_trial=residual * pilot.subjects * pilot.items,
            item_dof=item_dof,
            pilot=pilot,
        )

    def with_group(self, other: "Components") -> "Components":
        """For two groups of one size, whose difference has the sum of their variances."""
        return replace(
            self,
            by_item=(self.by_item + other.by_item) / 2,
            by_subject=(self.by_subject + other.by_subject) / 2,
            by_trial=(self.by_trial + other.by_trial) / 2,
            pilot_dof=(self.pilot_dof[0], self.pilot_dof[1] + other.pilot_dof[1]),
        )

    @property
    def has_subjects(self) -> bool:
        return self.pilot.subjects > 1

    def covers(self, subjects: Floats, items: Floats) -> Floats:
        """Whether the pilot can speak for a study of this size."""
        answers = items * (subjects if self.has_subjects else 1)
        return np.asarray((items >= self.fewest_items) & (answers >= self.fewest_answers))

    def width(self, design: Design, subjects: Floats, items: Floats) -> Floats:
        """Of the test's 95% interval, from end to end."""
        variance, dof = combined(self._noise(design, subjects, items))
        return 2 * _critical(dof) * np.sqrt(variance)

    def power(self, design: Design, subjects: Floats, items: Floats, difference: float) -> Floats:
        """The chance that the two-sided t test at 5% shows a true difference of this size."""
        return np.nan_to_num(ndtr(self.probit(design, subjects, items, difference)))

    def power_interval(
        self, design: Design, subjects: Floats, items: Floats, difference: float
    ) -> tuple[Floats, Floats]:
        """An 80% interval for the true power, given that the pilot is a sample too.

        Each thing that the pilot estimates is put at its own confidence limits, and the shifts
        in the power's probit add in squares (MOVER, the method of variance estimates recovery).
        """
        study = design, subjects, items, difference
        probit = self.probit(*study)
        shifts = np.array([0 * probit, *(each.probit(*study) - probit for each in self._limits())])
        down, up = (np.linalg.norm(np.maximum(side * shifts, 0), axis=0) for side in (-1, 1))
        # Large shifts overlap, and together they cannot do more than all the limits at once.
        floor = np.minimum(self._at_worst().probit(*study), probit + shifts.min(axis=0))
        low = np.fmax(probit - down, floor)
        return np.nan_to_num(ndtr(low)), np.nan_to_num(ndtr(probit + up))

    def _at_worst(self) -> "Components":
        """With every estimate at its less favourable limit."""
        limits = list(self._limits())
        return replace(
            self,
            by_item=max(each.by_item for each in limits),
            by_subject=max(each.by_subject for each in limits),
            second_order=0,
            value=min(abs(each.value) for each in limits),
        )

    def _limits(self) -> Iterator["Components"]:
        """With one estimate at a time at each of its limits. Mean squares are chi-square."""
        size = self.pilot
        residual = self.by_trial / (size.subjects * size.items)
        # That the variance falls faster than a mean's is the least sure of all.
        yield replace(self, second_order=0)
        for tail in (TAIL, 1 - TAIL):
            items, subjects = (
                dof / chdtri(dof, tail) - 1 if 0 < dof < math.inf else 0 for dof in self.pilot_dof
            )
            by_item = self.by_item + items * (self.by_item + residual * size.all_items)
            by_subject = self.by_subject + subjects * (self.by_subject + residual * size.subjects)
            yield replace(self, by_item=by_item)
            yield replace(self, by_subject=by_subject)
            if self.mantel:
                yield replace(self, value=min(abs(self.value) + ndtri(tail) * self.error, 1))

    def _noise(
        self, design: Design, subjects: Floats, items: Floats
    ) -> dict[Source, tuple[Numbers, Numbers]]:
        """The test's variances and degrees of freedom. NaN where it needs more subjects."""
        sides = 2 if design in ("shared", "separate") else 1
        people = np.where(subjects > 1, subjects, np.nan) if self.has_subjects else 1 + 0 * subjects
        by_item, residual = max(self.by_item, 0) / items, self.by_trial / (people * items)
        scale: Numbers = sides
        if self.second_order:
            size = self.pilot
            in_pilot = max(self.by_item, 0) / size.all_items
            in_pilot += self.by_trial / (size.subjects * size.items)
            scale = sides * (1 + self.second_order * ((by_item + residual) / in_pilot - 1))
        by_item, residual = scale * by_item, scale * residual

        parts: dict[Source, tuple[Numbers, Numbers]] = {}
        # Otherwise the items' luck is the same on both sides, and cancels.
        if new_items := design in ("one", "separate"):
            parts[IMAGES] = by_item + residual, self.item_dof
        if self.has_subjects:
            between = sides * max(self.by_subject, 0) / people + residual
            dof = np.minimum(people - 1, self.most_subject_dof)
            if sides * self.pilot.pools > 1:
                # Welch's degrees of freedom average this, with equal true variances.
                dof = 2 * dof * (dof + 1) / (dof + 2)
            if self.covariates:
                # Each takes a degree of freedom, and its fitted slope adds noise (Cochran 1957).
                dof = np.where(dof > self.covariates + 1, dof - self.covariates, np.nan)
                between = between * (1 + self.covariates / (dof - 1))
            parts["subjects", ""] = between, dof
            if new_items:
                parts[OVERLAP, "subjects" if design == "one" else IMAGES[0]] = (
                    residual,
                    self.residual_dof,
                )
        return parts

    def probit(self, design: Design, subjects: Floats, items: Floats, difference: float) -> Floats:
        """Of the power. The noncentral t is taken as normal (Abramowitz and Stegun, 26.7.10)."""
        parts = self._noise(design, subjects, items)
        variance, dof = combined(parts)
        critical, error = _critical(dof), np.maximum(np.sqrt(variance), 1e-12)
        centre, spread = critical * (1 - 1 / (4 * dof)), np.sqrt(1 + critical**2 / (2 * dof))
        probit = (abs(difference) / error - centre) / spread
        if self.mantel and abs(self.value) >= abs(difference):
            # `tested` widens the interval to 0 unless r^2 > t^2 (variance + (1 - r^2) odds).
            odds = self.mantel / (1 - self.mantel)
            parts["classes", ""] = (1 - self.value**2) * odds, 1 / self.mantel - 1
            square = _critical(combined(parts)[1]) ** 2
            least = np.sqrt(square * (variance + odds) / (1 + square * odds))
            probit = np.minimum(probit, (abs(self.value) - least) / error)
        return np.asarray(probit)


def _critical(dof: Floats) -> Floats:
    """SciPy takes microseconds for a t value and a search needs thousands, so they are tabled."""
    return np.exp(np.interp(1 / dof, *_log_critical_by_inverse_dof()))


@cache
def _log_critical_by_inverse_dof() -> tuple[Floats, Floats]:
    inverse = np.linspace(1e-9, 1, 400)
    return inverse, np.log(stdtrit(1 / inverse, 1 - LEVEL / 2))
