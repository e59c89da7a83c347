"""Some systems against some others in one experiment, and means over their pairs of answers.

An *observer* is a subject, or a system that has none. Tables have a row for each item and a column
for each observer, so one matrix product sums over the items for every two observers. `Pairs.mean`
turns such sums into a value for every two systems, with its noise from items and from subjects.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, wraps
from typing import Any, Protocol, TypeVar

import numpy as np
from scipy.sparse import coo_array

from errshape.data import Floats, Integers, Mask
from errshape.data.arrays import row_sums
from errshape.likeness.answers import FOLDS, Answers, Items
from errshape.parallel import stream
from errshape.signatures.method import MIN_IMAGES
from errshape.signatures.overlap import MIN_SHARE
from errshape.uncertainty import IMAGES
from errshape.uncertainty.estimates import SUBJECTS, TRIALS, Estimates

# Larger tables are in single precision, which halves the time, if that holds their counts.
LARGE = 50_000


class _Remembers(Protocol):
    @property
    def memory(self) -> dict[Any, Any]: ...


Owner = TypeVar("Owner", bound=_Remembers)
Result = TypeVar("Result")


def once(function: Callable[[Owner], Result]) -> Callable[[Owner], Result]:
    """Keep a function's result with its argument, since several measures need the same sums."""

    @wraps(function)
    def remembered(owner: Owner) -> Result:
        if function not in owner.memory:
            owner.memory[function] = function(owner)
        return owner.memory[function]

    return remembered


def ratio(part: Floats | Mask | float, whole: Floats | Integers) -> Floats:
    """Zero where the whole is."""
    return np.asarray(part / np.where(whole > 1e-30, whole, np.inf))


@dataclass(frozen=True, eq=False)
class Side:
    """Some systems' answers as tables, with ``observers`` columns for each system.

    A system's answers to one item weigh 1 in all, however many there are. With ``halved``, its
    votes are dealt at random to two observers.
    """

    answers: Answers
    systems: Integers
    observers: int
    halved: bool = False
    memory: dict[Any, Any] = field(default_factory=dict)

    @cached_property
    def entries(self) -> tuple[Integers | slice, Integers, Floats]:
        """Places among the experiment's entries, each with its column and its trials."""
        start, stop = self.answers.start[self.systems], self.answers.start[self.systems + 1]
        entry: Integers | slice = slice(start[0], stop[-1])
        if not np.array_equal(start[1:], stop[:-1]):
            entry = np.concatenate([np.arange(*ends) for ends in zip(start, stop, strict=True)])
        first = np.arange(len(self.systems), dtype=np.int32) * self.observers
        column = np.repeat(first, stop - start) + self.answers.observer[entry]
        cells = len(self.answers.items) * len(self.systems) * self.observers
        count = self.answers.count[entry]
        if cells > LARGE and np.array_equal(single := count.astype(np.float32), count):
            count = single
        if not self.halved:
            return entry, column, count
        half = stream(0, "votes").binomial(count.astype(np.int64), 0.5)
        twice = np.tile(np.arange(start[0], stop[0]), 2)
        return twice, np.append(column, column + 1), np.append(half, count - half)

    def table(
        self, rows: Integers, size: int, kept: Mask | None = None, weights: Floats | None = None
    ) -> Floats:
        """Trials by observer, and by the row that ``rows`` gives each of the ``kept`` entries."""
        entry, column, count = self.entries
        rows, count = rows[entry], count if weights is None else weights
        if kept is not None:
            own = np.flatnonzero(kept[entry])
            rows, column, count = rows[own], column[own], count[own]
        shape = size, len(self.systems) * self.observers
        return np.asarray(coo_array((count, (rows, column)), shape).toarray())

    def answer_weights(self) -> Floats:
        """The weight of each entry that was answered."""
        entry, column, count = self.entries
        if self.is_plain:
            return count
        return count * self._unit(self._answered)[self.answers.item[entry], column]

    def pooled(self, table: Floats) -> Floats:
        """A table's columns added up by system."""
        if self.observers == 1:
            return table
        return row_sums(table.reshape(*table.shape[:-1], len(self.systems), self.observers))

    def spread(self, table: Floats) -> Floats:
        """A column for each system, repeated for its observers."""
        return table if self.observers == 1 else np.repeat(table, self.observers, axis=-1)

    @cached_property
    def trials(self) -> Floats:
        return self.table(self.answers.item, len(self.answers.items))

    @cached_property
    def is_plain(self) -> bool:
        """Whether each shared item has one answer or none, so that trials need no weights."""
        tables = [table[: self.answers.items.shared] for table in (self.trials, self._answered)]
        return self.observers == 1 and all(((each == 0) | (each == 1)).all() for each in tables)

    @cached_property
    def shown(self) -> Floats:
        """The weight of each observer's trials."""
        return self._weighed(self.trials, self.trials)

    @cached_property
    def coverage(self) -> tuple[Floats, Integers]:
        """Which shared items each system was shown, and how many of them two of its observers."""
        trials = self.trials[: self.answers.items.shared]
        if self.is_plain:
            return trials, np.zeros(len(self.systems), int)
        observers = self.pooled(np.sign(trials))
        return np.sign(observers), np.sum(observers > 1, axis=0)

    @cached_property
    def stimuli(self) -> Floats:
        """How many items each system was shown in each condition."""
        return self.answers.items.all_by_condition.sums(self.pooled(self.shown))

    @cached_property
    def right(self) -> Floats:
        """The part of `shown` that was answered rightly."""
        return self._weighed(self._answered - self._wrong, self.trials)

    @cached_property
    def has_blanks(self) -> bool:
        return bool(self.answers.blank[self.entries[0]].any())

    @cached_property
    def blank(self) -> Floats:
        """The unanswered trials."""
        return self.table(self.answers.item, len(self.answers.items), self.answers.blank)

    @cached_property
    def answered(self) -> Floats:
        """As `shown`, where the unanswered trials are left out."""
        return self._weighed(self._answered, self._answered) if self.has_blanks else self.shown

    @cached_property
    def wrong(self) -> Floats:
        """The part of `answered` that is wrong."""
        return self._weighed(self._wrong, self._answered)

    @cached_property
    def _answered(self) -> Floats:
        return self.trials - self.blank if self.has_blanks else self.trials

    @cached_property
    def _wrong(self) -> Floats:
        return self.table(self.answers.item, len(self.answers.items), self.answers.wrong)

    def _weighed(self, table: Floats, trials: Floats) -> Floats:
        return table if self.is_plain else table * self._unit(trials)

    def _unit(self, trials: Floats) -> Floats:
        """What one of these trials weighs."""
        unit = self.spread(ratio(1, self.pooled(trials)))
        # These rows hold many items of one trial each.
        unit[self.answers.items.shared :] = 1
        return unit


@dataclass(frozen=True, eq=False)
class Pairs:
    """Every system of one side with every system of another. Values have that shape.

    A system that meets itself stands for its subjects: each is paired with each of the others.
    """

    first: Side
    second: Side
    memory: dict[Any, Any] = field(default_factory=dict)

    @property
    def items(self) -> Items:
        return self.first.answers.items

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.first.systems), len(self.second.systems)

    def by_fold(self, left: Floats, right: Floats) -> Floats:
        """Sums over the items of two tables' products, of shape (folds, observers, observers)."""
        return self.items.by_fold.products(left, right)

    def by_condition_and_fold(self, left: Floats, right: Floats) -> Floats:
        """The same, with the conditions on a first axis."""
        sums = self.items.by_condition_and_fold.products(left, right)
        return sums.reshape(-1, FOLDS, *sums.shape[1:])

    def summed(self, values: Floats) -> Floats:
        """Values for pairs of observers, added up for pairs of systems."""
        return self._apart(values).sum(axis=(-3, -1), dtype=float)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Values for pairs of systems, repeated for their observers."""
        return self.second.spread(self.first.spread(values.swapaxes(-1, -2)).swapaxes(-1, -2))

    def listed(self, values: Floats, *, apart: bool = False) -> Floats:
        """For each two systems, all their observers' values along one first axis.

        With ``apart``, those of an observer with itself are 0.
        """
        values = self._apart(values) if apart else self._by_system(values)
        return np.moveaxis(values, (-4, -2), (-2, -1)).reshape(-1, *self.shape)

    def total(self, left: Floats, right: Floats) -> Floats:
        """For each two systems, the sum over the items of two tables' products."""
        shared = self.items.shared
        return self.summed(left[:shared].T @ right[:shared])

    def mean(self, sums: Floats, weights: Floats) -> Estimates:
        """The ratio of two totals, from their parts by fold and pair of observers.

        The noise is the two-way cluster-robust variance (Cameron, Gelbach and Miller 2011), with
        folds of items and subjects as the clusters. A cluster with a share h of the weight has its
        deviation divided by sqrt(1 - h), since it has pulled the mean towards itself.
        """
        sums, weights = (np.moveaxis(self._apart(each), -5, 0) for each in (sums, weights))
        by_observers = weights.sum(axis=0)
        whole = by_observers.sum(axis=(-3, -1), dtype=float)
        value = ratio(sums.sum(axis=0, dtype=float).sum(axis=(-3, -1)), whole)
        inverse = ratio(1, whole).astype(np.float32)
        scores = sums - value.astype(np.float32)[..., None, :, None] * weights
        scores *= inverse[..., None, :, None]
        by_fold, held = _over_observers(scores), _over_observers(weights) * inverse
        moves = {IMAGES: by_fold / np.sqrt(np.maximum(1 - held, 0.25))}
        for at, (side, own, other) in enumerate([(self.first, -3, -1), (self.second, -1, -3)]):
            if side.observers > 1 and not side.halved:
                cells, share = (_by_subject(each, own, other) for each in (scores, by_observers))
                share = (share * inverse)[:, None]
                # What all subjects have in common on a fold is the items' doing.
                cells = (cells - share * by_fold) * self._leverage(share)
                moves[SUBJECTS[at]] = cells.sum(axis=1)
                moves[TRIALS[at]] = cells.reshape(-1, *value.shape)
        if self.itself.any() and SUBJECTS[1] in moves and self.first is self.second:
            # A system's own subjects stand on both sides.
            for first, second in (SUBJECTS, TRIALS):
                moves[first] = moves[first] + moves[second] * self.itself
                moves[second] = moves[second] * ~self.itself
        return Estimates(np.where(whole > 1e-12, value, np.nan), moves)

    @cached_property
    def itself(self) -> Mask:
        """Where a system meets itself."""
        return self.first.systems[:, None] == self.second.systems

    @cached_property
    def shared_items(self) -> Floats:
        """How many items both systems were shown; for a system with itself, two of its subjects."""
        (one, repeated), (other, _) = self.first.coverage, self.second.coverage
        both = self.items.by_condition.weighed(one).T @ other
        return np.where(self.itself, repeated[:, None], both).astype(float)

    @cached_property
    def paired(self) -> Mask:
        """The pairs that share enough items to be compared on them, by the rule of `overlap`."""
        one, other = self.first.stimuli, self.second.stimuli
        own, theirs = one.T @ (other > 0), (one > 0).T @ other
        enough = np.maximum(MIN_IMAGES, MIN_SHARE * np.minimum(own, theirs) * ~self.itself)
        shared = self.shared_items
        return (shared > 1) & (shared + 0.5 >= np.minimum(np.maximum(own, theirs), enough))

    @cached_property
    def comparable(self) -> Mask:
        """The pairs of different observers whose systems are `paired`."""
        paired = self.spread(self.paired)
        return paired if self._others is None else paired & (self._others > 0).reshape(paired.shape)

    @cached_property
    def _others(self) -> Floats | None:
        """0 where an observer meets itself, and 1 elsewhere."""
        if self.first.observers == 1 or not self.itself.any():
            return None
        same = np.eye(self.first.observers, self.second.observers)
        return (1 - self.itself[:, None, :, None] * same[:, None, :]).astype(np.float32)

    def _by_system(self, values: Floats) -> Floats:
        """With an axis for the systems and one for their observers, on both sides."""
        shape = self.shape[0], self.first.observers, self.shape[1], self.second.observers
        return values.reshape(*values.shape[:-2], *shape)

    def _apart(self, values: Floats) -> Floats:
        values = self._by_system(values)
        return values if self._others is None else values * self._others

    def _leverage(self, share: Floats) -> Floats:
        # Among a system's own subjects, each stands on both sides, as in any U-statistic.
        twice = ratio(1 - share, 1 - 2 * share - 1e-4)
        return ratio(np.where(self.itself, twice, 1), np.sqrt(np.maximum(1 - share - 1e-5, 0)))


def _over_observers(values: Floats) -> Floats:
    if values.shape[-3] == values.shape[-1] == 1:
        return values[..., 0, :, 0]
    return values.sum(axis=(-3, -1))


def _by_subject(values: Floats, own: int, other: int) -> Floats:
    """Summed over the other side's observers, with this side's on the first axis."""
    summed = values.sum(axis=other, keepdims=True)
    return np.moveaxis(summed, (own, other), (0, 1))[:, 0]
