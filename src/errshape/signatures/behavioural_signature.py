"""A system's behavioural signature, with its labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from errshape.data import Floats, Record, TrialsLike, read_only
from errshape.errors import InputError
from errshape.signatures.choices import Choices
from errshape.signatures.comparison import signature_obstacle
from errshape.signatures.dprime import Tally
from errshape.signatures.method import (
    BY_DISTRACTOR,
    METRICS,
    OBJECT_LEVEL,
    Convention,
    Method,
    check_choice,
)
from errshape.signatures.named_systems import one_system


@dataclass(frozen=True, eq=False, repr=False)
class Signature(Record):
    """Sensitivity (d') by object or by image. A cell without a value is NaN.

    Attributes
    ----------
    values
        Shape (rows,) for O1, I1 and I1c; (rows, columns) for O2, I2 and I2c.
        O2 is symmetric.
    rows
        Classes at object level, images at image level.
    columns
        The distractor classes, where the signature has any.
    truth, conditions
        The class and the condition of each row. Object-level signatures pool the conditions.
    """

    metric: str
    convention: str
    values: Floats
    rows: tuple[str, ...]
    columns: tuple[str, ...]
    truth: tuple[str, ...]
    conditions: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        missing = int(np.isnan(self.values).sum())
        return super().to_dict() | {"cells": self.values.size - missing, "missing": missing}

    def to_frame(self) -> pd.DataFrame:
        """A row per cell: ``condition``, ``truth``, ``row``, ``column`` and ``value``."""
        columns = self.columns or ("",)
        names = {"condition": self.conditions, "truth": self.truth, "row": self.rows}
        table = {key: np.array(each, object).repeat(len(columns)) for key, each in names.items()}
        table["column"] = np.tile(np.array(columns, object), len(self.rows))
        return pd.DataFrame(table, dtype="str").assign(value=self.values.ravel())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return (np.array if copy else np.asarray)(self.values, dtype)


def signature(
    trials: TrialsLike,
    y_pred: ArrayLike | None = None,
    *,
    metric: str = "O1",
    system: str | None = None,
    experiment: str | None = None,
    condition: str | float | None = None,
    convention: Convention = "author",
) -> Signature:
    """One of the behavioural signatures of Rajalingham, Issa et al. (2018).

    Each cell is ``Z(hit rate) - Z(false-alarm rate)``, clipped to 5 for two-choice trials and
    otherwise to 20. Where all classes were on offer, a cell counts the true class against one
    rival by Luce's rule, and rates are ``(k + 0.5) / (n + 1)``.

    Parameters
    ----------
    trials
        `Trials`; a data frame with ``truth`` and ``response`` and, where known, ``image``,
        ``distractor``, ``condition`` and ``count``, in any spelling that `read_trials` knows; a
        frame with ``image``, ``truth`` and a probability for each class; a confusion matrix; or
        true labels.
    y_pred
        Predicted labels or class probabilities, when ``trials`` holds the true labels.
    metric
        ``O1`` (by object), ``O2`` (by pair of objects), ``I1`` (by image), ``I2`` (by image and
        distractor), or ``I1c`` and ``I2c`` (those two less the object's mean).
    system, experiment
        Which to take, where the trials hold several.
    condition
        Take only this one. By default, all conditions count.
    convention
        ``author`` for the paper's formulas, ``brainscore`` for Brain-Score's.

    Returns
    -------
    Signature
        The d' of each cell, with its labels. A low d' marks a hard object, pair or image.

    Examples
    --------
    >>> signature([[8, 1, 1], [2, 7, 1], [0, 0, 10]], metric="O2").values.round(2)
    array([[ nan, 1.71, 2.73],
           [1.71,  nan, 2.66],
           [2.73, 2.66,  nan]])
    """
    if isinstance(y_pred, str):
        raise InputError(f"Name the metric by keyword: signature(trials, metric={y_pred!r}).")
    check_choice("metric", metric, METRICS)
    method = Method(convention=convention)
    coded, name = one_system(
        trials if y_pred is None else (trials, y_pred), system, experiment, condition
    )
    coded = coded.under(convention)
    choices = coded.choices(name)
    choices = choices.on(choices.trials > 0 if metric in OBJECT_LEVEL else choices.seen)
    if reason := signature_obstacle(metric, choices, method):
        raise InputError(f"No {metric} signature: {reason}.")
    items = choices.items
    if metric in OBJECT_LEVEL:
        rows, truth, conditions = items.classes, items.classes, ("",) * len(items.classes)
    else:
        names = items.to_frame()
        rows, truth, conditions = (tuple(names[key]) for key in ("image", "truth", "condition"))
    values = read_only(signature_values(choices, metric, convention))
    columns = items.classes if values.ndim == 2 else ()
    return Signature(metric, convention, values, rows, columns, truth, conditions)


def signature_values(choices: Choices, metric: str, convention: Convention) -> Floats:
    """The signature of all of a system's choices, with a column for each rival if it has any."""
    values = Tally(choices, choices.count[:, None] * 1.0, convention).signature(metric)[0]
    size = len(choices.items.classes)
    if metric == "O2":
        square, upper = np.full((size, size), np.nan), np.triu_indices(size, 1)
        square[upper] = square.T[upper] = values
        return square
    return values.reshape(-1, size) if metric in BY_DISTRACTOR else values
