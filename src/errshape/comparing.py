"""Who errs like whom? The profile and all pairs, by the same steps as in `analyze`."""

from dataclasses import dataclass
from functools import partial

import pandas as pd

from errshape.data import TrialsLike
from errshape.data.bins import binned
from errshape.data.spelling import find_name
from errshape.errors import InputError
from errshape.inputs import as_trials, side_by_side, within
from errshape.likeness.sentences import QUESTIONS, Sentence, in_lines, sentences
from errshape.parallel import Workers
from errshape.registry import LIKENESSES
from errshape.study.likenesses import (
    compare_pairs,
    compute_likenesses,
    draw_profile,
    rank_likenesses,
)
from errshape.study.settings import Settings
from errshape.study.step import Study
from errshape.study.support import reference_of


@dataclass(frozen=True, eq=False, repr=False)
class Profile:
    """How alike the errors of two systems are, in six respects. It prints a sentence for each.

    Attributes
    ----------
    table
        As ``profile.csv``: a row for each ``measure``, ``system`` and ``other``, with its value,
        a 95% interval from ``low`` to ``high``, a ``verdict`` and its ``q``, and the yardsticks
        ``one_subject`` and ``ceiling``. An ``untested`` row has a ``reason``.
    sentences
        The answer to each question, in words.
    """

    table: pd.DataFrame
    sentences: tuple[Sentence, ...]

    def to_frame(self) -> pd.DataFrame:
        return self.table.copy()

    def __repr__(self) -> str:
        return in_lines(self.sentences)


@dataclass(frozen=True, eq=False, repr=False)
class Pairwise:
    """How alike the errors of every two systems are.

    Attributes
    ----------
    table
        As ``pairwise.csv``: a row for each measure and ordered pair. A system stands beside itself
        where it has subjects who can be compared.
    groups
        As ``group_agreement.csv``: agreement within each group, less that with each other group.
    """

    table: pd.DataFrame
    groups: pd.DataFrame

    def matrix(self, measure: str = "error_consistency") -> pd.DataFrame:
        """One measure's values, with the systems on both axes."""
        name = find_name(measure, self.table["measure"].unique().tolist(), "measure")
        rows = self.table[self.table["measure"] == name]
        return rows.pivot(index="system", columns="other", values="value")

    def to_frame(self) -> pd.DataFrame:
        return self.table.copy()

    def __repr__(self) -> str:
        return f"Pairwise\n{self.table.round(3)}"


def profile(
    trials: TrialsLike,
    reference: TrialsLike | None = None,
    *,
    experiment: str | None = None,
    condition: str | float | None = None,
) -> Profile:
    """Do two systems err alike? Six questions, each with a measure that the others do not move.

    They are: are the two wrong as often (``accuracy``); are the same classes hard
    (``class_likeness``); do the same answers collect their errors (``bias_likeness``); are the same
    pairs confused (``similarity_likeness``); within a class, are the same items hard
    (``item_likeness``); and is it the same wrong answer (``same_wrong_answer``). Confusion matrices
    answer the first four. The last two need trials that name their items.

    Parameters
    ----------
    trials
        `Trials`, or anything that `read_trials` takes, such as a mapping from names to matrices or
        to pairs ``(y_true, y_pred)``.
    reference
        The name of the system that the others are compared with, or its data. By default it is
        ``humans``, where present. Without one, every two systems are compared. A lone system
        has its subjects compared with one another.
    experiment, condition
        Take only this one. By default, experiments count equally.

    Returns
    -------
    Profile
        The ``table`` of values, and the ``sentences``.

    Examples
    --------
    Two simulated systems find the same items hard, although one is far more accurate:

    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> truth, hardness = np.arange(2000) % 5, rng.normal(size=2000)
    >>> def answers(skill):
    ...     wrong = hardness + rng.normal(size=2000) > skill
    ...     return truth, (truth + wrong * rng.integers(1, 5, 2000)) % 5
    >>> found = profile({"good": answers(1.5), "poor": answers(0.3)}).to_frame()
    >>> found.set_index("measure").loc[["accuracy", "item_likeness"], "verdict"].tolist()
    ['higher', 'alike']
    """
    if not isinstance(reference, str | None):
        trials, reference = side_by_side(trials, reference, None, several=True), "reference"
    study = _study_of_pairs(trials, reference, experiment, condition)
    if not study.coded.comparable:
        raise InputError("A profile compares systems or subjects, and these trials hold only one.")
    tables = study.run(
        partial(compute_likenesses, measures=QUESTIONS, every_pair=False),
        partial(rank_likenesses, differences=False),
        draw_profile,
    ).tables
    assert study.trials is not None
    said = sentences(
        tables["profile"],
        noun=study.trials.noun,
        positions=tables.get("positions"),
        recurring=study.coded.recurring,
    )
    return Profile(tables["profile"], tuple(said))


def pairwise(
    trials: TrialsLike, *, experiment: str | None = None, condition: str | float | None = None
) -> Pairwise:
    """How alike the errors of every two systems are. No reference is needed.

    Parameters
    ----------
    trials
        `Trials`, or anything that `read_trials` takes, with several systems.
    experiment, condition
        Take only this one. By default, experiments count equally.

    Returns
    -------
    Pairwise
        The ``table`` of the five likenesses of `profile`, error consistency and CAPA, with 95%
        intervals; and the tests of ``groups``.

    Examples
    --------
    >>> shown = pd.DataFrame({"image": range(4), "truth": ["cat", "cat", "dog", "dog"]})
    >>> one = shown.assign(response=["cat", "dog", "dog", "cat"])
    >>> other = shown.assign(response=["cat", "dog", "dog", "dog"])
    >>> float(pairwise({"one": one, "other": other}).matrix().loc["one", "other"])
    0.5
    """
    likenesses = [name for name, each in LIKENESSES.items() if not each.signed]
    study = _study_of_pairs(trials, None, experiment, condition)
    found = study.run(partial(compute_likenesses, measures=likenesses), compare_pairs)
    if "pairwise" not in found.tables:
        reasons = dict.fromkeys(each.reason for each in found.omitted)
        why = "; or ".join(reasons) or "these trials hold only one system"
        raise InputError(f"No pair can be compared: {why}.")
    return Pairwise(found.tables["pairwise"], found.tables["group_agreement"])


def _study_of_pairs(
    data: TrialsLike, reference: str | None, experiment: str | None, condition: str | float | None
) -> Study:
    trials = within(as_trials(data, by_position=True), experiment, condition)
    settings = Settings(reference=reference_of(trials, reference))
    return Study([], settings, Workers(), binned(trials))
