"""True and predicted classes, given as two arrays."""

from collections.abc import Sequence
from typing import Any, TypeGuard

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from errshape.data.arrays import as_array, as_frame
from errshape.data.labels import label_text
from errshape.data.roles import SPELLINGS, name_key
from errshape.data.spelling import label_key
from errshape.errors import InputError


def is_pair(given: object) -> TypeGuard[tuple[Any, Any]]:
    """Whether something is ``(y_true, y_pred)``, and not two matrices, tables or paths."""
    if not isinstance(given, tuple) or len(given) != 2:
        return False
    first = as_frame(given[0])
    names = {name_key(str(name)) for name in getattr(first, "columns", ())}
    if names & SPELLINGS["truth"] and names & SPELLINGS["response"]:
        return False
    array = as_array(first, "y_true")
    return array.ndim == 1 or (array.ndim == 2 and (array.shape[1] == 1 or _is_binary(array)))


def label_pair(y_true: Any, y_pred: Any) -> pd.DataFrame:
    """The columns ``truth`` and ``response``, paired by position as in scikit-learn.

    Either side may have a column for each class: one-hot rows or, for ``y_pred``, scores.
    """
    truth = label_column(y_true, "y_true")
    classes = class_columns(y_true, y_pred) if _is_wide(y_pred) else None
    response = label_column(y_pred, "y_pred", classes)
    if len(truth) != len(response):
        raise InputError(f"y_true has {len(truth):,} labels and y_pred {len(response):,}.")
    # As in `score > 0.5` against labels 0 and 1. The truth sets the kind for every system.
    flags = [pd.api.types.infer_dtype(side) == "boolean" for side in (truth, response)]
    binary = (set(side.dropna().unique()) <= {0, 1} for side in (truth, response))
    if flags[0] != flags[1] and all(binary):
        response = response.map(bool if flags[0] else int, "ignore")
    if is_scale(y_true):
        truth = truth.astype(y_true.dtype)
    return pd.DataFrame({"truth": truth, "response": response}, copy=False)


def is_scale(labels: Any) -> bool:
    """Whether labels are an ordered categorical."""
    kind = getattr(labels, "dtype", None)
    return isinstance(kind, pd.CategoricalDtype) and bool(kind.ordered)


def same_truths(first: ArrayLike, second: ArrayLike) -> bool:
    """Whether two ``y_true`` list the same classes in the same order, however they are spelled."""
    if first is second:
        return True
    one, other = (label_column(side, "y_true") for side in (first, second))
    if len(one) != len(other):
        return False
    return one.equals(other) or np.array_equal(_class_keys(one), _class_keys(other))


def item_numbers(truths: Sequence[ArrayLike]) -> list[range | None]:
    """Numbers for the items of each ``y_true``, so that equal ones are paired by position.

    One that equals no other gets none.

    Examples
    --------
    >>> item_numbers([[0, 1], [1, 1, 0], [0, 0], [0, 1], [1, 1, 0]])
    [range(0, 2), range(2, 5), None, range(0, 2), range(2, 5)]
    """
    numbers: list[range | None] = [None] * len(truths)
    used = 0
    for at, truth in enumerate(truths):
        if numbers[at] is not None:
            continue
        later = (place for place in range(at + 1, len(truths)) if numbers[place] is None)
        if equal := [place for place in later if same_truths(truth, truths[place])]:
            shared = range(used, used := used + len(as_array(truth, "y_true")))
            for place in (at, *equal):
                numbers[place] = shared
    return numbers


def label_column(labels: ArrayLike, name: str, classes: pd.Index | None = None) -> pd.Series:
    """One label a trial. Of a row with a value for each of ``classes``, it is the highest."""
    labels = as_frame(labels)
    array = as_array(labels, name)
    if array.ndim not in (1, 2) or not array.size:
        raise InputError(f"{name} must be one label a trial, not of shape {array.shape}.")
    if _is_wide(array):
        binary = _is_binary(array)
        if (array.sum(axis=1) > 1).any() if binary else classes is None:
            raise InputError(f"{name} has several labels for a trial. A trial has only one.")
        names = getattr(labels, "columns", range(array.shape[1])) if classes is None else classes
        known = array.any(axis=1) if binary else ~np.isnan(array).any(axis=1)
        return pd.Series(np.array(names, object)[array.argmax(axis=1)]).where(known)
    if array.dtype.kind in "US" and isinstance(labels, list | tuple):
        array = np.asarray(labels, object)  # Or a NaN among names would become 'nan'.
    if isinstance(labels, np.ma.MaskedArray):
        array = np.where(labels.mask, np.array(None), array)
    if array.dtype == object and {list, set, np.ndarray} & set(map(type, array.ravel())):
        raise InputError(f"{name} has a list of labels for a trial. A trial has only one.")
    kind = array.dtype if array.dtype.kind in "iufb" else object
    return pd.Series(array.ravel(), dtype=kind, copy=False)


def class_columns(y_true: Any, y_pred: Any) -> pd.Index:
    """The class of each column of ``y_pred``: by its name, else as in ``y_true``, else sorted."""
    y_true, y_pred = as_frame(y_true), as_frame(y_pred)
    scores = as_array(y_pred, "y_pred")
    if scores.dtype.kind not in "iufb":
        raise InputError("y_pred has several labels for a trial. A trial has only one.")
    if pd.Index(names := getattr(y_pred, "columns", [0])).tolist() != list(range(len(names))):
        return pd.Index(names)
    if _is_wide(y_true):
        names = getattr(y_true, "columns", range(as_array(y_true, "y_true").shape[1]))
    else:
        names = np.unique(label_column(y_true, "y_true").dropna())
    if hasattr(y_pred, "columns") and set(names) <= set(y_pred.columns):
        return pd.Index(y_pred.columns)
    if len(names) != scores.shape[1]:
        raise InputError(
            f"There are {scores.shape[1]} columns of probabilities for {len(names)} true "
            "classes. Pass a data frame with the classes as its column names."
        )
    return pd.Index(names)


def has_scores(y_pred: ArrayLike) -> bool:
    return _is_wide(y_pred) and not _is_binary(as_array(y_pred, "y_pred"))


def _class_keys(labels: pd.Series) -> np.ndarray:
    codes, distinct = pd.factorize(labels, use_na_sentinel=False)
    return np.array([label_key(label_text(value)) for value in distinct], object)[codes]


def _is_wide(values: ArrayLike) -> bool:
    shape = as_array(values, "A side of the pair").shape
    return len(shape) == 2 and shape[1] > 1


def _is_binary(array: np.ndarray) -> bool:
    return array.dtype.kind in "iufb" and bool(np.isin(array, (0, 1)).all())


def has_probabilities(y_pred: ArrayLike) -> bool:
    """As opposed to logits or other scores, of which only the highest is used."""
    if not has_scores(y_pred):
        return False
    scores = as_array(y_pred, "y_pred")
    return bool((scores >= 0).all() and np.allclose(scores.sum(axis=1), 1, atol=0.01))


def with_scores(pair: pd.DataFrame, y_true: ArrayLike, y_pred: ArrayLike) -> pd.DataFrame:
    """A `label_pair` with a column for each class in place of the response, if it had scores."""
    if not has_scores(y_pred):
        return pair
    scores = pd.DataFrame(as_array(y_pred, "y_pred"), columns=class_columns(y_true, y_pred))
    return scores.assign(truth=pair["truth"])
