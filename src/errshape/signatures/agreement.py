"""Trial-by-trial agreement of observers (Geirhos et al. 2020, 2021)."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from errshape.data import Floats, Integers, Record
from errshape.data.arrays import as_array
from errshape.errors import InputError
from errshape.signatures.choices import FOLDS, Choices, Mask
from errshape.signatures.correlations import mean_defined
from errshape.signatures.inputs import one_system, two_systems
from errshape.signatures.jackknife import IMAGES, Estimate, Source, subject_folds
from errshape.signatures.method import MIN_IMAGES, Seed, seed_of
from errshape.signatures.overlap import MIN_SHARE, overlap

MEASURES = ("error_consistency", "observed_consistency", "accuracy_difference")
MAX_OBSERVERS = 50
_MAX_SUMS = 2_000_000
_RANGES = {"error_consistency": (-1, 1), "observed_consistency": (0, 1)}


@dataclass(frozen=True, repr=False, kw_only=True)
class ErrorConsistency(Record):
    """Whether two systems err on the same trials.

    Each measure is a mean over pairs of observers, and then over conditions.

    Attributes
    ----------
    value
        Cohen's kappa on right and wrong: 0 where errors coincide as often as the two accuracies
        imply, 1 where they always do.
    low, high
        A 95% interval over new images and subjects.
    ceiling
        The same kappa among the reference's own subjects.
    observed
        The share of trials on which both were right or both wrong.
    accuracy_difference
        The squared difference in accuracy.
    """

    value: float
    low: float
    high: float
    ceiling: float
    observed: float
    accuracy_difference: float
    shared_images: int
    note: str = ""

    def __float__(self) -> float:
        return self.value


@dataclass(frozen=True, eq=False)
class Agreement:
    """An estimate and a note for each of `MEASURES`."""

    estimates: dict[str, Estimate]
    notes: dict[str, str]

    @classmethod
    def undefined(cls, reason: str) -> "Agreement":
        return cls(dict.fromkeys(MEASURES, Estimate(math.nan)), dict.fromkeys(MEASURES, reason))

    def interval(self, measure: str) -> tuple[float, float]:
        low, high = np.clip(self.estimates[measure].interval, *_RANGES.get(measure, (0, 1)))
        return float(low), float(high)


def error_consistency(
    trials: Any,
    reference: Any = None,
    *,
    system: str | None = None,
    experiment: str | None = None,
    rng: Seed = 0,
) -> ErrorConsistency:
    """Error consistency, observed consistency and accuracy difference on shared images.

    An unanswered trial is wrong. Kappa is undefined for two observers who both never err, or
    both always do, and such pairs are left out.

    Parameters
    ----------
    trials, reference
        As in `consistency`; or two arrays that say which trials each side got right. Without a
        reference, the system's subjects are compared with one another.
    system, experiment
        Which to take, where the trials hold several.
    rng
        A seed or a generator, for dealing the images into the folds of the interval.

    Examples
    --------
    >>> y_true = ["cat", "cat", "dog", "dog"]
    >>> one, other = ["cat", "dog", "dog", "cat"], ["cat", "dog", "dog", "dog"]
    >>> error_consistency((y_true, one), (y_true, other)).value
    0.5
    """
    trials, reference = _as_pair(trials), _as_pair(reference)
    if reference is None:
        coded, system = one_system(trials, system, experiment, seed_of(rng))
        own = theirs = coded.decisions[system]
        found = ceiling = among_subjects(own)
    else:
        coded, system, reference = two_systems(trials, reference, system, experiment, seed_of(rng))
        own, theirs = coded.answers(system, reference), coded.answers(reference, system)
        found, ceiling = agreement(own, theirs), among_subjects(theirs)
    low, high = found.interval("error_consistency")
    return ErrorConsistency(
        value=found.estimates["error_consistency"].value,
        low=low,
        high=high,
        ceiling=ceiling.estimates["error_consistency"].value,
        observed=found.estimates["observed_consistency"].value,
        accuracy_difference=found.estimates["accuracy_difference"].value,
        shared_images=overlap(own, theirs).shared_images,
        note=found.notes["error_consistency"],
    )


def agreement(system: Choices, reference: Choices) -> Agreement:
    """Each of a system's observers against each of the reference's."""
    if reason := overlap(system, reference).reason:
        return Agreement.undefined(reason)
    if (system.design == "many-class") != (reference.design == "many-class"):
        return Agreement.undefined("one side chose between two classes, and the other among all")
    return _over_pairs(system, reference)


def among_subjects(choices: Choices) -> Agreement:
    """A system's subjects against one another."""
    if len(choices.subjects) < 2:
        return Agreement.undefined(f"'{choices.system}' has only one subject")
    if not choices.seen.any():
        return Agreement.undefined(f"the trials of '{choices.system}' name no images")
    return _over_pairs(choices, choices)


def _over_pairs(first: Choices, second: Choices) -> Agreement:
    items, within = first.items, first is second
    conditions = len(items.conditions)
    most = int(np.clip(math.isqrt(_MAX_SUMS // (conditions * FOLDS)), 2, MAX_OBSERVERS))
    shared = first.seen & second.seen
    own, theirs = _answers(first, shared, most), _answers(second, shared, most)
    sums = _pair_sums(own, theirs, items.fold * conditions + items.condition, conditions * FOLDS)
    sums = sums.reshape(4, FOLDS, conditions, len(own.subjects), len(theirs.subjects))
    total = sums.sum(axis=1)

    together = total[0].sum(axis=0)
    seen = [np.bincount(side.observer, minlength=len(side.subjects)) for side in (own, theirs)]
    enough = together >= np.minimum(MIN_IMAGES, np.maximum.outer(*seen))
    if within:
        enough &= together >= MIN_SHARE * np.minimum.outer(*seen)
        np.fill_diagonal(enough, False)
    if not (enough & (together > 0)).any():
        return Agreement.undefined("no two observers share enough trials")

    by_pair = _measures(total)
    replicates: dict[Source, Floats] = {IMAGES: _mean(_measures(total[:, None] - sums), enough)}
    replicates[IMAGES][:, ~sums[0].any(axis=(1, 2, 3))] = np.nan
    for axis, side in enumerate([own] if within else [own, theirs]):
        fold, folds = subject_folds(side.subjects)
        stays = np.expand_dims(fold != np.arange(folds)[:, None], 2 - axis)
        stays = stays & stays.swapaxes(1, 2) if within else stays
        name = (first, second)[axis].system
        replicates["subjects", name] = _mean(by_pair[:, None], (enough & stays)[:, None])

    note = ""
    if max(len(first.subjects), len(second.subjects)) > most:
        note = f"from the {most} subjects with the most trials"
    estimates, notes = {}, dict.fromkeys(MEASURES, note)
    for row, (measure, value) in enumerate(zip(MEASURES, _mean(by_pair, enough), strict=True)):
        moves = {source: values[row] for source, values in replicates.items()}
        estimates[measure] = Estimate.from_replicates(value, moves)
    if math.isnan(estimates["error_consistency"].value):
        notes["error_consistency"] = "both sides are always right, or always wrong"
    return Agreement(estimates, notes)


@dataclass(frozen=True, eq=False)
class _Answers:
    """The share right of each observer on each task that it met: an item, with its distractor."""

    subjects: Integers
    observer: Integers
    item: Integers
    task: Integers
    right: Floats


def _answers(choices: Choices, shared: Mask, most: int) -> _Answers:
    choices = choices.take(shared[choices.item])
    subjects = np.sort(choices.subjects[:most])
    choices = choices.take(np.isin(choices.subject, subjects))
    size = 1 if choices.design == "many-class" else len(choices.items.classes)
    task = choices.item * size + choices.rival % size
    keys, answer = np.unique(
        task * len(subjects) + np.searchsorted(subjects, choices.subject), return_inverse=True
    )
    right = choices.right
    if choices.design == "probabilities":
        right = (1 + np.sign(choices.right - choices.wrong)) / 2
    right = np.bincount(answer, right * choices.count) / np.bincount(answer, choices.count)
    task, observer = np.divmod(keys, max(len(subjects), 1))
    return _Answers(subjects, observer, task // size, task, right)


def _pair_sums(first: _Answers, second: _Answers, group: Integers, groups: int) -> Floats:
    """By group of items and pair of observers: tasks shared, each one's right, and both right."""
    from scipy.sparse import csr_array

    tasks, column = np.unique(np.concatenate([first.task, second.task]), return_inverse=True)
    rows = group[first.item] * len(first.subjects) + first.observer
    own, theirs = (rows, column[: len(rows)]), (column[len(rows) :], second.observer)
    left = [
        csr_array((values, own), (groups * len(first.subjects), len(tasks)))
        for values in (np.ones(len(rows)), first.right)
    ]
    right = [
        csr_array((values, theirs), (len(tasks), len(second.subjects)))
        for values in (np.ones(len(second.task)), second.right)
    ]
    return np.stack([(one @ other).toarray() for other in right for one in left])


def _measures(sums: Floats) -> Floats:
    """`MEASURES` along the first axis, from the four sums along it."""
    with np.errstate(divide="ignore", invalid="ignore"):
        first, second, both = sums[1:] / np.where(sums[0] > 0.5, sums[0], np.nan)
        differ = first + second - 2 * both
        by_chance = first + second - 2 * first * second
        kappa = 1 - differ / np.where(by_chance > 1e-12, by_chance, np.nan)
    return np.stack([kappa, 1 - differ, (first - second) ** 2])


def _mean(by_pair: Floats, counted: Mask) -> Floats:
    """The mean over pairs (the last two axes), and then over conditions."""
    return mean_defined(mean_defined(np.where(counted, by_pair, np.nan), (-1, -2)))


def _as_pair(side: Any) -> Any:
    """Flags of which trials were right, as labels."""
    if isinstance(side, tuple | pd.DataFrame) or as_array(side, "A side").ndim != 1:
        return side
    right = np.asarray(side)
    if not np.isin(right, (0, 1)).all():
        raise InputError(
            "A single array must say which trials were right (True or False). "
            "For labels, pass a pair: (y_true, y_pred)."
        )
    truth = np.arange(len(right)) % 2
    return truth, np.where(right, truth, 1 - truth)
