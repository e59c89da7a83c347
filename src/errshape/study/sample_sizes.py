"""From variance components to a plan: the power of each size, and the smallest that will do."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from errshape.data import Floats
from errshape.designs.components import Components, Design, Size
from errshape.registry import MEASURES
from errshape.study.pilot_variances import Question

POWER = 0.8
MOST_SUBJECTS, MOST_ITEMS = 1000, 10_000
# Beyond the sizes that were given, each size that is tried is so many times the last.
STEP = 1.06
# Doubling one must narrow the interval by this much more than doubling the other, to be named.
CLEAR_GAIN = 0.02


@dataclass(frozen=True, eq=False, kw_only=True)
class Planner:
    """The components of every question, with the sizes and the difference that were asked for."""

    found: Mapping[Question, Components]
    subjects: Sequence[int]
    items: Sequence[int]
    difference: float
    shared: bool
    noun: str
    by_class: bool

    def table(self) -> pd.DataFrame:
        """The table ``plan``: a row for each question and size."""
        people, items = self._ladders()
        given = np.isin(people, self.subjects) & np.isin(items, self.items)
        parts = []
        for question, own in self.found.items():
            size = people[given], items[given]
            columns: dict[str, object] = {"measure": question.measure, "system": question.system}
            columns |= {"subjects": size[0], "images_per_class": size[1]}
            columns["width"] = own.width(self._design(question), *size)
            columns["power"] = self._power(question)[given]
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

    def smallest(self, questions: Sequence[Question]) -> dict[str, object]:
        """The size with the fewest trials that has 80% power for all these questions.

        It is one of the given sizes if any will do. The row is that of the question with the least
        power there. Where no size will do, it is at the largest that was tried.
        """
        people, items = self._ladders()
        powers = np.array([self._power(question) for question in questions])
        enough = powers.min(axis=0) >= POWER
        given = np.isin(people, self.subjects) & np.isin(items, self.items)
        allowed = enough & given if (enough & given).any() else enough
        at = -1, -1
        if allowed.any():
            # Of two sizes with as many trials, the one with fewer subjects comes first.
            at = divmod(int(np.where(allowed, people * items, np.inf).argmin()), people.shape[1])
        worst = int(powers[:, at[0], at[1]].argmin())
        question = questions[worst]
        row = vars(question) | {
            "subjects": int(people[at]) if self.found[question].has_subjects else 1,
            "images_per_class": int(items[at]),
            "trials": int(self._trials(question, people[at], items[at])),
            "power": float(powers[worst][at]),
            "reached": bool(allowed.any()),
        }
        return row | {
            "sentence": self._sentence(row, self.found[question].pilot, len(questions), given[at])
        }

    def _ladders(self) -> list[np.ndarray]:
        """The subjects and the items of every size to try, as a grid."""
        steps = []
        for given, most in ((self.subjects, MOST_SUBJECTS), (self.items, MOST_ITEMS)):
            ladder = np.ceil(most / STEP ** np.arange(math.log(most, STEP) + 1)).astype(int)
            steps.append(np.union1d(ladder[ladder > min(given)], given))
        return list(np.meshgrid(*steps, indexing="ij"))

    def _design(self, question: Question) -> Design:
        return "one" if question.test != "groups" else "shared" if self.shared else "separate"

    def _power(self, question: Question) -> Floats:
        """On the grid of `_ladders`.

        With very few subjects, more items can cost degrees of freedom faster than they cut the
        variance. No size is promised more power than a larger one has.
        """
        people, items = self._ladders()
        power = self.found[question].power(self._design(question), people, items, self.difference)
        for axis in (0, 1):
            power = np.flip(np.minimum.accumulate(np.flip(power, axis), axis), axis)
        return power

    def _trials(self, question: Question, subjects: np.ndarray, items: np.ndarray) -> np.ndarray:
        own = self.found[question]
        people = subjects * (1 + (question.test == "groups")) if own.has_subjects else 1
        each = own.pilot.classes * own.pilot.conditions * own.pilot.repeats
        return np.asarray(np.round(people * items * each), int)

    def _sentence(self, row: dict[str, Any], pilot: Size, questions: int, given: bool) -> str:
        measure = MEASURES[row["measure"]].title
        measure, system, other = measure[0].lower() + measure[1:], row["system"], row["other"]
        size = f"{self.difference:g}"
        if row["test"] == "groups":
            whose = f"the same {self.noun}s" if self.shared else f"{self.noun}s of their own"
            aim = f"a difference of {size} in {measure} between two groups like {system}"
            aim += f" who see {whose}"
        elif row["test"] == "difference" or (other and row["measure"] == "accuracy"):
            aim = f"a difference of {size} in {measure} between {system} and {other}"
        else:
            whose = f"among {system}" if other == system else f"of {system}"
            whose += f" with {other}" * (other not in ("", system))
            aim = f"that the {measure} {whose} is {size} from a stated value"
        if len({each.experiment for each in self.found}) > 1:
            aim += f" in {row['experiment']}"
        if questions > 1:
            aim += f" (the least favourable of {questions})"

        design = f"{row['images_per_class']:,} {self.noun}s" + " a class" * self.by_class
        design += f" in each of {pilot.conditions} conditions" * (pilot.conditions > 1)
        design += f", each shown {pilot.repeats:.0f} times" * (pilot.repeats > 1.5)
        if row["subjects"] > 1:
            each = " a group" * (row["test"] == "groups")
            design = f"{row['subjects']:,} subjects{each} and {design}"
        if not row["reached"]:
            most = f"it has {row['power']:.0%}"
            return f"No study of up to {design} has 80% power to show {aim}: {most}."
        beyond = "" if given else " None of the sizes given would do."
        return (
            f"To show {aim}, you need {design}: {row['trials']:,} trials in all, with "
            f"{min(row['power'], 0.99):.0%} power.{beyond}"
        )
