"""Whether errors go one way in a manner that two models of response bias both fail to explain.

In Luce's model a bias multiplies the chance of a response. In an *additive tilt*, as when an
observer sometimes guesses with a favourite, it adds to it. Each model rejects pure biases of the
other kind, so the p is the larger of the two (an intersection-union test).

The deviance of Luce's model is no chi-square where pairs have few errors, or where subjects share
images. Its test uses only the agreement between errors on different images, as Farrington's (1996)
form of Pearson's statistic does for independent trials. Neither test needs random draws.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc, chdtrc

from errshape.asymmetries.cells import Cells
from errshape.asymmetries.corrected import sums_of_squares
from errshape.choice.fit import BradleyTerry
from errshape.data import Floats, sums_by
from errshape.uncertainty import benjamini_hochberg

PAIR_COLUMNS = {
    "truth": "str",
    "response": "str",
    "forward": float,
    "backward": float,
    "expected": float,
    "p": float,
    "q": float,
}
# A pair has half the full weight at this variance, which 16 errors have if they split evenly.
HALF_WEIGHT = 4.0


@dataclass(frozen=True)
class BeyondBias:
    """For each block the p of either model, and the columns of a row for each tested pair.

    ``left`` is how much of the squared gaps between the pairs' two rates, ``gaps``, Luce's model
    leaves. A pair that only an infinite bias would fit counts as left, and is ``undetermined`` too.
    """

    luce_p: Floats
    tilt_p: Floats
    pairs: dict[str, NDArray]
    gaps: Floats
    left: Floats
    undetermined: Floats

    @property
    def p(self) -> Floats:
        """Small only where both models fail."""
        return np.maximum(self.luce_p, self.tilt_p)


def beyond_bias(cells: Cells) -> BeyondBias:
    """Test both models. Without errors there is no p, and a fit that is exact has a p of 1."""
    counts = cells.counts[cells.errors].reshape(2, -1)
    squares = _cluster_squares(cells).reshape(2, -1)
    # Errors that repeat on one image count about once.
    repeats = squares.sum(axis=0) / counts.sum(axis=0)
    ends = cells.row[cells.forward], cells.column[cells.forward]
    fit = BradleyTerry.of(cells.sample.sizes, *ends, *(counts / repeats))

    errors, chance, free = fit.errors, fit.chance, 1 - fit.leverage
    residual, variance = fit.forward - errors * chance, errors * chance * (1 - chance)
    forward, backward = (squares / repeats**2)[:, fit.kept]
    with_itself = (1 - chance) ** 2 * forward + chance**2 * backward
    others = np.maximum(1 - 1 / errors, 0)
    agreement = residual**2 - with_itself + variance * (1 - free) * others
    luce_p = np.where(fit.dof > 0, _luce_p(fit, agreement, variance, free * others), 1)

    gaps = cells.proportions[cells.forward] - cells.proportions[cells.backward]
    step = 1 / cells.totals[cells.forward] + 1 / cells.totals[cells.backward]
    left, undetermined = gaps.copy(), gaps.copy()
    left[fit.kept], undetermined[fit.kept] = residual * (repeats * step)[fit.kept], 0
    has_errors = np.diff(cells.pair_starts) > 0
    return BeyondBias(
        np.where(has_errors, luce_p, np.nan),
        np.where(has_errors, _tilt_p(cells), np.nan),
        _pair_table(cells, fit, counts[:, fit.kept], free),
        *(cells.by_block(each**2) for each in (gaps, left, undetermined)),
    )


def _pair_table(cells: Cells, fit: BradleyTerry, seen: Floats, free: Floats) -> dict[str, NDArray]:
    """Each pair's binomial test against Luce's model, by ``block`` and then by p."""
    errors, residual = fit.errors, fit.forward - fit.errors * fit.chance
    labels, lead = np.array(cells.sample.labels, object), residual >= 0
    share = np.where(lead, fit.chance, 1 - fit.chance)
    drawn = errors * share + np.abs(residual) / np.sqrt(np.maximum(free, 1e-9))
    drawn = np.clip(drawn, 1e-12, errors)
    columns = {
        "block": fit.block,
        "truth": labels[np.where(lead, fit.first, fit.second)],
        "response": labels[np.where(lead, fit.second, fit.first)],
        "forward": np.where(lead, *seen),
        "backward": np.where(lead, *seen[::-1]),
        "expected": seen.sum(axis=0) * share,
        "p": np.minimum(2 * betainc(drawn, errors - drawn + 1, share), 1),
    }
    # A pair on no closed route of confusions is fitted exactly, whatever its errors.
    order = np.lexsort((columns["p"], fit.block))
    order = order[(free > 1e-6)[order] & (fit.dof > 0)[fit.block[order]]]
    pairs = {name: values[order] for name, values in columns.items()}
    return pairs | {"q": benjamini_hochberg(pairs["p"], pairs["block"])}


def _cluster_squares(cells: Cells) -> Floats:
    """Each cell's variance if its row's total were free too: its count, where no images repeat."""
    counts = cells.counts[cells.errors]
    squares = counts
    if cells.sample.repeats:
        totals = cells.totals[cells.errors]
        by_image = np.maximum(cells.variance[cells.errors] * totals**2 + counts**2 / totals, counts)
        repeats = cells.sample.repeats_by_block[cells.block[cells.errors]]
        squares = np.where(repeats, by_image, counts)
    return np.minimum(squares, counts**2)


def _luce_p(fit: BradleyTerry, agreement: Floats, variance: Floats, free: Floats) -> Floats:
    """The p of the weighted agreement, from the chi-square with the same variance and skew."""
    scale = 1 / (variance + HALF_WEIGHT)
    weight = variance * scale
    second = fit.by_block(2 * weight**2 * free)
    tested, second = second >= 1e-12, np.maximum(second, 1e-12)
    # The term in 1 / variance is the skew of a direction that is rare under the model.
    skew = 8 * np.maximum(1 - 2 / fit.errors, 0) + 4 * np.maximum(1 / variance - 4 / fit.errors, 0)
    unit = np.maximum(fit.by_block(weight**3 * skew * free) / (4 * second), 1e-3 * np.sqrt(second))
    dof = second / (2 * unit**2)
    statistic = np.maximum(dof + fit.by_block(agreement * scale) / unit, 0)
    return np.where(tested, chdtrc(dof, statistic), 1)


def _tilt_p(cells: Cells) -> Floats:
    """The p of an additive tilt, under which each gap Cij - Cji is t_j - t_i.

    The statistic is the sum of squared gaps that least squares leaves. With v the variance of each
    gap and d its sum over a class's pairs, that has the mean sum(v) (1 - 2 / K) and the variance
    2 sum(v^2) (1 - 4 / K + 2 / K^2) + 2 sum(d^2) / K^2. It is referred to the scaled chi-square
    with those moments (Satterthwaite).
    """
    size, (same, opposite, sink) = cells.sample.sizes, sums_of_squares(cells)
    v = cells.variance[cells.forward] + cells.variance[cells.backward]
    d = sums_by(cells.row[cells.errors], np.tile(v, 2), cells.classes)
    mean = cells.by_block(v) * (1 - 2 / size)
    half_variance = cells.by_block(v**2) * (1 - 4 / size + 2 / size**2)
    half_variance += cells.sample.over_labels(d**2) / size**2
    unit = np.maximum(half_variance / np.maximum(mean, 1e-24), 1e-12)
    statistic = np.maximum(same - opposite - sink / size + mean, 0)
    p = chdtrc(np.maximum(mean / unit, 1), statistic / unit)
    return np.where((size > 2) & cells.has_variance, p, 1)
