"""Rank systems by an estimate, and say which cannot be told apart from the first."""

import math

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

LEVEL = 0.05
COLUMNS = {
    "measure": "str",
    "system": "str",
    "reference": "str",
    "value": float,
    "low": float,
    "high": float,
    "rank": float,
    "p_against_best": float,
    "tied_with_best": bool,
    "note": "str",
}


def rank_systems(
    values: pd.Series,
    covariance: pd.DataFrame,
    *,
    measure: str,
    dof: float | pd.Series = math.inf,
    reference: str = "",
) -> pd.DataFrame:
    """Order systems from the highest value down, with 95% intervals and tests against the first.

    The first is known only after looking, so any pair of systems could have been the one tested.
    ``p_against_best`` is therefore a paired t test with Bonferroni's correction for all pairs:
    among equal systems, the chance that any is set apart is at most 5%.

    Parameters
    ----------
    values
        The estimate for each system, indexed by name. A NaN gets a row without a rank.
    covariance
        Sampling covariance of the estimates, with the names on both axes. A system whose
        variance is unknown is ranked, and cannot be told apart from any other.
    measure, reference
        Names to put in the table.
    dof
        Degrees of freedom of the covariance, or of each system's interval and test.

    Examples
    --------
    >>> values = pd.Series({"a": 0.50, "b": 0.52, "c": 0.10})
    >>> noise = pd.DataFrame(np.eye(3) * 0.02**2, values.index, values.index)
    >>> rank_systems(values, noise, measure="kappa")[["system", "rank", "tied_with_best"]]
      system  rank  tied_with_best
    0      b   1.0            True
    1      a   2.0            True
    2      c   3.0           False
    """
    ordered = values.astype(float).sort_values(ascending=False, kind="stable")
    value, names = ordered.to_numpy(), ordered.index
    noise = covariance.reindex(index=names, columns=names).to_numpy(float)
    variance, ranked = np.diag(noise), ~np.isnan(value)
    free = pd.Series(dof, index=names, dtype=float).to_numpy()
    reach = stdtrit(free, 1 - LEVEL / 2) * np.sqrt(np.maximum(variance, 0))

    gap = value[:1] - value
    spread = np.sqrt(np.maximum(variance[:1] + variance - 2 * noise[:1].ravel(), 0))
    with np.errstate(divide="ignore", invalid="ignore"):
        # Rounding must not set apart two copies of one system.
        t = np.where(gap < 1e-12, 0, gap / spread)
    p = np.minimum(1, 2 * stdtr(free, -t) * math.comb(int(ranked.sum()), 2))
    p[:1] = np.nan

    note = np.where(np.isnan(reach), "its sampling noise is unknown", "")
    table = {
        "measure": measure,
        "system": names,
        "reference": reference,
        "value": value,
        "low": value - reach,
        "high": value + reach,
        "rank": ordered.rank(ascending=False, method="min").to_numpy(),
        "p_against_best": p,
        "tied_with_best": ranked & ~(p < LEVEL),
        "note": np.where(ranked, note, "undefined, so not ranked"),
    }
    return pd.DataFrame(table).astype(COLUMNS)
