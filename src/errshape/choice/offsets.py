"""Take a classifier's response bias out, with one offset to each class's log probability.

A classifier is unbiased if, on a batch in which all classes are equally common, they all have the
same mean probability. Any other batch is weighted to be like that one. Fitting the batch's own
shares instead would make sinks of its common classes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from errshape.data import Floats, Integers, Record, label_text, listed
from errshape.data.arrays import as_array, as_frame
from errshape.data.roles import SPELLINGS, name_key
from errshape.errors import ConvergenceError, InputError

# Rounded probabilities may miss a sum of 1 by this much.
ROUNDING = 0.05
# A probability that was rounded to zero counts as this, so that an offset can still lift it.
LEAST = 1e-100
# Each class's mean probability comes within this share of its target.
TOLERANCE = 1e-4
# The median lead of the likeliest class, in log odds, at which a softmax is nearly a hard choice.
SHARP = 10
_ROLES = frozenset().union(*SPELLINGS.values())

Shares: TypeAlias = Literal["equal"] | Mapping[str, float] | pd.Series | ArrayLike


@dataclass(frozen=True, eq=False, repr=False)
class Debiasing(Record):
    """Offsets that take a classifier's response bias out.

    Attributes
    ----------
    offsets
        What is added to each class's log probability, with a mean of zero. An overused class has
        a negative one. A class whose share is zero has minus infinity, and is never the answer.
    images
        The rows of the batch that they were fitted on.
    """

    offsets: pd.Series
    images: int

    def apply(self, probabilities: pd.DataFrame | ArrayLike) -> pd.DataFrame | Floats:
        """Add the offsets to the log probabilities, and make each row sum to 1 again.

        Parameters
        ----------
        probabilities
            An array with the classes in the order of ``offsets``, or a table with their columns.

        Returns
        -------
        pandas.DataFrame or numpy.ndarray
            A new one of the same shape. A table keeps its other columns, and its ``response``
            becomes the likeliest class.
        """
        table, names = as_frame(probabilities), list(self.offsets.index)
        if not isinstance(table, pd.DataFrame):
            return shifted(_checked(table, len(names)), self.offsets.to_numpy())
        columns = _columns_named(table, names)
        values = shifted(_checked(table[columns], len(names)), self.offsets.to_numpy())
        table = table.copy()
        table[columns] = values
        for name in table.columns.difference(pd.Index(columns), sort=False):
            if name_key(str(name)) in SPELLINGS["response"]:
                table[name] = np.array(columns, object)[values.argmax(axis=1)]
        return table

    def to_frame(self) -> pd.DataFrame:
        """A row for each class, with its offset."""
        return self.offsets.reset_index()

    def __repr__(self) -> str:
        return f"Debiasing, fitted on {self.images:,} images\n{self.offsets.to_string(max_rows=20)}"


def debias(
    probabilities: pd.DataFrame | ArrayLike,
    source: Shares | None = None,
    *,
    truth: ArrayLike | None = None,
) -> Debiasing:
    """Find the offsets with which no class is favoured, from a batch of probabilities.

    A class may be predicted often because it is favoured or because it is common. To tell which,
    this needs the batch's true labels, or else the classes' shares.

    Parameters
    ----------
    probabilities
        A row for each image and a column for each class: an array, a tensor or a table. A table's
        text and its columns such as ``image``, ``truth`` and ``condition`` are no classes.
    source
        Without labels, how common each class is in the batch: ``"equal"``, or numbers in the order
        of the columns or by name. Counts will do.
    truth
        The true class of each row: a column's name, or its number in an array. By default a
        table's ``truth`` column.

    Returns
    -------
    Debiasing
        With ``offsets``, and ``apply`` for this batch or another from the same condition.

    Examples
    --------
    >>> leaning = np.array([[0.95, 0.05], [0.9, 0.1], [0.7, 0.3], [0.6, 0.4]])
    >>> found = debias(leaning, "equal")
    >>> found.offsets.round(2).tolist()
    [-0.79, 0.79]
    >>> found.apply(leaning).argmax(axis=1).tolist()
    [0, 0, 1, 1]
    """
    table = as_frame(probabilities)
    if source is not None and truth is not None:
        raise InputError("Give the labels as `truth=` or the shares as `source=`, and not both.")
    if source is None and truth is None:
        truth = _truth_column(table)
    named = None
    if isinstance(source, Mapping | pd.Series):
        named = {label_text(name): share for name, share in source.items()}
    if isinstance(table, pd.DataFrame):
        table = table[_class_columns(table) if named is None else _columns_named(table, [*named])]
    values = _checked(table)
    names = list(map(label_text, getattr(table, "columns", range(values.shape[1]))))
    if named is not None and not isinstance(table, pd.DataFrame):
        # An array's columns have no names but their numbers, so other names go by their order.
        names = names if set(named) == set(names) else list(named)
    if truth is None:
        given = source if named is None else [named[name] for name in names]
        shares = _shares(given, values.shape[1])
    else:
        labels = _label_codes(truth, names, len(values))
        shares = np.bincount(labels, minlength=len(names)) * 1.0
    if len(values) < 2:
        raise InputError("Offsets need a batch of images, and this is one row.")
    if lacking := [names[n] for n in np.flatnonzero(~values.any(axis=0) & (shares > 0))]:
        raise InputError(
            f"The probability of {listed(lacking)} is zero in every row, so no offset can raise "
            "it. Save the probabilities with more digits."
        )
    found = (
        offsets_by_shares(values, shares) if truth is None else offsets_by_labels(values, labels)
    )
    return Debiasing(pd.Series(found, pd.Index(names, name="class"), name="offset"), len(values))


def offsets_by_labels(probabilities: Floats, truth: Integers) -> Floats:
    """The offsets on the batch with its classes weighted equally. One that it lacks gets 0."""
    images = np.bincount(truth, minlength=probabilities.shape[1])
    offsets, shown = np.zeros(len(images)), images > 0
    if shown.sum() > 1:
        even = np.ones(shown.sum())
        offsets[shown] = _fit_offsets(probabilities[:, shown], even, 1 / images[truth])
    return offsets


def offsets_by_shares(probabilities: Floats, shares: Floats) -> Floats:
    """The offsets without labels. A class whose share is zero gets minus infinity.

    Unequal classes are weighted by *pseudo-labels*: the hard choices that give the classes their
    shares. Unlike the probabilities themselves, those do not depend on the classifier's confidence.
    """
    offsets, shown = np.full(len(shares), -np.inf), shares > 0
    batch, shares, even = probabilities[:, shown], shares[shown], np.ones(shown.sum())
    weights = np.ones(len(batch))
    offsets[shown] = _fit_offsets(batch, even, weights)
    if np.ptp(shares) > 0:
        logs = np.log(np.maximum(batch, LEAST)) + offsets[shown]
        second, first = np.partition(logs, -2, axis=1)[:, -2:].T
        sharp = np.exp((logs - first[:, None]) * SHARP / max(np.median(first - second), 1e-9))
        weights = shifted(sharp, _fit_offsets(sharp, shares, weights)) @ (1 / shares)
        offsets[shown] = _fit_offsets(batch, even, weights)
    return offsets


def _fit_offsets(probabilities: Floats, shares: Floats, weights: Floats) -> Floats:
    """Those that make each class's weighted mean probability its share, with a mean of zero.

    They minimise a convex function, whose slope is each class's surplus.
    """
    from scipy.optimize import minimize

    batch = np.maximum(probabilities, LEAST)
    share, weights = shares / shares.sum(), weights / weights.sum()
    root = np.sqrt(share)

    def surplus(scaled: Floats) -> tuple[float, Floats]:
        offsets = scaled / root
        lift = np.exp(offsets - offsets.max())
        totals = batch @ lift
        slope = lift * ((weights / totals) @ batch) - share
        return weights @ np.log(totals) + offsets.max() - share @ offsets, slope / root

    start = np.log(share / (weights @ batch)) * root
    options = {"ftol": 0, "gtol": TOLERANCE * root.min() / 10, "maxiter": 2000}
    found = minimize(surplus, start, jac=True, method="L-BFGS-B", options=options)
    if not np.abs(found.jac / root).max() < TOLERANCE:
        raise ConvergenceError(
            "No offsets give the classes their shares. Save the probabilities with more digits, "
            "and use a batch that holds every class."
        )
    return found.x / root - np.mean(found.x / root)


def shifted(probabilities: Floats, offsets: Floats) -> Floats:
    """The probabilities with offsets added to their logarithms."""
    lifted = np.maximum(probabilities, LEAST) * np.exp(offsets - offsets.max())
    return lifted / lifted.sum(axis=1, keepdims=True)


def _truth_column(table: object) -> pd.Series:
    if isinstance(table, pd.DataFrame):
        for name in table.columns.difference(pd.Index(_class_columns(table)), sort=False):
            if name_key(str(name)) in SPELLINGS["truth"]:
                return table[name]
    raise InputError(
        "A class may be predicted often because it is favoured or because it is common. Give the "
        "batch's labels with `truth=`, or the classes' shares with `source=`; "
        "`source='equal'` says that they are equally common."
    )


def _label_codes(truth: ArrayLike, names: list[str], rows: int) -> Integers:
    labels = as_array(truth, "The truth")
    if labels.shape != (rows,):
        raise InputError(f"The truth needs {rows:,} labels, one a row, not shape {labels.shape}.")
    which, distinct = pd.factorize(labels, use_na_sentinel=False)
    texts = pd.Index(list(map(label_text, distinct)))
    if len(strange := texts[~texts.isin(names)]):
        raise InputError(
            f"The truth has {listed(strange)}, and the probabilities have columns for "
            f"{listed(names)}. Name the columns by their classes, or give each label's number."
        )
    return pd.Index(names).get_indexer(texts)[which]


def _class_columns(table: pd.DataFrame) -> list[object]:
    """The columns of fractions. One that is named as a role is a class only if the sums need it."""
    fractions = [name for name, column in table.items() if column.dtype.kind == "f"]
    plain = [name for name in fractions if name_key(str(name)) not in _ROLES]
    fits = (np.abs(table[each].sum(axis=1) - 1).max() for each in (plain, fractions))
    return plain if next(fits) <= next(fits) else fractions


def _columns_named(table: pd.DataFrame, names: Sequence[str]) -> list[object]:
    columns = {label_text(name): name for name in table.columns}
    if missing := [name for name in names if name not in columns]:
        raise InputError(f"The table has no column for the classes {listed(missing)}.")
    return [columns[name] for name in names]


def _checked(probabilities: object, classes: int | None = None) -> Floats:
    values = as_array(probabilities, "The probabilities")
    if values.ndim != 2 or values.dtype.kind not in "iuf" or values.shape[1] < 2:
        raise InputError(
            "The probabilities must be numbers, with a row for each image and a column for each "
            f"class. These are of shape {values.shape}."
        )
    if classes not in (None, values.shape[1]):
        raise InputError(f"There are offsets for {classes} classes, and {values.shape[1]} columns.")
    values = values.astype(float)
    totals = values.sum(axis=1)
    if (bad := ~(np.abs(totals - 1) <= ROUNDING) | (values < 0).any(axis=1)).any():
        raise InputError(
            f"Row {bad.argmax()} holds no probabilities: they must be 0 or more, and sum to 1. "
            "Give every class a column, and apply a softmax to scores or logits."
        )
    return values / totals[:, None]


def _shares(source: object, classes: int) -> Floats:
    equal = isinstance(source, str) and source == "equal"
    shares = np.ones(classes) if equal else as_array(source, "The source")
    valid = shares.shape == (classes,) and shares.dtype.kind in "iuf"
    if not (valid and np.isfinite(shares).all() and shares.min() >= 0 and shares.any()):
        raise InputError(
            f"The source needs {classes} shares, one a class, none negative and not all zero; "
            "or 'equal'."
        )
    return shares.astype(float)
