"""How alike two systems' error patterns are, with sampling noise taken out.

A pattern is the errors' shares of the off-diagonal cells, less an even share. The product of two
patterns is estimated from pairs of trials on different images. That leaves out a pattern's noise
from its product with itself, and the luck of shared images from its product with another.
"""

from dataclasses import dataclass

import numpy as np

from errshape.asymmetries.sample import Sample
from errshape.data import UNKNOWN, Floats, Integers


@dataclass(frozen=True, eq=False)
class Product:
    """The product of two patterns, and the influence on it of each side's entries."""

    value: float
    first: Floats
    second: Floats


def pattern_product(first: Sample, second: Sample) -> Product | None:
    """For square samples on the same classes; None where they have too few errors."""
    size = len(first.labels)
    sides = []
    for own, other in ((first, second), (second, first)):
        wrong, other_wrong = own.row != own.column, other.row != other.column
        # For each entry: the other side's trials on other images, in its row and by response.
        trials = other.totals[own.row] - _on_image(own, other, own.row, other.row)
        pairs = own.by_row(own.count * trials)[own.row]
        pairs = np.where(pairs > 1e-9, pairs, np.inf)
        cells = own.row * size + own.column, other.row * size + other.column
        matching = _in_kind(other, *cells) - _on_image(own, other, *cells)
        errors = other.by_row(other.count * other_wrong)
        rates = errors / other.totals
        kinds = 2 * own.row + wrong, 2 * other.row + other_wrong
        erring = errors[own.row] - _on_image(own, other, *kinds)
        elsewhere = (rates.sum() - rates[own.row]) / own.totals[own.row]
        sides.append((wrong * matching / pairs, wrong * (erring / pairs + elsewhere)))
    matches, mass = (float(first.count @ part) for part in sides[0])
    if mass <= 1e-15:
        return None
    influences = [
        own.influence((matching - erring * matches / mass) * own.totals[own.row] / mass)
        for own, (matching, erring) in zip((first, second), sides, strict=True)
    ]
    return Product(matches / mass - 1 / (size * (size - 1)), *influences)


def _in_kind(other: Sample, wanted: Integers, kinds: Integers) -> Floats:
    """The other sample's trials of each wanted kind."""
    return _looked_up(wanted, kinds, other.count)


def _on_image(own: Sample, other: Sample, wanted: Integers, kinds: Integers) -> Floats:
    """For each of a sample's entries, the other's trials of the wanted kind on the same image."""
    if own is other:
        return own.alike(wanted)
    known, span = other.image != UNKNOWN, max(wanted.max(), kinds.max()) + 1
    keys = other.image[known] * span + kinds[known]
    return _looked_up(own.image * span + wanted, keys, other.count[known])


def _looked_up(wanted: Integers, keys: Integers, counts: Floats) -> Floats:
    if not len(keys):
        return np.zeros(len(wanted))
    distinct, which = np.unique(keys, return_inverse=True)
    place = np.minimum(np.searchsorted(distinct, wanted), len(distinct) - 1)
    return np.bincount(which, counts)[place] * (distinct[place] == wanted)
