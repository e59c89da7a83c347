"""Luce's similarity-choice model of one confusion matrix."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from errshape.asymmetries.cells import Cells
from errshape.asymmetries.corrected import estimate_squares
from errshape.asymmetries.significance import is_proportions, matrix_sample
from errshape.choice.beyond_bias import PAIR_COLUMNS, BeyondBias, beyond_bias
from errshape.choice.fit import BradleyTerry
from errshape.choice.intervals import bias_bounds, similarity_bounds
from errshape.choice.share import block_shares, share_parts
from errshape.data import Confusion, Floats, Record, TrialsLike, listed
from errshape.data.confusion import labelled
from errshape.inputs import as_block, as_confusion
from errshape.uncertainty import Sample


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ChoiceModel(Record):
    """A confusion matrix taken apart into response bias and the similarity of classes.

    Class i gets response j with a chance in proportion to ``bias[j] * similarity[i][j]``. Names
    that end in ``_low`` and ``_high`` bound 95% intervals, which allow for sampled images and
    subjects. The tests and intervals are worked out when first asked for. Proportions have none.

    Attributes
    ----------
    deviance, dof
        Twice the log likelihood that the model loses against the counts themselves, and its
        degrees of freedom. Pairs without errors do not count.
    note
        Which values these data do not determine, and why. Those are NaN.
    """

    deviance: float
    dof: int
    note: str
    _confusion: Confusion
    _fit: BradleyTerry
    _sample: Callable[[], Sample] | None

    @property
    def bias(self) -> pd.Series:
        """The weight of each response. The biases that are determined sum to 1."""
        return self._by_response(self._bias, "bias")

    @property
    def bias_low(self) -> pd.Series:
        return self._by_response(self._bias_bounds[0], "bias_low")

    @property
    def bias_high(self) -> pd.Series:
        return self._by_response(self._bias_bounds[1], "bias_high")

    @property
    def similarity(self) -> pd.DataFrame:
        """How alike two classes are: 1 for a class with itself, and 0 for two never confused."""
        return labelled(self._similarity, self._confusion.labels)

    @property
    def similarity_low(self) -> pd.DataFrame:
        return labelled(self._similarity_bounds[0], self._confusion.labels)

    @property
    def similarity_high(self) -> pd.DataFrame:
        return labelled(self._similarity_bounds[1], self._confusion.labels)

    @property
    def fitted(self) -> pd.DataFrame:
        """The counts that the model expects."""
        return labelled(self._fitted, self._confusion.labels)

    @property
    def p(self) -> float:
        """The larger of ``luce_p`` and ``tilt_p``: small where both models fail, as in a cycle."""
        return self._test.p.item() if self._test else math.nan

    @property
    def luce_p(self) -> float:
        """The test of this model. It concerns the pool of these subjects.

        It holds for thin counts and shared images, where the deviance is no chi-square.
        """
        return self._test.luce_p.item() if self._test else math.nan

    @property
    def tilt_p(self) -> float:
        """The test of a bias that adds to a response's chance, as biased guessing does."""
        return self._test.tilt_p.item() if self._test else math.nan

    @property
    def pairs(self) -> pd.DataFrame:
        """The pairs behind ``luce_p``, the least likely first.

        ``truth`` is called ``response`` ``forward`` times where the model gives ``expected``, and
        the reverse happens ``backward`` times. ``q`` is Benjamini and Hochberg's.
        """
        pairs = self._test.pairs if self._test else {}
        return pd.DataFrame(pairs, columns=list(PAIR_COLUMNS)).astype(PAIR_COLUMNS)

    @property
    def bias_share(self) -> float:
        """The share of the squared asymmetry that goes with single classes, favoured or easy.

        It is NaN where there is too little asymmetry beyond sampling noise to divide.
        """
        return self._share[0]

    @property
    def bias_share_low(self) -> float:
        return self._share[1]

    @property
    def bias_share_high(self) -> float:
        return self._share[2]

    def to_dict(self) -> dict[str, float | str]:
        """The results that are single numbers or text."""
        names = ("deviance", "dof", "p", "bias_share", "bias_share_low", "bias_share_high", "note")
        return {name: getattr(self, name) for name in names}

    def _by_response(self, values: Floats, name: str) -> pd.Series:
        return pd.Series(values, pd.Index(self._confusion.labels, name="response"), name=name)

    @cached_property
    def _cells(self) -> Cells | None:
        return Cells(self._sample().matrices([self._confusion.classes])) if self._sample else None

    @cached_property
    def _sampled(self) -> Cells | None:
        """The cells, where some class has the two images that a variance needs."""
        return self._cells if self._cells and self._cells.sample.units.max() >= 2 else None

    @cached_property
    def _test(self) -> BeyondBias | None:
        return beyond_bias(self._cells) if self._cells else None

    @cached_property
    def _share(self) -> list[float]:
        if self._sampled is None:
            return [math.nan] * 3
        return list(map(float, block_shares(*share_parts(estimate_squares(self._sampled)))[:, 0]))

    @cached_property
    def _fitted(self) -> Floats:
        fit, fitted = self._fit, self._confusion.counts.copy()
        fitted[fit.first, fit.second] = fit.errors * fit.chance
        fitted[fit.second, fit.first] = fit.errors * (1 - fit.chance)
        return fitted

    @cached_property
    def _bias(self) -> Floats:
        right = self._confusion.counts.diagonal()
        known = _comparable(self._fit, right)
        bias = np.full(len(right), math.nan)
        if known.any():
            strength = self._fit.log_strength[known]
            bias[known] = np.sqrt(right[known]) * np.exp((strength - strength.max()) / 2)
            bias /= bias[known].sum()
        return bias

    @cached_property
    def _similarity(self) -> Floats:
        fitted, group = self._fitted, self._fit.group
        right = np.where(fitted.diagonal() > 0, fitted.diagonal(), math.nan)
        similarity = np.sqrt(fitted * fitted.T / np.outer(right, right))
        similarity[(group != group[:, None]) & (fitted + fitted.T > 0)] = math.nan
        np.fill_diagonal(similarity, 1)
        return similarity

    @cached_property
    def _bias_bounds(self) -> Floats:
        if self._sampled is None:
            return np.full((2, len(self._bias)), math.nan)
        return bias_bounds(self._sampled, self._fit, self._bias)

    @cached_property
    def _similarity_bounds(self) -> Floats:
        if self._sampled is None:
            return np.full((2, *self._similarity.shape), math.nan)
        return similarity_bounds(self._sampled, self._fit, self._similarity)


def choice_model(
    counts: TrialsLike,
    y_pred: ArrayLike | None = None,
    *,
    system: str | None = None,
    experiment: str | None = None,
    condition: str | float | None = None,
    images: ArrayLike | None = None,
    subjects: ArrayLike | None = None,
) -> ChoiceModel:
    """Fit Luce's (1963) similarity-choice model, by maximum likelihood.

    It explains each confusion by how alike the two classes are, which is the same in both
    directions, and by a weight for each response, its bias. A matrix cannot tell a favoured
    response from a class that is easy to see (Nosofsky, 1991), so the bias holds both.

    Parameters
    ----------
    counts
        A confusion matrix (true classes in rows), the true labels, or trials, whose images and
        subjects are then used.
    y_pred
        The predicted labels, when ``counts`` holds the true ones.
    system, experiment, condition
        Which one to take, where trials hold several.
    images, subjects
        The image and the subject of each trial, beside ``y_pred``.

    Returns
    -------
    ChoiceModel
        With ``bias``, ``similarity``, ``deviance`` and ``p``.

    Examples
    --------
    >>> model = choice_model([[40, 16, 4], [4, 40, 4], [4, 16, 40]])
    >>> model.bias.round(2).tolist(), round(model.p, 1)
    ([0.25, 0.5, 0.25], 1.0)
    >>> float(model.similarity.loc["0", "1"].round(2))
    0.2
    """
    names = {"system": system, "experiment": experiment, "condition": condition}
    found = as_block(counts, y_pred, {"image": images, "subject": subjects}, counted=False, **names)
    sample: Callable[[], Sample] | None
    if isinstance(found, Confusion):
        confusion = found
        sample = None if is_proportions(found) else partial(matrix_sample, found)
    else:
        confusion = as_confusion(found)
        sample = None if found.unweighted else partial(Sample.of, found)
    matrix, sizes = confusion.counts, np.array([confusion.classes])
    first, second = np.nonzero(np.triu(matrix + matrix.T, 1))
    fit = BradleyTerry.of(sizes, first, second, matrix[first, second], matrix[second, first])
    notes = _undetermined(confusion, fit, one_way=len(first) - len(fit.kept))
    if sample is None:
        notes.append("proportions give no test and no intervals: scale each row to its trials")
    return ChoiceModel(
        deviance=fit.deviance.item(),
        dof=fit.dof.item(),
        note="; ".join(notes),
        _confusion=confusion,
        _fit=fit,
        _sample=sample,
    )


def _comparable(fit: BradleyTerry, right: Floats) -> np.ndarray:
    """The classes whose biases have a ratio: the most that are in one group, and ever right."""
    sizes = np.bincount(fit.group, right > 0)
    largest = fit.group[sizes[fit.group].argmax()]
    return (fit.group == largest) & (right > 0) & (sizes.max() > 1)


def _undetermined(confusion: Confusion, fit: BradleyTerry, one_way: int) -> list[str]:
    right = confusion.counts.diagonal()
    known = _comparable(fit, right)
    if known.all():
        return []
    labels, notes = np.array(confusion.labels, object), []
    if (right == 0).any():
        notes.append(
            "bias and similarity are undetermined for classes that are never answered rightly: "
            + listed(labels[right == 0])
        )
    if not known.any():
        notes.append("every bias is undetermined, since no errors lead from a class and back to it")
    elif (apart := ~known & (right > 0)).any():
        notes.append(
            "bias is undetermined for classes whose errors do not lead both to the others and "
            f"back: {listed(labels[apart])}"
        )
    if one_way:
        notes.append(f"similarity is undetermined for pairs with no way back ({one_way:,})")
    return notes
