"""`error_consistency`: the published trial-by-trial agreement of one system with a reference."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from errshape.data import Integers, Mask, Record, TrialsLike
from errshape.data.plain_labels import is_vector, plain_codes, right_answers
from errshape.errors import InputError
from errshape.likeness.like_items import by_outcome
from errshape.likeness.path import compare
from errshape.likeness.trial_agreement import agreement_measures
from errshape.likeness.two_systems import coded_pair


@dataclass(frozen=True, repr=False, kw_only=True)
class ErrorConsistency(Record):
    """Whether two systems err on the same trials.

    Each measure is a mean over pairs of observers, and then over conditions. Pairs that share
    under 100 trials in a condition are pooled first.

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
    squared_accuracy_difference
        The square of the difference in accuracy. `profile` has the difference itself.
    """

    value: float
    low: float
    high: float
    ceiling: float
    observed: float
    squared_accuracy_difference: float
    shared_images: int
    note: str = ""

    @property
    def accuracy_difference(self) -> float:
        """The leaderboard's name for ``squared_accuracy_difference``."""
        return self.squared_accuracy_difference

    def __float__(self) -> float:
        return self.value


def error_consistency(
    trials: TrialsLike,
    reference: TrialsLike | None = None,
    *,
    system: str | None = None,
    experiment: str | None = None,
    condition: str | float | None = None,
) -> ErrorConsistency:
    """Error consistency, observed consistency and accuracy difference on shared images.

    An unanswered trial is wrong, but blanks that two observers share beyond chance are left out.
    There is no kappa against an observer who never errs, or always does, and such pairs
    are left out. Kappa falls as the two accuracies part; ``item_likeness`` of `profile` does not.

    Parameters
    ----------
    trials, reference
        As in `consistency`; or two arrays that say which trials each side got right. Without a
        reference, the system's subjects are compared with one another.
    system, experiment
        Which to take, where the trials hold several.
    condition
        Take only this one. By default, all conditions count.

    Returns
    -------
    ErrorConsistency
        Kappa with its interval, beside that among the reference's own subjects.

    Examples
    --------
    >>> y_true = ["cat", "cat", "dog", "dog"]
    >>> one, other = ["cat", "dog", "dog", "cat"], ["cat", "dog", "dog", "dog"]
    >>> error_consistency((y_true, one), (y_true, other)).value
    0.5
    """
    chosen = {"experiment": experiment, "condition": condition}
    whole = all(name is None for name in (system, *chosen.values()))
    if whole and (listed := _on_one_list([reference, trials])):
        other, system = "reference", "system"
        coded = by_outcome((other, system), *listed)
    else:
        coded, system, other = coded_pair(trials, reference, system, **chosen)
    if not coded.counted[[coded.systems.index(name) for name in (system, other)]].all():
        raise InputError("Error consistency needs whole trials, and these are proportions.")
    found = compare(coded, agreement_measures(), reference=other, among=[system])
    kappa, observed = found["error_consistency"], found["observed_consistency"]
    at = kappa.place(system), kappa.place(other)
    alone = system == other and np.isnan(observed.value[at])
    return ErrorConsistency(
        value=float(kappa.value[at]),
        low=float(kappa.numbers["low"][at]),
        high=float(kappa.numbers["high"][at]),
        ceiling=float(kappa.value[at[1], at[1]]),
        observed=float(observed.value[at]),
        squared_accuracy_difference=float(np.maximum(found["accuracy_difference"].value[at], 0)),
        shared_images=int(np.nan_to_num(observed.numbers["items"][at])),
        note=f"'{system}' has no two subjects who saw the same items" if alone else kappa.note(*at),
    )


def _on_one_list(sides: list[Any]) -> tuple[Mask, Integers] | None:
    """Which items each got right, and their classes, if both are plain arrays on the same items."""
    if not any(map(is_vector, sides)):
        if (found := plain_codes(sides)) is None:
            return None
        _, truth, responses = found
        return np.equal(responses, truth), truth
    if not all(map(is_vector, sides)):
        raise InputError(
            "An array of which trials were right needs another such array as the reference. "
            "For labels, pass two pairs: (y_true, y_pred)."
        )
    right = right_answers(sides)
    return right, np.zeros(right.shape[1], np.int8)
