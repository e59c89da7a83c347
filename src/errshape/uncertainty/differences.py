"""The paired difference of every two systems on one measure."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from errshape.uncertainty.estimate import LEVEL, Estimate
from errshape.uncertainty.ranking import noise_of_differences

COLUMNS = {
    **dict.fromkeys(["measure", "system", "other"], "str"),
    **dict.fromkeys(["value", "low", "high", "p"], float),
}


def paired_differences(estimates: Mapping[str, Estimate], *, measure: str) -> pd.DataFrame:
    """A row for each two systems that have a value: ``system`` less ``other``."""
    known = {name: each for name, each in estimates.items() if not math.isnan(each.value)}
    names, values = np.array(list(known), object), np.array([e.value for e in known.values()])
    first, second = np.triu_indices(len(known), 1)
    noisy = np.array([bool(each.deviations) for each in known.values()], bool)
    variance, dof = np.full((2, len(first)), np.nan)
    if (tested := noisy[first] & noisy[second]).any():
        noise = (each[first, second] for each in noise_of_differences(list(known.values())))
        variance, dof = (np.where(tested, each, np.nan) for each in noise)
    value, error = values[first] - values[second], np.sqrt(variance)
    reach = stdtrit(dof, 1 - LEVEL / 2) * error
    # Rounding must not set apart two copies of one system.
    p = 2 * stdtr(dof, -np.abs(value.round(12)) / np.maximum(error, 1e-12))
    columns = (measure, names[first], names[second], value, value - reach, value + reach, p)
    return pd.DataFrame(dict(zip(COLUMNS, columns, strict=True))).astype(COLUMNS)
