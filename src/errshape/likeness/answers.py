"""The items of one experiment, and every system's answers to them, as integer codes."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from errshape.data import UNKNOWN, Floats, Integers, Mask, sums_by
from errshape.data.packed import Packed
from errshape.likeness.tiles import Tiles

FOLDS = 32
"""Items are dealt into so many folds, whose spread gives the noise from items."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Items(Packed):
    """The items of one experiment. An item is one stimulus in one condition.

    The first ``shared`` were answered more than once. Each of the rest stands for all the other
    trials of one class, condition and fold, which nothing can be paired with. Tiles named ``by_``
    hold the shared items alone.
    """

    shared: int
    condition: Integers
    truth: Integers
    image: Integers
    options: Integers
    """How many answers were on offer; 0 where that is unknown."""
    fold: Integers
    group: Integers
    """Condition and class as one code. Where answers are no classes, the stratum."""
    mix: Integers
    """Condition, and class where there are any: what two sets of items are matched on."""
    stratum: Integers
    """Items of one stratum differ only in the stimulus: not in condition, truth or options."""
    copies: Floats | None = None
    """How many like items each row stands for. Only the `agreement_measures` allow for that."""

    def __len__(self) -> int:
        return len(self.fold)

    @cached_property
    def group_item(self) -> Integers:
        """An item of each group."""
        return np.unique(self.group, return_index=True)[1]

    @cached_property
    def all_by_condition(self) -> Tiles:
        return Tiles.of(self.condition, self.condition.max() + 1, self.copies)

    @cached_property
    def all_by_group(self) -> Tiles:
        return Tiles.of(self.group, self.group.max() + 1)

    @cached_property
    def all_by_fold_and_group(self) -> Tiles:
        groups = self.all_by_group.size
        return Tiles.of(self.fold * groups + self.group, FOLDS * groups)

    @cached_property
    def groups_by_condition(self) -> Tiles:
        return Tiles.of(self.condition[self.group_item], self.condition.max() + 1)

    @cached_property
    def by_fold(self) -> Tiles:
        return Tiles.of(self.fold[: self.shared], FOLDS)

    @cached_property
    def by_condition(self) -> Tiles:
        return Tiles.of(self.condition[: self.shared], self.condition.max() + 1, self.copies)

    @cached_property
    def by_condition_and_fold(self) -> Tiles:
        keys = self.condition * FOLDS + self.fold
        return Tiles.of(keys[: self.shared], (self.condition.max() + 1) * FOLDS, self.copies)

    @cached_property
    def by_stratum(self) -> Tiles:
        return Tiles.of(self.stratum[: self.shared], self.stratum.max() + 1)


@dataclass(frozen=True, eq=False, kw_only=True)
class Answers(Packed):
    """Every system's answers in one experiment: entries of ``count`` like trials, by system."""

    name: str
    conditions: tuple[str, ...]
    two_choice: Mask
    """Of each condition: whether a trial offered only two of three classes or more."""
    items: Items
    start: Integers
    """Where each system's entries begin, and where the last one's end."""
    observer: Integers
    """The subject's place among those of its system, or its panel's."""
    item: Integers
    response: Integers
    """A code among the labels, as `Items.truth` is. UNKNOWN where there was no answer."""
    count: Floats
    memory: dict[Any, Any] = field(default_factory=dict)

    @cached_property
    def item_sizes(self) -> Floats:
        """How many items each row of `Items` stands for, over all systems."""
        trials = sums_by(self.item, self.count, len(self.items))
        trials[: self.items.shared] = np.sign(trials[: self.items.shared])
        return trials

    @cached_property
    def group_sizes(self) -> Floats:
        """How many items each group holds, which is its weight in a mean."""
        return sums_by(self.items.group, self.item_sizes)

    @cached_property
    def blank(self) -> Mask:
        return self.response == UNKNOWN

    @cached_property
    def wrong(self) -> Mask:
        """The entries that were answered, and wrongly."""
        return (self.response != self.items.truth[self.item]) & ~self.blank

    def entries(self, system: int) -> slice:
        return slice(self.start[system], self.start[system + 1])

    def keeping(self, kept: Mask) -> "Answers":
        """Some of the entries, on the same items."""
        start = np.searchsorted(np.flatnonzero(kept), self.start)
        columns = ("observer", "item", "response", "count")
        own = {name: getattr(self, name)[kept] for name in columns}
        return replace(self, start=start, memory={}, **own)
