"""Within a class, are the same items hard? ``item_likeness``.

With r_same the tetrachoric correlation of two systems' errors on one item, and r_class that on two
different items of one class, it is the partial correlation

    (r_same - r_class(a, b)) / sqrt((1 - r_class(a, a)) (1 - r_class(b, b))).

Items that either side left unanswered are left out, so shared blanks are no agreement.
"""

import numpy as np

from errshape.data import Floats
from errshape.likeness.hard_classes import class_terms
from errshape.likeness.measure import Batch, Compared
from errshape.likeness.pairs import Pairs, Side, once, ratio
from errshape.likeness.strata import within_strata
from errshape.likeness.tetrachoric import Rates, tetrachoric
from errshape.uncertainty import IMAGES
from errshape.uncertainty.estimates import Estimates, average, either

FEWEST_ERRORS = 3
"""An experiment counts where each side has so many errors, and so many right answers."""
BORROWED_ITEMS = 50


def item_likeness(batch: Batch) -> Compared:
    if not batch.paired_experiments:
        return Compared.undefined(batch, "no_shared_items")
    with_classes = any(p.items.groups_by_condition.counts.max() > 1 for p in batch.experiments)
    parts = [_correlation_terms(pairs, with_classes) for pairs in batch.paired_experiments]
    within, beyond, *own = map(average, zip(*(terms for terms, _, _ in parts), strict=True))
    items = np.array([np.isfinite(terms[0].value) * shared for terms, shared, _ in parts])
    return Compared(
        beyond / ((1 - own[0]) * (1 - own[1])).sqrt() if own else beyond,
        {
            "no_shared_items": ~batch.paired,
            "few_errors": ~np.any([enough for _, _, enough in parts], axis=0),
            "few_items": True,
        },
        {"items": items.sum(axis=0).round(), "experiments": np.count_nonzero(items, axis=0)},
        linear=within,
    )


def _correlation_terms(
    pairs: Pairs, with_classes: bool
) -> tuple[list[Estimates], Floats, np.ndarray]:
    """The covariance within classes, r_same - r_class and each side's own r_class.

    Then the items that both answered, and whether those hold enough errors.
    """
    one, other = pairs.first, pairs.second
    both = pairs.by_condition_and_fold(one.answered, other.answered)
    errors = (
        pairs.by_condition_and_fold(one.wrong, other.answered),
        pairs.by_condition_and_fold(one.answered, other.wrong),
    )
    size = both.sum(axis=1, keepdims=True)
    p, q = (ratio(each.sum(axis=1, keepdims=True), size) for each in errors)
    squares = pairs.items.by_condition.products(one.answered**2, other.answered**2)[:, None]
    number = ratio(size**2, squares)
    first = _steadied(p, number, *(each[:, None, :, None] for each in _own_rates(one)))
    second = _steadied(q, number, *(each[:, None, None, :] for each in _own_rates(other)))
    rates = Rates(both, first[0], second[0], np.sqrt(first[1] * second[1]), errors)

    def total(values: Floats) -> Floats:
        return pairs.summed(values.sum(axis=(0, 1)))

    # A pool has more pairs of answers than items.
    items = total(size)
    trials = ratio(items**2, total(squares))
    rarer = np.min([total(size * rate) for rate in (p, 1 - p, q, 1 - q)], axis=0)
    enough = pairs.paired & (ratio(rarer, items) * trials > FEWEST_ERRORS - 0.01)

    # A system that gives one answer to everything errs on whole classes, and on no single items.
    varies = [
        side.pooled(np.abs(_residuals(side)[: pairs.items.shared]).sum(axis=0)) > 0
        for side in (one, other)
    ]
    enough &= np.outer(*varies) | (pairs.items.by_stratum.counts.max() < 2)

    products = pairs.by_fold(_residuals(one), _residuals(other))
    within = within_strata(pairs, products, both.sum(axis=0), (one.answered, other.answered))
    # The sample misses rare outcomes, so the noise is never less than that of independent errors.
    least = ratio(total(squares * p * (1 - p) * q * (1 - q)), items**2)
    linear, within = within.at_least(least, IMAGES), within.allowing(ratio(0.5, trials**2))
    if not with_classes:
        terms = [linear, tetrachoric(pairs, within, rates, trials)]
    else:
        classes = class_terms(pairs)
        between, *own = map(_or_zero, (classes.covariance, classes.own, classes.theirs))
        same, apart = (tetrachoric(pairs, c, rates, trials) for c in (within + between, between))
        terms = [linear, same - apart, *own]
    defined = enough & np.isfinite(terms[1].value)
    shared = np.where(pairs.itself, pairs.shared_items, items)
    return [each.where(defined) for each in terms], shared, enough


def _steadied(
    rate: Floats, items: Floats, own_rate: Floats, own_items: Floats
) -> tuple[Floats, Floats]:
    """An error rate on shared items, helped by some of the observer's others; and their number.

    Thresholds from a handful of items would make the correlation too large.
    """
    others = np.maximum(own_items - items, 0)
    borrowed = np.minimum(others, BORROWED_ITEMS)
    # The other items' errors are all of the observer's, less those on the shared ones.
    theirs = np.clip(ratio(own_rate * own_items - rate * items, others), 0, 1)
    return ratio(rate * items + theirs * borrowed, items + borrowed), items + borrowed


@once
def _own_rates(side: Side) -> tuple[Floats, Floats]:
    """Each observer's error rate in each condition, and the items that it comes from."""
    sums = side.answers.items.by_condition.sums
    weight = sums(side.answered)
    return ratio(sums(side.wrong), weight), ratio(weight**2, sums(side.answered**2))


@once
def _residuals(side: Side) -> Floats:
    items = side.answers.items
    rate = ratio(items.by_stratum.sums(side.wrong), items.by_stratum.sums(side.answered))
    return side.wrong - side.answered * rate[items.stratum]


def _or_zero(estimates: Estimates) -> Estimates:
    return either(np.isfinite(estimates.value), estimates, Estimates(np.zeros(1)))
