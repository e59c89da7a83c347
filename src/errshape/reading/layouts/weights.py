"""Whether amounts are counts or proportions, and the weight that proportions are given."""

import numpy as np

from errshape.data import BLOCK_KEYS, Floats
from errshape.data.codes import distinct_rows
from errshape.errors import InputError
from errshape.reading.options import Options
from errshape.reading.parsed_input import ParsedInput

# Rounded percentages miss 100 by this share.
ROUNDING = 0.03


def weigh(parsed: ParsedInput, options: Options, unit: str = "", advice: str = "") -> None:
    """Whole numbers are counts. Anything else has no weight until ``trials_per_class``.

    ``unit`` is that of `stated_unit`, or ``unknown`` where whole numbers may be percentages.
    ``advice`` is for amounts that add up the wrong way round.
    """
    amounts, trials = parsed.count, options.trials_per_class
    if amounts is None or not amounts.any():
        return
    if amounts.max() > 2**53:
        raise InputError(f"A count of {amounts.max():g} is too large to be a number of trials.")
    whole = unit != "%" and np.allclose(amounts, amounts.round(), rtol=0, atol=1e-6)
    if whole:
        parsed.count = amounts = amounts.round()
        if trials is None and unit in ("", "counts"):
            return
    row_sums, column_sums = (_sums(parsed, amounts, role) for role in ("truth", "response"))
    scale = _common_sum(row_sums[amounts > 0])
    turned = not scale and _common_sum(column_sums[amounts > 0], 0.01 if whole else ROUNDING)
    if whole and unit == "unknown" and scale == 100 and trials is None:
        raise InputError(
            "Its rows all sum to about 100, so its whole numbers may be percentages or counts. "
            "Give the trials behind each row with `trials_per_class=` (100 if these are counts), "
            "or write 'counts' or 'percent' in a title above the matrix."
        )
    sums = {"percent": (scale, turned, _common_sum(amounts.sum())), "unknown": (turned,)}
    if whole and 100 not in sums.get(unit, ()) and not (trials and scale and unit != "counts"):
        if trials:
            parsed.describe("counts, so `trials_per_class=` does not apply")
        return
    if turned:
        raise InputError(
            "Its numbers add up to 1 or 100 for each response, not for each true class. Save "
            f"counts, under a title that says so, or proportions of each true class.{advice}"
        )
    kind = {1: "proportions", 100: "percentages", None: "fractions that are not counts"}[scale]
    if trials is None:
        parsed.unweighted = True
        parsed.describe(f"{kind}, which need `trials_per_class=` for more than asymmetry")
        return
    divisor = scale or np.where(row_sums > 0, row_sums, 1)
    parsed.count = amounts * (trials / divisor)
    exact = np.isclose(parsed.count, parsed.count.round(), rtol=0, atol=1e-9)
    parsed.count[exact] = parsed.count[exact].round()
    parsed.describe(f"{kind} of {trials:g} trials a class")


def _sums(parsed: ParsedInput, amounts: Floats, role: str) -> Floats:
    """For each entry, the sum of its row or its column in its own matrix."""
    keys = [key for key in (*BLOCK_KEYS, "subject", "image", role) if key in parsed.columns]
    group, _ = distinct_rows(*(parsed.columns[key].codes for key in keys))
    return np.bincount(group, amounts).astype(float)[group]


def _common_sum(sums: Floats, tolerance: float = ROUNDING) -> int | None:
    return next((scale for scale in (1, 100) if np.allclose(sums, scale, tolerance, 0)), None)
