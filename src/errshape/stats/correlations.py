"""Rank correlations within groups."""

import math
from collections.abc import Iterable
from functools import cache
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from errshape.data import Floats, Integers
from errshape.stats.columns import as_names, select_columns
from errshape.uncertainty import benjamini_hochberg

CORRELATION_COLUMNS = ["outcome", "predictor", "group", "n", "rho", "p", "q", "note"]

# Up to here p counts all orders of the values. The usual t approximation gives p = 0 for three
# values in order, which chance does one time in three.
EXACT_UP_TO = 8


def spearman_by_group(
    table: pd.DataFrame,
    outcomes: str | Iterable[str],
    *,
    predictor: str = "asymmetry",
    by: str = "group",
) -> pd.DataFrame:
    """Spearman's correlation of the ``predictor`` with each of the ``outcomes``, within groups.

    Both name columns of ``table``, as does ``by``, which holds the groups.

    Returns
    -------
    DataFrame
        A row per outcome and group: ``n`` (rows with both values), ``rho``, the two-sided ``p``
        (exact up to eight rows), ``q`` (over the groups of one outcome) and ``note``.

    Examples
    --------
    >>> table = pd.DataFrame({"group": "a", "asymmetry": [1, 2, 3, 4], "auc": [9, 7, 8, 1]})
    >>> spearman_by_group(table, "auc")[["n", "rho", "p"]].round(3)
       n  rho      p
    0  4 -0.8  0.333
    """
    outcomes = as_names(outcomes)
    table = select_columns(table, numbers=[predictor, *outcomes], keys=[by])
    rows = [
        {"outcome": outcome, "predictor": predictor, "group": group}
        | _spearman(members[[predictor, outcome]].dropna())
        for outcome in outcomes
        for group, members in table.groupby(by, observed=True, sort=False)
    ]
    correlations = pd.DataFrame(rows, columns=CORRELATION_COLUMNS)
    correlations["q"] = correlations.groupby("outcome")["p"].transform(benjamini_hochberg)
    return correlations


def _spearman(pairs: pd.DataFrame) -> dict[str, Any]:
    from scipy import stats

    undefined = {"n": len(pairs), "rho": math.nan, "p": math.nan}
    if len(pairs) < 3:
        return undefined | {"note": "fewer than three rows have both values"}
    if pairs.nunique().min() < 2:
        return undefined | {"note": "one of the two measures does not vary"}
    x, y = pairs.to_numpy().T
    rho, p = stats.spearmanr(x, y)
    if len(pairs) <= EXACT_UP_TO:
        p = _exact_p(*(pairs.rank().to_numpy().T - (len(pairs) + 1) / 2))
    return {"n": len(pairs), "rho": float(rho), "p": float(p), "note": ""}


def _exact_p(x: Floats, y: Floats) -> float:
    """The share of all pairings of centred ranks that agree or disagree at least as much."""
    return float(np.mean(np.abs(x[_orders(len(x))] @ y) >= abs(x @ y)))


@cache
def _orders(size: int) -> Integers:
    return np.array(list(permutations(range(size))))
