"""Agreement item by item, beyond what two systems do on all the items of a stratum.

Each observer's answers are centred on its own mean in each stratum (a class in a condition). So
hard classes, favoured answers and confused pairs, which are the same for all of a stratum's items,
add nothing to the products of the residuals.
"""

import numpy as np

from errshape.data import Floats
from errshape.likeness.pairs import Pairs, ratio
from errshape.uncertainty.estimates import Estimates


def within_strata(
    pairs: Pairs, products: Floats, both: Floats, weights: tuple[Floats, Floats]
) -> Estimates:
    """The mean product of residuals, with Bessel's correction for the means that were taken out.

    ``products`` and their total weight ``both`` are by fold, and ``weights`` are each side's by
    item. With n shared items in a stratum the products show 1 - 1/n of a covariance. Where the
    sides have n and m items and share k, that is 1 - 1/n - 1/m + k/(n m).
    """
    strata = pairs.items.by_stratum
    joint = strata.products(*weights)
    one, other = (ratio(1, strata.sums(each)) for each in weights)
    rest, their_rest = (
        1 - strata.sums(each**2) * inverse**2
        for each, inverse in zip(weights, (one, other), strict=True)
    )
    each_alone = np.einsum("sab,sa->ab", joint, rest) + np.einsum("sab,sb->ab", joint, their_rest)
    overlap = np.einsum("sab,sab->ab", joint * one[:, :, None], joint * other[:, None])
    whole = pairs.summed(joint.sum(axis=0))
    visible = pairs.summed(each_alone + overlap) - whole
    independent = pairs.summed(np.einsum("sab,sb->ab", joint * rest[:, :, None], their_rest))
    mean = (pairs.mean(products, both) * ratio(whole, visible)).where(visible > 1e-3 * whole)
    # Centring hides more of the noise than of the covariance.
    return mean.widened(np.sqrt(np.maximum(ratio(visible, independent), 1)))
