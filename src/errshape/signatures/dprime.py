"""Signatures of weighted choices, for many weightings at once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from errshape.data import Floats, Integers, sums_by
from errshape.data.codes import dense_codes
from errshape.signatures.choices import Choices, Items
from errshape.signatures.method import (
    BY_DISTRACTOR,
    CENTRED,
    OBJECT_LEVEL,
    SHARE_RIGHT,
    Convention,
    Method,
)

CAP = 5.0
WIDE_CAP = 20.0
"""For rates that are never exactly 0 or 1. A cap of 5 would flatten every accurate system."""
FEW_CELLS, MAX_CELLS = 2_000, 1_000_000
EQUAL_SIZES = 0.02
"""Trial counts whose standard deviation is within this share of their mean count as equal."""

Counts = tuple[Floats, Floats]
"""Right and wrong choices."""


def cell_count(items: Items, metric: str, convention: Convention) -> int:
    """The size of the largest table that a signature is made from."""
    size = len(items.classes)
    groups = len(items.conditions) * size
    if metric == SHARE_RIGHT:
        return len(items)
    if metric in BY_DISTRACTOR or convention == "brainscore":
        return max(len(items), groups) * size
    return {"O1": size, "O2": size * size}.get(metric, max(len(items), groups))


def cell_items(items: Items, metric: str) -> Integers:
    """The item of each cell of an image-level signature."""
    return np.arange(len(items)).repeat(len(items.classes) if metric in BY_DISTRACTOR else 1)


def saturation(choices: Choices, metric: str) -> float:
    """The expected share of cells that are all right, or all wrong, in half of the trials.

    Such a cell says only that its d' is extreme, and not how extreme.
    """
    if choices.design == "probabilities":
        return 0.0
    tally = Tally(choices, choices.count[:, None] * 1.0)
    if metric in OBJECT_LEVEL:
        right, wrong = tally.object_pairs()
    elif metric in BY_DISTRACTOR:
        right, wrong = tally.image_pairs()
    else:
        right, wrong = tally.counts(choices.item, len(choices.items))
    chance = 0.5 ** np.minimum(right, wrong)[right + wrong > 0]
    return float(chance.sum() / max(len(chance), 1))


def follows_size(choices: Choices, metric: str, method: Method) -> bool:
    """Whether the d' of a cell with few errors would tell how many trials stand behind it.

    No error in 500 trials gives a higher d' than none in 10. Two systems that were shown the same
    classes and images would share that pattern, however unlike they are.
    """
    if (
        not method.correct_sizes
        or method.convention != "author"
        or choices.design == "probabilities"
    ):
        return False
    classes = _unequal(sums_by(choices.items.truth, choices.trials))
    if choices.design == "two-choice":
        return classes and saturation(choices, "O2") > EQUAL_SIZES
    return classes or (metric not in OBJECT_LEVEL and _unequal(choices.trials[choices.seen]))


def _unequal(trials: Floats) -> bool:
    trials = trials[trials > 0]
    return len(trials) > 1 and bool(trials.std() > EQUAL_SIZES * trials.mean())


@dataclass(frozen=True, eq=False)
class Tally:
    """The choices counted under several weightings.

    Parameters
    ----------
    weights
        Shape (entries, B): how many of each entry's trials count, as in half of a split.
    less_size
        Take out of each rate's quantile what its number of trials alone would give.
    part, mixture
        A part for each entry, and an array (M, parts) of the parts that each of M samples
        takes. Signatures then come for M x B weightings, the samples varying slowest.
    """

    choices: Choices
    weights: Floats
    convention: Convention = "author"
    less_size: bool = False
    part: Integers | None = None
    mixture: Floats | None = None

    def signature(self, metric: str) -> Floats:
        """Shape (weightings, cells). O2 is its upper triangle; I2 is items x classes, flat."""
        with np.errstate(divide="ignore", invalid="ignore"):
            if metric == SHARE_RIGHT:
                values = self._centred(self.accuracy())
            elif self.convention == "brainscore":
                values = self._brainscore(metric)
            else:
                values = self._author(metric)
        return values.reshape(len(values), -1)

    def accuracy(self) -> Floats:
        """Shape (weightings, items)."""
        choices, size = self.choices, len(self._items)
        right = self._sum(choices.item, size, choices.right)
        with np.errstate(invalid="ignore"):
            return right / self._sum(choices.item, size, np.ones(len(choices)))

    def object_pairs(self) -> Counts:
        """Shape (weightings, classes, classes): the counts behind O2."""
        return self._pairs(self._truth, np.arange(self._size))

    def image_pairs(self) -> Counts:
        """Shape (weightings, items, classes): the counts behind I2."""
        return self._pairs(self.choices.item, self._items.truth)

    def _author(self, metric: str) -> Floats:
        if metric == "O2":
            return self._clipped(_both_ways(self._z(self.object_pairs())))
        if metric == "O1":
            hits = self._z(self._as_sample(self._truth, self._size))
            return self._clipped(hits + self._z(self._as_rival(np.zeros_like(self._truth), 1)))
        values = self._author_i2 if metric in BY_DISTRACTOR else self._author_i1
        return self._centred(values) if metric in CENTRED else values

    @cached_property
    def _author_i1(self) -> Floats:
        items, item = self._items, self.choices.item
        rejections = self._z(self._as_rival(items.condition[item], len(items.conditions)))
        return self._clipped(
            self._z(self._as_sample(item, len(items))) + rejections[:, items.group]
        )

    @cached_property
    def _author_i2(self) -> Floats:
        items, item = self._items, self.choices.item
        own = np.tile(np.arange(self._size), len(items.conditions))
        rejections = self._reversed(self._z(self._pairs(items.group[item], own)))
        return self._clipped(self._z(self.image_pairs()) + rejections)

    def _brainscore(self, metric: str) -> Floats:
        if metric in OBJECT_LEVEL:
            means = (_means(rate, self._items.truth, self._size) for rate in self._image_rates)
            hits = _quantile(*means)
            if metric == "O2":
                return self._clipped(_both_ways(hits))
            values = self._clipped(hits + hits.swapaxes(1, 2))
        else:
            values = self._brainscore_i2
            values = self._centred(values) if metric in CENTRED else values
        if "2" in metric:
            return values
        return np.nansum(values, axis=2) / np.isfinite(values).sum(axis=2)

    @cached_property
    def _brainscore_i2(self) -> Floats:
        groups = len(self._items.conditions) * self._size
        means = (_means(rate, self._items.group, groups) for rate in self._image_rates)
        return self._clipped(_quantile(*self._image_rates) + self._reversed(_quantile(*means)))

    @cached_property
    def _image_rates(self) -> Counts:
        return self._rates(self.image_pairs())

    @property
    def _items(self) -> Items:
        return self.choices.items

    @property
    def _size(self) -> int:
        return len(self._items.classes)

    @cached_property
    def _truth(self) -> Integers:
        return self._items.truth[self.choices.item]

    @property
    def _all_offered(self) -> bool:
        """By Luce's rule, a right answer among many classes is then a win over each of them."""
        return self.choices.design == "many-class"

    def _pairs(self, row: Integers, own: Integers) -> Counts:
        """Counts by row and rival. ``own`` is the true class of each row."""
        rows, size = len(own), self._size
        cell, rivals = row * size + self.choices.rival, np.arange(size) != own[:, None]
        wrong = self._sum(cell, rows * size, self.choices.wrong).reshape(-1, rows, size)
        if self._all_offered:
            right = self._sum(row, rows, self.choices.right)[..., None]
        else:
            right = self._sum(cell, rows * size, self.choices.right).reshape(wrong.shape)
        return right * rivals, wrong

    def _as_sample(self, row: Integers, rows: int) -> Counts:
        """Counts by row, summed over rivals."""
        right, wrong = self.counts(row, rows)
        return (right * (self._size - 1) if self._all_offered else right), wrong

    def _as_rival(self, condition: Integers, conditions: int) -> Counts:
        """Counts by condition and rival, summed over true classes."""
        size = self._size
        right, wrong = self.counts(condition * size + self.choices.rival, conditions * size)
        if self._all_offered:
            own = right.reshape(-1, conditions, size)
            right = (own.sum(axis=2, keepdims=True) - own).reshape(right.shape)
        return right, wrong

    def counts(self, cell: Integers, cells: int) -> Counts:
        """Shape (weightings, cells), given the cell of each entry."""
        right, wrong = self.choices.right, self.choices.wrong
        return self._sum(cell, cells, right), self._sum(cell, cells, wrong)

    def _sum(self, cell: Integers, cells: int, amounts: Floats) -> Floats:
        """Weighted sums of the entries' amounts, of shape (weightings, cells)."""
        parts = 1 if self.mixture is None else self.mixture.shape[1]
        if self.part is not None:
            cell = self.part * cells + cell
        if self.weights.shape[1] == 1:
            sums = sums_by(cell, amounts * self.weights[:, 0], parts * cells).reshape(parts, -1)
        else:
            from scipy.sparse import csc_array

            starts = np.arange(len(cell) + 1)
            sums = csc_array((amounts, cell, starts), (parts * cells, len(cell))) @ self.weights
            sums = sums.reshape(parts, cells, -1).swapaxes(1, 2).reshape(parts, -1)
        return (sums if self.mixture is None else self.mixture @ sums).reshape(-1, cells)

    def _rates(self, counts: Counts) -> Counts:
        right, wrong = counts
        total = right + wrong
        if self._all_offered or self.less_size:
            # Half a trial on each side: most cells hold no error, and would all sit at the cap.
            total = np.where(total > 0, total + 1, np.nan)
            return (right + 0.5) / total, (wrong + 0.5) / total
        return right / total, wrong / total

    def _z(self, counts: Counts) -> Floats:
        right, wrong = counts
        span = wrong.max(initial=0) + 1
        whole = self.choices.design != "probabilities" and span * right.max(initial=0) < 2**52
        if whole and right.size > FEW_CELLS:
            # The quantile is slow, and most cells share their two counts with many others.
            which, distinct = dense_codes((right * span + wrong).astype(np.int64).ravel())
            z = _quantile(*self._rates(np.divmod(distinct, span)))[which].reshape(right.shape)
        else:
            z = _quantile(*self._rates(counts))
        return z - _size_effect(z, counts[0] + counts[1]) if self.less_size else z

    def _reversed(self, by_group: Floats) -> Floats:
        """For each item and rival, the value of the opposite task in the item's condition."""
        tasks = by_group.reshape(len(by_group), -1, self._size, self._size).swapaxes(2, 3)
        return tasks[:, self._items.condition, self._items.truth]

    def _clipped(self, values: Floats) -> Floats:
        wide = self.choices.design != "two-choice" and self.convention == "author"
        cap = WIDE_CAP if wide else CAP
        return np.clip(values, -cap, cap, out=values)

    def _centred(self, values: Floats) -> Floats:
        groups, group = np.unique(self._items.group, return_inverse=True)
        return values - _means(values, group, len(groups))[:, group]


def _both_ways(hits: Floats) -> Floats:
    """For each pair of classes above the diagonal, the sum of its two directions."""
    size, flat = hits.shape[1], hits.reshape(len(hits), -1)
    first, second = np.nonzero(~np.tri(size, dtype=bool))
    return flat.take(first * size + second, axis=1) + flat.take(second * size + first, axis=1)


def _quantile(right: Floats, wrong: Floats) -> Floats:
    """The normal quantile of a rate, from its nearer tail, which keeps tiny probabilities."""
    return np.copysign(ndtri(np.minimum(right, wrong)), right - wrong)


def _size_effect(z: Floats, trials: Floats) -> Floats:
    """How ``z`` would follow the cells' trials if all cells had one error rate.

    That rate is the one which gives the observed mean. Where errors crowd into a few cells it is
    far below the mean error rate, and the other cells follow their trials the more.
    """
    from scipy.optimize import brentq

    def even(rate: float, trials: Floats) -> Floats:
        return -ndtri((rate * trials + 0.5) / (trials + 1))

    known = np.flatnonzero(trials > 0)
    if not len(known):
        return np.zeros_like(z)
    known = known[np.linspace(0, len(known) - 1, min(len(known), 5000)).astype(int)]
    sizes, mean = trials.take(known), z.take(known).mean()
    mean = np.clip(mean, even(1, sizes).mean(), even(0, sizes).mean())
    rate = brentq(lambda rate: even(rate, sizes).mean() - mean, 0, 1, xtol=1e-15)
    return even(rate, trials) - mean


def _means(values: Floats, group: Integers, groups: int) -> Floats:
    """Means over the items (axis 1) of each group, skipping missing cells."""
    order = np.argsort(group, kind="stable")
    present, starts = np.unique(group[order], return_index=True)
    values = values[:, order]
    known = ~np.isnan(values)
    sums = np.add.reduceat(np.where(known, values, 0), starts, axis=1)
    means = np.full((len(values), groups, *values.shape[2:]), np.nan)
    means[:, present] = sums / np.add.reduceat(known, starts, axis=1, dtype=np.int32)
    return means
