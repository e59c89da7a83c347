"""Tests between independent samples, as in section 3.3 of Caglar, Mediano and Lin (2026)."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from errshape.data import Floats, Record
from errshape.errors import InputError
from errshape.stats.columns import as_names, groups_after, select_columns
from errshape.uncertainty import benjamini_hochberg, critical


@dataclass(frozen=True, repr=False, kw_only=True)
class TwoSamples(Record):
    """A sample against a reference sample.

    Attributes
    ----------
    n, mean, se
        The sample's size, mean and standard error; likewise ``reference_n`` and so on.
    difference, low, high
        The mean less the reference's, and its 95% Welch-Satterthwaite interval.
    t, dof, welch_p
        Welch's two-sided test.
    hedges_g
        The difference in pooled standard deviations, corrected for small samples.
    p
        The two-sided Wilcoxon rank-sum test.
    rank_biserial
        The chance that a value exceeds one of the reference's, less the chance of the reverse.
    note
        Why a value is NaN.
    """

    n: int
    mean: float
    se: float
    reference_n: int
    reference_mean: float
    reference_se: float
    difference: float
    low: float = math.nan
    high: float = math.nan
    t: float = math.nan
    dof: float = math.nan
    welch_p: float = math.nan
    hedges_g: float = math.nan
    p: float = math.nan
    rank_biserial: float = math.nan
    note: str = ""


GROUP_TEST_COLUMNS = [
    "measure",
    "group",
    "reference",
    *(field.name for field in fields(TwoSamples) if field.name != "note"),
    "q",
    "welch_q",
    "note",
]


def two_sample_test(values: ArrayLike, reference: ArrayLike) -> TwoSamples:
    """Rank-sum and Welch tests of ``values`` against an independent ``reference`` sample.

    NaN is left out. The rank-sum p is exact for a sample of at most eight without ties. Otherwise
    it is the normal approximation with tie and continuity corrections.

    Returns
    -------
    TwoSamples
        The ``difference`` of the means with its interval, both tests, and their effect sizes.

    Examples
    --------
    >>> result = two_sample_test([5, 6, 7, 9], [1, 2, 3, 4])
    >>> result.difference, round(result.p, 4), result.rank_biserial
    (4.25, 0.0286, 1.0)
    """
    from scipy import stats

    first, second = _sample(values), _sample(reference)
    (mean, se), (reference_mean, reference_se) = _summary(first), _summary(second)
    found: dict[str, Any] = {
        "n": first.size,
        "mean": mean,
        "se": se,
        "reference_n": second.size,
        "reference_mean": reference_mean,
        "reference_se": reference_se,
        "difference": mean - reference_mean,
    }
    if min(first.size, second.size) < 2:
        return TwoSamples(**found, note="a side has fewer than two values")
    if np.ptp(np.concatenate([first, second])) == 0:
        return TwoSamples(**found, note="all values are equal")
    ranks = stats.mannwhitneyu(first, second)
    found["p"] = float(ranks.pvalue)
    found["rank_biserial"] = float(2 * ranks.statistic / (first.size * second.size) - 1)
    if se == reference_se == 0:
        return TwoSamples(**found, note="neither side varies, so Welch's test is undefined")

    spread, freedom = math.hypot(se, reference_se), np.array([first.size, second.size]) - 1
    shares = np.square(np.array([se, reference_se]) / spread)
    dof = float(1 / np.sum(shares**2 / freedom))
    difference = found["difference"]
    margin = critical(dof) * spread
    pooled = math.sqrt(np.average([first.var(ddof=1), second.var(ddof=1)], weights=freedom))
    return TwoSamples(
        **found,
        low=difference - margin,
        high=difference + margin,
        t=difference / spread,
        dof=dof,
        welch_p=float(2 * stats.t.sf(abs(difference) / spread, dof)),
        hedges_g=float(difference / pooled * (1 - 3 / (4 * freedom.sum() - 1))),
    )


def group_tests(
    table: pd.DataFrame, measures: str | Iterable[str], *, reference: str, by: str = "group"
) -> pd.DataFrame:
    """`two_sample_test` of every group against the reference group, for each measure.

    ``measures`` name columns of ``table``, and ``reference`` is a value of its column ``by``. Rows
    are taken as independent and are not matched, so a difference between two groups' conditions
    or trial counts shows as a difference between the groups.

    Returns
    -------
    DataFrame
        A row per measure and group, with the fields of `TwoSamples`. ``q`` and ``welch_q`` are
        the Benjamini-Hochberg corrections over the groups of one measure.

    Examples
    --------
    >>> table = pd.DataFrame({"group": ["people", "nets"] * 3, "auc": [7, 3, 8, 4, 9, 5]})
    >>> group_tests(table, "auc", reference="people")[["group", "difference", "p"]]
      group  difference    p
    0  nets        -4.0  0.1
    """
    measures = as_names(measures)
    table = select_columns(table, numbers=measures, keys=[by])
    others = groups_after(reference, table[by])
    members = dict(iter(table.groupby(by, observed=True)))
    rows = [
        {"measure": measure, "group": group, "reference": reference}
        | two_sample_test(members[group][measure], members[reference][measure]).to_dict()
        for measure in measures
        for group in others
    ]
    tests = pd.DataFrame(rows, columns=GROUP_TEST_COLUMNS)
    for p, q in [("p", "q"), ("welch_p", "welch_q")]:
        tests[q] = tests.groupby("measure")[p].transform(benjamini_hochberg)
    return tests


def proportion_test(successes: tuple[int, int], totals: tuple[int, int]) -> float:
    """Test whether two shares, ``successes`` of ``totals``, differ: chi-squared, after Yates.

    Returns
    -------
    float
        The two-sided p. NaN where a sample is empty, or both have only successes or only failures.

    Examples
    --------
    >>> round(proportion_test((34, 26), (60, 60)), 4)
    0.2012
    """
    from scipy import stats

    counts = np.array([successes, np.subtract(totals, successes)])
    if (counts < 0).any():
        raise InputError(f"Successes {successes} must lie between 0 and the totals {totals}.")
    if not (counts.any(axis=0).all() and counts.any(axis=1).all()):
        return math.nan
    return float(stats.chi2_contingency(counts).pvalue)


def _sample(values: ArrayLike) -> Floats:
    try:
        sample = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"A sample must hold numbers: {error}") from error
    if sample.ndim != 1 or np.isinf(sample).any():
        raise InputError("A sample must be a flat list of numbers, each finite or NaN.")
    return sample[~np.isnan(sample)]


def _summary(sample: Floats) -> tuple[float, float]:
    """The mean and its standard error, which rounding must not lift off zero."""
    if sample.size < 2:
        return (float(sample[0]) if sample.size else math.nan, math.nan)
    spread = float(sample.std(ddof=1)) if np.ptp(sample) else 0.0
    return float(sample.mean()), spread / math.sqrt(sample.size)
