"""A plan's answer in words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from errshape.changes.sample_size import POWER
from errshape.data import listed
from errshape.designs.components import Components, Size
from errshape.registry import MEASURES

Row = Mapping[str, Any]
"""A row of ``smallest``."""


@dataclass(frozen=True, kw_only=True)
class Wording:
    """What the sentences of one plan have in common."""

    difference: float
    shared: bool
    phases: Sequence[str]
    noun: str
    by_class: bool
    names_experiment: bool

    def answer(
        self,
        row: Row,
        own: Components,
        *,
        questions: int,
        given: bool,
        few_classes: bool,
        unplanned: Sequence[str],
    ) -> str:
        """The row is the least favourable of so many ``questions``, and its size may be ``given``.

        ``few_classes`` says that the largest study would do, but for a chance fit over classes.
        """
        aim = self._aim(row, own.value)
        aim += f" in {row['experiment']}" * self.names_experiment
        aim += f" (the least favourable of {questions})" * (questions > 1)
        design = self._design(row, row["subjects"], row["images_per_class"], own.pilot)
        power = _percent(row["power"])
        if row["reached"]:
            parts = [
                f"To show {aim}, you need {design}: {row['trials']:,} trials in all, with {power} "
                "power.",
                "None of the sizes given would do." * (not given),
            ]
        elif few_classes:
            parts = [
                f"No study of these {own.pilot.classes:.0f} classes is likely to show {aim}: so "
                "few classes can fit as well by chance."
            ]
        else:
            parts = [f"No study of up to {design} has 80% power to show {aim}: it has {power}."]
        parts.append(self._luck(row, own.pilot))
        if unplanned:
            parts.append(f"The pilot cannot speak for {listed(unplanned)}, which may need more.")
        return " ".join(filter(None, parts))

    def _luck(self, row: Row, pilot: Size) -> str:
        if "power_low" not in row or row["power_high"] < POWER:
            return ""
        if not row["reached"]:
            return "The pilot is too small to be sure of that."
        ends = _percent(row["power_low"]), _percent(row["power_high"])
        words = "The pilot is a sample too, so the true power may be {} to {} (80% interval)."
        words = words.format(*ends) * (ends[0] != ends[1])
        safe = row["safe_subjects"], row["safe_images_per_class"]
        if safe == (row["subjects"], row["images_per_class"]):
            return words
        if safe[0] is None:
            return f"{words} It is too small to show that any size is safe."
        return f"{words} To be safe, take {self._design(row, *safe, pilot, brief=True)}."

    def _aim(self, row: Row, value: float) -> str:
        measure = MEASURES[row["measure"]].title
        measure, system, other = measure[0].lower() + measure[1:], row["system"], row["other"]
        size, test = f"{self.difference:g}", row["test"]
        same = f"the same {self.noun}s"
        if test == "groups":
            groups = f"{system} and {other}" if other else system
            whose = same if self.shared else f"{self.noun}s of their own"
            return (
                f"a difference of {size} in {measure} between two groups like {groups} who see "
                f"{whose}"
            )
        if self.phases:
            change = "in {} from {} to {}, on {},".format(
                measure, *self.phases, same if self.shared else f"new {self.noun}s"
            )
            whose = f"{system} and {other}" if other else system or "the pilot's"
            if test == "phases":
                return f"a change of {size} {change} in subjects like {whose}"
            return f"that the change {change} differs by {size} between two groups like {whose}"
        if test == "gate":
            return (
                f"that accuracy falls by at most {size} from {other} to {system}, if in truth it "
                "is the same"
            )
        if test == "difference" or (other and row["measure"] == "accuracy"):
            return f"a difference of {size} in {measure} between {system} and {other}"
        if not other:
            return f"that the {measure} of {system} is {size} from a stated value"
        whose = f"among {system}" if other == system else f"of {system} with {other}"
        side, sign = ("above", 1) if value >= 0 else ("below", -1)
        digits = max(len(size.partition(".")[2]), 2)
        stated, true = (
            f"{round(value, digits) - less:z.{digits}f}".replace("-", "\N{MINUS SIGN}")
            for less in (sign * self.difference, 0)
        )
        return f"that the {measure} {whose} is {side} {stated}, if it is {true} as in the pilot"

    def _design(self, row: Row, subjects: int, items: int, pilot: Size, brief: bool = False) -> str:
        design = f"{items:,} {self.noun}s" + " a class" * self.by_class
        if not brief:
            design += f" in each of {pilot.conditions} conditions" * (pilot.conditions > 1)
            design += (" of each phase" if pilot.conditions > 1 else " in each phase") * bool(
                self.phases
            )
            design += f", each shown {pilot.repeats:.0f} times" * (pilot.repeats > 1.5)
        if subjects == 1:
            return design
        who = "subjects" + " a group" * (row["test"] in ("groups", "changes") or pilot.pools > 1)
        return f"{subjects:,} {'seeds a version' if row['test'] == 'gate' else who} and {design}"


def _percent(power: float) -> str:
    return f"{min(power, 0.99):.0%}"
