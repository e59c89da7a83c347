"""Are two systems wrong as often? Their difference in accuracy, on shared items where they can be.

An unanswered trial is wrong. Within an experiment every item counts equally.
"""

from dataclasses import dataclass

import numpy as np

from errshape.data import Floats
from errshape.likeness.answers import FOLDS
from errshape.likeness.measure import Batch, Compared
from errshape.likeness.pairs import Pairs, Side, once, ratio
from errshape.likeness.tiles import Tiles
from errshape.uncertainty import IMAGES
from errshape.uncertainty.estimates import Estimates, average, either


@dataclass(frozen=True, eq=False)
class _Gap:
    """One experiment's difference, with the first side's accuracy and the exact item variance."""

    estimates: Estimates
    first: Floats
    variance: Floats


def accuracy_difference(batch: Batch) -> Compared:
    """The first system's accuracy less the second's."""
    if not batch.experiments:
        return Compared.undefined(batch, "no_shared_conditions")
    gaps = [_gap(pairs) for pairs in batch.experiments]
    defined = np.isfinite([gap.estimates.value for gap in gaps])
    weight = ratio(defined, defined.sum(axis=0))
    mean, dof = average([gap.estimates for gap in gaps]), None
    own, theirs = (
        np.array([_trials(pairs, side) for pairs in batch.experiments]) for side in (0, 1)
    )
    if not batch.coded.recurring:
        # Folds give the variance only to within a quarter, and here it is known exactly.
        exact = (weight**2 * [gap.variance for gap in gaps]).sum(axis=0)
        mean = mean.widened(np.sqrt(ratio(exact, mean.variance(IMAGES))), IMAGES)
        mean = mean.at_least(exact * (1 - 1e-6), IMAGES)
        stimuli = sum(
            pairs.first.stimuli.T @ (pairs.second.stimuli > 0) for pairs in batch.experiments
        )
        shared = sum(pairs.shared_items * pairs.paired for pairs in batch.experiments)
        dof = np.maximum(np.where(batch.paired, shared, stimuli) - 1, 1)
    # One more disagreement each way (Agresti and Min 2005), lest a few of them look certain.
    mean = mean.allowing((ratio(weight, own) ** 2 + ratio(weight, theirs) ** 2).sum(axis=0))
    first = (weight * np.nan_to_num([gap.first for gap in gaps])).sum(axis=0)
    columns = {
        "accuracy_system": np.where(defined.any(axis=0), first, np.nan),
        "accuracy_other": first - mean.value,
        "items": np.sum([pairs.shared_items * pairs.paired for pairs in batch.experiments], axis=0),
        "experiments": defined.sum(axis=0),
    }
    return Compared(mean, {"no_shared_conditions": True}, columns, dof=dof)


def _gap(pairs: Pairs) -> _Gap:
    paired = pairs.paired | pairs.itself
    if paired.all() and pairs.items.shared:
        return _on_shared_items(pairs)
    apart = _on_own_items(pairs)
    if not pairs.paired.any():
        return apart
    shared = _on_shared_items(pairs)
    return _Gap(
        either(paired, shared.estimates, apart.estimates),
        np.where(paired, shared.first, apart.first),
        np.where(paired, shared.variance, apart.variance),
    )


def _on_shared_items(pairs: Pairs) -> _Gap:
    one, other = pairs.first, pairs.second
    both = pairs.by_condition_and_fold(one.shown, other.shown)
    own = pairs.by_condition_and_fold(one.right, other.shown)
    gaps = pairs.mean(own - pairs.by_condition_and_fold(one.shown, other.right), both)
    items = pairs.summed(both.sum(axis=1))
    total = items.sum(axis=0)

    x, m, y, n = (s.pooled(table) for s in (one, other) for table in (s.right, s.shown))
    products = pairs.items.by_condition.products
    squares = products(x * x, n) - 2 * products(x, y) + products(m, y * y)
    spread = (squares - items * np.nan_to_num(gaps.value) ** 2) * ratio(items, items - 1)
    return _Gap(
        gaps.weighted_sum(ratio(items, total)).where(total > 0),
        ratio(pairs.summed(own.sum(axis=(0, 1))), total),
        ratio(np.maximum(spread, 0).sum(axis=0), total**2),
    )


def _on_own_items(pairs: Pairs) -> _Gap:
    """Each side on its own items, at one mix of the conditions and classes that both saw."""
    (x, share, x_noise), (y, their_share, y_noise) = map(_by_group, (pairs.first, pairs.second))
    items = pairs.items
    size = np.bincount(items.mix, pairs.first.answers.item_sizes)[:, None]
    weights = np.broadcast_to(
        share.T @ (size * their_share) / FOLDS, (FOLDS, *x.shape[2:], y.shape[2])
    )
    own = x.swapaxes(1, 2) @ (size * their_share)
    gaps = pairs.mean(own - (size * share).T @ y, weights)
    total = pairs.summed(weights.sum(axis=0))
    has, their_has = pairs.first.pooled(share), pairs.second.pooled(their_share)
    variance = (size**2 * x_noise).T @ their_has + has.T @ (size**2 * y_noise)
    return _Gap(gaps, ratio(pairs.summed(own.sum(axis=0)), total), ratio(variance, total**2))


@once
def _by_group(side: Side) -> tuple[Floats, Floats, Floats]:
    """Accuracy in parts by fold, group and observer; the observers' shares; and its variance."""
    items = side.answers.items
    groups = Tiles.of(items.mix, items.mix.max() + 1)
    by_fold = Tiles.of(items.fold * groups.size + items.mix, FOLDS * groups.size)
    shown, right = (
        by_fold.sums(table).reshape(FOLDS, -1, table.shape[1]).astype(float)
        for table in (side.shown, side.right)
    )
    size, hits = side.pooled(shown.sum(axis=0)), side.pooled(right.sum(axis=0))
    share = ratio(shown.sum(axis=0), side.spread(size))
    # Conditions are fixed, so a fold that holds more of a hard one is no noise.
    first = np.unique(items.mix, return_index=True)[1]
    conditions = Tiles.of(items.condition[first], items.condition.max() + 1)
    in_all = conditions.sums(size)[conditions.key]
    usual = ratio(conditions.sums(hits)[conditions.key], in_all)
    parts = ratio(right - shown * side.spread(usual), side.spread(size))
    parts += share * side.spread(usual) / FOLDS

    squares = side.pooled(side.right).copy()
    squares[: items.shared] **= 2
    spread = groups.sums(squares) - 2 * usual * hits + usual**2 * size
    return parts, share, ratio(np.maximum(spread, 0) * ratio(in_all, in_all - 1), size**2)


def _trials(pairs: Pairs, side: int) -> Floats:
    """One side's trials in each comparison."""
    own = (pairs.first, pairs.second)[side]
    trials = own.pooled(own.trials.sum(axis=0, dtype=float))
    each = ratio(trials, own.stimuli.sum(axis=0))
    trials, each = (v[:, None] if side == 0 else v for v in (trials, each))
    return np.where(pairs.paired, pairs.shared_items * each, trials)
