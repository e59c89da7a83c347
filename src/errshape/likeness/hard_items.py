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


def item_likeness(batch: Batch) -> Compared:
    if not batch.paired_experiments:
        return Compared.undefined(batch, "no_shared_items")
    with_classes = any(p.items.groups_by_condition.counts.max() > 1 for p in batch.experiments)
    parts = [_terms(pairs, with_classes) for pairs in batch.paired_experiments]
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


def _terms(pairs: Pairs, with_classes: bool) -> tuple[list[Estimates], Floats, np.ndarray]:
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
    rates = Rates(both, p, q, ratio(size**2, squares), errors)

    def total(values: Floats) -> Floats:
        return pairs.summed(values.sum(axis=(0, 1)))

    # A pool has more pairs of answers than items.
    items = total(size)
    trials = ratio(items**2, total(squares))
    rarer = np.min([total(size * rate) for rate in (p, 1 - p, q, 1 - q)], axis=0)
    enough = pairs.paired & (ratio(rarer, items) * trials > FEWEST_ERRORS - 0.01)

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


@once
def _residuals(side: Side) -> Floats:
    items = side.answers.items
    rate = ratio(items.by_stratum.sums(side.wrong), items.by_stratum.sums(side.answered))
    return side.wrong - side.answered * rate[items.stratum]


def _or_zero(estimates: Estimates) -> Estimates:
    return either(np.isfinite(estimates.value), estimates, Estimates(np.zeros(1)))
