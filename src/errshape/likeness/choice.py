"""How like a reference a system is in the pairs that it confuses, and in its response bias."""

from dataclasses import dataclass

from errshape.data import Record, TrialsLike
from errshape.errors import InputError
from errshape.likeness import confusions
from errshape.likeness.measure import REASONS, Likeness
from errshape.likeness.path import compare
from errshape.likeness.two_systems import coded_pair

MEASURES = {
    "similarity_likeness": Likeness(confusions.similarity_likeness, "classes"),
    "bias_likeness": Likeness(confusions.bias_likeness, "classes"),
}


@dataclass(frozen=True, repr=False, kw_only=True)
class ChoiceLikeness(Record):
    """Two correlations with a reference, each freed of sampling noise.

    Fields that end in ``_low`` and ``_high`` bound 95% intervals. Those that end in ``_ceiling``
    are the most that a system can expect, given how the reference's subjects differ; for one, 1.

    Attributes
    ----------
    similarity_likeness
        How far the two confuse the same pairs of classes, whatever their biases and accuracies.
    bias_likeness
        How far the same answers collect their errors, in the same conditions.
    conditions
        The number of conditions that both saw, which are all that is used.
    note
        Why a value is NaN.
    """

    similarity_likeness: float
    similarity_likeness_low: float
    similarity_likeness_high: float
    similarity_likeness_ceiling: float
    bias_likeness: float
    bias_likeness_low: float
    bias_likeness_high: float
    bias_likeness_ceiling: float
    conditions: int
    note: str


def choice_likeness(
    trials: TrialsLike, reference: TrialsLike, *, system: str | None = None
) -> ChoiceLikeness:
    """Two of the measures of `profile`, for one system and a reference.

    Parameters
    ----------
    trials, reference
        Each side's confusion matrix of counts, or its trials in any number of conditions.
    system
        Which one to take, where ``trials`` hold several.

    Returns
    -------
    ChoiceLikeness
        With ``similarity_likeness`` and ``bias_likeness``, from -1 to 1.

    Examples
    --------
    Two observers confuse the same neighbours, and lean towards opposite ends:

    >>> import numpy as np
    >>> near = 0.5 ** np.abs(np.arange(6) - np.arange(6)[:, None])
    >>> lean = np.array([900, 700, 500, 400, 300, 200])
    >>> found = choice_likeness((near * lean).round(), (near * lean[::-1]).round())
    >>> round(found.similarity_likeness, 1), found.bias_likeness < 0
    (1.0, True)
    """
    coded, system, other = coded_pair(trials, reference, system)
    at = coded.systems.index(system), coded.systems.index(other)
    errors = confusions.errors_of(coded)
    conditions = int((errors[at[0]].seen & errors[at[1]].seen).sum())
    if not conditions or not coded.counted[list(at)].all():
        raise InputError(
            "The two sides need counts of free choices in a condition that both saw. Proportions "
            "need `trials_per_class=`, and two-choice trials go to errshape.consistency."
        )
    values: dict[str, float] = {}
    notes = []
    for name, found in compare(coded, MEASURES, reference=other, among=[system]).items():
        ends = {"": "value", "_low": "low", "_high": "high"}
        values |= {name + end: float(found.numbers[column][at]) for end, column in ends.items()}
        values[f"{name}_ceiling"] = confusions.pool_yardsticks(name, coded, at[1]).ceiling
        notes += [f"no {name}: {REASONS[code]}" for code in filter(None, [found.reasons[at]])]
    return ChoiceLikeness(**values, conditions=conditions, note="; ".join(notes))
