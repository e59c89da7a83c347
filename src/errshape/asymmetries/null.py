"""The asymmetry index that a symmetric system would show on the same trials."""

from collections.abc import Callable
from functools import partial

import numpy as np

from errshape.asymmetries.cells import Cells
from errshape.data import UNKNOWN, Floats

# Numbers held at once while drawing.
CHUNK = 500_000

Draw = Callable[[int, np.random.Generator], tuple[Floats, Floats]]
"""Gives both directions' proportions, each of shape (pairs, draws)."""


def symmetric_null(cells: Cells, draws: int, rng: np.random.Generator) -> tuple[float, float]:
    """The mean index over draws from the null, and the Monte Carlo p of the observed one."""
    if cells.sample.repeats:
        rates, width = cells.proportions, cells.pairs + cells.sample.unit.max()
        draw = _image_flips(cells)
    else:
        counts = np.round(cells.counts)
        rates, width = counts / cells.totals, cells.pairs
        draw = partial(_redrawn_pairs, cells, counts)
    if not rates[cells.errors].any():
        return np.nan, np.nan
    observed = _index(rates[cells.forward, None], rates[cells.backward, None])[0]
    step = max(CHUNK // width, 1)
    null = np.concatenate(
        [_index(*draw(min(step, draws - done), rng)) for done in range(0, draws, step)]
    )
    return float(null.mean()), float(1 + np.sum(null >= observed - 1e-9)) / (1 + draws)


def _index(forward: Floats, backward: Floats) -> Floats:
    same = np.einsum("pd,pd->d", forward, forward) + np.einsum("pd,pd->d", backward, backward)
    opposite = 2 * np.einsum("pd,pd->d", forward, backward)
    return np.sqrt(np.maximum(2 - 2 * opposite / same, 0))


def _redrawn_pairs(
    cells: Cells, counts: Floats, draws: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Keep each pair's errors, and deal them to its two rows in proportion to their trials."""
    errors = (counts[cells.forward] + counts[cells.backward]).astype(np.int64)[:, None]
    first, second = cells.totals[cells.forward, None], cells.totals[cells.backward, None]
    forward = np.empty((cells.pairs, draws))
    # Between equal rows an error is a fair coin, and one random word tosses 64 of them.
    coins = ((first == second) & (errors <= 64)).ravel()
    words = rng.bit_generator.random_raw((np.count_nonzero(coins), draws))
    forward[coins] = np.bitwise_count(words >> (64 - errors[coins]).astype(np.uint64))
    forward[~coins] = rng.binomial(
        errors[~coins], (first / (first + second))[~coins], (np.count_nonzero(~coins), draws)
    )
    return forward / first, (errors - forward) / second


def _image_flips(cells: Cells) -> Draw:
    """Flip the sign of each image's residuals about the symmetric fit.

    Only the gap between a pair's directions is redrawn. Their pooled rate already holds its
    noise once, and a second helping would lower the null's index.
    """
    from scipy.sparse import csr_array

    sample = cells.sample
    _, unit = np.unique(sample.unit, return_inverse=True)
    loose = sample.image == UNKNOWN
    copies = np.round(sample.count[loose]).astype(np.int64)[:, None]
    share = np.where(loose, 1, sample.count) / sample.totals[sample.row]
    units = int(unit.max()) + 1
    to_cells = csr_array((share, (cells.of_entry, unit)), (len(cells.row), units))[cells.errors]
    to_rows = csr_array((share, (sample.row, unit)), (cells.classes, units))
    fit, rows = cells.symmetric[cells.errors, None], cells.row[cells.errors]
    # Residuals about a fitted rate are too small by one unit's worth.
    both = sample.units[cells.row[cells.forward]] + sample.units[cells.column[cells.forward]]
    stretch = np.sqrt(both / np.maximum(both - 1, 1))[:, None]
    weight = (cells.totals / (cells.totals + cells.totals[cells.reverse]))[cells.forward, None]

    def draw(draws: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        bits = np.unpackbits(np.frombuffer(rng.bytes(units * draws // 8 + 1), np.uint8))
        signs = (2 * bits[: units * draws].view(np.int8) - 1).astype(float).reshape(units, draws)
        signs[unit[loose]] = 2 * rng.binomial(copies, 0.5, (len(copies), draws)) - copies
        residuals = to_cells @ signs - fit * (to_rows @ signs)[rows]
        gap = stretch * (residuals[cells.forward] - residuals[cells.backward])
        return fit[cells.forward] + gap * (1 - weight), fit[cells.forward] - gap * weight

    return draw
