"""What a measure of two systems is given, and what it gives back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal
from weakref import WeakValueDictionary

import numpy as np

from errshape.data import Floats, Integers, Mask
from errshape.likeness.answers import Answers
from errshape.likeness.coded import Coded
from errshape.likeness.pairs import Pairs, Side
from errshape.uncertainty import Deviations, Estimate
from errshape.uncertainty.estimate import OVERLAP
from errshape.uncertainty.estimates import Estimates

Needs = Literal["", "classes", "probabilities"]


@dataclass(frozen=True, eq=False)
class Batch:
    """Every system of ``first`` with every one of ``second``, as places in `Coded.systems`.

    With ``halved``, both are one system of votes, whose two halves stand for two subjects.
    """

    coded: Coded
    first: Integers
    second: Integers
    halved: bool = False
    memory: dict[Any, Any] = field(default_factory=dict)
    sides: WeakValueDictionary[object, Side] = field(default_factory=WeakValueDictionary)
    """The sides that are in use, which batches can share."""

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.first), len(self.second)

    @cached_property
    def experiments(self) -> list[Pairs]:
        """Those that a system of each side took part in."""
        found = []
        for answers in self.coded.experiments:
            present = np.diff(answers.start) > 0
            if present[self.first].any() and present[self.second].any():
                one, other = (self._side(answers, own) for own in (self.first, self.second))
                found.append(Pairs(one, other))
        return found

    @cached_property
    def paired_experiments(self) -> list[Pairs]:
        """Those in which some pair shares enough items to be compared on them."""
        return [pairs for pairs in self.experiments if pairs.paired.any()]

    @cached_property
    def paired(self) -> Mask:
        """The pairs that can be compared item by item in some experiment."""
        masks = [pairs.paired for pairs in self.experiments]
        return np.any([np.zeros(self.shape, bool), *masks], axis=0)

    def _side(self, answers: Answers, systems: Integers) -> Side:
        observers = 2 if self.halved else int(self.coded.observers[systems].max())
        side = Side(answers, systems, observers, self.halved)
        return self.sides.setdefault((answers, systems.tobytes(), self.halved), side)


@dataclass(frozen=True, eq=False)
class Compared:
    """One measure for the pairs of a batch.

    Attributes
    ----------
    estimates
        The values, NaN where they are undefined.
    reasons
        Why, by code of `REASONS`. The first mask that holds for a pair counts.
    columns
        Further numbers for the pair's row, such as the ``items`` that were used.
    linear
        A linear statistic that is zero where the value is. With few errors it gives the safer test,
        so a value counts as shown only if this does too.
    mantel
        For a correlation over classes, its variance between unrelated systems on so few classes.
    dof
        The degrees of freedom of the noise from items, where they are not those of the folds.
    """

    estimates: Estimates
    reasons: Mapping[str, Mask | bool] = field(default_factory=dict)
    columns: Mapping[str, Floats] = field(default_factory=dict)
    linear: Estimates | None = None
    mantel: Floats | None = None
    dof: Floats | None = None

    @classmethod
    def undefined(cls, batch: Batch, reason: str) -> "Compared":
        return cls(Estimates(np.full(batch.shape, np.nan)), {reason: True})


@dataclass(frozen=True)
class Yardsticks:
    """What to hold a likeness to one system against.

    Attributes
    ----------
    one_subject
        What one of that system's subjects scores in a rival's place.
    ceiling
        The most that any rival can expect, which a noise-free copy of the system would score.
    coarse_groups
        What a rival would score that knew only the system's three coarsest clusters of classes.
    reliability
        The share of the system's pattern that is not sampling noise.
    spread
        How far single subjects' scores lie from ``one_subject``.
    """

    one_subject: Estimate = field(default_factory=Estimate)
    ceiling: float = np.nan
    coarse_groups: float = np.nan
    reliability: float = np.nan
    spread: Deviations | None = None

    def lead_over_a_subject(self, rival: Estimate) -> Estimate:
        """A prediction test: one more subject would differ from the others' mean too."""
        lead = rival - self.one_subject
        if self.spread is None or not lead.deviations:
            return lead
        return Estimate(lead.value, {**lead.deviations, ("one more subject", ""): self.spread})


def root_ceiling(coded: Coded, system: int, among_subjects: Estimate) -> Yardsticks:
    """If two subjects correlate r, each correlates sqrt(r) with what they have in common."""
    ceiling, spread = float(np.sqrt(np.clip(among_subjects.value, 0, 1))), None
    people = among_subjects.deviations.get(("subjects", coded.systems[system]))
    if people is not None:
        # A mean over the pairs of K subjects has 4 / K times the variance of one's own score.
        trials = among_subjects.deviations[OVERLAP, "subjects"].variance
        variance = max(people.variance - trials, 0) * len(people.units) / 4
        spread = Deviations.of_variance(variance, people.dof)
    return Yardsticks(among_subjects, ceiling, spread=spread)


@dataclass(frozen=True)
class Likeness:
    """How to compute a measure of two systems. `Measure.likeness` declares one.

    Attributes
    ----------
    compare
        The measure for all the pairs of a batch.
    needs
        ``classes`` where the answers must be a list of classes that all items share, and
        ``probabilities`` where it compares class probabilities in place of decisions.
    yardsticks
        For one system, from its value with itself, which is that between two of its subjects.
    signed
        Whether it is a difference, whose sign turns with the order of the pair.
    by_condition
        The measure in all the conditions of an experiment at once. That is so quick that it is
        always in ``curves``, where the others are on request.
    """

    compare: Callable[[Batch], Compared]
    needs: Needs = ""
    yardsticks: Callable[[Coded, int, Estimate], Yardsticks] = lambda *given: Yardsticks(given[2])
    signed: bool = False
    by_condition: Callable[[Pairs], Estimates] | None = None


REASONS = {
    "no_shared_conditions": "the two have no condition and class in common",
    "no_shared_items": "it needs trials that name their items, and enough items that both saw",
    "proportions": "proportions have no known noise: read them with `trials_per_class=`",
    "no_classes": "the answers are no list of classes that all items share",
    "two_choice": "each trial offered only two of the classes",
    "few_classes": "there are too few classes",
    "many_classes": "there are too many classes",
    "few_items": "it needs several items of a class in a condition",
    "few_errors": "one side has too few errors, or too few right answers",
    "constant": "one side is always right, or always wrong, so there is no kappa",
    "few_joint_errors": "too few items were answered wrongly by both",
    "one_wrong_answer": "there is only one way to be wrong",
    "no_pattern": "one side shows no pattern beyond sampling noise",
    "no_options": "it needs the number of options of each item, from `options=`",
}
"""Why a question cannot be answered, by code."""
