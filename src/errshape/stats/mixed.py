"""Analysis of variance for a factorial design with replicates."""

from collections.abc import Iterable
from itertools import combinations

import numpy as np
import pandas as pd

from errshape.data import Floats, Integers, listed
from errshape.errors import InputError
from errshape.stats.columns import as_names, select_columns
from errshape.stats.least_squares import NEGLIGIBLE

ANOVA_COLUMNS = ["outcome", "term", "estimate", "F", "dof", "p", "note"]


def mixed_anova(table: pd.DataFrame, outcome: str, factors: Iterable[str]) -> pd.DataFrame:
    """Type III tests of ``outcome ~ a * b * ... + (1 | cell)``, fitted by REML.

    ``outcome`` and ``factors`` name columns of ``table``, and a cell is one combination of the
    factors. A numeric factor enters as a straight line, centred on the mean of its levels, so a
    term is tested at the middle of the other factors. Any other must have two levels, and is coded
    +1 for the one met first and -1 for the other. A factor that does not vary is left out.

    Returns
    -------
    DataFrame
        A row per term (``a``, ``a:b``, ...): its ``estimate``, Wald's ``F`` on 1 and ``dof``
        degrees of freedom (cells less fixed effects; exact for equal cells), ``p`` and ``note``.

    Examples
    --------
    >>> table = pd.DataFrame({"dose": [0, 0, 1, 1, 2, 2], "auc": [1, 2, 3, 4, 5, 6]})
    >>> mixed_anova(table, "auc", ["dose"])["estimate"].round(2).tolist()
    [2.0]
    """
    from scipy import stats

    factors = as_names(factors)
    table = select_columns(table, numbers=[outcome], keys=factors).dropna()
    coded = {name: _coded(table[name]) for name in factors if table[name].nunique() > 1}
    terms = [term for size in range(len(coded)) for term in combinations(coded, size + 1)]
    tests = pd.DataFrame({"outcome": outcome, "term": [":".join(term) for term in terms]})
    tests = tests.reindex(columns=ANOVA_COLUMNS)
    if not terms:
        return tests

    columns = [np.prod([coded[name] for name in term], axis=0) for term in terms]
    design = np.column_stack([np.ones(len(table)), *columns])
    cell = table.groupby(list(coded), observed=True).ngroup().to_numpy()
    y, dof = table[outcome].to_numpy(), cell.max() + 1 - design.shape[1]
    if dof < 1 or np.linalg.matrix_rank(design) < design.shape[1]:
        return tests.assign(note="too few cells for the model's terms")
    if not (y - table[outcome].groupby(cell).transform("mean")).std() > NEGLIGIBLE * abs(y).max():
        return tests.assign(note="the outcome does not vary within cells")

    estimate, variance = _reml(y, design, cell)
    ratio = estimate[1:] ** 2 / variance[1:]
    p = stats.f.sf(ratio, 1, dof)
    return tests.assign(estimate=estimate[1:], F=ratio, dof=float(dof), p=p, note="")


def _coded(column: pd.Series) -> Floats:
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(np.float64) - np.mean(column.unique())
    if column.nunique() > 2:
        raise InputError(
            f"The factor '{column.name}' must be numeric or have two levels, "
            f"not {listed(column.unique())}."
        )
    return np.where(column == column.iloc[0], 1.0, -1.0)


def _reml(y: Floats, design: Floats, cell: Integers) -> tuple[Floats, Floats]:
    """Fixed effects and their variances, in a model with a random intercept per cell.

    The design is constant within a cell, so the cell means and the scatter about them hold all
    the information, and the ratio of the two variances is the only thing to search for.
    """
    from scipy.optimize import minimize_scalar

    sizes = np.bincount(cell)
    means = np.bincount(cell, y) / sizes
    scatter = np.square(y - means[cell]).sum()
    x = design[np.unique(cell, return_index=True)[1]]
    freedom = len(y) - x.shape[1]

    def solved(log_ratio: float) -> tuple[float, Floats, Floats]:
        weights = 1 / (np.exp(log_ratio) + 1 / sizes)
        information = x.T @ (weights[:, None] * x)
        estimate = np.linalg.solve(information, x.T @ (weights * means))
        scale = (scatter + weights @ np.square(means - x @ estimate)) / freedom
        volume = np.linalg.slogdet(information)[1] - np.log(weights).sum()
        variance = scale * np.diag(np.linalg.inv(information))
        return freedom * np.log(scale) + volume, estimate, variance

    best = minimize_scalar(lambda at: solved(at)[0], bounds=(-25, 25), method="bounded")
    return solved(best.x)[1:]
