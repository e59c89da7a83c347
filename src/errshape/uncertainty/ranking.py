"""Rank systems by an estimate, and say which of them could be the best."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtr

from errshape.data import Floats
from errshape.uncertainty.estimate import LEVEL, Deviations, Estimate, combined, interval_of

# Points for the chance that any rival leads, which they give to within about 2% of itself.
POINTS = 4000
# Each system takes the points times the systems, so a ranking of hundreds gets fewer.
FEWEST_POINTS, WORK = 500, 150_000
# Below this, Bonferroni's bound serves as the p value.
CLEAR = 1e-5
NOTHING = Deviations(np.zeros(0, int), np.zeros(0), 0)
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
    estimates: Mapping[str, Estimate],
    *,
    measure: str,
    reference: str = "",
    with_luck: Mapping[str, Estimate] | None = None,
) -> pd.DataFrame:
    """Order systems from the highest value down, with 95% intervals, and say which could be best.

    ``p_against_best`` tests that no system is better than this one (Gupta's subset selection).
    It is the least p of its one-sided paired t tests against the others, corrected for their
    number and correlation, and doubled. A best system is therefore set apart with a chance of at
    most 2.5%, and two systems get the two-sided paired t test.

    A NaN gets a row without a rank. A system whose noise is unknown is ranked, and cannot be told
    apart from any other. ``measure`` and ``reference`` are names to put in the table.
    ``with_luck`` has the same estimates with the luck of the classes, as in `interval_of`.
    """
    values = pd.Series({name: each.value for name, each in estimates.items()}, dtype=float)
    values = values.sort_values(ascending=False, kind="stable")
    ordered = [estimates[name] for name in values.index]
    lucky = {**estimates, **(with_luck or {})}
    ends = [interval_of(estimates[name], lucky[name]) for name in values.index]
    low, high = np.reshape(ends, (-1, 2)).T
    p, known = np.full(len(values), np.nan), np.flatnonzero(~np.isnan(low))
    if len(known) > 1:
        p[known] = np.minimum(2 * _p_of_being_best([ordered[n] for n in known]), 1)
    p[:1] = np.nan

    note = np.where(np.isnan(low), "its sampling noise is unknown", "")
    table = {
        "measure": measure,
        "system": values.index,
        "reference": reference,
        "value": values.to_numpy(),
        "low": low,
        "high": high,
        "rank": values.rank(ascending=False, method="min").to_numpy(),
        "p_against_best": p,
        "tied_with_best": values.notna().to_numpy() & ~(p < LEVEL),
        "note": np.where(values.notna(), note, "undefined, so not ranked"),
    }
    return pd.DataFrame(table).astype(COLUMNS)


def best_shared(sets: list[frozenset[Any]]) -> frozenset[Any]:
    """Of what each system saw, the part to rank on: that which keeps the most comparisons."""

    def comparisons(chosen: frozenset[Any]) -> tuple[int, int, list[Any]]:
        systems = sum(chosen <= each for each in sets)
        return math.comb(systems, 2) * len(chosen), systems * len(chosen), sorted(chosen)

    shared = {one & other for one in set(sets) for other in set(sets)}
    return max(filter(None, shared | {frozenset.intersection(*sets)}), key=comparisons)


def noise_of_differences(estimates: Sequence[Estimate]) -> tuple[Floats, Floats]:
    """The variance and the degrees of freedom of every difference, as subtraction gives them."""
    size, parts = len(estimates), {}
    for source in dict.fromkeys(key for each in estimates for key in each.deviations):
        found = [each.deviations.get(source, NOTHING) for each in estimates]
        own, dof, length = np.array([(d.variance, d.dof, len(d.units)) for d in found]).T
        which = pd.factorize(np.concatenate([each.units for each in found]))[0]
        shared = np.bincount(which) > 1
        kept = shared[which]
        rows = np.repeat(np.arange(size), length.astype(int))
        place = rows[kept], shared.cumsum()[which[kept]] - 1
        values, has = np.zeros((size, shared.sum())), np.zeros((size, shared.sum()), np.float32)
        values[place], has[place] = np.concatenate([each.values for each in found])[kept], 1
        lengths = np.maximum(length + length[:, None], 1)
        free = (dof + dof[:, None]) * (1 - has @ has.T / lengths)
        variance = np.maximum(own + own[:, None] - 2 * values @ values.T, 0)
        parts[source] = variance, np.where(free > 0, free, np.inf)
    return combined(parts)


def _p_of_being_best(estimates: list[Estimate]) -> Floats:
    """For each system, the chance that some rival would lead it so clearly if all were equal."""
    value = np.array([each.value for each in estimates])
    gaps, dof = noise_of_differences(estimates)
    np.fill_diagonal(gaps, 0)
    lead = value - value[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        # Rounding must not set apart two copies of one system.
        least = stdtr(dof, -np.where(lead < 1e-12, 0, lead / np.sqrt(gaps))).min(axis=1)

    # Only differences matter. Their variances need not come from any one covariance, so take the
    # nearest that is one.
    centred = gaps - gaps.mean(axis=0) - gaps.mean(axis=1)[:, None] + gaps.mean()
    weights, axes = np.linalg.eigh(-centred / 2)
    root = (axes * np.sqrt(np.maximum(weights, 0))) @ axes.T
    covariance = root @ root
    # The points are part of the method, not a sample: the same estimates give the same p.
    rng = np.random.default_rng(0)
    number = int(np.clip(WORK // len(value), FEWEST_POINTS, POINTS))
    points, depth = rng.standard_normal((number, len(value))) @ root, 1 - rng.random(number)
    for own in np.flatnonzero(least < 0.5).tolist():
        bound = least[own] * (len(value) - 1)
        exact = bound > CLEAR
        least[own] = _family_wise_p(least[own], own, covariance, points, depth) if exact else bound
    return least


def _family_wise_p(
    chance: float, own: int, covariance: Floats, points: Floats, depth: Floats
) -> float:
    """The chance that any rival leads ``own`` with a p as small, by importance sampling.

    Bonferroni's sum counts an outcome once for each rival that leads in it. So each point is moved
    into one rival's tail, to the quantile ``depth`` of it, and weighs one over that count.
    """
    leads = covariance - covariance[own] - covariance[own, :, None] + covariance[own, own]
    rivals = np.flatnonzero(np.diag(leads) > 1e-12 * np.diag(leads).max())
    if len(rivals) < 2:
        return chance
    spread = np.sqrt(np.diag(leads)[rivals])
    correlation = leads[np.ix_(rivals, rivals)] / np.outer(spread, spread)
    z = (points[:, rivals] - points[:, [own]]) / spread
    each = np.arange(len(z))
    moved = each % len(rivals)
    z += (-ndtri(chance * depth) - z[each, moved])[:, None] * correlation[moved]
    leading = np.maximum((z >= -ndtri(chance)).sum(axis=1), 1)
    return float(chance * len(rivals) * np.mean(1 / leading))
