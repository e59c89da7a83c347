"""Whether amounts are counts or proportions, and the weight that proportions are given."""

import numpy as np

from errshape.data import BLOCK_KEYS, Floats
from errshape.errors import InputError
from errshape.reading.coded import combinations
from errshape.reading.options import Options
from errshape.reading.piece import Piece

# Rounded percentages miss 100 by this share.
ROUNDING = 0.03


def weigh(piece: Piece, options: Options, *, percent: bool = False) -> None:
    """Whole numbers are counts. Anything else has no weight until ``--trials-per-class``."""
    amounts, trials = piece.count, options.trials_per_class
    if amounts is None or not amounts.any():
        return
    if amounts.max() > 2**53:
        raise InputError(f"A count of {amounts.max():g} is too large to be a number of trials.")
    whole = not percent and np.allclose(amounts, amounts.round(), rtol=0, atol=1e-6)
    if whole:
        piece.count = amounts = amounts.round()
        if trials is None:
            return
    row_sums = _sums(piece, amounts, "truth")
    scale = _common_sum(row_sums[amounts > 0])
    if whole and scale is None:
        piece.describe("counts, so --trials-per-class does not apply")
        return
    if scale is None and _common_sum(_sums(piece, amounts, "response")[amounts > 0]):
        raise InputError(
            "Its proportions add up for each response, not for each true class. If the two are "
            "the other way round, say so with --rows (for a matrix) or --truth and --response. "
            "Otherwise save counts, or proportions of each true class."
        )
    kind = {1: "proportions", 100: "percentages", None: "fractions that are not counts"}[scale]
    if trials is None:
        piece.unweighted = True
        piece.describe(f"{kind}, which need --trials-per-class for more than asymmetry")
        return
    divisor = scale or np.where(row_sums > 0, row_sums, 1)
    piece.count = amounts * (trials / divisor)
    exact = np.isclose(piece.count, piece.count.round(), rtol=0, atol=1e-9)
    piece.count[exact] = piece.count[exact].round()
    piece.describe(f"{kind} of {trials:g} trials a class")


def _sums(piece: Piece, amounts: Floats, role: str) -> Floats:
    """For each entry, the sum of its row or its column in its own matrix."""
    keys = [key for key in (*BLOCK_KEYS, "subject", "image", role) if key in piece.columns]
    group, _ = combinations(*(piece.columns[key].codes for key in keys))
    return np.bincount(group, amounts).astype(float)[group]


def _common_sum(sums: Floats) -> int | None:
    return next((scale for scale in (1, 100) if np.allclose(sums, scale, ROUNDING, 0)), None)
