"""Noise-adjusted consistency between two systems."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from errshape.data import Floats, Integers, Record, TrialsLike, read_only
from errshape.data.arrays import as_array
from errshape.errors import InputError
from errshape.signatures.choices import Choices
from errshape.signatures.comparison import Reference, Score
from errshape.signatures.method import (
    METRICS,
    Convention,
    Correlation,
    Method,
    Seed,
    check_choice,
    seed_of,
)
from errshape.signatures.named_systems import two_systems

_TERMS = ("raw", "reliability", "reference_reliability")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Consistency(Record):
    """How alike two signatures are, once each side's noise is allowed for.

    Attributes
    ----------
    value
        ``raw / sqrt(reliability * reference_reliability)``, averaged over splits. It is not
        clipped, and is NaN where a reliability is under 0.2.
    low, high
        A 95% interval over new images and subjects. It is widened to zero where unrelated
        systems could correlate as much, by luck, over so few classes.
    raw
        The correlation between one side's half and the other's.
    reliability, reference_reliability
        Each side's correlation between its own halves. The second is Brain-Score's ceiling.
    by_split
        Shape (splits, 4): the value, the raw correlation and the two reliabilities of each split.
    few_errors
        Over a tenth of the cells have no error in half of the trials. The value is then too
        near zero, and the interval reaches to 1. Use `profile`'s ``item_likeness`` instead.
    note
        Why a value is NaN, or what was assumed.
    """

    metric: str
    value: float
    low: float
    high: float
    raw: float
    reliability: float
    reference_reliability: float
    shared_images: int
    splits: int
    convention: str
    correlation: str
    few_errors: bool
    note: str
    by_split: Floats = field(default_factory=lambda: read_only(np.empty((0, 4))))

    def __float__(self) -> float:
        return self.value

    def splits_frame(self) -> pd.DataFrame:
        """A row per split."""
        return pd.DataFrame(self.by_split, columns=["value", *_TERMS]).rename_axis("split")


def consistency(
    trials: TrialsLike,
    reference: TrialsLike,
    *,
    metric: str = "O2",
    system: str | None = None,
    experiment: str | None = None,
    condition: str | float | None = None,
    convention: Convention = "author",
    correlation: Correlation = "pearson",
    splits: int | None = None,
    halves: tuple[ArrayLike | None, ArrayLike | None] = (None, None),
    correct_sizes: bool = True,
    interval: bool = True,
    rng: Seed = 0,
) -> Consistency:
    """The noise-adjusted correlation of two systems' signatures (Rajalingham, Issa et al. 2018).

    Parameters
    ----------
    trials
        The system's trials, in any form that `signature` takes, or a ``(y_true, y_pred)`` pair.
    reference
        The reference's trials, or its name where ``trials`` holds both. Two pairs with the same
        ``y_true`` are taken to be answers to the same images.
    metric
        As in `signature`.
    system, experiment
        Which to take, where the trials hold several.
    condition
        Take only this one. By default, all conditions count.
    convention
        ``author``, or ``brainscore``, which takes the system as noiseless and draws
        Brain-Score's own splits whatever ``rng`` is.
    correlation
        ``pearson`` or ``spearman``.
    splits
        Random splits into halves: 20 by default, or 2 under Brain-Score's convention.
    halves
        Splits of your own, for the system and for the reference: arrays of shape
        (trials, splits) that hold each trial's half, 0 or 1.
    correct_sizes
        Where classes or images have unequal numbers of trials, take out of each d' what those
        numbers alone would give. The published programs do not, and find unrelated systems alike.
    interval
        Whether to compute ``low`` and ``high``.
    rng
        A seed or a generator.

    Returns
    -------
    Consistency
        The value, with 1 for the same pattern and 0 for an unrelated one, and its interval.

    Examples
    --------
    >>> people = np.array([[80, 15, 4, 1], [12, 70, 16, 2], [3, 20, 70, 7], [1, 1, 5, 93]])
    >>> round(consistency(people * 50, people * 100, metric="O2").value, 1)
    1.0
    """
    method = Method(
        convention=convention,
        correlation=correlation,
        splits=splits,
        seed=seed_of(rng),
        correct_sizes=correct_sizes,
    )
    return _measured(
        trials, reference, [metric], system, experiment, condition, method, halves, interval
    )[0]


def consistencies(
    trials: TrialsLike,
    reference: TrialsLike,
    *,
    metrics: Sequence[str] = METRICS,
    system: str | None = None,
    experiment: str | None = None,
    condition: str | float | None = None,
    convention: Convention = "author",
    correlation: Correlation = "pearson",
    splits: int | None = None,
    rng: Seed = 0,
) -> pd.DataFrame:
    """`consistency` on several metrics from one set of splits, as a table.

    ``metrics`` are all of them by default. ``trials``, ``reference``, ``system``, ``experiment``,
    ``condition``, ``convention``, ``correlation``, ``splits`` and ``rng`` are as in `consistency`.

    Returns
    -------
    pandas.DataFrame
        A row for each metric, with the fields of `Consistency`.

    Examples
    --------
    >>> people = np.array([[80, 15, 4, 1], [12, 70, 16, 2], [3, 20, 70, 7], [1, 1, 5, 93]])
    >>> consistencies(people * 50, people * 100, metrics=["O1", "O2"])["value"].round(1).tolist()
    [1.0, 1.0]
    """
    method = Method(
        convention=convention, correlation=correlation, splits=splits, seed=seed_of(rng)
    )
    found = _measured(
        trials, reference, metrics, system, experiment, condition, method, (None, None), True
    )
    return pd.DataFrame([each.to_dict() for each in found])


def _measured(
    trials: TrialsLike,
    reference: TrialsLike,
    metrics: Sequence[str],
    system: str | None,
    experiment: str | None,
    condition: str | float | None,
    method: Method,
    halves: tuple[ArrayLike | None, ArrayLike | None],
    interval: bool,
) -> list[Consistency]:
    for metric in metrics:
        check_choice("metric", metric, METRICS)
    coded, *names = two_systems(trials, reference, system, experiment, condition)
    given = {
        name: _first_halves(half, coded.under(method.convention).choices(name))
        for name, half in zip(names, halves, strict=True)
        if half is not None
    }
    target = Reference(coded, names[1], method, jackknife=interval, given=given)
    found = target.compare(names[0], metrics)
    shared = found.overlap.shared_images
    return [_result(metric, found.scores[metric], shared, method) for metric in metrics]


def _first_halves(halves: ArrayLike, choices: Choices) -> Integers:
    half = as_array(halves, "halves")
    half = half[:, None] if half.ndim == 1 else half
    if half.ndim != 2 or len(half) != len(choices) or not np.isin(half, (0, 1)).all():
        raise InputError(
            f"The halves of '{choices.system}' need a row of 0s and 1s for each of its "
            f"{len(choices):,} trials; their shape is {half.shape}."
        )
    return (half == 0) * choices.count[:, None]


def _result(metric: str, score: Score, shared_images: int, method: Method) -> Consistency:
    by_split = np.empty((0, 4))
    if terms := score.terms:
        by_split = np.column_stack([terms.ratios, *(getattr(terms, name) for name in _TERMS)])
    low, high = score.interval
    return Consistency(
        metric=metric,
        value=score.estimate.value,
        low=low,
        high=high,
        raw=score.mean("raw"),
        reliability=score.mean("reliability"),
        reference_reliability=score.mean("reference_reliability"),
        shared_images=shared_images,
        splits=len(by_split),
        convention=method.convention,
        correlation=method.correlation,
        few_errors=score.few_errors,
        note=score.note,
        by_split=read_only(by_split),
    )
