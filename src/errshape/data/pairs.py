"""True and predicted labels, given as two arrays."""

from typing import Any

import numpy as np
import pandas as pd

from errshape.data.arrays import as_array
from errshape.errors import InputError


def label_pair(y_true: Any, y_pred: Any) -> pd.DataFrame:
    """Labels pair up by position, as in scikit-learn, whatever index they carry."""
    columns = {"truth": label_column(y_true, "y_true"), "response": label_column(y_pred, "y_pred")}
    truth, response = columns.values()
    if len(truth) != len(response):
        raise InputError(f"y_true has {len(truth):,} labels and y_pred {len(response):,}.")
    # As in `score > 0.5` against labels 0 and 1. The truth sets the kind for every system.
    flags = [
        pd.api.types.infer_dtype(each, skipna=False) == "boolean" for each in (truth, response)
    ]
    binary = (set(each.dropna().unique()) <= {0, 1} for each in (truth, response))
    if flags[0] != flags[1] and all(binary):
        columns["response"] = response.map(bool if flags[0] else int, "ignore")
    return pd.DataFrame(columns)


def label_column(labels: Any, name: str) -> pd.Series:
    array = as_array(labels, name)
    if array.dtype.kind in "US" and isinstance(labels, list | tuple):
        array = np.asarray(labels, object)  # Or a NaN among names would become 'nan'.
    if np.ma.isMaskedArray(labels):
        array = np.where(labels.mask, np.array(None), array)
    if array.shape[1:] not in ((), (1,)) or not array.size or not array.ndim:
        raise InputError(
            f"{name} must be one label a trial, not of shape {array.shape}. "
            "For scores or one-hot rows, take argmax(axis=1)."
        )
    return pd.Series(array.ravel(), dtype=array.dtype if array.dtype.kind in "iufb" else object)
