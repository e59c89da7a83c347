"""Correlations within and between two systems' halves, from sums that add up over cells."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from errshape.data import Floats, Integers
from errshape.signatures.method import MIN_RELIABILITY, Method

_WORKING_VALUES = 500_000
_FLAT = 1e-12


@dataclass(frozen=True, eq=False)
class Correlations:
    """The three correlations of a consistency, and the cells behind them. Splits come last."""

    raw: Floats
    reliability: Floats
    reference_reliability: Floats
    cells: Floats

    @property
    def ratios(self) -> Floats:
        """The noise-adjusted correlation of each split."""
        return _ratio(self.raw, self.reliability, self.reference_reliability)

    @cached_property
    def means(self) -> Floats:
        """The four terms, each averaged over the splits."""
        terms = (self.raw, self.reliability, self.reference_reliability, self.cells)
        return mean_defined(np.array(terms))

    @property
    def pooled_ratio(self) -> Floats:
        """The ratio of the means over splits, which one unlucky split cannot throw."""
        return _ratio(*self.means[:3])

    @property
    def value(self) -> float:
        """The mean of the splits' ratios, where every split is reliable enough to divide by."""
        weakest = np.minimum(self.reliability, self.reference_reliability)
        steady = not (weakest < MIN_RELIABILITY).any()
        return float(mean_defined(self.ratios) if steady else self.pooled_ratio)


def correlate(
    system: Floats,
    reference: Floats,
    method: Method,
    part: Integers | None = None,
    without: bool = False,
) -> Correlations:
    """Correlate halves of shape (..., splits, 2, cells), over the cells that all four have.

    With a ``part`` for each cell, the terms gain a first axis: they are of each part alone or,
    if ``without``, of all the others. A negative part is none.
    """
    system, reference = same_splits(system, reference)
    ranked = method.correlation == "spearman"
    if method.convention == "author":
        r, cells = _matrix(system, reference, ranked, part, without)
        return Correlations((r[..., 0, 3] + r[..., 1, 2]) / 2, r[..., 0, 1], r[..., 2, 3], cells)
    across, cells = _matrix(system[..., :1, :], reference[..., :1, :], ranked, part, without)
    within, _ = _matrix(reference[..., :1, :], reference[..., 1:, :], ranked, part, without)
    ceiling = np.broadcast_to(within[..., 0, 1], cells.shape)
    return Correlations(across[..., 0, 1], across[..., 0, 0], ceiling, cells)


def same_splits(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """Both cut to the same splits. A side that was not split stands for any number."""
    splits = min({first.shape[-3], second.shape[-3]} - {1}, default=1)
    return first[..., :splits, :, :], second[..., :splits, :, :]


def mean_defined(values: Floats, axis: int | tuple[int, ...] = -1) -> Floats:
    """The mean of the values that are not NaN; NaN, without a warning, where there are none."""
    sums = values.sum(axis=axis)
    if values.size and not np.isnan(sums).any():
        return sums / (values.size // sums.size)
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.where(known, values, 0).sum(axis=axis) / known.sum(axis=axis)


def _ratio(raw: Floats, own: Floats, reference: Floats) -> Floats:
    return raw / np.sqrt(np.where((own > 0) & (reference > 0), own * reference, np.nan))


def _matrix(
    first: Floats, second: Floats, ranked: bool, part: Integers | None, without: bool
) -> tuple[Floats, Floats]:
    """The correlation matrix of the rows of both, and the number of cells used."""
    sums = _sums(first, second, ranked, part)
    sums = sums[0] if part is None else sums.sum(axis=0) - sums if without else sums
    cells, totals, products = sums[..., 0, 0], sums[..., 0, 1:], sums[..., 1:, 1:]
    with np.errstate(divide="ignore", invalid="ignore"):
        scatter = products - totals[..., None] * totals[..., None, :] / cells[..., None, None]
        spread = np.einsum("...ii->...i", scatter)
        varies = spread > _FLAT * (cells[..., None] + np.einsum("...ii->...i", products))
        scale = np.sqrt(np.where(varies, spread, np.nan))
        return scatter / (scale[..., None] * scale[..., None, :]), cells


def _sums(first: Floats, second: Floats, ranked: bool, part: Integers | None) -> Floats:
    """For each part, the products of every two rows, a row of ones included."""
    first, second = np.broadcast_arrays(first, second)
    *batch, rows, cells = first.shape
    size = 2 * rows + 1
    # Parts of one size are multiplied in one step: their numbers, and the cells of each.
    alike: list[tuple[Any, Any]] = [([0], None)]
    if part is not None:
        order, sizes = (
            np.argsort(part, kind="stable")[np.sum(part < 0) :],
            np.bincount(part[part >= 0]),
        )
        numbers = [np.flatnonzero(sizes == each) for each in np.unique(sizes)]
        starts = np.cumsum(sizes) - sizes
        alike = [(n, order[starts[n, None] + np.arange(sizes[n[0]])]) for n in numbers]
    sums = np.empty((sum(len(n) for n, _ in alike), *batch, size, size))
    step = max(_WORKING_VALUES * batch[0] // max(first.size, 1), 1)
    for start in range(0, batch[0], step):
        chunk = slice(start, start + step)
        ones = np.ones((*first[chunk].shape[:-2], 1, cells))
        stack = np.concatenate([ones, first[chunk], second[chunk]], axis=-2)
        missing = np.isnan(stack).any(axis=-2, keepdims=True)
        if ranked:
            stack[..., 1:, :] = _ranks(np.where(missing, np.inf, stack[..., 1:, :]))
        np.copyto(stack, 0, where=missing)
        for number, members in alike:
            pieces = stack[None] if part is None else np.moveaxis(stack[..., members], -2, 0)
            sums[number, chunk] = pieces @ pieces.swapaxes(-1, -2)
    return sums


def _ranks(values: Floats) -> Floats:
    from scipy.stats import rankdata

    return rankdata(values, axis=-1) / values.shape[-1]
