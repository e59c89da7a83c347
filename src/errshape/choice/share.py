"""The bias share: how much of the asymmetry goes with single classes, favoured or easy.

With A the row proportions less their transpose, and e its column sums, one tilt for each response
gives the gaps G_ij = (e_j - e_i) / K. The share is |G|^2 / |A|^2, each freed of sampling noise.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from errshape.asymmetries.corrected import Squares, ratio_bounds, ratio_noise
from errshape.data import Floats
from errshape.uncertainty import IMAGES, Estimate, critical, weighted_sum
from errshape.uncertainty.estimate import TINY
from errshape.uncertainty.influence import BlockValues


def share_parts(squares: Squares) -> tuple[BlockValues, BlockValues]:
    """Half the sums of squares of G and of A. Between two classes any asymmetry is a tilt."""
    sample = squares.sink.sample
    tilt, whole = squares.sink * (1 / sample.sizes), squares.same - squares.opposite
    if (two := sample.sizes == 2).any():
        influence = np.where(two[sample.block], whole.influence, tilt.influence)
        tilt = replace(tilt, value=np.where(two, whole.value, tilt.value), influence=influence)
    return tilt, whole


def block_shares(tilt: BlockValues, whole: BlockValues) -> Floats:
    """Each block's share and the ends of its 95% interval, of shape (3, blocks)."""
    noise = ratio_noise(tilt, whole, _ratio(tilt.value, whole.value))
    return _bounded(tilt.value, whole.value, whole.image_variance, *noise)


def pooled_share(tilts: Sequence[Estimate], wholes: Sequence[Estimate]) -> Floats:
    """The share over several blocks, and the ends of its 95% interval."""
    if not tilts:
        return np.full(3, np.nan)
    tilt, whole = (weighted_sum(parts, np.ones(len(parts))) for parts in (tilts, wholes))
    own, all_of_it = (each.deviations[IMAGES].values for each in (tilt, whole))
    covariance = np.array([all_of_it @ all_of_it, all_of_it @ own, own @ own])
    values = np.array(tilt.value), np.array(whole.value)
    contrast = weighted_sum([tilt, whole], [1, -float(_ratio(*values))])
    by_image = contrast.deviations[IMAGES].variance
    scale = contrast.variance / by_image if by_image > TINY else 1
    return _bounded(*values, covariance[0], covariance * scale, critical(contrast.dof))


def _ratio(tilt: Floats, whole: Floats) -> Floats:
    return np.clip(tilt / np.where(whole > 0, whole, np.inf), 0, 1)


def _bounded(
    tilt: Floats, whole: Floats, variance: Floats, covariance: Floats, t: Floats | float
) -> Floats:
    """With Fieller's interval. It is NaN where the asymmetry is within a standard error of none."""
    share, (low, high) = _ratio(tilt, whole), ratio_bounds(tilt, whole, covariance, t)
    found = np.where(tilt == whole, 1, [share, np.minimum(low, share), np.maximum(high, share)])
    return np.where(whole > np.sqrt(variance) + 1e-12, found, np.nan)
