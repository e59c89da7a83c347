"""From variance components to a plan: the power of each size, and the smallest that will do."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from errshape.changes.sample_size import POWER
from errshape.data import Floats
from errshape.designs.components import Components, Design
from errshape.planning.pilot import Question
from errshape.planning.sentences import Wording

MOST_SUBJECTS, MOST_ITEMS = 1000, 10_000
# Beyond the sizes that were given, each size that is tried is so many times the last.
STEP = 1.06
# Doubling one must narrow the interval by this much more than doubling the other, to be named.
CLEAR_GAIN = 0.02


@dataclass(frozen=True, eq=False, kw_only=True)
class Planner:
    """The components of every question, with the sizes and the difference that were asked for.

    ``sampled`` is false for a simulated pilot, whose own luck is the least of its doubts.
    """

    found: Mapping[Question, Components]
    subjects: Sequence[int]
    items: Sequence[int]
    asked: Wording
    sampled: bool

    def table(self) -> pd.DataFrame:
        """The table ``plan``: a row for each question and size."""
        parts, size = [], [each[self._given] for each in self._ladders]
        for question, own in self.found.items():
            columns: dict[str, object] = {"measure": question.measure, "system": question.system}
            columns |= {"subjects": size[0], "images_per_class": size[1]}
            known = np.where(own.covers(*size), 1, np.nan)
            columns["width"] = own.width(self._design(question), *size) * known
            columns["power"] = self._power(question)[self._given] * known
            columns["trials"] = self._trials(question, *size)
            parts.append(pd.DataFrame(columns | vars(question)))
        return pd.concat(parts, ignore_index=True)

    def advice(self, size: tuple[int, int] | None) -> pd.DataFrame:
        """The table ``advice``: what doubling does to a study of the pilot's size, or of this."""
        rows = []
        for question, own in self.found.items():
            people, items = (own.pilot.subjects, own.pilot.items) if size is None else size
            people = people if own.has_subjects else 1
            sizes = people * np.array([1, 2, 1]), items * np.array([1, 1, 2])
            widths = own.width(self._design(question), *sizes)
            gain = (widths[2] - widths[1]) / widths[0]
            better = "either" if abs(gain) < CLEAR_GAIN else "subjects" if gain > 0 else "images"
            row = vars(question) | {"subjects": people, "images_per_class": items}
            row |= zip(["width", "twice_the_subjects", "twice_the_images"], widths, strict=True)
            rows.append(row | {"helps_more": better})
        return pd.DataFrame(rows)

    def smallest(
        self, questions: Sequence[Question], unplanned: Sequence[str]
    ) -> dict[str, object]:
        """The size with the fewest trials that has 80% power for all these questions.

        It is one of the given sizes if any will do. The row is that of the question with the least
        power there. Where no size will do, it is at the largest that was tried.
        """
        people, items = self._ladders
        powers = np.array([self._power(question) for question in questions])
        enough = powers.min(axis=0) >= POWER
        at = self._fewest_trials(enough & self._given) or self._fewest_trials(enough) or (-1, -1)
        worst = int(powers[:, at[0], at[1]].argmin())
        question = questions[worst]
        own = self.found[question]
        row = vars(question) | {
            "subjects": int(people[at]) if own.has_subjects else 1,
            "images_per_class": int(items[at]),
            "trials": int(self._trials(question, people[at], items[at])),
            "power": float(powers[worst][at]),
            "reached": bool(enough.any()),
        }
        if self.sampled:
            row |= self._safeguard(question, at)
        study = self._design(question), people[at], items[at], self.asked.difference
        sentence = self.asked.answer(
            row,
            own,
            questions=len(questions),
            given=self._given[at],
            few_classes=bool(own.power(*study) < POWER <= replace(own, mantel=0).power(*study)),
            unplanned=unplanned,
        )
        return row | {"sentence": sentence}

    def _safeguard(self, question: Question, at: tuple[int, int]) -> dict[str, object]:
        """The power's interval, and the size from there up at which its lower end is 80%.

        This is Browne's (1995) rule of planning by a confidence limit of the pilot's variance.
        """
        (people, items), own = self._ladders, self.found[question]
        ends = own.power_interval(self._design(question), people, items, self.asked.difference)
        low, high = (_never_falling(each * own.covers(people, items)) for each in ends)
        safe = self._fewest_trials((low >= POWER) & (people >= people[at]) & (items >= items[at]))
        return {
            "power_low": float(low[at]),
            "power_high": float(high[at]),
            "safe_subjects": safe and (int(people[safe]) if own.has_subjects else 1),
            "safe_images_per_class": safe and int(items[safe]),
        }

    def _fewest_trials(self, allowed: NDArray[np.bool_]) -> tuple[int, int] | None:
        """Of two sizes with as many trials, the one with fewer subjects comes first."""
        people, items = self._ladders
        at = divmod(int(np.where(allowed, people * items, np.inf).argmin()), people.shape[1])
        return at if allowed.any() else None

    @cached_property
    def _ladders(self) -> list[np.ndarray]:
        """The subjects and the items of every size to try, as a grid."""
        steps = []
        for given, most in ((self.subjects, MOST_SUBJECTS), (self.items, MOST_ITEMS)):
            ladder = np.ceil(most / STEP ** np.arange(math.log(most, STEP) + 1)).astype(int)
            steps.append(np.union1d(ladder[ladder > min(given)], given))
        return list(np.meshgrid(*steps, indexing="ij"))

    @cached_property
    def _given(self) -> NDArray[np.bool_]:
        return np.isin(self._ladders[0], self.subjects) & np.isin(self._ladders[1], self.items)

    def _design(self, question: Question) -> Design:
        if question.test == "phases":
            return "paired" if self.asked.shared else "one"
        if question.test == "groups":
            return "shared" if self.asked.shared else "separate"
        return "shared" if question.test == "changes" else "one"

    def _power(self, question: Question) -> Floats:
        """On the grid of `_ladders`; 0 at sizes that are too small for the pilot to speak of."""
        (people, items), own = self._ladders, self.found[question]
        power = own.power(self._design(question), people, items, self.asked.difference)
        return _never_falling(power * own.covers(people, items))

    def _trials(self, question: Question, subjects: np.ndarray, items: np.ndarray) -> np.ndarray:
        own = self.found[question]
        groups = 2 if question.test in ("groups", "changes") else own.pilot.pools
        systems = 1 + (question.other not in ("", question.system))
        people = subjects * groups if own.has_subjects else systems
        each = own.pilot.classes * own.pilot.conditions * max(round(own.pilot.repeats), 1)
        return np.asarray(np.round(people * items * each * (len(self.asked.phases) or 1)), int)


def _never_falling(power: Floats) -> Floats:
    """No size is promised more power than a larger one has.

    With very few subjects, more items can cost degrees of freedom faster than they cut the noise.
    """
    for axis in (0, 1):
        power = np.flip(np.minimum.accumulate(np.flip(power, axis), axis), axis)
    return power
