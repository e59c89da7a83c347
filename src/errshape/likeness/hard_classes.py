"""Are the same classes hard? ``class_likeness``.

r(a, b) is the tetrachoric correlation of a's error on one item with b's on another item of the
same class and condition. The likeness is r(a, b) / sqrt(r(a, a) r(b, b)). It needs no shared items.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from errshape.choice.pattern import mantel_variance
from errshape.data import Floats, Integers
from errshape.likeness.answers import FOLDS
from errshape.likeness.coded import MOST_OBSERVERS, Coded
from errshape.likeness.measure import Batch, Compared, Yardsticks, root_ceiling
from errshape.likeness.pairs import Pairs, Side, once, ratio
from errshape.likeness.tetrachoric import Rates, tetrachoric
from errshape.uncertainty import IMAGES, LEVEL, Estimate
from errshape.uncertainty.estimates import Estimates, average

FEWEST_CLASSES = 3


@dataclass(frozen=True, eq=False)
class _Hardness:
    """How hard each observer finds each group of items. Groups are rows, observers columns."""

    share: Floats
    """The observer's share of its system's answers; 0 where it has under two items."""
    excess: Floats
    """Its error rate, less that of all its classes in the condition."""
    moves: Floats
    """How far each fold moves that rate."""
    noise: Floats
    """The variance that sampling adds to the excess."""
    residuals: Floats
    """By item, scaled so that their products are the noise that two observers share."""
    rate: Floats
    items: Floats
    """By condition: the error rate, and the number of items that it comes from."""


@dataclass(frozen=True, eq=False)
class ClassTerms:
    """One experiment's covariance between classes, and the correlations that follow from it."""

    covariance: Estimates
    cross: Estimates
    own: Estimates
    theirs: Estimates
    groups: Floats
    """How many classes both sides have, by condition."""
    effective: Floats
    """As many classes of one size would tell as much (Kish's effective number)."""


def class_likeness(batch: Batch) -> Compared:
    if not batch.experiments:
        return Compared.undefined(batch, "no_shared_conditions")
    terms = [class_terms(pairs) for pairs in batch.experiments]
    used = [(each.groups >= 2).any(axis=0) & np.isfinite(each.cross.value) for each in terms]
    cross, own, theirs = (
        average([getattr(each, name).where(mask) for each, mask in zip(terms, used, strict=True)])
        for name in ("cross", "own", "theirs")
    )
    groups = np.concatenate([each.groups for each in terms])
    enough = groups.max(axis=0) >= FEWEST_CLASSES
    # A ratio means nothing where its denominator could be zero.
    clear = [r.value > ndtri(1 - LEVEL) * np.sqrt(r.variance(IMAGES)) + 1e-6 for r in (own, theirs)]
    reasons = {
        "no_shared_conditions": ~np.any([_meet(pairs) for pairs in batch.experiments], axis=0),
        "few_classes": max(p.items.groups_by_condition.counts.max() for p in batch.experiments) < 3,
        "few_items": ~enough,
        "few_errors": ~np.any(used, axis=0),
        "no_pattern": True,
    }
    return Compared(
        (cross / (own * theirs).sqrt()).where(enough & clear[0] & clear[1]),
        reasons,
        {"experiments": np.sum(used, axis=0)},
        mantel=_mantel(batch, np.concatenate([each.effective for each in terms])),
    )


def class_yardsticks(coded: Coded, system: int, among_subjects: Estimate) -> Yardsticks:
    """Votes and panels do not say which answers are one subject's, and so have none."""
    if not 1 < len(coded.subjects[system]) <= MOST_OBSERVERS:
        return Yardsticks(ceiling=1.0)
    return root_ceiling(coded, system, among_subjects)


@once
def class_terms(pairs: Pairs) -> ClassTerms:
    one, other = _hardness(pairs.first), _hardness(pairs.second)
    size = pairs.first.answers.group_sizes[:, None].astype(np.float32)
    weights = one.share.T @ (size * other.share) / FOLDS
    weights = np.broadcast_to(weights, (FOLDS, *weights.shape))

    x, y = one.share * one.excess, other.share * other.excess
    shared = pairs.items.shared
    cross = (x.T @ (size * y) - one.residuals[:shared].T @ other.residuals[:shared]) / FOLDS
    cross = cross + (one.share * one.moves).swapaxes(1, 2) @ (size * y)
    cross += (size * x).T @ (other.share * other.moves)
    covariance = pairs.mean(cross, weights)
    own = pairs.mean(_squares(one).swapaxes(1, 2) @ (size * other.share), weights)
    theirs = pairs.mean((size * one.share).T @ _squares(other), weights)

    conditions = pairs.items.groups_by_condition
    shares = conditions.products(size * one.share, other.share)[:, None] / FOLDS
    shares = np.broadcast_to(shares, (len(shares), FOLDS, *shares.shape[2:]))
    p, n = (each[:, None, :, None] for each in (one.rate, one.items))
    q, m = (each[:, None, None, :] for each in (other.rate, other.items))
    trials = pairs.summed(np.outer(one.items.sum(axis=0) ** 0.5, other.items.sum(axis=0) ** 0.5))
    has = np.sign(pairs.first.pooled(one.share)), np.sign(pairs.second.pooled(other.share))
    return ClassTerms(
        covariance,
        cross=tetrachoric(pairs, covariance, Rates(shares, p, q, np.sqrt(n * m)), trials),
        own=tetrachoric(pairs, own, Rates(shares, p, p, n), trials),
        theirs=tetrachoric(pairs, theirs, Rates(shares, q, q, m), trials),
        groups=conditions.products(*has),
        effective=ratio(
            conditions.products(size * has[0], has[1]).astype(float) ** 2,
            conditions.products(size.astype(float) ** 2 * has[0], has[1]),
        ),
    )


def _squares(hardness: _Hardness) -> Floats:
    """Each group's squared excess without its noise, in parts by fold."""
    square = (hardness.excess**2 - hardness.noise) / FOLDS
    return hardness.share * (square + 2 * hardness.excess * hardness.moves)


@once
def _hardness(side: Side) -> _Hardness:
    items, answered, wrong = side.answers.items, side.answered, side.wrong
    groups, conditions, shared = items.all_by_group, items.groups_by_condition, items.shared
    weight = groups.sums(answered)
    rate = ratio(groups.sums(wrong), weight)
    usual = rate[items.group]
    residuals = wrong - answered * usual
    # A row beyond the shared items holds many items, each with one trial.
    many = (wrong * (1 - usual) ** 2 + (answered - wrong) * usual**2)[shared:]
    squares = groups.sums(np.concatenate([residuals[:shared] ** 2, many]))
    own = groups.sums(np.concatenate([answered[:shared] ** 2, answered[shared:]]))
    # Bessel's correction: residuals about a mean of n items show 1 - 1/n of their variance.
    visible = np.where(weight > 0, 1 - ratio(own, weight**2), 0)
    usable = visible > 0.01
    scale = ratio(usable, weight * np.sqrt(np.maximum(visible, 0)))

    size = side.answers.group_sizes[:, None] * usable
    mix = ratio(size, conditions.sums(size)[conditions.key])
    mean = conditions.sums(mix * rate)
    share = ratio(weight * usable, side.spread(side.pooled(weight * usable)))
    moves = items.all_by_fold_and_group.sums(residuals).reshape(FOLDS, *rate.shape)
    return _Hardness(
        share=share.astype(np.float32),
        excess=((rate - mean[conditions.key]) * usable).astype(np.float32),
        moves=(moves * scale).astype(np.float32),
        noise=((1 - mix) * squares * scale**2).astype(np.float32),
        residuals=residuals * (share * scale * np.sqrt(size * (1 - mix)))[items.group].astype("f4"),
        rate=mean,
        items=conditions.sums(ratio(usable * weight**2, own)),
    )


def _meet(pairs: Pairs) -> np.ndarray:
    return pairs.first.stimuli.T @ pairs.second.stimuli > 0


def _mantel(batch: Batch, groups: Floats) -> Floats:
    """From each system's excess in every condition and class."""
    truth = [pairs.items.truth[pairs.items.group_item] for pairs in batch.experiments]
    classes = np.unique(np.concatenate(truth))
    sides = []
    for name in ("first", "second"):
        parts = [
            _hardness_by_condition(
                getattr(pairs, name), np.searchsorted(classes, own), len(classes)
            )
            for pairs, own in zip(batch.experiments, truth, strict=True)
        ]
        values, noise = (np.concatenate(each, axis=1) for each in zip(*parts, strict=True))
        sides.append((values, noise))
    return mantel_variance(sides[0], sides[1], groups)


def _hardness_by_condition(side: Side, place: Integers, classes: int) -> tuple[Floats, Floats]:
    hardness, conditions = _hardness(side), side.answers.items.groups_by_condition
    values = np.zeros((len(side.systems), conditions.size, classes), np.float32)
    weight = (side.answers.group_sizes / side.answers.group_sizes.sum())[:, None]
    values[:, conditions.key, place] = side.pooled(hardness.share * hardness.excess * weight**0.5).T
    return values, conditions.sums(side.pooled(hardness.share**2 * hardness.noise * weight)).T
