"""Error consistency and its two companions, as Geirhos et al. (2020, 2021) define them.

A *cell* is two observers in one condition. Each measure is a mean over cells: first over the pairs
of observers, then over conditions, then over experiments.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from errshape.data import Floats, Mask
from errshape.likeness.kappa_floor import chance_variance
from errshape.likeness.measure import Batch, Compared, Likeness
from errshape.likeness.pairs import Pairs, Side, once, ratio
from errshape.signatures.method import MIN_IMAGES
from errshape.uncertainty import IMAGES
from errshape.uncertainty.estimates import Estimates, average

ENOUGH_TRIALS = 100
"""A cell with fewer is thin. Its own kappa would run low, so the thin cells share one."""
TINY = 1e-7

Terms = tuple[Floats, Floats]
"""Each cell's weight, and its value times its trials, in parts by fold (the delta method)."""


@dataclass(frozen=True, eq=False)
class Cells:
    """Counts of shape (means, conditions of a mean, folds, observers, observers)."""

    pairs: Pairs
    published: bool
    trials: Floats
    first: Floats
    second: Floats
    both: Floats
    """The trials that the first got right, that the second did, and that both did."""
    constant: Mask
    """The cells with an observer who had many trials there, and got all right or all wrong."""

    @classmethod
    def of(cls, pairs: Pairs, *, published: bool = False, by_condition: bool = False) -> "Cells":
        """An unanswered trial is wrong, but shared blanks are no agreement unless ``published``."""
        sides = pairs.first, pairs.second
        counts = list(_counts(pairs))
        if not published and all(side.has_blanks for side in sides):
            counts[0] = counts[0] - _shared_blanks(pairs, counts[0].sum(axis=1, keepdims=True))
        first, second = map(_is_constant, sides)
        arrays = [*counts, first[:, None, :, None] | second[:, None, None, :]]
        return cls(pairs, published, *(np.expand_dims(each, int(by_condition)) for each in arrays))

    @cached_property
    def size(self) -> Floats:
        """The trials of each cell that counts. One trial cannot tell agreement from accuracy."""
        size = self.trials.sum(axis=2, keepdims=True)
        return size * (size > 1) * self.pairs.comparable

    @cached_property
    def accuracies(self) -> list[Floats]:
        return [ratio(n.sum(axis=2, keepdims=True), self.size) for n in (self.first, self.second)]

    @cached_property
    def thin(self) -> Mask:
        several = self.by_systems(np.sign(self.size)) / self._twice > 1
        return (self.size < ENOUGH_TRIALS) & several

    @cached_property
    def differing(self) -> Floats:
        """The trials that only one of the two got right."""
        return self.first + self.second - 2 * self.both

    def weights(self, counted: Mask | bool = True) -> Floats:
        """Cells, and then conditions, count alike once they have enough trials."""
        weight = np.minimum(self.size / ENOUGH_TRIALS, 1) * counted
        return weight / np.maximum(self._in_condition(weight) / self._twice, 1)

    def mean(self, weight: Floats, terms: Floats) -> Estimates:
        """The weighted mean over cells of their sums ``terms`` per trial, for each of the means."""
        unit = ratio(weight, self.size).astype(self.trials.dtype)
        sums, trials = terms * unit, self.trials * unit
        if sums.shape[1] > 1:
            # Conditions are fixed, so their differences are no noise.
            total = sums.sum(axis=2, keepdims=True)
            own = ratio(self._in_condition(total), self._in_condition(weight))
            sums -= trials * (own - ratio(self.by_systems(total), self.by_systems(weight)))
        return self.pairs.mean(sums.sum(axis=1), trials.sum(axis=1))

    def by_systems(self, values: Floats) -> Floats:
        """For each cell, the sum over all the cells of its two systems."""
        return self._in_condition(values).sum(axis=1, keepdims=True)

    def _in_condition(self, values: Floats) -> Floats:
        return self.pairs.spread(self.pairs.summed(values)).astype(self.trials.dtype)

    @cached_property
    def _twice(self) -> Floats:
        """Two subjects of one system meet in both orders."""
        return self.pairs.spread(1 + self.pairs.itself).astype(np.float32)


def kappa(cells: Cells) -> Terms:
    """Cohen's kappa on right and wrong: agreement beyond chance, over disagreement by chance.

    There is none against an observer who is always right or always wrong, though the published
    leaderboard counts it as 0.
    """
    size, (p, q) = cells.size, cells.accuracies
    # Accuracies that come from n trials themselves hide 1/n of a covariance.
    twice = (2 + 2 * ratio(cells.thin, size - 1)).astype(size.dtype)
    beyond = twice * (cells.both - q * cells.first - p * cells.second + p * q * cells.trials)
    by_chance = cells.differing + beyond
    rates = [ratio(each.sum(axis=2, keepdims=True), size) for each in (beyond, by_chance)]

    pooled = cells.thin & ~cells.constant
    varied = (np.minimum(p, q) > TINY) & (np.maximum(p, q) < 1 - TINY) | cells.published
    counted = np.where(pooled, cells.by_systems(pooled * varied * size) > 0, varied)
    weight = cells.weights(counted & (pooled | (rates[1] > TINY)))
    share = ratio(weight * pooled, cells.by_systems(weight * pooled))
    above, below = (np.where(pooled, cells.by_systems(share * rate), rate) for rate in rates)
    inverse = ratio(below > TINY, below).astype(size.dtype)
    value = above * inverse
    return weight * (below > TINY), value * cells.trials + (beyond - value * by_chance) * inverse


def observed_consistency(cells: Cells) -> Terms:
    """The share of trials on which both were right or both wrong."""
    return cells.weights(), cells.trials - cells.differing


def squared_accuracy_difference(cells: Cells) -> Terms:
    """Thin cells have the sampling variance of their difference taken off."""
    gap = cells.accuracies[0] - cells.accuracies[1]
    away = cells.first - cells.second - gap * cells.trials
    spread = cells.differing - 2 * gap * away - gap**2 * cells.trials
    terms = gap**2 * cells.trials + 2 * gap * away - ratio(cells.thin, cells.size - 1) * spread
    return cells.weights(), terms


def over_experiments(
    statistic: Callable[[Cells], Terms], batch: Batch, *, published: bool = False
) -> Compared:
    """A mean over cells. Both saw the ``items``, and a share of the cells is ``left_out``."""
    shared = sum((pairs.shared_items for pairs in batch.experiments), np.zeros(batch.shape))
    if not batch.paired_experiments:
        return replace(Compared.undefined(batch, "no_shared_items"), columns={"items": shared})
    parts, counts = [], []
    for pairs in batch.paired_experiments:
        cells = Cells.of(pairs, published=published)
        weight, terms = statistic(cells)
        mean = cells.mean(weight, terms)
        mean = _with_floor(cells, mean) if statistic is kappa else mean
        parts.append(mean.weighted_sum(np.ones((1, 1, 1))))
        counts.append([pairs.summed(np.sum(n > 0, axis=(0, 1, 2))) for n in (weight, cells.size)])
    counted, every = np.sum(counts, axis=0)
    columns = {
        "items": shared,
        "experiments": np.isfinite([part.value for part in parts]).sum(axis=0),
        "left_out": ratio(every - counted, every),
    }
    return Compared(average(parts), {"no_shared_items": ~batch.paired, "constant": True}, columns)


def observer_kappas(batch: Batch) -> Floats:
    """Error consistency by system, its observer, and the observer of a lone second system."""
    found = []
    for pairs in batch.paired_experiments:
        cells = Cells.of(pairs)
        weight, terms = kappa(cells)
        sums = ratio(weight * terms.sum(axis=2, keepdims=True), cells.size).sum(axis=(0, 1, 2))
        weight, shared = weight.sum(axis=(0, 1, 2)), cells.size.sum(axis=(0, 1, 2))
        # A kappa on a handful of items can be anything, and these have no interval.
        enough = (weight > 0) & (shared >= min(MIN_IMAGES, shared.max()))
        found.append(Estimates(np.clip(ratio(sums, weight), -1, 1)).where(enough))
    if not found:
        return np.zeros((0, 0, 0))
    mean = average(found).value
    return mean.reshape(len(batch.first), -1, mean.shape[1])


mean_kappa = partial(over_experiments, kappa)


def kappa_by_condition(pairs: Pairs) -> Estimates:
    cells = Cells.of(pairs, by_condition=True)
    return _with_floor(cells, cells.mean(*kappa(cells)))


def _with_floor(cells: Cells, kappas: Estimates) -> Estimates:
    """With no less noise than unrelated errors would give, as far as kappa is short of 1."""
    pairs = cells.pairs
    degrees = pairs.summed(np.maximum(cells.size - 1, 0)).reshape(-1, *pairs.shape) / 2
    least = chance_variance(pairs, degrees, ENOUGH_TRIALS, by_condition=len(cells.size) > 1)
    return kappas.at_least(least * (1 - np.clip(kappas.value, 0, 1) ** 2), IMAGES)


def agreement_measures(*, published: bool = False) -> dict[str, Likeness]:
    """Error consistency and its two companions, by name."""
    statistics = {
        "error_consistency": kappa,
        "observed_consistency": observed_consistency,
        "accuracy_difference": squared_accuracy_difference,
    }
    return {
        name: Likeness(partial(over_experiments, statistic, published=published))
        for name, statistic in statistics.items()
    }


@once
def _counts(pairs: Pairs) -> list[Floats]:
    one, other = _on_shown(pairs.first), _on_shown(pairs.second)
    places = (0, 0), (1, 0), (0, 1), (1, 1)
    return [pairs.by_condition_and_fold(one[left], other[right]) for left, right in places]


def _shared_blanks(pairs: Pairs, trials: Floats) -> Floats:
    """The trials that both left blank, less as many as independent blanks would give."""
    one, other = (ratio(side.blank, side.trials) for side in (pairs.first, pairs.second))
    both = pairs.by_condition_and_fold(one, other)
    joint, products = both.sum(axis=1, keepdims=True), pairs.items.by_condition.products
    first = products(one, _on_shown(pairs.second)[0])[:, None] - joint
    second = products(_on_shown(pairs.first)[0], other)[:, None] - joint
    # In a 2 x 2 table without association, one cell follows from the other three.
    expected = ratio(first * second, trials - first - second - joint)
    return both * ratio(np.maximum(joint - expected, 0), joint)


@once
def _is_constant(side: Side) -> Mask:
    """By condition and observer: whether it had many trials, and got all right or all wrong."""
    trials, hits = map(side.answers.items.by_condition.sums, _on_shown(side))
    return (trials >= MIN_IMAGES) & ((hits == 0) | (hits == trials))


@once
def _on_shown(side: Side) -> tuple[Floats, Floats]:
    """Which items each observer was shown, and its share right on each."""
    if side.is_plain:
        return side.trials, side.right
    return np.sign(side.trials), ratio(side.right, side.shown)
