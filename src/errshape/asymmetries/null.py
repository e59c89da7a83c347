"""The asymmetry index that a symmetric system would show on the same trials."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from errshape.asymmetries.cells import Cells
from errshape.asymmetries.measures import index_of_squares
from errshape.data import UNKNOWN, Floats
from errshape.data.arrays import count_ones
from errshape.data.codes import dense_codes
from errshape.uncertainty import LEVEL

# Numbers held at once while drawing.
CHUNK = 500_000
# Multiples of the draws that are made in turn, while p is within chance of the level.
EFFORTS = (1, 4, 16, 64)
# The eight bits of each byte, as signs.
_SIGNS = 2.0 * np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1) - 1

Draw = Callable[[int, np.random.Generator], Floats]
"""Gives the index of so many draws."""


def symmetric_null(cells: Cells, draws: int, rngs: Sequence[np.random.Generator]) -> Floats:
    """For each block, the mean index under the null and the Monte Carlo p of the observed one.

    The blocks are drawn one by one, each from its own stream, so that none depends on another.
    """
    sample, found = cells.sample, np.full((2, cells.sample.blocks), np.nan)
    counts, totals = (each[cells.errors].reshape(2, -1) for each in (cells.counts, cells.totals))
    counts = np.where(sample.repeats_by_block[cells.block[cells.forward]], counts, counts.round())
    forward, backward = counts / totals
    same = cells.by_block(forward**2 + backward**2)
    observed = index_of_squares(same, 2 * cells.by_block(forward * backward))
    for block in np.flatnonzero(same).tolist():
        own = slice(*cells.pair_starts[block : block + 2])
        width = own.stop - own.start
        if sample.repeats_by_block[block]:
            draw = _image_flips(Cells(alone := sample[block]))
            width += alone.unit.max()
        else:
            draw = _redrawn_pairs(counts[0, own] + counts[1, own], *totals[:, own])
        found[:, block] = _monte_carlo(draw, observed[block], draws, width, rngs[block])
    return found


def _monte_carlo(
    draw: Draw, observed: float, draws: int, width: int, rng: np.random.Generator
) -> tuple[float, float]:
    """The mean of the draws, and the p. One draw holds ``width`` numbers."""
    step = max(CHUNK // width, 1)
    null = np.empty(0)
    for total in (draws * effort for effort in EFFORTS):
        more = [draw(min(step, total - done), rng) for done in range(len(null), total, step)]
        null = np.concatenate([null, *more])
        p = (1 + np.count_nonzero(null >= observed - 1e-9)) / (1 + total)
        if abs(p - LEVEL) > 3 * math.sqrt(p * (1 - p) / total):
            break
    return float(null.mean()), p


def _redrawn_pairs(errors: Floats, first: Floats, second: Floats) -> Draw:
    """Keep each pair's errors, and deal them to its two rows in proportion to their trials."""
    # Between equal rows an error is a fair coin, and one random word tosses many of them.
    coins = (first == second) & (errors <= 64)
    words = {16: coins & (errors > 1) & (errors <= 16), 64: coins & (errors > 16)}
    # Turning a lone error round, between equal rows, changes neither sum.
    fixed = np.array([np.square(errors / first) @ (coins & (errors <= 1)), 0])[:, None]

    def draw(draws: int, rng: np.random.Generator) -> Floats:
        sums = fixed + np.zeros(draws)
        for width, chosen in words.items():
            word = np.dtype(f"u{width // 8}")
            total, weight = errors[chosen, None].astype(word), first[chosen] ** -2.0
            size = len(total) * draws
            bits = rng.integers(2**64, size=size * width // 64 + 1, dtype=np.uint64).view(word)
            if not size:
                continue
            heads = count_ones(bits[:size].reshape(-1, draws) >> (width - total))
            opposite = weight @ (heads * (total.astype(np.uint16) - heads)).astype(float)
            sums += [weight @ errors[chosen] ** 2 - 2 * opposite, opposite]
        if coins.all():
            return index_of_squares(sums[0], 2 * sums[1])
        total, a, b = errors[~coins, None], first[~coins, None], second[~coins, None]
        dealt = rng.binomial(total.astype(np.int64), a / (a + b), (len(total), draws))
        forward, backward = dealt / a, (total - dealt) / b
        sums += [(forward**2 + backward**2).sum(axis=0), (forward * backward).sum(axis=0)]
        return index_of_squares(sums[0], 2 * sums[1])

    return draw


def _image_flips(cells: Cells) -> Draw:
    """Flip the sign of each image's residuals about the symmetric fit.

    Only the gap between a pair's directions is redrawn. Their pooled rate already holds its
    noise once, and adding it again would lower the null's index.
    """
    from scipy.sparse import csr_array

    sample, ahead, back = cells.sample, cells.forward, cells.backward
    loose = sample.image == UNKNOWN
    unit, codes = dense_codes(np.where(loose, sample.image.max() + 1 + sample.unit, sample.image))
    units, pairs = len(codes), ahead.stop - ahead.start
    copies = np.round(sample.count[loose]).astype(np.int64)[:, None]
    share = np.where(loose, 1, sample.count) / sample.totals[sample.row]

    # The gaps are linear in the signs: those of a pair's errors, less the fit times their rows'.
    wrong = np.flatnonzero(cells.of_entry < 2 * pairs)
    direction, pair = np.divmod(cells.of_entry[wrong], pairs)
    to_pairs = csr_array(((1 - 2 * direction) * share[wrong], (pair, unit[wrong])), (pairs, units))
    to_rows = csr_array((share, (sample.row, unit)), (cells.classes, units))
    fit, rows = cells.symmetric[ahead], cells.row[cells.errors]
    fitted = np.append(fit, -cells.symmetric[back]), (np.tile(np.arange(pairs), 2), rows)
    from_rows = csr_array(fitted, (pairs, cells.classes))

    # Residuals about a fitted rate are too small by one unit's worth.
    both = sample.units[cells.row[ahead]] + sample.units[cells.column[ahead]]
    stretch = np.sqrt(both / np.maximum(both - 1, 1))
    weight = (cells.totals / (cells.totals + cells.totals[cells.reverse]))[ahead]
    # The two directions are fit + up x gap and fit - down x gap.
    up, down = stretch * (1 - weight), stretch * weight
    quadratic = np.array([up**2 + down**2, -2 * up * down])

    def draw(draws: int, rng: np.random.Generator) -> Floats:
        coins = np.frombuffer(rng.bytes(units * draws // 8 + 1), np.uint8)
        signs = _SIGNS.take(coins, axis=0).ravel()[: units * draws].reshape(units, draws)
        signs[unit[loose]] = 2 * rng.binomial(copies, 0.5, (len(copies), draws)) - copies
        gap = to_pairs @ signs
        gap -= from_rows @ (to_rows @ signs)
        common = 2 * fit @ fit + 2 * (fit * (up - down)) @ gap
        return index_of_squares(*(common + quadratic @ np.square(gap, out=gap)))

    return draw
