"""The least variance of error consistency: that between systems whose errors are unrelated.

Where errors are rare, a sample with few joint errors has a low kappa and shows little spread too,
so its interval would miss zero. Shuffling one side's items gives kappa the variance
4 V V' / (n D^2). V is the variance of a side's share of right answers over the n shared items, and
D the chance that the two disagree.
"""

import numpy as np

from errshape.data import Floats
from errshape.likeness.pairs import Pairs, Side, once, ratio


def chance_variance(pairs: Pairs, degrees: Floats, enough: int, *, by_condition: bool) -> Floats:
    """Of the mean over conditions, or of each, with those on a first axis.

    A system's own subjects are taken as independent: n is then the ``degrees`` of freedom of their
    pairs in each condition. A condition with fewer than ``enough`` counts less.
    """
    products = pairs.items.by_condition.products
    (shown, right), (their_shown, their_right) = map(_pooled_shares, (pairs.first, pairs.second))
    items = products(shown, their_shown)
    p, q = (
        ratio(each, items) for each in (products(right, their_shown), products(shown, their_right))
    )
    own, theirs = p * (1 - p), q * (1 - q)
    # A share between 0 and 1 varies less than a single answer does.
    if not pairs.first.is_plain:
        own = own - ratio(products(right * (1 - right), their_shown), items) * ~pairs.itself
    if not pairs.second.is_plain:
        theirs = (
            theirs - ratio(products(shown, their_right * (1 - their_right)), items) * ~pairs.itself
        )
    size = np.where(pairs.itself, degrees, items - 1) * (own * theirs > 1e-12)
    weight = np.clip(size / enough, 0, 1)
    terms = ratio(4 * weight**2 * own * theirs, size), weight * (p + q - 2 * p * q)
    above, below = terms if by_condition else (each.sum(axis=0, keepdims=True) for each in terms)
    return ratio(above, below**2)


@once
def _pooled_shares(side: Side) -> tuple[Floats, Floats]:
    """Which items each system was shown, and its share of right answers on each."""
    return side.coverage[0], side.pooled(side.right[: side.answers.items.shared])
