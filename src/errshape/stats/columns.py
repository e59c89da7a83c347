"""Checks on the columns that a caller names in a table."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from errshape.data import listed
from errshape.errors import InputError


def as_names(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def select_columns(
    table: pd.DataFrame, *, numbers: Sequence[str], keys: Sequence[str]
) -> pd.DataFrame:
    """The named columns alone: ``numbers`` as floats that are finite or NaN, ``keys`` complete."""
    if absent := [name for name in [*numbers, *keys] if name not in table]:
        raise InputError(
            f"The table has no column {listed(absent)}. Its columns: {listed(table.columns, 30)}."
        )
    chosen = table[list(dict.fromkeys([*keys, *numbers]))].reset_index(drop=True)
    for name in numbers:
        try:
            values = chosen[name].astype(float)
        except (TypeError, ValueError) as error:
            raise InputError(f"The column '{name}' must hold numbers: {error}") from error
        if np.isinf(values).any():
            raise InputError(f"The column '{name}' has infinite values. Set them to NaN.")
        chosen[name] = values
    for name in keys:
        if chosen[name].isna().any():
            raise InputError(f"The column '{name}' has missing values. Fill or drop those rows.")
    return chosen


def groups_after(reference: object, groups: pd.Series) -> list[object]:
    """The groups other than the reference, in the order in which they first occur."""
    names = list(groups.unique())
    if reference not in names:
        raise InputError(f"The reference '{reference}' is not among the groups: {listed(names)}.")
    return [name for name in names if name != reference]
