"""One system's choices in one experiment, as integer codes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from errshape.data import UNKNOWN, Floats, Integers, Mask, sums_by
from errshape.data.packed import Packed

FOLDS = 400
"""Images are dealt into this many folds, which the jackknife leaves out in turn. A standard error
from F folds is itself uncertain by at most 1 / sqrt(2 F) of its size, so there must be many."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Items(Packed):
    """The stimuli of an experiment. An item is one image in one condition.

    Trials whose image is unknown share one item for each class and condition.
    """

    classes: tuple[str, ...]
    conditions: tuple[str, ...]
    images: pd.Index
    truth: Integers
    condition: Integers
    image: Integers
    fold: Integers
    """The same for an image in every condition; UNKNOWN where the image is."""

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def group(self) -> Integers:
        """Class and condition as one code: the items that are centred together."""
        return self.condition * len(self.classes) + self.truth

    def select(self, kept: Mask) -> "Items":
        return replace(
            self,
            truth=self.truth[kept],
            condition=self.condition[kept],
            image=self.image[kept],
            fold=self.fold[kept],
        )

    def to_frame(self, chosen: Any = slice(None)) -> pd.DataFrame:
        """The names of some items: ``condition``, ``image`` and ``truth``."""
        return pd.DataFrame(
            {
                "condition": np.array(self.conditions, object)[self.condition[chosen]],
                "image": self.images.take(self.image[chosen]),
                "truth": np.array(self.classes, object)[self.truth[chosen]],
            },
            dtype="str",
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Choices(Packed):
    """Entries that each stand for ``count`` like trials of one item.

    ``rival`` is the class that the true one was weighed against: the distractor or, where every
    class was on offer, the response. ``right`` and ``wrong`` are the shares of a trial that went
    to the true class and to the rival: 0 or 1 for a response, in between for probabilities, and
    both 0 for a trial that was unanswered or off the list.
    """

    experiment: str
    system: str
    design: Literal["two-choice", "many-class", "probabilities"]
    items: Items
    item: Integers
    rival: Integers
    subject: Integers
    right: Floats
    wrong: Floats
    count: Integers
    floored: bool = False
    """Whether probabilities of zero were raised to half of the least positive one."""

    def __len__(self) -> int:
        return len(self.item)

    @cached_property
    def trials(self) -> Floats:
        """Trials of each item. A row of probabilities is one trial."""
        if self.design != "probabilities":
            return sums_by(self.item, self.count, len(self.items))
        size = len(self.items.classes)
        tasks = sums_by(self.item * size + self.rival, self.count, len(self.items) * size)
        return tasks.reshape(-1, size).max(axis=1)

    @cached_property
    def seen(self) -> Mask:
        """The items with a known image that this system was shown."""
        return (self.trials > 0) & (self.items.image != UNKNOWN)

    @cached_property
    def classes_shown(self) -> Mask:
        return sums_by(self.items.truth, self.trials, len(self.items.classes)) > 0

    @cached_property
    def subjects(self) -> Integers:
        """The subjects' codes, those with the most trials first."""
        trials = sums_by(self.subject + 1, self.count)
        return np.argsort(-trials, kind="stable")[: np.count_nonzero(trials)] - 1

    @cached_property
    def regulars(self) -> Integers:
        """Those of `subjects` with at least a quarter of the trials of a typical trial's subject.

        Someone who left after a few trials adds them to the pool, and is no observer alone.
        """
        trials = sums_by(self.subject + 1, self.count)[self.subjects + 1]
        typical = trials[np.cumsum(trials) >= trials.sum() / 2][:1].sum()
        return self.subjects[trials >= typical / 4]

    @cached_property
    def answers_once(self) -> bool:
        """One observer with one answer an image, whose noise, if any, cannot be measured."""
        repeats = self.trials[self.seen]
        return len(self.regulars) == 1 and 2 * int(np.sum(repeats > 1)) < len(repeats)

    @cached_property
    def never_errs(self) -> bool:
        return bool((self.right == 1).all() and not self.wrong.any())

    @property
    def at_chance(self) -> bool:
        """Whether its answers are right less than half again, and 5 points more, than a guess."""
        truth, size = self.items.truth[self.item], len(self.items.classes)
        right = sums_by(truth, self.count * self.right, size)
        answered = right + sums_by(truth, self.count * self.wrong, size)
        if not answered.any():
            return False
        chance = 1 / (np.count_nonzero(answered) if self.design == "many-class" else 2)
        accuracy = np.mean(right[answered > 0] / answered[answered > 0])
        return chance < 1 and bool(accuracy < min(1.5 * chance, chance + 0.05))

    @property
    def kinds(self) -> Integers:
        """Item, rival and outcome as one code."""
        outcome = np.uint8(2) * (self.right > self.wrong) + (self.wrong > 0)
        return self.item * (4 * len(self.items.classes)) + (4 * self.rival + outcome)

    def take(self, entries: Any) -> "Choices":
        """Some of the entries, on the same items."""
        return replace(
            self,
            item=self.item[entries],
            rival=self.rival[entries],
            subject=self.subject[entries],
            right=self.right[entries],
            wrong=self.wrong[entries],
            count=self.count[entries],
        )

    def on(self, kept: Mask) -> "Choices":
        """The entries of some items, which are numbered afresh."""
        if kept.all():
            return self
        rest = self.take(np.flatnonzero(kept[self.item]))
        return replace(rest, items=self.items.select(kept), item=(np.cumsum(kept) - 1)[rest.item])

    def in_order(self) -> "Choices":
        """Sorted, so that the order of a table's rows cannot change a random split."""
        people = int(self.subject.max(initial=0)) + 2
        return self.take(np.argsort(self.kinds * people + self.subject, kind="stable"))

    def pooled(self) -> "Choices":
        """Neighbouring entries that differ only in their subject, merged."""
        changes = np.zeros(len(self), bool)
        changes[:1] = True
        for column in (self.item, self.rival, self.right, self.wrong):
            changes[1:] |= column[1:] != column[:-1]
        starts = np.flatnonzero(changes)
        return replace(self.take(starts), count=np.add.reduceat(self.count, starts))
