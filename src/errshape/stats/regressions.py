"""The three within-condition regressions of Caglar, Mediano and Lin (2026), appendix A2.2."""

from collections.abc import Iterable
from typing import Literal, get_args

import numpy as np
import pandas as pd

from errshape.data import Floats, Integers, listed
from errshape.errors import InputError
from errshape.stats.columns import as_names, groups_after, select_columns
from errshape.stats.least_squares import ESTIMATE_COLUMNS, NEGLIGIBLE, least_squares
from errshape.uncertainty import benjamini_hochberg

Model = Literal["fixed_effects", "demeaned", "accuracy_controlled"]
MODELS: tuple[Model, ...] = get_args(Model)

REGRESSION_COLUMNS = [
    *["model", "outcome", "predictor", "term", "group", "reference", "n"],
    *ESTIMATE_COLUMNS,
    *["q", "note"],
]


def regress_by_group(
    table: pd.DataFrame,
    outcomes: str | Iterable[str],
    *,
    model: Model = "demeaned",
    predictor: str = "asymmetry",
    reference: str | None = None,
    by: str = "group",
    within: str | Iterable[str] = ("experiment", "condition"),
    accuracy: str = "mean_diagonal",
) -> pd.DataFrame:
    """Each group's slope of an outcome on the predictor, among rows of the same condition.

    Rows are taken as independent. Every condition's mean costs a degree of freedom, in the
    demeaned models too, and a row that is alone in its condition is left out.

    Parameters
    ----------
    table
        A row per observation, such as the ``blocks`` table.
    outcomes, predictor
        The columns to explain, each in a regression of its own, and the column to explain them by.
    model
        ``fixed_effects``: an intercept for each condition, and an intercept and a slope for each
        group. ``demeaned``: each group's intercept and slope, after outcome and predictor have
        had their condition's mean subtracted. ``accuracy_controlled``: that, with the demeaned
        column ``accuracy`` as a further predictor.
    reference
        A value of the column ``by``; the other groups' slopes are tested against its slope.
    within
        The columns that together name a condition.

    Returns
    -------
    DataFrame
        A row per outcome, group and ``term``: ``slope``, ``difference`` (from the reference's
        slope) or ``accuracy``. Each has ``n`` rows behind it, an ``estimate`` with its ``se``, 95%
        interval and two-sided test, ``q`` (over the groups of one outcome and term) and ``note``.

    Examples
    --------
    >>> table = pd.DataFrame({"asymmetry": [1, 2, 3, 1, 2, 3], "auc": [9, 8, 5, 6, 3, 2]})
    >>> table = table.assign(group="nets", level=[0, 0, 0, 1, 1, 1])
    >>> regress_by_group(table, "auc", within="level")["estimate"].round(2).tolist()
    [-2.0]
    """
    if model not in MODELS:
        raise InputError(f"There is no model '{model}'. Choose from {listed(MODELS)}.")
    outcomes, within = as_names(outcomes), as_names(within)
    predictors = [predictor, accuracy] if model == "accuracy_controlled" else [predictor]
    table = select_columns(table, numbers=[*predictors, *outcomes], keys=[by, *within])
    groups = list(table[by].unique())
    if reference is not None:
        groups = [reference, *groups_after(reference, table[by])]
    member = pd.Index(groups).get_indexer(table[by])
    condition = table.groupby(within, observed=True).ngroup().to_numpy()
    terms, contrasts = _terms(groups, reference is not None, len(predictors) > 1)

    parts = []
    for outcome in outcomes:
        values = table[[outcome, *predictors]].to_numpy()
        used = ~np.isnan(values).any(axis=1)
        used &= np.bincount(condition, used)[condition] > 1
        dummies = np.eye(len(groups))[member[used]]
        found = _fit(model, values[used], dummies, condition[used], contrasts)
        sizes = dummies.sum(axis=0).astype(int)
        if model != "fixed_effects" and np.count_nonzero(sizes) == 2 and _pairs(condition[used]):
            mirrored = terms["term"] == "difference"
            found.loc[mirrored, ESTIMATE_COLUMNS] = np.nan
            found.loc[mirrored, "note"] = (
                "with two rows a condition, demeaning forces both groups to one slope"
            )
        counts = dict(zip(groups, sizes, strict=True))
        n = [sizes.sum() if term == "accuracy" else counts[group] for term, group in terms.values]
        parts.append(pd.concat([terms, found], axis=1).assign(outcome=outcome, n=n))
    result = pd.concat(parts, ignore_index=True)
    result["q"] = result.groupby(["outcome", "term"])["p"].transform(benjamini_hochberg)
    names = {"model": model, "predictor": predictor, "reference": reference or ""}
    return result.assign(**names)[REGRESSION_COLUMNS]


def _terms(groups: list[object], compared: bool, controlled: bool) -> tuple[pd.DataFrame, Floats]:
    """The contrasts of a design of group intercepts, group slopes and perhaps accuracy."""
    unit = np.eye(2 * len(groups) + controlled)
    slopes = unit[len(groups) : 2 * len(groups)]
    names, contrasts = [("slope", group) for group in groups], [slopes]
    if compared:
        names += [("difference", group) for group in groups[1:]]
        contrasts.append(slopes[1:] - slopes[0])
    if controlled:
        names.append(("accuracy", ""))
        contrasts.append(unit[-1:])
    return pd.DataFrame(names, columns=["term", "group"]), np.vstack(contrasts)


def _fit(
    model: Model, values: Floats, dummies: Floats, condition: Integers, contrasts: Floats
) -> pd.DataFrame:
    conditions = len(np.unique(condition))
    centred = _demeaned(values, condition)
    if model == "fixed_effects":
        # Demeaning the whole design equals an intercept per condition (Frisch-Waugh-Lovell).
        design = _demeaned(np.hstack([dummies, dummies * values[:, 1:2]]), condition)
        return least_squares(centred[:, 0], design, contrasts, absorbed=conditions)
    design = np.hstack([dummies, dummies * centred[:, 1:2], centred[:, 2:]])
    # The group intercepts already pay for the grand mean.
    return least_squares(centred[:, 0], design, contrasts, absorbed=conditions - 1)


def _demeaned(values: Floats, condition: Integers) -> Floats:
    centred = values - pd.DataFrame(values).groupby(condition).transform("mean").to_numpy()
    return np.where(np.abs(centred) > NEGLIGIBLE * np.abs(values), centred, 0)


def _pairs(condition: Integers) -> bool:
    return bool(np.bincount(condition).max() == 2)
